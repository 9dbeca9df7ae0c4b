import re

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Transformer

from nig_gis import LimitError, softmax_zones
from tests.zones.shapes import ORIGIN, PENTAGON, UTM, block, centres, placed


@pytest.fixture(scope="module")
def zones():
    return softmax_zones(block())


def flat(array):
    return array.values.reshape(*array.shape[:-2], -1).T


def test_the_three_kinds_of_bands_agree_with_points(zones):
    labels, faces = zones.raster(resolution=2), zones.raster(resolution=2, bands="faces")
    expected, table = zones.probabilities(centres(labels)), zones.table
    assert labels.rio.crs == UTM == labels.zone.rio.crs and labels.rio.resolution() == (2, -2)
    assert (labels.zone.dtype, faces.probability.dtype) == (np.int32, np.float32)
    np.testing.assert_allclose(flat(faces.probability), expected, atol=5e-5)
    np.testing.assert_allclose(flat(labels.probability), expected.max(axis=1), atol=5e-5)
    compass = zones.raster(resolution=2, bands="compass").probability
    np.testing.assert_allclose(labels.inside, compass.sel(direction="inside"), atol=1e-6)
    for point in "N", "SW":
        summed = expected[:, table["label"] == point].sum(axis=1)
        np.testing.assert_allclose(flat(compass.sel(direction=point)), summed, atol=5e-5)
    four = zones.raster(resolution=2, bands="compass", directions=4)
    assert four.direction.values.tolist() == ["inside", "N", "E", "S", "W"]
    chosen = zones.raster(resolution=2, select=[5, 2]).probability
    assert chosen.zone.values.tolist() == [5, 2, -1]
    np.testing.assert_allclose(chosen[:2], faces.probability.sel(zone=[5, 2]), atol=1e-6)
    np.testing.assert_allclose(chosen.sum("zone"), 1, atol=1e-5)


def test_the_default_grid_follows_the_width_and_stays_within_16_million_cells(zones):
    assert zones.grid().cell == pytest.approx(zones.width / 4)
    assert 15.9e6 < np.prod(softmax_zones(block(), width=0.001).grid().shape) < 16.1e6


def test_max_distance_leaves_nodata(zones):
    labels = zones.raster(max_distance=6)
    away = shapely.distance(block().union_all(), shapely.points(centres(labels)))
    assert np.array_equal(flat(labels.zone) == -1, away > 6)
    assert np.array_equal(np.isnan(flat(labels.inside)), away > 6)
    compass = zones.raster(max_distance=6, bands="compass").probability
    assert (np.isnan(flat(compass)) == (away > 6)[:, None]).all()


TEMPLATES = {
    "oblong": (UTM, Affine(1.3, 0, 499_990, 0, -0.7, 5_000_080)),
    "south up": (UTM, Affine(1, 0, 499_990, 0, 1, 4_999_990)),
    "rotated": (
        UTM,
        Affine(0.94, 0.34, 499_990, 0.34, -0.94, 5_000_060),
    ),
    "degrees": ("EPSG:4326", Affine(1.5e-5, 0, 14.9999, 0, -1e-5, 45.1542)),
}


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("layer", [block(), placed(shapely.Polygon(PENTAGON * 15 + 40))])
def test_like_matches_a_raster_cell_for_cell(tmp_path, template, layer):
    (crs, transform), zones = TEMPLATES[template], softmax_zones(layer)
    with rasterio.open(tmp_path / "like.tif", "w", "GTiff", 70, 90, 1, crs, transform, "uint8"):
        pass
    raster = zones.raster(like=tmp_path / "like.tif", bands="faces")
    assert raster.rio.crs == crs and raster.rio.transform().almost_equals(transform, 1e-8)
    xy = Transformer.from_crs(crs, UTM, always_xy=True).transform(*centres(raster).T)
    expected = zones.probabilities(np.transpose(xy))
    assert len(np.unique(expected.argmax(axis=1))) > 3
    np.testing.assert_allclose(flat(raster.probability), expected, atol=5e-5)
    np.testing.assert_allclose(
        zones.raster(like=raster, bands="faces").probability, raster.probability, atol=5e-5
    )
    with rasterio.open(zones.write(tmp_path / "z.tif", like=tmp_path / "like.tif")) as written:
        assert (written.transform, written.shape, written.crs) == (transform, (90, 70), crs)


