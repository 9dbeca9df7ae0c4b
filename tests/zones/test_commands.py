import os
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
import rasterio
from click.testing import CliRunner

from nig_gis import softmax_zones
from nig_gis.cli.program import program
from nig_gis.zones.raster.virtual import VirtualRaster
from tests.zones.shapes import UTM, block


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    block().assign(soft=[1, 2, 3, 4, 5, 6]).to_file("block.gpkg")
    return tmp_path


def run(*arguments, status=0):
    result = CliRunner().invoke(program, [str(a) for a in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result.stderr


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read()


def test_zones_writes_what_python_gives_and_says_what_it_used():
    options = ["--width", "soft", "--resolution", 1, "--plot", "z.png"]
    said = run("zones", "block.gpkg", "-o", "z.tif", *options)
    raster = softmax_zones(gpd.read_file("block.gpkg"), width="soft").raster(resolution=1)
    np.testing.assert_array_equal(read("z.tif")[0], raster.zone)
    assert said.splitlines()[-1].startswith("6 features, 35 zones; width 1 m to 6 m;")
    assert "resolution 1 m" in said and os.path.getsize("z.png") > 10_000
    assert "already exists" in run("zones", "block.gpkg", "-o", "z.tif", status=1)


def test_polygons_beside_the_raster_or_alone():
    options = ["--side", "south", "--within", "5m", "--feature-column", "name"]
    run("zones", "block.gpkg", "-o", "z.tif", "--polygons", "both.gpkg", *options)
    run("zones", "block.gpkg", "-o", "alone.geojson", *options)
    for strips in map(gpd.read_file, ["both.gpkg", "alone.geojson"]):
        assert set(strips["feature"]) == set(block()["name"])
        assert strips["azimuth"].between(135, 225).all()


def test_per_feature_writes_to_the_same_folder_each_time():
    options = ["--per-feature", "--feature-column", "name", "--overwrite"]
    for _ in range(2):
        run("zones", "block.gpkg", "-o", "each", *options)
        assert sorted(os.listdir("each")) == sorted(
            [*block()["name"] + ".tif", *block()["name"] + ".qml", "zones.gpkg"]
        )


def test_a_batch_goes_on_past_a_bad_file(folder):
    (folder / "broken.geojson").write_text("{")
    assert "1 done, 1 failed" in run("zones", ".", "-o", "out", "-j", "1", status=1)
    assert read("out/block.tif").max() > 30


@pytest.mark.parametrize("option", ["--crs", "--model-crs"])
def test_a_layer_in_degrees_takes_a_crs(option):
    block().to_crs("EPSG:4326").to_file("degrees.gpkg")
    assert "Note" not in run("zones", "degrees.gpkg", "-o", "z.tif", option, UTM)
    with rasterio.open("z.tif") as written:
        assert written.crs == UTM


def test_classify(sample_data):
    doors = sample_data / "entrances.geojson"
    run("classify", sample_data / "footprints.geojson", doors, "-o", "doors.gpkg", "--top", 2)
    zones = softmax_zones(gpd.read_file(sample_data / "footprints.geojson"))
    expected = zones.classify(gpd.read_file(doors), top=2)
    assert gpd.read_file("doors.gpkg")["zone"].tolist() == expected["zone"].tolist()


def test_locate_takes_several_statements_after_one_where():
    said = run("locate", "block.gpkg", "--where", "near Tank", "east of Tank", "-o", "l.tif")
    expected = softmax_zones(block()).locate(["near Tank", "east of Tank"])
    assert gpd.read_file("l_point.gpkg").geometry.item() == expected.point
    assert "95% region" in said and len(gpd.read_file("l_region.gpkg")) == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("zones missing.gpkg -o z.tif", 1, "missing.gpkg"),
        ("zones block.gpkg -o z.tif --width -3", 1, "positive"),
        ("zones block.gpkg -o z.tif --resolution 1e-5", 1, "resolution of"),
        ("zones block.gpkg -o z.png", 1, "end in .tif"),
        ("zones block.gpkg -o z.tif --polygons p.gpkg --side up", 1, "side must be"),
        ("zones block.gpkg -o z.tif --width 1 --steepness 1", 2, "not both"),
        ("zones block.gpkg -o z.tif --side S", 2, "--polygons"),
        ("classify block.gpkg block.gpkg -o c.gpkg", 1, "single points"),
        ("locate block.gpkg --where Tank -o l.tif", 1, "not understood"),
    ],
)
def test_failures_are_one_line_and_write_nothing(arguments, status, message):
    assert message in run(*arguments.split(), status=status).splitlines()[-1]
    assert os.listdir() == ["block.gpkg"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_a_raster_far_larger_than_memory_in_use_is_streamed():
    script = (
        "import geopandas, nig_gis;"
        "zones = nig_gis.softmax_zones(geopandas.read_file('block.gpkg'), width=0.01);"
        "zones.write('z.tif', bounds=(5e5, 5e6, 500100, 5000100), resolution=0.01);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    softmax_zones(block()).write("small.tif")  # So that the child compiles nothing.
    threads = os.environ | {"NUMBA_NUM_THREADS": "2"}
    peak_kib = subprocess.check_output([sys.executable, "-c", script], env=threads)
    assert int(peak_kib) < 600_000  # The three bands come to 1,200 MB.


def test_a_killed_process_leaves_no_output():
    command = [sys.executable, "-m", "nig_gis", "--machine", "zones", "block.gpkg", "-o", "z.tif"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--resolution", "0.01"], **pipes) as process:
        assert any(line.startswith("progress 0.0") for line in process.stderr)
        process.kill()
    assert [name for name in os.listdir() if not name.startswith(".")] == ["block.gpkg"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_the_refusal_of_a_huge_raster_needs_little_memory():
    capped = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30));"
        "from nig_gis.cli import main; main()"
    )
    arguments = ["zones", "block.gpkg", "-o", "z.tif", "--resolution", "0.1mm", "-j", "1"]
    ended = subprocess.run([sys.executable, "-c", capped, *arguments], capture_output=True)
    assert ended.returncode == 1 and b"use a resolution of" in ended.stderr


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.slow
def test_a_cluster_writes_the_same_files_though_a_worker_is_killed(client):
    arguments = ["zones", "block.gpkg", "--resolution", "0.02"]
    killed = Path("killed").absolute()

    def die_at_the_first_window():
        read = VirtualRaster.read

        def fatal(*arguments):
            with suppress(OSError):  # Only one worker can make the folder, and only once.
                killed.mkdir()
                os.kill(os.getpid(), 9)
            return read(*arguments)

        VirtualRaster.read = fatal

    client.run(die_at_the_first_window)
    run(*arguments, "-o", "far.tif", "--scheduler", client.scheduler.address)
    client.wait_for_workers(2)  # The next test must not find one half started.
    run(*arguments, "-o", "near.tif")
    assert killed.exists()
    for ending in ".tif", "_probability.tif":
        np.testing.assert_array_equal(read(f"far{ending}"), read(f"near{ending}"))


@pytest.mark.slow
def test_a_cluster_takes_lazy_rasters_features_and_batches(client):
    zones, address = softmax_zones(block()), client.scheduler.address
    assert zones.raster(chunks=50).compute(scheduler=client).identical(zones.raster())
    run("zones", "block.gpkg", "-o", "each", "--per-feature", "--scheduler", address)
    assert len(os.listdir("each")) == 13
    signatures = client.run(
        lambda: len(import_module("nig_gis.zones.kernel.sweep").sweep.signatures)
    )
    assert max(signatures.values()) == 1  # Workers use the kernel that is already in the cache.
    run("zones", "*.gpkg", "-o", "batch", "--scheduler", address)
    np.testing.assert_array_equal(read("batch/block.tif")[0], zones.raster().zone)
