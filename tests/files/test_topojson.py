"""TopoJSON, as the specification, GDAL and mapshaper read it."""

import json
import os
import subprocess
import warnings
from itertools import pairwise
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from shapely import box

from benchmarks.judge import judge
from nig_gis import InputError, smooth
from nig_gis.files import read_layer, write_layer
from tests.cli.conftest import run, scratch  # noqa: F401
from tests.curves.promises import FAULTS

EVERY_KIND = [
    "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0), (1 1, 2 1, 2 2, 1 1))",
    "POLYGON ((2 2, 1 1, 2 1, 2 2))",
    "MULTIPOLYGON (((4 0, 8 0, 4 4, 4 0)), ((9 9, 9.5 9, 9 9.5, 9 9)))",
    "LINESTRING (4 4, 4 0, 4 -3, 4 -3, 5 -3, 4 -3)",
    "MULTILINESTRING ((9 9.5, 9 9, 9.5 9, 9 9.5), (7 7, 7 7))",
    "POINT (0.5 3)",
    "MULTIPOINT (1 3, 4 4)",
    "POLYGON EMPTY",
    "LINESTRING EMPTY",
    "GEOMETRYCOLLECTION (POINT (6 6), GEOMETRYCOLLECTION (LINESTRING (0 0, 4 0)), POLYGON EMPTY)",
    None,
]


def written(shapes, **options):
    """The topology, and the notes on it."""
    with warnings.catch_warnings(record=True, action="always") as notes:
        write_layer(gpd.GeoDataFrame(geometry=list(shapes)), "out.topojson", **options)
    return json.loads(Path("out.topojson").read_bytes()), " ".join(str(n.message) for n in notes)


def by_gdal(path="out.topojson"):
    return gpd.read_file(path)


def mapshaper(*arguments):
    if os.name == "nt":
        pytest.skip("the benchmarks start mapshaper as a Unix script")
    try:
        command = pytest.importorskip("benchmarks.peers").mapshaper()
    except (SystemExit, subprocess.CalledProcessError):
        pytest.skip("mapshaper cannot be installed")
    subprocess.run([*command, *arguments], check=True)


def by_mapshaper(path="out.topojson"):
    mapshaper(path, "-o", "back.geojson")
    return gpd.read_file("back.geojson")


BY_MAPSHAPER = pytest.param(by_mapshaper, marks=pytest.mark.slow)  # npm installs it first


def same(found, expected, within=0.0):
    found, expected = (np.array(list(each), object) for each in (found, expected))
    equal = shapely.equals_exact(found, expected, within, normalize=True)
    return (equal | shapely.is_missing(found) & shapely.is_missing(expected)).all()


def check_quantised(topology):
    """The specification asks for 32-bit integers, as differences and once summed."""
    assert "transform" in topology
    for arc in map(np.array, topology["arcs"]):
        assert arc.dtype.kind == "i"
        assert len(arc) > 1
        assert max(np.abs(arc).max(), np.abs(arc.cumsum(axis=0)).max()) < 2**31


@pytest.mark.parametrize("precision", [None, 0.5, "auto"])
def test_every_kind_of_geometry_comes_back(precision):
    shapes = shapely.from_wkt(EVERY_KIND)
    topology, notes = written(shapes, precision=precision)
    assert same(read_layer("out.topojson").geometry, shapes)
    assert same(by_gdal().geometry, shapes[:-2], 1e-12)
    assert "GDAL and QGIS skip null geometries and collections: rows 9, 10" in notes
    assert topology["bbox"] == [0, -3, 9.5, 9.5]
    assert ("transform" in topology) == (precision is not None)


@pytest.mark.parametrize("seed", range(20))
def test_each_edge_is_stored_once_however_paths_meet(seed):
    rng = np.random.default_rng(seed)
    walks = rng.integers(-1, 2, (6, 9, 2)).cumsum(axis=1)
    shapes = [*map(shapely.LineString, walks[:3]), *map(shapely.Polygon, walks[3:])]
    shapes += [shapely.Polygon(np.roll(walks[4], 3, axis=0)[::-1]), shapes[0].reverse()]
    topology, _ = written(shapes)

    def edges(paths):
        return [tuple(sorted(map(tuple, edge))) for path in paths for edge in pairwise(path)]

    given = [shapely.get_coordinates(shape).tolist() for shape in shapes]
    assert sorted(edges(topology["arcs"])) == sorted(set(edges(given)))
    for found, path in zip(by_gdal().geometry, given, strict=True):
        assert sorted(edges([shapely.get_coordinates(found).tolist()])) == sorted(edges([path]))


def test_arcs_are_as_long_as_can_be_and_exteriors_run_clockwise():
    island = box(1, 1, 2, 2)
    topology, _ = written([box(0, 0, 4, 4) - island, box(4, 0, 8, 4), island])
    assert sorted(map(len, topology["arcs"])) == [2, 4, 4, 5]
    assert not shapely.is_ccw(by_gdal().exterior.array).any()


