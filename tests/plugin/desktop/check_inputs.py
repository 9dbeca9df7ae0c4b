"""Every kind of input gives the right rows. Runs inside QGIS; `folder` is empty."""

import shutil
from unittest.mock import patch

from driving import (
    SAMPLES,
    error_of,
    load,
    loaded,
    log_of,
    memory_layer,
    opened,
    press_run,
    run,
    shapes,
)
from qgis.core import (
    NULL,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsGeometry,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsRectangle,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, QTime, QVariant

SMOOTH = "nig_gis:smooth"
UTM = "Polygon?crs=EPSG:32633"


def stairs(x=0, z=""):
    corners = [(0, 0), (30, 0), (30, 10), (20, 10), (20, 20), (10, 20), (10, 30), (0, 30), (0, 0)]
    ring = ", ".join(f"{500000 + x + a} {5000000 + b} {z}" for a, b in corners)
    return f"Polygon{' Z' if z else ''} (({ring}))"


def rows(layer):
    return [feature.attributes() for feature in layer.getFeatures()]


def assert_smoothed(before, after):
    """Each row has new vertices, in the same place and with the same area."""
    assert len(before) == len(after) > 0
    for old, new in zip(before, after, strict=True):
        assert new.isGeosValid() and not new.isGeosEqual(old)
        assert abs(new.area() / old.area() - 1) < 1e-3
        assert new.intersection(old).area() > 0.5 * old.area()


def land_classes(folder):
    return load(shutil.copy(SAMPLES / "land_classes.gpkg", folder))


def check_every_field_type_comes_back(folder):
    kinds = "int8 integer double(10,3) string(5) boolean date time datetime binary string[] map"
    fields = "".join(f"&field=é {n}:{kind}" for n, kind in enumerate(kinds.split()))
    day, noon = QDate(1999, 12, 31), QTime(12, 0, 1, 500)
    values = [2**53 + 1, -7, 0.125, "007", True, day, noon, QDateTime(day, noon)]
    values += [QByteArray(b"\0\xff"), ["a", "b"], {"k": [1]}]
    layer = memory_layer(UTM + fields, [(stairs(), *values), (stairs(100), *[NULL] * len(values))])
    result = run(SMOOTH, INPUT=layer)["OUTPUT"]
    assert rows(result) == rows(layer) and rows(result)[0] == values
    describe = [
        (f.name(), f.type(), f.subType(), f.length(), f.precision()) for f in layer.fields()
    ]
    assert describe == [
        (f.name(), f.type(), f.subType(), f.length(), f.precision()) for f in result.fields()
    ]
    assert_smoothed(shapes(layer), shapes(result))


def selection_of(layer):
    return QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)


def misfit(whole, before, after):
    """With `after` in place of `before`: the area of overlap, and the length of border lost."""
    covered, old, new = map(QgsGeometry.unaryUnion, (whole, before, after))
    rest = covered.difference(old)
    border = old.intersection(rest)
    assert border.length() > 0
    return new.intersection(rest).area(), border.length() - border.intersection(new).length()


def assert_fits(whole, before, after):
    assert max(misfit(whole, before, after)) < 1e-3, misfit(whole, before, after)
    assert sum(new.length() for new in after) < 0.97 * sum(old.length() for old in before)


def check_a_selection_still_fits_its_neighbours(folder):
    layer = land_classes(folder)
    layer.selectByExpression("code >= 3")
    selected = list(layer.getFeatures("code >= 3"))
    before = [feature.geometry() for feature in selected]
    result = run(SMOOTH, INPUT=selection_of(layer))["OUTPUT"]
    assert sorted(rows(result)) == sorted(feature.attributes() for feature in selected)
    assert_fits(shapes(layer), before, shapes(result))

    free = run(SMOOTH, INPUT=selection_of(layer), LOCK_NEIGHBOURS=False)["OUTPUT"]
    assert min(misfit(shapes(layer), before, shapes(free))) > 1000


