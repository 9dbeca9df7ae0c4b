"""A smoothing job, and the graph that it comes to: noded, with hairlines closed and bundled."""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    edges_of,
    ends_of,
    groups_of,
    running,
    sizes_of,
)
from nig_gis.core.caching import cached_property
from nig_gis.core.distances import degrees_per_unit, in_degrees
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.bundles import bundled
from nig_gis.curves.graph.gaps import landmasses
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.graph.hairlines import WIDEST_HAIRLINE, closed, without_spurs
from nig_gis.curves.graph.noding import EXACT, Noded, Noding, node
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.graph.window import HEM, Window
from nig_gis.curves.input.frames import Frame, world_edges
from nig_gis.curves.input.paths import LOCK
from nig_gis.curves.input.survey import LONG_RUN, Grid, Survey, surveyed_corners
from nig_gis.curves.run.restraint import Restraint
from nig_gis.curves.shape.cells import Cells
from nig_gis.curves.shape.traced_corners import cut_at_corners

# In tolerances, and as a share of an arc's shortest ring, so that small rings keep their shape.
SPAN, SPAN_OF_RING = 0.7, 1 / 7.6
_LARGEST_CELL = 1.03  # tolerances: the steps of larger ones are shapes in their own right

# Wider bundles stay parallel through more bends, but their strands fold sooner in tight ones.
_BUNDLE_OF_SPAN, _BUNDLE_OF_EDGE = 0.04, 0.3


