"""Partitioned GeoParquet comes back as it was, but for its geometry."""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from nig_gis.files import read_layer

pytest.importorskip("dask_geopandas")

CORNERS = ["xmin", "ymin", "xmax", "ymax"]
PLACES = ["fips=01/year=9/a.parquet", "fips=01/year=10/a.parquet", "fips=02/year=10/b.parquet"]
VALUES = {
    "large": 2**60 + 1,
    "names": {"primary": "x", "others": ["y"]},
    "levels": [1, None],
    "day": dt.date(2020, 2, 29),
    "price": Decimal("1.10"),
    "bytes": b"\0\xff",
}


@pytest.fixture
def hive(sample_data):
    layer = gpd.read_file(sample_data / "land_classes.gpkg").to_crs(4326)
    covering = {"bbox": {corner: ["bbox", corner] for corner in CORNERS}}
    about = {"encoding": "WKB", "geometry_types": [], "edges": "spherical", "covering": covering}
    geo = {"version": "1.1.0", "primary_column": "shape", "columns": {"shape": about}}
    for place, rows in zip(PLACES, np.array_split(layer.geometry.to_numpy(), 3), strict=True):
        columns = {name: [None] + [value] * (len(rows) - 1) for name, value in VALUES.items()}
        boxes = [dict(zip(CORNERS, shape.bounds, strict=True)) for shape in rows]
        table = pa.table({"shape": shapely.to_wkb(rows), **columns, "bbox": boxes})
        Path("hive", place).parent.mkdir(parents=True)
        table = table.replace_schema_metadata({"geo": json.dumps(geo), "licence": "Open"})
        pq.write_table(table, Path("hive", place))
    Path("hive/_SUCCESS").touch()
    return layer


def tables(folder):
    files = Path(folder).rglob("*.parquet")
    return {file.relative_to(folder).as_posix(): pq.ParquetFile(file).read() for file in files}


@pytest.mark.parametrize("target", ["out.parquet", "hive"])
def test_every_column_key_and_piece_of_metadata_stays(run, hive, target):
    before = tables("hive")
    run("smooth", "hive", "-o", target, "--overwrite")
    after = tables(target)
    assert sorted(after) == sorted(PLACES)
    smoothed = []
    for place in PLACES:
        old, new = before[place], after[place]
        assert new.schema.equals(old.schema)
        assert new.select(list(VALUES)).equals(old.select(list(VALUES)))
        assert new.schema.metadata[b"licence"] == b"Open"
        about = json.loads(new.schema.metadata[b"geo"])["columns"]["shape"]
        assert (about["edges"], about["covering"]["bbox"]["xmin"][0]) == ("spherical", "bbox")
        smoothed += [*(shapes := shapely.from_wkb(new["shape"].to_numpy()))]
        assert [[*b.values()] for b in new["bbox"].to_pylist()] == shapely.bounds(shapes).tolist()
    assert shapely.coverage_is_valid(smoothed)
    assert shapely.area(smoothed) == pytest.approx(shapely.area(hive.geometry.array), rel=1e-3)
    assert shapely.length(smoothed).sum() < 0.9 * shapely.length(hive.geometry.array).sum()


def test_keys_are_columns_for_filters_and_for_the_other_commands(run, hive):
    whole = read_layer("hive")
    assert whole[["fips", "year"]].drop_duplicates().values.tolist() == [
        ["01", 9],
        ["01", 10],
        ["02", 10],
    ]
    assert whole.geometry.tolist() == hive.geometry.tolist()
    where = "fips = '01' AND year > 9 AND large NOT NULL"
    run("smooth", "hive", "-o", "out.parquet", "--filter", where)
    counts = [len(tables(folder)[place]) for folder in ("out.parquet", "hive") for place in PLACES]
    assert counts[:3] == [0, counts[4] - 1, 0]


@pytest.mark.parametrize("options", [["-o", "hive", "--filter", "year = 9"], ["-o", "hive/inner"]])
def test_the_input_is_neither_cut_down_nor_added_to(run, hive, options):
    before = tables("hive")
    assert "is an input" in run("smooth", "hive", *options, "--overwrite", status=1).stderr
    assert tables("hive") == before


def test_an_empty_layer_in_a_batch(run, hive, copies):
    copies("a.geojson")
    run("smooth", "hive", "a.geojson", "-o", "out", "--filter", "1 = 2", "--jobs", 1)
    assert [len(table) for table in tables("out/hive.parquet").values()] == [0, 0, 0]
