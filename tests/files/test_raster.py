import numpy as np
import pytest
import rasterio
import rasterio.features
from rasterio import Affine

from nig_gis import InputError, LimitError
from nig_gis.files import raster, read_layer

GRID = Affine.translation(5e5, 5e6) @ Affine.rotation(20) @ Affine.scale(10, -20)


def saved(path, cells, **options):
    cells = cells.reshape(-1, *cells.shape[-2:])
    count, height, width = cells.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, "EPSG:32633", GRID, cells.dtype, **options
    ) as file:
        file.write(cells)
    return path


@pytest.mark.parametrize(
    ("dtype", "classes", "nodata"),
    [
        ("uint8", [0, 1, 2], 255),
        ("int8", [-5, 0, 5], -128),
        ("uint32", [1, 2**31 + 1, 2**31 + 2], 0),
        ("int64", [1, 2**53 + 1, 2**53 + 2], -1),
        ("float32", [1, 2, 3], np.nan),
    ],
)
def test_polygons_cover_exactly_their_cells_and_nodata_is_left_out(
    tmp_path, dtype, classes, nodata
):
    codes = np.random.default_rng(0).integers(0, 4, (20, 30))
    cells = np.array([*classes, nodata], dtype)[codes]
    frame = read_layer(saved(tmp_path / "classes.tif", cells, nodata=nodata))
    shapes = zip(frame.geometry, map(classes.index, frame["class"].tolist()), strict=True)
    again = rasterio.features.rasterize(shapes, codes.shape, fill=3, transform=GRID)
    assert (again == codes).all()
    assert frame.crs == 32633
    assert frame.is_valid.all()


def test_bands_are_chosen_like_layers(tmp_path):
    path = saved(tmp_path / "two.tif", np.arange(2, dtype="uint8").repeat(4).reshape(2, 2, 2))
    with pytest.raises(InputError, match=r"2 bands \(1, 2\).*--layer"):
        read_layer(path)
    assert read_layer(path, layer="2")["class"].tolist() == [1]


def test_measurements_are_not_classes(tmp_path):
    with pytest.raises(InputError, match="not a class raster"):
        read_layer(saved(tmp_path / "heights.tif", np.array([[1.5, 2.0]])))


def test_noise_is_refused_before_it_is_polygonised(tmp_path):
    side = int(raster.MOST_CORNERS**0.5) + 9
    checks = np.add.outer(np.arange(side, dtype="uint8"), np.arange(side, dtype="uint8")) % 2
    with pytest.raises(LimitError, match="cells 2 times as wide"):
        read_layer(saved(tmp_path / "noise.tif", checks, compress="deflate"))
