import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from scipy.special import softmax

from nig_gis import softmax_zones
from tests.zones.shapes import ORIGIN, block, cells, centres, faces_of, placed, plots, utm


def by_pair(walls):
    shared = walls.query("kind == 'shared'").groupby(["feature", "neighbour"])["face_length"]
    return shared.agg(["size", "sum"])


def assert_whole_and_mutual(layer, walls, slack):
    np.testing.assert_allclose(
        walls.groupby("feature")["face_length"].sum(), layer.length, atol=slack
    )
    pairs = by_pair(walls)
    np.testing.assert_allclose(pairs, pairs.loc[[(b, a) for a, b in pairs.index]], atol=slack)


def test_the_table_has_every_face_and_both_sides_of_a_party_wall():
    zones = softmax_zones(block().assign(Kind=list("abcdef"), big=2**60 + 1), feature_column="name")
    walls, faces = zones.walls, faces_of(zones).reset_index(drop=True)
    assert walls["wall"].tolist() == list(range(len(walls))) and walls.crs == block().crs
    exposed = walls.query("kind == 'exposed'").reset_index(drop=True)
    for column in "zone", "feature", "label", "azimuth", "face_length", "geometry":
        assert exposed[column].tolist() == faces[column].tolist()
    shared = walls.query("kind == 'shared'")
    assert shared[["feature", "neighbour", "label", "face_length"]].values.tolist() == [
        ["West House", "East House", "E", 10],
        ["East House", "West House", "W", 10],
    ]
    assert shared["zone"].isna().all() and exposed["neighbour"].isna().all()
    assert (
        walls.query("courtyard")[["name", "Kind_feature", "big", "face_length"]].values.tolist()
        == [["Town Hall", "b", 2**60 + 1, 20]] * 4
    )


@pytest.mark.parametrize("faces", ["auto", "edges"])
@pytest.mark.parametrize("seed", range(4))
def test_every_side_of_every_cell_is_a_wall_with_the_neighbour_that_geos_finds(seed, faces):
    layer = cells(seed)
    walls = softmax_zones(layer, faces=faces).walls
    assert_whole_and_mutual(layer, walls, 1e-6)
    shapes, pairs = layer.geometry.to_numpy(), by_pair(walls)
    a, b = np.transpose(pairs.index.tolist())
    np.testing.assert_allclose(pairs["sum"], shapely.length(shapes[a] & shapes[b]), atol=1e-6)
    assert (pairs["size"] == 1).all()


@pytest.mark.parametrize("shift", [1e-7, 1e-3, 0.02])
def test_slivers_and_thin_overlaps_leave_the_same_long_walls(shift):
    layer, rng = cells(), np.random.default_rng(0)
    moved = [
        shapely.affinity.translate(cell, *rng.normal(0, shift, 2)) for cell in layer.segmentize(7)
    ]
    clean, dirty = (
        by_pair(softmax_zones(each).walls) for each in (layer, layer.set_geometry(moved))
    )
    clean = clean[clean["sum"] > 2]
    np.testing.assert_allclose(dirty.loc[clean.index], clean, atol=0.4)


def test_a_side_is_split_between_neighbours_that_share_no_vertex_with_it():
    shapes = shapely.box(0, 0, 30, 10), shapely.box(4, 10, 12, 20), shapely.box(12, 10, 40, 20)
    layer = placed(*(shapely.affinity.rotate(shape, 17, (0, 0)) for shape in shapes))
    walls = softmax_zones(layer).walls
    assert_whole_and_mutual(layer, walls, 0.01)
    np.testing.assert_allclose(by_pair(walls).loc[0, "sum"], [8, 18], atol=0.01)


def test_a_winding_border_and_an_enclave_have_the_same_walls_on_both_sides():
    x = np.linspace(0, 100, 200)
    border = np.column_stack([x, 50 + 14 * np.sin(x / 7) + 3 * np.sin(x)])
    enclave = shapely.Point(50, 15).buffer(8)
    south = shapely.Polygon([*border, (100, 0), (0, 0)]) - enclave
    layer = placed(south, shapely.Polygon([*border, (100, 200), (0, 200)]), enclave)
    walls = softmax_zones(layer).walls
    assert_whole_and_mutual(layer, walls, 1e-6)
    assert by_pair(walls).loc[(0, 1), "size"] > 2 and by_pair(walls).loc[(2, 0), "size"] == 4


