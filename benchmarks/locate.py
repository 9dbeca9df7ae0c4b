"""Calibration and speed of `locate_each`: python -m benchmarks.locate DATA [COUNT].

DATA is the folder that holds helsinki.gpkg. All descriptions are generated.
"""

import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

import nig_gis
from benchmarks.measure import print_table
from nig_gis.zones.faces.compass import WORDS

# Where the speaker measures the distance and the bearing from, and how many of the nearest
# buildings the two landmarks are chosen among.
SPEAKERS = {
    "From the wall, nearest 4": ("wall", "wall", 4),
    "From the centre, nearest 4": ("centre", "centre", 4),
    "Distance from the wall, bearing from the centre, nearest 4": ("wall", "centre", 4),
    "The same, nearest 10": ("wall", "centre", 10),
}


def described(
    buildings: gpd.GeoDataFrame, count: int, speaker: tuple[str, str, int]
) -> gpd.GeoDataFrame:
    """Random places outdoors, each with two offsets to the nearest 10 m and 8 compass points."""
    rng, named = np.random.default_rng(0), buildings.dropna(subset="name")
    named = named[~named["name"].duplicated(keep=False)]
    shapes, names = named.geometry.make_valid().to_numpy(), named["name"].to_numpy()
    xy = rng.uniform(*buildings.total_bounds.reshape(2, 2), (4 * count, 2))
    places = shapely.points(xy)
    places = np.delete(places, buildings.sindex.query(places, "intersects")[0])[:count]
    geod, texts = buildings.crs.get_geod(), []
    distances = (shapely.distance(place, shapes) for place in places)
    chosen = np.array([rng.choice(d.argsort()[: speaker[2]], 2, replace=False) for d in distances])
    targets = np.repeat(places, 2)
    starts = {
        "wall": shapely.get_point(shapely.shortest_line(shapes[chosen.ravel()], targets), 0),
        "centre": shapely.centroid(shapes[chosen.ravel()]),
    }

    def lonlat(points: Any) -> Any:
        return gpd.GeoSeries(points, crs=buildings.crs).to_crs(4326).get_coordinates().T.to_numpy()

    metres = geod.inv(*lonlat(starts[speaker[0]]), *lonlat(targets))[2]
    bearings = geod.inv(*lonlat(starts[speaker[1]]), *lonlat(targets))[0]
    for name, length, bearing in zip(names[chosen.ravel()], metres, bearings, strict=True):
        wind = WORDS[round(bearing / 45) % 8]
        texts.append(f"about {max(10, round(length, -1)):.0f} m {wind} of {name}")
    where = [f"{one} and {other}" for one, other in zip(texts[::2], texts[1::2], strict=True)]
    return gpd.GeoDataFrame({"where": where}, geometry=places, crs=buildings.crs)


def calibration(zones: nig_gis.Zones, truth: gpd.GeoDataFrame) -> tuple[float, float, float]:
    """The share of places in their 95% region, and the median radius and error."""
    found = [zones.locate(text) for text in truth["where"]]
    held = shapely.intersects([one.region for one in found], truth.geometry.to_numpy())
    error = shapely.distance([one.point for one in found], truth.geometry.to_numpy())
    return held.mean(), np.median([one.radius for one in found]), np.median(error)


def in_a_city(buildings: gpd.GeoDataFrame, count: int) -> gpd.GeoDataFrame:
    """The buildings, among enough others to make this many, each with a name."""
    others = np.arange(count - len(buildings))
    west, south = buildings.total_bounds[2:, None] + 50 * np.array(np.divmod(others, 316))
    names = [f"Block {number}" for number in others]
    boxes = shapely.box(west, south, west + 30, south + 20)
    blocks = gpd.GeoDataFrame({"name": names}, geometry=boxes, crs=buildings.crs)
    return pd.concat([buildings, blocks], ignore_index=True)


def speeds(buildings: gpd.GeoDataFrame, count: int) -> Iterator[list[str]]:
    table = described(buildings, count, ("wall", "centre", 4))
    for title, layer in ("Helsinki", buildings), ("A city", in_a_city(buildings, 100_000)):
        zones, marks = nig_gis.softmax_zones(layer), [time.perf_counter()]
        zones.locate_each(table[:1], "where")
        marks.append(time.perf_counter())
        start = time.process_time()
        failed = zones.locate_each(table, "where")["message"].notna().sum()
        first, seconds = np.diff([*marks, time.perf_counter()])
        figures = first, seconds, time.process_time() - start
        yield [f"{title}, {len(layer):,} buildings", *(f"{s:.2f} s" for s in figures), str(failed)]


def main(data: Path, count: int) -> None:
    warnings.simplefilter("ignore")
    buildings = gpd.read_file(data / "helsinki.gpkg", layer="buildings")
    zones, rows = nig_gis.softmax_zones(buildings), []
    for title, speaker in SPEAKERS.items():
        held, radius, error = calibration(zones, described(buildings, count * 3 // 10, speaker))
        rows.append([title, f"{held:.1%}", f"{radius:.0f} m", f"{error:.0f} m"])
    header = ["Speaker", "In the 95% region (target 90%)", "Median radius (under 90 m)", "Error"]
    print_table(header, rows)
    header = ["Layer", "First row", f"{count:,} rows (1,000 under 10 s)", "CPU", "Failed"]
    print_table(header, speeds(buildings, count))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
