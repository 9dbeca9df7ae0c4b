"""`clean`, on neighbours that were simplified one by one."""

import re

import geopandas as gpd
import numpy as np
import pytest
import shapely
from shapely import box
from shapely.affinity import translate

from nig_gis import InputError, fit_curves, smooth, vectorize
from nig_gis.curves.preparation.slivers import cleaned
from nig_gis.files import read_layer
from tests.cli.conftest import run, scratch  # noqa: F401
from tests.rasters.grids import GRID, check_coverage, classes, same, saved


def simplified_one_by_one(seed):
    layer = vectorize((classes(seed, blur=3), GRID), crs=32633, min_area="12px")
    return layer.set_geometry(layer.simplify(1.5))


def gaps(shapes):
    return shapely.get_num_interior_rings(shapely.get_parts(shapely.union_all(shapes))).sum()


@pytest.mark.parametrize("crs", [32633, 4326])
@pytest.mark.parametrize("seed", range(3))
def test_the_result_is_a_coverage(seed, crs):
    given = simplified_one_by_one(seed).to_crs(crs)
    assert len(given.union_all().interiors) > 5
    result = smooth(given, clean="4m", tolerance="10m")
    check_coverage(result)
    assert len(result.union_all().interiors) == 0
    assert result["class"].equals(given["class"])
    np.testing.assert_allclose(result.to_crs(32633).area, given.to_crs(32633).area, rtol=0.15)


def test_the_summary_suggests_a_width_that_closes_the_slivers():
    given = simplified_one_by_one(4)
    (width,) = re.findall(r"a clean of (\S+)", fit_curves(given, tolerance="10m").summary())
    curves = fit_curves(given, tolerance="10m", clean=width)
    check_coverage(curves.to_layer())
    assert "sliver" not in curves.summary()


def test_wide_overlaps_holes_and_other_rows_stay():
    shapes = [
        box(0, 0, 50, 50) - box(5, 5, 25, 5.5),
        box(49.5, 0, 100, 50),
        box(80, 20, 130, 30),
        box(60, 30, 70, 40),
        shapely.LineString([(0, 70), (50, 70)]),
        None,
    ]
    result = smooth(shapes, clean=1, tolerance=0.5)
    assert (result[0] & result[1]).area < 1e-6
    assert (result[1] & result[2]).area == pytest.approx(200, rel=0.02)
    assert result[1].contains(result[3])
    assert result[3].area == pytest.approx(100, rel=1e-3)
    assert len(result[0].interiors) == 1
    assert result[4].length == pytest.approx(50)
    assert result[5] is None


def test_heights_are_not_lost():
    with pytest.raises(InputError, match="Z or M"):
        smooth(shapely.force_3d([box(0, 0, 9, 9), box(9, 0, 18, 9)]), clean=1)


def test_the_command_cleans_and_then_removes_specks(run):  # noqa: F811
    (given := simplified_one_by_one(3)).to_file("in.gpkg")
    run("smooth", "in.gpkg", "-o", "out.gpkg", "--clean", "4m", "--min-area", "0.5ha")
    check_coverage(found := gpd.read_file("out.gpkg"))
    assert len(found) < len(given)
    assert same(found, smooth(given, clean="4m", min_area="0.5ha"))


def test_a_row_that_is_all_overlap_keeps_its_ground():
    small = box(20, 0, 22, 0.8)
    result = smooth([box(0, 0, 50, 50), small], clean=1, tolerance=0.2)
    assert shapely.coverage_is_valid(result)
    assert result[1].area == pytest.approx(small.area, rel=1e-3)


def test_narrow_rows_stay_and_an_enclave_is_fitted_to_its_hole():
    ditch, enclave = box(10, 10, 40, 10.5), box(60, 10, 90, 40)
    shapes = [box(0, 0, 50, 50) - ditch, ditch, box(49.5, 0, 100, 50) - enclave]
    result = smooth([*shapes, enclave.buffer(-0.3)], clean=1, tolerance=0.2)
    assert shapely.coverage_is_valid(result)
    assert len(shapely.union_all(result).interiors) == 0
    assert result[1].area == pytest.approx(ditch.area, rel=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_shifted_rows_are_fitted_whatever_their_order_and_whatever_lies_far_off(seed):
    shapes = np.asarray(simplified_one_by_one(seed).geometry)
    moves = np.random.default_rng(seed).normal(0, 0.3, (len(shapes), 2))
    shapes = np.array([translate(shape, *move) for shape, move in zip(shapes, moves, strict=True)])
    found, _ = cleaned(shapes, 6 + 6j)
    assert shapely.coverage_is_valid(found)
    assert gaps(found) == 0
    assert shapely.union_all(found).area >= shapely.union_all(shapes).area - 1e-6

    far = [box(1e9, 0, 1e9 + 9, 9), box(1e9 + 9, 0, 1e9 + 18, 9)]
    again, changed = cleaned(np.append(shapes[::-1], far), 6 + 6j)
    assert shapely.area(shapely.symmetric_difference(again[-3::-1], found)).max() < 1e-2
    assert not changed[-2:].any()


def test_a_wide_overlap_stays_where_others_cut_it_into_strips():
    shapes = [box(0, 0, 30, 30), box(10, 0, 40, 30), box(10.5, -10, 29.5, 40)]
    np.testing.assert_allclose(shapely.area(smooth(shapes, clean=1)), shapely.area(shapes), 1e-3)


@pytest.mark.parametrize("size", [1e-9, 1e-8, 1e-6])
@pytest.mark.parametrize("is_staircase", [False, True])
def test_slivers_of_a_few_binary_digits_close_too(size, is_staircase):
    path = saved("a.tif", classes(1, blur=1))
    layer = read_layer(path) if is_staircase else vectorize(path)
    moves = np.random.default_rng(0).normal(0, size, (len(layer), 2))
    shapes = [translate(shape, *move) for shape, move in zip(layer.geometry, moves, strict=True)]
    found, _ = cleaned(np.array(shapes), 1 + 1j)
    assert shapely.coverage_is_valid(found)
    assert gaps(found) == 0
    np.testing.assert_allclose(shapely.area(found), layer.area, 1e-4)


def test_countries_simplified_one_by_one_become_a_coverage(real_data):
    given = gpd.read_file(real_data / "countries.gpkg").simplify(0.05)
    result = smooth(given, clean="12km", tolerance="20km")
    check_coverage(result)
    assert result.count_geometries().tolist() == given.count_geometries().tolist()
    assert gaps(result) == 1  # the Caspian Sea
