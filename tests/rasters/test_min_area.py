"""`min_area`, on rasters and on layers."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
import shapely
from rasterio import Affine
from shapely import box

import nig_gis
from nig_gis import InputError, smooth, vectorize
from nig_gis.files import read_layer
from tests.cli.conftest import run, scratch  # noqa: F401
from tests.rasters.grids import GRID, burned, check_coverage, classes, extent, fields, same, saved


def smallest_ring(layer):
    return shapely.area(shapely.polygons(shapely.get_rings(layer.explode().geometry.array))).min()


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("scores", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_speckled_raster_stays_one_map_without_specks(seed, scores, connectivity):
    cells = fields(seed, blur=0.8) if scores else classes(seed, blur=0.8)
    layer = vectorize((cells, GRID), min_area="9px", connectivity=connectivity)
    check_coverage(layer, extent((30, 40)))
    assert smallest_ring(layer) > 0.999 * 900
    assert layer.index.tolist() == list(range(len(layer)))
    assert len(layer.dissolve("class").explode()) == len(layer)


def test_a_patch_of_just_the_minimum_stays_and_a_smaller_joins_its_longest_border():
    cells = np.ones((12, 12), int)
    cells[:, 7:], cells[1:4, 1:4], cells[7:9, 6:10] = 2, 3, 4
    expected = np.where(cells == 4, 2, cells)
    assert (burned(vectorize((cells, GRID), min_area="9px"), cells.shape) == expected).all()


@pytest.mark.parametrize("crs", [32633, 3035])
def test_polygons_with_unnoded_junctions_stay_gap_free(crs):
    cells = classes(4, blur=0.8)
    given = read_layer(saved("a.tif", cells))
    given = given.set_geometry(given.simplify(0)).to_crs(crs).set_axis(given.index + 100)
    result = smooth(given, min_area=850)
    check_coverage(result, shapely.Polygon(result.union_all().exterior))
    assert result.area.sum() == pytest.approx(given.area.sum(), rel=1e-3)
    assert smallest_ring(result) > 850
    assert set(given.index[given.area > 850]) <= set(result.index)
    assert result["class"].equals(given["class"][result.index])


def layer():
    shapes = {
        "lake": box(0, 0, 100, 100) - box(10, 10, 13, 13) - box(40, 40, 70, 70),
        "isles": box(200, 0, 250, 50) | box(300, 0, 303, 3),
        "rocks": box(400, 0, 404, 4) | box(500, 0, 503, 3),
        "loop": box(600, 0, 603, 3).exterior,
        "path": shapely.LineString([(700, 0), (701, 1)]),
        "well": shapely.Point(800, 0),
        "none": None,
    }
    return gpd.GeoSeries(shapes)


def test_lone_parts_holes_and_closed_lines_go(tmp_path):
    curves = nig_gis.fit_curves(layer(), min_area=20, tolerance=1)
    curves.save(tmp_path / "saved")
    for each in curves, nig_gis.load_curves(tmp_path / "saved"):
        result = each.to_layer()
        assert (
            list(result.index)
            == list(each.report.index)
            == ["lake", "isles", "path", "well", "none"]
        )
        np.testing.assert_allclose(result.area[:2], [9100, 2500], rtol=1e-3)
        assert "2 rows under the minimum area dropped" in each.summary()
    assert len(smooth(list(layer()), min_area=20, tolerance=1)) == 5


def test_keep_rows_spares_the_largest_part_and_its_hole():
    given = gpd.GeoSeries([*layer(), box(10, 10, 13, 13)])
    result = smooth(given, min_area=20, keep_rows=True, tolerance=1)
    np.testing.assert_allclose(result.area[[0, 1, 2, 7]], [9091, 2500, 16, 9], rtol=1e-3)
    assert len(result) == len(given)


def test_heights_survive_a_merge():
    given = shapely.force_3d([box(0, 0, 50, 50), box(50, 0, 52, 2)], 7)
    (result,) = smooth(given, min_area=20, tolerance=1)
    assert result.area == pytest.approx(2504, rel=1e-3)
    np.testing.assert_allclose(shapely.get_coordinates(result, include_z=True)[:, 2], 7)


@pytest.mark.parametrize("crs", [4326, 3857, "ESRI:54008", 2263])
def test_areas_with_a_unit_are_on_the_ground(crs):
    squares = [box(6e5, 6e6, 6e5 + side, 6e6 + side) for side in (95, 105)]
    given = gpd.GeoSeries(squares, crs=32618).translate(0, 0).to_crs(crs)
    given[0] = shapely.affinity.translate(given[0], 3 * np.ptp(given.total_bounds[::2]))
    for area in "1ha", "10000 m²", "0.01km2", "2.47ac":
        assert smooth(given, min_area=area).index.tolist() == [1]


def test_cells_in_degrees_are_counted_as_cells():
    cells, grid = classes(5, blur=0.8), Affine(0.1, 0, 10, 0, -0.1, 70)
    one, other = (vectorize((cells, grid), crs=crs, min_area="5px") for crs in (4326, None))
    assert len(one) == pytest.approx(len(other), rel=0.15)
    assert smallest_ring(one) > 0.049


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"min_area": "3m"}, "such as 1ha"),
        ({"min_area": -1}, "zero or more"),
        ({"min_area": "1ha"}, "no CRS"),
        ({"min_area": 1e9}, "Nothing is as large"),
        ({"keep_rows": True}, "give that too"),
    ],
)
def test_bad_areas_are_named(options, words):
    with pytest.raises(InputError, match=words):
        smooth(box(0, 0, 9, 9), **options)


@pytest.mark.parametrize("ending", ["geojson", "gpkg", "shp"])
def test_the_command_keeps_each_rows_attributes(run, ending):  # noqa: F811
    given = layer().iloc[[2, 0, 1]].rename_axis("name").reset_index(name="geometry").set_crs(32633)
    given.to_file(source := f"in.{ending}")
    options = ["--min-area", "20m2", "--tolerance", 1]
    run(
        "smooth",
        source,
        "-o",
        f"out.{ending}",
        *options,
        "--feature-report",
        "a.csv",
        "--variants",
        1,
    )
    found = gpd.read_file(f"out.{ending}")
    assert found["name"].tolist() == ["lake", "isles"]
    assert same(found, smooth(given, min_area="20m2", tolerance=1))
    assert [line[0] for line in Path("a.csv").read_text().splitlines()[1:]] == ["1", "2"]
    said = run("smooth", source, "-o", source, "--overwrite", *options, status=ending == "gpkg")
    assert ("never dropped" in said.stderr) == (len(gpd.read_file(source)) == 3)
