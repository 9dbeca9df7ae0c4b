"""Options that several commands share. Each group reaches its command as one object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nig_gis.files.formats import WRITABLE

if TYPE_CHECKING:
    import geopandas as gpd

    from nig_gis.files.layer import Layer

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path, allow_dash=True, readable=False)


def option_group(keyword: str, kind: Any, *options: Decorator) -> Decorator:
    """Add options to a command, and pass them as one dataclass of `kind` under `keyword`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def grouped(*args: Any, **given: Any) -> Any:
            group = kind(**{field.name: given.pop(field.name) for field in fields(kind)})
            return command(*args, **given, **{keyword: group})

        for option in reversed(options):
            option(grouped)
        return grouped

    return decorate


def choice_option(name: str, choices: Sequence[str], help: str) -> Decorator:
    """An option whose default is its first choice."""
    kind = click.Choice(choices)
    return click.option(name, type=kind, default=choices[0], show_default=True, help=help)


def distance_option(name: str, help: str) -> Decorator:
    """An option that takes a number, with or without a unit."""
    return click.option(name, metavar="D", help=help)


@dataclass(frozen=True)
class Reading:
    """How to read the input."""

    layer: str | None = None
    filter: str | None = None
    crs: str | None = None
    encoding: str | None = None

    def load(
        self, path: Path, *, may_be_empty: bool = False, with_neighbours: bool = False
    ) -> "Layer":
        """Read a layer without pandas."""
        from nig_gis.files.access import load

        return load(
            path,
            layer=self.layer,
            where=self.filter,
            crs=self.crs,
            encoding=self.encoding,
            may_be_empty=may_be_empty,
            with_neighbours=with_neighbours,
        )

    def read(self, path: Path) -> "gpd.GeoDataFrame":
        """Read a layer as a GeoDataFrame."""
        from nig_gis.files.frames import to_frame

        return to_frame(self.load(path))


@dataclass(frozen=True)
class Batch:
    """Which files to work on, and where the results go."""

    inputs: tuple[str, ...]
    output: str | None
    overwrite: bool = False
    plot: Path | None = None
    recursive: bool = False
    skip_existing: bool = False
    report: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None


overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing outputs.")
invalid_option = choice_option(
    "--invalid", ["repair", "error"], "What to do with invalid polygons."
)
plot_option = click.option(
    "--plot",
    type=PATH,
    metavar="FILE.png",
    help="Draw the result. For a batch, name a folder.",
)
format_option = click.option(
    "--format",
    type=click.Choice(list(WRITABLE), case_sensitive=False),
    help="The output's format.  [default: by its ending; in a batch, as the input]",
)
read_options = option_group(
    "reading",
    Reading,
    click.option("--layer", metavar="NAME", help="The layer to read from a file with several."),
    click.option("--filter", metavar="SQL", help="Read only rows that meet this condition."),
    click.option("--crs", metavar="CRS", help="The CRS of files that lack one, or none."),
    click.option("--encoding", metavar="NAME", help="The encoding of a Shapefile with no .cpg."),
)
batch_options = option_group(
    "batch",
    Batch,
    click.argument("inputs", metavar="INPUT...", nargs=-1, required=True),
    click.option(
        "-o",
        "--output",
        metavar="OUTPUT",
        help="The file to write; for several inputs, a folder or a glob, the folder.",
    ),
    overwrite_option,
    plot_option,
    click.option("-r", "--recursive", is_flag=True, help="Search folders within folders too."),
    click.option("--skip-existing", is_flag=True, help="Skip inputs whose output exists."),
    click.option("--report", type=PATH, metavar="FILE.json", help="Write a result per input."),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Cores to use.  [default: all]",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)
