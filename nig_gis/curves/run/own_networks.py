"""Giving free-standing rings a network of their own, wherever that keeps the promises."""

from dataclasses import replace

import numpy as np

from nig_gis.core.arrays import (
    Floats,
    Ints,
    as_points,
    as_xy,
    bounds_from,
    groups_of,
    sizes_of,
)
from nig_gis.core.neighbours import within
from nig_gis.curves.draw.export import Draughtsman
from nig_gis.curves.draw.fitted import Fitted
from nig_gis.curves.draw.samples import DEFAULT_FINENESS
from nig_gis.curves.graph.topology import HAIR, Topology
from nig_gis.curves.network.network import Network, OwnCurves
from nig_gis.rings.fit import fit_rings

_PRECISION = 1 / 30  # tolerances: a ring's fit may stop here
_FARTHEST = 0.9  # tolerances from the outline network's curve
_TABLE = 16  # points a slot


def with_own_networks(outline: Fitted, name: str) -> Fitted:
    """Refit each ring that touches no other. One that misses or breaks the map keeps `outline`."""
    network, subject = outline.network, outline.subject
    arcs = network.borders.lone_loops.nonzero()[0]
    if not len(arcs):
        return replace(outline, network=replace(network, own=OwnCurves(name)))
    parameters, bounds = _parameters(network, arcs, 2)
    rings = np.split(as_xy(network.at(parameters)), bounds[1:-1])
    curves = fit_rings(rings, name, precision=_PRECISION)
    parameters, bounds = _parameters(network, arcs, _TABLE)
    points = np.concatenate(
        [
            as_points(curve(np.linspace(0, 1, size)))
            for curve, size in zip(curves, sizes_of(bounds), strict=True)
        ]
    )
    points[bounds[1:] - 1] = points[bounds[:-1]]
    good = np.maximum.reduceat(np.abs(points - network.at(parameters)), bounds[:-1]) <= _FARTHEST

    topology = Topology.of(network.borders, subject.is_ring)
    while good.any():
        kept = good.repeat(sizes_of(bounds))
        mixed = replace(network, own=OwnCurves(name, arcs[good], parameters[kept], points[kept]))
        samples = Draughtsman(mixed, DEFAULT_FINENESS).drawn
        broken = np.logical_or.reduceat(
            topology.conflicts(samples.points, samples.bounds, HAIR, 0.1), samples.bounds[:-1]
        )[arcs]
        if not (broken & good).any():
            fitted = outline.drawn_with(mixed, DEFAULT_FINENESS)
            if not len(trouble := fitted.trouble()):
                return fitted
            broken = np.logical_or.reduceat(
                within(points, np.full(len(points), 2.0), trouble), bounds[:-1]
            )
        good &= ~broken if (broken & good).any() else False
    return replace(outline, network=replace(network, own=OwnCurves(name)))


def _parameters(network: Network, arcs: Ints, per_slot: int) -> tuple[Floats, Ints]:
    """Evenly spaced parameters along each arc, both ends included, and their bounds."""
    slots = network.start.bounds
    bounds = bounds_from((sizes_of(slots)[arcs] - 1) * per_slot + 1)
    own = groups_of(bounds)
    steps: Floats = (np.arange(len(own)) - bounds[own]) * np.float64(1 / per_slot)
    return steps + slots[arcs][own], bounds
