"""The forms in which rasters come, and the command that reads them."""

import json
import shlex
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import rasterio.shutil
import rioxarray
import xarray as xr
from PIL import Image
from rasterio import Affine
from rasterio.vrt import WarpedVRT

import nig_gis
from nig_gis import InputError, vectorize
from tests.cli.conftest import run, scratch  # noqa: F401
from tests.rasters.grids import GRID, burned, classes, fields, same, saved

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
CELLS = classes(0)


@pytest.fixture(scope="module")
def expected():
    return vectorize((CELLS, GRID))


@pytest.mark.parametrize(
    ("name", "driver"),
    [("a.vrt", "VRT"), ("a.png", "PNG"), ("a.nc", "netCDF"), ("b.tif", "COG"), ("a.gpkg", "GPKG")],
)
def test_every_format_gives_the_same_map(run, expected, name, driver):  # noqa: F811
    rasterio.shutil.copy(saved("a.tif", CELLS), name, driver=driver)
    band = ["--layer", 1] if driver == "GPKG" else []
    run("smooth", name, "-o", "out.fgb", *band)
    found = gpd.read_file("out.fgb")
    assert found.crs == 32633
    assert same(found, expected)


def test_a_picture_is_in_cells_until_it_has_a_world_file(expected):
    Image.fromarray(CELLS).save("a.png")
    assert vectorize("a.png").total_bounds.tolist() == [0, 0, 40, 30]
    Path("a.pgw").write_text("10\n0\n0\n-10\n500005\n4999995\n")
    assert same(vectorize("a.png", crs=32633), expected)


def test_datasets_and_arrays(expected):
    with rasterio.open(saved("a.tif", CELLS)) as dataset, WarpedVRT(dataset) as warped:
        assert same(vectorize(dataset), expected)
        assert same(vectorize(warped), expected)
    with pytest.raises(InputError, match="closed"):
        vectorize(dataset)
    with rioxarray.open_rasterio("a.tif") as array:
        assert vectorize(array).crs == 32633
        for each in array, array.transpose("x", "band", "y"), array.rename(x="lon", y="lat"):
            assert same(vectorize(each), expected)
        part = vectorize(array[:, 4::2, 6::2])
    assert part.total_bounds.tolist() == [500_055, 4_999_705, 500_395, 4_999_965]
    assert same(vectorize(CELLS, transform=GRID), expected)


def test_a_netcdf_files_variable_is_chosen_by_name():
    about = {"flag_values": np.arange(4, dtype="int16"), "flag_meanings": "sand clay peat rock"}
    cells = xr.DataArray(CELLS.astype("int16"), {"y": -np.arange(30.0), "x": np.arange(40.0)})
    xr.Dataset({"soil": cells.assign_attrs(about), "other": cells}).to_netcdf(
        "a.nc", engine="scipy"
    )
    with pytest.raises(InputError, match=r"2 variables \(\w+, \w+\)"):
        vectorize("a.nc")
    for layer in vectorize("a.nc", band="soil"), vectorize(cells.assign_attrs(about)):
        assert dict(zip(layer["class"], layer["name"], strict=True))[2] == "peat"


@pytest.mark.parametrize("how", ["option", "nodata", "mask", "alpha", "masked array", "NaN"])
def test_every_kind_of_nodata(how):
    valid, raster, options = CELLS != 2, "a.tif", {}
    if how == "option":
        raster, options = saved("a.tif", CELLS), {"nodata": [2, 99]}
    elif how == "nodata":
        saved("a.tif", CELLS, nodata=2)
    elif how == "mask":
        with rasterio.open(saved("a.tif", CELLS), "r+") as file:
            file.write_mask(valid)
    elif how == "alpha":
        raster = saved("a.png", np.array([CELLS, 255 * valid], "uint8"), driver="PNG")
    else:
        cells = np.where(valid, CELLS, np.nan) if how == "NaN" else np.ma.array(CELLS, mask=~valid)
        raster = (cells, GRID)
    layer = vectorize(raster, **options)
    assert set(layer["class"]) == {0, 1, 3}
    assert ((burned(layer, CELLS.shape) >= 0) != valid).mean() < 0.003


def test_a_bands_scale_is_applied():
    shares = (0.5 + 0.2 * fields(1, 1)).clip(0, 1).round(3)
    with rasterio.open(saved("a.tif", np.rint(1000 * shares).astype("int16")), "r+") as file:
        file.scales = [0.001]
    assert same(vectorize("a.tif"), vectorize((shares, GRID)), 0.1)


_TABLE = (
    "<GDALRasterAttributeTable>"
    '<FieldDefn index="0"><Name>Value</Name><Type>0</Type><Usage>0</Usage></FieldDefn>'
    '<FieldDefn index="1"><Name>Class_Name</Name><Type>2</Type><Usage>0</Usage></FieldDefn>'
    '<Row index="0"><F>2</F><F>Prés &amp; bois</F></Row></GDALRasterAttributeTable>'
)
_CATEGORIES = (
    "<CategoryNames><Category/><Category/><Category>Prés &amp; bois</Category></CategoryNames>"
)


