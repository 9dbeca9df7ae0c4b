"""Phrasings, and the ground that each means. All descriptions are generated."""

import geopandas as gpd
import numpy as np
import pytest
import shapely

from benchmarks.locate import calibration, described
from nig_gis import InputError, LimitError, softmax_zones
from nig_gis.core.arrays import as_points
from nig_gis.zones.locate.measures import nearest
from tests.zones.shapes import ORIGIN, block, placed, town, utm


@pytest.fixture(scope="module")
def locate():
    zones, landmarks = town()
    return lambda text, **options: zones.locate(text, landmarks=landmarks, **options)


def holds(found, *places):
    return [found.region.contains(shapely.Point(ORIGIN + place)) for place in places]


@pytest.mark.parametrize(
    ("text", "box"),
    [
        ("in front of Oodi", (0, -3, 40, 10)),
        ("behind the Oodi building", (0, 40, 40, 55)),
        ("30 m behind Oodi", (0, 65, 40, 75)),
        ("across the street from Oodi", (0, -16, 40, -5)),
        ("opposite Kiosk", (55, 1, 68, 14)),
        ("behind St Marys Well", (195, 100, 240, 140)),
        ("between Oodi and PAAPOSTI!", (70, 10, 96, 40)),
        ("at the corner of High Street and Mill Lane", (97, -3, 103, 3)),
        ("where Mill Lane meets High Street", (97, -3, 103, 3)),
        ("the NE corner of High Street & Mill Lane", (103, 3, 112, 12)),
        ("50 m north of the junction of High Street and Mill Lane", (95, 45, 105, 55)),
        ("along High Street, near the Near East Museum", (580, -6, 650, 6)),
        ("on the west side of Oodi", (-10, 10, 0, 40)),
        ("on the south side of High Street, by Kiosk", (50, -10, 73, 0)),
        ("in the north of Central Park", (-300, 235, -100, 300)),
        ("at the south-east corner of the Park", (-104, 96, -96, 104)),
        ("in the middle of the Park", (-205, 195, -195, 205)),
        ("about 200 m NNE of St. Mary's Well", (262, 275, 290, 295)),
        ("north of Oodi", (0, 40, 40, 80)),
        ("Oodi, 200 m N", (10, 225, 30, 245)),
        ("north of Oodi, about 200 m", (10, 225, 30, 245)),
        ("near Kiosk, 30 m E. of Oodi", (60, 0, 75, 30)),
        ("on the pavement in front of or opposite Oodi", (0, -16, 40, 10)),
        ("about 0 m west of Oodi", (-10, 10, 0, 40)),
        ("Oodi's west side", (-10, 10, 0, 40)),
        ("by the main entrance of Oodi", (0, -3, 40, 10)),
        ("at the High Street/Mill Lane junction", (97, -3, 103, 3)),
        ("halfway along Mill Lane", (97, 95, 103, 105)),
        ("Mill Lane, close to both Oodi and Pääposti", (92, 0, 108, 50)),
        ("within 30 m of Oodi and 20 m north of it", (0, 45, 40, 65)),
        ("just north of Fox and Hounds and near fox & hounds", (0, 330, 30, 345)),
        ("It is probably inside Kiosk.", (60, -14, 63, -11)),
        ("near Bank, not within 100 m of High Street", (280, 180, 340, 240)),
        ("within 60 m south of Pääposti", (126, -50, 166, 10)),
    ],
)
def test_the_likeliest_point_is_where_a_person_would_look(locate, text, box):
    found = locate(text)
    assert shapely.box(*box).contains(shapely.Point(found.point.coords[0] - ORIGIN))
    assert found.outvoted == []


@pytest.mark.parametrize(
    ("words", "metres"),
    [
        ("200m", 200),
        ("two hundred and fifty metres", 250),
        ("a hundred yards", 91.44),
        ("half a mile", 804.7),
        ("a quarter of a mile", 402.3),
        ("three quarters of a kilometre", 750),
        ("one and a half km", 1500),
        ("1½ km", 1500),
        ("1 1/2 mi.", 2414),
        ("1,200 ft", 365.8),
        ("1 200 m", 1200),
        ("0,5 km", 500),
        ("900 m to 1.1 km", 1000),
        ("1 km to 1200 m", 1100),
        ("two or three hundred metres", 250),
        ("ninety to two hundred metres", 145),
        ("two thirds of a km", 667),
        ("two hundred and twenty five m", 225),
        ("ca. .3 km", 300),
        ("~80 meters", 80),
        ("100-200 m", 150),
        ("a five minute walk", 400),
    ],
)
def test_lengths_as_people_spell_them(locate, words, metres):
    x, y = locate(f"{words} due E. of the Well").point.coords[0] - utm(200, 100)
    assert x == pytest.approx(metres, rel=0.04)
    assert abs(y) < 0.05 * metres


