"""nig_gis:vectorize"""

from __future__ import annotations

import re
from typing import Any

from qgis.core import QgsProcessingParameterRasterLayer, QgsWkbTypes

from .. import parameters as p
from ..job import Job
from ..layers import class_styles, handover
from . import smoothing
from .base import EngineTool


class Vectorize(EngineTool):
    NAME, COMMAND = "vectorize", "smooth"
    TITLE = "Raster to smooth polygons"
    TAGS = "vectorize polygonize raster classes classification probabilities smooth sieve"
    HELP = """
        Turns a raster of classes or probabilities into smooth polygons, with no gaps or overlaps,
        in the raster's colours.

        The raster may hold one band of classes, a band of probabilities for each class, or one
        band of any values to cut at a <b>Threshold</b>. Probabilities give the truest borders.
        The automatic <b>Tolerance</b> is 1 cell for classes, and otherwise 0.3.

        <b>Smallest area</b> merges specks into their neighbours. To keep thin rivers and roads in
        one piece, join cells that touch at a corner, under <b>Advanced</b>.
    """
    RESULT = """
        A polygon for each patch. <i>class</i> is the cells' value; for several bands, the number
        of the likeliest band; and with a threshold, 1 at or above it and 0 below. <i>name</i> and
        <i>color</i> follow if the raster's file has them.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        raster = QgsProcessingParameterRasterLayer("INPUT", "Raster")
        self.add(
            p.helped(raster, "Classes, probabilities, or values to cut at a threshold."),
            smoothing.min_area(),
            smoothing.tolerance(unset="Automatic (1 or 0.3 cells)"),
            p.number("THRESHOLD", "Threshold", "Where to cut one band; 0.5 for probabilities."),
            *p.advanced(
                p.choice("CONNECTIVITY", "Join", "What makes one patch."),
                p.band("BAND", "Only this band", "INPUT", "Without it, each band is a class."),
                p.text("NODATA", "Values to leave out", "Such as 0, 255; besides its own nodata."),
                smoothing.keep_corners(),
                *smoothing.rare_options("class"),
            ),
            p.sink("OUTPUT", "Smooth polygons", p.POLYGONS),
        )

    def prepareAlgorithm(self, parameters: dict, context: Any, feedback: Any) -> bool:
        # Layers may be touched only here, on the main thread.
        layer = self.parameterAsRasterLayer(parameters, "INPUT", context)
        self.renderer = None
        self.hidden_values: list[float] = []
        if layer is not None:
            chosen = self.parameterAsInt(parameters, "BAND", context)
            if chosen > 0 or layer.bandCount() == 1:
                self.copy_appearance(layer, max(chosen, 1))
        return super().prepareAlgorithm(parameters, context, feedback)

    def copy_appearance(self, layer: Any, band: int) -> None:
        """Keep the band's colours, and the values that QGIS was told are nodata."""
        ranges = layer.dataProvider().userNoDataValues(band)
        self.hidden_values = [each.min() for each in ranges if each.min() == each.max()]
        if layer.renderer() is not None and layer.renderer().usesBands() == [band]:
            self.renderer = layer.renderer().clone()

    def work(self, job: Job) -> None:
        result = job.folder / "polygons.gpkg"
        smoothing.pass_options(job)
        job.pass_on("THRESHOLD", "CONNECTIVITY")
        job.option("layer", job.band("BAND"))
        for value in [*re.split(r"[,;\s]+", job.text("NODATA")), *self.hidden_values]:
            job.option("nodata", value)
        job.run(job.raster_file("INPUT"), "-o", result)
        patches = handover.read(result).as_one_type(QgsWkbTypes.Type.Polygon)
        renderer = None if job.is_set("THRESHOLD") else self.renderer
        job.deliver("OUTPUT", patches, class_styles.like_raster(patches, renderer))
