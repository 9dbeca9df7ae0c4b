"""Using the QGIS desktop as a person would. Runs inside QGIS."""

import time
from contextlib import contextmanager
from pathlib import Path

import processing
from qgis.core import (
    QgsApplication,
    QgsFeature,
    QgsGeometry,
    QgsProcessing,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QCoreApplication, QTimer
from qgis.PyQt.QtWidgets import QApplication, QMessageBox, QTextEdit

SAMPLES = Path(__file__).resolve().parents[3] / "sample_data"


def algorithm(tool):
    return QgsApplication.processingRegistry().algorithmById(tool)


def default_outputs(tool):
    """The outputs that the dialog makes when they are left alone."""
    outputs = algorithm(tool).destinationParameterDefinitions()
    return {out.name(): QgsProcessing.TEMPORARY_OUTPUT for out in outputs if out.createByDefault()}


def defaults_of(tool):
    """The default of each parameter; for a list, the engine's word."""
    defaults = {}
    for parameter in algorithm(tool).parameterDefinitions():
        value, words = parameter.defaultValue(), parameter.metadata().get("words")
        defaults[parameter.name()] = words[value] if words else value
    return defaults


def load(path):
    """Add a file, or a sample by name, to the project."""
    layer = QgsVectorLayer(str(SAMPLES / path), Path(path).stem)
    assert layer.isValid(), path
    return QgsProject.instance().addMapLayer(layer)


def loaded(name):
    (layer,) = QgsProject.instance().mapLayersByName(name)
    return layer


def load_raster(path):
    layer = QgsRasterLayer(str(SAMPLES / path), Path(path).stem)
    assert layer.isValid(), path
    return QgsProject.instance().addMapLayer(layer)


def values(layer, field):
    return [feature[field] for feature in layer.getFeatures()]


def shapes(layer):
    return [feature.geometry() for feature in layer.getFeatures()]


def legend(layer):
    return [(c.value(), c.symbol().color().name()) for c in layer.renderer().categories()]


def memory_layer(definition, rows):
    """A scratch layer from rows of WKT and attributes."""
    layer = QgsVectorLayer(definition, "scratch", "memory")
    for wkt, *attributes in rows:
        feature = QgsFeature(layer.fields())
        feature.setGeometry(QgsGeometry.fromWkt(wkt))
        feature.setAttributes(attributes)
        assert layer.dataProvider().addFeatures([feature])[0]
    return QgsProject.instance().addMapLayer(layer)


def run(tool, feedback=None, **parameters):
    return processing.run(tool, {**default_outputs(tool), **parameters}, feedback=feedback)


def run_and_load(tool, **parameters):
    return processing.runAndLoadResults(tool, {**default_outputs(tool), **parameters})


def log_of(tool, **parameters):
    feedback = QgsProcessingFeedback()
    return run(tool, feedback, **parameters), feedback.textLog()


def error_of(tool, **parameters):
    try:
        run(tool, **parameters)
    except QgsProcessingException as error:
        return str(error)
    raise AssertionError("the tool did not fail")


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        QCoreApplication.processEvents()
        time.sleep(0.01)


def settle(seconds=0.3):
    """Let QGIS draw."""
    end = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() > end)


@contextmanager
def opened(tool, **parameters):
    dialog = processing.createAlgorithmDialog(tool, parameters)
    dialog.show()
    settle()
    try:
        yield dialog
    finally:
        dialog.close()
        settle(0.05)


def press_run(dialog, meanwhile=lambda: None):
    """Run a dialog to the end, and return its log."""
    finished = []
    dialog.algorithmFinished.connect(lambda *_: finished.append(True))
    dialog.runButton().click()
    meanwhile()
    wait_until(lambda: finished or dialog.runButton().isEnabled())
    settle(0.1)
    return dialog.findChild(QTextEdit, "txtLog").toPlainText()


@contextmanager
def answering(button, look=lambda box: None):
    """Press `button` in any message box that appears; yields the list of their texts."""
    asked = []

    def answer():
        box = QApplication.activeModalWidget()
        if isinstance(box, QMessageBox):
            asked.append(box.text())
            look(box)
            box.button(button).click()

    timer = QTimer()
    timer.timeout.connect(answer)
    timer.start(100)
    try:
        yield asked
    finally:
        timer.stop()
