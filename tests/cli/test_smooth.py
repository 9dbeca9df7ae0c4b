import json
import os
import subprocess
import sys
from pathlib import Path

import fiona
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.features
import shapely
from geopandas.testing import assert_geodataframe_equal

import nig_gis
from nig_gis.files import read_layer


def same_shapes(a, b):
    return shapely.equals_exact(np.array(a.geometry), np.array(b.geometry), 0, normalize=True).all()


@pytest.mark.parametrize("crs", [32633, 4326])
@pytest.mark.parametrize("ending", ["geojson", "geojsonl", "gpkg", "shp", "zip", "fgb", "parquet"])
def test_the_file_holds_the_librarys_result_to_the_last_digit(run, blocks, ending, crs):
    gpd.read_file(blocks).to_crs(crs).to_file("in.gpkg")
    result = run("smooth", "in.gpkg", "-o", f"out.{ending}", "--tolerance", "10m")
    back = (gpd.read_parquet if ending == "parquet" else gpd.read_file)(f"out.{ending}")
    curves = nig_gis.fit_curves(gpd.read_file("in.gpkg"), tolerance="10m")
    assert same_shapes(back, curves.to_layer())
    assert back.is_valid.all()
    assert shapely.coverage_is_valid(back.geometry)
    assert result.stderr.splitlines()[-1] == curves.summary()


@pytest.mark.parametrize(
    ("words", "fitting", "density"),
    [
        (["--tolerance", "20 ft"], {"tolerance": "20 ft"}, {}),
        (["--no-preserve-area"], {"preserve_area": False}, {}),
        (["--keep-corners"], {"keep_corners": True}, {}),
        (["--network", "circle"], {"network": "circle"}, {}),
        (["--deviation", "0.01"], {}, {"deviation": 0.01}),
        (["--spacing", "1m"], {}, {"spacing": "1m"}),
        (["--precision", "0.5"], {}, {"precision": 0.5}),
    ],
)
def test_options_mean_what_they_mean_in_python(run, cases, words, fitting, density):
    layer = pd.concat([gpd.read_file(p) for p in sorted(cases.glob("0[67]*"))], ignore_index=True)
    layer.geometry = [*layer.geometry[:2], *layer.geometry[2:].translate(9000, 0)]
    layer.to_file("in.gpkg", promote_to_multi=False)
    run("smooth", "in.gpkg", "-o", "out.gpkg", "--tolerance", 10, *words)
    expected = nig_gis.fit_curves(layer, **{"tolerance": 10} | fitting).to_layer(**density)
    assert same_shapes(gpd.read_file("out.gpkg"), expected)
    assert not same_shapes(expected, nig_gis.smooth(layer, tolerance=10))


def test_lock_and_along_in_other_files_and_crss(run, blocks):
    layer = gpd.read_file(blocks)
    road = gpd.GeoDataFrame(geometry=[layer.geometry[0].intersection(layer.geometry[1])], crs=32633)
    road.to_file("base.gpkg", layer="road")
    layer.to_file("base.gpkg", layer="other")
    near_edge = shapely.points(shapely.get_coordinates(layer.geometry[2].buffer(-0.2)))
    wells = gpd.GeoDataFrame({"code": "007"}, range(len(near_edge)), geometry=near_edge, crs=32633)
    wells.to_crs(4326).to_file("wells.geojson")
    run("smooth", blocks, "-o", "out.gpkg", "--lock", "base.gpkg::road", "--along", "wells.geojson")
    smoothed, moved = gpd.read_file("out.gpkg"), gpd.read_file("out_wells.gpkg")
    assert smoothed.geometry[0].boundary.buffer(1e-6).covers(road.geometry[0])
    assert not wells.within(smoothed.geometry[2]).all()
    assert moved.to_crs(32633).within(smoothed.geometry[2]).all()
    assert (moved.crs, set(moved["code"])) == (4326, {"007"})
    run("smooth", blocks, "-o", "b.gpkg", "--along", "wells.geojson", "--along-output", "w.fgb")
    assert len(gpd.read_file("w.fgb")) == len(wells)
    refused = run("smooth", blocks, "-o", "c.gpkg", "--lock", "base.gpkg", status=1)
    assert "(road, other): choose one with FILE::LAYER" in refused.stderr


