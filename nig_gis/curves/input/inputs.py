"""The rows that go into a smoothing job: the layer's, those carried along, and the locks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.arrays import Ints, edges_of, groups_of
from nig_gis.core.distances import Cell, degrees_per_unit, in_degrees
from nig_gis.core.errors import InputError, name_rows
from nig_gis.core.geometries import Geometries, repaired, single_parts
from nig_gis.core.notes import note
from nig_gis.curves.input import limits
from nig_gis.curves.input.frames import Frame
from nig_gis.curves.input.paths import CARRY, LOCK, SMOOTH, Paths
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.input.survey import Survey

_WIDEST_JUMP = 10.0  # degrees across the antimeridian
_LOCK_MARGIN = 8.0  # working units round the layer; locks beyond cannot matter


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


@dataclass(frozen=True)
class Tracing:
    """What is known of a layer because it was traced from a raster here."""

    survey: Survey
    frame: Frame
    outline: Geometries  # of the raster, or of a mosaic's tiles together
    kinds: Any  # by row: its class, as a number


def layer_paths(
    geometries: Geometries, crs: CRS | None, labels: Any, invalid: str
) -> tuple[Paths, dict[int, str]]:
    """The paths of the layer to smooth, and a note on each row that was invalid."""
    limits.check_vertices(int(shapely.get_num_coordinates(geometries).sum()))
    mended, repairs = checked(geometries, crs, labels, invalid)
    paths = Paths.of(mended).canonical()
    if not extended(paths).any():
        what = "only points" if (paths.dimension == 0).any() else "nothing with an area or a length"
        raise InputError(f"The layer holds {what}: smoothing needs polygons or lines.")
    return paths, repairs


def checked(
    geometries: Geometries, crs: CRS | None, labels: Any, invalid: str
) -> tuple[Geometries, dict[int, str]]:
    """The geometries after `repaired`, and its notes by row position."""
    if in_degrees(crs):
        _refuse_jumps(geometries, degrees_per_unit(crs), labels)
    return repaired(geometries, crs, labels, invalid=invalid)


def with_others(
    paths: Paths, ruler: Ruler, along: Sequence[Any], lock: Any, cuts: Geometries
) -> tuple[Paths, Ints, list[Geometries]]:
    """All paths with their roles, and the carried layers' geometries in the layer's CRS.

    `cuts` are more lines that no curve may cross.
    """
    rows = len(paths.geometries)
    carried = [_in_crs(layer, ruler.crs, "along") for layer in along]
    extra = [_mended(layer, each, ruler.crs) for layer, each in zip(along, carried, strict=True)]
    if lock is not None:
        extra.append(_lock_lines(_in_crs(lock, ruler.crs, "lock"), paths, ruler))
    if in_degrees(ruler.crs) and len(rim := _lock_lines(_world_rim(paths, ruler), paths, ruler)):
        extra.append(rim)
    if len(cuts):
        extra.append(cuts)
    if extra:
        paths = Paths.of(np.concatenate([paths.geometries, *extra])).canonical()
        limits.check_vertices(len(paths.points))
    own = np.where(extended(paths), SMOOTH, LOCK)
    others = np.where(paths.row < rows + sum(map(len, carried)), CARRY, LOCK)
    return paths, np.where(paths.row < rows, own, others), carried


def extended(paths: Paths) -> Any:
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


def _mended(layer: Any, geometries: Geometries, crs: CRS | None) -> Geometries:
    if not shapely.get_num_coordinates(geometries).any():
        return geometries
    labels = layer.index if hasattr(layer, "iloc") else range(len(geometries))
    geometries, repairs = checked(geometries, crs, labels, "repair")
    note_repairs((labels[row] for row in repairs), " of a layer carried along")
    return geometries


def _in_crs(layer: Any, crs: CRS | None, name: str) -> Geometries:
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


def _lock_lines(lock: Geometries, paths: Paths, ruler: Ruler) -> Geometries:
    """The lock's lines, outlines and points, cut to the surroundings of the layer."""
    parts = shapely.force_2d(single_parts(lock)[0])
    parts = np.where(shapely.get_dimensions(parts) == 2, shapely.boundary(parts), parts)
    low = ruler.origin - _LOCK_MARGIN * ruler.unit
    high = complex(paths.points.real.max(), paths.points.imag.max()) + _LOCK_MARGIN * ruler.unit
    near = shapely.clip_by_rect(parts, low.real, low.imag, high.real, high.imag)
    return near[~shapely.is_empty(near)]


def _world_rim(paths: Paths, ruler: Ruler) -> Geometries:
    """The lines, in degrees, that a curve may not bulge past."""
    x, y, unit = paths.points.real, paths.points.imag, degrees_per_unit(ruler.crs)
    span = (
        (-180, 180) if x.max() * unit < 180.001 else (0, 360) if x.min() > -0.001 else (-720, 720)
    )
    west, east, pole = np.array([*span, 90]) / unit
    rim = shapely.box(
        min(west, x.min()), min(-pole, y.min()), max(east, x.max()), max(pole, y.max())
    )
    return np.array([rim])
