"""`min_area` and `clean` leave what lies along a lock as it is."""

import geopandas as gpd
import pytest
import shapely
from shapely import box

from nig_gis import smooth
from tests.curves import shapes


def areas(shapes, **options):
    return smooth(gpd.GeoSeries(shapes), tolerance=0.1, **options).area.round(1).to_dict()


@pytest.mark.parametrize("seed", range(4))
def test_some_rows_of_a_coverage_keep_their_ground(seed):
    layer = gpd.GeoSeries(shapes.polygonised(shapes.class_raster(seed, side=30, blur=0.7))[0])
    taken, others = layer[layer.index % 3 > 0], layer[layer.index % 3 == 0]
    lock = [*others, box(0, 0, 30, 30).exterior]
    found = smooth(taken, tolerance=1, min_area=9, clean=1.5, lock=lock)
    assert len(found) < 0.8 * len(taken)
    assert (found.union_all() ^ taken.union_all()).area < 1e-9


def test_a_speck_joins_a_free_neighbour_but_not_across_a_lock():
    layer, beside = [box(0, 0, 10, 10), box(10, 4, 11, 5)], box(11, 0, 20, 10)
    assert areas(layer, min_area=2, lock=beside) == {0: 101}
    assert areas(layer, min_area=2, lock=shapely.LineString([(10, 0), (10, 10)])) == {0: 100, 1: 1}
    assert areas(layer, min_area=2, lock=shapely.LineString([(0, 4), (20, 4)])) == {0: 101}


@pytest.mark.parametrize(
    "lock", [box(4, 4, 5, 5), box(4.2, 4.2, 4.8, 4.8), shapely.Point(4.5, 4.5)]
)
def test_a_hole_that_holds_a_lock_stays(lock):
    layer = [box(0, 0, 10, 10) - box(4, 4, 5, 5) - box(7, 7, 8, 8)]
    assert areas(layer, min_area=2, lock=lock) == {0: 99}


def test_a_gap_that_is_a_locked_row_stays_and_one_that_only_touches_a_lock_closes():
    ditch = box(9.5, 2, 10, 8)
    assert areas([box(0, 0, 10, 10) - ditch, box(10, 0, 20, 10)], clean=1, lock=ditch)[0] == 97
    wedge = shapely.Polygon([(10, 0), (9.6, 5), (10, 10)])
    layer = [box(0, 0, 10, 10) - wedge, box(10, 0, 20, 10)]
    assert sum(areas(layer, clean=1, lock=box(0, 10, 20, 20)).values()) == 200
