"""GeoPackage, Shapefile and FlatGeobuf, written by GDAL from Arrow tables."""

import shutil
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from nig_gis.core.errors import InputError
from nig_gis.core.row_runs import row_runs
from nig_gis.files.columns import (
    DATE_TIME,
    JSON,
    as_array,
    json_column,
    plain_values,
    wkb_column,
)
from nig_gis.files.formats import (
    FLATGEOBUF,
    GEOPACKAGE,
    SHAPEFILE,
    ZIPPED,
    Format,
    note,
    split_name,
)
from nig_gis.files.geojson.shapes import geometry_types
from nig_gis.files.geopackage import description
from nig_gis.files.geopackage.layers import put_layer
from nig_gis.files.layer import Layer, unused_name
from nig_gis.files.ogr import shapefile
from nig_gis.files.ogr.losses import note_losses
from nig_gis.files.ogr.paths import writable
from nig_gis.files.ogr.reading import cause_of, read
from nig_gis.files.sources import changed_error
from nig_gis.files.staging import staged

_SHAPEFILE_NAME_BYTES = 10
_UNIQUE = b"GDAL:OGR:unique"


def write(layer: Layer, path: Path, target: Format, name: str | None, overwrite: bool) -> None:
    """Write the layer, read it back, and say what the format changed."""
    stem = split_name(path)[0]
    with _failures_named(path, target):
        if target is GEOPACKAGE:
            put_layer(path, name, overwrite, partial(_write_described, layer))
            return
        with staged(path, overwrite=overwrite) as temporary:
            if target is FLATGEOBUF:
                _write_single_file(layer, temporary, target, name or stem)
            else:
                _write_shapefile(layer, temporary, stem, zipped=target is ZIPPED)


def replace_geometry(original: Layer, geometries: Any, path: Path, overwrite: bool) -> None:
    """Give a GeoPackage's layer new geometries, and leave all else in the file as it is."""
    declared = {"geometry_type": original.metadata["geometry_type"], "in_place": True}
    shapes = Layer(geometries, original.crs, pa.table({}), original.labels, metadata=declared)

    def write_unless_edited(copy: Path, name: str) -> None:
        now = read(copy, name, None, None).geometries
        if not np.array_equal(shapely.to_wkb(now), shapely.to_wkb(original.geometries)):
            raise changed_error(path)
        _write_single_file(shapes, copy, GEOPACKAGE, name)

    with _failures_named(path, GEOPACKAGE):
        put_layer(path, original.name, overwrite, write_unless_edited, geometry_only=True)


@contextmanager
def _failures_named(path: Path, target: Format) -> Iterator[None]:
    try:
        yield
    except (DataSourceError, DataLayerError) as error:
        cause = cause_of(error)
        raise InputError(f"{path} cannot be written as {target.title}: {cause}.") from None


def _write_described(layer: Layer, path: Path, name: str) -> None:
    _write_single_file(layer, path, GEOPACKAGE, name)
    if described := layer.metadata.get("geopackage"):
        description.write(path, name, described, same_ids=layer.origin is not None)


def _write_single_file(layer: Layer, path: Path, target: Format, name: str) -> None:
    # GDAL goes by the ending: without ".fgb" it would make a folder.
    usual = path.with_name("layer" + target.endings[0])
    with writable(usual) as plain:
        if path.exists():
            shutil.move(path, plain)
        _write(layer, plain, target, name)
    usual.replace(path)


def _write_shapefile(layer: Layer, path: Path, stem: str, zipped: bool) -> None:
    with writable(path.with_name("layer.shp")) as plain:
        _write(layer, plain, SHAPEFILE, None)
    files = sorted(path.parent.iterdir())
    if not zipped:
        for file in files:
            file.replace(path if file.suffix == ".shp" else path.with_suffix(file.suffix))
        return
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in files:
            archive.write(file, stem + file.suffix)
            file.unlink()


def _write(layer: Layer, path: Path, target: Format, name: str | None) -> None:
    table = _storable(layer.attributes, target)
    geometries, kind = _of_one_type(layer, target)
    geometry_name = unused_name(layer.geometry_name or "geom", table.column_names)
    options: dict[str, str] = {}
    if target is GEOPACKAGE:
        options = {"FID": _id_name(layer, table), "GEOMETRY_NAME": geometry_name}
        if not layer.metadata.get("nullable", True) and not shapely.is_missing(geometries).any():
            options["GEOMETRY_NULLABLE"] = "NO"
    elif target is FLATGEOBUF:
        options = {"SPATIAL_INDEX": "NO"}  # The index would reorder rows and drop null ones.
    schema = pa.schema([*table.schema, pa.field(geometry_name, pa.binary())])
    is_described = target is GEOPACKAGE and "geopackage" in layer.metadata
    # GDAL's warnings repeat row by row what `note_losses` says once.
    with warnings.catch_warnings(action="ignore"):
        _write_batches(
            _batches(table, geometries, schema),
            schema,
            path,
            layer=name,
            driver=target.driver,
            geometry_name=geometry_name,
            geometry_type=kind,
            crs=layer.crs.to_wkt() if layer.crs else None,
            encoding="UTF-8" if target is SHAPEFILE else None,
            layer_options=options,
            layer_metadata=None if is_described else layer.metadata.get("items") or None,
        )
        _check_whole(layer, path, target, name)
    if options.get("FID") in table.column_names:
        table = table.drop_columns([options["FID"]])
    note_losses(layer, table, path, name, target)


