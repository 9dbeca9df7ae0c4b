"""The layers that options such as --lock, --along and --streets name, beside the main input."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nig_gis.cli.options import Reading
from nig_gis.core.errors import InputError
from nig_gis.files.sources import protect

if TYPE_CHECKING:
    from nig_gis.files.layer import Layer


def split_layer(name: str) -> tuple[Path, str | None]:
    """The file and the layer in "FILE" or "FILE::LAYER"."""
    path, _, layer = name.partition("::")
    return Path(os.path.expanduser(path)), layer or None


def absolute_name(name: str) -> str:
    """The same layer's name for a process that has another working folder."""
    path, layer = split_layer(name)
    return str(path.absolute()) + (f"::{layer}" if layer else "")


def load_companion(name: str, reading: Reading) -> "Layer":
    """Read the layer, once for all of a batch's inputs."""
    path, layer = split_layer(name)
    changed = path.stat().st_mtime_ns if path.exists() else None
    try:
        found = _load(path, layer, reading.crs, reading.encoding, changed)
    except InputError as error:
        raise InputError(str(error).replace("--layer", "FILE::LAYER")) from None
    if found.origin is not None:
        protect(found.origin)  # It may have been read for an earlier task.
    return found


@lru_cache(maxsize=8)
def _load(
    path: Path, layer: str | None, crs: str | None, encoding: str | None, changed: int | None
) -> "Layer":
    """`changed` is part of the cache's key, so that a cluster's worker sees a newer file."""
    from nig_gis.files.access import load
    from nig_gis.files.crs import MissingCRSError

    # The main input may need --crs while this is plain GeoJSON, in degrees.
    if crs is None or crs.lower() != "none":
        try:
            found = load(path, layer=layer, encoding=encoding)
            if found.crs is not None or crs is None:
                return found
        except MissingCRSError:
            if crs is None:
                raise
    return load(path, layer=layer, crs=crs, encoding=encoding)


def joined(layers: list["Layer"], crs: Any) -> Any:
    """The layers' geometries as one GeoSeries in `crs`."""
    import geopandas as gpd
    import pandas as pd

    parts = [gpd.GeoSeries(each.geometries, index=each.labels, crs=each.crs) for each in layers]
    if crs is None:
        return pd.concat([part.set_crs(None, allow_override=True) for part in parts])
    return pd.concat([part.to_crs(crs) if part.crs else part.set_crs(crs) for part in parts])
