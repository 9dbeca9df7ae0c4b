"""nig_gis:smooth"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingFeatureSourceDefinition

from .. import parameters as p
from ..job import Job
from ..layers import handover, styles, tables
from ..layers.neighbours import Neighbours
from . import smoothing
from .in_place import InPlaceTool


class Smooth(InPlaceTool):
    NAME = COMMAND = "smooth"
    TITLE = "Smooth boundaries"
    TAGS = "smooth generalize round pixels staircase polygonize coverage topology contours curves"
    HELP = """
        Rounds jagged polygons and lines, such as those traced from a raster.

        Neighbours keep their shared borders, with no new gap or overlap. Every island and hole
        stays, every polygon keeps its area, and all attributes come along.

        <b>Tolerance</b> is the farthest a boundary may move. Raise it for a smoother result. To
        try values on the map first, open <b>Vector &gt; nig-gis &gt; Smoothing preview</b>.

        With a selection or a filter, borders shared with the other features stay where they are.

        Under <b>Advanced</b> you can close slivers, lock borders that must not move, and carry
        points or roads along so that they stay on their side.
    """
    RESULT = """
        The input's features and fields, in its style. Only the smallest area drops features.

        With <b>Edit Features In-Place</b> in the toolbox, the layer itself changes, and one Undo
        brings it back.
    """

    def initAlgorithm(self, configuration: Any = None) -> None:
        self.is_in_place = bool((configuration or {}).get("IN_PLACE"))
        self.add(
            p.source("INPUT", "Input layer", [p.POLYGONS, p.LINES], "Polygons or lines."),
            smoothing.tolerance(estimate=p.Estimate("tolerance")),
            smoothing.keep_corners(),
            smoothing.min_area(),
            *p.advanced(*smoothing.rare_options("feature"), *self.rare_options()),
            p.sink("OUTPUT", "Smoothed", p.ANY_GEOMETRY),
        )
        if not self.is_in_place:  # QGIS then loads no second layer
            help = "It moves with the boundaries, so that a well stays in its parcel."
            along = p.source("ALONG", "Layer to move along", [p.ANY_GEOMETRY], help, optional=True)
            moved = p.sink("ALONG_OUTPUT", "Moved along", p.ANY_GEOMETRY, optional=True, made=False)
            self.add(*p.advanced(along), moved)

    def rare_options(self) -> list[Any]:
        return [
            p.distance(
                "CLEAN",
                "Close slivers up to this wide",
                "Gaps and overlaps between neighbours. The log suggests a value if it finds any.",
                unset="None",
                cells=True,
            ),
            p.switch(
                "LOCK_NEIGHBOURS",
                "Fit the features that are left out",
                "With a selection or a filter, the layer's other features are locked geometry.",
                default=True,
            ),
            p.choice("INVALID", "Invalid polygons", "Repair loses no area."),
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
        source = job.export("INPUT", [job.table("INPUT").row_numbers()])
        smoothing.pass_options(job)
        job.pass_on("CLEAN", "INVALID")
        if self.neighbours is not None:
            _lock_neighbours(job, self.neighbours, source)
        if carries := not self.is_in_place and job.wants("ALONG"):
            job.option("along", job.export("ALONG", [job.table("ALONG").row_numbers()]))
            job.option("along-output", moved)
            job.need_output("ALONG_OUTPUT")
        job.run(source, "-o", smoothed)
        self.deliver_edited(job, _moved(job, "INPUT", smoothed), self.styles["INPUT"])
        if carries:
            job.deliver("ALONG_OUTPUT", _moved(job, "ALONG", moved), self.styles["ALONG"])


def _lock_neighbours(job: Job, neighbours: Neighbours, source: Path) -> None:
    """Lock the features that are left out, and the frame that the input shares with them."""
    near, rim, frame = (job.folder / f"{name}.gpkg" for name in ("near", "rim", "frame"))
    if (left_out := neighbours.around(job.table("INPUT"), job.feedback)).features:
        handover.write(left_out, near, (), job.feedback)
        job.option("lock", near)
        job.feedback.pushInfo("Borders with the features that are left out stay in place.")
    if (left_out := neighbours.on_rim(job.table("INPUT"), job.feedback)).features:
        handover.write(left_out, rim, (), job.feedback)
        job.run_command("frame", source, rim, "-o", frame)
        if frame.exists():
            job.option("lock", frame)


def _moved(job: Job, name: str, path: Path) -> tables.Table:
    return tables.with_geometries(job.table(name), handover.read(path))
