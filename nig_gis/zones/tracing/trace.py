"""Trace an area in parts of a bounded size, so that time and memory follow the layer's size."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from nig_gis.core import progress
from nig_gis.core.errors import LimitError
from nig_gis.core.kernels import thread_count, thread_map
from nig_gis.zones.faces.outline import lengths_of
from nig_gis.zones.kernel.field import Field
from nig_gis.zones.kernel.scene import BX, UX, Floats, Indices
from nig_gis.zones.tracing.borders import Borders, join_borders, trace_borders
from nig_gis.zones.tracing.labels import FaceLabels, Labeller, Spacing, YardLabels
from nig_gis.zones.tracing.overlay import Graph, overlay
from nig_gis.zones.tracing.quadtree import Quadtree, Seeds
from nig_gis.zones.tracing.regions import Regions, find_regions
from nig_gis.zones.tracing.rings import without_shards
from nig_gis.zones.walls.model import Walls

MOST_STEPS = 2_000_000  # Of a given resolution, along all the walls.

# By default: steps across a feature, along a wall at most, and across the whole area at least.
# More follow curved borders more closely, for more time and vertices.
_STEPS_IN_SIZE, _MOST_ALONG, _FEWEST_ACROSS = 7, 100, 300
_WALLS_IN_A_PART = 3000  # More leaves fewer seams to join, and needs more memory.


@dataclass(frozen=True)
class _Lines:
    """The edges of the walls that are traced, and the label of each."""

    edges: Floats
    label: Indices

    @property
    def middle(self) -> Floats:
        return (self.edges[:, :BX] + self.edges[:, BX:UX]) / 2

    def seeds(self, size: Floats, spacing: Spacing, least: float) -> Seeds:
        """A seed on each label's longest edge, all under the first root."""
        length = lengths_of(self.edges)
        rows = np.argsort(-length, kind="stable")
        label, first = np.unique(self.label[rows], return_index=True)
        finest = np.minimum(np.minimum(spacing.near, size)[label], length[rows[first]]) / 256
        return Seeds(self.middle[rows[first]], 0 * label, label, np.maximum(finest, least))


def trace_area(
    walls: Walls, by_wall: bool, area: shapely.Geometry, reach: float, step: float | None
) -> Graph:
    """The area's graph, labelled with walls or else with members."""
    classes, faces, box = walls.classes, walls.classes.faces, np.array(area.bounds)
    field, outside = faces.face_partition(), _Lines(faces.edges, len(faces.size) + faces.edge_face)
    every, feature = outside, classes.feature
    if by_wall:
        layout, field = walls.layout, replace(field, group=walls.ground.outside.group)
        outside = _Lines(faces.edges, layout.of_face[faces.edge_face])
        every, feature = _Lines(layout.edges, layout.edge_wall), layout.feature
    # Squares must stay large beside the rounding of their coordinates.
    size, least = faces.size[feature], 1e-11 * float(np.abs(box).max())
    spacing = _spacing(every, size, box, step, least, classes.plane.unit)
    seeds = outside.seeds(size, spacing, least).within(box)
    tiles = _tiles(box, seeds.xy)
    jobs: list[Callable[[], Any]] = [partial(find_regions, faces, area, tiles)]
    for region, tile in enumerate(tiles, len(faces.size)):
        jobs.append(partial(_trace_tile, field, reach, spacing, region, tile, seeds))
    with progress.task("Zone polygons", len(jobs) * (2.2 if by_wall else 1.2)) as advance:
        regions, *parts = _run(jobs, advance)
        if by_wall:
            labeller = YardLabels(layout.yards(classes.feature_steepness, past_corners=False))
            seeds = _Lines(layout.pieces.edges, layout.piece_wall).seeds(size, spacing, least)
            seeds = seeds._replace(root=feature[seeds.label])
            parts += _run(list(_yard_jobs(labeller, spacing, regions, seeds)), advance)
        return without_shards(overlay(regions, join_borders(parts)), spacing.near**2)


