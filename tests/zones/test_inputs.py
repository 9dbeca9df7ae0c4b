import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from geopandas.testing import assert_geodataframe_equal

from nig_gis import softmax_zones
from tests.zones.reference import unculled
from tests.zones.shapes import ORIGIN, PENTAGON, block, faces_of, placed, utm

HOUSE = shapely.box(0, 0, 20, 12)


def test_the_table_has_a_row_per_class_and_the_input_is_untouched():
    layer = block().set_index("name")
    before, table = layer.copy(), softmax_zones(layer).table
    assert_geodataframe_equal(layer, before)
    assert " ".join(table.columns) == "zone feature kind label azimuth face_length geometry"
    assert table["zone"].tolist() == list(range(len(table))) and table.crs == layer.crs
    assert table.query("kind == 'interior'")["feature"].tolist() == layer.index.tolist()
    assert table["face_length"].sum() == pytest.approx(layer.union_all().length)


def test_null_empty_and_invalid_rows(cases):
    layer = gpd.read_file(cases / "12_mixed_rows.gpkg")
    with pytest.warns(UserWarning, match="Repaired invalid polygons in row 3"):
        zones = softmax_zones(layer)
    assert zones.table["feature"].unique().tolist() == [0, 3, 4, 5]
    assert "2 more with no area" in zones.summary()
    with pytest.raises(ValueError, match="row 3"):
        softmax_zones(layer, invalid="error")


def test_collections_keep_their_polygons_and_lines_are_reported():
    line = shapely.LineString([(50, 0), (60, 0)])
    hollow = shapely.from_wkt("MULTIPOLYGON (EMPTY, ((30 0, 30 0, 40 0, 40 9, 30 0)))")
    with pytest.warns(UserWarning, match="No area, so no zones, in row 1"):
        zones = softmax_zones([shapely.GeometryCollection([HOUSE, line]), line, hollow])
    assert zones.table["feature"].tolist() == [0] * 5 + [2] * 4


def test_one_width_on_the_ground_gives_one_model_in_any_crs(cases):
    path, found = cases / "11_units.gpkg", []
    for name in gpd.list_layers(path)["name"]:
        pond = gpd.read_file(path, layer=name)
        if not found:
            points = pond.to_crs("EPSG:32606").buffer(4).boundary.interpolate(30)
        table = softmax_zones(pond, width="10m").classify(points, top=99)
        found.append(table.query("kind == 'interior'")["probability"].item())
    assert 0.05 < found[0] < 0.2 and np.ptp(found) < 0.01


def test_width_by_column_softens_only_its_own_feature():
    layer = placed(shapely.box(0, 0, 200, 200), shapely.box(400, 0, 600, 200), w=[2, "20m"])
    zones = softmax_zones(layer, width="w")
    assert zones.width == pytest.approx([2, 20], rel=1e-3)
    found = zones.probabilities([utm(100, -1), utm(500, -10)])[:, zones.table.kind == "interior"]
    np.testing.assert_allclose(found, [[0.1, 0], [0, 0.1]], atol=1e-3)


def test_steepness_by_column_moves_no_border():
    layer = block().assign(k=[0.2, 5, 1, 30, 0.5, 2])
    varied, grid = softmax_zones(layer, steepness="k"), {"like": softmax_zones(layer).raster()}
    assert (varied.raster(**grid).zone == grid["like"].zone).mean() > 0.9999
    xy = ORIGIN + np.random.default_rng(0).uniform(-10, 90, (200, 2))
    np.testing.assert_allclose(varied.probabilities(xy), unculled(varied, xy), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": -1}, "width must be a positive distance"),
        ({"steepness": 0}, "steepness must be a positive number"),
        ({"width": 1, "steepness": 1}, "not both"),
        ({"width": "wide"}, "not a column: there are name, w"),
        ({"width": "w"}, "width in row 1"),
        ({"steepness": "w"}, "steepness in row 1"),
        ({"faces": "all"}, "faces must be one of"),
        ({"crs": "EPSG:4326"}, "must be projected"),
        ({"crs": "nonsense"}, "unknown"),
        ({"names": {"NE": "Front"}}, "picks no face"),
        ({"names": {"a": utm(5, -1), "b": utm(9, -1)}}, "'a' and 'b' fall on one face"),
    ],
)
def test_bad_options_are_named(options, message):
    layer = placed(HOUSE, shapely.box(50, 0, 60, 9), name=["a", "b"], w=[1, None])
    with pytest.raises(ValueError, match=message):
        softmax_zones(layer, **options)


