"""`nig-gis locate`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from nig_gis.cli.commands.modelling import (
    Gridding,
    Modelling,
    draw_points,
    grid_options,
    modelling_options,
    read_companion,
    table_format_option,
)
from nig_gis.cli.messages import show
from nig_gis.cli.options import (
    PATH,
    Reading,
    distance_option,
    overwrite_option,
    plot_option,
    read_options,
)


@click.command("locate", no_args_is_help=True)
@click.argument("polygons", type=PATH)
@click.argument("more", metavar="", nargs=-1)
@click.option(
    "--where",
    metavar="STATEMENT...",
    multiple=True,
    help="What is known. Give several after one --where, or repeat it.",
)
@click.option("--table", metavar="FILE[::LAYER]", help="A CSV file or layer of descriptions.")
@click.option("--column", metavar="NAME", help="The table's column of descriptions.")
@click.option(
    "--landmarks",
    metavar="FILE[::LAYER]",
    multiple=True,
    help="Points, lines or polygons with a column called name. May be repeated.",
)
@click.option(
    "-o", "--output", type=PATH, required=True, help="The GeoTIFF, or the table, to write."
)
@click.option("--prior", type=PATH, metavar="RASTER", help="Weights for the cells.")
@distance_option("--near", 'How far "near" is.  [default: 50m or more]')
@click.option(
    "--level", default=0.95, show_default=True, help="The probability that the region holds."
)
@modelling_options
@grid_options
@table_format_option
@overwrite_option
@plot_option
@read_options
def command(
    polygons: Path,
    more: tuple[str, ...],
    where: tuple[str, ...],
    table: str | None,
    column: str | None,
    landmarks: tuple[str, ...],
    output: Path,
    format: str | None,
    prior: Path | None,
    overwrite: bool,
    plot: Path | None,
    modelling: Modelling,
    gridding: Gridding,
    reading: Reading,
    **options: Any,
) -> None:
    """Find where something is from statements about it, or do so for each row of a table.

    Statements are English, such as "behind A, about 200 m north of B", "between A and B" or "at
    the corner of A and B". A is the name of a feature, face, street or landmark, or a row number.

    With --where, OUTPUT.tif gets each cell's probability, OUTPUT_point.gpkg the likeliest point,
    and OUTPUT_region.gpkg the region. With --table, OUTPUT is a vector or CSV file of its rows,
    each with a point and a radius, or with a message if it failed.
    """
    from nig_gis.cli.plots import check_plot, save_plot
    from nig_gis.files.staging import refuse_existing
    from nig_gis.files.tables import check_table, write_table
    from nig_gis.zones.locate.table import tally, with_darwin_core
    from nig_gis.zones.raster.geotiff import raster_path

    if bool(where) == bool(table) or (table and more):
        raise click.UsageError("Give either --where STATEMENT or --table FILE.")
    if bool(table) != bool(column) or (format and not table):
        raise click.UsageError("--table needs --column, and --column and --format need --table.")
    if table and (prior or any(asdict(gridding).values())):
        raise click.UsageError("--prior, --resolution, --bounds and --like go only with --where.")
    check_plot(plot, overwrite)
    options["landmarks"] = [read_companion(name, reading) for name in landmarks]
    if table and column:
        is_csv = check_table(output, format, overwrite)
        rows = _read_table(table, column, reading, is_csv)
        check_table(output, format, overwrite)  # Again, now that the table is known as an input.
        zones = modelling.build(polygons, reading)
        located = zones.locate_each(rows, column, **options)
        written = with_darwin_core(located) if is_csv else located
        write_table(written, output, format=format, overwrite=overwrite)
        save_plot(partial(draw_points, zones, located), plot, overwrite)
        show(f"{zones.summary()} {tally(located)}")
        return
    refuse_existing(raster_path(output), overwrite)
    zones = modelling.build(polygons, reading)
    location = zones.locate([*where, *more], prior=prior, **asdict(gridding), **options)
    location.write(output, overwrite=overwrite)
    save_plot(location.plot, plot, overwrite)
    show(f"{zones.summary()} {location.summary()}")


def _read_table(name: str, column: str, reading: Reading, for_csv: bool) -> Any:
    from nig_gis.cli.companions import split_layer
    from nig_gis.files.delimited import is_delimited, read_delimited, with_negative_numbers

    if not is_delimited(path := split_layer(name)[0]):
        return read_companion(name, reading)
    rows = read_delimited(path, column, reading.encoding)
    return with_negative_numbers(rows) if for_csv else rows