@pytest.mark.parametrize("reader", [by_gdal, BY_MAPSHAPER, read_layer])
@pytest.mark.parametrize("precision", [None, 5, 100, "auto"])
def test_a_smoothed_coverage_is_read_as_it_was_written(sample_data, reader, precision):
    smoothed = smooth(gpd.read_file(sample_data / "land_classes.gpkg"), precision=precision)
    write_layer(smoothed, "out.topojson", precision=precision)
    found = reader("out.topojson")
    assert same(found.geometry, smoothed.geometry, 0 if reader is read_layer else 1e-8)
    assert found.is_valid.all()
    assert shapely.coverage_is_valid(found.geometry.array)
    assert found[["code", "name"]].values.tolist() == smoothed[["code", "name"]].values.tolist()
    if precision:
        check_quantised(json.loads(Path("out.topojson").read_bytes()))


def test_the_grid_holds_a_vertex_that_kept_more_digits():
    shapes = [box(0, 0, 9, 9), shapely.Polygon([(20, 0), (30, 0), (25, 7.25)])]
    topology, notes = written(shapes, precision=1)
    assert (topology["transform"]["scale"], notes) == ([0.25, 0.25], "")
    assert same(by_gdal().geometry, shapes, 1e-12)


@pytest.mark.parametrize(
    ("other", "step"),
    [
        (shapely.Point(4 + 1 / 3, 9), 1),  # far from the edge
        (shapely.Point(5, 1.5 + 1 / 30), 1),  # rounded away from it
        (shapely.Point(4, 1.2 + 1 / 15), 0.1),  # rounded across it
        (shapely.Point(10 + 1 / 3, 3), 0.1),  # onto a vertex
        (shapely.Point(4, 1.2 + 1 / 300), 0.001),  # onto the edge, twice
        (shapely.Polygon([(0, 20), (9, 23), (4, 21.3 + 1 / 15)]), 0.1),  # inside out
    ],
)
def test_the_grid_is_as_fine_as_the_topology_needs(other, step):
    shapes = [shapely.Polygon([(0, 0), (10, 0), (10, 3)]), other]
    topology, notes = written(shapes, precision=1)
    assert topology["transform"]["scale"] == [step, step]
    assert f"1 that had every digit, as locks and frames do, moved to a step of {step}" in notes
    assert shapely.disjoint(*by_gdal().geometry)


@pytest.mark.parametrize("seed", range(10))
def test_unrounded_shapes_keep_their_relations(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 30, (25, 1, 2)) + rng.normal(0, 2, (25, 3, 2))
    shapes = np.append(shapely.polygons(corners), shapely.points(rng.uniform(0, 30, (25, 2))))
    check_quantised(written(shapes, precision=1)[0])
    found = np.asarray(by_gdal().geometry)
    assert shapely.is_valid(found).all()
    assert (shapely.relate(found, found[:, None]) == shapely.relate(shapes, shapes[:, None])).all()


@pytest.mark.parametrize(
    ("gap", "precision", "words"),
    [(1e-10 / 3, 1, "No grid"), (1 / 3, 1e-12, "No grid"), (1 / 3, "auto", "not rounded")],
)
def test_every_digit_is_written_where_no_grid_will_do(gap, precision, words):
    shapes = [box(-np.pi, -np.pi, 0, np.pi), box(gap, -np.pi, 9, np.pi)]
    topology, notes = written(shapes, precision=precision)
    assert "transform" not in topology
    assert words in notes
    assert same(by_gdal().geometry, shapes)


def test_attributes_ids_and_other_members_pass_through(run, geojson):  # noqa: F811
    rows = [{"big": 2**63 + 1, "code": "007", "tags": {"a": [1, None]}}, {"code": "Zürich"}]
    source = geojson(*rows, ids=["a", 7], licence="CC0")
    run("smooth", source, "-o", "out.topojson", "--output-layer", "land")
    topology = json.loads(Path("out.topojson").read_bytes()) | {"credit": "a survey"}
    shapes = topology["objects"]["land"]["geometries"]
    assert [(each["id"], each["properties"]) for each in shapes] == [("a", rows[0]), (7, rows[1])]

    Path("out.topojson").write_text(json.dumps(topology))
    run("smooth", "out.topojson", "-o", "out.topojson", "--overwrite")
    again = json.loads(Path("out.topojson").read_bytes())
    assert (again["credit"], list(again["objects"])) == ("a survey", ["land"])
    back = json.loads(run("smooth", "out.topojson", "-o", "-").stdout)
    assert [feature["properties"] for feature in back["features"]] == rows
    assert (back["licence"], "crs" in back) == ("CC0", False)


