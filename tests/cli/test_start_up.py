"""What a run of the command loads, and what a first run compiles."""

import subprocess
import sys

import psutil
import pytest

LOADED = """
import atexit, sys
heavy = {"pandas", "geopandas", "scipy.linalg", "numba.np.polynomial.polynomial_core"}
atexit.register(lambda: print("loaded:", *heavy & {*sys.modules}, file=sys.stderr))
"""


@pytest.mark.parametrize("ending", ["shp", "gpkg"])
def test_smoothing_a_file_loads_neither_pandas_nor_the_compiler(start, sample_data, ending):
    words = "smooth", sample_data / "land_classes.gpkg", "-o", f"out.{ending}", "--overwrite"
    start(*words).communicate()  # which may compile
    said = start(*words, first=LOADED).communicate()[1].splitlines()
    assert said[-2].startswith("30 features")
    assert said[-1] == "loaded:", "after a new numba, test it and tell core/kernel_cache.py"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("job", "sources", "target"),
    [
        ("smooth", ["land_classes.gpkg"], "out.gpkg"),
        ("smooth", ["land_classes.gpkg", "footprints.geojson"], "out"),  # a file for each worker
        ("zones", ["footprints.geojson"], "out.tif"),
        ("zones", ["footprints.geojson", "pentagon.geojson"], "out"),
    ],
)
def test_a_first_run_compiles_for_all_options(
    start, sample_data, tmp_path, monkeypatch, job, sources, target
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache := tmp_path / "cache"))
    inputs = [sample_data / source for source in sources]
    said = start(job, *inputs, "-o", target, "--jobs", "2").communicate()[1]
    assert said.count("Compiling kernels") == 1 and (tmp_path / target).exists()
    compiled = set(cache.rglob("*.nbc"))
    rehearsal = f"from nig_gis.cli.compiling.rehearsal import rehearse; rehearse({job!r})"
    subprocess.run([sys.executable, "-c", rehearsal], check=True)
    assert set(cache.rglob("*.nbc")) == compiled, "run python -m nig_gis.cli.compiling.rehearsal"


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_stopping_a_first_run_stops_its_compilers(start, sample_data, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    run = start("smooth", sample_data / "land_classes.gpkg", "-o", "out.gpkg")
    assert "Compiling" in run.stderr.readline()
    while not (children := psutil.Process(run.pid).children()):
        assert run.poll() is None
    run.terminate()
    assert "Interrupted" in run.communicate()[1] and run.returncode == 130
    assert not psutil.wait_procs(children, timeout=30)[1]
    assert len(list(tmp_path.rglob("*.nbc"))) < 10
