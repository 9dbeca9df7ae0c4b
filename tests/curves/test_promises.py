import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio import Affine, features
from scipy import ndimage

from benchmarks import judge, truth
from nig_gis import fit_curves, smooth
from nig_gis.core import kernels
from tests.curves import shapes
from tests.curves.promises import apart, check_promises, ring_areas

SEEDS = st.integers(0, 10**6)
TOLERANCES = st.sampled_from([0.3, 1, 3, 10])


@pytest.mark.parametrize("kind", shapes.KINDS)
@settings(max_examples=8)
@given(seed=SEEDS, tolerance=TOLERANCES)
def test_promises_hold_on_random_layers(kind, seed, tolerance):
    layer = kind(seed)
    smoothed = smooth(layer, tolerance=tolerance)
    check_promises(layer, smoothed, tolerance)
    if kind in (shapes.raster, shapes.voronoi):
        assert shapely.coverage_is_valid(smoothed)


@pytest.mark.parametrize("kind", [shapes.raster, shapes.spiral, shapes.nested, shapes.slivers])
def test_tight_places_are_not_left_jagged(kind):
    shares = [judge.corner_share(smooth(kind(seed), tolerance=1)) for seed in range(5)]
    assert np.median(shares) < 0.1


def redrawn(polygon, rng):
    """The same polygon from other start vertices, with other windings and repeated vertices."""
    rings = []
    for ring in shapely.get_rings(polygon):
        xy = np.roll(shapely.get_coordinates(ring)[:-1], rng.integers(9), axis=0)
        rings.append(np.repeat(xy[:: rng.choice([1, -1])], rng.integers(1, 3, len(xy)), axis=0))
    return shapely.Polygon(rings[0], rings[1:])


@pytest.mark.parametrize("kind", [shapes.raster, shapes.mask, shapes.voronoi, shapes.overlapping])
@settings(max_examples=5)
@given(seed=SEEDS, tolerance=TOLERANCES)
def test_the_way_that_a_layer_is_drawn_changes_nothing(kind, seed, tolerance):
    layer, rng = kind(seed), np.random.default_rng(seed)
    other = [redrawn(polygon, rng) for polygon in rng.permutation(layer)]
    assert (
        apart(smooth(layer, tolerance=tolerance), smooth(other, tolerance=tolerance))
        <= 1e-3 * tolerance
    )


@pytest.mark.parametrize("kind", [shapes.raster, shapes.mask, shapes.voronoi, shapes.overlapping])
@settings(max_examples=5)
@given(seed=SEEDS, tolerance=TOLERANCES)
def test_a_layers_place_on_the_map_changes_little(kind, seed, tolerance):
    """The warps' grids hang on the CRS's origin, so a layer that is moved meets them otherwise."""
    layer, away = kind(seed), np.array([654_321.123, 7_654_321.77])
    there = smooth(shapely.transform(layer, lambda xy: xy + away), tolerance=tolerance)
    here = shapely.STRtree(shapely.boundary(smooth(layer, tolerance=tolerance)))
    points = shapely.points(shapely.get_coordinates(there) - away)
    offsets = here.query_nearest(points, return_distance=True, all_matches=False)[1] / tolerance
    assert offsets.mean() < 0.01 and offsets.max() < 0.25


@pytest.mark.parametrize("tolerance", [1, 3])
def test_any_number_of_threads_gives_the_same_bytes(tolerance):
    layer, threads = (
        shapes.polygonised(shapes.class_raster(1, side=320, blur=2))[0],
        kernels.thread_count(),
    )
    results = []
    try:
        for count in (1, 2, 5):
            kernels.set_thread_count(count)
            results.append(shapely.to_wkb(smooth(layer, tolerance=tolerance)).tolist())
    finally:
        kernels.set_thread_count(threads)
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("tolerance", [1, 3])
@pytest.mark.parametrize("kind", [shapes.raster, shapes.spiral])
def test_edges_lie_within_two_percent_of_the_curve(kind, tolerance):
    curves = fit_curves(kind(2), tolerance=tolerance)
    on_curve = curves.sample(0.05 * tolerance).geometry.array
    tree = shapely.STRtree(shapely.linestrings(judge.segments(curves.to_layer())[0]))
    assert tree.query_nearest(on_curve, return_distance=True)[1].max() <= 0.02 * tolerance


