"""The zip keeps the official repository's rules, and works from an empty profile."""

import ast
import configparser
import json
import subprocess
import sys
import zipfile
from importlib.metadata import requires
from pathlib import Path

import geopandas as gpd
import pytest
import shapely
from packaging.requirements import Requirement

import nig_gis
from tests.plugin.launch import PLUGIN_NAME, ROOT, Qgis

FIRST_USE = Path(__file__).with_name("desktop") / "first_use.py"
REQUIRED_KEYS = "name description about version qgisMinimumVersion author email tracker repository"


@pytest.fixture(scope="module")
def unpacked(plugin_zip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(plugin_zip) as archive:
        archive.extractall(folder)
    with zipfile.ZipFile(next(folder.rglob("*.whl"))) as wheel:
        wheel.extractall(folder / "wheel")
    return folder


def test_the_zip_keeps_the_repositorys_rules(plugin_zip, unpacked):
    with zipfile.ZipFile(plugin_zip) as archive:
        names = archive.namelist()
    assert plugin_zip.stat().st_size < 25e6
    assert {name.split("/")[0] for name in names} == {PLUGIN_NAME}
    assert {f"{PLUGIN_NAME}/{n}" for n in ["__init__.py", "metadata.txt", "LICENSE"]} <= set(names)
    assert {Path(name).suffix for name in names} == {".py", ".svg", ".txt", ".whl", ""}
    assert f"{PLUGIN_NAME}/nig_gis-{nig_gis.__version__}-py3-none-any.whl" in names

    metadata = configparser.ConfigParser()
    metadata.read(unpacked / PLUGIN_NAME / "metadata.txt", encoding="utf-8")
    general = metadata["general"]
    assert all(general[key] for key in REQUIRED_KEYS.split())
    assert general["version"] == nig_gis.__version__
    assert general["homepage"] == "https://example.org/nig%20gis/homepage"
    assert f"{PLUGIN_NAME}/{general['icon']}" in names
    needed = [need.name for need in map(Requirement, requires("nig-gis")) if not need.marker]
    assert [name for name in needed if name not in general["about"]] == []


def test_bandit_finds_nothing_in_the_plugin_or_its_wheel(unpacked):
    scan = [sys.executable, "-m", "bandit", "--quiet", "--recursive", "--format=json", unpacked]
    report = json.loads(subprocess.run(scan, capture_output=True, text=True).stdout)
    assert any("wheel" in name for name in report["metrics"])
    assert [(r["filename"], r["line_number"], r["test_id"]) for r in report["results"]] == []


@pytest.mark.parametrize("path", sorted((ROOT / "plugin").rglob("*.py")), ids=lambda p: p.name)
def test_the_plugin_needs_only_qgis_and_python_3_9(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"), feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            imported.add(node.module)
    assert {name.split(".")[0] for name in imported} <= {"qgis", *sys.stdlib_module_names}


@pytest.fixture
def newcomer(qgis_prefix, tmp_path):
    return Qgis(qgis_prefix, tmp_path / "Zoë's profile", engine=False)


@pytest.fixture
def headless_newcomer(newcomer, plugin_zip):
    with zipfile.ZipFile(plugin_zip) as archive:
        archive.extractall(newcomer.plugins)
    newcomer.process("plugins", "enable", PLUGIN_NAME).check_returncode()
    return newcomer


def test_a_newcomer_installs_the_zip_and_gets_the_librarys_result(
    newcomer, plugin_zip, sample_data, tmp_path
):
    source, target = sample_data / "land_classes.gpkg", tmp_path / "résultat lisse.gpkg"
    with newcomer.desktop() as desktop:
        desktop.call(FIRST_USE, "install_zip", plugin_zip)
        desktop.call(FIRST_USE, "decline_the_offer", source)
        desktop.call(FIRST_USE, "accept_the_offer", source, target)
        kernels = set(newcomer.profile.rglob("*.nbc"))
        desktop.call(FIRST_USE, "run_every_tool")
        assert kernels and set(newcomer.profile.rglob("*.nbc")) == kernels, "a tool had to compile"
        desktop.call(FIRST_USE, "ask_for_a_torch_network", source)
        desktop.call(FIRST_USE, "fail_to_set_up_again", source)
    assert [path.name for path in (newcomer.profile / "nig_gis").iterdir()] == ["engine"]
    expected, result = nig_gis.smooth(gpd.read_file(source)), gpd.read_file(target)
    assert shapely.equals_exact(result.geometry.array, expected.geometry.array, 1e-6).all()
    assert result.drop(columns="geometry").equals(expected.drop(columns="geometry"))

    # An updated plugin must not run the engine of the old one.
    with next((newcomer.plugins / PLUGIN_NAME).glob("*.whl")).open("ab") as wheel:
        wheel.write(b"\0")
    with newcomer.desktop() as desktop:
        desktop.call(FIRST_USE, "decline_the_offer", source)


def test_uv_sets_up_where_no_python_is_suitable(newcomer, plugin_zip):
    with newcomer.desktop() as desktop:
        desktop.call(FIRST_USE, "install_zip", plugin_zip)
        engine = desktop.call(FIRST_USE, "set_up_with_no_suitable_python")
    version = subprocess.run(
        [engine, "-Im", "nig_gis", "--version"], capture_output=True, text=True
    )
    assert version.stdout.split() == ["nig-gis", nig_gis.__version__]


def test_an_existing_python_can_be_named(headless_newcomer, sample_data, tmp_path):
    qgis = headless_newcomer
    job = {"INPUT": sample_data / "pentagon.geojson", "OUTPUT": tmp_path / "out.gpkg"}
    refused = qgis.process(*qgis.tool("nig_gis:smooth", **job))
    assert refused.returncode != 0 and "nig_gis:setup" in refused.stderr

    qgis.run("nig_gis:setup", PYTHON=sys.executable)
    qgis.run("nig_gis:smooth", **job)
    assert len(gpd.read_file(job["OUTPUT"])) == 1
    assert not (qgis.profile / "nig_gis").exists()

    overridden = qgis.process(*qgis.tool("nig_gis:smooth", **job), NIG_GIS_PYTHON="/no/python")
    assert "/no/python, does not start" in overridden.stderr
    assert "unset NIG_GIS_PYTHON" in overridden.stderr


def test_an_engine_of_another_version_is_refused(headless_newcomer, qgis_prefix):
    qgis = headless_newcomer
    empty = qgis.process(*qgis.tool("nig_gis:setup", PYTHON=qgis_prefix / "bin" / "python3"))
    assert "has no working nig-gis" in empty.stderr

    metadata = qgis.plugins / PLUGIN_NAME / "metadata.txt"
    metadata.write_text(metadata.read_text().replace(f"={nig_gis.__version__}", "=99.0"))
    refused = qgis.process(*qgis.tool("nig_gis:setup", PYTHON=sys.executable))
    assert refused.returncode != 0
    assert f"has nig-gis {nig_gis.__version__}, and this plugin needs 99.0" in refused.stderr
    assert ".whl there with pip" in refused.stderr
