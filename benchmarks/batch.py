"""A folder of small GeoJSON files, smoothed by nig-gis and in each way that mapshaper offers.

Run `python -m benchmarks.batch [FILES]` in the checkout, on a quiet machine.
"""

import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage

from benchmarks.measure import Command, Settings, print_table, side_by_side
from benchmarks.peers import OURS, mapshaper, nig_gis

CELL = 10
Shapes = Callable[[np.random.Generator], list[shapely.Polygon]]


def _patches(classes: np.ndarray, mask: np.ndarray | None = None) -> list[shapely.Polygon]:
    grid = Affine.translation(5e5, 5e6) @ Affine.scale(CELL, -CELL)
    found = features.shapes(classes.astype("uint8"), mask, transform=grid)
    return [shapely.geometry.shape(shape) for shape, _ in found]


def lake(rng: np.random.Generator) -> list[shapely.Polygon]:
    wet = ndimage.gaussian_filter(rng.normal(size=(40, 40)), 3)
    wet = wet > np.median(wet)
    return [max(_patches(wet, wet), key=shapely.area)]


def tile(rng: np.random.Generator) -> list[shapely.Polygon]:
    return _patches(ndimage.gaussian_filter(rng.normal(size=(4, 48, 48)), (0, 4, 4)).argmax(axis=0))


def write_files(folder: Path, shapes: Shapes, crs: int, count: int) -> int:
    """Write `count` different files, and return their mean number of vertices."""
    folder.mkdir()
    rng, vertices = np.random.default_rng(0), 0
    for number in range(count):
        apart = gpd.GeoSeries(shapes(rng), crs=32633).translate(
            *np.multiply(divmod(number, 32), 1e3)
        )
        layer = apart.to_crs(crs).to_frame("geometry")
        layer["name"] = [f"patch {number}.{row}" for row in layer.index]
        layer.to_file(folder / f"{number:04}.geojson", COORDINATE_PRECISION=7)
        vertices += layer.count_coordinates().sum()
    return round(vertices / count)


def commands(folder: Path, distance: str) -> dict[str, Command]:
    """Each run writes into a new folder, so that none pays for replacing files."""
    files, out = sorted(map(str, folder.iterdir())), f"{folder}.out"
    cores = os.cpu_count() or 1

    def peer(names: list[str], mode: str) -> list[object]:
        return [*mapshaper(), "-quiet", "-i", *names, mode, "-smooth", distance, "-o", f"{out}/"]

    def together(*runs: list[object]) -> Command:
        starts = "".join(f'{shlex.join(map(str, run))} & jobs="$jobs $!"\n' for run in runs)
        script = folder.with_name(f"{folder.name}.{len(list(folder.parent.iterdir()))}.sh")
        script.write_text(
            f"set -e\nout={shlex.quote(out)}\n"
            '[ ! -d "$out" ] || mv "$out" "$out.$$"\nmkdir "$out"\n'
            f"{starts}for job in $jobs; do wait $job; done\n"
        )
        return Command(["sh", script])

    found = {OURS: together(nig_gis("smooth", folder, "-o", out, "--tolerance", distance))}
    for mode in ("batch-mode", "combine-files"):
        found[f"mapshaper {mode}"] = together(peer(files, mode))
        shares = [peer(files[start::cores], mode) for start in range(cores)]
        found[f"mapshaper {mode}, {cores} processes"] = together(*shares)
    return found


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(Path(scratch), Path(scratch), scale=1, repeat=2, limit=60, peers=[])
        for shapes, crs, unit in [(lake, 4326, "degrees"), (tile, 32633, "metres")]:
            folder = settings.folder / shapes.__name__
            vertices = write_files(folder, shapes, crs, count)
            timings = side_by_side(
                commands(folder, f"{CELL}m" if crs == 4326 else str(CELL)), settings
            )
            files = f"{count:,} {shapes.__name__}s of {vertices} vertices, in {unit}"
            rows += [[files, tool, t.time(), t.over(timings[OURS])] for tool, t in timings.items()]
    print_table(["Files", "Command", "Time", f"Time over {OURS}'s"], rows)


if __name__ == "__main__":
    main()
