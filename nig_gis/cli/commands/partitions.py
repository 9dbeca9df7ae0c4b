"""`nig-gis smooth` on partitioned GeoParquet, which no one process ever holds."""

import re
from typing import TYPE_CHECKING, Any

import click

from nig_gis.cli.cluster import connected
from nig_gis.cli.planning import Task
from nig_gis.cli.results import Outcome
from nig_gis.core.errors import InputError, require_extra
from nig_gis.files.formats import PARQUET, STREAM, format_of
from nig_gis.files.staging import refuse_existing, staged

if TYPE_CHECKING:
    from nig_gis.cli.commands.smoothing import Smoothing

_PART = re.compile(r"part[.-].*\.parquet|_(common_)?metadata")


def smooth_partitions(job: "Smoothing", task: Task) -> Outcome:
    """Smooth a folder of parts as one layer, into another folder of parts."""
    require_extra("dask_geopandas", "dask", "Partitioned GeoParquet")
    _check_request(job, task)
    import dask
    import dask_geopandas

    from nig_gis.curves.dask import partitioned
    from nig_gis.curves.result.model import summary_line

    with connected(task.scheduler):
        frame = dask_geopandas.read_parquet(task.source.absolute())
        if frame.crs is None and job.reading.crs not in (None, "none"):
            frame = frame.set_crs(job.reading.crs)
        if job.reading.filter is not None:
            frame = frame.map_partitions(_meeting, job.reading.filter, meta=frame._meta)
        density = {name: value for name, value in job.density.items() if value is not None}
        smoothed = partitioned.smooth_partitions(frame, **job.options(frame.crs), **density)
        with staged(task.target, overwrite=task.overwrite) as folder:
            writing = smoothed.frame.to_parquet(folder.absolute(), compute=False)
            _, (shift, area_change) = dask.compute(writing, smoothed.figures)
    line = summary_line(smoothed.rows, smoothed.tolerance, frame.crs, shift, area_change)
    return Outcome(f"{line}, in {frame.npartitions:,} partitions")


def _check_request(job: "Smoothing", task: Task) -> None:
    if len(job.outputs(task)) > 1 or task.plot is not None:
        raise click.UsageError(
            "Partitioned GeoParquet is never gathered, so it takes no --along, --variants, --plot,"
            " --feature-report or --save-curves."
        )
    if (
        task.target == STREAM
        or format_of(task.target) not in (None, PARQUET)
        or (job.writing.format not in (None, PARQUET.name))
    ):
        raise click.UsageError("Partitioned GeoParquet is written as a folder of GeoParquet parts.")
    refuse_existing(task.target, task.overwrite)
    if task.target.is_dir() and not all(_PART.fullmatch(f.name) for f in task.target.iterdir()):
        raise InputError(f"{task.target} holds more than GeoParquet parts: name another folder.")


def _meeting(partition: Any, where: str) -> Any:
    from nig_gis.files.filters import filtered
    from nig_gis.files.frames import from_frame

    return partition.iloc[list(filtered(from_frame(partition), where).labels)]
