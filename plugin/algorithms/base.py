"""What every tool has in common, and the offer to set the engine up."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Any

import qgis.utils
from qgis.core import QgsProcessingAlgorithm, QgsProcessingUtils
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QMessageBox

from .. import engine, manual
from ..job import Job
from ..runtime import installer
from ..runtime.child import on_main_thread

ICONS = Path(__file__).resolve().parents[1] / "icons"


class Tool(QgsProcessingAlgorithm):
    NAME: str
    TITLE: str
    TAGS: str
    HELP: str
    RESULT: str  # what the page behind the Help button says about the outputs

    def createInstance(self) -> Tool:
        return type(self)()

    def name(self) -> str:
        return self.NAME

    def displayName(self) -> str:
        return self.TITLE

    def tags(self) -> list[str]:
        return self.TAGS.split()

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def svgIconPath(self) -> str:
        return str(ICONS / f"{self.NAME}.svg")

    def shortHelpString(self) -> str:
        return "\n".join(manual.paragraphs(self.HELP))  # QGIS makes a paragraph of each line

    def helpUrl(self) -> str:
        return manual.url_of(self)

    def add(self, *parameters: Any) -> None:
        for parameter in parameters:
            self.addParameter(parameter)

    def checkParameterValues(self, parameters: dict, context: Any) -> tuple[bool, str]:
        return super().checkParameterValues(self.with_choice_numbers(parameters), context)

    def with_choice_numbers(self, parameters: dict) -> dict:
        """QGIS numbers its choices; scripts may also spell them as on the command line."""
        numbers = {}
        for definition in self.parameterDefinitions():
            given, words = parameters.get(definition.name()), definition.metadata().get("words", [])
            if isinstance(given, (str, int)) and str(given) in words:
                numbers[definition.name()] = words.index(str(given))
        return {**parameters, **numbers}


class EngineTool(Tool):
    """A tool that runs one of the engine's commands."""

    COMMAND: str
    may_set_up = False

    def work(self, job: Job) -> None:
        raise NotImplementedError

    def prepareAlgorithm(self, parameters: dict, context: Any, feedback: Any) -> bool:
        if not engine.python_at_hand() and qgis.utils.iface is not None and on_main_thread():
            self.may_set_up = _user_wants_set_up()
        return True

    def processAlgorithm(self, parameters: dict, context: Any, feedback: Any) -> dict:
        if self.may_set_up:
            engine.set_up(feedback, torch=installer.has_torch())
        python = engine.python(feedback)
        folder = Path(tempfile.mkdtemp(dir=QgsProcessingUtils.tempFolder(context)))
        try:
            job = Job(self, self.with_choice_numbers(parameters), context, feedback, python, folder)
            self.work(job)
        finally:
            # QGIS's connection pool keeps a file open after it was read, and Windows cannot
            # delete an open file. What stays is removed with QGIS's own folder, when QGIS ends.
            shutil.rmtree(folder, ignore_errors=True)
        feedback.setProgress(100)
        return job.results


def _user_wants_set_up() -> bool:
    answer = QMessageBox.question(
        qgis.utils.iface.mainWindow(),
        "Set up nig-gis",
        f"nig-gis needs to set up its engine once. This {installer.COST} and lasts a few"
        " minutes, and then the tool runs.\n\nSet it up now?",
        defaultButton=QMessageBox.StandardButton.Yes,
    )
    return answer == QMessageBox.StandardButton.Yes
