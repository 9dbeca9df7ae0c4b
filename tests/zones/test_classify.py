import geopandas as gpd
import numpy as np
import pytest
import shapely

from nig_gis import LimitError, softmax_zones
from tests.zones.shapes import ORIGIN, UTM, block, placed, utm

XY = ORIGIN + np.random.default_rng(0).uniform(-20, 100, (400, 2))


@pytest.fixture(scope="module")
def zones():
    return softmax_zones(block())


@pytest.mark.parametrize("top", [1, 3, 1000])
def test_rows_are_the_likeliest_zones_in_order(zones, top):
    points = gpd.GeoDataFrame(
        {"door": range(400)}, range(900, 500, -1), geometry=shapely.points(XY), crs=UTM
    )
    found, expected = zones.classify(points, top=top), zones.probabilities(XY)
    top = min(top, len(zones.table))
    assert found.index.tolist() == np.repeat(points.index, top).tolist()
    assert found["rank"].tolist() == list(range(1, top + 1)) * 400
    zone, chance = (found[name].to_numpy().reshape(400, top) for name in ("zone", "probability"))
    np.testing.assert_allclose(chance, -np.sort(-expected)[:, :top], atol=5e-5)
    np.testing.assert_allclose(chance, np.take_along_axis(expected, zone, axis=1), atol=5e-5)
    assert (np.diff(np.sort(zone)) > 0).all()
    assert found["label"].tolist() == zones.table["label"][zone.ravel()].tolist()
    assert list(points.columns) == ["door", "geometry"]


def test_points_in_another_crs_are_reprojected_and_keep_theirs(zones):
    points = gpd.GeoSeries(shapely.points(XY), crs=UTM).to_crs("EPSG:4326")
    found = zones.classify(points)
    assert found.crs == points.crs and found.geometry.geom_equals(points).all()
    assert found["zone"].tolist() == zones.classify(XY)["zone"].tolist()


def test_missing_and_far_points_keep_their_rows_with_no_zone():
    big = 2**53 + 1
    zones = softmax_zones(block().set_axis(range(big, big + 6)))
    points = placed(
        shapely.Point(5, 5), None, shapely.Point(), shapely.Point(999, 0), Zone=list("abcd")
    )
    found = zones.classify(points, top=2, max_distance="50m")
    assert (
        found["zone_zone"].isna().tolist()
        == found.probability.isna().tolist()
        == [False] * 2 + [True] * 6
    )
    assert found["feature"].iloc[0] == big and found["Zone"].tolist() == list("aabbccdd")
    assert len(zones.classify(points[:0])) == 0


def test_many_points_in_one_place_or_on_a_corner(zones):
    found = zones.classify(np.repeat([utm(5, -3), ORIGIN], 3000, axis=0))
    assert set(found["label"][:3000]) == {"S"}
    np.testing.assert_allclose(found["probability"][3000:], 1 / 3, atol=1e-3)


def test_refusals(zones):
    with pytest.raises(ValueError, match="single points, unlike rows 0, 1"):
        zones.classify(block())
    with pytest.raises(ValueError, match="top must be"):
        zones.classify(XY, top=0)
    with pytest.raises(ValueError, match=r"shape \(n, 2\)"):
        zones.probabilities(np.zeros((4, 3)))
    with pytest.raises(LimitError, match="use classify"):
        zones.probabilities(np.broadcast_to(0.0, (10**8, 2)))
