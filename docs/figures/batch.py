"""Draw the README's picture of a batch, from a real run. Run it in the checkout."""

import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import rasterio
from smoothing import BLUE, panels, save

from nig_gis.files import read_layer

SIDE, CORNER = 16, (24, 44)  # of the tiles, in cells
PLACES = list(product(range(2), range(3)))
GAP = 110  # metres between the tiles as drawn


def cut_tiles(folder):
    folder.mkdir()
    with rasterio.open("sample_data/land_classes.tif") as whole:
        for row, column in PLACES:
            top, left = CORNER[0] + row * SIDE, CORNER[1] + column * SIDE
            grid = whole.transform @ whole.transform.translation(left, top)
            shape = SIDE, SIDE, 1, whole.crs, grid, whole.dtypes[0]
            with rasterio.open(folder / f"{row}_{column}.tif", "w", "GTiff", *shape) as tile:
                tile.write(whole.read(window=((top, top + SIDE), (left, left + SIDE))))


def draw(folder):
    cut_tiles(folder / "tiles")
    command = [sys.executable, "-m", "nig_gis", "smooth", folder / "tiles", "-o", folder / "maps"]
    subprocess.run(command, check=True)
    figure, axes = panels(["tiles/*.tif", "maps/*.gpkg"], 2.5)
    for ax, name in zip(axes, ["tiles/{}_{}.tif", "maps/{}_{}.gpkg"], strict=True):
        for row, column in PLACES:
            layer = read_layer(folder / name.format(row, column))
            layer.geometry = layer.translate(GAP * column, -GAP * row)
            layer.plot("class", ax=ax, cmap="summer", vmin=1, vmax=5, edgecolor=BLUE, linewidth=0.5)
    save(figure, "readme_batch.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch))
