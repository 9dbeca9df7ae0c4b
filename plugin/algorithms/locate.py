"""nig_gis:locate"""

from __future__ import annotations

import re
from typing import Any

from qgis.core import (
    QgsProcessingException,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterString,
    QgsWkbTypes,
)

from .. import parameters as p
from ..job import Job
from ..layers import handover, styles
from . import modelling
from .base import EngineTool


class Locate(EngineTool):
    NAME = COMMAND = "locate"
    TITLE = "Locate from statements"
    TAGS = "locate georeference description locality statements north near probability search"
    HELP = """
        Finds where something is from what is said about it. Write one statement on each line,
        in forms like these:

        <i>about 50 m north of Library<br>between School and Town Hall<br>behind Library<br>at the
        corner of Mill Road and Market Street</i>

        Call a polygon by its <i>name</i> field, by the field that you choose, or by its feature
        id; a distinctive part of a name will do. <b>Streets</b> tell fronts from backs, and can
        be named too, as can <b>Landmarks</b>. A vague statement that the others contradict is
        outvoted, and named in the log.

        For many descriptions, choose a <b>Table</b> and its field in place of the statements.
    """
    RESULT = """
        Statements give each cell's probability, the likeliest point, and the smallest region that
        holds 95% of the probability. The point's <i>radius</i>, in metres, encloses that region.

        A table gives only points: each row with its fields and its <i>radius</i>. A row that
        fails has no point and a <i>message</i>, and one with an outvoted statement a <i>note</i>.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        where = QgsProcessingParameterString(
            "WHERE", "Statements, one on each line", multiLine=True, optional=True
        )
        level = QgsProcessingParameterNumber(
            "LEVEL", "Probability in the region", QgsProcessingParameterNumber.Type.Double, 0.95
        )
        level.setMinimum(0.001)
        level.setMaximum(0.9999)
        self.add(
            modelling.polygons(),
            p.helped(where, "Such as “north of Library”. A semicolon separates them too."),
            p.source(
                "TABLE",
                "Table of descriptions",
                [p.ANY_TABLE],
                "Each row is located.",
                optional=True,
            ),
            p.field("COLUMN", "Field with the descriptions", "TABLE", "Statements, as above."),
            modelling.feature_column(),
            modelling.streets(),
            p.source(
                "LANDMARKS",
                "Landmarks",
                [p.ANY_GEOMETRY],
                "More points, lines or polygons that statements may name.",
                optional=True,
            ),
            *p.advanced(
                modelling.street_column(),
                p.field(
                    "LANDMARK_COLUMN",
                    "Field that names the landmarks",
                    "LANDMARKS",
                    "Without it, `name` is used.",
                ),
                *modelling.face_names(),
                p.distance(
                    "NEAR",
                    "How far “near” is",
                    "Automatic is more for a large landmark.",
                    unset="Automatic (50 m or more)",
                ),
                modelling.raster("PRIOR", "Prior", "Weights for the cells, before any statement."),
                p.helped(level, "The share of all probability that the region holds."),
                modelling.width(),
                modelling.resolution(unset="Automatic (by statements)"),
                *modelling.rare_model_options(),
                *modelling.rare_grid_options(),
            ),
            QgsProcessingParameterRasterDestination(
                "OUTPUT", "Location probability", optional=True
            ),
            p.sink("REGION", "Likely region", p.POLYGONS, optional=True),
            p.sink("POINT", "Likeliest point", p.POINTS, optional=True),
        )

    def work(self, job: Job) -> None:
        statements = [text for text in re.split(r"[;\n]", job.text("WHERE")) if text.strip()]
        if bool(statements) == job.wants("TABLE"):
            raise QgsProcessingException(
                "Write a statement, such as “north of Library”, or else choose a table of them."
            )
        if job.wants("LANDMARKS"):
            modelling.pass_named_layer(job, "LANDMARKS", "LANDMARK_COLUMN")
        modelling.pass_grid(job)
        modelling.pass_raster(job, "PRIOR")
        job.pass_on("NEAR")
        job.option("level", self.parameterAsDouble(job.parameters, "LEVEL", job.context))
        if statements:
            self.locate_one(job, statements)
        else:
            self.locate_each(job)

    def locate_one(self, job: Job, statements: list[str]) -> None:
        job.check_wanted("OUTPUT", "REGION", "POINT")
        job.check_rasters("OUTPUT")
        for statement in statements:
            job.option("where", statement.strip())
        job.run(modelling.pass_model(job), "-o", job.folder / "at.tif")
        job.deliver_raster("OUTPUT", job.folder / "at.tif")
        region = handover.read(job.folder / "at_region.gpkg")
        job.deliver("REGION", region.as_multi(QgsWkbTypes.Type.Polygon), styles.region)
        job.deliver("POINT", handover.read(job.folder / "at_point.gpkg"), styles.likeliest)

    def locate_each(self, job: Job) -> None:
        if not job.text("COLUMN"):
            raise QgsProcessingException(f"Choose the {job.title('COLUMN')}.")
        job.need_output("POINT")
        rows, result = job.table("TABLE"), job.folder / "located.gpkg"
        texts = rows.column(job.text("COLUMN"), "text")
        job.option("table", job.export("TABLE", [texts], with_shapes=False))
        job.option("column", "text")
        job.run(modelling.pass_model(job), "-o", result)
        found = handover.read(result).without(["text", "given_geometry"])
        points = rows.beside(found).shaped_like(found).as_one_type(QgsWkbTypes.Type.Point)
        job.deliver("POINT", points, styles.likeliest)
