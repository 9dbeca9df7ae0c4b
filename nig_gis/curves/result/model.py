"""Fitted curves, as users hold them."""

from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from nig_gis.core.arrays import Floats, as_xy
from nig_gis.core.distances import Distance, parse_distance
from nig_gis.core.errors import InputError, name_rows
from nig_gis.core.geometries import Geometries
from nig_gis.curves.draw.samples import DEFAULT_FINENESS, Fineness
from nig_gis.curves.graph.areas import row_areas
from nig_gis.curves.input import limits
from nig_gis.curves.input.inputs import Inputs
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.result.advice import sliver_remark
from nig_gis.curves.result.figures import Figures, dropped_remark
from nig_gis.curves.result.fitted import Fitted
from nig_gis.curves.result.rounding import rounded, step_of

if TYPE_CHECKING:
    import geopandas as gpd
    import pandas as pd
    from matplotlib.axes import Axes

_SAMPLED = Fineness(sag=0.001, turn=np.radians(6))
_MOST_SLACK = 25  # half the tolerance
_LEAST_SAG = 1e-5  # tolerances


class Curves:
    """Smooth curves fitted to a layer. `fit_curves` and `load_curves` make them."""

    def __init__(self, inputs: Inputs, fitted: Fitted) -> None:
        self._inputs, self._fitted = inputs, fitted
        self._rows = int(inputs.bounds[1])

    def __repr__(self) -> str:
        return f"<Curves: {self.summary()}>"

    @property
    def tolerance(self) -> Distance:
        """The tolerance that was used: its `value`, and whether that is `on_ground` in metres."""
        return self._fitted.subject.ruler.tolerance

    @property
    def repairs(self) -> dict[int, str]:
        """What was done with each invalid row, by its position."""
        return self._inputs.repairs

    @property
    def largest_shift(self) -> float:
        """The farthest that any boundary moved, in the unit of the tolerance."""
        return float(self._shifts.max())

    @property
    def largest_area_change(self) -> float:
        """The largest change in a feature's area, as a fraction."""
        return float(np.abs(self._area_changes).max())

    def to_layer(
        self,
        *,
        deviation: float | str | None = None,
        spacing: float | str | None = None,
        precision: float | str | None = None,
    ) -> Any:
        """Export the curves as a layer of the kind that was given.

        Parameters
        ----------
        deviation : float or str, optional
            How far an edge may lie from the curve; by default, 2% of the tolerance. More gives
            fewer vertices, up to half the tolerance.
        spacing : float or str, optional
            The longest edge, on locks and frames too; by default, there is no limit.
        precision : float or "auto", optional
            The step to round coordinates to, in their own unit. More digits are kept wherever a
            promise needs them, and on what stays put. Areas hold as far as the step allows.
        """
        from nig_gis.core.layers import with_geometries

        return with_geometries(
            self._inputs.layers[0],
            self.geometries(deviation=deviation, spacing=spacing, precision=precision),
        )

    def geometries(
        self,
        *,
        deviation: float | str | None = None,
        spacing: float | str | None = None,
        precision: float | str | None = None,
    ) -> Geometries:
        """The geometries of `to_layer`, as an array."""
        return self._exported(deviation, spacing, precision)._moved[: self._rows].copy()

    def _exported(
        self,
        deviation: float | str | None,
        spacing: float | str | None,
        precision: float | str | None,
    ) -> "Curves":
        """These curves with another drawing, which their report and carried layers then follow."""
        fitted = self._fitted
        step = None if precision is None else step_of(precision, fitted.subject.ruler)
        if deviation is not None or spacing is not None:
            fitted = fitted.redrawn(self._fineness(deviation, spacing))
        if step is not None:
            fitted = rounded(fitted, step)
        return self if fitted is self._fitted else Curves(self._inputs, fitted)

    def _fineness(self, deviation: float | str | None, spacing: float | str | None) -> Fineness:
        fineness, length = DEFAULT_FINENESS, self._fitted.subject.lengths.sum()
        if deviation is not None:
            sag = max(
                self._in_tolerances(deviation, "deviation") * DEFAULT_FINENESS.sag / 0.02,
                _LEAST_SAG,
            )
            self._check_density("deviation", sag, length / np.sqrt(8 * sag), 0.5)
            fine = min(sag, fineness.sag)
            fineness = replace(fineness, sag=fine, slack=min(sag / fine, _MOST_SLACK))
        if spacing is not None:
            longest = self._in_tolerances(spacing, "spacing")
            self._check_density("spacing", longest, 2 * length / longest)
            fineness = replace(fineness, longest=0.98 * longest)
        return fineness

    @property
    def along(self) -> list[Any]:
        """The layers given as `along`, moved with the boundaries."""
        from nig_gis.core.layers import with_geometries

        layers, bounds, crs = (
            self._inputs.layers,
            self._inputs.bounds,
            self._fitted.subject.ruler.crs,
        )
        return [
            with_geometries(layers[at], self._moved[bounds[at] : bounds[at + 1]].copy(), crs)
            for at in range(1, len(layers))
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

        own, total = self._ring_networks
        name, lengths = self._fitted.network.own.name, self._by_row(self._fitted.subject.lengths)
        columns = {
            "max_shift": self._shifts,
            "area_change": self._area_changes,
            "vertices_in": shapely.get_num_coordinates(self._inputs.geometries[: self._rows]),
            "vertices_out": shapely.get_num_coordinates(self._moved[: self._rows]),
            "network": np.select(
                [total == 0, own == 0, own == total], ["", "outline", name], f"{name}+outline"
            ),
            "repair": [self.repairs.get(row, "") for row in range(self._rows)],
            "unsmoothed": (self._by_row(self._fitted.graph.unsmoothed) / lengths.clip(1e-300)).clip(
                0, 1
            ),
        }
        return pd.DataFrame(columns, index=self._inputs.labels)

    def summary(self) -> str:
        """One line on what was done."""
        line = self._figures.line(self._rows, self.tolerance, self._fitted.subject.ruler.crs)
        if (name := self._fitted.network.own.name) != "outline":
            own, total = (int(counts.sum()) for counts in self._ring_networks)
            line += f"; {own:,} of {total:,} rings took the {name} network"
            line += f" and {total - own:,} the outline network"
        line += dropped_remark(self._inputs.dropped)
        if self._inputs.cell is None:  # a narrow gap between cells is nodata
            line += sliver_remark(self._fitted.graph)
        if self.repairs:
            line += (
                f"; invalid input in {name_rows(self._inputs.labels[row] for row in self.repairs)}"
            )
        return line

    def sample(self, spacing: float | str) -> "gpd.GeoDataFrame":
        """Evenly spaced points on every ring and line, at most `spacing` apart.

        Returns
        -------
        GeoDataFrame
            `feature` is the row's label, `ring` counts the row's rings and lines, and `distance`
            runs along one. `tangent_x`, `tangent_y`, `normal_x` and `normal_y` are unit vectors;
            normals point out of a polygon and to the right of a line. `curvature` is one over the
            radius, in the tolerance's unit, and is positive where the curve bends from its normal.
        """
        import geopandas as gpd

        from nig_gis.curves.result.differential import spaced_points

        subject, step = self._fitted.subject, self._in_tolerances(spacing, "spacing")
        self._check_density("spacing", step, subject.lengths.sum() / step)
        columns = spaced_points(self._fitted.redrawn(_SAMPLED), step)
        path, row = columns.pop("path"), np.sort(subject.paths.row)
        points = shapely.points(as_xy(columns.pop("point")))
        names = {
            "feature": np.asarray(self._inputs.labels)[row[path]],
            "ring": path - row.searchsorted(row[path]),
        }
        return gpd.GeoDataFrame(names | columns, geometry=points, crs=subject.ruler.crs)

    def perturb(
        self,
        sigma: float | str | None = None,
        *,
        correlation_length: float | str | None = None,
        seed: int = 0,
    ) -> "Curves":
        """A random variant of the whole layer, with the same topology. Areas vary.

        Parameters
        ----------
        sigma : float or str, optional
            The standard deviation of the movement along any one direction, such as across the
            boundary; by default, half the tolerance.
        correlation_length : float or str, optional
            The distance at which the correlation of two points' movements is 1/e. It is at least
            2 × sigma and a quarter of the tolerance; by default, 10 × sigma or 3 tolerances.
        seed : int
            The same seed gives the same variant.
        """
        from nig_gis.curves.network.noise import with_noise

        size = 0.5 if sigma is None else self._in_tolerances(sigma, "sigma")
        length = (
            max(10 * size, 3.0)
            if correlation_length is None
            else self._in_tolerances(correlation_length, "correlation_length")
        )
        if length < 0.999 * (least := max(2 * size, 0.25)):
            shortest = replace(self.tolerance, value=least * self.tolerance.value).describe(
                self._fitted.subject.ruler.crs
            )
            raise InputError(
                f"correlation_length must be at least 2 × sigma and a quarter of the tolerance:"
                f" use {shortest} or more."
            )
        vary = partial(with_noise, self._fitted.network, size, length, seed)
        return Curves(self._inputs, self._fitted.redrawn(DEFAULT_FINENESS, vary))

    def save(self, path: str | PathLike[str], *, overwrite: bool = True) -> None:
        """Write the curves, with their layers and attributes, to one file for `load_curves`."""
        from nig_gis.curves.result import storage

        storage.save(self._inputs, self._fitted, path, overwrite=overwrite)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the smoothed layer over its input."""
        from nig_gis.curves.result.picture import draw_curves

        return draw_curves(self._fitted, ax)

    def _in_tolerances(self, given: float | str, name: str) -> float:
        subject = self._fitted.subject
        return subject.ruler.in_tolerances(
            parse_distance(given, name, subject.ruler.crs, self._inputs.cell),
            self._fitted.network.start.knots,
        )

    def _check_density(self, name: str, size: float, vertices: float, power: float = 1) -> None:
        ruler = self._fitted.subject.ruler
        limits.check_density(name, size * self.tolerance.value, ruler.unit_name, vertices, power)

    @cached_property
    def _moved(self) -> Geometries:
        """Every row's new geometry, or its given one if it could not be smoothed."""
        given = self._inputs.geometries
        moved = self._fitted.geometries()[: len(given)]
        return np.where(shapely.is_missing(moved), given, moved)

    @property
    def _figures(self) -> Figures:
        graph = self._fitted.graph
        unsmoothed, length = (
            self._by_row(each).sum()
            for each in (graph.unsmoothed, graph.subject.lengths * graph.subject.due)
        )
        return Figures(
            self.largest_shift, self.largest_area_change, graph.hairlines, unsmoothed, length
        )

    def _by_row(self, values: Any) -> Any:
        return np.bincount(self._fitted.subject.paths.row, values, self._rows)[: self._rows]

    @cached_property
    def _shifts(self) -> Floats:
        row, shifts = (
            self._fitted.subject.paths.row,
            np.zeros(len(self._fitted.subject.paths.geometries)),
        )
        np.maximum.at(shifts, row, self._fitted.measures[0])
        return shifts[: self._rows] * self.tolerance.value

    @cached_property
    def _area_changes(self) -> Floats:
        subject = self._fitted.subject
        before, after = (
            row_areas(subject.paths, each)[: self._rows]
            for each in (subject.areas, self._fitted.measures[1])
        )
        return np.divide(after - before, before, out=np.zeros(self._rows), where=before > 0)

    @cached_property
    def _ring_networks(self) -> tuple[Floats, Floats]:
        """By row: how many paths have their own network, and how many were smoothed."""
        borders, smoothed = self._fitted.network.borders, self._fitted.subject.roles == SMOOTH
        own = np.isin(borders.use_arc[borders.use_bounds[:-1]], self._fitted.network.own.arcs)
        return self._by_row(own & smoothed), self._by_row(smoothed)
