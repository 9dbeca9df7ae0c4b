"""`FeatureZones`: each polygon modelled alone, as if it had no neighbours."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from nig_gis.core import progress
from nig_gis.core.errors import InputError
from nig_gis.zones.faces.build import FaceOptions, build_classes, options_by_feature
from nig_gis.zones.faces.inputs import Features
from nig_gis.zones.model import Length, Zones
from nig_gis.zones.query.nearby import features_near
from nig_gis.zones.query.places import point_layer
from nig_gis.zones.query.points import check_options, with_columns
from nig_gis.zones.walls.model import take_or_null

_MOST_PANELS = 16  # More would be too small to read.


class FeatureZones(Mapping[Any, Zones]):
    """A mapping from each feature's label to its own `Zones`, which are made when asked for.

    Make one with ``softmax_zones(layer, per_feature=True)``.
    """

    def __init__(self, features: Features, face_options: FaceOptions) -> None:
        self._features = features
        self._face_options = face_options

    def __len__(self) -> int:
        return len(self._features.labels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._features.labels)

    def __contains__(self, label: Any) -> bool:
        return label in self._features.labels  # Mapping's own would build the model.

    def __getitem__(self, label: Any) -> Zones:
        position = self._features.labels.get_loc(label)
        if not isinstance(position, int | np.integer):
            raise InputError(f"Several features are labelled {label!r}: give them a unique index.")
        return self._zones(int(position))

    @property
    def table(self) -> gpd.GeoDataFrame:
        """The features' tables, one after another; `zone` counts from 0 in each."""
        return self._joined("Zones", range(len(self)), lambda zones, _: zones.table)

    def polygons(
        self,
        *,
        by: str = "zone",
        side: str | Sequence[str] | None = None,
        directions: int | None = None,
        within: Length = None,
        resolution: Length = None,
    ) -> gpd.GeoDataFrame:
        """Each feature's `Zones.polygons`, one after another.

        No neighbour cuts them short, so with `within` they are true strips, and may overlap.
        """
        options: Any = {"by": by, "side": side, "directions": directions, "within": within}
        return self._joined(
            "Zone polygons",
            range(len(self)),
            lambda zones, _: zones.polygons(resolution=resolution, **options),
        )

    def classify(
        self, points: Any, *, top: int = 1, max_distance: Length = None
    ) -> gpd.GeoDataFrame:
        """Give each point its likeliest zones of the nearest feature, as `Zones.classify` does.

        With `max_distance`, a point gets rows for every feature that near, the nearest first, or
        one row with no zone.
        """
        check_options("zones", top, None, None)
        rows = point_layer(points, self._features.crs)
        point, feature = features_near(self._features, rows, max_distance)
        places = gpd.GeoDataFrame(geometry=rows.geometry.array[point])
        pairs = places.groupby(feature).indices or {0: np.empty(0, np.intp)}
        found = self._joined(
            "Zones",
            list(pairs),
            lambda zones, position: (
                zones.classify(places.take(pairs[position]), top=top)
                .drop(columns="geometry")
                .reset_index(names="pair")
            ),
        ).sort_values("pair", kind="stable")
        point = point[found.pop("pair")]
        alone = np.setdiff1d(np.arange(len(rows)), point)
        order = np.argsort(np.r_[point, alone], kind="stable")
        source = np.where(order < len(point), order, -1)
        added = {name: take_or_null(values, source) for name, values in found.items()}
        return with_columns(rows, np.r_[point, alone][order], added, "_zone")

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
        from nig_gis.zones.raster.output import Encoding, write_each_feature

        how = Encoding(dtype, compress), overwrite, client, options
        return write_each_feature(self._features, self._face_options, Path(folder), *how)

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
        face_options = self._options_by_feature[position]
        return Zones(
            build_classes(self._features.only(position), face_options, alone=True), face_options
        )

    def _joined(
        self, label: str, positions: Sequence[int], ask: Callable[[Zones, int], Any]
    ) -> Any:
        """The tables that some features' zones give, one after another."""
        tables = []
        with progress.task(label, len(positions)) as advance:
            for position in positions:
                tables.append(ask(self._zones(position), position))
                advance(1)
        return pd.concat([t for t in tables if len(t)] or tables[:1], ignore_index=True)

    @cached_property
    def _options_by_feature(self) -> list[FaceOptions]:
        return options_by_feature(self._features, self._face_options)
