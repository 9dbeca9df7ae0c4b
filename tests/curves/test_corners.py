"""keep_corners, judged against the shapes that the rasters were made from."""

import geopandas as gpd
import numpy as np
import pytest
import shapely
from rasterio import Affine
from shapely import affinity

from benchmarks import corners, judge
from benchmarks.corners import Scene, corner_errors, corners_of, kinks_of
from nig_gis import fit_curves, load_curves, smooth, vectorize
from nig_gis.curves.shape.runs import Runs, straight_runs
from tests.curves.promises import apart, check_promises, geometries

ELL = shapely.Polygon([(0, 0), (48, 0), (48, 20), (24, 20), (24, 36), (0, 36)])


def ell(angle, x=40.3, y=39.6):
    return affinity.translate(affinity.rotate(ELL, angle, (24, 18)), x - 24, y - 18)


def kept(traced, tolerance=1, **options):
    result = geometries(smooth(traced, tolerance=tolerance, keep_corners=True, **options))
    check_promises(traced, result, tolerance)
    return result


def vertex_count(shapes):
    return len(np.unique(shapely.get_coordinates(shapes), axis=0))


def staircase_of(slope, offset, columns):
    """The edges between the centres above a line and those below it."""
    heights = np.floor(slope * np.arange(columns) + offset)
    steps = np.column_stack([np.ones(columns), 1j * np.diff(heights, append=heights[-1])]).ravel()
    return np.append(steps[steps != 0], 0)


@pytest.mark.parametrize("seed", range(5))
def test_the_staircase_of_any_line_is_one_run_in_its_direction(seed):
    rng = np.random.default_rng(seed)
    for slope, offset, quarters in rng.uniform((-3, 0, 0), (3, 1, 4), (20, 3)):
        turn = (1, 1j, -1, -1j)[int(quarters)]
        steps, yes = staircase_of(slope, offset, 60) * turn, np.ones(1, bool)
        opens = straight_runs(steps, np.array([0, len(steps)]), yes, ~yes, 0.999)[1]
        assert opens.sum() == 1
        ends = np.array([[0], [len(steps) - 1]])
        run = Runs.of(np.append(0, steps.cumsum()), *ends, 0.999)
        assert abs(np.angle(run.direction[0] / (turn * (1 + 1j * slope)))) < 1 / 60


def test_traced_buildings_have_six_corners_and_straight_walls(cases):
    layer = gpd.read_file(cases / "31_traced_buildings.geojson")
    result = kept(layer, 0.5)
    for building in result:
        sides = np.abs(np.diff(shapely.get_coordinates(building) @ [1, 1j]))
        np.testing.assert_allclose(np.sort(sides), [8, 10, 12, 12, 18, 24], atol=0.5)
        np.testing.assert_allclose(judge.turns([building])[0], 90, atol=3)
    assert shapely.equals(result[3], layer.geometry[3])  # it lies along the grid


