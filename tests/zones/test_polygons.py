import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from nig_gis import LimitError, softmax_zones
from nig_gis.zones.tracing import trace
from tests.zones.shapes import ORIGIN, block, cells, placed, plots, quarter


def disagreement(zones, polygons, xy):
    joined = zones.classify(xy).sjoin(polygons)
    assert len(joined) == len(xy)
    return (joined["zone_left"] != joined["zone_right"]).mean()


def test_polygons_are_a_gap_free_coverage_that_follows_the_model():
    zones = softmax_zones(layer := block())
    polygons = zones.polygons()
    assert polygons["zone"].tolist() == zones.table["zone"].tolist()
    assert polygons.is_valid.all() and polygons.is_valid_coverage()
    assert polygons.area.sum() == pytest.approx(shapely.box(*polygons.total_bounds).area)
    np.testing.assert_allclose(polygons.query("kind == 'interior'").area, layer.area)
    xy = ORIGIN + np.random.default_rng(0).uniform(-10, 85, (20_000, 2))
    assert disagreement(zones, polygons, xy) < 5e-4


def test_small_features_far_apart_keep_their_zones():
    zones = softmax_zones(
        placed(shapely.box(0, 0, 6, 4), shapely.box(90_000, 70_000, 90_005, 70_005))
    )
    xy = ORIGIN + np.random.default_rng(0).uniform(-4, 10, (2000, 2))
    assert disagreement(zones, zones.polygons(), xy) < 2e-3


def test_a_strip_on_the_south_side():
    strip = softmax_zones(placed(shapely.box(0, 0, 30, 10))).polygons(side="south", within=20)
    assert strip["label"].tolist() == ["S"]
    # The wall's own rectangle, and an eighth of a disc at each end.
    assert strip.area.item() == pytest.approx(30 * 20 + np.pi * 20**2 / 4, rel=2e-3)


def test_by_compass_joins_a_features_faces_and_keeps_the_crs():
    zones = softmax_zones(block().to_crs("EPSG:4326"))
    sides = zones.polygons(by="compass", directions=4, within="5m")
    assert sides.crs == "EPSG:4326" and sides.is_valid.all()
    assert sides.query("feature == 0")["label"].tolist() == ["interior", "N", "E", "S", "W"]
    assert sides.to_crs(block().crs).area.sum() == pytest.approx(
        block().buffer(5).union_all().area, rel=2e-3
    )


def test_real_parcels_have_no_gap_or_overlap(real_data):
    polygons = softmax_zones(gpd.read_file(real_data / "parcels.gpkg")).polygons()
    assert polygons.is_valid.all() and polygons.is_valid_coverage()
    assert polygons.area.sum() == pytest.approx(shapely.box(*polygons.total_bounds).area)


@pytest.fixture(params=["invented", pytest.param("real", marks=pytest.mark.slow)])
def buildings(request):
    if request.param == "invented":
        return quarter()
    return gpd.read_file(request.getfixturevalue("real_data") / "buildings.gpkg")


def test_buildings_leave_no_shards_and_strips_meet_exactly(buildings):
    zones = softmax_zones(buildings)
    polygons = zones.polygons()
    assert polygons.is_valid.all() and polygons.is_valid_coverage()
    assert polygons.area.sum() == pytest.approx(shapely.box(*polygons.total_bounds).area, rel=1e-9)
    parts = polygons.explode()
    apart = parts.distance(zones.table.geometry[parts["zone"]], align=False) > 0.01
    assert (apart & (parts.area < 3)).sum() < len(polygons) / 1000
    xy = np.random.default_rng(0).uniform(*polygons.total_bounds.reshape(2, 2), (20_000, 2))
    assert disagreement(zones, polygons, xy) < 2e-3


def test_corner_cases_and_refusals():
    zones = softmax_zones(placed(shapely.box(0, 0, 30, 10)))
    assert zones.polygons(side="NE").empty
    assert zones.polygons(bounds=(*ORIGIN + 2, *ORIGIN + 3))["label"].tolist() == ["interior"]
    with pytest.raises(ValueError, match="side must be one of"):
        zones.polygons(side="up")
    with pytest.raises(LimitError, match="resolution of"):
        zones.polygons(resolution=1e-7)


@pytest.mark.parametrize(("row", "place"), [(0, (179.999, -16.5)), (1, (10, -89))])
def test_results_in_degrees_are_cut_at_the_antimeridian(cases, row, place):
    layer = gpd.read_file(cases / "10_antimeridian_pole.geojson")
    zones = softmax_zones(layer, per_feature=True)[row]
    polygons = zones.polygons().geometry.to_numpy()
    assert shapely.area(polygons).sum() == pytest.approx(shapely.union_all(polygons).area, rel=1e-3)
    assert polygons[0].area == pytest.approx(layer.geometry[row].area, rel=0.03)
    assert np.flatnonzero(shapely.contains_xy(polygons, *place)).tolist() == [0]
    for face in shapely.get_parts(zones.table.geometry[1:]):
        assert np.abs(np.diff(face.xy[0])).max() < 180


