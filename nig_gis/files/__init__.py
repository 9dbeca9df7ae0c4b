"""Layers in files: attributes keep their values, and outputs appear whole or not at all."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import geopandas as gpd

__all__ = ["read_layer", "write_layer"]


def read_layer(
    path: str | os.PathLike[str],
    *,
    layer: str | None = None,
    where: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
) -> "gpd.GeoDataFrame":
    """Read a vector file, or polygonise a class raster, keeping its attributes' values.

    Parameters
    ----------
    path : path
        The file, or ``"-"`` for GeoJSON, GeoJSONSeq or TopoJSON on standard input.
    layer : str, optional
        The layer's name, or a raster's band number. Required when the file has several.
    where : str, optional
        An SQL condition that rows must meet, such as ``"area > 100"``.
    crs : optional
        The CRS of a file that lacks one, or ``"none"`` for plain x and y.
    encoding : str, optional
        The text encoding of a Shapefile that lacks a .cpg file.

    Returns
    -------
    GeoDataFrame
        Indexed by each row's position in the file. Feature ids other than the format's own
        numbering are a column, which `write_layer` turns back into ids. The file's metadata, such
        as a GeoPackage's field domains, travels to `write_layer` in the frame's ``attrs``.
    """
    from nig_gis.files.access import load
    from nig_gis.files.frames import to_frame

    return to_frame(load(Path(path), layer=layer, where=where, crs=crs, encoding=encoding))


def write_layer(
    frame: "gpd.GeoDataFrame",
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    layer: str | None = None,
    overwrite: bool = False,
    precision: float | str | None = None,
) -> None:
    """Write a layer whole or not at all, and warn of whatever the format cannot hold.

    Parameters
    ----------
    frame : GeoDataFrame
        The layer. Its index is written only if it has a name.
    path : path
        The file, or ``"-"`` for GeoJSON on standard output.
    format : {"geojson", "geojsonseq", "topojson", "gpkg", "shp", "shp.zip", "fgb", "parquet"}
        By default, the file's ending decides.
    layer : str, optional
        The name of the layer in a GeoPackage, whose other layers are kept, or of TopoJSON's object.
    overwrite : bool
        Whether to replace an existing file or layer.
    precision : float or "auto", optional
        For TopoJSON: quantise it, given the `precision` that the layer was smoothed with. The grid
        is finer if some vertices, or the topology, need that.
    """
    from nig_gis.core.errors import InputError
    from nig_gis.files.access import store
    from nig_gis.files.formats import TOPOJSON, output_format
    from nig_gis.files.frames import from_frame

    if precision is not None and output_format(Path(path), format) is not TOPOJSON:
        raise InputError("Here precision is for TopoJSON: for other formats, give it to smooth.")
    store(
        from_frame(frame),
        Path(path),
        format=format,
        name=layer,
        overwrite=overwrite,
        precision=precision,
    )
