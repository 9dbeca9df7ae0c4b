"""nig_gis:classify"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingParameterNumber

from .. import parameters as p
from ..job import Job
from ..layers import handover, styles
from . import modelling
from .base import EngineTool

_OBSERVATIONS = ("accuracy", "heading")


class Classify(EngineTool):
    NAME = COMMAND = "classify"
    TITLE = "Classify points by zone"
    TAGS = "classify points zones nearest facade face wall side entrance join probability gps photo"
    HELP = """
        Tells which polygon each point is in, or which face it is in front of: the facade of an
        entrance, or the side of a building from which a photo was taken.

        By <b>walls</b>, every point gets a wall, inside a polygon too. For positions from a GPS,
        give their accuracy and the camera's heading under <b>Advanced</b>.

        With more than one <b>zone per point</b>, each point is repeated, likeliest zone first.
    """
    RESULT = """
        The points with their fields, and with <i>rank</i>, <i>zone</i> or <i>wall</i>, its
        <i>probability</i>, its polygon as <i>feature</i>, and the face's compass <i>label</i> and
        <i>azimuth</i>. A wall also brings the fields of “Walls of polygons”. Where the points
        have such a field already, the new one ends in _2.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        top = QgsProcessingParameterNumber("TOP", "Zones per point", defaultValue=1, minValue=1)
        self.add(
            modelling.polygons(),
            p.source("POINTS", "Point layer", [p.POINTS], "It may be in another CRS."),
            modelling.to("Classify by"),
            modelling.feature_column(),
            modelling.width(),
            p.helped(top, "Each gets a row of its own, with its rank."),
            *p.advanced(
                *self.observations(),
                modelling.streets(),
                modelling.street_column(),
                modelling.max_distance(),
                *modelling.face_names(),
                *modelling.rare_model_options(),
            ),
            p.sink("OUTPUT", "Classified points", p.POINTS),
        )

    def observations(self) -> list[Any]:
        by_row = "It takes the place of the one value."
        return [
            p.distance(
                "ACCURACY",
                "Accuracy of the points",
                "For walls: the standard deviation of a position.",
                unset="Not known",
            ),
            p.field("ACCURACY_COLUMN", "Field with an accuracy per point", "POINTS", by_row),
            p.number(
                "HEADING",
                "Heading",
                "For walls: the way that the observer looks, in degrees clockwise from north.",
            ),
            p.field("HEADING_COLUMN", "Field with a heading per point", "POINTS", by_row),
        ]

    def work(self, job: Job) -> None:
        result = job.folder / "classified.gpkg"
        polygons = modelling.pass_model(job)
        job.pass_on("TO", "MAX_DISTANCE")
        job.option("top", self.parameterAsInt(job.parameters, "TOP", job.context))
        job.run(polygons, self.pass_points(job), "-o", result)

        points, found = job.table("POINTS"), handover.read(result).without(_OBSERVATIONS)
        own_fields = found.fields.names()
        if job.word("TO") == "walls":
            walls, owners = modelling.walls_and_owners(job, found)
            own_fields, found = walls.fields.names(), walls.beside(owners)
        each = len(found.features) // len(points.features)
        joined = points.take([row // each for row in range(len(found.features))]).beside(found)
        stored_as = joined.fields.names()[len(points.fields) :]
        job.deliver("OUTPUT", joined, styles.by_face(own_fields, stored_as))

    def pass_points(self, job: Job) -> Path:
        columns = []
        for option in _OBSERVATIONS:
            if field := job.text(f"{option.upper()}_COLUMN"):
                columns.append(job.table("POINTS").column(field, option))
                job.option(option, option)
            else:
                job.pass_on(option.upper())
        return job.export("POINTS", columns)
