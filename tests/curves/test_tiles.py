"""Large layers are smoothed in tiles. Here the tiles are made small, so that seams abound."""

import warnings

import geopandas as gpd
import numpy as np
import pytest
import rasterio.features
import shapely

from benchmarks import judge, random_layers
from nig_gis import fit_curves, smooth
from nig_gis.core import kernels, memory
from nig_gis.curves.api import job_of
from nig_gis.curves.input.options import Density
from nig_gis.curves.result.fitted import refusal
from nig_gis.curves.tiles import fragments, rounds
from tests.curves import shapes
from tests.curves.promises import apart, check_promises, geometries


@pytest.fixture
def pins(small_tiles, monkeypatch):
    """The places at which a tile left off, as they come."""
    found, take_turn = [], rounds.take_turn

    def watched(*arguments):
        drawn, figures = take_turn(*arguments)
        found.extend(drawn.points[drawn.is_pin].tolist())
        return drawn, figures

    monkeypatch.setattr(rounds, "take_turn", watched)
    return found


def turns_at(layer, places):
    angles, at = judge.turns(layer)
    return angles[np.isin(at @ [1, 1j], places)]


@pytest.mark.parametrize("tolerance", [1, 1.5])
def test_seams_keep_the_promises_and_cannot_be_seen(pins, tolerance):
    classes = shapes.class_raster(0, side=150, blur=2.5)
    layer, values = shapes.polygonised(classes)
    tiled, whole = (
        smooth(layer, tolerance=tolerance),
        fit_curves(layer, tolerance=tolerance).geometries(),
    )
    figures, plain = check_promises(layer, tiled, tolerance), judge.judge(layer, whole)
    assert shapely.coverage_is_valid(tiled) and shapely.union_all(tiled).equals(
        shapely.box(0, 0, 150, 150)
    )
    assert figures["turning_ratio"] < 1.02 * plain["turning_ratio"]
    assert figures["corner_share"] < plain["corner_share"] + 0.002
    assert len(set(pins)) > 100 and np.percentile(turns_at(tiled, pins), 99) < 26
    offsets = shapely.distance(
        shapely.points(np.c_[np.real(pins), np.imag(pins)]),
        shapely.union_all(shapely.boundary(whole)),
    )
    assert np.median(offsets) < 0.02 * tolerance
    if tolerance == 1:
        painted = rasterio.features.rasterize(zip(tiled, values, strict=True), classes.shape)[::-1]
        assert (painted != classes).mean() < 0.002


def test_neither_threads_nor_the_order_of_rows_change_a_byte(pins, monkeypatch):
    layer = shapes.polygonised(shapes.class_raster(1, side=130, blur=3))[0]
    monkeypatch.setattr(kernels, "_threads", 1)
    expected = smooth(layer)
    monkeypatch.setattr(kernels, "_threads", 3)
    assert pins and shapely.equals_identical(smooth(layer[::-1])[::-1], expected).all()


