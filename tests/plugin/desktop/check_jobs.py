"""Vectorize, walls and stats, and the tools' options about walls and tables. Runs inside QGIS."""

import shutil

from driving import (
    SAMPLES,
    error_of,
    legend,
    load,
    load_raster,
    loaded,
    memory_layer,
    opened,
    press_run,
    run,
    run_and_load,
    values,
)
from qgis.core import (
    NULL,
    QgsPalettedRasterRenderer,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsRasterRange,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

VECTORIZE, WALLS, STATS = "nig_gis:vectorize", "nig_gis:walls", "nig_gis:stats"
CRS = "?crs=EPSG:32633"


def terrace():
    """Two houses with a party wall, whose fields have names that the engine uses too."""
    houses = [
        ("Polygon ((0 0, 10 0, 10 10, 0 10, 0 0))", "Mill", "a", 2**53 + 1),
        ("Polygon ((10 0, 20 0, 20 10, 10 10, 10 0))", "Forge", "b", 7),
    ]
    return memory_layer(f"Polygon{CRS}&field=name:string&field=side:string&field=row:int8", houses)


def street():
    line = "LineString (-50 -8, 70 -8)", "High Street"
    return memory_layer(f"LineString{CRS}&field=name:string", [line])


def check_polygons_take_the_rasters_colours_and_names(folder):
    raster = load_raster(shutil.copy(SAMPLES / "land_classes.tif", folder))
    colours = {1: "#110000", 2: "#002200", 3: "#000033", 4: "#444400", 5: "#005555"}
    classes = [QgsPalettedRasterRenderer.Class(v, QColor(c), f"<{v}>") for v, c in colours.items()]
    raster.setRenderer(QgsPalettedRasterRenderer(raster.dataProvider(), 1, classes))
    raster.dataProvider().setUserNoDataValue(1, [QgsRasterRange(5, 5)])
    with opened(VECTORIZE, INPUT=raster, NODATA="1") as dialog:
        log = press_run(dialog)
    polygons = loaded("Smooth polygons")
    assert legend(polygons) == [(value, colours[value]) for value in (2, 3, 4)], log
    assert [c.label() for c in polygons.renderer().categories()] == ["<2>", "<3>", "<4>"]


def check_probabilities_are_named_by_band_or_cut_at_a_threshold(folder):
    raster = load_raster(shutil.copy(SAMPLES / "terrain_probabilities.tif", folder))
    run_and_load(VECTORIZE, INPUT=raster)
    polygons = loaded("Smooth polygons")
    assert {c.label() for c in polygons.renderer().categories()} == set(values(polygons, "name"))
    assert len({colour for _, colour in legend(polygons)}) == raster.bandCount()

    assert "choose it with “Only this band”" in error_of(VECTORIZE, INPUT=raster, THRESHOLD=0)
    cut = run(VECTORIZE, INPUT=raster, BAND=2, THRESHOLD=0.3)["OUTPUT"]
    assert set(values(cut, "class")) == {0, 1}


def check_walls_are_coloured_by_side_and_keep_their_polygons_fields(folder):
    houses = terrace()
    run_and_load(WALLS, INPUT=houses, STREETS=street())
    walls = loaded("Walls")
    assert [side for side, _ in legend(walls)] == ["front", "side", "back"]
    fronts = [
        [wall[name] for name in ("feature", "street", "setback", "name", "side_2", "row")]
        for wall in walls.getFeatures("side = 'front'")
    ]
    assert [round(front.pop(2), 3) for front in fronts] == [8, 8]
    assert fronts == [
        [1, "High Street", "Mill", "a", 2**53 + 1],
        [2, "High Street", "Forge", "b", 7],
    ]
    assert [(w["feature"], w["neighbour"]) for w in walls.getFeatures("kind = 'shared'")] == [
        (1, 2),
        (2, 1),
    ]

    QgsProject.instance().removeMapLayer(walls)
    run_and_load(WALLS, INPUT=houses)
    assert [side for side, _ in legend(loaded("Walls"))] == ["N", "E", "S", "W"]


def check_walls_of_a_geopackage_repeat_its_fids(folder):
    target = run(WALLS, INPUT=load("land_classes.gpkg"), OUTPUT=f"{folder}/walls.gpkg")["OUTPUT"]
    walls = QgsVectorLayer(target)
    assert values(walls, "wall") == list(range(walls.featureCount())) and walls.featureCount() > 30
    assert values(walls, "fid") == values(walls, "feature")


def check_statistics_of_points(folder):
    trees = [("Point (5 -3)", 4.0), ("Point (5 -4)", 6.0), ("Point (15 5)", 1.0), ("", 9.0)]
    trees.append(("Point (5 90)", 9.0))
    trees = memory_layer(f"Point{CRS}&field=height:double", trees)
    job = {"INPUT": terrace(), "POINTS": trees, "WITHIN": 20, "WIDTH": 0.5}
    run_and_load(STATS, **job, COLUMN="height")
    faces, insides = loaded("Face statistics"), loaded("Inside statistics")
    (south,) = faces.getFeatures("count > 0.01")
    assert (south["feature"], south["label"], round(south["mean"], 3)) == (1, "S", 5)
    assert [round(count, 3) for count in values(insides, "count")] == [0, 1]
    assert faces.renderer().classAttribute() == "mean" and faces.renderer().ranges()

    walls = run(STATS, **job, TO="walls")["OUTPUT"]
    assert round(sum(values(walls, "count")), 3) == 3
    assert values(walls, "name") == 4 * ["Mill"] + 4 * ["Forge"]
    assert error_of(STATS, INPUT=job["INPUT"]) == "Choose either “Raster” or “Points”."


def check_a_heading_picks_the_wall(folder):
    at_a_corner = [("Point (-2 -2)", 0.0, "3m"), ("Point (-2 -2)", 90.0, NULL), ("", 0.0, NULL)]
    photos = memory_layer(f"Point{CRS}&field=heading:double&field=gps:string", at_a_corner)
    job = {"INPUT": terrace(), "POINTS": photos, "STREETS": street(), "ACCURACY_COLUMN": "gps"}
    run_and_load("nig_gis:classify", **job, TO="walls", HEADING_COLUMN="heading")
    found = loaded("Classified points")
    assert values(found, "label") == ["S", "W", NULL] and values(found, "heading") == [0, 90, 0]
    assert values(found, "name") == ["Mill", "Mill", NULL]
    assert [side for side, _ in legend(found)][:2] == ["front", "side"]
    northwards = run("nig_gis:classify", **job, TO="walls", HEADING=0)["OUTPUT"]
    assert values(northwards, "label")[:2] == ["S", "S"]
    assert '“Classify by” set to "walls"' in error_of("nig_gis:classify", **job)


def check_yards_before_the_fronts(folder):
    job = {"INPUT": terrace(), "STREETS": street(), "BANDS": "walls"}
    run_and_load("nig_gis:zones", **job, BY="wall", SIDE="front", WITHIN=5)
    assert values(loaded("Zone polygons"), "name") == ["Mill", "Forge"]
    assert [c.label for c in loaded("Zones").renderer().classes()] == ["front", "side", "back"]


def check_a_table_of_descriptions(folder):
    reports = [("", "north of Mill", 1), ("", "under the sea", 2), ("", NULL, 3)]
    table = memory_layer("None?field=where:string&field=radius:integer", reports)
    job = {"INPUT": terrace(), "TABLE": table, "COLUMN": "where"}
    with opened("nig_gis:locate", **job) as dialog:
        log = press_run(dialog)
    assert "not correctly generated" not in log, log
    found, failed, empty = loaded("Likeliest point").getFeatures()
    assert found.geometry().asPoint().y() > 10 and found["radius"] == 1 and found["radius_2"] > 0
    assert failed["message"] and empty["message"] and not failed.hasGeometry()
    assert loaded("Likeliest point").crs() == job["INPUT"].crs()

    doors = load("entrances.geojson")
    doors.selectByIds([0])
    job = {"TABLE": QgsProcessingFeatureSourceDefinition(doors.id(), True), "COLUMN": "name"}
    points = run("nig_gis:locate", INPUT=load("footprints.geojson"), **job)["POINT"]
    assert points.fields().names() == [*doors.fields().names(), "radius", "message", "note"]
    assert "choose a table" in error_of("nig_gis:locate", INPUT=terrace())
