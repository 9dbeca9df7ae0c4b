"""Fitting the stack of warp layers that takes the start curves to their targets."""

from dataclasses import dataclass

import numpy as np

from nig_gis.curves.arrays import (
    NO_POINTS,
    Flags,
    Floats,
    Ints,
    Points,
    as_xy,
    bounds_from,
    groups_of,
    sizes_of,
)
from nig_gis.curves.borders import Borders
from nig_gis.curves.neighbours import within
from nig_gis.curves.paths import LOCK
from nig_gis.curves.ruler import Ruler
from nig_gis.curves.spline import Spline
from nig_gis.curves.stack import Stack
from nig_gis.curves.warp import WarpLayer, fit_layer, through

_CLOSE_ENOUGH = 0.014  # tolerances between a curve and its target
_SWEEPS = 4
_FINEST, _SHRINKAGE = 1 / 70, 0.68  # of the spacing within a sweep


@dataclass(frozen=True)
class Anchors:
    """What no layer may move: the slots of locked arcs, and the fixed junctions."""

    starts: Points
    stops: Points

    @classmethod
    def of(cls, start: Spline, borders: Borders, ruler: Ruler) -> "Anchors":
        fixed = ruler.to_working(borders.homes[borders.fixed])
        slots = (borders.role == LOCK).repeat(sizes_of(start.bounds))
        slots[start.bounds[1:] - 1] = False
        at = slots.nonzero()[0]
        starts = np.concatenate([start.knots[at], start.controls[at], fixed])
        return cls(starts, np.concatenate([start.controls[at], start.knots[at + 1], fixed]))

    def near(self, points: Points, reach: float) -> "Anchors":
        chosen = within(self.starts, np.abs(self.stops - self.starts) + reach, points)
        return Anchors(self.starts[chosen], self.stops[chosen])

    def points(self, spacing: float) -> Points:
        """Points that come within a quarter of `spacing` of every anchor."""
        if not len(self.starts):
            return NO_POINTS
        steps = self.stops - self.starts
        bounds = bounds_from((np.abs(steps) * (2.02 / spacing)).astype(np.int64) + 1)
        own = groups_of(bounds)
        return self.starts[own] + steps[own] * (
            (np.arange(len(own)) - bounds[own] + 0.5) / sizes_of(bounds)[own]
        )


def slot_parameters(slots: Ints, counts: Ints) -> Floats:
    """`counts` evenly spaced parameters in each of the slots."""
    bounds = bounds_from(counts)
    return slots.repeat(counts) + (
        np.arange(bounds[-1]) - bounds[:-1].repeat(counts)
    ) / counts.repeat(counts)


def train(
    start: Spline, target: Spline, smooth: Flags, anchors: Anchors, spacings: tuple[float, ...]
) -> tuple[Stack, Ints, Points]:
    """Fit layers with these spacings everywhere, then more wherever a curve still misses.

    Returns the layers, the samples a slot that resolve them, and the curves at every half slot.
    """
    halves = np.arange(2 * len(start.knots)) / 2
    points, goals = start.at(halves), target.at(halves)
    pulls = smooth.repeat(sizes_of(start.bounds))
    pulling = slice(None) if smooth.all() else pulls.repeat(2)
    # Towards the poles a tolerance is many working units, which takes coarser layers first.
    farthest = np.abs(as_xy(goals[pulling] - points[pulling])).max(initial=0)
    while farthest > 0.75 * spacings[0] + 0.5:
        spacings = (1.6 * spacings[0], *spacings)
    layers: list[WarpLayer] = []
    for spacing in spacings if smooth.any() else ():
        layers.append(
            anchored_layer(points[pulling], goals[pulling], spacing, len(layers), anchors)
        )
        layers[-1].move(points)

    pulls[start.bounds[1:] - 1] = False
    density = np.full(len(pulls), 2, np.uint8)
    stragglers = _Stragglers(start, target, pulls.nonzero()[0], points, goals)
    local = stragglers.chase(layers, anchors, density)
    Stack((), local).move(points)
    return Stack(tuple(layers), local), density, points


def anchored_layer(
    points: Points, goals: Points, spacing: float, level: int, anchors: Anchors
) -> WarpLayer:
    # Each layer's grid is shifted, so that no place is always at a seam or between nodes.
    origin = spacing * complex(-13.37 * (level + 1), -29.61 * (level + 1))
    return fit_layer(
        points,
        goals,
        spacing,
        origin=origin,
        locked=anchors.points(spacing),
        bound=0.42,
        ridge=0.02,
    )


