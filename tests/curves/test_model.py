import json
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from geopandas.testing import assert_geodataframe_equal

from benchmarks import judge
from nig_gis import InputError, fit_curves, load_curves
from tests.curves import shapes
from tests.curves.promises import FAULTS, apart, check_promises

STORED = Path(__file__).parent / "stored" / "version_1.curves"


@pytest.fixture(scope="module")
def curves():
    layer = shapes.polygonised(shapes.class_raster(0, side=24, blur=1.5))[0]
    count = np.arange(len(layer))
    columns = {
        "big": pd.array([None, *(2**53 + count[1:])], "Int64"),
        "nested": [{"n": [int(n), None]} if n else "text" for n in count],
        "when": pd.to_datetime(count, unit="D", utc=True),
    }
    frame = gpd.GeoDataFrame(columns, geometry=layer, crs=32633).rename(lambda row: f"é{row}")
    return fit_curves(frame, along=[[shapely.Point(7.3, 9.4, 2)]])


@pytest.mark.parametrize("winding", [1, -1])
def test_samples_of_a_ring_have_its_tangent_normal_and_curvature(winding):
    shell, hole = (
        shapely.Point(0, 0).buffer(radius, quad_segs=64).exterior.coords[::winding]
        for radius in (20, 10)
    )
    points = fit_curves(shapely.Polygon(shell, [hole]), tolerance=1).sample(0.5)
    at = shapely.get_coordinates(points.geometry) @ [1, 1j]
    outward = np.where(points["ring"] == 0, 1, -1)
    np.testing.assert_allclose(np.abs(at), np.where(outward > 0, 20, 10), atol=0.02)
    np.testing.assert_allclose(
        points["normal_x"] + 1j * points["normal_y"], outward * at / np.abs(at), atol=0.02
    )
    np.testing.assert_allclose(
        points["tangent_x"] + 1j * points["tangent_y"], -1j * winding * at / np.abs(at), atol=0.02
    )
    np.testing.assert_allclose(points["curvature"], outward / np.abs(at), rtol=0.15)
    np.testing.assert_allclose(np.abs(np.diff(at[outward > 0])), 0.5, rtol=0.01)


def test_samples_of_a_coverage_lie_on_their_features_and_face_outwards(curves):
    points, layer = curves.sample(0.37), curves.to_layer()
    own = layer.geometry[points["feature"]].array
    assert shapely.distance(shapely.boundary(own), points.geometry.array).max() <= 0.02
    beyond = (
        shapely.get_coordinates(points.geometry)
        + 0.06 * points[["normal_x", "normal_y"]].to_numpy()
    )
    assert shapely.contains_xy(own, *beyond.T).mean() < 0.001
    assert np.isfinite(points["curvature"]).all()


def test_each_larger_deviation_gives_fewer_vertices(curves):
    usual, counts = curves.to_layer(), []
    for deviation in 0.02, 0.04, 0.1, 0.25, 0.5:
        layer = curves.to_layer(deviation=deviation)
        check_promises(curves._inputs.layers[0], layer, 1)
        assert apart(layer, usual) < deviation + 0.02
        counts.append(layer.count_coordinates().sum())
    assert (np.diff(counts) < 0).all() and counts[2] < 0.6 * counts[0]


def test_exports_at_other_densities_keep_the_promises(curves):
    given = curves._inputs.layers[0]
    coarse, usual, fine = (curves.to_layer(deviation=deviation) for deviation in (0.1, None, 0.001))
    assert (
        coarse.count_coordinates().sum()
        < usual.count_coordinates().sum()
        < fine.count_coordinates().sum()
    )
    dense = curves.to_layer(spacing=0.2)
    for layer in (coarse, fine, dense):
        check_promises(given, layer, 1)
    ends = judge.segments(dense.geometry.array)[0]
    inner = ends[((ends > 0) & (ends < 24)).all(axis=(1, 2))]
    assert np.hypot(*(inner[:, 1] - inner[:, 0]).T).max() <= 0.2


@pytest.mark.parametrize(("sigma", "length"), [(0.3, None), (1, 3), (0.05, 0.3), (2, 40)])
def test_variants_are_valid_and_gap_free(curves, sigma, length):
    layer, variant = curves.to_layer(), curves.perturb(sigma, correlation_length=length, seed=1)
    figures = judge.judge(layer.geometry.array, variant.to_layer().geometry.array)
    assert not any(figures[fault] for fault in FAULTS if fault != "gaps_widened")
    assert figures["max_shift"] > sigma / 4
    assert shapely.coverage_is_valid(variant.to_layer().geometry.array)
    assert (
        variant.to_layer().contains(variant.along[0][0]).equals(layer.contains(curves.along[0][0]))
    )


