"""The parameters that the tools about zones and walls share, and their way to the engine."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsField,
    QgsProcessingParameterCrs,
    QgsProcessingParameterExtent,
    QgsProcessingParameterRasterLayer,
)
from qgis.PyQt.QtCore import QVariant

from .. import parameters as p
from ..job import Job
from ..layers.tables import ROW, Column, Table

# The columns of pass_model, as they come back with each wall.
_EXPORTED = (ROW, "feature_feature", "name", "width")


def polygons() -> Any:
    return p.source("INPUT", "Polygon layer", [p.POLYGONS], "Buildings, parcels or any polygons.")


def width() -> Any:
    return p.distance(
        "WIDTH",
        "Width of the transition",
        "The distance across a wall over which probability goes from 10% to 90%.",
        estimate=p.Estimate("width", unless=("WIDTH_COLUMN", "PER_FEATURE")),
    )


def resolution(**options: Any) -> Any:
    help = "Automatic is a quarter of the width, or more for a large extent."
    return p.distance("RESOLUTION", "Cell size", help, **options)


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


def streets() -> Any:
    help = "Centre lines or road areas. They tell each polygon's front from its back."
    return p.source("STREETS", "Streets", [p.LINES, p.POLYGONS], help, optional=True)


def street_column() -> Any:
    help = "Without it, `name` is used."
    return p.field("STREET_COLUMN", "Field that names the streets", "STREETS", help)


def to(label: str) -> Any:
    return p.choice("TO", label, "Walls include those that neighbours share.")


def rare_face_options() -> list[Any]:
    crs = QgsProcessingParameterCrs("MODEL_CRS", "Projected CRS to work in", optional=True)
    return [
        p.choice("FACES", "Faces", "Auto merges split and noisy walls."),
        p.choice("NORTH", "North", "What compass labels are measured from."),
        p.helped(crs, "Needed only for a layer in degrees that is too wide for a local one."),
    ]


def rare_model_options() -> list[Any]:
    by_row = "It takes the place of the one width."
    return [
        p.field("WIDTH_COLUMN", "Field with a width per polygon", "INPUT", by_row, numeric=True),
        *rare_face_options(),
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
    columns = [table.row_numbers(), table.column(given, "feature") if given else ids]
    job.option("feature-column", "feature")
    if table.fields.lookupField("name") >= 0:  # statements may use it
        columns.append(table.column("name", "name"))
    if job.is_set("WIDTH_COLUMN") and (by_row := job.text("WIDTH_COLUMN")):
        columns.append(table.column(by_row, "width"))
        job.option("width", "width")
    elif job.is_set("WIDTH"):
        job.option("width", job.text("WIDTH"))
    job.pass_on("FACES", "NORTH")
    crs = job.tool.parameterAsCrs(job.parameters, "MODEL_CRS", job.context)
    job.option("model-crs", crs.toWkt(crs.WktVariant.WKT_PREFERRED) if crs.isValid() else None)
    if job.wants("NAMES"):
        pass_named_layer(job, "NAMES", "NAME_COLUMN")
    if job.wants("STREETS"):
        pass_named_layer(job, "STREETS", "STREET_COLUMN", needs_names=False)
    return job.export("INPUT", columns)


def pass_named_layer(job: Job, name: str, field: str, *, needs_names: bool = True) -> None:
    """Export a layer with its names: those of the parameter `field`, or else of its field name."""
    table, given = job.table(name), job.text(field)
    is_named = needs_names or given or table.fields.lookupField("name") >= 0
    columns = [table.column(given or "name", "name")] if is_named else []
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
    if job.wants(name):
        job.option(name.lower(), job.raster_file(name))


def walls_and_owners(job: Job, found: Table) -> tuple[Table, Table]:
    """The engine's columns about walls, and for each row the feature that the wall belongs to."""
    owners = job.table("INPUT").take([wall[ROW] for wall in found.features])
    return found.without(_EXPORTED), owners
