"""A network together with the layer that it was fitted to, and its drawing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, ranges, sizes_of
from nig_gis.core.geometries import Geometries
from nig_gis.core.neighbours import within
from nig_gis.curves.draw.export import Draughtsman, Drawing
from nig_gis.curves.draw.samples import Fineness
from nig_gis.curves.graph.areas import ring_areas
from nig_gis.curves.graph.shifts import shifts
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.graph.topology import Topology
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.network.anchors import Anchors
from nig_gis.curves.network.network import Network
from nig_gis.curves.shape.outlines import edges_of, running

_LARGEST_SHIFT = 0.985  # tolerances, at vertices and edge middles


@dataclass(frozen=True)
class Fitted:
    subject: Subject
    network: Network
    drawing: Drawing

    def drawn_with(
        self, network: Network, fineness: Fineness, held: Flags | None = None
    ) -> "Fitted":
        """Draw a network on the same borders, keeping the `held` arcs as they are drawn here."""
        draughtsman = Draughtsman(network, fineness)
        if held is not None:
            draughtsman.hold(held, self.drawing)
        topology = Topology.of(network.borders, self.subject.is_ring)
        areas = None if network.noise else self.subject.areas_along(network.borders)
        return Fitted(self.subject, network, draughtsman.finish(topology, areas))

    def redrawn(
        self, fineness: Fineness, vary: Callable[[Anchors], Network] | None = None
    ) -> "Fitted":
        """Draw the curves anew, or a variant that `vary` makes without moving the anchors.

        Borders too close together for that stay as they are, so the map is always kept.
        """
        sizes, working = (
            sizes_of(self.drawing.bounds),
            self.network.ruler.to_working(self.drawing.points),
        )
        held, reach = np.zeros(len(sizes), np.bool_), 1.0
        while True:
            edges = ranges(self.drawing.bounds[:-1][held], sizes[held] - 1)
            network = (
                vary(self.network.anchors.plus(working[edges], working[edges + 1]))
                if vary
                else self.network
            )
            fitted = self.drawn_with(network, fineness, held if held.any() else None)
            if not len(trouble := fitted.drawing.trouble):
                return fitted
            near = within(working, np.full(len(working), reach), trouble)
            held |= np.logical_or.reduceat(near, self.drawing.bounds[:-1])
            reach *= 2

    @property
    def chain(self) -> tuple[Ints, Ints]:
        """The drawing's vertices in the order of the paths, and each path's bounds."""
        return self.network.borders.chained(self.drawing.bounds)

    @cached_property
    def measures(self) -> tuple[Floats, Floats, Points]:
        """Each path's largest shift in tolerances and signed area, and what moved too far."""
        subject, (index, bounds) = self.subject, self.chain
        after = (subject.ruler.to_working(self.drawing.points)[index], bounds)
        del index
        moved, too_far = shifts(
            (subject.working, subject.paths.bounds),
            after,
            subject.roles == SMOOTH,
            subject.ruler,
            _LARGEST_SHIFT,
        )
        return moved, ring_areas(*after), too_far

    def trouble(self) -> Points:
        """The places, in the working plane, where the drawing breaks a promise."""
        return np.concatenate([self.drawing.trouble, self.measures[2]])

    def keeps_areas(self) -> bool:
        subject = self.subject
        error = np.abs(self.measures[1] - subject.areas)
        return bool((error <= 1.2 * subject.allowed_errors).all())

    def geometries(self) -> Geometries:
        index, bounds = self.chain
        paths = self.subject.paths
        extra = self._ordinates() if len(self.network.source) else None
        return paths.rebuilt(self.drawing.points[index], bounds, extra)

    def _ordinates(self) -> Floats:
        """Z and M of each vertex, from the place on its own path that it came from."""
        network, subject, (index, bounds) = self.network, self.subject, self.chain
        borders, paths = network.borders, subject.paths
        along_arc = np.interp(
            2 * self.drawing.parameters, np.arange(len(network.source)), network.source
        )
        length = along_arc[self.drawing.bounds[1:] - 1][borders.use_arc]
        before = running(length)
        before -= before[borders.use_bounds[:-1]][borders.use_path]
        sizes = sizes_of(self.drawing.bounds)[borders.use_arc] - 1
        sizes[borders.use_bounds[:-1]] += 1
        origin = before + length * borders.use_backward + network.path_starts[borders.use_path]
        travelled = origin.repeat(sizes) + borders.use_sign.repeat(sizes) * along_arc[index]

        total = (
            np.add.reduceat(length, borders.use_bounds[:-1]).clip(1e-300).repeat(sizes_of(bounds))
        )
        share = travelled / total
        share = np.where(share > 1 + 1e-9, share - 1, share).clip(0, 1)
        given = running(np.abs(edges_of(subject.working, paths.bounds)))
        given -= given[paths.bounds[:-1]].repeat(sizes_of(paths.bounds))
        given /= given[paths.bounds[1:] - 1].clip(1e-300).repeat(sizes_of(paths.bounds))
        apart = 2.0 * np.arange(len(bounds) - 1)
        at = np.interp(
            share + apart.repeat(sizes_of(bounds)),
            given + apart.repeat(sizes_of(paths.bounds)),
            np.arange(len(given)),
        )
        at = np.minimum(at, (paths.bounds[1:] - 1).repeat(sizes_of(bounds)))
        values = paths.ordinates
        low, high = values[np.floor(at).astype(np.int64)], values[np.ceil(at).astype(np.int64)]
        result = low + (high - low) * (at % 1)[:, None]
        turned = network.path_starts > 0
        result[bounds[1:][turned] - 1] = result[bounds[:-1][turned]]
        return result
