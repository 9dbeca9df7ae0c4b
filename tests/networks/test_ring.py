import subprocess
import sys

import geopandas as gpd
import numpy as np
import pytest
import shapely

from benchmarks.networks import PUBLISHED
from nig_gis import InputError, LimitError, fit_ring
from nig_gis.rings.fit import fit_rings
from nig_gis.rings.names import NETWORKS, TORCH_NETWORKS

T = np.linspace(0, 1, 1000)


@pytest.fixture(params=NETWORKS)
def network(request):
    if request.param in TORCH_NETWORKS:
        request.getfixturevalue("one_torch_thread")
    return request.param


def is_simple(curve, count=8000):
    return shapely.LinearRing(curve(np.linspace(0, 1, count))).is_simple


def evenly(ring, spacing):
    shares = np.linspace(0, 1, int(ring.length / spacing) + 1)
    corners = shapely.get_coordinates(ring)
    reached = np.append(0, np.hypot(*np.diff(corners, axis=0).T).cumsum()) / ring.length
    return np.column_stack([np.interp(shares, reached, axis) for axis in corners.T])


@pytest.mark.parametrize("winding", [1, -1])
def test_every_network_follows_a_ring_between_its_points_too(network, bean, winding):
    def truth(t):
        return 100 * bean(winding * t) + [500_000, 9_000_000]

    points = truth(np.linspace(0, 1, 200))
    untouched = points.copy()
    curve = fit_ring(points, network=network)
    assert np.hypot(*(curve(T) - truth(T)).T).max() < 2
    assert curve.max_error == np.hypot(*(curve(np.linspace(0, 1, 200)) - points).T).max()
    assert np.array_equal(curve(0), curve(1))
    assert is_simple(curve)
    assert np.array_equal(points, untouched)


@pytest.mark.parametrize(
    "points",
    [
        [(0, 0), (4, 0), (0, 3)],
        [(0, 0), (4, 0), (4, 3), (0, 3), (0, 0)],
        [(0, 0), (4, 0), (4, 0), (4, 3), (0, 3), (0, 3), (0, 0)],
    ],
    ids=["open", "closed", "repeats"],
)
def test_a_few_points_are_enough(network, points):
    curve = fit_ring(points, network=network)
    drawn = shapely.LinearRing(curve(T))
    assert drawn.is_simple
    assert drawn.distance(shapely.points(points)).max() < 0.3


def test_a_target_that_crosses_itself_gives_a_simple_curve(network):
    angle = np.linspace(0, 2 * np.pi, 100)
    loop = (0.6 + np.cos(angle)) * np.exp(1j * angle)
    assert is_simple(fit_ring(np.column_stack([loop.real, loop.imag]), network=network))


def test_the_outline_network_follows_the_showcase_and_stays_simple(showcase):
    for name, points in showcase.items():
        curve = fit_ring(points, network="outline")
        assert np.square(curve(T) - points).mean() <= PUBLISHED.get(name, 1e-4) / 10, name
        assert is_simple(curve), name


def test_the_outline_network_keeps_each_point_on_its_own_bank():
    angle = np.linspace(0, 2 * np.pi, 300)
    strip = np.column_stack([np.cos(angle), 0.002 * np.sin(angle) + 0.3 * np.cos(angle) ** 2])
    assert fit_ring(strip, network="outline").max_error < 0.02
    with pytest.raises(InputError, match="out and back"):
        fit_ring([(0, 0), (1, 0), (1, 1), (1, 0), (0, 0)], network="outline")


def test_t_may_have_any_shape_and_wraps(bean):
    curve = fit_ring(bean(T))
    assert curve([]).shape == (0, 2)
    assert curve(0.5).shape == (2,)
    assert np.array_equal(curve(T[:, None]), curve(T))
    assert np.array_equal(curve([1.25, -0.75]), curve([0.25, 0.25]))
    with pytest.raises(InputError, match="t must be finite"):
        curve([np.nan])


