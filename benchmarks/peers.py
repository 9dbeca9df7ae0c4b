"""Each tool's command that smooths one file into another. Peers are installed on first use."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from benchmarks.measure import Command, Settings
from tests.plugin.launch import HOW_TO_GET_QGIS, ROOT, Qgis, find_qgis

OURS = "nig-gis"
PEERS = ["mapshaper", "Smoothify", "QGIS"]
MAPSHAPER_VERSION = "0.8.14"
QGIS_ROUNDS = 3

# Smoothify merges neighbours by default, and then no row could be compared with its input.
SMOOTHIFY_OPTIONS = {"merge_collection": False, "merge_multipolygons": False}
_SMOOTHIFY = f"""
import sys, geopandas, smoothify
layer = geopandas.read_file(sys.argv[1])
smoothify.smoothify(layer, float(sys.argv[3]), **{SMOOTHIFY_OPTIONS}).to_file(sys.argv[2])
"""


def nig_gis(*arguments: object) -> list[object]:
    return [sys.executable, "-m", "nig_gis", *arguments]


@cache
def mapshaper() -> list[str]:
    """The command that starts mapshaper: $MAPSHAPER, or a copy from npm under build/."""
    if named := os.environ.get("MAPSHAPER"):
        return [named]
    folder = ROOT / "build" / f"mapshaper-{MAPSHAPER_VERSION}"
    program = folder / "node_modules" / ".bin" / "mapshaper"
    if not program.exists():
        npm = shutil.which("npm") or sys.exit("mapshaper needs Node.js and npm: install them.")
        install = [npm, "install", "--prefix", folder, f"mapshaper@{MAPSHAPER_VERSION}"]
        subprocess.run(install, check=True, stdout=sys.stderr)
    return [str(program)]


@cache
def qgis() -> Qgis:
    prefix = find_qgis() or sys.exit(f"{HOW_TO_GET_QGIS}, or leave it out with --peers.")
    return Qgis(prefix, _scratch().name).with_plugin_from_source()


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    """A folder that lasts until this program ends."""
    return tempfile.TemporaryDirectory()


def require_smoothify() -> None:
    if find_spec("smoothify") is None:
        sys.exit('Smoothify is missing: pip install ".[benchmarks]", or leave it out with --peers.')


def smoother(tool: str, source: Path, target: Path, distance: float | None) -> Command:
    """`distance` is in metres or feet, as the layer is; None asks for our own default."""
    if tool == OURS:
        tolerance = ["--tolerance", distance] if distance else []
        return Command(nig_gis("smooth", source, "-o", target, "--overwrite", *tolerance))
    if tool == "mapshaper":
        return Command([*mapshaper(), source, "-smooth", distance, "-o", target, "force"])
    if tool == "Smoothify":
        require_smoothify()
        return Command([sys.executable, "-c", _SMOOTHIFY, source, target, distance])
    smooth = qgis().tool(
        "native:smoothgeometry", INPUT=source, OUTPUT=target, ITERATIONS=QGIS_ROUNDS
    )
    return Command(qgis().command("--no-python", *smooth), qgis().environment)


def output_of(tool: str, source: Path, settings: Settings) -> Path:
    return settings.folder / f"{source.stem}.{tool}{source.suffix}"


def smoothers(source: Path, distance: float, settings: Settings) -> dict[str, Command]:
    """Our command and the chosen peers', each writing to its `output_of`."""
    return {
        tool: smoother(tool, source, output_of(tool, source, settings), distance)
        for tool in [OURS, *settings.peers]
    }
