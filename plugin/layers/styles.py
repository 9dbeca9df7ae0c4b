"""How outputs look when QGIS loads them."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsClassificationJenks,
    QgsExpression,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsGradientColorRamp,
    QgsGraduatedSymbolRenderer,
    QgsLineSymbol,
    QgsMapLayer,
    QgsMarkerSymbol,
    QgsPalLayerSettings,
    QgsProperty,
    QgsReadWriteContext,
    QgsRendererCategory,
    QgsSimpleLineSymbolLayer,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsSymbolLayer,
    QgsTextFormat,
    QgsUnitTypes,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument

from .loading import Style

# The hues are those of the engine's zone rasters, so that a face matches its zone.
_HUES = {"N": 0.6, "NE": 0.48, "E": 0.33, "SE": 0.17, "S": 0.09, "SW": 0, "W": 0.88, "NW": 0.74}
_HUES |= {"front": 0.07, "side": 0.58, "back": 0.3}
_OPACITY, _RASTER_OPACITY = 0.6, 0.75
_WIDEST_LINE = 0.9  # mm
_FEATURES_MEASURED = 2000  # for the typical face; more would hold up the loading of a layer
_MILLIMETRES_TO_LABEL = 12  # labels show once the typical face is this long on the screen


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
    """Colour by side of the street or else of the compass, and label by name, street or point.

    `fields` are the engine's, and `stored_as` their names in the layer, if a join changed any.
    """
    stored = dict(zip(fields, stored_as or fields))
    side = stored.get("side") or stored["label"]
    labels = ("name", "face_name", "street" if "street" in stored else "label")
    texts = ", ".join(QgsExpression.quotedColumnRef(stored[f]) for f in labels if f in stored)

    def style(layer: Any) -> None:
        used = layer.uniqueValues(layer.fields().indexOf(side))
        length = _typical_length(layer, stored.get("face_length"))
        values: list[Any] = [value for value in ["interior", *_HUES] if value in used]
        if not all(isinstance(value, str) for value in used):
            values.append(None)
        categories = [
            QgsRendererCategory(value, _side_symbol(layer, value, length), value or "no zone")
            for value in values
        ]
        layer.setRenderer(QgsCategorizedSymbolRenderer(side, categories))
        _label(layer, f"nullif(coalesce({texts}), 'interior')", length)

    return style


def graduated(field: str) -> Style:
    """Colour by a number, in five classes with natural breaks."""

    def style(layer: Any) -> None:
        renderer = QgsGraduatedSymbolRenderer(field)
        renderer.setSourceSymbol(_symbol(layer, _typical_length(layer, "face_length")))
        is_line = layer.geometryType() == Qgis.GeometryType.Line  # which must show on polygons
        ends = ("#fdb42f", "#8c0c2e") if is_line else ("#eef3f8", "#2b5c8f")
        renderer.setSourceColorRamp(QgsGradientColorRamp(*map(QColor, ends)))
        method = QgsClassificationJenks()
        top = layer.maximumValue(layer.fields().indexOf(field))
        if isinstance(top, float) and top:
            method.setLabelPrecision(max(2 - math.floor(math.log10(abs(top))), 1))
        renderer.setClassificationMethod(method)
        renderer.updateClasses(layer, 5)
        layer.setRenderer(renderer)

    return style


def _typical_length(layer: Any, field: str | None) -> float:
    """The median face, or else the median feature's breadth, in metres; 0 if there is none."""
    crs, unit = layer.crs(), layer.crs().mapUnits()
    features = list(layer.getFeatures(QgsFeatureRequest().setLimit(_FEATURES_MEASURED)))
    lengths = [f[field] for f in features if field and isinstance(f[field], float)]
    if not lengths:
        lengths = [f.geometry().boundingBox().height() for f in features if f.hasGeometry()]
    elif crs.isGeographic():
        unit = Qgis.DistanceUnit.Meters
    metres = QgsUnitTypes.fromUnitToUnitFactor(unit, Qgis.DistanceUnit.Meters)
    return statistics.median(lengths) * metres if lengths else 0.0


def _side_symbol(layer: Any, side: str | None, length: float) -> QgsSymbol:
    symbol = _symbol(layer, length)
    if side in _HUES:
        is_line = layer.geometryType() == Qgis.GeometryType.Line
        symbol.setColor(QColor.fromHslF(_HUES[side], *((0.8, 0.38) if is_line else (0.62, 0.67))))
    else:
        symbol.setColor(QColor("#6b6b6b" if side else "#ffffff"))
    return symbol


def _symbol(layer: Any, length: float) -> QgsSymbol:
    """One that suits faces of this length at any scale, and lets the map show through."""
    kind = layer.geometryType()
    if kind == Qgis.GeometryType.Point:
        return QgsMarkerSymbol.createSimple({"size": "3.2"})
    if kind == Qgis.GeometryType.Polygon:
        symbol = QgsFillSymbol.createSimple({"outline_color": "white", "outline_width": "0"})
        symbol.setOpacity(_OPACITY)
        return symbol
    line = QgsSimpleLineSymbolLayer(width=_WIDEST_LINE)
    line.setPenCapStyle(Qt.PenCapStyle.FlatCap)
    # In millimetres: a twelfth of a face, so that lines thin out as the map zooms out.
    width = f"clamp(0.15, {1000 * length / 12!r} / @map_scale, {_WIDEST_LINE})"
    drawn = QgsSymbolLayer.Property
    line.setDataDefinedProperty(drawn.PropertyStrokeWidth, QgsProperty.fromExpression(width))
    if layer.fields().indexOf("neighbour") >= 0:
        # A wall has its feature on its right. Moved there, both sides of a shared one show.
        offset = f"if({width} > 0.3 and kind = 'shared', {width} / 2, 0)"
        line.setDataDefinedProperty(drawn.PropertyOffset, QgsProperty.fromExpression(offset))
    return QgsLineSymbol([line])


def _label(layer: Any, expression: str, length: float) -> None:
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
    settings.thinningSettings().setMinimumFeatureSize(5)  # mm
    settings.scaleVisibility = bool(length)
    settings.minimumScale = round(1000 * length / _MILLIMETRES_TO_LABEL)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))
    layer.setLabelsEnabled(True)


def translucent(path: Path) -> Style:
    """A raster over the map, in the style that the engine wrote, if any: Processing loads none."""
    document = QDomDocument()
    if path.exists():
        document.setContent(path.read_text("utf-8"))

    def style(layer: Any) -> None:
        if not document.isNull():
            layer.importNamedStyle(document)
        layer.setOpacity(min(layer.opacity(), _RASTER_OPACITY))

    return style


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
