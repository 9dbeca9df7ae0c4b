"""`nig-gis zones`."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from nig_gis.cli.commands.modelling import (
    Gridding,
    Modelling,
    grid_options,
    max_distance_option,
    modelling_options,
)
from nig_gis.cli.options import (
    PATH,
    Batch,
    Reading,
    batch_options,
    choice_option,
    distance_option,
    option_group,
    read_options,
)
from nig_gis.cli.planning import Task, check_side_folder
from nig_gis.files.formats import RASTER, format_of, output_format


@dataclass(frozen=True)
class Banding:
    """The options of `Zones.write`, apart from its grid."""

    bands: str
    select: tuple[int, ...]
    max_distance: str | None
    dtype: str
    compress: str


@dataclass(frozen=True)
class Tracing:
    """Where to write zone polygons, and the options of `Zones.polygons`."""

    polygons: Path | None
    by: str
    side: tuple[str, ...]
    within: str | None


@dataclass(frozen=True)
class ZonesJob:
    """The job for one input."""

    reading: Reading
    modelling: Modelling
    gridding: Gridding
    banding: Banding
    tracing: Tracing
    directions: int | None
    per_feature: bool
    shade: bool

    def with_absolute_paths(self) -> "ZonesJob":
        """The same job for a cluster's workers, which have working folders of their own."""
        like, polygons = self.gridding.like, self.tracing.polygons
        return replace(
            self,
            modelling=self.modelling.with_absolute_paths(),
            gridding=replace(self.gridding, like=like and like.absolute()),
            tracing=replace(self.tracing, polygons=polygons and polygons.absolute()),
        )

    def ending(self, source: Path) -> str:
        return "" if self.per_feature else ".tif"

    def outputs(self, task: Task) -> list[Path]:
        """All that a task may write, starting with what it writes last."""
        polygons = self._polygon_path(task)
        if polygons == task.target:
            return [task.target]
        files = self._raster_files(task)
        return files if polygons is None else [polygons, *files]

    def __call__(self, task: Task) -> str:
        from nig_gis.cli.plots import save_task_plot
        from nig_gis.files import write_layer
        from nig_gis.zones.faces.classes import storable

        path = self._polygon_path(task)
        self._check(task, path)
        zones = self.modelling.build(task.source, self.reading, per_feature=self.per_feature)
        polygons = None if path is None else self._polygons(zones, path == task.target)
        summary = zones.summary()
        needs_raster = path != task.target and not self._has_raster_already(task)
        if needs_raster and self.banding.bands == "none":
            write_layer(storable(zones.table), self._table_path(task), overwrite=task.overwrite)
        elif needs_raster:
            summary = self._write_raster(task, zones)
        if path is not None:
            write_layer(storable(polygons), path, overwrite=task.overwrite)
        by_wall = self.banding.bands == "walls" or self.tracing.by == "wall"
        draw = partial(zones.plot, by="wall") if by_wall and not self.per_feature else zones.plot
        save_task_plot(draw, task)
        return summary

    def _write_raster(self, task: Task, zones: Any) -> str:
        """Write the raster and its table, and return the summary."""
        from nig_gis.cli.cluster import connected

        options = asdict(self.gridding) | asdict(self.banding)
        options.update(select=options["select"] or None, directions=self.directions or 8)
        encoding = {name: options.pop(name) for name in ("dtype", "compress")}
        target = self._target(task)
        with connected(task.scheduler) as client:
            zones.write(target, overwrite=task.overwrite, client=client, **encoding, **options)
        if self.per_feature:
            return zones.summary()
        if self.shade:
            from nig_gis.cli.shading import shade

            shade(target, zones, is_limited=self.banding.max_distance is not None)
        return zones.summary(zones.grid(written=True, **options))

    def _raster_files(self, task: Task) -> list[Path]:
        """The raster and the tables that go with it, starting with the one that appears last."""
        target, table = self._target(task), self._table_path(task)
        if self.per_feature or self.banding.bands == "none":
            return [table]
        endings = "_walls.gpkg", f"_probability{target.suffix}"
        return [target, table, *(target.with_name(target.stem + end) for end in endings)]

    def _has_raster_already(self, task: Task) -> bool:
        """Whether this resumes a run that was stopped between the raster and the polygons."""
        return task.resume and self._raster_files(task)[0].exists()

    def _table_path(self, task: Task) -> Path:
        target = self._target(task)
        if self.per_feature:
            return target / "zones.gpkg"
        return target.with_name(f"{target.stem}_zones.gpkg")

    def _target(self, task: Task) -> Path:
        """One input's rasters go straight into the folder named, whether or not it exists yet."""
        in_folder = self.per_feature and task.alone and task.place != Path()
        return task.target.parent if in_folder else task.target

    def _polygon_path(self, task: Task) -> Path | None:
        if format_of(task.target) not in (None, RASTER):
            return task.target
        if (given := self.tracing.polygons) is None:
            return None
        check_side_folder("--polygons", given, task)
        return task.side_output(given, "_polygons.gpkg")

    def _check(self, task: Task, polygons: Path | None) -> None:
        """Refuse before the work what would fail, or be passed over, after it."""
        from nig_gis.files.staging import refuse_existing

        tracing = self.tracing
        if polygons is None and (tracing.side or tracing.within or tracing.by != "zone"):
            raise click.UsageError("--by, --side and --within shape polygons: add --polygons FILE.")
        if polygons is not None and self.per_feature and self.gridding.bounds:
            raise click.UsageError("--per-feature polygons follow each feature: drop --bounds.")
        if polygons == task.target and (tracing.polygons or self.gridding.like):
            raise click.UsageError("--polygons and --like go with a raster: end -o in .tif.")
        if polygons is not None:
            output_format(polygons)
        for path in filter(None, [polygons, self.outputs(task)[0]]):
            refuse_existing(path, task.overwrite)

    def _polygons(self, zones: Any, alone: bool) -> Any:
        bounds = {} if self.per_feature else {"bounds": self.gridding.bounds}
        return zones.polygons(
            by=self.tracing.by,
            side=self.tracing.side or None,
            directions=self.directions,
            within=self.tracing.within or self.banding.max_distance,
            resolution=self.gridding.resolution if alone else None,
            **bounds,
        )


