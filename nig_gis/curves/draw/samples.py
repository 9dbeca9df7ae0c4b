"""Points on the curves, dense enough that the polyline through them shows every bend."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    Singles,
    bounds_from,
    dot,
    norm,
    ranges,
    sizes_of,
    stretched,
)
from nig_gis.core.kernels import helper, kernel, over_groups
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.input.ruler import Scales
from nig_gis.curves.network.network import Network
from nig_gis.curves.shape.spline import slot_parameters

_ROUNDS = 9  # of halving: more follow sharper bends, with more samples
_SHORTEST = 2e-5  # tolerances: a bend this small is left as it is


@dataclass(frozen=True)
class Fineness:
    """What the edges of a drawing may do. Lengths are in tolerances."""

    sag: float  # from the curve
    longest: float = np.inf
    turn: float = np.radians(26)  # at a vertex
    slack: float = 1.0  # how many times that sag they may have, where the promises allow it


DEFAULT_FINENESS = Fineness(sag=0.0165)


@dataclass(frozen=True)
class Samples:
    parameters: Floats  # rising
    points: Points
    bounds: Ints  # of each arc

    @classmethod
    def of(
        cls,
        network: Network,
        arcs: Ints,
        fineness: Fineness,
        leeway: Singles,
        required: Floats,
        halves: Points | None,
    ) -> "Samples":
        """Sample these arcs, at the `required` parameters too.

        `halves` are the points of all curves at every half slot, if they are already known.
        """
        first, counts = network.start.bounds[arcs], sizes_of(network.start.bounds)[arcs]
        index = ranges(2 * first, 2 * counts - 1)
        parameters = index * 0.5
        samples = cls(
            parameters,
            network.at(parameters) if halves is None else halves[index],
            bounds_from(2 * counts - 1),
        )
        slots = ranges(first, counts)
        dense = slots[network.density[slots] > 2]
        if len(dense) or len(required):
            between = slot_parameters(dense, network.density[dense].astype(np.int64))
            between = np.union1d(between, required) if len(required) else between
            between = between[2 * between != np.floor(2 * between)]
            samples = samples.joined(between, network.at(between))
        return samples.joined(
            *samples._finer(
                network, fineness, leeway, network.borders.role[arcs] == SMOOTH, _ROUNDS
            )
        )

    @classmethod
    def chained(cls, pieces: list["Samples"]) -> "Samples":
        if len(pieces) == 1:
            return pieces[0]
        sizes = np.concatenate([sizes_of(piece.bounds) for piece in pieces])
        return cls(
            np.concatenate([piece.parameters for piece in pieces]),
            np.concatenate([piece.points for piece in pieces]),
            bounds_from(sizes),
        )

    def arcs_of(self, samples: Ints) -> Ints:
        return self.bounds.searchsorted(samples, "right") - 1

    def replaced(self, arcs: Ints, new: "Samples") -> "Samples":
        """These samples, with those of some arcs swapped for `new` ones."""
        starts, sizes = self.bounds[:-1].copy(), sizes_of(self.bounds)
        starts[arcs], sizes[arcs] = len(self.points) + new.bounds[:-1], sizes_of(new.bounds)
        both, index = Samples.chained([self, new]), ranges(starts, sizes)
        return Samples(both.parameters[index], both.points[index], bounds_from(sizes))

    def joined(self, parameters: Floats, points: Points) -> "Samples":
        """These samples and more, whose parameters rise and lie strictly inside arcs."""
        if not len(parameters):
            return self
        merged = Samples(
            np.empty(len(self.points) + len(points)),
            np.empty(len(self.points) + len(points), np.complex128),
            self.bounds.copy(),
        )
        _merge(
            self.parameters,
            self.points,
            parameters,
            points,
            merged.parameters,
            merged.points,
            merged.bounds,
        )
        return merged

    def _finer(
        self, network: Network, fineness: Fineness, leeway: Singles, bends: Flags, rounds: int
    ) -> tuple[Floats, Points]:
        """The samples to add. Each round looks only at the stretches that the last one changed."""
        coarse = np.zeros(len(self.points), np.bool_)
        limits = (network.ruler.aspect, fineness.sag, fineness.longest, np.cos(fineness.turn))
        arrays = (self.parameters, self.points, self.bounds, bends, network.scales, leeway)
        over_groups(_mark_coarse, self.bounds, *arrays, *limits, coarse)
        intervals = coarse.nonzero()[0]
        if not len(intervals):
            return self.parameters[:0], self.points[:0]
        parameters = (self.parameters[intervals] + self.parameters[intervals + 1]) / 2
        points = network.at(parameters)
        if rounds == 1:
            return parameters, points
        near, bounds, arc = _stretches(intervals, self.bounds)
        stretches = Samples(self.parameters[near], self.points[near], bounds).joined(
            parameters, points
        )
        more = stretches._finer(network, fineness, leeway, bends[arc], rounds - 1)
        both = Samples(parameters, points, bounds[:1]).joined(*more)
        return both.parameters, both.points


@helper
def sag_at(sag: float, leeway: float) -> float:
    """Small features, slivers and crowded places are drawn more finely."""
    return min(sag, max(0.04 * leeway, 2e-5))


@kernel
def _merge(
    parameters: Floats,
    points: Points,
    more: Floats,
    more_points: Points,
    merged: Floats,
    merged_points: Points,
    bounds: Ints,
) -> None:
    """Merge two rising lists. `bounds` go from the first list's places to the merged one's."""
    added, arc = 0, 0
    for at in range(len(parameters) + 1):
        while added < len(more) and (at == len(parameters) or more[added] < parameters[at]):
            merged[at + added], merged_points[at + added] = more[added], more_points[added]
            added += 1
        if arc < len(bounds) and bounds[arc] == at:
            bounds[arc] += added
            arc += 1
        if at < len(parameters):
            merged[at + added], merged_points[at + added] = parameters[at], points[at]


@kernel
def _stretches(intervals: Ints, bounds: Ints) -> tuple[Ints, Ints, Ints]:
    """The samples in and beside these intervals, as runs, with the runs' bounds and arcs."""
    near = np.empty(4 * len(intervals), np.int64)
    starts, arcs = np.empty(len(intervals) + 1, np.int64), np.empty(len(intervals), np.int64)
    count = runs = arc = 0
    for interval in intervals:
        while bounds[arc + 1] <= interval:
            arc += 1
        first = max(interval - 1, bounds[arc])
        if runs and arcs[runs - 1] == arc and near[count - 1] + 1 >= first:
            first = near[count - 1] + 1
        else:
            starts[runs], arcs[runs] = count, arc
            runs += 1
        for sample in range(first, min(interval + 3, bounds[arc + 1])):
            near[count] = sample
            count += 1
    starts[runs] = count
    return near[:count], starts[: runs + 1], arcs[:runs]


