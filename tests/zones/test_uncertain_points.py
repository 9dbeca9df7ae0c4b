import geopandas as gpd
import numpy as np
import pytest
import shapely

from benchmarks.walls import observers
from nig_gis import LimitError, softmax_zones
from nig_gis.zones.walls import posterior
from tests.zones.shapes import ORIGIN, UTM, block, cells, placed, utm


@pytest.fixture(scope="module")
def zones():
    return softmax_zones(block())


@pytest.mark.parametrize("sigma", [0.5, 4, 30])
def test_the_posterior_is_the_gaussian_summed_along_each_wall(zones, sigma):
    walls = zones.walls.query("kind == 'exposed'")
    xy = ORIGIN + np.random.default_rng(0).uniform(-5, 85, (30, 2))
    shares = (np.arange(4000) + 0.5) / 4000
    along = shapely.line_interpolate_point(
        walls.geometry.to_numpy()[:, None], shares, normalized=True
    )
    squares = ((shapely.get_coordinates(along) - xy[:, None]) ** 2).sum(axis=2)
    density = np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * sigma**2))
    expected = density.reshape(30, len(walls), -1).sum(axis=2) * walls["face_length"].to_numpy()
    found = zones.classify(xy, to="walls", accuracy=sigma, top=len(walls)).dropna(subset="wall")
    found = (
        found.pivot(columns="wall", values="probability").reindex(columns=walls["wall"]).fillna(0)
    )
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=3e-3)


@pytest.mark.parametrize("sigma", [2, 5, 15])
def test_stated_probabilities_are_calibrated_and_a_heading_helps(zones, sigma):
    points, shares = observers(zones, 4000, sigma), []
    for heading in None, "heading":
        found = zones.classify(points, to="walls", accuracy=sigma, heading=heading)
        shares.append((found["wall"] == found["truth"]).mean())
        assert found["probability"].mean() == pytest.approx(shares[-1], abs=0.05)
    assert shares[1] > shares[0] + 0.03


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3413", "EPSG:5513"])
def test_a_heading_is_from_true_north_and_picks_the_wall_looked_at(crs):
    alley = placed(shapely.box(0, 0, 20, 10), shapely.Point(10, 26).buffer(12)).to_crs(crs)
    points = placed(*[shapely.Point(10, 12)] * 3, way=[0, 180, 540], gps=["2m", "2", None])
    found = softmax_zones(alley).classify(points, to="walls", accuracy="gps", heading="way")
    assert found["feature"].tolist() == [1, 0, 0] and found["label"].str[0].tolist() == list("SNN")
    assert (found["probability"] > 0.97).all()


def test_without_gaps_an_observer_stands_inside_a_feature_and_looks_out():
    zones = softmax_zones(cells())
    wall = zones.walls.query("kind == 'shared'").sort_values("face_length").iloc[-1]
    outward = np.array([np.sin(np.radians(wall.azimuth)), np.cos(np.radians(wall.azimuth))])
    middle = shapely.get_coordinates(wall.geometry.centroid)
    for place, heading in (middle - outward, None), (middle, wall.azimuth):
        found = zones.classify(place, to="walls", accuracy=0.4, heading=heading).iloc[0]
        assert found.wall == wall.wall and found.probability > 0.98


def test_far_and_missing_points(zones):
    points = placed(shapely.Point(15, -5000), None, shapely.Point(15, -1))
    found = zones.classify(points, to="walls", accuracy=0.01)
    assert found["label"].fillna("").tolist() == ["S", "", "S"]
    assert found["probability"].tolist() == pytest.approx([1, np.nan, 1], nan_ok=True)
    near = zones.classify(points, to="walls", accuracy=2, max_distance=10)
    assert near["wall"].isna().tolist() == [True, True, False]
    assert zones.classify(points[:0], to="walls", accuracy=2).empty


def test_refusals(zones, monkeypatch):
    points = placed(shapely.Point(0, 0), shapely.Point(1, 1), gps=[3, -1], way=[10, "north"])
    for options, message in [
        ({"accuracy": "gps"}, "accuracy in row 1 must be a positive"),
        ({"accuracy": "hdop"}, "not a column"),
        ({"heading": "way"}, "heading in row 1 must be degrees"),
        ({"accuracy": 2, "to": "zones"}, 'add to="walls"'),
        ({"to": "wall"}, "to must be one of"),
    ]:
        with pytest.raises(ValueError, match=message):
            zones.classify(points, **{"to": "walls"} | options)
    monkeypatch.setattr(posterior, "MOST_PAIRS", 1000)
    with pytest.raises(LimitError, match="accuracy's unit"):
        zones.classify(np.tile(utm(0, 0), (500, 1)), to="walls", accuracy="5km")


@pytest.mark.parametrize(
    ("crs", "decimals"), [(UTM, 12), (UTM, 2), ("EPSG:4326", 7), ("EPSG:4326", 6)]
)
def test_a_point_on_the_outline_belongs_to_its_face(crs, decimals):
    layer = block().rotate(23, tuple(ORIGIN))
    zones = softmax_zones(layer.to_crs(crs))
    faces = zones.table.query("kind == 'face'").to_crs(UTM)
    faces = faces.loc[faces.index.repeat(7)]
    doors = faces.interpolate(np.resize(np.linspace(0.2, 0.8, 7), len(faces)), normalized=True)
    doors = doors.to_crs(crs).transform(lambda xy: xy.round(decimals))
    for to in "zones", "walls":
        assert zones.classify(doors, to=to)["zone"].tolist() == faces["zone"].tolist()
    assert zones.classify(doors.to_crs(UTM))["zone"].tolist() == faces["zone"].tolist()
    corners = gpd.GeoSeries(shapely.points(shapely.get_coordinates(faces.geometry)), crs=UTM)
    assert (zones.classify(corners)["kind"] == "face").all()
    indoors = layer.buffer(-0.02).boundary.interpolate(3)
    assert (zones.classify(indoors)["kind"] == "interior").all()


def test_real_doors_on_walls_get_their_faces(real_data):
    buildings, doors = (
        gpd.read_file(real_data / "helsinki.gpkg", layer=name)
        for name in ("buildings", "entrances")
    )
    with pytest.warns(UserWarning):
        zones = softmax_zones(buildings)
    on_walls = doors.dwithin(zones.table.query("kind == 'face'").union_all(), 0.01)
    assert on_walls.sum() > 320 and (zones.classify(doors[on_walls])["kind"] == "face").all()
