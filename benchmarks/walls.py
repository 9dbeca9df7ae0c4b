"""Walls, uncertain points, statistics and polygons: python -m benchmarks.walls DATA [PART...].

DATA is the folder that holds buildings.gpkg and helsinki.gpkg. Streets are judged if beside it lies
helsinki_addresses.gpkg: OpenStreetMap's address points, with addr:street as `street`. The parts are
accuracy, speed and city; the last takes a few minutes and several GB.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely

import nig_gis
from benchmarks.measure import Command, measure, print_table
from benchmarks.zones import compare

HEADER = ["Job", "nig-gis", "Peer", "Its time", "Ratio", "Target"]


def observers(zones: nig_gis.Zones, count: int, sigma: float) -> gpd.GeoDataFrame:
    """Noisy positions and headings of people 0.5 to 3 m before exposed walls, chosen by length."""
    rng, walls = np.random.default_rng(0), zones.walls.query("kind == 'exposed'")
    walls = walls.iloc[rng.choice(len(walls), count, p=walls.length / walls.length.sum())]
    along = rng.uniform(0.001, walls.length - 0.001)
    behind, ahead = (
        shapely.get_coordinates(walls.interpolate(along + step)) @ [1, 1j] for step in (-1e-3, 1e-3)
    )
    outward = 1j * (ahead - behind) / abs(ahead - behind)
    place = ahead + outward * rng.uniform(0.5, 3, count)
    # The azimuths are true, and the plane's north is a little off that.
    chord = np.subtract(
        *(shapely.get_coordinates(shapely.get_point(walls.geometry, i)) for i in (-1, 0))
    )
    turn = np.median((walls["azimuth"] + np.angle(chord @ [1, 1j], deg=True) + 180) % 360 - 180)
    heading = 270 - np.angle(outward, deg=True) + turn + rng.normal(0, 20, count)
    xy = np.column_stack([place.real, place.imag])
    points = shapely.points(xy + rng.normal(0, sigma, xy.shape))
    rows = gpd.GeoDataFrame(
        {"truth": walls["wall"].to_numpy(), "heading": heading}, geometry=points, crs=walls.crs
    )
    layer = zones.table.query("kind == 'interior'").union_all()
    return rows[~shapely.contains_xy(layer, *xy.T)]


def accuracy(data: Path) -> None:
    zones, rows = nig_gis.softmax_zones(gpd.read_file(data / "buildings.gpkg")), []
    walls = zones.walls.query("kind == 'exposed'")
    for sigma, targets in {2: "0.84, 0.96", 5: "0.66, 0.88", 15: "0.27, 0.56"}.items():
        points = observers(zones, 200_000, sigma)
        nearest = walls["wall"].to_numpy()[walls.sindex.nearest(points.geometry, False)[1]]
        row = [f"{sigma} m", f"{(nearest == points['truth']).mean():.3f}"]
        for heading in None, "heading":
            found = zones.classify(points, to="walls", accuracy=sigma, heading=heading)
            row += [
                f"{(found['wall'] == found['truth']).mean():.3f}",
                f"{found['probability'].mean():.3f}",
            ]
        rows.append([*row, targets])
    print_table(
        ["Accuracy", "Nearest wall", "Right", "Stated", "With heading", "Stated", "Targets"], rows
    )
    if (path := data.parent / "helsinki_addresses.gpkg").exists():
        addresses(*helsinki(data), gpd.read_file(path))


def addresses(buildings: Any, streets: Any, points: gpd.GeoDataFrame) -> None:
    """Compare each address's `street` with that of the exposed wall within 3 m of it."""
    walls = nig_gis.softmax_zones(buildings, streets=streets).walls.query("kind == 'exposed'")
    found = points.rename(columns={"street": "address"}).sjoin_nearest(walls, max_distance=3)
    found, rows = found[~found.index.duplicated()], []
    mapped = found[found["address"].isin(streets["name"])]
    for name, some in ("All", found), ("Those whose street is in the layer", mapped):
        given = some.dropna(subset="street")
        right = (given["street"] == given["address"]).mean()
        rows.append([name, len(some), f"{len(given) / len(some):.1%}", f"{right:.1%}"])
    print_table(["Addresses", "Number", "Given a street (target 78%)", "Right (94%)"], rows)


