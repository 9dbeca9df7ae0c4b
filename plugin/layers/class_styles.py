"""The style of a vectorised raster: each class in the colour that it had."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsFillSymbol,
    QgsPalettedRasterRenderer,
    QgsRendererCategory,
    QgsSingleBandPseudoColorRenderer,
)
from qgis.PyQt.QtGui import QColor

from .loading import Style
from .tables import Table

_GOLDEN_TURN = 0.381966  # hues this far apart stay distinct for any number of classes


def like_raster(patches: Table, renderer: Any) -> Style:
    """Colours and names from the raster's renderer in QGIS, else from its file, else new ones."""
    examples = {feature["class"]: feature for feature in patches.features}
    entries = []
    for number, value in enumerate(sorted(examples)):
        colour, name = _as_drawn(renderer, value)
        spare = QColor.fromHslF((0.3 + number * _GOLDEN_TURN) % 1, 0.5, 0.65)
        colour = colour or QColor(_text(examples[value], "color") or spare)
        if name in ("", str(value)):
            name = _text(examples[value], "name") or str(value)
        entries.append((value, colour, name))

    def style(layer: Any) -> None:
        categories = [
            QgsRendererCategory(value, _fill(colour), name) for value, colour, name in entries
        ]
        layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))

    return style


def _as_drawn(renderer: Any, value: int) -> tuple[QColor | None, str]:
    """A value's colour and label. Grey scales are QGIS's default, and no choice of the user's."""
    if isinstance(renderer, QgsPalettedRasterRenderer):
        for entry in renderer.classes():
            if entry.value == value:
                return QColor(entry.color), entry.label
    if isinstance(renderer, QgsSingleBandPseudoColorRenderer) and renderer.shader():
        is_drawn, *rgba = renderer.shader().shade(value)
        if is_drawn:
            return QColor(*rgba), ""
    return None, ""


def _text(feature: Any, field: str) -> str:
    value = feature[field] if feature.fields().indexOf(field) >= 0 else None
    return value if isinstance(value, str) else ""


def _fill(colour: QColor) -> QgsFillSymbol:
    """An outline of the same colour hides the pale seam that antialiasing leaves."""
    symbol = QgsFillSymbol.createSimple({"outline_width": "0"})
    symbol.setColor(colour)
    symbol.symbolLayer(0).setStrokeColor(colour)
    return symbol
