"""Which Python holds the engine, and running its command line."""

from __future__ import annotations

import configparser
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from qgis.core import (
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingMultiStepFeedback,
    QgsSettings,
)

from .runtime import child, installer, packages, processes

SETTING = "nig_gis/python"
VARIABLE = "NIG_GIS_PYTHON"
SET_UP_TOOL = "“Set up the engine” in the nig-gis group of the Processing toolbox (nig_gis:setup)"


def version() -> str:
    """The plugin's version, which the engine's must equal."""
    metadata = configparser.ConfigParser(interpolation=None)
    metadata.read(Path(__file__).with_name("metadata.txt"), encoding="utf-8")
    return metadata["general"]["version"]


def named_python() -> str:
    """The interpreter that the user chose, or "" for the plugin's own."""
    return os.environ.get(VARIABLE) or QgsSettings().value(SETTING, "", type=str)


def python_at_hand() -> str:
    """The engine's interpreter, unchecked, or "" if the engine has to be set up."""
    return named_python() or (str(installer.installed_python()) if installer.is_installed() else "")


def python(feedback: QgsProcessingFeedback) -> str:
    """The interpreter of an engine that suits this plugin."""
    if named := named_python():
        check(named, feedback)
        return named
    if not installer.is_installed():
        raise QgsProcessingException(
            f"The nig-gis engine is not set up for this version of the plugin: run {SET_UP_TOOL}."
        )
    return str(installer.installed_python())


def set_up(feedback: QgsProcessingFeedback, *, torch: bool) -> None:
    """Install the plugin's own engine, and compile it."""
    halves = QgsProcessingMultiStepFeedback(2, feedback)
    installer.install(halves, torch=torch)
    halves.setCurrentStep(1)
    compile_kernels(str(installer.installed_python()), halves)
    size = packages.megabytes_in(installer.home()) / 1000
    feedback.pushInfo(f"The engine takes {size:.1f} GB in {installer.home()}")


def compile_kernels(interpreter: str, feedback: QgsProcessingFeedback) -> None:
    """Spare later runs their pause. They work without this, so a failure is only a warning."""
    feedback.setProgressText("Compiling the engine for this computer")
    try:
        run(interpreter, ["compile"], feedback, str)
    except QgsProcessingException as error:
        child.stop_if_cancelled(feedback)
        feedback.pushWarning(f"Each tool will compile on its first run instead: {error}")


def check(interpreter: str, feedback: QgsProcessingFeedback) -> None:
    """Refuse an interpreter that lacks this version of the engine."""
    instead = (
        f"change or unset {VARIABLE}"
        if interpreter == os.environ.get(VARIABLE)
        else f"run {SET_UP_TOOL} to choose another Python or let the plugin make its own"
    )
    lines: list[str] = []
    try:
        command = processes.python_command(interpreter, "-m", "nig_gis", "--version")
        status = child.run(command, feedback, lines.append)
    except OSError as error:
        raise QgsProcessingException(
            f"The engine's Python, {interpreter}, does not start ({error.strerror}): {instead}."
        ) from None
    found = lines[-1].split()[-1] if lines and status == 0 else None
    if found != version():
        has = f"has nig-gis {found}" if found else "has no working nig-gis"
        source = installer.wheel() or "the nig-gis folder"
        raise QgsProcessingException(
            f"{interpreter} {has}, and this plugin needs {version()}:"
            f" install {source} there with pip, or {instead}."
        )


def run(
    interpreter: str,
    arguments: Sequence[str],
    feedback: QgsProcessingFeedback,
    reword: Callable[[str], str],
) -> None:
    """Run a nig-gis command, passing on its progress, its messages and its error."""
    messages: list[str] = []

    def on_line(line: str) -> None:
        word, _, rest = line.partition(" ")
        if word == "progress":
            feedback.setProgress(5 + 90 * float(rest))  # the rest is reading and writing layers
            return
        messages.append(reword(line))
        if word == "Note:":
            feedback.pushWarning(reword(rest))
        elif word == "Compiling":
            feedback.setProgressText(line)
        elif word != "Error:":
            feedback.pushInfo(messages[-1])

    command = processes.python_command(interpreter, "-m", "nig_gis", "--machine", *arguments)
    try:
        # The log is where a user of QGIS finds what to report.
        environment = {**processes.clean_environment(), "NIG_GIS_TRACEBACK": "1"}
        status = child.run(command, feedback, on_line, environment)
    except OSError as error:
        raise QgsProcessingException(
            f"The engine does not start ({error.strerror}): run {SET_UP_TOOL} to mend it."
        ) from None
    if status != 0:
        raise QgsProcessingException(_explain(status, messages))


def _explain(status: int, messages: Sequence[str]) -> str:
    errors = [line.removeprefix("Error: ") for line in messages if line.startswith("Error: ")]
    if not errors:
        return (
            f"The engine stopped unexpectedly (status {status}). It may have run out of memory;"
            f" if this happens on small layers too, run {SET_UP_TOOL} to mend it."
        )
    if '".[torch]"' in errors[-1] and not named_python():
        return f"This network needs PyTorch: run {SET_UP_TOOL} with “Include PyTorch” ticked."
    return errors[-1]
