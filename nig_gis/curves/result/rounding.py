"""Rounding a drawing's coordinates, with more digits only where the promises need them."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal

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
from nig_gis.curves.draw.export import Drawing
from nig_gis.curves.graph.tangles import tangle_faults
from nig_gis.curves.graph.topology import Watch
from nig_gis.curves.input.paths import LOCK, SMOOTH
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.result.easing import Easing
from nig_gis.curves.result.fitted import Fitted

_AUTOMATIC_STEP = 0.01  # tolerances, at most
_FINEST_STEP = 1000  # steps of the coordinates' last binary digit
_DIVISORS = (1, 2, 4, 20)  # of the step: each grid holds the last
_LONGEST_MOVE = 0.02  # tolerances, or else one step
_MOST_AREA_CHANGE = 0.05  # so that a ring not much wider than the step keeps its shape
_THINNED_AREA = 5e-4  # the same, for dropping vertices
_THINNINGS = 4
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


def thinned(fitted: Fitted, step: float) -> Fitted:
    """The drawing without the vertices that crowd one grid point, where it can spare them."""
    graph, drawing, ruler = fitted.graph, fitted.drawing, fitted.subject.ruler
    points, bounds = drawing.points, drawing.bounds
    cells = as_points(np.rint(as_xy(points) / min(step, _LONGEST_MOVE * ruler.least_unit)))
    spare = (cells == np.roll(cells, 1)) & (graph.borders.role == SMOOTH).repeat(sizes_of(bounds))
    spare[ends_of(bounds)] = False
    if fitted.subject.paths.ordinates is not None:  # a vertex may hold a height of its own
        return fitted
    for _ in range(_THINNINGS):
        if not spare.any():
            break
        kept = (~spare).nonzero()[0]
        own = Drawing(
            drawing.parameters[kept],
            points[kept],
            kept.searchsorted(bounds),
            drawing.source[kept] if len(drawing.source) else drawing.source,
        )
        result, topology = replace(fitted, drawing=own), graph.topology_with_points.in_layer(ruler)
        blamed = topology.conflicts(own.points, own.bounds, step)
        blamed |= _misplaced(fitted, result, _THINNED_AREA)
        needed = spare & blamed[(~spare).cumsum() - 1]
        if not needed.any():
            return fitted if blamed.any() else result
        spare &= ~needed
    return fitted


def rounded(fitted: Fitted, step: float) -> Fitted:
    """The drawing with its coordinates on multiples of `step`, or of a fraction where need be."""
    graph, subject, bounds = fitted.graph, fitted.subject, fitted.drawing.bounds
    borders, ends, unit = graph.borders, ends_of(bounds), subject.ruler.least_unit
    check = _Check(fitted, Watch(graph.topology_with_points.in_layer(subject.ruler)), step)
    finest = _FINEST_STEP * subject.last_digit * unit

    # By vertex: the digits that it keeps beyond the step's. What stays put keeps them all.
    least = max(math.ceil(math.log10(step / unit)), 0)  # a step past the tolerance cannot hold
    digits = np.where(borders.role == LOCK, np.inf, least).repeat(sizes_of(bounds))
    digits[ends[borders.fixed[borders.junction]]] = np.inf
    while True:
        at_junctions = -least_of(len(borders.fixed), borders.junction, -digits[ends])
        digits[ends] = at_junctions[borders.junction]
        digits[step * 0.1**digits < finest] = np.inf
        points = fitted.drawing.points.copy()
        for extra in np.unique(digits[digits < np.inf]).astype(int).tolist():
            _put_on(Decimal(repr(step)) / 10**extra, points, digits == extra)
        result, blamed = check.tried(points, digits < np.inf)
        if not blamed.any():
            break
        digits[blamed] += 1
    return _eased(check, result, digits - least, Decimal(repr(step)) / 10**least)


@dataclass(frozen=True)
class _Check:
    exact: Fitted
    watch: Watch
    step: float

    def tried(self, points: Points, suspects: Flags) -> tuple[Fitted, Flags]:
        """The drawing with these points, and the suspects near which it breaks a promise."""
        exact, drawing = self.exact, self.exact.drawing
        result, bounds = replace(exact, drawing=replace(drawing, points=points)), drawing.bounds
        collapsed = (edges_of(points, bounds) == 0) & (edges_of(drawing.points, bounds) != 0)
        broken = collapsed | self.watch.conflicts(points, bounds, self.step)
        if not (blamed := _ends(broken, bounds) & suspects).any():
            blamed = _ends(_misplaced(exact, result, _MOST_AREA_CHANGE), bounds) & suspects
        return result, blamed


def _eased(check: _Check, sound: Fitted, digits: Floats, step: Decimal) -> Fitted:
    """The drawing with the vertices that kept more `digits` on the coarsest grid that has room.

    TopoJSON has one grid, so that the finest vertex sets the size of the whole file.
    """
    exact, bounds = check.exact.drawing.points, sound.drawing.bounds
    finer = (digits > 0) & (digits < np.inf)
    reach = max(float(step), _LONGEST_MOVE * sound.subject.ruler.least_unit)
    easing = Easing.of(sound.drawing.points, exact, bounds, finer, _room(sound), reach)
    first = np.where(finer, 0, len(_DIVISORS))  # by vertex, the first grid that it may take
    while easing and (first < len(_DIVISORS)).any():
        moves, level = easing.afresh(), first.copy()
        for number, divisor in enumerate(_DIVISORS):
            if not (level == number).any():
                continue
            placed = moves.onto(float(step / divisor), level == number)
            _put_on(step / divisor, moves.points, placed)
            level[(level == number) & ~placed] += 1
        result, blamed = check.tried(moves.points, digits < np.inf)
        if not blamed.any():
            return result
        if not (blamed := easing.with_copies(blamed) & (level < len(_DIVISORS))).any():
            break
        first[blamed] = level[blamed] + 1
    return sound


def _room(fitted: Fitted) -> Floats:
    """By arc: the area that it may well sweep, in the layer's coordinates."""
    borders, subject, unit = fitted.graph.borders, fitted.subject, fitted.subject.ruler.unit
    areas = np.where(subject.is_ring & (subject.areas != 0), np.abs(subject.areas), np.inf)
    return _MOST_AREA_CHANGE * borders.least_by_arc(areas) * unit.real * unit.imag


def _put_on(step: Decimal, points: Points, chosen: Flags) -> None:
    multiples = np.rint(as_xy(points[chosen]) / float(step)) * float(step)
    # The second rounding finds the float that prints as the decimal, and adding 0 drops "-0".
    points[chosen] = as_points(multiples.round(-int(step.normalize().as_tuple().exponent)) + 0.0)


def _ends(edges: Flags, bounds: Ints) -> Flags:
    edges = edges & opens_edge(bounds)
    return edges | np.roll(edges, 1)


def _misplaced(exact: Fitted, result: Fitted, most_change: float) -> Flags:
    """The edges near which rounding has spoilt a shift, a gap, a tangle or a small ring."""
    graph, subject, bounds = result.graph, result.subject, result.drawing.bounds
    working = subject.ruler.to_working(result.drawing.points)
    faults = subject.heeded(np.append(result.strays(), tangle_faults(graph, working, bounds)))
    scales = subject.ruler.scales(working)
    radii = _REACH / np.minimum(scales.real, scales.imag) + np.abs(edges_of(working, bounds))
    before, after = exact.measures[1], result.measures[1]
    misshapen = subject.is_ring & (np.abs(after - before) > most_change * np.abs(before))
    arcs = graph.borders.arcs_of(misshapen)
    return within(working, radii, faults) | arcs.repeat(sizes_of(bounds))
