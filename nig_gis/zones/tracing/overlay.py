"""Clip each region's borders to it, and label its edges by the ground beside them.

Which side of a line something is on follows from the crossings themselves, and is carried along
the lines between them. So the result is consistent however near to a corner a border passes.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nig_gis.core.kernels import kernel, over_ranges
from nig_gis.core.neighbours import components
from nig_gis.zones.kernel.index import STACK, Index, gather, index_edges
from nig_gis.zones.kernel.scene import AX, AY, BX, BY, Floats, Indices
from nig_gis.zones.tracing.borders import Borders
from nig_gis.zones.tracing.regions import VOID, Regions

_UNKNOWN = -2


class Graph(NamedTuple):
    """Edges between points, with the label on each side, which is VOID beyond the area."""

    xy: Floats
    start: Indices
    end: Indices
    left: Indices
    right: Indices
    walls: int  # This many come first, and part regions. The others are borders within one.


class _Cuts(NamedTuple):
    """Where lines cross borders."""

    line: Indices
    segment: Indices
    along_line: Floats
    along_segment: Floats
    leftward: np.ndarray  # Whether the border passes to the line's left.


class _Split(NamedTuple):
    """Lines cut into parts, and for each cut the part that ends there, where the next starts."""

    start: Indices
    end: Indices
    line: Indices
    before: Indices


def overlay(regions: Regions, borders: Borders) -> Graph:
    """Join the two graphs. A region that was not traced is labelled with its own number."""
    ends = np.c_[borders.xy[borders.start], borders.xy[borders.end]]
    index = index_edges(np.c_[ends, np.zeros((len(ends), 2))])
    a, b = regions.xy[regions.start], regions.xy[regions.end]
    cuts = _cuts(index, borders, np.c_[a, b], np.c_[regions.left, regions.right])
    points = a[cuts.line] + cuts.along_line[:, None] * (b - a)[cuts.line]
    xy, shift = np.r_[regions.xy, borders.xy, points], len(regions.xy)
    new = np.arange(len(xy) - len(points), len(xy))
    edges = _split(regions.start, regions.end, cuts.line, cuts.along_line, new)
    lines = _split(
        borders.start + shift, borders.end + shift, cuts.segment, cuts.along_segment, new
    )

    left, right = _edge_labels(regions, borders, index, cuts, edges, xy)
    entered = np.where(cuts.leftward, regions.left[cuts.line], regions.right[cuts.line])
    is_in = np.full(len(lines.line), _UNKNOWN)
    is_in[lines.before + 1] = entered == borders.region[cuts.segment]
    is_in[lines.before] = entered != borders.region[cuts.segment]
    group, is_in = _spread(lines.start, lines.end, lines.before, is_in)
    lost = np.unique(group[is_in == _UNKNOWN])
    is_in[lost] = regions.at(xy[lines.start[lost]]) == borders.region[lines.line[lost]]
    kept = is_in[group] == 1
    return Graph(
        xy,
        np.r_[edges.start, lines.start[kept]],
        np.r_[edges.end, lines.end[kept]],
        np.r_[left, borders.left[lines.line[kept]]],
        np.r_[right, borders.right[lines.line[kept]]],
        len(left),
    )


def _edge_labels(
    regions: Regions,
    borders: Borders,
    index: Index,
    cuts: _Cuts,
    edges: _Split,
    xy: Floats,
) -> Indices:
    """The label to the left of each part of an edge, and that to its right."""
    count = len(edges.line)
    region = np.r_[regions.left[edges.line], regions.right[edges.line]]
    label = np.where(np.isin(region, borders.traced), _UNKNOWN, region)
    before = edges.before + count * (borders.region[cuts.segment] == regions.right[cuts.line])
    label[before], label[before + 1] = _labels_around(borders, cuts)
    # Each side of an edge joins only what lies in the same region.
    ends = np.tile([edges.start, edges.end], 2) * (region.max() + 2) + region - VOID
    start, end = np.unique(ends, return_inverse=True)[1].reshape(2, -1)
    group, label = _spread(start, end, before, label)
    # A ring that no border crosses takes its label from the way to its region's origin.
    lost = np.unique(group[label == _UNKNOWN])
    tree = pd.Index(borders.traced).get_indexer(region[lost])
    ways = np.c_[xy[edges.start[lost % count]], borders.origin[tree]]
    probes = _cuts(index, borders, ways, np.c_[region[lost], region[lost]])
    farthest_first = np.argsort(-probes.along_line)
    label[lost] = borders.origin_label[tree]
    label[lost[probes.line[farthest_first]]] = _labels_around(borders, probes)[0][farthest_first]
    return label[group].reshape(2, -1)


def _labels_around(borders: Borders, cuts: _Cuts) -> tuple[Indices, Indices]:
    """The label before each cut, going along the line, and that after it."""
    left, right = borders.left[cuts.segment], borders.right[cuts.segment]
    return np.where(cuts.leftward, left, right), np.where(cuts.leftward, right, left)


def _split(start: Indices, end: Indices, line: Indices, along: Floats, point: Indices) -> _Split:
    order = np.lexsort((along, line))
    before = np.empty(len(line), np.intp)
    before[order] = line[order] + np.arange(len(line))
    source = np.repeat(np.arange(len(start)), 1 + np.bincount(line, minlength=len(start)))
    start, end = start[source], end[source]
    end[before] = start[before + 1] = point
    return _Split(start, end, source, before)


def _spread(start: Indices, end: Indices, cut: Indices, value: Indices) -> tuple[Any, Indices]:
    """Carry values between parts that meet, but not from the `cut` ones to those after them.

    Returns the first part in each one's group, and the values.
    """
    parts = np.arange(len(start))
    linked = np.ones((2, len(start)), bool)
    linked[0, cut + 1] = linked[1, cut] = False
    points = np.array([start, end])[linked] + len(parts)
    group = components(points.max(initial=len(parts)) + 1, np.tile(parts, (2, 1))[linked], points)
    group, known = group[: len(parts)], np.full(len(parts), _UNKNOWN)
    known[group[value != _UNKNOWN]] = value[value != _UNKNOWN]
    return group, known[group]


def _cuts(index: Index, borders: Borders, lines: Floats, regions: Indices) -> _Cuts:
    """Where lines cross the borders of either of their two regions."""
    arrays = (
        np.ascontiguousarray(lines),
        np.ascontiguousarray(regions),
        index,
        borders.region[index.row],
    )
    found = np.concatenate(
        [np.empty((0, 5)), *over_ranges(_cross, len(lines), *arrays, grain=8192)]
    )
    line, segment = found[:, :2].T.astype(np.intp)
    return _Cuts(line, segment, found[:, 2], found[:, 3], found[:, 4] > 0)


@kernel
def _cross(
    start: int, stop: int, lines: Floats, regions: Indices, index: Index, region: Indices
) -> Floats:
    stack, near = np.empty(STACK, np.intp), np.empty(len(index.edges), np.intp)
    rows, count = np.empty((stop - start, 5)), 0
    for line in range(start, stop):
        ax, ay, bx, by = lines[line, AX], lines[line, AY], lines[line, BX], lines[line, BY]
        radius = 0.501 * np.hypot(bx - ax, by - ay)
        for other in near[: gather(index, (ax + bx) / 2, (ay + by) / 2, radius, stack, near)]:
            ends = index.edges[other]
            px, py, qx, qy = ends[AX], ends[AY], ends[BX], ends[BY]
            # Each test depends on one point and one line alone, so lines that meet agree.
            p = (bx - ax) * (py - ay) - (by - ay) * (px - ax)
            q = (bx - ax) * (qy - ay) - (by - ay) * (qx - ax)
            a = (qx - px) * (ay - py) - (qy - py) * (ax - px)
            b = (qx - px) * (by - py) - (qy - py) * (bx - px)
            is_own = region[other] == regions[line, 0] or region[other] == regions[line, 1]
            if is_own and (p > 0) != (q > 0) and (a > 0) != (b > 0):
                if count == len(rows):
                    rows = np.concatenate((rows, rows))
                row, count = rows[count], count + 1
                row[0], row[1], row[2], row[3] = line, index.row[other], a / (a - b), p / (p - q)
                row[4] = q > 0
    return rows[:count]
