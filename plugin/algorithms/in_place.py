"""QGIS's "Edit Features In-Place", for a tool that works on all features at once.

QGIS edits in one of two ways. An ordinary tool's features are deleted and added anew, with other
ids, and a failure or Cancel rolls back every unsaved edit of the layer. A tool that has
`processFeature` is asked for each feature, and only the geometries change. This takes the second
way: the whole run is done before the first feature is asked for.
"""

from __future__ import annotations

from typing import Any

import qgis.utils
from qgis.core import (
    Qgis,
    QgsFeature,
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsVectorLayer,
)

from ..job import Job
from ..layers.loading import Style
from ..layers.tables import Table
from .base import EngineTool


class InPlaceTool(EngineTool):
    is_in_place = False

    def flags(self) -> Any:
        return super().flags() | QgsProcessingAlgorithm.Flag.FlagSupportsInPlaceEdits

    def supportInPlaceEdit(self, layer: Any) -> bool:
        kinds = Qgis.GeometryType.Polygon, Qgis.GeometryType.Line
        return isinstance(layer, QgsVectorLayer) and layer.geometryType() in kinds

    def sourceFlags(self) -> Any:
        return QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks

    def prepareAlgorithm(self, parameters: dict, context: Any, feedback: Any) -> bool:
        super().prepareAlgorithm(parameters, context, feedback)
        if self.is_in_place:
            try:
                self.processAlgorithm(parameters, context, feedback)
            except QgsProcessingException as error:
                self.stop_editing(str(error), feedback)
        return True

    def stop_editing(self, message: str, feedback: Any) -> None:
        """End as Cancel does, since an exception would cost the user their unsaved edits."""
        if feedback.isCanceled():
            return
        feedback.reportError(message, fatalError=True)
        if qgis.utils.iface is not None:
            title = f"{self.TITLE} changed nothing"
            qgis.utils.iface.messageBar().pushCritical(title, message)
        feedback.cancel()

    def deliver_edited(self, job: Job, table: Table, style: Style | None) -> None:
        """Hand over the input's features, with their new geometries."""
        if self.is_in_place:
            self.geometries = {feature.id(): feature.geometry() for feature in table.features}
        else:
            job.deliver("OUTPUT", table, style)

    def processFeature(self, feature: QgsFeature, context: Any, feedback: Any) -> list[QgsFeature]:
        if feature.id() not in self.geometries:
            return []
        feature.setGeometry(self.geometries[feature.id()])
        return [feature]

    def outputFields(self, fields: Any) -> Any:
        return fields

    def outputWkbType(self, wkb_type: Any) -> Any:
        return wkb_type

    def outputCrs(self, crs: Any) -> Any:
        return crs
