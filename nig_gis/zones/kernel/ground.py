"""The softmax over walls: by the faces outside the layer, and by `yards` inside a feature."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nig_gis.core.kernels import kernel, over_ranges
from nig_gis.zones.kernel.field import Field, Window, as_argument, blank_results
from nig_gis.zones.kernel.index import nearby_order
from nig_gis.zones.kernel.scene import NO_ZONE, Floats, Indices, Ints, Singles
from nig_gis.zones.kernel.sweep import Results
from nig_gis.zones.kernel.yards import Yards, sweep_yards

_GRAIN = 1 << 15  # Points in a task. More share the culling better, and the threads less evenly.
_BLOCK = 128  # Cells a side. Within a block, runs of cells are compact and so cull well.
# The row and column of each cell of a block, in Z order.
_Z_ORDER = np.array(
    [
        sum((np.arange(_BLOCK**2) >> (2 * bit + axis) & 1) << bit for bit in range(7))
        for axis in (1, 0)
    ]
)


def interior_codes(features: int) -> np.ndarray:
    """The groups by which the outside field says which feature a place is in."""
    return NO_ZONE - 1 - np.arange(features)


@dataclass(frozen=True)
class Ground:
    """Answers as a `Field` does, with walls for groups."""

    outside: Field
    yards: Yards
    groups: int

    def limited(self, max_distance: float) -> "Ground":
        return replace(self, outside=self.outside.limited(max_distance))

    def weighted(self, results: Results, weights: Singles) -> Results:
        results = self.outside.weighted(results, weights)
        return results._replace(totals=np.zeros((self.groups, len(weights))))

    def at_points(
        self,
        xy: Floats,
        *,
        ranks: int = 1,
        bands: int = 0,
        weights: Singles | None = None,
        threads: bool = True,
    ) -> Results:
        """The likeliest walls at each point, and their shares of any weights. It has no bands."""
        results = self.outside.at_points(xy, ranks=max(ranks, 1), weights=weights, threads=threads)
        missing = self.groups - len(results.totals) if weights is not None else 0
        results = results._replace(totals=np.pad(results.totals, [(0, missing), (0, 0)]))
        self.fill_inside(xy, results, threads=threads)
        return results

    def fill_inside(self, xy: Floats, results: Results, *, threads: bool = True) -> None:
        """Finish the results of `outside` at these points."""
        rows = np.flatnonzero(results.zone[0, 0] < NO_ZONE)
        rows = rows[nearby_order(xy[rows])]
        self._finish(results, rows, xy[rows].T, _GRAIN if threads else len(rows) + 1)

    def fill_window(
        self, transform: tuple[float, ...], shape: tuple[int, int], window: Window, results: Results
    ) -> None:
        """Evaluate the cells of a window, on the calling thread."""
        if not len(results.zone):
            zone, probability, inside, *_ = blank_results(results.zone.shape[1:], ranks=1)
            results = results._replace(zone=zone, probability=probability, inside=inside)
        self.outside.fill_window(transform, shape, window, results)
        cells, xy = _cells_inside(results.zone[0], results.top, results.left, window, transform)
        self._finish(results, cells, xy, len(cells) + 1)

    def _finish(self, results: Results, places: Indices, xy: Floats, grain: int) -> None:
        """Fill in places that are inside features, given as indices into a flattened layer."""
        wall, probability, weights = (
            layers.reshape(len(layers), results.zone[0].size)
            for layers in (results.zone, results.probability, results.weights)
        )
        points = _Points(xy, NO_ZONE - 1 - wall[0, places], weights.take(places, axis=1))
        cutoff = self.outside.cutoff if len(wall) == 1 else np.inf
        found = _sweep(self.yards, points, len(wall), cutoff, results.totals, grain)
        wall[:, places], probability[:, places], _ = found


class _Points(NamedTuple):
    """A column for each point."""

    xy: Floats
    feature: np.ndarray
    weights: np.ndarray


def nearest_walls(yards: Yards, xy: Floats, feature: Indices) -> tuple[Ints, Floats]:
    """Each point's nearest wall of a given feature, which it need not be in, and the distance."""
    points = _Points(xy.T, feature, np.empty((0, len(xy)), np.float32))
    wall, _, distance = _sweep(yards, points, 1, 1e-3, np.empty((0, 0)), len(xy) + 1)
    return wall[0], distance


def _sweep(
    yards: Yards, points: _Points, ranks: int, cutoff: float, totals: Floats, grain: int
) -> tuple[Ints, Singles, Floats]:
    """Walls and probabilities by rank, and the distance to the first. It adds to the totals."""
    xy, feature = np.ascontiguousarray(points.xy), points.feature.astype(np.int32)
    order, count = _counting_order(feature, len(yards.steepness)), len(feature)
    wall, probability = np.empty((ranks, count), np.int32), np.empty((ranks, count), np.float32)
    distance = np.empty(count)
    yards = Yards._make(map(as_argument, yards))

    def fill(start: int, stop: int) -> Floats:
        some, sums = order[start:stop], np.zeros_like(totals)
        found = [np.empty_like(values[..., start:stop]) for values in (wall, probability, distance)]
        places, weights = xy.take(some, axis=1), points.weights.take(some, axis=1)
        sweep_yards(yards, float(cutoff), places, feature[some], *found, weights, sums)
        wall[:, some], probability[:, some], distance[some] = found
        return sums

    for sums in over_ranges(fill, count, grain=grain):
        totals += sums
    return wall, probability, distance


@kernel
def _cells_inside(
    label: Ints, top: int, left: int, window: Window, transform: tuple[float, ...]
) -> tuple[Indices, Floats]:
    """The window's cells that are in a feature, and their centres."""
    count, (a, b, c, d, e, f) = 0, transform
    for row in range(window[0] - top, window[1] - top):
        for column in range(window[2] - left, window[3] - left):
            count += label[row, column] < NO_ZONE
    cells, xy, count = np.empty(count, np.intp), np.empty((2, count)), 0
    for first_row in range(window[0], window[1], _BLOCK):
        for first_column in range(window[2], window[3], _BLOCK):
            for i in range(_BLOCK**2):
                row, column = first_row + _Z_ORDER[0, i], first_column + _Z_ORDER[1, i]
                if row < window[1] and column < window[3] and label[row - top, column - left] < -1:
                    cells[count] = (row - top) * label.shape[1] + column - left
                    xy[0, count] = a * (column + 0.5) + b * (row + 0.5) + c
                    xy[1, count] = d * (column + 0.5) + e * (row + 0.5) + f
                    count += 1
    return cells, xy


@kernel
def _counting_order(keys: Ints, count: int) -> Indices:
    """A stable argsort of keys below `count`, in linear time."""
    place, order = np.zeros(count + 1, np.intp), np.empty(len(keys), np.intp)
    for key in keys:
        place[key + 1] += 1
    for key in range(count):
        place[key + 1] += place[key]
    for i, key in enumerate(keys):
        order[place[key]] = i
        place[key] += 1
    return order
