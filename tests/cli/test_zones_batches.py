"""What `zones` and `walls` do around their work: resuming, and refusing early."""

import shutil
from pathlib import Path

import geopandas as gpd
import pytest


@pytest.fixture(autouse=True)
def pentagon(scratch, sample_data):
    Path("in").mkdir()
    shutil.copyfile(sample_data / "pentagon.geojson", "in/a.geojson")


@pytest.mark.parametrize("options", [[], ["--bands", "none"], ["--per-feature"]])
def test_a_batch_that_lacks_only_its_polygons_resumes(run, options):
    arguments = ["zones", "in", "-o", "out", "--polygons", "shapes", "--plot", "plots", *options]
    run(*arguments)
    Path("shapes/a_polygons.gpkg").unlink()
    written = {path: path.stat().st_mtime_ns for path in Path().rglob("*.*")}
    run(*arguments, "--skip-existing")
    assert len(gpd.read_file("shapes/a_polygons.gpkg")) == 6
    assert {path: path.stat().st_mtime_ns for path in written} == written


def test_the_polygons_of_a_batch_need_a_folder(run):
    refused = run("zones", "in", "-o", "out", "--polygons", "shapes.fgb", status=2)
    assert "--polygons names a folder" in refused.stderr


@pytest.mark.parametrize("name", ["walls.csv", "walls.fgb", "walls.gpkg"])
def test_an_existing_table_is_refused_before_the_input_is_read(run, name):
    Path(name).touch()
    assert "already exists" in run("walls", "missing.gpkg", "-o", name, status=1).stderr