@pytest.mark.parametrize("names", [_TABLE, _CATEGORIES, "dbf"], ids=["table", "categories", "dbf"])
def test_names_and_colours_become_columns_and_colour_the_picture(run, names):  # noqa: F811
    with rasterio.open(saved("a.tif", CELLS), "r+") as file:
        file.write_colormap(1, {2: (200, 10, 30)})
    if names == "dbf":
        table = pd.DataFrame({"VALUE": [2], "COVER": ["Prés & bois"]})
        pyogrio.write_dataframe(table, "a.tif.vat.dbf", driver="ESRI Shapefile")
    else:
        text = f'<PAMDataset><PAMRasterBand band="1">{names}</PAMRasterBand></PAMDataset>'
        Path("a.tif.aux.xml").write_text(text, "utf-8")
    run("smooth", "a.tif", "-o", "out.gpkg", "--plot", "out.png")
    rows = gpd.read_file("out.gpkg").drop_duplicates("class").set_index("class")
    assert rows.loc[2, ["name", "color"]].tolist() == ["Prés & bois", "#c80a1e"]
    assert rows["name"].count() == 1
    assert (np.array(Image.open("out.png"))[..., :3] == (200, 10, 30)).all(axis=2).mean() > 0.03


def test_the_command_takes_the_options_of_vectorize(run):  # noqa: F811
    heights = (100 * fields(2, 2, blur=1)).astype("float32")
    heights[:, :5, :5] = -1
    options = shlex.split("--layer 2 --threshold 20 --nodata -1 --connectivity 8 --min-area 4px")
    said = run("smooth", saved("a.tif", heights), "-o", "out.gpkg", *options).stderr
    layer = vectorize("a.tif", band=2, threshold=20, nodata=-1, connectivity=8, min_area="4px")
    assert same(gpd.read_file("out.gpkg"), layer)
    assert gpd.read_file("out.gpkg")["class"].tolist() == layer["class"].tolist()
    assert "under the minimum area dropped" in said
    assert (
        "is no raster" in run("smooth", "out.gpkg", "-o", "b.gpkg", *options[2:], status=1).stderr
    )


def test_a_filter_picks_classes(run):  # noqa: F811
    run(
        "smooth",
        saved("a.tif", CELLS),
        "-o",
        "out.gpkg",
        "--filter",
        "class = 1",
        "--min-area",
        300,
    )
    found = gpd.read_file("out.gpkg")
    assert set(found["class"]) == {1}
    assert found.area.min() > 299


def test_a_folder_of_tiles_is_one_map_and_none_of_them_is_replaced(run, expected):  # noqa: F811
    Path("tiles").mkdir()
    for left in (0, 20):
        saved(f"tiles/{left}.tif", CELLS[:, left : left + 20], GRID @ Affine.translation(left, 0))
    run("smooth", "tiles", "--mosaic", "-o", "out.gpkg", "--report", "run.json")
    assert same(gpd.read_file("out.gpkg"), expected)
    assert json.loads(Path("run.json").read_text())[0]["features"] == len(expected)
    before = Path("tiles/20.tif").read_bytes()
    run(
        "smooth",
        "tiles",
        "--mosaic",
        "-o",
        "b.gpkg",
        "--report",
        "tiles/20.tif",
        "--overwrite",
        status=1,
    )
    assert Path("tiles/20.tif").read_bytes() == before
    assert "one file" in run("smooth", "tiles", "--mosaic", "-o", "out/", status=2).stderr
    saved("tiles/other.tif", CELLS, crs="EPSG:32634")
    assert "differ in CRS" in run("smooth", "tiles", "--mosaic", "-o", "c.gpkg", status=1).stderr


@pytest.mark.parametrize(
    "raster", ["x.tif", CELLS, xr.DataArray(CELLS)], ids=["path", "array", "xarray"]
)
def test_smooth_points_to_vectorize(raster):
    with pytest.raises(InputError, match=r"nig_gis\.vectorize"):
        nig_gis.smooth(raster)


@pytest.mark.parametrize(
    ("raster", "options", "words"),
    [
        ("missing.tif", {}, "does not exist"),
        (__file__, {}, "not a raster"),
        (gpd.GeoSeries(), {}, "use smooth"),
        (np.ones(5), {}, "has the shape"),
        (np.ones((64, 64, 3)), {}, "bands come first"),
        (CELLS.astype(complex), {}, "real numbers"),
        (CELLS, {"connectivity": 6}, "4 or 8"),
        (CELLS, {"threshold": "half"}, "must be a number"),
        (CELLS, {"nodata": "none"}, "must be a number"),
        (CELLS, {"band": 2}, "has no band"),
        (CELLS, {"transform": (0, 1, 0, 0, 0, -1)}, "from_gdal"),
        (CELLS, {"transform": Affine.scale(1, 0)}, "no area"),
        (CELLS, {"transform": GRID, "crs": 4326}, "too large to be degrees"),
    ],
    ids=lambda value: value if isinstance(value, str) and " " in value else "",
)
def test_bad_input_is_named(raster, options, words):
    with pytest.raises(InputError, match=words):
        vectorize(raster, **options)
