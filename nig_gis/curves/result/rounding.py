"""Rounding a drawing's coordinates, with more digits only where the promises need them."""

import math
from dataclasses import replace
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
from nig_gis.curves.graph.tangles import tangle_faults
from nig_gis.curves.graph.topology import Watch
from nig_gis.curves.input.paths import LOCK
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.result.fitted import Fitted

_AUTOMATIC_STEP = 0.01  # tolerances, at most
_FINEST_STEP = 1000  # steps of the coordinates' last binary digit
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
    """The drawing with its coordinates on multiples of `step`, or of a tenth of that, and so on."""
    graph, drawing, ruler = fitted.graph, fitted.drawing, fitted.subject.ruler
    borders, bounds, ends = graph.borders, drawing.bounds, ends_of(drawing.bounds)
    unit = ruler.least_unit
    watch = Watch(graph.topology_with_points.in_layer(ruler))
    finest = _FINEST_STEP * fitted.subject.last_digit * unit
    is_edge = edges_of(drawing.points, bounds) != 0

    # By vertex: the digits that it keeps beyond the step's. What stays put keeps them all.
    digits = np.where(borders.role == LOCK, np.inf, 0).repeat(sizes_of(bounds))
    digits[ends[borders.fixed[borders.junction]]] = np.inf
    digits += max(math.ceil(math.log10(step / unit)), 0)  # a step past the tolerance cannot hold
    while True:
        at_junctions = -least_of(len(borders.fixed), borders.junction, -digits[ends])
        digits[ends] = at_junctions[borders.junction]
        digits[step * 0.1**digits < finest] = np.inf
        points = _on_steps(drawing.points, step, digits)
        result = replace(fitted, drawing=replace(drawing, points=points))
        broken = is_edge & (edges_of(points, bounds) == 0) | watch.conflicts(points, bounds, step)
        if not (blamed := _ends(broken, bounds) & (digits < np.inf)).any():
            blamed = _ends(_misplaced(fitted, result), bounds) & (digits < np.inf)
        if not blamed.any():
            return result
        digits[blamed] += 1


def _on_steps(points: Points, step: float, digits: Floats) -> Points:
    points, places = points.copy(), -int(Decimal(repr(step)).normalize().as_tuple().exponent)
    for extra in np.unique(digits[digits < np.inf]).astype(int):
        size, chosen = step / 10.0**extra, digits == extra
        # The second rounding finds the float that prints as the decimal, and adding 0 drops "-0".
        multiples = np.rint(as_xy(points[chosen]) / size) * size
        points[chosen] = as_points(multiples.round(places + extra) + 0.0)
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
