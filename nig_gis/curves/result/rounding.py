"""Rounding a drawing's coordinates, with more digits only where the promises need them."""

import math
from dataclasses import replace
from decimal import Decimal
from itertools import chain, count, takewhile

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    as_points,
    as_xy,
    edges_of,
    ends_of,
    least_of,
    opens_edge,
    sizes_of,
)
from nig_gis.core.errors import InputError
from nig_gis.core.neighbours import within
from nig_gis.curves.graph.areas import ring_areas
from nig_gis.curves.graph.tangles import tangle_faults
from nig_gis.curves.graph.topology import Watch
from nig_gis.curves.input.paths import LOCK
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.result.easing import Easing
from nig_gis.curves.result.fitted import Fitted

_AUTOMATIC_STEP = 0.01  # tolerances, at most
_FINEST_STEP = 1000  # steps of the coordinates' last binary digit
_FIRST_DIVISORS = (1, 2, 4, 20)  # of the step; then come the powers of ten
_LONGEST_MOVE = 0.02  # tolerances, or else one step
_MOST_AREA_CHANGE = 0.05  # so that a ring not much wider than the step keeps its shape
_REACH = 1.1  # tolerances, from a place that moved too far to the edge that is to blame


def step_of(precision: float | str, ruler: Ruler) -> float:
    """The step that a `precision` stands for, in the layer's coordinates."""
    if precision == "auto":
        return 10.0 ** math.floor(math.log10(_AUTOMATIC_STEP * ruler.least_unit) + 1e-9)
    try:
        step = float(precision)
    except (TypeError, ValueError):
        step = math.nan
    if not 0 < step < math.inf:
        raise InputError(
            "precision must be a step in the coordinates' own unit, such as 0.001, or 'auto':"
            f" {precision!r} is neither."
        )
    return step


def rounded(fitted: Fitted, step: float) -> Fitted:
    """The drawing with its coordinates on multiples of `step`, or of a fraction where need be.

    A vertex whose nearest grid point will not do is let loose, and eased to another one.
    """
    graph, drawing, ruler = fitted.graph, fitted.drawing, fitted.subject.ruler
    borders, bounds, ends = graph.borders, drawing.bounds, ends_of(drawing.bounds)
    unit = ruler.least_unit
    watch = Watch(graph.topology_with_points.in_layer(ruler))
    steps = _steps(step, unit, _FINEST_STEP * fitted.subject.last_digit * unit)
    is_edge, exact = edges_of(drawing.points, bounds) != 0, len(steps)
    reach = max(float(steps[0]) if steps else 0.0, _LONGEST_MOVE * unit)

    def broken(points: Points) -> Flags:
        collapsed = is_edge & (edges_of(points, bounds) == 0)
        return _ends(collapsed | watch.conflicts(points, bounds, step), bounds)

    def with_copies(flags: Flags) -> Flags:
        at_junctions = np.zeros(len(borders.fixed), np.bool_)
        at_junctions[borders.junction[flags[ends]]] = True
        flags[ends] = at_junctions[borders.junction]
        return flags & (level < exact)

    # By vertex: the first of the steps that it may take. What stays put keeps every digit.
    level = np.zeros(len(is_edge), np.int64)
    stays = (borders.role == LOCK).repeat(sizes_of(bounds))
    stays[ends[borders.fixed[borders.junction]]] = True
    level[with_copies(stays)] = exact
    nearest, loose = _on_steps(drawing.points, steps, level), np.zeros(len(level), np.bool_)
    while True:
        points = np.where(loose, drawing.points, nearest)
        if (blamed := with_copies(broken(points)) & ~loose).any():
            loose |= blamed
            continue
        if loose.any():
            easing = Easing.of(points, bounds, loose, _room(fitted), reach)
            points = _eased(easing, steps, np.where(loose, level, exact))
        result = replace(fitted, drawing=replace(drawing, points=points))
        if not (loose.any() and (blamed := with_copies(broken(points))).any()):
            blamed = with_copies(_misplaced(fitted, result))
        if not blamed.any():
            return result
        level[blamed & loose] += 1
        loose |= blamed


def _steps(step: float, unit: float, finest: float) -> list[Decimal]:
    """Ever finer grids, each of which holds the last. TopoJSON pays for the finest that is used."""
    # A step past the tolerance cannot hold.
    first = Decimal(repr(step)) / 10 ** max(math.ceil(math.log10(step / unit)), 0)
    divisors = chain(_FIRST_DIVISORS, (10**digits for digits in count(2)))
    return list(takewhile(lambda each: each >= finest, (first / each for each in divisors)))


def _eased(easing: Easing, steps: list[Decimal], level: Ints) -> Points:
    """The points, each on the first of the steps from its `level` on where it finds a place."""
    for number, step in enumerate(steps):
        if (waiting := level == number).any():
            level[waiting & ~easing.onto(float(step), waiting)] += 1
    return _on_steps(easing.points, steps, level)


def _room(fitted: Fitted) -> Floats:
    """By arc: the area that it may well sweep, in the layer's coordinates."""
    borders, subject = fitted.graph.borders, fitted.subject
    working = np.abs(ring_areas(subject.working, subject.paths.bounds, 0j) + subject.elsewhere)
    areas = np.where(subject.is_ring & (working > 0), working, np.inf)[borders.use_path]
    unit = subject.ruler.unit
    least = least_of(len(borders.junction), borders.use_arc, areas)
    return _MOST_AREA_CHANGE * least * unit.real * unit.imag


def _on_steps(points: Points, steps: list[Decimal], level: Ints) -> Points:
    points = points.copy()
    for number, step in enumerate(steps[: level.max(initial=0, where=level < len(steps)) + 1]):
        size, chosen = float(step), level == number
        # The second rounding finds the float that prints as the decimal, and adding 0 drops "-0".
        multiples = np.rint(as_xy(points[chosen]) / size) * size
        places = -int(step.normalize().as_tuple().exponent)
        points[chosen] = as_points(multiples.round(places) + 0.0)
    return points


def _ends(edges: Flags, bounds: Ints) -> Flags:
    edges = edges & opens_edge(bounds)
    return edges | np.roll(edges, 1)


def _misplaced(exact: Fitted, result: Fitted) -> Flags:
    """The edges near which rounding has spoilt a shift, a gap, a tangle or a small ring."""
    graph, subject, bounds = result.graph, result.subject, result.drawing.bounds
    working = subject.ruler.to_working(result.drawing.points)
    faults = subject.heeded(np.append(result.strays(), tangle_faults(graph, working, bounds)))
    scales = subject.ruler.scales(working)
    radii = _REACH / np.minimum(scales.real, scales.imag) + np.abs(edges_of(working, bounds))
    before, after = exact.measures[1], result.measures[1]
    misshapen = subject.is_ring & (np.abs(after - before) > _MOST_AREA_CHANGE * np.abs(before))
    arcs = graph.borders.arcs_of(misshapen)
    return within(working, radii, faults) | arcs.repeat(sizes_of(bounds))
