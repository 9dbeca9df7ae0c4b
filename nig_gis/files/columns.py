"""Arrow columns in the forms that formats agree on: JSON as text, date-times as ISO text."""

import datetime as dt
import re
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import shapely

from nig_gis.core.errors import InputError

# GDAL's mark on a text column of date-times, each of which may have its own time zone.
DATE_TIME = {b"GDAL:OGR:type": b"DateTime"}
JSON = pa.json_()

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# GDAL keeps milliseconds and quarter hours, so finer times are better off as text.
_DATE_AND_TIME = re.compile(_DATE.pattern + r"T\d\d:\d\d:\d\d(\.\d{1,3})?(Z|[+-]\d\d:(00|30|45))?")


def as_array(column: pa.ChunkedArray, dtype: Any) -> Any:
    """The values for NumPy. Arrow's own conversions import pandas, which takes 0.15 s."""
    return np.fromiter(column.to_pylist(), dtype, len(column))


def wkb_column(geometries: Any) -> pa.Array:
    """A run of geometries as ISO WKB, likewise without pandas."""
    wkb = shapely.to_wkb(geometries, flavor="iso")
    present, sizes = wkb.astype(np.bool_), np.zeros(len(wkb) + 1, np.int64)
    sizes[1:][present] = np.fromiter(map(len, wkb[present]), np.int64)
    if sizes.sum() >= 2**31:
        raise InputError("A geometry is too large to be written: it takes over 2 GB.")
    ends = sizes.cumsum(dtype=np.int32)
    buffers = np.packbits(present, bitorder="little"), ends, b"".join(wkb[present])
    return pa.Array.from_buffers(pa.binary(), len(wkb), [*map(pa.py_buffer, buffers)])


def is_date_time_text(field: pa.Field) -> bool:
    """Whether the column holds date-times as ISO 8601 text."""
    return pa.types.is_string(field.type) and DATE_TIME.items() <= (field.metadata or {}).items()


def json_column(values: list[Any]) -> pa.Array:
    """Any values as a column of JSON text."""
    texts = [
        None if value is None else msgspec.json.encode(value, enc_hook=str) for value in values
    ]
    return pa.ExtensionArray.from_storage(JSON, pa.array(texts, pa.string()))


def plain_values(column: pa.ChunkedArray) -> list[Any]:
    """The values as Python objects, with JSON text parsed and maps as dicts."""
    values = column.to_pylist(maps_as_pydicts="lossy")
    if column.type == JSON:
        return [None if text is None else _parsed(text) for text in values]
    return values


def _parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        # GDAL stores a plain string in a JSON column without its quotes.
        return text


def with_dates(table: pa.Table) -> pa.Table:
    """The table with columns of ISO dates and date-times typed as such, as GDAL reads GeoJSON."""
    for position, field in enumerate(table.schema):
        texts = table[position].drop_null().to_pylist() if field.type == pa.string() else []
        if _all_are(texts, _DATE):
            table = table.set_column(position, field.name, table[position].cast(pa.date32()))
        elif _all_are(texts, _DATE_AND_TIME):
            table = table.set_column(position, field.with_metadata(DATE_TIME), table[position])
    return table


def _all_are(texts: list[str], form: re.Pattern[str]) -> bool:
    try:
        return bool(texts) and all(
            form.fullmatch(t) and dt.datetime.fromisoformat(t) for t in texts
        )
    except ValueError:
        return False


def with_timestamps(table: pa.Table) -> pa.Table:
    """The table with date-time text as timestamps, wherever a column keeps to one time zone."""
    for position, field in enumerate(table.schema):
        if not is_date_time_text(field):
            continue
        try:
            texts = table[position].to_pylist()
            moments = [dt.datetime.fromisoformat(text) if text else None for text in texts]
        except ValueError:
            continue
        if len({moment.utcoffset() for moment in moments if moment}) <= 1:
            column = pa.array(moments, None if any(moments) else pa.timestamp("us"))
            table = table.set_column(position, field.name, column)
    return table
