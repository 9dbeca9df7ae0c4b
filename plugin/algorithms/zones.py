"""nig_gis:zones"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingOutputMultipleLayers,
    QgsProcessingParameterRasterDestination,
    QgsWkbTypes,
)

from .. import parameters as p
from ..job import Job
from ..layers import handover, styles
from . import modelling
from .base import EngineTool

_CELL_SIZE = p.Estimate(
    "resolution",
    given=("WIDTH", "BANDS", "MAX_DISTANCE"),
    unless=("WIDTH_COLUMN", "PER_FEATURE", "BOUNDS", "LIKE", "MODEL_CRS"),
)


class Zones(EngineTool):
    NAME = COMMAND = "zones"
    TITLE = "Softmax zones"
    TAGS = "zones softmax probability facade face wall side building footprint compass azimuth"
    HELP = """
        Divides the map into zones: one inside each polygon, and one in front of each of its
        faces. Split walls count as one face, and walls shared with a neighbour as none.

        Each cell gets a probability for each zone. <b>Width</b> is how gradually that changes
        across a wall.

        <b>Zones</b> is the raster, and <b>Faces</b> has a line for each face. Set <b>Zone
        polygons</b> to get the zones as polygons; under <b>Advanced</b> they can be limited to
        one side and a distance. Skip both rasters if you want only those.
    """
    RESULT = """
        With labels or walls, band 1 of <b>Zones</b> holds the number of each cell's likeliest zone
        or wall. On the map it is coloured by side, and fades away from the walls.
        <b>Probability</b> tells how sure each cell is, and loads switched off. With faces or
        compass, Zones has a band of probabilities for each, and shows the first.

        <b>Faces</b> and <b>Zone polygons</b> have the <i>zone</i>, its polygon as <i>feature</i>,
        and its compass <i>label</i>, <i>azimuth</i> and <i>face_length</i>.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        bands = p.choice("BANDS", "Bands", "What the raster holds.")
        # On a map, labels show every zone at once, where bands show one at a time.
        bands.setGuiDefaultValueOverride(bands.metadata()["words"].index("labels"))
        self.add(
            modelling.polygons(),
            modelling.feature_column(),
            modelling.width(),
            modelling.resolution(estimate=_CELL_SIZE),
            bands,
            *p.advanced(
                p.switch(
                    "PER_FEATURE",
                    "Each polygon alone",
                    "Neighbours are ignored, and each polygon gets rasters of its own.",
                ),
                modelling.max_distance(),
                modelling.streets(),
                modelling.street_column(),
                *modelling.face_names(),
                *modelling.rare_model_options(),
                *modelling.rare_grid_options(),
                p.choice("BY", "Zone polygons", "What each polygon stands for."),
                p.text(
                    "SIDE",
                    "Zone polygons: only these sides",
                    "Such as S, or N, NE, E. By wall and with streets, also front, side or back.",
                ),
                p.distance(
                    "WITHIN", "Zone polygons: only this near", "A strip's depth.", unset="Any"
                ),
            ),
            QgsProcessingParameterRasterDestination("OUTPUT", "Zones", optional=True),
            QgsProcessingParameterRasterDestination("PROBABILITY", "Probability", optional=True),
            p.sink("TABLE", "Faces", p.LINES, optional=True),
            p.sink("POLYGONS", "Zone polygons", p.POLYGONS, optional=True, made=False),
        )
        self.addOutput(QgsProcessingOutputMultipleLayers("RASTERS", "Zones of each polygon"))

    def work(self, job: Job) -> None:
        polygons = job.folder / "polygons.gpkg"
        job.check_rasters("OUTPUT", "PROBABILITY")
        if job.text("SIDE") or job.text("WITHIN") or job.word("BY") != "zone":
            job.need_output("POLYGONS")
        job.check_wanted("OUTPUT", "PROBABILITY", "TABLE", "POLYGONS")
        source = modelling.pass_model(job)
        modelling.pass_grid(job)
        job.pass_on("MAX_DISTANCE", "PER_FEATURE")
        if job.wants("POLYGONS"):
            job.option("polygons", polygons)
            job.pass_on("BY", "WITHIN")
            for side in job.text("SIDE").split(","):
                job.option("side", side.strip())
        if not (job.wants("OUTPUT") or job.wants("PROBABILITY")):
            table_file = self.run_without_rasters(job, source)
        elif job.is_on("PER_FEATURE"):
            table_file = self.run_each_alone(job, source)
        else:
            table_file = self.run_together(job, source)

        if job.wants("POLYGONS"):
            zones = handover.read(polygons)
            own_fields = zones.fields.names()
            if job.word("BY") == "wall":
                walls, owners = modelling.walls_and_owners(job, zones)
                own_fields, zones = walls.fields.names(), walls.beside(owners)
            zones = zones.as_multi(QgsWkbTypes.Type.Polygon)
            job.deliver("POLYGONS", zones, styles.by_face(own_fields))
        if job.wants("TABLE"):
            table = handover.read(table_file, where="kind = 'face'")
            faces = table.as_multi(QgsWkbTypes.Type.LineString)
            job.deliver("TABLE", faces, styles.by_face(faces.fields.names()))

    def run_without_rasters(self, job: Job, source: Path) -> Path:
        """Return the file of the layer's table."""
        job.option("bands", "none")
        job.run(source, "-o", job.folder / ("each" if job.is_on("PER_FEATURE") else "z.tif"))
        return job.folder / ("each/zones.gpkg" if job.is_on("PER_FEATURE") else "z_zones.gpkg")

    def run_together(self, job: Job, source: Path) -> Path:
        """Deliver the layer's rasters, and return the file of its table."""
        raster, probability = job.folder / "z.tif", job.folder / "z_probability.tif"
        job.pass_on("BANDS")
        is_shown = job.project_of("OUTPUT") is not None and job.wants("OUTPUT")
        job.run(source, "-o", raster, *["--shade"] * is_shown)
        if probability.exists():
            job.deliver_raster("PROBABILITY", probability, hidden=is_shown)
        job.deliver_raster("OUTPUT", raster)
        return job.folder / "z_zones.gpkg"

    def run_each_alone(self, job: Job, source: Path) -> Path:
        """Deliver each feature's rasters as one group, and return the file of their table."""
        folder = job.folder / "each"
        job.pass_on("BANDS")
        job.run(source, "-o", folder)
        job.stack.group = "Zones of each polygon"
        files = [folder / row["file"] for row in handover.read(folder / "zones.gpkg").features]
        zones = {path.stem: path for path in files}
        beside = {label: folder / f"{label}_probability.tif" for label in zones}
        probabilities = {label: path for label, path in beside.items() if path.exists()}
        job.deliver_rasters("PROBABILITY", probabilities, hidden=job.wants("OUTPUT"))
        job.results["RASTERS"] = job.deliver_rasters("OUTPUT", zones)
        return folder / "zones.gpkg"
