"""What `--filter` leaves out is locked, so that the result fits back into its layer."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
import shapely

from nig_gis.files import read_layer, write_layer

WHERE = "class < 4"


@pytest.fixture
def classes(sample_data):
    return read_layer(sample_data / "land_classes.tif")


def misfit(path, classes):
    """The area by which the smoothed rows overlap the others, or leave a gap."""
    smoothed, taken = read_layer(path), classes["class"] < 4
    assert smoothed["class"].tolist() == classes["class"][taken].tolist()
    assert smoothed.length.sum() < 0.92 * classes[taken].length.sum()
    others, ours = classes[~taken].union_all(), smoothed.union_all()
    bare = classes.union_all().buffer(-200) - others - ours
    return (ours & others).area + bare.area


@pytest.mark.parametrize("ending", ["gpkg", "shp.zip", "fgb", "geojson", "topojson", "parquet"])
def test_the_result_fits_the_rows_left_out(run, classes, ending):
    write_layer(classes, source := f"in.{ending}")
    assert "stay put" in run("smooth", source, "-o", "out.gpkg", "--filter", WHERE).stderr
    assert misfit("out.gpkg", classes) < 1e-3


@pytest.mark.parametrize("mode", ["raster", "mosaic", "stdin", "batch", "partitions"])
def test_in_every_mode_unless_told_otherwise(run, classes, sample_data, mode):
    write_layer(classes, "in.geojson")
    raster, target, text = sample_data / "land_classes.tif", "out.parquet", None
    arguments = {
        "raster": [raster, "-o", target],
        "mosaic": [raster, "--mosaic", "-o", target, "--precision", 1],
        "stdin": ["-", "-o", target],
        "batch": ["*.geojson", "-o", "out", "--jobs", 1],
        "partitions": ["in.parquet", "-o", target],
    }[mode]
    if mode == "stdin":
        text = Path("in.geojson").read_text()
    elif mode == "batch":
        target = "out/in.geojson"
    elif mode == "partitions":
        pytest.importorskip("dask_geopandas").from_geopandas(classes, 3).to_parquet("in.parquet")
    command = ["smooth", *arguments, "--filter", WHERE, "--overwrite"]
    run(*command, input=text)
    assert misfit(target, classes) < 1e-3
    assert "stay put" not in run(*command, "--no-lock-neighbours", input=text).stderr
    assert misfit(target, classes) > 1e5


@pytest.mark.parametrize("source", ["in.gpkg", "in.parquet"])
def test_no_curve_crosses_a_row_that_it_does_not_touch(run, source):
    near = [shapely.box(10.05, 2, 12, 8), shapely.LineString([(2, -0.05), (8, -0.05)])]
    bowtie = shapely.Polygon([(-4, 0), (-2, 9), (-2, 0), (-4, 9)])
    unusable = [bowtie, None, shapely.LineString([(0, 12), (5, 12), (np.inf, 12)])]
    shapes = [shapely.box(0, 0, 10, 10), *near, *unusable]
    write_layer(gpd.GeoDataFrame({"n": range(6)}, geometry=shapes, crs=32633), source)
    for option, crossed in ("--lock-neighbours", False), ("--no-lock-neighbours", True):
        options = ["--filter", "n = 0", "--tolerance", 2, "--overwrite", option]
        run("smooth", source, "-o", "out.gpkg", *options)
        (smoothed,) = gpd.read_file("out.gpkg").geometry
        assert shapely.intersects(smoothed, near).tolist() == [crossed] * 2


@pytest.mark.parametrize("source", ["in.gpkg", "large.gpkg", "in.geojson", "parts.parquet"])
def test_a_corner_of_the_map_keeps_its_frame(run, classes, monkeypatch, source):
    corner = shapely.Point(classes.total_bounds[:2])
    classes["taken"] = (classes.distance(corner).rank(method="first") <= 4).astype(int)
    if source == "parts.parquet":
        pytest.importorskip("dask_geopandas").from_geopandas(classes, 3).to_parquet(source)
    else:
        write_layer(classes, source)
    if source == "large.gpkg":
        monkeypatch.setattr("nig_gis.files.neighbours._MOST_ROWS", 10)
    run("smooth", source, "-o", "out.parquet", "--filter", "taken = 1", "--min-area", "4px")
    before, after = classes[classes["taken"] == 1], read_layer("out.parquet")
    assert (after.union_all() ^ before.union_all()).area < 1e-3


def test_real_communes_fit_back(run, real_data):
    layer = gpd.read_file(real_data / "admin.gpkg")
    layer["taken"] = layer.distance(layer.geometry[100].centroid).rank() <= 9
    layer.to_file("in.gpkg")
    run("smooth", "in.gpkg", "-o", "out.gpkg", "--filter", "taken", "--tolerance", "200m")
    before, after = layer[layer["taken"]], gpd.read_file("out.gpkg")
    assert after.length.sum() < 0.99 * before.length.sum()
    assert (after.union_all() ^ before.union_all()).area < 1e-3
