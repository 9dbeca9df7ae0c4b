"""Fitting the stack of warp layers that takes the start curves to their targets."""

import numpy as np

from nig_gis.core.arrays import (
    NO_POINTS,
    Flags,
    Floats,
    Ints,
    Points,
    Singles,
    bounds_from,
    cross,
    dot,
    norm,
    ranges,
    sizes_of,
)
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import within
from nig_gis.curves.input.paths import CARRY, SMOOTH
from nig_gis.curves.network.anchors import Anchors
from nig_gis.curves.network.network import Network
from nig_gis.curves.shape.spline import Spline, slot_parameters
from nig_gis.warp.layer import WarpLayer, fit_layer, origin_near, through
from nig_gis.warp.stack import Stack

_CLOSE_ENOUGH = 0.018  # tolerances between a curve and its target
_CLOSE_OF_SCALE, _CLOSEST = 0.04, 0.003  # for features far smaller than the tolerance
_SURROUNDINGS = 1.3  # tolerances round a miss, within which other curves are held in place
_SWEEPS = 2
_TRIAL_SPACINGS, _HOPELESS = (1.0, 0.5), 0.12  # and a miss, as a share of the local scale
_LOCAL_SPACINGS = 0.7 * 0.68 ** np.arange(11)  # of one sweep
_COARSEST, _SPACING_OF_MISS = 0.35, 4.0  # a coarser layer is only for a miss this large
_WORTH_A_SWEEP = 0.8  # of its miss: a slot that keeps more through a sweep is left as it is


def train(
    network: Network, target: Spline, spacings: tuple[float, ...]
) -> tuple[Stack, Ints, Points]:
    """Fit layers with these spacings everywhere, then more wherever a curve still misses.

    Returns the layers, the samples a slot that resolve them, and the curves at every half slot.
    """
    start, roles, anchors = network.start, network.borders.role, network.anchors
    # Where arcs meet, a layer is pulled several ways, so it gets a sample close to the junction.
    meeting = ((roles == SMOOTH) & ~network.borders.lone_loops).nonzero()[0]
    ends = np.column_stack([start.bounds[meeting] + 0.25, start.bounds[meeting + 1] - 1.25]).ravel()
    points, goals = start.halves(ends), target.halves(ends)
    sizes = sizes_of(start.bounds)
    pulling: slice | Flags = slice(None)
    if (roles == CARRY).any():
        pulling = np.append((roles != CARRY).repeat(2 * sizes), np.ones(len(ends), np.bool_))
    slots = ranges(start.bounds[:-1], (sizes - 1) * (roles == SMOOTH))
    # Towards the poles a tolerance is many working units, which takes coarser layers first.
    farthest = _misses(points, goals, 2 * slots, 2 * slots + 2, slots, target.knots).max(initial=0)
    while farthest > 0.75 * spacings[0] + 0.5:
        spacings = (1.6 * spacings[0], *spacings)
    layers: list[WarpLayer] = []
    for spacing in spacings if len(slots) else ():
        layers.append(
            anchored_layer(points[pulling], goals[pulling], spacing, len(layers), anchors)
        )
        layers[-1].move(points)

    density = np.full(len(start.knots), 2, np.uint8)
    points, goals = points[: 2 * len(density)], goals[: 2 * len(density)]
    density[ends.astype(np.int64)] = 4
    enough = np.clip(_CLOSE_OF_SCALE * network.scale, _CLOSEST, _CLOSE_ENOUGH)
    astray = slots[
        _misses(points, goals, 2 * slots, 2 * slots + 2, slots, target.knots) > enough[slots]
    ]
    if not len(astray):
        return Stack(tuple(layers), ()), density, points
    slots = slots[
        within(points[2 * slots + 1], np.full(len(slots), _SURROUNDINGS), points[2 * astray + 1])
    ]
    stragglers = _Stragglers(start, target, slots, points, goals, enough)
    del goals
    stack = Stack(tuple(layers), stragglers.chase(layers, anchors, density))
    stack.move_locally(points)
    return stack, density, points


def out_of_reach(
    starts: Points, goals: Points, share: Floats, pulling: Flags, scale: Singles, zero: complex
) -> Flags:
    """Mark the controls that a trial of two layers leaves far from their goals.

    There, curves too close together want to go different ways. Each has come `share` of the way.
    """
    points, goals = (starts + share * (goals - starts))[pulling], goals[pulling]
    missed = np.zeros(len(starts), np.bool_)
    if len(points):
        for level, spacing in enumerate(_TRIAL_SPACINGS):
            anchored_layer(points, goals, spacing, level, Anchors(NO_POINTS, NO_POINTS, zero)).move(
                points
            )
        missed[pulling] = np.abs(goals - points) > _HOPELESS * scale[pulling]
    return missed


