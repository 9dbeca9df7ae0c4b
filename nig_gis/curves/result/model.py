"""Fitted curves, as users hold them."""

from dataclasses import replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from nig_gis.core.arrays import as_xy
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries
from nig_gis.curves.draw.samples import DEFAULT_FINENESS, Fineness
from nig_gis.curves.input.inputs import Inputs
from nig_gis.curves.input.options import Density
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.result.figures import Figures
from nig_gis.curves.result.fitted import Fitted
from nig_gis.curves.result.rounding import rounded, step_of, thinned
from nig_gis.curves.result.rows import Rows
from nig_gis.curves.result.scale import Scale
from nig_gis.curves.result.smoothed import Smoothed

if TYPE_CHECKING:
    import geopandas as gpd
    from matplotlib.axes import Axes

_SAMPLED = Fineness(sag=0.001, turn=np.radians(6))


class Curves(Smoothed):
    """Smooth curves fitted to a layer. `fit_curves` and `load_curves` make them."""

    def __init__(self, inputs: Inputs, paths: Paths, fitted: Fitted) -> None:
        super().__init__(
            inputs,
            fitted.subject.ruler,
            fitted.network.own.name,
            partial(_rows_of, paths, fitted),
            partial(Figures.of_graph, fitted.graph, inputs.cell),
        )
        self._paths, self._fitted = paths, fitted

    def __repr__(self) -> str:
        return f"<Curves: {self.summary()}>"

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
        return Smoothed.to_layer(self._exported(Density(deviation, spacing, precision)))

    def geometries(
        self,
        *,
        deviation: float | str | None = None,
        spacing: float | str | None = None,
        precision: float | str | None = None,
    ) -> Geometries:
        """The geometries of `to_layer`, as an array."""
        return Smoothed.geometries(self._exported(Density(deviation, spacing, precision)))

    def _exported(self, density: Density) -> "Curves":
        """These curves with another drawing, which their report and carried layers then follow."""
        fitted = self._fitted
        step = None if density.precision is None else step_of(density.precision, self._ruler)
        if density.deviation is not None or density.spacing is not None:
            fitted = fitted.redrawn(self._scale.fineness(density))
        if step is not None:
            fitted = rounded(thinned(fitted, step), step)
        return self if fitted is self._fitted else Curves(self._inputs, self._paths, fitted)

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

        subject, step = self._fitted.subject, self._scale.in_tolerances(spacing, "spacing")
        self._scale.check_density("spacing", step, subject.lengths.sum() / step)
        columns = spaced_points(self._paths, self._fitted.redrawn(_SAMPLED), step)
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

        size = 0.5 if sigma is None else self._scale.in_tolerances(sigma, "sigma")
        length = (
            max(10 * size, 3.0)
            if correlation_length is None
            else self._scale.in_tolerances(correlation_length, "correlation_length")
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
        return Curves(self._inputs, self._paths, self._fitted.redrawn(DEFAULT_FINENESS, vary))

    def save(self, path: str | PathLike[str], *, overwrite: bool = True) -> None:
        """Write the curves, with their layers and attributes, to one file for `load_curves`."""
        from nig_gis.curves.result import storage

        storage.save(self._inputs, self._paths, self._fitted, path, overwrite=overwrite)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the smoothed layer over its input."""
        from nig_gis.curves.result.picture import draw_curves

        return draw_curves(self, ax)

    @property
    def _scale(self) -> Scale:
        fitted = self._fitted
        length = fitted.subject.lengths.sum()
        return Scale(self._ruler, self._inputs.cell, fitted.network.start.knots, length)


def _rows_of(paths: Paths, fitted: Fitted) -> Rows:
    subject, (shifts, areas, _) = fitted.subject, fitted.measures
    return Rows.of(
        paths,
        paths.rebuilt(*fitted.paths()),
        subject.is_smoothed,
        shifts=shifts,
        areas=(subject.areas, areas),
        lengths=subject.lengths,
        unsmoothed=fitted.graph.unsmoothed,
        own_networks=fitted.own_networks,
    )