@pytest.mark.parametrize("crs", [None, 4326, 32633, "+proj=laea +lat_0=7 +lon_0=3"])
def test_a_table_and_its_crs_come_back(crs):
    columns = {"n": pd.array([2**62, None]), "day": pd.to_datetime(["2020-01-02", None])}
    frame = gpd.GeoDataFrame(columns, geometry=[box(0, 0, 1, 1), None], crs=crs)
    with pytest.warns(UserWarning, match="null"):
        write_layer(frame, "out.topojson")
    found = read_layer("out.topojson")
    assert (found.crs, found["n"].tolist()) == (frame.crs, [2**62, pd.NA])
    assert found["day"][0] == "2020-01-02T00:00:00"


def test_what_cannot_be_held_is_told_or_refused():
    assert "without Z and M" in written([shapely.force_3d(box(0, 0, 1, 1), 5)])[1]
    assert same(by_gdal().geometry, [box(0, 0, 1, 1)])
    frame = gpd.GeoDataFrame(geometry=[shapely.Point(1, np.inf)])
    for layer, path, precision, words in [
        (frame, "a.topojson", None, "NaN or infinite"),
        (by_gdal(), "a.topojson", -1, "precision must be"),
        (by_gdal(), "a.gpkg", 1, "give it to smooth"),
    ]:
        with pytest.raises(InputError, match=words):
            write_layer(layer, path, precision=precision)
    assert [path.name for path in Path().iterdir()] == ["out.topojson"]


@pytest.mark.slow
def test_a_topology_of_mapshapers_is_read_as_gdal_reads_it(sample_data):
    sources = [sample_data / f"{name}.geojson" for name in ("footprints", "entrances", "streets")]
    mapshaper(*sources, "combine-files", "-o", "in.topojson")
    for source in sources:
        found = read_layer("in.topojson", layer=source.stem)
        expected = gpd.read_file("in.topojson", layer=source.stem)
        assert same(found.geometry, expected.geometry, 1e-12)
        assert found["name"].tolist() == expected["name"].tolist()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"arcs": []}, "not valid TopoJSON"),
        ({"arcs": [[[0, 0], [9], [0, 0]]]}, "not valid TopoJSON"),
        ({"transform": {"scale": 1}}, "not valid TopoJSON"),
        ({"objects": {"a": {"type": "Circle", "arcs": [0]}}}, "not valid TopoJSON"),
        ({"objects": {}}, "holds no layer"),
        ({"arcs": [[[0, 0, 1], [9, 0, 1], [9, 9, 1], [0, 0, 1]]]}, "is an input"),
    ],
)
def test_a_bad_topology_is_refused_and_none_loses_anything_in_place(run, change, words):  # noqa: F811
    topology = written([box(0, 0, 9, 9)])[0] | change
    Path("out.topojson").write_text(text := json.dumps(topology))
    said = run("smooth", "out.topojson", "-o", "out.topojson", "--overwrite", status=1).stderr
    assert words in said
    assert Path("out.topojson").read_text() == text


def test_one_of_several_objects_does_not_replace_them_all(run):  # noqa: F811
    topology = written([box(0, 0, 9, 9)])[0]
    topology["objects"]["frame"] = {"type": "LineString", "arcs": [0]}
    Path("out.topojson").write_text(json.dumps(topology))
    assert read_layer("out.topojson", layer="TopoJSON")["id"].tolist() == ["frame"]
    command = ["smooth", "out.topojson", "-o", "out.topojson", "--overwrite"]
    assert "2 layers (out, TopoJSON)" in run(*command, status=1).stderr
    assert "is an input" in run(*command, "--layer", "out", status=1).stderr


def test_rasters_batches_side_outputs_and_pipes(run, sample_data):  # noqa: F811
    sources = [sample_data / "land_classes.tif", sample_data / "footprints.geojson"]
    options = ["--format", "topojson", "--precision", "auto", "--variants", 1, "--jobs", 1]
    run("smooth", *sources, "-o", "web", *options)
    run("smooth", sources[1], "-o", "web/blocks.json", *options)
    paths = list(Path("web").iterdir())
    assert len(paths) == 6
    for path in paths:
        check_quantised(json.loads(path.read_bytes()))
        assert shapely.coverage_is_valid(by_gdal(path).geometry.array)
    text = run("smooth", sources[1], "-o", "-", "--format", "topojson").stdout
    piped = json.loads(run("smooth", "-", input=text).stdout)
    assert len(piped["objects"]["layer"]["geometries"]) == 8


@pytest.mark.parametrize("reader", [by_gdal, BY_MAPSHAPER])
def test_the_world_is_small_and_whole(run, real_data, reader):  # noqa: F811
    options = ["--tolerance", "20km", "--deviation", "2km", "--precision", 0.001]
    run("smooth", real_data / "countries.gpkg", "-o", "out.topojson", *options)
    assert Path("out.topojson").stat().st_size <= 450_000
    assert json.loads(Path("out.topojson").read_bytes())["transform"]["scale"][0] >= 0.00025
    given = gpd.read_file(real_data / "countries.gpkg")
    figures = judge(given.geometry.array, reader().geometry.array)
    assert [fault for fault in FAULTS if figures[fault]] == []
