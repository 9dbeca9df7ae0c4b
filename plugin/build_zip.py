"""Build the zip that QGIS installs, with the engine's wheel inside. It is not itself shipped."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

PLUGIN = Path(__file__).resolve().parent
ROOT = PLUGIN.parent
NAME = "nig_gis_qgis"
UPLOAD_KEYS = {
    "email": "the maintainer's address",
    "homepage": "the URL of the documentation",
    "repository": "the URL of the public source code",
    "tracker": "the URL of the issue tracker",
}


def build_wheel(folder: Path) -> Path:
    """Build from a copy, since setuptools would pack whatever an earlier build left behind."""
    source = folder / "source"
    shutil.copytree(
        ROOT / "nig_gis", source / "nig_gis", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ["setup.cfg", "pyproject.toml", "README.md", "LICENSE"]:
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--wheel-dir", str(folder), str(source)], check=True)
    return next(folder.glob("nig_gis-*.whl"))


def build_zip(target: Path, details: dict[str, str]) -> None:
    sources = [*PLUGIN.rglob("*.py"), *PLUGIN.glob("icons/*.svg")]
    metadata = (PLUGIN / "metadata.txt").read_text("utf-8")
    metadata += "".join(f"{key}={value.replace('%', '%%')}\n" for key, value in details.items())
    with tempfile.TemporaryDirectory() as scratch:
        wheel = build_wheel(Path(scratch))
        target.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(f"{NAME}/metadata.txt", metadata)
            for path in [wheel, ROOT / "LICENSE"]:
                archive.write(path, f"{NAME}/{path.name}")
            for path in sorted(set(sources) - {Path(__file__).resolve()}):
                archive.write(path, f"{NAME}/{path.relative_to(PLUGIN).as_posix()}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python run.py plugin", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist" / f"{NAME}.zip")
    for key, meaning in UPLOAD_KEYS.items():
        parser.add_argument(f"--{key}", help=f"{meaning}, for the official plugin repository")
    options = parser.parse_args()
    details = {key: getattr(options, key) for key in UPLOAD_KEYS if getattr(options, key)}
    build_zip(options.output, details)
    print(f"Wrote {options.output}. In QGIS: Plugins > Manage and Install > Install from ZIP.")
    if missing := [f"--{key}" for key in UPLOAD_KEYS if key not in details]:
        print(f"An upload to the official plugin repository also needs {', '.join(missing)}.")


if __name__ == "__main__":
    main()
