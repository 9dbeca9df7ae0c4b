"""Borders from probabilities, against shapes that are known."""

import numpy as np
import pytest
import shapely
from scipy import special

from benchmarks import soft_truth
from nig_gis import InputError, vectorize
from tests.rasters.grids import GRID, TURNED, burned, check_coverage, extent, fields, same, saved

CENTRES = np.add.outer(1j * (np.arange(40) + 0.5), np.arange(40) + 0.5)


@pytest.mark.parametrize(("blur", "most"), [(2, 0.090), (4, 0.065), (8, 0.050)])
def test_borders_lie_near_the_truth(blur, most):
    truth, scores = soft_truth.scene(blur, seed=1)
    layer = vectorize((scores, soft_truth.GRID))
    check_coverage(layer, extent(scores.shape[1:]))
    assert soft_truth.mean_offset(truth, layer) < most


@pytest.mark.parametrize("steepness", [0.5, 4])
def test_a_softmax_of_planes_gives_their_straight_borders_and_junction(steepness):
    junction, ways = 19.3 + 21.8j, np.exp(1j * np.array([0.3, 2.2, 4.5]))
    logits = ((CENTRES - junction) * ways.conjugate()[:, None, None]).real
    layer = vectorize(special.softmax(steepness * logits, axis=0))
    sites = shapely.multipoints([(z.real, z.imag) for z in junction + ways])
    frame = shapely.box(0, 0, 40, 40)
    true = shapely.get_parts(shapely.voronoi_polygons(sites, extend_to=frame, ordered=True)) & frame
    found = layer.sort_values("class").geometry.to_numpy()
    assert shapely.area(found ^ true).max() / 40 < 0.02
    met = shapely.intersection_all(found)
    assert abs(complex(met.x, met.y) - junction) < 0.3


@pytest.mark.parametrize("kind", ["probability", "height", "scaled"])
def test_one_band_is_cut_where_it_meets_the_threshold(kind):
    inside = 7.3 - np.abs(CENTRES - (20.2 + 19.6j))
    cells, threshold = {
        "probability": (special.expit(2 * inside), None),
        "height": (812 + 3 * inside, 812),
        "scaled": (np.rint(255 * special.expit(inside)).astype("uint8"), 127.5),
    }[kind]
    layer = vectorize(cells, threshold=threshold)
    assert layer["class"].tolist() == [0, 1]
    disc = shapely.Point(20.2, 19.6).buffer(7.3, 64)
    assert shapely.hausdorff_distance(layer.geometry[1], disc) < 0.04
    assert layer.area[1] == pytest.approx(disc.area, rel=4e-3)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("transform", [GRID, TURNED])
@pytest.mark.parametrize("blur", [0, 1])
def test_any_scores_give_one_coverage(blur, transform, connectivity):
    scores = fields(blur, blur=blur, shape=(20, 24))
    layer = vectorize((scores, transform), connectivity=connectivity)
    check_coverage(layer, extent(scores.shape[1:], transform))


@pytest.mark.parametrize("transform", [GRID, TURNED])
@pytest.mark.parametrize("fill", [np.nan, -3e38, 0])
def test_nodata_in_scores_is_left_out(fill, transform):
    scores = special.softmax(3 * fields(1), axis=0).astype("float32")
    missing = fields(2, 1, blur=1.5)[0] > 0.8
    scores[:, missing] = fill
    layer = vectorize((scores, transform), nodata=fill if fill else None)
    check_coverage(layer)
    assert layer.within(extent(missing.shape, transform).buffer(1e-6)).all()
    assert ((burned(layer, missing.shape, transform) < 0) != missing).mean() < 0.01


@pytest.mark.parametrize(("dtype", "whole"), [("uint8", 255), ("uint8", 100), ("uint16", 10_000)])
@pytest.mark.parametrize("count", [3, 4])
def test_scaled_integers_are_scores_though_gdal_calls_them_colours(tmp_path, dtype, whole, count):
    scores = special.softmax(2 * fields(3, count), axis=0)
    stored = vectorize(saved(tmp_path / "a.tif", np.rint(whole * scores).astype(dtype)))
    check_coverage(stored, extent(scores.shape[1:]))
    ours, exact = (
        each.dissolve("class") for each in (stored, vectorize((scores, GRID), crs=32633))
    )
    assert ours.symmetric_difference(exact).area.sum() / exact.length.sum() < 0.3


def test_scores_of_only_two_values_are_classes():
    cells = fields(4).argmax(axis=0)
    one_hot = (cells == np.arange(4)[:, None, None]).astype("float32")
    assert same(vectorize(one_hot), vectorize(cells))
    assert same(vectorize(255 * (cells == 1), threshold=128), vectorize(cells == 1))


def test_what_has_no_borders_gets_a_sentence(tmp_path):
    heights = 500 + 80 * fields(5, 1)[0]
    for cells in heights, heights.astype("int16"):
        with pytest.raises(InputError, match=r"continuous values.*give the threshold"):
            vectorize(cells)
    photograph = (120 + 30 * fields(6, 1) + 8 * fields(7, 3)).clip(0, 255).astype("uint8")
    for raster in saved(tmp_path / "a.png", photograph, driver="PNG"), photograph / 255:
        with pytest.raises(InputError, match="photograph"):
            vectorize(raster)
    with pytest.raises(InputError, match="bands of whole numbers"):
        vectorize((fields(8, 3) > 0) * 7)
    with pytest.raises(InputError, match="a threshold needs one"):
        vectorize(fields(8), threshold=0.5)
