"""Try or test nig-gis with nothing but Python 3.11 or later. The set-up goes into .venv here.

python run.py demo             run both jobs on sample_data/; results and pictures go to results/
python run.py test [ARGS...]   run the tests, and with --slow the slow ones; ARGS go to pytest
python run.py lint             run ruff, mypy and import-linter
python run.py plugin [--help]  build the QGIS plugin, dist/nig_gis_qgis.zip
"""

import hashlib
import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

EVERYTHING_BUT_TORCH = ".[dev,dask,fiona,explore]"
TESTED_TORCH = "torch==2.13.0"

PENTAGON = "sample_data/pentagon.geojson --names sample_data/pentagon_facades.geojson"
DEMO = [
    "smooth sample_data/land_classes.gpkg -o results/smooth.gpkg --plot results/smooth.png",
    "zones sample_data/footprints.geojson -o results/footprints.tif --plot results/footprints.png",
    f"zones {PENTAGON} -o results/pentagon.tif --plot results/pentagon.png",
    f'locate {PENTAGON} --where "in front of the Heliport Facade" --where "near the Pentagon"'
    " -o results/located.tif --plot results/located.png",
]


def run(*arguments: str) -> None:
    """Run a module in the environment."""
    subprocess.run([PYTHON, "-m", *arguments], cwd=ROOT, check=True)


def make_environment() -> None:
    """Make the environment, or finish one that was left half made."""
    if not (PYTHON.exists() and any(VENV.glob("installed-*"))):
        venv.create(VENV, clear=not PYTHON.exists(), symlinks=os.name != "nt", with_pip=True)


def install(*requirement: str) -> None:
    """Install with pip, unless that was done here for this setup.cfg."""
    state = repr((requirement, ROOT, (ROOT / "setup.cfg").read_bytes()))
    receipt = VENV / f"installed-{hashlib.sha256(state.encode()).hexdigest()[:16]}"
    if receipt.exists() and PYTHON.exists():
        return
    make_environment()
    print(f'pip is installing "{requirement[-1]}" into {VENV}; this is done once.', flush=True)
    run("pip", "install", "--quiet", "--disable-pip-version-check", *requirement)
    receipt.touch()


def demo() -> None:
    install("--editable", ".")
    (ROOT / "results").mkdir(exist_ok=True)
    for command in DEMO:
        print(f"nig-gis {command}", flush=True)
        run("nig_gis", *shlex.split(command), "--overwrite")
    print(f"The results and their pictures are in {ROOT / 'results'}")


def test(*arguments: str) -> None:
    install("--editable", EVERYTHING_BUT_TORCH)
    try:
        install(TESTED_TORCH)
    except subprocess.CalledProcessError:
        if os.environ.get("CI"):
            raise
        print("PyTorch could not be installed here, so the tests that need it will be skipped.")
    run("pytest", *arguments)


def lint() -> None:
    install("--editable", EVERYTHING_BUT_TORCH)
    install(TESTED_TORCH)
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    subprocess.run([PYTHON.with_name("lint-imports")], cwd=ROOT, check=True)


def plugin(*arguments: str) -> None:
    make_environment()
    subprocess.run([PYTHON, ROOT / "plugin" / "build_zip.py", *arguments], check=True)


def main(arguments: list) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("nig-gis needs Python 3.11 or later; this is " + sys.version.split()[0])
    try:
        if arguments == ["demo"]:
            demo()
        elif arguments == ["lint"]:
            lint()
        elif arguments[:1] == ["test"]:
            test(*arguments[1:])
        elif arguments[:1] == ["plugin"]:
            plugin(*arguments[1:])
        else:
            sys.exit(__doc__)
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)


if __name__ == "__main__":
    main(sys.argv[1:])
