"""nig_gis:walls"""

from __future__ import annotations

from typing import Any

from qgis.core import QgsWkbTypes

from .. import parameters as p
from ..job import Job
from ..layers import handover, styles
from . import modelling
from .base import EngineTool


class Walls(EngineTool):
    NAME = COMMAND = "walls"
    TITLE = "Walls of polygons"
    TAGS = "walls facade party wall frontage setback front back side street building parcel"
    HELP = """
        Draws a line for every wall of every polygon, with its length, the way it faces, and the
        neighbour that shares it. It suits buildings, parcels and districts.

        With <b>Streets</b>, each wall is a front, a side or a back, and a front has its street,
        its setback and its frontage.
    """
    RESULT = """
        A line for each wall, with its polygon's fields. <i>kind</i> is exposed or shared, and a
        shared wall has a line for each side, with the other polygon as <i>neighbour</i>.
        <i>label</i> and <i>azimuth</i> tell which way it faces, and <i>face_length</i> how long
        it is. <i>courtyard</i> is true if it faces a hole.

        With streets, <i>side</i> is front, side or back. <i>street</i> names the street that a
        front faces, <i>setback</i> is its distance to it, and <i>frontage</i> how much of its
        length sees it.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        self.add(
            modelling.polygons(),
            modelling.streets(),
            modelling.feature_column(),
            *p.advanced(
                modelling.street_column(), *modelling.face_names(), *modelling.rare_face_options()
            ),
            p.sink("OUTPUT", "Walls", p.LINES),
        )

    def work(self, job: Job) -> None:
        result = job.folder / "walls.gpkg"
        job.run(modelling.pass_model(job), "-o", result)
        walls, owners = modelling.walls_and_owners(job, handover.read(result))
        table = walls.beside(owners).as_multi(QgsWkbTypes.Type.LineString)
        job.deliver("OUTPUT", table, styles.by_face(walls.fields.names()))
