"""Evenly spaced points on the curves, with their tangents, normals and curvatures."""

from typing import Any

import numpy as np

from nig_gis.core.arrays import Floats, Ints, Points, bounds_from, groups_of, sizes_of
from nig_gis.curves.draw.fitted import Fitted
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.input.ruler import scaled
from nig_gis.curves.network.network import Network
from nig_gis.curves.shape.outlines import edges_of, running

# Half the baselines of the differences, in slots. Curvature is taken over two whole slots,
# because that of the start curves jumps from one to the next.
_TANGENT_STEP = 0.05
_CURVATURE_STEP = 1.0


def spaced_points(fitted: Fitted, spacing: float) -> dict[str, Any]:
    """Columns for points about `spacing` tolerances apart on each smoothed path."""
    network, subject, drawing = fitted.network, fitted.subject, fitted.drawing
    ruler, (index, bounds) = subject.ruler, fitted.chain
    points = ruler.to_working(drawing.points[index])
    along = running(np.abs(ruler.measured(edges_of(points, bounds), points)))
    begins, lengths = along[bounds[:-1]], along[bounds[1:] - 1] - along[bounds[:-1]]
    steps = np.ceil(lengths / spacing).astype(np.int64).clip(1)
    closed = points[bounds[:-1]] == points[bounds[1:] - 1]
    own = bounds_from((steps + ~closed) * (subject.roles == SMOOTH))
    path = groups_of(own)
    travelled = (np.arange(len(path)) - own[path]) * (lengths / steps)[path]
    edge = (along.searchsorted(begins[path] + travelled, "right") - 1).clip(
        bounds[path], bounds[path + 1] - 2
    )
    share = (begins[path] + travelled - along[edge]) / (along[edge + 1] - along[edge])

    # An edge that leaves a junction is listed from the previous arc's copy of that junction.
    sizes = sizes_of(drawing.bounds)[network.borders.use_arc] - 1
    sizes[network.borders.use_bounds[:-1]] += 1
    sign = network.borders.use_sign.repeat(sizes)[edge + 1]
    stop = index[edge + 1]
    start = stop - sign.astype(np.int64)
    parameters = drawing.parameters[start] + share * (
        drawing.parameters[stop] - drawing.parameters[start]
    )
    arc = drawing.bounds.searchsorted(stop, "right") - 1

    behind, _, ahead = _around(network, parameters, arc, _TANGENT_STEP)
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
    paths = subject.paths
    outward = np.where((paths.dimension == 2) & ((subject.areas > 0) == paths.is_hole), -1, 1)[path]
    normal = -1j * tangent * outward
    return {
        "path": path,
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
