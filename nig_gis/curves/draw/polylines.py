"""A drawing in the making: polylines whose vertices know where they came from."""

from dataclasses import dataclass, fields

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    groups_of,
    ranges,
    running,
    sizes_of,
)

SAME_PLACE = 1e-6  # tolerances along an arc


@dataclass(frozen=True)
class Polylines:
    """All but `bounds` is by vertex."""

    bounds: Ints  # of each arc
    points: Points  # in the working plane
    host: Ints  # the vertex of the leaders' drawing that it goes with
    source: Floats  # how far along the input's arc it came from
    freedom: Floats  # how far a push of one unit moves it
    kept: Ints  # the given point that it is, to the last digit, or -1

    def taken(self, index: Ints, bounds: Ints) -> "Polylines":
        return Polylines(bounds, *(getattr(self, each.name)[index] for each in fields(self)[1:]))

    def replaced(self, arcs: Flags, other: "Polylines") -> "Polylines":
        """These polylines, with those of some arcs taken from `other`."""
        names = (each.name for each in fields(self))
        both = Polylines(*(np.append(getattr(self, name), getattr(other, name)) for name in names))
        starts = np.where(arcs, other.bounds[:-1] + len(self.points), self.bounds[:-1])
        sizes = np.where(arcs, sizes_of(other.bounds), sizes_of(self.bounds))
        return both.taken(ranges(starts, sizes), bounds_from(sizes))

    def located(self, arc: Ints, source: Floats) -> tuple[Ints, Floats]:
        """The edge, and the share of it, that each place along the input's arcs went to."""
        offset = running(self.source[self.bounds[1:] - 1] + 1)
        along = np.maximum.accumulate(self.source + offset.repeat(sizes_of(self.bounds)))
        wanted = source + offset[arc]
        edge = (along.searchsorted(wanted, "right") - 1).clip(
            self.bounds[arc], self.bounds[arc + 1] - 2
        )
        return edge, ((wanted - along[edge]) / (along[edge + 1] - along[edge]).clip(1e-300)).clip(
            0, 1
        )

    def places_of(self, arc: Ints, source: Floats) -> tuple[Ints, Floats]:
        """Like `located`, in order, for those of the places that have no vertex yet."""
        edge, share = self.located(arc, source)
        order = np.lexsort((share, edge))
        edge, share, source = edge[order], share[order], source[order]
        behind = self.source[edge]
        behind[1:] = np.where(edge[1:] == edge[:-1], source[:-1], behind[1:])
        new = np.minimum(source - behind, self.source[edge + 1] - source) > SAME_PLACE
        return edge[new], share[new]

    def subdivided(self, edge: Ints, share: Floats) -> tuple["Polylines", Ints]:
        """Add vertices, in order, on these edges. Also returns the edge that each is now on."""
        place = bounds_from(np.bincount(edge, minlength=len(self.points)) + 1)
        index, new = groups_of(place), edge + 1 + np.arange(len(edge))
        lines = self.taken(index, place[self.bounds])
        lines.points[new] += share * (self.points[edge + 1] - self.points[edge])
        lines.source[new] += share * (self.source[edge + 1] - self.source[edge])
        lines.host[new], lines.kept[new] = self.host[edge + (share > 0.5)], -1
        return lines, index
