import fiona
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from pandas.testing import assert_frame_equal
from rasterio import Affine

from benchmarks import judge
from nig_gis import LimitError, fit_curves, smooth
from tests.curves import shapes
from tests.curves.promises import apart, check_promises, geometries

STEPS = shapely.Polygon(
    [(0, 0), (30, 0), (30, 10), (20, 10), (20, 20), (10, 20), (10, 30), (0, 30)]
)


def staircase(steps=20):
    return np.cumsum([(1, 0), (0, 1)] * steps, axis=0).astype(float)


def test_each_kind_of_layer_comes_back_as_it_went_in(tmp_path):
    frame = gpd.GeoDataFrame(
        {
            "n": pd.array([1, None], "Int64"),
            "shape": [STEPS, None],
            "code": pd.Categorical(["a", "b"]),
        },
        geometry="shape",
        crs=32633,
        index=["x", "x"],
    )
    untouched = frame.copy()
    result = smooth(frame, tolerance=3)
    assert_frame_equal(frame, untouched)
    assert_frame_equal(result.drop(columns="shape"), frame.drop(columns="shape"))
    assert list(result.columns) == list(frame.columns) and result.crs == frame.crs
    one = result.geometry.iloc[0]
    assert smooth(STEPS, tolerance=3) == one != STEPS
    assert smooth([STEPS], tolerance=3) == [one] and smooth((STEPS,), tolerance=3) == (one,)
    assert smooth(frame.geometry, tolerance=3).equals(result.geometry)
    frame[["n", "shape"]].reset_index(drop=True).to_file(tmp_path / "steps.gpkg")
    with fiona.open(tmp_path / "steps.gpkg") as collection:
        opened = smooth(collection, tolerance=3)
    assert opened.crs == frame.crs and opened.geometry[0] == one


@pytest.mark.parametrize(
    ("grid", "cell"),
    [
        (Affine.scale(9, -9), 9),
        (Affine.scale(10, -25), 25),
        (Affine.rotation(33) @ Affine.scale(0.4, 0.3), 0.4),
    ],
)
def test_the_default_tolerance_of_a_raster_is_its_cell(grid, cell):
    layer = shapes.polygonised(shapes.class_raster(0), Affine.translation(4e5, 6e6) @ grid)[0]
    curves = fit_curves(layer)
    assert curves.tolerance.value == pytest.approx(cell)
    assert shapely.union_all(curves.to_layer()).area == pytest.approx(shapely.area(layer).sum())
    assert (
        apart([shapely.union_all(curves.to_layer())], [shapely.union_all(layer).convex_hull]) < 1e-6
    )


def test_a_raster_in_degrees_gets_its_cell_in_metres():
    layer = shapes.polygonised(shapes.class_raster(0), Affine(1e-4, 0, 10, 0, -1e-4, 60))[0]
    curves = fit_curves(gpd.GeoSeries(layer, crs=4326))
    assert curves.tolerance.value == pytest.approx(11.14, abs=0.01)
    assert check_promises(layer, curves.to_layer(), 2e-4)["corner_share"] < 0.1


def test_other_layers_get_their_typical_edge():
    assert fit_curves(
        shapely.Point(0, 0).buffer(100, quad_segs=25)
    ).tolerance.value == pytest.approx(6.28, abs=0.01)


def test_a_curve_does_not_bulge_past_the_antimeridian():
    square = shapely.box(179.8, 10, 179.9999, 10.2)
    assert smooth(gpd.GeoSeries([square], crs=4326), tolerance="4km").total_bounds[2] <= 180


def test_lines_keep_their_ends_their_junctions_and_their_loops():
    main, loop = (
        shapely.LineString(staircase()),
        shapely.transform(STEPS.exterior, lambda xy: xy / 3 + (30, 0)),
    )
    branch = shapely.LineString([(10, 10), (10, 12), (8, 12), (8, 15), (5, 15)])
    layer = [
        main,
        branch,
        shapely.LineString(loop),
        shapely.Point(3, 9),
        shapely.MultiLineString([[(0, 30), (2, 30)]]),
    ]
    after = smooth(layer, tolerance=1)
    assert [each.geom_type for each in after] == [each.geom_type for each in layer]
    assert after[0].boundary == main.boundary and after[0].length == pytest.approx(
        np.hypot(19, 20), rel=0.03
    )
    assert after[1].coords[0] in after[0].coords and after[1].coords[-1] == (5, 15)
    assert after[2].is_ring and shapely.Polygon(after[2]).area == pytest.approx(
        shapely.Polygon(loop).area, rel=1e-3
    )
    assert after[3] == layer[3] and after[4].equals(layer[4])
    assert all(old.hausdorff_distance(new) <= 1 for old, new in zip(layer, after, strict=True))


