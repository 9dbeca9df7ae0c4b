"""The Processing provider."""

from __future__ import annotations

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .algorithms.base import ICONS
from .algorithms.classify import Classify
from .algorithms.locate import Locate
from .algorithms.setup import SetUp
from .algorithms.smooth import Smooth
from .algorithms.stats import Stats
from .algorithms.vectorize import Vectorize
from .algorithms.walls import Walls
from .algorithms.zones import Zones


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "nig_gis"

    def name(self) -> str:
        return "nig-gis"

    def icon(self) -> QIcon:
        return QIcon(str(ICONS / "smooth.svg"))

    def loadAlgorithms(self) -> None:
        for algorithm in (Smooth, Vectorize, Zones, Walls, Classify, Stats, Locate, SetUp):
            self.addAlgorithm(algorithm())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """What QGIS 4 asks in place of the method above."""
        return [("GTiff", "tif")]