class _Stragglers:
    """The slots that miss their targets, and those around them, with samples of both curves."""

    def __init__(
        self, start: Spline, target: Spline, slots: Ints, halves: Points, goals: Points
    ) -> None:
        self.start, self.target, self.slots = start, target, slots
        self.bounds = 2 * np.arange(len(slots) + 1)
        self.points, self.goals = (each.reshape(-1, 2)[slots].ravel() for each in (halves, goals))
        chords = target.knots[slots + 1] - target.knots[slots]
        self.lengths = np.abs(start.knots[slots + 1] - start.knots[slots])
        self.across = chords.conjugate() / (np.abs(chords) + 1e-300)
        self.finest = self.lengths * np.maximum(start.rounding[slots], 0.2) / 5

    def chase(
        self, broad: list[WarpLayer], anchors: Anchors, density: Ints
    ) -> tuple[WarpLayer, ...]:
        """Sweep from coarse layers to fine ones, for as long as that helps."""
        layers: list[WarpLayer] = []
        before = np.inf
        for _ in range(_SWEEPS):
            miss = self._misses()
            total = miss[miss > _CLOSE_ENOUGH].sum()
            if not 0 < total < 0.8 * before:
                break
            self._keep(self._around(miss > _CLOSE_ENOUGH, 1.2))
            anchors, before = anchors.near(self.points, 3.0), total
            spacing = float(np.clip(2 * miss.max(), 0.35, 0.7))
            while spacing > _FINEST:
                miss = self._misses()
                wanting = (miss > _CLOSE_ENOUGH) & (spacing > self.finest)
                if not wanting.any():
                    break
                chosen = self._around(wanting, 3 * spacing)
                self._resolve(chosen, spacing, [*broad, *layers])
                own = chosen.repeat(sizes_of(self.bounds))
                density[self.slots] = sizes_of(self.bounds)
                locks = anchors.near(self.points[own], 4 * spacing)
                layers.append(
                    anchored_layer(
                        self.points[own], self.goals[own], spacing, len(broad) + len(layers), locks
                    )
                )
                layers[-1].move(self.points)
                spacing *= _SHRINKAGE
        return tuple(layers)

    def _misses(self) -> Floats:
        """By slot. Missing along the target matters less than missing across it."""
        miss = (self.goals - self.points) * self.across.repeat(sizes_of(self.bounds))
        return (
            np.maximum.reduceat(np.abs(miss.imag) + 0.25 * np.abs(miss.real), self.bounds[:-1])
            if len(miss)
            else np.empty(0)
        )

    def _around(self, chosen: Flags, reach: float) -> Flags:
        middles = self.points[(self.bounds[:-1] + self.bounds[1:]) // 2]
        return within(middles, self.lengths + reach, middles[chosen])

    def _keep(self, kept: Flags) -> None:
        sizes = sizes_of(self.bounds)
        own = kept.repeat(sizes)
        self.points, self.goals, self.bounds = (
            self.points[own],
            self.goals[own],
            bounds_from(sizes[kept]),
        )
        self.slots, self.lengths, self.across, self.finest = (
            each[kept] for each in (self.slots, self.lengths, self.across, self.finest)
        )

    def _resolve(self, chosen: Flags, spacing: float, layers: list[WarpLayer]) -> None:
        """Sample the chosen slots at least once a cell."""
        sizes = sizes_of(self.bounds)
        needed = 2 ** np.ceil(np.log2(self.lengths / spacing + 1e-9)).clip(1, 4).astype(np.int64)
        denser = chosen & (needed > sizes)
        if not denser.any():
            return
        counts = np.where(denser, needed, sizes)
        parameters, new = slot_parameters(self.slots[denser], counts[denser]), denser.repeat(counts)
        points, goals = np.empty((2, len(new)), np.complex128)
        points[~new], goals[~new] = (
            self.points[~denser.repeat(sizes)],
            self.goals[~denser.repeat(sizes)],
        )
        points[new], goals[new] = (
            through(layers, self.start.at(parameters)),
            self.target.at(parameters),
        )
        self.points, self.goals, self.bounds = points, goals, bounds_from(counts)
