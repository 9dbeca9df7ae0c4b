"""The toolbox's dialog, the batch dialog and the model designer. Runs inside QGIS."""

import os
import subprocess
import time
from html import unescape
from pathlib import Path
from unittest.mock import patch

import processing
from driving import SAMPLES, algorithm, load, loaded, opened, press_run, run, settle, wait_until
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from processing.modeler.ModelerParametersDialog import ModelerParametersDialog
from qgis import utils
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelOutput,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import QObject, QUrl, pyqtSlot
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QComboBox, QDialogButtonBox, QDoubleSpinBox

SMOOTH = "nig_gis:smooth"


def distance_of(dialog, name):
    widget = dialog.mainWidget().wrappers[name].wrappedWidget()
    return widget.findChild(QDoubleSpinBox), widget.findChild(QComboBox)


def engines():
    listing = subprocess.check_output(["ps", "-ww", "-A", "-o", "ppid=,args="], text=True)
    ours = [line for line in listing.splitlines() if line.split()[0] == str(os.getpid())]
    return [line for line in ours if "--machine" in line]


def check_every_tool_has_help_and_an_icon(folder):
    tools = QgsApplication.processingRegistry().providerById("nig_gis").algorithms()
    jobs = {"smooth", "vectorize", "zones", "walls", "classify", "stats", "locate"}
    assert {tool.name() for tool in tools} == {*jobs, "setup"}
    for tool in tools:
        assert len(tool.shortHelpString()) > 100 and not tool.icon().pixmap(24).isNull()
        assert all(p.help() for p in tool.parameterDefinitions() if not p.isDestination())
        with opened(tool.id()) as dialog:
            assert dialog.runButton().isEnabled()
            page = unescape(Path(press_help(dialog).toLocalFile()).read_text("utf-8"))
        assert all(
            p.description() in page and p.help() in page for p in tool.parameterDefinitions()
        )
        assert "http" not in page


def press_help(dialog):
    """The address that the Help button gives to the browser."""

    class Browser(QObject):
        @pyqtSlot(QUrl)
        def browse(self, url):
            asked.append(QUrl(url))

    asked, browser = [], Browser()
    QDesktopServices.setUrlHandler("file", browser, "browse")
    try:
        dialog.buttonBox().button(QDialogButtonBox.StandardButton.Help).click()
    finally:
        QDesktopServices.unsetUrlHandler("file")
    (url,) = asked
    return url


def automatic_of(dialog, name):
    number, _ = distance_of(dialog, name)
    wait_until(lambda: "(" in number.text())
    return number.text().removeprefix("Automatic (").removesuffix(")")


def check_automatic_is_what_the_run_takes(folder):
    classes, houses = load("land_classes.gpkg"), load("footprints.geojson")
    with opened(SMOOTH, INPUT=classes) as dialog:
        assert automatic_of(dialog, "TOLERANCE") == "90 m"
        houses.selectByExpression("name = 'Tank'")
        for source in [houses, QgsProcessingFeatureSourceDefinition(houses.id(), True)]:
            dialog.setParameters({"INPUT": source})
            assert f"tolerance {automatic_of(dialog, 'TOLERANCE')}," in press_run(dialog)
    with opened("nig_gis:zones", INPUT=houses) as dialog:
        width, cell = automatic_of(dialog, "WIDTH"), automatic_of(dialog, "RESOLUTION")
        log = press_run(dialog)
        assert f"width {width};" in log and f"resolution {cell}" in log, log
        distance_of(dialog, "WIDTH")[0].setValue(8)
        assert automatic_of(dialog, "RESOLUTION") == "2 m"


def check_automatic_from_a_sample_says_so(folder):
    with (
        patch("nig_gis_qgis.layers.excerpts.MOST_FEATURES", 10),
        opened(SMOOTH, INPUT=load("land_classes.gpkg")) as dialog,
    ):
        assert automatic_of(dialog, "TOLERANCE") == "about 90 m"


def check_distances_show_the_layers_unit(folder):
    degrees, feet = load("footprints.geojson"), load("land_classes.gpkg")
    feet.setCrs(feet.crs().fromEpsgId(32666))
    with opened(SMOOTH, INPUT=feet) as dialog:
        number, unit = distance_of(dialog, "TOLERANCE")
        assert number.text().startswith("Automatic") and unit.currentText().startswith("feet")
        dialog.setParameters({"INPUT": degrees})
        assert unit.currentText() == "meters"
        number.setValue(2.5)
        assert dialog.createProcessingParameters()["TOLERANCE"] == "2.5"
        assert "2.5 m" in press_run(dialog)
        dialog.setParameters({"INPUT": degrees, "TOLERANCE": "3 ft"})
        assert (number.value(), unit.currentText()) == (3, "feet on the ground")
        assert "0.9144 m" in press_run(dialog)


