"""Evenly spaced points on the curves, with their tangents, normals and curvatures."""

from typing import Any

import numpy as np

from nig_gis.core.arrays import (
    Floats,
    Ints,
    Points,
    bounds_from,
    edges_of,
    ends_of,
    groups_of,
    running,
)
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.input.ruler import scaled
from nig_gis.curves.network.network import Network
from nig_gis.curves.result.fitted import Fitted

# Half the baselines of the differences, in slots. Curvature is taken over two whole slots,
# because that of the start curves jumps from one to the next.
_TANGENT_STEP = 0.05
_CURVATURE_STEP = 1.0


def spaced_points(paths: Paths, fitted: Fitted, spacing: float) -> dict[str, Any]:
    """Columns for points about `spacing` tolerances apart on each smoothed path."""
    network, subject, drawing = fitted.network, fitted.subject, fitted.drawing
    ruler, borders = subject.ruler, fitted.graph.borders
    (index, bounds), (order, backward) = fitted.chain, paths.given_order
    # An edge that leaves a junction is listed from the previous arc's copy of that junction.
    way = borders.use_sign.repeat(borders.use_sizes(drawing.bounds)).astype(np.int64)
    chained, bounds = paths.as_given(bounds)
    points = ruler.to_working(drawing.points[index[chained]])
    along = running(np.abs(ruler.measured(edges_of(points, bounds), points)))
    begins, lengths = along[bounds[:-1]], along[bounds[1:] - 1] - along[bounds[:-1]]
    steps = np.ceil(lengths / spacing).astype(np.int64).clip(1)
    closed = points[bounds[:-1]] == points[bounds[1:] - 1]
    own = bounds_from((steps + ~closed) * subject.is_smoothed[order])
    path = groups_of(own)
    travelled = (np.arange(len(path)) - own[path]) * (lengths / steps)[path]
    edge = (along.searchsorted(begins[path] + travelled, "right") - 1).clip(
        bounds[path], bounds[path + 1] - 2
    )
    share = (begins[path] + travelled - along[edge]) / (along[edge + 1] - along[edge])

    later = np.maximum(chained[edge], chained[edge + 1])
    stop, start = index[later], index[later] - way[later]
    start, stop = np.where(backward[path], [stop, start], [start, stop])
    # A vertex where bundles meet may go with another leader than the edge does.
    low, high = drawing.parameters[start], drawing.parameters[stop]
    arcs = network.start.bounds.searchsorted([low, high], "right") - 1
    inner = np.where(np.isin(low, ends_of(network.start.bounds)), high, low)
    parameters = np.where(arcs[0] == arcs[1], low + share * (high - low), inner)
    arc = network.start.bounds.searchsorted(parameters, "right") - 1

    behind, _, ahead = _around(network, parameters, arc, _TANGENT_STEP)
    sign = np.where(
        ((ahead - behind) * (points[edge + 1] - points[edge]).conjugate()).real < 0, -1, 1
    )
    tangent = scaled(
        ahead - behind,
        ruler.scales(behind).astype(np.complex128) if ruler.tolerance.on_ground else ruler.unit,
    )
    tangent *= sign / np.abs(tangent)
    behind, middle, ahead = _around(network, parameters, arc, _CURVATURE_STEP)
    first, second = ruler.measured(middle - behind, middle), ruler.measured(ahead - middle, middle)
    turning = (
        2
        * (first.conjugate() * second).imag
        / (np.abs(first) * np.abs(second) * np.abs(first + second))
    )
    # Normals point out of a polygon, and to the right of a line.
    inward = ((subject.areas > 0) == paths.is_hole)[order] != backward
    outward = np.where((paths.dimension[order] == 2) & inward, -1, 1)[path]
    normal = -1j * tangent * outward
    return {
        "path": path,  # in the order of the geometries
        "distance": travelled * ruler.tolerance.value,
        "tangent_x": tangent.real,
        "tangent_y": tangent.imag,
        "normal_x": normal.real,
        "normal_y": normal.imag,
        "curvature": turning * sign * outward / ruler.tolerance.value,
        "point": ruler.to_layer(points[edge] + share * (points[edge + 1] - points[edge])),
    }


def _around(network: Network, parameters: Floats, arc: Ints, step: float) -> tuple[Points, ...]:
    """The curve a step before, at and after each parameter, slid along to stay within its arc."""
    first, last = network.start.bounds[arc], network.start.bounds[arc + 1] - 1
    steps = np.minimum(step, (last - first) / 2)
    loop = network.borders.lone_loops[arc]
    middle = np.where(loop, parameters, parameters.clip(first + steps, last - steps))
    trio = (middle - steps, middle, middle + steps)
    return tuple(
        network.at(np.where(loop, first + (at - first) % (last - first), at.clip(first, last)))
        for at in trio
    )
