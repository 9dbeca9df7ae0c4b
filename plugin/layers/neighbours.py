"""The features of a layer that a selection or a filter leaves out."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsProcessingException,
    QgsRectangle,
    QgsVectorLayerFeatureSource,
    QgsWkbTypes,
)

from ..runtime.child import stop_if_cancelled
from .excerpts import MOST_FEATURES
from .tables import Table


class Neighbours:
    """A snapshot of a layer, to be made on the main thread and read on any."""

    def __init__(self, layer: Any) -> None:
        self.wkb_type = layer.wkbType()
        self.shown = QgsVectorLayerFeatureSource(layer)
        self.filtered = self.unfiltered = None
        whole = layer
        if layer.subsetString():
            whole = layer.clone()
            if not (whole.isValid() and whole.setSubsetString("")):
                raise QgsProcessingException(
                    f"“{layer.name()}” cannot be read without its filter:"
                    " untick “Fit the features that are left out”."
                )
            # The providers' features lack unsaved edits, so these two differ by the filter alone.
            self.filtered = layer.dataProvider().featureSource()
            self.unfiltered = whole.dataProvider().featureSource()
        self.extent, self.count = whole.extent(), whole.featureCount()

    def around(self, taken: Table, feedback: Any) -> Table:
        """The features near `taken` that are not among them."""
        box = _extent(taken)
        # No curve reaches past a margin of the features' own size.
        return self._left_out(taken, [box.buffered(max(box.width(), box.height()))], feedback)

    def on_rim(self, taken: Table, feedback: Any) -> Table:
        """The other features that may line a frame which `taken` reaches too.

        A small layer is given whole. A large one is searched only along the sides of its extent.
        """
        if QgsWkbTypes.geometryType(self.wkb_type) != Qgis.GeometryType.Polygon:
            return self._left_out(taken, [], feedback)
        if self.count <= MOST_FEATURES:
            return self._left_out(taken, [self.extent], feedback)
        box, margin = self.extent, 1e-6 * self.extent.perimeter()
        xs, ys = (box.xMinimum(), box.xMaximum()), (box.yMinimum(), box.yMaximum())
        sides = [QgsRectangle(x - margin, ys[0], x + margin, ys[1]) for x in xs]
        sides += [QgsRectangle(xs[0], y - margin, xs[1], y + margin) for y in ys]
        is_reached = any(map(_extent(taken).intersects, sides))
        return self._left_out(taken, sides if is_reached else [], feedback)

    def _left_out(self, taken: Table, boxes: list[QgsRectangle], feedback: Any) -> Table:
        def within(source: Any) -> Iterable[QgsFeature]:
            found = {}
            for box in boxes:
                request = QgsFeatureRequest().setNoAttributes().setFilterRect(box)
                for feature in source.getFeatures(request):
                    stop_if_cancelled(feedback)
                    found[feature.id()] = feature
            return found.values()

        ids = {feature.id() for feature in taken.features}
        features = [feature for feature in within(self.shown) if feature.id() not in ids]
        if self.filtered is not None:
            # Some providers number their features anew when the filter changes.
            passed = set(map(_wkb, within(self.filtered)))
            features += [
                feature for feature in within(self.unfiltered) if _wkb(feature) not in passed
            ]
        return Table(features, QgsFields(), self.wkb_type, taken.crs)


def _extent(table: Table) -> QgsRectangle:
    shapes = (feature.geometry() for feature in table.features)
    boxes = [shape.boundingBox() for shape in shapes if not shape.isEmpty()]
    if not boxes:
        return QgsRectangle()
    west, east = min(box.xMinimum() for box in boxes), max(box.xMaximum() for box in boxes)
    south, north = min(box.yMinimum() for box in boxes), max(box.yMaximum() for box in boxes)
    return QgsRectangle(west, south, east, north)


def _wkb(feature: QgsFeature) -> bytes:
    return bytes(feature.geometry().asWkb())
