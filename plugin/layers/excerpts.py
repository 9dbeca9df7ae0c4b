"""As much of a layer as the warm engine can take at once, however large the layer is."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsRectangle,
    QgsUnitTypes,
    QgsVectorLayerFeatureSource,
    QgsWkbTypes,
)

from ..runtime.background import Ask

# In an excerpt. More would give truer defaults and a wider preview, after a longer wait.
MOST_FEATURES = 20_000
_MOST_BYTES = 16_000_000  # about a million vertices
_FEW_FEATURES = 8  # which are taken however large they are
_LONGEST_STRIDE = 10  # in a sample; past it, a scan of the whole layer would take too long
_MOST_ZOOMS = 12  # into the middle of a view; each reads the layer again


class Excerpts:
    """A snapshot of a layer, to be made on the main thread and read on any."""

    def __init__(self, layer: Any, *, selected: bool = False) -> None:
        self.source = QgsVectorLayerFeatureSource(layer)
        self.ids = layer.selectedFeatureIds() if selected else None
        self.count = layer.featureCount() if self.ids is None else len(self.ids)
        crs = layer.crs()
        self.crs = crs.toWkt(crs.WktVariant.WKT_PREFERRED) if crs.isValid() else None

    def estimate(self, ask: Ask, question: str, **given: Any) -> Iterator[dict[str, Any]]:
        """Yield a default's `value` and `text`, and whether it is `exact` or from a sample."""
        stride = max(math.ceil(self.count / MOST_FEATURES), 1)
        request = QgsFeatureRequest()
        if self.ids is not None:
            request.setFilterFids(self.ids[::stride])
        elif stride > 1:
            request.setFilterExpression(f"$id % {min(stride, _LONGEST_STRIDE)} = 0")
        shapes, is_whole = self._read(request)
        answer = ask(question, shapes=shapes, crs=self.crs, **given)
        yield {**answer, "exact": answer["exact"] and is_whole and stride == 1}

    def middle_of(self, extent: QgsRectangle) -> tuple[list[str], QgsRectangle]:
        """The shapes in and around the extent or, if they are too many, a part in its middle."""
        # Each try is a share of the view's width, and how many times that to read: neighbours
        # that are out of view bear on the borders in it.
        tries = [(1.0, 3.0), *((0.4**zoom, 1.2) for zoom in range(_MOST_ZOOMS))]
        for share, surroundings in tries:
            box = extent.scaled(share * surroundings)
            shapes, is_whole = self._read(QgsFeatureRequest().setFilterRect(box))
            if is_whole:
                break
        return shapes, extent if share == 1 else extent.scaled(share)

    def _read(self, request: QgsFeatureRequest) -> tuple[list[str], bool]:
        """The first geometries, as WKB in base64, and whether there are no more."""
        shapes: list[str] = []
        size = 0
        for feature in self.source.getFeatures(request.setNoAttributes()):
            if len(shapes) == MOST_FEATURES or (size > _MOST_BYTES and len(shapes) > _FEW_FEATURES):
                return shapes, False
            geometry = feature.geometry()
            if not geometry.isEmpty():
                if QgsWkbTypes.isCurvedType(geometry.wkbType()):
                    geometry.convertToStraightSegment()
                wkb = geometry.asWkb().data()
                shapes.append(base64.b64encode(wkb).decode())
                size += len(wkb)
        return shapes, True


def bare_unit(crs: QgsCoordinateReferenceSystem, *, squared: bool = False) -> str:
    """What a number with no unit means for a layer in this CRS."""
    if not crs.isValid():
        return "square layer units" if squared else "layer units"
    unit = Qgis.DistanceUnit.Meters if crs.isGeographic() else crs.mapUnits()
    return f"{'square ' * squared}{QgsUnitTypes.toString(unit)}"