@pytest.mark.parametrize("relation", ["near", "outside", "beside", "next to", "by", "close to"])
@pytest.mark.parametrize(("name", "row"), [("Kiosk", 2), ("Oodi", 0)])
def test_what_is_near_is_outside_and_within_a_walk(locate, relation, name, row):
    found = locate(f"{relation} {name}")
    shape = town()[0].table.query("kind == 'interior'").geometry.iloc[row]
    assert 0 < shape.distance(found.point) < 20
    assert not found.region.contains(shape.centroid)
    assert 25 < found.radius < 200


def test_and_or_and_shared_names(locate):
    kiosk, pub, banks = (61, -20), (15, 295), [(310, 35), (310, 225)]
    assert holds(locate("by Kiosk or Fox and Hounds"), kiosk, pub, banks[0]) == [True, True, False]
    assert all(holds(locate("by Kiosk, Bank or Fox and Hounds"), kiosk, pub, *banks))
    assert holds(locate("by Kiosk or by Bank, along Mill Lane or by Kiosk"), kiosk, banks[1]) == [
        True,
        False,
    ]
    neither = locate("within 90 m of Kiosk, not inside Oodi or Pääposti")
    assert holds(neither, (30, 25), (135, 20), (80, 20)) == [False, False, True]
    assert all(holds(locate("along High Street"), (-80, 0), (300, 2), (680, -2)))


def test_modifiers_narrow_and_widen(locate):
    radii = [locate(f"{word} north of Oodi").radius for word in ("just", "", "probably")]
    assert radii == sorted(set(radii))
    assert locate("near Kiosk", near="10m").radius < locate("near Kiosk").radius / 3
    assert locate("north of Oodi, I think").radius == radii[2]


def test_a_dissenter_is_outvoted_and_named(locate):
    agreed = ["near Oodi", "near Pääposti", "north of Kiosk", "along High Street"]
    with pytest.warns(UserWarning, match="Outvoted.*'next to Fox and Hounds'"):
        found = locate(", ".join([*agreed[:2], "next to Fox and Hounds", *agreed[2:]]))
    assert found.outvoted == ["next to Fox and Hounds"]
    assert locate(agreed).region.contains(found.point)


@pytest.mark.filterwarnings("ignore:Outvoted", "ignore:No streets tell the back")
def test_vague_statements_never_contradict_and_the_radius_encloses_the_region(locate):
    rng = np.random.default_rng(0)
    relations = ["near", "at", "behind", "opposite", "along", "outside", "in front of", "SW of"]
    relations += ["3 km north of", "in the east of", "on the north side of", "probably in"]
    names = ["Oodi", "Kiosk", "Bank", "Mill Lane", "Well", "Park", "Museum"]
    for count in [1, 2, 3, 5] * 8:
        texts = [f"{rng.choice(relations)} {rng.choice(names)}" for _ in range(count)]
        found = locate([*texts, "inside Pääposti"] if count == 3 else texts)
        farthest = shapely.hausdorff_distance(found.point, found.region.convex_hull)
        assert farthest <= found.radius < 1.01 * farthest, texts
        assert found.region.contains(found.point)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("beneath Oodi", "'beneath' in .* not understood"),
        ("near Oodi, beneath the Kiosk", "'beneath' in .* not understood"),
        ("near Kiosk yesterday", "'yesterday' in .* not understood"),
        ("near Kiosk, left of Oodi", "'left of' in .* not understood"),
        ("200 furlongs north of Oodi", "'200 furlongs'"),
        ("200 north of Oodi", "needs a unit"),
        ("within -5 m of Oodi", "must be positive"),
        ("1.2.3 m north of Oodi", "'1.2.3' is not understood"),
        ("near Central", "could be 'Central Library Oodi', 'Central Park'"),
        ("near Kiosk and Atlantis", "Nothing is called 'Atlantis'"),
        ("between Oodi", "between A and B"),
        ("near", "a name must follow"),
        ("near Kiosk or", "not understood"),
        ("...", "not understood"),
        (None, "not understood"),
    ],
)
def test_words_that_are_not_understood_are_named(locate, text, message):
    with pytest.raises(InputError, match=message):
        locate(text)