_banding_options = option_group(
    "banding",
    Banding,
    choice_option(
        "--bands",
        ["auto", "faces", "labels", "compass", "walls", "none"],
        "A band per zone, the likeliest zone, a band per side, or the likeliest wall. auto is walls"
        " for a layer without gaps, and otherwise faces up to 32 zones. none is the table alone.",
    ),
    click.option(
        "--select",
        type=int,
        multiple=True,
        metavar="ZONE",
        help="A zone to give a band. Repeatable.",
    ),
    max_distance_option,
    choice_option("--dtype", ["float32", "uint16"], "uint16 files are smaller, and scaled."),
    choice_option(
        "--compress", ["deflate", "zstd", "none"], "zstd is quicker, but not every GIS reads it."
    ),
)
_tracing_options = option_group(
    "tracing",
    Tracing,
    click.option(
        "--polygons",
        type=PATH,
        metavar="FILE",
        help="Write zone polygons too. For a batch, name a folder.",
    ),
    choice_option(
        "--by", ["zone", "compass", "wall"], "A polygon per zone, feature and side, or wall."
    ),
    click.option(
        "--side",
        multiple=True,
        metavar="SIDE",
        help="Keep this side's polygons, such as S or front. Repeatable.",
    ),
    distance_option("--within", "Keep polygons this near to the layer."),
)


@click.command("zones", no_args_is_help=True)
@batch_options
@modelling_options
@grid_options
@_banding_options
@click.option(
    "--per-feature", is_flag=True, help="Model each polygon alone; rasters go in a folder."
)
@click.option(
    "--directions",
    type=click.Choice([4, 8]),
    help="The points of the compass.  [default: 8, or 4 for a --side of N, E, S or W]",
)
@click.option("--shade", is_flag=True, hidden=True)  # for the QGIS plugin
@_tracing_options
@read_options
def command(batch: Batch, **options: Any) -> None:
    """Turn polygons into probabilities of being inside each one or in front of each face.

    OUTPUT.tif gets the bands, and OUTPUT_zones.gpkg the table of zones. With labels, OUTPUT.tif
    holds zone ids and OUTPUT_probability.tif the rest. If OUTPUT names a vector file, it gets zone
    polygons instead. A distance D is a number in the layer's unit (metres for a layer in degrees),
    or has a unit, as in 10m or 30ft.
    """
    from nig_gis.cli.batch import run_batch

    job = ZonesJob(**options)
    if batch.scheduler is not None:
        job = job.with_absolute_paths()
    run_batch(job, batch, ending=job.ending, outputs=job.outputs)
