"""What a GeoPackage says about its layers stays, and so does what others write into it."""

import os
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import geopandas as gpd
import pyogrio
import pytest
import shapely

from nig_gis import InputError
from nig_gis.files import read_layer, write_layer
from nig_gis.files.access import load, store
from nig_gis.files.ogr import writing

LICENCE = "<metadata><licence>Anyone may use this.</licence></metadata>"
DESCRIBED = f"""
ALTER TABLE fields ADD COLUMN crop INTEGER NOT NULL DEFAULT 1 CHECK (crop < 9);
ALTER TABLE fields ADD COLUMN slope REAL;
CREATE INDEX by_crop ON fields (crop);
CREATE TABLE changes (fid INTEGER REFERENCES fields);
CREATE TRIGGER logged AFTER DELETE ON fields BEGIN INSERT INTO changes VALUES (OLD.fid); END;
UPDATE gpkg_contents SET identifier = 'Fields of 2020', description = 'From a survey';
CREATE TABLE gpkg_data_columns (table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT,
  title TEXT, description TEXT, mime_type TEXT, constraint_name TEXT,
  PRIMARY KEY (table_name, column_name));
CREATE TABLE gpkg_data_column_constraints (constraint_name TEXT NOT NULL,
  constraint_type TEXT NOT NULL, value TEXT, min NUMERIC, min_is_inclusive BOOLEAN, max NUMERIC,
  max_is_inclusive BOOLEAN, description TEXT);
INSERT INTO gpkg_data_columns VALUES ('fields', 'crop', 'Crop', NULL, 'What grows', NULL, 'crops'),
  ('fields', 'slope', NULL, NULL, NULL, NULL, 'angles');
INSERT INTO gpkg_data_column_constraints VALUES
  ('crops', 'enum', '1', NULL, NULL, NULL, NULL, 'wheat'),
  ('crops', 'enum', '2', NULL, NULL, NULL, NULL, 'rye'),
  ('angles', 'range', NULL, 0, 1, 90, 0, 'In degrees');
INSERT INTO gpkg_metadata VALUES (70, 'dataset', 'urn:test', 'text/xml', '{LICENCE}');
INSERT INTO gpkg_metadata_reference (reference_scope, md_file_id) VALUES ('geopackage', 70);
"""


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def execute(path, script):
    with closing(sqlite3.connect(path, timeout=300)) as database:
        database.executescript(script)


def boxes(count, crs=32633):
    shapes = [shapely.box(20 * n, 0, 20 * n + 9, 9) for n in range(count)]
    return gpd.GeoDataFrame({"n": range(count)}, geometry=shapes, crs=crs)


@pytest.fixture
def fields(tmp_path):
    layer = boxes(3).assign(fid=[4, 7, 9])
    layer.to_file(path := tmp_path / "fields.gpkg", layer_metadata={"SOURCE": "A survey"})
    execute(path, DESCRIBED)
    return path


def description(path, layer):
    own = f"table_name = '{layer}'"
    return [
        query(path, f"SELECT identifier, description FROM gpkg_contents WHERE {own}"),
        query(path, f"SELECT name FROM pragma_table_info('{layer}') WHERE \"notnull\" ORDER BY 1"),
        query(
            path,
            "SELECT column_name, name, c.description, value, min, max, max_is_inclusive,"
            " d.description FROM gpkg_data_columns c JOIN gpkg_data_column_constraints d"
            f" USING (constraint_name) WHERE {own} ORDER BY 1, 4",
        ),
        query(
            path,
            "SELECT md_standard_uri, metadata FROM gpkg_metadata JOIN gpkg_metadata_reference"
            f" ON id = md_file_id WHERE table_name IS NULL OR {own} ORDER BY 1",
        ),
        pyogrio.read_info(path, layer=layer)["layer_metadata"]["SOURCE"],
    ]


@pytest.mark.parametrize("through", ["layer", "frame"])
@pytest.mark.parametrize("target", ["new.gpkg", "shared.gpkg", "fields.gpkg"])
def test_domains_constraints_description_and_metadata_stay(fields, tmp_path, target, through):
    boxes(1).to_file(tmp_path / "shared.gpkg", layer="other")
    expected = description(fields, "fields")
    assert (len(expected[2]), expected[3][-1]) == (3, ("urn:test", LICENCE))
    for _ in range(2):
        if through == "frame":
            write_layer(read_layer(fields), tmp_path / target, layer="fields", overwrite=True)
        else:
            store(load(fields), tmp_path / target, name="fields", overwrite=True)
    assert description(tmp_path / target, "fields") == expected
    assert query(tmp_path / target, "PRAGMA integrity_check") == [("ok",)]
    file_wide = "SELECT count(*) FROM gpkg_metadata_reference WHERE table_name IS NULL"
    assert query(tmp_path / target, file_wide) == [(target != "shared.gpkg",)]


def test_a_domain_does_not_replace_another_of_its_name(fields, tmp_path):
    store(load(fields), target := tmp_path / "both.gpkg", name="first")
    first = description(target, "first")
    execute(fields, "UPDATE gpkg_data_column_constraints SET description = 'oats' WHERE value = 2")
    store(load(fields), target, name="second")
    assert description(target, "first") == first
    assert description(target, "second")[2] == description(fields, "fields")[2] != first[2]


