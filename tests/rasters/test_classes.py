"""Class rasters: patches, ribbons, frames and mosaics."""

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from rasterio import Affine, features
from scipy import ndimage

import nig_gis
from nig_gis import InputError, LimitError, vectorize
from nig_gis.curves.rasters.tracing import trace
from tests.rasters.grids import GRID, TURNED, burned, check_coverage, classes, extent, fields, same

EIGHT = np.ones((3, 3))


def polygonised(cells, transform=GRID, **options):
    shapes = features.shapes(cells, transform=transform, **options)
    rows = [(int(value), shapely.geometry.shape(shape)) for shape, value in shapes]
    return gpd.GeoDataFrame(rows, columns=["class", "geometry"])


@pytest.mark.parametrize("seed", range(20))
def test_noise_is_traced_as_gdal_does(seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, 2 + seed % 3, rng.integers(2, 16, 2), "uint8")
    ours = gpd.GeoSeries(trace(cells, nodata=0, transform=GRID)[0].geometries)
    check_coverage(ours)
    assert same(ours, polygonised(cells, mask=cells > 0).geometry)


def test_more_classes_than_a_byte_holds():
    cells = np.arange(400, dtype="int32").reshape(20, 20).repeat(3, 0).repeat(3, 1) * 1000
    layer = vectorize((cells, GRID))
    assert sorted(layer["class"]) == np.unique(cells).tolist()


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("transform", [GRID, TURNED, GRID @ Affine.shear(15), Affine.identity()])
@pytest.mark.parametrize("blur", [0, 1.5])
def test_the_map_is_whole_and_keeps_its_cells(connectivity, transform, blur):
    cells = classes(1, blur=blur)
    layer = vectorize((cells, transform), connectivity=connectivity)
    check_coverage(layer, extent(cells.shape, transform))
    assert (burned(layer, cells.shape, transform) != cells).mean() < 0.03
    areas = layer.area.groupby(layer["class"]).sum() / abs(transform.determinant)
    np.testing.assert_allclose(areas, np.bincount(cells.ravel()), rtol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_mask_has_scipys_eight_connected_patches(seed):
    mask = np.random.default_rng(seed).random((25, 25)) < 0.4
    layer = vectorize(mask, nodata=0, connectivity=8)
    check_coverage(layer)
    sizes = np.bincount(ndimage.label(mask, EIGHT)[0].ravel())[1:]
    np.testing.assert_allclose(np.sort(layer.area), np.sort(sizes), rtol=1e-3)


def widths(ribbon, keep_off):
    """Twice the distance to the bank from points along the ribbon's middle."""
    bank = shapely.segmentize(ribbon.exterior, 0.5)
    nodes = shapely.points(shapely.get_coordinates(shapely.voronoi_polygons(bank, only_edges=True)))
    nodes = nodes[shapely.contains(ribbon, nodes) & ~shapely.dwithin(nodes, keep_off, 30)]
    # At a bend the skeleton has branches, which lie near one bank only and tell no width.
    middle, foot = (
        shapely.get_coordinates(shapely.shortest_line(nodes, bank)).reshape(-1, 2, 2).swapaxes(0, 1)
    )
    found = 2 * np.hypot(*(middle - foot).T)
    return found[shapely.distance(shapely.points(2 * middle - foot), bank) < 0.1 * found]


@pytest.mark.parametrize("extra", ["none", "lock", "along"])
def test_thin_lines_are_ribbons_of_even_width(cases, extra):
    point = [shapely.Point(500_300, 4_000_350)]
    options = {"lock": {"lock": point}, "along": {"along": [point]}}.get(extra, {})
    layer = vectorize(cases / "30_thin_river.tif", connectivity=8, **options)
    check_coverage(layer, frame := shapely.box(*layer.total_bounds))
    assert layer["class"].value_counts()[[2, 4, 6]].tolist() == [1, 2, 1]
    ends = frame.exterior | shapely.MultiPoint([(500_160, 4_000_060), (500_195, 4_000_015)])
    # Within 15% of the roads' 9.7 and 7.1 m. The river is one cell wide, and in places two.
    for value, least, most in (2, 7, 14.2), (4, 8.3, 11.2), (6, 6.0, 8.2):
        for ribbon in layer.geometry[layer["class"] == value]:
            found = widths(ribbon, ends)
            assert least < found.min() < found.max() < most


def test_the_thinner_of_two_crossing_classes_passes():
    for thin, thick in (1, 2), (2, 1):
        for flip in (1, -1):
            cells = np.where(np.eye(12, dtype=bool), thin, thick)[::flip]
            counts = vectorize(cells, connectivity=8)["class"].value_counts()
            assert (counts[thin], counts[thick]) == (1, 2)


def test_the_order_of_the_rows_changes_nothing():
    cells = classes(2, count=2, blur=0.5)
    upwards = GRID @ Affine.translation(0, len(cells)) @ Affine.scale(1, -1)
    one, other = (
        vectorize(each, connectivity=8) for each in [(cells, GRID), (cells[::-1], upwards)]
    )
    assert same(one, other, 0.3)


@pytest.mark.parametrize("source", ["river", "noise"])
def test_polygons_from_eight_connected_tracing_get_the_same_ribbons(cases, source):
    cells, transform = classes(3, blur=0.7), GRID
    if source == "river":
        with rasterio.open(cases / "30_thin_river.tif") as raster:
            cells, transform = raster.read(1), raster.transform
    given = polygonised(cells, transform, connectivity=8)
    with pytest.warns(UserWarning, match="Repaired"):
        smoothed = nig_gis.smooth(given)
    assert smoothed["class"].equals(given["class"])
    np.testing.assert_allclose(smoothed.area, given.area, rtol=1e-3)
    assert same(smoothed, vectorize((cells, transform), connectivity=8), 0.3)
    with pytest.raises(InputError, match="Invalid geometry"):
        nig_gis.smooth(given, invalid="error")


def lakes():
    return (fields(4, 1, (60, 60), 4)[0] > 0.3).astype("uint8")


def quarters(cells):
    return [
        (cells[..., top : top + 30, left : left + 30], GRID @ Affine.translation(left, top))
        for top in (30, 0)
        for left in (0, 30)
    ]


@pytest.mark.parametrize("tolerance", [None, "4px"])
def test_tiles_smoothed_one_by_one_meet_at_their_seams(tolerance):
    parts = [vectorize(tile, nodata=0, tolerance=tolerance) for tile in quarters(lakes())]
    for part, (cells, transform) in zip(parts, quarters(lakes()), strict=True):
        assert part.within(extent(cells.shape, transform)).all()
    whole = shapely.union_all(np.concatenate([part.geometry for part in parts]))
    assert shapely.get_num_geometries(whole) == ndimage.label(lakes())[1]
    seams = shapely.MultiLineString(
        [[GRID @ (30, 0), GRID @ (30, 60)], [GRID @ (0, 30), GRID @ (60, 30)]]
    )
    cells = lakes()
    shore = (cells[29] != cells[30]).sum() + (cells[:, 29] != cells[:, 30]).sum()
    assert (whole.boundary & seams).length == pytest.approx(10 * shore)


@pytest.mark.parametrize("cells", [lakes(), fields(5, shape=(60, 60))], ids=["mask", "scores"])
def test_a_mosaic_is_the_raster_that_it_was_cut_from(cells):
    assert same(vectorize(quarters(cells), nodata=0), vectorize((cells, GRID), nodata=0))


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("chosen", [(0, 1, 2), (0, 3)])
@pytest.mark.parametrize("scores", [False, True])
def test_a_missing_tile_leaves_a_straight_frame(scores, chosen, connectivity):
    cells = fields(6, shape=(60, 60)) if scores else classes(6, shape=(60, 60))
    tiles = [quarters(cells)[at] for at in chosen]
    layer = vectorize(tiles, connectivity=connectivity)
    check_coverage(layer)
    covered = shapely.union_all([extent((30, 30), transform) for _, transform in tiles])
    assert layer.union_all().symmetric_difference(covered).area < 1e-6


def test_where_tiles_overlap_the_first_with_data_wins():
    first, second = np.ones((4, 4), int), np.full((4, 4), 2)
    first[:, 3] = 0
    layer = vectorize([(first, GRID), (second, GRID @ Affine.translation(2, 0))], nodata=0)
    assert burned(layer, (4, 6))[0].tolist() == [1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize(
    ("move", "error", "words"),
    [
        (Affine.translation(4.5, 0), InputError, "do not line up"),
        (Affine.scale(2), InputError, "do not line up"),
        (Affine.translation(10**6, 10**6), LimitError, "past the limit"),
    ],
)
def test_tiles_that_form_no_mosaic(move, error, words):
    with pytest.raises(error, match=words):
        vectorize([(np.ones((4, 4)), GRID), (np.ones((4, 4)), GRID @ move)])


def test_one_class_no_class_and_one_cell():
    assert vectorize((np.ones((5, 7)), GRID)).geometry.item().equals(extent((5, 7)))
    assert vectorize((np.ones((1, 1)), GRID)).geometry.item().equals(extent((1, 1)))
    empty = vectorize((np.ones((5, 7)), GRID), nodata=1, crs=32633)
    assert (len(empty), list(empty.columns), empty.crs) == (0, ["class", "geometry"], 32633)


@pytest.mark.parametrize("scores", [False, True])
def test_a_world_grid_centred_on_the_poles_stops_at_them(scores):
    cells = fields(7, shape=(37, 72)) if scores else classes(7, shape=(37, 72))
    layer = vectorize((cells, Affine(5, 0, -180, 0, -5, 92.5)), crs=4326)
    check_coverage(layer, shapely.box(-180, -90, 180, 90))


def test_cells_are_a_unit_of_distance(tmp_path):
    cells = classes(8)
    assert same(vectorize((cells, GRID), tolerance="2px"), vectorize((cells, GRID), tolerance=20))
    nig_gis.fit_curves(polygonised(cells), tolerance="2 px").save(tmp_path / "saved")
    curves = nig_gis.load_curves(tmp_path / "saved")
    assert curves.tolerance.value == pytest.approx(20)
    assert same(curves.to_layer(spacing="0.5px"), curves.to_layer(spacing=5), 1e-6)
    with pytest.raises(InputError, match="no raster cells are known"):
        nig_gis.smooth(shapely.Point(0, 0).buffer(9), tolerance="2px")
