"""The kernels' disk cache, in a small package of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
HEAD = "from nig_gis.core.kernels import helper, kernel\n"
FILES = {
    "constants.py": "STEP = 1\n",
    "inner.py": f"{HEAD}from constants import STEP\n@helper\ndef step(x): return x + STEP\n",
    "middle.py": f"{HEAD}import inner\n@helper\ndef twice(x): return 2 * inner.step(x)\n",
    "outer.py": f"{HEAD}from middle import twice\n@kernel\ndef run(x): return twice(x)\n",
    "apart.py": f"{HEAD}@kernel\ndef run(x): return x\n",
}
RUN = """
import apart, outer
print(outer.run(1), apart.run(1), *(len(m.run.stats.cache_hits) for m in (outer, apart)))
"""


@pytest.fixture
def run(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def python(code=RUN, **variables):
        done = subprocess.run(
            [sys.executable, "-B", "-c", code],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": "", **variables},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return python


def test_an_edit_recompiles_the_kernels_that_it_reaches_and_no_others(run, tmp_path):
    assert run() == "4 1 0 0"
    assert run() == "4 1 1 1"
    (tmp_path / "inner.py").write_text(FILES["inner.py"].replace("x + STEP", "x + 2 * STEP"))
    assert run() == "6 1 0 1"
    (tmp_path / "constants.py").write_text("STEP = 10\n")
    assert run() == "42 1 0 1"


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache folder as on Linux")
def test_with_no_folder_for_the_cache_kernels_run_and_the_command_says_why_it_waits(run, tmp_path):
    (tmp_path / "__pycache__").write_text("a file, where numba wants a folder")
    announced = """
import contextlib, sys, apart
from nig_gis.cli.compiling.notice import compiling_announced
with contextlib.redirect_stderr(sys.stdout), compiling_announced():
    print(apart.run(7))
"""
    said, result = run(announced, XDG_CACHE_HOME=str(tmp_path / "__pycache__")).splitlines()
    assert "NUMBA_CACHE_DIR" in said
    assert result == "7"
