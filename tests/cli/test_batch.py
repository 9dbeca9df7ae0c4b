import gzip
import json
import os
import shutil
import signal
import sys
import time
from contextlib import closing
from pathlib import Path

import click
import geopandas as gpd
import pyogrio
import pytest
import rasterio

from nig_gis.cli.batch import run_batch
from nig_gis.cli.options import Batch
from nig_gis.cli.planning import Task
from nig_gis.cli.workers import run_locally
from nig_gis.files.formats import WRITABLE
from nig_gis.files.staging import staged


def listing(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


def statuses(report):
    return {Path(row["input"]).name: row["status"] for row in json.loads(Path(report).read_text())}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["in"], ["B.JSON", "a.geojson"]),
        (["in", "--recursive"], ["B.JSON", "a.geojson", "x/a.geojson", "x/y/[c].geojson"]),
        (["in/*.geojson"], ["a.geojson"]),
        (["in/**/*.geojson"], ["a.geojson", "x/a.geojson", "x/y/[c].geojson"]),
        (["in/a.geojson", "in/x/a.geojson", "in/x/../a.geojson"], ["a.geojson", "x/a.geojson"]),
        (["in/x/y/[c].geojson", "in/x/a.geojson"], ["a.geojson", "y/[c].geojson"]),
        (["in", "--format", "gpkg"], ["B.gpkg", "a.gpkg"]),
    ],
)
def test_the_tree_is_mirrored(run, copies, arguments, expected):
    copies("in/a.geojson", "in/B.JSON", "in/x/a.geojson", "in/x/y/[c].geojson")
    copies("in/._a.geojson", "in/notes.txt")
    run("smooth", *arguments, "-o", "out")
    assert listing("out") == expected


def test_a_batch_writes_what_single_runs_write_and_ends_with_one_line(run, cases):
    names = ["01_shared_border.geojson", "02_t_junction.geojson", "03_narrow_neck.geojson"]
    batch = run("smooth", *(cases / name for name in names), "-o", "out", "--tolerance", 10, "-j2")
    assert batch.stderr.startswith("3 files: 3 done; 8 features, tolerance 10 m, largest shift")
    assert batch.stderr.count("\n") == 1
    for name in names:
        run("smooth", cases / name, "-o", name, "--tolerance", 10)
        assert Path(name).read_bytes() == Path("out", name).read_bytes()


def test_a_glob_leaves_sidecars_and_a_second_run_leaves_its_own_outputs(run, blocks):
    os.mkdir("in")
    gpd.read_file(blocks).to_file("in/a.shp")
    for _ in range(2):
        run("smooth", "in/*", "in", "in/a.shx", "-r", "-o", "in/out", "--overwrite")
    assert [name for name in listing("in") if name.endswith(".shp")] == ["a.shp", "out/a.shp"]


def test_bad_files_are_named_and_the_rest_go_on(run, copies):
    copies("in/a.geojson", "in/c.geojson", "in/d.geojson")
    Path("in/b.geojson").write_text('{"type": "FeatureColl')
    Path("in/package.json").write_text('{"name": "not a layer"}')
    result = run("smooth", "in", "gone.geojson", "-o", "out", "--report", "r.json", status=1)
    assert listing("out") == ["in/a.geojson", "in/c.geojson", "in/d.geojson"]
    assert f"Failed: {Path('in/b.geojson')} is not valid JSON" in result.stderr
    assert result.stderr.splitlines()[-1].startswith("Error: 6 files: 3 done, 1 skipped, 2 failed")
    found = statuses("r.json")
    assert [found[name] for name in ("a.geojson", "b.geojson", "gone.geojson", "package.json")] == [
        "done",
        "failed",
        "failed",
        "skipped",
    ]
    first = json.loads(Path("r.json").read_text())[0]
    assert first["features"] == 3
    assert 0 < first["largest_shift"] <= first["tolerance"]


def test_skip_existing_resumes(run, copies):
    copies("in/a.geojson", "in/b.geojson")
    arguments = ["smooth", "in", "-o", "out", "--report", "r.json", "--feature-report", "rows"]
    run(*arguments)
    Path("out/a.geojson").write_text("kept")
    Path("out/b.geojson").unlink()
    run(*arguments, "--skip-existing")
    assert statuses("r.json") == {"a.geojson": "skipped", "b.geojson": "done"}
    assert Path("out/a.geojson").read_text() == "kept"
    assert listing("rows") == ["a.csv", "b.csv"]
    assert run("smooth", "in", "-o", "out", status=1).stderr.count("already exists") == 2


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["a.geojson", "a.json"], ["--format", "gpkg"]),
        (["a.geojson", "A.geojson"], []),
        (["a.geojson", "a.json"], ["--plot", "pictures"]),
        (["a.geojson", "a_variant_1.geojson"], ["--variants", 1]),
    ],
)
def test_two_inputs_never_share_an_output(run, copies, names, options):
    copies(*names)
    result = run("smooth", *names, "-o", "out", "--overwrite", *options, status=2)
    assert "would both write" in result.stderr
    assert not Path("out").exists()


