"""Nothing is lost, and nothing is half written."""

import os
import signal
import sqlite3
import sys
from contextlib import closing

import fiona
import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio import Affine

from nig_gis import InputError
from nig_gis.files import read_layer, write_layer
from nig_gis.files.geopackage import database
from nig_gis.files.staging import safe_name, staged, write_whole

ENDINGS = ["geojson", "geojsonl", "gpkg", "shp", "zip", "fgb", "parquet"]


def discs(count):
    centres = shapely.points([[n / 7, n / 9] for n in range(count)])
    return gpd.GeoDataFrame({"n": range(count)}, geometry=shapely.buffer(centres, 0.1), crs=4326)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_file_is_replaced_only_when_asked(tmp_path, ending):
    write_layer(discs(1), path := tmp_path / f"out.{ending}")
    path.chmod(0o600)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        write_layer(discs(2), path)
    assert contents(tmp_path) == before
    write_layer(discs(2), path, overwrite=True)
    assert len(read_layer(path)) == 2
    assert path.stat().st_mode & 0o777 == 0o600 or sys.platform == "win32"


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("short_by", [1, 3000, 100_000])
@pytest.mark.parametrize("ending", ["geojson", "gpkg", "shp", "fgb", "parquet"])
def test_a_write_that_runs_out_of_space_changes_nothing(tmp_path, ending, short_by, exists):
    resource = pytest.importorskip("resource")
    write_layer(discs(300), whole := tmp_path / f"out.{ending}")
    (folder := tmp_path / "small").mkdir()
    if exists:
        write_layer(discs(1), folder / whole.name)
    before = contents(folder)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (whole.stat().st_size - short_by, limits[1]))
    try:
        with pytest.raises((InputError, OSError)):
            write_layer(discs(300), folder / whole.name, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(folder) == before


def test_sidecars_of_the_replaced_file_go_with_it(tmp_path):
    write_layer(discs(1), tmp_path / "out.shp")
    (tmp_path / "out.qix").write_text("an index of the old shapes")
    (tmp_path / "out.qml").write_text("the user's style")
    write_layer(discs(2).set_crs(None, allow_override=True), tmp_path / "out.shp", overwrite=True)
    assert sorted(contents(tmp_path)) == ["out.cpg", "out.dbf", "out.qml", "out.shp", "out.shx"]


def test_a_file_with_a_sidecars_name_is_not_lost(tmp_path):
    for name in ("out.dbf", "other.prj"):
        (tmp_path / name).write_text("the user's own")
    for name in ("out.shp", "other.shp"):
        with pytest.raises(InputError, match="already exists"):
            write_layer(discs(1).set_crs(None, allow_override=True), tmp_path / name)
    assert contents(tmp_path) == dict.fromkeys(["out.dbf", "other.prj"], b"the user's own")


@pytest.mark.parametrize("step", range(6))
@pytest.mark.parametrize("trouble", ["failure", "interrupt"])
def test_trouble_between_renames_leaves_the_old_set_or_the_new(
    tmp_path, monkeypatch, step, trouble
):
    names = ["out.shp", "out.dbf", "out.shx"]
    for name in names:
        (tmp_path / name).write_text("old")
    steps, replace = iter(range(99)), os.replace

    def troubled(source, target):
        if next(steps) == step:
            if trouble == "failure":
                raise PermissionError("in use")
            signal.raise_signal(signal.SIGINT)
        replace(source, target)
        # A process killed here must not leave a main file with the other set's sidecars.
        present = {path.name: path.read_text() for path in tmp_path.glob("out.*")}
        assert "out.shp" not in present or [*present.values()] == [present["out.shp"]] * 3

    monkeypatch.setattr(os, "replace", troubled)
    with (
        pytest.raises((PermissionError, KeyboardInterrupt)),
        staged(tmp_path / "out.shp", overwrite=True) as temporary,
    ):
        for name in names:
            temporary.with_name(name).write_text("new")
    assert contents(tmp_path) == dict.fromkeys(names, b"old" if trouble == "failure" else b"new")


def test_a_geopackage_keeps_its_other_layers(tmp_path):
    path = tmp_path / "all.gpkg"
    write_layer(discs(1), path, layer="a")
    write_layer(discs(2), path, layer="b")
    with pytest.raises(InputError, match="--overwrite"):
        write_layer(discs(3), path, layer="A")
    write_layer(discs(3), path, layer="A", overwrite=True)
    write_layer(discs(4), path, layer='x"; DROP TABLE b; --')
    counts = {name.lower(): len(fiona.open(path, layer=name)) for name in fiona.listlayers(path)}
    assert counts == {"a": 3, "b": 2, 'x"; drop table b; --': 4}


def test_a_geopackage_keeps_its_raster_tiles(tmp_path):
    path = tmp_path / "tiles.gpkg"
    with rasterio.open(
        path, "w", "GPKG", 8, 8, 1, "EPSG:4326", Affine(1, 0, 10, 0, -1, 50), "uint8"
    ) as file:
        file.write(np.full((1, 8, 8), 9, "uint8"))
    write_layer(discs(2), path, layer="discs")
    assert len(read_layer(path)) == 2
    with rasterio.open(path) as file:
        assert (file.read(1) == 9).all()
    with pytest.raises(InputError):
        write_layer(discs(2), path, layer="tiles", overwrite=True)


def test_a_geopackage_that_is_open_elsewhere_keeps_edits_still_in_its_log(tmp_path):
    write_layer(discs(1), path := tmp_path / "all.gpkg", layer="a")
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.executescript("PRAGMA journal_mode=WAL; CREATE TABLE edits AS SELECT 7 AS n")
        write_layer(discs(2), path, layer="b")
        assert other.execute("SELECT count(*) FROM b").fetchone() == (2,)
    with closing(sqlite3.connect(path)) as later:
        assert later.execute("SELECT n FROM edits").fetchone() == (7,)
        assert later.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_a_locked_geopackage_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "SECONDS_TO_WAIT_FOR_LOCK", 0.05)
    write_layer(discs(1), path := tmp_path / "all.gpkg", layer="a")
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(InputError, match="locked by another program"):
            write_layer(discs(2), path, layer="b")
    assert fiona.listlayers(path) == ["a"]


