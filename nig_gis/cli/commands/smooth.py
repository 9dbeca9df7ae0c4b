"""`nig-gis smooth`."""

from dataclasses import replace

import click

from nig_gis.cli.options import (
    PATH,
    Batch,
    Reading,
    batch_options,
    choice_option,
    distance_option,
    format_option,
    invalid_option,
    option_group,
    read_options,
)
from nig_gis.cli.smoothing.settings import Fitting, Vectorizing, Writing
from nig_gis.rings.names import NETWORKS, TORCH_NETWORKS

_fitting_options = option_group(
    "fitting",
    Fitting,
    distance_option("--tolerance", "The farthest a boundary may move.  [default: from the data]"),
    choice_option(
        "--network", NETWORKS, f"The kind of curve. These need torch: {', '.join(TORCH_NETWORKS)}."
    ),
    click.option(
        "--preserve-area/--no-preserve-area",
        default=True,
        show_default=True,
        help="Keep the area of every ring.",
    ),
    click.option("--keep-corners", is_flag=True, help="Keep corners between long straight edges."),
    click.option(
        "--lock",
        metavar="FILE[::LAYER]",
        multiple=True,
        help="Geometry that must not move and that no curve may cross. Repeatable.",
    ),
    click.option(
        "--lock-neighbours/--no-lock-neighbours",
        default=True,
        show_default=True,
        help="Lock the rows that --filter leaves out, so that the result still fits them.",
    ),
    click.option(
        "--along",
        metavar="FILE[::LAYER]",
        multiple=True,
        help="A layer that moves with the boundaries, and is written too. Repeatable.",
    ),
    invalid_option,
    click.option(
        "--min-area",
        metavar="A",
        help="Merge smaller parts and holes into their neighbours, as in 1ha or 9px.",
    ),
    click.option(
        "--keep-rows", is_flag=True, help="Spare each row's largest part from --min-area."
    ),
    distance_option(
        "--clean", "First close gaps and overlaps between neighbours up to this width."
    ),
)
_vectorizing_options = option_group(
    "vectorizing",
    Vectorizing,
    click.option(
        "--threshold",
        type=float,
        metavar="VALUE",
        help="Where to cut a raster's one band.  [default: 0.5 for probabilities]",
    ),
    click.option(
        "--nodata",
        type=float,
        metavar="VALUE",
        multiple=True,
        help="A raster value to leave out, besides its own nodata. Repeatable.",
    ),
    choice_option(
        "--connectivity", ["4", "8"], "With 8, a raster's cells that touch at a corner are joined."
    ),
)
_writing_options = option_group(
    "writing",
    Writing,
    distance_option(
        "--deviation", "How far edges may lie from the curve.  [default: 2% of tolerance]"
    ),
    distance_option("--spacing", "The longest edge to write."),
    click.option("--precision", metavar="STEP|auto", help="Round coordinates, in their own unit."),
    format_option,
    click.option(
        "--output-layer", metavar="NAME", help="The layer to write in a GeoPackage or TopoJSON."
    ),
    click.option(
        "--along-output",
        type=PATH,
        metavar="FILE",
        multiple=True,
        help="Where to write each --along layer.  [default: OUTPUT_NAME beside the output]",
    ),
    click.option(
        "--feature-report",
        type=PATH,
        metavar="FILE.csv",
        help="Write each feature's shift, area change, vertex counts and repair.",
    ),
    click.option(
        "--save-curves", type=PATH, metavar="FILE", help="Save the curves for load_curves."
    ),
    click.option(
        "--variants",
        type=click.IntRange(0, 100_000),
        default=0,
        metavar="N",
        help="Also write N plausible variants, as OUTPUT_variant_1 and so on.",
    ),
    distance_option(
        "--sigma", "The variants' typical displacement.  [default: half the tolerance]"
    ),
    distance_option("--correlation-length", "The distance over which a variant moves together."),
    click.option(
        "--seed",
        type=click.IntRange(min=0),
        default=0,
        metavar="N",
        help="The seed of the first variant; the others count up from it.",
    ),
)


@click.command("smooth", no_args_is_help=True)
@_fitting_options
@_vectorizing_options
@click.option("--mosaic", is_flag=True, help="Take all the rasters as tiles of one map.")
@batch_options
@read_options
@_writing_options
def command(
    batch: Batch,
    reading: Reading,
    fitting: Fitting,
    vectorizing: Vectorizing,
    mosaic: bool,
    writing: Writing,
) -> None:
    """Smooth boundaries without gaps, overlaps or lost area.

    INPUT is a vector file, a raster of classes or probabilities, a folder, a glob, or - for
    GeoJSON on standard input. A distance D is a number in the layer's unit (metres for a layer in
    degrees), or has a unit, as in 10m, 30ft or, for a raster's cells, 2px.
    """
    from nig_gis.cli.batch import run_batch
    from nig_gis.cli.planning import mosaic_tiles
    from nig_gis.cli.smoothing.job import Smoothing
    from nig_gis.cli.smoothing.reports import overall

    if not writing.variants and (writing.sigma or writing.correlation_length):
        raise click.UsageError("--sigma and --correlation-length need --variants.")
    if fitting.keep_rows and fitting.min_area is None:
        raise click.UsageError("--keep-rows needs --min-area.")
    job = Smoothing(reading, fitting, writing, vectorizing)
    if mosaic:
        job = replace(job, tiles=mosaic_tiles(batch))
        batch = replace(batch, inputs=(str(job.tiles[0]),))
    if batch.scheduler is not None:
        job = job.with_absolute_paths()
    run_batch(job, batch, ending=job.ending, outputs=job.outputs, overall=overall, rasters=True)
