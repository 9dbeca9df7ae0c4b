"""Every job, on small invented layers that lead through every kernel.

Numba compiles a kernel for the types that it is called with, so only real calls can tell which
are needed. Run as a program, this rewrites `kernel_lists`.
"""

import io
import shlex
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stderr
from multiprocessing import get_context
from typing import Any
from unittest.mock import patch

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine

from nig_gis.cli.compiling import kernel_lists
from nig_gis.cli.program import REHEARSING, program
from nig_gis.cli.serving.preview import Preview
from nig_gis.curves.tiles import tiling
from nig_gis.files import read_layer, write_layer
from nig_gis.zones.api import softmax_zones

_CRS = "EPSG:32633"
_CELLS = Affine(10, 0, 500_000, 0, -10, 5_000_400)
_SMALL_TILES = 5000

_COMMANDS = [
    "smooth classes.gpkg",
    "smooth classes.tif --connectivity 8 --min-area 3px",
    "smooth roof.tif --keep-corners",
    "smooth scores.tif",
    "smooth slivers.gpkg --min-area 300 --keep-corners --precision auto",
    "smooth slivers.gpkg --clean 2 --tolerance 40 --deviation 10 --spacing 30",
    "smooth world.gpkg --variants 1",
    "smooth degrees.gpkg -o out.topojson --precision auto",
    "smooth houses.gpkg --tolerance 10 --precision 5",
    "smooth degrees.gpkg --lock streets.gpkg --along doors.gpkg",
    "smooth houses.gpkg --network circle",
    "smooth tangle.gpkg --along streets.gpkg",
    "zones houses.gpkg -o out.tif --bands labels --polygons zones.gpkg --within 9 --shade",
    "zones houses.gpkg -o each --per-feature --polygons zones.gpkg",
    "zones houses.gpkg -o out.tif --bands walls --polygons zones.gpkg --by wall",
    "walls slivers.gpkg --streets streets.gpkg",
    "classify houses.gpkg doors.gpkg --to walls --accuracy 3 --heading 0",
    "stats houses.gpkg classes.tif --to walls --within 20",
    "locate houses.gpkg -o out.tif --streets streets.gpkg --where 'behind 0' 'between 1 and 2'",
]
_IN_TILES = [
    "smooth classes.gpkg --tolerance 1 --along doors.gpkg",
    "smooth degrees.gpkg --tolerance 1 --lock streets.gpkg",
]


def rehearse(job: str, advance: Callable[[float], None] = lambda share: None) -> None:
    """Run one of `kernel_lists.JOBS` with all its options, and tell `advance` of each share."""
    commands = [each for each in _COMMANDS if each.startswith("smooth") == (job == "smooth")]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, chdir(folder):
        _write_inputs()
        for command in commands:
            _run(command)
            advance(1 / len(commands))
        if job == "smooth":
            with patch.object(tiling, "CAPACITY", _SMALL_TILES):
                for command in _IN_TILES:
                    _run(command)
            layer = read_layer("classes.gpkg").geometry
            next(Preview(layer, layer.total_bounds, 1).tiles(10))
        else:
            softmax_zones(read_layer("houses.gpkg")).log_probabilities([_CELLS * (9, 35)])


def _run(command: str) -> None:
    words = shlex.split(command if " -o " in command else f"{command} -o out.gpkg")
    with redirect_stderr(io.StringIO()):
        program.main([*words, "--overwrite"], standalone_mode=False, obj=REHEARSING)


def _list_kernels(job: str) -> None:
    rehearse(job)
    kernel_lists.write(job)


def _write_inputs() -> None:
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:40, :40]
    scores = np.array([np.sin(x / 3 + turn) * np.cos(y / 4 - 2 * turn) for turn in range(3)])
    scores += rng.normal(0, 0.15, scores.shape)
    _write_raster("scores.tif", scores.astype(np.float32))
    _write_raster("classes.tif", scores.argmax(axis=0)[None].astype(np.uint8))
    roof = (abs(3 * x + y - 80) < 40) & (abs(3 * y - x - 40) < 30)
    _write_raster("roof.tif", roof[None].astype(np.uint8))
    classes = read_layer("classes.tif")
    write_layer(classes, "classes.gpkg")
    write_layer(classes.to_crs(4326), "degrees.gpkg")
    continent = shapely.Point(0, 30).buffer(30, quad_segs=4)
    write_layer(gpd.GeoDataFrame(geometry=[continent], crs=4326), "world.gpkg")

    # Each copy of a border is shaken on its own, by a hair in some rows and by more in others.
    shakes = rng.choice([1e-6, 0.02, 0.8], len(classes))
    slivers = [
        shapely.transform(shape, lambda xy, size=size: xy + size * np.sin(xy[:, ::-1] * size * 1e7))
        for shape, size in zip(classes.geometry, shakes, strict=True)
    ]
    write_layer(gpd.GeoDataFrame(geometry=slivers, crs=_CRS), "slivers.gpkg")

    court = shapely.box(30, 30, 80, 70) - shapely.box(45, 42, 65, 58)
    houses = [court, shapely.box(80, 35, 110, 60), shapely.Point(150, 50).buffer(12)]
    houses.append(shapely.box(180, 30, 220, 70) - shapely.box(195, 50, 220, 70))
    _write_shapes("houses.gpkg", houses)
    _write_shapes("streets.gpkg", shapely.linestrings([[(0, 20), (300, 22)], [(20, 0), (23, 300)]]))
    _write_shapes("doors.gpkg", shapely.points([(50, 28), (95, 50), (150, 70), (200, 52)]))
    walks = rng.normal(0, 9, (4, 60, 3)).cumsum(axis=1)
    _write_shapes("tangle.gpkg", shapely.linestrings(np.append(walks, walks[:1] + 1e-4, axis=0)))


def _write_raster(name: str, bands: np.ndarray) -> None:
    count, height, width = bands.shape
    with rasterio.open(name, "w", "GTiff", width, height, count, _CRS, _CELLS, bands.dtype) as file:
        file.write(bands)


def _write_shapes(name: str, shapes: Any) -> None:
    placed = gpd.GeoSeries(shapes, crs=_CRS).translate(_CELLS.c, _CELLS.f - 400)
    write_layer(gpd.GeoDataFrame(geometry=placed), name)


if __name__ == "__main__":
    # The second time, all comes from the cache, so kernels that only others call are left out.
    for work in rehearse, _list_kernels:
        with ProcessPoolExecutor(2, get_context("spawn"), max_tasks_per_child=1) as pool:
            list(pool.map(work, kernel_lists.JOBS))
