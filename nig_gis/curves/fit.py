"""Fitting the outline network to a layer, and backing off wherever a promise would break."""

from collections.abc import Callable

import numpy as np

from nig_gis.curves.arrays import Points
from nig_gis.curves.export import draw
from nig_gis.curves.fitted import Fitted
from nig_gis.curves.network import Network
from nig_gis.curves.outlines import edges_of, running
from nig_gis.curves.paths import SMOOTH
from nig_gis.curves.plan import Plan, plan_curves
from nig_gis.curves.problem import Problem
from nig_gis.curves.samples import DEFAULT_FINENESS
from nig_gis.curves.strikes import Strikes
from nig_gis.curves.training import Anchors, train
from nig_gis.errors import InputError

STEPS = 10  # of progress in one attempt

_SPACINGS = (1.5, 0.9, 0.5)  # of the broad layers, in tolerances
_GRID_SPACINGS = (1.0, 0.5)
_MOST_ATTEMPTS = 40


def fit_outline(problem: Problem, advance: Callable[[float], None]) -> Fitted:
    """Fit the network, again if need be, until its drawing keeps every promise."""
    strikes = Strikes()
    for _ in range(_MOST_ATTEMPTS):
        fitted = _attempt(problem, strikes, advance)
        trouble = fitted.trouble()
        advance(1)
        if not len(trouble):
            return fitted
        strikes.places.append(trouble)
    place = problem.subject.ruler.to_layer(trouble[:1])[0]
    raise InputError(
        f"The layer cannot be smoothed near ({place.real}, {place.imag}): mend it there."
    )


def _attempt(problem: Problem, strikes: Strikes, advance: Callable[[float], None]) -> Fitted:
    plan = plan_curves(problem, strikes, advance)
    topology, areas = plan.topology, plan.areas
    network, halves = trained(problem, plan)
    del plan  # its arrays are as large as those that drawing needs
    advance(3)
    drawing = draw(network, topology, areas, DEFAULT_FINENESS, halves)
    advance(2)
    return Fitted(problem.subject, network, drawing)


def trained(problem: Problem, plan: Plan) -> tuple[Network, Points]:
    """The network, and its curves at every half slot."""
    borders, spans, ruler = plan.borders, plan.spans, problem.subject.ruler
    smooth, anchors = borders.role == SMOOTH, Anchors.of(plan.start, borders, ruler)
    spacings = _GRID_SPACINGS if problem.grid else _SPACINGS
    stack, density, halves = train(plan.start, plan.target, smooth, anchors, spacings)

    slot = np.arange(len(spans.arc)) + spans.arc
    scale, required = np.zeros(len(density), np.float32), np.zeros(len(density), np.bool_)
    scale[slot], required[slot] = spans.scale, (spans.vertex >= 0) & ~smooth[spans.arc]
    source = path_starts = np.empty(0)
    if problem.subject.paths.has_ordinates:
        noded = problem.noded
        along = running(np.abs(edges_of(ruler.to_working(noded.points), noded.bounds)))
        source, path_starts = spans.sources(), along[plan.path_starts] - along[noded.bounds[:-1]]
    return Network(
        borders, ruler, plan.start, stack, density, scale, required, source, path_starts
    ), halves
