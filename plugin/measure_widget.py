"""The widget of a distance or an area: a number and its unit, which follows the input layer.

QGIS's own distance widget offers only degrees for a layer in degrees, where we take metres. Ours
is named in the parameter's metadata, because QGIS destroys the Python half of a wrapper that comes
from a registered factory. Wherever QGIS passes that name over, the value is a plain text box.
"""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameters,
    QgsProject,
    QgsVectorLayer,
)
from qgis.gui import (
    QgsAbstractProcessingParameterWidgetWrapper,
    QgsDoubleSpinBox,
    QgsGui,
    QgsProcessingBatchAlgorithmDialogBase,
    QgsProcessingGui,
)
from qgis.PyQt.QtCore import QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QHBoxLayout, QWidget

from . import engine
from .layers.excerpts import Excerpts, bare_unit
from .runtime import background
from .runtime.conversation import Refusal

_DISTANCES = {"m": "meters", "km": "kilometers", "ft": "feet", "mi": "miles"}
_AREAS = {"m2": "square meters", "ha": "hectares", "km2": "square kilometers", "ac": "acres"}
_NUMBER_AND_UNIT = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(.*?)\s*")
_PAUSE_MS = 150  # before the engine is asked, so that typing asks once


class MeasureWrapper(QgsAbstractProcessingParameterWidgetWrapper):
    """Its value is as the engine takes it: None, a bare number, or one with a unit."""

    def __new__(cls, parameter: Any, dialog: Any, *cell: int) -> Any:
        if not hasattr(dialog, "childId"):
            return super().__new__(cls)
        # In the model designer no layer is known yet, so this does what QGIS would.
        widget = QgsGui.processingGuiRegistry().createModelerParameterWidget(
            dialog.model, dialog.childId, parameter, dialog.context
        )
        widget.setDialog(dialog)
        return widget

    def __init__(self, parameter: Any, dialog: Any, *cell: int) -> None:
        super().__init__(parameter, QgsProcessingGui.WidgetType.Standard)
        self.in_batch = isinstance(dialog, QgsProcessingBatchAlgorithmDialogBase)

    def createWrappedWidget(self, context: QgsProcessingContext) -> QWidget:
        """This stands in for QGIS's method, which would crash QGIS at some later time.

        That one hands the result of `createWidget` back to Python as a new object. sip then frees
        the Python half that the widget had, while the widget goes on reading it.
        """
        details = self.parameterDefinition().metadata()
        self.edit = MeasureEdit({**details, "estimate": None} if self.in_batch else details)
        self.edit.setToolTip(self.parameterDefinition().toolTip())
        self.edit.changed.connect(self.announce)
        return self.edit

    def wrappedWidget(self) -> QWidget:
        return self.edit

    def announce(self) -> None:
        self.widgetValueHasChanged.emit(self)

    def postInitialize(self, wrappers: list[Any]) -> None:
        # The widget is the receiver, so that Qt cuts the connections when the dialog goes.
        for wrapper in wrappers:
            if wrapper.parameterDefinition().name() in self.edit.followed:
                wrapper.widgetValueHasChanged.connect(self.edit.follow)
                self.edit.follow(wrapper)

    def setWidgetValue(self, value: Any, context: QgsProcessingContext) -> None:
        self.edit.set_value(value)

    def widgetValue(self) -> str | None:
        return self.edit.value()


class MeasureEdit(QWidget):
    changed = pyqtSignal()

    def __init__(self, details: dict[str, Any]) -> None:
        super().__init__()
        self.unset, self.is_area = details["unset"], bool(details.get("area"))
        self.estimate = details.get("estimate") or {"question": "", "given": [], "unless": []}
        self.followed = ["INPUT", *self.estimate["given"], *self.estimate["unless"]]
        self.others: dict[str, Any] = {}
        self.excerpts: Excerpts | None = None
        self.task: background.Task | None = None
        self.timer = QTimer(self, singleShot=True, interval=_PAUSE_MS, timeout=self.ask)

        self.number = QgsDoubleSpinBox()
        self.number.setDecimals(4)
        self.number.setRange(0, 1e12)
        self.number.setClearValue(0, self.unset)
        self.unit = QComboBox()
        self.unit.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.unit.addItem(bare_unit(QgsCoordinateReferenceSystem(), squared=self.is_area), "")
        for symbol, name in (_AREAS if self.is_area else _DISTANCES).items():
            self.unit.addItem(f"{name} on the ground", symbol)
        if details["cells"]:
            self.unit.addItem("raster cells", "px")
        self.number.valueChanged.connect(self.changed)
        self.unit.currentIndexChanged.connect(self.changed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.number, 1)
        layout.addWidget(self.unit)

    def value(self) -> str | None:
        if self.number.value() == 0:
            return None
        return f"{self.number.value():.12g}{self.unit.currentData()}"

    def set_value(self, value: Any) -> None:
        found = _NUMBER_AND_UNIT.fullmatch(str(value).lower())
        number, symbol = (float(found[1]), found[2]) if found else (0.0, "")
        if self.unit.findData(symbol) < 0:
            self.unit.addItem(symbol, symbol)
        self.number.setValue(number)
        self.unit.setCurrentIndex(self.unit.findData(symbol))

    def follow(self, wrapper: Any) -> None:
        """Take note of another parameter's value."""
        definition, value = wrapper.parameterDefinition(), wrapper.parameterValue()
        if definition.name() == "INPUT":
            self.follow_layer(definition, value)
        elif definition.type() == "enum":
            self.others[definition.name()] = definition.metadata()["words"][value or 0]
        else:
            is_blank = isinstance(value, QgsCoordinateReferenceSystem) and not value.isValid()
            self.others[definition.name()] = None if is_blank else value or None
        if self.task is not None:
            self.task.cancel()
        self.number.setSpecialValueText(self.unset)
        if self.estimate["question"]:
            self.timer.start()

    def follow_layer(self, definition: Any, value: Any) -> None:
        context = QgsProcessingContext()
        context.setProject(QgsProject.instance())
        is_part = isinstance(value, QgsProcessingFeatureSourceDefinition)
        given = value.source.staticValue() if is_part else value
        layer = QgsProcessingParameters.parameterAsLayer(definition, given, context)
        crs = QgsCoordinateReferenceSystem() if layer is None else layer.crs()
        self.unit.setItemText(0, bare_unit(crs, squared=self.is_area))
        self.excerpts = None
        if self.estimate["question"] and isinstance(layer, QgsVectorLayer):
            self.excerpts = Excerpts(layer, selected=is_part and value.selectedFeaturesOnly)

    def ask(self) -> None:
        python = engine.python_at_hand()
        if python and self.excerpts and not any(map(self.others.get, self.estimate["unless"])):
            given: dict = {name.lower(): self.others.get(name) for name in self.estimate["given"]}
            work = partial(self.excerpts.estimate, question=self.estimate["question"], **given)
            self.task = background.shared().start(python, work, self.show_estimate)

    def show_estimate(self, answer: Any) -> None:
        if not isinstance(answer, Refusal):  # the run will say what is wrong
            about = "" if answer["exact"] else "about "
            self.number.setSpecialValueText(f"{self.unset} ({about}{answer['text']})")