def test_variants_report_curves_and_picture(run, blocks):
    options = ["--variants", 2, "--sigma", "2m", "--correlation-length", 50, "--seed", 7]
    options += ["--feature-report", "rows.csv", "--save-curves", "fit.npz", "--plot", "look.png"]
    run("smooth", blocks, "-o", "out.geojson", *options)
    curves = nig_gis.load_curves("fit.npz")
    assert_geodataframe_equal(curves.to_layer(), read_layer("out.geojson"), check_dtype=False)
    variants = [gpd.read_file(f"out_variant_{number}.geojson") for number in (1, 2)]
    assert same_shapes(variants[1], curves.perturb("2m", correlation_length=50, seed=8).to_layer())
    assert not same_shapes(*variants)
    assert all(shapely.coverage_is_valid(variant.geometry) for variant in variants)
    rows = pd.read_csv("rows.csv", index_col="row")
    assert rows["vertices_out"].tolist() == curves.to_layer().count_coordinates().tolist()
    assert Path("look.png").read_bytes().startswith(b"\x89PNG")


def test_mixed_rows_come_back_in_order_and_the_repair_is_reported(run, cases):
    source = cases / "12_mixed_rows.gpkg"
    result = run("smooth", source, "-o", "out.gpkg", "--tolerance", "10m")
    with fiona.open(source) as before, fiona.open("out.gpkg") as after:
        assert after.schema["properties"] == before.schema["properties"]
        assert [dict(f.properties) for f in after] == [dict(f.properties) for f in before]
    old, new = gpd.read_file(source).geometry, gpd.read_file("out.gpkg").geometry
    assert new[1] is None
    assert new[2].is_empty
    assert new[3].area == pytest.approx(old[3].buffer(0).area * 2, rel=1e-3)
    assert shapely.get_coordinates(new[4], include_z=True)[:, 2] == pytest.approx(12)
    assert "Note: row 3: repaired" in result.stderr
    filtered = run("smooth", source, "-o", "one.gpkg", "--filter", "name = 'bowtie'")
    assert "Note: row 3: repaired" in filtered.stderr
    assert [feature.id for feature in fiona.open("one.gpkg")] == ["4"]
    assert "row 3" in run("smooth", source, "-o", "no.gpkg", "--invalid", "error", status=1).stderr


@pytest.fixture(params=["invented", pytest.param("real", marks=pytest.mark.slow)])
def partly_invalid(request):
    if request.param == "real":
        real = gpd.read_file(request.getfixturevalue("real_data") / "buildings_geneva.gpkg")
        return real[~real.is_valid | (real.index < 50)]
    bow_tie = shapely.Polygon([(20, 0), (30, 9), (30, 0), (20, 9)])
    flat = shapely.Polygon([(40, 0), (50, 0), (45, 0)])
    rows = shapely.multipolygons([[shapely.box(0, 0, 10, 9)], [bow_tie], [flat]])
    return gpd.GeoSeries(rows, crs=32633)


@pytest.mark.filterwarnings("ignore:Geometry is in a geographic CRS")
def test_invalid_rows_are_repaired_or_passed_through(run, partly_invalid):
    partly_invalid.to_file("in.gpkg")
    run("smooth", "in.gpkg", "-o", "out.gpkg", "--report", "r.json")
    old, new = gpd.read_file("in.gpkg"), gpd.read_file("out.gpkg")
    repairs = json.loads(Path("r.json").read_text())[0]["repairs"]
    assert [int(row) for row in repairs] == old.index[~old.is_valid].tolist()
    flat = old.make_valid().area == 0
    assert 0 < flat.sum() < len(repairs)
    assert same_shapes(new[flat], old[flat])
    assert new[~flat].is_valid.all()
    assert (new.area >= 0.999 * old.make_valid().area).all()


def test_a_class_raster_is_smoothed_in_one_step(run, sample_data):
    run("smooth", sample_data / "land_classes.tif", "-o", "out.gpkg")
    smoothed = gpd.read_file("out.gpkg")
    with rasterio.open(sample_data / "land_classes.tif") as raster:
        cells = raster.read(1, masked=True).astype(int).filled(-1)
        shapes = zip(smoothed.geometry, smoothed["class"], strict=True)
        again = rasterio.features.rasterize(shapes, cells.shape, -1, transform=raster.transform)
        assert smoothed.crs == raster.crs
    assert (again != cells).mean() < 1e-3
    assert same_shapes(smoothed, nig_gis.smooth(read_layer(sample_data / "land_classes.tif")))


