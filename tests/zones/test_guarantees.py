"""What the model guarantees, on generated layers and, with --slow, on real ones."""

import geopandas as gpd
import numpy as np
import pytest
import shapely

from benchmarks.random_layers import FAMILIES
from nig_gis import softmax_zones
from tests.zones.reference import unculled
from tests.zones.shapes import centres, faces_of, placed, quarter

pytestmark = pytest.mark.filterwarnings("ignore:Repaired invalid", "ignore:No area")

REAL = "admin boroughs_feet buildings buildings_geneva coast countries landcover parcels"
REAL += " precincts_feet water"
GENERATED = "raster voronoi grid t_junctions buffers slivers spiral comb spikes touching_holes"
LAYERS = [
    *(
        pytest.param((name, seed), id=f"{name}-{seed}")
        for name in GENERATED.split()
        for seed in range(3)
    ),
    "quarter",
    *(pytest.param(name, marks=pytest.mark.slow) for name in REAL.split()),
]


@pytest.fixture(scope="module", params=LAYERS)
def layer(request):
    """The layer, projected if it is in degrees, so that GEOS and the model share a plane."""
    if isinstance(request.param, tuple):
        name, seed = request.param
        return placed(*FAMILIES[name](np.random.default_rng(seed)))
    if request.param == "quarter":
        return quarter()
    frame = gpd.read_file(request.getfixturevalue("real_data") / f"{request.param}.gpkg")
    if request.param in ("coast", "countries"):
        return frame.to_crs("EPSG:8857")
    return frame.to_crs("EPSG:2056") if frame.crs.is_geographic else frame


@pytest.fixture(scope="module")
def zones(layer):
    return softmax_zones(layer)


def near_walls(zones, count):
    rng = np.random.default_rng(0)
    vertices = shapely.get_coordinates(faces_of(zones).geometry)
    spread = zones.width * rng.choice([0.05, 1, 5], (count, 1))
    return rng.choice(vertices, count) + spread * rng.normal(size=(count, 2))


def test_kernels_match_the_unculled_float64_model(zones):
    xy = near_walls(zones, 30)
    np.testing.assert_allclose(zones.probabilities(xy), unculled(zones, xy), atol=3e-4)
    (x, y), half = xy[0], 10 * zones.width
    raster = zones.raster(bounds=(x - half, y - half, x + half, y + half), bands="labels")
    cells = np.random.default_rng(1).choice(raster.zone.size, 20)
    expected = unculled(zones, centres(raster)[cells])
    found = {name: raster[name].values.ravel()[cells] for name in raster.data_vars}
    np.testing.assert_allclose(expected[range(20), found["zone"]], expected.max(axis=1), atol=3e-4)
    np.testing.assert_allclose(found["probability"], expected.max(axis=1), atol=3e-4)
    inside = expected[:, zones.table["kind"] == "interior"].sum(axis=1)
    np.testing.assert_allclose(found["inside"], inside, atol=3e-4)


def test_an_interior_wins_exactly_inside(layer, zones):
    xy = near_walls(zones, 20_000)
    shapes = zones.table.query("kind == 'interior'").geometry.to_numpy()
    tree, points = shapely.STRtree(shapely.points(xy)), shapely.points(xy)
    inside = np.isin(np.arange(len(xy)), tree.query(shapes, "contains")[1])
    wrong = (zones.classify(xy)["kind"] == "interior").to_numpy() != inside
    # Points that differ lie in closed slivers: outside, but hard by two features.
    beside = shapely.STRtree(shapes).query(points[wrong], "dwithin", zones.width / 20)[0]
    assert (np.bincount(beside, minlength=wrong.sum()) >= 2)[~inside[wrong]].all()
    # Or they are inside, but on a face to within rounding.
    faces = shapely.STRtree(faces_of(zones).geometry.to_numpy())
    gaps = faces.query_nearest(points[wrong & inside], return_distance=True)[1]
    assert (gaps * layer.crs.axis_info[0].unit_conversion_factor < 0.00301).all()