def check_a_filtered_layer_still_fits_its_neighbours(folder):
    on_file = land_classes(folder)
    whole = shapes(on_file)
    in_memory = QgsProject.instance().addMapLayer(on_file.materialize(QgsFeatureRequest()))
    for layer in (on_file, in_memory):
        layer.setSubsetString("code >= 3")
        result = run(SMOOTH, INPUT=layer)["OUTPUT"]
        assert rows(result) == rows(layer) and {row[1] for row in rows(result)} == {3, 4, 5}
        assert_fits(whole, shapes(layer), shapes(result))


def check_a_selection_within_a_filter_in_the_dialog(folder):
    layer = land_classes(folder)
    whole = shapes(layer)
    layer.setSubsetString("code >= 3")
    layer.selectByExpression("code <= 4")
    with opened(SMOOTH, INPUT=selection_of(layer)) as dialog:
        press_run(dialog)
    before = [feature.geometry() for feature in layer.selectedFeatures()]
    assert_fits(whole, before, shapes(loaded("Smoothed")))


def check_a_selection_keeps_the_maps_frame(folder):
    upright = land_classes(folder)
    moved = run("native:rotatefeatures", INPUT=upright, ANGLE=30, ANCHOR="0,0")["OUTPUT"]
    slanted = QgsProject.instance().addMapLayer(moved)
    for layer, most_read in [(upright, 1000), (slanted, 1000), (upright, 3)]:
        layer.selectByExpression("code >= 3")
        before = [feature.geometry() for feature in layer.selectedFeatures()]
        with patch("nig_gis_qgis.layers.neighbours.MOST_FEATURES", most_read):
            after = shapes(run(SMOOTH, INPUT=selection_of(layer))["OUTPUT"])
        old, new = map(QgsGeometry.unaryUnion, (before, after))
        assert old.symDifference(new).area() < 1e-2, (layer.name(), most_read)
        assert sum(map(QgsGeometry.length, after)) < 0.97 * sum(map(QgsGeometry.length, before))


def check_the_outermost_of_free_shapes_is_no_frame(folder):
    layer = memory_layer(UTM, [(stairs(),), (stairs(100),)])
    whole = shapes(run(SMOOTH, INPUT=layer, TOLERANCE=5)["OUTPUT"])
    layer.selectByIds([1])
    (alone,) = shapes(run(SMOOTH, INPUT=selection_of(layer), TOLERANCE=5)["OUTPUT"])
    assert alone.hausdorffDistance(whole[0]) < 0.2


def check_no_curve_crosses_an_unsaved_neighbour(folder):
    layer = memory_layer(UTM, [(stairs(),)])
    layer.selectAll()
    in_a_notch = QgsGeometry.fromRect(QgsRectangle(500010.2, 5000020.2, 500014, 5000024))
    (alone,) = shapes(run(SMOOTH, INPUT=selection_of(layer))["OUTPUT"])
    assert alone.intersects(in_a_notch)
    layer.startEditing()
    added = QgsFeature()
    added.setGeometry(in_a_notch)
    layer.addFeature(added)
    try:
        (beside,) = shapes(run(SMOOTH, INPUT=selection_of(layer))["OUTPUT"])
    finally:
        layer.rollBack()
    assert not beside.intersects(in_a_notch) and not beside.isGeosEqual(shapes(layer)[0])


def check_unsaved_edits_and_virtual_fields(folder):
    layer = land_classes(folder)
    layer.addExpressionField("code * 2", QgsField("twice", QVariant.Int))
    layer.startEditing()
    layer.deleteFeature(1)
    layer.changeAttributeValue(2, 2, "edited")
    added = QgsFeature(layer.fields())
    added.setGeometry(QgsGeometry.fromWkt(stairs(240_000).replace("50000", "40500")))
    added.setAttributes(["Autogenerate", 9, "added", 18])
    layer.addFeature(added)
    try:
        result = run(SMOOTH, INPUT=layer, TOLERANCE=10)["OUTPUT"]
        assert [row[1:] for row in rows(result)] == [row[1:] for row in rows(layer)]
        assert {"edited", "added"} <= {row[2] for row in rows(result)}
        assert all(row[3] == 2 * row[1] for row in rows(result))
        saved = QgsVectorLayer(run(SMOOTH, INPUT=layer, OUTPUT=f"{folder}/out.gpkg")["OUTPUT"])
        assert sorted(f["name"] for f in saved.getFeatures()) == sorted(r[2] for r in rows(layer))
    finally:
        layer.rollBack()