def test_a_part_within_a_building_has_its_own_ground_and_walls():
    zones = softmax_zones(placed(shapely.box(0, 0, 30, 20), shapely.box(5, 5, 12, 10)))
    assert zones.walls.query("feature == 1")["neighbour"].tolist() == [0] * 4
    assert zones.classify([utm(8, 6), utm(20, 6)])["feature"].tolist() == [1, 0]
    assert zones.polygons().query("kind == 'interior'").area.tolist() == pytest.approx([565, 35])


@pytest.mark.parametrize("seed", range(3))
def test_inside_a_convex_cell_it_is_the_softmax_of_the_signed_distances(seed):
    zones = softmax_zones(layer := cells(seed), width=6)
    for feature, own in zones.walls.groupby("feature"):
        xy = (
            layer.iloc[[feature]]
            .buffer(-0.02)
            .sample_points(20, rng=0)
            .get_coordinates()
            .to_numpy()
        )
        normal = np.exp(1j * np.radians(90 - own["azimuth"].to_numpy()))
        start = shapely.get_coordinates(own.centroid) @ [1, 1j]
        expected = softmax(
            zones.steepness * (((xy @ [1, 1j])[:, None] - start) / normal).real, axis=1
        )
        found = zones.classify(xy, to="walls", top=len(own)).reset_index()
        found = found.pivot(index="index", columns="wall", values="probability")
        assert found.columns.tolist() == own["wall"].tolist()
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_outside_it_is_the_softmax_over_the_faces_and_inside_the_nearest_wall_wins():
    zones = softmax_zones(layer := block())
    walls, xy = zones.walls, ORIGIN + np.random.default_rng(0).uniform(-10, 90, (4000, 2))
    found, points = zones.classify(xy, to="walls"), shapely.points(xy)
    inside = shapely.dwithin(layer.union_all(), points, 0)
    chances = zones.probabilities(xy[~inside])[:, faces_of(zones)["zone"]]
    np.testing.assert_allclose(
        found["probability"][~inside], chances.max(axis=1) / chances.sum(axis=1), atol=1e-4
    )
    assert found["zone"][~inside].tolist() == zones.classify(xy[~inside])["zone"].tolist()
    for point, row in zip(points[inside], found[inside].itertuples(), strict=True):
        shape = layer.geometry[row.feature]
        assert shape.covers(point)
        assert walls.geometry[row.wall].distance(point) == pytest.approx(
            shape.boundary.distance(point)
        )


@pytest.mark.parametrize("layer", [block(), cells()], ids=["block", "cells"])
def test_the_raster_of_walls_agrees_with_points_and_with_itself_in_chunks(layer):
    zones = softmax_zones(layer)
    raster = zones.raster(bands="walls", resolution=0.7131)
    assert list(raster.data_vars) == ["wall", "probability", "inside"]
    found = zones.classify(centres(raster), to="walls")
    assert (found["wall"] != raster["wall"].values.ravel()).mean() < 1e-3
    assert (abs(found["probability"] - raster["probability"].values.ravel()) > 1e-3).mean() < 1e-3
    np.testing.assert_array_equal(
        raster.inside, zones.raster(bands="labels", resolution=0.7131).inside
    )
    far = zones.raster(bands="walls", max_distance=3)
    assert ((far["wall"] == -1) == far.probability.isnull()).all() and (far["wall"] == -1).any()
    pytest.importorskip("dask")
    assert zones.raster(bands="walls", resolution=0.7131, chunks=70).compute().equals(raster)


def test_walls_are_the_default_for_a_layer_without_gaps(tmp_path):
    assert "wall" not in softmax_zones(block()).raster()
    zones = softmax_zones(cells())
    zones.write(path := tmp_path / "z.tif")
    with rasterio.open(path) as written:
        np.testing.assert_array_equal(written.read(1), zones.raster()["wall"])
    assert len(gpd.read_file(tmp_path / "z_walls.gpkg")) == len(zones.walls)
    assert (tmp_path / "z.tif.aux.xml").read_text().count("<Row ") == len(zones.walls)
    zones.write(path, bands="labels", overwrite=True)
    assert not (tmp_path / "z_walls.gpkg").exists()


def sides(walls, feature):
    own = walls[walls["feature"] == feature]
    return dict(zip(own["label"], own["street"].fillna(own["side"]), strict=True))


