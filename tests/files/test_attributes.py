"""Attributes come back exact, checked by readers other than ours."""

import datetime as dt
import json
import sqlite3
from contextlib import closing
from decimal import Decimal

import fiona
import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely

from nig_gis.files import read_layer, write_layer
from nig_gis.files.access import load, store
from nig_gis.files.formats import FileWarning

pytestmark = pytest.mark.filterwarnings("error::nig_gis.files.formats.FileWarning")

BIG = 2**53 + 1
ROWS = [
    {
        "zip": "007",
        "count": BIG,
        "flag": True,
        "name": "Étang 湖",
        "day": "2024-02-29",
        "seen": "2024-03-01T10:20:30.125+05:30",
        "tags": {"depth": [1, 2.5, None], "ok": False},
        "area": 0.1 + 0.2,
    },
    dict.fromkeys(["zip", "count", "flag", "name", "day", "seen", "tags", "area"]),
]


def copy(source, target, **options):
    store(load(source), target, **options)
    return target


def copy_as_frame(source, target):
    write_layer(read_layer(source), target)
    return target


def features(path):
    return json.loads(path.read_text(encoding="utf-8"))["features"]


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize("through", [copy, copy_as_frame])
@pytest.mark.parametrize("ending", ["geojson", "geojsonl", "gpkg", "parquet"])
def test_values_and_column_order_survive_a_round_trip(geojson, tmp_path, ending, through):
    middle = through(geojson(*ROWS), tmp_path / f"middle.{ending}")
    back = [f["properties"] for f in features(through(middle, tmp_path / "back.geojson"))]
    assert (
        dt.datetime.fromisoformat(back[0]["seen"]).isoformat(timespec="milliseconds")
        == (ROWS[0]["seen"])
    )
    back[0]["seen"] = ROWS[0]["seen"]
    assert json.dumps(back) == json.dumps(ROWS)


@pytest.mark.parametrize("through", [copy, copy_as_frame])
def test_geopackage_keeps_field_types_and_values(cases, tmp_path, through):
    source = cases / "12_mixed_rows.gpkg"
    target = through(source, tmp_path / "out.gpkg")
    with fiona.open(source) as before, fiona.open(target) as after:
        assert after.schema == before.schema
        assert [dict(f.properties) for f in after] == [dict(f.properties) for f in before]
    assert query(target, "SELECT count FROM out WHERE fid IN (2, 6)") == [(None,), (BIG,)]
    assert shapely.equals_identical(
        *(gpd.read_file(p).geometry.dropna() for p in (source, target))
    ).all()


def test_geojson_keeps_the_very_text_of_all_but_geometry(tmp_path, square):
    kept = '"id":"a/1","own":[1.10],"properties":{"x":1.50,"huge":123456789012345678901234567890}'
    feature = f'{{"type":"Feature",{kept},"geometry":{json.dumps(square)}}}'
    source = tmp_path / "in.geojson"
    source.write_text(f'{{"type":"FeatureCollection","licence":"CC0","features":[{feature}]}}')
    text = copy(source, tmp_path / "out.geojson").read_text()
    assert kept in text
    assert '"licence":"CC0"' in text


def test_a_column_of_mixed_types_keeps_each_value(geojson, tmp_path):
    values = [1, "1", "one", 1.5, True, [1], None, 10**30]
    middle = copy(geojson(*({"v": value} for value in values)), tmp_path / "middle.gpkg")
    back = features(copy(middle, tmp_path / "back.geojson"))
    assert json.dumps([f["properties"]["v"] for f in back]) == json.dumps(values)


def test_each_row_keeps_its_own_time_zone(geojson, tmp_path):
    times = ["2024-01-01T10:00:00+01:00", "2024-07-01T10:00:00-08:00", "2024-07-01T10:00:00"]
    middle = copy(geojson(*({"t": time} for time in times)), tmp_path / "middle.gpkg")
    assert fiona.open(middle).schema["properties"] == {"t": "datetime"}
    for name, through in enumerate([copy, copy_as_frame]):
        back = features(through(middle, tmp_path / f"{name}.geojson"))
        assert [f["properties"]["t"] for f in back] == times
    with pytest.warns(FileWarning, match="one time zone per column"):
        copy(middle, tmp_path / "out.parquet")


@pytest.mark.parametrize("through", [copy, copy_as_frame])
def test_feature_ids_stay_ids(geojson, tmp_path, through):
    first = through(geojson({"a": 1}, {"a": 2}, ids=[7, BIG]), tmp_path / "first.gpkg")
    second = through(first, tmp_path / "second.gpkg")
    # On Windows, fiona cuts ids to 32 bits.
    assert pyogrio.read_dataframe(second, fid_as_index=True).index.tolist() == [7, BIG]
    back = features(through(second, tmp_path / "back.geojson"))
    assert [(f["id"], f["properties"]) for f in back] == [(7, {"a": 1}), (BIG, {"a": 2})]


@pytest.mark.parametrize("ids", [[9, 2], ["way/1", "way/2"], [3, 3]])
def test_ids_that_cannot_be_fids_become_a_column_and_rows_keep_their_order(geojson, tmp_path, ids):
    target = copy(geojson({"a": 1}, {"a": 2}, ids=ids), tmp_path / "out.gpkg")
    assert query(target, "SELECT id, a FROM out ORDER BY fid") == [(ids[0], 1), (ids[1], 2)]