@kernel
def _misses(
    points: Points, goals: Points, starts: Ints, stops: Ints, slots: Ints, knots: Points
) -> Floats:
    """By slot, from its samples. Missing along the target matters less than missing across it."""
    misses = np.zeros(len(slots))
    for at in range(len(slots)):
        chord = knots[slots[at] + 1] - knots[slots[at]]
        for sample in range(starts[at], stops[at]):
            miss = goals[sample] - points[sample]
            misses[at] = max(misses[at], abs(cross(chord, miss)) + 0.25 * abs(dot(chord, miss)))
        misses[at] /= norm(chord) + 1e-300
    return misses


def anchored_layer(
    points: Points, goals: Points, spacing: float, level: int, anchors: Anchors
) -> WarpLayer:
    # Each layer's grid is shifted, so that no place is always at a seam or between nodes.
    origin = origin_near(anchors.zero, spacing) - spacing * (level + 1) * (13.37 + 29.61j)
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
        self,
        start: Spline,
        target: Spline,
        slots: Ints,
        halves: Points,
        goals: Points,
        enough: Singles,
    ) -> None:
        self.start, self.target, self.slots = start, target, slots
        self.enough = enough  # by slot of the whole network
        self.bounds: Ints = 2 * np.arange(len(slots) + 1)
        self.points, self.goals = (each.reshape(-1, 2)[slots].ravel() for each in (halves, goals))
        self.lengths = np.abs(start.knots[slots + 1] - start.knots[slots])
        self.finest = self.lengths * np.maximum(start.rounding[slots], 0.2) / 5

    def chase(
        self, broad: list[WarpLayer], anchors: Anchors, density: Ints
    ) -> tuple[WarpLayer, ...]:
        """Sweep from coarse layers to fine ones. What a place gets depends on its own misses."""
        layers: list[WarpLayer] = []
        before = np.full(len(self.slots), np.inf)
        for sweep in range(_SWEEPS):
            miss = self._misses()
            self.enough[self.slots[miss > _WORTH_A_SWEEP * before]] = np.inf
            if not (astray := miss > self.enough[self.slots]).any():
                break
            self._keep(kept := self._around(astray, 1.2))
            anchors, before = anchors.near(self.points, 3.0), np.where(astray, miss, np.inf)[kept]
            for level, spacing in enumerate(
                _LOCAL_SPACINGS.tolist(), 3 + len(_LOCAL_SPACINGS) * sweep
            ):
                miss = self._misses()
                wanting = (miss > self.enough[self.slots]) & (spacing > self.finest)
                if not wanting.any():
                    break
                if not (
                    wanting := wanting & (spacing < (_SPACING_OF_MISS * miss).clip(_COARSEST))
                ).any():
                    continue
                chosen = self._around(wanting, 3 * spacing)
                self._resolve(chosen, spacing, [*broad, *layers])
                own = chosen.repeat(sizes_of(self.bounds))
                density[self.slots] = np.maximum(density[self.slots], sizes_of(self.bounds))
                locks = anchors.near(self.points[own], 4 * spacing)
                layers.append(
                    anchored_layer(self.points[own], self.goals[own], spacing, level, locks)
                )
                layers[-1].move(self.points)
        return tuple(layers)

    def _misses(self) -> Floats:
        return _misses(
            self.points,
            self.goals,
            self.bounds[:-1],
            self.bounds[1:],
            self.slots,
            self.target.knots,
        )

    def _around(self, chosen: Flags, reach: float) -> Flags:
        middles = self.points[(self.bounds[:-1] + self.bounds[1:]) // 2]
        return within(middles, self.lengths + reach, middles[chosen])

    def _keep(self, kept: Flags) -> None:
        sizes = sizes_of(self.bounds)
        own = kept.repeat(sizes)
        self.points = self.points[own]
        self.goals = self.goals[own]
        self.bounds = bounds_from(sizes[kept])
        self.slots = self.slots[kept]
        self.lengths = self.lengths[kept]
        self.finest = self.finest[kept]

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
        points[~new] = self.points[~denser.repeat(sizes)]
        goals[~new] = self.goals[~denser.repeat(sizes)]
        points[new] = through(layers, self.start.at(parameters))
        goals[new] = self.target.at(parameters)
        self.points, self.goals, self.bounds = points, goals, bounds_from(counts)
