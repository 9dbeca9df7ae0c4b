"""The tools in qgis_process: the library's results, and no child left behind."""

import shutil
import signal
import subprocess
import time

import geopandas as gpd
import numpy as np
import pandas as pd
import psutil
import pytest
import rasterio
import shapely

import nig_gis
from nig_gis.files import read_layer


@pytest.mark.parametrize(
    "options",
    [
        {"tolerance": "150m", "keep_corners": True, "preserve_area": False},
        {"network": "circle"},
    ],
    ids=str,
)
def test_smooth_gives_the_librarys_result(qgis, sample_data, tmp_path, options):
    source, target = sample_data / "land_classes.gpkg", tmp_path / "out.gpkg"
    parameters = {name.upper(): str(value).lower() for name, value in options.items()}
    qgis.run("nig_gis:smooth", INPUT=source, OUTPUT=target, **parameters)
    expected = nig_gis.smooth(gpd.read_file(source), **options).geometry.array
    assert shapely.equals_exact(gpd.read_file(target).geometry.array, expected, 1e-6).all()


def test_zones_gives_the_librarys_result(qgis, sample_data, tmp_path):
    source, target = sample_data / "pentagon.geojson", tmp_path / "out.tif"
    qgis.run("nig_gis:zones", INPUT=source, WIDTH=40, RESOLUTION=5, OUTPUT=target)
    expected = nig_gis.softmax_zones(gpd.read_file(source), width=40).raster(resolution=5)
    with rasterio.open(target) as raster:
        assert raster.res == (5, 5)
        np.testing.assert_allclose(raster.read(), expected.probability, atol=1e-5)


def test_classify_gives_the_librarys_result(qgis, sample_data, tmp_path):
    polygons, points = sample_data / "footprints.geojson", sample_data / "entrances.geojson"
    qgis.run("nig_gis:classify", INPUT=polygons, POINTS=points, OUTPUT=tmp_path / "out.gpkg")
    expected = nig_gis.softmax_zones(gpd.read_file(polygons)).classify(gpd.read_file(points))
    result = gpd.read_file(tmp_path / "out.gpkg")
    assert result.zone.tolist() == expected.zone.tolist()
    np.testing.assert_allclose(result.probability, expected.probability, atol=1e-6)


def test_locate_gives_the_librarys_result(qgis, sample_data, tmp_path):
    source, where = sample_data / "footprints.geojson", ["east of Library", "near School"]
    outputs = {"OUTPUT": tmp_path / "out.tif", "POINT": tmp_path / "point.gpkg"}
    qgis.run("nig_gis:locate", INPUT=source, WHERE=";".join(where), **outputs)
    expected = nig_gis.softmax_zones(gpd.read_file(source)).locate(where).point
    assert gpd.read_file(outputs["POINT"]).geometry[0].equals_exact(expected, 1e-9)


def test_vectorize_gives_the_librarys_result(qgis, sample_data, tmp_path):
    source = shutil.copy(sample_data / "terrain_probabilities.tif", tmp_path / "-a [1].tif")
    qgis.run("nig_gis:vectorize", INPUT=source, MIN_AREA="5ha", OUTPUT=tmp_path / "out.gpkg")
    expected, result = (
        nig_gis.vectorize(source, min_area="5ha"),
        gpd.read_file(tmp_path / "out.gpkg"),
    )
    assert result[["class", "name"]].values.tolist() == expected[["class", "name"]].values.tolist()
    assert shapely.equals_exact(result.geometry.array, expected.geometry.array, 1e-6).all()


def test_walls_gives_the_librarys_result(qgis, sample_data, tmp_path):
    source, streets = sample_data / "footprints.geojson", sample_data / "streets.geojson"
    qgis.run("nig_gis:walls", INPUT=source, STREETS=streets, OUTPUT=tmp_path / "out.gpkg")
    expected = nig_gis.softmax_zones(gpd.read_file(source), streets=gpd.read_file(streets)).walls
    result = gpd.read_file(tmp_path / "out.gpkg")
    assert list(result) == list(expected)
    for column in ["kind", "side", "name"]:
        assert result[column].tolist() == expected[column].tolist()
    np.testing.assert_allclose(result.frontage, expected.frontage)


def test_stats_gives_the_librarys_result(qgis, sample_data, tmp_path):
    source, raster = sample_data / "land_classes.gpkg", sample_data / "terrain_probabilities.tif"
    outputs = {"OUTPUT": tmp_path / "faces.gpkg", "INTERIORS": tmp_path / "insides.gpkg"}
    qgis.run("nig_gis:stats", INPUT=source, VALUES=raster, BAND=2, **outputs)
    expected = nig_gis.softmax_zones(gpd.read_file(source)).zonal_stats(raster, band=2)
    result = pd.concat(map(gpd.read_file, outputs.values())).sort_values("zone")
    np.testing.assert_allclose(result["sum"], expected["sum"], rtol=1e-6)


def test_hard_attributes_come_back_exact(qgis, cases, tmp_path):
    source, target = shutil.copy(cases / "12_mixed_rows.gpkg", tmp_path), tmp_path / "out.gpkg"
    qgis.run("nig_gis:smooth", INPUT=source, OUTPUT=target)

    before, after = (read_layer(path).drop(columns="geometry") for path in (source, target))
    assert after.equals(before), after.compare(before)


def test_the_engine_is_not_disturbed_by_qgiss_variables(qgis, sample_data, tmp_path):
    job = qgis.tool(
        "nig_gis:zones", INPUT=sample_data / "pentagon.geojson", OUTPUT=tmp_path / "z.tif"
    )
    done = qgis.process(
        *job, PYTHONHOME=str(qgis.prefix), PYTHONEXECUTABLE=str(qgis.prefix / "bin" / "python3")
    )
    assert done.returncode == 0 and "ERROR" not in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, getattr(signal, "SIGKILL", None)], ids=str)
def test_the_engine_ends_with_qgis(qgis, sample_data, tmp_path, ending):
    target = tmp_path / "out.gpkg"
    job = qgis.tool("nig_gis:smooth", INPUT=sample_data / "land_classes.gpkg", OUTPUT=target)
    # With an empty cache, the engine has many seconds of compiling before it.
    environment = {**qgis.environment, "NUMBA_CACHE_DIR": str(tmp_path)}
    with psutil.Popen(qgis.command(*job), env=environment, stdout=subprocess.DEVNULL) as process:
        while not any(tmp_path.rglob("*.nbi")):
            assert process.poll() is None
            time.sleep(0.05)
        (engine,) = process.children()
        process.send_signal(ending)
        assert process.wait(30) != 0
    time.sleep(1)
    assert not engine.is_running() or engine.status() == psutil.STATUS_ZOMBIE
    assert not target.exists()
