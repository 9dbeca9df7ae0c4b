"""Processing parameters, each in one call with its help."""

from __future__ import annotations

from typing import Any, NamedTuple

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBand,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from .choices import CHOICES

_MEASURE_WIDGET = f"{__package__}.measure_widget.MeasureWrapper"

# These spellings are the ones that both QGIS 3.34 and QGIS 4 know.
POINTS = QgsProcessing.SourceType.TypeVectorPoint
LINES = QgsProcessing.SourceType.TypeVectorLine
POLYGONS = QgsProcessing.SourceType.TypeVectorPolygon
ANY_GEOMETRY = QgsProcessing.SourceType.TypeVectorAnyGeometry
ANY_TABLE = QgsProcessing.SourceType.TypeVector


class Estimate(NamedTuple):
    """How a dialog finds what "Automatic" comes to for the layer INPUT."""

    question: str  # for the engine
    given: tuple[str, ...] = ()  # the parameters that the engine needs too
    unless: tuple[str, ...] = ()  # those with which there is no one figure


def helped(parameter: Any, help: str) -> Any:
    parameter.setHelp(help)
    return parameter


def advanced(*parameters: Any) -> list[Any]:
    for parameter in parameters:
        parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return list(parameters)


def source(name: str, label: str, kinds: list[Any], help: str, *, optional: bool = False) -> Any:
    return helped(QgsProcessingParameterFeatureSource(name, label, kinds, optional=optional), help)


def sink(name: str, label: str, kind: Any, *, optional: bool = False, made: bool = True) -> Any:
    return QgsProcessingParameterFeatureSink(
        name, label, kind, optional=optional, createByDefault=made
    )


def field(name: str, label: str, parent: str, help: str, *, numeric: bool = False) -> Any:
    kinds = QgsProcessingParameterField.DataType
    kind = kinds.Numeric if numeric else kinds.Any
    return helped(QgsProcessingParameterField(name, label, None, parent, kind, optional=True), help)


def text(name: str, label: str, help: str) -> Any:
    return helped(QgsProcessingParameterString(name, label, optional=True), help)


def switch(name: str, label: str, help: str, *, default: bool = False) -> Any:
    return helped(QgsProcessingParameterBoolean(name, label, default), help)


def choice(name: str, label: str, help: str) -> Any:
    """A list of the options that `CHOICES` has under this name."""
    labels = [f"{word}: {meaning}" for word, meaning in CHOICES[name].items()]
    parameter = QgsProcessingParameterEnum(name, label, labels, allowMultiple=False, defaultValue=0)
    parameter.setMetadata({"words": list(CHOICES[name])})
    return helped(parameter, help)


def number(name: str, label: str, help: str) -> Any:
    kind = QgsProcessingParameterNumber.Type.Double
    return helped(QgsProcessingParameterNumber(name, label, kind, optional=True), help)


def band(name: str, label: str, parent: str, help: str) -> Any:
    return helped(QgsProcessingParameterBand(name, label, None, parent, optional=True), help)


def distance(
    name: str,
    label: str,
    help: str,
    *,
    unset: str = "Automatic",
    estimate: Estimate | None = None,
    cells: bool = False,
) -> Any:
    """A number, or text such as "10m". `unset` says what leaving it empty means."""
    units = (
        "A bare number is in the layer's unit, or in metres for a layer in degrees."
        " With a unit (10m, 2km, 30ft) it is measured on the ground."
    )
    details = {"unset": unset, "cells": cells, "estimate": estimate and estimate._asdict()}
    return _measure(name, label, f"{help} {units}", details)


def area(name: str, label: str, help: str) -> Any:
    """A number, or text such as "1ha"."""
    units = (
        "A bare number is in the layer's unit squared, or in square metres for a layer in degrees."
        " It may have a unit (500m2, 1ha, 3ac), or count a raster's cells (9px)."
    )
    return _measure(name, label, f"{help} {units}", {"unset": "Any", "cells": True, "area": True})


def _measure(name: str, label: str, help: str, details: dict[str, Any]) -> Any:
    parameter = QgsProcessingParameterString(name, label, optional=True)
    parameter.setMetadata({"widget_wrapper": {"class": _MEASURE_WIDGET}, **details})
    return helped(parameter, help)