def _batches(table: pa.Table, geometries: Any, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    for rows in row_runs(geometries):
        columns = [*(column[rows] for column in table.columns), wkb_column(geometries[rows])]
        yield from pa.Table.from_arrays(columns, schema=schema).to_batches()


def _write_batches(
    batches: Iterator[pa.RecordBatch], schema: pa.Schema, path: Path, **options: Any
) -> None:
    """Arrow would turn an interrupt, or a lack of memory, into an error of its own."""
    failures: list[BaseException] = []

    def guarded() -> Iterator[pa.RecordBatch]:
        try:
            yield from batches
        except (Exception, KeyboardInterrupt) as failure:
            failures.append(failure)

    pyogrio.write_arrow(pa.RecordBatchReader.from_batches(schema, guarded()), path, **options)
    if failures:
        raise failures[0]


def _check_whole(layer: Layer, path: Path, target: Format, name: str | None) -> None:
    """A write that fails while GDAL closes the file raises nothing."""
    about = pyogrio.read_info(path, layer=name, force_feature_count=True)
    whole = about["features"] == len(layer.geometries) and (about["crs"] or not layer.crs)
    if target is GEOPACKAGE:
        whole = whole and about["capabilities"]["fast_spatial_filter"]
    elif target is SHAPEFILE:
        whole = whole and shapefile.is_whole(path)
    if not whole:
        raise DataLayerError("it came out incomplete, so check the space on its disk")


def _id_name(layer: Layer, table: pa.Table) -> str:
    """The column that can serve as a GeoPackage's row ids, or else a new name for them."""
    name = layer.id_column or "fid"
    if name in table.column_names and pa.types.is_integer(table[name].type):
        ids = as_array(table[name], object)
        # Rows come back in the order of their ids, so only rising ones keep the order.
        if not table[name].null_count and (ids[1:] > ids[:-1]).all() and (ids >= 0).all():
            return name
    return unused_name("fid", table.column_names)


def _storable(table: pa.Table, target: Format) -> pa.Table:
    """The table in types that GDAL stores exactly, under names that differ by more than case."""
    fields: list[pa.Field] = []
    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        column, metadata = _storable_column(column)
        longest = _SHAPEFILE_NAME_BYTES if target is SHAPEFILE else None
        name = unused_name(field.name or "field", [each.name for each in fields], longest)
        fields.append(_within_constraints(field, name, column, metadata or field.metadata or {}))
        columns.append(column)
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _within_constraints(field: pa.Field, name: str, column: Any, metadata: Any) -> pa.Field:
    """The field to write, NOT NULL and UNIQUE as before if its values still are."""
    if _UNIQUE in metadata and len(column.drop_null().unique()) < len(column.drop_null()):
        metadata = {key: text for key, text in metadata.items() if key != _UNIQUE}
    nullable = field.nullable or any(column.is_null(nan_is_null=True).to_pylist())
    return pa.field(name, column.type, nullable, metadata)


def _storable_column(column: pa.ChunkedArray) -> tuple[Any, Any]:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _storable_column(column.cast(kind.value_type))
    if pa.types.is_timestamp(kind):
        texts = [moment and moment.isoformat() for moment in column.to_pylist()]
        return pa.array(texts, pa.string()), DATE_TIME
    if pa.types.is_nested(kind):
        return json_column(plain_values(column)), None
    if kind == pa.uint64() and (column.drop_null().to_numpy() < 2**63).all():
        return column.cast(pa.int64()), None
    is_text = pa.types.is_decimal(kind) or pa.types.is_duration(kind) or pa.types.is_null(kind)
    if is_text or kind == pa.uint64() or (isinstance(kind, pa.BaseExtensionType) and kind != JSON):
        texts = [None if value is None else str(value) for value in column.to_pylist()]
        return pa.array(texts, pa.string()), None
    return column, None


def _of_one_type(layer: Layer, target: Format) -> tuple[Any, str]:
    """The geometries and the type to declare; single parts among multi-parts become multi."""
    geometries, declared = layer.geometries, layer.metadata.get("geometry_type", "Unknown")
    found = geometry_types(geometries)
    if not found or (declared == "Unknown" and "in_place" in layer.metadata):
        return geometries, declared
    flat = {name.removesuffix(" Z") for name in found}
    families = {name.removeprefix("Multi") for name in flat}
    has_z = flat != found
    if has_z and flat & found and target is not GEOPACKAGE:
        note(f"{target.title} has heights on all rows or on none, so those without got Z = 0.")
        geometries = np.where(shapely.has_z(geometries), geometries, shapely.force_3d(geometries))
    if len(families) != 1 or "GeometryCollection" in families:
        if target is SHAPEFILE:
            raise InputError(
                f"A Shapefile holds one kind of geometry and no collections, but the layer has"
                f" {', '.join(sorted(flat))}: write a GeoPackage or GeoJSON."
            )
        if has_z and target is FLATGEOBUF:
            note(
                "FlatGeobuf is written with heights only for one kind of geometry: Z was left out."
            )
        return geometries, "Unknown"
    if len(flat) > 1 and declared == "Unknown" and target is not SHAPEFILE and not has_z:
        return geometries, "Unknown"
    kind = max(flat, key=len)
    if len(flat) > 1:
        geometries = _as_multi(geometries, kind)
    if shapely.has_m(geometries).any():
        if kind == "Point" and not has_z:
            return geometries, "PointM"
        return geometries, f"Measured {'3D ' * has_z}{kind}"
    return geometries, kind + " Z" * has_z


def _as_multi(geometries: Any, kind: str) -> Any:
    single = np.isin(shapely.get_type_id(geometries), (0, 1, 3))
    promoted = geometries.copy()
    promoted[single] = getattr(shapely, f"{kind.lower()}s")(geometries[single, np.newaxis])
    promoted[single & shapely.is_empty(geometries)] = getattr(shapely, kind)()
    return promoted
