"""The layers that are smoothed, as Shapefiles, which every tool reads quickly."""

import math
import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage

from benchmarks.measure import Settings
from benchmarks.truth import CELL, CRS, ORIGIN

BORDER_EDGE = 25.0
REGION_SIDE = 6000.0
REAL_DISTANCES = {"water": 9, "landcover": 31.53, "admin": 300, "boroughs_feet": 100}


def _noise(side: int, blur: float, rng: np.random.Generator) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.normal(size=(side, side)), blur)
    return field / field.std()


def _polygonised(classes: np.ndarray, mask: np.ndarray | None = None) -> gpd.GeoDataFrame:
    grid = Affine(CELL, 0, ORIGIN[0], 0, -CELL, ORIGIN[1])
    shapes = features.shapes(classes.astype("uint8"), mask=mask, transform=grid)
    rows = [(int(value), shapely.geometry.shape(shape)) for shape, value in shapes]
    return gpd.GeoDataFrame(rows, columns=["class", "geometry"], crs=CRS)


def coverage(millions: float) -> gpd.GeoDataFrame:
    """Five classes without gaps: the largest of five blurred noise fields wins each cell."""
    side, rng = round(1600 * math.sqrt(millions)), np.random.default_rng(0)
    return _polygonised(np.argmax([_noise(side, 3, rng) for _ in range(5)], axis=0))


def speckled(side: int, seed: int) -> gpd.GeoDataFrame:
    """Five classes as a classifier gives them, with noise from cell to cell."""
    rng = np.random.default_rng(seed)
    scores = [_noise(side, 4, rng) + 0.35 * rng.normal(size=(side, side)) for _ in range(5)]
    return _polygonised(np.argmax(scores, axis=0))


def lakes(millions: float) -> gpd.GeoDataFrame:
    """Separate lakes of many sizes, with islands: the peaks of noise at two scales."""
    side, rng = round(5000 * math.sqrt(millions)), np.random.default_rng(1)
    water = _noise(side, 3, rng) + 1.5 * _noise(side, 20, rng) > 1.5
    return _polygonised(water, water)


def borders(millions: float) -> gpd.GeoDataFrame:
    """Regions of about a thousand vertices: Voronoi cells whose borders wind at six scales."""
    count, rng = max(4, round(800 * millions)), np.random.default_rng(2)
    extent = REGION_SIDE * math.sqrt(count)
    frame = shapely.box(0, 0, extent, extent)
    sites = shapely.multipoints(rng.uniform(0, extent, (count, 2)))
    edges = shapely.voronoi_polygons(sites, extend_to=frame, only_edges=True)
    lines = shapely.segmentize(shapely.union(edges & frame, frame.boundary), 0.8 * BORDER_EDGE)

    def wind(xy: np.ndarray) -> np.ndarray:
        """Shear along each axis in turn, which is one-to-one."""
        for wavelength in BORDER_EDGE * 2.0 ** np.arange(1, 7):
            knots = np.arange(-extent, 2 * extent, wavelength)
            for axis in (0, 1):
                offsets = rng.normal(scale=0.3 * wavelength, size=len(knots))
                xy[:, axis] += np.interp(xy[:, 1 - axis], knots, offsets)
        return xy + ORIGIN

    network = shapely.node(shapely.transform(lines, wind))
    regions = shapely.get_parts(shapely.polygonize(shapely.get_parts(network)))
    return gpd.GeoDataFrame({"region": np.arange(len(regions))}, geometry=regions, crs=CRS)


def rounded(millions: float) -> gpd.GeoDataFrame:
    """The coverage as it comes from a web service: in degrees, with six decimals."""
    layer = coverage(millions).to_crs(4326)
    return layer.set_geometry(layer.geometry.transform(lambda xy: xy.round(6)))


def island(millions: float) -> gpd.GeoDataFrame:
    """One polygon: a coast that winds to and fro, about as densely as the coverage's borders."""
    side, rng = round(math.sqrt(1e6 * millions * 8)), np.random.default_rng(3)
    x = np.arange(side) * CELL
    rows = np.arange(0, side // 16 * 16, 8)[:, None] * CELL
    xy = np.stack(np.broadcast_arrays(x, rows + rng.uniform(-CELL, CELL, (len(rows), side))), -1)
    xy[1::2] = xy[1::2, ::-1]
    back = [(-5 * CELL, rows[-1, 0]), (-5 * CELL, 0)]
    coast = shapely.Polygon(np.vstack([xy.reshape(-1, 2), back]) + ORIGIN)
    return gpd.GeoDataFrame(geometry=[coast], crs=CRS)


MILLION = ("coverage", "lakes", "borders", "rounded")
GENERATED = {
    "coverage": (coverage, CELL),
    "lakes": (lakes, CELL),
    "borders": (borders, 3 * BORDER_EDGE),
    "rounded": (rounded, CELL),
    "island": (island, CELL),
}


def generated(name: str, millions: float, settings: Settings) -> tuple[Path, float]:
    """A generated layer of about so many million vertices, and the distance to smooth it by."""
    make, distance = GENERATED[name]
    millions *= settings.scale
    path = settings.folder / f"{name}_{round(1000 * millions)}k.shp"
    if not path.exists():
        make(millions).to_file(path)
    return path, distance


def real(name: str, settings: Settings) -> tuple[Path, float]:
    """A real layer, and the distance to smooth it by."""
    source = settings.data / f"{name}.gpkg"
    if not source.exists():
        sys.exit(f"{source} is missing: name the folder of real layers with --data.")
    path = settings.folder / f"{name}.shp"
    if not path.exists():
        gpd.read_file(source).to_file(path)
    return path, REAL_DISTANCES[name]


def vertex_count(path: Path) -> int:
    return int(gpd.read_file(path, columns=[]).count_coordinates().sum())
