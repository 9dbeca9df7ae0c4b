"""The promises of smoothing, checked with GEOS alone."""

import numpy as np
import shapely

from benchmarks import judge

FAULTS = ("invalid", "rows_with_other_ring_count", "new_overlaps", "new_gaps", "borders_lost")


def geometries(layer):
    return np.asarray(getattr(layer, "geometry", layer), dtype=object)


def ring_areas(layer):
    return shapely.area(shapely.polygons(shapely.get_rings(shapely.get_parts(geometries(layer)))))


def check_promises(before, after, tolerance):
    """Assert them all, and return the judge's figures."""
    before, after = geometries(before), geometries(after)
    figures = judge.judge(before, after)
    assert {fault: figures[fault] for fault in FAULTS if figures[fault]} == {}
    assert figures["max_shift"] <= tolerance
    assert figures["area_error_max"] <= 1e-3
    sound = shapely.is_valid(before)
    np.testing.assert_allclose(ring_areas(after[sound]), ring_areas(before[sound]), rtol=1e-3)
    return figures


def apart(one, other):
    """The largest distance between the boundaries of two layers."""
    one, other = geometries(one), geometries(other)
    return max(judge.farthest(one, other), judge.farthest(other, one))