@pytest.mark.parametrize("words", ["three fifty", "twenty thirty", "20 30"])
def test_two_numbers_are_not_added_up(locate, words):
    with pytest.raises(InputError, match="not understood as one number"):
        locate(f"{words} m north of Oodi")


def test_limits(locate):
    with pytest.raises(LimitError, match="characters"):
        locate("near Kiosk, " * 200)
    with pytest.raises(LimitError, match="locate_each"):
        locate(["near Kiosk"] * 201)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_jumble_of_words_is_located_or_plainly_refused(locate):
    words = "near not or and , of the Oodi Bank corner between 5 m north - a in where half ( Mill"
    rng, outcomes = np.random.default_rng(0), set()
    for count in rng.integers(1, 7, 1500):
        try:
            outcomes.add(locate(" ".join(rng.choice(words.split(), count))).radius > 0)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_behind_without_streets_says_that_it_cannot_tell():
    with pytest.warns(UserWarning, match="No streets tell the back of Tank"):
        softmax_zones(block()).locate("behind Tank")


def test_a_distance_is_not_taken_for_a_row_number():
    zones = softmax_zones(block())
    assert zones.locate("Tank, 5 m north").point == zones.locate("5 m north of 4").point


def test_a_courtyard_is_a_hole():
    zones = softmax_zones(block())
    region = zones.locate("in the courtyard of Town Hall").region
    assert shapely.hausdorff_distance(region, shapely.box(*utm(55, 10), *utm(75, 30))) < 5
    with pytest.raises(InputError, match="no courtyard"):
        zones.locate("in the courtyard of Tank")


def test_a_named_row_with_no_area_is_still_a_landmark():
    flat = shapely.Polygon([(90, 0), (99, 0), (90, 0)])
    with pytest.warns(UserWarning, match="No area"):
        zones = softmax_zones(placed(shapely.box(0, 0, 9, 9), flat, name=["Hut", "Sign"]))
    assert zones.locate("at Sign").point.distance(shapely.Point(utm(95, 0))) < 5


@pytest.mark.parametrize("crs", [4326, 3857, "+proj=utm +zone=34 +units=us-ft"])
def test_metres_and_north_are_those_of_the_ground(crs):
    text = "300 m east of Tank"
    expected, found = (softmax_zones(b).locate(text) for b in (block(), block().to_crs(crs)))
    point = gpd.GeoSeries([found.point], crs=crs).to_crs(block().crs).item()
    assert point.distance(expected.point) < 8
    assert found.radius == pytest.approx(expected.radius, rel=0.05)


def test_distances_agree_with_geos():
    xy = np.random.default_rng(0).uniform(-10, 95, (4000, 2)).round() + ORIGIN
    xy = xy[np.lexsort(xy.T)]
    shape = block().union_all()
    ends, ring = shapely.get_coordinates(shapely.get_rings(shape.geoms), return_index=True)
    ends, joined = as_points(ends), np.diff(ring) == 0
    distance = nearest(as_points(xy), ends[:-1][joined], ends[1:][joined], True)[0]
    sign = np.where(shapely.contains_xy(shape, *xy.T), -1, 1)
    expected = sign * shapely.distance(shape.boundary, shapely.points(xy))
    np.testing.assert_allclose(distance, expected, atol=1e-8)


@pytest.mark.filterwarnings("ignore:Outvoted")
@pytest.mark.parametrize("speaker", [("wall", "wall", 4), ("centre", "centre", 4)])
def test_the_region_holds_true_places(speaker):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 700, (40, 2))
    boxes = shapely.box(*corners.T, *(corners + rng.uniform(5, 60, (40, 2))).T)
    layer = placed(*boxes, name=[f"House {number}" for number in range(40)])
    held, radius, _ = calibration(softmax_zones(layer), described(layer, 60, speaker))
    assert held >= 0.9
    assert radius < 90
