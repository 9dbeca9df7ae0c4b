"""A tile's turn: it draws what lies clear of its rim, and passes the rest on."""

from dataclasses import replace

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Ints,
    Points,
    bounds_from,
    edges_of,
    ends_of,
    opens_edge,
    sizes_of,
)
from nig_gis.core.neighbours import first_equal, near_any, within
from nig_gis.curves.draw.ordinates import drawn_ordinates
from nig_gis.curves.graph.subject import Excerpt, Subject
from nig_gis.curves.graph.window import HEM, MARGIN, Window
from nig_gis.curves.input.paths import SMOOTH, BarePaths
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.network.anchors import Anchors
from nig_gis.curves.result.figures import Figures
from nig_gis.curves.result.fitted import Fitted
from nig_gis.curves.run.recipe import Recipe
from nig_gis.curves.tiles.fragments import Fragments
from nig_gis.curves.tiles.ledger import Ledger
from nig_gis.curves.tiles.seams import spliced

_ON_AN_EDGE = 1e-7  # tolerances
_NEAR = 3.0  # tolerances: a drawn edge this near a raw one is an obstacle to it


def take_turn(recipe: Recipe, window: Window | None, given: Fragments) -> tuple[Fragments, Figures]:
    """The fragments, drawn as far as the window lets them be. With none, that is all the way."""
    given = given.taken(_bare(given).canonical_arrangement(given.area, given.mark).order)
    if not (given.raw & (given.role == SMOOTH).repeat(sizes_of(given.bounds))).any():
        working = recipe.ruler.to_working(given.points)
        ready = window.clear(working, given.bounds, MARGIN) if window else True
        return replace(given, done=given.done | given.raw & ready), Figures()
    ledger = Ledger.of(given, window, recipe.ruler)
    subject = Subject(
        _bare(given),
        given.role,
        recipe.ruler,
        recipe.area_error,
        areas=given.area,
        lengths=given.length,
        widths=given.width,
        allowances=ledger.allowed,
        elsewhere=ledger.elsewhere,
        excerpt=_excerpt(given, window, recipe.ruler, ledger.is_rough),
    )
    unrounded = recipe.redrawn(recipe.fit(subject))
    fitted = recipe.rounded(unrounded)
    drawn = _drawn(given, fitted, unrounded)
    owed = drawn.owed + ledger.carried_over(drawn, given.area - unrounded.measures[1])
    shift = np.where(ledger.is_new, fitted.measures[0], np.inf)
    return replace(drawn, owed=owed, shift=shift), recipe.figures(unrounded.graph)


def waiting(fragments: Fragments, window: Window) -> Flags:
    """By edge: whether a later tile needs it, because it is raw or may lie near one that is."""
    ruler, raw = window.ruler, fragments.raw
    points, edges = ruler.to_working(fragments.points), raw.nonzero()[0]
    vectors = edges_of(points, fragments.bounds)
    scales = 1 + 1j if ruler.uniform else ruler.scales(points)
    radii = _NEAR / np.minimum(scales.real, scales.imag) + np.abs(vectors) / 2
    near = within(points + vectors / 2, radii, Anchors(points[edges], points[edges + 1]).points(2))
    return raw | near | ~window.clear(points, fragments.bounds, HEM + 1)


def _bare(fragments: Fragments) -> BarePaths:
    row, part = (first_equal(each + 0j) for each in (fragments.row, fragments.part))
    kinds = fragments.dimension, fragments.is_hole, fragments.is_ring
    return BarePaths(fragments.points, fragments.bounds, fragments.ordinates, row, part, *kinds)


def _excerpt(fragments: Fragments, window: Window | None, ruler: Ruler, is_rough: Flags) -> Excerpt:
    points, bounds, done = fragments.points, fragments.bounds, fragments.done.copy()
    done[bounds[1:] - 1] = done[bounds[1:] - 2]  # noding knows a point by its last vertex
    pins = (fragments.is_pin & opens_edge(bounds)).nonzero()[0]
    own, loose = bounds.searchsorted(pins, "right") - 1, fragments.loose_ends
    is_first = pins == bounds[own]
    behind = np.where(is_first, bounds[own + 1] - 2, pins - 1)
    chosen = (done[behind] != done[pins]) & ~(is_first & loose[own, 0])
    pins, behind = pins[chosen], behind[chosen]
    last = np.where(done[pins], pins + 1, behind)
    headings = ruler.to_working(points[pins]) - ruler.to_working(points[last])
    return Excerpt(
        window,
        loose,
        is_rough,
        done,
        fragments.owed != 0,
        points[pins],
        headings / np.abs(headings),
    )


def _only_held(
    given: Fragments, window: Window, points: Points, bounds: Ints, done: Flags
) -> Flags:
    """The edges that count as drawn only because they were held in the hem, for this turn."""
    before, after = map(window.ruler.to_working, (given.points, points))
    held = done & opens_edge(bounds) & ~window.clear(after, bounds, HEM)
    edges, old = held.nonzero()[0], given.done.nonzero()[0]
    middles = (after[edges] + after[edges + 1]) / 2
    held[edges] = ~near_any(middles, middles, before[np.column_stack([old, old + 1])], _ON_AN_EDGE)
    return held


def _drawn(given: Fragments, fitted: Fitted, unrounded: Fitted) -> Fragments:
    """The fragments along the drawing's arcs, as far as those are final."""
    arcs, borders = spliced(fitted, unrounded.drawing.points), fitted.graph.borders
    vertex, bounds = borders.chained(arcs.bounds)
    way = borders.use_sign.repeat(borders.use_sizes(arcs.bounds))
    edge: Ints = vertex - (way > 0)  # that leads to each
    ordinates = None
    if given.ordinates is not None:
        copies, ordinates = drawn_ordinates(fitted.graph, given.ordinates, arcs.bounds, arcs.source)
        vertex, edge = vertex.repeat(copies), edge.repeat(copies)
        way = (way / copies.clip(1)).repeat(copies)
        bounds = bounds_from(copies)[bounds]
    points, done, owed = arcs.points[vertex], arcs.done[edge], arcs.owed[edge] * way
    done[bounds[:-1]] = owed[bounds[:-1]] = 0
    loose = given.loose_ends  # which noding may have moved by a digit
    points[ends_of(bounds)[loose]] = given.points[ends_of(given.bounds)[loose]]
    done = np.roll(done, -1)
    if window := fitted.subject.window:
        done &= ~_only_held(given, window, points, bounds, done)
    is_pin = arcs.is_pin[vertex]
    if given.is_pin.any():
        is_pin |= np.isin(points, given.points[given.is_pin])
    return replace(
        given,
        points=points,
        bounds=bounds,
        ordinates=ordinates,
        unsmoothed=given.unsmoothed + fitted.graph.unsmoothed,
        has_own_network=fitted.own_networks,
        done=done,
        owed=np.roll(owed, -1),
        is_pin=is_pin,
    )
