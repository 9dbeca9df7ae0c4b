"""Real processes that are interrupted, killed, or short of memory."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rasterio
import shapely

from nig_gis.curves.input import limits

if sys.platform != "linux":
    pytest.skip("needs Linux's signals and limits", allow_module_level=True)

# These keep a run from finishing, however late a busy machine lets the test stop it.
NEVER_PUBLISH = """
import time
from nig_gis.files import staging
from nig_gis.files.geopackage import transfer
staging._publish = staging._put_file = transfer.take_layer = lambda *_: time.sleep(3600)
"""
NEVER_READ_THE_LAST = """
import sys, time
def hold(event, arguments):
    if event == "open" and str(arguments[0]).endswith("in/299.geojson"):
        time.sleep(3600)
sys.addaudithook(hold)
"""


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.001)


def staging_in(folder):
    return any(Path(folder).glob(".nig-gis-*"))


@pytest.fixture
def slow_to_write():
    """A shape that is quick to smooth, with so much text that writing can be caught midway."""
    notes = {f"note{n}": "x" * 250 for n in range(8)}
    shapes = [shapely.box(0, 0, 50, 50)] + [None] * 30_000
    gpd.GeoDataFrame(notes, range(len(shapes)), geometry=shapes, crs=32633).to_parquet("in.parquet")
    return "in.parquet"


@pytest.mark.parametrize(
    ("name", "stop"),
    [
        ("out.shp", signal.SIGINT),
        ("out.shp", signal.SIGKILL),
        ("out.geojson", signal.SIGTERM),
        ("out.gpkg", signal.SIGKILL),
    ],
)
def test_a_run_stopped_while_writing_leaves_the_old_output(
    run, start, blocks, slow_to_write, name, stop
):
    run("smooth", blocks, "-o", f"out/{name}")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    process = start(
        "smooth", slow_to_write, "-o", f"out/{name}", "--overwrite", first=NEVER_PUBLISH
    )
    wait_until(lambda: staging_in("out"), process)
    process.send_signal(stop)
    said = process.communicate()[1]
    assert {path: path.read_bytes() for path in Path("out").glob("[!.]*")} == before
    if stop != signal.SIGKILL:
        assert (process.returncode, staging_in("out")) == (130, False)
        assert said.splitlines()[-1].startswith("Error: Interrupted")
        assert "Traceback" not in said


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_leaves_whole_files_and_no_workers_and_resumes(run, start, copies, stop):
    copies(*(f"in/{n}.geojson" for n in range(300)))
    arguments = "smooth", "in", "-o", "out", "--jobs", 2
    process = start(*arguments, first=NEVER_READ_THE_LAST, start_new_session=True)
    wait_until(lambda: len(list(Path("out").glob("*.geojson"))) > 10, process)
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    # The pipe closes only once every worker has ended too.
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert 10 < len(os.listdir("out")) < 300
    assert not staging_in("out")
    run("smooth", "in", "-o", "out", "--skip-existing")
    written = [path.read_bytes() for path in Path("out").iterdir()]
    assert (len(written), len(set(written))) == (300, 1)


def test_machine_mode_prints_progress_and_stops_when_its_input_closes(start, blocks, slow_to_write):
    process = start("--machine", "smooth", blocks, "-o", "a.gpkg", stdin=subprocess.PIPE)
    said = process.stderr.read()
    assert process.wait() == 0
    assert re.search(r"^progress (0\.\d\d|1\.00)$", said, re.MULTILINE)
    arguments = "--machine", "smooth", slow_to_write, "-o", "b.shp"
    process = start(*arguments, first=NEVER_PUBLISH, stdin=subprocess.PIPE)
    wait_until(lambda: staging_in("."), process)
    process.stdin.close()
    assert process.wait(timeout=30) == 130
    assert sorted(os.listdir()) == ["a.gpkg", "in.parquet"]


def refusal(start, *arguments, mebibytes=1500):
    """The message of a run that may allocate so much, and use the processor for a minute."""
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    process = start("smooth", *arguments, "-o", "out.geojson", "--jobs", 1, preexec_fn=cap)
    said = process.communicate()[1]
    assert process.returncode == 1, said
    assert not Path("out.geojson").exists()
    return said.splitlines()[-1]


def test_a_tolerance_too_fine_for_the_boundary_is_refused_with_one_that_works(start, blocks):
    message = refusal(start, blocks, "--tolerance", "1e-7")
    suggested = re.search(r"use a tolerance of (\S+) or more", message)[1]
    length = gpd.read_file(blocks).boundary.union_all().length
    assert length / float(suggested) <= limits.MOST_TOLERANCES_OF_BORDER


def test_an_output_too_dense_is_refused(start, blocks):
    assert re.search(r"limit.*spacing", refusal(start, blocks, "--spacing", "1e-7"))


@pytest.mark.slow
def test_too_many_vertices_are_refused_and_too_little_memory_is_named(start):
    turn = np.linspace(0, 2 * np.pi, 100_000)
    ring = shapely.Polygon(np.column_stack([np.cos(turn), np.sin(turn)])).wkb
    rows = pa.DictionaryArray.from_arrays([0] * (limits.MOST_VERTICES // len(turn) + 1), [ring])
    geo = {"primary_column": "g", "columns": {"g": {"encoding": "WKB", "crs": None}}}
    pq.write_table(pa.table({"g": rows}, metadata={"geo": json.dumps(geo)}), "many.parquet")
    assert f"{limits.MOST_VERTICES:,}" in refusal(start, "many.parquet", mebibytes=4000)
    assert "Memory ran out" in refusal(start, "many.parquet", mebibytes=1000)


def test_a_huge_raster_is_refused_before_it_is_read(start):
    grid = rasterio.Affine.scale(10, -10)
    options = {"tiled": True, "sparse_ok": True, "blockxsize": 4096, "blockysize": 4096}
    rasterio.open(
        "huge.tif", "w", "GTiff", 10**5, 10**5, 1, 32633, grid, "uint8", **options
    ).close()
    assert "at most 20,000 × 20,000" in refusal(start, "huge.tif")
