import os
import subprocess
import sys

import pytest

from tests.plugin.launch import HOW_TO_GET_QGIS, ROOT, Qgis, find_qgis


@pytest.fixture(scope="session")
def qgis_prefix():
    prefix = find_qgis()
    if prefix is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(HOW_TO_GET_QGIS)
    return prefix


@pytest.fixture(scope="session")
def qgis(qgis_prefix, tmp_path_factory):
    """QGIS with the checkout's plugin and engine."""
    return Qgis(qgis_prefix, tmp_path_factory.mktemp("qgis")).with_plugin_from_source()


@pytest.fixture(scope="session")
def plugin_zip(tmp_path_factory):
    target = tmp_path_factory.mktemp("zip") / "nig_gis_qgis.zip"
    details = ["--email", "maintainer@example.org"]
    for key in ["homepage", "repository", "tracker"]:
        details += [f"--{key}", f"https://example.org/nig%20gis/{key}"]
    builder = ROOT / "plugin" / "build_zip.py"
    subprocess.run([sys.executable, builder, "-o", target, *details], check=True)
    return target
