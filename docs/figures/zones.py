"""Draw the pictures of the pages on zones and walls: python docs/figures/zones.py."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from matplotlib.figure import Figure

import nig_gis

DOCS = Path(__file__).resolve().parents[1]
SAMPLES = DOCS.parent / "sample_data"


def panels(titles: list[str], rows: int = 1) -> np.ndarray:
    columns = len(titles) // rows
    figure = Figure(figsize=(11, 11 / columns * rows + 0.3), layout="constrained")
    axes = figure.subplots(rows, columns).ravel()
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, size=10)
        ax.set_axis_off()
    return axes


def save(axes: np.ndarray, name: str) -> None:
    path = DOCS / "images" / f"zones_{name}.png"
    path.parent.mkdir(exist_ok=True)
    axes[0].figure.savefig(path, dpi=80, bbox_inches="tight")


def outputs() -> None:
    footprints = gpd.read_file(SAMPLES / "footprints.geojson")
    zones = nig_gis.softmax_zones(footprints)
    axes = panels(["The likeliest zone", "P(south side)", 'polygons(side="S", within="8m")'])
    zones.plot(axes[0])
    south = zones.raster(bands="compass", directions=4, resolution=0.25).probability[3]
    west, bottom, east, top = south.rio.bounds()
    axes[1].imshow(south, extent=(west, east, bottom, top), cmap="Oranges")
    strips = zones.polygons(side="S", within="8m").to_crs(zones.crs)
    strips.plot(ax=axes[2], color="#deaf77", edgecolor="black", linewidth=0.6)
    for ax in axes[1:]:
        footprints.to_crs(zones.crs).boundary.plot(ax=ax, color="black", linewidth=0.8)
        ax.set(xlim=(west, east), ylim=(bottom, top))
    save(axes, "outputs")


def faces() -> None:
    house = shapely.box(0, 0, 20, 12)
    corners = shapely.get_coordinates(house.segmentize(1.1))[:-1]
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, corners.shape)
    shapes = {
        "Noisy walls merge": shapely.Polygon(corners + noise),
        "Rounded corners split in the middle": house.buffer(-3).buffer(3),
        "A tank has four sides": shapely.Point(0, 0).buffer(8),
        "Party walls have no face": [shapely.box(0, 0, 10, 12), shapely.box(10, 0, 20, 8)],
    }
    axes = panels(list(shapes))
    for ax, shape in zip(axes, shapes.values(), strict=True):
        nig_gis.softmax_zones(shape).plot(ax)
    save(axes, "faces")


def strips() -> None:
    houses = gpd.GeoSeries(shapely.box([0, 26, 6], [0, 0, -18], [20, 40, 34], [10, 14, -7]))
    axes = panels(['polygons(side="S", within=10)', "The same, with per_feature=True"])
    for ax, alone in zip(axes, (False, True), strict=True):
        houses.plot(ax=ax, color="0.75", edgecolor="black")
        ground = nig_gis.softmax_zones(houses, per_feature=alone).polygons(side="S", within=10)
        ground.plot(ax=ax, color="#deaf77", edgecolor="black", alpha=0.6)
    save(axes, "strips")


def walls() -> None:
    footprints, streets = (
        gpd.read_file(SAMPLES / f"{n}.geojson") for n in ("footprints", "streets")
    )
    zones = nig_gis.softmax_zones(footprints, streets=streets)
    axes = panels(
        ["zones.walls: front (orange), side (blue), back (green); shared dotted", 'plot(by="wall")']
    )
    table = zones.walls.to_crs(zones.crs)
    footprints.to_crs(zones.crs).plot(ax=axes[0], color="0.9")
    streets.to_crs(zones.crs).plot(ax=axes[0], color="0.25", linestyle="dashed")
    for (kind, side), some in table.groupby(["kind", "side"]):
        colour = {"front": "#e07b28", "side": "#3c8fd9", "back": "#4aa832"}[side]
        some.plot(
            ax=axes[0], color=colour, linewidth=2.5, linestyle=":" if kind == "shared" else "-"
        )
    x = np.array([0, 22, 40, 62])
    parcels = [*shapely.box(x[:-1], 0, x[1:], 32), shapely.box(0, 32, 36, 56)]
    parcels.append(shapely.Polygon([(36, 32), (62, 32), (62, 70), (48, 70), (48, 56), (36, 56)]))
    roads = [
        shapely.LineString([(-6, 75), (-6, -6), (72, -6)]),
        shapely.LineString([(-6, 76), (72, 76)]),
    ]
    nig_gis.softmax_zones(parcels, streets=roads, width=3).plot(
        axes[1], by="wall", bounds=(-12, -12, 74, 80)
    )
    save(axes, "walls")


def posterior() -> None:
    houses = gpd.GeoSeries(shapely.box([0, 19, 3], [0, 0, -19], [14, 34, 30], [11, 11, -8]))
    zones, place = nig_gis.softmax_zones(houses), (15, -3)
    axes = panels(["accuracy=4", "accuracy=4, heading=0"])
    for ax, heading in zip(axes, (None, 0), strict=True):
        houses.plot(ax=ax, color="0.9", edgecolor="0.6")
        gpd.GeoSeries(shapely.buffer(shapely.Point(place), [4, 8])).plot(ax=ax, alpha=0.12)
        ax.plot(*place, "^" if heading is not None else "o", color="black")
        found = zones.classify([place], to="walls", accuracy=4, heading=heading, top=6)
        for row in found.query("probability >= 0.01").itertuples():
            line = zones.walls.geometry[row.wall]
            ax.plot(*line.xy, color="#d9541e", linewidth=1 + 9 * row.probability)
            inward = line.offset_curve(-2.2).centroid
            ax.text(inward.x, inward.y, f"{row.probability:.0%}", ha="center", va="center")
    save(axes, "posterior")


def locate() -> None:
    names = gpd.read_file(SAMPLES / "pentagon_facades.geojson")
    zones = nig_gis.softmax_zones(gpd.read_file(SAMPLES / "pentagon.geojson"), names=names)
    axes = panels(["Named faces", ""])
    zones.plot(axes[0])
    zones.locate(["in front of the Heliport Facade", "near the Pentagon"]).plot(axes[1])
    save(axes, "locate")


def meanings() -> None:
    streets = gpd.read_file(SAMPLES / "streets.geojson")
    zones = nig_gis.softmax_zones(gpd.read_file(SAMPLES / "footprints.geojson"), streets=streets)
    statements = [
        "in front of the Library",
        "behind the Library",
        "between Library and School",
        "next to the Tank",
        "about 40 m north-east of the Tank",
        "at the corner of Market Street and Mill Road",
    ]
    axes = panels(statements, rows=2)
    west, south, east, north = zones.table.to_crs(zones.crs).total_bounds
    for ax, statement in zip(axes, statements, strict=True):
        zones.locate(statement).plot(ax)
        ax.set(xlim=(west - 50, east + 60), ylim=(south - 45, north + 60))
    save(axes, "meanings")


if __name__ == "__main__":
    outputs()
    faces()
    strips()
    walls()
    posterior()
    locate()
    meanings()
