"""Features in memory, and the joins that give the engine's results their attributes back."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from qgis.core import (
    QgsFeature,
    QgsField,
    QgsFields,
    QgsProcessingException,
    QgsProcessingUtils,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QVariant

ROW = "row"  # the exported column that tells which feature a result belongs to


@dataclass
class Column:
    field: QgsField
    values: list[Any]


@dataclass
class Table:
    """Features, with what a sink needs to know about them."""

    features: list[QgsFeature]
    fields: QgsFields
    wkb_type: Any
    crs: Any

    def row_numbers(self) -> Column:
        return Column(QgsField(ROW, QVariant.LongLong), list(range(len(self.features))))

    def column(self, name: str, exported_as: str) -> Column:
        index = self.fields.lookupField(name)
        if index < 0:
            fields = ", ".join(self.fields.names()) or "none"
            raise QgsProcessingException(f"There is no field “{name}”: the layer has {fields}.")
        field = QgsField(exported_as, self.fields[index].type())
        return Column(field, [feature[index] for feature in self.features])

    def without(self, names: Collection[str]) -> Table:
        kept = [index for index, name in enumerate(self.fields.names()) if name not in names]
        fields = QgsFields()
        for index in kept:
            fields.append(self.fields[index])
        features = []
        for feature in self.features:
            values = feature.attributes()
            features.append(_feature(fields, feature, [values[index] for index in kept]))
        return replace(self, features=features, fields=fields)

    def take(self, rows: Sequence[Any]) -> Table:
        """These rows, with a blank one for each null."""
        blank = QgsFeature(self.fields)
        features = [self.features[row] if isinstance(row, int) else blank for row in rows]
        return replace(self, features=features)

    def beside(self, other: Table) -> Table:
        """Each row with the fields of the other's too. Of those, a name that is taken gets _2."""
        fields = QgsProcessingUtils.combineFields(self.fields, other.fields)
        features = [
            _feature(fields, own, own.attributes() + theirs.attributes())
            for own, theirs in zip(self.features, other.features)
        ]
        return replace(self, features=features, fields=fields)

    def shaped_like(self, other: Table) -> Table:
        """These rows with the other's geometries. Their own are overwritten."""
        for feature, result in zip(self.features, other.features):
            feature.setGeometry(result.geometry())
        return Table(self.features, self.fields, other.wkb_type, other.crs)

    def as_multi(self, wkb_type: Any) -> Table:
        """A mix of single and multi-part geometries as one type, which every format can hold."""
        for feature in self.features:
            geometry = feature.geometry()
            geometry.convertToMultiType()
            feature.setGeometry(geometry)
        return replace(self, wkb_type=QgsWkbTypes.multiType(wkb_type))

    def as_one_type(self, wkb_type: Any) -> Table:
        """With this geometry type, or its multi-part form if any row needs that."""
        is_multi = any(feature.geometry().isMultipart() for feature in self.features)
        return self.as_multi(wkb_type) if is_multi else replace(self, wkb_type=wkb_type)

    def substitute_key(self) -> str:
        """An unused field name if there is a `fid` that cannot be a key, and otherwise ""."""
        names = [name.lower() for name in self.fields.names()]
        if "fid" not in names:
            return ""
        values = [feature[names.index("fid")] for feature in self.features]
        keys = {value for value in values if type(value) is int and value != -1}
        if len(keys) == len(values):
            return ""
        return next(f"fid_{n}" for n in range(1, len(names) + 1) if f"fid_{n}" not in names)


def with_geometries(table: Table, moved: Table) -> Table:
    """The rows of `table` that came back in `moved`, with their new geometries."""
    kept = table.take([result[ROW] for result in moved.features])
    for feature, result in zip(kept.features, moved.features):
        if feature.hasGeometry():  # QGIS writes a missing geometry as an empty one
            feature.setGeometry(result.geometry())
    return kept.as_one_type(QgsWkbTypes.linearType(table.wkb_type))  # repair can split a polygon


def _feature(fields: QgsFields, shaped_like: QgsFeature, values: list[Any]) -> QgsFeature:
    feature = QgsFeature(fields)
    feature.setGeometry(shaped_like.geometry())
    feature.setAttributes(values)
    return feature
