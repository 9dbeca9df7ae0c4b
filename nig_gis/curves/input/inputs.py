"""The rows that go into a smoothing job: the layer's, those carried along, and the locks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.arrays import Flags, Ints, edges_of, groups_of
from nig_gis.core.distances import Cell, degrees_per_unit, in_degrees
from nig_gis.core.errors import InputError, name_rows
from nig_gis.core.geometries import Geometries, repaired
from nig_gis.core.notes import note
from nig_gis.curves.input.frames import Frame
from nig_gis.curves.input.paths import LOCK, SMOOTH, BarePaths, Paths
from nig_gis.curves.input.survey import Survey

_WIDEST_JUMP = 10.0  # degrees across the antimeridian


@dataclass(frozen=True)
class Inputs:
    """The layer and the carried layers as they were given, and their rows end to end."""

    layers: tuple[Any, ...]
    geometries: Geometries
    bounds: Ints  # of each layer's rows
    labels: Any  # of the first layer's rows
    repairs: dict[int, str]  # by row of the first layer
    cell: Cell | None = None
    dropped: int = 0  # rows of the first layer that `min_area` left nothing of, and that are gone
    kept: Ints | None = None  # if so, where the others stood; not saved
    counts: Ints | None = None  # of each row's vertices, if its geometry was let go

    @property
    def vertex_counts(self) -> Ints:
        return shapely.get_num_coordinates(self.geometries) if self.counts is None else self.counts

    def hollowed(self, is_needed: Flags) -> "Inputs":
        """Without the first layer as given, and without all geometries but the needed ones."""
        geometries = np.where(is_needed, self.geometries, None)  # type: ignore[call-overload]
        layers = (geometries[: self.bounds[1]], *self.layers[1:])
        return replace(self, layers=layers, geometries=geometries, counts=self.vertex_counts)


@dataclass(frozen=True)
class Tracing:
    """What is known of a layer because it was traced from a raster here."""

    survey: Survey
    frame: Frame
    outline: Geometries  # of the raster, or of a mosaic's tiles together
    kinds: Any  # by row: its class, as a number


def checked(
    geometries: Geometries, crs: CRS | None, labels: Any, invalid: str
) -> tuple[Geometries, dict[int, str]]:
    """The geometries after `repaired`, and its notes by row position."""
    if in_degrees(crs):
        _refuse_jumps(geometries, degrees_per_unit(crs), labels)
    return repaired(geometries, crs, labels, invalid=invalid)


def carried_rows(layer: Any, crs: CRS | None) -> tuple[Geometries, Geometries]:
    """The geometries of a layer to carry along, in this CRS: as given, and repaired."""
    geometries = in_crs(layer, crs, "along")
    if not shapely.get_num_coordinates(geometries).any():
        return geometries, geometries
    labels = layer.index if hasattr(layer, "iloc") else range(len(geometries))
    mended, repairs = checked(geometries, crs, labels, "repair")
    note_repairs((labels[row] for row in repairs), " of a layer carried along")
    return geometries, mended


def roles_of(paths: BarePaths, role: Ints | int) -> Ints:
    """By path: its row's `role`, except that what is no more than a point cannot be smoothed."""
    return np.where((role == SMOOTH) & ~extended(paths), LOCK, role)


def extended(paths: BarePaths) -> Any:
    """Whether each path is more than a point."""
    moves = np.append(paths.points[1:] != paths.points[:-1], False)
    moves[paths.bounds[1:] - 1] = False
    return np.logical_or.reduceat(moves, paths.bounds[:-1]) if len(paths.part) else moves[:0]


def _refuse_jumps(geometries: Geometries, degrees: float, labels: Any) -> None:
    """Refuse edges that were meant to cross the antimeridian, but as written go round the world."""
    west, _, east, _ = shapely.bounds(geometries).T * degrees
    wide = (east - west > 360 - _WIDEST_JUMP).nonzero()[0]
    if not len(wide):
        return
    paths = Paths.of(geometries[wide])
    points = paths.points * degrees
    x, y, steps = points.real, points.imag, np.abs(edges_of(points, paths.bounds).real)
    # An edge all the way from one side of the map to the other closes a cap or a belt.
    jumps = (steps > 360 - _WIDEST_JUMP) & (steps < 360 - 1e-3) & (np.abs(y) < 89.99)
    if jumps.any() and np.abs(x).max() < 360.001:
        rows = wide[np.unique(paths.row[groups_of(paths.bounds)[jumps]])]
        raise InputError(
            f"Longitudes jump across the antimeridian in {name_rows(labels[row] for row in rows)}:"
            " cut the geometry there, as RFC 7946 asks, or reproject it. If an edge really goes"
            " round the world, give it a vertex on the way."
        )


def note_repairs(labels: Iterable[Any], where: str = "") -> None:
    """Warn the caller of `fit_curves` or `smooth` of the rows with these labels."""
    if labels := list(labels):
        note(f"Repaired invalid polygons in {name_rows(labels)}{where}.", stacklevel=4)


def in_crs(layer: Any, crs: CRS | None, name: str) -> Geometries:
    from nig_gis.core.layers import as_series

    series = as_series(layer, name)
    if crs is not None and series.crs is not None and series.crs != crs:
        series = series.to_crs(crs)
    geometries = np.asarray(series.array)
    if not np.isfinite(shapely.get_coordinates(geometries)).all():
        raise InputError(
            f"{name} has coordinates that are NaN, or have no place in the layer's CRS."
        )
    return geometries
