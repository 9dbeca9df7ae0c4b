"""GeoJSON as it is found in the wild."""

import json

import geopandas as gpd
import pytest
import shapely

from nig_gis import InputError
from nig_gis.files import read_layer
from nig_gis.files.access import load, store
from nig_gis.files.formats import FileWarning


def feature(geometry, **members):
    return {"type": "Feature", "properties": {"name": "é"}, "geometry": geometry, **members}


def collection(*features, **members):
    return {"type": "FeatureCollection", "features": list(features), **members}


def with_ring(square, change):
    return feature({"type": "Polygon", "coordinates": [change(square["coordinates"][0])]})


def text(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


def named(name):
    return {"type": "name", "properties": {"name": name}}


FORMS = {
    "byte-order mark": lambda g: text(collection(feature(g))).encode("utf-8-sig"),
    "UTF-16": lambda g: text(collection(feature(g))).encode("utf-16"),
    "CRLF": lambda g: text(collection(feature(g)), indent=2).replace("\n", "\r\n"),
    "sorted keys": lambda g: text(collection(feature(g)), sort_keys=True),
    "bare feature": lambda g: text(feature(g)),
    "bare geometry": lambda g: text(g),
    "list of features": lambda g: text([feature(g)]),
    "geometry among features": lambda g: text(collection(g)),
    "record separators": lambda g: f"\x1e{text(feature(g), indent=1)}\n",
    "null properties": lambda g: text(feature(g, properties=None)),
    "NaN property": lambda g: text(feature(g, properties={"depth": float("nan")})),
    "clockwise": lambda g: text(with_ring(g, lambda ring: ring[::-1])),
    "unclosed": lambda g: text(with_ring(g, lambda ring: ring[:-1])),
    "quoted numbers": lambda g: text(with_ring(g, lambda ring: [[*map(repr, p)] for p in ring])),
    "one height": lambda g: text(with_ring(g, lambda ring: [ring[0], [*ring[1], 5], *ring[2:]])),
    "CRS84": lambda g: text(collection(feature(g), crs=named("urn:ogc:def:crs:OGC:1.3:CRS84"))),
    "collection": lambda g: text(feature({"type": "GeometryCollection", "geometries": [g]})),
}


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("name", ["in.geojson", "IN.GEOJSON", "in.json"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file_and_writes_strict_json(tmp_path, square, form, name):
    source = saved(tmp_path / name, FORMS[form](square))
    frame = read_layer(source)
    assert len(frame) == 1
    assert frame.geometry[0].equals(shapely.geometry.shape(square))
    assert frame.crs == 4326
    assert frame.get("name", ["é"])[0] == "é"
    store(load(source), tmp_path / "out.geojsonl")
    (line,) = (tmp_path / "out.geojsonl").read_bytes().splitlines()
    assert json.loads(line.decode(), parse_constant=pytest.fail)["type"] == "Feature"


@pytest.mark.parametrize(
    "crs",
    [named("urn:ogc:def:crs:EPSG::3857"), named("EPSG:3857"), {"properties": {"code": 3857}}],
)
def test_legacy_crs_member(geojson, crs):
    assert read_layer(geojson({}, crs=crs)).crs == 3857


def test_projected_coordinates_without_crs_are_not_degrees(tmp_path):
    source = saved(tmp_path / "in.geojson", shapely.to_geojson(shapely.box(5e5, 5e6, 6e5, 6e6)))
    with pytest.raises(InputError, match=r"no crs member.*projected.*--crs"):
        read_layer(source)
    assert read_layer(source, crs="none").crs is None
    store(load(source, crs="EPSG:32633"), tmp_path / "out.geojson")
    assert read_layer(tmp_path / "out.geojson").crs == 32633


def test_boxes_are_made_again(tmp_path, square):
    stale = collection(feature(square, bbox=[0, 0, 1, 1]), bbox=[0, 0, 1, 1])
    store(load(saved(tmp_path / "in.json", text(stale))), tmp_path / "out.json")
    written = json.loads((tmp_path / "out.json").read_bytes())
    bounds = list(shapely.geometry.shape(square).bounds)
    assert written["bbox"] == written["features"][0]["bbox"] == bounds


def test_null_empty_and_degenerate_geometries_keep_their_rows(tmp_path):
    shapes = [None, {"type": "Polygon", "coordinates": []}, {"type": "Point", "coordinates": []}]
    shapes.append({"type": "Polygon", "coordinates": [[[0, 0], [1, 1]]]})
    source = saved(tmp_path / "in.json", text(collection(*map(feature, shapes))))
    store(load(source), tmp_path / "out.json")
    written = json.loads((tmp_path / "out.json").read_bytes())["features"]
    assert [f["geometry"] for f in written[:3]] == shapes[:3]
    assert read_layer(source).geometry[3].bounds == (0, 0, 1, 1)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ('{"name": "package"}', "not GeoJSON"),
        ("[1, 2]", "not GeoJSON"),
        ('{"type": "FeatureCollection", "features": [1]}', "not valid GeoJSON"),
        ('{"type": "Feature",\n"geometry": nul}', "line 2"),
        ('{"type": "Feature", "properties": {"a": "é"}}'.encode("cp1252"), "save it as UTF-8"),
        ('{"type": "Polygon", "coordinates": [[0, 0], [1, 1], [1, 0]]}', "row 0 is not GeoJSON"),
        ('{"type": "Circle", "coordinates": [0, 0]}', "not GeoJSON"),
        ('{"type": "Point", "coordinates": [0, 0], "crs": {"type": "link"}}', "--crs"),
        ("[" * 100_000, "not valid"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_bad_files_get_their_cause(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read_layer(saved(tmp_path / "in.geojson", content))


def rewritten(tmp_path, document):
    store(load(saved(tmp_path / "in.json", text(document))), tmp_path / "out.json")
    return json.loads((tmp_path / "out.json").read_bytes())


def test_a_box_across_180_degrees_stays_narrow(tmp_path):
    halves = shapely.MultiPolygon(
        [shapely.box(177, -19, 180, -16), shapely.box(-180, -18, -178, -17)]
    )
    loose = [170, -20, -170, -10]
    island = feature(shapely.geometry.mapping(halves) | {"bbox": loose}, bbox=loose)
    written = rewritten(tmp_path, collection(island, bbox=loose))
    owners = [written, written["features"][0], written["features"][0]["geometry"]]
    assert [owner["bbox"] for owner in owners] == [[177, -19, -178, -16]] * 3


def test_a_box_keeps_its_heights(tmp_path):
    line = {"type": "LineString", "coordinates": [[1, 2, 9], [3, 4, 5]]}
    assert rewritten(tmp_path, collection(line, bbox=[0] * 6))["bbox"] == [1, 2, 5, 3, 4, 9]


def test_foreign_members_of_geometries_stay(tmp_path, square):
    marked = square | {"surveyed": {"by": "tape", "id": 2**70}}
    inner = {"type": "GeometryCollection", "geometries": [square, marked], "role": "pair"}
    shapes = [marked, {"type": "GeometryCollection", "geometries": [inner]}]
    written = rewritten(tmp_path, collection(*map(feature, shapes)))
    assert [each["geometry"] for each in written["features"]] == shapes
    with pytest.warns(FileWarning, match="own members surveyed"):
        store(load(tmp_path / "in.json"), tmp_path / "out.gpkg")


@pytest.mark.parametrize("ending", ["geojson", "geojsonl"])
def test_exteriors_run_anticlockwise_and_holes_clockwise(tmp_path, ending):
    ring = shapely.box(0, 0, 9, 9).difference(shapely.box(1, 1, 2, 2))
    shapes = [ring, shapely.MultiPolygon([ring, shapely.box(20, 0, 29, 9)])]
    gpd.GeoDataFrame(geometry=shapes, crs=4326).to_file(tmp_path / "in.shp")
    store(load(tmp_path / "in.shp"), path := tmp_path / f"out.{ending}")
    polygons = gpd.read_file(path).explode().geometry
    assert [polygon.exterior.is_ccw for polygon in polygons] == [True] * 3
    assert [hole.is_ccw for polygon in polygons for hole in polygon.interiors] == [False] * 2
