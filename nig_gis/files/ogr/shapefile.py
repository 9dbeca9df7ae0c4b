"""Whether a Shapefile is all there. GDAL reads a cut one, and may write one, without a word."""

import struct
from pathlib import Path

import numpy as np

from nig_gis.core.errors import InputError
from nig_gis.files.formats import note

_INDEX_HEADER_BYTES = 100
_RECORD_HEADER_BYTES = 8
_TABLE_HEADER = struct.Struct("<4xIHH")  # rows, bytes of header, bytes per row


def check_sidecars(path: Path) -> None:
    """Refuse a Shapefile whose files are missing, cut short or from different layers."""
    if _sidecar(path, ".shx") is None:
        raise InputError(f"{path} lacks its .shx file: a Shapefile's files must stay together.")
    if _sidecar(path, ".dbf") is None:
        note(f"{path} lacks its .dbf file, so it has no attributes.")
    if not is_whole(path):
        raise InputError(f"{path} or its .dbf file is cut short: copy the Shapefile again.")


def is_whole(path: Path) -> bool:
    """Whether the .shp and .dbf files hold every record that the .shx file lists."""
    index, table = _sidecar(path, ".shx"), _sidecar(path, ".dbf")
    if index is None or index.stat().st_size < _INDEX_HEADER_BYTES:
        return False
    # Each entry is a record's offset and length, in 16-bit words.
    entries = np.fromfile(index, ">2u4", offset=_INDEX_HEADER_BYTES).astype(np.int64)
    if 2 * entries.sum(axis=1).max(initial=0) + _RECORD_HEADER_BYTES > path.stat().st_size:
        return False
    if table is None:
        return True
    with open(table, "rb") as file:
        header = file.read(_TABLE_HEADER.size).ljust(_TABLE_HEADER.size)
    rows, header_bytes, row_bytes = _TABLE_HEADER.unpack(header)
    return rows == len(entries) and header_bytes + rows * row_bytes <= table.stat().st_size


def _sidecar(path: Path, ending: str) -> Path | None:
    names = (path.with_suffix(ending), path.with_suffix(ending.upper()))
    return next((name for name in names if name.exists()), None)
