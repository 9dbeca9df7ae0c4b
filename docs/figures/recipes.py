"""Draw the pictures of docs/recipes.md, from what its own code makes. Run it in the checkout."""

import re
import tempfile
from contextlib import chdir
from pathlib import Path
from shutil import copytree
from types import SimpleNamespace

from smoothing import BLUE, CLASSES, GREY, RED, panels, save

import nig_gis
from nig_gis.files import read_layer

ZOOMS = (12, 11, 10)
FILLED = {"cmap": "summer", "vmin": 1, "vmax": 5, "edgecolor": BLUE, "linewidth": 0.5}


def cooked():
    """The names that the page's Python blocks define, and the web map's layers and sizes."""
    page, names = Path("docs/recipes.md").read_text("utf-8"), {}
    with tempfile.TemporaryDirectory() as folder:
        copytree("sample_data", Path(folder, "sample_data"))
        with chdir(folder):
            exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)  # nosec B102
            paths = [Path(f"zoom_{zoom}.topojson") for zoom in ZOOMS]
            names["web"] = [(read_layer(path), path.stat().st_size) for path in paths]
    return SimpleNamespace(**names)


def land_cover(made):
    figure, axes = panels(["Cells", "vectorize", 'min_area="8px", connectivity=8'])
    layers = [
        CLASSES.rename(columns={"code": "class"}),
        nig_gis.vectorize("sample_data/land_classes.tif"),
        made.cover,
    ]
    right, bottom = CLASSES.total_bounds[[2, 1]]
    for ax, layer in zip(axes, layers, strict=True):
        layer.plot("class", ax=ax, **FILLED)
        ax.axis((right - 5400, right, bottom, bottom + 5400))
    save(figure, "recipes_land_cover.png")


def web_map(made):
    titles = [f"Zoom {z}: {n / 1000:.0f} kB" for z, (_, n) in zip(ZOOMS, made.web, strict=True)]
    figure, axes = panels(titles, 2.8)
    for ax, (layer, _) in zip(axes, made.web, strict=True):
        layer.plot("code", ax=ax, **FILLED)
    save(figure, "recipes_web_map.png")


def levels(made):
    figure, axes = panels(["Input", "Smoothed one by one", "along=[districts, towns]"], 3.6)
    apart = [nig_gis.smooth(each, tolerance=2) for each in (made.communes, made.districts)]
    maps = [
        (made.communes, made.districts, made.towns),
        (*apart, made.towns),
        (made.smooth_communes, made.smooth_districts, made.moved_towns),
    ]
    for ax, (communes, districts, towns) in zip(axes, maps, strict=True):
        districts.boundary.plot(ax=ax, color=RED, linewidth=1.6)
        communes.boundary.plot(ax=ax, color=BLUE, linewidth=0.6)
        towns.plot(ax=ax, color=BLUE, markersize=6)
        ax.axis((20, 60, 20, 60))
    save(figure, "recipes_levels.png")


def contours(made):
    figure, axes = panels(["Traced", "Smoothed, over the traced"], 3.6)
    made.contours.plot(ax=axes[0], color=BLUE, linewidth=0.7)
    made.contours.plot(ax=axes[1], color=GREY, linewidth=0.7)
    made.smooth_contours.plot(ax=axes[1], color=BLUE, linewidth=0.7)
    for ax in axes:
        ax.axis((0, 2700, -2700, 0))
    save(figure, "recipes_contours.png")


if __name__ == "__main__":
    results = cooked()
    for draw in (land_cover, web_map, levels, contours):
        draw(results)
