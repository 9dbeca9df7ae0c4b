"""What the engine does for the plugin: previews, defaults, frames and compiling. No QGIS runs."""

import base64
import gc

import geopandas as gpd
import numpy as np
import pytest
import shapely
from click.testing import CliRunner
from numba.core.dispatcher import Dispatcher

import nig_gis
from nig_gis.cli.program import program
from nig_gis.cli.serving import preview, session
from nig_gis.cli.smoothing.shared_frame import edges_on_frame


def run(*words):
    result = CliRunner().invoke(program, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stderr


@pytest.fixture(scope="module")
def classes(sample_data):
    return gpd.read_file(sample_data / "land_classes.gpkg").geometry


@pytest.mark.parametrize("kind", ["polygons", "degrees", "lines"])
def test_tiles_make_up_the_smoothed_map_from_the_middle_out(classes, kind, monkeypatch):
    monkeypatch.setattr(preview, "MOST_WORK", 2000)
    layer = {"polygons": classes, "degrees": classes.to_crs(4326), "lines": classes.boundary}
    layer = layer[kind]
    box = shapely.affinity.scale(shapely.box(*layer.total_bounds), 1.1, 1.1)
    tiles = list(preview.Preview(layer, box.bounds, box.length / 1e6).tiles(90))
    assert len(tiles) > 3 and [is_last for _, is_last, _ in tiles].index(True) == len(tiles) - 1
    assert tiles[0][0].envelope.distance(box.centroid) < tiles[-1][0].distance(box.centroid)

    def borders(shapes):
        return gpd.GeoSeries(shapely.get_parts(shapes), crs=layer.crs).to_crs(classes.crs)

    drawn = borders([lines for lines, _, _ in tiles])
    whole = borders(preview.Preview.borders_of(nig_gis.smooth(layer, tolerance=90).to_numpy()))
    for these, those in [(drawn, whole), (whole, drawn)]:
        points = shapely.points(shapely.get_coordinates(these)[::7])
        offsets = those.sindex.nearest(points, return_distance=True)[1]
        assert np.quantile(offsets, 0.9) < 90 / 5 and offsets.max() < 90


def test_an_invalid_polygon_is_previewed_across_the_views_edge():
    bow_tie = gpd.GeoSeries([shapely.Polygon([(0, 0), (900, 100), (900, 0), (0, 100)])])
    ((lines, _, _),) = preview.Preview(bow_tie, [300, 0, 500, 100], 0.1).tiles(2, keep_corners=True)
    assert lines.length == pytest.approx(2 * np.hypot(200, 200 / 9), rel=0.02)


@pytest.mark.parametrize(("most", "exact"), [(10**6, True), (500, False)])
def test_the_default_tolerance_of_a_large_layer_is_from_a_sample(classes, monkeypatch, most, exact):
    monkeypatch.setattr(session, "_MOST_VERTICES", most)
    shapes = [base64.b64encode(wkb).decode() for wkb in classes.to_wkb()]
    answer = session.Session().tolerance(shapes, classes.crs.to_wkt())
    assert (answer["text"], answer["exact"]) == ("90 m", exact)


@pytest.mark.parametrize("crs", [None, 3857])
def test_a_parts_share_of_the_frame_is_found(classes, crs):
    layer = (classes.to_crs(crs) if crs else classes).to_numpy()
    part, rest = layer[::2], layer[1::2]
    rim = shapely.union_all(shapely.buffer(layer, 0.01)).exterior.buffer(0.1)
    on_rim = shapely.length(shapely.intersection(shapely.boundary(part), rim)).sum()
    found = edges_on_frame(part, rest, classes.to_crs(crs).crs if crs else classes.crs)
    assert shapely.length(found).sum() == pytest.approx(on_rim, rel=1e-3)


def test_after_compile_no_job_needs_another_kernel(sample_data, cases, tmp_path, monkeypatch):
    def signatures():
        kernels = [each for each in gc.get_objects() if type(each) in Dispatcher.__subclasses__()]
        return {(k.py_func.__qualname__, str(types)) for k in kernels for types in k.signatures}

    monkeypatch.chdir(tmp_path)
    assert run("compile").splitlines()[-1] == "The kernels are compiled."
    assert not list(tmp_path.iterdir())
    compiled = signatures()
    houses, streets = sample_data / "footprints.geojson", sample_data / "streets.geojson"
    for name in ["10_antimeridian_pole", "21_rounded_parcels", "22_slivers", "23_heights"]:
        run("smooth", cases / f"{name}.geojson", "-o", f"{name}.gpkg")
    run("smooth", sample_data / "land_classes.gpkg", "-o", "a.gpkg", "--keep-corners")
    run("smooth", sample_data / "terrain_probabilities.tif", "-o", "b.gpkg", "--min-area", "9px")
    run("zones", sample_data / "pentagon.geojson", "-o", "c.tif")
    run("walls", houses, "--streets", streets, "-o", "d.gpkg")
    assert compiled and signatures() == compiled, (
        "add a job that needs it to cli/compiling/rehearsal.py"
    )


@pytest.mark.parametrize(
    ("options", "table"),
    [(["-o", "z.tif"], "z_zones.gpkg"), (["-o", "z", "--per-feature"], "z/zones.gpkg")],
)
def test_no_bands_leave_the_table_alone(sample_data, tmp_path, monkeypatch, options, table):
    monkeypatch.chdir(tmp_path)
    run("zones", sample_data / "pentagon.geojson", "--bands", "none", *options)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / table]
    assert len(gpd.read_file(table)) == 6
