"""A folder of GeoParquet files that are one layer, perhaps in Hive's `key=value` folders."""

import re
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nig_gis.core.errors import InputError
from nig_gis.files.filters import matching_rows, take_rows
from nig_gis.files.formats import PARQUET, NotALayerError
from nig_gis.files.layer import Layer
from nig_gis.files.parquet import tables
from nig_gis.files.parquet.covering import with_fresh_boxes

_ENDINGS = (*PARQUET.endings, ".parq", ".pq")
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


@dataclass(frozen=True)
class Part:
    """One file of the layer.

    Attributes
    ----------
    place : Path
        Its path below `folder`.
    rows : range
        The positions of its rows in the layer.
    keys : dict of pyarrow.Scalar
        The values that its folders' names give to each of its rows.
    """

    folder: Path
    place: Path
    rows: range
    keys: dict[str, pa.Scalar]

    def read(self, where: str | None = None, *, attributes: bool = True) -> Layer:
        """The rows that meet the condition, with the file's own columns only."""
        path, wanted = self.folder / self.place, attributes or where is not None
        layer = tables.read(path, first_row=self.rows.start, attributes=wanted)
        if where is None:
            return layer
        return take_rows(layer, matching_rows(self.with_keys(layer), len(self.rows), where))

    def with_keys(self, layer: Layer) -> pa.Table:
        """The whole part's table, with a column for each key that it lacks."""
        table = layer.attributes
        for name, value in self.keys.items():
            if name not in table.column_names:
                table = table.append_column(name, pa.repeat(value, len(self.rows)))
        return table

    def write(self, layer: Layer, folder: Path) -> None:
        """Write the layer to this part's place in another folder."""
        (path := folder / self.place).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(tables.as_table(with_fresh_boxes(layer)), path)


def list_parts(folder: Path) -> list[Part]:
    """The parts in order, with part.10 after part.9."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    places = sorted(filter(_is_part, found), key=_natural_order)
    if not places:
        raise NotALayerError(f"{folder} holds no GeoParquet parts.")
    counts, systems = zip(*(tables.rows_and_crs(folder / place) for place in places), strict=True)
    for place, crs in zip(places, systems, strict=True):
        if crs is not systems[0] and crs != systems[0]:
            raise InputError(f"{place} and {places[0]} in {folder} differ in CRS: reproject one.")
    keys, starts = _keys(places), accumulate(counts, initial=0)
    return [
        Part(folder.absolute(), place, range(start, start + count), {k: keys[k][n] for k in keys})
        for n, (place, count, start) in enumerate(zip(places, counts, starts, strict=False))
    ]


def read(folder: Path) -> Layer:
    """Gather the parts into one layer."""
    parts = list_parts(folder)
    layers = [part.read() for part in parts]
    try:
        pieces = [part.with_keys(layer) for part, layer in zip(parts, layers, strict=True)]
        table = pa.concat_tables(pieces, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The parts of {folder} do not have the same columns: {error}.") from None
    geometries = np.concatenate([layer.geometries for layer in layers])
    return replace(
        layers[0], geometries=geometries, attributes=table, labels=range(len(geometries))
    )


def _is_part(place: Path) -> bool:
    hidden = any(name.startswith((".", "_")) and "=" not in name for name in place.parts)
    return not hidden and place.suffix.lower() in _ENDINGS


def _natural_order(place: Path) -> list[Any]:
    pieces = re.split(r"([0-9]+)", place.as_posix())
    return [int(piece) if number % 2 else piece for number, piece in enumerate(pieces)]


def _keys(places: list[Path]) -> dict[str, pa.Array]:
    """Each key's value for each part: integers only if that loses nothing, unlike for "01"."""
    named = [dict(n.split("=", 1) for n in place.parent.parts if "=" in n) for place in places]
    columns = {}
    for name in dict.fromkeys(name for keys in named for name in keys):
        texts = [keys.get(name, _NULL_KEY) for keys in named]
        column = pa.array([None if t == _NULL_KEY else unquote(t) for t in texts], pa.string())
        is_integer = all(map(_PLAIN_INTEGER.fullmatch, column.drop_null().to_pylist()))
        columns[unquote(name)] = column.cast(pa.int64()) if is_integer else column
    return columns