def test_a_layer_in_degrees_gets_a_projected_grid(tmp_path):
    layer = block().to_crs("EPSG:4326")
    zones = softmax_zones(layer)
    assert zones.crs.is_projected and zones.table.crs == layer.crs
    assert zones.width == pytest.approx(softmax_zones(block()).width, rel=1e-3)
    inside = layer.representative_point()
    with rasterio.open(zones.write(tmp_path / "z.tif", resolution=0.5)) as written:
        assert written.res == (0.5, 0.5)
        found = np.ravel(list(written.sample(inside.to_crs(written.crs).get_coordinates().values)))
    assert zones.table["feature"][found].tolist() == layer.index.tolist()
    assert softmax_zones(layer, crs=UTM).raster(bounds=layer.total_bounds).rio.crs == UTM


@pytest.mark.parametrize("resolution", [1e-4, 1e-300])
def test_a_request_past_the_limit_names_a_resolution_that_fits(zones, tmp_path, resolution):
    with pytest.raises(LimitError) as refusal:
        zones.write(tmp_path / "z.tif", resolution=resolution)
    fitting = re.search(r"resolution of ([\d.e-]+)", str(refusal.value))[1]
    assert 0.7 < 3 * np.prod(zones.grid(resolution=fitting).shape) / 2e10 <= 1
    assert not list(tmp_path.iterdir())
    with pytest.raises(LimitError, match="stream it"):
        zones.raster(resolution=fitting)


def test_a_long_thin_grid_is_refused_for_its_side(zones):
    with pytest.raises(LimitError, match=r"10,000,000 a side: use a resolution of 2\.1"):
        zones.raster(bounds=(0, 0, 2e7, 1), resolution=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": 0}, "resolution must be a positive"),
        ({"bounds": (5, 0, 1, 9)}, "bounds must be"),
        ({"bands": "all"}, "bands must be one of"),
        ({"like": "missing.tif"}, "does not exist"),
        ({"like": "missing.tif", "resolution": 1}, "without them"),
        ({"select": [999]}, "zone ids, 0 to"),
    ],
)
def test_bad_options_are_named(zones, options, message):
    with pytest.raises(ValueError, match=message):
        zones.raster(**options)


@pytest.mark.parametrize("chunks", [100, (37, 211), {"y": 64}, "auto"])
@pytest.mark.parametrize("case", ["labels", "compass", "convex", "warped"])
def test_a_lazy_raster_equals_the_eager_one_cell_for_cell(zones, chunks, case):
    pytest.importorskip("dask")
    options = {"resolution": 0.4, "bands": case, "max_distance": 15}
    if case == "convex":
        zones, options = softmax_zones(shapely.Polygon(PENTAGON)), {"resolution": 0.035}
    if case == "warped":
        options = {"like": softmax_zones(block(), crs="EPSG:3035").raster(resolution=0.4)}
    lazy = zones.raster(chunks=chunks, **options)
    assert lazy.probability.chunks is not None
    assert lazy.compute().identical(zones.raster(**options))


def test_a_lazy_raster_costs_only_what_is_read(zones):
    pytest.importorskip("dask")
    raster = zones.raster(resolution=0.003, chunks=1024)
    assert raster.zone.size > 1e9
    assert raster.zone.sel(x=ORIGIN[0] + 5, y=ORIGIN[1] + 5, method="nearest") == 0


def test_plot_draws_the_zones(zones):
    from matplotlib.figure import Figure

    ax = zones.plot(ax=Figure().add_subplot())
    assert len(ax.images) == 1 and {"Tank", "N"} <= {text.get_text() for text in ax.texts}
