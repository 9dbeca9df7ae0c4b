import sys
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import rasterio.features
import rasterio.shutil
import shapely

from nig_gis import softmax_zones
from nig_gis.core import progress
from tests.zones.shapes import PENTAGON, block, placed

LABEL_FILES = ["z.tif", "z.tif.aux.xml", "z_probability.qml", "z_probability.tif", "z_zones.gpkg"]
BAND_FILES = ["z.qml", "z.tif", "z_zones.gpkg"]
AWKWARD = ["<b>&amp;</F>", "../../up", "a\x01b\"'{0}", "Töölö 東", "CON", "töölö 東"]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def attribute_rows(path):
    """The table as GDAL itself has read it, which it repeats in a VRT."""
    rasterio.shutil.copy(path, path.with_suffix(".vrt"), driver="VRT")
    rows = ElementTree.parse(path.with_suffix(".vrt")).iter("Row")
    return [[field.text for field in row] for row in rows]


def test_label_files_hold_the_raster_and_neighbours_differ_in_colour(tmp_path):
    zones = softmax_zones(block())
    options = {"resolution": 0.05, "max_distance": 12}  # Several windows each way.
    zones.write(tmp_path / "z.tif", **options)
    raster = zones.raster(**options)
    assert names_in(tmp_path) == LABEL_FILES
    with rasterio.open(tmp_path / "z.tif") as ids:
        assert (ids.nodata, ids.profile["tiled"], ids.compression.name) == (-1, True, "deflate")
        assert ids.crs == zones.crs and ids.transform.almost_equals(raster.rio.transform())
        np.testing.assert_array_equal(zone := ids.read(1), raster.zone)
    with rasterio.open(tmp_path / "z_probability.tif") as chances:
        assert chances.descriptions == ("probability", "inside")
        np.testing.assert_array_equal(chances.read(), [raster.probability, raster.inside])
    assert (
        gpd.read_file(tmp_path / "z_zones.gpkg")["label"].tolist() == zones.table["label"].tolist()
    )
    colour = np.unique(
        [row[-3:] for row in attribute_rows(tmp_path / "z.tif")], axis=0, return_inverse=True
    )[1]
    for a, b in (zone[1:], zone[:-1]), (zone[:, 1:], zone[:, :-1]):
        meet = (a != b) & (np.minimum(a, b) >= 0)
        assert meet.any() and (colour[a[meet]] != colour[b[meet]]).all()


@pytest.mark.parametrize(("dtype", "compress"), [("float32", "none"), ("uint16", "deflate")])
def test_bands_are_named_and_read_as_0_to_1(tmp_path, dtype, compress):
    zones = softmax_zones(placed(shapely.Polygon(PENTAGON)), names={"W": "Heliport Facade"})
    zones.write(tmp_path / "z.tif", dtype=dtype, compress=compress, max_distance=2)
    assert names_in(tmp_path) == BAND_FILES
    with rasterio.open(tmp_path / "z.tif") as bands:
        assert bands.descriptions[0] == "interior" and "Heliport Facade" in bands.descriptions
        values = (bands.read(masked=True) * bands.scales[0]).filled(np.nan)
    np.testing.assert_allclose(values, zones.raster(max_distance=2).probability, atol=1e-5)


def test_names_stay_text_in_the_attribute_table(tmp_path):
    zones = softmax_zones(block().assign(name=AWKWARD), feature_column="name")
    rows = attribute_rows(zones.write(tmp_path / "z.tif"))
    assert len(rows) == len(zones.table)
    features = [row[2] for row in rows if row[3] == "interior"]
    assert features == [name.replace("\x01", "\ufffd") for name in AWKWARD]


def test_the_attribute_table_keeps_a_crs_that_gdal_stores_beside_it(tmp_path):
    path = softmax_zones(block(), crs="+proj=eqearth").write(tmp_path / "z.tif")
    with rasterio.open(path) as ids:
        assert "eqearth" in ids.crs.to_proj4()
    assert attribute_rows(path)


def test_per_feature_files_stay_in_their_folder_and_apart(tmp_path):
    folder = tmp_path / "a" / "b"
    layer = block().assign(name=AWKWARD).set_index("name")
    softmax_zones(layer).write(folder, per_feature=True)
    assert {path.parent for path in tmp_path.rglob("*.*")} == {folder}
    table = gpd.read_file(folder / "zones.gpkg")
    assert table["file"].str.casefold().nunique() == len(layer)
    for name, rows in table.groupby("file"):
        with rasterio.open(folder / name) as bands:
            assert bands.count == len(rows)
            np.testing.assert_allclose(bands.read().sum(axis=0), 1, atol=1e-5)
    (folder / "notes.txt").write_text("mine")
    softmax_zones(layer, per_feature=True).write(folder, overwrite=True)
    assert (folder / "notes.txt").exists()