def check_an_assigned_crs(folder):
    layer = land_classes(folder)
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32666"))
    results, log = log_of(SMOOTH, INPUT=layer)
    assert results["OUTPUT"].crs().authid() == "EPSG:32666"
    assert "90 ft" in log, log


def check_no_crs(folder):
    layer = memory_layer("Polygon", [(stairs(),)])
    layer.setCrs(QgsCoordinateReferenceSystem())
    results, log = log_of(SMOOTH, INPUT=layer, TOLERANCE=4)
    assert "4 units" in log and not results["OUTPUT"].crs().isValid(), log


def check_duplicate_fids_lose_nothing(folder):
    table = [(stairs(), 7, "a"), (stairs(100), 7, "b"), (stairs(200), NULL, "c")]
    layer = memory_layer(UTM + "&field=fid:int8&field=name:string", table)
    in_database = f"ogr:dbname='{folder}/two.gpkg' table=\"smooth\" (geom)"
    for output in [f"{folder}/one.gpkg", in_database, f"{folder}/one.shp"]:
        saved = QgsVectorLayer(run(SMOOTH, INPUT=layer, OUTPUT=output)["OUTPUT"])
        assert [[f["fid"], f["name"]] for f in saved.getFeatures()] == rows(layer), rows(saved)


def check_unique_fids_are_kept(folder):
    layer = memory_layer(UTM + "&field=fid:int8", [(stairs(), 5), (stairs(100), 40)])
    saved = QgsVectorLayer(run(SMOOTH, INPUT=layer, OUTPUT=f"{folder}/out.gpkg")["OUTPUT"])
    assert rows(saved) == [[5], [40]]


def check_null_and_invalid_geometries(folder):
    bow_tie = "Polygon ((0 0, 100 100, 100 0, 0 100, 0 0))"
    layer = memory_layer(UTM + "&field=n:integer", [(stairs(), 1), ("", 2), (bow_tie, 3)])
    results, log = log_of(SMOOTH, INPUT=layer, TOLERANCE=5)
    saved = results["OUTPUT"]
    assert saved.wkbType() == QgsWkbTypes.Type.MultiPolygon
    assert [feature["n"] for feature in saved.getFeatures()] == [1, 2, 3]
    _, null, repaired = shapes(saved)
    assert null.isNull() and repaired.isGeosValid() and abs(repaired.area() - 5000) < 5
    assert "feature 3" in log.lower(), log
    assert "feature 3" in error_of(SMOOTH, INPUT=layer, INVALID="error").lower()


def check_curves_lines_and_heights(folder):
    disc = "CurvePolygon (CircularString (0 0, 100 0, 0 0))"
    result = run(SMOOTH, INPUT=memory_layer("Curve" + UTM, [(disc,)]), TOLERANCE=5)["OUTPUT"]
    assert result.wkbType() == QgsWkbTypes.Type.Polygon
    assert abs(shapes(result)[0].area() / 7854 - 1) < 0.01

    zigzag = memory_layer("LineString?crs=EPSG:32633", [("LineString (0 0, 9 0, 9 9, 18 9)",)])
    (line,) = shapes(run(SMOOTH, INPUT=zigzag, TOLERANCE=3)["OUTPUT"])
    assert line.length() < 27 and len(line.asPolyline()) > 4

    high = memory_layer("PolygonZ?crs=EPSG:32633", [(stairs(z="12"),)])
    (polygon,) = shapes(run(SMOOTH, INPUT=high)["OUTPUT"])
    assert {round(vertex.z(), 6) for vertex in polygon.vertices()} == {12}, polygon