def test_lines_that_cross_themselves_or_turn_back_are_smoothed():
    eight = shapely.LineString([(0, 0), (10, 10), (10, 0), (0, 10), (0, 0)])
    back = shapely.LineString([(20, 0), (25, 0), (25, 5), (25, 0), (30, 0)])
    dot = shapely.LineString([(40, 0), (40, 0)])
    after = smooth([eight, back, dot], tolerance=1)
    assert after[0].is_closed and 0.2 < after[0].hausdorff_distance(eight) <= 1
    assert after[1].hausdorff_distance(back) <= 1 and after[2] == dot


def test_collections_keep_their_structure():
    mixed = shapely.GeometryCollection(
        [shapely.MultiPolygon([STEPS]), shapely.Point(), shapely.LineString(staircase() + 40)]
    )
    after = smooth(mixed, tolerance=2)
    assert [each.geom_type for each in after.geoms] == ["MultiPolygon", "Point", "LineString"]
    assert after.area == pytest.approx(STEPS.area, rel=1e-3) and after.length < mixed.length - 10


def test_z_and_m_follow_their_places():
    def tilted(xy):
        return np.c_[xy[:, :2], 100 + xy[:, 0] + 2 * xy[:, 1]]

    layer = shapely.transform(shapely.force_3d(shapes.raster(5)), tilted, include_z=True)
    xyz = shapely.get_coordinates(after := smooth(layer), include_z=True)
    assert shapely.is_valid(after).all()
    assert np.abs(xyz - tilted(xyz)).max() <= np.hypot(1, 2)

    text = ",".join(f"{x} {y} {at}" for at, (x, y) in enumerate(staircase()))
    line, flat = smooth(
        [shapely.from_wkt(f"LINESTRING M ({text})"), shapely.box(40, 0, 50, 9)], tolerance=1
    )
    x, y, m = shapely.get_coordinates(line, include_m=True).T
    assert line.has_m and not line.has_z and not flat.has_m
    assert (m[0], m[-1]) == (0, 39) and np.abs(m - (x + y - 1)).max() < 0.5


def test_surveyed_corners_stay_sharp_if_asked():
    field = shapely.Polygon([(21, -20), (-10, -20), (-10, 0), *staircase(), (21, 20)])
    corners = shapely.points([(21, -20), (-10, -20), (-10, 0)])
    sharp, rounded = (smooth(field, tolerance=1, keep_corners=keep) for keep in (True, False))
    assert shapely.intersects(shapely.extract_unique_points(sharp), corners).all()
    assert shapely.distance(rounded.boundary, corners).min() > 0.1
    assert check_promises([field], [sharp], 1)["turning_ratio"] < 0.3
    south = shapely.box(-9, -21, 19, -19)
    assert (sharp.boundary & south).hausdorff_distance(field.boundary & south) < 0.02


@pytest.mark.parametrize("tolerance", [1, 3])
def test_a_lock_does_not_move_and_is_not_crossed(tolerance):
    layer = shapes.polygonised(shapes.class_raster(6, blur=1.5))[0]
    state, road = (
        layer[shapely.area(layer).argmax()],
        shapely.LineString([(-5, 3.3), (20, 21.7), (45, 24.1)]),
    )
    after = smooth(layer, tolerance=tolerance, lock=[state, road])
    assert check_promises(layer, after, tolerance)["turning_ratio"] < 0.9
    assert apart([state], [after[shapely.area(layer).argmax()]]) < 1e-9
    for old, new in zip(layer, after, strict=True):
        assert (new & road).length == pytest.approx((old & road).length, abs=1e-6)


@pytest.mark.parametrize("tolerance", [1, 3])
def test_layers_carried_along_stay_on_their_side(tolerance):
    layer, rng = shapes.polygonised(shapes.class_raster(7, blur=1.5))[0], np.random.default_rng(0)
    big = layer[shapely.area(layer).argmax()]
    wells = shapely.points(rng.uniform(0, 40, (3000, 2)))
    bank, inland, plot = (
        shapely.LineString(big.exterior.coords[2:14]),
        big.buffer(-0.2).boundary,
        big.buffer(-0.1),
    )
    curves = fit_curves(layer, tolerance=tolerance, along=[wells, [bank, inland], plot])
    after, (new_wells, (new_bank, new_inland), new_plot) = curves.to_layer(), curves.along
    new_big = after[shapely.area(layer).argmax()]
    assert check_promises(layer, after, tolerance)["turning_ratio"] < 0.85
    assert (
        shapely.contains(after[:, None], new_wells) == shapely.contains(layer[:, None], wells)
    ).all()
    assert 0.2 < shapely.distance(wells, new_wells).max() <= 1.5 * tolerance
    assert new_big.boundary.covers(new_bank) and new_big.contains(new_inland)
    assert new_plot.is_valid and new_big.contains(new_plot)


