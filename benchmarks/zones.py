"""Zones beside SciPy and shapely, side by side: python -m benchmarks.zones [DATA].

DATA is the folder that holds buildings.gpkg. Each time is the best of three runs or more.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import rasterio.features
import shapely
from scipy.ndimage import distance_transform_edt
from scipy.special import softmax

import nig_gis
from benchmarks.judge import segments
from benchmarks.measure import Command, measure, print_table

Job = Callable[[], Any]

PENTAGON = [(-1.90, -0.93), (-1.40, 1.45), (1.03, 1.71), (2.02, -0.51), (0.21, -2.15)]


def compare(name: str, peer: str, target: str, ours: Job, theirs: Job) -> list[str]:
    """A row of the table. The two take turns, so that a slow spell hits both alike."""
    best = [np.inf, np.inf]
    for _ in range(3):
        for side, job in enumerate((ours, theirs)):
            # Memory that was never used is slow to touch, so short jobs run again at once.
            began = time.perf_counter()
            while (start := time.perf_counter()) < began + 1.5:
                job()
                best[side] = min(best[side], time.perf_counter() - start)
    return [
        name,
        f"{best[0]:.2f} s",
        peer,
        f"{best[1]:.2f} s",
        f"{best[1] / best[0]:.1f} ×",
        target,
    ]


def edges_of(layer: gpd.GeoDataFrame) -> np.ndarray:
    return shapely.linestrings(segments(layer.geometry.to_numpy())[0])


def labels(layer: gpd.GeoDataFrame, resolution: float, target: str) -> list[str]:
    """Ours builds the model in each turn; the peer's edges are cut out beforehand."""
    options = {"resolution": resolution, "bounds": tuple(layer.total_bounds), "bands": "labels"}
    grid = nig_gis.softmax_zones(layer).grid(**options)
    lines = shapely.get_coordinates(edges_of(layer)).reshape(-1, 2, 2).tolist()
    shapes = [({"type": "LineString", "coordinates": xy}, i + 1) for i, xy in enumerate(lines)]

    def nearest_edge() -> np.ndarray:
        ids = rasterio.features.rasterize(
            shapes, grid.shape, transform=grid.transform, dtype="int32"
        )
        return distance_transform_edt(ids == 0, return_distances=False, return_indices=True)

    name = (
        f"Model and three label rasters, {resolution} m ({np.prod(grid.shape) / 1e6:.0f} M cells)"
    )
    peer = "rasterize + distance_transform_edt"
    return compare(
        name, peer, target, lambda: nig_gis.softmax_zones(layer).raster(**options), nearest_edge
    )


def convex(name: str, corners: Any, side: int) -> list[str]:
    """The peer works in float32 on strips of four rows, which stay in the cache."""
    polygon, options = shapely.Polygon(corners), {"steepness": 5, "faces": "edges"}
    linear = nig_gis.softmax_zones(polygon, **options).linear()
    a, b, c = np.column_stack([linear.weights, linear.biases]).astype(np.float32).T[..., None, None]
    x = ((np.arange(side) + 0.5) * 12 / side - 6).astype(np.float32)

    def ours() -> Any:
        zones = nig_gis.softmax_zones(polygon, **options)
        return zones.raster(resolution=12 / side, bounds=(-6, -6, 6, 6), bands="faces")

    def strips() -> np.ndarray:
        bands, across = np.empty((len(a), side, side), np.float32), a * x + c
        for row in range(0, side, 4):
            bands[:, row : row + 4] = softmax(across - b * x[row : row + 4, None], axis=0)
        return bands

    np.testing.assert_allclose(ours().probability[:, ::97], strips()[:, ::97], atol=1e-4)
    title = f"All bands of a {name}, {side:,} × {side:,}"
    return compare(title, "scipy.special.softmax by strips", "3 ×", ours, strips)


def points(layer: gpd.GeoDataFrame) -> list[str]:
    xy = np.random.default_rng(0).uniform(*layer.total_bounds.reshape(2, 2), (1_000_000, 2))
    places, edges = gpd.GeoSeries(shapely.points(xy), crs=layer.crs), edges_of(layer)
    return compare(
        "Model and classify, a million points",
        "STRtree.query_nearest",
        "3 ×",
        lambda: nig_gis.softmax_zones(layer).classify(places),
        lambda: shapely.STRtree(edges).query_nearest(places.to_numpy(), all_matches=False),
    )


def rows(layer: gpd.GeoDataFrame) -> Iterator[list[str]]:
    yield labels(layer, 0.65, "1 ×")
    yield labels(layer, 0.325, "2 ×")
    yield convex("pentagon", PENTAGON, 4096)
    yield convex("64-gon", shapely.Point(0, 0).buffer(2).exterior.coords, 2048)
    yield points(layer)


def written(path: Path, layer: gpd.GeoDataFrame, side: int) -> list[str]:
    """The whole command, on a square of this many cells."""
    west, south, east, _ = layer.total_bounds
    bounds, resolution = (west, south, east, south + east - west), (east - west) / side
    with tempfile.TemporaryDirectory() as folder:
        arguments = [sys.executable, "-m", "nig_gis", "zones", path, "-o", Path(folder, "z.tif")]
        timing = measure(
            Command([*arguments, "--resolution", resolution, "--bounds", *bounds]), 600
        )
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
    return [f"{side:,} × {side:,}", timing.time(), timing.memory(), f"{size / 2**20:,.0f} MiB"]


def main() -> None:
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "shared" / "data"
    layer = gpd.read_file(path := data / "buildings.gpkg")
    print_table(["Job", "nig-gis", "Peer", "Its time", "Ratio", "Target"], rows(layer))
    header = ["`nig-gis zones`, cells", "Time", "Peak memory", "Files"]
    print_table(header, (written(path, layer, side) for side in (4_000, 40_000)))


if __name__ == "__main__":
    main()