def check_progress_moves(folder):
    feedback, seen = QgsProcessingFeedback(), []
    feedback.progressChanged.connect(seen.append)
    run("nig_gis:zones", feedback, INPUT=load("footprints.geojson"), RESOLUTION=0.05)
    assert seen == sorted(seen) and seen[-1] == 100 and len(set(seen)) > 4, seen


def check_cancel_stops_a_silent_engine(folder):
    cancelled = []

    def cancel():
        wait_until(engines)
        settle(3)
        dialog.cancelButton().click()
        cancelled.append(time.monotonic())
        wait_until(lambda: not engines())
        cancelled.append(time.monotonic())

    with opened(SMOOTH, INPUT=load("land_classes.gpkg"), OUTPUT=f"{folder}/out.gpkg") as dialog:
        automatic_of(dialog, "TOLERANCE")  # so that the warm engine starts with the usual cache
        # With an empty cache the engine compiles, and says nothing, for many seconds.
        with patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
            press_run(dialog, cancel)
    assert cancelled[1] - cancelled[0] < 1 and not Path(folder, "out.gpkg").exists()


def run_batch(tool, rows):
    """Fill in the batch dialog's cells, run it with its layers loaded, and return its log."""
    dialog = BatchAlgorithmDialog(algorithm(tool).create(), parent=utils.iface.mainWindow())
    dialog.show()
    panel = dialog.mainWidget()
    panel.checkLoadLayersOnCompletion.setChecked(True)
    for row, values in enumerate(rows):
        if row:
            panel.addRow()
        for key, value in values.items():
            column = panel.parameter_to_column[key]
            if algorithm(tool).parameterDefinition(key).isDestination():
                panel.tblParameters.cellWidget(row + 1, column).setValue(value)
            else:
                panel.wrappers[row][column].setParameterValue(value, QgsProcessingContext())
    log = press_run(dialog)
    dialog.close()
    return log


def check_the_batch_dialog(folder):
    jobs = [("land_classes.gpkg", "60"), ("footprints.geojson", "2ft")]
    rows = [
        {"INPUT": str(SAMPLES / name), "TOLERANCE": tolerance, "OUTPUT": f"{folder}/{row}.gpkg"}
        for row, (name, tolerance) in enumerate(jobs)
    ]
    log = run_batch(SMOOTH, rows)
    assert [QgsVectorLayer(f"{folder}/{row}.gpkg").featureCount() for row in (0, 1)] == [30, 8], log
    assert "60 m" in log and "0.6096 m" in log, log


def check_blank_outputs_of_a_batch_are_skipped(folder):
    row = {"INPUT": str(SAMPLES / "pentagon.geojson"), "BANDS": 2, "OUTPUT": f"{folder}/z.tif"}
    log = run_batch("nig_gis:zones", [row])
    sources = [layer.source() for layer in QgsProject.instance().mapLayers().values()]
    assert sources == [row["OUTPUT"]] and "not correctly generated" not in log, log


def check_the_model_designer(folder):
    model = QgsProcessingModelAlgorithm("smooth zones")
    first = QgsProcessingModelChildAlgorithm(SMOOTH)
    first.setChildId("first")
    first.addParameterSources("INPUT", [Source.fromStaticValue(str(SAMPLES / "pentagon.geojson"))])
    first.addParameterSources("TOLERANCE", [Source.fromStaticValue("20m")])
    model.addChildAlgorithm(first)
    second = QgsProcessingModelChildAlgorithm("nig_gis:zones")
    second.setChildId("second")
    second.addParameterSources("INPUT", [Source.fromChildOutput("first", "OUTPUT")])
    output = QgsProcessingModelOutput("zones")
    output.setChildId("second")
    output.setChildOutputName("OUTPUT")
    second.setModelOutputs({"zones": output})
    model.addChildAlgorithm(second)

    dialog = ModelerParametersDialog(algorithm(SMOOTH).create(), model, "first")
    dialog.show()
    settle()
    edited = dialog.createAlgorithm()
    dialog.close()
    assert edited.parameterSources()["TOLERANCE"][0].staticValue() == "20m"
    model.setChildAlgorithm(edited)

    assert model.toFile(f"{folder}/model.model3")
    saved = QgsProcessingModelAlgorithm()
    assert saved.fromFile(f"{folder}/model.model3")
    (name,) = [parameter.name() for parameter in saved.destinationParameterDefinitions()]
    processing.run(saved, {name: f"{folder}/zones.tif"})
    assert QgsRasterLayer(f"{folder}/zones.tif").bandCount() > 1


def check_the_plugin_reloads(folder):
    assert utils.unloadPlugin("nig_gis_qgis") and algorithm(SMOOTH) is None
    assert utils.loadPlugin("nig_gis_qgis") and utils.startPlugin("nig_gis_qgis")
    with opened(SMOOTH, INPUT=load("pentagon.geojson")) as dialog:
        assert distance_of(dialog, "TOLERANCE")[1].currentText() == "meters"
        press_run(dialog)
    assert loaded("Smoothed").featureCount() == 1
