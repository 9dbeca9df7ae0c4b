"""nig_gis:zones"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingOutputMultipleLayers,
    QgsProcessingParameterRasterDestination,
    QgsWkbTypes,
)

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
                p.switch(
                    "PER_FEATURE",
                    "Each polygon alone",
                    "Neighbours are ignored, and each polygon gets rasters of its own.",
                ),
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
        self.addOutput(QgsProcessingOutputMultipleLayers("RASTERS", "Zones of each polygon"))

    def work(self, job: Job) -> None:
        polygons = job.folder / "polygons.gpkg"
        job.check_rasters("OUTPUT", "PROBABILITY")
        source = modelling.pass_model(job)
        modelling.pass_grid(job)
        job.pass_on("BANDS", "MAX_DISTANCE", "PER_FEATURE")
        if job.text("SIDE") or job.text("WITHIN") or job.word("BY") != "zone":
            job.need_output("POLYGONS")
        if job.wants("POLYGONS"):
            job.option("polygons", polygons)
            job.pass_on("BY", "WITHIN")
            for side in job.text("SIDE").split(","):
                job.option("side", side.strip())
        run = self.run_each_alone if job.is_on("PER_FEATURE") else self.run_together
        table_file = run(job, source)

        if job.wants("POLYGONS"):
            zones = handover.as_multi(handover.read(polygons), QgsWkbTypes.Type.MultiPolygon)
            job.deliver("POLYGONS", zones, styles.by_face(zones.fields.names()))
        if job.wants("TABLE"):
            table = handover.read(table_file, where="kind = 'face'")
            faces = handover.as_multi(table, QgsWkbTypes.Type.MultiLineString)
            job.deliver("TABLE", faces, styles.by_face(faces.fields.names()))

    def run_together(self, job: Job, source: Path) -> Path:
        """Deliver the layer's rasters, and return the file of its table."""
        raster, probability = job.folder / "z.tif", job.folder / "z_probability.tif"
        job.run(source, "-o", raster)
        if probability.exists():
            job.deliver_raster("PROBABILITY", probability)
        job.deliver_raster("OUTPUT", raster)
        return job.folder / "z_zones.gpkg"

    def run_each_alone(self, job: Job, source: Path) -> Path:
        """Deliver each feature's rasters as one group, and return the file of their table."""
        folder = job.folder / "each"
        job.run(source, "-o", folder)
        job.stack.group = "Zones of each polygon"
        files = [folder / row["file"] for row in handover.read(folder / "zones.gpkg").features]
        zones = {path.stem: path for path in files}
        beside = {label: folder / f"{label}_probability.tif" for label in zones}
        job.deliver_rasters("PROBABILITY", {k: path for k, path in beside.items() if path.exists()})
        job.results["RASTERS"] = job.deliver_rasters("OUTPUT", zones)
        return folder / "zones.gpkg"