def test_constraints_that_a_script_has_broken_are_left_out(tmp_path):
    boxes(2).to_file(path := tmp_path / "in.gpkg")
    execute(path, 'ALTER TABLE "in" ADD COLUMN k INTEGER NOT NULL DEFAULT 1')
    execute(path, 'CREATE UNIQUE INDEX one_of_each ON "in" (n)')
    frame = read_layer(path).iloc[[0, 0]].assign(k=[1.5, None])
    write_layer(frame, tmp_path / "out.gpkg")
    assert query(tmp_path / "out.gpkg", "SELECT n, k FROM out") == [(0, 1.5), (0, None)]


def test_flatgeobuf_keeps_its_metadata(tmp_path):
    items = {"TITLE": "Fields", "LICENCE": "Anyone may use this."}
    boxes(2).to_file(tmp_path / "in.fgb", layer_metadata=items)
    for name in ("out.fgb", "out.gpkg"):
        store(load(tmp_path / "in.fgb"), tmp_path / name)
        assert pyogrio.read_info(tmp_path / name)["layer_metadata"] == items


@pytest.mark.parametrize("kind", ["POLYGON", "MULTIPOLYGON"])
def test_in_place_only_the_geometry_changes(fields, kind):
    schema = "SELECT name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%' ORDER BY 1"
    before, original = query(fields, schema), load(fields)
    described = description(fields, "fields")
    moved = shapely.transform(original.geometries, lambda xy: xy + 1000)
    if kind == "MULTIPOLYGON":
        moved[1] = shapely.MultiPolygon([moved[1], shapely.box(900, 900, 901, 901)])
    execute(fields, "PRAGMA journal_mode = WAL")
    with closing(sqlite3.connect(fields)) as open_elsewhere:
        open_elsewhere.execute("SELECT * FROM fields").fetchall()
        store(replace(original, geometries=moved), fields, overwrite=True, original=original)
        types = open_elsewhere.execute("SELECT geometry_type_name FROM gpkg_geometry_columns")
        assert types.fetchall() == [(kind,)]
    retyped = [(name, sql.replace('"geom" POLYGON', f'"geom" {kind}')) for name, sql in before]
    assert query(fields, schema) == retyped
    assert description(fields, "fields") == described
    assert query(fields, "PRAGMA integrity_check") == [("ok",)]
    found = gpd.read_file(fields, layer="fields", bbox=(1021, 1001, 1022, 1002), fid_as_index=True)
    assert found.index.tolist() == [7]
    assert found.geometry[7].equals(moved[1])
    assert pyogrio.read_info(fields, layer="fields")["total_bounds"][2:] == (1049, 1009)


def test_an_edit_that_is_saved_while_a_layer_is_written_is_not_lost(tmp_path, monkeypatch):
    write_layer(boxes(1), path := tmp_path / "all.gpkg", layer="a")
    editor = threading.Thread(target=execute, args=(path, "CREATE TABLE edits AS SELECT 7"))
    write = writing._write

    def while_another_program_saves(*arguments):
        editor.start()
        editor.join(0.3)
        write(*arguments)

    monkeypatch.setattr(writing, "_write", while_another_program_saves)
    write_layer(boxes(2), path, layer="b")
    editor.join()
    assert query(path, "SELECT *, (SELECT count(*) FROM b) FROM edits") == [(7, 2)]


def test_a_geopackage_that_appears_while_a_layer_is_written_takes_it(tmp_path, monkeypatch):
    path, write = tmp_path / "all.gpkg", writing._write

    def while_another_run_finishes(*arguments):
        if not path.exists():
            boxes(1).to_file(path, layer="a")
        write(*arguments)

    monkeypatch.setattr(writing, "_write", while_another_run_finishes)
    write_layer(boxes(2), path, layer="b", overwrite=True)
    assert [len(gpd.read_file(path, layer=name)) for name in "ab"] == [1, 2]
    assert os.listdir(tmp_path) == ["all.gpkg"]


def test_a_replaced_layer_leaves_nothing_behind_and_its_index_works(tmp_path):
    boxes(5, 3857).rename_geometry("shape").to_file(
        path := tmp_path / "all.gpkg", layer="a", GEOMETRY_NAME="shape"
    )
    write_layer(boxes(1), path, layer="b")
    write_layer(boxes(3, 2263), path, layer="A", overwrite=True)
    assert not query(path, "SELECT name FROM sqlite_master WHERE name LIKE '%shape%'")
    found = gpd.read_file(path, layer="a", bbox=(21, 1, 22, 2))
    assert (found["n"].tolist(), found.crs) == ([1], 2263)
    boxes(1, 2263).to_file(path, layer="a", mode="a")
    assert len(gpd.read_file(path, layer="a", bbox=(1, 1, 2, 2))) == 2
    assert pyogrio.read_info(path, layer="a")["features"] == 4


@pytest.mark.parametrize("srs_id", [0, -1])
def test_an_undefined_srs_is_no_crs(tmp_path, srs_id):
    boxes(9).to_file(path := tmp_path / "in.gpkg")
    for table in ("gpkg_contents", "gpkg_geometry_columns"):
        execute(path, f"UPDATE {table} SET srs_id = {srs_id}")
    assert read_layer(path).crs is None
    original = load(path, crs="EPSG:2263")
    store(original, path, overwrite=True, original=original)
    assert gpd.read_file(path).crs == 2263


def test_a_geopackage_without_layers_is_named_for_what_it_is(tmp_path):
    pyogrio.write_dataframe(boxes(2)[["n"]], path := tmp_path / "table.gpkg")
    with pytest.raises(InputError, match="holds no layer with geometry"):
        read_layer(path)
