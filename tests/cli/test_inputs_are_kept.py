"""No command destroys what it read, even with --overwrite."""

import os
import shlex
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import fiona
import geopandas as gpd
import numpy as np
import pytest
import rasterio

from nig_gis.curves import api


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def inputs(blocks, copies):
    layer = gpd.read_file(blocks).assign(n=range(3))
    points = layer.set_geometry(layer.representative_point()).assign(name=["a", "b", "c"])
    copies("a.geojson", "many/a.geojson", "many/b.geojson", "many/c.geojson")
    for name in ("a.gpkg", "a.shp", "a.fgb", "out_region.gpkg"):
        layer.to_file(name)
    layer.to_parquet("a.parquet")
    for name in ("p.geojson", "p.gpkg", "out_variant_1.fgb"):
        points.to_file(name)
    grid = rasterio.Affine(10, 0, layer.total_bounds[0], 0, -10, layer.total_bounds[3])
    with rasterio.open("grid.tif", "w", "GTiff", 20, 20, 1, layer.crs, grid, "uint8") as raster:
        raster.write(np.ones((1, 20, 20), "uint8"))
    return layer


@pytest.mark.parametrize(
    "command",
    [
        "smooth a.geojson --lock p.geojson -o p.geojson",
        "smooth a.geojson --lock p.gpkg -o p.gpkg",
        "smooth a.geojson --along p.gpkg -o p.gpkg --along-output w.gpkg",
        "smooth a.geojson --along p.gpkg --lock a.fgb -o out.gpkg --along-output a.fgb",
        "smooth a.geojson --lock out_variant_1.fgb --variants 1 -o out.fgb",
        "smooth a.geojson --lock p.geojson -o out.gpkg --feature-report p.geojson",
        "smooth a.shp -o out.gpkg --save-curves a.dbf",
        "smooth many --lock p.geojson -o out --report p.geojson --jobs 2",
        *(f"smooth a.{e} --filter n=1 -o a.{e}" for e in ("gpkg", "shp", "fgb", "parquet")),
        "smooth a.geojson --filter 1=1 -o a.geojson",
        "zones a.gpkg -o a.gpkg",
        "zones a.geojson --like grid.tif -o grid.tif",
        "zones a.geojson --names p.gpkg -o p.gpkg",
        "zones a.geojson --names p.geojson -o out.gpkg --report p.geojson",
        "classify a.gpkg p.geojson -o a.gpkg",
        "classify a.gpkg p.geojson -o p.geojson",
        "walls a.gpkg -o a.gpkg",
        "stats a.gpkg grid.tif -o a.gpkg",
        "locate out_region.gpkg --where 'inside 0' -o out.tif",
        "locate a.gpkg --where 'inside 0' --prior grid.tif -o grid.tif",
    ],
)
def test_an_output_never_replaces_an_input(run, inputs, command):
    before = contents()
    result = run(*shlex.split(command), "--overwrite", status=2 if "--report" in command else 1)
    assert "is an input" in result.stderr.splitlines()[-1]
    assert contents() == before


def test_a_batch_spares_its_lock_in_every_task(run, inputs):
    os.mkdir("out")
    shutil.copy("p.geojson", "out/c.geojson")
    options = ["--lock", "out/c.geojson", "--overwrite", "--jobs", 1]
    assert "2 done, 1 failed" in run("smooth", "many", "-o", "out", *options, status=1).stderr
    assert Path("out/c.geojson").read_bytes() == Path("p.geojson").read_bytes()


def test_the_file_behind_a_virtual_layer_is_an_input(run, inputs):
    source = '<SrcDataSource relativeToVRT="1">../a.fgb</SrcDataSource>'
    layer = f'<OGRVRTDataSource><OGRVRTLayer name="a">{source}</OGRVRTLayer></OGRVRTDataSource>'
    Path("many/a.vrt").write_text(layer)
    before = contents()
    assert (
        "is an input" in run("walls", "many/a.vrt", "-o", "a.fgb", "--overwrite", status=1).stderr
    )
    assert contents() == before


@pytest.mark.skipif(os.name == "nt", reason="Windows lets few users make symbolic links")
def test_an_input_is_known_under_any_name(run, inputs):
    os.symlink("p.gpkg", "link.gpkg")
    os.symlink(".", "here")
    for target in ("link.gpkg", "here/p.gpkg"):
        options = ["--lock", "p.gpkg", "--output-layer", "P", "--overwrite"]
        assert "is an input" in run("smooth", "a.shp", "-o", target, *options, status=1).stderr


