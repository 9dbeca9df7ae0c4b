"""Results that are read as tables: any vector format, or CSV for a spreadsheet."""

import codecs
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nig_gis.core.errors import InputError
from nig_gis.files import write_layer
from nig_gis.files.formats import STREAM, WRITABLE, format_of
from nig_gis.files.staging import refuse_existing, write_whole

if TYPE_CHECKING:
    import geopandas as gpd

CSV = "csv"
TABLE_FORMATS = (*WRITABLE, CSV)


def check_table(path: Path, format: str | None, overwrite: bool) -> bool:
    """Refuse an output that could not be written, before the work; tell whether it is CSV."""
    is_csv = format == CSV or (format is None and path.suffix.lower() == ".csv")
    if not is_csv:
        from nig_gis.files.access import check_output

        check_output(path, format=format, overwrite=overwrite)
    elif path != STREAM and format_of(path):
        raise InputError(f"The name {path} does not fit csv: end it in .csv.")
    elif path != STREAM:
        refuse_existing(path, overwrite)
    return is_csv


def write_table(
    frame: "gpd.GeoDataFrame", path: Path, *, format: str | None = None, overwrite: bool = False
) -> None:
    """As `write_layer`, with CSV too. There the geometry is a column, WKT, as GDAL reads it."""
    if not check_table(path, format, overwrite):
        write_layer(frame, path, format=format, overwrite=overwrite)
        return
    table = frame.drop(columns=frame.active_geometry_name)
    for name, values in table.items():
        if values.dtype.kind not in "biufmM":
            table[name] = values.astype(object).map(_as_text, na_action="ignore")
    table = table.rename(columns=_as_text)
    wkt = frame.geometry.to_wkt(rounding_precision=-1).to_numpy()
    table.insert(table.shape[1], "WKT", wkt, allow_duplicates=True)
    data = table.to_csv(index=False, lineterminator="\r\n").encode(errors="replace")
    if path == STREAM:
        sys.stdout.buffer.write(data)
    else:
        # Without the mark, Excel reads accents in the system's code page.
        write_whole(path, [b"" if data.isascii() else codecs.BOM_UTF8, data], overwrite=overwrite)


def _as_text(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value.hex() if isinstance(value, bytes) else value
