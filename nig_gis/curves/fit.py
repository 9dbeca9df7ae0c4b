"""Fitting the outline network to a layer, and backing off wherever a promise would break."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from nig_gis.curves.areas import Areas
from nig_gis.curves.arrays import Flags, Floats, Ints, Points, sizes_of
from nig_gis.curves.borders import Borders, cut_into_arcs
from nig_gis.curves.cell_targets import fit_cell_targets
from nig_gis.curves.export import draw
from nig_gis.curves.fitted import Fitted
from nig_gis.curves.neighbours import within
from nig_gis.curves.network import Network
from nig_gis.curves.outlines import Outlines, edges_of, running, trimmed
from nig_gis.curves.paths import SMOOTH
from nig_gis.curves.problem import Problem
from nig_gis.curves.samples import DEFAULT_FINENESS
from nig_gis.curves.spans import Spans
from nig_gis.curves.spline import Spline
from nig_gis.curves.start import start_curves
from nig_gis.curves.stroke_fit import StrokeFit
from nig_gis.curves.strokes import strokes_of
from nig_gis.curves.targets import K, Referee, erased, fit_targets
from nig_gis.curves.topology import Topology
from nig_gis.curves.training import Anchors, train
from nig_gis.errors import InputError

STEPS = 10  # of progress in one attempt

# All in tolerances.
_SPAN = 0.7
_CUT_DEPTH = 0.45
_CORRIDOR = 0.62
_SPACINGS = (1.5, 0.9, 0.5)
_GRID_SPACINGS = (1.0, 0.5)

_STRIKES_TO_LOCK = 3
_MOST_ATTEMPTS = 40
import os

DEBUG = os.environ.get("NIG_DEBUG")


@dataclass
class Strikes:
    """The places where earlier attempts broke a promise.

    Each strike nearby halves the scale of smoothing. At three the place is locked, over a radius
    that grows with the attempts, so the last resort is the input itself.
    """

    places: list[Points] = field(default_factory=list)

    def at(self, points: Points, reach: Floats | float = 0.0) -> Ints:
        count = np.zeros(len(points), np.int64)
        for attempt, places in enumerate(self.places):
            radius = reach + np.full(len(points), 1.5 * 2.0 ** max(attempt - 5, 0))
            count += within(points, radius, places)
        return count


@dataclass(frozen=True)
class Plan:
    """The curves that the layers start from, and those that they aim for."""

    borders: Borders
    topology: Topology
    areas: Areas | None
    spans: Spans
    start: Spline
    target: Spline
    path_starts: Ints


def fit_outline(problem: Problem, advance: Callable[[float], None]) -> Fitted:
    """Fit the network, again if need be, until its drawing keeps every promise."""
    strikes = Strikes()
    for _ in range(_MOST_ATTEMPTS):
        fitted = _fit(problem, strikes, advance)
        trouble = fitted.trouble()
        advance(1)
        if DEBUG:
            print(
                "   trouble",
                len(fitted.drawing.trouble),
                len(trouble),
                problem.subject.ruler.to_layer(trouble[:2]),
            )
        if not len(trouble):
            return fitted
        strikes.places.append(trouble)
    place = problem.subject.ruler.to_layer(trouble[:1])[0]
    raise InputError(
        f"The layer cannot be smoothed near ({place.real}, {place.imag}): mend it there."
    )


def _fit(problem: Problem, strikes: Strikes, advance: Callable[[float], None]) -> Fitted:
    subject = problem.subject
    plan = plan_curves(problem, strikes, advance)
    borders, topology, areas = plan.borders, plan.topology, plan.areas
    network, halves = _trained(problem, plan)
    if DEBUG:
        miss = np.abs(halves - plan.target.at(np.arange(len(halves)) / 2))
        print(
            f"   {K.get('log')} spans {len(halves) // 2} exact {((plan.spans.vertex > -2) & (borders.role == SMOOTH)[plan.spans.arc]).sum()} layers {len(network.stack.local)} dense {(network.density > 2).mean():.3f} miss {np.percentile(miss, [50, 99, 100]).round(4)}",
            end="",
        )
    del plan  # its arrays are as large as those that drawing needs
    advance(3)
    drawing = draw(network, topology, areas, DEFAULT_FINENESS, halves)
    advance(2)
    return Fitted(subject, network, drawing)


def plan_curves(problem: Problem, strikes: Strikes, advance: Callable[[float], None]) -> Plan:
    subject, ruler = problem.subject, problem.subject.ruler
    borders, path_starts = cut_into_arcs(
        problem.noded, subject.roles, _locked(problem, strikes), problem.corners
    )
    topology = Topology.of(borders, subject.is_ring)
    outlines = Outlines.of(ruler.to_working(borders.points), borders.bounds)
    shortest = subject.shortest_rings(borders)
    if problem.grid is None:
        depth = np.minimum(K["depth"], shortest / 20) * (borders.role == SMOOTH)
        depth = depth.repeat(sizes_of(borders.bounds)) * (strikes.at(outlines.points) == 0)
        outlines = trimmed(outlines, depth, ruler, topology)
    strokes, order, flip = strokes_of(borders, outlines, topology, subject.outer_arcs(borders))
    borders, outlines, shortest = (
        borders.rearranged(order, flip),
        outlines.rearranged(order, flip),
        shortest[order],
    )
    topology = topology.rearranged(borders, order, flip)
    advance(1)

    lengths, posts = problem.measure(outlines)
    span = 1.0 if problem.grid else _SPAN
    spans = Spans.even(outlines, running(lengths), span, np.minimum(span, shortest / 7.6))
    for earlier in range(min(len(strikes.places), _STRIKES_TO_LOCK)):
        spans = spans.halved(strikes.at(spans.means[0]) > earlier)
    start = start_curves(spans, borders, strokes, topology, ruler, on_grid=problem.grid is not None)
    advance(1)

    means, edge = start.spans.means
    areas = subject.areas_along(borders)
    from nig_gis.curves import cell_targets, targets

    KK = cell_targets.K if problem.grid else targets.K
    largest = shortest[start.spans.arc] * KK["cap"]
    fit = StrokeFit(
        start,
        borders,
        strokes,
        areas,
        np.minimum(start.spans.scale * KK["rs" if problem.grid else "gs"], largest),
    )
    if problem.grid:
        fit_cell_targets(fit, posts[edge], largest)
    else:
        given = (ruler.to_working(borders.points), borders.bounds)
        fit_targets(fit, Referee(given, ruler, topology), K["cor"] * 0.6 ** strikes.at(means))
        start = start.drawn_towards(fit.controls, erased(fit), topology)
    target = start.frame.spline(fit.controls, fit.places)
    advance(2)
    return Plan(
        borders,
        topology,
        areas,
        start.spans,
        start.spline(borders.role != SMOOTH),
        target,
        path_starts,
    )


def _locked(problem: Problem, strikes: Strikes) -> Flags:
    if len(strikes.places) < _STRIKES_TO_LOCK:
        return problem.locked
    points = problem.subject.ruler.to_working(problem.noded.points)
    half = edges_of(points, problem.noded.bounds) / 2
    return problem.locked | (strikes.at(points + half, np.abs(half)) >= _STRIKES_TO_LOCK)


def _trained(problem: Problem, plan: Plan) -> tuple[Network, Points]:
    """The network, and its curves at every half slot."""
    borders, spline, spans = plan.borders, plan.start, plan.spans
    ruler, smooth = problem.subject.ruler, plan.borders.role == SMOOTH
    anchors = Anchors.of(spline, borders, ruler)
    spacings = _GRID_SPACINGS if problem.grid else _SPACINGS
    stack, density, halves = train(spline, plan.target, smooth, anchors, spacings)

    slot = np.arange(len(spans.arc)) + spans.arc
    scale, required = np.zeros(len(density), np.float32), np.zeros(len(density), np.bool_)
    scale[slot], required[slot] = spans.scale, (spans.vertex >= 0) & ~smooth[spans.arc]
    source = path_starts = np.empty(0)
    if problem.subject.paths.has_ordinates:
        noded = problem.noded
        along = running(np.abs(edges_of(ruler.to_working(noded.points), noded.bounds)))
        source, path_starts = spans.sources(), along[plan.path_starts] - along[noded.bounds[:-1]]
    return Network(
        borders, ruler, spline, stack, density, scale, required, source, path_starts
    ), halves
