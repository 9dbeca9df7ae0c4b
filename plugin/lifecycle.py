"""What the plugin adds to QGIS, and takes away again."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon

from .algorithms.base import ICONS
from .provider import Provider
from .runtime import background

_MENU = "nig-gis"


class Plugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: Provider | None = None
        self.panel: Any = None

    def initProcessing(self) -> None:
        """Register the tools. qgis_process calls this alone."""
        if self.provider is None:
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        from .preview.panel import Panel

        self.initProcessing()
        self.panel = Panel(self.iface)
        self.iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.panel)
        self.panel.hide()
        action = self.panel.toggleViewAction()
        action.setIcon(QIcon(str(ICONS / "preview.svg")))
        self.iface.addPluginToVectorMenu(_MENU, action)
        self.iface.addToolBarIcon(action)

    def unload(self) -> None:
        if self.panel is not None:
            self.iface.removePluginVectorMenu(_MENU, self.panel.toggleViewAction())
            self.iface.removeToolBarIcon(self.panel.toggleViewAction())
            self.panel.remove()
            self.panel = None
        background.stop()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None