@pytest.mark.parametrize("road", [False, True])
@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326", "EPSG:5513"])
def test_plots_get_fronts_sides_and_backs(road, crs):
    layer, streets = plots(road)
    walls = softmax_zones(layer.to_crs(crs), streets=streets.to_crs("EPSG:3857")).walls
    assert sides(walls, 1) == {"N": "back", "E": "side", "S": "High Street", "W": "side"}
    assert sides(walls, 0) == {"N": "side", "E": "back", "S": "High Street", "W": "Lane"}
    assert not (walls.query("feature in (4, 5)")["side"] == "front").any()
    front = walls.query("feature == 1 and side == 'front'").iloc[0]
    assert front.kind == ("shared" if road else "exposed")
    assert (front.setback, front.frontage) == pytest.approx((5, 20), rel=0.01)
    others = walls.query("side != 'front'")
    assert others["setback"].isna().all() and (others["frontage"] == 0).all()


def test_a_front_must_see_its_street():
    court = shapely.box(50, 5, 90, 45) - shapely.box(60, 15, 80, 35)
    houses = shapely.box(0, 5, 20, 15), shapely.box(0, 20, 20, 30), shapely.box(20.5, 20, 40, 30)
    layer = placed(*houses, court, shapely.box(30, 5, 45, 15))
    streets = placed(
        shapely.LineString([(-50, 0), (150, 0)]), shapely.LineString([(62, 25), (78, 25)])
    )
    fronts = softmax_zones(layer, streets=streets).walls.query("side == 'front'")
    assert fronts["feature"].tolist() == [0, 2, 3, 4] and set(fronts["label"]) == {"S"}
    assert fronts["street"].isna().all() and not fronts["courtyard"].any()
    np.testing.assert_allclose(fronts["setback"], [5, 20, 5, 5])
    np.testing.assert_allclose(fronts["frontage"], [20, 9.5, 40, 15], atol=1)


def test_streets_along_borders_as_areas_with_gaps_or_within_a_ring_of_plots():
    layer, _ = plots()
    border = placed(shapely.LineString([(0, 30), (60, 30)]), road=["Middle"])
    fronts = softmax_zones(layer, streets=border, street_column="road").walls.query(
        "side == 'front'"
    )
    assert fronts["label"].tolist() == list("NNNSSS") and set(fronts["street"]) == {"Middle"}
    gapped = shapely.MultiLineString([[(-20, -5), (18, -5)], [(42, -5), (80, -5)]])
    for street in gapped, shapely.box(-20, -15, 80, -5):
        fronts = softmax_zones(layer, streets=placed(street)).walls.query("side == 'front'")
        assert fronts["feature"].tolist() == [0, 1, 2]
    ring = [shapely.box(0, y, 80, y + 20) for y in (0, 30)] + [
        shapely.box(x, 20, x + 5, 30) for x in (0, 75)
    ]
    close = placed(shapely.LineString([(6, 25), (74, 25)]))
    walls = softmax_zones(placed(*ring), streets=close).walls
    assert (
        walls.query("side == 'front'")["label"].tolist() == ["N", "S"]
        and not walls["courtyard"].any()
    )


def test_streets_that_cannot_serve_are_refused_or_reported():
    layer, streets = plots()
    for options, message in [
        ({"streets": streets.centroid}, "no lines"),
        ({"streets": streets, "street_column": "nom"}, "street_column is 'nom'"),
        ({"streets": streets, "per_feature": True}, "drop per_feature"),
    ]:
        with pytest.raises(ValueError, match=message):
            softmax_zones(layer, **options)
    with pytest.warns(UserWarning, match="No wall sees a street"):
        assert (
            "front" not in softmax_zones(layer, streets=streets.translate(1e5)).walls["side"].values
        )


def test_a_web_map_keeps_users_text_as_text():
    pytest.importorskip("folium")
    layer = block().assign(name="<img src=x onerror=alert(1)></script>{{ 7 * 7 }}")
    zones = softmax_zones(layer)
    page = zones.explore(by="wall", within=5).get_root().render()
    assert page.count('"type": "Feature"') == len(zones.walls)
    assert "<img" not in page and "\\u003cimg" not in page and "7 * 7" in page
    with pytest.raises(ValueError, match="no CRS"):
        softmax_zones(shapely.box(0, 0, 1, 1)).explore()


@pytest.mark.parametrize("name", ["parcels", "admin", "precincts_feet"])
def test_real_coverages_have_all_their_walls(real_data, name):
    layer = gpd.read_file(real_data / f"{name}.gpkg")
    zones = softmax_zones(layer)
    assert_whole_and_mutual(layer, zones.walls, zones.width / 10)
    assert pd.Index(zones.raster()["wall"].values.ravel()).isin(zones.walls["wall"]).all()
