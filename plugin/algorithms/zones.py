"""nig_gis:zones"""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingParameterRasterDestination, QgsWkbTypes

from .. import handover, styles
from .. import parameters as p
from ..job import Job
from . import modelling
from .base import EngineTool

BANDS = {
    "auto": "walls for a layer without gaps, else faces up to 32 zones, else labels",
    "faces": "a probability band for each zone",
    "labels": "the likeliest zone, and its probability",
    "compass": "a probability band for each compass side",
}
BY = {"zone": "one for each zone", "compass": "one for each feature and compass side"}


class Zones(EngineTool):
    NAME = "zones"
    TITLE = "Softmax zones"
    TAGS = "zones softmax probability facade face wall side building footprint compass azimuth"
    HELP = """
        Divides the map into zones: one inside each polygon, and one in front of each of its
        faces. Split walls count as one face, and walls shared with a neighbour as none.

        Each cell gets a probability for each zone. <b>Width</b> is how gradually that changes
        across a wall.

        <b>Zones</b> is the raster; with labels, <b>Probability</b> tells how sure each cell is.
        <b>Faces</b> has a line for each face, with its compass label,
        azimuth and length. Set <b>Zone polygons</b> to get the zones as polygons too; under
        <b>Advanced</b> they can be limited to one side and a distance.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        bands = p.choice("BANDS", "Bands", BANDS, "What the raster holds.", "auto")
        # On a map, labels show every zone at once, where bands show one at a time.
        bands.setGuiDefaultValueOverride(list(BANDS).index("labels"))
        self.add(
            modelling.polygons(),
            modelling.feature_column(),
            modelling.width(),
            modelling.resolution(),
            bands,
            *p.advanced(
                modelling.max_distance(),
                *modelling.face_names(),
                *modelling.rare_model_options(),
                *modelling.rare_grid_options(),
                p.choice("BY", "Zone polygons", BY, "What each polygon stands for.", "zone"),
                p.text("SIDE", "Zone polygons: only these sides", "Such as S, or N, NE, E."),
                p.distance(
                    "WITHIN", "Zone polygons: only this near", "A strip's depth.", unset="Any"
                ),
            ),
            QgsProcessingParameterRasterDestination("OUTPUT", "Zones"),
            QgsProcessingParameterRasterDestination("PROBABILITY", "Probability", optional=True),
            p.sink("TABLE", "Faces", p.LINES, optional=True),
            p.sink("POLYGONS", "Zone polygons", p.POLYGONS, optional=True, made=False),
        )

    def work(self, job: Job) -> None:
        raster, probability = job.folder / "z.tif", job.folder / "z_probability.tif"
        polygons = job.folder / "polygons.gpkg"
        job.check_rasters("OUTPUT", "PROBABILITY")
        source = modelling.pass_model(job)
        modelling.pass_grid(job)
        job.pass_on("BANDS", "MAX_DISTANCE")
        if job.text("SIDE") or job.text("WITHIN") or job.word("BY") != "zone":
            job.need_output("POLYGONS")
        if job.wants("POLYGONS"):
            job.option("polygons", polygons)
            job.pass_on("BY", "WITHIN")
            for side in job.text("SIDE").split(","):
                job.option("side", side.strip())
        job.run(source, "-o", raster)

        if probability.exists():
            job.deliver_raster("PROBABILITY", probability)
        job.deliver_raster("OUTPUT", raster)
        if job.wants("POLYGONS"):
            zones = handover.as_multi(handover.read(polygons), QgsWkbTypes.Type.MultiPolygon)
            job.deliver("POLYGONS", zones, styles.by_face(zones.fields.names()))
        if job.wants("TABLE"):
            table = handover.read(job.folder / "z_zones.gpkg", where="kind = 'face'")
            faces = handover.as_multi(table, QgsWkbTypes.Type.MultiLineString)
            job.deliver("TABLE", faces, styles.by_face(faces.fields.names()))
