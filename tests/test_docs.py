"""Every ```python and ```console block of the README and docs/ runs, in its page's order."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import click
import pytest

from nig_gis.cli.program import program
from nig_gis.curves.input import limits
from nig_gis.files import raster

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(python|console)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)


def script_for(page):
    """One Python program: the page's Python blocks share names, and its commands run between."""
    text = page.read_text(encoding="utf-8")
    steps = ["import subprocess", "names = {'__name__': '__main__'}"]
    for block in BLOCK.finditer(text):
        code = textwrap.dedent(block[3])
        if block[2] == "python":
            placed = "\n" * text.count("\n", 0, block.start(3)) + code
            steps.append(f"exec(compile({placed!r}, {str(page)!r}, 'exec'), names)")
            continue
        commands = COMMAND.findall(code)
        assert commands, f"a console block has no line that starts with '$ ':\n{code}"
        shell = ["bash", "-o", "pipefail", "-c"]
        steps += [f"subprocess.run({[*shell, line]!r}, check=True)" for line in commands]
    return "\n".join(steps)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, sample_data):
    if shutil.which("bash") is None:
        pytest.skip("the examples' commands are run by bash")
    shutil.copytree(sample_data, tmp_path / "sample_data")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    result = subprocess.run(
        [sys.executable, "-c", script_for(page)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "MPLBACKEND": "Agg"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if missing := re.search(
        r".* needs \w+: run pip install.*|No module named '(torch|dask).*", result.stderr
    ):
        pytest.skip(missing[0])
    assert result.returncode == 0, result.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_stated_limits_are_the_enforced_ones():
    table = (ROOT / "docs" / "command-line.md").read_text("utf-8").split("## Limits")[1]
    enforced = [n for name, n in (vars(limits) | vars(raster)).items() if name.startswith("MOST_")]
    assert sorted(re.findall(r"\| ([\d,]+) \|", table)) == sorted(f"{n:,}" for n in enforced)


@pytest.mark.parametrize("name", ["smooth", "zones", "walls", "classify", "stats", "locate"])
def test_every_option_is_documented(name):
    command = program.get_command(click.Context(program), name)
    options = [max(p.opts, key=len) for p in command.params if isinstance(p, click.Option)]
    documented = set(re.findall(r"--[a-z-]+", "".join(page.read_text("utf-8") for page in PAGES)))
    assert [option for option in options if option not in documented] == []
