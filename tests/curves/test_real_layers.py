import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from rasterio import features
from scipy import ndimage

from benchmarks import judge
from nig_gis import fit_curves, smooth
from tests.curves.promises import check_promises, geometries

LAYERS = "water landcover admin boroughs_feet parcels precincts_feet"
LAYERS += " buildings buildings_geneva coast countries"
COVERAGES = ("landcover", "admin", "countries")


def ground_shift(before, after):
    """The largest distance in metres from an input vertex to the nearest smoothed edge."""
    xy = shapely.get_coordinates(before)[::7]
    edges = shapely.linestrings(judge.segments(after)[0])
    point, edge = shapely.STRtree(edges).query(
        shapely.points(xy), "dwithin", 3 * judge.farthest(before, after)
    )
    metres = 111_000 * np.c_[np.cos(np.radians(xy[point, 1])), np.ones(len(point))]
    ends = (shapely.get_coordinates(edges).reshape(-1, 2, 2)[edge] - xy[point, None]) * metres[
        :, None
    ]
    nearest = np.full(len(xy), np.inf)
    np.minimum.at(nearest, point, shapely.distance(shapely.Point(0, 0), shapely.linestrings(ends)))
    return nearest.max()


@pytest.mark.parametrize("name", LAYERS.split())
def test_promises_hold_at_one_three_and_ten_times_the_default(real_data, name):
    layer = gpd.read_file(real_data / f"{name}.gpkg")
    mended = geometries(layer).copy()
    broken = ~shapely.is_valid(mended)
    mended[broken] = shapely.make_valid(mended[broken], method="structure", keep_collapsed=False)
    sound, default = shapely.area(mended) > 0, fit_curves(layer).tolerance.value
    for tolerance in (default, 3 * default, 10 * default):
        smoothed = smooth(layer, tolerance=tolerance)[sound]
        figures, after = check_promises(mended[sound], smoothed, tolerance), geometries(smoothed)
        assert figures["corner_share"] < 0.15
        assert name not in COVERAGES or shapely.coverage_is_valid(after)
        assert not layer.crs.is_geographic or ground_shift(mended[sound], after) <= tolerance


@pytest.mark.parametrize(
    ("name", "tolerance", "corners", "turning", "vertices"),
    [
        ("water", 9, 0.02, 0.27, 2.5),
        ("landcover", 31.53, 0.03, 0.58, 3.5),
        ("admin", 300, 0.01, 0.35, 1.5),
        ("landcover", 95, 0.1, np.inf, np.inf),
        ("admin", 1000, 0.1, np.inf, np.inf),
        ("boroughs_feet", 100, 0.1, np.inf, np.inf),
    ],
)
def test_quality(real_data, name, tolerance, corners, turning, vertices):
    layer = gpd.read_file(real_data / f"{name}.gpkg")
    figures = check_promises(layer, smooth(layer, tolerance=tolerance), tolerance)
    assert figures["corner_share"] <= corners
    assert figures["turning_ratio"] <= turning
    assert figures["vertex_ratio"] <= vertices


def test_land_cover_rasterises_to_its_own_classes_and_keeps_its_frame(real_data):
    layer = gpd.read_file(real_data / "landcover.gpkg")
    curves = fit_curves(layer)
    assert curves.tolerance.value == pytest.approx(31.53, abs=0.001)
    after = curves.to_layer()
    with rasterio.open(real_data / "landcover.tif") as source:
        classes = source.read(1)
        again = features.rasterize(
            zip(after.geometry, after["nlcd"], strict=True),
            classes.shape,
            transform=source.transform,
        )
    border = ndimage.maximum_filter(classes, 3) != ndimage.minimum_filter(classes, 3)
    assert (again != classes).sum() <= border.sum() / 1000
    assert after.union_all().equals(shapely.box(*layer.total_bounds))


@pytest.mark.filterwarnings("ignore:Repaired")
@pytest.mark.parametrize("name", ["contours", "world_110m", "states", "rivers", "precincts_feet"])
@pytest.mark.parametrize("factor", [1, 10, 100])
def test_dirty_layers_are_smoothed_throughout(real_data, name, factor):
    layer = gpd.read_file(real_data / f"{name}.gpkg")
    curves = fit_curves(layer, tolerance=factor * fit_curves(layer).tolerance.value)
    before, after = geometries(layer), curves.geometries()
    assert np.average(curves.report["unsmoothed"], weights=shapely.length(before)) < 1e-3
    assert (shapely.is_valid(after) | ~shapely.is_valid(before)).all()
    assert (shapely.is_simple(after) | ~shapely.is_simple(before)).all()
    assert shapely.length(after).sum() < 0.995 * shapely.length(before).sum()


@pytest.mark.parametrize(
    ("name", "carried", "tolerance"),
    [("states", "countries", "30km"), ("countries", "rivers", "20km")],
)
def test_layers_carried_a_hair_off_the_borders_hold_little_back(
    real_data, name, carried, tolerance
):
    layer, other = (gpd.read_file(real_data / f"{each}.gpkg") for each in (name, carried))
    curves = fit_curves(layer, tolerance=tolerance, along=[other])
    turning = check_promises(layer, curves.to_layer(), 3)["turning_ratio"]
    alone = smooth(layer, tolerance=tolerance)
    assert (
        turning
        < 1.6 * judge.turns(geometries(alone))[0].sum() / judge.turns(geometries(layer))[0].sum()
    )
    assert curves.along[0].is_valid.all()
