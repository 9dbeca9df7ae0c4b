import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from nig_gis import LinearSoftmax, softmax_zones
from tests.zones.reference import classic, classic_order
from tests.zones.shapes import PENTAGON, centres, regular

AROUND = np.random.default_rng(0).uniform(-8, 8, (500, 2))


@pytest.mark.parametrize("faces", ["auto", "edges"])
@pytest.mark.parametrize("shift", [(0, 0), (-2, 3), (4_500_000, 9_000_000)])
@pytest.mark.parametrize("winding", [1, -1])
def test_pentagon_is_the_classic_model(faces, shift, winding):
    corners, xy = PENTAGON[::winding] + shift, AROUND + shift
    zones = softmax_zones(shapely.Polygon(corners), steepness=3, faces=faces)
    found = zones.probabilities(xy)[:, classic_order(zones, corners)]
    np.testing.assert_allclose(found, classic(corners, xy, 3), atol=1e-9)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(3, 60), st.floats(0.1, 100))
def test_every_path_gives_the_classic_model_on_any_convex_polygon(seed, count, steepness):
    hull = shapely.multipoints(np.random.default_rng(seed).normal(size=(count, 2))).convex_hull
    corners = shapely.get_coordinates(hull)[:-1]
    zones = softmax_zones(hull, steepness=steepness, faces="edges")
    order, grid = classic_order(zones, corners), {"bounds": (-6, -5, 7, 6), "resolution": 0.13}
    raster = zones.raster(**grid)
    expected = classic(corners, centres(raster), steepness)
    np.testing.assert_allclose(zones.probabilities(centres(raster))[:, order], expected, atol=1e-9)
    # max_distance sends the same request through the general kernels.
    for values, error in (raster, 1e-6), (zones.raster(**grid, max_distance=99), 2e-4):
        found = values.probability.values.reshape(len(order), -1).T[:, order]
        np.testing.assert_allclose(found, expected, atol=error)


def test_a_vertex_along_a_side_splits_it_only_with_edges():
    corners = np.array([(0, 0), (2, 0), (5, 0), (5, 3), (0, 3)], float)
    zones = softmax_zones(shapely.Polygon(corners), steepness=2, faces="edges")
    found = zones.probabilities(AROUND)[:, classic_order(zones, corners)]
    np.testing.assert_allclose(found, classic(corners, AROUND, 2), atol=1e-9)
    assert len(softmax_zones(shapely.Polygon(corners)).linear().labels) == 5


def test_width_is_the_distance_from_10_to_90_percent():
    zones = softmax_zones(shapely.box(0, 0, 1000, 1000), width=8)
    assert zones.probabilities([(500, -4), (500, 4)])[:, 0] == pytest.approx([0.1, 0.9])
    assert softmax_zones(shapely.box(0, 0, 20, 20)).width == pytest.approx(5)


def test_linear_exposes_weights_biases_and_labels():
    zones = softmax_zones(shapely.Polygon(PENTAGON + 100), steepness=3)
    linear, xy = zones.linear(), AROUND + 100
    assert linear.labels == zones.table["label"].tolist()
    assert not linear.weights[0].any()
    by_hand = softmax(xy @ linear.weights.T + linear.biases, axis=1)
    np.testing.assert_allclose(by_hand, zones.probabilities(xy), atol=1e-10)
    assert np.isfinite(linear.log_probabilities([(1e6, 0)])).all()


@pytest.mark.parametrize("shape", [regular(64), shapely.box(0, 0, 9, 9) - shapely.box(4, 4, 9, 9)])
def test_linear_is_refused_for_other_shapes(shape):
    with pytest.raises(ValueError, match="convex"):
        softmax_zones(shape).linear()


def test_from_normals_recovers_a_model_from_any_of_its_boundaries():
    known = softmax_zones(shapely.Polygon(PENTAGON), steepness=1).linear()
    star = LinearSoftmax.from_normals(known.weights[1:], known.biases[1:], steepness=3)
    np.testing.assert_allclose(star.weights, 3 * known.weights)
    i, j = np.array([(1, 0), (1, 2), (2, 3), (3, 4), (4, 5), (5, 1), (0, 3)]).T
    normals, offsets = known.weights[j] - known.weights[i], known.biases[j] - known.biases[i]
    ring = LinearSoftmax.from_normals(normals, offsets, pairs=np.c_[i, j], labels="abcdef")
    np.testing.assert_allclose(ring.probabilities(AROUND), known.probabilities(AROUND), atol=1e-12)
    assert ring.labels == list("abcdef")


@pytest.mark.parametrize(
    ("normals", "offsets", "pairs", "message"),
    [
        ([(1, 0), (0, 1), (1, 1)], None, [(0, 1), (0, 2), (1, 2)], "normals are inconsistent"),
        ([(1, 0), (0, 1), (-1, 1)], [1, 1, 1], [(0, 1), (0, 2), (1, 2)], "offsets are inconsist"),
        ([(1, 0), (0, 1)], None, [(0, 1), (2, 3)], "do not link"),
        ([(1, 0)], None, [(1, 1)], "two different"),
        ([(1, np.nan)], None, None, "finite"),
    ],
)
def test_from_normals_refuses(normals, offsets, pairs, message):
    with pytest.raises(ValueError, match=message):
        LinearSoftmax.from_normals(normals, offsets, pairs=pairs)
