"""The smoothed borders of one view of the map, as pictures that are made in the background."""

from __future__ import annotations

import base64
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from qgis.core import QgsCsException, QgsGeometry, QgsMapSettings, QgsRectangle
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QPen

from ..layers.excerpts import Excerpts
from ..runtime.background import Ask

_LIMIT = QPen(QColor("#333333"), 1, Qt.PenStyle.DashLine)
_BORDERS = QPen(QColor("#e6007e"), 1.6, cap=Qt.PenCapStyle.FlatCap)
_CASING = QPen(QColor(255, 255, 255, 170), 3.4, cap=Qt.PenCapStyle.FlatCap)  # for a pink map


@dataclass
class Picture:
    image: QImage
    is_finished: bool
    is_whole_view: bool  # or only its middle, where the view holds too much
    is_blank: bool
    tolerance_in_pixels: float


class View:
    """A layer as the map shows it now. Make it on the main thread."""

    def __init__(self, layer: Any, settings: QgsMapSettings) -> None:
        self.excerpts, self.settings = Excerpts(layer), QgsMapSettings(settings)
        self.to_map = settings.layerTransform(layer)
        visible = settings.outputExtentToLayerExtent(layer, settings.visibleExtent())
        size = settings.outputSize()
        self.pixel = min(visible.width() / size.width(), visible.height() / size.height())
        room = layer.extent().buffered(0.1 * max(layer.extent().width(), layer.extent().height()))
        self.extent = visible.intersect(room)
        self.key = uuid.uuid4().hex
        self.part = self.extent

    def pictures(self, ask: Ask, **options: Any) -> Iterator[Picture]:
        """Yield ever fuller pictures, from the middle outwards."""
        if ask("view") != self.key:  # the engine keeps it while only the options change
            shapes: list[str] = []
            if not self.extent.isEmpty():
                shapes, self.part = self.excerpts.middle_of(self.extent)
            details = {"crs": self.excerpts.crs, "bounds": _bounds(self.part), "pixel": self.pixel}
            ask("look", key=self.key, shapes=shapes, **details)
        image = self._blank()
        if not (is_whole := self.part == self.extent):
            self._draw(image, QgsGeometry.fromRect(self.part).densifyByCount(16), _LIMIT)
        tile, is_blank = ask("first_tile", **options), True
        while True:
            lines = QgsGeometry()
            lines.fromWkb(base64.b64decode(tile["lines"]))
            self._draw(image, lines, _CASING, _BORDERS)
            is_blank &= lines.isEmpty()
            yield Picture(image.copy(), tile["last"], is_whole, is_blank, tile["pixels"])
            if tile["last"]:
                return
            tile = ask("next_tile")

    def _blank(self) -> QImage:
        image = QImage(self.settings.deviceOutputSize(), QImage.Format.Format_ARGB32_Premultiplied)
        image.setDevicePixelRatio(self.settings.devicePixelRatio())
        image.fill(Qt.GlobalColor.transparent)
        return image

    def _draw(self, image: QImage, shape: QgsGeometry, *pens: QPen) -> None:
        try:
            shape.transform(self.to_map)
        except QgsCsException:  # it has no place on this map
            return
        shape.mapToPixel(self.settings.mapToPixel())
        painter = QPainter(image)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for pen in pens:
            painter.setPen(pen)
            shape.draw(painter)
        painter.end()


def _bounds(box: QgsRectangle) -> list[float]:
    return [box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()]
