"""Starting and stopping a child, in an environment free of QGIS. This needs no QGIS itself."""

from __future__ import annotations

import os
import subprocess  # nosec B404
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# QGIS sets these for its own Python, PROJ and GDAL, and they break any other.
_FOREIGN_PREFIXES = ("PYTHON", "PROJ_", "GDAL_", "LD_", "DYLD_", "QT_")
_FOREIGN_NAMES = {"VIRTUAL_ENV", "PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_REQUIRE_VIRTUALENV"}

_SECONDS_TO_TIDY_UP = 0.5  # before a child is killed; Cancel waits this long at most


def python_command(python: str | Path, *arguments: str | Path) -> list[str]:
    """A call of Python that is isolated, unbuffered and speaks UTF-8."""
    return [str(python), "-I", "-u", "-X", "utf8", *map(str, arguments)]


def clean_environment() -> dict[str, str]:
    """This process's variables, less those that lead into QGIS."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_FOREIGN_PREFIXES)
        and name not in _FOREIGN_NAMES
        and not _inside_qgis(value)
    }
    folders = os.environ.get("PATH", "").split(os.pathsep)
    kept["PATH"] = os.pathsep.join(folder for folder in folders if not _inside_qgis(folder))
    return kept


def macos_bundle() -> Path | None:
    """QGIS.app, if QGIS runs from one. It is the outermost: qgis_process has its own within it."""
    bundles = [folder for folder in Path(sys.executable).parents if folder.suffix == ".app"]
    return bundles[-1] if bundles else None


def _inside_qgis(path: str) -> bool:
    """Whether a path lies in the Windows installation or the macOS bundle of QGIS."""
    roots = filter(None, [os.environ.get("OSGEO4W_ROOT"), macos_bundle()])
    return any(Path(path).is_relative_to(root) for root in roots)


def start(
    command: Sequence[str], environment: Mapping[str, str] | None = None
) -> subprocess.Popen[str]:
    """Start a program, with its stderr in its stdout.

    Its stdin is a pipe that closes when QGIS ends in any way, which tells it to end too.
    """
    return subprocess.Popen(  # nosec B603
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=clean_environment() if environment is None else environment,
        encoding="utf-8",
        errors="replace",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def stop(process: subprocess.Popen[str]) -> None:
    """Ask the child to end, so that it can remove half-written files, and then insist."""
    if process.stdin:
        with suppress(OSError):  # it has gone, with a request unread
            process.stdin.close()
    try:
        process.wait(_SECONDS_TO_TIDY_UP)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
