"""Draw the pictures of docs/rasters.md. Run it in the checkout."""

import numpy as np
import rasterio
from matplotlib.colors import ListedColormap
from smoothing import BLUE, panels, save

import nig_gis
from nig_gis.files import read_layer

TERRAIN = "sample_data/terrain_probabilities.tif"
COLOURS = ListedColormap(["#9fcf9a", "#f3dfa2", "#b9c9e2", "#d9a583"])


def draw(layers, titles, box, name, height=3.6):
    figure, axes = panels(titles, height)
    for ax, layer in zip(axes, layers, strict=True):
        kinds = np.unique(layer["class"], return_inverse=True)[1]
        layer.plot(kinds, ax=ax, cmap=COLOURS, edgecolor=BLUE, linewidth=0.6, categorical=False)
        ax.axis(box)
    save(figure, name)


def probabilities():
    with rasterio.open(TERRAIN) as raster:
        scores, grid = raster.read(), raster.transform
    likeliest = (scores.argmax(axis=0), grid)
    (left, top), (right, bottom) = grid @ (60, 30), grid @ (100, 70)
    draw(
        [nig_gis.vectorize(each) for each in (likeliest, TERRAIN)]
        + [nig_gis.vectorize(TERRAIN, min_area="30px")],
        ["From the likeliest class", "From the probabilities", 'With min_area="30px"'],
        (left, right, bottom, top),
        "rasters_probabilities.png",
    )


def ribbons():
    path = "tests/cases/30_thin_river.tif"
    cells = read_layer(path)
    left, bottom = cells.total_bounds[:2]
    draw(
        [cells, *(nig_gis.vectorize(path, connectivity=each) for each in (4, 8))],
        ["Cells", "connectivity=4", "connectivity=8"],
        (left, left + 360, bottom, bottom + 360),
        "rasters_ribbons.png",
    )


if __name__ == "__main__":
    probabilities()
    ribbons()
