"""Read and write a `Layer` in any format, importing only what that format needs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from nig_gis.core.errors import InputError
from nig_gis.files import formats
from nig_gis.files.crs import settle_crs
from nig_gis.files.formats import GEOJSON, PARQUET, RASTER, SEQUENCE, STREAM
from nig_gis.files.layer import Features, Layer
from nig_gis.files.staging import refuse_existing


def load(
    path: Path,
    *,
    layer: str | None = None,
    where: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
) -> Layer:
    """Read one layer; the options are those of `read_layer`."""
    if path != STREAM and not path.exists():
        raise InputError(f"{path} does not exist: check its name and folder.")
    found = _read(path, layer, where, encoding)
    if where is not None and not len(found.geometries):
        raise InputError(f"No row of {path} meets the filter {where!r}.")
    found.crs = settle_crs(found, crs)
    return found


def _read(path: Path, name: str | None, where: str | None, encoding: str | None) -> Layer:
    source = formats.format_of(path)
    if source in (GEOJSON, SEQUENCE):
        from nig_gis.files.geojson import documents as geojson

        layer = geojson.read(path)
    elif source is PARQUET or formats.is_partitioned(path):
        from nig_gis.files import parquet

        layer = parquet.read(path)
    elif source is RASTER:
        from nig_gis.files import raster

        layer = raster.read(path, name)
    else:
        from nig_gis.files.ogr import reading as ogr_reading

        return ogr_reading.read(path, name, where, encoding)
    if where is None:
        return layer
    from nig_gis.files.filters import filtered

    return filtered(layer, where)


def check_output(path: Path, format: str | None, name: str | None, overwrite: bool) -> None:
    """Refuse, before any long work, an output that `store` would refuse."""
    if formats.output_format(path, format) is formats.GEOPACKAGE:
        from nig_gis.files.ogr.geopackage import refuse_existing_layer

        refuse_existing_layer(path, name, overwrite)
    elif path != STREAM:
        refuse_existing(path, overwrite)


def store(
    layer: Layer,
    path: Path,
    *,
    format: str | None = None,
    name: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write one layer; the options are those of `write_layer`."""
    target = formats.output_format(path, format)
    if format is None and path == STREAM and layer.source is SEQUENCE:
        target = SEQUENCE
    if target in (GEOJSON, SEQUENCE):
        from nig_gis.files.geojson import documents as geojson

        if not isinstance(layer.attributes, Features):
            from nig_gis.files.geojson.properties import as_features

            layer = replace(layer, attributes=as_features(layer))
        geojson.write(layer, path, target, overwrite)
        return
    if isinstance(layer.attributes, Features):
        from nig_gis.files.columns import with_dates
        from nig_gis.files.geojson.properties import with_table

        layer = with_table(layer)
        layer.attributes = with_dates(layer.attributes)
    if target is PARQUET:
        from nig_gis.files import parquet

        parquet.write(layer, path, overwrite)
    else:
        from nig_gis.files.ogr import writing as ogr_writing

        ogr_writing.write(layer, path, target, name, overwrite)
