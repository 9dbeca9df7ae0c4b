"""Files that come packed, or in formats that are only read."""

import gzip
import json
import struct
import zipfile

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyogrio
import pytest
import rasterio
import shapely

from nig_gis import InputError
from nig_gis.files import read_layer
from nig_gis.files.formats import FileWarning

RING = [[15.0, 45.0], [16.0, 45.0], [16.0, 46.0], [15.0, 45.0]]
TRIANGLE = shapely.Polygon(RING)


@pytest.fixture
def layer():
    return gpd.GeoDataFrame({"code": ["007"]}, geometry=[TRIANGLE], crs=4326)


def assert_is_the_triangle(frame):
    assert frame["code"].tolist() == ["007"]
    assert frame.geometry[0].equals(TRIANGLE)


def zipped(path, files, folder=""):
    with zipfile.ZipFile(path, "w") as archive:
        for file in files:
            member = zipfile.ZipInfo()
            member.filename = folder + file.name  # The constructor would mend backslashes.
            archive.writestr(member, file.read_bytes())
        archive.writestr("read me.txt", "Where this came from.")
    return path


@pytest.mark.parametrize("name", ["in.gdb.zip", "in.zip"])
@pytest.mark.parametrize("folder", ["", "a.gdb/", "data/a.gdb/", "data\\a.gdb\\"])
def test_a_zipped_file_geodatabase(layer, tmp_path, name, folder):
    layer.to_file(tmp_path / "a.gdb", driver="OpenFileGDB")
    frame = read_layer(zipped(tmp_path / name, (tmp_path / "a.gdb").iterdir(), folder))
    assert frame["code"].tolist() == ["007"]
    assert frame.geometry[0].hausdorff_distance(TRIANGLE) < 1e-8


@pytest.mark.parametrize("folder", ["data\\more\\", "données/"])
@pytest.mark.parametrize("ending", ["shp", "gpkg", "geojson", "gml"])
def test_any_format_in_any_folder_of_a_zip(layer, tmp_path, ending, folder):
    layer.to_file(tmp_path / f"a.{ending}")
    assert_is_the_triangle(read_layer(zipped(tmp_path / "in.zip", tmp_path.glob("a.*"), folder)))


@pytest.mark.parametrize("ending", ["geojson", "geojsonl", "fgb"])
def test_gzip(layer, tmp_path, ending):
    layer.to_file(plain := tmp_path / f"a.{ending}")
    (path := tmp_path / f"in.{ending}.gz").write_bytes(gzip.compress(plain.read_bytes()))
    assert_is_the_triangle(read_layer(path))
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError):
        read_layer(path)


@pytest.mark.parametrize("name", ["in.json", "in.topojson", "in.json.gz"])
def test_topojson_with_its_type_far_from_the_start(tmp_path, name):
    shape = {"type": "Polygon", "arcs": [[0]], "properties": {"code": "007"}}
    objects = {"land": {"type": "GeometryCollection", "geometries": [shape]}}
    text = json.dumps({"arcs": [RING] * 999, "objects": objects, "type": "Topology"}).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    assert_is_the_triangle(read_layer(tmp_path / name))


def test_esri_json(tmp_path):
    document = {
        "geometryType": "esriGeometryPolygon",
        "spatialReference": {"wkid": 4326},
        "fields": [{"name": "code", "type": "esriFieldTypeString"}],
        "features": [{"attributes": {"code": "007"}, "geometry": {"rings": [RING[::-1]]}}],
    }
    (path := tmp_path / "in.json").write_text(json.dumps(document))
    assert_is_the_triangle(read_layer(path))
    assert read_layer(path).crs == 4326


def test_json_fg_is_read_in_its_own_crs(layer, tmp_path):
    (projected := layer.to_crs(32633)).to_file(path := tmp_path / "in.json", driver="JSONFG")
    frame = read_layer(path)
    assert (frame.crs, list(frame.columns)) == (32633, ["code", "geometry"])
    assert frame.geometry[0].hausdorff_distance(projected.geometry[0]) < 1e-2


def write_wkb(path, *rows):
    options = {"geometry_name": "geom", "geometry_type": "Unknown", "crs": "EPSG:3857"}
    pyogrio.write_arrow(pa.table({"geom": list(rows)}), path, **options)


@pytest.mark.filterwarnings("ignore:Registering non-standard")
@pytest.mark.parametrize("ending", ["shp", "gpkg", "fgb"])
def test_a_tin_is_named(tmp_path, ending):
    triangle = struct.pack("<BIII12d", 1, 1017, 1, 4, 0, 0, 0, 1, 0, 0, 1, 1, 1, 0, 0, 0)
    write_wkb(path := tmp_path / f"in.{ending}", struct.pack("<BII", 1, 1016, 1) + triangle)
    with pytest.raises(InputError, match=r"holds TINs.*MULTIPOLYGON"):
        read_layer(path)


def test_a_geometry_that_cannot_be_built_is_named(tmp_path):
    write_wkb(path := tmp_path / "in.gpkg", TRIANGLE.wkb, struct.pack("<BII2d", 1, 2, 1, 5, 5))
    with pytest.warns(FileWarning, match="No geometry can be built from row 1"):
        assert read_layer(path).geometry.isna().tolist() == [False, True]


@pytest.mark.parametrize(("name", "driver"), [("in.png", "PNG"), ("in.gpkg", "GPKG")])
def test_a_raster_in_another_format_is_named(tmp_path, name, driver):
    grid = rasterio.Affine.scale(2, -2)
    with rasterio.open(tmp_path / name, "w", driver, 8, 8, 1, "EPSG:3857", grid, "uint8") as file:
        file.write(np.ones((1, 8, 8), "uint8"))
    with pytest.raises(InputError, match=f"is a {driver} raster"):
        read_layer(tmp_path / name)


def test_sound_files_that_hold_no_layer_are_not_called_damaged(tmp_path):
    (drawing := tmp_path / "plan.dwg").write_bytes(b"AC1032" + bytes(200))
    (table := tmp_path / "table.csv").write_text("a,b\n1,2\n")
    for path, words in [
        (drawing, "in no vector format that is read here"),
        (table, "holds no layer with geometry"),
        (zipped(tmp_path / "papers.zip", [drawing]), "holds no layer with geometry"),
    ]:
        with pytest.raises(InputError, match=words):
            read_layer(path)
