"""Start curves: the outlines, averaged span by span and rounded, forming the input's own map."""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    NO_POINTS,
    Flags,
    Floats,
    Ints,
    Points,
    Singles,
    cross,
    ends_of,
    least_of,
    norm,
    opens_edge,
    stretched,
)
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import near_pairs, within
from nig_gis.curves.graph.areas import Areas
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.contacts import fractions_along
from nig_gis.curves.graph.topology import Topology, Watch
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.input.ruler import Ruler, Scales
from nig_gis.curves.shape.spans import MEAN, Spans
from nig_gis.curves.shape.spline import Skeleton, Spline
from nig_gis.curves.shape.strokes import Strokes

_HAIRPIN = 0.56  # a stretch whose chord is under this share of its length needs shorter spans
_SHORTEST_AT_HAIRPINS = 0.09
_RETREATS = 8  # after which the start curves stay as they were
_HALVINGS = 5  # of a span, before it gives way to the input's own vertices
MISSHAPEN = 0.35  # of a ring's area: more than a push can mend


@dataclass(frozen=True)
class Start:
    """A control polygon with the input's map."""

    spans: Spans
    skeleton: Skeleton
    controls: Points
    places: Points  # of the junctions
    doubtful: Points | None  # the only places where curves can be close, if those are known

    def spline(self) -> Spline:
        """Round each corner within a triangle that holds no other vertex, so curves never meet."""
        spline = self.skeleton.spline(self.controls, self.places)
        knots, controls, rounding = spline.knots, spline.controls, spline.rounding
        checked = opens_edge(spline.bounds)
        if self.doubtful is not None:
            checked &= within(controls, np.full(len(controls), 3.0), self.doubtful) | (
                rounding == 0
            )
        # A triangle lies within its height of its chord.
        slots, heights = checked.nonzero()[0], np.zeros(len(knots))
        first, corner, last = knots[slots], controls[slots], knots[slots + 1]
        feet = fractions_along(first, last, corner).clip(0, 1)
        heights[slots] = np.abs(corner - first - feet * (last - first))
        pairs = near_pairs(knots, slots, 2.01 * heights)
        _shrink_to_fit(knots, controls, pairs, rounding)
        return spline

    def drawn_towards(
        self, controls: Points, places: Points, share: Floats, topology: Topology
    ) -> "Start":
        """Move each control its `share` of the way to the target's, where the map allows."""
        if not share.any():
            return self
        skeleton, ends = self.skeleton, self.skeleton.end_spans
        watch = Watch(topology, skeleton.polygon(self.controls, self.places)[0])
        for attempt in range(_RETREATS):
            # A stroke stays straight through a junction if all that meets there moves alike.
            at_junctions = least_of(len(places), skeleton.junction, share[ends])
            share[ends] = at_junctions[skeleton.junction]
            if not (moved := share > 0).any():
                break
            start = replace(
                self,
                controls=self.controls + share * (controls - self.controls),
                places=self.places + at_junctions * (places - self.places),
            )
            marked = conflicting_spans(skeleton, start.controls, start.places, watch, 0.01)
            sizes = skeleton.lengths * 2**attempt
            # Locks may cross each other, as they always did.
            if not (marked := marked & (moved | np.roll(moved, 1) | np.roll(moved, -1))).any():
                return replace(
                    start, doubtful=None if self.doubtful is None else start.controls[moved]
                )
            share[within(self.controls, sizes, self.controls[marked])] = 0
            share[within(self.controls, 2 * sizes, self.controls[marked])] *= 0.5
        return self


