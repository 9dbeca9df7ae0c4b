"""The package installs from a wheel and from git, and works away from the checkout."""

import os
import shutil
import stat
import subprocess
import sys
import venv
from pathlib import Path

import geopandas as gpd
import pytest
import rasterio

ROOT = Path(__file__).resolve().parents[1]
COMPILING = "Compiling kernels"

pytestmark = pytest.mark.slow


class Install:
    """A new environment with nothing but nig-gis and what it requires."""

    def __init__(self, folder, requirement):
        self.folder = folder
        self.scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PYTHON", "NUMBA_"))
        }
        venv.create(folder / "env", symlinks=os.name != "nt", with_pip=True)
        self.run("python", "-m", "pip", "install", "--quiet", "--no-compile", requirement)
        self.package = Path(self.python("import nig_gis; print(*nig_gis.__path__)"))

    def run(self, program, *arguments, before=(), **variables):
        done = subprocess.run(
            [*before, self.scripts / program, *arguments],
            cwd=self.folder,
            env={**self.environment, **variables},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done

    def python(self, code):
        return self.run("python", "-c", code).stdout.strip()

    def both_jobs(self, **options):
        """Run both jobs, check their files, and return what each said."""
        jobs = [
            ("smooth", ROOT / "sample_data" / "land_classes.gpkg", "smooth.gpkg"),
            ("zones", ROOT / "sample_data" / "footprints.geojson", "zones.tif"),
        ]
        said = [
            self.run("nig-gis", job, source, "-o", target, "--overwrite", **options).stderr
            for job, source, target in jobs
        ]
        before, after = gpd.read_file(jobs[0][1]), gpd.read_file(self.folder / "smooth.gpkg")
        assert after.is_valid.all() and not after.geom_equals(before).any()
        assert after.area.tolist() == pytest.approx(before.area.tolist(), rel=1e-3)
        with rasterio.open(self.folder / "zones.tif") as zones:
            assert zones.crs.is_projected and zones.read(1).std() > 0
        return said


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of what a build needs, as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "nig_gis", folder / "nig_gis", ignore=ignore)
    for name in ["setup.cfg", "pyproject.toml", "README.md", "LICENSE", ".gitignore"]:
        shutil.copy(ROOT / name, folder)
    return folder


def assert_stands_alone(install):
    assert install.package.is_relative_to(install.folder.resolve())
    assert install.python("import importlib.util as u; print(u.find_spec('torch'))") == "None"


def test_a_wheel_runs_both_jobs_and_compiles_once(source, tmp_path):
    # `build` makes the wheel from the source archive, which tests both.
    build = [sys.executable, "-m", "build", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    install = Install(tmp_path, next(tmp_path.glob("*.whl")))
    assert_stands_alone(install)
    assert all(COMPILING in said for said in install.both_jobs())
    assert not any(COMPILING in said for said in install.both_jobs())


@pytest.fixture(scope="module")
def from_git(source, tmp_path_factory):
    if shutil.which("git") is None:
        pytest.skip("git is not installed")
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return Install(tmp_path_factory.mktemp("git"), f"git+{source.as_uri()}")


def test_a_git_url_runs_both_jobs_and_compiles_once_though_read_only(from_git, tmp_path):
    assert_stands_alone(from_git)
    options = {"XDG_CACHE_HOME": str(tmp_path)}
    if os.name == "posix" and os.geteuid() == 0:
        if shutil.which("setpriv") is None:
            pytest.skip("root can write anywhere, and setpriv is not here to take that away")
        options["before"] = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    folders = [from_git.package, *filter(Path.is_dir, from_git.package.rglob("*"))]
    for folder in folders:
        folder.chmod(stat.S_IRUSR | stat.S_IXUSR)
    try:
        assert all(COMPILING in said for said in from_git.both_jobs(**options))
        assert not any(COMPILING in said for said in from_git.both_jobs(**options))
    finally:
        for folder in folders:
            folder.chmod(stat.S_IRWXU)
    if os.name == "posix":  # Windows ignores these modes on folders
        assert not list(from_git.package.rglob("*.nbi"))
