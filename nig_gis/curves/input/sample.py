"""Some of a layer's edges, which are the same however its rows are ordered or cut into chunks."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Ints, Points, as_xy
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import hashed
from nig_gis.curves.input.paths import BarePaths, Gather

_MOST_EDGES = 12_000  # more tell a grid more surely, and take longer


@dataclass(frozen=True)
class Sample:
    starts: Points
    stops: Points
    keys: Ints  # rising: a hash of each edge's place
    extremes: Points  # the layer's outermost vertices, and that nearest to y = 0

    @classmethod
    def of(cls, gather: Gather) -> "Sample":
        chunks = [vars(each).values() for each in gather(_sampled)]
        starts, stops, keys, extremes = map(np.concatenate, zip(*chunks, strict=True))
        chosen = _lowest(keys)
        return cls(starts[chosen], stops[chosen], keys[chosen], _extremes(extremes))

    @property
    def points(self) -> Points:
        return np.append(self.starts, self.extremes)


def real_edges(paths: BarePaths) -> Ints:
    """The first points of the edges that have a length."""
    real = paths.points[1:] != paths.points[:-1]
    real[paths.bounds[1:-1] - 1] = False
    return real.nonzero()[0]


def _sampled(paths: BarePaths) -> Sample:
    points, edges = paths.points, real_edges(paths)
    keys = _keys(np.ascontiguousarray(points).view(np.int64), edges)
    chosen = _lowest(keys)
    return Sample(points[edges[chosen]], points[edges[chosen] + 1], keys[chosen], _extremes(points))


def _lowest(keys: Ints) -> Ints:
    if len(keys) <= _MOST_EDGES:
        return keys.argsort()
    chosen = keys.argpartition(_MOST_EDGES)[:_MOST_EDGES]
    return chosen[keys[chosen].argsort()]


def _extremes(points: Points) -> Points:
    if not len(points):
        return points
    x, y = as_xy(points).T
    # Of several that are as far out, the least is taken, whichever chunk it is in.
    chosen = (x == x.min(), x == x.max(), y == y.min(), y == y.max(), (far := abs(y)) == far.min())
    return np.array([points[each].min() for each in chosen])


@kernel
def _keys(words: Ints, edges: Ints) -> Ints:
    keys = np.empty(len(edges), np.int64)
    for at, edge in enumerate(edges):
        start = hashed(words[2 * edge], words[2 * edge + 1], 63)
        keys[at] = hashed(start + words[2 * edge + 2], words[2 * edge + 3], 63)
    return keys