@given(st.text(max_size=300) | st.sampled_from(["../x", "..", "/etc", "C:\\x", "NUL", "a\0", ""]))
def test_a_safe_name_is_one_plain_name(text):
    name = safe_name(text)
    assert not set(name) & set('/\\:*?"<>|\0')
    assert 0 < len(name.encode()) < 200
    assert not name.startswith(".")
    assert name.upper() != "NUL"


@pytest.mark.parametrize("ending", ["geojson", "shp", "zip", "fgb", "parquet"])
def test_what_replaces_a_file_is_on_the_disk_first_and_a_new_file_need_not_be(
    tmp_path, monkeypatch, ending
):
    flushed, fsync, replace = set(), os.fsync, os.replace

    def watched_fsync(descriptor):
        flushed.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    def watched_replace(source, target):
        if os.path.dirname(target) == str(tmp_path):
            arrived.append(os.stat(source).st_ino in flushed)
        replace(source, target)

    monkeypatch.setattr(os, "fsync", watched_fsync)
    write_layer(discs(1), path := tmp_path / f"out.{ending}", overwrite=True)
    assert not flushed
    arrived = []
    monkeypatch.setattr(os, "replace", watched_replace)
    write_layer(discs(2), path, overwrite=True)
    assert arrived == [True] * len(os.listdir(tmp_path))


@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_that_appears_during_the_write_is_not_replaced(tmp_path, monkeypatch, has_links):
    def pieces():
        (tmp_path / "out.json").write_text("another run's")
        yield b"ours"

    def as_on_a_memory_stick(source, target):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(os, "link", as_on_a_memory_stick)
    with pytest.raises(InputError, match="already exists"):
        write_whole(tmp_path / "out.json", pieces(), overwrite=False)
    write_whole(tmp_path / "new.json", [b"ours"], overwrite=False)
    assert contents(tmp_path) == {"out.json": b"another run's", "new.json": b"ours"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_a_failure_between_batches_is_itself_and_leaves_no_file(tmp_path, monkeypatch, failure):
    from nig_gis.files.ogr import writing

    def one_run(geometries):
        yield slice(0, 1)
        raise failure

    monkeypatch.setattr(writing, "row_runs", one_run)
    layer = gpd.GeoDataFrame(geometry=shapely.points([(0, 0), (1, 1)]), crs=32633)
    with pytest.raises(failure):
        write_layer(layer, tmp_path / "out.shp")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", ["gpkg", "shp", "fgb", "parquet", "geojson"])
def test_rows_keep_their_attributes_across_batches(tmp_path, ending):
    lines = shapely.linestrings(np.random.default_rng(0).random((9, 30_000, 2)))
    lines[4] = None
    names = [None if row % 4 == 0 else "é" * row for row in range(9)]
    columns = {"name": names, "odd": np.arange(9) % 2 == 1, "number": np.arange(9)}
    layer = gpd.GeoDataFrame(columns, geometry=lines, crs=32633)
    write_layer(layer, tmp_path / f"out.{ending}")
    assert read_layer(tmp_path / f"out.{ending}").to_wkb().to_dict() == layer.to_wkb().to_dict()
