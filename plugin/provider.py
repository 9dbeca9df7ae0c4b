"""The Processing provider, and the plugin that registers it."""

from __future__ import annotations

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .algorithms.base import ICONS
from .algorithms.classify import Classify
from .algorithms.locate import Locate
from .algorithms.setup import SetUp
from .algorithms.smooth import Smooth
from .algorithms.zones import Zones


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "nig_gis"

    def name(self) -> str:
        return "nig-gis"

    def icon(self) -> QIcon:
        return QIcon(str(ICONS / "smooth.svg"))

    def loadAlgorithms(self) -> None:
        for algorithm in (Smooth, Zones, Classify, Locate, SetUp):
            self.addAlgorithm(algorithm())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """What QGIS 4 asks in place of the method above."""
        return [("GTiff", "tif")]


class Plugin:
    def __init__(self) -> None:
        self.provider: Provider | None = None

    def initProcessing(self) -> None:
        """Register the tools. qgis_process calls this alone."""
        if self.provider is None:
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None
