import numpy as np
import pytest
import rasterio
import rioxarray
import shapely
from affine import Affine
from pyproj import Transformer

from nig_gis import softmax_zones
from tests.zones.shapes import ORIGIN, UTM, block, cells, placed


@pytest.fixture(scope="module")
def zones():
    return softmax_zones(block())


def save(path, values, transform, crs=UTM, **profile):
    bands = values.reshape(-1, *values.shape[-2:])
    shape = *bands.shape[:0:-1], len(bands)
    with rasterio.open(path, "w", "GTiff", *shape, crs, transform, values.dtype, **profile) as out:
        out.write(bands)
    return path


def north_up(cell, x=-20.013, y=100.017):
    return Affine(cell, 0, ORIGIN[0] + x, 0, -cell, ORIGIN[1] + y)


def chances(zones, xy, to):
    """Every zone's or wall's probability at the points."""
    if to == "zones":
        return zones.probabilities(xy)
    found = zones.classify(xy, to="walls", top=len(zones.walls)).dropna(subset="wall")
    found = found.pivot(columns="wall", values="probability")
    return found.reindex(columns=zones.walls["wall"]).fillna(0).to_numpy()


@pytest.mark.parametrize("to", ["zones", "walls"])
@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        (UTM, north_up(1.0)),
        (UTM, north_up(1.0) @ Affine.rotation(10)),
        ("EPSG:4326", Affine(1.3e-5, 0, 14.9997, 0, -0.9e-5, 45.1544)),
    ],
)
def test_a_raster_is_shared_out_by_the_probabilities(zones, tmp_path, to, crs, transform):
    values = np.random.default_rng(0).integers(-1, 200, (110, 120)).astype(np.int16)
    path = save(tmp_path / "v.tif", values, transform, crs, nodata=-1)
    row, column = np.nonzero(values >= 0)
    xy = Transformer.from_crs(crs, UTM, always_xy=True).transform(
        *transform @ (column + 0.5, row + 0.5)
    )
    weights, known = chances(zones, np.column_stack(xy), to), values[row, column]
    found = zones.zonal_stats(path, to=to)
    assert found["sum"].sum() == pytest.approx(known.sum(), rel=1e-6)
    np.testing.assert_allclose(found["count"], weights.sum(axis=0), rtol=0.01, atol=0.01)
    np.testing.assert_allclose(found["sum"], known @ weights, rtol=0.01, atol=2)
    np.testing.assert_allclose(found["mean"], found["sum"] / found["count"])
    np.testing.assert_allclose(
        found["area"], found["count"], rtol=0 if crs == UTM else 0.03, atol=1e-6
    )
    with rasterio.open(path) as dataset, rioxarray.open_rasterio(path) as array:
        for given in dataset, array:
            np.testing.assert_allclose(
                zones.zonal_stats(given, to=to)["sum"], found["sum"], rtol=1e-5
            )


def test_coarse_cells_are_shared_by_area_and_windows_lose_nothing(zones, tmp_path):
    coarse = np.arange(9, dtype=np.float32).reshape(3, 3) * 6400
    fine = np.kron(coarse, np.full((400, 400), 1 / 400**2, np.float32))
    a = zones.zonal_stats(save(tmp_path / "a.tif", coarse, north_up(40)))
    b = zones.zonal_stats(save(tmp_path / "b.tif", fine, north_up(0.1)))
    np.testing.assert_allclose(a[["sum", "area"]], b[["sum", "area"]], rtol=5e-3, atol=3)
    np.testing.assert_allclose([a["sum"].sum(), b["sum"].sum()], coarse.sum(), rtol=1e-6)


@pytest.mark.parametrize("to", ["zones", "walls"])
def test_a_far_wider_raster_in_degrees_is_conserved(tmp_path, to):
    path = save(
        tmp_path / "v.tif", np.ones((90, 90)), Affine(0.1, 0, 10.52, 0, -0.1, 49.7), "EPSG:4326"
    )
    zones = softmax_zones(cells(), width=500)
    assert zones.zonal_stats(path, to=to)["sum"].sum() == pytest.approx(8100, rel=1e-5)


def test_within_keeps_the_ground_that_near(zones, tmp_path):
    path = save(tmp_path / "v.tif", np.ones((600, 600), np.uint8), north_up(0.5, -100, 200))
    area = zones.zonal_stats(path, within="4m")["area"].sum()
    assert area == pytest.approx(block().buffer(4).union_all().area, rel=5e-3)


def test_bands_scales_and_masks(zones, tmp_path):
    values = np.stack([np.full((8, 8), 1, np.uint8), np.full((8, 8), 10, np.uint8)])
    with rasterio.open(save(path := tmp_path / "v.tif", values, north_up(1)), "r+") as dataset:
        dataset.scales, dataset.offsets = (1, 0.5), (0, 100)
        dataset.write_mask(np.arange(64).reshape(8, 8) < 40)
    assert zones.zonal_stats(path, band=2)["sum"].sum() == pytest.approx(40 * 105)
    for options, message in (
        ({}, "2 bands"),
        ({"band": 3}, "1 to 2"),
        ({"column": "a"}, "give band"),
    ):
        with pytest.raises(ValueError, match=message):
            zones.zonal_stats(path, **options)
    with pytest.raises(ValueError, match="1 to 1"):
        zones.zonal_stats(zones.raster(resolution=9)["inside"], band=2)
    lowest = np.finfo(float).min
    path = save(
        tmp_path / "w.tif", np.array([[lowest, np.nan, 2.0]]), north_up(1, 9e3), nodata=lowest
    )
    with pytest.warns(UserWarning, match="beside the layer"):
        assert zones.zonal_stats(path)[["count", "sum"]].sum().tolist() == pytest.approx([1, 2])


@pytest.mark.parametrize("to", ["zones", "walls"])
def test_points_are_counted_and_summed(to):
    zones = softmax_zones(block().assign(area=1, Sum=2))
    xy = np.random.default_rng(0).uniform(-10, 90, (500, 2))
    points = placed(*shapely.points(xy), None, people=[np.nan, *range(1, 501)], text="x")
    weights = chances(zones, ORIGIN + xy, to)
    found = zones.zonal_stats(points.to_crs("EPSG:4326"), to=to, column="people")
    np.testing.assert_allclose(found["sum"], np.arange(500) @ weights, rtol=1e-3, atol=0.1)
    assert found["count"].sum() == pytest.approx(499)
    assert zones.zonal_stats(points, to=to)["sum"].sum() == pytest.approx(500)
    assert to == "zones" or (found["Sum_feature"] == 2).all()
    with pytest.raises(ValueError, match="must hold numbers"):
        zones.zonal_stats(points, column="text")


def test_nothing_is_counted_twice_where_hundreds_of_zones_compete(tmp_path):
    x, y = np.mgrid[:75:5, :75:5].reshape(2, -1)
    zones = softmax_zones(placed(*shapely.box(x, y, x + 3, y + 3)), width=10)
    path = save(tmp_path / "v.tif", np.ones((200, 200), np.uint8), north_up(2, -160, 240))
    assert zones.zonal_stats(path)["sum"].sum() == pytest.approx(200 * 200, rel=1e-5)
