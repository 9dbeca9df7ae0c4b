"""Smoothed borders for a view of a map, in tiles that each take a fraction of a second.

A tile is smoothed with a margin, whose rim is locked. The margin is then cut off.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

import nig_gis
from nig_gis.core.distances import ground_scale, in_degrees
from nig_gis.core.geometries import Geometries, is_valid, made_valid

Box = NDArray[np.float64]  # the lower corner and the upper one

# In a tile: its vertices, plus its length in tolerances. Smaller tiles show sooner, but spend more
# of the time on their margins.
MOST_WORK = 30_000
_MARGIN = 5  # tolerances; a wider one is slower, and its curves are nearer to the whole layer's


class Preview:
    def __init__(self, layer: gpd.GeoSeries, bounds: Sequence[float], pixel: float) -> None:
        self.shapes, self.crs = layer.to_numpy().copy(), layer.crs
        invalid = ~is_valid(self.shapes)  # which would be cut wrongly
        self.shapes[invalid] = made_valid(self.shapes[invalid])
        self.box, self.pixel = np.reshape(bounds, (2, 2)).astype(float), pixel

    def tiles(self, tolerance: float, **options: Any) -> Iterator[tuple[Any, bool, float]]:
        """Yield from the middle out: lines, whether they are the last, the tolerance in pixels."""
        reach = self._in_layer_units(tolerance)
        margin, order = _MARGIN * reach, itertools.count()

        def is_too_much(shapes: Geometries) -> bool:
            work = shapely.get_num_coordinates(shapes) + shapely.length(shapes) / reach.min()
            return work.sum() > MOST_WORK

        # Close up, there is time for a wider margin, which makes the curves truer.
        wide = np.maximum(margin, self.box[1] - self.box[0])
        around = _cut(self.shapes, _grown(self.box, 2 * wide), _roughly)
        if not is_too_much(around):
            margin = wide
        waiting = [(0.0, next(order), self.box, around)]
        while waiting:
            *_, box, shapes = heapq.heappop(waiting)
            shapes = _cut(shapes, _grown(box, 2 * margin), _roughly)
            if is_too_much(shapes) and (np.diff(box, axis=0) > 2 * margin).any():
                for third in _thirds(box, margin):
                    off_centre = math.dist(third.mean(axis=0), self.box.mean(axis=0))
                    heapq.heappush(waiting, (off_centre, next(order), third, shapes))
                continue
            lines = self._smoothed(shapes, box, margin, tolerance=tolerance, **options)
            if not (lines.is_empty and waiting):
                yield lines, not waiting, float(reach.min() / self.pixel)

    def _in_layer_units(self, tolerance: float) -> NDArray[np.float64]:
        """Along x and along y."""
        if not (in_degrees(self.crs) and len(self.shapes)):
            return np.full(2, tolerance)
        metres = ground_scale(self.crs, self.box.mean(axis=0, keepdims=True))[0]
        return tolerance / np.maximum(metres, 0.05 * metres.max())

    def _smoothed(self, shapes: Geometries, box: Box, margin: Box, **options: Any) -> Any:
        rim = _through_vertices(_grown(box, margin), shapely.get_coordinates(shapes), 0.9 * margin)
        shapes = _cut(shapes, rim, _exactly)
        if not len(shapes):
            return shapely.MultiLineString()
        layer = gpd.GeoSeries(shapes, crs=self.crs)
        lock = gpd.GeoSeries([shapely.box(*rim.ravel())], crs=self.crs)
        borders = self.borders_of(nig_gis.smooth(layer, lock=lock, **options).to_numpy())
        crop = _grown(box, 1e-6 * margin)  # a line along a side would be dropped
        lines = shapely.get_parts(shapely.clip_by_rect(borders, *crop.ravel()))
        lines = shapely.simplify(lines, self.pixel / 8, preserve_topology=False)
        return shapely.multilinestrings(lines[shapely.get_dimensions(lines) == 1])

    @staticmethod
    def borders_of(shapes: Geometries) -> Geometries:
        """The lines, and the outlines of the polygons."""
        parts = shapely.get_parts(shapely.get_parts(shapes))
        dimension = shapely.get_dimensions(parts)
        return np.append(parts[dimension == 1], shapely.boundary(parts[dimension == 2]))


def _thirds(box: Box, margin: NDArray[np.float64]) -> Iterator[Box]:
    """Cut across the longer side. With three pieces, the middle of the view stays in one."""
    axis = int(((box[1] - box[0]) / margin).argmax())
    for ends in itertools.pairwise(np.linspace(box[0, axis], box[1, axis], 4)):
        third = box.copy()
        third[:, axis] = ends
        yield third


def _grown(box: Box, margin: Box) -> Box:
    return box + np.array([-margin, margin])


def _through_vertices(box: Box, points: NDArray[np.float64], most: Box) -> Box:
    """Move each side out to the next vertex, if it is near, so that a raster's cells stay whole."""
    below = np.where((points <= box[0]) & (points > box[0] - most), points, -np.inf)
    above = np.where((points >= box[1]) & (points < box[1] + most), points, np.inf)
    moved = np.array([below.max(axis=0, initial=-np.inf), above.min(axis=0, initial=np.inf)])
    return np.where(np.isfinite(moved), moved, box)


def _cut(shapes: Geometries, box: Box, clip: Callable[[Any, Box], Any]) -> Geometries:
    """What the shapes have in the box."""
    bounds = shapely.bounds(shapes).reshape(-1, 2, 2)
    meets = ((bounds[:, 0] <= box[1]) & (bounds[:, 1] >= box[0])).all(axis=1)
    shapes, bounds = shapes[meets], bounds[meets]
    sticks_out = ((bounds[:, 0] < box[0]) | (bounds[:, 1] > box[1])).any(axis=1)
    shapes[sticks_out] = [clip(shape, box) for shape in shapes[sticks_out]]
    return shapes[shapely.length(shapes) > 0]


def _roughly(shape: Any, box: Box) -> Any:
    """Quick, but it may leave a ring that touches itself on the box."""
    try:
        return shapely.clip_by_rect(shape, *box.ravel())
    except shapely.errors.GEOSException:  # as such a ring may
        return _exactly(shape, box)


def _exactly(shape: Any, box: Box) -> Any:
    whole = shape if shape.is_valid else shapely.make_valid(shape)
    parts = shapely.get_parts(shapely.intersection(whole, shapely.box(*box.ravel())))
    dimension = shapely.get_dimensions(shape)
    collect = shapely.multipolygons if dimension == 2 else shapely.multilinestrings
    return collect(parts[shapely.get_dimensions(parts) == dimension])