def test_inputs_are_replaced_only_by_their_own_result_and_only_when_asked(run, copies, blocks):
    copies("in/a.geojson", "in/b.json", "in/x/a.geojson")
    run("smooth", "in", "-o", "in", status=1)
    run("smooth", "in/a.geojson", "-o", "in/a.geojson", status=1)
    run("smooth", "in/a.geojson", "in/x/a.geojson", "-o", "in/x", "--overwrite", status=2)
    for option in ("--report", "--feature-report"):
        run("smooth", "in/b.json", "-o", "c.json", option, "in/b.json", "--overwrite", status=2)
    assert {Path("in", name).read_bytes() for name in listing("in")} == {blocks.read_bytes()}
    run("smooth", "in", "-o", "in", "--overwrite")
    assert Path("in/a.geojson").read_bytes() != blocks.read_bytes()


def test_wrong_usage(run, copies):
    copies("in/x/a.geojson", "in/x/b.geojson")
    assert "--recursive" in run("smooth", "in", "-o", "out", status=1).stderr
    assert "No layer" in run("smooth", "*.shp", "-o", "out", status=1).stderr
    assert "folder" in run("smooth", "in/x", "-o", "out.gpkg", status=2).stderr
    assert "folder" in run("smooth", "in/x", "-o", "out", "--plot", "a.png", status=2).stderr
    assert "--output" in run("smooth", "in/x", status=2).stderr


def test_zones_in_a_batch_that_resumes_beside_its_inputs(run, start, copies):
    copies(*(f"in/{n}.geojson" for n in range(5)))
    process = start("zones", "in", "-o", "out", "--jobs", 2)
    assert "5 done" in process.communicate(timeout=120)[1]
    assert len({path.read_bytes() for path in Path("out").glob("?.tif")}) == 1
    shutil.copy("out/0.tif", "in")
    assert "4 done, 1 skipped" in run("zones", "in", "-o", "in", "--skip-existing").stderr


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [2, 8])
def test_workers_write_rasters_that_are_large_enough_for_threads(start, copies, jobs):
    copies(*(f"in/{n}.geojson" for n in range(3)))
    options = ["--bands", "labels", "--resolution", 0.08, "--jobs", jobs]
    assert "3 done" in start("zones", "in", "-o", "out", *options).communicate(timeout=120)[1]


def copy_or_die(task):
    if task.source.stem == "fatal":
        os.kill(os.getpid(), signal.SIGKILL)
    task.target.parent.mkdir(exist_ok=True)
    shutil.copy(task.source, task.target)
    return str(os.getpid())


@pytest.mark.skipif(sys.platform != "linux", reason="workers inherit this test's job by forking")
def test_a_killed_worker_costs_one_file(copies):
    copies(*(f"in/{name}.geojson" for name in ["a", "b", "fatal", *range(20), "z"]))
    batch = Batch(("in",), "out", report=Path("r.json"), jobs=2)
    with pytest.raises(click.ClickException, match="23 done, 1 failed"):
        run_batch(copy_or_die, batch, ending=lambda source: source.suffix)
    assert statuses("r.json")["fatal.geojson"] == "failed"
    assert len(listing("out")) == 23
    assert len({row["message"] for row in json.loads(Path("r.json").read_text())}) >= 3


@pytest.mark.parametrize("inputs", [["a.geojson"], ["a.geojson", "b.geojson"]])
def test_an_interrupt_that_a_kernel_turns_into_another_error_still_stops(
    run, copies, monkeypatch, inputs
):
    def as_numba_does(*arguments, **options):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as interrupt:
            raise SystemError("returned a result with an exception set") from interrupt

    copies(*inputs)
    monkeypatch.setattr("nig_gis.curves.api.job_of", as_numba_does)
    run("smooth", *inputs, "-o", "out/", "--jobs", 1, "--report", "r.json", status=130)
    assert set(statuses("r.json").values()) == {"unfinished"}


@pytest.mark.slow
def test_workers_start_without_fork_as_on_windows_and_macos(run, copies, monkeypatch):
    copies(*(f"in/{n}.geojson" for n in range(4)))
    monkeypatch.setattr("nig_gis.cli.workers._START_METHOD", "spawn")
    run("smooth", "in", "-o", "out", "--jobs", 2)
    assert len({Path("out", name).read_bytes() for name in listing("out")}) == 1
    assert len(listing("out")) == 4


