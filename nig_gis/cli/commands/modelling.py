"""The options and the model that the zones commands share."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nig_gis.cli.companions import absolute_name, load_companion
from nig_gis.cli.options import (
    PATH,
    Reading,
    choice_option,
    distance_option,
    invalid_option,
    option_group,
)
from nig_gis.core import notes
from nig_gis.files.tables import TABLE_FORMATS

if TYPE_CHECKING:
    import geopandas as gpd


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

    def with_absolute_paths(self) -> "Modelling":
        """The same for a cluster's workers, which have working folders of their own."""
        names, streets = (name and absolute_name(name) for name in (self.names, self.streets))
        return replace(self, names=names, streets=streets)

    def build(self, path: Path, reading: Reading, *, per_feature: bool = False) -> Any:
        """Read a polygon layer and model it."""
        from nig_gis.files.crs import UNUSED_CRS, parse_crs
        from nig_gis.zones.api import softmax_zones

        options = asdict(self)
        crs = options.pop("model_crs")
        given = parse_crs(reading.crs) if reading.crs else None
        # --crs has nothing to add to a file that names its CRS, so there it means --model-crs.
        stands_in = crs is None and given is not None and given.is_projected
        with notes.without(UNUSED_CRS if stands_in else None):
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
    from nig_gis.files.crs import UNUSED_CRS
    from nig_gis.files.frames import to_frame

    with notes.without(UNUSED_CRS):
        return to_frame(load_companion(name, reading))


def draw_points(zones: Any, points: "gpd.GeoDataFrame", ax: Any, **options: Any) -> None:
    """Draw points over the zones, which `Zones.plot` draws with these options."""
    from nig_gis.zones.faces.plane import reproject_xy

    xy = reproject_xy(points.get_coordinates().to_numpy(), points.crs, zones.crs)
    zones.plot(ax, **options).scatter(*xy.T, s=14, color="white", edgecolor="black", zorder=3)


modelling_options = option_group(
    "modelling",
    Modelling,
    click.option(
        "--width",
        metavar="D|COLUMN",
        help="The distance across a wall from 10% to 90%.  [default: from the data]",
    ),
    click.option("--steepness", metavar="K|COLUMN", help="In place of --width: 2 ln 9 / width."),
    choice_option("--faces", ["auto", "edges"], "Merge edges into faces, or keep each one."),
    click.option("--names", metavar="FILE[::LAYER]", help="Points or lines that name faces."),
    click.option("--name-column", metavar="COLUMN", help="The names' column.  [default: name]"),
    click.option(
        "--feature-column",
        metavar="COLUMN",
        help="The column that identifies features.  [default: the row number]",
    ),
    choice_option(
        "--north", ["true", "grid"], "What azimuths and compass labels are measured from."
    ),
    click.option(
        "--model-crs",
        metavar="CRS",
        help="The projected CRS to work in.  [default: the layer's, or a local one for degrees]",
    ),
    invalid_option,
    click.option("--streets", metavar="FILE[::LAYER]", help="Lines that tell fronts from backs."),
    click.option("--street-column", metavar="COLUMN", help="The streets' names.  [default: name]"),
)
grid_options = option_group(
    "gridding",
    Gridding,
    distance_option("--resolution", "The cell size.  [default: from the width]"),
    click.option(
        "--bounds",
        type=float,
        nargs=4,
        metavar="XMIN YMIN XMAX YMAX",
        help="The extent, in the layer's CRS.  [default: the layer's, padded]",
    ),
    click.option("--like", type=PATH, metavar="RASTER", help="Match this raster cell for cell."),
)
to_option = choice_option("--to", ["zones", "walls"], "Interiors and faces, or walls alone.")
table_format_option = click.option(
    "--format",
    type=click.Choice(TABLE_FORMATS, case_sensitive=False),
    help="The output's format.  [default: by its ending; in a batch, gpkg]",
)
max_distance_option = distance_option(
    "--max-distance", "Give no zone beyond this distance from the layer."
)
