"""Points on the curves, dense enough that the polyline through them shows every bend."""

from dataclasses import dataclass

import numpy as np

from nig_gis.curves.arrays import Flags, Floats, Ints, Points, dot, norm, stretched
from nig_gis.curves.network import Network
from nig_gis.curves.paths import SMOOTH
from nig_gis.curves.ruler import Scales
from nig_gis.curves.training import slot_parameters
from nig_gis.kernels import kernel, over_ranges

_ROUNDS = 9


@dataclass(frozen=True)
class Fineness:
    """What the edges of a drawing may do. Lengths are in tolerances."""

    sag: float  # from the curve
    longest: float = np.inf
    turn: float = np.radians(26)  # at a vertex


DEFAULT_FINENESS = Fineness(sag=0.017)


@dataclass(frozen=True)
class Samples:
    parameters: Floats  # rising
    points: Points
    bounds: Ints  # of each arc

    @classmethod
    def of(cls, network: Network, fineness: Fineness, halves: Points | None = None) -> "Samples":
        """Sample the curves; `halves` are their points at every half slot, if already known."""
        slots = network.start.bounds
        parameters = np.arange(2 * slots[-1]) / 2
        own = np.ones(len(parameters), np.bool_)
        own[2 * slots[1:] - 1] = False
        parameters = parameters[own]
        points = network.at(parameters) if halves is None else halves[own]
        samples = cls(parameters, points, 2 * slots - np.arange(len(slots)))
        if len(dense := (network.density > 2).nonzero()[0]):
            between = slot_parameters(dense, network.density[dense].astype(np.int64))
            between = between[between % 0.5 > 0]
            samples = samples.joined(between, network.at(between))
        bends = network.borders.role == SMOOTH
        return samples.joined(*samples._finer(network, fineness, bends, _ROUNDS))

    def joined(self, parameters: Floats, points: Points) -> "Samples":
        """These samples and more, whose parameters rise and lie strictly inside arcs."""
        if not len(parameters):
            return self
        at = self.parameters.searchsorted(parameters)
        old = np.ones(len(self.parameters) + len(at), np.bool_)
        new = at + np.arange(len(at))
        old[new] = False
        all_parameters, all_points = np.empty(len(old)), np.empty(len(old), np.complex128)
        all_parameters[old], all_parameters[new] = self.parameters, parameters
        all_points[old], all_points[new] = self.points, points
        return Samples(
            all_parameters, all_points, self.bounds + at.searchsorted(self.bounds, "left")
        )

    def middles(self, network: Network, intervals: Ints) -> tuple[Floats, Points]:
        """A sample in the middle of the intervals after these samples."""
        parameters = (self.parameters[intervals] + self.parameters[intervals + 1]) / 2
        return parameters, network.at(parameters)

    def _finer(
        self, network: Network, fineness: Fineness, bends: Flags, rounds: int
    ) -> tuple[Floats, Points]:
        """The samples to add. Each round looks only at the stretches that the last one changed."""
        coarse = np.zeros(len(self.points), np.bool_)
        limits = (fineness.sag, fineness.longest, np.cos(fineness.turn))
        arrays = (self.parameters, self.points, self.bounds, bends, network.scales)
        over_ranges(_mark_coarse, len(bends), *arrays, *limits, coarse, grain=4096)
        intervals = coarse.nonzero()[0]
        parameters, points = self.middles(network, intervals)
        if not len(intervals) or rounds == 1:
            return parameters, points
        arc = self.bounds.searchsorted(intervals, "right") - 1
        near = (intervals[:, None] + np.arange(-1, 3)).clip(
            self.bounds[arc, None], self.bounds[arc + 1, None] - 1
        )
        coarse[near] = True
        near = coarse.nonzero()[0]
        arc = self.bounds.searchsorted(near, "right") - 1
        opens = np.append(True, (np.diff(near) > 1) | (np.diff(arc) > 0)).nonzero()[0]
        stretches = Samples(self.parameters[near], self.points[near], np.append(opens, len(near)))
        more = stretches.joined(parameters, points)._finer(
            network, fineness, bends[arc[opens]], rounds - 1
        )
        both = Samples(parameters, points, np.zeros(1, np.int64)).joined(*more)
        return both.parameters, both.points


@kernel
def _mark_coarse(
    first_arc: int,
    last_arc: int,
    parameters: Floats,
    points: Points,
    bounds: Ints,
    bends: Flags,
    scales: Scales,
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
            if length > 0 and before_length > 0:
                cosine = dot(edge, before) / (length * before_length)
                # An arc of length l that turns by θ sags by l·θ/8, and θ² is about 2 − 2·cos θ.
                sagging = (2 - 2 * cosine) / (4 * sag * (length + before_length)) ** 2
                sharp = cosine < least_cosine
                coarse[at] |= (sharp & (length > 0.4 * before_length)) | (sagging * length**4 > 1)
                coarse[at - 1] |= (sharp & (before_length > 0.4 * length)) | (
                    sagging * before_length**4 > 1
                )
            before, before_length = edge, length
