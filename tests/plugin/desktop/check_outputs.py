"""Outputs hold the right things and load styled. Runs inside QGIS."""

import shutil
from pathlib import Path

from driving import (
    SAMPLES,
    error_of,
    legend,
    load,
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
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsPalettedRasterRenderer,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsSingleBandPseudoColorRenderer,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtWidgets import QToolButton

ZONES, CLASSIFY, LOCATE = "nig_gis:zones", "nig_gis:classify", "nig_gis:locate"


def assert_on_ramp(layer, top):
    renderer = layer.renderer()
    assert isinstance(renderer, QgsSingleBandPseudoColorRenderer)
    assert (renderer.classificationMin(), renderer.classificationMax()) == (0, top)
    shade = renderer.shader().shade
    assert shade(0.1 * top)[0] and shade(0.1 * top) != shade(0.9 * top)


def check_smoothed_layers_take_their_inputs_style(folder):
    layer = load("land_classes.gpkg")
    symbols = {code: QgsSymbol.defaultSymbol(layer.geometryType()) for code in range(1, 6)}
    categories = [QgsRendererCategory(code, symbol, str(code)) for code, symbol in symbols.items()]
    layer.setRenderer(QgsCategorizedSymbolRenderer("code", categories))
    layer.selectByIds([1, 2, 3])
    for source in [layer, QgsProcessingFeatureSourceDefinition(layer.id(), True)]:
        with opened("nig_gis:smooth", INPUT=source) as dialog:
            press_run(dialog)
        assert legend(loaded("Smoothed")) == legend(layer)
        QgsProject.instance().removeMapLayer(loaded("Smoothed"))


def check_run_with_nothing_but_a_layer(folder):
    load("pentagon.geojson")
    with opened(ZONES) as dialog:
        press_run(dialog)
    order = [node.name() for node in QgsProject.instance().layerTreeRoot().children()]
    assert order == ["Faces", "Zones", "Probability", "pentagon"], order
    zones, faces = loaded("Zones").renderer(), loaded("Faces")
    assert isinstance(zones, QgsPalettedRasterRenderer)
    assert {c.label for c in zones.classes()} == {"interior", *values(faces, "label")}
    assert len({colour for _, colour in legend(faces)}) == 5 and faces.labelsEnabled()
    assert_on_ramp(loaded("Probability"), 1)


def check_bands_are_named_and_on_a_ramp(folder):
    names = load("pentagon_facades.geojson")
    results = run_and_load(ZONES, INPUT=load("pentagon.geojson"), NAMES=names, BANDS="faces")
    raster = QgsProject.instance().mapLayersByName("Zones")[0]
    assert "PROBABILITY" not in results and raster.bandCount() == 6
    assert any("Heliport Facade" in raster.bandName(band) for band in range(1, 7))
    assert_on_ramp(raster, 1)
    assert set(values(loaded("Faces"), "name")) == set(values(names, "name"))


def check_zones_know_features_by_id_or_field(folder):
    layer = load("footprints.geojson")
    layer.selectByExpression("name in ('School', 'Tank')")
    selection = QgsProcessingFeatureSourceDefinition(layer.id(), True)
    faces = run(ZONES, INPUT=selection)["TABLE"]
    assert set(values(faces, "feature")) == set(layer.selectedFeatureIds())
    faces = run(ZONES, INPUT=selection, FEATURE_COLUMN="name")["TABLE"]
    assert values(faces, "feature").count("Tank") == 4 and faces.crs() == layer.crs()


def check_a_strip_on_one_side(folder):
    layer = load("pentagon.geojson")
    strip = {"BY": "compass", "SIDE": "S, W", "WITHIN": 20, "POLYGONS": "TEMPORARY_OUTPUT"}
    run_and_load(ZONES, INPUT=layer, **strip)
    assert [label for label, _ in legend(loaded("Zone polygons"))] == ["S", "W"]


def check_a_side_or_a_distance_is_enough_to_get_polygons(folder):
    layer = load("pentagon.geojson")
    with opened(ZONES, INPUT=layer, SIDE="S", WITHIN="20") as dialog:
        press_run(dialog)
    azimuths = values(loaded("Zone polygons"), "azimuth")
    assert azimuths and all(135 <= azimuth <= 225 for azimuth in azimuths), azimuths
    assert run(ZONES, INPUT=layer, WITHIN=20)["POLYGONS"].featureCount() > 0
    assert "POLYGONS" not in run(ZONES, INPUT=layer)


def check_grid_options(folder):
    layer, like = (
        load("land_classes.gpkg"),
        QgsRasterLayer(shutil.copy(SAMPLES / "land_classes.tif", folder)),
    )
    raster = QgsRasterLayer(run(ZONES, INPUT=layer, LIKE=like, WIDTH_COLUMN="code")["OUTPUT"])
    assert (raster.extent(), raster.width()) == (like.extent(), like.width())

    like.setCrs(QgsCoordinateReferenceSystem("EPSG:32617"))
    assert "another CRS" in error_of(ZONES, INPUT=layer, LIKE=like)

    grid = {"BOUNDS": "-77.06,-77.05,38.87,38.88 [EPSG:4326]", "MODEL_CRS": "EPSG:32618"}
    results = run(ZONES, INPUT=load("pentagon.geojson"), RESOLUTION=10, **grid)
    raster = QgsRasterLayer(results["OUTPUT"])
    assert raster.crs().authid() == "EPSG:32618" and raster.rasterUnitsPerPixelX() == 10
    assert 1100 < raster.extent().height() < 1160


def check_only_the_chosen_files_are_written(folder):
    source = Path(shutil.copy(SAMPLES / "land_classes.gpkg", f"{folder}/site_zones.gpkg"))
    target = f"{folder}/site.tif"
    run(ZONES, INPUT=str(source), OUTPUT=target, BANDS="labels")
    assert source.read_bytes() == (SAMPLES / "land_classes.gpkg").read_bytes()
    run(ZONES, INPUT=str(source), OUTPUT=target, BANDS="compass")
    names = {path.name for path in Path(folder).iterdir()}
    assert names == {"site.tif", "site.qml", "site_zones.gpkg"}
    assert "ending in .tif" in error_of(ZONES, INPUT=str(source), OUTPUT=f"{folder}/site.png")


def check_rasters_open_styled_as_plain_files(folder):
    source, target = load("pentagon.geojson"), f"{folder}/plain.tif"
    run(ZONES, INPUT=source, OUTPUT=target, BANDS="faces")
    assert_on_ramp(QgsRasterLayer(target), 1)
    run(ZONES, INPUT=source, OUTPUT=target, BANDS="labels", PROBABILITY=f"{folder}/p.tif")
    labels = QgsRasterLayer(target)
    assert isinstance(labels.renderer(), QgsPalettedRasterRenderer)
    chances = QgsRasterLayer(f"{folder}/p.tif")
    assert_on_ramp(chances, 1)
    chances.setOpacity(0.5)
    chances.saveNamedStyle(f"{folder}/p.qml")
    run(ZONES, INPUT=source, OUTPUT=target, BANDS="labels", PROBABILITY=f"{folder}/p.tif")
    assert QgsRasterLayer(f"{folder}/p.tif").opacity() == 0.5


def check_a_wide_layer_is_told_which_parameter_to_set(folder):
    squares = [(f"Polygon (({x} 0, {x + 1} 0, {x + 1} 1, {x} 1, {x} 0))",) for x in (-100, 100)]
    layer = memory_layer("Polygon?crs=EPSG:4326", squares)
    error = error_of(ZONES, INPUT=layer)
    assert "“Projected CRS to work in”" in error and "“Each polygon alone”" in error, error
    error = error_of(LOCATE, INPUT=layer, WHERE="near 1")
    assert error.endswith("with “Projected CRS to work in”."), error


def check_each_polygon_alone_in_one_run(folder):
    layer = load("footprints.geojson")
    layer.setSubsetString("name in ('Terrace 2', 'Terrace 3')")
    alone = {"INPUT": layer, "PER_FEATURE": True}
    with opened(ZONES, **alone) as dialog:
        log = press_run(dialog)
    group = QgsProject.instance().layerTreeRoot().findGroup("Zones of each polygon")
    assert group is not None, log
    ids = sorted(layer.allFeatureIds())
    rasters = [f"{title} {n}" for title in ("Zones", "Probability") for n in reversed(ids)]
    assert [node.name() for node in group.children()] == ["Faces", *rasters], log
    assert len(QgsProject.instance().mapLayers()) == 6
    assert sorted(values(loaded("Faces"), "feature")) == sorted(4 * ids)
    assert_on_ramp(loaded(f"Probability {ids[0]}"), 1)

    results = run(ZONES, **alone, FEATURE_COLUMN="name", OUTPUT=f"{folder}/z.tif", WITHIN=5)
    assert [QgsRasterLayer(path).bandCount() for path in results["RASTERS"]] == [5, 5]
    assert sorted(map(str, Path(folder).glob("z_Terrace*.tif"))) == results["RASTERS"]
    assert set(values(results["POLYGONS"], "feature")) == {"Terrace 2", "Terrace 3"}


def check_iterating_over_a_layer(folder):
    layer = load("footprints.geojson")
    layer.setSubsetString("name in ('Terrace 2', 'Terrace 3')")
    with opened(ZONES, INPUT=layer, BANDS=1, OUTPUT=f"{folder}/alone.tif") as dialog:
        buttons = dialog.mainWidget().wrappers["INPUT"].wrappedWidget().findChildren(QToolButton)
        next(b for b in buttons if b.toolTip().startswith("Iterate")).click()
        log = press_run(dialog)
    rasters = [QgsRasterLayer(str(path)) for path in Path(folder).glob("*.tif")]
    assert [raster.bandCount() for raster in rasters] == [5, 5], log


def check_classify(folder):
    doors = load("entrances.geojson")
    inputs = {"INPUT": load("footprints.geojson"), "POINTS": doors, "FEATURE_COLUMN": "name"}
    run_and_load(CLASSIFY, **inputs, WIDTH=1)
    points = loaded("Classified points")
    assert values(points, "name") == values(doors, "name")
    assert all(point["name"].startswith(point["feature"]) for point in points.getFeatures())
    assert {label for label, _ in legend(points)} == set(values(points, "label"))

    far = run(CLASSIFY, **inputs, MAX_DISTANCE="1.2m")["OUTPUT"]
    assert [p["name"] for p in far.getFeatures() if p["zone"] == NULL] == ["Town Hall steps"]


def check_classify_repeats_points_and_keeps_their_fids(folder):
    moved = {"TARGET_CRS": "EPSG:3857", "OUTPUT": f"{folder}/doors.gpkg"}
    doors = load(run("native:reprojectlayer", INPUT=load("entrances.geojson"), **moved)["OUTPUT"])
    inputs = {"INPUT": load("footprints.geojson"), "POINTS": doors, "TOP": 2}
    saved = QgsVectorLayer(run(CLASSIFY, **inputs, OUTPUT=f"{folder}/top.gpkg")["OUTPUT"])
    assert values(saved, "fid") == sorted(2 * values(doors, "fid"))
    assert values(saved, "rank") == [1, 2] * doors.featureCount() and saved.crs() == doors.crs()


def check_locate(folder):
    layer = load("footprints.geojson")
    run_and_load(LOCATE, INPUT=layer, WHERE="north of Tank\n\nnear Tank; not inside Terrace 3")
    (point,), (region,) = (loaded(n).getFeatures() for n in ["Likeliest point", "Likely region"])
    (tank,) = layer.getFeatures("name = 'Tank'")
    assert region.geometry().contains(point.geometry())
    assert point.geometry().asPoint().y() > tank.geometry().centroid().asPoint().y()
    raster = loaded("Location probability")
    assert_on_ramp(raster, raster.dataProvider().bandStatistics(1).maximumValue)

    error = error_of(LOCATE, INPUT=layer, WHERE="near Tnak")
    assert "'Tank'" in error and "\n" not in error, error


def likeliest(**parameters):
    (point,) = run(LOCATE, **parameters)["POINT"].getFeatures()
    return point.geometry().asPoint()


def check_locate_with_streets_and_landmarks(folder):
    crs = "?crs=EPSG:32633"
    house = "Polygon ((0 0, 20 0, 20 10, 0 10, 0 0))"
    houses = memory_layer(f"Polygon{crs}&field=name:string", [(house, "Mill")])
    south = memory_layer(f"LineString{crs}", [("LineString (-50 -8, 70 -8)",)])
    north = memory_layer(
        f"LineString{crs}&field=rue:string", [("LineString (-50 18, 70 18)", "High Street")]
    )
    assert likeliest(INPUT=houses, STREETS=south, WHERE="behind Mill").y() > 10
    assert likeliest(INPUT=houses, STREETS=north, WHERE="behind Mill").y() < 0
    named = {"STREETS": north, "STREET_COLUMN": "rue"}
    assert likeliest(INPUT=houses, WHERE="at the east end of High Street", **named).x() > 50

    trees = memory_layer(f"Point{crs}&field=kind:string", [("Point (200 100)", "Old Oak")])
    oak = {"INPUT": houses, "LANDMARKS": trees, "WHERE": "at Old Oak"}
    assert likeliest(**oak, LANDMARK_COLUMN="kind").distance(200, 100) < 5
    assert "no field “name”" in error_of(LOCATE, **oak)