def assert_tiling(polygons):
    assert polygons.is_valid.all() and polygons.is_valid_coverage()
    assert polygons.area.sum() == pytest.approx(shapely.box(*polygons.total_bounds).area, rel=1e-9)


def random_layer(seed):
    rng = np.random.default_rng(seed)
    if seed % 4 == 0:
        return cells(seed, 12)
    if seed % 4 == 1:  # Overlaps, and walls that lie on one another.
        corner = rng.integers(0, 12, (8, 2))
        return placed(*shapely.box(*corner.T, *(corner + rng.integers(1, 6, (8, 2))).T))
    if seed % 4 == 2:  # Cells that touch at their corners.
        corner = np.argwhere(rng.random((7, 7)) < 0.55)
        return placed(shapely.union_all(shapely.box(*corner.T, *(corner + 1).T)))
    centres = shapely.points(rng.uniform(0, 100, (7, 2)))
    return placed(*shapely.buffer(centres, 10 ** rng.uniform(-2, 1.4, 7), quad_segs=3))


@pytest.mark.parametrize("by", ["zone", "wall"])
@pytest.mark.parametrize("seed", range(12))
def test_any_layer_is_tiled_and_every_face_has_its_ground(seed, by, monkeypatch):
    monkeypatch.setattr(trace, "_WALLS_IN_A_PART", 10 if seed % 3 else 3000)
    zones = softmax_zones(random_layer(seed))
    assert_tiling(polygons := zones.polygons(by=by))
    assert zones.table.query("kind == 'face'")["zone"].isin(polygons["zone"]).all()
    xy = np.random.default_rng(0).uniform(*polygons.total_bounds.reshape(2, 2), (3000, 2))
    joined = zones.classify(xy, to=f"{by}s").sjoin(polygons)
    assert (joined[f"{by}_left"] != joined[f"{by}_right"]).mean() < 0.006


def test_needles_and_hairlines_are_tiled_in_few_vertices(cases):
    for layer in (
        gpd.read_file(cases / "29_spikes.geojson"),
        placed(shapely.box(0, 0, 20, 20), shapely.Polygon([(30, 0), (90, 40), (90, 40.0001)])),
    ):
        zones = softmax_zones(layer)
        assert_tiling(polygons := zones.polygons())
        assert polygons["zone"].tolist() == zones.table["zone"].tolist()
        assert polygons.count_coordinates().sum() < 5000


def test_a_plot_falls_into_front_side_and_back_yards():
    layer, streets = plots()
    zones = softmax_zones(layer, streets=streets)
    yards = zones.polygons(by="wall").query("feature == 1").clip(layer.geometry[1])
    areas = yards.area.groupby(yards["side"]).sum().to_dict()
    assert areas == pytest.approx({"back": 100, "front": 100, "side": 400}, rel=2e-3)
    assert set(zones.polygons(by="wall", side="front", within=2)["street"]) == {
        "High Street",
        "Lane",
    }
    with pytest.raises(ValueError, match="needs by="):
        zones.polygons(side="front")


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326"])
def test_features_alone_give_whole_strips_where_zones_stop_at_mid_street(crs):
    layer = placed(shapely.box(0, 0, 30, 10), shapely.box(0, -16, 30, -6)).to_crs(crs)
    areas = []
    for per_feature in False, True:
        strips = softmax_zones(layer, per_feature=per_feature).polygons(side="S", within="10m")
        assert strips["feature"].tolist() == [0, 1] and strips.crs == crs
        areas.append(strips.to_crs("EPSG:32633").area.iloc[0])
    assert areas[1] == pytest.approx(30 * 10 + np.pi * 10**2 / 4, rel=5e-3) and areas[0] < 150


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326"])
def test_features_alone_classify_points_by_the_nearest_or_by_all_within_reach(crs):
    layer = placed(shapely.box(0, 0, 30, 10), shapely.box(0, -16, 30, -6)).to_crs(crs)
    if crs == "EPSG:4326":  # Too wide for one plane.
        layer.loc[2] = [shapely.box(-100, 0, -99, 1)]
    alone = softmax_zones(layer, per_feature=True)
    points = placed(shapely.Point(15, -5), None, shapely.Point(15, 90), zone=list("abc"))
    nearest = alone.classify(points)
    assert nearest["feature"].tolist() == [1, pd.NA, 0] and nearest["zone"].tolist() == list("abc")
    near = alone.classify(points, max_distance="10m")
    assert near.index.tolist() == [0, 0, 1, 2]
    assert near["label"].fillna("").tolist() == ["N", "S", "", ""]
    assert (
        len(alone.classify(points, top=2)) == 5 and alone.classify(points[1:2])["rank"].isna().all()
    )
