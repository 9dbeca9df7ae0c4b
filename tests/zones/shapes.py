"""Shapes and small tools that several test files use."""

import geopandas as gpd
import numpy as np
import shapely

from nig_gis import softmax_zones

PENTAGON = np.array([(-1.90, -0.93), (-1.40, 1.45), (1.03, 1.71), (2.02, -0.51), (0.21, -2.15)])
UTM = "EPSG:32633"
ORIGIN = np.array([500_000, 5_000_000])


def utm(x, y):
    return np.add(ORIGIN, (x, y))


def regular(sides, radius=10.0, phase=0.0):
    angle = phase + 2 * np.pi * np.arange(sides) / sides
    return shapely.Polygon(radius * np.column_stack([np.cos(angle), np.sin(angle)]))


def placed(*geometries, **columns):
    """A layer in UTM, on its central meridian, where grid north is true north."""
    moved = shapely.transform(np.array(geometries, object), lambda xy: xy + ORIGIN)
    return gpd.GeoDataFrame(columns, geometry=moved, crs=UTM)


def block():
    """An L, a courtyard, two terraced houses and a tank: more than 32 zones."""
    return placed(
        shapely.box(0, 0, 30, 10) | shapely.box(0, 0, 10, 30),
        shapely.box(45, 0, 85, 40) - shapely.box(55, 10, 75, 30),
        shapely.box(0, 50, 10, 62),
        shapely.box(10, 50, 20, 60),
        shapely.Point(60, 60).buffer(8),
        shapely.affinity.rotate(shapely.box(28, 55, 40, 75), 25),
        name=["Library", "Town Hall", "West House", "East House", "Tank", "Shed"],
    )


def quarter():
    """Sixteen blocks at any angle, rounded to centimetres: enough for the kernels to cull."""
    rng, shapes = np.random.default_rng(0), []
    for place in 150 * np.indices((4, 4)).reshape(2, -1).T:
        turned = block().rotate(rng.uniform(0, 360), tuple(ORIGIN + 40)).translate(*place - ORIGIN)
        shapes += list(shapely.transform(turned.array, lambda xy: xy.round(2)))
    return placed(*shapes)


def cells(seed=0, count=25):
    """Voronoi cells that tile a square of 100 m."""
    seeds = shapely.multipoints(np.random.default_rng(seed).uniform(0, 100, (count, 2)))
    square = shapely.box(0, 0, 100, 100)
    return placed(
        *shapely.intersection(shapely.voronoi_polygons(seeds, extend_to=square).geoms, square)
    )


def plots(road=False):
    """Two rows of three plots, back to back. High Street is to the south, and Lane to the west."""
    shapes = [shapely.box(x, y, x + 20, y + 30) for y in (0, 30) for x in (0, 20, 40)]
    lines = [shapely.LineString([(x, -5), (x + 7, -5)]) for x in range(-12, 65, 7)]
    lines.append(shapely.LineString([(-5, -5), (-5, 70)]))
    streets = placed(*lines, name=["High Street"] * (len(lines) - 1) + ["Lane"])
    return placed(*shapes, *[shapely.box(0, -10, 60, 0)] * road), streets


def town():
    """A model and its landmarks. High Street runs east along y = 0, and Mill Lane along x = 100."""
    buildings = placed(
        shapely.box(0, 10, 40, 40),
        shapely.box(126, 10, 166, 40),
        shapely.box(60, -14, 63, -11),
        shapely.box(0, 300, 30, 330),
        shapely.box(600, 10, 630, 40),
        shapely.box(300, 10, 320, 30),
        shapely.box(300, 200, 320, 220),
        name=["Central Library Oodi", "Pääposti", "Kiosk", "Fox and Hounds", "Near East Museum"]
        + ["Bank"] * 2,
    )
    lines = [shapely.LineString([(x, 0), (x + 50, 0)]) for x in range(-100, 700, 50)]
    lane = shapely.LineString([(100, -200), (100, 400)])
    streets = placed(*lines, lane, name=["High Street"] * len(lines) + ["Mill Lane"])
    landmarks = placed(
        shapely.Point(200, 100),
        shapely.box(-300, 100, -100, 300),
        shapely.Point(450, 3),
        name=["St. Mary's Well", "Central Park", "High Street"],
    )
    return softmax_zones(buildings, streets=streets), landmarks.to_crs(4326)


def faces_of(zones):
    return zones.table.query("kind == 'face'")


def centres(raster):
    """The centre of every cell, row by row."""
    row, column = np.indices((raster.sizes["y"], raster.sizes["x"])).reshape(2, -1) + 0.5
    a, b, c, d, e, f = raster.rio.transform()[:6]
    return np.column_stack([a * column + b * row + c, d * column + e * row + f])


def likeliest(zones, *offsets):
    """The table's row for the likeliest zone at an offset from ORIGIN."""
    return zones.table.iloc[zones.probabilities(ORIGIN + offsets).argmax()]