@kernel
def _mark_coarse(
    first_arc: int,
    last_arc: int,
    parameters: Floats,
    points: Points,
    bounds: Ints,
    bends: Flags,
    scales: Scales,
    leeway: Singles,
    aspect: complex,
    sag: float,
    longest: float,
    least_cosine: float,
    coarse: Flags,
) -> None:
    for arc in range(first_arc, last_arc):
        if not bends[arc]:
            continue
        before, before_length = 0j, 0.0
        for at in range(bounds[arc], bounds[arc + 1] - 1):
            edge = stretched(points[at + 1] - points[at], scales[int(parameters[at])])
            length = norm(edge)
            coarse[at] |= length > longest
            if min(length, before_length) > 0 and max(length, before_length) > _SHORTEST:
                cosine = dot(edge, before) / (length * before_length)
                # An arc of length l that turns by θ sags by l·θ/8, and θ² is about 2 − 2·cos θ.
                sagging = (2 - 2 * cosine) / (
                    4 * sag_at(sag, leeway[int(parameters[at])]) * (length + before_length)
                ) ** 2
                one = stretched(points[at] - points[at - 1], aspect)
                other = stretched(points[at + 1] - points[at], aspect)
                plain = dot(one, other)  # as a map in degrees shows it
                sharp = cosine < least_cosine or plain * abs(plain) < least_cosine**2 * dot(
                    one, one
                ) * dot(other, other)
                coarse[at] |= (sharp & (length > 0.4 * before_length)) | (sagging * length**4 > 1)
                coarse[at - 1] |= (sharp & (before_length > 0.4 * length)) | (
                    sagging * before_length**4 > 1
                )
            before, before_length = edge, length
