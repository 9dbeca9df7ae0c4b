"""Each `check_` function of desktop/check_*.py is a test, run in one real QGIS desktop."""

import re
from pathlib import Path

import pytest

CHECKS = [
    pytest.param(script, name, id=f"{script.stem[6:]}-{name[6:]}")
    for script in sorted(Path(__file__).with_name("desktop").glob("check_*.py"))
    for name in re.findall(r"^def (check_\w+)", script.read_text("utf-8"), re.MULTILINE)
]


@pytest.fixture(scope="module")
def desktop(qgis):
    # Freed Python objects are overwritten, so that reading one fails every time.
    with qgis.desktop(PYTHONMALLOC="debug") as running:
        yield running


@pytest.mark.parametrize(("script", "name"), CHECKS)
def test_in_the_desktop(desktop, script, name, tmp_path):
    desktop.call(script, name, tmp_path)