def helsinki(data: Path) -> list[gpd.GeoDataFrame]:
    return [gpd.read_file(data / "helsinki.gpkg", layer=name) for name in ("buildings", "streets")]


def scattered(layer: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    xy = np.random.default_rng(0).uniform(*layer.total_bounds.reshape(2, 2), (1_000_000, 2))
    return gpd.GeoDataFrame(geometry=shapely.points(xy), crs=layer.crs)


def speed(data: Path) -> None:
    from exactextract import exact_extract

    layer = gpd.read_file(source := data / "buildings.gpkg")
    zones, points = nig_gis.softmax_zones(layer), scattered(layer)
    options: Any = {"resolution": 0.325, "bounds": tuple(layer.total_bounds)}
    walls, grid = zones.walls, zones.grid(**options)
    with tempfile.TemporaryDirectory() as folder:
        profile = {"crs": layer.crs, "transform": grid.transform, "dtype": "float32", "tiled": True}
        with rasterio.open(
            path := Path(folder, "v.tif"), "w", "GTiff", *grid.shape[::-1], 1, **profile
        ) as out:
            out.write(np.random.default_rng(0).random(grid.shape, np.float32), 1)

        def extract() -> Any:
            return exact_extract(
                path, zones.polygons()[["geometry"]], ["count", "sum", "mean"], output="pandas"
            )

        def join() -> Any:
            return points.sjoin_nearest(walls)

        rows = [
            compare(
                "polygons",
                "the raster of 66 M cells",
                "1 ×",
                zones.polygons,
                lambda: zones.raster(**options),
            ),
            compare(
                "zonal_stats, 66 M cells",
                "polygons + exactextract",
                "2 ×",
                lambda: zones.zonal_stats(path),
                extract,
            ),
            compare(
                "A million points to walls",
                "sjoin_nearest",
                "2 ×",
                lambda: zones.classify(points, to="walls"),
                join,
            ),
            compare(
                "The same, accuracy 5 m",
                "sjoin_nearest",
                "2 ×",
                lambda: zones.classify(points, to="walls", accuracy=5),
                join,
            ),
        ]
        print_table(HEADER, rows)
        stats = [
            sys.executable,
            "-m",
            "nig_gis",
            "stats",
            source,
            path,
            "-o",
            Path(folder, "s.csv"),
        ]
        timing = measure(Command(stats), 600)
    print_table(
        ["Command", "Time", "Peak memory (target 1 GB)"],
        [["stats, 66 M cells", timing.time(), timing.memory()]],
    )


def tiled(layer: gpd.GeoDataFrame, side: int, step: np.ndarray) -> gpd.GeoDataFrame:
    shifts = np.indices((side, side)).reshape(2, -1).T * step
    copies = (layer.set_geometry(layer.translate(*shift)) for shift in shifts)
    return pd.concat(copies, ignore_index=True)


def seconds(job: Callable[[], Any]) -> str:
    start = time.perf_counter()
    job()
    return f"{time.perf_counter() - start:.1f} s"


def city_row(buildings: gpd.GeoDataFrame, streets: gpd.GeoDataFrame) -> list[str]:
    start, zones = time.perf_counter(), nig_gis.softmax_zones(buildings, streets=streets)
    walls = zones.walls
    built, points = time.perf_counter() - start, scattered(buildings)
    jobs = (
        zones.polygons,
        lambda: zones.classify(points, to="walls"),
        lambda: points.sjoin_nearest(walls),
    )
    return [f"{len(buildings):,}", f"{built:.1f} s", *map(seconds, jobs)]


def city(data: Path) -> None:
    """Central Helsinki, repeated. Each time is of one run."""
    layers = helsinki(data)
    step = np.ptp(layers[0].total_bounds.reshape(2, 2), axis=0) + 20
    zones = nig_gis.softmax_zones(layers[0], streets=layers[1])
    zones.polygons(), zones.classify(zones.walls.centroid, to="walls")  # Loads the kernels.
    rows = (city_row(*(tiled(layer, side, step) for layer in layers)) for side in (5, 15))
    print_table(
        ["Buildings", "Walls with streets", "polygons", "A million points", "sjoin_nearest"], rows
    )


def main() -> None:
    warnings.filterwarnings("ignore", "Repaired invalid|No area|Spatial reference")
    parts = {part.__name__: part for part in (accuracy, speed, city)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))


if __name__ == "__main__":
    main()
