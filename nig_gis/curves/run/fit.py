"""Fitting the outline network to a layer, and backing off wherever a promise would break."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nig_gis.core.arrays import Points
from nig_gis.curves.draw.export import Export
from nig_gis.curves.draw.samples import DEFAULT_FINENESS
from nig_gis.curves.network.network import Network
from nig_gis.curves.network.training import train
from nig_gis.curves.result.fitted import Fitted
from nig_gis.curves.run.plan import Plan, plan_curves
from nig_gis.curves.run.problem import Problem
from nig_gis.curves.run.restraint import Restraint

STEPS = 11  # of progress in one attempt

_SPACINGS = (1.5, 0.9, 0.5)  # of the broad layers, in tolerances
_GRID_SPACINGS = (0.8, 0.38)
_MOST_ATTEMPTS = 24  # by then the restraint reaches sixteen spans round a fault


def fit_outline(problem: Problem, advance: Callable[[float], None]) -> Fitted:
    """Fit the network, again with more restraint at each fault, until it keeps every promise."""
    restraint = Restraint(np.zeros(len(problem.subject.roles), np.bool_))
    for _ in range(_MOST_ATTEMPTS):
        fitted, faults = _attempt(problem, restraint, advance)
        if not len(faults):
            return fitted
        # Closing a hairline takes area from a ring, which may have no way to get it back.
        areas = fitted.graph.areas
        robbed = fitted.wrong_areas & ~restraint.unclosed
        if areas is not None and (robbed := robbed & (np.abs(areas.owed) > areas.allowed)).any():
            restraint.unclosed |= robbed
        else:
            restraint.faults.append(faults)
        refusal = fitted.refusal(faults)
        del fitted, areas
    raise refusal


def _attempt(
    problem: Problem, restraint: Restraint, advance: Callable[[float], None]
) -> tuple[Fitted, Points]:
    plan = plan_curves(problem, restraint, advance)
    graph = plan.graph
    network, halves = trained(plan, _GRID_SPACINGS if problem.grid else _SPACINGS)
    del plan  # large arrays go as soon as they have served, to keep the peak down
    advance(3)
    export = Export(graph, network, DEFAULT_FINENESS, halves)
    del halves
    result = Fitted.drawn(export)
    advance(3)
    return result


def trained(plan: Plan, spacings: tuple[float, ...]) -> tuple[Network, Points]:
    """The network with its layers, and its curves at every half slot."""
    network = plan.untrained
    stack, density, halves = train(network, plan.target, spacings)
    return replace(network, stack=stack, density=density), halves
