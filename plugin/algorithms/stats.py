"""nig_gis:stats"""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingException, QgsWkbTypes

from .. import parameters as p
from ..job import Job
from ..layers import handover, styles
from . import modelling
from .base import EngineTool


class Stats(EngineTool):
    NAME = COMMAND = "stats"
    TITLE = "Statistics by zone or wall"
    TAGS = "zonal statistics count sum mean facade face wall raster points noise shade trees"
    HELP = """
        Shares a raster or a point layer out among the faces and the insides of polygons: the
        noise in front of each facade, or the trees on each side of a plot.

        Choose a <b>Raster</b> or <b>Points</b>. A cell or a point between two zones counts
        partly for each, by their probabilities, so nothing is counted twice.

        Zones reach as far as the next polygon's, so <b>Only this near</b> is usually wanted.
    """
    RESULT = """
        A line for each face or wall and, by zones, a polygon for each inside. <i>count</i> is its
        share of the cells or points, <i>sum</i> and <i>mean</i> are of their values, and for a
        raster <i>area</i> is the ground that it takes. Walls have their polygon's fields too.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        self.add(
            modelling.polygons(),
            modelling.raster("VALUES", "Raster", "It may be in another CRS."),
            p.source("POINTS", "Points", [p.POINTS], "In place of a raster.", optional=True),
            p.field(
                "COLUMN",
                "Field with their values",
                "POINTS",
                "Without it, each is 1.",
                numeric=True,
            ),
            p.distance("WITHIN", "Only this near", "Leaves out what is farther.", unset="Any"),
            modelling.to("Share among"),
            *p.advanced(
                p.band("BAND", "Band", "VALUES", "For a raster that has several."),
                modelling.feature_column(),
                modelling.width(),
                modelling.streets(),
                modelling.street_column(),
                *modelling.face_names(),
                *modelling.rare_model_options(),
            ),
            p.sink("OUTPUT", "Face statistics", p.LINES),
            p.sink("INTERIORS", "Inside statistics", p.POLYGONS, optional=True),
        )

    def work(self, job: Job) -> None:
        result = job.folder / "statistics.gpkg"
        values = self.pass_values(job)
        job.pass_on("TO", "WITHIN")
        job.run(modelling.pass_model(job), values, "-o", result)
        shown = "mean" if job.wants("VALUES") or job.text("COLUMN") else "count"
        if job.word("TO") == "walls":
            walls, owners = modelling.walls_and_owners(job, handover.read(result))
            faces = walls.beside(owners)
        else:
            faces = handover.read(result, where="kind = 'face'")
            insides = handover.read(result, where="kind <> 'face'")
            insides = insides.as_multi(QgsWkbTypes.Type.Polygon)
            job.deliver("INTERIORS", insides, styles.graduated(shown))
        job.deliver("OUTPUT", faces.as_multi(QgsWkbTypes.Type.LineString), styles.graduated(shown))

    def pass_values(self, job: Job) -> object:
        """The file of the raster or the points."""
        if job.wants("VALUES") == job.wants("POINTS"):
            raise QgsProcessingException("Choose either “Raster” or “Points”.")
        if job.wants("VALUES"):
            job.option("band", job.band("BAND"))
            return job.raster_file("VALUES")
        columns = []
        if field := job.text("COLUMN"):
            columns.append(job.table("POINTS").column(field, "value"))
            job.option("column", "value")
        return job.export("POINTS", columns)
