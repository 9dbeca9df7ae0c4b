"""The features of a layer that a selection or a filter leaves out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qgis.core import (
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsProcessingException,
    QgsRectangle,
    QgsVectorLayerFeatureSource,
)

from .child import stop_if_cancelled
from .handover import Table


class Neighbours:
    """A snapshot of a layer, to be made on the main thread and read on any."""

    def __init__(self, layer: Any) -> None:
        self.wkb_type = layer.wkbType()
        self.shown = QgsVectorLayerFeatureSource(layer)
        self.filtered = self.unfiltered = None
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

    def around(self, taken: Table, feedback: Any) -> Table:
        """The features near `taken` that are not among them."""
        request = QgsFeatureRequest().setNoAttributes().setFilterRect(_surroundings(taken))

        def near(source: Any) -> Iterator[QgsFeature]:
            for feature in source.getFeatures(request):
                stop_if_cancelled(feedback)
                yield feature

        ids = {feature.id() for feature in taken.features}
        features = [feature for feature in near(self.shown) if feature.id() not in ids]
        if self.filtered is not None:
            # Some providers number their features anew when the filter changes.
            passed = set(map(_wkb, near(self.filtered)))
            features += [
                feature for feature in near(self.unfiltered) if _wkb(feature) not in passed
            ]
        return Table(features, QgsFields(), self.wkb_type, taken.crs)


def _surroundings(table: Table) -> QgsRectangle:
    """The features' extent, with a margin of its own size, which no curve reaches past."""
    boxes = [feature.geometry().boundingBox() for feature in table.features if _has_shape(feature)]
    if not boxes:
        return QgsRectangle()
    west, east = min(box.xMinimum() for box in boxes), max(box.xMaximum() for box in boxes)
    south, north = min(box.yMinimum() for box in boxes), max(box.yMaximum() for box in boxes)
    return QgsRectangle(west, south, east, north).buffered(max(east - west, north - south))


def _has_shape(feature: QgsFeature) -> bool:
    return not feature.geometry().isEmpty()


def _wkb(feature: QgsFeature) -> bytes:
    return bytes(feature.geometry().asWkb())
