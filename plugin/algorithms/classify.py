"""nig_gis:classify"""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingParameterNumber

from .. import handover, styles
from .. import parameters as p
from ..job import Job
from . import modelling
from .base import EngineTool


class Classify(EngineTool):
    NAME = "classify"
    TITLE = "Classify points by zone"
    TAGS = "classify points zones nearest facade face wall side entrance join probability"
    HELP = """
        Tells which polygon each point is in, or which face it is in front of: the facade of an
        entrance, or the side of a building from which a photo was taken.

        The points keep their attributes, and gain the zone, its probability, its polygon, and the
        face's compass label and azimuth.

        With more than one <b>zone per point</b>, each point is repeated, likeliest zone first.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        top = QgsProcessingParameterNumber("TOP", "Zones per point", defaultValue=1, minValue=1)
        self.add(
            modelling.polygons(),
            p.source("POINTS", "Point layer", [p.POINTS], "It may be in another CRS."),
            modelling.feature_column(),
            modelling.width(),
            p.helped(top, "Each gets a row of its own, with its rank."),
            *p.advanced(
                modelling.max_distance(), *modelling.face_names(), *modelling.rare_model_options()
            ),
            p.sink("OUTPUT", "Classified points", p.POINTS),
        )

    def work(self, job: Job) -> None:
        result = job.folder / "classified.gpkg"
        polygons = modelling.pass_model(job)
        job.pass_on("MAX_DISTANCE")
        job.option("top", self.parameterAsInt(job.parameters, "TOP", job.context))
        job.run(polygons, job.export("POINTS"), "-o", result)
        found = handover.read(result)
        joined = handover.with_attributes(job.table("POINTS"), found)
        # The join renames a field whose name the points have already.
        stored_as = joined.fields.names()[-len(found.fields) :]
        job.deliver("OUTPUT", joined, styles.by_face(found.fields.names(), stored_as))
