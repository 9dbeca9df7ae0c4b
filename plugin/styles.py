"""How outputs look when QGIS loads them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsFillSymbol,
    QgsMapLayer,
    QgsMarkerSymbol,
    QgsPalLayerSettings,
    QgsReadWriteContext,
    QgsRendererCategory,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsTextFormat,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument

from .loading import Style

# The hues are those of the engine's zone rasters, so that a face matches its zone.
_HUES = {"N": 0.6, "NE": 0.48, "E": 0.33, "SE": 0.17, "S": 0.09, "SW": 0, "W": 0.88, "NW": 0.74}


def copied_from(original: Any) -> Style | None:
    """The symbols and labels that a layer has now, as a style for another."""
    if original is None:
        return None
    category = QgsMapLayer.StyleCategory
    categories = category.Symbology | category.Labeling | category.Rendering
    document = QDomDocument()
    original.exportNamedStyle(document, QgsReadWriteContext(), categories)
    return lambda layer: layer.importNamedStyle(document, categories)


def by_face(fields: Sequence[str], stored_as: Sequence[str] = ()) -> Style:
    """Colour by compass label, and label by the face's name or else that label."""
    stored = dict(zip(fields, stored_as or fields))
    texts = [QgsExpression.quotedColumnRef(stored[f]) for f in ("name", "label") if f in stored]

    def style(layer: Any) -> None:
        used = layer.uniqueValues(layer.fields().indexOf(stored["label"]))
        categories = [
            QgsRendererCategory(label, _symbol(layer.geometryType(), label), label)
            for label in ["interior", *_HUES]
            if label in used
        ]
        categories.append(QgsRendererCategory(None, _symbol(layer.geometryType(), ""), "no zone"))
        if all(isinstance(label, str) for label in used):
            categories.pop()
        layer.setRenderer(QgsCategorizedSymbolRenderer(stored["label"], categories))
        _label(layer, f"nullif(coalesce({', '.join(texts)}), 'interior')")

    return style


def _symbol(kind: Any, label: str) -> QgsSymbol:
    symbol = QgsSymbol.defaultSymbol(kind)
    is_line = kind == Qgis.GeometryType.Line
    if label in _HUES:
        symbol.setColor(QColor.fromHslF(_HUES[label], 0.62, 0.3 if is_line else 0.67))
    else:
        symbol.setColor(QColor("#6b6b6b" if label else "#ffffff"))
    if is_line:
        symbol.setWidth(0.9)
    elif kind == Qgis.GeometryType.Point:
        symbol.setSize(3.2)
    return symbol


def _label(layer: Any, expression: str) -> None:
    text = QgsTextFormat()
    text.setSize(9)
    text.buffer().setEnabled(True)
    text.buffer().setSize(0.7)
    settings = QgsPalLayerSettings()
    settings.fieldName, settings.isExpression = expression, True
    settings.setFormat(text)
    is_point = layer.geometryType() == Qgis.GeometryType.Point
    placement = Qgis.LabelPlacement
    settings.placement = placement.AroundPoint if is_point else placement.Horizontal
    settings.dist = 2 if is_point else 0
    settings.thinningSettings().setMinimumFeatureSize(5)  # mm, so a whole town is not all labels
    layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))
    layer.setLabelsEnabled(True)


def from_file(path: Path) -> Style | None:
    """The style that the engine wrote, if any: Processing loads none by itself."""
    if not path.exists():
        return None
    document = QDomDocument()
    document.setContent(path.read_text("utf-8"))
    return lambda layer: layer.importNamedStyle(document)


def region(layer: Any) -> None:
    outline = {
        "style": "no",
        "outline_color": "#222222",
        "outline_style": "dash",
        "outline_width": "0.5",
    }
    layer.setRenderer(QgsSingleSymbolRenderer(QgsFillSymbol.createSimple(outline)))


def likeliest(layer: Any) -> None:
    star = {"name": "star", "size": "6", "color": "white", "outline_color": "black"}
    layer.setRenderer(QgsSingleSymbolRenderer(QgsMarkerSymbol.createSimple(star)))
