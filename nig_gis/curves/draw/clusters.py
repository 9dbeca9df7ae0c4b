"""Joining strands into the layer's own arcs, through the clusters where leaders meet.

A cluster is all that was snapped to one junction of the leaders. It moves with the junction, and
is turned sector by sector, so that what lay along a leader still does. That map is one-to-one.
"""

from typing import cast

import numpy as np

from nig_gis.core.arrays import (
    Floats,
    Ints,
    Points,
    bounds_from,
    cross,
    dot,
    ends_of,
    least_of,
    nearest_on,
    norm,
    offset_from,
    sizes_of,
    times,
    unit,
)
from nig_gis.core.kernels import helper, kernel
from nig_gis.curves.draw.polylines import Polylines
from nig_gis.curves.draw.strands import Strands
from nig_gis.curves.graph.bundles import Bundles
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.input.paths import LOCK

_LEAST_RADIUS = 30  # hairs
# How a cluster is drawn.
_PLAIN = 0  # with its junctions, and one vertex for each arc that passes
_EXACT = 1  # with every vertex, and more wherever an edge passes from one sector to the next
_AS_GIVEN = 2
_SECTORS = 4  # between two leaders: each is then at most a right angle
_CAP_STEPS = 7
_FILLET, _FILLET_TURN = 3.0, np.radians(24)  # its size in cluster radii, and its turn at a vertex
_CAP_DEPTH = 0.25  # of the last edge: a strand that turns back is rounded off this far from its tip


def joined(
    graph: Graph,
    strands: Strands,
    beside: Polylines,
    given: Points,
    drawn: Polylines,
    faults: Ints,
    narrowing: Floats,
) -> Polylines:
    """The layer's own arcs. `faults`, those of earlier tries, and `narrowing` are by junction.

    `given` and `drawn` are the leaders before and after, and `beside` the strands along them.
    """
    bundles, leaders, fans = cast(Bundles, graph.bundles), graph.leaders, graph.leader_topology
    junction, count = leaders.junction.ravel(), len(leaders.fixed)
    (tips, old), (ends, new) = _ends(given, leaders.bounds), _ends(drawn.points, drawn.bounds)
    host, radius, at_vertex = np.empty(count, np.int64), np.empty(count), np.full(len(given), -1)
    host[junction], radius[junction], at_vertex[tips] = ends, strands.radius[tips], junction
    shortest = least_of(count, junction[fans.fan_ends], np.abs(new[fans.fan_ends]))
    scale = np.minimum(0.4 * shortest / radius.clip(1e-300), 1)
    scale *= narrowing
    # A cluster too small for the coordinates' digits is enlarged, which nobody can see.
    scale = np.maximum(
        scale,
        _LEAST_RADIUS * fans.hair * 3.0 ** faults.clip(0, 8) / radius.clip(1e-300) * (radius > 0),
    )
    run_junction = at_vertex[strands.node]
    own = bundles.borders
    held = ends_of(bundles.arc_runs)[own.fixed[own.junction]]
    manner = np.where(faults > 0, _EXACT, _PLAIN)
    manner[run_junction[held]] = manner[leaders.junction[leaders.role == LOCK]] = _AS_GIVEN

    # Only a junction with a cluster round it needs its sectors.
    counts = sizes_of(fans.fan_bounds)
    fan_ends = fans.fan_ends[(radius > 0).repeat(counts)]
    fan_bounds = bounds_from(counts * (radius > 0))
    rays = [_sector_rays(away[fan_ends], fan_bounds) for away in (old, new)]
    busy = (run_junction >= 0) & (manner[run_junction] != _AS_GIVEN) & (radius[run_junction] > 0)
    crossings = _SECTORS * counts[run_junction[busy]]
    most = len(beside.points) + len(bundles.points) + (_CAP_STEPS + 2) * len(crossings)
    most += int((sizes_of(bundles.run_bounds)[busy] + 1) @ (crossings + 2))
    result = Polylines(
        np.zeros(len(own.role) + 1, np.int64),
        np.empty(most, np.complex128),
        np.empty(most, np.int64),
        np.empty(most),
        np.zeros(most),
        np.full(most, -1),
    )
    _join(
        (bundles.points, bundles.source, bundles.given, bundles.run_bounds, bundles.nodes),
        (bundles.arc_runs, bundles.strand_bounds, own.role == LOCK, run_junction),
        (strands.bounds, strands.backward, leaders.role[strands.leader] == LOCK),
        (beside.bounds, beside.points, beside.host, beside.source, beside.freedom),
        (drawn.points[host], host, drawn.freedom[host], radius, scale, manner, 4 * fans.hair),
        (_SECTORS * fan_bounds, *rays),
        (result.bounds, result.points, result.host, result.source, result.freedom, result.kept),
    )
    return result.taken(np.arange(result.bounds[-1]), result.bounds)


