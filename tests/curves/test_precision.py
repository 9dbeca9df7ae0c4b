"""Rounded coordinates keep the map."""

import numpy as np
import pytest
import shapely

from benchmarks import random_layers
from nig_gis import InputError, fit_curves, smooth
from nig_gis.curves.input.options import Density
from tests.curves import shapes


def on_steps(layer, step):
    multiples = shapely.get_coordinates(layer) / step
    return (np.abs(multiples - np.rint(multiples)) < 1e-6).all(axis=1)


@pytest.mark.parametrize(("precision", "step"), [("auto", 0.01), (0.05, 0.05), ("0.1", 0.1)])
def test_a_coverage_stays_one_on_the_step(precision, step):
    given = shapes.polygonised(shapes.class_raster(0, side=24, blur=1.5))[0]
    result = np.asarray(smooth(given, precision=precision))
    assert shapely.is_valid(result).all() and shapely.coverage_is_valid(result)
    assert on_steps(result, step).mean() > 0.9
    assert max(len(repr(x)) for x in shapely.get_coordinates(result).ravel().tolist()) < 9
    np.testing.assert_allclose(shapely.area(result), shapely.area(given), rtol=0.051)


def test_only_what_needs_more_digits_keeps_them():
    lake, speck = shapely.Point(0, 0).buffer(100), shapely.Point(200.3, 0.3).buffer(0.05)
    result = smooth([lake, speck], tolerance=10, precision=1)
    assert on_steps(result[0], 1).all() and not on_steps(result[1], 1).any()
    assert result[1].is_valid and result[1].area == pytest.approx(speck.area, rel=0.051)


def test_locks_stay_and_carried_points_keep_their_sides():
    centre = np.array([0.123, 0.456])
    lake = shapely.Point(centre).buffer(100)
    rim = shapely.get_coordinates(lake)[:-1:4] - centre
    wells = shapely.points(np.concatenate([rim * 0.9999, rim * 1.0001]) + centre)
    fixed = shapely.box(200.123, 0.123, 250.123, 50.123)
    curves = fit_curves([lake, fixed], tolerance=10, lock=fixed, along=[list(wells)])
    rounded = curves._exported(Density(precision=1))
    assert rounded.geometries()[1].equals(fixed)
    assert (rounded.geometries()[0].contains(rounded.along[0]) == lake.contains(wells)).all()


@pytest.mark.parametrize("seed", range(3 * len(random_layers.FAMILIES)))
def test_dirty_layers_keep_their_promises(seed):
    _, layer, options, _ = random_layers.make_case(seed)
    curves = fit_curves(layer, **options)
    tolerance, degrees = curves.tolerance.value, layer.crs.is_geographic
    step = tolerance / (1e5 if degrees else 1) * (0.02, 0.3, 5)[seed % 3]
    before, after = np.asarray(layer.array), curves.geometries(precision=step)
    assert not random_layers.broken_promises(before, after, tolerance, degrees, areas=False)


@pytest.mark.parametrize("precision", [0, -1, "1m", float("nan")])
def test_what_is_no_step_is_refused(precision):
    with pytest.raises(InputError, match="precision must be a step"):
        smooth(shapely.box(0, 0, 10, 10), precision=precision)


@pytest.mark.parametrize("seed", range(5))
def test_shores_closer_than_a_step_find_free_grid_points(seed):
    rng = np.random.default_rng(seed)
    lakes = [
        shapely.Point(x + rng.random(), y + rng.random()).buffer(499.4, quad_segs=64)
        for x in range(0, 3000, 1000)
        for y in range(0, 3000, 1000)
    ]
    lakes = [lake - shapely.union_all(lakes[:at]).buffer(0.01) for at, lake in enumerate(lakes)]
    result = np.asarray(smooth(lakes, tolerance=100, precision=4))
    assert on_steps(result, 1).all() and shapely.is_valid(result).all()
    assert len(shapely.STRtree(result).query(result, "intersects")[0]) == len(lakes)