def start_curves(
    spans: Spans,
    borders: Borders,
    strokes: Strokes,
    topology: Topology,
    areas: Areas | None,
    ruler: Ruler,
    *,
    on_grid: bool,
    on_lattice: bool,
) -> Start:
    """Build the start curves, with shorter spans at hairpins and wherever the map would break.

    The last resort is the outline itself, so this always ends with the input's map.
    """
    if (rigid := borders.role != SMOOTH).any():
        spans = spans.made_exact(rigid[spans.arc])
    for _ in range(0 if on_grid else 3):
        means = spans.means[0]
        tight = _hairpins(
            means, spans.bounds, spans.lengths, strokes.following, ruler.scales(means)
        )
        tight &= (spans.lengths > _SHORTEST_AT_HAIRPINS) & (spans.vertex == MEAN)
        if not tight.any():
            break
        spans = spans.halved(tight, rescale=False)

    homes, attempt, watch = np.empty(len(borders.fixed), np.complex128), 0, Watch(topology)
    homes[borders.junction] = spans.outlines.points[ends_of(spans.outlines.bounds)]
    while True:
        skeleton = Skeleton(
            spans.bounds,
            np.maximum(spans.lengths, 1e-12),
            strokes.following,
            borders.junction,
            homes,
            rigid,
        )
        movable = spans.vertex == MEAN
        controls = spans.means[0].copy()
        pinned = borders.fixed | skeleton.junctions_of(
            ~movable & ~rigid.repeat(np.diff(spans.bounds))
        )
        places = skeleton.settle(controls, movable, pinned)
        if on_lattice:  # the middles of cell edges always keep the map
            return Start(spans, skeleton, controls, places, NO_POINTS)
        marked = conflicting_spans(skeleton, controls, places, watch, 0.01 + 0.02 * attempt**2)
        marked |= skeleton.spans_at(skeleton.junctions_of(marked & ~movable))
        if areas is not None and not on_grid and attempt < _HALVINGS:
            polygon, bounds, _ = skeleton.polygon(controls, places)
            marked |= areas.misshapen(polygon, bounds, MISSHAPEN).repeat(np.diff(spans.bounds))
        marked &= movable
        if not marked.any():
            break
        attempt += 1
        spans = spans.halved(marked) if attempt <= _HALVINGS else spans.made_exact(marked)
    return Start(spans, skeleton, controls, places, None)


def conflicting_spans(
    skeleton: Skeleton, controls: Points, places: Points, watch: Watch, reach: float
) -> Flags:
    """Mark the spans at which the control polygon breaks the map."""
    polygon, bounds, inner = skeleton.polygon(controls, places)
    marked = watch.conflicts(polygon, bounds, reach)
    marked[1:] |= marked[:-1].copy()
    return marked[inner]


@kernel
def _hairpins(
    means: Points, bounds: Ints, lengths: Floats, following: Ints, scales: Scales
) -> Flags:
    tight = np.zeros(len(means), np.bool_)
    for arc in range(len(following)):
        last, next_arc = bounds[arc + 1] - 1, following[arc]
        for before in range(bounds[arc], last + 1):
            span, after = before + 1, before + 2
            if after > last:
                if next_arc < 0:
                    break
                span = span if span <= last else bounds[next_arc]
                after = bounds[next_arc] + after - last - 1
                if after >= bounds[next_arc + 1]:
                    break
            length = lengths[span] + 0.5 * (lengths[before] + lengths[after])
            if norm(stretched(means[after] - means[before], scales[span])) < _HAIRPIN * length:
                tight[span] = True
                tight[before] |= lengths[before] > 0.7 * lengths[span]
                tight[after] |= lengths[after] > 0.7 * lengths[span]
    return tight


@kernel
def _shrink_to_fit(knots: Points, controls: Points, pairs: Ints, rounding: Singles) -> None:
    for pair in range(len(pairs)):
        for side in range(2):
            slot, other = pairs[pair, side], pairs[pair, 1 - side]
            entry, leave = knots[slot] - controls[slot], knots[slot + 1] - controls[slot]
            area = cross(entry, leave)
            for point in (knots[other], controls[other], knots[other + 1]):
                if area != 0 and point != knots[slot] and point != knots[slot + 1]:
                    a = cross(point - controls[slot], leave) / area
                    b = cross(entry, point - controls[slot]) / area
                    if a >= 0 and b >= 0 and a + b <= 1:
                        rounding[slot] = min(rounding[slot], 0.95 * (a + b))
