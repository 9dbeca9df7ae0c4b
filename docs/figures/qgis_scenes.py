"""The scenes of qgis.py, each a tool's dialog beside its result. Runs inside QGIS."""

from driving import load, load_raster, loaded, opened, press_run, settle, wait_until
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsPalettedRasterRenderer,
    QgsProject,
    QgsRectangle,
    QgsRendererCategory,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QFont, QPainter, QPixmap
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QDoubleSpinBox, QToolBar
from qgis.utils import iface

HEIGHT = 540
CLOSE_UP = QgsRectangle(750_000, 4_043_500, 754_000, 4_048_000)
LAND_COLOURS = {
    "valley": "#cfe8b5",
    "foothill": "#94c98a",
    "slope": "#e9d58c",
    "upland": "#c99a5f",
    "ridge": "#8c6248",
}


def tidy_window(width):
    window = iface.mainWindow()
    for part in window.findChildren(QToolBar) + window.findChildren(QDockWidget):
        part.setVisible(part.objectName() == "Layers")
    window.statusBar().hide()
    window.menuBar().hide()
    QApplication.setFont(QFont("DejaVu Sans", 9))
    settle()
    window.resize(width, HEIGHT)
    settle()
    window.resizeDocks([window.findChild(QDockWidget, "Layers")], [220], Qt.Orientation.Horizontal)
    return window


def show(crs, extent):
    iface.messageBar().clearWidgets()
    QgsProject.instance().setCrs(crs)
    iface.mapCanvas().setExtent(extent)
    iface.mapCanvas().refresh()
    settle(1)
    iface.mapCanvas().waitWhileRendering()


def shoot(path, tool, extent, **parameters):
    """Fill in a dialog, press Run, and save the dialog beside the main window."""
    window = tidy_window(760)
    with opened(tool, **parameters) as dialog:
        dialog.resize(720, window.height())
        boxes = dialog.findChildren(QDoubleSpinBox)
        wait_until(lambda: all(box.text() != "Automatic" for box in boxes))
        settle()
        left = dialog.grab()
        press_run(dialog)
    show(*extent())
    right = window.grab()
    for picture in (left, right):
        picture.setDevicePixelRatio(1)

    both = QPixmap(left.width() + 12 + right.width(), max(left.height(), right.height()))
    both.fill(QColor("white"))
    painter = QPainter(both)
    painter.drawPixmap(0, 0, left)
    painter.drawPixmap(left.width() + 12, 0, right)
    painter.end()
    both.save(path, quality=0)  # for a PNG, the strongest compression


def extent_of(name):
    return lambda: (loaded(name).crs(), loaded(name).extent())


def around(layer, metres):
    utm = QgsCoordinateReferenceSystem("EPSG:32616")
    to_utm = QgsCoordinateTransform(layer.crs(), utm, QgsProject.instance())
    return lambda: (utm, to_utm.transformBoundingBox(layer.extent()).buffered(metres))


def footprints():
    layer = load("footprints.geojson")
    layer.renderer().setSymbol(QgsFillSymbol.createSimple({"color": "#d5d8dc"}))
    iface.layerTreeView().refreshLayerSymbology(layer.id())
    return layer


def land_classes():
    layer = load("land_classes.gpkg")
    categories = [
        QgsRendererCategory(name, QgsFillSymbol.createSimple({"color": colour}), name)
        for name, colour in LAND_COLOURS.items()
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer("name", categories))
    return layer


def streets():
    layer = load("streets.geojson")
    layer.renderer().setSymbol(QgsLineSymbol.createSimple({"color": "#777777", "width": "1"}))
    iface.layerTreeView().refreshLayerSymbology(layer.id())
    return layer


def preview(path):
    layer, window = land_classes(), tidy_window(1200)
    panel = window.findChild(QDockWidget, "nig_gis_preview")
    panel.show()
    show(layer.crs(), CLOSE_UP)
    wait_until(lambda: "pink" in panel.status.text())
    window.grab().save(path, quality=0)


def smooth(path):
    layer = land_classes()
    shoot(path, "nig_gis:smooth", lambda: (layer.crs(), CLOSE_UP))


def vectorize(path):
    raster = load_raster("land_classes.tif")
    classes = [
        QgsPalettedRasterRenderer.Class(value, QColor(colour), name)
        for value, (name, colour) in enumerate(LAND_COLOURS.items(), 1)
    ]
    raster.setRenderer(QgsPalettedRasterRenderer(raster.dataProvider(), 1, classes))
    shoot(path, "nig_gis:vectorize", lambda: (raster.crs(), CLOSE_UP), MIN_AREA="4px")


def walls(path):
    layer = footprints()
    shoot(path, "nig_gis:walls", around(layer, 15), INPUT=layer, STREETS=streets())


def zones(path):
    footprints()
    shoot(path, "nig_gis:zones", extent_of("Zones"), FEATURE_COLUMN="name")


def classify(path):
    layer = footprints()
    load("entrances.geojson")
    shoot(path, "nig_gis:classify", around(layer, 8), INPUT=layer, FEATURE_COLUMN="name")


def locate(path):
    layer = footprints()
    where = "behind the Library\nabout 40 m west of the School"
    shoot(path, "nig_gis:locate", around(layer, 25), INPUT=layer, STREETS=streets(), WHERE=where)
