"""The promises of smoothing, checked with GEOS alone."""

import numpy as np
import shapely

from benchmarks import judge
from benchmarks.random_layers import ground_area

FAULTS = (
    "invalid",
    "rows_with_other_ring_count",
    "new_overlaps",
    "new_gaps",
    "gaps_widened",
    "borders_lost",
)


def geometries(layer):
    return np.asarray(getattr(layer, "geometry", layer), dtype=object)


def ring_areas(layer, area=shapely.area):
    return area(shapely.polygons(shapely.get_rings(shapely.get_parts(geometries(layer)))))


def check_promises(before, after, tolerance):
    """Assert them all, and return the judge's figures. In degrees, areas are on the ground."""
    crs = getattr(after, "crs", None)
    area = ground_area if crs is not None and crs.is_geographic else shapely.area
    before, after = geometries(before), geometries(after)
    figures = judge.judge(before, after)
    assert {fault: figures[fault] for fault in FAULTS if figures[fault]} == {}
    assert figures["max_shift"] <= tolerance
    sound = shapely.is_valid(before) & ~shapely.is_empty(before)
    before, after = before[sound], after[sound]
    np.testing.assert_allclose(area(after), area(before), rtol=1e-3)
    np.testing.assert_allclose(ring_areas(after, area), ring_areas(before, area), rtol=1e-3)
    return figures


def apart(one, other):
    """The largest distance between the boundaries of two layers."""
    one, other = geometries(one), geometries(other)
    return max(judge.farthest(one, other), judge.farthest(other, one))