def _ends(points: Points, bounds: Ints) -> tuple[Ints, Points]:
    """The vertex at each arc end, and the edge that leaves it."""
    tips = ends_of(bounds)
    return tips.ravel(), (points[tips + np.array([1, -1])] - points[tips]).ravel()


def _sector_rays(away: Points, bounds: Ints) -> Points:
    """Unit vectors along the edges round each junction, and evenly spread between them."""
    angle, following = np.angle(away), np.arange(1, len(away) + 1)
    used = sizes_of(bounds) > 0
    following[bounds[1:][used] - 1] = bounds[:-1][used]
    opening = 2 * np.pi - (angle - angle[following]) % (2 * np.pi)
    return np.exp(1j * (angle[:, None] + opening[:, None] * np.arange(_SECTORS) / _SECTORS)).ravel()


@helper
def _turned(offset: complex, old: Points, new: Points) -> complex:
    """Map an offset by the linear map that takes the rays on its two sides to the new ones."""
    best, result = -np.inf, offset
    for ray in range(len(old)):
        after = (ray + 1) % len(old)
        area = cross(old[ray], old[after])
        a, b = cross(offset, old[after]) / area, cross(old[ray], offset) / area
        if min(a, b) > best:
            best, result = min(a, b), times(new[ray], a) + times(new[after], b)
    return result


@helper
def _emit(out: tuple, count: int, point: complex, host: int, source: float, kept: int) -> int:
    out[1][count], out[2][count], out[3][count], out[5][count] = point, host, source, kept
    return count + 1


@helper
def _stub(inner: complex, outer: complex, node: complex, toward: complex, radius: float) -> float:
    """The share of the edge from a run to the next at which it has left the cluster."""
    heading = unit(toward - node)
    clear = min(1.2 * radius, 0.5 * norm(toward - node))
    share = (clear - dot(inner - node, heading)) / max(dot(outer - inner, heading), 1e-300)
    return min(max(share, 0.0), 1.0)


@kernel
def _join(
    runs: tuple,
    arcs: tuple,
    strands: tuple,
    beside: tuple,
    clusters: tuple,
    rays: tuple,
    out: tuple,
) -> None:
    points, source, given, run_bounds, nodes = runs
    arc_runs, strand_bounds, arc_locked, run_junction = arcs
    edge_bounds, backward, strand_locked = strands
    places, hosts, freedom, radius, scale, manner, crowded = clusters
    count = 0
    for arc in range(len(arc_locked)):
        run = arc_runs[arc]
        single = run + 1 == arc_runs[arc + 1]
        stop = strand_bounds[arc] if single else strand_bounds[arc + 1]
        for strand in range(strand_bounds[arc], stop + 1):
            at, first, last = run_junction[run], run_bounds[run], run_bounds[run + 1] - 1
            opens, closes = run == arc_runs[arc], strand == stop
            if manner[at] == _AS_GIVEN:
                for point in range(first, last + 1):
                    if given[point] >= 0 or (first == last and not arc_locked[arc]):
                        count = _emit(
                            out, count, points[point], hosts[at], source[point], given[point]
                        )
            elif radius[at] == 0:
                for point in range(first, last + 1 if single else first + 1):
                    out[4][count] = freedom[at]
                    count = _emit(out, count, places[at], hosts[at], source[point], -1)
            else:
                # The arc through the cluster, as offsets, from where it enters to where it leaves.
                path, along = np.empty(last - first + 3, np.complex128), np.empty(last - first + 3)
                for point in range(first - 1, last + 2):
                    inner = min(max(point, first), last)
                    outer = inner if (opens if point < first else closes) else point
                    toward = nodes[run + outer - inner]
                    share = _stub(points[inner], points[outer], nodes[run], toward, radius[at])
                    step = times(points[outer] - points[inner], share)
                    path[point - first + 1] = points[inner] - nodes[run] + step
                    along[point - first + 1] = (
                        source[inner] + (source[outer] - source[inner]) * share
                    )
                old = rays[1][rays[0][at] : rays[0][at + 1]]
                new = rays[2][rays[0][at] : rays[0][at + 1]]
                cluster = (places[at], hosts[at], scale[at], old, new)
                if manner[at] == _EXACT:
                    count = _draw_exactly(out, count, path, along, cluster, crowded)
                elif opens or closes:
                    for point in range(
                        1 if opens else len(path) - 2, len(path) - 1 if closes else 2
                    ):
                        count = _draw(out, count, path[point], along[point], cluster)
                else:
                    ahead = beside[0][strand + 1] - 2 if backward[strand] else beside[0][strand] + 1
                    if nodes[run - 1] == nodes[run + 1]:
                        count = _draw_cap(out, count, path, along, cluster, beside[1][ahead])
                    else:
                        fillet = _FILLET * radius[at] * scale[at]
                        count = _draw_passing(
                            out, count, path, along, cluster, beside[1][ahead], fillet
                        )
            if closes:
                break
            size, way = edge_bounds[strand + 1] - edge_bounds[strand], -1 if backward[strand] else 1
            vertex = beside[0][strand + 1] - 1 if backward[strand] else beside[0][strand]
            if strand_locked[strand]:
                for step in range(1, size):
                    for point in range(run_bounds[run + step], run_bounds[run + step + 1]):
                        if given[point] >= 0:
                            host = beside[2][vertex + way * step]
                            count = _emit(
                                out, count, points[point], host, source[point], given[point]
                            )
            else:
                for step in range(1, beside[0][strand + 1] - beside[0][strand] - 1):
                    own = vertex + way * step
                    out[4][count] = beside[4][own]
                    count = _emit(out, count, beside[1][own], beside[2][own], beside[3][own], -1)
            run += size
        out[0][arc + 1] = count


