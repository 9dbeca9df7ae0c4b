"""Compare nig-gis with mapshaper, Smoothify and QGIS's Smooth, and print Markdown.

Run it in the checkout, on a quiet machine. Times are each command's best of --repeat runs.
"""

import argparse
import inspect
import os
import platform
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import preview, quality, rasters, speed, tuning
from benchmarks.measure import Settings
from benchmarks.peers import PEERS, ROOT


def _script(name: str, summary: str) -> Callable[[Settings], None]:
    """A section that is a program of its own, which takes a count of files or the real layers."""

    def section(settings: Settings) -> None:
        given = max(2, round(1000 * settings.scale)) if name == "batch" else settings.data.resolve()
        subprocess.run(
            [sys.executable, "-m", f"benchmarks.{name}", str(given)], cwd=ROOT, check=True
        )
        print()

    section.__doc__ = summary
    return section


SECTIONS = {
    "million": speed.million,
    "real": speed.real,
    "layers": speed.layers,
    "warm": speed.warm,
    "small": speed.small,
    "first-run": speed.first_run,
    "scaling": speed.scaling,
    "qgis": speed.qgis,
    "preview": preview.preview,
    "judge": quality.judge,
    "truth": quality.truth,
    "tuning": tuning.tuning,
    "picture": quality.picture,
    "raster-speed": rasters.speed,
    "raster-memory": rasters.memory,
    "raster-truth": rasters.truth,
    "corners": _script("corners", "Corners of traced buildings and fields, and of lakes."),
    "zones": _script("zones", "Zones beside SciPy and shapely."),
    "walls": _script("walls", "Walls, uncertain points, statistics and zone polygons."),
    "locate": _script("locate", "Calibration and speed of locating generated descriptions."),
    "batch": _script("batch", "Many small files, beside mapshaper."),
    "networks": _script("networks", "The networks that fit one ring."),
}


def parse() -> argparse.Namespace:
    listing = [f"  {name:14} {run.__doc__.splitlines()[0]}" for name, run in SECTIONS.items()]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["sections:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="default: all of them")
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: all of them")
    add("--repeat", type=int, default=3, help="runs of each timed command (default: 3)")
    add("--limit", type=float, default=180, help="seconds until a run is given up (default: 180)")
    add("--scale", type=float, default=1, help="below 1, smaller and fewer inputs, for a trial")
    add("--data", type=Path, default=ROOT.parent / "shared" / "data", help="the real layers")
    add("--folder", type=Path, default=ROOT / "build" / "benchmarks", help="for files and pictures")
    options = parser.parse_args()
    if unknown := sorted(set(options.sections) - set(SECTIONS)):
        parser.error(f"no such section: {', '.join(unknown)}")
    return options


def main() -> None:
    options = vars(parse())
    names = options.pop("sections") or SECTIONS
    settings = Settings(**options)
    settings.folder.mkdir(parents=True, exist_ok=True)
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}; best of {settings.repeat}.\n")
    for name in names:
        print(f"## {name}\n\n{inspect.getdoc(SECTIONS[name])}\n", flush=True)
        SECTIONS[name](settings)


if __name__ == "__main__":
    main()