def test_columns_named_like_the_formats_own_are_kept(geojson, tmp_path):
    rows = [{"fid": "x", "geom": 1, "geometry": 2, "id": 3}] * 2
    target = copy(geojson(*rows), tmp_path / "out.gpkg")
    assert query(target, "SELECT fid, geom, geometry, id FROM out") == [("x", 1, 2, 3)] * 2
    assert read_layer(target)["geometry"].tolist() == [2, 2]


def test_a_field_with_a_coded_domain_keeps_its_codes(geojson, tmp_path):
    source = copy(
        geojson({"use": 2}, {"use": None}, {"use": 9}, {"tags": [1]}), tmp_path / "in.gpkg"
    )
    with closing(sqlite3.connect(source)) as database:
        database.executescript(
            "INSERT INTO gpkg_data_columns (table_name, column_name, constraint_name)"
            " VALUES ('in', 'use', 'uses');"
            "INSERT INTO gpkg_data_column_constraints (constraint_name, constraint_type, value,"
            " description) VALUES ('uses', 'enum', '1', 'farm'), ('uses', 'enum', '2', 'wood');"
        )
    target = copy(source, tmp_path / "out.gpkg")
    assert query(target, "SELECT use FROM out") == [(2,), (None,), (9,), (None,)]


def test_shapefile_says_what_it_cannot_hold(geojson, tmp_path):
    row = {"größe_länge": 1, "größe_lücke": 2, "text": "é" * 200, "tags": [1], "zip": "007"}
    with pytest.warns(FileWarning) as notes:
        target = copy(geojson(row, {"zip": "010"}), tmp_path / "out.shp")
    message = str(notes[0].message)
    assert "'größe_länge' is named 'größe_l'" in message
    assert "'text' changed in row 0" in message
    assert "'tags' holds text for JSON" in message
    assert "zip" not in message
    assert list(next(iter(fiona.open(target))).properties.values())[:2] == [1, 2]


@pytest.mark.parametrize("ending", ["shp", "zip", "fgb"])
def test_plain_attributes_get_no_note(geojson, tmp_path, ending):
    rows = [{key: row[key] for key in ("zip", "count", "flag", "name")} for row in ROWS]
    target = copy(geojson(*rows), tmp_path / f"out.{ending}")
    assert [f["properties"] for f in features(copy(target, tmp_path / "back.geojson"))] == rows


def test_geoparquet_keeps_arrow_types_index_and_other_geometry_columns(tmp_path):
    boxes = [shapely.box(0, 0, 1, 1), shapely.box(2, 2, 3, 3)]
    frame = gpd.GeoDataFrame(
        {
            "shape": boxes,
            "small": pd.array([1, None], "UInt8"),
            "price": [Decimal("1.10"), None],
            "when": pd.to_datetime(["2024-01-01 00:00:00.000000001", None]).tz_localize("CET"),
            "kind": pd.Categorical(["a", "b"]),
            "centre": gpd.GeoSeries(shapely.centroid(boxes), crs=4326, index=["p", "q"]),
        },
        index=pd.Index(["p", "q"], name="key"),
        geometry="shape",
        crs=3857,
    )
    frame.to_parquet(source := tmp_path / "in.parquet")
    target = copy(source, tmp_path / "out.parquet")
    assert pq.read_table(target).equals(pq.read_table(source))
    pd.testing.assert_frame_equal(gpd.read_parquet(target), frame)


def test_geoparquet_bounding_boxes_follow_the_geometry(tmp_path):
    frame = gpd.GeoDataFrame(geometry=[shapely.box(0, 0, 1, 1)], crs=3857)
    frame.to_parquet(
        tmp_path / "in.parquet", write_covering_bbox=True, geometry_encoding="geoarrow"
    )
    layer = load(tmp_path / "in.parquet")
    layer.geometries[0] = shapely.box(5, 5, 6, 6)
    store(layer, tmp_path / "out.parquet")
    assert len(gpd.read_parquet(tmp_path / "out.parquet", bbox=(5, 5, 7, 7))) == 1


@pytest.mark.parametrize(
    ("column", "ending", "words"),
    [
        (pa.array([b"\0"]), "geojson", "Base64"),
        (pa.array([float("inf")]), "geojson", "infinity"),
        (pa.array([dt.datetime(2024, 1, 1, 0, 0, 0, 123456)]), "gpkg", "changed in row 0"),
        (pa.array([2**64 - 1], pa.uint64()), "gpkg", "text for integers"),
        (pa.array([dt.date(2024, 1, 1)]), "fgb", "date-times for dates"),
    ],
)
def test_other_formats_say_what_they_cannot_hold(tmp_path, column, ending, words):
    values = pd.arrays.ArrowExtensionArray(column)
    frame = gpd.GeoDataFrame({"v": values}, geometry=[shapely.box(0, 0, 1, 1)], crs=4326)
    with pytest.warns(FileWarning, match=words):
        write_layer(frame, tmp_path / f"out.{ending}")
