"""Smooth with "Edit Features In-Place". Runs inside QGIS."""

import shutil

from driving import SAMPLES, algorithm, load, memory_layer, press_run, run, settle, shapes
from processing.gui.AlgorithmDialog import AlgorithmDialog
from processing.gui.AlgorithmExecutor import execute_in_place
from qgis.core import QgsApplication, QgsGeometry, QgsProcessingFeedback
from qgis.utils import iface

SMOOTH = "nig_gis:smooth"


def edit_in_place(layer, **parameters):
    """Do what the toolbox does in that mode, and return the dialog's log."""
    iface.setActiveLayer(layer)
    tool = QgsApplication.processingRegistry().createAlgorithmById(SMOOTH, {"IN_PLACE": True})
    dialog = AlgorithmDialog(tool, True, iface.mainWindow())
    dialog.setParameters(parameters)
    dialog.show()
    settle(0.05)
    try:
        return press_run(dialog)
    finally:
        dialog.close()


def contents(layer):
    return {f.id(): (f.attributes(), f.geometry().asWkt()) for f in layer.getFeatures()}


def check_it_is_offered_for_polygons_and_lines(folder):
    names = ["pentagon.geojson", "streets.geojson", "entrances.geojson"]
    offered = [algorithm(SMOOTH).supportInPlaceEdit(load(name)) for name in names]
    assert offered == [True, True, False]
    assert algorithm(SMOOTH).flags() & algorithm(SMOOTH).Flag.FlagSupportsInPlaceEdits


def check_only_geometries_change_and_one_undo_restores_them(folder):
    layer = load(shutil.copy(SAMPLES / "land_classes.gpkg", folder))
    before, expected = contents(layer), shapes(run(SMOOTH, INPUT=layer, TOLERANCE=120)["OUTPUT"])
    log = edit_in_place(layer, TOLERANCE="120")
    assert max(map(QgsGeometry.hausdorffDistance, shapes(layer), expected)) < 1e-6, log
    assert {key: row[0] for key, row in contents(layer).items()} == {
        key: row[0] for key, row in before.items()
    }
    layer.undoStack().undo()
    assert contents(layer) == before and not layer.isModified()
    layer.undoStack().redo()
    assert layer.commitChanges() and contents(layer).keys() == before.keys()


def check_a_selection_is_edited_and_the_map_stays_whole(folder):
    layer = load(shutil.copy(SAMPLES / "land_classes.gpkg", folder))
    before, covered = contents(layer), QgsGeometry.unaryUnion(shapes(layer))
    layer.selectByExpression("code >= 3")
    edit_in_place(layer)
    changed = {key for key, row in contents(layer).items() if row != before[key]}
    assert changed and changed <= set(layer.selectedFeatureIds())
    assert QgsGeometry.unaryUnion(shapes(layer)).symDifference(covered).area() < 1e-2
    layer.rollBack()


def check_specks_are_deleted_and_invalid_polygons_repaired(folder):
    bow_tie = "MultiPolygon (((0 0, 100 100, 100 0, 0 100, 0 0)))"
    speck = "MultiPolygon (((200 0, 201 0, 201 1, 200 0)))"
    layer = memory_layer("MultiPolygon?crs=EPSG:32633", [(speck,), (bow_tie,)])
    edit_in_place(layer, TOLERANCE="5", MIN_AREA="10")
    (feature,) = layer.getFeatures()
    assert feature.id() == 2 and feature.geometry().isGeosValid()
    layer.rollBack()


def check_cancel_keeps_unsaved_edits(folder):
    layer = load(shutil.copy(SAMPLES / "land_classes.gpkg", folder))
    layer.startEditing()
    layer.changeAttributeValue(2, 2, "an hour's work")
    before, feedback = contents(layer), QgsProcessingFeedback()
    feedback.progressChanged.connect(feedback.cancel)
    execute_in_place(algorithm(SMOOTH), {"INPUT": layer}, feedback=feedback)
    assert feedback.isCanceled() and contents(layer) == before and layer.isEditable()
    layer.rollBack()


def check_a_failure_keeps_unsaved_edits(folder):
    layer = load(shutil.copy(SAMPLES / "land_classes.gpkg", folder))
    layer.startEditing()
    layer.changeAttributeValue(2, 2, "an hour's work")
    before = contents(layer)
    iface.messageBar().clearWidgets()
    edit_in_place(layer, PRECISION="fine")
    assert contents(layer) == before and layer.isEditable()
    assert "precision must be" in iface.messageBar().currentItem().text()
    layer.rollBack()
