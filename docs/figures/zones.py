"""Draw the pictures of docs/zones.md: python docs/figures/zones.py."""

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


def locate() -> None:
    names = gpd.read_file(SAMPLES / "pentagon_facades.geojson")
    zones = nig_gis.softmax_zones(gpd.read_file(SAMPLES / "pentagon.geojson"), names=names)
    axes = panels(["Named faces", ""])
    zones.plot(axes[0])
    zones.locate(["in front of the Heliport Facade", "near the Pentagon"]).plot(axes[1])
    save(axes, "locate")


if __name__ == "__main__":
    outputs()
    faces()
    locate()
