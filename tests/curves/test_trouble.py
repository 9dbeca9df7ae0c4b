"""Hairlines, bundles, tangles and the back-off: trouble stays where it is."""

import warnings

import geopandas as gpd
import numpy as np
import pytest
import shapely

from benchmarks import judge, random_layers
from nig_gis import InputError, LimitError, fit_curves, load_curves, smooth
from nig_gis.curves.input import limits
from nig_gis.curves.result.fitted import Fitted
from tests.curves import shapes
from tests.curves.promises import apart, check_promises, geometries

BOW_TIE = shapely.Polygon([(0, 0), (10, 10), (10, 0), (0, 10)])


def zigzag(seed=0, count=40):
    rng = np.random.default_rng(seed)
    return np.c_[np.arange(count), rng.normal(0, 0.4, count)].astype(float)


def shore(line, depth):
    """The land on one side of a line."""
    return shapely.Polygon([*line, (line[-1, 0], depth), (line[0, 0], depth)])


def middle(geometry):
    return shapely.clip_by_rect(geometry.boundary, 4, -3, 35, 3)


@pytest.mark.parametrize("first", range(0, 340, 68))
def test_random_layers_keep_every_promise(first):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Repaired")
        warnings.filterwarnings("error", category=RuntimeWarning, module="nig_gis")
        records = {seed: random_layers.run_case(seed) for seed in range(first, first + 68)}
    assert {seed: each["faults"] for seed, each in records.items() if each["faults"]} == {}
    assert sum(each.get("jagged", 0) > 0.1 for each in records.values()) <= 2


@pytest.mark.parametrize("width", [1e-9, 1e-6, 1e-3, 0.01])
def test_a_strait_stays_open_and_as_narrow_and_holds_nothing_back(width):
    line = zigzag()
    layer = [shore(line, -9), shore(line + np.array([0, width]), 9)]
    after = smooth(layer, tolerance=1)
    check_promises(layer, after, 1)
    assert after[0].disjoint(after[1])
    assert middle(after[0]).hausdorff_distance(middle(after[1])) < 2.5 * width
    closed = smooth([shore(line, -9), shore(line, 9)], tolerance=1)
    assert middle(after[0]).hausdorff_distance(middle(closed[0])) < 0.05


@pytest.mark.parametrize("width", [1e-6, 1e-3])
def test_a_thin_polygon_between_two_keeps_its_area_and_its_neighbours(width):
    line, up = zigzag(1), np.array([0, width])
    layer = [shore(line, -9), shapely.Polygon([*line, *(line + up)[::-1]]), shore(line + up, 9)]
    after = smooth(layer, tolerance=1)
    assert check_promises(layer, after, 1)["turning_ratio"] < 0.6
    assert shapely.coverage_is_valid(after)


@pytest.mark.parametrize("tolerance", [5, 20, 50])
@pytest.mark.parametrize("width", [0.5, 1, 3])
def test_a_bent_courtyard_is_not_rounded_out(width, tolerance):
    yard = shapely.LineString([(-9, 0), (0, 0), (0, 9)]).buffer(width / 2, join_style="mitre")
    block = shapely.Point(0, 0).buffer(30) - yard
    layer = [block & shapely.Polygon([(-50, 50), (50, -50), (far, far)]) for far in (-50, 50)]
    check_promises(layer, smooth(layer, tolerance=tolerance), tolerance)


def test_hairlines_close_at_the_width_of_the_noise_whatever_the_tolerance():
    line, wide = zigzag(2), np.array([0, 0.2])
    noisy = line + np.random.default_rng(0).normal(0, 1e-3, line.shape)
    lens = np.array([line[0], *(line + wide)[1:-1], line[-1]])
    for tolerance in (1, 100):
        dirty = fit_curves([shore(line, -9), shore(noisy, 9)], tolerance=tolerance)
        assert shapely.coverage_is_valid(dirty.geometries()) and "closed" in dirty.summary()
        real = fit_curves([shore(line, -9), shore(lens, 9)], tolerance=tolerance)
        between = shapely.box(*shapely.total_bounds(real.geometries())).buffer(
            -2
        ) - shapely.union_all(real.geometries())
        assert between.area > 0.1 * 35 and "closed" not in real.summary()


