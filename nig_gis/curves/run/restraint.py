"""Where earlier attempts at a fit broke a promise, and the next must therefore do less."""

from dataclasses import dataclass, field, replace

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, edges_of, groups_of, least_of, ranges
from nig_gis.core.neighbours import within
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.input.ruler import Ruler

# By the number of faults nearby: how often the scale of smoothing is halved. One more is a lock.
HALVINGS = np.array([0, 1, 4])
LOCKED = len(HALVINGS)

_REACH = 2.0  # spans round a fault
_LOCK_OF_REACH = 0.25
_ROUNDS_PER_DOUBLING = 6  # of that reach, for faults that outlast a lock or move on


@dataclass
class Restraint:
    unclosed: Flags  # by path: its hairlines stay open, because closing them broke a promise
    faults: list[Points] = field(default_factory=list)  # of each attempt

    def level(self, points: Points, span: Floats, margin: Floats | float = 0.0) -> Ints:
        """How many attempts failed near each point, up to LOCKED. `span` is the scale there."""
        count = np.zeros(len(points), np.int64)
        for attempt, places in enumerate(self.faults):
            reach = _REACH * 2 ** (attempt // _ROUNDS_PER_DOUBLING)
            count += within(points, reach * span + margin, places)
        return np.minimum(count, LOCKED)

    def halvings(self, points: Points, span: Floats) -> Ints:
        return HALVINGS[np.minimum(self.level(points, span), LOCKED - 1)]

    def locks(self, noded: Noded, ruler: Ruler, spans: Floats, exact: float) -> tuple[Noded, Flags]:
        """The last resort: mark the edges at which all else has failed, cutting long ones to fit.

        `spans` are by path, and edges within `exact` of another are never cut.
        """
        if len(self.faults) < LOCKED:
            return noded, np.zeros(len(noded.points), np.bool_)
        points, edge = ruler.to_working(noded.points), noded.distinct_edges
        vectors = edges_of(points, noded.bounds)
        size = (
            least_of(len(points) + 1, noded.edge, spans[groups_of(noded.bounds)]) * _LOCK_OF_REACH
        )
        edge = edge[
            self.level((points + vectors / 2)[edge], size[edge], np.abs(vectors[edge]) / 2)
            == LOCKED
        ]
        pieces = np.ceil(np.abs(vectors[edge]) / size[edge].clip(1e-300)).astype(np.int64).clip(1)
        edge = edge.repeat(pieces)
        rank = ranges(np.zeros_like(pieces), pieces)
        pieces = pieces.repeat(pieces)
        inside = (
            self.level(points[edge] + (rank + 0.5) / pieces * vectors[edge], size[edge]) == LOCKED
        )

        # A new vertex is rounded, which could take it across an edge that lies all but on its own.
        contacts = noded.contacts(4 * exact, noded.distinct_edges)
        crowded = contacts.pairs[((contacts.gap > 0) & (contacts.gap <= 4 * exact)).any(axis=1)]
        inside |= np.isin(edge, np.intersect1d(crowded, edge[inside]))
        cut = (rank > 0) & (inside != np.roll(inside, 1))
        places = noded.points[edge[cut]] + (rank / pieces)[cut] * np.diff(noded.points)[edge[cut]]
        host, new, bounds = noded.insertions(edge[cut], (rank / pieces)[cut])
        points, locked = noded.points[host], np.zeros(len(vectors), np.bool_)
        locked[edge[inside & (rank == 0)]] = True
        # Other copies of an edge may run backwards, so only the first is marked.
        locked, first = locked[host], noded.edge[host] == host
        points[new >= 0], locked[new >= 0] = places[new[new >= 0]], inside[cut][new[new >= 0]]
        result = Noded.of(points, bounds)
        return replace(result, origin=noded.origin[host][result.origin]), (locked & first)[
            result.origin
        ]
