"""Stretches of paths, as they travel from tile to tile and back to their rows."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from nig_gis.core.arrays import (
    OBLIQUE,
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    ends_of,
    groups_of,
    opens_edge,
    ranges,
    run_bounds,
    sizes_of,
)
from nig_gis.core.memory import return_freed_memory
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.input.paths import LOCK

# Places along a path are whole numbers, so that stretches meet exactly. A closed path goes once
# round from zero, and an open one half as far.
_ROUND = 1 << 60
_LONG = 2000  # points: longer stretches are copied whole, without an index
_MANY = 2_000_000  # points
_BY_EDGE = ("done", "owed")
_BY_POINT = ("points", "ordinates", "is_pin", *_BY_EDGE)


@dataclass(frozen=True)
class Pieces:
    """Stretches that are finished."""

    points: Points  # in the layer's coordinates
    bounds: Ints
    ordinates: Floats | None
    path: Ints  # the number of its chunk of rows × 2³², plus its path's there
    start: Ints  # on that path
    span: Ints
    area: Floats  # of that path, as given
    length: Floats
    allowance: Floats  # the error that its area may keep
    shift: Floats  # the largest; infinite unless it was drawn whole
    unsmoothed: Floats
    has_own_network: Flags

    def __sizeof__(self) -> int:
        """Dask spills by this."""
        return sum(getattr(value, "nbytes", 0) for value in vars(self).values())

    def taken(self, chosen: Ints) -> Self:
        return self._stretches(chosen, self.bounds[chosen], sizes_of(self.bounds)[chosen])

    def _stretches(self, chosen: Ints, firsts: Ints, sizes: Ints) -> Self:
        are_long = sizes.sum() > _LONG * len(sizes)
        index = None if are_long else ranges(firsts, sizes)

        def cut(value: Any) -> Any:
            if index is not None:
                return value.take(index, axis=0)
            return np.concatenate([value[a:b] for a, b in zip(firsts, firsts + sizes, strict=True)])

        values: dict[str, Any] = {
            name: cut(value) if name in _BY_POINT else value.take(chosen, axis=0)
            for name, value in vars(self).items()
            if value is not None and name != "bounds"
        }
        return replace(self, bounds=bounds_from(sizes), **values)

    def dealt(self, keys: Ints) -> dict[int, Self]:
        """Cut wherever the key changes from one edge to the next, and grouped by key."""
        opens = np.append(True, keys[1:] != keys[:-1])
        opens[self.bounds[:-1]], opens[self.bounds[1:] - 1] = True, False
        first = opens.nonzero()[0]
        own = self.bounds.searchsorted(first, "right") - 1
        before, edges = first - self.bounds[own], sizes_of(self.bounds)[own] - 1
        after = np.minimum(np.append(first[1:], len(keys)) - self.bounds[own], edges)
        start, stop = (self.span[own] // edges * each for each in (before, after))
        stop = np.where(after == edges, self.span[own], stop)
        changes = {
            "start": (self.start[own] + start) % _ROUND,
            "span": stop - start,
            "shift": np.where(after - before == edges, self.shift[own], np.inf),
            "unsmoothed": self.unsmoothed[own] * (before == 0),
        }
        order, hands = keys[first].argsort(kind="stable"), {}
        for runs in np.split(order, run_bounds(keys[first[order]])[1:-1]) if len(order) else ():
            hand = self._stretches(own[runs], first[runs], (after - before + 1)[runs])
            hand = replace(hand, **{name: value[runs] for name, value in changes.items()})
            for name in vars(hand).keys() & _BY_EDGE:
                getattr(hand, name)[hand.bounds[1:] - 1] = 0
            hands[int(keys[first[runs[0]]])] = hand
        return hands

    @classmethod
    def joined(cls, hands: list[Self]) -> Self:
        """All these, in the order of their paths, with those that meet as one. Empties `hands`."""
        every = cls._together(hands)
        hands.clear()
        if len(every.points) > _MANY:
            return_freed_memory()
        order = np.lexsort((every.start, every.path))
        paths = run_bounds(every.path[order])
        start, stop = every.start[order], (every.start + every.span)[order] % _ROUND
        behind = np.arange(len(order)) - 1
        behind[paths[:-1]] = paths[1:] - 1
        opens = stop[behind] != start
        # A stretch may run on through the start of its ring, so each path is listed from a break.
        opens[paths[:-1]] |= ~np.logical_or.reduceat(opens, paths[:-1])
        breaks, path = opens.nonzero()[0], groups_of(paths)
        turn = (breaks[breaks.searchsorted(paths[:-1])] - paths[:-1])[path]
        turned = paths[path] + (np.arange(len(path)) - paths[path] + turn) % sizes_of(paths)[path]
        order, opens = order[turned], opens[turned]

        sizes, firsts = sizes_of(every.bounds)[order] - ~np.roll(opens, -1), opens.nonzero()[0]
        return replace(
            every._stretches(order[firsts], every.bounds[order], sizes),
            bounds=bounds_from(np.add.reduceat(sizes, firsts)),
            span=np.add.reduceat(every.span[order], firsts),
            shift=np.maximum.reduceat(every.shift[order], firsts),
            unsmoothed=np.add.reduceat(every.unsmoothed[order], firsts),
        )

    @classmethod
    def _together(cls, hands: list[Self]) -> Self:
        if len(hands) == 1:
            return hands[0]
        names = {each.name for each in fields(cls)} - {"bounds", "ordinates"}
        ordinates = None
        if any(hand.ordinates is not None for hand in hands):
            ordinates = np.concatenate(
                [
                    np.full((len(hand.points), 2), np.nan)
                    if hand.ordinates is None
                    else hand.ordinates
                    for hand in hands
                ]
            )
        return cls(
            bounds=bounds_from(np.concatenate([sizes_of(hand.bounds) for hand in hands])),
            ordinates=ordinates,
            **{name: np.concatenate([getattr(hand, name) for hand in hands]) for name in names},
        )


@dataclass(frozen=True)
class Fragments(Pieces):
    """Stretches that are still to be drawn, or that lie near such."""

    done: Flags  # by edge
    owed: Floats  # by edge: the area that drawing it must add to its ring
    is_pin: Flags  # by point: a drawn stretch was left off there
    whole_span: Ints
    mark: Points  # of the whole path's place, which orders fragments that coincide
    width: Floats
    role: Ints
    row: Ints  # numbered as `path` is
    part: Ints
    dimension: Ints
    is_hole: Flags
    is_ring: Flags

    @classmethod
    def of(cls, subject: Subject, chunk: int) -> "Fragments":
        """The whole paths of a chunk of rows. A point is given an edge, of no length."""
        paths, count, base = subject.paths, len(subject.roles), chunk << 32
        points, ordinates, sizes = paths.points, paths.ordinates, sizes_of(paths.bounds)
        ends = ends_of(paths.bounds).T
        is_closed = np.equal(*points[ends]) & (sizes > 2)
        if ordinates is not None:  # a line whose M jumps there keeps its start
            is_closed &= np.equal(*np.nan_to_num(ordinates[ends])).all(1) | (paths.dimension == 2)
        if (sizes == 1).any():
            index = np.arange(len(points)).repeat(1 + (sizes == 1).repeat(sizes))
            points, sizes = points[index], sizes.clip(2)
            ordinates = None if ordinates is None else ordinates[index]
        span, bounds = np.where(is_closed, _ROUND, _ROUND // 2), bounds_from(sizes)
        return cls(
            points=points,
            bounds=bounds,
            ordinates=ordinates,
            path=base + np.arange(count),
            start=np.zeros(count, np.int64),
            span=span,
            area=subject.areas,
            length=subject.lengths,
            allowance=subject.allowances,
            shift=np.zeros(count),
            unsmoothed=np.zeros(count),
            has_own_network=np.zeros(count, np.bool_),
            done=(subject.roles == LOCK).repeat(sizes),
            owed=np.zeros(len(points)),
            is_pin=np.zeros(len(points), np.bool_),
            whole_span=span,
            mark=points[bounds[:-1]] + OBLIQUE * points[bounds[:-1] + 1],
            width=subject.widths,
            role=subject.roles,
            row=base + paths.row,
            part=base + paths.part,
            dimension=paths.dimension,
            is_hole=paths.is_hole,
            is_ring=paths.is_ring,
        )

    @property
    def raw(self) -> Flags:
        """The edges that are still to be drawn."""
        return ~self.done & opens_edge(self.bounds)

    @property
    def loose_ends(self) -> Flags:
        """The ends, as (fragments, 2), from which the path goes on, or at which a ring is cut."""
        is_cut = self.span < self.whole_span
        inner = np.column_stack([self.start > 0, self.start + self.span < self.whole_span])
        return is_cut[:, None] & (inner | (self.is_ring | (self.whole_span == _ROUND))[:, None])

    def finished(self) -> Pieces:
        return Pieces(*(getattr(self, each.name) for each in fields(Pieces)))
