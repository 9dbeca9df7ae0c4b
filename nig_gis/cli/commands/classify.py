"""`nig-gis classify`."""

from pathlib import Path
from typing import Any

import click

from nig_gis.cli.commands.modelling import (
    Modelling,
    max_distance_option,
    modelling_options,
    read_companion,
)
from nig_gis.cli.messages import show
from nig_gis.cli.options import (
    PATH,
    Reading,
    format_option,
    overwrite_option,
    plot_option,
    read_options,
)


@click.command("classify", no_args_is_help=True)
@click.argument("polygons", type=PATH)
@click.argument("points", metavar="POINTS[::LAYER]")
@click.option("-o", "--output", type=PATH, required=True, help="The vector file to write.")
@click.option(
    "--top", type=click.IntRange(min=1), default=1, metavar="N", help="Zones, and rows, per point."
)
@max_distance_option
@modelling_options
@format_option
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
    **options: Any,
) -> None:
    """Give each point its likeliest zones of the polygons, with their probabilities.

    --layer and --filter apply to POLYGONS.
    """
    from nig_gis.cli.plots import check_plot, save_plot
    from nig_gis.files import write_layer
    from nig_gis.zones.faces.plane import reproject

    check_plot(plot, overwrite)
    zones = modelling.build(polygons, reading)
    places = read_companion(points, reading)
    write_layer(zones.classify(places, **options), output, format=format, overwrite=overwrite)

    def draw(ax: Any) -> None:
        import shapely

        xy = shapely.get_coordinates(reproject(places.geometry.to_numpy(), places.crs, zones.crs))
        zones.plot(ax).scatter(*xy.T, s=14, color="white", edgecolor="black", zorder=3)

    save_plot(draw, plot, overwrite)
    show(f"{len(places):,} point{'s' * (len(places) != 1)} among {zones.summary()}")
