"""`FeatureZones`: each polygon modelled alone, as if it had no neighbours."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from nig_gis.core import progress
from nig_gis.core.errors import InputError, name_rows
from nig_gis.zones.faces.build import Recipe, build_classes
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.inputs import Features
from nig_gis.zones.faces.plane import reproject
from nig_gis.zones.model import Zones, storable
from nig_gis.zones.raster.painter import plan_raster

TABLE_FILE = "zones.gpkg"

_MOST_PANELS = 16


class FeatureZones(Mapping[Any, Zones]):
    """A mapping from each feature's label to its own `Zones`, which are made when asked for.

    Make one with ``softmax_zones(layer, per_feature=True)``.
    """

    def __init__(self, features: Features, recipe: Recipe) -> None:
        self._features = features
        self._recipe = recipe

    def __len__(self) -> int:
        return len(self._features.labels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._features.labels)

    def __getitem__(self, label: Any) -> Zones:
        position = self._features.labels.get_loc(label)
        if not isinstance(position, int | np.integer):
            raise InputError(f"Several features are labelled {label!r}: give them a unique index.")
        return self._zones(int(position))

    @property
    def table(self) -> gpd.GeoDataFrame:
        """The features' tables, one after another; `zone` counts from 0 in each."""
        tables = [self._zones(position).table for position in range(len(self))]
        return pd.concat(tables, ignore_index=True)

    def write(
        self,
        folder: str | os.PathLike[str],
        *,
        dtype: str = "float32",
        compress: str = "deflate",
        overwrite: bool = False,
        client: Any = None,
        **options: Any,
    ) -> Path:
        """Write a raster for each feature, named after its label, and the table to zones.gpkg.

        Each has a band per class, unless `bands` says otherwise; the table's `file` column names
        it, and its band is `zone` + 1. The options are those of `Zones.write`. A cluster's workers
        must be able to write to the folder.
        """
        from nig_gis.files import write_layer
        from nig_gis.files.staging import refuse_existing, staged
        from nig_gis.zones.raster.geotiff import Encoding
        from nig_gis.zones.raster.leftovers import beside_table

        if options.get("bands", "auto") == "auto":
            options["bands"] = "faces"
        job = partial(_write_one, encoding=Encoding(dtype, compress), options=options)
        if (folder := Path(folder)).is_file() or folder.suffix.lower() in (".tif", ".tiff"):
            raise InputError(f"per_feature writes many rasters, so {folder} must be a folder.")
        names = _file_names(self._features.labels)
        for name in names:
            refuse_existing(folder / name, overwrite)
        with (
            staged(folder / TABLE_FILE, overwrite=overwrite, prepare=beside_table) as table,
            progress.task("Zones", len(self)) as advance,
        ):
            paths = [table.absolute().with_name(name) for name in names]
            parts = [(*self._part(position), path) for position, path in enumerate(paths)]
            futures = None if client is None else client.map(job, parts, pure=False)
            tables = []
            for position, part in enumerate(parts):
                tables.append(job(part) if futures is None else futures[position].result())
                advance(1)
            write_layer(storable(pd.concat(tables, ignore_index=True)), table)
        return folder

    def plot(self, ax: Any = None) -> Any:
        """Draw the first 16 features side by side, and return the matplotlib Axes around them."""
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=(9, 9))[1]
        ax.set_axis_off()
        count = min(len(self), _MOST_PANELS)
        side = int(np.ceil(np.sqrt(count)))
        for position in range(count):
            row, column = divmod(position, side)
            panel = ax.inset_axes(np.array([column, side - row - 1, 0.96, 0.88]) / side)
            self._zones(position).plot(panel).set_axis_off()
            panel.set_title(self._features.labels[position], size=9, parse_math=False)
        return ax

    def summary(self) -> str:
        """One line on the features and the width."""
        option, given = self._features.sharpness or ("width", "a quarter of each one's size")
        value = "by row" if isinstance(given, np.ndarray) else given
        return f"{len(self):,} feature{'s' * (len(self) > 1)}, each alone; {option} {value}."

    def __repr__(self) -> str:
        return f"<FeatureZones: {self.summary()}>"

    def _zones(self, position: int) -> Zones:
        features, recipe = self._part(position)
        return Zones(_build(features, recipe), recipe)

    def _part(self, position: int) -> tuple[Features, Recipe]:
        recipe = self._recipe
        if (names := recipe.names) is not None:
            own = self._named_feature == position
            recipe = replace(
                recipe, names=replace(names, texts=names.texts[own], marks=names.marks[own])
            )
        return self._features.only(position), recipe

    @cached_property
    def _named_feature(self) -> np.ndarray:
        """The feature that each placed name is in, or else is nearest to."""
        names: Any = self._recipe.names
        marks = reproject(names.marks, names.crs, self._features.crs)
        return shapely.STRtree(self._features.geometries).nearest(shapely.point_on_surface(marks))


def _build(features: Features, recipe: Recipe) -> Classes:
    return build_classes(features, recipe, alone=True)


def _write_one(
    part: tuple[Features, Recipe, Path], encoding: Any, options: dict[str, Any]
) -> gpd.GeoDataFrame:
    from nig_gis.zones.raster.geotiff import check_writable, write_raster

    features, recipe, path = part
    try:
        classes = _build(features, recipe)
        painter = plan_raster(classes, **options)
        check_writable(painter, classes)
    except InputError as error:
        raise type(error)(f"In {name_rows(features.labels)}: {error}") from None
    path.unlink(missing_ok=True)  # Left by a worker that died.
    write_raster(painter, classes, path, encoding)
    return classes.table.assign(file=path.name)


def _file_names(labels: pd.Index) -> list[str]:
    """A safe name for each label, unique even where the file system ignores case."""
    from nig_gis.files.staging import safe_name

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
