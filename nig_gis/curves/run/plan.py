"""From a noded layer to the curves that the warp starts from, and those that it aims for."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    NO_POINTS,
    Flags,
    Floats,
    Ints,
    Points,
    Singles,
    edges_of,
    ends_of,
    opens_edge,
    running,
    sizes_of,
)
from nig_gis.core.neighbours import within
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.input.paths import LOCK, SMOOTH
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.input.survey import Grid
from nig_gis.curves.network.anchors import Anchors
from nig_gis.curves.network.network import Network
from nig_gis.curves.network.training import out_of_reach
from nig_gis.curves.run.problem import SPAN, SPAN_OF_RING, Problem
from nig_gis.curves.run.restraint import HALVINGS, Restraint
from nig_gis.curves.shape.cell_targets import fit_cell_targets
from nig_gis.curves.shape.cells import Cells
from nig_gis.curves.shape.outlines import Outlines, trimmed
from nig_gis.curves.shape.spans import Spans, whole_quanta
from nig_gis.curves.shape.spline import Spline
from nig_gis.curves.shape.start import Start, start_curves
from nig_gis.curves.shape.stroke_fit import StrokeFit
from nig_gis.curves.shape.strokes import Strokes, strokes_of
from nig_gis.curves.shape.targets import erased, fit_targets
from nig_gis.curves.shape.walls import bare_walls, straightened
from nig_gis.warp.stack import Stack

# In tolerances, and as shares of the shortest ring on an arc, so that small rings keep their shape.
_CUT_DEPTH, _CUT_DEPTH_OF_RING = 0.6, 1 / 20
_TIP_OF_CUT = 0.3  # of that depth, by which a dead end is drawn back
# The widest smoothing, of a ring's length: more rounds small rings into discs.
_SCALE_OF_RING = 0.11
_CORRIDOR = 0.62  # tolerances that a target strays freely: more is smoother, but more must retreat
_FARTHEST_CONTROL = 2.5  # tolerances


@dataclass(frozen=True)
class Plan:
    graph: Graph
    untrained: Network  # the start curves, with no layers yet
    target: Spline


def plan_curves(problem: Problem, restraint: Restraint, advance: Callable[[float], None]) -> Plan:
    subject, ruler, grid = problem.subject, problem.subject.ruler, problem.grid
    graph = problem.graph(restraint)
    advance(1)
    graph, outlines, strokes = _in_strokes(
        graph, restraint, problem.traced_cells, trim=grid is None
    )
    advance(1)

    borders, topology, areas = graph.leaders, graph.leader_topology, graph.leader_areas
    shortest, narrowest = graph.ring_sizes(gaps=grid is None)
    if (dead_ends := borders.dead_ends).any():  # smoothing blunts these as it does any tip
        depth = np.minimum(shortest * _CUT_DEPTH_OF_RING, _CUT_DEPTH)
        outlines = outlines.drawn_back(dead_ends, _TIP_OF_CUT * depth)
    headings = subject.headings_at(borders.homes)
    pins = (headings != 0)[borders.junction]
    bare = bare_walls(outlines, borders) & bool(problem.traced_cells)
    spans, posts = _spans(outlines, ruler, grid, shortest, borders.role, bare, pins, restraint)
    if grid and problem.traced_cells and borders.sharp.any():
        posts = problem.traced_cells.posts(outlines.points, outlines.bounds)
    on_lattice = (
        grid is not None
        and subject.is_smoothed.all()
        and grid.holds(outlines.points, outlines.bounds, ruler)
    )
    start = start_curves(
        spans,
        borders,
        strokes,
        topology,
        areas,
        ruler,
        on_grid=grid is not None,
        on_lattice=bool(on_lattice),
    )
    del spans, outlines
    advance(1)

    means, edge = start.spans.means
    farthest = _FARTHEST_CONTROL / (
        1.0 if ruler.uniform else ruler.scales(means).view(np.float32).min()
    )
    bending = replace(borders, role=np.where(bare, LOCK, borders.role))
    fit = StrokeFit(start, bending, strokes, areas, shortest * _SCALE_OF_RING, float(farthest))
    if headings.any():
        fit.leave(headings)
    # A warp cannot take crossing curves to targets of their own, so they start there.
    share = np.maximum(_by_locks(fit, borders, ruler), (topology.team >= 0)[start.spans.arc])
    span = np.minimum(SPAN, shortest * SPAN_OF_RING)[start.spans.arc]
    if grid:
        fit_cell_targets(fit, posts[edge], grid.cell(ruler), subject.outer_arcs(borders))
    else:
        fit_targets(fit, graph, _CORRIDOR * 0.6 ** restraint.halvings(means, span))
        share = np.maximum(share, erased(fit))
    hard = restraint.level(means, np.full(len(means), SPAN)) > 0
    if not grid:
        hard |= out_of_reach(
            start.controls, fit.controls, share, fit.movable, start.spans.scale, ruler.zero
        )
    share = fit.eased(np.maximum(share, _nearness(means, means[hard], 0.5)))
    controls, places, scale = fit.controls, fit.places, _detail(fit, grid, ruler, narrowest)
    del fit
    start = start.drawn_towards(controls, places, share, topology)
    advance(2)
    return Plan(graph, _untrained(graph, start, scale), start.skeleton.spline(controls, places))


def _in_strokes(
    graph: Graph, restraint: Restraint, cells: Cells | None, *, trim: bool
) -> tuple[Graph, Outlines, Strokes]:
    """Straighten and trim the leaders, and arrange them stroke by stroke."""
    subject, borders, topology = graph.subject, graph.leaders, graph.leader_topology
    outlines = Outlines.of(subject.ruler.to_working(borders.points), borders.bounds)
    if cells:
        faulty = restraint.level(outlines.points, np.full(len(outlines.points), SPAN)) > 0
        outlines = straightened(outlines, borders, cells, topology, graph.leader_areas, faulty)
    if trim:
        (shortest, narrowest), sizes = graph.ring_sizes(gaps=True), sizes_of(outlines.bounds)
        depth = np.minimum(shortest * _CUT_DEPTH_OF_RING, 2 * narrowest)
        depth = (np.minimum(depth, _CUT_DEPTH) * (borders.role == SMOOTH)).repeat(sizes)
        depth[restraint.halvings(outlines.points, 1.2 * depth) > 0] = 0
        outlines = trimmed(outlines, depth, subject.ruler, topology, graph.leader_areas)
    strokes, order, flip = strokes_of(borders, outlines, topology, subject.outer_arcs(borders))
    return graph.rearranged(order, flip), outlines.rearranged(order, flip), strokes


def _spans(
    outlines: Outlines,
    ruler: Ruler,
    grid: Grid | None,
    shortest: Floats,
    role: Ints,
    bare: Flags,
    pins: Flags,
    restraint: Restraint,
) -> tuple[Spans, Points]:
    """The spans, and on a grid each edge's way to the centres on its left."""
    edges, posts = edges_of(outlines.points, outlines.bounds), NO_POINTS
    if grid:
        lengths, posts = grid.cells(edges, outlines.points, ruler)
        # The edge from a pin follows no grid, and would put the spans after it out of step.
        leads = (ends_of(outlines.bounds) - np.arange(2))[pins]
        lengths[leads] = np.rint(lengths[leads]).clip(1)
    else:
        lengths = np.abs(ruler.measured(edges, outlines.points))
    longest = 1.0 if grid else SPAN
    span = np.minimum(longest, shortest * SPAN_OF_RING)
    spans = Spans.even(
        outlines,
        running(whole_quanta(lengths)),
        longest,
        span,
        (role == LOCK) | bare,
        whole=grid is not None,
    )
    for done in range(HALVINGS[min(len(restraint.faults), len(HALVINGS) - 1)]):
        arc = spans.arc
        spans = spans.halved(
            (restraint.halvings(spans.means[0], span[arc]) > done) & (role[arc] == SMOOTH)
        )
    return spans, posts