@pytest.mark.parametrize("offset", [1e-4, -1e-4, 0.01])
def test_a_river_just_off_a_border_rides_along_on_its_side(offset):
    line = zigzag(3)
    layer, river = (
        [shore(line, -9), shore(line, 9)],
        shapely.LineString(line[3:-3] + np.array([0, offset])),
    )
    curves = fit_curves(layer, tolerance=1, along=[[river]])
    after, moved = curves.geometries(), curves.along[0][0]
    assert after[int(offset > 0)].contains(moved)
    assert max(after[0].boundary.distance(shapely.points(moved.coords))) < 2.5 * abs(offset)
    assert apart(after, smooth(layer, tolerance=1)) < 0.15


def test_points_keep_their_side_of_an_open_line():
    line, rng = zigzag(4), np.random.default_rng(0)
    x = rng.uniform(2, 37, 500)
    above = rng.choice([-1, 1], 500) * 10 ** rng.uniform(-6, 0, 500)
    points = shapely.points(x, np.interp(x, *line.T) + above)
    curves = fit_curves(shapely.LineString(line), tolerance=1, along=[points])
    x, y = shapely.get_coordinates(curves.along[0]).T
    drawn = shapely.get_coordinates(curves.to_layer())
    assert ((y > np.interp(x, *drawn.T)) == (above > 0)).all()
    assert np.ptp(drawn[:, 1]) < 0.8 * np.ptp(line[:, 1])


@pytest.mark.parametrize("seed", range(4))
def test_a_line_does_not_pass_over_a_small_ring(seed):
    line = zigzag(seed)
    peaks = line[2:-2][line[2:-2, 1] > 0.3]
    rings = shapely.boundary(shapely.buffer(shapely.points(peaks - np.array([0, 0.1])), 0.02))
    rings = rings[~shapely.intersects(rings, shapely.LineString(line))]
    drawn, *after = smooth([shapely.LineString(line), *rings], tolerance=1)
    assert after and shapely.contains(shore(shapely.get_coordinates(drawn), -9), after).all()


def test_tracks_along_one_road_are_each_smoothed_and_still_meet():
    rng = np.random.default_rng(0)
    tracks = shapely.linestrings(
        np.c_[np.arange(60) * 10, np.zeros(60)] + rng.normal(0, 2, (12, 60, 2))
    )
    after = smooth(tracks, tolerance=10)
    assert shapely.intersects(after[:, None], after).all() and shapely.is_simple(after).all()
    assert (shapely.length(after) - 590 < 0.4 * (shapely.length(tracks) - 590)).mean() > 0.8
    assert shapely.get_num_coordinates(after).sum() < 3 * 12 * 60


def test_a_heap_of_buffers_keeps_the_promises():
    centres = shapely.points(np.random.default_rng(0).uniform(0, 100, (60, 2)))
    layer = shapely.buffer(centres, 50, quad_segs=2)
    assert check_promises(layer, smooth(layer, tolerance=10), 10)["corner_share"] < 0.01


def test_too_many_crossings_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MOST_CROSSINGS", 10_000)
    lines = shapely.linestrings(np.random.default_rng(0).random((600, 2, 2)))
    with pytest.raises(LimitError, match="cross or touch"):
        smooth(lines)


def failing_at(monkeypatch, place, times):
    """Make the first attempts report a fault at a place."""
    drawn, calls = Fitted.drawn, []

    def faulty(export):
        fitted, faults = drawn(export)
        calls.append(fitted)
        here = fitted.subject.ruler.to_working(np.array([place]))
        return fitted, np.append(faults, here) if len(calls) <= times else faults

    monkeypatch.setattr(Fitted, "drawn", faulty)


@pytest.mark.parametrize("times", [1, 2, 3, 5])
def test_backing_off_changes_only_the_surroundings_and_locks_last(monkeypatch, times):
    line = zigzag(5, 200)
    layer = [shore(line, -9), shore(line, 9)]
    untroubled = smooth(layer, tolerance=1)
    failing_at(monkeypatch, complex(*line[100]), times)
    curves = fit_curves(layer, tolerance=1)
    after, near = curves.geometries(), shapely.Point(line[100]).buffer(8)
    check_promises(layer, after, 1)
    assert (after[0].boundary - near).hausdorff_distance(untroubled[0].boundary - near) < 0.03
    share = curves.report["unsmoothed"]
    if times < 3:
        assert not share.any() and "unsmoothed" not in curves.summary()
    else:
        assert after[0].boundary.intersects(shapely.Point(line[100]))
        assert share.between(1e-4, 0.01).all() and "left unsmoothed" in curves.summary()


