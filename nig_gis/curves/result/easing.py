"""Easing vertices onto a grid one at a time, where the nearest grid point would break the map.

A move that sweeps over no vertex and through no edge keeps the map, whatever its length.
"""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    cross,
    edges_of,
    groups_of,
    norm,
    offset_from,
    opens_edge,
)
from nig_gis.core.kernels import helper, kernel
from nig_gis.core.neighbours import crosses, first_equal, near_pairs

_FARTHEST = 3  # steps of the grid
_CLEARANCE = 1e-3  # of a step
_FEW, _MOST_LOOSE = 200, 0.02  # vertices, and of them all
_CROWD = 100  # edges near each, on average
_ATTEMPTS = 3  # those that others have boxed in go first in the next
_PASSES = 4  # a vertex that moves may make room for one that came before it


@dataclass(frozen=True)
class Easing:
    """Moves the loose vertices of a sound drawing, in place."""

    points: Points
    vertex: Ints  # by point: the first that is equal to it
    arms: tuple[Ints, Ints, Ints]  # by vertex: bounds, its copies, and the points next to those
    near: tuple[Ints, Ints]  # by vertex: bounds, and the edges that may be in its way
    arc: Ints  # by point
    drift: Floats  # by arc: the area that it has swept
    room: Floats  # by arc: the area that is as bad to sweep as a move of one step
    reach: float

    @classmethod
    def of(
        cls, points: Points, exact: Points, bounds: Ints, loose: Flags, room: Floats, reach: float
    ) -> "Easing | None":
        """None if nothing is loose, or so much, or so crowded, that it is not worth the time."""
        if not 0 < loose.sum() <= max(_FEW, _MOST_LOOSE * len(points)):
            return None
        vertex, opens = first_equal(points).astype(np.int64), opens_edge(bounds)
        moving = opens & (loose | np.roll(loose, -1))
        edges = moving.nonzero()[0]
        most = _CROWD * len(edges) + 4 * len(points)
        pairs = near_pairs(points, opens.nonzero()[0], 2 * reach * moving, most=most, new=moving)
        if len(pairs) > most:
            return None
        # The search leaves out the edges that follow each other.
        beside = [np.column_stack([edges, (edges + way) % len(points)]) for way in (-1, 0, 1)]
        own, other = np.concatenate([pairs, pairs[:, ::-1], *beside]).T
        own, other = np.append(own, own + 1), np.tile(other, 2)
        chosen = loose[own] & opens[other]
        own, other = np.divmod(np.unique(vertex[own[chosen]] << 32 | other[chosen]), 1 << 32)
        copy, arm = np.append(edges, edges + 1), np.append(edges + 1, edges)
        order = vertex[copy].argsort(kind="stable")

        def ranges_of(vertices: Ints) -> Ints:
            return bounds_from(np.bincount(vertices, minlength=len(points)))

        arms, near = (ranges_of(vertex[copy]), copy[order], arm[order]), (ranges_of(own), other)
        arc = groups_of(bounds).astype(np.int64)
        moves, middles = points - exact, edges_of((points + exact) / 2, bounds)
        swept = ((moves + np.roll(moves, -1)).conjugate() * middles).imag / 2
        return cls(
            points, vertex, arms, near, arc, np.add.reduceat(swept, bounds[:-1]), room, reach
        )

    def afresh(self) -> "Easing":
        return replace(self, points=self.points.copy(), drift=self.drift.copy())

    def with_copies(self, flags: Flags) -> Flags:
        return np.isin(self.vertex, self.vertex[flags])

    def onto(self, step: float, chosen: Flags) -> Flags:
        """Move the chosen points to multiples of `step`. Returns those that found a place."""
        reach, vertices = min(self.reach, _FARTHEST * step), np.unique(self.vertex[chosen])
        points, drift = self.points.copy(), self.drift.copy()
        for _ in range(_ATTEMPTS):
            self.points[:], self.drift[:] = points, drift
            placed, areas = np.zeros(len(chosen), np.bool_), (self.arc, self.drift, self.room)
            _ease(vertices, self.points, *self.arms, *self.near, *areas, step, reach, placed)
            if placed[vertices].all():
                break
            vertices = vertices[placed[vertices].argsort(kind="stable")]
        return placed[self.vertex]


@kernel
def _ease(
    vertices: Ints,
    points: Points,
    arm_bounds: Ints,
    copies: Ints,
    arms: Ints,
    near_bounds: Ints,
    near: Ints,
    arc: Ints,
    drift: Floats,
    room: Floats,
    step: float,
    reach: float,
    placed: Flags,
) -> None:
    for turn in range(_PASSES * len(vertices)):
        vertex = vertices[turn % len(vertices)]
        if placed[vertex]:
            continue
        old, best, least = points[vertex], 0j, np.inf
        first, last, own = arm_bounds[vertex], arm_bounds[vertex + 1], arc[vertex]
        for column in range(-_FARTHEST, _FARTHEST + 1):
            for line in range(-_FARTHEST, _FARTHEST + 1):
                x, y = np.rint(old.real / step) + column, np.rint(old.imag / step) + line
                new, swept = complex(x * step, y * step), drift[own]
                for at in range(first, last):
                    if arc[copies[at]] == own:
                        swept += _swept(old, new, points[arms[at]], arms[at] - copies[at])
                cost = norm(new - old) / step + abs(swept) / room[own]
                is_free = norm(new - old) <= reach and cost < least
                for at in range(near_bounds[vertex], near_bounds[vertex + 1] * is_free):
                    start, stop = points[near[at]], points[near[at] + 1]
                    for arm in range(first, last):
                        is_free &= not _is_in_the_way(
                            start, stop, old, new, points[arms[arm]], _CLEARANCE * step
                        )
                if is_free:
                    best, least = new, cost
        if least < np.inf:
            placed[vertex] = True
            for at in range(first, last):
                drift[arc[copies[at]]] += _swept(old, best, points[arms[at]], arms[at] - copies[at])
            for at in range(first, last):
                points[copies[at]] = best


@helper
def _swept(old: complex, new: complex, arm: complex, way: int) -> float:
    return way * cross(new - old, arm - old) / 2


@helper
def _is_in_the_way(
    start: complex, stop: complex, old: complex, new: complex, arm: complex, clearance: float
) -> bool:
    """Whether an edge hinders a vertex's move, or the swing of its edge to `arm`."""
    is_own = old in (start, stop)
    if not is_own and (
        crosses(old, new, start, stop) or norm(offset_from(new, start, stop)) <= clearance
    ):
        return True
    for end in (start, stop):
        if end == old or arm == old:
            continue
        if norm(new - end if end == arm else offset_from(end, arm, new)) <= clearance:
            return True
        a, b = cross(old - arm, end - arm), cross(new - old, end - old)
        if end != arm and a * b > 0 and a * cross(arm - new, end - new) > 0:
            return True
    return False
