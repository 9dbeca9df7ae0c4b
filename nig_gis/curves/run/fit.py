"""Fitting the outline network to a layer, and backing off wherever a promise would break."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from nig_gis.core.arrays import Points
from nig_gis.core.errors import InputError
from nig_gis.curves.draw.export import Draughtsman
from nig_gis.curves.draw.fitted import Fitted
from nig_gis.curves.draw.samples import DEFAULT_FINENESS
from nig_gis.curves.network.network import Network
from nig_gis.curves.network.training import train
from nig_gis.curves.run.plan import Plan, plan_curves
from nig_gis.curves.run.problem import Problem
from nig_gis.curves.run.strikes import Strikes

STEPS = 11  # of progress in one attempt

_SPACINGS = (1.5, 0.9, 0.5)  # of the broad layers, in tolerances
_GRID_SPACINGS = (0.8, 0.38)
_MOST_ATTEMPTS = 40


def fit_outline(pose: Callable[[bool], Problem], advance: Callable[[float], None]) -> Fitted:
    """Fit the network, again if need be, until its drawing keeps every promise.

    `pose` makes the problem, with or without zipping up the seams between neighbours.
    """
    strikes, zipped = Strikes(), True
    for _ in range(_MOST_ATTEMPTS):
        fitted = _attempt(partial(pose, zipped), strikes, advance)
        trouble = fitted.trouble()
        advance(1)
        if not len(trouble) and (fitted.keeps_areas() or not zipped):
            return fitted
        if not len(trouble):  # zipping took area from a ring that is now locked
            zipped = False
            continue
        if strikes.places and len(fitted.drawing.trouble):  # smoothing less seldom parts hairlines
            strikes.places.append(fitted.drawing.trouble)
        strikes.places.append(trouble)
        place = fitted.subject.ruler.to_layer(trouble[:1])[0]
        del fitted
    raise InputError(
        f"The layer cannot be smoothed near ({place.real}, {place.imag}): mend it there."
    )


def _attempt(
    pose: Callable[[], Problem], strikes: Strikes, advance: Callable[[float], None]
) -> Fitted:
    problem = pose()
    advance(1)
    subject, spacings = problem.subject, _GRID_SPACINGS if problem.grid else _SPACINGS
    plan = plan_curves(problem, strikes, advance)
    del problem  # large arrays go as soon as they have served, to keep the peak down
    topology, areas = plan.topology, plan.areas
    network, halves = trained(plan, spacings)
    del plan
    advance(3)
    draughtsman = Draughtsman(network, DEFAULT_FINENESS, halves)
    del halves
    drawing = draughtsman.finish(topology, areas)
    advance(2)
    return Fitted(subject, network, drawing)


def trained(plan: Plan, spacings: tuple[float, ...]) -> tuple[Network, Points]:
    """The network with its layers, and its curves at every half slot."""
    network = plan.untrained
    stack, density, halves = train(network, plan.target, spacings)
    return replace(network, stack=stack, density=density), halves
