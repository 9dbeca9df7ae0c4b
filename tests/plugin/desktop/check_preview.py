"""The smoothing preview. Runs inside QGIS."""

import os
import subprocess
from contextlib import contextmanager
from signal import SIGCONT, SIGKILL, SIGSTOP
from unittest.mock import patch

from driving import load, memory_layer, run, settle, shapes, wait_until
from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsProject, QgsRectangle
from qgis.gui import QgsProcessingAlgorithmDialogBase
from qgis.PyQt.QtWidgets import QApplication, QDockWidget
from qgis.utils import iface

CLOSE_UP = QgsRectangle(750_000, 4_043_500, 754_000, 4_048_000)
SQUARE = "Polygon ((0 0, 100 0, 100 100, 0 100, 0 0))"


@contextmanager
def previewing(layer, extent, crs=None, until="pink"):
    panel, canvas = iface.mainWindow().findChild(QDockWidget, "nig_gis_preview"), iface.mapCanvas()
    iface.mainWindow().resize(1200, 800)
    settle(0.1)  # QGIS zooms to a project's first layer
    iface.setActiveLayer(layer)
    QgsProject.instance().setCrs(crs or layer.crs())
    panel.toggleViewAction().trigger()
    settle(0.1)
    canvas.setExtent(extent)
    try:
        wait_for(panel, until)
        yield panel
    finally:
        panel.close()
        canvas.setRotation(0)


def wait_for(panel, words="pink"):
    def is_ready():
        is_busy = panel.timer.isActive() or iface.mapCanvas().isDrawing()
        return words in panel.status.text() and not is_busy

    settle(0.1)
    wait_until(is_ready)


def is_pink(colour):
    return colour.red() - colour.green() > 30


def share_drawn(panel, layer, geometries):
    """Of the vertices in view, the share on which the overlay has a line."""
    settings, image = iface.mapCanvas().mapSettings(), panel.overlay.pixmap().toImage()
    hits, ratio = [], image.devicePixelRatio()
    for geometry in map(QgsGeometry, geometries):
        geometry.transform(settings.layerTransform(layer))
        geometry.mapToPixel(settings.mapToPixel())
        pixels = [(int(ratio * at.x()), int(ratio * at.y())) for at in geometry.vertices()]
        hits += [is_pink(image.pixelColor(*at)) for at in pixels if image.rect().contains(*at)]
    return sum(hits) / len(hits) if hits else 0


def smoothed(layer, **options):
    return shapes(run("nig_gis:smooth", INPUT=layer, **options)["OUTPUT"])


def warm_engines():
    listing = subprocess.check_output(["ps", "-ww", "-A", "-o", "ppid=,pid=,args="], text=True)
    rows = [line.split() for line in listing.splitlines()]
    return [int(row[1]) for row in rows if row[0] == str(os.getpid()) and row[-1] == "serve"]


def check_it_draws_what_the_tool_will_give(folder):
    layer = load("land_classes.gpkg")
    gentle, strong = smoothed(layer), smoothed(layer, TOLERANCE=360)
    with previewing(layer, CLOSE_UP) as panel:
        assert panel.number.value() == 90 and panel.reset.text() == "Automatic (90 m)"
        assert share_drawn(panel, layer, gentle) > 0.95 > 0.6 > share_drawn(panel, layer, strong)
        for step in range(1, 17):  # a drag
            panel.slider.setValue(step)
        wait_for(panel)
        assert panel.number.value() == 360
        assert share_drawn(panel, layer, strong) > 0.9 > 0.6 > share_drawn(panel, layer, gentle)
    assert panel.overlay.pixmap().isNull()
    assert list(QgsProject.instance().mapLayers()) == [layer.id()]


def check_it_follows_a_rotated_map_in_another_crs(folder):
    layer, utm = load("footprints.geojson"), QgsCoordinateReferenceSystem("EPSG:32616")
    with previewing(layer, QgsRectangle(0, 0, 100, 100), utm, until="Nothing") as panel:
        iface.mapCanvas().setRotation(30)
        iface.mapCanvas().zoomToFullExtent()
        wait_for(panel)
        assert share_drawn(panel, layer, smoothed(layer)) > 0.95