@dataclass(frozen=True)
class Problem:
    subject: Subject
    survey: Survey
    frame: Frame | None
    keep_corners: bool

    @cached_property
    def grid(self) -> Grid | None:
        """The raster's grid, if the curves are to pass between its cell centres."""
        detail = self.survey.in_tolerances(self.subject.ruler)
        return self.survey.grid if 0.75 < detail < _LARGEST_CELL else None

    @cached_property
    def traced_cells(self) -> Cells | None:
        """The raster's cells, if corners are to be kept and its staircases may be straightened."""
        cells = self.keep_corners and Cells.of(self.survey, self.subject.ruler)
        return cells if cells and cells.size < _LARGEST_CELL else None

    def graph(self, restraint: Restraint) -> Graph:
        subject, noding = self.subject, self._noding()
        while True:
            noded, hairlines = self._closed(noding, restraint)
            graph = self._graph(replace(noding, noded=noded), hairlines, restraint)
            if not hairlines:
                return graph
            masses = (landmasses(subject, each) for each in (noding.noded, noded))
            shut_in = graph.gaps.shut_in(*masses)
            if not (shut_in & ~restraint.unclosed).any():
                return graph
            restraint.unclosed |= shut_in

    def _graph(self, noding: Noding, hairlines: int, restraint: Restraint) -> Graph:
        subject, ruler = self.subject, self.subject.ruler
        crowded, tangled = noding.crowded, noding.tangled
        noded, forced = restraint.locks(noding.noded, ruler, self.spans, self._exact)
        bounds, path = noded.bounds, groups_of(noded.bounds)
        locked = noded.on_any_copy(self._locked[noded.origin] & ~subject.too_thin[path])
        if subject.window:
            locked |= _held_at_rim(subject, subject.window, noded)
        forced = noded.on_any_copy(forced | subject.too_thin[path]) & ~locked

        unsmoothed: Floats = np.zeros(len(bounds) - 1)
        corners, cuts, ends, fixed = np.zeros((4, len(path)), np.bool_)
        ends[ends_of(bounds)[subject.is_smoothed & ~subject.is_ring]] = True
        if excerpt := subject.excerpt:
            fixed[ends_of(bounds)[excerpt.loose_ends]] = True
        if self.keep_corners or forced.any():
            working = ruler.to_working(noded.points)
            edges = ruler.measured(edges_of(working, bounds), working)
            unsmoothed = np.add.reduceat(np.abs(edges) * forced, bounds[:-1])
            if self.keep_corners:
                long = self.traced_cells.long_edge if self.traced_cells else LONG_RUN
                corners = surveyed_corners(edges, bounds, noded.vertex, long)
                corners &= subject.is_smoothed[path]
        # M runs from the start of a closed line.
        cuts[bounds[:-1][(subject.paths.dimension == 1) & subject.paths.has_ordinates]] = True
        roles = np.where(locked | forced, LOCK, subject.roles[path])
        borders, starts, index = cut_at_corners(
            noded, roles, self.traced_cells, cuts=cuts, ends=ends, fixed=fixed, surveyed=corners
        )
        path_starts: Floats = np.empty(0)
        if subject.paths.ordinates is not None:
            lengths = np.abs(edges_of(ruler.to_working(noded.points), bounds))
            path_starts = running(lengths, bounds)[starts]
        # An arc may run against the path that it was taken from.
        crowded = crowded[noded.origin[index]] | crowded[noded.origin[index - 1]]
        leaders, bundles = bundled(
            borders, ruler, self._bundle_reach(borders, tangled, restraint), crowded
        )
        return Graph(subject, leaders, bundles, path_starts, unsmoothed, tangled, hairlines)

    @cached_property
    def spans(self) -> Floats:
        """By path: the length over which it is averaged, whatever its role."""
        return np.minimum(SPAN, self.subject.lengths * (2 - self.subject.is_ring) * SPAN_OF_RING)

    @property
    def _exact(self) -> float:
        return EXACT * self.subject.last_digit * self.subject.ruler.least_unit

    @cached_property
    def _locked(self) -> Flags:
        """By given edge: whether it is a lock or a cut, or else too thin to be moved."""
        subject, paths = self.subject, self.subject.paths
        sizes = sizes_of(paths.bounds)
        locked = ((subject.roles == LOCK) | subject.too_thin).repeat(sizes)
        if subject.excerpt:
            locked |= subject.excerpt.done
        if in_degrees(subject.ruler.crs):
            locked |= world_edges(paths.points * degrees_per_unit(subject.ruler.crs))
        if self.frame:
            locked |= self.frame.edges_on(paths.points) & subject.is_polygon.repeat(sizes)
        return locked

    @cached_property
    def _hairline_widths(self) -> Floats:
        """By path, in the layer's coordinates: the widest hairline that may close beside it."""
        subject, ruler = self.subject, self.subject.ruler
        widest = WIDEST_HAIRLINE * ruler.least_unit
        noise = self.survey.noise(ruler)
        return np.minimum(min(noise, widest), widest * subject.widths).clip(self._exact)

    def _noding(self) -> Noding:
        subject, paths = self.subject, self.subject.paths
        sizes = sizes_of(paths.bounds)
        if self.survey.traced and subject.is_smoothed.all():
            tangled, crowded = (np.zeros(len(each), np.bool_) for each in (sizes, paths.points))
            return Noding(Noded.of(paths.points, paths.bounds), tangled=tangled, crowded=crowded)
        locked = self._locked & ~subject.too_thin.repeat(sizes)
        reach = np.maximum(self._hairline_widths, self._bundle_reaches * subject.ruler.size)
        kinds = np.where(subject.is_ring, -1 - subject.roles, subject.roles)
        noded, lines = Noded.of(paths.points, paths.bounds), ~subject.is_polygon.repeat(sizes)
        noding = node(noded, self._exact, reach.repeat(sizes), locked, lines, kinds)
        if noding.noded is noded:
            return noding
        rows = np.where(paths.dimension == 2, paths.row, -1).repeat(sizes)
        return replace(noding, noded=without_spurs(noding.noded, rows, self._hairline_widths.max()))

    def _closed(self, noding: Noding, restraint: Restraint) -> tuple[Noded, int]:
        subject, sizes = self.subject, sizes_of(self.subject.paths.bounds)
        widths = self._hairline_widths * ~(restraint.unclosed | subject.too_thin | noding.tangled)
        rows = np.where(subject.is_polygon, subject.paths.row, -1)
        due = np.ones(len(subject.paths.points), np.bool_)
        if subject.window and noding.crowded.any():
            due = subject.window.clear(subject.working, subject.paths.bounds, HEM)
        if subject.excerpt:  # a hairline that an earlier tile left open may have lent it area
            alone = noding.noded.origin[_has_one_side(subject, noding.noded)]
            due[alone[subject.excerpt.owes[alone]]] = False
        widths, rows = widths.repeat(sizes) * due, rows.repeat(sizes)
        return closed(noding.noded, widths, rows, self._locked, noding.crowded)

    @cached_property
    def _bundle_reaches(self) -> Floats:
        """By path, in the working plane: how near another must run to be bundled with it."""
        subject, bounds = self.subject, self.subject.paths.bounds
        lengths = subject.lengths
        if subject.excerpt:
            lengths = subject.ruler.lengths_of(subject.working, bounds)
        mean_edges = lengths / (sizes_of(bounds) - 1).clip(1)
        return np.minimum(_BUNDLE_OF_SPAN * self.spans, _BUNDLE_OF_EDGE * mean_edges)

    def _bundle_reach(self, borders: Borders, tangled: Flags, restraint: Restraint) -> Floats:
        subject, sizes = self.subject, sizes_of(borders.bounds)
        reach = borders.least_by_arc(self._bundle_reaches * ~tangled).repeat(sizes)
        if restraint.faults:
            span = borders.least_by_arc(self.spans).repeat(sizes)
            reach *= 0.5 ** restraint.halvings(subject.ruler.to_working(borders.points), span)
        return reach


def _held_at_rim(subject: Subject, window: Window, noded: Noded) -> Flags:
    """The edges in a tile's hem that have a polygon on one side only, and must wait unmoved.

    The other side may be an unseen neighbour's, and area lost to it could never be made up.
    """
    clear = window.clear(subject.ruler.to_working(noded.points), noded.bounds, HEM)
    return _has_one_side(subject, noded) & ~clear


def _has_one_side(subject: Subject, noded: Noded) -> Flags:
    is_polygon = subject.is_polygon.repeat(sizes_of(noded.bounds)) & (noded.edge >= 0)
    return np.bincount(noded.edge[is_polygon], minlength=len(is_polygon) + 1)[noded.edge] == 1
