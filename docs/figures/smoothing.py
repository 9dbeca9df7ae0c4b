"""Draw the pictures of README.md and docs/smoothing.md. Run it in the checkout."""

from pathlib import Path
from unittest import mock

import geopandas as gpd
import matplotlib.pyplot as plt
import numpy as np
import shapely
from PIL import Image
from rasterio import Affine, features
from shapely import affinity

import nig_gis
from nig_gis.curves.run import fit

IMAGES = Path("docs/images")
BLUE, GREY, RED = "#14365d", "0.7", "#c8401e"
CLASSES = gpd.read_file("sample_data/land_classes.gpkg")


def panels(titles, height=3.4):
    figure, axes = plt.subplots(
        1, len(titles), figsize=(3.4 * len(titles), height), layout="constrained"
    )
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, fontsize=11)
        ax.set_aspect("equal")
        ax.set_axis_off()
    return figure, axes


def save(figure, name):
    figure.savefig(IMAGES / name, dpi=100)
    Image.open(IMAGES / name).convert("RGB").quantize(128).save(IMAGES / name, optimize=True)


def window(cells):
    x, y = CLASSES.total_bounds.reshape(2, 2).mean(axis=0)
    return x - 45 * cells, x + 45 * cells, y - 45 * cells, y + 45 * cells


def classes(layers, titles, name):
    figure, axes = panels(titles)
    for ax, layer in zip(axes, layers, strict=True):
        layer.plot(ax=ax, column="code", cmap="summer", edgecolor=BLUE, linewidth=0.5)
        ax.axis(window(44))
    save(figure, name)


def options():
    stairs = np.cumsum([(1, 0), (0, 1)] * 6, axis=0)
    field = shapely.Polygon([(10, -6), (-5, -6), (-5, 0), *stairs, (10, 6)])
    fence, wells = (
        shapely.LineString([(-6, 0), (3, 0)]),
        shapely.points([(9.8, 5.7), (-4.7, -5.8), (3.1, 2.85)]),
    )
    carried = nig_gis.fit_curves(field, tolerance=1.5, along=[wells])
    results = [
        nig_gis.smooth(field, tolerance=1.5),
        nig_gis.smooth(field, tolerance=1.5, keep_corners=True),
        nig_gis.smooth(field, tolerance=1.5, lock=fence),
        carried.to_layer(),
    ]
    figure, axes = panels(["default", "keep_corners=True", "lock=fence", "along=[wells]"])
    for ax, result in zip(axes, results, strict=True):
        ax.plot(*field.exterior.xy, color=GREY)
        ax.plot(*result.exterior.xy, color=BLUE)
    axes[2].plot(*fence.xy, color=RED, linestyle="--")
    axes[3].plot(*shapely.get_coordinates(wells).T, ".", color=GREY)
    axes[3].plot(*shapely.get_coordinates(carried.along[0]).T, ".", color=RED)
    save(figure, "smoothing_options.png")


def corners():
    plots = [shapely.box(x, y, x + 24, y + 17) for x, y in [(0, 0), (24, 0), (10, 17), (34, 17)]]
    house, barn = shapely.box(0, 40, 22, 56) - shapely.box(11, 48, 22, 56), shapely.box(0, 0, 17, 9)
    barn = affinity.translate(affinity.rotate(barn, 35), 32, 44)
    pond = affinity.scale(shapely.Point(62, 4).buffer(8), 1, 1.3)
    shapes = [affinity.rotate(each, 17, (30, 30)) for each in (*plots, house, barn, pond)]
    grid = Affine.translation(-12, -12)
    cells = features.rasterize(zip(shapes, range(1, 8), strict=True), (76, 92), transform=grid)
    traced = gpd.GeoSeries(
        [
            shapely.geometry.shape(each)
            for each, _ in features.shapes(cells.astype("uint8"), cells > 0)
        ]
    )
    layers = [traced, nig_gis.smooth(traced), nig_gis.smooth(traced, keep_corners=True)]
    figure, axes = panels(["Traced", "default", "keep_corners=True"], height=3)
    for ax, layer in zip(axes, layers, strict=True):
        layer.boundary.plot(ax=ax, color=BLUE, linewidth=1)
    save(figure, "smoothing_corners.png")


def stages():
    with mock.patch.object(fit, "trained", wraps=fit.trained) as watched:
        result = nig_gis.smooth(CLASSES)
    plan = watched.call_args.args[0]
    figure, axes = panels(["Input", "Start curves", "Targets", "Through the layers, exported"])
    for ax in axes:
        CLASSES.boundary.plot(ax=ax, color=GREY, linewidth=0.8)
    for ax, spline in ((axes[1], plan.untrained.start), (axes[2], plan.target)):
        for first, last in zip(spline.bounds[:-1], spline.bounds[1:] - 1, strict=True):
            curve = plan.untrained.ruler.to_layer(
                spline.at(np.linspace(first, last, 6 * (last - first)))
            )
            ax.plot(curve.real, curve.imag, color=BLUE, linewidth=1)
    result.boundary.plot(ax=axes[3], color=BLUE, linewidth=1)
    for ax in axes:
        ax.axis(window(16))
    save(figure, "smoothing_stages.png")


def zones():
    footprints = gpd.read_file("sample_data/footprints.geojson")
    model = nig_gis.softmax_zones(footprints)
    figure, axes = plt.subplots(1, 2, figsize=(8.4, 3.4), layout="constrained")
    model.plot(axes[1])
    footprints.to_crs(model.crs).plot(ax=axes[0], color="0.85", edgecolor=BLUE)
    axes[0].axis(axes[1].axis())
    for ax, title in zip(axes, ["Footprints", "A zone for each face"], strict=True):
        ax.set_title(title, fontsize=11)
        ax.set_axis_off()
    save(figure, "readme_zones.png")


if __name__ == "__main__":
    classes(
        [CLASSES, nig_gis.smooth(CLASSES)], ["Polygonised raster", "Smoothed"], "readme_smooth.png"
    )
    larger = [nig_gis.smooth(CLASSES, tolerance=90 * cells) for cells in (1, 3, 10)]
    classes(
        [CLASSES, *larger],
        ["Input", "1 cell (default)", "3 cells", "10 cells"],
        "smoothing_tolerance.png",
    )
    options()
    corners()
    stages()
    zones()
