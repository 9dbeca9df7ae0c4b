"""Read and write a `Layer` in any format, importing only what that format needs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from nig_gis.core.errors import EmptyLayerError, InputError
from nig_gis.files import formats, sources
from nig_gis.files.crs import settle_crs
from nig_gis.files.formats import (
    GEOJSON,
    GEOPACKAGE,
    JSON_FORMATS,
    PARQUET,
    RASTER,
    SEQUENCE,
    STREAM,
    TOPOJSON,
    Format,
)
from nig_gis.files.layer import Features, Layer
from nig_gis.files.sources import Source
from nig_gis.files.staging import refuse_existing


def load(
    path: Path,
    *,
    layer: str | None = None,
    where: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
    may_be_empty: bool = False,
    with_neighbours: bool = False,
) -> Layer:
    """Read one layer, and protect its file; the other options are those of `read_layer`.

    Unless it `may_be_empty`, a filter that no row meets is refused, and so is a file of no bytes.
    `with_neighbours` also reads the geometry of the rows nearby that the filter leaves out.
    """
    if path != STREAM and not path.exists():
        raise formats.missing_error(path)
    stamp = () if path == STREAM else sources.stamp_of(path)
    found = _read(path, layer, where, encoding, with_neighbours)
    if path != STREAM:
        origin = found.origin or Source(path, whole=True)
        found.origin = replace(origin, path=path, whole=origin.whole and not where, stamp=stamp)
        sources.protect(found.origin)
    if not (len(found.geometries) or may_be_empty):
        if where is not None:
            raise EmptyLayerError(f"No row of {path} meets the filter {where!r}.")
        if found.format is SEQUENCE:
            raise EmptyLayerError(f"{path} is empty.")
    found.crs = settle_crs(found, crs)
    return found


def _read(
    path: Path, name: str | None, where: str | None, encoding: str | None, with_neighbours: bool
) -> Layer:
    source, driver, layer = formats.format_of(path), "", None
    if formats.json_format_of(path):
        layer, driver = _read_json(path, name)
    elif formats.is_partitioned(path):
        from nig_gis.files.parquet import parts

        layer = parts.read(path)
    elif source is PARQUET:
        from nig_gis.files.parquet import tables

        layer = tables.read(path)
    elif source is RASTER:
        from nig_gis.files import raster

        layer = raster.read(path, name)
    if layer is None:
        from nig_gis.files.ogr import reading as ogr_reading

        return ogr_reading.read(path, name, where, encoding, driver, with_neighbours)
    if where is None:
        return layer
    from nig_gis.files.filters import filtered

    return filtered(layer, where, with_neighbours=with_neighbours)


def _read_json(path: Path, name: str | None) -> tuple[Layer | None, str]:
    """The layer, or else the GDAL driver for this kind of JSON."""
    from nig_gis.files.geojson import reading as geojson
    from nig_gis.files.geojson.texts import is_topology, read_texts

    if is_topology(texts := read_texts(path)):
        from nig_gis.files.topojson import reading as topojson

        return topojson.read(texts[0], path, name), ""
    try:
        return geojson.read(texts, path), ""
    except geojson.OtherJSONError as other:
        if path == STREAM:
            raise
        return None, other.driver


def check_output(
    path: Path,
    *,
    format: str | None = None,
    name: str | None = None,
    overwrite: bool = False,
    original: Layer | None = None,
    may_drop_rows: bool = False,
) -> None:
    """Refuse, before any long work, an output that `store` would refuse."""
    target = formats.output_format(path, format)
    own = _in_place(original, path, target, name)
    if own and may_drop_rows and target is GEOPACKAGE:  # other tables may refer to those rows
        raise InputError(
            f"Rows are never dropped from {path} in place: pass --keep-rows, or another output."
        )
    with sources.released(own):
        if target is GEOPACKAGE:
            from nig_gis.files.geopackage.layers import refuse_existing_layer

            refuse_existing_layer(path, own.layer if own else name, overwrite)
        elif path != STREAM:
            refuse_existing(path, overwrite)


def store(
    layer: Layer,
    path: Path,
    *,
    format: str | None = None,
    name: str | None = None,
    overwrite: bool = False,
    original: Layer | None = None,
    precision: float | str | None = None,
) -> None:
    """Write one layer; the other options are those of `write_layer`.

    `original` is the layer as it was read, if this is its smoothed form and so may take its place.
    Only TopoJSON has a use for the `precision` that the coordinates were rounded to.
    """
    target = formats.output_format(path, format)
    if format is None and path == STREAM and _keeps_format_in_a_pipe(layer):
        target = layer.format or target
    own = _in_place(original, path, target, name)
    with sources.released(own):
        if own and own.whole and original and target is GEOPACKAGE:
            from nig_gis.files.ogr.writing import replace_geometry

            replace_geometry(original, layer.geometries, path, overwrite)
            return
        if own:
            sources.refuse_changed(own)
        _write(layer, path, target, own.layer if own else name, overwrite, precision)


def _keeps_format_in_a_pipe(layer: Layer) -> bool:
    was_piped = layer.origin is not None and layer.origin.path == STREAM
    return layer.format is SEQUENCE or (layer.format is TOPOJSON and was_piped)


def _in_place(
    original: Layer | None, path: Path, target: Format, name: str | None
) -> Source | None:
    """The source of the original, if this output is that very layer in the same format."""
    if original is None or (origin := original.origin) is None:
        return None
    same_format = original.format is target or {original.format, target} <= {GEOJSON, SEQUENCE}
    same_layer = name is None or origin.layer is None or name.lower() == origin.layer.lower()
    same = same_format and same_layer and sources.is_same_file(path, origin.path)
    return origin if same else None


def _write(
    layer: Layer,
    path: Path,
    target: Format,
    name: str | None,
    overwrite: bool,
    precision: float | str | None,
) -> None:
    if "geo" in layer.metadata:
        from nig_gis.files.parquet.covering import with_fresh_boxes

        layer = with_fresh_boxes(layer)
    if target in JSON_FORMATS:
        from nig_gis.files.geojson import writing as geojson

        if not isinstance(layer.attributes, Features):
            from nig_gis.files.geojson.properties import as_features

            layer = replace(layer, attributes=as_features(layer, target.title))
        if target is TOPOJSON:
            from nig_gis.files.topojson import writing as topojson

            topojson.write(layer, path, name, overwrite, precision)
        else:
            geojson.write(layer, path, target, overwrite)
        return
    if isinstance(layer.attributes, Features):
        from nig_gis.files.columns import with_dates
        from nig_gis.files.geojson.properties import with_table

        layer = with_table(layer)
        layer.attributes = with_dates(layer.attributes)
    if target is PARQUET:
        from nig_gis.files.parquet import tables

        tables.write(layer, path, overwrite)
    else:
        from nig_gis.files.ogr import writing as ogr_writing

        ogr_writing.write(layer, path, target, name, overwrite)
