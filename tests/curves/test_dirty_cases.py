"""Cases 17 to 28 of tests/cases/README.md."""

import geopandas as gpd
import numpy as np
import pytest
import shapely

from benchmarks import judge
from nig_gis import InputError, fit_curves, smooth
from tests.curves.promises import apart, check_promises, geometries

DEGREE = 111_000  # metres


@pytest.fixture
def case(cases):
    def read(number, along=False):
        return gpd.read_file(sorted(cases.glob(f"{number}_*"))[along])

    return read


def turning(layer):
    return judge.turns(geometries(layer))[0].sum()


def test_a_rounded_raster_is_closed_up_and_smoothed(case):
    curves = fit_curves(layer := case(17))
    after = curves.to_layer()
    assert check_promises(layer, after, curves.tolerance.value / DEGREE)["corner_share"] < 0.02
    assert shapely.coverage_is_valid(geometries(after))
    assert "hairline gaps or overlaps closed" in curves.summary()
    assert not curves.report["unsmoothed"].any()


def test_hair_thin_holes_stay_and_leave_the_outline_alone(case):
    layer = case(18)
    curves = fit_curves(layer)
    after = curves.geometries()[0]
    assert after.is_valid and len(after.interiors) == 2
    solid = gpd.GeoSeries([shapely.Polygon(layer.geometry[0].exterior)], crs=layer.crs)
    alone = smooth(solid, tolerance=curves.tolerance.value)
    assert apart([shapely.Polygon(after.exterior)], alone) < 0.02 * curves.tolerance.value / DEGREE
    assert curves.report["unsmoothed"][0] > 0 and "left unsmoothed" in curves.summary()


def test_a_micro_edge_widens_no_gap_and_leaves_a_far_island_alone(case):
    layer = case(19)
    after = smooth(layer, tolerance="55km")
    assert check_promises(layer, after, 2)["turning_ratio"] < 0.5
    island = layer.iloc[[layer.bounds["miny"].argmin()]]
    alone = smooth(island, tolerance="55km")
    assert apart(after.loc[island.index], alone) < 0.03 * 55_000 / DEGREE


def test_carried_points_hold_nothing_back_and_stay_in_their_polygons(case):
    layer, points = case(20), case(20, along=True)
    curves = fit_curves(layer, tolerance=145, along=[points])
    assert apart(curves.to_layer(), smooth(layer, tolerance=145)) < 0.02 * 145
    before, after = (
        shapely.contains(geometries(polygons)[:, None], geometries(each))
        for polygons, each in ((layer, points), (curves.to_layer(), curves.along[0]))
    )
    assert before.any() and (before == after).all()


@pytest.mark.parametrize("tolerance", [None, 10, 100])
def test_rounded_parcels_with_roads_get_no_gap(case, tolerance):
    layer = case(21)
    curves = fit_curves(layer, tolerance=tolerance, along=[case(21, along=True)])
    check_promises(layer, curves.to_layer(), curves.tolerance.value)
    assert curves.largest_shift > 1 and not curves.report["unsmoothed"].any()


def test_polygons_digitised_alone_get_no_kinks(case):
    layer = case(22)
    assert check_promises(layer, smooth(layer, tolerance=117), 117)["corner_share"] < 0.05


@pytest.mark.parametrize("ordinate", ["Z", "M"])
def test_heights_and_measures_keep_their_peaks_and_ends(case, ordinate):
    layer = case(23)
    text = [line.wkt.replace(" Z ", f" {ordinate} ") for line in layer.geometry]
    before = gpd.GeoSeries(shapely.from_wkt(text), crs=layer.crs)
    column = 2 + (ordinate == "M")
    old, new = (
        [shapely.get_coordinates(line, include_z=True, include_m=True)[:, column] for line in lines]
        for lines in (before, smooth(before))
    )
    assert new[0].max() == 150
    assert [(each[0], each[-1]) for each in new] == [(each[0], each[-1]) for each in old]
    assert new[1][1] == -200  # the foot of the vertical stretch


def test_a_short_border_keeps_a_length(case):
    layer = case(24)
    after = smooth(layer)
    check_promises(layer, after, 1)
    assert shapely.intersection(*after.geometry[:2]).length > 0


def test_a_pause_in_a_track_does_not_multiply_its_vertices(case):
    layer = case(25)
    after = smooth(layer)
    assert after.count_coordinates().sum() <= 3 * layer.count_coordinates().sum()
    assert after.length.sum() < 0.7 * layer.length.sum()


@pytest.mark.parametrize("tolerance", [None, 100])
def test_bands_stay_cut_by_their_grid(case, tolerance):
    layer = case(26)
    curves = fit_curves(layer, tolerance=tolerance)
    after, grid = curves.to_layer(), shapely.box(*layer.total_bounds)
    check_promises(layer, after, curves.tolerance.value)
    assert after.covered_by(grid).all()
    np.testing.assert_allclose(
        *(each.intersection(grid.boundary).length for each in (layer, after))
    )


def test_longitudes_that_jump_are_refused_with_the_cause(case):
    with pytest.raises(InputError, match="jump across the antimeridian in row 0"):
        smooth(case(27))


@pytest.mark.parametrize("crs", [4326, 3857, 3035])
def test_reprojected_tiles_smoothed_apart_still_meet(case, crs):
    layer = case(28).to_crs(crs)
    tiles = [tile for _, tile in layer.groupby("tile")]
    for tile in tiles:
        after = smooth(tile)
        assert turning(after) < 0.5 * turning(tile)
        frame = tile.union_all().convex_hull
        assert (after.union_all() ^ frame).area < 1e-5 * frame.area