def test_a_fault_that_nothing_mends_raises(monkeypatch):
    failing_at(monkeypatch, 3 + 0j, np.inf)
    with pytest.raises(InputError, match=r"cannot be smoothed near \(3\.0, 0\.0\)"):
        smooth(shapely.box(0, 0, 9, 9), tolerance=1)


def test_areas_in_degrees_are_kept_on_the_ground():
    wedge = shapely.Polygon([(0, 20), (60, 20), (35, 50), (32, 85), (28, 85), (25, 50)])
    layer = gpd.GeoSeries([wedge], crs=4326)
    curves = fit_curves(layer, tolerance="900km")
    before, after = (
        each.segmentize(0.05).to_crs(6933).area[0] for each in (layer, curves.to_layer())
    )
    assert after == pytest.approx(before, rel=1e-3) and curves.largest_shift > 200_000
    assert curves.report["area_change"][0] == pytest.approx(after / before - 1, abs=2e-4)


@pytest.mark.parametrize("kind", [shapes.raster, shapes.slivers, shapes.overlapping])
def test_spacing_holds_on_every_edge(kind):
    layer = kind(1)
    after = fit_curves(layer, tolerance=1, lock=layer[0]).geometries(spacing=0.3)
    check_promises(layer, after, 1)
    assert np.hypot(*np.diff(judge.segments(after)[0], axis=1)[:, 0].T).max() <= 0.3


def test_bundles_are_saved_sampled_and_varied(tmp_path):
    line = zigzag(6)
    layer = [shore(line, -9), shore(line + np.array([0, 1e-4]), 9)]
    fit_curves(layer, tolerance=1).save(tmp_path / "curves")
    curves = load_curves(tmp_path / "curves")
    assert list(curves.geometries()) == smooth(layer, tolerance=1)
    check_promises(layer, curves.geometries(deviation=0.002), 1)
    assert shapely.disjoint(*curves.perturb().geometries())
    points = curves.sample(0.25)
    beyond = (
        shapely.get_coordinates(points.geometry)
        + 0.05 * points[["normal_x", "normal_y"]].to_numpy()
    )
    assert shapely.contains_xy(curves.geometries()[points["feature"]], *beyond.T).mean() < 0.01


def test_a_closed_line_keeps_its_measures_from_its_start():
    text = ",".join(
        f"{x} {y} {at}" for at, (x, y) in enumerate(shapely.box(0, 0, 9, 5).exterior.coords)
    )
    after = smooth(shapely.from_wkt(f"LINESTRING M ({text})"), tolerance=1)
    measures = shapely.get_coordinates(after, include_m=True)[:, 2]
    assert (
        after.is_closed and (measures[0], measures[-1]) == (0, 4) and (np.diff(measures) > 0).all()
    )


def test_repairs_are_warned_of():
    layer = gpd.GeoSeries([shapely.box(20, 0, 30, 9), BOW_TIE], index=["a", "b"])
    with pytest.warns(UserWarning, match="Repaired invalid polygons in row b"):
        assert shapely.is_valid(geometries(smooth(layer))).all()
    with pytest.warns(UserWarning, match="row b of a layer carried along"):
        fit_curves(layer[:1], along=[layer])
    partitions = pytest.importorskip("dask_geopandas").from_geopandas(layer.to_frame("geometry"), 2)
    with pytest.warns(UserWarning, match="Repaired invalid polygons in row b"):
        smooth(partitions)


def test_a_lock_that_misses_a_border_by_rounding_stays_clear_of_it():
    _, layer, options, _ = random_layers.make_case(504802)
    lock = np.asarray(options["lock"])
    before, after = (np.asarray(each.array)[:, None] for each in (layer, smooth(layer, **options)))
    assert 0 < shapely.distance(before, lock)[~shapely.intersects(before, lock)].min() < 1e-14
    assert (shapely.intersects(after, lock) <= shapely.intersects(before, lock)).all()
