"""nig_gis:setup"""

from __future__ import annotations

import os
from typing import Any

from qgis.core import QgsProcessingOutputFile, QgsProcessingParameterFile, QgsSettings

from .. import engine
from .. import parameters as p
from ..runtime import installer
from .base import Tool


class SetUp(Tool):
    NAME = "setup"
    TITLE = "Set up the engine"
    TAGS = "install python repair torch"
    HELP = f"""
        The nig-gis tools hand their work to an engine with a Python environment of its own, so
        that nothing in QGIS is changed. This tool makes that environment, and compiles the
        engine for this computer. It {installer.COST} and lasts a few minutes.

        The other tools offer this on first use. Run it yourself to mend the engine, to add
        PyTorch, or to use a Python in which nig-gis is installed already.
    """
    RESULT = """
        The folder nig_gis in your QGIS profile. To remove the engine, delete that folder, which
        you find with <b>Settings &gt; User Profiles &gt; Open Active Profile Folder</b>.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        existing = QgsProcessingParameterFile(
            "PYTHON",
            "Use this Python instead, and download nothing",
            optional=True,
            fileFilter="Python (python*);;All files (*)",
        )
        existing.setGuiDefaultValueOverride(QgsSettings().value(engine.SETTING, "", type=str))
        self.add(
            p.switch(
                "TORCH",
                "Include PyTorch (several GB on Linux)",
                "Only the networks that say “needs PyTorch” use it, and the default does not.",
                default=installer.has_torch(),
            ),
            p.helped(existing, "The python program of an environment that has nig-gis."),
        )
        self.addOutput(QgsProcessingOutputFile("ENGINE", "The engine's Python"))

    def processAlgorithm(self, parameters: dict, context: Any, feedback: Any) -> dict:
        named = self.parameterAsFile(parameters, "PYTHON", context)
        if named:
            named = os.path.abspath(named)  # not resolved: a venv's python is a link out of it
            engine.check(named, feedback)
            engine.compile_kernels(named, feedback)
        else:
            engine.set_up(feedback, torch=self.parameterAsBool(parameters, "TORCH", context))
        settings = QgsSettings()
        settings.setValue(engine.SETTING, named)
        settings.sync()
        feedback.pushInfo("The engine is ready.")
        if os.environ.get(engine.VARIABLE):
            feedback.pushWarning(
                f"{engine.VARIABLE} is set, and is used instead until it is unset."
            )
        return {"ENGINE": named or str(installer.installed_python())}