@pytest.mark.parametrize("seed", range(68))
def test_dirty_layers_keep_their_promises(small_tiles, monkeypatch, seed):
    monkeypatch.setattr(small_tiles, "CAPACITY", 300)
    _, layer, options, _ = random_layers.make_case(seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        tolerance = fit_curves(layer, **options).tolerance.value
        after = geometries(smooth(layer, **options))
    in_degrees, areas = layer.crs.is_geographic, options.get("preserve_area", True)
    assert not random_layers.broken_promises(
        geometries(layer), after, tolerance, in_degrees, areas=areas
    )


@pytest.mark.parametrize("seed", range(4))
def test_hairlines_close_across_seams_and_every_area_holds(pins, seed):
    cells = shapes.polygonised(shapes.class_raster(seed, side=110, blur=1.5))[0]
    layer = gpd.GeoSeries(cells, crs=32633).scale(10, 10, origin=(0, 0)).rotate(25 * seed, (0, 0))
    layer = layer.translate(5e5, 5e6).to_crs(4326).transform(lambda xy: xy.round(6))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        after = geometries(smooth(layer, tolerance=10))
    assert pins and not random_layers.broken_promises(
        geometries(layer), after, 10, True, areas=True
    )


def test_a_layer_whose_seams_cannot_be_drawn_is_smoothed_whole(small_tiles, monkeypatch):
    layer, take_turn = (
        shapes.polygonised(shapes.class_raster(4, side=110, blur=3))[0],
        rounds.take_turn,
    )

    def failing(recipe, window, fragments):
        if fragments.is_pin.any():
            raise refusal(0j)
        return take_turn(recipe, window, fragments)

    monkeypatch.setattr(rounds, "take_turn", failing)
    assert apart(smooth(layer), fit_curves(layer).geometries()) < 0.03


def test_one_ring_through_many_tiles_is_reported_truly(pins):
    angle = np.linspace(0, 2 * np.pi, 3000, endpoint=False)
    radius = 200 + 30 * np.sin(9 * angle) + np.random.default_rng(0).uniform(-0.4, 0.4, len(angle))
    layer = np.array([shapely.Polygon(radius[:, None] * np.c_[np.cos(angle), np.sin(angle)])])
    result = job_of(layer, None, tolerance=1).smoothed(Density())
    figures = check_promises(layer, result.geometries(), 1)
    assert pins and figures["corner_share"] == 0
    assert result.largest_shift == pytest.approx(figures["max_shift"], rel=0.02)
    assert result.largest_area_change == pytest.approx(figures["area_error_max"], abs=1e-9)


def test_lines_keep_their_ends_heights_and_measures(pins, small_tiles, monkeypatch):
    monkeypatch.setattr(small_tiles, "CAPACITY", 500)
    along = np.arange(900.0)
    x, y = along / 2, 20 * np.sin(along / 40) + along % 2 * 0.6
    vertices = (f"{a} {b} {3 * a} {m}" for a, b, m in zip(x, y, along, strict=True))
    line = shapely.from_wkt(f"LINESTRING ZM ({', '.join(vertices)})")
    before, after = (
        shapely.get_coordinates(each, include_z=True, include_m=True)
        for each in (line, smooth(line, tolerance=1))
    )
    assert pins and (after[[0, -1]] == before[[0, -1]]).all() and (np.diff(after[:, 3]) > 0).all()
    np.testing.assert_allclose(after[:, 2], 3 * after[:, 0], atol=3)


def test_locks_stay_and_carried_layers_keep_their_sides(pins):
    layer = shapes.polygonised(shapes.class_raster(2, side=130, blur=3))[0]
    wells = shapely.points(np.random.default_rng(0).uniform(1, 129, (3000, 2)))
    locked, carried = np.argsort(shapely.area(layer))[-2:]
    job = job_of(layer, None, lock=[layer[locked]], along=[wells, [layer[carried].exterior]])
    result = job.smoothed(Density())
    after, (moved, (bank,)) = result.geometries(), result.along
    check_promises(layer, after, 1)
    assert pins and after[locked].equals(layer[locked]) and bank.equals(after[carried].exterior)
    was, now = (shapely.STRtree(a).query(b, "within") for a, b in ((layer, wells), (after, moved)))
    assert (was == now).all() and not shapely.equals(wells, moved).all()


def test_the_options_of_a_drawing_hold_across_seams(pins):
    layer = shapes.polygonised(shapes.class_raster(3, side=130, blur=3))[0]
    plain, coarse, dense = (
        smooth(layer, **asked) for asked in ({}, {"deviation": 0.1}, {"spacing": 0.5})
    )
    for each in coarse, dense:
        check_promises(layer, each, 1)
    count = shapely.get_num_coordinates
    assert pins and count(coarse).sum() < 0.7 * count(plain).sum()
    assert count(shapely.segmentize(dense, 0.5)).sum() == count(dense).sum()
    rounded = smooth(layer, precision=0.01)
    xy = shapely.get_coordinates(rounded)
    assert shapely.coverage_is_valid(rounded) and shapely.is_valid(rounded).all()
    assert (xy == xy.round(2)).mean() > 0.99


def layer_of(kind):
    if kind == "raster":
        return gpd.GeoSeries(shapes.polygonised(shapes.class_raster(5, side=90, blur=1.5))[0]), 1
    if kind == "coarse":
        return gpd.GeoSeries(shapes.polygonised(shapes.class_raster(6, side=90, blur=1.5))[0]), 2.5
    layer = (
        gpd.GeoSeries(shapes.mask(7), crs=32633).scale(10, 10, origin=(0, 0)).translate(4e5, 5e6)
    )
    return layer.to_crs(4326) if kind == "degrees" else layer, "25m"


@pytest.mark.parametrize("kind", ["raster", "coarse", "metres", "degrees"])
@pytest.mark.parametrize("way", [(-37.3, -21.9), (53.1, 8.7)])
def test_a_distant_polygon_changes_nothing(kind, way):
    layer, tolerance = layer_of(kind)
    left, bottom, right, _ = layer.total_bounds
    size, star = right - left, shapely.Polygon([(0, 0), (9, 1), (4, 3), (7, 9), (3, 4), (1, 8)])
    star = shapely.transform(star, lambda xy: (xy / 50 + way) * size + (left, bottom))
    more = gpd.GeoSeries([*layer, star], crs=layer.crs)
    alone, among = smooth(layer, tolerance=tolerance), smooth(more, tolerance=tolerance)[:-1]
    assert apart(alone, among) < 1e-9 * size


@pytest.mark.parametrize("tolerance", [1, 2])
def test_an_edit_changes_the_map_only_round_it(tolerance):
    classes = shapes.class_raster(8, side=160, blur=1.5)
    before = smooth(shapes.polygonised(classes)[0], tolerance=tolerance)
    classes[20:24, 20:23] = (classes[20, 20] + 1) % 3
    after = smooth(shapes.polygonised(classes)[0], tolerance=tolerance)
    xy = shapely.get_coordinates(after)
    edges = shapely.STRtree(shapely.get_parts(shapely.boundary(before)))
    moves = edges.query_nearest(shapely.points(xy), return_distance=True, all_matches=False)[1]
    far = np.hypot(*(xy - (21.5, 138)).T) > 40 * tolerance
    assert moves.max() > 0.5 and np.percentile(moves[far], 99) < 1e-3 * tolerance
    assert moves[far].max() < 0.05 * tolerance


def test_long_paths_taken_in_blocks_come_out_the_same(small_tiles, monkeypatch):
    turn = np.linspace(0, 2 * np.pi, 9000, endpoint=False)
    radius = 1500 + np.random.default_rng(0).normal(0, 0.3, len(turn))
    ring = shapely.Polygon(np.column_stack([radius * np.cos(turn), radius * np.sin(turn)]))
    layer = [ring, shapely.LineString([(0, 0), (5, 9), (40, 0)]), shapely.Point(9, 99)]
    monkeypatch.setattr(fragments, "_LONG", np.inf)
    wanted = smooth(layer)
    monkeypatch.setattr(fragments, "_LONG", 0)
    monkeypatch.setattr(memory, "BLOCK", 701)
    assert shapely.equals_identical(smooth(layer), wanted).all()
