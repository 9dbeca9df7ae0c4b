"""Layers on their way to the engine and back.

The engine gets a temporary copy of the geometry, which holds selections, filters, unsaved edits
and an assigned CRS. The attributes stay here and are joined back, so no format can alter them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsFields,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsWkbTypes,
)

from .child import stop_if_cancelled


@dataclass
class Table:
    """Features in memory, with what a sink needs to know about them."""

    features: list[QgsFeature]
    fields: QgsFields
    wkb_type: Any
    crs: Any


@dataclass
class Column:
    field: QgsField
    values: list[Any]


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


def with_geometries(table: Table, moved: Table) -> Table:
    """The rows of `table` with the geometries of `moved`."""
    if len(moved.features) != len(table.features):
        raise QgsProcessingException(
            f"{len(table.features)} features went to the engine; {len(moved.features)} returned."
        )
    for feature, result in zip(table.features, moved.features):
        if feature.hasGeometry():  # QGIS writes a missing geometry as an empty one
            feature.setGeometry(result.geometry())
    wkb_type = QgsWkbTypes.linearType(table.wkb_type)
    # Repair can split a polygon in two.
    if any(feature.geometry().isMultipart() for feature in table.features):
        return as_multi(table, QgsWkbTypes.multiType(wkb_type))
    return Table(table.features, table.fields, wkb_type, table.crs)


def with_attributes(table: Table, found: Table) -> Table:
    """The rows of `table`, each joined to its equal share of the rows of `found`."""
    fields = QgsProcessingUtils.combineFields(table.fields, found.fields)
    share = len(found.features) // len(table.features)
    features = []
    for row, result in enumerate(found.features):
        feature = QgsFeature(fields)
        feature.setGeometry(table.features[row // share].geometry())
        feature.setAttributes(table.features[row // share].attributes() + result.attributes())
        features.append(feature)
    return Table(features, fields, table.wkb_type, table.crs)


def as_multi(table: Table, wkb_type: Any) -> Table:
    """A mix of single and multi-part geometries as one type, which every format can hold."""
    for feature in table.features:
        geometry = feature.geometry()
        geometry.convertToMultiType()
        feature.setGeometry(geometry)
    return Table(table.features, table.fields, wkb_type, table.crs)


def substitute_key(table: Table) -> str:
    """An unused field name if the table has a `fid` that cannot be a key, and otherwise ""."""
    names = [name.lower() for name in table.fields.names()]
    if "fid" not in names:
        return ""
    values = [feature[names.index("fid")] for feature in table.features]
    keys = {value for value in values if type(value) is int and value != -1}
    if len(keys) == len(values):
        return ""
    return next(f"fid_{n}" for n in range(1, len(names) + 1) if f"fid_{n}" not in names)
