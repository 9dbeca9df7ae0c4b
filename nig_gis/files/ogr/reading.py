"""GeoPackage, Shapefile, FlatGeobuf and whatever else GDAL reads, as Arrow tables."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError, GeometryError

from nig_gis.core.errors import InputError
from nig_gis.files.columns import DATE_TIME, as_array
from nig_gis.files.crs import parse_crs
from nig_gis.files.formats import (
    FLATGEOBUF,
    GEOPACKAGE,
    SHAPEFILE,
    ZIPPED,
    NotALayerError,
    format_of,
    note,
)
from nig_gis.files.geopackage import description
from nig_gis.files.geopackage.database import layer_names, tables_behind
from nig_gis.files.layer import Layer, choose_layer
from nig_gis.files.neighbours import areas_to_search, left_out
from nig_gis.files.ogr import containers
from nig_gis.files.ogr.containers import Address
from nig_gis.files.ogr.paths import readable
from nig_gis.files.ogr.shapefile import check_sidecars
from nig_gis.files.sources import Source, protect
from nig_gis.files.wkb import from_wkb, surfaces_error

_DOMAIN = b"GDAL:OGR:domain_name"
_FAILURES = (DataSourceError, DataLayerError, zipfile.BadZipFile, pa.ArrowException, OSError)


def read(
    path: Path,
    wanted: str | None,
    where: str | None,
    encoding: str | None,
    driver: str = "",
    with_neighbours: bool = False,
) -> Layer:
    """Read one layer of a file or of an archive, with the `driver` if one is known to fit."""
    if format_of(path) is SHAPEFILE:
        check_sidecars(path)
    elif format_of(path) in (GEOPACKAGE, FLATGEOBUF):
        encoding = None  # These are always UTF-8, so it was given for another input.
    if path.is_file():
        path.open("rb").close()  # "Permission denied" is clearer than GDAL's message.
    try:
        with readable(path) as plain, warnings.catch_warnings():
            # pyogrio says that it drops M values, but its Arrow reader keeps them.
            warnings.filterwarnings("ignore", "Measured")
            address = _address(plain, path, wanted, driver)
            layer = _read(address, path, where, encoding, with_neighbours)
            layer.format, layer.name = None if driver else format_of(path), address.layer
            layer.origin = Source(path, layer.name, whole=_describe(layer, plain))
    except GeometryError as error:
        raise surfaces_error(path, int(str(error).split()[-1])) from None
    except _FAILURES as error:
        raise _unreadable(path, error) from None
    except UnicodeError:
        raise InputError(
            f"The text in {path} is not {encoding or 'UTF-8'}: name its encoding, as in"
            " --encoding cp1252."
        ) from None
    return layer


def may_hold_layers(path: Path) -> bool:
    """Whether GDAL finds geometry in the file, or knows its format and fails on it."""
    try:
        with readable(path) as plain, warnings.catch_warnings(action="ignore"):
            return bool(containers.layers_in(plain))
    except _FAILURES as error:
        return not _is_unknown_format(error)


def _address(plain: Path, path: Path, wanted: str | None, driver: str) -> Address:
    try:
        layers = containers.layers_in(plain, driver)
    except GeometryError:
        if wanted is None:
            raise
        # pyogrio lists no layer of a file in which one has 3D surfaces.
        return Address(containers.source_of(plain, driver), wanted)
    return layers[choose_layer(list(layers), wanted, path)]


def _describe(layer: Layer, path: Path) -> bool:
    """Add what the file says about the layer, and tell if writing it back would lose nothing."""
    if layer.format in (GEOPACKAGE, FLATGEOBUF):
        about = pyogrio.read_info(path, layer=layer.name)
        of_file, of_layer = about["dataset_metadata"] or {}, about["layer_metadata"] or {}
        layer.metadata["items"] = of_file | of_layer
        if about["driver"] == GEOPACKAGE.driver and layer.name:
            layer.metadata["geopackage"] = description.read(path, layer.name)
            behind = tables_behind(path, layer.name)
            protect(*(Source(path, table) for table in behind or ()))
            return behind is None
        return about["driver"] == layer.format.driver
    if path.suffix.lower() == ".vrt":
        protect(*containers.files_behind_vrt(path))
    if layer.format is ZIPPED:
        return containers.holds_one_shapefile_only(path)
    return layer.format is SHAPEFILE


def _is_unknown_format(error: Exception) -> bool:
    return "not recognized" in str(error)


def _unreadable(path: Path, error: Exception) -> InputError:
    """Say what the file is, as far as that can be told."""
    from nig_gis.files.raster import raster_driver

    named = ZIPPED if containers.is_archive(path) else format_of(path)
    if not _is_unknown_format(error):
        doubt = "" if named is None or "locked" in str(error) else ", and may be cut short"
        return InputError(f"{path} cannot be read{doubt}: {cause_of(error)}.")
    if driver := raster_driver(path):
        return NotALayerError(f"{path} is a {driver} raster, and no vector layer.")
    if named is GEOPACKAGE and layer_names(path) is not None:
        return NotALayerError(f"{path} holds no layer with geometry.")
    if named is not None:
        return InputError(f"{path} is not {named.title} as its name says, or is cut short.")
    return NotALayerError(f"{path} is in no vector format that is read here: convert or unpack it.")


def cause_of(error: Exception) -> str:
    """The part of GDAL's message that a user can act on."""
    return str(error).split("failed: ")[-1].split(";")[0].rstrip(". ")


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
        fields.append(pa.field(field.name, column.type, field.nullable, metadata))
        columns.append(column)
    return about, pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _read(
    address: Address, path: Path, where: str | None, encoding: str | None, with_neighbours: bool
) -> Layer:
    source, name = address
    try:
        about, table = read_table(source, name, where=where, encoding=encoding)
    except (ValueError, OSError) as error:
        if where is None or isinstance(error, UnicodeError):
            raise
        from nig_gis.files.filters import filter_error

        raise filter_error(where, list(pyogrio.read_info(source, layer=name)["fields"])) from None
    ids = as_array(table[0], np.int64)
    labels = range(len(ids)) if where is None else _positions(source, name, ids)
    geometries = _geometries(table[-1], address, where, path, labels)
    declared = {"geometry_type": about["geometry_type"], "nullable": table.field(-1).nullable}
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
        labels,
        id_column=id_column,
        geometry_name=about["geometry_name"] or None,
        metadata=declared,
        neighbours=_neighbours(address, ids, geometries) if where and with_neighbours else None,
    )