def _spacing(
    lines: _Lines, size: Floats, box: Floats, step: float | None, least: float, unit: float
) -> Spacing:
    span, length = float((box[2:] - box[:2]).max()), lengths_of(lines.edges)
    coarsest = max(span / _FEWEST_ACROSS, step or 0, least)
    if step is None:
        # A hairline's size is no measure of how finely the ground along it needs tracing.
        along = np.bincount(lines.label, length, len(size)) / _MOST_ALONG
        return Spacing(np.maximum(size / _STEPS_IN_SIZE, along).clip(least, coarsest), coarsest)
    total = max(
        span, length[((lines.middle > box[:2]) & (lines.middle < box[2:])).all(axis=1)].sum()
    )
    if total / step > MOST_STEPS:
        raise LimitError(
            f"Tracing the zones is past the limit of {MOST_STEPS:,} steps along the walls: use a"
            f" resolution of {1.01 * total / MOST_STEPS / unit:.3g}, or smaller bounds."
        )
    return Spacing(np.full(len(size), max(step, least)), coarsest)


def _tiles(box: Floats, xy: Floats) -> Floats:
    """Boxes that tile this one, with about equally many of the points in each."""
    count = math.ceil(math.sqrt(len(xy) / _WALLS_IN_A_PART))

    def cuts(values: Floats, low: float, high: float) -> Any:
        inner = np.quantile(values, np.arange(1, count) / count) if len(values) else values
        # The odd shift keeps seams off walls and borders that have round coordinates.
        inner = inner + (high - low) * 1.2345e-4
        return pairwise([low, *np.unique(inner[inner < high]), high])

    return np.array(
        [
            (west, south, east, north)
            for west, east in cuts(xy[:, 0], box[0], box[2])
            for south, north in cuts(xy[(xy[:, 0] >= west) & (xy[:, 0] < east), 1], box[1], box[3])
        ]
    )


def _run(jobs: list[Callable[[], Any]], advance: Callable[[float], None]) -> list[Any]:
    results, batch = [], 32 * thread_count()
    for start in range(0, len(jobs), batch):
        results += thread_map(lambda job: job(), jobs[start : start + batch])
        advance(len(results) - start)
    return results


def _trace_tile(
    field: Field, reach: float, spacing: Spacing, region: int, box: Floats, seeds: Seeds
) -> Borders:
    # Labels beyond the disc are not to be trusted, so it takes in the leaves on the tile's rim.
    radius = 0.51 * math.dist(box[:2], box[2:]) + 6 * spacing.coarsest
    labeller = FaceLabels(field.focused((box[:2] + box[2:]) / 2, radius), reach)
    return _trace(labeller, spacing, np.array([region]), box[None], seeds.within(box))


def _yard_jobs(
    labeller: YardLabels, spacing: Spacing, regions: Regions, seeds: Seeds
) -> Iterator[Callable[[], Borders]]:
    """Features in batches; a seed's root is given as its feature."""
    region, boxes = regions.boxes()
    count = np.searchsorted(region, len(labeller.yards.steepness))
    seeds = seeds.where(np.isin(seeds.root, region))
    seeds = seeds._replace(root=np.searchsorted(region, seeds.root))
    seeds = seeds.within(boxes[seeds.root])
    for start, stop in pairwise(np.unique(np.r_[0, seeds.root[::_WALLS_IN_A_PART], count])):
        some = seeds.where(slice(*np.searchsorted(seeds.root, [start, stop])))
        some = some._replace(root=some.root - start)
        yield partial(_trace, labeller, spacing, region[start:stop], boxes[start:stop], some)


def _trace(
    labeller: Labeller, spacing: Spacing, region: Indices, boxes: Floats, seeds: Seeds
) -> Borders:
    return trace_borders(Quadtree(labeller, spacing, region, boxes, seeds))
