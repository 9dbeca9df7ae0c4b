"""Zones as gap-free polygons, whose walls are the layer's own."""

import math
from collections.abc import Sequence
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from affine import Affine

from nig_gis.core import progress
from nig_gis.core.errors import InputError, LimitError, require_choice
from nig_gis.core.kernels import thread_count, thread_map
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.compass import POINTS, compass_points, read_point
from nig_gis.zones.query.contours import STEPS, frames, trace_borders
from nig_gis.zones.query.pieces import cut_area, dissolved, in_threads, without_shards
from nig_gis.zones.raster.grid import Bounds, Grid, extent

MOST_NODES = 200_000_000

_DEFAULT_NODES = 100_000_000
_FEWEST_STEPS_ACROSS = 500
_LATTICES_PER_THREAD = 512
_MOST_STRIPS = 16


def zone_polygons(
    classes: Classes,
    *,
    by: str,
    side: str | Sequence[str] | None,
    directions: int | None,
    within: float | str | None,
    bounds: Bounds | None,
    resolution: float | str | None,
) -> gpd.GeoDataFrame:
    """See `Zones.polygons`."""
    require_choice("by", by, ("zone", "compass"))
    sides, directions = _read_sides(side, directions)
    reach = 0.0 if within is None else classes.plane.length(within, "within")
    box = extent(classes, bounds, 1.01 * reach)
    area = _area(classes, box, reach)
    grid = _finest_grid(classes, area.bounds, resolution)
    lattices = _lattices(classes, grid, area, exact=resolution is not None)
    with progress.task("Zone polygons", 3 * len(lattices) / 2) as advance:
        cuts = [shapely.boundary(frames(lattices, grid))]
        for step in np.unique(lattices[:, 2]):
            alike = lattices[lattices[:, 2] == step]
            # Faces are carried into the features, so that their borders cut the walls.
            trace = partial(
                trace_borders, classes.faces.face_partition(2 * step * grid.cell), grid=grid
            )
            for start in range(0, len(alike), at_once := _LATTICES_PER_THREAD * thread_count()):
                batch = alike[start : start + at_once]
                cuts += thread_map(trace, np.array_split(batch, min(len(batch), thread_count())))
                advance(len(batch))
        pieces, member = cut_area(classes.faces, np.concatenate(cuts), area, _seams(lattices, grid))
        member, pieces = dissolved(pieces, member)
        pieces, member = without_shards(pieces, member, classes, grid.cell)
        names = np.array(["interior", *compass_points(directions)])
        direction = classes.direction(directions)[member]
        kept = np.isin(names[direction], sides or names)
        pieces, member, direction = pieces[kept], member[kept], direction[kept]
        key = classes.zone[member] if by == "zone" else classes.feature[member] * 9 + direction
        keys, geometry = dissolved(pieces, key)
        advance(len(lattices) / 2)
    if by == "zone":
        table = pd.DataFrame(classes.table).drop(columns="geometry").iloc[keys]
    else:
        kind = np.where(keys % 9, "face", "interior")
        feature = classes.features.labels[keys // 9]
        table = pd.DataFrame({"feature": feature, "kind": kind, "label": names[keys % 9]})
    geometry = classes.plane.unproject(geometry)
    broken = ~in_threads(shapely.is_valid, geometry)
    geometry[broken] = shapely.make_valid(
        geometry[broken], method="structure", keep_collapsed=False
    )
    return gpd.GeoDataFrame(table, geometry=geometry, crs=classes.plane.layer_crs)


def _read_sides(side: str | Sequence[str] | None, directions: int | None) -> tuple[list[str], int]:
    """The labels asked for, and the compass: 4 points, unless a side needs 8 or none is given."""
    given = [] if side is None else [side] if isinstance(side, str) else list(side)
    sides = [read_point(text) or "" for text in given]
    if directions is None:
        directions = 4 if sides and set(sides) <= set(POINTS[::2]) else 8
    for text, point in zip(given, sides, strict=True):
        require_choice("side", point or text, compass_points(directions))
    return sides, directions


def _area(classes: Classes, box: Bounds, reach: float) -> shapely.Geometry:
    area = shapely.box(*box)
    if reach:
        near = shapely.buffer(classes.faces.outline.polygons, reach, quad_segs=16)
        area = area.intersection(shapely.union_all(near))
    if area.area == 0:
        raise InputError("The bounds hold nothing within that distance of the layer: widen them.")
    shapely.prepare(area)
    return area


def _finest_grid(classes: Classes, box: Bounds, resolution: float | str | None) -> Grid:
    """A grid that overhangs the box, so that borders run out through its sides."""
    west, south, east, north = box
    across, down = east - west, north - south
    cell = min(np.median(classes.faces.size) / 16, max(across, down) / _FEWEST_STEPS_ACROSS)
    if resolution is not None:
        cell = classes.plane.length(resolution, "resolution")
    cell = max(cell, max(across, down) * 1e-12)
    # Odd offsets keep nodes off the bisectors of shapes with round coordinates.
    transform = Affine(cell, 0, west - 1.137 * cell, 0, -cell, north + 1.291 * cell)
    return Grid(transform, (int(down / cell) + 4, int(across / cell) + 4), classes.plane.crs)


def _lattices(classes: Classes, grid: Grid, area: shapely.Geometry, exact: bool) -> np.ndarray:
    """A quadtree's leaves: fine by the faces, and coarser where borders run free.

    Unless `exact`, they are only as fine as the faces there need, and as a budget allows.
    """
    step = 1 << max(0, math.ceil(math.log2(max(grid.shape) / STEPS)))
    coarsest = max(1, step * STEPS // _FEWEST_STEPS_ACROSS)
    size = classes.faces.size[classes.faces.feature]
    needed = 0 * size if exact else np.minimum(shapely.length(classes.lines) / 4, size / 16)
    leaves: list[np.ndarray] = []
    faces, level = shapely.STRtree(classes.lines), np.array([[0, 0, step]])
    while step > 1:
        split = np.full(len(level), step > coarsest)
        lattice, face = faces.query(frames(level, grid, STEPS // 8), "intersects")
        split[lattice[needed[face] < step * grid.cell]] = True
        nodes = (sum(map(len, leaves)) + len(level) + 3 * split.sum()) * STEPS**2
        if exact and nodes > MOST_NODES:
            raise LimitError(
                f"Tracing the zones is past the limit of {MOST_NODES:,} places: use a resolution"
                f" of {1.5 * step * grid.cell / classes.plane.unit:.3g}, or smaller bounds."
            )
        if not exact and nodes > _DEFAULT_NODES:
            break
        leaves.append(level[~split])
        step //= 2
        quarters = np.array([[0, 0, -1], [0, STEPS, -1], [STEPS, 0, -1], [STEPS, STEPS, -1]]) * step
        level = (level[split, None] + quarters).reshape(-1, 3)
        level = level[shapely.intersects(area, frames(level, grid))]
    return np.concatenate([*leaves, level])


def _seams(lattices: np.ndarray, grid: Grid) -> np.ndarray:
    """The x of lines that run along frames alone, and part the lattices into even shares."""
    width, shares = STEPS * lattices[:, 2].max(), min(_MOST_STRIPS, len(lattices) // 128 + 1)
    columns = np.unique(np.quantile(lattices[:, 1], np.arange(1, shares) / shares) // width) * width
    return grid.centres(0 * columns, columns)[:, 0]