@helper
def _draw(out: tuple, count: int, offset: complex, source: float, cluster: tuple) -> int:
    place, host, scale, old, new = cluster
    return _emit(out, count, place + times(_turned(offset, old, new), scale), host, source, -1)


@helper
def _draw_passing(
    out: tuple,
    count: int,
    path: Points,
    along: Floats,
    cluster: tuple,
    following: complex,
    size: float,
) -> int:
    """Draw a strand through its point nearest the junction, rounding any corner that it makes."""
    nearest, source = path[0], along[0]
    for at in range(len(path) - 1):
        foot = -offset_from(0j, path[at], path[at + 1])
        if norm(foot) < norm(nearest):
            share = nearest_on(0j, path[at], path[at + 1])
            nearest, source = foot, along[at] + (along[at + 1] - along[at]) * share
    _draw(out, count, nearest, source, cluster)
    corner = out[1][count]
    back, on = out[1][count - 1] - corner, following - corner
    steps = int(np.arctan2(abs(cross(back, on)), -dot(back, on)) / _FILLET_TURN)
    if not steps:
        return count + 1
    size = min(size, 0.4 * norm(back), 0.4 * norm(on))
    for step in range(steps + 2):
        t = step / (steps + 1)
        point = corner + times(unit(back), size * (1 - t) ** 2) + times(unit(on), size * t * t)
        count = _emit(out, count, point, cluster[1], source, -1)
    return count


@helper
def _draw_exactly(
    out: tuple, count: int, path: Points, along: Floats, cluster: tuple, crowded: float
) -> int:
    opening, count = count, _draw(out, count, path[0], along[0], cluster)
    for at in range(len(path) - 1):
        a, b, done = path[at], path[at + 1], 0.0
        while a != b and done < 1:
            share = 1.0
            for ray in cluster[3]:
                sides = (cross(ray, a), cross(ray, b))
                if (
                    sides[0] * sides[1] < 0
                    and min(abs(sides[0]) / norm(a), abs(sides[1]) / norm(b)) > 1e-6
                ):
                    crossing = sides[0] / (sides[0] - sides[1])
                    if done + 1e-6 < crossing < share and dot(ray, a + times(b - a, crossing)) > 0:
                        share = crossing
            source, done = along[at] + (along[at + 1] - along[at]) * share, share
            count = _draw(out, count, b if share == 1 else a + times(b - a, share), source, cluster)
            # A vertex all but on the one before it would only give the edge a random direction.
            if norm(out[1][count - 1] - out[1][count - 2]) < crowded and count - opening > 2:
                count = _emit(out, count - 2, out[1][count - 1], cluster[1], source, -1)
    return count


@helper
def _draw_cap(
    out: tuple, count: int, path: Points, along: Floats, cluster: tuple, following: complex
) -> int:
    """Round off the tip of a strand that turns back, with a half circle."""
    place, host, scale, old, new = cluster
    entry = place + times(_turned(path[1], old, new), scale)
    leave = place + times(_turned(path[-2], old, new), scale)
    back = unit(following - leave)
    depth = min(_CAP_DEPTH * norm(following - leave), 0.1)
    entry += times(unit(out[1][count - 1] - entry), depth + dot(place - entry, back))
    leave += times(back, depth + dot(place - leave, back))
    middle, spoke = times(entry + leave, 0.5), times(entry - leave, 0.5)
    turn = np.copysign(np.pi / _CAP_STEPS, cross(spoke, -back))
    for step in range(_CAP_STEPS + 1):
        point = middle + spoke * complex(np.cos(turn * step), np.sin(turn * step))
        source = along[1] + (along[-2] - along[1]) * step / _CAP_STEPS
        count = _emit(out, count, point, host, source, -1)
    return count
