"""The panel with the slider, which draws smoothed borders over the map."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from qgis import processing
from qgis.core import Qgis
from qgis.gui import QgsDockWidget, QgsDoubleSpinBox, QgsMapLayerComboBox
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QSignalBlocker, Qt, QTimer
from qgis.PyQt.QtGui import QPixmap
from qgis.PyQt.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QGraphicsPixmapItem,
    QLabel,
    QPushButton,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from .. import engine
from ..layers.excerpts import Excerpts, bare_unit
from ..runtime import background
from ..runtime.conversation import Refusal
from .drawing import Picture, View

TITLE = "Smoothing preview"

_STEPS_TO_DOUBLE = 8  # the slider's 0 is the automatic tolerance
_RANGE = -2 * _STEPS_TO_DOUBLE, 4 * _STEPS_TO_DOUBLE
_PAUSE_MS = 60  # before a new view is read, so that a turn of the wheel reads one
_ABOVE_THE_MAP = 50


class Panel(QgsDockWidget):
    def __init__(self, iface: Any) -> None:
        super().__init__(TITLE, iface.mainWindow())
        self.setObjectName("nig_gis_preview")
        self.iface, self.canvas = iface, iface.mapCanvas()
        self.automatic = 0.0  # until the engine has said
        self.measured: tuple[str, Any] | None = None  # the layer and the CRS that it is for
        self.view: View | None = None
        self.task: background.Task | None = None
        self.is_awaited = self.is_outdated = False
        self.dialogs: list[Any] = []
        self.overlay = QGraphicsPixmapItem()
        self.overlay.setZValue(_ABOVE_THE_MAP)
        self.overlay.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.canvas.scene().addItem(self.overlay)
        self.timer = QTimer(self, singleShot=True, interval=_PAUSE_MS, timeout=self.read_view)
        self.lay_out()

        self.layers.layerChanged.connect(self.forget_view)
        self.canvas.extentsChanged.connect(self.forget_view)
        self.canvas.renderStarting.connect(self.timer.start)  # after an edit or a filter too
        self.openedStateChanged.connect(self.follow_opening)
        self.slider.valueChanged.connect(self.follow_slider)
        self.number.valueChanged.connect(self.follow_number)
        self.corners.toggled.connect(self.redraw)
        self.reset.clicked.connect(self.take_automatic)
        self.button.clicked.connect(self.open_tool)

    def lay_out(self) -> None:
        self.layers = QgsMapLayerComboBox()
        self.layers.setFilters(Qgis.LayerFilter.PolygonLayer | Qgis.LayerFilter.LineLayer)
        self.slider = QSlider(Qt.Orientation.Horizontal, pageStep=_STEPS_TO_DOUBLE)
        self.slider.setRange(*_RANGE)
        self.slider.setTickPosition(QSlider.TickPosition.TicksBelow)
        self.slider.setTickInterval(_STEPS_TO_DOUBLE)
        self.slider.setToolTip("Each tick doubles the tolerance.")
        self.number = QgsDoubleSpinBox()
        self.number.setShowClearButton(False)
        self.number.setKeyboardTracking(False)
        self.number.setDecimals(4)
        self.number.setRange(1e-4, 1e9)
        self.number.setToolTip("The farthest a boundary may move.")
        self.reset = QPushButton("Automatic")
        self.corners = QCheckBox("Keep corners")
        self.status = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.status.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.button = QPushButton()
        form = QFormLayout()
        form.addRow("Layer", self.layers)
        form.addRow("Tolerance", self.number)
        self.setWidget(QWidget())
        column = QVBoxLayout(self.widget())
        column.addLayout(form)
        for widget in (self.slider, self.reset, self.corners, self.button):
            column.addWidget(widget)
        column.addWidget(self.status, 1)

    def remove(self) -> None:
        self.forget_view()
        self.timer.stop()
        self.canvas.scene().removeItem(self.overlay)
        self.iface.removeDockWidget(self)
        self.deleteLater()

    def follow_opening(self, is_open: bool) -> None:
        background.shared().keeps_warm = is_open
        if is_open and self.iface.activeLayer() in map(
            self.layers.layer, range(self.layers.count())
        ):
            self.layers.setLayer(self.iface.activeLayer())
        self.forget_view()

    def forget_view(self, *_: object) -> None:
        self.cancel()
        self.view = None
        self.overlay.setPixmap(QPixmap())
        self.timer.start()

    def cancel(self) -> None:
        if self.task is not None:
            self.task.cancel()
        self.is_awaited = self.is_outdated = False

    def read_view(self) -> None:
        """Start on the layer as the map shows it now."""
        self.cancel()
        self.view = None
        if self.isHidden():
            return
        layer, python = self.layers.currentLayer(), engine.python_at_hand()
        self.button.setText("Smooth with this tolerance…" if python else "Set up the engine…")
        is_measured = layer is not None and self.measured == (layer.id(), layer.crs())
        for control in (self.slider, self.number, self.reset):
            control.setEnabled(is_measured)
        self.button.setEnabled(is_measured or not python)
        if not python:
            self.status.setText("The preview needs the nig-gis engine, which is set up once.")
        elif layer is None:
            self.status.setText("Add a polygon or line layer.")
        elif is_measured:
            self.view = View(layer, self.canvas.mapSettings())
            self.redraw()
        else:
            self.status.setText("Measuring the layer…")
            work = partial(Excerpts(layer).estimate, question="tolerance")
            self.task = background.shared().start(python, work, self.show_automatic)

    def show_automatic(self, answer: Any) -> None:
        if isinstance(answer, Refusal):
            self.status.setText(str(answer))
            return
        layer = self.layers.currentLayer()
        self.automatic, self.measured = answer["value"], (layer.id(), layer.crs())
        self.reset.setText(f"Automatic ({'' if answer['exact'] else 'about '}{answer['text']})")
        self.number.setSuffix(f" {bare_unit(layer.crs())}")
        self.number.setSingleStep(_rounded(self.automatic / 10, 1))
        self.take_automatic()
        self.read_view()

    def take_automatic(self) -> None:
        self.number.setValue(self.automatic)
        self.follow_number(self.automatic)

    def follow_slider(self, step: int) -> None:
        value = self.automatic * 2 ** (step / _STEPS_TO_DOUBLE)
        self.number.setValue(_rounded(value, 3) if step else value)

    def follow_number(self, value: float) -> None:
        if self.automatic:
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(_STEPS_TO_DOUBLE * math.log2(value / self.automatic)))
        self.redraw()

    def options(self) -> dict[str, Any]:
        return {"tolerance": self.number.value(), "keep_corners": self.corners.isChecked()}

    def redraw(self, *_: object) -> None:
        if self.view is None:
            return
        if self.is_awaited:  # let that picture come, so that a drag shows the steps on its way
            self.is_outdated = True
            return
        self.cancel()
        self.is_awaited = True
        self.status.setText("Drawing…")
        work = partial(self.view.pictures, **self.options())
        self.task = background.shared().start(engine.python_at_hand(), work, self.show_picture)

    def show_picture(self, picture: Picture | Refusal) -> None:
        if isinstance(picture, Refusal):
            self.overlay.setPixmap(QPixmap())
            self.status.setText(str(picture))
        else:
            self.overlay.setPixmap(QPixmap.fromImage(picture.image))
            self.status.setText(_remark(picture))
        self.is_awaited = False
        if self.is_outdated:
            self.redraw()

    def open_tool(self) -> None:
        if engine.python_at_hand():
            options = {name.upper(): value for name, value in self.options().items()}
            parameters = {"INPUT": self.layers.currentLayer(), **options}
            dialog = processing.createAlgorithmDialog("nig_gis:smooth", parameters)
        else:
            dialog = processing.createAlgorithmDialog("nig_gis:setup")
            dialog.algorithmFinished.connect(self.forget_view)
        # Python owns a dialog, which deletes itself once it is closed and its run is over.
        self.dialogs = [each for each in self.dialogs if not sip.isdeleted(each)] + [dialog]
        dialog.show()


def _remark(picture: Picture) -> str:
    if not picture.is_finished:
        return "Drawing…"
    if not picture.is_whole_view:
        return "The view holds too much, so only its middle is drawn: zoom in."
    if picture.is_blank:
        return "Nothing of this layer's borders is in view."
    if picture.tolerance_in_pixels < 1:
        return "The tolerance is under a pixel: zoom in to see its effect."
    return "The pink lines are the smoothed borders."


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
