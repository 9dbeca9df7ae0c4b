"""The widget of a distance: a number and its unit, which follows the input layer.

QGIS's own distance widget offers only degrees for a layer in degrees, where we take metres. Ours
is named in the parameter's metadata, because QGIS destroys the Python half of a wrapper that comes
from a registered factory. Wherever QGIS passes that name over, a distance is a plain text box.
"""

from __future__ import annotations

import re
from typing import Any

from qgis.core import Qgis, QgsProcessingContext, QgsProcessingUtils, QgsUnitTypes
from qgis.gui import (
    QgsAbstractProcessingParameterWidgetWrapper,
    QgsDoubleSpinBox,
    QgsGui,
    QgsProcessingGui,
)
from qgis.PyQt.QtWidgets import QComboBox, QHBoxLayout, QWidget

_GROUND_UNITS = {"m": "meters", "km": "kilometers", "ft": "feet", "mi": "miles"}
_NUMBER_AND_UNIT = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(.*?)\s*")


class DistanceWrapper(QgsAbstractProcessingParameterWidgetWrapper):
    """Its value is as the engine takes it: None, a bare number, or one with a ground unit."""

    def __new__(cls, parameter: Any, dialog: Any, *cell: int) -> Any:
        if hasattr(dialog, "childId"):  # the model designer, where no layer is known yet
            return QgsGui.processingGuiRegistry().createModelerParameterWidget(
                dialog.model, dialog.childId, parameter, dialog.context
            )
        return super().__new__(cls)

    def __init__(self, parameter: Any, dialog: Any, *cell: int) -> None:
        super().__init__(parameter, QgsProcessingGui.WidgetType.Standard)

    def createWidget(self) -> QWidget:
        self.number = QgsDoubleSpinBox()
        self.number.setDecimals(4)
        self.number.setRange(0, 1e9)
        self.number.setClearValue(0, self.parameterDefinition().metadata()["unset"])
        self.unit = QComboBox()
        self.unit.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.unit.addItem("layer units", "")
        for symbol, name in _GROUND_UNITS.items():
            self.unit.addItem(f"{name} on the ground", symbol)
        self.number.valueChanged.connect(self.announce)
        self.unit.currentIndexChanged.connect(self.announce)

        widget = QWidget()
        widget.setToolTip(self.parameterDefinition().toolTip())
        layout = QHBoxLayout(widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.number, 1)
        layout.addWidget(self.unit)
        return widget

    def announce(self, *_: object) -> None:
        self.widgetValueHasChanged.emit(self)

    def postInitialize(self, wrappers: list[Any]) -> None:
        for wrapper in wrappers:
            if wrapper.parameterDefinition().name() == "INPUT":
                wrapper.widgetValueHasChanged.connect(self.follow)
                self.follow(wrapper)

    def follow(self, source: Any) -> None:
        """Name the unit that a bare number has for the chosen layer."""
        context = QgsProcessingContext()
        context.setProject(self.widgetContext().project())
        layer = QgsProcessingUtils.variantToSource(source.parameterValue(), context)
        name = "layer units"
        if layer is not None and layer.sourceCrs().isValid():
            crs = layer.sourceCrs()
            unit = Qgis.DistanceUnit.Meters if crs.isGeographic() else crs.mapUnits()
            name = QgsUnitTypes.toString(unit)
        self.unit.setItemText(0, name)

    def setWidgetValue(self, value: Any, context: QgsProcessingContext) -> None:
        found = _NUMBER_AND_UNIT.fullmatch(str(value).lower())
        number, symbol = (float(found[1]), found[2]) if found else (0.0, "")
        if self.unit.findData(symbol) < 0:
            self.unit.addItem(symbol, symbol)
        self.number.setValue(number)
        self.unit.setCurrentIndex(self.unit.findData(symbol))

    def widgetValue(self) -> str | None:
        if self.number.value() == 0:
            return None
        return f"{self.number.value():.12g}{self.unit.currentData()}"
