"""The cases of tests/cases/README.md."""

import geopandas as gpd
import numpy as np
import pytest
import shapely
from pandas.testing import assert_frame_equal

from benchmarks import judge
from nig_gis import fit_curves, smooth
from nig_gis.files import read_layer
from tests.curves.promises import apart, check_promises, geometries


def smoothed_case(cases, number):
    layer = gpd.read_file(next(cases.glob(f"{number:02}_*")))
    smoothed = smooth(layer, tolerance="10m")
    check_promises(layer, smoothed, 10)
    return geometries(layer), geometries(smoothed)


@pytest.mark.parametrize(("number", "rows"), [(1, 3), (2, 3), (5, 4)])
def test_coverages_stay_whole(cases, number, rows):
    before, after = smoothed_case(cases, number)
    union = shapely.union_all(after)
    assert len(after) == rows
    assert shapely.coverage_is_valid(after)
    assert union.geom_type == "Polygon" and not union.interiors
    assert apart(before, after) > 1


def test_narrow_necks_and_openings_survive_and_are_smoothed(cases):
    before, after = smoothed_case(cases, 3)
    assert [(each.geom_type, len(each.interiors)) for each in after] == [("Polygon", 0)] * 2
    assert all(apart([one], [other]) > 1 for one, other in zip(before, after, strict=True))
    assert judge.corner_share(after) < 0.02


def test_tiny_parts_and_holes_survive(cases):
    after = smoothed_case(cases, 6)[1]
    assert judge.ring_counts(after).tolist() == [5, 1]
    assert judge.corner_share(after) < 0.02


def test_long_straight_edges_stay_straight_and_take_few_vertices(cases):
    before, after = smoothed_case(cases, 7)
    assert shapely.get_num_coordinates(after[0]) < 500
    west = shapely.box(499_000, 5_000_100, 501_000, 5_003_900)
    assert shapely.contains_xy(west, *shapely.get_coordinates(after[0]).T).sum() <= 2
    assert (after[0].boundary & west).hausdorff_distance(before[0].boundary & west) < 0.3


def test_the_antimeridian_and_the_pole_stay_put(cases):
    after = smooth(gpd.read_file(cases / "10_antimeridian_pole.geojson"), tolerance="10km")
    assert after.is_valid.all()
    assert after.total_bounds[[0, 1, 2]].tolist() == [-180, -90, 180]
    xy = shapely.get_coordinates(after.geometry[0])
    assert set(xy[xy[:, 0] == 180, 1]) == set(xy[xy[:, 0] == -180, 1]) == {-17, -16}
    assert after.geometry[1].boundary.covers(shapely.LineString([(-180, -90), (180, -90)]))


def test_ground_distances_agree_in_any_unit(cases):
    results = []
    for name in ("metres", "degrees", "us_feet", "web_mercator"):
        layer = gpd.read_file(cases / "11_units.gpkg", layer=name)
        smoothed = smooth(layer, tolerance="10m")
        assert smoothed.crs == layer.crs
        results.append(smoothed.to_crs(32606))
    assert max(apart(one, other) for one in results for other in results) <= 0.5


def test_mixed_rows_come_back_in_order(cases):
    layer = read_layer(cases / "12_mixed_rows.gpkg")
    curves = fit_curves(layer, tolerance="10m")
    after = curves.to_layer()
    assert_frame_equal(after.drop(columns="geometry"), layer.drop(columns="geometry"))
    assert after.geometry[1] is None and after.geometry[2].is_empty and after.geometry[3].is_valid
    assert np.unique(shapely.get_coordinates(after.geometry[4], include_z=True)[:, 2]).tolist() == [
        12
    ]
    assert (curves.report["repair"] != "").tolist() == [False, False, False, True, False, False]
    assert "row 3" in curves.summary()