def check_it_shows_unsaved_edits_and_keeps_corners(folder):
    layer = memory_layer("Polygon?crs=EPSG:32633", [(SQUARE,)])
    with previewing(layer, QgsRectangle(-50, -50, 250, 150)) as panel:
        layer.startEditing()
        layer.translateFeature(1, 120, 0)
        layer.triggerRepaint()
        expected = smoothed(layer)
        wait_until(lambda: share_drawn(panel, layer, expected) > 0.95)
        assert share_drawn(panel, layer, shapes(layer)) == 0
        panel.corners.setChecked(True)
        wait_for(panel)
        assert share_drawn(panel, layer, shapes(layer)) == 1
        panel.corners.setChecked(False)
        layer.rollBack()


def check_a_view_that_holds_too_much_is_drawn_in_its_middle(folder):
    rows = [
        (QgsGeometry.fromRect(QgsRectangle(x, y, x + 6, y + 6)).asWkt(),)
        for x in range(0, 210, 10)
        for y in range(0, 210, 10)
    ]
    layer = memory_layer("Polygon?crs=EPSG:32633", rows)
    with (
        patch("nig_gis_qgis.layers.excerpts.MOST_FEATURES", 200),
        previewing(layer, layer.extent(), until="only its middle") as panel,
    ):
        squares = smoothed(layer)
        assert share_drawn(panel, layer, [squares[220]]) > 0.95
        assert share_drawn(panel, layer, [squares[22]]) == 0


def check_qgis_goes_on_while_the_engine_is_stuck_or_dies(folder):
    layer = load("land_classes.gpkg")
    with previewing(layer, CLOSE_UP) as panel:
        (engine,) = warm_engines()
        os.kill(engine, SIGSTOP)
        try:
            panel.slider.setValue(8)
            iface.mapCanvas().zoomOut()
            settle()
            assert panel.status.text() == "Drawing…"
        finally:
            os.kill(engine, SIGCONT)
        wait_for(panel)
        assert warm_engines() == [engine]

        os.kill(engine, SIGSTOP)
        panel.slider.setValue(4)
        settle()
        os.kill(engine, SIGKILL)
        wait_until(lambda: panel.status.text() != "Drawing…")
        panel.slider.setValue(0)
        wait_for(panel)
        assert share_drawn(panel, layer, smoothed(layer)) > 0.95


def check_the_button_opens_the_tool_with_the_value(folder):
    load("pentagon.geojson")
    layer = load("land_classes.gpkg")
    with previewing(layer, CLOSE_UP) as panel:
        panel.number.setValue(123.4)
        panel.button.click()
        (dialog,) = [
            window
            for window in QApplication.topLevelWidgets()
            if isinstance(window, QgsProcessingAlgorithmDialogBase) and window.isVisible()
        ]
        parameters = dialog.createProcessingParameters()
        dialog.close()
    assert (parameters["INPUT"], parameters["TOLERANCE"]) == (layer.id(), "123.4"), parameters


def check_it_survives_the_loss_of_its_layer(folder):
    with previewing(load("land_classes.gpkg"), CLOSE_UP) as panel:
        panel.slider.setValue(5)
        QgsProject.instance().clear()
        wait_for(panel, "Add a polygon")
        assert panel.overlay.pixmap().isNull() and not panel.button.isEnabled()
        memory_layer("Polygon?crs=EPSG:32633", [])
        wait_for(panel, "has no shapes")


def check_the_engine_ends_when_nothing_needs_it(folder):
    with patch("nig_gis_qgis.runtime.background._IDLE_SECONDS", 0.05):
        with previewing(load("land_classes.gpkg"), CLOSE_UP):
            settle()
            assert warm_engines()
        wait_until(lambda: not warm_engines())
