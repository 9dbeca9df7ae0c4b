import json
import os
import sqlite3
import struct
import zipfile
from contextlib import closing

import fiona
import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyogrio
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from nig_gis import InputError
from nig_gis.files import read_layer, write_layer
from nig_gis.files.formats import FileWarning
from nig_gis.files.geojson import shapes

ENDINGS = ["geojson", "geojsonl", "gpkg", "shp", "shp.zip", "zip", "fgb", "parquet"]


@pytest.fixture
def ponds():
    """Out of spatial order, with coordinates that any rounding would change."""
    centres = np.random.default_rng(0).uniform([-1e-5, 40], [1e-5, 50], (40, 2))
    shapes = shapely.buffer(shapely.points(centres), 1e-9)
    kinds = ["lake", "pond"] * 20
    return gpd.GeoDataFrame({"n": range(40), "kind": kinds}, geometry=shapes, crs=4326)


def same_shapes(a, b):
    return shapely.equals_exact(np.array(a.geometry), np.array(b.geometry), 0, normalize=True).all()


@pytest.mark.parametrize("engine", ["pyogrio", "fiona"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_geopandas_reads_every_digit_and_row_that_we_write(ponds, tmp_path, ending, engine):
    write_layer(ponds, path := tmp_path / f"out.{ending}")
    back = gpd.read_parquet(path) if ending == "parquet" else gpd.read_file(path, engine=engine)
    assert back["n"].tolist() == list(range(40))
    assert back.crs.equals(4326, ignore_axis_order=True)
    assert same_shapes(back, ponds)


@pytest.mark.parametrize("engine", ["pyogrio", "fiona"])
@pytest.mark.parametrize("ending", ["geojson", "geojsonl", "gpkg", "shp", "fgb"])
def test_we_read_what_geopandas_writes(ponds, tmp_path, ending, engine):
    ponds.to_file(path := tmp_path / f"in.{ending}", engine=engine)
    ours, theirs = read_layer(path), gpd.read_file(path, engine=engine)
    assert ours[["n", "kind"]].values.tolist() == theirs[["n", "kind"]].values.tolist()
    assert list(ours.columns) == list(theirs.columns)
    assert same_shapes(ours, theirs)


@pytest.mark.parametrize("ending", ENDINGS)
def test_filter_picks_rows_and_keeps_their_numbers(ponds, tmp_path, ending):
    write_layer(ponds, path := tmp_path / f"in.{ending}")
    found = read_layer(path, where="kind = 'pond' AND n < 6")
    assert found.index.tolist() == found["n"].tolist() == [1, 3, 5]
    assert same_shapes(found, ponds.loc[[1, 3, 5]])
    with pytest.raises(InputError, match=r"not an SQL condition on the columns \(n, kind\)"):
        read_layer(path, where="depth > 1")
    with pytest.raises(InputError, match="No row"):
        read_layer(path, where="n < 0")


@pytest.mark.filterwarnings("ignore:GeoJSONSeq is meant for degrees")
@pytest.mark.parametrize("crs", [None, 2263, "+proj=laea +lat_0=11 +lon_0=22 +ellps=GRS80"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_crs_survives(tmp_path, ending, crs):
    frame = gpd.GeoDataFrame(geometry=[shapely.box(1e6, 2e5, 1e6 + 9, 2e5 + 9)] * 2, crs=crs)
    write_layer(frame, path := tmp_path / f"out.{ending}")
    back = read_layer(path)
    if crs is None:
        assert back.crs is None
    else:
        assert back.to_crs(4326).total_bounds == pytest.approx(frame.to_crs(4326).total_bounds)
    if ending == "geojson" and crs:
        assert gpd.read_file(path).crs == frame.crs


def test_crs_option_serves_only_files_that_lack_one(ponds, tmp_path):
    write_layer(ponds.to_crs(3857), path := tmp_path / "in.shp")
    with pytest.warns(FileWarning, match="names its own CRS"):
        assert read_layer(path, crs="EPSG:32633").crs == 3857
    path.with_suffix(".prj").unlink()
    assert read_layer(path, crs="EPSG:32633").crs == 32633
    with pytest.raises(InputError, match="'EPSG:0' is unknown"):
        read_layer(path, crs="EPSG:0")


@pytest.mark.parametrize("ending", ["gpkg", "shp", "fgb", "parquet"])
@pytest.mark.parametrize("wkt", ["POLYGON M ((0 0 1, 0 1 2, 1 1 3, 0 0 1))", "POINT ZM (1 2 3 4)"])
@pytest.mark.filterwarnings("error")
def test_heights_and_measures_survive(tmp_path, ending, wkt):
    write_layer(gpd.GeoDataFrame(geometry=[shapely.from_wkt(wkt)]), tmp_path / f"out.{ending}")
    assert read_layer(tmp_path / f"out.{ending}").geometry[0].wkt == wkt


@pytest.mark.parametrize("ending", ["shp", "fgb"])
def test_null_and_empty_rows_keep_their_place(cases, tmp_path, ending):
    with pytest.warns(FileWarning) as notes:
        write_layer(read_layer(cases / "12_mixed_rows.gpkg"), tmp_path / f"out.{ending}")
    assert "those without got Z = 0" in str(notes[0].message)
    assert "empty geometry is null in row 2" in str(notes[1].message)
    back = read_layer(tmp_path / f"out.{ending}")
    assert back["name"][back.geometry.isna()].tolist() == ["null", "empty"]


def test_mixed_geometries_are_kept_or_refused(tmp_path):
    box = shapely.box(0, 0, 1, 1)
    mixed = gpd.GeoDataFrame(geometry=[box, shapely.MultiPolygon([box]), box.exterior.centroid])
    for ending in ("gpkg", "fgb"):
        write_layer(mixed, tmp_path / f"out.{ending}")
        assert read_layer(tmp_path / f"out.{ending}").geom_type.equals(mixed.geom_type)
    with pytest.raises(InputError, match="one kind of geometry"):
        write_layer(mixed, tmp_path / "out.shp")
    assert sorted(os.listdir(tmp_path)) == ["out.fgb", "out.gpkg"]


def test_flatgeobuf_keeps_the_heights_of_mixed_rows_or_says_so(tmp_path):
    box = shapely.force_3d(shapely.box(0, 0, 1, 1), 7)
    mixed = gpd.GeoDataFrame(geometry=[box, shapely.MultiPolygon([box]), shapely.Point(1, 2, 3)])
    write_layer(mixed[:2], tmp_path / "a.fgb")
    assert (read_layer(tmp_path / "a.fgb").get_coordinates(include_z=True)["z"] == 7).all()
    with pytest.warns(FileWarning, match="Z was left out"):
        write_layer(mixed, tmp_path / "b.fgb")
    assert not read_layer(tmp_path / "b.fgb").has_z.any()


def test_circular_arcs_are_read_as_edges(tmp_path):
    arc = struct.pack("<BII10d", 1, 8, 5, 0, 0, 1, 1, 2, 0, 1, -1, 0, 0)
    table = pa.table({"geom": [struct.pack("<BII", 1, 10, 1) + arc]})
    options = {"geometry_name": "geom", "geometry_type": "Unknown", "crs": "EPSG:3857"}
    pyogrio.write_arrow(table, tmp_path / "arcs.gpkg", **options)
    with pytest.warns(FileWarning, match="Circular arcs"):
        assert read_layer(tmp_path / "arcs.gpkg").area[0] == pytest.approx(np.pi, rel=0.01)


def test_several_layers_are_named_and_none_is_picked_silently(cases):
    names = fiona.listlayers(cases / "11_units.gpkg")
    with pytest.raises(InputError, match=f"4 layers \\({', '.join(names)}\\).*--layer"):
        read_layer(cases / "11_units.gpkg")
    with pytest.raises(InputError, match="no layer 'other'"):
        read_layer(cases / "11_units.gpkg", layer="other")
    expected = gpd.read_file(cases / "11_units.gpkg", layer=names[2])
    assert read_layer(cases / "11_units.gpkg", layer=names[2]).crs == expected.crs


def test_a_table_without_geometry_is_not_a_second_layer(ponds, tmp_path):
    write_layer(ponds, path := tmp_path / "in.gpkg")
    pyogrio.write_dataframe(ponds[["n"]], path, layer="layer_styles")
    assert len(read_layer(path)) == 40


def test_shapefiles_in_the_folders_of_a_zip(ponds, tmp_path):
    write_layer(ponds, tmp_path / "parts" / "a.shp")
    with zipfile.ZipFile(path := tmp_path / "Download.ZIP", "w") as archive:
        for file in (tmp_path / "parts").iterdir():
            archive.write(file, f"data/{file.name.upper()}")
            archive.writestr(f"__MACOSX/data/._{file.name}", "resource fork")
    assert same_shapes(read_layer(path), ponds)
    with zipfile.ZipFile(path, "a") as archive:
        for file in (tmp_path / "parts").iterdir():
            archive.write(file, f"b{file.suffix}")
    with pytest.raises(InputError, match=r"2 layers \(A, b\)"):
        read_layer(path)


def test_shapefile_text_in_an_unstated_encoding(tmp_path):
    frame = gpd.GeoDataFrame({"town": ["Genève"]}, geometry=[shapely.box(0, 0, 1, 1)], crs=4326)
    frame.to_file(path := tmp_path / "in.shp", encoding="cp1252")
    assert read_layer(path)["town"][0] == "Genève"
    path.with_suffix(".cpg").unlink()
    with pytest.raises(InputError, match="--encoding"):
        read_layer(path)
    assert read_layer(path, encoding="cp1252")["town"][0] == "Genève"


@pytest.mark.parametrize("kept", [0, 0.6, 0.97])
@pytest.mark.parametrize(
    ("ending", "cut"),
    [(e, e) for e in ENDINGS if e != "shp.zip"] + [("shp", "dbf"), ("shp", "shx")],
)
def test_a_file_that_is_cut_short_is_refused(ponds, tmp_path, ending, cut, kept):
    write_layer(ponds, path := tmp_path / f"in.{ending}")
    part = tmp_path / f"in.{cut}"
    os.truncate(part, int(kept * part.stat().st_size))
    with pytest.raises(InputError, match=f"in.{ending} .*(damaged|cut short|empty)"):
        read_layer(path)


@pytest.mark.parametrize("name", ["Maps!/a b", "x;y/é#1 [2] {3}%20", "a.b/v1.2"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_paths_with_punctuation(ponds, tmp_path, ending, name):
    path = tmp_path / f"{name}.{ending.upper()}"
    write_layer(ponds[:1], path)
    write_layer(ponds, path, overwrite=True)
    assert same_shapes(read_layer(path), ponds)


def test_format_and_ending_must_agree(ponds, tmp_path):
    write_layer(ponds, tmp_path / "lines.json", format="geojsonseq")
    assert len([json.loads(line) for line in (tmp_path / "lines.json").open()]) == 40
    write_layer(ponds, tmp_path / "bare", format="gpkg")
    with closing(sqlite3.connect(tmp_path / "bare")) as database:
        assert database.execute("SELECT count(*) FROM bare").fetchone() == (40,)
    with pytest.raises(InputError, match="does not fit gpkg"):
        write_layer(ponds, tmp_path / "out.shp", format="gpkg")
    with pytest.raises(InputError, match="tells no vector format"):
        write_layer(ponds, tmp_path / "out.txt")


def geometries(width):
    position = st.tuples(*[st.floats(-1e300, 1e300)] * width)
    path = st.lists(position, min_size=3, max_size=5)
    polygon = st.builds(shapely.Polygon, path.filter(lambda p: p[0] != p[-1]))
    singles = [st.builds(shapely.Point, position), st.builds(shapely.LineString, path), polygon]
    kinds = [shapely.MultiPoint, shapely.MultiLineString, shapely.MultiPolygon]
    multis = [st.builds(k, st.lists(s, max_size=2)) for k, s in zip(kinds, singles, strict=True)]
    plain = st.one_of(*singles, *multis)
    return plain | st.builds(shapely.GeometryCollection, st.lists(polygon, max_size=2))


@given(geometries(2) | geometries(3))
def test_geojson_geometries_agree_with_shapelys_own_mapping(geometry):
    mapping = json.loads(json.dumps(shapely.geometry.mapping(geometry)))
    assert shapes.from_wkb(shapely.to_wkb(geometry, flavor="iso"))[0] == mapping
    assert shapely.from_wkb(shapes.to_wkb(mapping)).equals_exact(geometry, 0)
