"""`nig-gis smooth` on partitioned GeoParquet, which no one process ever holds.

Only geometries pass through pandas. Each part's other columns go from its file to its new one.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS

from nig_gis.cli.cluster import connected
from nig_gis.cli.companions import joined, load_companion
from nig_gis.cli.planning import Task
from nig_gis.cli.results import Outcome
from nig_gis.cli.smoothing.left_out import LeftOut
from nig_gis.cli.smoothing.request import Request
from nig_gis.core.errors import InputError, require_extra
from nig_gis.files import sources
from nig_gis.files.crs import settle_crs
from nig_gis.files.filters import take_rows
from nig_gis.files.formats import PARQUET, STREAM, format_of
from nig_gis.files.neighbours import THIN_RIM, among, hull_of, middle_of, on_rim, surroundings
from nig_gis.files.parquet.parts import Part, list_parts
from nig_gis.files.staging import refuse_existing, staged

_WRITTEN_WITH_PARTS = re.compile(r"part[.-].*\.parquet|_(common_)?metadata|_SUCCESS|\..*\.crc")


def smooth_partitions(job: Request, task: Task) -> Outcome:
    """Smooth a folder of parts as one layer, into another folder of parts."""
    require_extra("dask_geopandas", "dask", "Partitioned GeoParquet")
    import dask_geopandas  # noqa: F401  It teaches Dask what a GeoDataFrame is.

    from nig_gis.curves.input.options import Density, Options
    from nig_gis.curves.result.figures import dropped_remark
    from nig_gis.curves.tiles.partitioned import PartitionedCurves

    _check_request(job, task)
    where = job.reading.filter
    source = sources.Source(task.source, None, not where, sources.stamp_of(task.source))
    sources.protect(source)
    own = source if sources.is_same_file(task.source, task.target) else None
    parts = list_parts(task.source)
    first = next((part for part in parts if part.rows), parts[0])
    crs = settle_crs(first.read(attributes=False), job.reading.crs)
    along = [load_companion(name, job.reading) for name in job.fitting.along]
    job.check_extras(task, along)
    with sources.released(own), connected(task.scheduler):
        _check_target(task, parts)
        frame = _geometry_frame(parts, where, crs)
        neighbours = _neighbours(parts, where) if where and job.fitting.lock_neighbours else None
        carried = [joined([each], each.crs) for each in along]
        options = Options(along=carried, **job.options(crs, neighbours))

        def write(frame: Any, moved: list[Any], figures: Any) -> Any:
            with staged(task.target, overwrite=task.overwrite) as folder:
                moved, figures = _write_all(
                    parts, frame, where, folder.absolute(), (moved, figures)
                )
                for number, pieces in enumerate(moved):
                    job.write_along(task, number, along[number], pd.concat(pieces).geometry)
                if own:
                    sources.refuse_changed(own)
            return figures

        if not task.alone and not frame.geometry.map_partitions(_has_shapes).any().compute():
            write(frame, [], None)
            return Outcome.empty()
        curves = PartitionedCurves(frame, options)
        lazy = curves.started(Density(**job.density))
        moved = [each.to_delayed(optimize_graph=False) for each in lazy.along]
        figures = write(lazy.frame, moved, lazy.figures)
    line = figures.line(lazy.rows, curves.tolerance, crs) + dropped_remark(lazy.dropped)
    line += figures.sliver_remark(curves.tolerance)
    return Outcome(f"{line}, in {len(parts):,} partitions")


def _check_request(job: Request, task: Task) -> None:
    if len(job.outputs(task)) > 1 + len(job.fitting.along) or task.plot is not None:
        raise click.UsageError(
            "Partitioned GeoParquet is never gathered, so it takes no --variants, --plot,"
            " --feature-report or --save-curves."
        )
    if (
        task.target == STREAM
        or format_of(task.target) not in (None, PARQUET)
        or (job.writing.format not in (None, PARQUET.name))
    ):
        raise click.UsageError("Partitioned GeoParquet is written as a folder of GeoParquet parts.")


def _check_target(task: Task, parts: list[Part]) -> None:
    sources.refuse_source(task.target)  # A new folder inside the input would become part of it.
    refuse_existing(task.target, task.overwrite)
    places = {part.place for part in parts}
    for file in filter(Path.is_file, task.target.rglob("*")):
        place = file.relative_to(task.target)
        if place not in places and not _WRITTEN_WITH_PARTS.fullmatch(file.name):
            raise InputError(
                f"{task.target} holds more than GeoParquet parts ({place}): name another folder."
            )


def _wrapped(parts: list[Part]) -> list[Any]:
    """The parts as arguments that Dask does not take apart."""
    import dask

    return [dask.delayed(part, traverse=False) for part in parts]


def _geometry_frame(parts: list[Part], where: str | None, crs: CRS | None) -> Any:
    import dask
    import dask.dataframe as dd

    meta = gpd.GeoDataFrame(geometry=gpd.GeoSeries([], pd.Index([], np.int64), crs))
    pieces = [dask.delayed(_geometries)(part, where, crs) for part in _wrapped(parts)]
    return dd.from_delayed(pieces, meta=meta, verify_meta=False)


def _geometries(part: Part, where: str | None, crs: CRS | None) -> gpd.GeoDataFrame:
    layer = part.read(where, attributes=False)
    index = pd.Index(layer.labels, np.int64)
    return gpd.GeoDataFrame(geometry=gpd.GeoSeries(layer.geometries, index, crs))


def _neighbours(parts: list[Part], where: str) -> LeftOut:
    """The geometries left out near those that the filter takes, and those on the rim, gathered."""
    import dask

    from nig_gis.curves.tiles.dask_tasks import of_all

    wrapped = _wrapped(parts)
    extents = [dask.delayed(_extents, nout=2)(part, where) for part in wrapped]
    boxes, hulls = (of_all(np.hstack, list(each)) for each in zip(*extents, strict=True))
    found = dask.compute(*(dask.delayed(_left_out)(part, where, boxes, hulls) for part in wrapped))
    return LeftOut(*map(np.concatenate, zip(*found, strict=True)))


def _split(part: Part, where: str) -> tuple[Any, Any]:
    """The geometries that the filter takes, and the others."""
    rows = np.array(part.read(where).labels, np.int64) - part.rows.start
    shapes = part.read(attributes=False).geometries
    return shapes[rows], np.delete(shapes, rows)


def _extents(part: Part, where: str) -> tuple[Any, Any]:
    taken, others = _split(part, where)
    return surroundings(taken), hull_of(np.append(taken, others))


def _left_out(part: Part, where: str, boxes: Any, hulls: Any) -> tuple[Any, Any, Any]:
    (taken, others), middle = _split(part, where), middle_of(hull_of(hulls), THIN_RIM)
    return among(others, boxes), taken[on_rim(taken, middle)], others[on_rim(others, middle)]


def _has_shapes(shapes: gpd.GeoSeries) -> pd.Series:
    return shapes.count_coordinates() > 0


def _write_all(parts: list[Part], frame: Any, where: str | None, folder: Path, more: Any) -> Any:
    """Write each part with its partition's geometry, and compute `more` in the same pass."""
    import dask

    partitions = zip(_wrapped(parts), frame.to_delayed(optimize_graph=False), strict=True)
    writing = [dask.delayed(_write)(part, shapes, where, folder) for part, shapes in partitions]
    return dask.compute(writing, more)[1]


def _write(part: Part, shapes: gpd.GeoDataFrame, where: str | None, folder: Path) -> None:
    layer, geometries = part.read(where), np.asarray(shapes.geometry.array)
    if len(geometries) < len(layer.geometries):
        layer = take_rows(layer, np.isin(layer.labels, shapes.index).nonzero()[0].tolist())
    part.write(replace(layer, geometries=geometries, crs=shapes.crs), folder)
