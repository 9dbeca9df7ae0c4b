"""Dividing a partitioned layer into compact tiles, and finding which tiles each row concerns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import ndimage, sparse

from nig_gis.core.arrays import Floats, Ints, as_xy, groups_of
from nig_gis.core.geometries import Geometries
from nig_gis.curves.input.paths import Paths

_MOST_CELLS = 512  # along a side

Concern = tuple[int, ...]  # the tile that smooths a row, then the others that it lies near


@dataclass(frozen=True)
class Tiling:
    """A coarse grid over the layer, each cell of which belongs to a tile."""

    origin: Floats
    cell: Floats  # at least as large as the distance over which two borders affect each other
    tile: Ints  # by cell, as (columns, rows)

    @classmethod
    def over(
        cls, sample: Floats, weights: Floats, bounds: Floats, reach: Floats, count: int
    ) -> "Tiling":
        """Cut the bounds into `count` rectangles with equal weights of the sampled vertices."""
        extent = bounds[2:] - bounds[:2]
        cell = np.maximum(reach, extent / _MOST_CELLS)
        tiling = cls(bounds[:2], cell, np.zeros((extent // cell).astype(np.int64) + 1, np.int32))
        load = np.bincount(tiling._cells(sample), weights, tiling.tile.size).reshape(
            tiling.tile.shape
        )
        _bisect(load, tiling.tile, 0, count)
        return tiling

    def survey(self, geometries: Geometries) -> tuple[Ints, sparse.csr_array]:
        """Each row's tile, or -1 if it is empty, and the cells that its boundary passes through."""
        xy, row = shapely.get_coordinates(geometries, return_index=True)
        present, first = np.unique(row, return_index=True)
        owner = np.full(len(geometries), -1)
        if len(present):
            middles = (np.minimum.reduceat(xy, first) + np.maximum.reduceat(xy, first)) / 2
            owner[present] = self.tile.ravel()[self._cells(middles)]
        paths = Paths.of(geometries)
        xy, row = as_xy(paths.points), paths.row[groups_of(paths.bounds)]
        steps = np.zeros_like(xy)
        steps[:-1] = xy[1:] - xy[:-1]
        steps[paths.bounds[1:] - 1] = 0
        pieces = (4 * np.abs(steps / self.cell).max(axis=1)).astype(np.int64) + 1
        along = np.arange(pieces.sum()) - (pieces.cumsum() - pieces).repeat(pieces)
        cells = self._cells(
            xy.repeat(pieces, 0) + (steps / pieces[:, None]).repeat(pieces, 0) * along[:, None]
        )
        passes = (np.ones(len(cells), np.bool_), (row.repeat(pieces), cells))
        return owner, sparse.csr_array(passes, shape=(len(geometries), self.tile.size))

    def footprints(self, geometries: Geometries) -> sparse.csr_array:
        """By tile: the cells that the boundaries of its rows, among these, pass through."""
        owner, passes = self.survey(geometries)
        row, cell = passes.nonzero()
        marks = (np.ones(len(row), np.bool_), (owner[row], cell))
        return sparse.csr_array(marks, shape=(self.tile.max() + 1, self.tile.size))

    def surroundings(self, footprints: sparse.csr_array) -> sparse.csr_array:
        """By cell: the tiles with a footprint in it or next to it."""
        grown = [
            sparse.csr_array(
                ndimage.maximum_filter(
                    footprints[[tile]].toarray().reshape(self.tile.shape), 3
                ).reshape(1, -1)
            )
            for tile in range(footprints.shape[0])
        ]
        return sparse.vstack(grown).T.tocsr()

    def concerns(
        self, geometries: Geometries, surroundings: sparse.csr_array
    ) -> dict[Concern, list[int]]:
        """The rows, grouped by the tiles that they concern."""
        owner, passes = self.survey(geometries)
        near = passes @ surroundings
        near.sort_indices()
        tiles, bounds = near.indices.tolist(), near.indptr.tolist()
        groups: dict[Concern, list[int]] = {}
        for row, own in enumerate(owner.tolist()):
            if own >= 0:
                others = (tile for tile in tiles[bounds[row] : bounds[row + 1]] if tile != own)
                groups.setdefault((own, *others), []).append(row)
        return groups

    def _cells(self, xy: Floats) -> Any:
        return np.ravel_multi_index(
            ((xy - self.origin) // self.cell).astype(np.int64).T, self.tile.shape, mode="clip"
        )


def _bisect(load: Floats | Ints, tile: Ints, first: int, count: int) -> None:
    """Number the cells of `tile`, in place, from `first`."""
    if count == 1 or load.size == 1:
        tile[:] = first
    elif load.shape[0] < load.shape[1]:
        _bisect(load.T, tile.T, first, count)
    else:
        running, half = load.sum(axis=1).cumsum(), count // 2
        cut = int(np.clip(running.searchsorted(running[-1] * half / count) + 1, 1, len(load) - 1))
        _bisect(load[:cut], tile[:cut], first, half)
        _bisect(load[cut:], tile[cut:], first + half, count - half)


def turn_order(concerns: list[Concern]) -> list[int]:
    """An order for the tiles in which those that share no rows come together, to run at once."""
    sharing: dict[int, set[int]] = {concern[0]: set() for concern in concerns}
    for concern in concerns:
        for tile in concern:
            sharing[tile].update(concern)
    round_of: dict[int, int] = {}
    for tile in sorted(sharing):
        taken = {round_of.get(other) for other in sharing[tile]}
        round_of[tile] = next(free for free in range(len(sharing)) if free not in taken)
    return sorted(round_of, key=round_of.__getitem__)
