"""--scheduler, on a cluster of separate processes whose working folder is not ours."""

import os
import shutil
from pathlib import Path

import geopandas as gpd
import pytest
import shapely

distributed = pytest.importorskip("distributed")
dask_geopandas = pytest.importorskip("dask_geopandas")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as started:
        yield started


def test_a_batch_on_a_cluster_equals_a_local_one(run, copies, cluster):
    copies(*(f"in/{n}.geojson" for n in range(6)))
    Path("in/bad.geojson").write_text("{")
    remote = ["--scheduler", cluster.scheduler_address]
    result = run("smooth", "in", "-o", "far", "--feature-report", "rows", *remote, status=1)
    assert "6 done, 1 failed" in result.stderr
    assert len(os.listdir("rows")) == 6
    local = run("smooth", "in/0.geojson", "-o", "near.geojson")
    alone = run("smooth", "in/0.geojson", "-o", "far/alone.geojson", *remote)
    assert alone.stderr.splitlines()[-1] == local.stderr.splitlines()[-1]
    assert {p.read_bytes() for p in Path("far").iterdir()} == {Path("near.geojson").read_bytes()}


def test_workers_find_the_files_that_the_options_of_zones_name(run, cluster, sample_data):
    Path("in").mkdir()
    shutil.copy(sample_data / "footprints.geojson", "in")
    shutil.copy(sample_data / "streets.geojson", ".")
    shared = ["in", "--streets", "streets.geojson", "--scheduler", cluster.scheduler_address]
    run("walls", *shared, "-o", "walls")
    assert "front" in set(gpd.read_file("walls/footprints.gpkg")["side"])
    run("zones", "in/footprints.geojson", "-o", "grid.tif", "--resolution", "2")
    run("zones", *shared, "-o", "zones", "--like", "grid.tif", "--polygons", "shapes")
    assert os.listdir("shapes") == ["footprints_polygons.gpkg"]


def test_workers_find_a_lock_in_the_home_folder(run, cluster, copies, monkeypatch):
    copies("in.geojson", "home/lock.geojson")
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, os.path.abspath("home"))
    remote = ["--scheduler", cluster.scheduler_address]
    result = run("smooth", "in.geojson", "-o", "out.geojson", "--lock=~/lock.geojson", *remote)
    assert "largest shift 0 " in result.stderr


@pytest.fixture
def parts(sample_data):
    layer = gpd.read_file(sample_data / "land_classes.gpkg")
    dask_geopandas.from_geopandas(layer, npartitions=3).to_parquet("parts")
    return layer


def test_partitions_are_smoothed_as_one_layer(run, parts, cluster):
    run("smooth", "parts", "-o", "out.parquet", "--scheduler", cluster.scheduler_address)
    assert len(list(Path("out.parquet").glob("part.*.parquet"))) == 3
    smoothed = dask_geopandas.read_parquet("out.parquet").compute()
    assert smoothed.drop(columns="geometry").values.tolist() == (
        parts.drop(columns="geometry").values.tolist()
    )
    assert shapely.coverage_is_valid(smoothed.geometry)
    assert smoothed.union_all().area == pytest.approx(parts.area.sum(), rel=1e-3)
    assert smoothed.length.sum() < 0.9 * parts.length.sum()


def test_partitioned_output_never_replaces_a_folder_of_other_things(run, parts):
    Path("mine").mkdir()
    Path("mine/thesis.parquet").write_text("precious")
    assert "more than" in run("smooth", "parts", "-o", "mine", "--overwrite", status=1).stderr
    assert "never gathered" in run("smooth", "parts", "-o", "b", "--plot", "a.png", status=2).stderr
    assert os.listdir("mine") == ["thesis.parquet"]
