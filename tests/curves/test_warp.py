from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import NdBSpline

from nig_gis import smooth
from nig_gis.core.arrays import as_points, as_xy
from nig_gis.curves.run import fit
from nig_gis.warp.layer import LARGEST, fit_layer, through
from nig_gis.warp.spline_grid import INJECTIVE_BOUND, evaluate, spread, stencils
from nig_gis.warp.stack import Stack
from tests.curves import shapes


def lattice(side, step):
    axis = np.arange(-side, side, step)
    return (axis[None, :] + 1j * axis[:, None]).ravel(), len(axis)


def stencil(cells, width):
    lowest, weights = np.empty(len(cells), np.int64), np.empty((len(cells), 8))
    stencils(cells, width, lowest, weights)
    return width, lowest, weights


def test_evaluate_is_scipys_b_spline_and_spread_is_its_adjoint():
    rng = np.random.default_rng(0)
    patch, cells, values = (
        rng.normal(size=(9, 11, 2)),
        rng.uniform(0, 6, (50, 2)),
        rng.normal(size=(50, 2)),
    )
    out, gathered = np.empty((50, 2)), np.zeros(patch.size)
    evaluate(patch.ravel(), *stencil(cells, 11), out)
    spread(gathered, *stencil(cells, 11), values)
    expected = NdBSpline((np.arange(13.0) - 3, np.arange(15.0) - 3), patch, 3)(cells[:, ::-1])
    np.testing.assert_allclose(out, expected, atol=1e-12)
    assert gathered @ patch.ravel() == pytest.approx((out * values).sum())


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.lists(st.floats(0.6, 4), min_size=1, max_size=3), st.booleans())
def test_any_stack_within_the_bound_is_one_to_one(seed, spacings, extreme):
    """Every small triangle keeps its orientation and the rim stays simple, so nothing folds."""
    rng = np.random.default_rng(seed)
    support = lattice(14, 0.3)[0]
    points, side = lattice(2, 0.01)
    for spacing in spacings:  # the origin puts a corner of four tiles among the points
        layer = fit_layer(
            support, support + 0.1 + 0.1j, spacing, origin=complex(*rng.uniform(-1, 1, 2))
        )
        drawn = rng.uniform(-1, 1, layer.coefficients.shape)
        replace(
            layer, coefficients=(LARGEST * (np.sign(drawn) if extreme else drawn)).astype(np.int16)
        ).move(points)
    grid = points.reshape(side, side)
    across, up = grid[:-1, 1:] - grid[:-1, :-1], grid[1:, :-1] - grid[:-1, :-1]
    assert np.abs(points - lattice(2, 0.01)[0]).max() > 0.05
    assert ((across.conjugate() * up).imag > 0).all()
    assert shapely.LinearRing(
        as_xy(np.r_[grid[0], grid[:, -1], grid[-1, ::-1], grid[::-1, 0]])
    ).is_simple


def test_a_layer_cannot_follow_goals_across_each_other():
    line = np.linspace(0, 20, 200) + 0j
    points, goals = np.r_[line, line + 0.3j], np.r_[line + 2j, line - 2j]
    for spacing in (1.0, 0.5, 0.25, 0.12):
        layer = fit_layer(points, goals, spacing, bound=10)
        assert np.abs(layer.coefficients).max() <= LARGEST
        before = points.copy()
        layer.move(points)
        assert np.abs(as_xy(points - before)).max() <= INJECTIVE_BOUND * spacing + 1e-12
    assert not shapely.LineString(as_xy(points[:200])).intersects(
        shapely.LineString(as_xy(points[200:]))
    )


def test_locked_points_and_far_places_do_not_move():
    points, locked = lattice(7, 0.2)[0], np.linspace(-3, 3, 30) + 0.1j
    layer = fit_layer(points, points + 0.2j, 0.5, locked=locked)
    probes = np.r_[locked + 0.05, 50 + 50j, 2 + 4j]
    moved = through([layer], probes.copy())
    assert (moved[:-1] == probes[:-1]).all()
    assert moved[-1] - probes[-1] == pytest.approx(0.2j, abs=0.01)


def test_skipping_untouched_points_changes_nothing():
    rng = np.random.default_rng(1)
    layers = []
    for spacing in (0.7, 0.3, 0.1, 0.5, 0.04):
        near = as_points(rng.uniform(0, 12, (40, 2)))
        layers.append(fit_layer(near, near + spacing * (0.3 - 0.2j), spacing))
    points = as_points(rng.uniform(0, 12, (200_000, 2)))
    expected = through(layers, points.copy())
    Stack((), tuple(layers)).move(points)
    assert (points == expected).all()


@pytest.mark.parametrize("tolerance", [1, 3])
def test_the_layers_bring_the_start_curves_to_their_targets(monkeypatch, tolerance):
    seen, train = [], fit.trained

    def watched(plan, spacings):
        seen.append((plan.target, train(plan, spacings)[0]))
        return train(plan, spacings)

    monkeypatch.setattr(fit, "trained", watched)
    classes = shapes.class_raster(0, side=80, blur=3)
    smooth(shapes.polygonised(classes, mask=classes == 0)[0], tolerance=tolerance)
    target, network = seen[-1]
    parameters = np.arange(len(target.knots)) + 0.3  # not where the layers were fitted
    before = np.abs(network.start.at(parameters) - target.at(parameters))
    after = np.abs(network.at(parameters) - target.at(parameters))
    assert np.sqrt(np.mean(before**2)) > 0.08
    assert np.sqrt(np.mean(after**2)) < 0.008
