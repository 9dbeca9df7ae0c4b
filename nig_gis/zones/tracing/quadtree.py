"""Squares that are halved until they are small wherever the labels at their nodes differ.

Each node links to the next one along the grid's lines, so a square's rim can be walked with all
the nodes that finer neighbours have put on it. That keeps borders unbroken between sizes.
Side i of a square runs anticlockwise from its corner i, in direction i: east, north, west or south.
"""

from typing import Any, NamedTuple

import numpy as np

from nig_gis.core.kernels import helper, kernel
from nig_gis.zones.kernel.scene import Floats, Indices, Ints, Singles
from nig_gis.zones.tracing.labels import Labeller, Spacing

LEAF = -1

# Sizes as multiples of the spacing: of a square with one label, and of one with three or more.
# Smaller ones find thinner zones and truer junctions, for more samples.
_PLAIN, _JUNCTION = 4.0, 0.5
_SETTLED, _WAITING, _SPLIT = range(3)


class Nodes(NamedTuple):
    xy: Floats
    link: Ints  # The next node in each direction.
    label: Ints
    spacing: Singles
    clearance: Singles


class Squares(NamedTuple):
    corner: Ints  # South-west, south-east, north-east and north-west.
    child: Ints  # The first of four, in the order of the corners; or LEAF.
    root: Ints


class Seeds(NamedTuple):
    """Places whose labels must not be missed."""

    xy: Floats
    root: Indices
    label: Indices
    finest: Floats  # The size at which to give up.

    def where(self, rows: Any) -> "Seeds":
        return Seeds._make(values[rows] for values in self)

    def within(self, box: Floats) -> "Seeds":
        """Those in a box, or each in a box of its own."""
        (x, y), (west, south, east, north) = self.xy.T, box.T
        return self.where(np.flatnonzero((x >= west) & (x <= east) & (y >= south) & (y <= north)))


class Quadtree:
    """A tree for each of some regions, which covers that region's box."""

    def __init__(
        self, labeller: Labeller, spacing: Spacing, region: Indices, boxes: Floats, seeds: Seeds
    ) -> None:
        self.labeller, self.spacing, self.region, self.boxes = labeller, spacing, region, boxes
        side = 1.0731 * (boxes[:, 2:] - boxes[:, :2]).max(axis=1)[:, None, None]
        # Odd offsets keep nodes off the bisectors of shapes with round coordinates.
        unit = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) - [0.02137, 0.03291]
        xy = (boxes[:, None, :2] + side * unit).reshape(-1, 2)
        corner = np.arange(len(xy), dtype=np.int32).reshape(-1, 4)
        link = np.full((len(xy), 4), -1, np.int32)
        for way in range(4):
            a, b = corner[:, way], corner[:, (way + 1) % 4]
            link[a, way], link[b, way ^ 2] = b, a
        label, lengths = np.empty(len(xy), np.int32), np.empty(len(xy), np.float32)
        self.nodes, self.node_count = Nodes(xy, link, label, lengths, lengths.copy()), len(xy)
        roots = np.arange(len(region), dtype=np.int32)
        self.squares, self.count = Squares(corner, np.full_like(roots, LEAF), roots), len(roots)
        self._unsampled = [roots.repeat(4)]  # The root of each node that has no label yet.
        self._refine(seeds, self._prepare(seeds))

    def _leaves_at(self, xy: Floats, square: Indices) -> Indices:
        """The leaf that holds each point, searched from a square that does."""
        return _descend(self.nodes, self.squares, np.ascontiguousarray(xy), square.astype(np.intp))

    def _prepare(self, seeds: Seeds) -> Indices:
        """Make the splits that no label could spare, and return the leaf of each seed.

        Each round of sampling reads the whole layer, so rounds are worth saving.
        """
        first, held, spacing = 0, seeds.root, self.spacing.near[seeds.label]
        while True:
            chosen, new = np.zeros(self.count, bool), np.arange(first, self.count)
            chosen[new[self._sizes(new) > _PLAIN * self.spacing.coarsest]] = True
            chosen[held[self._sizes(held) > _PLAIN / 2 * spacing]] = True
            if not chosen.any():
                return held
            first = self.count
            self._split(np.flatnonzero(chosen))
            held = self._leaves_at(seeds.xy, held)

    def _sizes(self, squares: Indices) -> Floats:
        corner = self.squares.corner[squares]
        return self.nodes.xy[corner[:, 1], 0] - self.nodes.xy[corner[:, 0], 0]

    def _refine(self, seeds: Seeds, held: Indices) -> None:
        active = np.flatnonzero(self.squares.child[: self.count] == LEAF)
        while True:
            self._sample()
            verdict = _judge(self.nodes, self.squares, active)
            held = self._leaves_at(seeds.xy, held)
            corner = self.squares.corner[held]
            unsure = (self.nodes.label[corner] != seeds.label[:, None]).any(axis=1)
            unsure &= self._sizes(held) > seeds.finest
            seeds, held = seeds.where(unsure), held[unsure]
            chosen = np.zeros(self.count, bool)
            chosen[active[verdict == _SPLIT]] = chosen[held] = True
            if not chosen.any():
                return
            waiting, first = active[(verdict == _WAITING) & ~chosen[active]], self.count
            self._split(np.flatnonzero(chosen))
            active = np.r_[waiting, first : self.count]

    def _split(self, squares: Indices) -> None:
        self.nodes = Nodes._make(_with_room(self.nodes, self.node_count + 5 * len(squares)))
        self.squares = Squares._make(_with_room(self.squares, self.count + 4 * len(squares)))
        first, roots = self.node_count, np.empty(5 * len(squares), np.int32)
        self.node_count = _split(self.nodes, self.squares, squares, first, self.count, roots)
        self.count += 4 * len(squares)
        self._unsampled.append(roots[: self.node_count - first])

    def _sample(self) -> None:
        roots, self._unsampled = np.concatenate(self._unsampled), []
        new = slice(self.node_count - len(roots), self.node_count)
        xy, boxes = self.nodes.xy[new], self.boxes[roots]
        label, distance, clearance = self.labeller.at(xy, self.region[roots])
        beyond = np.maximum(boxes[:, :2] - xy, xy - boxes[:, 2:])
        self.nodes.label[new], self.nodes.spacing[new] = label, self.spacing.at(label, distance)
        self.nodes.clearance[new] = np.maximum(clearance, np.maximum(beyond[:, 0], beyond[:, 1]))