@pytest.mark.parametrize("tolerance", [1, 2])
def test_a_building_keeps_its_corners_at_every_rotation(tolerance):
    truth = [ell(angle, 40.3 + 80 * (angle % 10), 39.6 + 80 * (angle // 10)) for angle in range(90)]
    result = kept(Scene.of(truth, 800).traced(), tolerance)
    assert corner_errors(np.array(truth), result).max() < 1
    assert shapely.get_num_coordinates(result).max() <= 2 * 6 + 1


@pytest.mark.parametrize("seed", range(20, 23))
def test_lakes_stay_round_among_buildings(seed):
    rng = np.random.default_rng(seed)
    town, water = corners.buildings(rng, 25), corners.ponds(rng, 16).traced()
    water = shapely.transform(water, lambda xy: xy + np.array([len(town.codes), 0]))
    result = kept(np.append(town.traced(), water))
    houses, lakes = result[: -len(water)], result[-len(water) :]
    assert (corner_errors(town.truth, houses) < 1).mean() > 0.95
    assert vertex_count(houses) <= 2 * len(corners_of(town.truth))
    assert not len(kinks_of(lakes))
    assert apart(lakes, smooth(water, tolerance=1)) < 0.1


@pytest.mark.parametrize("kind", [corners.lakes, corners.seas, corners.cover])
def test_natural_borders_gain_few_corners(kind):
    assert corners.scores(kind(np.random.default_rng(20)))["false corners"] < 1.5


@pytest.mark.parametrize("seed", range(20, 23))
def test_field_borders_meet_without_hooks(seed):
    scene = corners.fields(np.random.default_rng(seed), 240, 25)
    result = kept(scene.traced())
    assert apart(scene.truth, result[shapely.area(result) > 10]) < 1
    assert vertex_count(result) <= 2 * len(corners_of(scene.truth))


@pytest.mark.parametrize("seed", range(20, 23))
def test_fields_that_fill_the_grid_keep_its_frame_and_their_junctions(seed):
    scene = corners.tiles(np.random.default_rng(seed))
    result = kept(scene.traced())
    assert shapely.union_all(result).equals(shapely.box(0, 0, *scene.codes.shape))
    assert np.median(corner_errors(scene.truth, result)) < 0.5


@pytest.mark.parametrize(
    ("transform", "crs"),
    [
        (Affine(2, 0, 5e5, 0, -2, 5e6), 32633),
        (Affine(1.6, 1.2, 5e5, 1.2, -1.6, 5e6), 32633),
        (Affine(1e-5, 0, 25, 0, -1e-5, 60), 4326),
    ],
)
@pytest.mark.parametrize("connectivity", [4, 8])
def test_vectorize_keeps_corners(transform, crs, connectivity):
    scene = Scene.of([ell(27)], 80)
    options = {"transform": transform, "crs": crs, "connectivity": connectivity}
    result = vectorize(scene.codes, nodata=0, keep_corners=True, **options)
    in_cells = geometries(result.affine_transform((~transform).to_shapely()))
    assert corner_errors(scene.truth, in_cells).max() < 1
    assert vertex_count(in_cells) <= 2 * 6


def test_blurred_scores_keep_corners_at_a_tolerance_of_one_cell():
    scene = Scene.of([ell(27)], 80)
    result = corners.segmented(scene, hard=False, tolerance="1px", keep_corners=True)
    assert corner_errors(scene.truth, geometries(result)).max() < 1
    assert vertex_count(result) <= 2 * 6


def test_start_vertices_winding_and_row_order_change_nothing():
    traced = corners.shores(np.random.default_rng(20)).traced()
    assert apart(kept(traced), kept(shapely.reverse(shapely.normalize(traced))[::-1])) < 1e-3


def test_carried_points_stay_on_their_side_of_a_wall():
    traced = Scene.of([ell(20)], 80).traced()
    places = shapely.get_coordinates(traced) + np.random.default_rng(0).normal(0, 0.2, (1, 2))
    doors = shapely.points(places)
    curves = fit_curves(traced, keep_corners=True, along=[doors])
    result = geometries(curves.to_layer())
    assert vertex_count(result) <= 2 * 6
    assert (shapely.contains(result, curves.along[0]) == shapely.contains(traced, doors)).all()


def test_heights_follow_the_walls():
    xy = shapely.get_coordinates(Scene.of([ell(20)], 80).traced())
    result = smooth(shapely.Polygon(np.c_[xy, xy[:, 0]]), keep_corners=True)
    x, _, z = shapely.get_coordinates(result, include_z=True).T
    assert len(corners_of([shapely.force_2d(result)])) == 6
    assert np.abs(z - x).max() < 2


def test_saved_walls_are_drawn_again(tmp_path):
    traced = gpd.GeoSeries(Scene.of([ell(20)], 80).traced())
    fit_curves(traced, keep_corners=True).save(tmp_path / "walls.curves")
    dense = geometries(load_curves(tmp_path / "walls.curves").to_layer(spacing=2))
    check_promises(traced, dense, 1)
    assert apart(dense, [ell(20)]) < 0.5


def test_a_surveyed_jog_keeps_its_right_angles():
    jog = [(10, 0), (10, 1.6)]
    plot = shapely.Polygon([(0, 0), *jog, (20.3, 1.6), (22.1, 13.7), (-3.2, 11.9)])
    assert shapely.distance(kept([plot])[0].boundary, shapely.points(jog)).max() == 0


def test_new_mexico_keeps_its_bootheel(real_data):
    states = gpd.read_file(real_data / "states.gpkg").cx[-110:-105, 31:35]
    result = smooth(states, tolerance="30km", keep_corners=True).set_index("name")
    heel = shapely.points([(-109.048, 31.328), (-108.214, 31.329), (-108.212, 31.779)])
    vertices = shapely.extract_unique_points(result.geometry["New Mexico"])
    assert shapely.distance(vertices, heel).max() < 0.002
