"""Child processes: an environment free of QGIS, their output line by line, and Cancel."""

from __future__ import annotations

import os
import queue
import subprocess  # nosec B404
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from qgis.core import QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtCore import QCoreApplication, QEventLoop, QThread

# QGIS sets these for its own Python, PROJ and GDAL, and they break any other.
_FOREIGN_PREFIXES = ("PYTHON", "PROJ_", "GDAL_", "LD_", "DYLD_", "QT_")
_FOREIGN_NAMES = {"VIRTUAL_ENV", "PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_REQUIRE_VIRTUALENV"}

_POLL_SECONDS = 0.05
_SECONDS_TO_TIDY_UP = 0.5


def on_main_thread() -> bool:
    return QThread.currentThread() == QCoreApplication.instance().thread()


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


def stop_if_cancelled(feedback: QgsProcessingFeedback) -> None:
    # Returning instead of raising would let qgis_process report success.
    if feedback.isCanceled():
        raise QgsProcessingException("Cancelled.")


def run(
    command: Sequence[str],
    feedback: QgsProcessingFeedback,
    on_line: Callable[[str], None],
    environment: Mapping[str, str] | None = None,
) -> int:
    """Run a program to its end, or until Cancel, and return its exit status.

    Its stdin is a pipe that closes when QGIS ends in any way, which tells it to end too.
    """
    process = subprocess.Popen(  # nosec B603
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=clean_environment() if environment is None else environment,
        encoding="utf-8",
        errors="replace",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    lines: queue.Queue[str | None] = queue.Queue()
    threading.Thread(target=_read, args=(process.stdout, lines), daemon=True).start()
    try:
        while (line := _next_line(lines, feedback)) is not None:
            if line:
                on_line(line)
        return process.wait()
    finally:
        _stop(process)


def _read(stream: IO[str], lines: queue.Queue[str | None]) -> None:
    with stream:
        for line in stream:
            lines.put(line.rstrip())
    lines.put(None)


def _next_line(lines: queue.Queue[str | None], feedback: QgsProcessingFeedback) -> str | None:
    while True:
        stop_if_cancelled(feedback)
        with suppress(queue.Empty):
            return lines.get(timeout=_POLL_SECONDS)
        if on_main_thread():  # qgis_process learns of Ctrl-C through the event loop
            QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)


def _stop(process: subprocess.Popen[str]) -> None:
    """Ask the child to end, so that it can remove half-written files, and then insist."""
    if process.stdin:
        process.stdin.close()
    try:
        process.wait(_SECONDS_TO_TIDY_UP)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
