"""nig_gis:smooth"""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingFeatureSourceDefinition

from .. import handover, styles
from .. import parameters as p
from ..job import Job
from ..neighbours import Neighbours
from .base import EngineTool

NETWORKS = {
    "outline": "any layer (recommended)",
    "circle": "each ring grown from a circle",
    "injective": "each ring by a small network (needs PyTorch)",
    "pre-aux": "the same, with a learned start curve (needs PyTorch)",
    "post-aux": "the same, with a learned finish (needs PyTorch)",
}
INVALID = {"repair": "repair them, and say which", "error": "stop"}


class Smooth(EngineTool):
    NAME = "smooth"
    TITLE = "Smooth boundaries"
    TAGS = "smooth generalize round pixels staircase polygonize coverage topology contours curves"
    HELP = """
        Rounds jagged polygons and lines, such as those traced from a raster.

        Neighbours keep their shared borders, with no new gap or overlap. Every island and hole
        stays, every polygon keeps its area, and all attributes come along.

        <b>Tolerance</b> is the farthest a boundary may move. Automatic takes the cell size of a
        traced raster, or a value from the lengths of the edges. Raise it for a smoother result.

        With a selection or a filter, borders shared with the other features stay where they are.

        Under <b>Advanced</b> you can lock borders that must not move, and carry points or roads
        along so that they stay on their side.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        self.add(
            p.source("INPUT", "Input layer", [p.POLYGONS, p.LINES], "Polygons or lines."),
            p.distance("TOLERANCE", "Tolerance", "The farthest a boundary may move."),
            p.switch(
                "KEEP_CORNERS",
                "Keep corners between long straight edges",
                "For surveyed borders, piers and buildings.",
            ),
            *p.advanced(*self.rare_options()),
            p.sink("OUTPUT", "Smoothed", p.ANY_GEOMETRY),
            p.sink("ALONG_OUTPUT", "Moved along", p.ANY_GEOMETRY, optional=True, made=False),
        )

    def rare_options(self) -> list[Any]:
        return [
            p.switch("PRESERVE_AREA", "Preserve areas", "Within 0.1%.", default=True),
            p.switch(
                "LOCK_NEIGHBOURS",
                "Fit the features that are left out",
                "With a selection or a filter, the layer's other features are locked geometry.",
                default=True,
            ),
            p.source(
                "LOCK",
                "Locked geometry",
                [p.ANY_GEOMETRY],
                "What must not move and no curve may cross, such as a state border.",
                optional=True,
            ),
            p.source(
                "ALONG",
                "Layer to move along",
                [p.ANY_GEOMETRY],
                "It moves with the boundaries, so that a well stays in its parcel.",
                optional=True,
            ),
            p.choice(
                "NETWORK",
                "Network",
                NETWORKS,
                "A ring that the chosen network cannot fit takes the outline network.",
                "outline",
            ),
            p.distance(
                "DEVIATION",
                "Deviation from the curve",
                "How far edges may lie from the curve; raise it for fewer vertices.",
            ),
            p.distance("SPACING", "Longest edge", "Adds vertices to longer edges.", unset="Any"),
            p.choice("INVALID", "Invalid polygons", INVALID, "Repair loses no area.", "repair"),
        ]

    def prepareAlgorithm(self, parameters: dict, context: Any, feedback: Any) -> bool:
        # Layers may be touched only here, on the main thread.
        self.styles = {
            name: styles.copied_from(self.layer_behind(parameters, name, context))
            for name in ("INPUT", "ALONG")
        }
        self.neighbours = self.neighbours_to_lock(parameters, context)
        return super().prepareAlgorithm(parameters, context, feedback)

    def neighbours_to_lock(self, parameters: dict, context: Any) -> Neighbours | None:
        layer = self.layer_behind(parameters, "INPUT", context)
        if layer is None or not self.parameterAsBool(parameters, "LOCK_NEIGHBOURS", context):
            return None
        may_be_part = isinstance(parameters.get("INPUT"), QgsProcessingFeatureSourceDefinition)
        return Neighbours(layer) if may_be_part or layer.subsetString() else None

    def layer_behind(self, parameters: dict, name: str, context: Any) -> Any:
        given = parameters.get(name)
        if isinstance(given, QgsProcessingFeatureSourceDefinition):  # a selection, for one
            given = given.source
        return self.parameterAsVectorLayer({name: given}, name, context)

    def work(self, job: Job) -> None:
        smoothed, moved = job.folder / "smoothed.gpkg", job.folder / "moved.gpkg"
        source = job.export("INPUT")
        job.pass_on("TOLERANCE", "KEEP_CORNERS", "PRESERVE_AREA", "NETWORK", "INVALID")
        job.pass_on("DEVIATION", "SPACING")
        if job.wants("LOCK"):
            job.option("lock", job.export("LOCK"))
        self.lock_neighbours(job)
        outputs = [("INPUT", smoothed, "OUTPUT")]
        if job.wants("ALONG"):
            job.option("along", job.export("ALONG"))
            job.option("along-output", moved)
            outputs.append(("ALONG", moved, "ALONG_OUTPUT"))
            job.need_output("ALONG_OUTPUT")
        job.run(source, "-o", smoothed)
        for name, path, output in outputs:
            table = handover.with_geometries(job.tables[name], handover.read(path))
            job.deliver(output, table, self.styles[name])

    def lock_neighbours(self, job: Job) -> None:
        if self.neighbours is None:
            return
        left_out = self.neighbours.around(job.table("INPUT"), job.feedback)
        if left_out.features:
            path = job.folder / "neighbours.gpkg"
            handover.write(left_out, path, (), job.feedback)
            job.option("lock", path)
            job.feedback.pushInfo("Borders with the features that are left out stay in place.")
