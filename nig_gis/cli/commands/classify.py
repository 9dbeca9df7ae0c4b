"""`nig-gis classify`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from nig_gis.cli.commands.modelling import (
    Modelling,
    draw_points,
    max_distance_option,
    modelling_options,
    read_companion,
    table_format_option,
    to_option,
)
from nig_gis.cli.messages import show
from nig_gis.cli.options import PATH, Reading, overwrite_option, plot_option, read_options


@click.command("classify", no_args_is_help=True)
@click.argument("polygons", type=PATH)
@click.argument("points", metavar="POINTS[::LAYER]")
@click.option("-o", "--output", type=PATH, required=True, help="The vector or CSV file to write.")
@to_option
@click.option(
    "--top", type=click.IntRange(min=1), default=1, metavar="N", help="Zones, and rows, per point."
)
@max_distance_option
@click.option("--accuracy", metavar="D|COLUMN", help="The standard deviation of the positions.")
@click.option(
    "--heading", metavar="DEGREES|COLUMN", help="The way the observer looks, clockwise from north."
)
@click.option("--per-feature", is_flag=True, help="Model each polygon alone.")
@modelling_options
@table_format_option
@overwrite_option
@plot_option
@read_options
def command(
    polygons: Path,
    points: str,
    output: Path,
    format: str | None,
    overwrite: bool,
    plot: Path | None,
    modelling: Modelling,
    reading: Reading,
    per_feature: bool,
    **options: Any,
) -> None:
    """Give each point its likeliest zones or walls of the polygons, with their probabilities.

    With --to walls, --accuracy and --heading give the wall at which an uncertain point was taken.
    --layer and --filter apply to POLYGONS.
    """
    from nig_gis.cli.plots import check_plot, save_plot
    from nig_gis.files.tables import check_table, write_table

    check_plot(plot, overwrite)
    check_table(output, format, overwrite)
    if per_feature:
        to, accuracy, heading = map(options.pop, ("to", "accuracy", "heading"))
        if plot or to == "walls" or accuracy is not None or heading is not None:
            raise click.UsageError("--per-feature gives zones alone, with no walls and no --plot.")
    zones = modelling.build(polygons, reading, per_feature=per_feature)
    places = read_companion(points, reading)
    write_table(zones.classify(places, **options), output, format=format, overwrite=overwrite)
    by = "wall" if options.get("to") == "walls" else "zone"
    save_plot(partial(draw_points, zones, places, by=by), plot, overwrite)
    show(f"{len(places):,} point{'s' * (len(places) != 1)} among {zones.summary()}")
