"""Each `check_` function of desktop/check_*.py is a test, run in one real QGIS desktop."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from nig_gis.cli.commands import smooth
from nig_gis.cli.smoothing.settings import Fitting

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


def test_the_smooth_tool_has_every_option_of_a_fit_with_the_engines_default(desktop):
    script = Path(__file__).with_name("desktop") / "driving.py"
    offered = desktop.call(script, "defaults_of", "nig_gis:smooth")
    defaults = smooth.command.make_context("smooth", ["in.gpkg"]).params
    expected = {field.name.upper(): defaults[field.name] for field in fields(Fitting)}
    assert {name: offered[name] for name in expected} == {
        name: None if value == () else value for name, value in expected.items()
    }
