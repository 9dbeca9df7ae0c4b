"""Tiles on one grid, as one raster."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np
from rasterio import Affine

from nig_gis.core.errors import InputError
from nig_gis.files.raster import Raster, check_size

_MISFIT = 0.02  # cells


def mosaic_of(rasters: Iterable[Raster]) -> Raster:
    """Where tiles overlap, the first that has data in a cell gives its value."""
    tiles: list[Raster] = []
    boxes, low, high = [], np.zeros(2, np.int64), np.zeros(2, np.int64)
    for tile in rasters:
        tiles.append(tile)
        boxes.append(box := _box(tile, tiles[0]))
        low, high = np.minimum(low, box[0]), np.maximum(high, box[1])
        check_size("The mosaic", len(tile.bands) - tile.has_alpha, *(high - low).tolist())
    first = tiles[0]
    if len(tiles) == 1:
        return first
    kind = np.result_type(*{tile.bands.dtype for tile in tiles})
    bands, valid = np.zeros((len(first.bands), *(high - low)), kind), np.zeros(high - low, np.bool_)
    places = [(slice(*rows), slice(*columns)) for rows, columns in (np.array(boxes) - low).mT]
    for tile, (rows, columns) in zip(tiles, places, strict=True):
        free = ~valid[rows, columns]
        if tile.has_alpha:
            free |= (bands[-1, rows, columns] == 0) & (tile.bands[-1] > 0)
        np.copyto(bands[:, rows, columns], tile.bands, where=free & tile.valid)
        valid[rows, columns] |= tile.valid
    return replace(
        first,
        name="The mosaic",
        bands=bands,
        valid=valid,
        transform=first.transform @ Affine.translation(*low[::-1].tolist()),
        legend=reduce(or_, (tile.legend for tile in reversed(tiles))),
        tiles=tuple(places),
    )


def _box(tile: Raster, first: Raster) -> np.ndarray:
    """The (row, column) at which the tile starts, and stops, on the grid of the first."""
    if tile.crs != first.crs:
        raise InputError(f"{tile.name} and {first.name} differ in CRS: warp the tiles to one grid.")
    if (len(tile.bands), tile.has_alpha) != (len(first.bands), first.has_alpha):
        raise InputError(f"{tile.name} and {first.name} have different bands, so form no mosaic.")
    (height, width), to_first = tile.valid.shape, ~first.transform @ tile.transform
    corners = np.array([(0, 0), (width, height), (width, 0)])
    offsets = np.array([to_first @ tuple(corner) for corner in corners]) - corners
    offset = np.rint(offsets[0])
    if np.abs(offsets - offset).max() > _MISFIT:
        raise InputError(
            f"The cells of {tile.name} do not line up with those of {first.name}: warp the tiles"
            " to one grid."
        )
    return (corners[:2] + offset.astype(np.int64))[:, ::-1]
