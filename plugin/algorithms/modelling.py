"""The parameters that zones, classify and locate share, and their way to the engine."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsField,
    QgsProcessingException,
    QgsProcessingParameterCrs,
    QgsProcessingParameterExtent,
    QgsProcessingParameterRasterLayer,
)
from qgis.PyQt.QtCore import QVariant

from .. import parameters as p
from ..handover import Column, Table
from ..job import Job

FACES = {"auto": "as a person would name them", "edges": "one for every edge"}
NORTH = {"true": "the pole", "grid": "the y axis of the CRS"}


def polygons() -> Any:
    return p.source("INPUT", "Polygon layer", [p.POLYGONS], "Buildings, parcels or any polygons.")


def width() -> Any:
    return p.distance(
        "WIDTH",
        "Width of the transition",
        "The distance across a wall over which probability goes from 10% to 90%.",
    )


def resolution() -> Any:
    return p.distance("RESOLUTION", "Cell size", "Automatic is a quarter of the width.")


def max_distance() -> Any:
    help = "Places farther than this from every polygon get no zone."
    return p.distance("MAX_DISTANCE", "Greatest distance", help, unset="Any")


def feature_column() -> Any:
    help = "It identifies polygons in the results. Without it, their feature ids do."
    return p.field("FEATURE_COLUMN", "Field that names the polygons", "INPUT", help)


def face_names() -> list[Any]:
    help = "Each point or line gives its name to the nearest face."
    return [
        p.source("NAMES", "Layer that names faces", [p.POINTS, p.LINES], help, optional=True),
        p.field("NAME_COLUMN", "Field with those names", "NAMES", "Without it, `name` is used."),
    ]


def rare_model_options() -> list[Any]:
    by_row = "It takes the place of the one width."
    crs = QgsProcessingParameterCrs("MODEL_CRS", "Projected CRS to work in", optional=True)
    return [
        p.choice("FACES", "Faces", FACES, "Auto merges split and noisy walls.", "auto"),
        p.field("WIDTH_COLUMN", "Field with a width per polygon", "INPUT", by_row, numeric=True),
        p.choice("NORTH", "North", NORTH, "What compass labels are measured from.", "true"),
        p.helped(crs, "Needed only for a layer in degrees that is too wide for a local one."),
    ]


def rare_grid_options() -> list[Any]:
    return [
        p.helped(
            QgsProcessingParameterExtent("BOUNDS", "Extent", optional=True),
            "Without it, the layer's extent with a margin.",
        ),
        raster("LIKE", "Match the cells of this raster", "It sets the cell size and the extent."),
    ]


def raster(name: str, label: str, help: str) -> Any:
    return p.helped(QgsProcessingParameterRasterLayer(name, label, optional=True), help)


def pass_model(job: Job) -> Path:
    """Export the polygons, and give the engine the options of their model."""
    table = job.table("INPUT")
    ids = Column(QgsField("feature", QVariant.LongLong), [f.id() for f in table.features])
    given = job.text("FEATURE_COLUMN")
    columns = [_column(table, given, "feature") if given else ids]
    job.option("feature-column", "feature")
    if table.fields.lookupField("name") >= 0:  # statements may use it
        columns.append(_column(table, "name", "name"))
    if by_row := job.text("WIDTH_COLUMN"):
        columns.append(_column(table, by_row, "width"))
    job.option("width", "width" if by_row else job.text("WIDTH"))
    job.pass_on("FACES", "NORTH")
    crs = job.tool.parameterAsCrs(job.parameters, "MODEL_CRS", job.context)
    job.option("model-crs", crs.toWkt(crs.WktVariant.WKT_PREFERRED) if crs.isValid() else None)
    if job.wants("NAMES"):
        pass_named_layer(job, "NAMES", "NAME_COLUMN")
    return job.export("INPUT", columns)


def pass_named_layer(job: Job, name: str, field: str, *, needs_names: bool = True) -> None:
    """Export a layer with its names: those of the parameter `field`, or else of its field name."""
    table, given = job.table(name), job.text(field)
    is_named = needs_names or given or table.fields.lookupField("name") >= 0
    columns = [_column(table, given or "name", "name")] if is_named else []
    job.option(name.lower(), job.export(name, columns))


def pass_grid(job: Job) -> None:
    job.pass_on("RESOLUTION")
    pass_raster(job, "LIKE")
    if job.wants("BOUNDS"):
        crs = job.table("INPUT").crs
        box = job.tool.parameterAsExtent(job.parameters, "BOUNDS", job.context, crs)
        corners = box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()
        job.options += ["--bounds", *map(repr, corners)]


def pass_raster(job: Job, name: str) -> None:
    if not job.wants(name):
        return
    layer = job.tool.parameterAsRasterLayer(job.parameters, name, job.context)
    if layer is None:
        raise QgsProcessingException(job.tool.invalidRasterError(job.parameters, name))
    if layer.providerType() != "gdal" or layer.crs() != layer.dataProvider().crs():
        raise QgsProcessingException(
            f"“{layer.name()}” is not a raster file, or has another CRS in QGIS than in its file:"
            " save it as a GeoTIFF with Export > Save As, and choose that."
        )
    job.option(name.lower(), layer.source())


def _column(table: Table, name: str, exported_as: str) -> Column:
    index = table.fields.lookupField(name)
    if index < 0:
        fields = ", ".join(table.fields.names()) or "none"
        raise QgsProcessingException(f"There is no field “{name}”: the layer has {fields}.")
    field = QgsField(exported_as, table.fields[index].type())
    return Column(field, [feature[index] for feature in table.features])
