"""Which side of every arc a place lies on, as one hash.

Each arc has a weight, and the hash sums those that a ray from the place crosses, signed by their
direction. It changes when an arc passes over the place, and only then.
"""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Floats, Ints, Points, count_below, cross, ends_of
from nig_gis.core.kernels import kernel, over_ranges


@dataclass(frozen=True)
class Sides:
    """Some places, and how they lay among the arcs as first drawn."""

    own: Ints  # by place: the piece that it belongs to and that is ignored, or a negative number
    places: Points
    tips: Points  # where each of the weights' open ends lay
    sums: Ints

    @classmethod
    def of(
        cls, weights: "Weights", points: Points, bounds: Ints, own: Ints, places: Points
    ) -> "Sides":
        return cls(
            own, places, weights.tips(points, bounds), weights.ray_sums(points, bounds, own, places)
        )

    def changes(self, weights: "Weights", points: Points, bounds: Ints, places: Points) -> Ints:
        """By place, now at `places`: the summed weights of the arcs that have passed over it."""
        sums = weights.ray_sums(points, bounds, self.own, places)
        tips = weights.tips(points, bounds)
        if len(tips):
            order = self.places.imag.argsort()
            slack = np.abs((places - self.places).imag).max()
            arrays = (self.own, self.places, places, order, self.places.imag[order], slack)
            _discount_tips(
                self.tips,
                tips,
                weights.charge,
                weights.piece[weights.open_ends >> 1],
                *arrays,
                sums,
            )
        return sums - self.sums


@dataclass(frozen=True)
class Weights:
    weight: Ints  # by arc
    piece: Ints  # by arc: the first arc of its connected piece
    open_ends: Ints  # an arc end at each junction where the weights do not cancel, as on a line
    charge: Ints  # at each of those: the weight that arrives, less that which leaves

    @classmethod
    def of(cls, weight: Ints, piece: Ints, junction: Ints) -> "Weights":
        charge, end = np.zeros((2, junction.max() + 1), np.int64)
        np.add.at(charge, junction, weight[:, None] * np.array([-1, 1]))
        counted = (weight != 0).repeat(2).nonzero()[0]
        end[junction.ravel()[counted]] = counted
        return cls(weight, piece, end[charge != 0], charge[charge != 0])

    def tips(self, points: Points, bounds: Ints) -> Points:
        return points[ends_of(bounds).ravel()[self.open_ends]]

    def ray_sums(self, points: Points, bounds: Ints, own: Ints, places: Points) -> Ints:
        order, sums, arcs = places.imag.argsort(), np.empty(len(places), np.int64), len(self.piece)
        arrays = (points, bounds, self.piece, self.weight, own[order], places[order])
        sums[order] = sum(over_ranges(_ray_sums, arcs, *arrays, grain=max(arcs // 4, 2048)))
        return sums


def hashes(numbers: Ints) -> Ints:
    mixed = (numbers + 1) * 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x1851F42D4C957F2D


@kernel
def _discount_tips(
    before: Points,
    after: Points,
    charge: Ints,
    piece: Ints,
    own: Ints,
    old_places: Points,
    places: Points,
    order: Ints,
    heights: Floats,
    slack: float,
    sums: Ints,
) -> None:
    """Take back what the sums gained when the end of a line passed through a ray."""
    for tip in range(len(before)):
        low, high = min(before[tip].imag, after[tip].imag), max(before[tip].imag, after[tip].imag)
        for rank in range(count_below(heights, low - 2 * slack), len(order)):
            if heights[rank] > high + 2 * slack:
                break
            place = order[rank]
            was_above = before[tip].imag > heights[rank]
            is_above = after[tip].imag > places[place].imag
            if was_above != is_above and own[place] != piece[tip]:
                way = 1 if is_above else -1
                turn = cross(before[tip] - old_places[place], after[tip] - places[place])
                sums[place] -= way * charge[tip] * (way * turn > 0)


@kernel
def _ray_sums(
    start: int,
    stop: int,
    points: Points,
    bounds: Ints,
    piece: Ints,
    weight: Ints,
    probes: Ints,
    places: Points,
) -> Ints:
    sums = np.zeros(len(probes), np.int64)
    for arc in range(start, stop):
        if weight[arc] == 0:
            continue
        below = count_below(places.imag, points[bounds[arc]].imag)  # than the current vertex
        for at in range(bounds[arc], bounds[arc + 1] - 1):
            a, b = points[at], points[at + 1]
            while below < len(probes) and places[below].imag < b.imag:
                crossed = (cross(b - a, places[below] - a) > 0) & (probes[below] != piece[arc])
                sums[below] += weight[arc] * crossed
                below += 1
            while below > 0 and places[below - 1].imag >= b.imag:
                below -= 1
                crossed = (cross(b - a, places[below] - a) < 0) & (probes[below] != piece[arc])
                sums[below] -= weight[arc] * crossed
    return sums