def test_a_ring_may_be_left_open(bean):
    points = bean(np.linspace(0, 1, 100))
    assert np.array_equal(fit_ring(points[:-1])(T), fit_ring(points)(T))


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_do_not_matter(bean, scale):
    assert np.allclose(fit_ring(scale * bean(T))(T) / scale, bean(T), atol=1e-3)


@pytest.mark.parametrize("name", ["circle", *TORCH_NETWORKS])
def test_rings_of_mixed_sizes_come_back_in_order(name, bean, request):
    if name != "circle":
        request.getfixturevalue("one_torch_thread")
    counts = [100, 20, 40, 17, 70]
    rings = [bean(np.linspace(0, 1, count)) + 10 * count for count in counts]
    for ring, curve in zip(rings, fit_rings(rings, name, precision=0.01), strict=True):
        assert np.abs(curve(np.linspace(0, 1, len(ring))) - ring).max() < 0.15
    assert fit_rings([], name) == []


@pytest.mark.parametrize("seed", range(3))
def test_the_circle_network_is_100_times_closer_than_published(showcase, turned, seed):
    for name, points in showcase.items():
        points = turned(points, seed)
        curve = fit_ring(points)
        assert np.square(curve(T) - points).mean() <= PUBLISHED.get(name, 1e-4) / 100, name
        assert is_simple(curve), name


@pytest.mark.usefixtures("one_torch_thread")
@pytest.mark.parametrize("name", ["stanford_bunny", "puzzle_piece"])
def test_the_pre_auxiliary_network_beats_the_published_figures(showcase, turned, name):
    points = turned(showcase[name], 0)
    assert np.square(fit_ring(points, network="pre-aux")(T) - points).mean() <= PUBLISHED[name]


@pytest.mark.parametrize("seed", range(3))
def test_the_circle_network_follows_both_banks_of_a_winding_river(seed):
    along = np.linspace(0, 1, 200)
    bends = np.random.default_rng(seed).uniform(0, 2 * np.pi, (3, 1))
    heading = 0.6 * np.sin(2 * np.pi * np.array([[2], [3], [5]]) * along + bends).sum(axis=0)
    course = np.cumsum(15 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
    curve = fit_ring(evenly(shapely.LineString(course).buffer(15).exterior, 4.5))
    assert curve.max_error <= 9 and is_simple(curve)


def test_the_circle_network_follows_long_shores(real_data):
    parts = shapely.get_parts(gpd.read_file(real_data / "water.gpkg").geometry)
    longest = sorted(shapely.get_rings(parts), key=lambda ring: -ring.length)[:120]
    close = sum(fit_ring(evenly(ring, 4.5)).max_error <= 9 for ring in longest)
    assert close >= 0.95 * 120


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.zeros((5, 3)), r"shape \(n, 2\)"),
        ([], r"shape \(n, 2\)"),
        ([(0, 0), (1, 1)], "at least 3"),
        ([(0, 0), (1, 1), (2, 2), (0, 0)], "not on one line"),
        (np.ones((9, 2)), "enclose an area"),
        ([(0, 0), (1, 0), (np.nan, 1)], "finite"),
        (shapely.box(0, 0, 1, 1), "array of numbers, not this Polygon"),
    ],
)
def test_bad_points_are_named(points, cause):
    with pytest.raises(InputError, match=cause):
        fit_ring(points)


def test_an_unknown_network_and_too_many_points_are_refused(bean):
    with pytest.raises(InputError, match="network must be one of outline, circle"):
        fit_ring(bean(T), network="spline")
    with pytest.raises(LimitError, match="fit_curves"):
        fit_ring(np.zeros((1_000_001, 2)))


@pytest.mark.parametrize(
    "request_line", ["import nig_gis.nn", "nig_gis.fit_ring(points, network='pre-aux')"]
)
def test_without_torch_the_circle_works_and_the_rest_give_the_install_command(request_line):
    script = (
        "import sys; sys.modules['torch'] = None; import nig_gis\n"
        "points = [(0, 0), (1, 0), (0, 1)]\n"
        f"print(nig_gis.fit_ring(points))\n{request_line}"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "circle" in run.stdout
    assert 'pip install ".[torch]"' in run.stderr.splitlines()[-1]