@pytest.mark.parametrize("ending", ["geojson", "gpkg", "shp", "fgb", "parquet"])
def test_whole_layers_may_be_smoothed_in_place(run, inputs, ending):
    name, before = f"a.{ending}", gpd.read_file("p.gpkg")
    carried = ["--along", "p.gpkg", "--along-output", "p.gpkg"]
    run("smooth", name, "-o", name, *carried, "--overwrite")
    smoothed = (gpd.read_parquet if ending == "parquet" else gpd.read_file)(name)
    assert len(smoothed) == 3
    assert smoothed.length.sum() < 0.95 * inputs.length.sum()
    assert gpd.read_file("p.gpkg")["name"].equals(before["name"])


def test_other_layers_of_an_input_geopackage_may_be_written(run, inputs):
    options = ["--filter", "n = 1", "--output-layer", "one", "--overwrite"]
    for _ in range(2):
        run("smooth", "a.gpkg", "--layer", "a", "-o", "a.gpkg", *options)
    assert [len(gpd.read_file("a.gpkg", layer=name)) for name in ("a", "one")] == [3, 1]


@pytest.mark.parametrize("target", ["some", "a"])
def test_neither_a_view_nor_the_table_behind_it_is_replaced(run, inputs, target):
    with closing(sqlite3.connect("a.gpkg")) as database:
        database.executescript(
            """CREATE VIEW some AS SELECT * FROM a WHERE n > 0;
            INSERT INTO gpkg_contents (table_name, data_type) VALUES ('some', 'features');
            INSERT INTO gpkg_geometry_columns VALUES ('some', 'geom', 'POLYGON', 32633, 0, 0);"""
        )
    command = ["smooth", "a.gpkg", "--layer", "some", "-o", "a.gpkg", "--overwrite"]
    assert "is an input" in run(*command, "--output-layer", target, status=1).stderr
    run(*command, "--output-layer", "smoothed")
    assert [len(gpd.read_file("a.gpkg", layer=name)) for name in ("a", "smoothed")] == [3, 2]


@pytest.mark.parametrize("extra", [None, "licence.txt", "b.shp"])
def test_a_zip_is_replaced_only_if_the_layer_is_all_that_it_holds(run, inputs, extra):
    with zipfile.ZipFile("a.zip", "w") as archive:
        for ending in ("shp", "shx", "dbf", "prj"):
            archive.write(f"a.{ending}")
        if extra:
            archive.write("a.shp", extra)
    before = contents()
    run("smooth", "a.zip", "--layer", "a", "-o", "a.zip", "--overwrite", status=int(bool(extra)))
    assert (contents() == before) == bool(extra)


@pytest.mark.parametrize("name", ["a.geojson", "a.shp", "a.gpkg"])
def test_an_edit_that_is_saved_during_a_run_in_place_is_kept(run, inputs, monkeypatch, name):
    job_of = api.job_of

    def while_another_program_saves(*arguments, **options):
        inputs.set_geometry(inputs.translate(1, 0))[:2].to_file(name)
        return job_of(*arguments, **options)

    monkeypatch.setattr(api, "job_of", while_another_program_saves)
    assert "was edited" in run("smooth", name, "-o", name, "--overwrite", status=1).stderr
    assert len(gpd.read_file(name)) == 2


@pytest.mark.slow
@pytest.mark.parametrize("exists", [False, True])
def test_runs_that_add_layers_to_one_geopackage_at_once_all_arrive(start, run, blocks, exists):
    run("smooth", blocks, "-o", "all.gpkg" if exists else "warm.gpkg", "--output-layer", "first")
    names = ["a", "b", "c", "d"]
    runs = [
        start("smooth", blocks, "-o", "all.gpkg", "--output-layer", name, "--overwrite")
        for name in names
    ]
    said = [process.communicate(timeout=300)[1] for process in runs]
    assert [process.returncode for process in runs] == [0] * 4, said
    assert sorted(fiona.listlayers("all.gpkg")) == names + ["first"] * exists
    assert {len(gpd.read_file("all.gpkg", layer=name)) for name in names} == {3}
