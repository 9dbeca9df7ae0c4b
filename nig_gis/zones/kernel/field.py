"""Run the kernels on a scene, at points or on a window of a grid."""

import math
import threading
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nig_gis.core.kernels import over_ranges
from nig_gis.zones.kernel.scene import (
    AX,
    AY,
    CORNERS,
    NO_ZONE,
    WALLS,
    Floats,
    Ints,
    Lists,
    Query,
    Scene,
    Singles,
)
from nig_gis.zones.kernel.sweep import MAX_DEPTH, POINTS_PER_TILE, Places, Results, sweep
from nig_gis.zones.kernel.tile import CHANCE, PICK, ROW, Tile

Window = tuple[int, int, int, int]

# Members whose logit is this far below the winner are dropped. Each 2.3 more cuts that error
# tenfold, and keeps more members in every tile.
CUTOFF = 12.0
STEEPEST = 1e30  # Within float32, and already a step at any distance that it can tell.
_POINTS_PER_TASK = 1 << 17  # More share the culling better, and the threads less evenly.
_NO_POINTS = np.empty((0, 3))


class _PerThread(threading.local):
    """Each thread's lists, kept from one window to the next, but not sent to other processes."""

    lists: Lists | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _PerThread, ()


@dataclass(frozen=True)
class Field:
    """A scene's softmax, with its members summed into groups. `Query` explains the options."""

    scene: Scene
    steepness: Floats
    group: Ints
    shared: bool = False
    cutoff: float = CUTOFF
    span: float = 0.0  # 0 stands for four times the reach.
    inset: float = 0.0
    max_distance: float = math.inf
    faces_only: bool = False
    terms: bool = False
    # Where culling starts, for a scene that lacks some edges: x, y, and whether that is inside.
    start: tuple[Any, ...] | None = None
    _kept: _PerThread = field(default_factory=_PerThread, init=False, compare=False)

    @cached_property
    def reach(self) -> float:
        """How far behind the winner a member's score can be and still count."""
        return self.cutoff / min(float(self.steepness.min()), STEEPEST)

    @cached_property
    def groups(self) -> int:
        return int(self.group.max()) + 1

    @cached_property
    def _slopes(self) -> Singles:
        return np.minimum(self.steepness, STEEPEST).astype(np.float32)

    def limited(self, max_distance: float) -> "Field":
        """The same, with nodata farther than this from the layer."""
        return replace(self, max_distance=max_distance)

    def at_points(
        self,
        xy: Floats,
        *,
        ranks: int = 0,
        bands: int = 0,
        weights: Singles | None = None,
        threads: bool = True,
    ) -> Results:
        """The likeliest `ranks` groups or the first `bands` groups; nodata where xy is NaN.

        With rows of `weights`, each group's share of them is summed too.
        """
        results = blank_results((1, len(xy)), ranks=ranks, bands=bands)
        if weights is not None:
            results = self.weighted(results, weights[:, None])
        known = np.isfinite(xy[:, 0]) & np.isfinite(xy[:, 1])
        results.zone[..., ~known] = NO_ZONE
        for values in (results.probability, results.inside, results.bands):
            values[..., ~known] = np.nan
        rows = np.flatnonzero(known)
        grain = self._grain(len(rows)) if threads else len(xy) + 1
        if len(rows) > grain:
            rows = rows[_coarse_order(xy[rows])]
        for totals in over_ranges(self._fill_points, len(rows), xy, rows, results, grain=grain):
            results.totals[:] += totals
        return results

    def weighted(self, results: Results, weights: Singles) -> Results:
        """The results, set to sum each group's share of these layers of weights."""
        totals = np.zeros((self.groups, len(weights)))
        return results._replace(weights=np.ascontiguousarray(weights, np.float32), totals=totals)

    def border_between(self, near: Floats, far: Floats, label: Ints) -> Floats:
        """The share of each way from `near` to `far` at which the label stops being `label`.

        For a scene without features. All the halvings share one culling, which is most of the work.
        """
        count, way = len(near), far - near
        points = np.column_stack([near + way / 2, np.arange(count)])
        segments = np.column_stack([way, label])
        places = Places(points, (0.0,) * 6, (1, count), (0, 1, 0, count), 1, segments)
        results, shares = blank_results((1, count), ranks=1), np.empty(count)
        if count:
            self._sweep(places, results, self._lists(), POINTS_PER_TILE)
        shares[points[:, 2].astype(np.intp)] = results.probability[0, 0]
        return shares

    def focused(self, centre: Floats, radius: float) -> "Field":
        """A field without features, culled to what matters in a disc, and right only there."""
        scene, lists = self.scene, self._lists()
        # A sweep culls for one segment, the disc's diameter, and stops at a tile with no room.
        way = np.array([[radius * math.sqrt(2)] * 2 + [0.0]])
        places = Places(np.array([[*centre, 0.0]]), (0.0,) * 6, (1, 1), (0, 1, 0, 1), 1, way)
        results, tile = blank_results((1, 1), ranks=1), _blank_tile(0, 1, 1)
        sweep(*self._arguments(), places, results, lists, tile, *_scratch(scene))
        edges = lists.edges[1, : lists.shapes[1, 0, 2]]
        corners = lists.corners[1, : lists.count[1, CORNERS]]
        is_kept = np.zeros(len(scene.walls), bool)
        is_kept[lists.walls[1, : lists.count[1, WALLS]]] = is_kept[corners] = True
        walls = np.flatnonzero(is_kept)
        scene = scene._replace(
            edges=scene.edges[edges],
            shape_stop=np.array([len(edges)], np.int32),
            walls=scene.walls[walls],
            wall_member=scene.wall_member[walls],
            corners=np.searchsorted(walls, corners).astype(np.int32),
        )
        return replace(self, scene=scene, start=(*lists.disc[1, :2], bool(lists.shapes[1, 0, 1])))

    def fill_window(
        self, transform: tuple[float, ...], shape: tuple[int, int], window: Window, results: Results
    ) -> None:
        """Evaluate the cells of a window, on the calling thread."""
        cell = math.hypot(transform[0], transform[3])
        # Large tiles spread the cost of culling, and small ones let it cull more.
        side = 32 if self.reach > 32 * cell else 16
        lists = self._kept.lists = self._kept.lists or self._lists()
        places = Places(_NO_POINTS, transform, shape, window, side, _NO_POINTS)
        self._sweep(places, results, lists, side * side)

    def _lists(self) -> Lists:
        lists = _whole_scene(self.scene)
        if self.start is not None:
            lists.disc[0, 0], lists.disc[0, 1], lists.shapes[0, 0, 1] = self.start
        return lists

    def _grain(self, points: int) -> int:
        """The points in a task. That does not depend on the threads, so neither do the results."""
        most = max(_POINTS_PER_TASK, len(self.scene.edges))  # Each task reads the whole scene.
        return min(most, max(4096, points // 4 + 1))

    def _fill_points(
        self, start: int, stop: int, xy: Floats, rows: np.ndarray, results: Results
    ) -> Floats:
        points = np.column_stack([xy[rows[start:stop]], rows[start:stop]])
        shape = 1, stop - start
        part = blank_results(shape, ranks=len(results.zone), bands=len(results.bands))
        part = part._replace(weights=results.weights, totals=np.zeros_like(results.totals))
        places = Places(points, (0.0,) * 6, shape, (0, 1, 0, stop - start), 1, _NO_POINTS)
        self._sweep(places, part, self._lists(), POINTS_PER_TILE)
        order = points[:, 2].astype(np.intp)
        for whole, values in zip(results[:4], part[:4], strict=True):
            whole[..., order] = values
        return part.totals

    def _arguments(self) -> tuple[Scene, Query]:
        return Scene._make(map(as_argument, self.scene)), Query(
            as_argument(self._slopes),
            as_argument(self.group),
            self.shared,
            float(self.cutoff),
            self.reach,
            float(self.span or 4 * self.reach),
            float(self.inset),
            float(self.max_distance),
            self.faces_only,
            self.terms,
        )

    def _sweep(self, places: Places, results: Results, lists: Lists, size: int) -> None:
        """Fill the results in tiles of `size` places, starting again if one has too few rows."""
        (scene, query), (found, stack) = self._arguments(), _scratch(self.scene)
        groups = max(self.groups, len(results.bands))
        tile = _blank_tile(512, size, groups)
        while rows := sweep(scene, query, places, results, lists, tile, found, stack):
            results.totals[:] = 0
            tile = _blank_tile(2 * rows, size, groups)


def blank_results(
    shape: tuple[int, int], *, ranks: int = 0, bands: int = 0, top: int = 0, left: int = 0
) -> Results:
    """Uninitialised arrays for the likeliest `ranks` zones, or for `bands` probabilities."""
    counts = ranks, min(ranks, 1), bands
    probability, inside, stack = (aligned((count, *shape), np.float32) for count in counts)
    zone, weights = aligned((ranks, *shape), np.int32), np.empty((0, *shape), np.float32)
    return Results(zone, probability, inside, stack, top, left, weights, np.empty((0, 0)))


def as_argument(array: Any) -> np.ndarray:
    """The array, or a copy if it is read-only, as on a Dask worker: numba would compile again."""
    return np.require(array, requirements=["C", "W", "A"])


def _coarse_order(xy: Floats) -> np.ndarray:
    """An order that puts neighbours in the same task: by strip, which is a linear-time sort."""
    low, high = np.quantile(xy[:: len(xy) // 1024 + 1, 0], [0.01, 0.99])
    strip = np.clip((xy[:, 0] - low) * (255 / ((high - low) or 1)), 0, 255)
    return np.argsort(strip.astype(np.uint8), kind="stable")


def _whole_scene(scene: Scene) -> Lists:
    """Lists whose top level holds everything, as seen from a point outside every shape."""
    sizes = len(scene.edges), len(scene.walls), len(scene.corners)
    edges, walls, corners = (np.empty((MAX_DEPTH + 1, size + 1), np.int32) for size in sizes)
    edges[0, :-1], walls[0, :-1], corners[0, :-1] = *map(np.arange, sizes[:2]), scene.corners
    shapes = np.empty((MAX_DEPTH + 1, len(scene.shape_stop), 3), np.int32)
    shapes[0, :, 0], shapes[0, :, 1] = np.arange(len(scene.shape_stop)), 0
    shapes[0, :, 2] = scene.shape_stop
    count = np.empty((MAX_DEPTH + 1, 3), np.int32)
    count[0] = len(scene.shape_stop), *sizes[1:]
    disc = np.full((MAX_DEPTH + 1, 3), np.nan)
    west, east = scene.edges[:, AX].min(), scene.edges[:, AX].max()
    disc[0, :2] = east + (east - west) / math.e, scene.edges[0, AY] + (east - west) / math.pi
    return Lists(disc, count, shapes, edges, walls, corners)


def _scratch(scene: Scene) -> tuple[Floats, np.ndarray]:
    found = np.empty((max(len(scene.edges), len(scene.walls)), 3))
    return found, np.empty((MAX_DEPTH + 2, 5), np.int64)


def _blank_tile(rows: int, size: int, groups: int) -> Tile:
    width = size + 16
    mass = aligned((rows + 1, width), np.float32)
    mass[-1] = 0
    return Tile(
        values=aligned((int(CHANCE) + ROW,), np.float32),
        labels=aligned((int(PICK) + ROW,), np.int32),
        score=aligned((rows, width), np.float32),
        member=np.empty(rows, np.int32),
        mass=mass,
        group=np.empty(rows, np.int32),
        row_of_group=np.full(groups, -1, np.int32),
    )


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array of 4-byte items that starts on a cache line, as wide vector loads prefer."""
    size = math.prod(shape)
    space: np.ndarray = np.empty(size + 16, dtype)
    start = -space.ctypes.data % 64 // 4
    return space[start : start + size].reshape(shape)
