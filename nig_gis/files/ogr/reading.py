"""GeoPackage, Shapefile, FlatGeobuf and whatever else GDAL reads, as Arrow tables."""

import warnings
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from nig_gis.core.errors import InputError
from nig_gis.files.columns import DATE_TIME
from nig_gis.files.crs import parse_crs
from nig_gis.files.formats import SHAPEFILE, ZIPPED, format_of, note
from nig_gis.files.layer import Layer, choose_layer
from nig_gis.files.ogr.paths import readable
from nig_gis.files.ogr.shapefile import check_sidecars

_DOMAIN = b"GDAL:OGR:domain_name"


def read(path: Path, wanted: str | None, where: str | None, encoding: str | None) -> Layer:
    """Read one layer of a file or of a zip archive."""
    if format_of(path) is SHAPEFILE:
        check_sidecars(path)
    try:
        with readable(path) as plain, warnings.catch_warnings():
            # pyogrio says that it drops M values, but its Arrow reader keeps them.
            warnings.filterwarnings("ignore", "Measured")
            places = _zipped_layers(plain) if format_of(path) is ZIPPED else _layers(str(plain))
            source, name = places[choose_layer(list(places), wanted, path)]
            layer = _read(source, name, where, encoding)
    except (
        DataSourceError,
        DataLayerError,
        zipfile.BadZipFile,
        pa.ArrowException,
        OSError,
    ) as error:
        cause = "" if "not recognized" in str(error) else f": {cause_of(error)}"
        raise InputError(f"{path} is damaged, or is not a vector file{cause}.") from None
    except UnicodeError:
        raise InputError(
            f"The text in {path} is not {encoding or 'UTF-8'}: name its encoding, as in"
            " --encoding cp1252."
        ) from None
    layer.source, layer.name = format_of(path), name
    return layer


def cause_of(error: Exception) -> str:
    """The part of GDAL's message that a user can act on."""
    return str(error).split("failed: ")[-1].split(";")[0].rstrip(". ")


def _layers(source: str) -> dict[str, tuple[str, str | None]]:
    return {name: (source, name) for name, kind in pyogrio.list_layers(source) if kind}


def _zipped_layers(path: Path) -> dict[str, tuple[str, str | None]]:
    """Shapefiles in any folder of the archive, but not the shadow files that macOS adds."""
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist()]
    found = [m for m in members if m.suffix.lower() == ".shp" and not m.name.startswith("._")]
    if not found:
        return _layers(f"/vsizip/{{{path}}}")
    stems = [member.stem for member in found]
    names = stems if len(set(stems)) == len(stems) else [str(m.with_suffix("")) for m in found]
    return {n: (f"/vsizip/{{{path}}}/{m}", None) for n, m in zip(names, found, strict=True)}


def read_table(source: str, name: str | None, **options: Any) -> tuple[dict[str, Any], pa.Table]:
    """GDAL's description of a layer, and its rows with their ids first and date-times as text."""
    about, table = pyogrio.read_arrow(
        source, layer=name, return_fids=True, datetime_as_string=True, **options
    )
    kinds = dict(zip(about["fields"], about["ogr_types"], strict=True))
    fields, columns = [], []
    for field, column in zip(table.schema, table.columns, strict=True):
        metadata = {key: text for key, text in (field.metadata or {}).items() if key != _DOMAIN}
        if kinds.get(field.name) == "OFTDateTime":
            metadata |= DATE_TIME
        if pa.types.is_dictionary(field.type):
            # A field with a coded domain comes as its labels; its values are the codes.
            column = pa.chunked_array([c.indices for c in column.chunks], field.type.index_type)
        fields.append(pa.field(field.name, column.type, metadata=metadata))
        columns.append(column)
    return about, pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _read(source: str, name: str | None, where: str | None, encoding: str | None) -> Layer:
    try:
        about, table = read_table(source, name, where=where, encoding=encoding)
    except (ValueError, OSError) as error:
        if where is None or isinstance(error, UnicodeError):
            raise
        from nig_gis.files.filters import filter_error

        raise filter_error(where, list(pyogrio.read_info(source, layer=name)["fields"])) from None
    ids = table[0].to_numpy()
    geometries = _geometries(table[-1], source, name, where)
    table = table.remove_column(table.num_columns - 1)
    try:
        table.validate(full=True)
    except pa.ArrowInvalid as error:
        raise UnicodeError from error
    id_column = about["fid_column"]
    numbered = id_column == "fid" and (ids == np.arange(1, len(ids) + 1)).all()
    if numbered or id_column in ("", "OGC_FID", *about["fields"]):
        table, id_column = table.remove_column(0), None
    return Layer(
        geometries,
        parse_crs(about["crs"]) if about["crs"] else None,
        table,
        range(len(ids)) if where is None else _positions(source, name, ids),
        id_column=id_column,
        geometry_name=about["geometry_name"] or None,
        metadata={"geometry_type": about["geometry_type"]},
    )


def _geometries(wkb: pa.ChunkedArray, source: str, name: str | None, where: str | None) -> Any:
    with np.errstate(invalid="ignore"):
        try:
            wkb.validate(full=True)
            return shapely.from_wkb(wkb.to_numpy(), on_invalid="fix")
        except (pa.ArrowInvalid, NotImplementedError) as error:
            # GDAL's Arrow reader garbles null geometries in FlatGeobuf, and passes on arcs, which
            # shapely lacks. Its row-by-row reader does neither.
            if isinstance(error, NotImplementedError):
                note("Circular arcs were read as short straight edges.")
            plain = pyogrio.raw.read(source, layer=name, where=where)[2]
            return shapely.from_wkb(plain, on_invalid="fix")


def _positions(source: str, name: str | None, ids: Any) -> list[int]:
    """Where the filtered rows stand in the file, so that messages name the same row either way."""
    every = pyogrio.raw.read(source, layer=name, columns=[], read_geometry=False, return_fids=True)[
        1
    ]
    order = np.argsort(every)
    return order[np.searchsorted(every, ids, sorter=order)].tolist()
