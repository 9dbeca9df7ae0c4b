"""The parts of the plugin that need no QGIS, so that they can run on Windows's Python too."""

import base64
import os
import sys
import zipfile
from types import SimpleNamespace

import click
import pytest
import shapely

from nig_gis.cli.program import program
from plugin import wording
from plugin.choices import CHOICES
from plugin.layers import rasters
from plugin.runtime import packages, processes
from plugin.runtime.conversation import Conversation, Refusal
from tests.plugin.launch import ROOT, checkout_python

SQUARE = base64.b64encode(shapely.box(0, 0, 30, 30).wkb).decode()


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return str(checkout_python(tmp_path_factory.mktemp("engine") / "Zoë's profile"))


@pytest.fixture
def conversation(python):
    started = Conversation(python, lambda: None)
    yield started
    started.close()


def test_the_warm_engine_goes_on_after_a_refusal(conversation):
    with pytest.raises(Refusal, match="The layer has no shapes"):
        conversation.ask("width", shapes=[], crs=None)
    answer = conversation.ask("width", shapes=[SQUARE] * 2000, crs='LOCAL_CS["é",UNIT["metre",1]]')
    assert (answer["text"], answer["exact"]) == ("7.5 m", True)


def test_the_warm_engine_ends_when_its_input_closes(conversation):
    assert conversation.ask("view") is None
    conversation.process.stdin.close()
    conversation.process.wait(120)
    with pytest.raises(Refusal, match="The engine stopped"):
        conversation.ask("view")


def test_a_missing_python_is_a_refusal(tmp_path):
    with pytest.raises(Refusal, match="does not start"):
        Conversation(str(tmp_path / "python"), lambda: None)


def test_a_child_gets_nothing_that_leads_into_qgis(python, tmp_path, monkeypatch):
    qgis, other = tmp_path / "QGIS 3.44", tmp_path / "other"
    monkeypatch.setenv("OSGEO4W_ROOT", str(qgis))
    monkeypatch.setenv("PYTHONHOME", str(qgis / "apps"))
    monkeypatch.setenv("PROJ_DATA", str(other))
    monkeypatch.setenv("SSL_CERT_FILE", str(qgis / "bin" / "certificates"))
    monkeypatch.setenv("PATH", os.pathsep.join([str(qgis / "bin"), str(other), os.environ["PATH"]]))
    listing = "import os; print('é', *map('='.join, os.environ.items()))"
    with processes.start(processes.python_command(python, "-c", listing)) as child:
        seen = child.stdout.read()
    assert seen.startswith("é ") and f"PATH={other}" in seen
    assert str(qgis) not in seen and "PROJ_DATA" not in seen


def test_a_child_that_does_not_listen_is_killed():
    child = processes.start([sys.executable, "-uc", "import time; print(); time.sleep(600)"])
    child.stdout.readline()
    processes.stop(child)
    assert child.returncode != 0


def test_the_watchdog_stops_an_installer_when_its_input_closes():
    sleeper = [sys.executable, "-uc", "import time; print(); time.sleep(600)"]
    watchdog = [sys.executable, str(ROOT / "plugin" / "runtime" / "watchdog.py")]
    with processes.start([*watchdog, *sleeper]) as child:
        child.stdout.readline()
        child.stdin.close()
        assert child.wait(120) != 0
        assert child.stdout.read() == "", "the pipe closes only once the sleeper is gone too"


def test_a_raster_replaces_an_earlier_one_with_its_side_files(tmp_path):
    for name in [
        "new.tif",
        "new.tif.aux.xml",
        "new.qml",
        "out/z.tif",
        "out/z.tif.ovr",
        "out/z.qml",
    ]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    rasters.place(tmp_path / "new.tif", tmp_path / "out" / "z.tif")
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {
        "z.tif": "new.tif",
        "z.tif.aux.xml": "new.tif.aux.xml",
        "z.qml": "out/z.qml",  # the user's own
    }


@pytest.mark.skipif(os.name != "nt", reason="only Windows holds open files")
def test_an_open_raster_stays_as_it_was(tmp_path):
    source, target = tmp_path / "new.tif", tmp_path / "z.tif"
    source.write_text("new")
    target.write_text("old")
    with target.open(), pytest.raises(PermissionError):
        rasters.place(source, target)
    assert sorted(tmp_path.iterdir()) == [source, target] and target.read_text() == "old"


def test_only_the_requirements_of_the_tools_are_installed(tmp_path):
    for_a_mac = 'numba<0.63; sys_platform == "darwin" and platform_machine == "x86_64"'
    listed = ["matplotlib>=3.8", for_a_mac, 'torch>=2.2; extra == "torch"', 'ruff; extra == "dev"']
    listed.append('pywin32; sys_platform == "win32" and extra == "dev"')
    with zipfile.ZipFile(wheel := tmp_path / "engine.whl", "w") as archive:
        archive.writestr("a.dist-info/METADATA", "".join(f"Requires-Dist: {r}\n" for r in listed))
    assert packages.requirements(wheel, torch=False) == [for_a_mac]
    assert packages.requirements(wheel, torch=True) == [for_a_mac, "torch>=2.2"]


@pytest.mark.parametrize("layout", ["Lib/site-packages", "lib/python3.12/site-packages"])
def test_trimming_spares_what_is_imported(tmp_path, layout):
    kept = ["numpy/_core/tests/a.py", "pandas/testing.py", "pyarrow/arrow.dll", "scipy/fft/a.py"]
    gone = ["pandas/tests/a.py", "pip/a.py", "pyarrow/arrow_flight.dll", "scipy/fft/tests/a.py"]
    for name in kept + gone:
        (tmp_path / layout / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / layout / name).write_bytes(bytes(1000))
    packages.trim(tmp_path)
    assert [name for name in kept + gone if (tmp_path / layout / name).exists()] == kept
    assert packages.megabytes_in(tmp_path) == 0.004


def test_messages_name_features_and_parameters():
    features = [SimpleNamespace(id=lambda n=n: 10 * n) for n in range(3)]
    assert wording.with_features("Repaired rows 1, 2.", features) == "Repaired features 10, 20."
    advice = "choose one with --layer (band= in Python)."
    assert wording.with_parameters(advice, {"BAND": "“Band”"}) == "choose one with “Band”."


@pytest.mark.parametrize("name", CHOICES)
def test_a_list_has_the_engines_words_with_its_default_first(name):
    context = click.Context(program)
    commands = [program.get_command(context, each) for each in program.list_commands(context)]
    options = [each for command in commands for each in command.params if each.name == name.lower()]
    assert options
    for option in options:
        # The zones tool passes --bands none by itself, when both rasters are skipped.
        words = [word for word in option.type.choices if word != "none"]
        assert list(CHOICES[name]) == words and option.default == words[0]
