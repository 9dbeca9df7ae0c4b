"""Fitting the stack of warp layers that takes the start curves to their targets."""

from dataclasses import dataclass

import numpy as np

from nig_gis.curves.arrays import (
    NO_POINTS,
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    groups_of,
    sizes_of,
)
from nig_gis.curves.borders import Borders
from nig_gis.curves.neighbours import within
from nig_gis.curves.paths import LOCK
from nig_gis.curves.ruler import Ruler
from nig_gis.curves.spline import Spline
from nig_gis.curves.warp import WarpLayer, fit_layer, through

_CLOSE_ENOUGH = 0.012  # tolerances between a curve and its target
_FINEST = 1 / 70
_MOST_SAMPLES = 16  # a slot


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


def grid_origin(level: int, spacing: float) -> complex:
    """Shift each layer's grid, so that no place is always at a seam or between nodes."""
    return spacing * complex(-13.37 * (level + 1), -29.61 * (level + 1))


def slot_parameters(slots: Ints, counts: Ints) -> Floats:
    """`counts` evenly spaced parameters in each of the slots."""
    bounds = bounds_from(counts)
    return slots.repeat(counts) + (
        np.arange(bounds[-1]) - bounds[:-1].repeat(counts)
    ) / counts.repeat(counts)


def train(
    start: Spline, target: Spline, smooth: Flags, anchors: Anchors, spacings: tuple[float, ...]
) -> tuple[list[WarpLayer], Ints, Points]:
    """Fit layers with these spacings everywhere, then finer ones where a curve still misses.

    Returns the layers, the samples a slot that resolve them, and the curves at every half slot.
    """
    slots = len(start.knots)
    halves = np.arange(2 * slots) / 2
    points, goals = start.at(halves), target.at(halves)
    sizes = sizes_of(start.bounds)
    pulls = smooth.repeat(sizes)
    pulling = slice(None) if smooth.all() else pulls.repeat(2)
    layers: list[WarpLayer] = []
    density = np.full(slots, 2, np.uint8)

    def add(samples: Points, wanted: Points, spacing: float, locks: Anchors) -> None:
        origin = grid_origin(len(layers), spacing)
        layers.append(
            fit_layer(
                samples, wanted, spacing, origin=origin, locked=locks.points(spacing), bound=0.42
            )
        )
        layers[-1].move(points)

    if not smooth.any():
        return layers, density, points
    for spacing in spacings:
        add(points[pulling], goals[pulling], spacing, anchors)

    pulls[start.bounds[1:] - 1] = False
    open_slots = pulls.nonzero()[0]
    while (spacing := spacing * 0.7) > _FINEST:
        here = np.column_stack([2 * open_slots, 2 * open_slots + 1, 2 * open_slots + 2])
        miss = np.abs(goals[here] - points[here]).max(axis=1)
        length = np.abs(start.knots[open_slots + 1] - start.knots[open_slots])
        finest = length * np.maximum(start.rounding[open_slots], 0.2) / 4
        wanting = (miss > _CLOSE_ENOUGH) & (spacing > finest)
        if not wanting.any():
            break
        centres = points[2 * open_slots[wanting] + 1]
        near = within(points[2 * open_slots + 1], 2 * length + 6 * spacing, centres)
        open_slots, length = open_slots[near], length[near]
        counts = 2 ** np.ceil(np.log2(length / spacing + 1e-9)).clip(1, 4).astype(np.int64)
        density[open_slots] = counts
        parameters = slot_parameters(open_slots, counts)
        samples = through(layers, start.at(parameters))
        add(
            samples,
            target.at(parameters),
            spacing,
            anchors.near(points[2 * open_slots + 1], 1 + 4 * spacing),
        )
    return layers, density, points
