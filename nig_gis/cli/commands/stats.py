"""`nig-gis stats`."""

from pathlib import Path
from typing import Any

import click

from nig_gis.cli.commands.modelling import (
    Modelling,
    modelling_options,
    read_companion,
    table_format_option,
    to_option,
)
from nig_gis.cli.messages import show
from nig_gis.cli.options import PATH, Reading, distance_option, overwrite_option, read_options
from nig_gis.files.formats import RASTER, format_of


@click.command("stats", no_args_is_help=True)
@click.argument("polygons", type=PATH)
@click.argument("values", metavar="VALUES[::LAYER]")
@click.option("-o", "--output", type=PATH, required=True, help="The vector or CSV file to write.")
@to_option
@distance_option("--within", "Leave out what is farther than this from the layer.")
@click.option("--band", type=int, metavar="N", help="The band of a raster that has several.")
@click.option("--column", metavar="COLUMN", help="The points' values.  [default: 1 for each]")
@modelling_options
@table_format_option
@overwrite_option
@read_options
def command(
    polygons: Path,
    values: str,
    output: Path,
    format: str | None,
    overwrite: bool,
    modelling: Modelling,
    reading: Reading,
    **options: Any,
) -> None:
    """Share a raster or points out among the polygons' zones or walls, by their probabilities.

    Each row gets the count of cells or points, their sum and their mean, and for a raster their
    area. --layer and --filter apply to POLYGONS.
    """
    from nig_gis.files.tables import check_table, write_table
    from nig_gis.zones.faces.classes import storable

    check_table(output, format, overwrite)
    zones = modelling.build(polygons, reading)
    raster = Path(values).expanduser()
    is_raster = _is_raster(raster)
    table = zones.zonal_stats(raster if is_raster else read_companion(values, reading), **options)
    write_table(storable(table), output, format=format, overwrite=overwrite)
    shared = f"{table['count'].sum():,.0f} {'cells' if is_raster else 'points'}"
    show(f"{shared}, summing to {table['sum'].sum():,.7g}, among {zones.summary()}")


def _is_raster(path: Path) -> bool:
    """Go by the ending or, for one such as .vrt or .nc, by whether GDAL finds bands in it."""
    from nig_gis.core.errors import InputError
    from nig_gis.zones.raster.grid import open_raster

    if format_of(path) is not None or path.suffix.lower() == ".csv":
        return format_of(path) is RASTER
    try:
        with open_raster(path, "values") as raster:
            return bool(raster.count)
    except InputError:
        return False
