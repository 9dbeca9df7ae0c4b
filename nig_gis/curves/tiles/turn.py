"""A tile's turn: it draws what lies clear of its rim, and passes the rest on."""

from dataclasses import replace

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    edges_of,
    ends_of,
    opens_edge,
    shared_out,
    sizes_of,
)
from nig_gis.core.neighbours import first_equal, near_any, within
from nig_gis.curves.draw.ordinates import drawn_ordinates
from nig_gis.curves.graph.areas import ring_areas
from nig_gis.curves.graph.subject import Excerpt, Subject
from nig_gis.curves.graph.window import HEM, MARGIN, Window
from nig_gis.curves.input.paths import SMOOTH, BarePaths
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.network.anchors import Anchors
from nig_gis.curves.result.figures import Figures
from nig_gis.curves.result.fitted import Fitted
from nig_gis.curves.run.recipe import Recipe
from nig_gis.curves.tiles.fragments import Fragments
from nig_gis.curves.tiles.seams import spliced

_ON_AN_EDGE = 1e-7  # tolerances
_NEAR = 3.0  # tolerances: a drawn edge this near a raw one is an obstacle to it
# A fragment's share of its ring's allowance is this times the root of its share of the length,
# since their errors seldom add up. Less leaves a seam no room, and more may break the promise.
_SHARE_OF_ROOT, _MOST_SHARE = 2.0, 0.5


def take_turn(recipe: Recipe, window: Window | None, given: Fragments) -> tuple[Fragments, Figures]:
    """The fragments, drawn as far as the window lets them be. With none, that is all the way."""
    given = given.taken(_bare(given).canonical_arrangement(given.area, given.mark).order)
    working, sizes = recipe.ruler.to_working(given.points), sizes_of(given.bounds)
    if not (given.raw & (given.role == SMOOTH).repeat(sizes)).any():
        ready = window.clear(working, given.bounds, MARGIN) if window else True
        return replace(given, done=given.done | given.raw & ready), Figures()

    past_hem = given.raw & (window.clear(working, given.bounds, HEM) if window else True)

    def summed(values: Floats | Flags) -> Floats:
        return np.add.reduceat(values, given.bounds[:-1], dtype=np.float64)

    is_cut, lengths = given.span < given.whole_span, recipe.ruler.lengths_of(working, given.bounds)
    is_rough, is_new = (
        is_cut & (summed(past_hem) == 0),
        ~is_cut & (summed(given.done | (given.owed != 0)) == 0),
    )
    share = np.minimum(_SHARE_OF_ROOT * np.sqrt(lengths / given.length.clip(1e-300)), _MOST_SHARE)
    allowed = given.allowance * np.where(is_new, 1, share.clip(1e-9))
    allowed[summed(given.raw) == 0] = np.inf
    deferred = summed(given.owed * (held := _held(given, past_hem)))
    enclosed = ring_areas(working, given.bounds, recipe.ruler.globe) + summed(given.owed * ~held)
    subject = Subject(
        _bare(given),
        given.role,
        recipe.ruler,
        recipe.area_error,
        given.area,
        given.length,
        given.width,
        allowed,
        given.area - enclosed,
        _excerpt(given, window, recipe.ruler, is_rough),
    )
    unrounded = recipe.redrawn(recipe.fit(subject))
    fitted = recipe.rounded(unrounded)
    drawn = replace(
        _drawn(given, fitted, unrounded), shift=np.where(is_new, fitted.measures[0], np.inf)
    )
    # An error is kept, so that the debts still cancel, unless it passed unpast_hem at the rim.
    lacking = given.area - unrounded.measures[1]
    unpaid = lacking * (np.abs(lacking) > 1.5 * allowed)
    lengths = np.abs(edges_of(drawn.points, drawn.bounds)) * drawn.raw
    drawn.owed[:] += shared_out(unpaid, lengths, drawn.bounds)
    if deferred.any() and window:
        is_clear = window.clear(recipe.ruler.to_working(drawn.points), drawn.bounds, HEM)
        drawn.owed[:] += shared_out(deferred, lengths * _held(drawn, is_clear), drawn.bounds)
    return drawn, recipe.figures(unrounded.graph)


def waiting(fragments: Fragments, window: Window) -> Flags:
    """By edge: whether a later tile needs it, because it is raw or may lie near one that is."""
    ruler, raw = window.ruler, fragments.raw
    points, edges = ruler.to_working(fragments.points), raw.nonzero()[0]
    vectors, scales = (
        edges_of(points, fragments.bounds),
        1 + 1j if ruler.uniform else ruler.scales(points),
    )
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


def _held(fragments: Fragments, is_clear: Flags) -> Flags:
    """The raw edges that the fit will hold, or has held, and whose debts must wait with them."""
    held = fragments.raw & ~is_clear
    edges = held.nonzero()[0]
    first = first_equal(fragments.points[edges] + fragments.points[edges + 1])
    held[edges] = np.bincount(first)[first] == 1
    return held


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