def test_an_overwrite_leaves_one_result(tmp_path):
    zones = softmax_zones(block())
    for bands, files in [("labels", LABEL_FILES), ("compass", BAND_FILES)] * 2:
        zones.write(tmp_path / "z.tif", bands=bands, resolution=2, overwrite=True)
        assert names_in(tmp_path) == files
        if bands == "labels":
            (tmp_path / "z_probability.tif.ovr").touch()


def test_an_overwrite_keeps_files_that_are_the_users(tmp_path):
    zones = softmax_zones(block())
    zones.write(tmp_path / "z_probability.tif", bands="compass", resolution=2)
    (tmp_path / "z.qml").write_text("mine")
    for overwrite in False, True:
        zones.write(tmp_path / "z.tif", bands="faces", resolution=2, overwrite=overwrite)
        assert (tmp_path / "z.qml").read_text() == "mine"
        assert {"z_probability.tif", "z_probability.qml"} <= set(names_in(tmp_path))


def test_an_overwritten_folder_loses_the_rasters_of_features_that_are_gone(tmp_path):
    softmax_zones(block(), per_feature=True).write(tmp_path, bands="labels", resolution=2)
    (tmp_path / "mine.tif").touch()
    softmax_zones(block()[:1], per_feature=True).write(tmp_path, resolution=2, overwrite=True)
    assert names_in(tmp_path) == ["0.qml", "0.tif", "mine.tif", "zones.gpkg"]


@pytest.mark.parametrize("existing", ["z.tif", "z_probability.tif", "z_zones.gpkg"])
def test_nothing_is_replaced_unasked(tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(ValueError, match="already exists"):
        softmax_zones(block()).write(tmp_path / "z.tif")
    assert names_in(tmp_path) == [existing] and (tmp_path / existing).read_text() == "mine"


def test_overwriting_labels_with_bands_drops_the_old_attribute_table(tmp_path):
    zones = softmax_zones(block())
    zones.write(tmp_path / "z.tif")
    assert not attribute_rows(zones.write(tmp_path / "z.tif", bands="compass", overwrite=True))


def test_an_interrupted_write_leaves_the_old_files(tmp_path):
    def interrupt(label, fraction):
        if fraction > 0.3:
            raise KeyboardInterrupt

    zones = softmax_zones(block())
    before = zones.write(tmp_path / "z.tif").read_bytes()
    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        zones.write(tmp_path / "z.tif", resolution=0.05, overwrite=True)
    assert names_in(tmp_path) == LABEL_FILES and (tmp_path / "z.tif").read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("share", [0.3, 0.999])
def test_a_failed_write_leaves_nothing(tmp_path, share):
    import resource

    zones = softmax_zones(block())
    zones.write(tmp_path / "whole" / "z.tif", resolution=0.1)
    room = int(share * (tmp_path / "whole" / "z_probability.tif").stat().st_size)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match="disk full"):
            zones.write(tmp_path / "z.tif", resolution=0.1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert names_in(tmp_path) == ["whole"]


def test_a_written_grid_gives_small_features_a_cell_and_the_summary_counts_those_without(tmp_path):
    xy = np.random.default_rng(0).uniform(0, 2000, (60, 2))
    side = np.where(np.arange(60) < 20, 2.0, 90.0)
    layer = placed(*shapely.box(*xy.T, *(xy + side[:, None]).T))
    zones = softmax_zones(layer)
    for written in False, True:
        grid = zones.grid(written=written)
        cells = (
            rasterio.features.rasterize([g], grid.shape, transform=grid.transform)
            for g in layer.geometry
        )
        lost = sum(not own.any() for own in cells)
        assert (lost == 0) == written
        assert zones.summary(grid).endswith(
            " m." if written else f"; {lost} features have no cell."
        )
    with rasterio.open(zones.write(tmp_path / "z.tif")) as raster:
        assert raster.shape == grid.shape
    with rasterio.open(zones.locate("near 30").write(tmp_path / "l.tif")) as raster:
        assert raster.compression.name == "deflate"