def test_locks_and_carried_layers_may_have_another_crs():
    layer = gpd.GeoSeries(
        [shapely.transform(STEPS, lambda xy: xy + np.array([5e5, 5e6]))], crs=32633
    )
    well = gpd.GeoDataFrame(
        {"id": [7]}, geometry=[shapely.Point(500_019.5, 5_000_019.5)], crs=32633
    ).to_crs(4326)
    curves = fit_curves(layer, tolerance=5, along=[well])
    assert curves.along[0].crs == well.crs and curves.along[0]["id"].tolist() == [7]
    assert curves.to_layer()[0].contains(curves.along[0].to_crs(32633).geometry[0])
    assert not smooth(layer, tolerance=5)[0].contains(well.to_crs(32633).geometry[0])
    assert smooth(layer, tolerance=5, lock=well)[0].contains(well.to_crs(32633).geometry[0])


def test_the_report_agrees_with_geos():
    layer = gpd.GeoSeries(shapes.mask(1)).rename(lambda row: f"row {row}")
    curves = fit_curves(layer, tolerance=2)
    after, report = curves.to_layer(), curves.report
    assert report.index.equals(layer.index)
    np.testing.assert_allclose(
        report["max_shift"], [apart([a], [b]) for a, b in zip(layer, after, strict=True)], atol=1e-6
    )
    np.testing.assert_allclose(report["area_change"], after.area / layer.area - 1, atol=1e-9)
    assert report["vertices_out"].tolist() == after.count_coordinates().tolist()
    assert (
        f"{len(layer)} features, tolerance 2 units, largest shift {report['max_shift'].max():.4g}"
        in curves.summary()
    )


@pytest.mark.parametrize("network", ["circle", "injective", "pre-aux", "post-aux"])
def test_rings_take_their_own_network_where_that_keeps_the_promises(network):
    if network != "circle":
        pytest.importorskip("torch")
    pond = shapely.transform(STEPS, lambda xy: xy / 3)
    neighbours = [shapely.box(20, 0, 26, 7), shapely.box(26, 2, 31, 5)]
    layer = [pond, *neighbours]
    curves = fit_curves(layer, tolerance=1, network=network)
    check_promises(layer, curves.to_layer(), 1)
    assert curves.report["network"].tolist() == [network, "outline", "outline"]
    assert f"1 of 3 rings took the {network} network" in curves.summary()
    assert curves.to_layer()[0] != smooth(layer, tolerance=1)[0]


def test_own_networks_keep_the_promises_among_close_neighbours():
    layer = shapes.nested(2)
    check_promises(layer, smooth(layer, tolerance=1, network="circle"), 1)


@pytest.mark.parametrize(
    ("layer", "options", "words"),
    [
        ([], {}, "empty"),
        ([shapely.Point(0, 0)], {}, "only points"),
        ("lakes.gpkg", {}, "read_file"),
        (STEPS, {"tolerance": -1}, "tolerance must be a positive"),
        (STEPS, {"tolerance": "3 furlongs"}, "with a unit"),
        (STEPS, {"tolerance": "3m"}, "no CRS"),
        (STEPS, {"network": "spline"}, "network must be one of"),
        ([STEPS, shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])], {"invalid": "error"}, "row 1"),
        ([STEPS, shapely.LineString([(0, 0), (np.inf, 1)])], {}, "infinite coordinates in row 1"),
        (gpd.GeoSeries([shapely.box(5e5, 5e6, 6e5, 6e6)], crs=4326), {}, "too large to be degrees"),
    ],
)
def test_bad_input_is_named(layer, options, words):
    with pytest.raises(ValueError, match=words):
        smooth(layer, **options)


def test_a_tolerance_past_the_limit_names_one_that_works():
    with pytest.raises(LimitError, match=r"use a tolerance of 5\.1e-06 or more"):
        smooth(STEPS, tolerance=1e-9)


@pytest.mark.parametrize("tolerance", [1e-3, 1e4])
def test_extreme_tolerances_keep_the_promises(tolerance):
    layer = geometries([STEPS, shapely.box(30, 0, 33, 4)])
    check_promises(layer, after := smooth(layer, tolerance=tolerance), tolerance)
    assert judge.corner_share(after) < 0.2


def test_a_ground_distance_works_up_to_the_rim_of_a_world_map():
    half = gpd.GeoSeries([shapely.segmentize(shapely.box(100, -60, 180, 60), 5)], crs=4326)
    layer = half.to_crs("ESRI:54009")
    assert check_promises(layer, smooth(layer, tolerance="200km"), 400_000)["max_shift"] > 20_000
