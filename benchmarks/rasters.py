"""Sections on rasters. Each docstring is the method, and is printed with the table."""

import math
import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import Resampling
from scipy import ndimage

import nig_gis
from benchmarks import peers, soft_truth
from benchmarks.measure import Command, Settings, measure, print_table, side_by_side
from benchmarks.peers import OURS, ROOT
from benchmarks.truth import CELL, CRS
from nig_gis.core.patches import count_corners

_SEEDS = range(3)


def _classes(side: int, zoom: int, settings: Settings) -> Path:
    """Five classes: the largest of five noise fields, blurred over 3 × `zoom` cells, wins."""
    side = round(side * math.sqrt(settings.scale))
    path = settings.folder / f"classes_{side}_{zoom}.tif"
    if path.exists():
        return path
    rng, coarse = np.random.default_rng(0), side // zoom
    best, classes = np.full((side, side), -np.inf, "float32"), np.zeros((side, side), "uint8")
    for number in range(1, 6):
        field = ndimage.gaussian_filter(rng.normal(size=(coarse, coarse)), 3).astype("float32")
        with rasterio.open(
            "", "w+", "MEM", coarse, coarse, 1, CRS, soft_truth.GRID, "float32"
        ) as file:
            file.write(field / field.std(), 1)
            field = file.read(1, out_shape=(side, side), resampling=Resampling.bilinear)
        np.copyto(classes, number, where=field > best)
        np.maximum(best, field, out=best)
    grid = (side, side, 1, CRS, soft_truth.GRID, "uint8")
    with rasterio.open(path, "w", "GTiff", *grid, compress="deflate", tiled=True) as file:
        file.write(classes, 1)
    return path


def _ours(source: Path, settings: Settings) -> Command:
    target = settings.folder / f"{source.stem}.{OURS}.shp"
    return peers.smoother(OURS, source, target, None)


def _described(path: Path) -> str:
    with rasterio.open(path) as raster:
        corners = count_corners(np.pad(raster.read(1), 1))
        return f"{raster.width:,} × {raster.height:,} cells, {corners:,} corners"


def speed(settings: Settings) -> None:
    """A class raster to a Shapefile, beside gdal_polygonize followed by mapshaper's -smooth."""
    source = _classes(1600, 1, settings)
    traced, target = (settings.folder / f"{source.stem}.{name}.shp" for name in ("gdal", "peer"))
    steps = [
        ["rm", "-f", *(traced.with_suffix(ending) for ending in (".shp", ".shx", ".dbf", ".prj"))],
        [peers.qgis().prefix / "bin" / "gdal_polygonize", "-q", source, traced],
        peers.smoother("mapshaper", traced, target, CELL).arguments,
    ]
    script = " && ".join(shlex.join(map(str, step)) for step in steps)
    measure(_ours(ROOT / "sample_data" / "land_classes.tif", settings), settings.limit)
    commands = {
        OURS: _ours(source, settings),
        "gdal_polygonize, then mapshaper": Command(["sh", "-c", script], peers.qgis().environment),
    }
    timings = side_by_side(commands, settings)
    print(f"{_described(source)}.\n")
    print_table(
        ["Tool", "Time", "Time ÷ ours", "Peak memory"],
        ([tool, t.time(), t.over(timings[OURS]), t.memory()] for tool, t in timings.items()),
    )


def memory(settings: Settings) -> None:
    """A large class raster to a Shapefile, run once."""
    source = _classes(10_000, 10, settings)
    timing = measure(_ours(source, settings), settings.limit)
    print_table(
        ["Raster", "Time", "Peak memory"], [[_described(source), timing.time(), timing.memory()]]
    )


def truth(settings: Settings) -> None:
    """The mean offset in cells from known borders, over three scenes of noisy probabilities."""

    def offsets(blur: int, seed: int) -> Iterator[float]:
        true, scores = soft_truth.scene(blur, seed)
        for raster in (1 + scores.argmax(axis=0), scores):
            yield soft_truth.mean_offset(true, nig_gis.vectorize((raster, soft_truth.GRID)))

    means = [np.mean([list(offsets(blur, seed)) for seed in _SEEDS], axis=0) for blur in (2, 4, 8)]
    names = ["The likeliest class", "The probabilities"]
    print_table(
        ["From", "Busy", "Medium", "Gentle"],
        ([name, *(f"{mean[at]:.3f}" for mean in means)] for at, name in enumerate(names)),
    )
