"""Giving free-standing rings a network of their own, wherever that keeps the promises."""

from dataclasses import replace
from itertools import compress

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    as_points,
    as_xy,
    bounds_from,
    groups_of,
    sizes_of,
)
from nig_gis.core.neighbours import within
from nig_gis.curves.draw.export import Export
from nig_gis.curves.draw.samples import DEFAULT_FINENESS
from nig_gis.curves.network.network import Network, OwnCurves
from nig_gis.curves.result.fitted import Fitted
from nig_gis.rings.fit import RingCurve, fit_rings

_PRECISION = 1 / 30  # tolerances: a ring's fit may stop here
_FARTHEST = 0.9  # tolerances from the outline network's curve
_MOST_POINTS = 2001  # of a ring that a network is fitted to
_TABLE = 16  # points a slot


def with_own_networks(outline: Fitted, name: str) -> Fitted:
    """Refit each ring that touches no other. One that misses or breaks the map keeps `outline`."""
    network, graph = outline.network, outline.graph
    arcs = network.borders.lone_loops.nonzero()[0]
    if not len(arcs):
        return replace(outline, network=replace(network, own=OwnCurves(name)))
    sizes = np.minimum(2 * sizes_of(network.start.bounds)[arcs] - 1, _MOST_POINTS)
    parameters, bounds = _parameters(network, arcs, sizes)
    curves = fit_rings(
        np.split(as_xy(network.at(parameters)), bounds[1:-1]), name, precision=_PRECISION
    )
    # A rough look first, because a long ring takes long to tabulate, and seldom fits.
    good = _tabulated(network, arcs, curves, 2 * sizes - 1)[3]
    arcs, curves = arcs[good], list(compress(curves, good))
    if not len(arcs):
        return replace(outline, network=replace(network, own=OwnCurves(name)))
    sizes = _TABLE * (sizes_of(network.start.bounds)[arcs] - 1) + 1
    parameters, bounds, points, good = _tabulated(network, arcs, curves, sizes)
    homes = network.start.at(parameters)
    while good.any():
        kept = good.repeat(sizes_of(bounds))
        mixed = replace(network, own=OwnCurves(name, arcs[good], parameters[kept], points[kept]))
        export = Export(graph, mixed, DEFAULT_FINENESS)
        drawn = export.leaders.drawn
        conflicts = graph.leader_topology.conflicts(drawn.points, drawn.bounds, 0.1)
        broken = np.logical_or.reduceat(conflicts, drawn.bounds[:-1])[arcs]
        if not (broken & good).any():
            fitted, faults = Fitted.drawn(export)
            if not len(faults):
                return fitted
            near = within(homes, np.full(len(homes), 2.0), faults)
            broken = np.logical_or.reduceat(near, bounds[:-1])
        good &= ~broken if (broken & good).any() else False
    return replace(outline, network=replace(network, own=OwnCurves(name)))


def _tabulated(
    network: Network, arcs: Ints, curves: list[RingCurve], sizes: Ints
) -> tuple[Floats, Ints, Points, Flags]:
    """Parameters, their bounds, the curves there, and which curves keep near the outline's."""
    parameters, bounds = _parameters(network, arcs, sizes)
    pieces = [curve(np.linspace(0, 1, size)) for curve, size in zip(curves, sizes, strict=True)]
    points = as_points(np.concatenate(pieces))
    misses = np.maximum.reduceat(np.abs(points - network.at(parameters)), bounds[:-1])
    return parameters, bounds, points, misses <= _FARTHEST


def _parameters(network: Network, arcs: Ints, sizes: Ints) -> tuple[Floats, Ints]:
    """So many evenly spaced parameters along each arc, both ends included, and their bounds."""
    slots, bounds = network.start.bounds, bounds_from(sizes)
    own = groups_of(bounds)
    steps = (
        (np.arange(len(own)) - bounds[own]) * (sizes_of(slots)[arcs] - 1)[own] / (sizes - 1)[own]
    )
    return steps + slots[arcs][own], bounds
