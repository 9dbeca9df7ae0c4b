import csv
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from nig_gis import InputError, softmax_zones
from tests.zones.shapes import block, placed, utm
from tests.zones.test_commands import run

ROWS = [
    ["id", "where", "remark"],
    ["007", "east of Tank, near the Café", "=1+1"],
    ["008", "beneath Tank", "-33.90"],
    ["009", "", "x"],
    ["010", "inside Shed", ""],
]
COMMAND = "locate block.gpkg --landmarks marks.geojson --table t.csv --column where -o"


def marks():
    return placed(shapely.Point(90, 60), name=["Café"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    block().to_file("block.gpkg")
    marks().to_crs(4326).to_file("marks.geojson")


def save(rows, above="", encoding="utf-8", **dialect):
    with open("t.csv", "w", encoding=encoding, newline="") as file:
        file.write(above)
        csv.writer(file, **dialect).writerows(rows)


def written(*options):
    run(*COMMAND.split(), "out.csv", "--overwrite", *options)
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_row_gets_what_locate_gives_and_a_bad_one_stops_nothing():
    zones = softmax_zones(block())
    table = pd.DataFrame(ROWS[1:], columns=ROWS[0], index=[5, 5, 2, 9]).assign(radius="mine")
    located = zones.locate_each(table, "where", landmarks=[marks()])
    pd.testing.assert_frame_equal(pd.DataFrame(located[table.columns]), table)
    alone = zones.locate(ROWS[1][1], landmarks=marks())
    assert (located.geometry.iloc[0], located["radius_located"].iloc[0]) == (
        alone.point,
        alone.radius,
    )
    assert located["message"].notna().tolist() == [False, True, True, False]
    assert located.geometry.isna().tolist() == [False, True, True, False]
    assert "'beneath'" in located["message"].iloc[1]
    assert located.crs == block().crs
    assert zones.locate_each(table[:0], "where").empty
    with pytest.raises(InputError, match="not a column: there are id, where"):
        zones.locate_each(table, "locality")


def test_a_layer_keeps_its_own_geometry_and_hears_of_dissent():
    text = "by Tank, east of Tank, near Shed, 2 km south of Library"
    placed(shapely.Point(1, 2), where=[text]).to_file("t.gpkg")
    run("locate", "block.gpkg", "--table", "t.gpkg", "--column", "where", "-o", "out.gpkg")
    row = gpd.read_file("out.gpkg").iloc[0]
    assert shapely.from_wkt(row["given_geometry"]) == shapely.Point(utm(1, 2))
    assert "'2 km south of Library'" in row["note"]
    assert row.geometry == softmax_zones(block()).locate_each("t.gpkg", "where").geometry.item()


def test_csv_has_darwin_core_terms_and_the_cells_as_they_were():
    save(ROWS)
    first, failed, _, shed = written()
    point = gpd.GeoSeries.from_xy([shed["decimalLongitude"]], [shed["decimalLatitude"]], crs=4326)
    assert block().geometry.iloc[5].contains(point.to_crs(block().crs).item())
    assert 0 <= int(shed["coordinateUncertaintyInMeters"]) - float(shed["radius"]) < 1
    assert (first["id"], first["remark"], failed["remark"]) == ("007", "'=1+1", "-33.90")
    assert (failed["decimalLatitude"], failed["geodeticDatum"]) == ("", "")


def test_coordinates_that_a_table_has_are_kept_and_blank_ones_filled():
    save([["where", "decimalLatitude"], ["in Shed", "1.5"]])
    (row,) = written()
    assert (row["decimalLatitude"], row["decimalLatitude_located"][:3]) == ("1.5", "45.")
    save([["where", "decimalLatitude"], ["in Shed", ""]])
    assert written()[0]["decimalLatitude"][:3] == "45."


@pytest.mark.parametrize(
    "form",
    [
        {"delimiter": ";", "encoding": "utf-8-sig", "above": "sep=;\n"},
        {"delimiter": "\t", "lineterminator": "\r"},
        {"above": "Survey of 2020,,\n\n", "lineterminator": ",,\n,,,,\n"},
    ],
)
def test_a_table_reads_alike_however_it_was_saved(form):
    save(ROWS)
    expected = written()
    save(ROWS, **form)
    assert written() == expected


def test_commas_that_were_not_quoted():
    Path("t.csv").write_text("where\nnear Tank, east of Tank\n")
    assert written()[0]["where"] == "near Tank, east of Tank"
    Path("t.csv").write_text("id,where\n1,near Tank, east of Tank\n2,in Shed\n")
    ragged, sound = written()
    assert ("too many cells" in ragged["message"], sound["message"]) == (True, "")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("where\nnear Café\n".encode("cp1252"), "not UTF-8"),
        (b'where\nin Shed\n"near Tank\nin Shed\n', "Line 3 of t.csv"),
        (b"id,place\n1,in Shed\n", "no column 'where'"),
        (b"", "it is empty"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(data, message):
    Path("t.csv").write_bytes(data)
    with pytest.raises(InputError, match=message):
        softmax_zones(block()).locate_each("t.csv", "where")


def test_the_table_is_never_overwritten():
    save(ROWS, encoding="cp1252")
    before = Path("t.csv").read_bytes()
    assert written("--encoding", "cp1252")[0]["message"] == ""
    assert "is an input" in run(
        *COMMAND.split(), "t.csv", "--overwrite", "--encoding", "cp1252", status=1
    )
    assert Path("t.csv").read_bytes() == before