@pytest.mark.parametrize(("along", "widths"), [(0.5, 4e-5), (0.2, 4e-4)])
def test_a_face_wins_just_outside_its_own_edges(zones, along, widths):
    faces = faces_of(zones)
    xy, row = shapely.get_coordinates(faces.geometry, return_index=True)
    edge = np.flatnonzero(row[1:] == row[:-1])
    step, zone = xy[edge + 1] - xy[edge], faces["zone"].to_numpy()[row[edge]]
    outward = step[:, ::-1] * [-1, 1] / np.hypot(*step.T)[:, None]
    probes = xy[edge] + step * along + outward * zones.width * widths
    found = zones.classify(probes)
    # "Just outside" is small beside the edge too, and crosses no hairline gap to another face.
    lost = (found["zone"] != zone) & (np.hypot(*step.T) > 100 * zones.width * widths)
    points, shapes = found.geometry[lost], zones.table.geometry
    own, other = (points.distance(shapes[z[lost]], align=False) for z in (zone, found["zone"]))
    assert (other <= own).all()


def test_a_face_keeps_the_ground_before_its_short_edges(zones):
    faces, interiors = faces_of(zones), zones.table.query("kind == 'interior'")
    size = (4 * interiors.area / interiors.length).set_axis(interiors["feature"])
    xy, row = shapely.get_coordinates(faces.geometry, return_index=True)
    step, rows = np.diff(xy, axis=0), faces.iloc[row[1:]]
    length, offset = np.hypot(*step.T), 1e-4 * size[rows["feature"]].to_numpy()
    edge = np.flatnonzero((row[1:] == row[:-1]) & (length > offset))
    outward = step[edge, ::-1] * [-1, 1] * (offset / np.maximum(length, offset))[edge, None]
    found = zones.classify(xy[edge] + step[edge] / 2 + outward)
    zone = rows["zone"].to_numpy()[edge]
    lost = found["zone"] != zone
    points, shapes = found.geometry[lost], zones.table.geometry
    own, other = (points.distance(shapes[z[lost]], align=False) for z in (zone, found["zone"]))
    assert (other <= own).all()


@pytest.mark.parametrize("steepness", [1e-300, 1e-9, 1e6, 1e300])
def test_probabilities_are_finite_and_sum_to_one_at_any_steepness(layer, steepness):
    part = layer.iloc[:40] if len(layer) > 300 else layer.iloc[-1:]
    zones = softmax_zones(part, steepness=steepness)
    box = tuple(part.total_bounds)
    resolution = max(box[2] - box[0], box[3] - box[1]) / 20
    raster = zones.raster(bounds=box, resolution=resolution, bands="compass").probability
    np.testing.assert_allclose(raster.sum("direction", skipna=False), 1, atol=1e-4)
    np.testing.assert_allclose(zones.probabilities(centres(raster)).sum(axis=1), 1)


@pytest.fixture(params=["boxes", pytest.param("real", marks=pytest.mark.slow)])
def countries(request):
    if request.param == "real":
        real = gpd.read_file(request.getfixturevalue("real_data") / "countries.gpkg")
        return real.set_index("NAME")
    boxes = {
        "Fiji": shapely.box(177, -19, 180, -16) | shapely.box(-180, -17, -179, -16),
        "Russia": shapely.box(30, 50, 180, 70) | shapely.box(-180, 65, -170, 69),
        "Antarctica": shapely.box(-180, -90, 180, -70),
        "France": shapely.box(-2, 43, 7, 50),
    }
    return gpd.GeoSeries(boxes, crs=4326).segmentize(1)


def test_world_layers_need_a_crs_or_a_plane_for_each_feature(countries):
    with pytest.raises(ValueError, match=r"crs=.*per_feature=True"):
        softmax_zones(countries)
    paris = [(2.35, 48.86)]
    assert softmax_zones(countries, crs="EPSG:8857").classify(paris)["feature"].item() == "France"
    alone = softmax_zones(countries, per_feature=True)
    places = {
        "Fiji": (178, -17.8),
        "Russia": (-179.99, 67),
        "Antarctica": (9, -85),
        "France": paris[0],
    }
    for name, place in places.items():
        assert alone[name].classify([place])["kind"].item() == "interior"
