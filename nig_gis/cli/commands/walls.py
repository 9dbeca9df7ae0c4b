"""`nig-gis walls`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nig_gis.cli.commands.modelling import Modelling, modelling_options, table_format_option
from nig_gis.cli.options import Batch, Reading, batch_options, read_options
from nig_gis.files.formats import WRITABLE

if TYPE_CHECKING:
    from nig_gis.cli.planning import Task


@dataclass(frozen=True)
class WallsJob:
    """The job for one input."""

    reading: Reading
    modelling: Modelling
    format: str | None

    def __call__(self, task: "Task") -> str:
        from nig_gis.cli.plots import save_task_plot
        from nig_gis.files.tables import check_table, write_table
        from nig_gis.zones.faces.classes import storable

        check_table(task.target, self.format, task.overwrite)
        zones = self.modelling.build(task.source, self.reading)
        walls = zones.walls
        write_table(storable(walls), task.target, format=self.format, overwrite=task.overwrite)
        save_task_plot(partial(zones.plot, by="wall"), task)
        line = f"{len(walls):,} walls, {(walls['kind'] == 'shared').sum():,} of them shared"
        if self.modelling.streets is not None:
            line += f" and {(walls['side'] == 'front').sum():,} fronts"
        return f"{line}; {zones.summary()}"


@click.command("walls", no_args_is_help=True)
@batch_options
@modelling_options
@table_format_option
@read_options
def command(batch: Batch, **options: Any) -> None:
    """List every wall of every polygon, with its length, direction and neighbour.

    With --streets, each wall is a front, a side or a back, and fronts have their street, setback
    and frontage. OUTPUT is a vector file, or a table if it ends in .csv.
    """
    from nig_gis.cli.batch import run_batch

    job = WallsJob(**options)
    if batch.scheduler is not None:
        job = replace(job, modelling=job.modelling.with_absolute_paths())

    def ending(source: Path) -> str:
        if (folder := Path(batch.output or "")).suffix.lower() == ".csv" and not folder.is_dir():
            raise click.UsageError(f"A batch writes into a folder, but -o names the file {folder}.")
        return ".csv" if job.format == "csv" else WRITABLE[job.format or "gpkg"].endings[0]

    run_batch(job, batch, ending=ending)