@pytest.mark.parametrize(
    ("layer", "message"), [([shapely.Point(0, 0)], "no polygons"), ([], "empty")]
)
def test_layers_with_no_polygons_are_refused(layer, message):
    with pytest.raises(ValueError, match=message):
        softmax_zones(layer)


def test_points_name_the_pentagons_facades(sample_data):
    names = gpd.read_file(sample_data / "pentagon_facades.geojson")
    zones = softmax_zones(gpd.read_file(sample_data / "pentagon.geojson"), names=names.to_crs(3857))
    assert zones.classify(names)["name_zone"].tolist() == names["name"].tolist()


@pytest.mark.parametrize(
    "names",
    [
        {"Front": utm(10, -2)},
        {"Front": shapely.Point(utm(10, 1))},
        {"south": "Front"},
        {(0, "S"): "Front"},
        {3: "Front"},
        placed(shapely.LineString([(-1, -1), (21, -1)]), NAME=["Front"]),
    ],
)
def test_ways_to_name_a_face(names):
    table = softmax_zones(placed(HOUSE), names=names).table
    assert table.dropna(subset="name")[["name", "label"]].values.tolist() == [["Front", "S"]]


def test_names_with_a_crs_cannot_be_placed_on_polygons_without_one():
    with pytest.raises(ValueError, match="names have a CRS and the polygons have none"):
        softmax_zones(HOUSE, names=placed(shapely.Point(10, -2), name=["Front"]))


def test_a_label_that_several_features_have_is_in_the_mapping():
    each = softmax_zones(block().set_axis(["a"] * 6), per_feature=True)
    assert "a" in each and "b" not in each


def test_a_features_faces_that_share_a_name_sum_into_one_class():
    plain, named = softmax_zones(block()), softmax_zones(block(), names={(0, "N"): "Garden"})
    row = named.table.query("name == 'Garden'").iloc[0]
    assert (len(named.table), row.face_length, row.label) == (len(plain.table) - 1, 30, "N")
    xy = ORIGIN + np.random.default_rng(0).uniform(-5, 40, (300, 2))
    parts = plain.table.query("feature == 0 and label == 'N'").index
    summed = named.probabilities(xy)
    np.testing.assert_allclose(
        summed[:, row.zone], plain.probabilities(xy)[:, parts].sum(axis=1), atol=1e-6
    )
    np.testing.assert_allclose(np.exp(named.log_probabilities(xy)), summed, atol=1e-4)
    np.testing.assert_array_equal(named.classify(xy)["zone"], summed.argmax(axis=1))
    assert named.walls.query("face_name == 'Garden'")["zone"].tolist() == [row.zone] * 2


def test_a_name_does_not_join_the_faces_of_different_features():
    zones = softmax_zones(block(), names={"S": "Front"}, feature_column="name")
    doors = zones.classify([utm(15, -1), utm(65, -1)])
    assert doors[["feature", "name"]].values.tolist() == [
        ["Library", "Front"],
        ["Town Hall", "Front"],
    ]
    either = zones.locate("in front of Front").region
    assert shapely.contains_xy(either, *np.transpose([utm(15, -4), utm(65, -4)])).all()
    assert zones.locate("in front of Library Front").region.bounds[2] < utm(60, 0)[0]


def test_named_faces_of_a_convex_polygon_sum_too():
    zones = softmax_zones(shapely.Polygon(PENTAGON), names={1: "Back", 2: "Back"})
    raster = zones.raster().probability
    assert raster.sizes["zone"] == 5 == zones.probabilities([(0, 9)]).shape[1]
    np.testing.assert_allclose(raster.sum("zone"), 1, atol=1e-5)


def test_per_feature_gives_every_cell_of_a_coverage_all_its_faces():
    seeds = shapely.multipoints(np.random.default_rng(0).uniform(0, 100, (12, 2)))
    cells = gpd.GeoSeries(
        shapely.voronoi_polygons(seeds).geoms, index=pd.Index(list("abcdefghijkl"))
    )
    alone = softmax_zones(cells, per_feature=True, faces="edges")
    assert list(alone) == list(cells.index)
    assert len(alone.table) == cells.count_coordinates().sum()
    assert faces_of(alone["c"]).face_length.sum() == pytest.approx(cells["c"].length)
    with pytest.raises(ValueError, match="width must be a positive"):
        softmax_zones(cells, per_feature=True, width=-1)
