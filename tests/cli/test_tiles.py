"""The command on layers that take several tiles."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from nig_gis import smooth
from tests.curves import shapes


@pytest.fixture
def layer(small_tiles):
    cells = shapes.polygonised(shapes.class_raster(2, side=110, blur=3))[0]
    layer = gpd.GeoDataFrame(geometry=cells, crs=32633)
    wells = shapely.points(np.random.default_rng(0).uniform(1, 109, (300, 2)))
    gpd.GeoDataFrame({"depth": range(300)}, geometry=wells, crs=32633).to_file("wells.gpkg")
    return layer


def check_wells(layer, after, path):
    wells, moved = gpd.read_file("wells.gpkg"), gpd.read_file(path)
    was, now = (a.sindex.query(b.geometry, "within") for a, b in ((layer, wells), (after, moved)))
    assert (was == now).all() and (moved["depth"] == wells["depth"]).all()
    assert moved.distance(wells).max() > 0.1


def test_side_outputs_come_from_the_tiles(run, layer):
    layer.to_file("in.gpkg")
    run(
        "smooth",
        "in.gpkg",
        "-o",
        "out.gpkg",
        "--along",
        "wells.gpkg",
        "--plot",
        "out.png",
        "--feature-report",
        "rows.csv",
    )
    after, report = gpd.read_file("out.gpkg"), pd.read_csv("rows.csv")
    assert after.geom_equals_identical(smooth(layer, along=[gpd.read_file("wells.gpkg")])).all()
    check_wells(layer, after, "out_wells.gpkg")
    assert (report["vertices_out"] == after.count_coordinates()).all()
    np.testing.assert_allclose(report["area_change"], after.area / layer.area - 1, atol=1e-9)
    assert Path("out.png").stat().st_size > 10_000


def test_partitions_carry_a_layer_along(run, layer):
    pytest.importorskip("dask_geopandas").from_geopandas(layer, npartitions=3).to_parquet("in")
    run("smooth", "in", "-o", "out", "--along", "wells.gpkg", "--along-output", "moved.gpkg")
    check_wells(layer, gpd.read_parquet("out"), "moved.gpkg")


def test_every_kind_of_row_comes_back_though_the_input_is_let_go(run, layer):
    odd = shapely.from_wkt(
        [
            "POLYGON ((200 0, 210 0, 220 0, 200 0))",  # cannot be repaired
            "GEOMETRYCOLLECTION (POINT (200 20), LINESTRING (200 30, 210 33, 220 30))",
            "MULTILINESTRING ((200 40, 210 43, 220 40))",
            "MULTIPOINT (200 50, 210 50)",
            "POLYGON EMPTY",
            None,
        ]
    )
    layer = gpd.GeoDataFrame(geometry=[*layer.geometry, *odd], crs=layer.crs)
    layer.to_file("in.gpkg")
    run("smooth", "in.gpkg", "-o", "out.gpkg", "--feature-report", "rows.csv")
    with pytest.warns(UserWarning, match="Repaired"):
        wanted = smooth(layer)
    assert gpd.read_file("out.gpkg").to_wkb().equals(wanted.to_wkb())
    assert (pd.read_csv("rows.csv")["vertices_in"] == layer.count_coordinates()).all()
    run("smooth", "in.gpkg", "-o", "in.gpkg", "--overwrite")
    assert gpd.read_file("in.gpkg").to_wkb().equals(wanted.to_wkb())


def test_layers_are_carried_along_though_the_input_is_let_go(run, layer):
    layer.to_file("in.gpkg")
    run("smooth", "in.gpkg", "-o", "out.gpkg", "--along", "wells.gpkg")
    check_wells(layer, gpd.read_file("out.gpkg"), "out_wells.gpkg")
