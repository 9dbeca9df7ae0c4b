"""GeoParquet as other programs write it."""

import json

import geopandas as gpd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from pyproj import CRS

from nig_gis import InputError
from nig_gis.files import read_layer, write_layer

TRIANGLE = shapely.Polygon([(0.1, 0.1), (1.1, 0.1), (1.1, 1.1)])
CORNERS = ["xmin", "ymin", "xmax", "ymax"]


def with_geo(table, **about):
    geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": about}}
    return table.replace_schema_metadata({"geo": json.dumps(geo)})


def about_geometry(path):
    geo = json.loads(pq.read_schema(path).metadata[b"geo"])
    return geo["columns"][geo["primary_column"]]


class GeoArrowWKB(pa.ExtensionType):
    """What pyarrow writes as Parquet's own GEOMETRY or GEOGRAPHY."""

    def __init__(self, about):
        self.about = about
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps(self.about).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls(json.loads(serialized))


@pytest.mark.parametrize(
    ("about", "crs"),
    [
        ({"crs": "OGC:CRS84"}, "OGC:CRS84"),
        ({"crs": "OGC:CRS84", "edges": "spherical"}, "OGC:CRS84"),
        ({"crs": "EPSG:32633"}, 32633),
        ({"crs": "srid:32633"}, 32633),
        ({"crs": CRS(2263).to_json_dict()}, 2263),
    ],
)
@pytest.mark.filterwarnings("ignore:The geo metadata indicate")
def test_parquets_own_geometry_type(tmp_path, about, crs):
    column = pa.ExtensionArray.from_storage(GeoArrowWKB(about), pa.array([TRIANGLE.wkb, None]))
    pq.write_table(
        pa.table({"g": column, "n": [1, 2]}), path := tmp_path / "in.parquet", store_schema=False
    )
    assert str(pq.ParquetFile(path).schema.column(0).logical_type).startswith("Geo")
    write_layer(read_layer(path), tmp_path / "out.parquet")
    back = gpd.read_parquet(tmp_path / "out.parquet")
    assert (back.geometry.tolist(), back["n"].tolist(), back.crs) == ([TRIANGLE, None], [1, 2], crs)
    assert about_geometry(tmp_path / "out.parquet").get("edges") == about.get("edges")


@pytest.mark.parametrize("axes", ["xy", "xyz", "xym", "xyzm"])
@pytest.mark.parametrize(
    ("encoding", "nested"),
    [
        ("point", 1),
        ("linestring", [1, 2]),
        ("polygon", [[0, 9, 5, 0], [1, 2, 3, 1]]),
        ("multipoint", [1, 2]),
        ("multilinestring", [[1, 2], [3, 4, 5]]),
        ("multipolygon", [[[0, 9, 5, 0]], [[0, 9, 5, 0], [1, 2, 3, 1]]]),
    ],
)
def test_geoarrow_encodings_keep_heights_and_measures(tmp_path, encoding, nested, axes):
    def values(item):
        if isinstance(item, list):
            return [*map(values, item)]
        return {axis: float(item**power) for power, axis in enumerate(axes, 1)}

    def text(item):
        if isinstance(item, list):
            return f"({', '.join(map(text, item))})"
        return " ".join(map(str, item.values()))

    row = values(nested)
    table = with_geo(pa.table({"g": [None, row, row]}), encoding=encoding, crs=None)
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=2)
    wkt = f"{encoding} {axes[2:]} {text([row] if encoding == 'point' else row)}"
    first, *rest = read_layer(tmp_path / "in.parquet").geometry
    assert first is None
    assert [shape.wkt for shape in rest] == [shapely.from_wkt(wkt).wkt] * 2


def test_gdals_interleaved_encoding_is_read_and_an_unknown_one_is_named(tmp_path):
    kind = pa.list_(pa.list_(pa.field("xy", pa.float64()), 2))
    table = pa.table({"g": pa.array([[[0, 1], [2, 3]], [[4, 5], [6, 7]]], kind)})
    pq.write_table(with_geo(table, encoding="geoarrow.linestring"), path := tmp_path / "in.parquet")
    assert read_layer(path).geometry[1].wkt == "LINESTRING (4 5, 6 7)"
    pq.write_table(with_geo(table, encoding="TWKB"), path)
    with pytest.raises(InputError, match="as twkb: write it as WKB"):
        read_layer(path)


@pytest.mark.parametrize("ending", ["parquet", "gpkg", "geojson"])
def test_a_column_of_boxes_follows_a_scripts_new_geometry(tmp_path, ending):
    kind = pa.struct([(corner, pa.float32()) for corner in CORNERS])
    boxes = pa.array([dict(zip(CORNERS, TRIANGLE.bounds, strict=True)), None], kind)
    covering = {"bbox": {corner: ["bbox", corner] for corner in CORNERS}}
    table = pa.table({"g": [TRIANGLE.wkb, None], "bbox": boxes})
    pq.write_table(with_geo(table, encoding="WKB", covering=covering), tmp_path / "in.parquet")
    frame = read_layer(tmp_path / "in.parquet")
    frame.geometry = frame.translate(5, 7)
    write_layer(frame, path := tmp_path / f"out.{ending}")
    if ending == "parquet":
        assert len(gpd.read_parquet(path, bbox=(5, 7, 6, 8))) == 1
        assert pq.read_schema(path).field("bbox").type == kind
        box = pq.read_table(path)["bbox"][0].as_py()
    else:
        box = json.loads(read_layer(path)["bbox"][0])
    written = shapely.box(*(box[corner] for corner in CORNERS))
    assert written.covers(frame.geometry[0])
    assert written.bounds == pytest.approx(frame.geometry[0].bounds)


def test_a_dropped_column_of_boxes_is_no_longer_announced(tmp_path):
    layer = gpd.GeoDataFrame(geometry=[TRIANGLE], crs=4326)
    layer.to_parquet(tmp_path / "in.parquet", write_covering_bbox=True)
    write_layer(read_layer(tmp_path / "in.parquet").drop(columns="bbox"), tmp_path / "out.parquet")
    assert "covering" not in about_geometry(tmp_path / "out.parquet")
