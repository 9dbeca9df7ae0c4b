import csv
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
import rasterio
import shapely

from nig_gis import softmax_zones
from tests.zones.shapes import placed, plots
from tests.zones.test_commands import run

TEXTS = ["=1+1", "@SUM(A1)", "-2", 'Töölö, "x"\nnew', None, "\t+cmd"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layer, streets = plots()
    layer.assign(**{"=owner": TEXTS, "depth": -2}).to_file("plots.gpkg")
    streets.to_crs("EPSG:4326").to_file("streets.geojson")
    placed(shapely.Point(30, -2), shapely.Point(-1, 45), way=[0, 90], people=[3, 4]).to_file(
        "p.gpkg"
    )


def test_walls_to_a_layer_and_to_csv_whose_text_is_no_formula():
    said = run(
        "walls", "plots.gpkg", "--streets", "streets.geojson", "-o", "w.gpkg", "--plot", "w.png"
    )
    assert said.splitlines()[-1].startswith("24 walls, 14 of them shared and 5 fronts; 6 features")
    expected = softmax_zones(plots()[0], streets=plots()[1]).walls
    assert gpd.read_file("w.gpkg")["side"].tolist() == expected["side"].tolist()
    run("walls", "plots.gpkg", "-o", "w.csv")
    with open("w.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["'=owner"] for row in rows[::4]] == [
        "'=1+1",
        "'@SUM(A1)",
        "'-2",
        TEXTS[3],
        "",
        "'\t+cmd",
    ]
    assert (rows[0]["neighbour"], rows[0]["zone"], rows[0]["depth"]) == ("3", "", "-2")
    assert shapely.from_wkt([row["WKT"] for row in rows]).tolist() == expected.geometry.tolist()
    assert "already exists" in run("walls", "plots.gpkg", "-o", "w.csv", status=1)


def test_walls_in_a_batch():
    plots(road=True)[0].to_file("more.gpkg")
    run("walls", "plots.gpkg", "more.gpkg", "-o", "out", "--format", "csv", "-j", "1")
    assert [len(pd.read_csv(f"out/{name}.csv")) for name in ("plots", "more")] == [24, 30]
    assert "folder" in run("walls", "plots.gpkg", "more.gpkg", "-o", "all.csv", status=2)


def test_yards_as_a_raster_and_polygons_and_their_statistics():
    streets = "--streets", "streets.geojson"
    run("zones", "plots.gpkg", *streets, "--bands", "walls", "-o", "z.tif")
    assert "<F>High Street</F>" in Path("z.tif.aux.xml").read_text()
    run("zones", "plots.gpkg", *streets, "--by", "wall", "--side", "front", "-o", "fronts.gpkg")
    assert gpd.read_file("fronts.gpkg")["side"].tolist() == ["front"] * 5
    run("stats", "plots.gpkg", "z_probability.tif", "--band", 2, "--to", "walls", "-o", "s.csv")
    with rasterio.open("z_probability.tif") as raster:
        assert pd.read_csv("s.csv")["sum"].sum() == pytest.approx(raster.read(2).sum(), rel=1e-5)
    said = run("stats", "plots.gpkg", "p.gpkg", "--column", "people", "-o", "s.gpkg")
    assert "2 points, summing to 7," in said and "mean" in gpd.read_file("s.gpkg")


def test_classify_to_walls_and_features_alone():
    options = (
        "--to",
        "walls",
        "--accuracy",
        "3m",
        "--heading",
        "way",
        "--streets",
        "streets.geojson",
    )
    run("classify", "plots.gpkg", "p.gpkg", *options, "-o", "c.csv")
    assert pd.read_csv("c.csv")["street"].tolist() == ["High Street", "Lane"]
    run("classify", "plots.gpkg", "p.gpkg", "--per-feature", "--max-distance", 12, "-o", "c.gpkg")
    assert gpd.read_file("c.gpkg")["feature"].tolist() == [1, 0, 2, 3]
    run("zones", "plots.gpkg", "--per-feature", "--side", "S", "--within", 4, "-o", "strips.gpkg")
    assert gpd.read_file("strips.gpkg")["feature"].tolist() == list(range(6))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("walls plots.gpkg --streets p.gpkg -o w.csv", "no lines"),
        ("walls plots.gpkg -o w.txt", "no vector format"),
        ("walls plots.gpkg -o w.gpkg --format csv", "end it in .csv"),
        (
            "walls plots.gpkg --streets streets.geojson -o streets.geojson --overwrite",
            "is an input",
        ),
        ("stats plots.gpkg p.gpkg -o p.gpkg --overwrite", "is an input"),
        ("stats plots.gpkg missing.tif -o s.csv", "does not exist"),
        ("stats plots.gpkg plots.gpkg -o s.csv", "single points"),
        ("classify plots.gpkg p.gpkg --accuracy 3 -o c.csv", "--to walls"),
    ],
)
def test_failures_are_one_line_and_change_nothing(arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(*arguments.split(), status=1).splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
