"""A smoothed layer and the account of it, with or without the curves that it was drawn from."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from nig_gis.core.distances import Distance
from nig_gis.core.errors import name_rows
from nig_gis.core.geometries import Geometries
from nig_gis.curves.input.inputs import Inputs
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.result.figures import Figures, dropped_remark
from nig_gis.curves.result.rows import Rows

if TYPE_CHECKING:
    import pandas as pd


class Smoothed:
    def __init__(
        self,
        inputs: Inputs,
        ruler: Ruler,
        network: str,
        rows: Callable[[], Rows],
        figures: Callable[[], Figures],
    ) -> None:
        """The last two are called when first needed. `figures` are those that no row has."""
        self._inputs, self._ruler, self._network = inputs, ruler, network
        self._make_rows, self._make_figures = rows, figures

    @property
    def tolerance(self) -> Distance:
        """The tolerance that was used: its `value`, and whether that is `on_ground` in metres."""
        return self._ruler.tolerance

    @property
    def repairs(self) -> dict[int, str]:
        """What was done with each invalid row, by its position."""
        return self._inputs.repairs

    @property
    def largest_shift(self) -> float:
        """The farthest that any boundary moved, in the unit of the tolerance."""
        return self._own_rows.figures(self._ruler).shift

    @property
    def largest_area_change(self) -> float:
        """The largest change in a feature's area, as a fraction."""
        return self._own_rows.figures(self._ruler).area_change

    def to_layer(self) -> Any:
        from nig_gis.core.layers import with_geometries

        return with_geometries(self._inputs.layers[0], self._moved(0))

    def geometries(self) -> Geometries:
        return self._moved(0)

    @property
    def along(self) -> list[Any]:
        """The layers given as `along`, moved with the boundaries."""
        from nig_gis.core.layers import with_geometries

        return [
            with_geometries(layer, self._moved(number), self._ruler.crs)
            for number, layer in enumerate(self._inputs.layers[1:], 1)
        ]

    @cached_property
    def report(self) -> "pd.DataFrame":
        """A row per feature.

        Returns
        -------
        DataFrame
            `max_shift` is in the tolerance's unit, and `area_change` is a fraction. `unsmoothed`
            is the share of the boundary that had to stay as it was, locks and frames aside. The
            others are `vertices_in`, `vertices_out`, `network` and `repair`.
        """
        import pandas as pd

        rows, name = self._own_rows, self._network
        own, total, count = rows.own_networks, rows.smoothed_paths, len(rows.shift)
        columns = {
            "max_shift": rows.shift * self.tolerance.value,
            "area_change": rows.area_change,
            "vertices_in": self._inputs.vertex_counts[:count],
            "vertices_out": shapely.get_num_coordinates(self._moved(0)),
            "network": np.select(
                [total == 0, own == 0, own == total], ["", "outline", name], f"{name}+outline"
            ),
            "repair": [self.repairs.get(row, "") for row in range(count)],
            "unsmoothed": (rows.unsmoothed / rows.length.clip(1e-300)).clip(0, 1),
        }
        return pd.DataFrame(columns, index=self._inputs.labels)

    def summary(self) -> str:
        """One line on what was done."""
        rows, figures = self._own_rows, self._figures
        line = figures.line(len(rows.shift), self.tolerance, self._ruler.crs)
        if self._network != "outline":
            own, total = int(rows.own_networks.sum()), int(rows.smoothed_paths.sum())
            line += f"; {own:,} of {total:,} rings took the {self._network} network"
            line += f" and {total - own:,} the outline network"
        line += dropped_remark(self._inputs.dropped) + figures.sliver_remark(self.tolerance)
        if self.repairs:
            labels = self._inputs.labels
            line += f"; invalid input in {name_rows(labels[row] for row in self.repairs)}"
        return line

    @cached_property
    def _rows(self) -> Rows:
        return self._make_rows()

    @cached_property
    def _own_rows(self) -> Rows:
        return self._rows.first(self._inputs.bounds[1])

    @cached_property
    def _figures(self) -> Figures:
        return self._own_rows.figures(self._ruler) + self._make_figures()

    def _moved(self, layer: int) -> Geometries:
        """Each row's new geometry, or its given one if it could not be smoothed."""
        rows = slice(*self._inputs.bounds[layer : layer + 2])
        moved = self._rows.geometries[rows]
        return np.where(shapely.is_missing(moved), self._inputs.geometries[rows], moved)