def _with_room(arrays: tuple[np.ndarray, ...], rows: int) -> list[np.ndarray]:
    if rows <= len(arrays[0]):
        return list(arrays)
    larger = [np.empty((2 * rows, *array.shape[1:]), array.dtype) for array in arrays]
    for new, old in zip(larger, arrays, strict=True):
        new[: len(old)] = old
    return larger


@kernel
def _judge(nodes: Nodes, squares: Squares, active: Indices) -> np.ndarray:
    """Whether to split each square; a plain one waits, as a border may yet turn up on its rim."""
    verdict = np.empty(len(active), np.int8)
    for i, square in enumerate(active):
        corner = squares.corner[square]
        size = nodes.xy[corner[1], 0] - nodes.xy[corner[0], 0]
        spacing, clearance, changes, node = np.inf, 0.0, 0, corner[0]
        for way in range(4):
            while node != corner[(way + 1) % 4]:
                after = nodes.link[node, way]
                changes += nodes.label[after] != nodes.label[node]
                spacing = min(spacing, nodes.spacing[node])
                clearance, node = max(clearance, nodes.clearance[node]), after
        if clearance > 1.5 * size or size <= _JUNCTION * spacing:
            verdict[i] = _SETTLED
        elif changes > 2 or size > spacing * (1.0 if changes else _PLAIN):
            verdict[i] = _SPLIT
        else:
            verdict[i] = _WAITING if size > spacing else _SETTLED
    return verdict


@kernel
def _split(
    nodes: Nodes, squares: Squares, chosen: Indices, first: int, count: int, roots: Ints
) -> int:
    """Quarter the squares, note the root of each node from `first` on, and count the nodes."""
    added, middle = first, np.empty(4, np.int32)
    for square in chosen:
        corner, before = squares.corner[square], added
        for way in range(4):
            middle[way], added = _halve(nodes, corner[way], corner[(way + 1) % 4], way, added)
        centre, added = added, added + 1
        nodes.xy[centre, 0], nodes.xy[centre, 1] = nodes.xy[middle[0], 0], nodes.xy[middle[1], 1]
        squares.child[square] = count
        for way in range(4):
            inward = (way + 1) % 4
            nodes.link[middle[way], inward], nodes.link[centre, inward ^ 2] = centre, middle[way]
            quarter = squares.corner[count]
            quarter[way], quarter[inward] = corner[way], middle[way]
            quarter[way ^ 2], quarter[inward ^ 2] = centre, middle[inward ^ 2]
            squares.child[count], squares.root[count] = LEAF, squares.root[square]
            count += 1
        for node in range(before, added):
            roots[node - first] = squares.root[square]
    return added


@helper
def _halve(nodes: Nodes, a: int, b: int, way: int, added: int) -> tuple[int, int]:
    """The node halfway along a side, which is added if the neighbour has not done so."""
    axis, node = way % 2, nodes.link[a, way]
    middle = (nodes.xy[a, axis] + nodes.xy[b, axis]) / 2
    if node != b:
        while nodes.xy[node, axis] != middle:
            node = nodes.link[node, way]
        return node, added
    nodes.xy[added, axis], nodes.xy[added, 1 - axis] = middle, nodes.xy[a, 1 - axis]
    nodes.link[a, way] = nodes.link[b, way ^ 2] = added
    nodes.link[added, way], nodes.link[added, way ^ 2] = b, a
    return added, added + 1


@kernel
def _descend(nodes: Nodes, squares: Squares, xy: Floats, square: Indices) -> Indices:
    for i in range(len(square)):
        while squares.child[square[i]] != LEAF:
            first = squares.child[square[i]]
            centre = squares.corner[first, 2]
            east, north = xy[i, 0] > nodes.xy[centre, 0], xy[i, 1] > nodes.xy[centre, 1]
            square[i] = first + (3 - east if north else 0 + east)
    return square