def _detail(fit: StrokeFit, grid: Grid | None, ruler: Ruler, narrowest: Floats) -> Singles:
    """By span: the size of its detail, graded so that pushes in proportion to it leave no steps."""
    spans = fit.start.spans
    if grid:
        return spans.scale * np.float32(min(*map(abs, grid.cell(ruler)), 1))
    lengths = np.add.reduceat(spans.lengths, spans.bounds[:-1]).clip(1e-12)
    largest = np.minimum(lengths, 4 * narrowest).repeat(sizes_of(spans.bounds))
    return np.minimum(np.exp(fit.blurred(np.log(spans.scale), 0.3)), largest)


def _untrained(graph: Graph, start: Start, scale: Singles) -> Network:
    spans, borders = start.spans, graph.leaders
    rigid = borders.role != SMOOTH
    spline = start.spline()
    spanned = opens_edge(spline.bounds)
    scales, required = np.zeros(len(spanned), np.float32), np.zeros(len(spanned), np.bool_)
    scales[spanned], required[spanned] = scale, (spans.vertex >= 0) & rigid[spans.arc]
    traced = (
        graph.bundles
        or graph.subject.window
        or len(graph.path_starts)
        or borders.loose_points.any()
    )
    source = spans.sources() if traced else np.empty(0)
    untrained = (Stack((), ()), np.empty(0, np.uint8))
    return Network(borders, graph.subject.ruler, spline, *untrained, scales, required, source)


def _by_locks(fit: StrokeFit, borders: Borders, ruler: Ruler) -> Floats:
    """By span, from 0 to 1: how near it is to a lock, where no layer can move it."""
    anchors = Anchors.of(borders, ruler)
    return _nearness(fit.means, anchors.points(2 * SPAN), 1.2)


def _nearness(points: Points, places: Points, radius: float) -> Floats:
    """From 1 within `radius` of one of the places, in steps to 0 at twice that."""
    share = np.zeros(len(points), np.float32)
    near = np.arange(len(points))
    for step in range(4 if len(places) else 0):
        near = near[within(points[near], np.full(len(near), radius * (2 - step / 3)), places)]
        share[near] += 0.25
    return share
