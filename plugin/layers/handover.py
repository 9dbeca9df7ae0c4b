"""Layers on their way to the engine and back.

The engine gets a temporary copy of the geometry, which holds selections, filters, unsaved edits
and an assigned CRS. The attributes stay here and are joined back, so no format can alter them.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeedback,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ..runtime.child import stop_if_cancelled
from .tables import Column, Table


def collect(source: QgsProcessingFeatureSource, feedback: QgsProcessingFeedback) -> Table:
    """Every feature of an input. Invalid ones are included, since the engine repairs them."""
    unchecked = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    features = []
    for feature in source.getFeatures(QgsFeatureRequest(), unchecked):
        stop_if_cancelled(feedback)
        if feature.id() < 0:
            _blank_placeholders(feature)
        features.append(feature)
    return Table(features, source.fields(), source.wkbType(), source.sourceCrs())


def _blank_placeholders(feature: QgsFeature) -> None:
    """An unsaved feature holds text such as "Autogenerate" where a database will put a number."""
    for index, field in enumerate(feature.fields()):
        if field.isNumeric() and not isinstance(feature[index], (int, float)):
            feature[index] = None


def write(
    table: Table, path: Path, columns: Sequence[Column], feedback: QgsProcessingFeedback
) -> None:
    """Write the geometries in order, with the given columns."""
    fields = QgsFields()
    for column in columns:
        fields.append(column.field)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    options.layerOptions = ["SPATIAL_INDEX=NO"]
    writer = QgsVectorFileWriter.create(
        str(path),
        fields,
        table.wkb_type,
        table.crs,
        QgsCoordinateTransformContext(),
        options,
    )
    try:
        for row, feature in enumerate(table.features):
            stop_if_cancelled(feedback)
            copy = QgsFeature(fields)
            copy.setGeometry(feature.geometry())
            copy.setAttributes([column.values[row] for column in columns])
            if not writer.addFeature(copy):
                raise QgsProcessingException(f"Could not write {path}: {writer.errorMessage()}")
    finally:
        del writer  # closes the file


def read(path: Path, where: str = "") -> Table:
    """A GeoPackage layer that the engine wrote, without its `fid`."""
    options = QgsVectorLayer.LayerOptions(False)
    options.skipCrsValidation = True
    # Without this, QGIS shows only the first kind of geometry in a mixed layer.
    uri = f"{path}|subset={where}" if where else str(path)
    layer = QgsVectorLayer(uri, "result", "ogr", options)
    if not layer.isValid():
        raise QgsProcessingException(f"The engine's result, {path.name}, cannot be read.")
    fields, features = layer.fields(), list(layer.getFeatures())
    fields.remove(0)
    for feature in features:
        feature.deleteAttribute(0)
        feature.setFields(fields, False)
    return Table(features, fields, layer.wkbType(), layer.crs())
