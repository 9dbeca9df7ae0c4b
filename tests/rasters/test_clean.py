"""`clean`, on neighbours that were simplified one by one."""

import re

import geopandas as gpd
import numpy as np
import pytest
import shapely
from shapely import box

from nig_gis import InputError, fit_curves, smooth, vectorize
from tests.cli.conftest import run, scratch  # noqa: F401
from tests.rasters.grids import GRID, check_coverage, classes, same


def simplified_one_by_one(seed):
    layer = vectorize((classes(seed, blur=3), GRID), crs=32633, min_area="12px")
    return layer.set_geometry(layer.simplify(1.5))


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


@pytest.mark.parametrize("option", ["clean", "min_area"])
def test_a_partitioned_layer_is_refused(option):
    parts = pytest.importorskip("dask_geopandas").from_geopandas(simplified_one_by_one(0), 2)
    with pytest.raises(InputError, match=f"{option} is not available"):
        smooth(parts, **{option: 4})


def test_the_command_cleans_and_then_removes_specks(run):  # noqa: F811
    (given := simplified_one_by_one(3)).to_file("in.gpkg")
    run("smooth", "in.gpkg", "-o", "out.gpkg", "--clean", "4m", "--min-area", "0.5ha")
    check_coverage(found := gpd.read_file("out.gpkg"))
    assert len(found) < len(given)
    assert same(found, smooth(given, clean="4m", min_area="0.5ha"))
