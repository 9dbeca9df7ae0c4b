"""Random layers that are hard to smooth, each made from a seed."""

import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage


def polygonised(classes, transform=None, mask=None):
    """The polygons of a class raster, and the class of each."""
    transform = transform or Affine(1, 0, 0, 0, -1, len(classes))
    shapes = list(features.shapes(classes.astype("uint8"), mask=mask, transform=transform))
    polygons = np.array([shapely.geometry.shape(shape) for shape, _ in shapes])
    return polygons, np.array([int(value) for _, value in shapes])


def class_raster(seed, side=40, blur=None):
    rng = np.random.default_rng(seed)
    blur = rng.uniform(0.3, 2.5) if blur is None else blur
    fields = rng.normal(size=(rng.integers(2, 6), side, side))
    return ndimage.gaussian_filter(fields, (0, blur, blur)).argmax(axis=0)


def raster(seed):
    return polygonised(class_raster(seed))[0]


def mask(seed):
    classes = class_raster(seed)
    return polygonised(classes, mask=classes > 0)[0]


def voronoi(seed):
    rng = np.random.default_rng(seed)
    sites = shapely.multipoints(rng.normal(0, 10, (40, 2)) * rng.uniform(0.05, 1, (40, 1)))
    cells = shapely.get_parts(shapely.voronoi_polygons(sites))
    lines = shapely.union_all([*shapely.boundary(cells), shapely.Point(0, 0).buffer(25).boundary])
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(lines)))
    return faces[shapely.distance(shapely.point_on_surface(faces), shapely.Point(0, 0)) < 24]


def spiral(seed):
    """A jagged spiral band, and what is left of a disc round it."""
    rng = np.random.default_rng(seed)
    pitch, turn = rng.uniform(0.1, 0.5), np.linspace(1, 8 * np.pi, 160)
    middle = pitch * turn * np.exp(1j * turn) + rng.normal(0, pitch / 4, (160, 2)) @ [1, 1j]
    width = pitch * np.pi * rng.uniform(0.05, 0.8)
    band = shapely.LineString(np.c_[middle.real, middle.imag]).buffer(width, join_style="mitre")
    return np.array([band, shapely.Point(0, 0).buffer(32 * pitch).difference(band)])


def slivers(seed):
    """Jagged strips, from a hair to a unit wide, with gaps and overlaps as thin between some."""
    rng = np.random.default_rng(seed)
    x, jagged, level = np.arange(20.0), rng.normal(0, 0.5, 20), 0.0
    strips = []
    for _ in range(6):
        top = level + 10 ** rng.uniform(-3, 0.3)
        strips.append(
            shapely.Polygon(np.c_[[*x, *x[::-1]], [*jagged + level, *jagged[::-1] + top]])
        )
        level = top + rng.choice([0, 0, 1, -0.3]) * (top - level) * 10 ** rng.uniform(-3, 0)
    return np.array(strips)


def nested(seed):
    """Islands in lakes on islands, with specks in between."""
    rng = np.random.default_rng(seed)
    turn = np.sort(rng.uniform(0, 2 * np.pi, 60))
    radius, rings = rng.uniform(8, 12, 60), []
    for _ in range(6):
        rings.append(np.c_[radius * np.cos(turn), radius * np.sin(turn)])
        radius = radius * rng.uniform(0.5, 0.99)
    layer = [
        shapely.Polygon(outer, [inner])
        for outer, inner in zip(rings[::2], rings[1::2], strict=True)
    ]
    for x, y in rng.uniform(-12, 12, (40, 2)):
        speck = shapely.Point(x, y).buffer(10 ** rng.uniform(-2.5, -0.3), quad_segs=1)
        if not shapely.intersects(layer, speck).any():
            layer.append(speck)
    return np.array(layer)


def overlapping(seed):
    """Footprints thrown on top of each other."""
    rng = np.random.default_rng(seed)
    boxes = [shapely.box(x, y, x + w, y + h) for x, y, w, h in rng.uniform(0.2, 12, (12, 4))]
    return np.array([shapely.affinity.rotate(box, rng.choice([0, 0, 1, 30])) for box in boxes])


KINDS = [raster, mask, voronoi, spiral, slivers, nested, overlapping]