def _neighbours(address: Address, ids: Any, taken: Any) -> Any:
    """The geometries that bear on the `taken` rows, of the rows with other ids."""
    source, name = address
    about = pyogrio.read_info(source, layer=name, force_feature_count=True, force_total_bounds=True)
    others: dict[int, Any] = {}
    for area in areas_to_search(taken, about["features"], about["total_bounds"]):
        _, found, wkb, _ = pyogrio.raw.read(
            source, layer=name, columns=[], bbox=area, return_fids=True
        )
        others.update(zip(found.tolist(), wkb, strict=True))
    wkb = np.array([others[each] for each in sorted(others.keys() - set(ids.tolist()))], object)
    with np.errstate(invalid="ignore"):
        return left_out(shapely.from_wkb(wkb, on_invalid="fix"), taken)


def _geometries(
    wkb: pa.ChunkedArray, address: Address, where: str | None, path: Path, labels: Any
) -> Any:
    try:
        wkb.validate(full=True)
        return from_wkb(as_array(wkb, object), path, labels)
    except (pa.ArrowInvalid, NotImplementedError) as error:
        # GDAL's Arrow reader garbles null geometries in FlatGeobuf, and passes on arcs, which
        # shapely lacks. Its row-by-row reader does neither.
        if isinstance(error, NotImplementedError):
            note("Circular arcs were read as short straight edges.")
        plain = pyogrio.raw.read(address.source, layer=address.layer, where=where)[2]
        return from_wkb(plain, path, labels)


def _positions(source: str, name: str | None, ids: Any) -> list[int]:
    """Where the filtered rows stand in the file, so that messages name the same row either way."""
    _, every, *_ = pyogrio.raw.read(
        source, layer=name, columns=[], read_geometry=False, return_fids=True
    )
    order = np.argsort(every)
    return order[np.searchsorted(every, ids, sorter=order)].tolist()
