"""Rasters for the tests, and answers about them that come from GDAL and GEOS."""

import numpy as np
import rasterio
import shapely
from rasterio import Affine, features
from scipy import ndimage

GRID = Affine(10, 0, 500_000, 0, -10, 5_000_000)
TURNED = Affine.translation(5e5, 5e6) @ Affine.rotation(20) @ Affine.scale(10, -15)


def fields(seed, count=4, shape=(30, 40), blur=2):
    noise = np.random.default_rng(seed).normal(size=(count, *shape))
    smooth = ndimage.gaussian_filter(noise, (0, blur, blur))
    return smooth / smooth.std()


def classes(seed, **options):
    return fields(seed, **options).argmax(axis=0).astype("uint8")


def saved(path, cells, transform=GRID, driver="GTiff", crs="EPSG:32633", **options):
    cells = cells.reshape(-1, *cells.shape[-2:])
    count, height, width = cells.shape
    with rasterio.open(
        path, "w", driver, width, height, count, crs, transform, cells.dtype, **options
    ) as file:
        file.write(cells)
    return path


def burned(layer, shape, transform=GRID):
    """The class at each cell's centre, or -1."""
    shapes = zip(layer.geometry, layer["class"], strict=True)
    return features.rasterize(shapes, shape, -1, transform=transform, dtype="int32")


def extent(shape, transform=GRID):
    height, width = shape
    return shapely.Polygon(
        [transform @ xy for xy in [(0, 0), (width, 0), (width, height), (0, height)]]
    )


def check_coverage(layer, filled=None):
    """It is valid and has no overlaps, and no gaps if it is to have `filled` a polygon."""
    shapes = np.asarray(layer.geometry.array)
    assert shapely.is_valid(shapes).all()
    assert shapely.coverage_is_valid(shapes)
    if filled is not None:
        union = shapely.coverage_union_all(shapes)
        assert len(union.interiors) == 0
        assert union.symmetric_difference(filled).area < 1e-8 * filled.area


def same(one, other, within=0.0):
    """Whether two layers hold the same shapes, in any order."""
    a, b = (layer.normalize().explode().to_numpy() for layer in (one, other))
    a, b = (each[np.lexsort(shapely.bounds(each).round(1).T)] for each in (a, b))
    return len(a) == len(b) and shapely.hausdorff_distance(a, b).max() <= within
