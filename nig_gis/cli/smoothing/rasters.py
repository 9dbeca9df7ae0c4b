"""The inputs of `nig-gis smooth` that are rasters."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nig_gis.cli.options import Reading
from nig_gis.cli.smoothing.settings import Vectorizing
from nig_gis.core.errors import EmptyLayerError, InputError
from nig_gis.files.formats import RASTER, NotALayerError, format_of
from nig_gis.files.layer import Layer

if TYPE_CHECKING:
    from nig_gis.curves.input.inputs import Tracing


def load_input(
    path: Path,
    tiles: tuple[Path, ...],
    reading: Reading,
    asked: Vectorizing,
    *,
    alone: bool,
    with_neighbours: bool,
) -> tuple[Layer, "Tracing | None"]:
    """The file's layer or, with what tracing knows, the polygons of its raster or of `tiles`."""
    if not tiles and format_of(path) is not RASTER:
        try:
            layer = reading.load(path, may_be_empty=not alone, with_neighbours=with_neighbours)
        except NotALayerError:
            from nig_gis.files.raster import raster_driver

            if raster_driver(path) is None:
                raise
        else:
            if alone and asked != Vectorizing():
                raise InputError(
                    f"{path} is no raster, so it takes no --threshold, --nodata or --connectivity."
                )
            return layer, None
    from nig_gis.curves.rasters.tracing import trace

    layer, tracing = trace(
        list(tiles) or path,
        threshold=asked.threshold,
        nodata=asked.nodata,
        connectivity=int(asked.connectivity),
        band=reading.layer,
        crs=reading.crs,
    )
    if reading.filter is not None:
        from nig_gis.files.filters import filtered

        layer = filtered(layer, reading.filter, with_neighbours=with_neighbours)
        if alone and not len(layer.geometries):
            raise EmptyLayerError(f"No row of {path} meets the filter {reading.filter!r}.")
        tracing = replace(tracing, kinds=tracing.kinds[list(layer.labels)])
    return layer, tracing