def test_what_works_when_named_works_in_a_folder_and_the_rest_is_named(run, blocks):
    os.mkdir("in")
    layer = gpd.read_file(blocks).to_crs(4326)
    for name in ("a.sqlite", "b.kml", "c.gml", "d.tab", "e.mif", "f.gdb"):
        driver = {"b.kml": "KML", "f.gdb": "OpenFileGDB"}.get(name)
        pyogrio.write_dataframe(layer, f"in/{name}", driver=driver)
    shutil.make_archive("in/g.gdb", "zip", "in", "f.gdb")
    Path("in/h.geojson.gz").write_bytes(gzip.compress(blocks.read_bytes()))
    shapes = [{"type": "Polygon", "arcs": [[0]]}]
    topology = {"type": "Topology", "arcs": [[[0, 0], [9, 0], [9, 9], [0, 0]]]}
    topology["objects"] = {"land": {"type": "GeometryCollection", "geometries": shapes}}
    Path("in/i.topojson").write_text(json.dumps(topology))
    Path("in/counts.csv").write_text("a,b\n1,2\n")
    shutil.make_archive("in/papers", "zip", "in", "counts.csv")
    for pattern, folder in [("in", "out"), ("in/*.[!z]*", "again")]:
        said = run("smooth", pattern, "-o", folder, "--jobs", 1).stderr
        assert f"left out: {Path('in/counts.csv')}." in said
    assert listing("out") == [*(f"{n}.gpkg" for n in "abcdefg"), "h.geojson", "i.topojson"]
    assert listing("again") == listing("out")


@pytest.mark.parametrize(
    "format", ["geojson", "geojsonseq", "topojson", "gpkg", "shp", "fgb", "parquet"]
)
def test_an_empty_layer_or_tile_gives_an_empty_output(run, copies, blocks, format):
    copies("in/full.geojson")
    layer = gpd.read_file(blocks)
    layer[:0].to_file("in/rows.gpkg", geometry_type="Polygon")
    Path("in/features.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    Path("in/lines.geojsonl").touch()
    grid = rasterio.Affine.scale(10, -10)
    rasterio.open("in/tile.tif", "w", "GTiff", 8, 8, 1, 32633, grid, "uint8", nodata=0).close()
    said = run("smooth", "in", "-o", "out", "--format", format, "--jobs", 1).stderr
    assert "5 files: 5 done; 3 features" in said
    assert said.count("is empty") == 4
    ending = WRITABLE[format].endings[0]
    for name in ("rows", "features", "lines", "tile"):
        path = Path(f"out/{name}{ending}")
        read = {"parquet": gpd.read_parquet, "geojsonseq": Path.read_text}.get(
            format, gpd.read_file
        )
        assert len(read(path)) == 0
    if format == "gpkg":
        about = pyogrio.read_info("out/rows.gpkg")
        assert (about["crs"], about["geometry_type"]) == ("EPSG:32633", "Polygon")
        assert list(about["fields"]) == list(layer.columns.drop("geometry"))


def test_an_empty_layer_is_no_failure_in_a_batch_of_zones(run, copies):
    copies("in/full.geojson")
    Path("in/none.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    assert "1 done, 1 skipped" in run("zones", "in", "-o", "out", "--jobs", 1).stderr


@pytest.mark.parametrize("inputs", [["a.geojson"], ["a.geojson", "b.geojson"]])
def test_an_unforeseen_error_is_one_line_and_a_traceback_on_request(
    run, copies, monkeypatch, inputs
):
    def faulty(*arguments, **options):
        raise KeyError("oops")

    copies(*inputs)
    monkeypatch.delenv("NIG_GIS_TRACEBACK")
    monkeypatch.setattr("nig_gis.curves.api.job_of", faulty)
    arguments = ["smooth", *inputs, "-o", "out/", "--jobs", 1]
    lines = run(*arguments, status=1).stderr.splitlines()
    assert len(lines) == 2 * len(inputs) - 1
    assert "Unexpected KeyError: 'oops'" in lines[0] and "--traceback" in lines[0]
    *traced, last = run("--traceback", *arguments, status=1).stderr.splitlines()
    assert sum("in faulty" in line for line in traced) == len(inputs)
    assert last.startswith("Error: ")


def write_without_end(task):
    if task.source.name == "watcher":
        while not any(Path().glob(".nig-gis-*/new")):
            time.sleep(0.01)
        return "The other worker is writing."
    with staged(task.target, overwrite=False):
        while True:
            time.sleep(0.01)


def test_workers_that_are_stopped_remove_their_hidden_files():
    tasks = [Task(Path(name), Path("out"), False) for name in ("watcher", "writer")]
    with closing(run_locally(write_without_end, tasks, cores=2)) as results:
        assert next(results)[1].status == "done"
    assert os.listdir() == []
