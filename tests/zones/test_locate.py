import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely

from nig_gis import softmax_zones
from tests.zones.shapes import ORIGIN, block, centres, placed, utm


@pytest.fixture(scope="module")
def zones():
    return softmax_zones(block(), names={"Main Entrance": utm(65, -1)})


def at(location, x, y):
    return location.probability.sel(x=ORIGIN[0] + x, y=ORIGIN[1] + y, method="nearest").item()


def test_a_face_statement_is_that_faces_probability_until_it_fades(zones):
    bounds = (*utm(40, -4), *utm(90, 4))
    location = zones.locate("in front of the Main Entrance", resolution=1, bounds=bounds)
    xy, values = centres(location.probability), location.probability.values.ravel()
    expected = zones.probabilities(xy)[:, zones.table["name"] == "Main Entrance"].ravel()
    np.testing.assert_allclose(values, expected / expected.sum(), atol=2e-6)
    assert at(location, *(location.point.coords[0] - ORIGIN)) == values.max()
    location = zones.locate("in front of the Main Entrance")
    xy, values = centres(location.probability), location.probability.values.ravel()
    assert values[shapely.contains_xy(location.region, *xy.T)].sum() == pytest.approx(
        0.95, abs=0.005
    )


@pytest.mark.parametrize(
    ("statements", "likely", "unlikely"),
    [
        (["north of Tank"], (60, 75), (60, 45)),
        (["north of Library"], (5, 70), (5, -8)),  # Past the houses between.
        (["South-West of the tank."], (50, 50), (70, 70)),
        (["north of Tank", "east of Tank"], (72, 72), (48, 72)),
        (["inside 'town hall'"], (50, 20), (65, 20)),
        (["in 4"], (60, 60), (60, 75)),
        (["near Tank", "not inside Tank"], (60, 72), (60, 60)),
        (["not inside Shed", "not near Library"], (90, 70), (12, 12)),
        (["outside Shed"], (34, 80), (90, 0)),
        (["not outside Shed"], (34, 65), (34, 85)),
        (["within 30 m of Tank"], (60, 94), (60, 104)),
        (["by Main Entrance"], (65, -3), (65, 45)),
        (["in front of Tank"], (60, 72), (15, -5)),
    ],
)
def test_statements_favour_the_places_that_they_describe(zones, statements, likely, unlikely):
    location = zones.locate(statements)
    assert float(location.probability.sum()) == pytest.approx(1, abs=1e-5)
    assert at(location, *likely) > 20 * at(location, *unlikely)
    assert location.region.contains(shapely.Point(ORIGIN + likely))


def test_north_is_true_north(cases):
    hut = gpd.read_file(cases / "16_grid_north.gpkg")
    region = softmax_zones(hut).locate("north of 0").region
    assert region.centroid.x < hut.total_bounds[0]


def test_a_prior_weights_the_cells(zones, tmp_path):
    first = zones.locate("near Tank", resolution=1)
    both = zones.locate(["near Tank", "east of Tank"], like=first.probability).probability
    first.write(tmp_path / "first.tif")
    for prior in first, first.probability, first.probability.to_dataset(), tmp_path / "first.tif":
        np.testing.assert_allclose(
            zones.locate("east of Tank", prior=prior).probability, both, atol=1e-8
        )
    western = zones.raster(resolution=1).inside * 0 + (
        zones.raster(resolution=1).x < ORIGIN[0] + 60
    )
    assert (
        zones.locate("near Tank", prior=western.values, resolution=1).region.bounds[2]
        <= ORIGIN[0] + 60
    )
    resampled = zones.locate(
        "east of Tank", prior=first.probability.rio.reproject(4326), like=first.probability
    )
    assert float(abs(resampled.probability - both).sum()) < 0.1
    with rasterio.open(tmp_path / "first.tif") as written:
        assert written.read().sum() == pytest.approx(1, abs=1e-5)
    assert gpd.read_file(tmp_path / "first_point.gpkg").geometry.item() == first.point


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (
            ["inside Tank", "near Tank", "not inside Tank"],
            "contradictory.*'inside Tank' and 'not in",
        ),
        (["inside West House", "inside East House"], "contradictory"),
        (["within 5 m of Tank", "within 5 m of Library"], "contradictory"),
        (["near Libary"], "Nothing is called 'Libary': the nearest names are 'Library'"),
        (["beneath Tank"], "not understood"),
        (["inside Main Entrance"], "names a face"),
        ([], "at least one"),
    ],
)
def test_refusals_name_their_cause(zones, statements, message):
    with pytest.raises(ValueError, match=message):
        zones.locate(statements)


def test_a_statement_is_not_met_by_its_faint_tail(zones):
    with pytest.raises(ValueError, match="No cell of the grid fits 'inside Tank'"):
        zones.locate("inside Tank", bounds=(*utm(70, 55), *utm(80, 65)))


def test_a_small_landmark_in_a_wide_layer():
    zones = softmax_zones(placed(shapely.box(0, 0, 6, 4), shapely.box(9e4, 7e4, 90_005, 70_005)))
    assert zones.locate("inside 0").point.distance(shapely.Point(utm(3, 2))) < 1
    with pytest.raises(ValueError, match="contradictory"):
        zones.locate(["inside 0", "inside 1"])
    either = zones.locate("inside 0 or inside 1")
    assert shapely.contains_xy(either.region, *np.transpose([utm(3, 2), utm(90_002, 70_002)])).all()
    assert zones.table.distance(either.point).min() == 0


def test_the_pentagon_in_degrees(sample_data):
    pentagon = gpd.read_file(sample_data / "pentagon.geojson")
    zones = softmax_zones(pentagon, names=gpd.read_file(sample_data / "pentagon_facades.geojson"))
    location = zones.locate(["in front of the Heliport Facade", "near the Pentagon"])
    assert zones.classify(location.point)["name"].item() == "Heliport Facade"
    assert location.region.contains(location.point)
    # Before so large a facade, "in front" reaches far.
    region, outline = (
        gpd.GeoSeries(g, crs=4326).to_crs(zones.crs) for g in (location.region, pentagon.geometry)
    )
    assert not region.item().within(outline.item().buffer(100))
