"""From a noded layer to the curves that the warp starts from, and those that it aims for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, Singles, sizes_of
from nig_gis.core.neighbours import within
from nig_gis.curves.graph.areas import Areas
from nig_gis.curves.graph.borders import Borders, cut_into_arcs
from nig_gis.curves.graph.topology import Topology
from nig_gis.curves.input.paths import CARRY, LOCK, SMOOTH
from nig_gis.curves.network.network import Network
from nig_gis.curves.run.problem import Problem
from nig_gis.curves.run.strikes import STRIKES_TO_LOCK, Strikes
from nig_gis.curves.shape.cell_targets import fit_cell_targets
from nig_gis.curves.shape.outlines import Outlines, edges_of, running, trimmed
from nig_gis.curves.shape.spans import Spans
from nig_gis.curves.shape.spline import Spline
from nig_gis.curves.shape.start import Start, start_curves
from nig_gis.curves.shape.stroke_fit import StrokeFit
from nig_gis.curves.shape.strokes import Strokes, strokes_of
from nig_gis.curves.shape.targets import Referee, erased, fit_targets
from nig_gis.warp.stack import Stack

# In tolerances, and as shares of the shortest ring on an arc, so that small rings keep their shape.
_SPAN, _SPAN_OF_RING = 0.7, 1 / 7.6
_CUT_DEPTH, _CUT_DEPTH_OF_RING = 0.6, 1 / 20
_SCALE_OF_RING = 0.11
_CORRIDOR = 0.62


@dataclass(frozen=True)
class Plan:
    untrained: Network  # the start curves, with no layers yet
    target: Spline
    topology: Topology
    areas: Areas | None


def plan_curves(problem: Problem, strikes: Strikes, advance: Callable[[float], None]) -> Plan:
    subject = problem.subject
    borders, path_starts = cut_into_arcs(
        problem.noded, subject.roles, _locked(problem, strikes), problem.corners
    )
    borders, outlines, strokes, topology = _in_strokes(problem, borders, strikes)
    advance(1)

    smooth, shortest = borders.role == SMOOTH, subject.shortest_rings(borders)
    areas = subject.areas_along(borders)
    spans, posts = _spans(problem, outlines, shortest, smooth, strikes)
    start = start_curves(
        spans,
        borders,
        strokes,
        topology,
        areas,
        subject.ruler,
        on_grid=problem.grid is not None,
        on_lattice=problem.on_lattice(outlines),
    )
    del spans, outlines
    advance(1)

    means, edge = start.spans.means
    fit = StrokeFit(start, borders, strokes, areas, shortest * _SCALE_OF_RING)
    share = _by_locks(fit, borders)
    if problem.grid:
        fit_cell_targets(fit, posts[edge], problem.cell, subject.outer_arcs(borders))
    else:
        fit_targets(fit, _referee(problem, borders, topology), _CORRIDOR * 0.6 ** strikes.at(means))
        share = np.maximum(share, erased(fit))
    controls, places, scale = fit.controls, fit.places, _detail(problem, borders, fit)
    del fit
    start = start.drawn_towards(controls, share, topology)
    advance(2)
    return Plan(
        _untrained(problem, borders, start, scale, path_starts),
        start.skeleton.spline(controls, places),
        topology,
        areas,
    )


def _spans(
    problem: Problem, outlines: Outlines, shortest: Floats, smooth: Flags, strikes: Strikes
) -> tuple[Spans, Points]:
    lengths, posts = problem.measure(outlines)
    span = 1.0 if problem.grid else _SPAN
    spans = Spans.even(
        outlines,
        running(lengths),
        span,
        np.minimum(span, shortest * _SPAN_OF_RING),
        whole=problem.grid is not None,
    )
    for earlier in range(min(len(strikes.places), STRIKES_TO_LOCK - 1)):
        spans = spans.halved((strikes.at(spans.means[0]) > earlier) & smooth[spans.arc])
    return spans, posts


def _detail(problem: Problem, borders: Borders, fit: StrokeFit) -> Singles:
    """By span: the size of its detail, graded so that pushes in proportion to it leave no steps."""
    spans = fit.start.spans
    if problem.grid:
        return spans.scale * np.float32(min(*map(abs, problem.cell), 1))
    lengths = np.add.reduceat(spans.lengths, spans.bounds[:-1]).clip(1e-9)
    largest = np.minimum(lengths, 4 * problem.subject.narrowest_rings(borders))
    return np.minimum(
        np.exp(fit.blurred(np.log(spans.scale), 0.3)), largest.repeat(sizes_of(spans.bounds))
    )


def _untrained(
    problem: Problem, borders: Borders, start: Start, scale: Singles, path_starts: Ints
) -> Network:
    spans, ruler, rigid = start.spans, problem.subject.ruler, borders.role != SMOOTH
    spline = start.spline(rigid)
    spanned = np.ones(len(spline.knots), np.bool_)
    spanned[spline.bounds[1:] - 1] = False
    scales, required = np.zeros(len(spanned), np.float32), np.zeros(len(spanned), np.bool_)
    scales[spanned], required[spanned] = scale, (spans.vertex >= 0) & rigid[spans.arc]
    source: Floats = np.empty(0)
    offsets = source
    if problem.subject.paths.has_ordinates:
        noded = problem.noded
        along = running(np.abs(edges_of(ruler.to_working(noded.points), noded.bounds)))
        source, offsets = spans.sources(), along[path_starts] - along[noded.bounds[:-1]]
    return Network(
        borders,
        ruler,
        spline,
        Stack((), ()),
        np.empty(0, np.uint8),
        scales,
        required,
        source,
        offsets,
    )


def _locked(problem: Problem, strikes: Strikes) -> Flags:
    if len(strikes.places) < STRIKES_TO_LOCK:
        return problem.locked
    points = problem.subject.ruler.to_working(problem.noded.points)
    half = edges_of(points, problem.noded.bounds) / 2
    return problem.locked | (strikes.at(points + half, 0.3, np.abs(half)) >= STRIKES_TO_LOCK)


def _in_strokes(
    problem: Problem, borders: Borders, strikes: Strikes
) -> tuple[Borders, Outlines, Strokes, Topology]:
    """Trim the borders, and arrange them stroke by stroke."""
    subject = problem.subject
    topology = Topology.of(borders, subject.is_ring)
    outlines = Outlines.of(subject.ruler.to_working(borders.points), borders.bounds)
    if problem.grid is None:
        depth = np.minimum(
            subject.shortest_rings(borders) * _CUT_DEPTH_OF_RING,
            2 * subject.narrowest_rings(borders),
        )
        depth = np.minimum(depth, _CUT_DEPTH) * (borders.role == SMOOTH)
        depth = depth.repeat(sizes_of(borders.bounds)) * (strikes.at(outlines.points) == 0)
        outlines = trimmed(outlines, depth, subject.ruler, topology, subject.areas_along(borders))
    strokes, order, flip = strokes_of(borders, outlines, topology, subject.outer_arcs(borders))
    borders = borders.rearranged(order, flip)
    return (
        borders,
        outlines.rearranged(order, flip),
        strokes,
        topology.rearranged(borders, order, flip),
    )


def _referee(problem: Problem, borders: Borders, topology: Topology) -> Referee:
    subject = problem.subject
    if (carried := borders.role == CARRY).any():  # no obstacle: the layers take it with them
        topology = Topology.of(borders, subject.is_ring & (subject.roles != CARRY), ~carried)
    return Referee(
        (subject.ruler.to_working(borders.points), borders.bounds), subject.ruler, topology
    )


def _by_locks(fit: StrokeFit, borders: Borders) -> Floats:
    """By span, from 0 to 1: how near it is to a lock, where no layer can move it."""
    share = np.zeros(len(fit.means), np.float32)
    if borders.fixed.any():
        locks = np.append(
            fit.skeleton.homes[borders.fixed],
            fit.means[(borders.role == LOCK)[fit.start.spans.arc]],
        )
        near = within(fit.means, np.full(len(share), 2.4), locks).nonzero()[0]
        for radius in (2.4, 2.0, 1.6, 1.2):
            share[near] += within(fit.means[near], np.full(len(near), radius), locks) / 4
    return share
