"""Spatial search, against GEOS and NumPy."""

import numpy as np
import pytest
import shapely

from nig_gis.core.arrays import as_xy, count_below, opens_edge
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import near_pairs


def walks(rng, count=60, size=50):
    """Random walks whose steps differ a thousandfold, and their edges."""
    steps = rng.normal(size=(count, size, 2)) @ [1, 1j] * 10 ** rng.uniform(-2, 1, (count, 1))
    points = steps.cumsum(axis=1) + rng.uniform(0, 100, (count, 1, 2)) @ [1, 1j]
    return points.ravel(), opens_edge(size * np.arange(count + 1)).nonzero()[0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("share", [None, 0, 0.002, 0.1])
def test_every_pair_with_a_new_edge_is_found_once(seed, share):
    rng = np.random.default_rng(seed)
    (points, edges), reach = walks(rng), 0.3
    new = rng.random(len(points)) < (1 if share is None else share)
    lines = shapely.linestrings(as_xy(points)[np.column_stack([edges, edges + 1])])
    close = edges[shapely.STRtree(lines).query(lines, "dwithin", reach).T]
    true = {(a, b) for a, b in close.tolist() if b > a + 1}
    found = near_pairs(points, edges, reach, new=None if share is None else new)
    distinct = set(map(tuple, np.sort(found).tolist()))
    assert len(distinct) == len(found)
    assert {(a, b) for a, b in true if new[a] or new[b]} <= distinct <= true


@kernel
def counted_below(rising, value):
    return count_below(rising, value)


@pytest.mark.parametrize("size", [0, 1, 2, 3, 8, 37])
def test_counting_below_agrees_with_searchsorted(size):
    rising, values = np.sort(np.random.default_rng(size).integers(0, 9, size)), range(-1, 11)
    assert [counted_below(rising, each) for each in values] == [*rising.searchsorted(values)]
