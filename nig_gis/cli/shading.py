"""Two more bands for a raster of zones or walls, with which QGIS draws it over a map.

A legend cannot list every zone of a city, and a renderer can take its colours from one band and
its opacity from another, but not from another file.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import rasterio.features
import shapely
from affine import Affine
from numpy.typing import NDArray
from scipy import ndimage

from nig_gis.files.staging import scratch_folder
from nig_gis.zones.faces.compass import POINTS
from nig_gis.zones.kernel.scene import NO_ZONE
from nig_gis.zones.raster.geotiff import companion, created
from nig_gis.zones.raster.grid import Grid
from nig_gis.zones.raster.legend import Legend
from nig_gis.zones.raster.style import write_shaded_style

Singles = NDArray[np.float32]

_SIDES = ("interior", *POINTS, "front", "side", "back")
_COARSE_CELLS = 2048  # along the grid on which distances are measured; more are finer and slower
_WINDOW = 256, 8192  # the rows and columns that are held at once
_OPACITY_STEP = 5  # finer steps do not show, and compress badly
_LEAST_WITHIN_A_LIMIT = 0.35  # opacity; more shows the limit better, and the map less


def shade(path: Path, zones: Any, *, is_limited: bool) -> None:
    """Add the bands `side` and `opacity` to the labels at `path`, and write their style.

    Probability bands are left alone. If the zones end at a limit, they show all the way to it.
    """
    if not (probability_path := companion(path, "probability")).exists():
        return
    with scratch_folder(path) as folder:
        with rasterio.open(path) as labels, rasterio.open(probability_path) as probability:
            key = labels.descriptions[0]
            table = zones.walls if key == "wall" else zones.table
            column = "side" if key == "wall" and "frontage" in table else "label"
            sides = [side for side in _SIDES if (table[column] == side).any()]
            # The last code is for NO_ZONE, which is -1.
            codes = np.append(pd.Categorical(table[column], sides).codes, NO_ZONE).astype(np.int32)
            grid = Grid(labels.transform, labels.shape, labels.crs)
            fade = _Fade.of(zones, table, grid)
            least = _LEAST_WITHIN_A_LIMIT * is_limited
            bands = [key, "side", "opacity"]
            with created(grid, folder / path.name, bands, "int32", "deflate") as shaded:
                for top, bottom, left, right in grid.windows(*_WINDOW):
                    window = (top, bottom), (left, right)
                    label = labels.read(1, window=window)
                    sure = np.nan_to_num(probability.read(1, window=window))
                    opacity = np.maximum(fade.within(*window), least) * np.minimum(1.2 * sure, 1)
                    steps = (opacity * (255 / _OPACITY_STEP)).astype(np.int32) * _OPACITY_STEP
                    shaded.write(np.stack([label, codes[label], steps]), window=window)
        (folder / path.name).replace(path)
    legend = Legend(key, pd.DataFrame({"label": sides}), sides)
    write_shaded_style(path, sides, legend.colours(np.empty(0, np.int64)).tolist())


@dataclass(frozen=True)
class _Fade:
    """From 1 at the walls to 0 far from them, on a coarser grid."""

    values: Singles
    step: int  # cells in a coarse one

    @classmethod
    def of(cls, zones: Any, table: Any, grid: Grid) -> "_Fade":
        step = math.ceil(max(grid.shape) / _COARSE_CELLS)
        shape = [math.ceil(side / step) + 1 for side in grid.shape]
        walls = _in_crs(table[table["kind"] != "interior"], grid.crs)
        is_clear = rasterio.features.geometry_mask(
            walls, shape, grid.transform * Affine.scale(step), all_touched=True
        )
        if is_clear.all():
            return cls(np.ones(shape, np.float32), step)
        polygons = _in_crs(zones.table.query("kind == 'interior'"), grid.crs)
        size = np.median(4 * shapely.area(polygons) / shapely.length(polygons))
        reach = max(size / grid.cell / step, 2)
        distances = ndimage.distance_transform_edt(is_clear).astype(np.float32)
        return cls(np.exp(-((distances / np.float32(reach)) ** 1.5)), step)

    def within(self, rows: tuple[int, int], columns: tuple[int, int]) -> Singles:
        """The values at these cells of the raster."""
        return self._along(self._along(self.values, *rows).T, *columns).T

    def _along(self, values: Singles, start: int, stop: int) -> Singles:
        places = np.maximum((np.arange(start, stop, dtype=np.float32) + 0.5) / self.step - 0.5, 0)
        below = places.astype(np.intp)
        share = (places % 1)[:, None]
        return values[below] * (1 - share) + values[below + 1] * share


def _in_crs(table: Any, crs: Any) -> Any:
    shapes = table.geometry.to_crs(crs.to_wkt()) if crs and table.crs else table.geometry
    return shapes.to_numpy()
