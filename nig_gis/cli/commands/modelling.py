"""The options and the model that the zones commands share."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nig_gis.cli.options import PATH, Reading, option_group
from nig_gis.core import notes
from nig_gis.files.tables import TABLE_FORMATS

if TYPE_CHECKING:
    import geopandas as gpd

_UNUSED_CRS = "--crs was not used"


@dataclass(frozen=True)
class Modelling:
    """The options of `softmax_zones`."""

    width: str | None
    steepness: str | None
    faces: str
    names: str | None
    name_column: str | None
    feature_column: str | None
    north: str
    model_crs: str | None
    invalid: str
    streets: str | None
    street_column: str | None

    def __post_init__(self) -> None:
        if self.width is not None and self.steepness is not None:
            raise click.UsageError("Give --width or --steepness, not both: each sets the other.")

    def build(self, path: Path, reading: Reading, *, per_feature: bool = False) -> Any:
        """Read a polygon layer and model it."""
        from nig_gis.files.crs import parse_crs
        from nig_gis.zones.api import softmax_zones

        options = asdict(self)
        crs, given = options.pop("model_crs"), reading.crs and parse_crs(reading.crs)
        # --crs has nothing to add to a file that names its CRS, so there it means --model-crs.
        stands_in = crs is None and bool(given) and given.is_projected  # type: ignore[union-attr]
        with notes.without(_UNUSED_CRS if stands_in else None):
            layer = reading.read(path)
        for name in "names", "streets":
            if options[name] is not None:
                options[name] = read_companion(options[name], reading)
        options.update(crs=given if stands_in else crs, per_feature=per_feature)
        return softmax_zones(layer, **options)


@dataclass(frozen=True)
class Gridding:
    """The options that choose a raster's cells."""

    resolution: str | None
    bounds: tuple[float, float, float, float] | None
    like: Path | None


def read_companion(name: str, reading: Reading) -> "gpd.GeoDataFrame":
    """Read FILE or FILE::LAYER, to which --layer and --filter do not apply."""
    from nig_gis.cli.companions import load_companion
    from nig_gis.files.frames import to_frame

    with notes.without(_UNUSED_CRS):
        return to_frame(load_companion(name, replace(reading, layer=None, filter=None)))


def choice(name: str, choices: list[str], help: str) -> Any:
    """An option whose default is its first choice."""
    kind = click.Choice(choices)
    return click.option(name, type=kind, default=choices[0], show_default=True, help=help)


modelling_options = option_group(
    "modelling",
    Modelling,
    click.option(
        "--width",
        metavar="D|COLUMN",
        help="The distance across a wall from 10% to 90%.  [default: from the data]",
    ),
    click.option("--steepness", metavar="K|COLUMN", help="In place of --width: 2 ln 9 / width."),
    choice("--faces", ["auto", "edges"], "Merge edges into faces, or keep each one."),
    click.option("--names", metavar="FILE[::LAYER]", help="Points or lines that name faces."),
    click.option("--name-column", metavar="COLUMN", help="The names' column.  [default: name]"),
    click.option(
        "--feature-column",
        metavar="COLUMN",
        help="The column that identifies features.  [default: the row number]",
    ),
    choice("--north", ["true", "grid"], "What azimuths and compass labels are measured from."),
    click.option(
        "--model-crs",
        metavar="CRS",
        help="The projected CRS to work in.  [default: the layer's, or a local one for degrees]",
    ),
    choice("--invalid", ["repair", "error"], "What to do with invalid polygons."),
    click.option("--streets", metavar="FILE[::LAYER]", help="Lines that tell fronts from backs."),
    click.option("--street-column", metavar="COLUMN", help="The streets' names.  [default: name]"),
)
grid_options = option_group(
    "gridding",
    Gridding,
    click.option("--resolution", metavar="D", help="The cell size.  [default: from the width]"),
    click.option(
        "--bounds",
        type=float,
        nargs=4,
        metavar="XMIN YMIN XMAX YMAX",
        help="The extent, in the layer's CRS.  [default: the layer's, padded]",
    ),
    click.option("--like", type=PATH, metavar="RASTER", help="Match this raster cell for cell."),
)
to_option = choice("--to", ["zones", "walls"], "Interiors and faces, or walls alone.")
table_format_option = click.option(
    "--format",
    type=click.Choice(TABLE_FORMATS, case_sensitive=False),
    help="The output's format.  [default: by its ending; in a batch, gpkg]",
)
max_distance_option = click.option(
    "--max-distance", metavar="D", help="Give no zone beyond this distance from the layer."
)
