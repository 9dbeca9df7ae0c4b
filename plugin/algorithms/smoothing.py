"""The parameters that smooth and vectorize share, and their way to the engine."""

from __future__ import annotations

from typing import Any

from .. import parameters as p
from ..job import Job


def tolerance(**options: Any) -> Any:
    help = "The farthest a boundary may move."
    return p.distance("TOLERANCE", "Tolerance", help, cells=True, **options)


def keep_corners() -> Any:
    help = "For surveyed borders, piers and buildings."
    return p.switch("KEEP_CORNERS", "Keep corners between long straight edges", help)


def min_area() -> Any:
    help = "A smaller part joins the neighbour with most of its border, or else goes, as holes do."
    return p.area("MIN_AREA", "Smallest area to keep", help)


def rare_options(row: str) -> list[Any]:
    """`row` is what a row of the input stands for."""
    return [
        p.switch(
            "KEEP_ROWS",
            f"Keep the largest part of every {row}",
            f"Then no {row} is lost to the smallest area.",
        ),
        p.switch("PRESERVE_AREA", "Preserve areas", "Within 0.1%.", default=True),
        p.source(
            "LOCK",
            "Locked geometry",
            [p.ANY_GEOMETRY],
            "What must not move and no curve may cross, such as a state border.",
            optional=True,
        ),
        p.choice(
            "NETWORK",
            "Network",
            "A ring that the chosen network cannot fit takes the outline network.",
        ),
        p.distance(
            "DEVIATION",
            "Deviation from the curve",
            "How far edges may lie from the curve; raise it for fewer vertices.",
            unset="Automatic (2% of tolerance)",
            cells=True,
        ),
        p.distance(
            "SPACING", "Longest edge", "Adds vertices to longer edges.", unset="Any", cells=True
        ),
        p.text(
            "PRECISION",
            "Round coordinates to",
            "A step in their own unit, such as 0.01, or auto. Neighbours still fit.",
        ),
    ]


def pass_options(job: Job) -> None:
    job.pass_on("TOLERANCE", "KEEP_CORNERS", "MIN_AREA", "PRESERVE_AREA", "NETWORK")
    job.pass_on("DEVIATION", "SPACING", "PRECISION")
    if job.text("MIN_AREA"):
        job.pass_on("KEEP_ROWS")
    if job.wants("LOCK"):
        job.option("lock", job.export("LOCK"))
