import os
import signal
import time
import warnings

import geopandas as gpd
import numpy as np
import pytest
import shapely
from pandas.testing import assert_frame_equal

from benchmarks import judge, random_layers
from nig_gis import fit_curves, smooth
from nig_gis.curves.tiles import tiling
from tests.curves import shapes
from tests.curves.promises import check_promises

dask = pytest.importorskip("dask")
dask_geopandas = pytest.importorskip("dask_geopandas")
distributed = pytest.importorskip("distributed")


def frame_of(geometries):
    return gpd.GeoDataFrame({"n": np.arange(len(geometries))}, geometry=geometries, crs=32633)


def cluster(**options):
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    return distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local, **options)


@pytest.mark.parametrize(("tolerance", "partitions"), [(None, 5), (1.5, 2), (1.5, 7)])
def test_any_partitions_give_the_result_of_one_process(small_tiles, tolerance, partitions):
    layer = frame_of(shapes.polygonised(shapes.class_raster(0, side=110, blur=2))[0])
    layer = layer.sample(frac=1, random_state=0)  # partitions need not be compact
    lazy = smooth(
        dask_geopandas.from_geopandas(layer, npartitions=partitions, sort=False),
        tolerance=tolerance,
    )
    assert isinstance(lazy, dask_geopandas.GeoDataFrame) and lazy.crs == layer.crs
    after = lazy.compute()
    assert_frame_equal(after.drop(columns="geometry"), layer.drop(columns="geometry"))
    check_promises(layer, after, tolerance or 1)
    assert after.union_all().equals(shapely.box(0, 0, 110, 110))
    assert after.geom_equals_identical(smooth(layer, tolerance=tolerance)).all()


@pytest.mark.parametrize("seed", range(34))
def test_so_they_do_on_dirty_layers_and_with_every_option(small_tiles, monkeypatch, seed):
    monkeypatch.setattr(small_tiles, "CAPACITY", 300 if seed % 3 else 400_000)
    _, layer, options, _ = random_layers.make_case(seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        curves = fit_curves(dask_geopandas.from_geopandas(layer, npartitions=3), **options)
        expected = smooth(layer, **options)
    tolerance = curves.tolerance.value / (111_000 if layer.crs.is_geographic else 1)
    after = curves.to_layer().compute(scheduler="synchronous")
    assert after.geom_equals_exact(expected, 1e-3 * tolerance).all()


@pytest.mark.parametrize("kind", [shapes.mask, shapes.nested, shapes.overlapping, shapes.voronoi])
def test_promises_hold_on_other_layers_with_missing_rows(kind):
    layer = frame_of([*kind(1), None, shapely.Polygon()])
    after = smooth(dask_geopandas.from_geopandas(layer, npartitions=4), tolerance=1).compute()
    check_promises(layer[:-2], after[:-2], 1)
    assert after.geometry.iloc[-2] is None and after.geometry.iloc[-1].is_empty


def test_carried_layers_come_back_in_their_own_crs_and_on_their_sides(small_tiles):
    cells = shapes.polygonised(shapes.class_raster(2, side=110, blur=3))[0]
    layer = frame_of(cells).translate(5e5, 5e6)
    places = np.random.default_rng(0).uniform(1, 109, (500, 2)) + np.array([5e5, 5e6])
    wells = frame_of(shapely.points(places)).to_crs(4326)
    parts = dask_geopandas.from_geopandas(layer, npartitions=3)
    curves = fit_curves(parts, along=[wells, dask_geopandas.from_geopandas(wells, npartitions=2)])
    after, moved, again = dask.compute(curves.to_layer(), *curves.along)
    assert moved.crs == 4326 and moved.equals(again) and (moved["n"] == wells["n"]).all()
    was, now = (
        a.sindex.query(b.to_crs(32633).geometry, "within")
        for a, b in ((layer, wells), (after, moved))
    )
    assert (was == now).all() and moved.to_crs(32633).distance(wells.to_crs(32633)).max() > 0.1


@pytest.mark.slow
def test_a_worker_killed_in_mid_run_changes_nothing(monkeypatch):
    monkeypatch.setattr(tiling, "CAPACITY", 6000)  # the one figure that workers never read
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
                if any("turn" in str(key) for key in keys)
            ]
        ):
            assert not result.done()
            time.sleep(0.005)
        os.kill(pids[busy[0]], getattr(signal, "SIGKILL", signal.SIGTERM))
        assert result.result(timeout=300).equals(expected)


def _block(number):
    """A strip of ponds with 128 vertices to a cell's side, 16 on each spot.

    Those must all be held, sent and spilled, but take little time to smooth.
    """
    ponds = shapes.polygonised(shapes.class_raster(number, side=60, blur=2))[0]
    ponds = shapely.transform(ponds, lambda xy: xy + np.array([60 * number, 0]))
    kind, xy, (rings, *others) = shapely.to_ragged_array(shapely.segmentize(ponds, 1 / 8))
    return frame_of(shapely.from_ragged_array(kind, xy.repeat(16, axis=0), (16 * rings, *others)))


def _size(number):
    return 24 * int(_block(number).count_coordinates().sum())  # bytes, as GEOS holds them


@pytest.mark.slow
def test_a_layer_whose_geometry_is_larger_than_a_workers_memory(tmp_path):
    import dask.dataframe as dd

    limit, count = 750_000_000, 100
    with (
        cluster(memory_limit=limit, local_directory=tmp_path) as workers,
        distributed.Client(workers) as client,
    ):
        assert sum(client.gather(client.map(_size, range(count)))) > limit
        layer = dd.from_map(_block, range(count), meta=_block(0).iloc[:0])
        after = smooth(layer, tolerance=0.5).compute()
    assert shapely.coverage_is_valid(after.geometry.array)
    assert after.union_all().equals(shapely.box(0, 0, 60 * count, 60))
    assert judge.corner_share(after.geometry.array) < 0.1