@pytest.mark.parametrize(("blur", "most"), [(2, 0.152), (4, 0.119), (8, 0.094)])
def test_the_true_boundary_is_recovered(blur, most):
    scenes = [truth.scene(blur, seed) for seed in range(3)]
    assert (
        np.mean([truth.mean_offset(shape, smooth(cells).geometry.array) for shape, cells in scenes])
        <= most
    )


@pytest.mark.parametrize("blur", [0.5, 1.5, 4])
@pytest.mark.parametrize(
    "grid", [Affine(10, 0, 5e5, 0, -10, 5e6), Affine.rotation(23) @ Affine.scale(3, -7)]
)
def test_rasterising_again_gives_the_same_classes(blur, grid):
    classes = shapes.class_raster(3, side=120, blur=blur)
    polygons, values = shapes.polygonised(classes, grid)
    again = features.rasterize(
        zip(smooth(polygons), values, strict=True), classes.shape, transform=grid
    )
    border = ndimage.maximum_filter(classes, 3) != ndimage.minimum_filter(classes, 3)
    assert (again != classes).sum() <= border.sum() / 1000


@pytest.mark.parametrize("tolerance", [1, 3])
@pytest.mark.parametrize("seed", range(12))
def test_an_outline_runs_smoothly_past_the_border_between_two_neighbours(seed, tolerance):
    rng = np.random.default_rng(seed)
    row, column = np.mgrid[-20:20, -20:20]
    wobble = 40 * ndimage.gaussian_filter(rng.normal(size=(2, 40, 40)), (0, 3, 3))
    inside = np.hypot(row, column) + wobble[0] / 2 < 13
    halves = shapes.polygonised(column + wobble[1] > 0.5 * row, mask=inside)[0]
    whole = shapes.polygonised(inside, mask=inside)[0]
    joined = shapely.union_all(smooth(halves, tolerance=tolerance)).boundary
    alone = shapely.union_all(smooth(whole, tolerance=tolerance)).boundary
    points = shapely.points(shapely.get_coordinates(joined))
    offsets = shapely.distance(points, alone) / tolerance
    # A speck on the outline keeps its own area, which bends the outline round it.
    specks = shapely.union_all(halves[shapely.area(halves) < 10 * tolerance**2])
    is_clear = ~shapely.dwithin(points, specks, 4 * tolerance)
    assert offsets[is_clear].max() <= 0.17 and offsets.max() < 1


def test_areas_are_free_if_asked():
    layer = shapes.mask(0)
    free = smooth(layer, tolerance=2, preserve_area=False)
    assert shapely.is_valid(free).all()
    assert np.abs(ring_areas(free) / ring_areas(layer) - 1).max() > 0.01


def test_seams_left_by_rounding_are_zipped_up():
    """T-junctions that were never noded come apart by a hair when coordinates are rounded."""
    exact = shapes.polygonised(
        shapes.class_raster(4, blur=1.5), Affine.rotation(17) @ Affine.scale(30)
    )[0]
    layer = shapely.transform(exact, lambda xy: xy.round(2))
    assert len(judge.gaps(layer)) > 10
    smoothed = smooth(layer)
    assert check_promises(layer, smoothed, 30)["corner_share"] < 0.05
    assert len(judge.gaps(smoothed)) <= len(judge.gaps(layer)) / 10


def test_a_narrow_gap_between_strangers_stays_open():
    """Closing it would shut the courtyard in."""
    horseshoe = shapely.box(0, 0, 30, 30) - shapely.box(10, 10, 20, 30)
    layer = np.array([horseshoe, shapely.box(0, 30.001, 30, 36), shapely.box(50, 0, 60, 9)])
    smoothed = smooth(layer, tolerance=2)
    check_promises(layer, smoothed, 2)
    assert smoothed[0].disjoint(smoothed[1])
