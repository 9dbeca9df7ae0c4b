"""Carried points, which take no part in the fit, and are then put on their side of each curve."""

import numpy as np
import shapely

from nig_gis.core.arrays import Points, as_xy, edges_of, groups_of, opens_edge, running
from nig_gis.curves.draw.polylines import Polylines
from nig_gis.curves.graph.contacts import fractions_along
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.graph.sides import Sides

_HALVINGS = 50  # of a point's distance from its border, which then has no digits left


def with_points_on_their_sides(graph: Graph, lines: Polylines) -> Points:
    """The drawing's points, with each loose one as far from its nearest border as it was.

    Farther than a tolerance from any, a point moves with the warp alone. One that would then be in
    the wrong place steps towards the spot that it was nearest to, beside which it is always right.
    """
    borders, ruler, topology = graph.borders, graph.subject.ruler, graph.topology
    loose = borders.loose_points.nonzero()[0]
    if not len(loose):
        return lines.points
    given = ruler.to_working(borders.points)
    vectors, places = edges_of(given, borders.bounds), given[borders.bounds[loose]]
    edges = (opens_edge(borders.bounds) & (vectors != 0)).nonzero()[0]
    tree = shapely.STRtree(shapely.linestrings(as_xy(given)[np.column_stack([edges, edges + 1])]))
    point, edge = tree.query_nearest(shapely.points(as_xy(places)))
    edge = edges[edge]
    # Of the edges at a nearest vertex, the one that a point is squarest to tells its side.
    across = ((places[point] - given[edge]) / vectors[edge]).imag * np.abs(vectors[edge])
    best = np.lexsort((np.abs(across), point))[
        point.searchsorted(np.arange(len(loose)), "right") - 1
    ]
    edge, side = edge[best], np.where(across[best] < 0, -1, 1)

    share = fractions_along(given[edge], given[edge + 1], places).clip(0, 1)
    offset, lengths = places - (given[edge] + share * vectors[edge]), np.abs(vectors)
    source = running(lengths, borders.bounds)[edge] + share * lengths[edge]
    edge, share = lines.located(groups_of(borders.bounds)[edge], source)
    heading = lines.points[edge + 1] - lines.points[edge]
    anchor = lines.points[edge] + share.clip(1e-3, 1 - 1e-3) * heading
    normal = 1j * side * heading / np.abs(heading).clip(1e-300)
    least = 2 * topology.hair
    distance = np.abs(offset).clip(least)
    nearness = (1 - np.abs(ruler.measured(offset, places))).clip(0)
    warped = lines.points[lines.bounds[loose]]
    moved = warped + nearness * (anchor + distance * normal - warped)

    sides = Sides.of(topology.weights, given, borders.bounds, np.full(len(loose), -2), places)
    for step in range(_HALVINGS):
        wrong = sides.changes(topology.weights, lines.points, lines.bounds, moved) != 0
        if not wrong.any():
            break
        moved[wrong] = (anchor + normal * (distance * 0.5**step).clip(least))[wrong]
    points = lines.points.copy()
    points[lines.bounds[loose]] = points[lines.bounds[loose] + 1] = moved
    return points
