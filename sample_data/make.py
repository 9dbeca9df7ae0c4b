"""Make the sample layers again: python sample_data/make.py. README.md here credits the sources."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from matplotlib import cbook
from rasterio import features, warp
from rasterio.transform import from_origin
from scipy import ndimage, special
from shapely import affinity

FOLDER = Path(__file__).resolve().parent

PENTAGON_CORNERS = [(-1.90, -0.93), (-1.40, 1.45), (1.03, 1.71), (2.02, -0.51), (0.21, -2.15)]
PENTAGON_METRES_PER_UNIT = 115
PENTAGON_SITE = (-77.0560, 38.8710)
FACADES = [
    "Heliport Facade",
    "Mall Terrace Facade",
    "River Terrace Facade",
    "Concourse Entrance",
    "South Parking Entrance",
]

BLOCK_SITE = (-84.2000, 36.3300)
BLOCK_TURN_DEGREES = 12
FOOTPRINTS = {
    "Library": shapely.box(0, 44, 32, 76) - shapely.box(13, 57, 32, 76),
    "School": shapely.box(48, 44, 92, 76) - shapely.box(60, 44, 80, 64),
    "Town Hall": shapely.box(0, -8, 40, 28) - shapely.box(11, 3, 29, 17),
    **{f"Terrace {i + 1}": shapely.box(54 + 10 * i, 12, 64 + 10 * i, 28) for i in range(4)},
    "Tank": shapely.Point(76, -8).buffer(9, quad_segs=12),
}
ENTRANCES = {
    "Library front door": (16, 43),
    "Library garden door": (14, 66),
    "School main door": (70, 63),
    "School gym door": (93, 60),
    "Town Hall steps": (20, -9.5),
    "Town Hall courtyard door": (20, 16),
    "Terrace 1 door": (59, 29),
    "Terrace 3 door": (79, 29),
    "Tank ladder": (86, -8),
}
STREETS = {
    "Market Street": shapely.LineString([(-10, 36), (104, 36)]),
    "Mill Road": shapely.LineString([(-10, -24), (-10, 88)]),
}

LAND_CRS = "EPSG:32616"
LAND_GRID = from_origin(745_020, 4_050_000, 90, 90)
LAND_SHAPE = (80, 112)
LAND_CLASSES = ["valley", "foothill", "slope", "upland", "ridge"]
TERRAIN_CLASSES = ["valley", "west slope", "east slope", "ridge"]


def write_on_site(name: str, shapes: dict, site: tuple[float, float], turn: float = 0) -> None:
    """Write named shapes, drawn in metres about a longitude and latitude, as GeoJSON."""
    local = f"+proj=tmerc +lon_0={site[0]} +lat_0={site[1]} +datum=WGS84"
    turned = [affinity.rotate(shape, turn, origin=(0, 0)) for shape in shapes.values()]
    layer = gpd.GeoDataFrame({"name": list(shapes)}, geometry=turned, crs=local).to_crs(4326)
    layer.to_file(FOLDER / f"{name}.geojson", RFC7946="YES", COORDINATE_PRECISION=9)


def make_pentagon() -> None:
    corners = np.array(PENTAGON_CORNERS) * PENTAGON_METRES_PER_UNIT
    just_outside = shapely.points(1.03 * (corners + np.roll(corners, -1, axis=0)) / 2)
    write_on_site("pentagon", {"Pentagon": shapely.Polygon(corners)}, PENTAGON_SITE)
    write_on_site("pentagon_facades", dict(zip(FACADES, just_outside, strict=True)), PENTAGON_SITE)


def make_block() -> None:
    doors = {name: shapely.Point(xy) for name, xy in ENTRANCES.items()}
    write_on_site("footprints", FOOTPRINTS, BLOCK_SITE, BLOCK_TURN_DEGREES)
    write_on_site("entrances", doors, BLOCK_SITE, BLOCK_TURN_DEGREES)
    write_on_site("streets", STREETS, BLOCK_SITE, BLOCK_TURN_DEGREES)


def elevation() -> np.ndarray:
    """A window of the Jacksboro elevation model that matplotlib ships, on the land grid."""
    model = cbook.get_sample_data("jacksboro_fault_dem.npz")
    north = max(model["ymin"], model["ymax"])
    heights = np.zeros(LAND_SHAPE, "float32")
    warp.reproject(
        model["elevation"].astype("float32"),
        heights,
        src_transform=from_origin(model["xmin"], north, model["dx"], model["dy"]),
        src_crs="EPSG:4326",
        dst_transform=LAND_GRID,
        dst_crs=LAND_CRS,
        resampling=warp.Resampling.cubic,
    )
    return heights


def make_land_classes() -> None:
    heights = elevation()
    breaks = np.quantile(heights, np.linspace(0, 1, len(LAND_CLASSES) + 1)[1:-1])
    classes = (1 + np.digitize(heights, breaks)).astype("uint8")
    grid = {"crs": LAND_CRS, "transform": LAND_GRID, "dtype": "uint8", "compress": "deflate"}
    with rasterio.open(
        FOLDER / "land_classes.tif", "w", "GTiff", *LAND_SHAPE[::-1], 1, **grid
    ) as raster:
        raster.write(classes, 1)

    outlines, values = zip(*features.shapes(classes, transform=LAND_GRID), strict=True)
    codes = np.array(values, "int32")
    columns = {"code": codes, "name": np.array(LAND_CLASSES)[codes - 1]}
    polygons = [shapely.geometry.shape(outline) for outline in outlines]
    (FOLDER / "land_classes.gpkg").unlink(missing_ok=True)
    gpd.GeoDataFrame(columns, geometry=polygons, crs=LAND_CRS).to_file(FOLDER / "land_classes.gpkg")


def make_terrain_probabilities() -> None:
    """A softmax of height and slope, stored as a classifier's often is: in whole per cent."""
    heights = elevation()
    high = (heights - heights.mean()) / heights.std()
    rise = np.gradient(ndimage.gaussian_filter(heights, 1), axis=1)
    east = -rise / rise.std()
    logits = 3 * np.array([-1.6 * high - 0.5, -east, east, 1.6 * high - 0.8])
    grid = {"crs": LAND_CRS, "transform": LAND_GRID, "dtype": "uint8", "compress": "deflate"}
    path = FOLDER / "terrain_probabilities.tif"
    with rasterio.open(
        path, "w", "GTiff", *LAND_SHAPE[::-1], len(logits), photometric="minisblack", **grid
    ) as raster:
        raster.write(np.rint(100 * special.softmax(logits, axis=0)).astype("uint8"))
        raster.descriptions = TERRAIN_CLASSES


if __name__ == "__main__":
    make_pentagon()
    make_block()
    make_land_classes()
    make_terrain_probabilities()
