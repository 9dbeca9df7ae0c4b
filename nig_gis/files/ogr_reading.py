"""GeoPackage, Shapefile, FlatGeobuf and whatever else GDAL reads, as Arrow tables."""

import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from nig_gis.errors import InputError
from nig_gis.files.columns import DATE_TIME
from nig_gis.files.crs import parse_crs
from nig_gis.files.formats import SHAPEFILE, ZIPPED, format_of, note
from nig_gis.files.layer import Layer, choose_layer
from nig_gis.files.ogr_paths import readable


def read(path: Path, wanted: str | None, where: str | None, encoding: str | None) -> Layer:
    """Read one layer of a file or of a zip archive."""
    if format_of(path) is SHAPEFILE:
        _check_sidecars(path)
    try:
        with readable(path) as plain:
            places = _zipped_layers(plain) if format_of(path) is ZIPPED else _layers(str(plain))
            chosen = choose_layer(list(places), wanted, path)
            source, name = places[chosen]
            layer = _read(source, name, where, encoding)
    except (DataSourceError, DataLayerError, zipfile.BadZipFile, pa.ArrowException) as error:
        cause = str(error).split(";")[0].rstrip(".")
        raise InputError(f"{path} is damaged, or is not a vector file: {cause}.") from None
    except UnicodeDecodeError:
        raise InputError(
            f"The text in {path} is not in the encoding that it states: name it with --encoding."
        ) from None
    layer.source, layer.name = (
        format_of(path),
        PurePosixPath(chosen).name if source != str(plain) else chosen,
    )
    return layer


def _check_sidecars(path: Path) -> None:
    def present(ending: str) -> bool:
        return path.with_suffix(ending).exists() or path.with_suffix(ending.upper()).exists()

    if not present(".shx"):
        raise InputError(f"{path} lacks its .shx file: a Shapefile's files must stay together.")
    if not present(".dbf"):
        note(f"{path} lacks its .dbf file, so it has no attributes.")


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
    fields = [
        field.with_metadata((field.metadata or {}) | DATE_TIME)
        if kinds.get(field.name) == "OFTDateTime"
        else field
        for field in table.schema
    ]
    return about, pa.Table.from_arrays(table.columns, schema=pa.schema(fields))


def _read(source: str, name: str | None, where: str | None, encoding: str | None) -> Layer:
    try:
        about, table = read_table(source, name, where=where, encoding=encoding)
    except (ValueError, OSError):
        if where is None:
            raise
        from nig_gis.files.filters import filter_error

        raise filter_error(where, list(pyogrio.read_info(source, layer=name)["fields"])) from None
    ids = table[0].to_numpy()
    geometries = _geometries(table[-1], source, name, where)
    table = table.remove_column(table.num_columns - 1)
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
