import geopandas as gpd
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from shapely.affinity import rotate

from nig_gis import softmax_zones
from tests.zones.shapes import block, faces_of, likeliest, placed, regular, utm

HOUSE = shapely.box(0, 0, 20, 12)


def labels(layer, **options):
    return faces_of(softmax_zones(layer, **options))["label"].tolist()


@pytest.mark.parametrize("sides", [*range(3, 26), 32, 64, 360])
def test_up_to_twelve_sides_are_faces_and_more_make_a_tank(sides):
    found = labels(regular(sides, phase=0.1))
    assert len(found) == sides if sides <= 12 else sorted(found) == ["E", "N", "S", "W"]


def test_split_and_noisy_walls_merge():
    corners = shapely.get_coordinates(HOUSE.segmentize(1.1))[:-1]
    assert len(labels(shapely.Polygon(corners), faces="edges")) == len(corners)
    for seed in range(50):
        noise = np.random.default_rng(seed).uniform(-0.3, 0.3, corners.shape)  # 2% of its size.
        assert sorted(labels(shapely.Polygon(corners + noise))) == ["E", "N", "S", "W"]


@pytest.mark.parametrize("length", [20, 60])
@pytest.mark.parametrize("radius", [0.2, 1, 3, 5.99])
@pytest.mark.parametrize("angle", [0, 17, 45])
def test_a_rounded_rectangle_has_four_even_faces(length, radius, angle):
    rounded = shapely.box(radius, radius, length - radius, 12 - radius).buffer(radius, quad_segs=8)
    faces = faces_of(softmax_zones(rotate(rounded, angle)))
    turned = np.sort((faces["azimuth"] + angle + 45) % 360) - 45
    np.testing.assert_allclose(turned, [0, 90, 180, 270], atol=1)
    short, also_short, long, also_long = np.sort(faces["face_length"])
    assert (short, long) == pytest.approx((also_short, also_long))


def test_a_dent_changes_little():
    xy = np.random.default_rng(0).uniform((-10, -10), (30, 22), (20_000, 2))
    dented = HOUSE - shapely.box(9, -1, 9.03, 0.03)
    plain, notched = (softmax_zones(s, width=3.75).probabilities(xy) for s in (HOUSE, dented))
    assert np.abs(plain - notched).max() < 0.015


def test_winding_and_start_vertex_change_nothing():
    def redrawn(ring):
        return np.roll(np.array(ring.coords)[:-1], 3, axis=0)[::-1]

    layer = block()
    turned = [
        shapely.Polygon(redrawn(p.exterior), [*map(redrawn, p.interiors)]) for p in layer.geometry
    ]
    one, other = softmax_zones(layer), softmax_zones(layer.set_geometry(turned, crs=layer.crs))
    assert_frame_equal(one.table.drop(columns="geometry"), other.table.drop(columns="geometry"))
    assert one.raster().identical(other.raster())


def test_party_walls_have_no_face(cases):
    zones = softmax_zones(gpd.read_file(cases / "13_party_wall.geojson").set_index("name"))
    is_face = (zones.table["kind"] == "face").to_numpy()
    inside, on_wall = zones.probabilities([utm(12, 4), utm(8, 6)])
    assert inside[is_face].sum() < 0.002
    assert on_wall[~is_face] == pytest.approx([0.5, 0.5, 0], abs=1e-3)
    exposed = likeliest(zones, 17, 11)
    assert (exposed.feature, exposed.label, exposed.face_length) == ("middle_house", "E", 4)


def test_courtyard_and_u(cases):
    zones = softmax_zones(gpd.read_file(cases / "14_courtyard_and_u.geojson").set_index("name"))
    court, arm = likeliest(zones, 20, 28), likeliest(zones, 212, 30)
    assert (court.feature, court.label, court.face_length) == ("court", "S", 20)
    assert (arm.feature, arm.label, arm.geometry.centroid.x) == ("u_block", "E", 500_210)


@pytest.mark.parametrize(("north", "azimuth", "label"), [("true", 0, "N"), ("grid", 270, "W")])
def test_true_and_grid_north(cases, north, azimuth, label):
    faces = faces_of(softmax_zones(gpd.read_file(cases / "16_grid_north.gpkg"), north=north))
    wall = faces.loc[faces.centroid.x.idxmin()]
    assert (wall.label, wall.face_length) == (label, pytest.approx(30, rel=0.03))
    assert abs((wall.azimuth - azimuth + 180) % 360 - 180) < 1


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:5513", "EPSG:3035", "EPSG:6933"])
def test_azimuths_are_true_in_any_crs(crs):
    layer = placed(rotate(HOUSE, -10)).to_crs(crs)
    np.testing.assert_allclose(
        np.sort(faces_of(softmax_zones(layer)).azimuth), [10, 100, 190, 280], atol=0.05
    )


@pytest.mark.parametrize("angle", [0, 31])
def test_a_sliver_between_neighbours_is_closed_but_an_alley_is_not(angle):
    def model(gap):
        pair = [shapely.box(-20, -6, 0, 6), shapely.box(gap, -6, 20, 6)]
        return softmax_zones([rotate(house, angle, (0, 0)) for house in pair])

    sliver, alley = model(0.01), model(0.5)
    assert (len(faces_of(sliver)), len(faces_of(alley))) == (6, 8)
    assert sliver.probabilities([(0.005, 0)])[0, sliver.table.kind == "interior"].sum() > 0.99


def test_overlapping_features_share_and_the_first_takes_the_label():
    zones = softmax_zones(placed(HOUSE, shapely.box(8, -1, 30, 13)), width=0.5)
    inside = zones.probabilities([utm(14, 6)])[0, zones.table.kind == "interior"]
    assert inside == pytest.approx([0.5, 0.5])
    assert zones.classify([utm(14, 6)])["feature"].item() == 0


def test_a_spike_claims_no_ground_beyond_a_neighbour():
    spike = shapely.Polygon([(0, -0.2), (0, 0.2), (30, 0)])
    zones = softmax_zones(placed(spike, shapely.box(60, -10, 80, 10)))
    assert likeliest(zones, 100, 0).feature == 1


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from(["auto", "edges"]), st.booleans())
def test_an_interior_wins_exactly_inside_any_layer(seed, faces, on_lattice):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 12, (4, 7, 2))
    shapes = shapely.polygons(corners.round() if on_lattice else corners)
    shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
    zones = softmax_zones(shapes, faces=faces)
    xy = rng.uniform(-2, 14, (1500, 2))
    union = shapely.union_all(shapes)
    clear = shapely.distance(union.boundary, shapely.points(xy)) > 0.02  # Of closed slivers.
    found = zones.probabilities(xy)
    wins = (zones.table["kind"] == "interior").to_numpy()[found.argmax(axis=1)]
    assert np.array_equal(wins[clear], shapely.contains_xy(union, *xy.T)[clear])