def test_one_layer_is_replaced_inside_its_own_geopackage(run, cases):
    Path("all.gpkg").write_bytes((cases / "11_units.gpkg").read_bytes())
    names = fiona.listlayers("all.gpkg")
    assert ", ".join(names) in run("smooth", "all.gpkg", "-o", "out.gpkg", status=1).stderr
    run("smooth", "all.gpkg", "--layer", names[0], "-o", "all.gpkg", status=1)
    run("smooth", "all.gpkg", "--layer", names[0], "-o", "all.gpkg", "--output-layer", "new")
    run("smooth", "all.gpkg", "--layer", names[0], "-o", "all.gpkg", "--overwrite")
    assert sorted(fiona.listlayers("all.gpkg")) == sorted([*names, "new"])
    assert same_shapes(*(gpd.read_file("all.gpkg", layer=name) for name in (names[0], "new")))
    for name in names[1:]:
        assert same_shapes(
            *(gpd.read_file(p, layer=name) for p in ("all.gpkg", cases / "11_units.gpkg"))
        )


def test_pipelines(run, blocks):
    run("smooth", blocks, "-o", "out.geojson")
    expected = json.loads(Path("out.geojson").read_text())
    assert json.loads(run("smooth", "-", input=blocks.read_bytes()).stdout) == expected
    assert json.loads(run("smooth", blocks, "-o", "-").stdout) == expected
    lines = "".join(f"{json.dumps(f)}\n" for f in json.loads(blocks.read_text())["features"])
    printed = run("smooth", "-", "--crs", "EPSG:32633", input=lines).stdout.splitlines()
    assert [json.loads(line)["geometry"] for line in printed] == [
        feature["geometry"] for feature in expected["features"]
    ]
    assert os.listdir() == ["out.geojson"]


@pytest.mark.parametrize("engine", ["pyogrio", "fiona"])
def test_either_engine_and_an_open_collection_give_the_files_result(run, blocks, engine):
    run("smooth", blocks, "-o", "out.gpkg")
    expected = gpd.read_file("out.gpkg", engine=engine)
    assert same_shapes(nig_gis.smooth(gpd.read_file(blocks, engine=engine)), expected)
    with fiona.open(blocks) as collection:
        assert_geodataframe_equal(nig_gis.smooth(collection), expected, check_dtype=False)


def polygon_with(number):
    ring = f"[[0, 0], [1, 0], [1, {number}], [0, 1], [0, 0]]"
    good = shapely.to_geojson(shapely.box(5, 5, 6, 6))
    return f'{good}\n{{"type": "Polygon", "coordinates": [{ring}]}}'


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (None, [], "in.geojson does not exist"),
        ('{"type": "Point", "coordinates": [1, 2]}', [], "points"),
        ('{"type": "FeatureCollection", "features": []}', [], "empty"),
        (polygon_with(1), ["--tolerance", "-1"], "positive"),
        (polygon_with(1), ["--tolerance", "1,5"], "must be a number"),
        (polygon_with(1), ["--plot", "look.txt"], "must end in"),
        (polygon_with(1), ["--format", "shp"], "end it in .shp"),
        (polygon_with(5e6), [], "--crs"),
        *[(polygon_with(n), [], "in row 1") for n in ("NaN", "-Infinity", "null", "1e999")],
    ],
)
def test_bad_input_gets_one_sentence(run, content, options, words):
    if content is not None:
        Path("in.geojson").write_text(content)
    (line,) = run("smooth", "in.geojson", "-o", "out.gpkg", *options, status=1).stderr.splitlines()
    assert line.startswith("Error: ")
    assert words in line
    assert set(os.listdir()) <= {"in.geojson"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "nig_gis", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.split("|")[-1].strip() for line in lines}


def test_only_the_libraries_that_a_path_needs_are_imported(blocks):
    assert not imported_by("--help") & {"numpy", "shapely", "pyproj"}
    heavy = {"pandas", "pyarrow", "pyogrio", "rasterio", "matplotlib", "torch"}
    assert not imported_by("smooth", blocks, "-o", "out.geojson") & heavy
