import geopandas as gpd
import numpy as np
import pytest
import shapely

from nig_gis import LimitError, softmax_zones
from tests.zones.shapes import ORIGIN, block, placed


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


def test_real_buildings_leave_no_shards_and_strips_meet_exactly(real_data):
    zones = softmax_zones(gpd.read_file(real_data / "buildings.gpkg"))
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
