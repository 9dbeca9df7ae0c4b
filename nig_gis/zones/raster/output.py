"""The files of a written raster: for a whole layer, or in a folder for each feature alone."""

import os
import unicodedata
from functools import partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd

from nig_gis.core import progress
from nig_gis.core.errors import InputError, name_rows
from nig_gis.files import write_layer
from nig_gis.files.staging import refuse_existing, safe_name, staged
from nig_gis.zones.faces.build import FaceOptions, build_classes, options_by_feature
from nig_gis.zones.faces.classes import storable
from nig_gis.zones.faces.inputs import Features
from nig_gis.zones.raster.geotiff import (
    Encoding,
    check_writable,
    companion,
    raster_path,
    write_raster,
)
from nig_gis.zones.raster.leftovers import beside_raster, beside_table
from nig_gis.zones.raster.virtual import plan_raster
from nig_gis.zones.walls.model import Walls

TABLE_FILE = "zones.gpkg"


def write_whole_layer(
    walls: Walls,
    path: str | os.PathLike[str],
    encoding: Encoding,
    overwrite: bool,
    client: Any,
    options: dict[str, Any],
) -> Path:
    """See `Zones.write`."""
    path, raster = raster_path(path), plan_raster(walls, written=True, **options)
    check_writable(raster, walls.classes)
    tables = {"zones": walls.classes.table} | (
        {"walls": walls.table} if raster.key == "wall" else {}
    )
    for name in tables:
        refuse_existing(companion(path, name, ".gpkg"), overwrite)
    refuse_existing(companion(path, "probability"), overwrite or bool(raster.titles))
    with staged(path, overwrite=overwrite, prepare=beside_raster) as temporary:
        for name, table in tables.items():
            write_layer(storable(table), companion(temporary, name, ".gpkg"))
        write_raster(raster, walls, temporary, encoding, client)
    return path


def write_each_feature(
    features: Features,
    face_options: FaceOptions,
    folder: Path,
    encoding: Encoding,
    overwrite: bool,
    client: Any,
    options: dict[str, Any],
) -> Path:
    """See `FeatureZones.write`."""
    if options.get("bands", "auto") == "auto":
        options = options | {"bands": "faces"}
    job = partial(_write_one, encoding=encoding, options=options)
    if folder.is_file() or folder.suffix.lower() in (".tif", ".tiff"):
        raise InputError(f"per_feature writes many rasters, so {folder} must be a folder.")
    names, by_feature = _file_names(features.labels), options_by_feature(features, face_options)
    for name in names:
        refuse_existing(folder / name, overwrite)
    with (
        staged(folder / TABLE_FILE, overwrite=overwrite, prepare=beside_table) as table,
        progress.task("Zones", len(names)) as advance,
    ):
        paths = [table.absolute().with_name(name) for name in names]
        parts = [(features.only(i), by_feature[i], path) for i, path in enumerate(paths)]
        futures = None if client is None else client.map(job, parts, pure=False)
        tables = []
        for position, part in enumerate(parts):
            tables.append(job(part) if futures is None else futures[position].result())
            advance(1)
        write_layer(storable(pd.concat(tables, ignore_index=True)), table)
    return folder


def _write_one(
    part: tuple[Features, FaceOptions, Path], encoding: Encoding, options: dict[str, Any]
) -> gpd.GeoDataFrame:
    features, face_options, path = part
    try:
        walls = Walls(build_classes(features, face_options, alone=True))
        raster = plan_raster(walls, **options)
        check_writable(raster, walls.classes)
    except InputError as error:
        raise type(error)(f"In {name_rows(features.labels)}: {error}") from None
    path.unlink(missing_ok=True)  # Left by a worker that died.
    write_raster(raster, walls, path, encoding)
    return walls.classes.table.assign(file=path.name)


def _file_names(labels: pd.Index) -> list[str]:
    """A safe name for each label, unique even where the file system ignores case."""
    taken: set[str] = set()
    repeats: dict[str, int] = {}
    names = []
    for label in labels:
        name = stem = safe_name(unicodedata.normalize("NFC", str(label)))
        while taken & (claims := {name.casefold(), f"{name}_probability".casefold()}):
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem}_{repeats[stem]}"
        taken |= claims
        names.append(f"{name}.tif")
    return names
