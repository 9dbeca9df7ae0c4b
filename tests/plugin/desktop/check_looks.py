"""Zones on a map, and rasters that are skipped. Runs inside QGIS."""

from driving import error_of, load, loaded, memory_layer, run, run_and_load, values
from qgis.core import (
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsPointXY,
    QgsProject,
    QgsRaster,
    QgsRasterLayer,
    QgsRectangle,
)
from qgis.PyQt.QtCore import QSize
from qgis.PyQt.QtGui import QColor
from qgis.utils import iface

ZONES = "nig_gis:zones"


def two_streets():
    """Forty houses of 10 m, in two rows with 150 m of open ground between them."""
    rows = [
        (f"Polygon (({x} {y}, {x + 10} {y}, {x + 10} {y + 10}, {x} {y + 10}, {x} {y}))",)
        for x in range(0, 400, 20)
        for y in (0, 160)
    ]
    return memory_layer("Polygon?crs=EPSG:32633", rows)


def rendered(layer, extent, size):
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(layer.crs())
    settings.setBackgroundColor(QColor(0, 0, 0, 0))
    settings.setOutputSize(QSize(size, size))
    settings.setExtent(extent)
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    return job


def colour_at(layer, x, y):
    image = rendered(layer, QgsRectangle(x - 1, y - 1, x + 1, y + 1), 9).renderedImage()
    return image.pixelColor(4, 4)


def labels_in(layer, extent):
    return len(rendered(layer, extent, 600).takeLabelingResults().labelsWithinRect(extent))


def assert_reads_well(zones):
    inside, near, further, far = (colour_at(zones, 205, y).alphaF() for y in (5, 13, 25, 85))
    assert far == 0 < further < near / 2 and 0.4 < near < 0.8 and inside < 0.25
    assert colour_at(zones, 205, 13).hue() == colour_at(zones, 45, 173).hue()
    assert [c.label for c in zones.renderer().classes()] == ["interior", "N", "E", "S", "W"]


def check_zones_fade_from_the_walls_and_have_a_short_legend(folder):
    houses, target = two_streets(), f"{folder}/z.tif"
    run_and_load(ZONES, INPUT=houses, NORTH="grid", OUTPUT=target)
    (zones,) = [x for x in QgsProject.instance().mapLayers().values() if x.source() == target]
    assert_reads_well(zones)
    assert_reads_well(QgsRasterLayer(target))
    tree = QgsProject.instance().layerTreeRoot()
    assert len(iface.layerTreeView().layerTreeModel().layerLegendNodes(tree.findLayer(zones))) < 10
    assert not tree.findLayer(loaded("Probability")).isVisible()

    plain = QgsRasterLayer(run(ZONES, INPUT=houses, NORTH="grid")["OUTPUT"])
    blocks = [r.dataProvider().block(1, r.extent(), r.width(), r.height()) for r in (zones, plain)]
    assert plain.bandCount() == 1 and blocks[0].data() == blocks[1].data()
    found = zones.dataProvider().identify(QgsPointXY(205, 13), QgsRaster.IdentifyFormatValue)
    (face,) = loaded("Faces").getFeatures(f"zone = {found.results()[1]}")
    assert face["label"] == "N" and zones.attributeTable(1) is not None


def check_zones_show_all_the_way_to_a_limit(folder):
    run_and_load(ZONES, INPUT=two_streets(), MAX_DISTANCE=50)
    assert colour_at(loaded("Zones"), 205, 55).alpha() > 0
    assert colour_at(loaded("Zones"), 205, 65).alpha() == 0


def check_labels_show_only_close_up(folder):
    run_and_load(ZONES, INPUT=two_streets(), OUTPUT=None, PROBABILITY=None)
    assert labels_in(loaded("Faces"), QgsRectangle(180, -25, 240, 35)) > 8
    assert labels_in(loaded("Faces"), QgsRectangle(100, -100, 340, 140)) == 0


def check_rasters_can_be_skipped(folder):
    layer, skipped = load("footprints.geojson"), {"OUTPUT": None, "PROBABILITY": None}
    # At this cell size, a raster would be refused.
    results = run(ZONES, INPUT=layer, **skipped, RESOLUTION=1e-5, WITHIN=5)
    assert results.keys() == {"TABLE", "POLYGONS"} and results["POLYGONS"].featureCount() > 0
    assert values(results["TABLE"], "zone") == values(run(ZONES, INPUT=layer)["TABLE"], "zone")
    alone = run(ZONES, INPUT=layer, **skipped, PER_FEATURE=True)["TABLE"]
    assert alone.featureCount() > results["TABLE"].featureCount()
    assert "Every output is skipped" in error_of(ZONES, INPUT=layer, **skipped, TABLE=None)
