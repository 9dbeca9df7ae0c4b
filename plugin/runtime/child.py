"""Running a child for a tool: its output line by line, and Cancel."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO

from qgis.core import QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtCore import QCoreApplication, QEventLoop, QThread
from qgis.PyQt.QtWidgets import QApplication

from . import processes

_POLL_SECONDS = 0.05  # the longest that Cancel goes unnoticed


def on_main_thread() -> bool:
    return QThread.currentThread() == QCoreApplication.instance().thread()


def stop_if_cancelled(feedback: QgsProcessingFeedback) -> None:
    # Returning instead of raising would let qgis_process report success.
    if feedback.isCanceled():
        raise QgsProcessingException("Cancelled.")


def run(
    command: Sequence[str],
    feedback: QgsProcessingFeedback,
    on_line: Callable[[str], None],
    environment: Mapping[str, str] | None = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> int:
    """Run a program to its end, or until Cancel, and return its exit status."""
    process = processes.start(command, environment)
    lines: queue.Queue[str | None] = queue.Queue()
    threading.Thread(target=_read, args=(process.stdout, lines), daemon=True).start()
    try:
        while (line := _next_line(lines, feedback, meanwhile)) is not None:
            if line:
                on_line(line)
        return process.wait()
    finally:
        processes.stop(process)


def _read(stream: IO[str], lines: queue.Queue[str | None]) -> None:
    with stream:
        for line in stream:
            lines.put(line.rstrip())
    lines.put(None)


def _next_line(
    lines: queue.Queue[str | None], feedback: QgsProcessingFeedback, meanwhile: Callable[[], None]
) -> str | None:
    while True:
        stop_if_cancelled(feedback)
        meanwhile()
        with suppress(queue.Empty):
            return lines.get(timeout=_POLL_SECONDS)
        if on_main_thread():
            _process_events()


def _process_events() -> None:
    """Ctrl-C and Cancel come through the event loop. Only a modal dialog makes clicks safe."""
    flags = QEventLoop.ProcessEventsFlag
    is_modal = QApplication.activeModalWidget() is not None
    QCoreApplication.processEvents(flags.AllEvents if is_modal else flags.ExcludeUserInputEvents)
