"""`nig-gis locate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from nig_gis.cli.commands.modelling import Gridding, Modelling, grid_options, modelling_options
from nig_gis.cli.messages import show
from nig_gis.cli.options import PATH, Reading, overwrite_option, plot_option, read_options


@click.command("locate", no_args_is_help=True)
@click.argument("polygons", type=PATH)
@click.argument("more", metavar="", nargs=-1)
@click.option(
    "--where",
    metavar="STATEMENT...",
    multiple=True,
    required=True,
    help="What is known. Give several after one --where, or repeat it.",
)
@click.option("-o", "--output", type=PATH, required=True, help="The GeoTIFF to write.")
@click.option("--prior", type=PATH, metavar="RASTER", help="Weights for the cells.")
@click.option("--near", metavar="D", help='How far "near" is.  [default: from the landmark]')
@click.option(
    "--level", default=0.95, show_default=True, help="The probability that the region holds."
)
@modelling_options
@grid_options
@overwrite_option
@plot_option
@read_options
def command(
    polygons: Path,
    more: tuple[str, ...],
    where: tuple[str, ...],
    output: Path,
    overwrite: bool,
    plot: Path | None,
    modelling: Modelling,
    gridding: Gridding,
    reading: Reading,
    **options: Any,
) -> None:
    """Find where something is from statements about it.

    A statement is "inside A", "outside A", "near A", "within 20m of A", "north of A" or
    "in front of A", perhaps after "not". A is a feature's name or row number, or a face's name.

    OUTPUT.tif gets each cell's probability, OUTPUT_point.gpkg the likeliest point, and
    OUTPUT_region.gpkg the region.
    """
    from nig_gis.cli.plots import check_plot, save_plot
    from nig_gis.files.staging import refuse_existing
    from nig_gis.zones.raster.geotiff import raster_path

    check_plot(plot, overwrite)
    refuse_existing(raster_path(output), overwrite)
    zones = modelling.build(polygons, reading)
    location = zones.locate([*where, *more], **asdict(gridding), **options)
    location.write(output, overwrite=overwrite)
    save_plot(location.plot, plot, overwrite)
    show(f"{zones.summary()} {location.summary()}")