def check_lock_and_along(folder):
    layer = memory_layer(UTM, [(stairs(),)])
    south = "LineString (500000 5000000, 500030 5000000)"
    wall = memory_layer("LineString?crs=EPSG:32633", [(south,)])
    wells = memory_layer("Point?crs=EPSG:32633&field=id:string", [("Point (500001 5000029)", "w")])
    results = run(SMOOTH, INPUT=layer, LOCK=wall, ALONG=wells)
    (polygon,), (well,) = shapes(results["OUTPUT"]), shapes(results["ALONG_OUTPUT"])
    assert polygon.buffer(1e-6, 4).contains(QgsGeometry.fromWkt(south))
    assert polygon.contains(well) and rows(results["ALONG_OUTPUT"]) == [["w"]]


def check_the_smallest_area_drops_the_right_rows(folder):
    speck = "Polygon ((500050 5000000, 500052 5000000, 500052 5000002, 500050 5000000))"
    rows_in = [(stairs(), "a"), (speck, "speck"), ("", "null"), (stairs(100), "b")]
    layer = memory_layer(UTM + "&field=row:string", rows_in)
    result = run(SMOOTH, INPUT=layer, MIN_AREA="0.001ha", TOLERANCE=3)["OUTPUT"]
    assert rows(result) == [["a"], ["null"], ["b"]]
    assert_smoothed(shapes(layer)[::3], shapes(result)[::2])
    kept = run(SMOOTH, INPUT=layer, MIN_AREA=10, KEEP_ROWS=True, TOLERANCE=3)["OUTPUT"]
    assert rows(kept) == rows(layer)


def check_slivers_are_closed_and_coordinates_rounded(folder):
    west = "Polygon ((0 0, 50 0, 49.2 25, 50 50, 0 60, 0 0))"
    east = "Polygon ((50 0, 100 5, 100 50, 50 50, 50 0))"
    layer = memory_layer(UTM, [(west,), (east,)])
    in_the_gap = QgsGeometry.fromWkt("Point (49.7 25)")
    for clean in [None, "1m"]:
        result = run(SMOOTH, INPUT=layer, TOLERANCE=2, CLEAN=clean, PRECISION="0.01")["OUTPUT"]
        assert any(shape.intersects(in_the_gap) for shape in shapes(result)) == bool(clean)
    xs = [100 * vertex.x() for shape in shapes(result) for vertex in shape.vertices()]
    assert len(xs) > 20 and all(abs(x - round(x)) < 1e-6 for x in xs)


def check_errors_are_one_sentence(folder):
    layer = land_classes(folder)
    error = error_of(SMOOTH, INPUT=layer, TOLERANCE=-3)
    assert error == "tolerance must be a positive distance, not -3.", error
    layer.setSubsetString("code = 99")
    error = error_of(SMOOTH, INPUT=layer)
    assert error == "“Input layer” has no features: check its filter, or the selection.", error


def check_errors_give_advice_that_the_dialog_can_follow(folder):
    in_metres = memory_layer("Polygon?crs=EPSG:4326", [(stairs(),)])
    squares = [
        (f"Polygon (({x} 0, {x + 5} 0, {x + 5} 5, {x} 5, {x} 0))",) for x in range(0, 9000, 9)
    ]
    many, one = memory_layer(UTM, squares), load("pentagon.geojson")
    statements = ";".join(f"{n} m north of 0" for n in range(1, 300))
    errors = {
        "Layer > Set CRS": error_of(SMOOTH, INPUT=in_metres),
        '“Bands” set to "labels"': error_of("nig_gis:zones", INPUT=many, BANDS="faces"),
        "not a compass side": error_of("nig_gis:zones", INPUT=one, SIDE="front"),
        "once for each": error_of("nig_gis:locate", INPUT=one, WHERE=statements),
    }
    for advice, error in errors.items():
        assert advice in error and not any(code in error for code in ("=", "--", "_")), error
