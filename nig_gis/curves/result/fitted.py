"""A network together with the graph that it was fitted to, and its drawing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    NO_POINTS,
    Flags,
    Floats,
    Ints,
    Points,
    Singles,
    bounds_from,
    opens_edge,
    ranges,
    sizes_of,
)
from nig_gis.core.caching import cached_property
from nig_gis.core.errors import InputError
from nig_gis.core.neighbours import within
from nig_gis.curves.draw.export import Drawing, Export, Held
from nig_gis.curves.draw.ordinates import drawn_ordinates
from nig_gis.curves.draw.samples import Fineness
from nig_gis.curves.graph.areas import ring_areas
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.graph.shifts import shifts
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.network.anchors import Anchors
from nig_gis.curves.network.network import Network

_LARGEST_SHIFT = 0.985  # tolerances, at vertices and edge middles
_SLACK_KEPT = 0.25  # at each fault


class UnfitError(InputError):
    """No curves were found that keep every promise."""


def refusal(place: complex) -> UnfitError:
    return UnfitError(
        f"The layer cannot be smoothed near ({place.real}, {place.imag}) without breaking its"
        " topology, areas or tolerance: mend it there, or lock it."
    )


@dataclass(frozen=True)
class Fitted:
    graph: Graph
    network: Network
    drawing: Drawing

    @classmethod
    def drawn(cls, export: Export) -> tuple["Fitted", Points]:
        """The finished export, and the places in the working plane where it breaks a promise."""
        drawing, faults = export.finish()
        fitted = cls(export.graph, export.network, drawing)
        subject = fitted.subject
        if not len(faults) and not export.network.noise:
            faults = subject.working[fitted.wrong_areas.repeat(sizes_of(subject.paths.bounds))]
        return fitted, np.append(faults, subject.heeded(fitted.strays()))

    def strays(self) -> Points:
        """The places in the working plane where the drawing lies too far off, or widens a gap."""
        if self.network.noise:  # a variant promises only the map
            return NO_POINTS
        drawing, (moved, _, too_far) = self.drawing, self.measures
        widened = self.graph.gaps.widened(drawing.points, drawing.bounds, moved.max())
        return np.append(too_far, widened)

    @property
    def subject(self) -> Subject:
        return self.graph.subject

    def redrawn(
        self, fineness: Fineness, vary: Callable[[Anchors], Network] | None = None
    ) -> "Fitted":
        """Draw the curves anew, or a variant that `vary` makes without moving the anchors.

        Where that would break a promise the slack is taken in, and failing that the arcs stay as
        they are drawn here.
        """
        sizes, ruler = sizes_of(self.drawing.bounds), self.subject.ruler
        working = ruler.to_working(self.drawing.points)
        places = self.network.start.at(self.drawing.parameters)
        held, reach = np.zeros(len(sizes), np.bool_), 0.25
        slack, radius = np.full_like(self.network.scale, fineness.slack), 0.75
        while True:
            edges = ranges(self.drawing.bounds[:-1][held], sizes[held] - 1)
            anchors = self.network.anchors.plus(working[edges], working[edges + 1])
            network, copied = vary(anchors) if vary else self.network, Held(held, self.drawing)
            fitted, faults = Fitted.drawn(
                Export(
                    self.graph, network, fineness, held=copied if held.any() else None, slack=slack
                )
            )
            if not len(faults):
                return fitted
            if self._took_in(slack, faults, radius := 2 * radius):
                continue
            if held.all():
                raise self.refusal(faults)
            count = held.sum()
            while held.sum() == count:
                reach *= 2
                radii = reach + np.abs(np.diff(places, append=places[-1])) * opens_edge(
                    self.drawing.bounds
                )
                held |= np.logical_or.reduceat(
                    within(places, radii, faults), self.drawing.bounds[:-1]
                )

    def _took_in(self, slack: Singles, faults: Points, radius: float) -> bool:
        """Lessen each slot's slack near the faults, and say whether any was left there."""
        loose = (slack > 1).nonzero()[0]
        places = self.network.start.at(loose.astype(np.float64))
        near = loose[within(places, np.full(len(loose), radius), faults)]
        slack[near] = np.maximum(slack[near] * _SLACK_KEPT, 1)
        return len(near) > 0

    def refusal(self, faults: Points) -> InputError:
        return refusal(self.subject.ruler.to_layer(faults[:1])[0])

    @property
    def chain(self) -> tuple[Ints, Ints]:
        """The drawing's vertices in the order of the paths, and each path's bounds."""
        return self.graph.borders.chained(self.drawing.bounds)

    @cached_property
    def measures(self) -> tuple[Floats, Floats, Points]:
        """Each path's largest shift in tolerances and signed area, and what moved too far."""
        subject, (index, bounds) = self.subject, self.chain
        before = (subject.working, subject.paths.bounds)
        after = (subject.ruler.to_working(self.drawing.points)[index], bounds)
        del index
        moved, too_far = shifts(before, after, subject.is_smoothed, subject.ruler, _LARGEST_SHIFT)
        return moved, ring_areas(*after, subject.ruler.globe) + subject.elsewhere, too_far

    @property
    def wrong_areas(self) -> Flags:
        """The paths whose area, with the written coordinates, is off by more than is promised."""
        subject = self.subject
        return subject.binding(
            np.abs(self.measures[1] - subject.areas) > 1.5 * subject.allowed_errors
        )

    def paths(self) -> tuple[Points, Ints, Floats | None]:
        """The drawn paths' vertices, bounds and ordinates."""
        (index, bounds), given = self.chain, self.subject.paths.ordinates
        if given is None:
            return self.drawing.points[index], bounds, None
        copies, ordinates = drawn_ordinates(
            self.graph, given, self.drawing.bounds, self.drawing.source
        )
        return self.drawing.points[index.repeat(copies)], bounds_from(copies)[bounds], ordinates

    @property
    def own_networks(self) -> Flags:
        """The paths that have a network of their own."""
        borders = self.network.borders
        first = borders.use_arc[borders.use_bounds[:-1]]
        return np.isin(first, self.network.own.arcs) & self.subject.is_smoothed
