"""`clean` and `min_area` give a partitioned layer what they give a whole one."""

import geopandas as gpd
import numpy as np
import pytest
import shapely
from pandas.testing import assert_frame_equal
from shapely import box

from nig_gis import InputError, smooth
from nig_gis.files import read_layer
from tests.cli.conftest import run, scratch  # noqa: F401
from tests.curves import shapes
from tests.curves.test_partitioned import cluster, dask_geopandas, distributed, frame_of
from tests.rasters.test_clean import simplified_one_by_one


def speckled(seed):
    return frame_of(shapes.polygonised(shapes.class_raster(seed, side=30, blur=0.7))[0])


def check_same(layer, partitions, tolerance, shuffle=True, scheduler="synchronous", **options):
    layer = layer.sample(frac=1, random_state=partitions) if shuffle else layer
    parts = dask_geopandas.from_geopandas(layer, npartitions=partitions, sort=False)
    found = smooth(parts, tolerance=tolerance, **options).compute(scheduler=scheduler)
    expected = smooth(layer, tolerance=tolerance, **options)
    assert_frame_equal(found.drop(columns="geometry"), expected.drop(columns="geometry"))
    same = found.normalize().geom_equals_exact(expected.normalize(), 1e-3 * tolerance)
    assert (same | (found.geometry.isna() & expected.geometry.isna())).all()
    return found


@pytest.mark.parametrize("seed", range(4))
def test_specks_join_the_same_neighbours(seed):
    layer = speckled(seed)
    found = check_same(layer, 3 + 2 * seed, 1, shuffle=seed > 0, min_area=9)
    assert len(found) < len(layer) / 2 and found.area.min() > 8.99
    assert found.union_all().equals(box(0, 0, 30, 30))


def test_keep_rows_spares_each_rows_largest_part():
    layer = speckled(0)
    layer = layer.dissolve(layer["n"] % 40)
    assert len(check_same(layer, 4, 1, min_area=9, keep_rows=True)) == 40


@pytest.mark.parametrize("seed", range(4))
def test_slivers_go_to_the_same_neighbours(seed):
    layer = frame_of(np.asarray(simplified_one_by_one(seed).geometry))
    options = {"min_area": layer.area.median()} if seed % 2 else {}
    found = check_same(layer, 3 + 3 * seed, 5, clean=6, **options)
    assert shapely.coverage_is_valid(found.geometry.array)


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_gap_is_followed_far_past_a_partitions_neighbours(is_closed):
    below = [box(x, -10, x + 10, 0) for x in range(0, 300, 10)]
    ends = [box(-10, -10, 0, 10), box(300, -10, 310, 10 if is_closed else 0)]
    layer = frame_of([*below, box(0, 0.5, 300, 10), *ends])
    found = check_same(layer, 11, 0.2, shuffle=False, clean=1)
    assert found.area.sum() - layer.area.sum() == pytest.approx(150 * is_closed, abs=5)


def test_holes_islands_locks_and_empty_partitions():
    holes = [box(x, 4, x + 2, 6) for x in (2, 8, 14)]
    land = box(0, 0, 20, 10) - shapely.union_all(holes)
    others = [box(50, 0, 51, 1), box(60, 0, 61, 1), None, shapely.LineString([(0, 20), (9, 20)])]
    layer = frame_of([land, holes[0].buffer(-0.5), *others])
    found = check_same(layer, 6, 0.2, min_area=5, clean=0.1, lock=holes[2])
    assert sorted(found["n"]) == [0, 4, 5] and len(found.geometry[0].interiors) == 1
    found = check_same(layer, 6, 0.2, min_area=5, keep_rows=True)
    assert len(found) == 6 and len(found.geometry[0].interiors) == 1
    with pytest.raises(InputError, match="Nothing is as large"):
        smooth(dask_geopandas.from_geopandas(layer[:4], npartitions=2), min_area=1000)


def test_a_parts_other_columns_follow_its_rows(run):  # noqa: F811
    layer = speckled(1).sample(frac=1, random_state=0).reset_index(drop=True)
    dask_geopandas.from_geopandas(layer, npartitions=4).to_parquet("in.parquet")
    said = run("smooth", "in.parquet", "-o", "out.parquet", "--min-area", 9, "--tolerance", 1)
    found, expected = read_layer("out.parquet"), smooth(layer, min_area=9, tolerance=1)
    assert f"{len(layer) - len(expected)} rows under the minimum area dropped" in said.output
    assert found["n"].tolist() == expected["n"].tolist()
    assert gpd.GeoSeries.geom_equals_exact(found.geometry, expected.geometry, 1e-3, False).all()


@pytest.mark.slow
def test_on_separate_processes():
    layer = frame_of(np.asarray(simplified_one_by_one(0).geometry))
    with cluster() as workers, distributed.Client(workers) as client:
        check_same(layer, 4, 5, scheduler=client, clean=6, min_area=layer.area.median())
