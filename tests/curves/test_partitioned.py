import os
import signal
import time

import geopandas as gpd
import numpy as np
import pytest
import shapely
from pandas.testing import assert_frame_equal

from benchmarks import judge
from nig_gis import InputError, smooth
from tests.curves import shapes
from tests.curves.promises import check_promises

dask_geopandas = pytest.importorskip("dask_geopandas")
distributed = pytest.importorskip("distributed")


def frame_of(geometries):
    return gpd.GeoDataFrame({"n": np.arange(len(geometries))}, geometry=geometries, crs=32633)


def cluster(**options):
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    return distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local, **options)


@pytest.mark.parametrize("tolerance", [None, 3])
def test_promises_hold_across_the_seams_of_one_coverage(tolerance):
    layer = frame_of(shapes.polygonised(shapes.class_raster(0, side=110, blur=2))[0])
    layer = layer.sample(frac=1, random_state=0)  # partitions need not be compact
    lazy = smooth(
        dask_geopandas.from_geopandas(layer, npartitions=5, sort=False), tolerance=tolerance
    )
    assert isinstance(lazy, dask_geopandas.GeoDataFrame) and lazy.crs == layer.crs
    after = lazy.compute()
    assert_frame_equal(after.drop(columns="geometry"), layer.drop(columns="geometry"))
    figures = check_promises(layer, after, tolerance or 1)
    assert shapely.coverage_is_valid(after.geometry.array)
    assert after.union_all().equals(shapely.box(0, 0, 110, 110))
    whole = judge.judge(layer.geometry.array, smooth(layer, tolerance=tolerance).geometry.array)
    assert (
        figures["corner_share"] < (0.1 if tolerance else 0.03)
        and figures["turning_ratio"] < 1.15 * whole["turning_ratio"]
    )


@pytest.mark.parametrize("kind", [shapes.mask, shapes.nested, shapes.overlapping, shapes.voronoi])
def test_promises_hold_on_other_layers_with_missing_rows(kind):
    layer = frame_of([*kind(1), None, shapely.Polygon()])
    after = smooth(dask_geopandas.from_geopandas(layer, npartitions=4), tolerance=1).compute()
    check_promises(layer[:-2], after[:-2], 1)
    assert after.geometry.iloc[-2] is None and after.geometry.iloc[-1].is_empty


def test_along_is_refused():
    with pytest.raises(InputError, match="along"):
        smooth(
            dask_geopandas.from_geopandas(frame_of(shapes.mask(0)), npartitions=2),
            along=[[shapely.Point(1, 1)]],
        )


def test_a_worker_killed_in_mid_run_changes_nothing():
    layer = dask_geopandas.from_geopandas(
        frame_of(shapes.polygonised(shapes.class_raster(1, side=300, blur=2))[0]), npartitions=12
    )
    expected = smooth(layer).compute()
    with cluster() as workers, distributed.Client(workers) as client:
        pids = client.run(os.getpid)
        result = client.compute(smooth(layer))
        while not (
            busy := [
                name
                for name, keys in client.processing().items()
                if any("take" in str(key) for key in keys)
            ]
        ):
            assert not result.done()
            time.sleep(0.005)
        os.kill(pids[busy[0]], getattr(signal, "SIGKILL", signal.SIGTERM))
        assert result.result(timeout=300).equals(expected)


def _block(number):
    """A strip of ponds whose attributes alone take 40 MB."""
    classes = shapes.class_raster(number, side=60, blur=2)
    ponds = shapely.transform(
        shapes.polygonised(classes)[0], lambda xy: xy + np.array([60 * number, 0])
    )
    return frame_of(ponds).assign(blob=[os.urandom(20_000_000 // len(ponds)).hex() for _ in ponds])


def test_a_layer_larger_than_a_workers_memory(tmp_path):
    import dask.dataframe as dd

    limit, count = 1_400_000_000, 40
    with (
        cluster(memory_limit=limit, local_directory=tmp_path) as workers,
        distributed.Client(workers),
    ):
        layer = dd.from_map(_block, range(count), meta=_block(0).iloc[:0])
        sums = (
            smooth(layer)
            .map_partitions(
                lambda part: part.assign(blob=part["blob"].map(len)),
                meta=layer._meta.astype({"blob": int}),
            )
            .compute()
        )
    assert sums["blob"].sum() > limit
    assert shapely.coverage_is_valid(sums.geometry.array)
    assert sums.union_all().equals(shapely.box(0, 0, 60 * count, 60))
    assert judge.corner_share(sums.geometry.array) < 0.1
