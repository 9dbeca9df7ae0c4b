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

from .. import handover, styles
from .. import parameters as p
from ..job import Job
from . import modelling
from .base import EngineTool


class Locate(EngineTool):
    NAME = "locate"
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

        The results are each cell's probability, the likeliest point, and the smallest region that
        holds 95% of the probability. The point's <i>radius</i>, in metres, encloses that region.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        where = QgsProcessingParameterString(
            "WHERE", "Statements, one on each line", multiLine=True
        )
        level = QgsProcessingParameterNumber(
            "LEVEL", "Probability in the region", QgsProcessingParameterNumber.Type.Double, 0.95
        )
        level.setMinimum(0.001)
        level.setMaximum(0.9999)
        unset = "Without it, `name` is used."
        self.add(
            modelling.polygons(),
            p.helped(where, "Such as “north of Library”. A semicolon separates them too."),
            modelling.feature_column(),
            p.source(
                "STREETS",
                "Streets",
                [p.LINES, p.POLYGONS],
                "They tell fronts from backs, and statements may name them.",
                optional=True,
            ),
            p.source(
                "LANDMARKS",
                "Landmarks",
                [p.ANY_GEOMETRY],
                "More points, lines or polygons that statements may name.",
                optional=True,
            ),
            *p.advanced(
                p.field("STREET_COLUMN", "Field that names the streets", "STREETS", unset),
                p.field("LANDMARK_COLUMN", "Field that names the landmarks", "LANDMARKS", unset),
                *modelling.face_names(),
                p.distance("NEAR", "How far “near” is", "Automatic is 50 m, or more."),
                modelling.raster("PRIOR", "Prior", "Weights for the cells, before any statement."),
                p.helped(level, "The share of all probability that the region holds."),
                modelling.width(),
                modelling.resolution(),
                *modelling.rare_model_options(),
                *modelling.rare_grid_options(),
            ),
            QgsProcessingParameterRasterDestination("OUTPUT", "Location probability"),
            p.sink("REGION", "Likely region", p.POLYGONS, optional=True),
            p.sink("POINT", "Likeliest point", p.POINTS, optional=True),
        )

    def work(self, job: Job) -> None:
        statements = [text for text in re.split(r"[;\n]", job.text("WHERE")) if text.strip()]
        if not statements:
            raise QgsProcessingException("Write a statement, such as “north of Library”.")
        job.check_rasters("OUTPUT")
        for statement in statements:
            job.option("where", statement.strip())
        polygons = modelling.pass_model(job)
        if job.wants("STREETS"):
            modelling.pass_named_layer(job, "STREETS", "STREET_COLUMN", needs_names=False)
        if job.wants("LANDMARKS"):
            modelling.pass_named_layer(job, "LANDMARKS", "LANDMARK_COLUMN")
        modelling.pass_grid(job)
        modelling.pass_raster(job, "PRIOR")
        job.pass_on("NEAR")
        job.option("level", self.parameterAsDouble(job.parameters, "LEVEL", job.context))
        job.run(polygons, "-o", job.folder / "at.tif")

        job.deliver_raster("OUTPUT", job.folder / "at.tif")
        region = handover.read(job.folder / "at_region.gpkg")
        job.deliver(
            "REGION", handover.as_multi(region, QgsWkbTypes.Type.MultiPolygon), styles.region
        )
        job.deliver("POINT", handover.read(job.folder / "at_point.gpkg"), styles.likeliest)
