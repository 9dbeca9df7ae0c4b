"""The areas of rings that are drawn in several turns.

A raw edge owes what drawing it must add to its ring. The debts on the two sides of an edge cancel,
so that every fragment can have its own area, wherever the tiles cut.
"""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Flags, Floats, edges_of, shared_out
from nig_gis.core.neighbours import first_equal
from nig_gis.curves.graph.areas import ring_areas
from nig_gis.curves.graph.window import HEM, Window
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.tiles.fragments import Fragments

# A fragment's share of its ring's allowance is this times the root of its share of the length,
# since their errors seldom add up. Less leaves a seam no room, and more may break the promise.
_SHARE_OF_ROOT, _MOST_SHARE = 2.0, 0.5


@dataclass(frozen=True)
class Ledger:
    """What a turn is to make of each fragment's area."""

    window: Window | None
    is_new: Flags  # a whole path that no turn has touched
    is_rough: Flags  # cut, and wholly in the hem
    allowed: Floats  # the error that it may keep
    elsewhere: Floats  # the part of its ring's area that it is not to enclose
    deferred: Floats  # the debt of its edges that are held, and cannot pay now

    @classmethod
    def of(cls, given: Fragments, window: Window | None, ruler: Ruler) -> "Ledger":
        def summed(values: Floats | Flags) -> Floats:
            return np.add.reduceat(values, given.bounds[:-1], dtype=np.float64)

        working, is_cut = ruler.to_working(given.points), given.span < given.whole_span
        in_hem = _in_hem(given, window)
        is_rough = is_cut & (summed(given.raw & ~in_hem) == 0)
        is_new = ~is_cut & (summed(given.done | (given.owed != 0)) == 0)

        share = ruler.lengths_of(working, given.bounds) / given.length.clip(1e-300)
        share = (_SHARE_OF_ROOT * np.sqrt(share)).clip(1e-9, _MOST_SHARE)
        allowed = given.allowance * np.where(is_new, 1, share)
        allowed[summed(given.raw) == 0] = np.inf

        held = _one_sided(given, in_hem)
        enclosed = ring_areas(working, given.bounds, ruler.globe) + summed(given.owed * ~held)
        deferred = summed(given.owed * held)
        return cls(window, is_new, is_rough, allowed, given.area - enclosed, deferred)

    def carried_over(self, drawn: Fragments, lacking: Floats) -> Floats:
        """By edge: what the turn has left unpaid, when its areas were `lacking` so much."""
        lengths = np.abs(edges_of(drawn.points, drawn.bounds)) * drawn.raw
        # An error is kept, so that the debts still cancel, unless it went unheeded in the hem.
        owed = shared_out(lacking * (np.abs(lacking) > 1.5 * self.allowed), lengths, drawn.bounds)
        if self.deferred.any():
            held = _one_sided(drawn, _in_hem(drawn, self.window))
            owed += shared_out(self.deferred, lengths * held, drawn.bounds)
        return owed


def _in_hem(fragments: Fragments, window: Window | None) -> Flags:
    """The raw edges that reach into the hem."""
    if not window:
        return np.zeros_like(fragments.done)
    working = window.ruler.to_working(fragments.points)
    return fragments.raw & ~window.clear(working, fragments.bounds, HEM)


def _one_sided(fragments: Fragments, chosen: Flags) -> Flags:
    """Those of the chosen edges that no other fragment has."""
    edges, alone = chosen.nonzero()[0], np.zeros_like(chosen)
    first = first_equal(fragments.points[edges] + fragments.points[edges + 1])
    alone[edges] = np.bincount(first)[first] == 1
    return alone
