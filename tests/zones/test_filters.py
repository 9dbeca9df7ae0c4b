"""What filters need: chosen zones, logarithms and gradients."""

import tracemalloc

import numpy as np
import pytest
import shapely

from nig_gis import LinearSoftmax, softmax_zones
from tests.zones.reference import unculled
from tests.zones.shapes import ORIGIN, PENTAGON, block, placed

XY = ORIGIN + np.random.default_rng(0).uniform(-20, 100, (300, 2))


@pytest.mark.parametrize("layer", [block(), placed(shapely.Polygon(20 * PENTAGON))])
def test_select_gives_those_columns(layer):
    zones = softmax_zones(layer)
    for method in zones.probabilities, zones.log_probabilities:
        np.testing.assert_allclose(
            method(XY, select=[4, 0, 4]), method(XY)[:, [4, 0, 4]], atol=1e-5
        )
        assert method(XY, select=2).shape == (300, 1) and method(XY[:0], select=2).shape == (0, 1)
        with pytest.raises(ValueError, match="select takes zone ids"):
            method(XY, select=[-1])


def test_select_spends_no_memory_on_other_zones():
    x, y = np.mgrid[:400:20, :400:20].reshape(2, -1)
    zones = softmax_zones(shapely.box(x, y, x + 10, y + 10))
    xy = np.random.default_rng(0).uniform(0, 400, (10_000, 2))
    for method in zones.probabilities, zones.log_probabilities:
        method(xy[:9], select=[7])
        tracemalloc.start()
        method(xy, select=[7])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 10_000 * len(zones.table) * 8 / 10


def test_logarithms_follow_the_unculled_model_where_probabilities_are_zero():
    zones = softmax_zones(block(), width=2)
    found = zones.log_probabilities(XY)
    assert (zones.probabilities(XY) == 0).mean() > 0.5
    with np.errstate(divide="ignore"):
        expected = np.log(unculled(zones, XY))
    np.testing.assert_allclose(found[expected > -700], expected[expected > -700], atol=2e-3)
    for steepness in 1e-9, 1e300:
        logs = softmax_zones(block(), steepness=steepness).log_probabilities(np.r_[XY, 100 * XY])
        assert np.isfinite(logs).all() and (logs <= 0).all()
    assert np.isnan(zones.log_probabilities([(np.nan, 0)])).all()


def test_a_linear_softmax_keeps_the_gradients_of_tensors():
    torch = pytest.importorskip("torch")
    linear = softmax_zones(placed(shapely.Polygon(20 * PENTAGON))).linear()
    xy = torch.tensor(XY, requires_grad=True)
    logs = linear.log_probabilities(xy)
    np.testing.assert_allclose(logs.detach(), linear.log_probabilities(XY), atol=1e-8)
    logs[:, 1].sum().backward()
    expected = linear.weights[1] - linear.probabilities(XY) @ linear.weights
    np.testing.assert_allclose(xy.grad, expected, atol=1e-8)
    particles = torch.tensor(XY, dtype=torch.float32).reshape(3, 100, 2)
    found = linear.probabilities(particles)
    assert found.dtype == torch.float32 and found.shape == (3, 100, 6)
    exact = linear.probabilities(particles.reshape(-1, 2).numpy())
    np.testing.assert_allclose(found.reshape(-1, 6), exact, atol=1e-6)
    weights = torch.zeros(2, 2, requires_grad=True)
    LinearSoftmax(weights, [0, 0], "ab").log_probabilities([(2, 4)])[0, 0].backward()
    assert weights.grad.tolist() == [[1, 2], [-1, -2]]
