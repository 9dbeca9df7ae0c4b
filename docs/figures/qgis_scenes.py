"""The scenes of qgis.py, each a tool's dialog beside its result. Runs inside QGIS."""

from driving import load, loaded, opened, press_run, settle
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsProject,
    QgsRectangle,
    QgsRendererCategory,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QFont, QPainter, QPixmap
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QToolBar
from qgis.utils import iface

HEIGHT = 540
LAND_COLOURS = {
    "valley": "#cfe8b5",
    "foothill": "#94c98a",
    "slope": "#e9d58c",
    "upland": "#c99a5f",
    "ridge": "#8c6248",
}


def shoot(path, tool, extent, **parameters):
    """Fill in a dialog, press Run, and save the dialog beside the main window."""
    window, canvas = iface.mainWindow(), iface.mapCanvas()
    for part in window.findChildren(QToolBar) + window.findChildren(QDockWidget):
        part.setVisible(part.objectName() == "Layers")
    window.statusBar().hide()
    window.menuBar().hide()
    QApplication.setFont(QFont("DejaVu Sans", 9))
    settle()
    window.resize(760, HEIGHT)
    settle()
    window.resizeDocks([window.findChild(QDockWidget, "Layers")], [220], Qt.Orientation.Horizontal)
    with opened(tool, **parameters) as dialog:
        dialog.resize(680, window.height())
        settle()
        left = dialog.grab()
        press_run(dialog)
    iface.messageBar().clearWidgets()
    QgsProject.instance().setCrs(extent()[0])
    canvas.setExtent(extent()[1])
    canvas.refresh()
    settle(1)
    canvas.waitWhileRendering()
    right = window.grab()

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


def smooth(path):
    layer = load("land_classes.gpkg")
    categories = [
        QgsRendererCategory(name, QgsFillSymbol.createSimple({"color": colour}), name)
        for name, colour in LAND_COLOURS.items()
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer("name", categories))
    close_up = QgsRectangle(750_000, 4_043_500, 754_000, 4_048_000)
    shoot(path, "nig_gis:smooth", lambda: (layer.crs(), close_up))


def zones(path):
    footprints()
    shoot(path, "nig_gis:zones", extent_of("Zones"), FEATURE_COLUMN="name")


def classify(path):
    layer = footprints()
    load("entrances.geojson")
    shoot(path, "nig_gis:classify", around(layer, 8), INPUT=layer, FEATURE_COLUMN="name")


def locate(path):
    layer, streets = footprints(), load("streets.geojson")
    streets.renderer().setSymbol(QgsLineSymbol.createSimple({"color": "#777777", "width": "1"}))
    iface.layerTreeView().refreshLayerSymbology(streets.id())
    where = "behind the Library\nabout 40 m west of the School"
    shoot(path, "nig_gis:locate", around(layer, 25), INPUT=layer, STREETS=streets, WHERE=where)
