import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from nig_gis.cli.compiling import notice
from nig_gis.cli.program import program
from nig_gis.core import kernels


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Run in an empty folder, as if every kernel were compiled, and undo what --jobs sets."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(notice._Notice, "said", True)
    monkeypatch.setenv("NIG_GIS_TRACEBACK", "1")
    threads = kernels.thread_count()
    yield
    kernels.set_thread_count(threads)


@pytest.fixture
def run():
    """Run the program in this process, and check its exit status."""

    def invoke(*arguments, status=0, input=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(program, words, input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def start():
    """Start the program as a process of its own, which ends with the test.

    `first` is Python code to run before it.
    """
    started = []

    def popen(*arguments, first=None, **options):
        main = ["-c", f"{first}\nimport nig_gis.cli; nig_gis.cli.main()"]
        command = [sys.executable, *(main if first else ["-m", "nig_gis"]), *map(str, arguments)]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield popen
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def blocks(cases):
    """Three staircase classes that share their borders."""
    return cases / "01_shared_border.geojson"


@pytest.fixture
def copies(blocks, tmp_path):
    """Put a copy of `blocks` under each of the names."""

    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(blocks, tmp_path / name)

    return make