def test_variants_have_the_stated_displacement_and_correlation():
    curves, x = (
        fit_curves(shapely.LineString([(0, 0), (6000, 0)]), tolerance=1),
        np.arange(50, 5950.0),
    )
    lines = [
        curves.perturb(0.4, correlation_length=8, seed=seed).to_layer() for seed in (0, 1, 2, 0)
    ]
    assert lines[0] == lines[3] != lines[1]
    offsets = np.array([np.interp(x, *shapely.get_coordinates(line).T) for line in lines[:3]])
    assert offsets.std() == pytest.approx(0.4, rel=0.07)
    assert (offsets[:, 8:] * offsets[:, :-8]).mean() / offsets.var() == pytest.approx(
        1 / np.e, abs=0.07
    )


def test_a_correlation_length_too_short_for_sigma_is_refused(curves):
    with pytest.raises(InputError, match="use 4 m or more"):
        curves.perturb(2, correlation_length=1)


def test_saved_curves_come_back_whole(curves, tmp_path):
    curves.save(tmp_path / "saved")
    loaded = load_curves(tmp_path / "saved")
    assert_geodataframe_equal(loaded.to_layer(), curves.to_layer())
    assert loaded.report.equals(curves.report) and loaded.along == curves.along
    assert loaded.perturb(seed=3).to_layer().equals(curves.perturb(seed=3).to_layer())


def test_a_variant_on_own_networks_is_saved_too(tmp_path):
    variant = fit_curves(shapely.box(0, 0, 9, 5), tolerance=1, network="circle").perturb()
    variant.save(tmp_path / "saved")
    assert load_curves(tmp_path / "saved").to_layer(deviation=0.005) == variant.to_layer(
        deviation=0.005
    )


def test_a_version_1_file_opens():
    loaded = load_curves(STORED)
    layer = loaded.to_layer()
    assert layer.crs == "EPSG:32633" and layer.index[1] == "é1"
    assert layer["big"].iloc[1] == 2**53 + 1 and layer["nested"].iloc[2] == {"n": [2, None]}
    assert loaded.along[0][0].z == 2 and loaded.tolerance.value == 1
    assert layer.area.sum() == pytest.approx(24 * 24) and shapely.coverage_is_valid(
        layer.geometry.array
    )
    assert (
        0 < apart(layer, loaded.to_layer(deviation=0.002)) < 0.03
    )  # the network, not only its drawing


@pytest.mark.parametrize("name", ["1_variant", "1_degrees", "2_dirty"])
def test_stored_files_give_what_they_gave_when_saved(name):
    """Between them these hold locks, carried lines, Z, M, a ring's own network, noise, a
    bundle and a tangle."""
    loaded = load_curves(STORED.with_name(f"version_{name}.curves"))
    expected = STORED.with_name(f"version_{name}.wkt").read_text().splitlines()
    found = [*loaded.geometries(), *loaded.along[0]]
    np.testing.assert_allclose(
        *(
            shapely.get_coordinates(each, include_z=True, include_m=True)
            for each in (found, shapely.from_wkt(expected))
        ),
        rtol=0,
        atol=1e-6,
    )
    fine = loaded.geometries(deviation=loaded.tolerance.value / 500)
    size = 1e-5 if name == "1_degrees" else 1
    assert 0 < shapely.hausdorff_distance(fine, found[: len(fine)]).max() < 0.05 * size
    assert shapely.is_valid(loaded.perturb().geometries()).all()
    assert len(loaded.report) == len(fine) and len(loaded.sample(loaded.tolerance.value)) > 20


def test_damaged_foreign_and_newer_files_are_named(tmp_path):
    path = tmp_path / "curves"
    for content in (STORED.read_bytes()[:5000], b"", b"{}"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="truncated, damaged or not a curves file"):
            load_curves(path)
    with open(path, "wb") as file:
        header = json.dumps({"format": "nig-gis curves", "version": 3})
        np.savez(file, header=np.frombuffer(header.encode(), np.uint8))
    with pytest.raises(InputError, match=r"version 3.*upgrade"):
        load_curves(path)
    with pytest.raises(InputError, match="no curves file"):
        load_curves(tmp_path / "missing")


def test_the_plot_shows_the_whole_layer(curves):
    ax = curves.plot()
    assert len(ax.collections[0].get_paths()) == len(curves.to_layer())
    assert ax.get_xlim()[0] <= 0 and ax.get_xlim()[1] >= 24


def test_variants_and_dense_exports_of_dirty_layers_keep_the_map(real_data):
    layer = gpd.read_file(real_data / "precincts_feet.gpkg")
    curves = fit_curves(layer)
    check_promises(layer, curves.to_layer(deviation=0.05), curves.tolerance.value)
    figures = judge.judge(layer.geometry.array, curves.perturb().to_layer().geometry.array)
    assert not any(figures[fault] for fault in FAULTS if fault != "gaps_widened")
    assert figures["area_error_median"] > 1e-3
