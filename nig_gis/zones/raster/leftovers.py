"""What an earlier result leaves beside a raster that a new one does not replace by name.

Only files that are recognisably ours are listed, so a user's own are never removed.
"""

import os
import warnings
from pathlib import Path

import rasterio

from nig_gis.core.errors import InputError
from nig_gis.files import read_layer
from nig_gis.zones.raster.geotiff import LABEL_BANDS, companion
from nig_gis.zones.raster.style import is_default_style, style_path


def beside_raster(new: Path, path: Path) -> list[Path]:
    """For `staged`: the outdated files of the raster at `path`."""
    _yield_to_users_styles(new.parent, path.parent)
    return _companions(path)


def beside_table(new: Path, path: Path) -> list[Path]:
    """For `staged`: the outdated rasters of a folder whose table is at `path`."""
    _yield_to_users_styles(new.parent, path.parent)
    earlier = _listed_rasters(path)
    rasters = {*earlier, *(path.with_name(raster.name) for raster in new.parent.glob("*.tif"))}
    return earlier + [file for raster in rasters for file in _companions(raster)]


def _yield_to_users_styles(new: Path, folder: Path) -> None:
    """A style of the same name may be one that was saved in QGIS, or a vector layer's."""
    for style in list(new.glob("*.qml")):
        if os.path.lexists(old := folder / style.name) and not is_default_style(old):
            style.unlink()


def _companions(raster: Path) -> list[Path]:
    chances = companion(raster, "probability")
    ours = [chances] if _band_names(chances) == LABEL_BANDS else []
    table = companion(raster, "walls", ".gpkg")
    tables = [table] if table.is_file() and _band_names(raster) == ("wall",) else []
    return [*ours, *tables, *filter(is_default_style, map(style_path, [raster, *ours]))]


def _band_names(path: Path) -> tuple[str, ...]:
    if not path.is_file():
        return ()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        try:
            with rasterio.open(path.absolute()) as raster:
                return tuple(raster.descriptions)
        except rasterio.errors.RasterioIOError:
            return ()


def _listed_rasters(table: Path) -> list[Path]:
    """The rasters in the table's own folder that its `file` column names."""
    if not table.is_file():
        return []
    try:
        rows = read_layer(table)
    except InputError:
        return []
    names = set(rows["file"]) if {"zone", "kind", "file"} <= set(rows.columns) else set()
    return [file for file in table.parent.glob("*.tif") if file.name in names and file.is_file()]
