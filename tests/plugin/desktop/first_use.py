"""A newcomer's first steps with the plugin's zip. Runs inside QGIS."""

import os
import re
from pathlib import Path
from unittest.mock import patch

import pyplugin_installer
from driving import (
    algorithm,
    answering,
    error_of,
    load,
    load_raster,
    opened,
    press_run,
    run,
    run_and_load,
)
from qgis.core import QgsProcessingFeedback
from qgis.PyQt.QtWidgets import QMessageBox

SMOOTH = "nig_gis:smooth"


def install_zip(path):
    pyplugin_installer.instance().installFromZipFile(path)
    assert algorithm(SMOOTH) is not None


def decline_the_offer(source):
    with answering(QMessageBox.StandardButton.No) as asked:
        error = error_of(SMOOTH, INPUT=source)
    assert len(asked) == 1 and "Set up the engine" in error, error


def accept_the_offer(source, target):
    with (
        opened(SMOOTH, INPUT=load(source), OUTPUT=target) as dialog,
        answering(QMessageBox.StandardButton.Yes) as asked,
    ):
        log = press_run(dialog)
    assert len(asked) == 1 and Path(target).exists(), log
    assert "nig_gis_qgis/nig_gis-" in log, "the engine comes from the plugin's own wheel"
    assert "Collecting" not in log, "pip's own log is for failures"
    offered, taken = (float(re.search(r"takes \D*([\d.]+) GB", t)[1]) for t in (asked[0], log))
    assert abs(taken - offered) < 0.25, log


def run_every_tool():
    houses, doors = load("footprints.geojson"), load("entrances.geojson")
    streets, raster = load("streets.geojson"), load_raster("terrain_probabilities.tif")
    jobs = {
        "smooth": {"INPUT": houses, "NETWORK": "circle"},
        "vectorize": {"INPUT": raster, "MIN_AREA": "4px"},
        "zones": {"INPUT": houses, "WITHIN": 5},
        "walls": {"INPUT": houses, "STREETS": streets},
        "classify": {"INPUT": houses, "POINTS": doors, "TO": "walls", "ACCURACY": 2},
        "stats": {"INPUT": load("land_classes.gpkg"), "VALUES": raster, "BAND": 1},
        "locate": {"INPUT": houses, "WHERE": "near Tank"},
    }
    for tool, parameters in jobs.items():
        run_and_load(f"nig_gis:{tool}", **parameters)


def ask_for_a_torch_network(source):
    error = error_of(SMOOTH, INPUT=source, NETWORK="pre-aux")
    assert "Include PyTorch" in error, error


def fail_to_set_up_again(source):
    """With no packages to be had, the message says what to do and the old engine stays."""
    with patch.dict(os.environ, PIP_NO_INDEX="1", UV_OFFLINE="1", UV_NO_CACHE="1"):
        error = error_of("nig_gis:setup")
    assert "Check the internet connection" in error and "\n" not in error, error
    assert run(SMOOTH, INPUT=source)["OUTPUT"].featureCount() > 0


def set_up_with_no_suitable_python():
    feedback, seen = QgsProcessingFeedback(), []
    feedback.progressChanged.connect(seen.append)
    with (
        patch("nig_gis_qgis.runtime.installer._pythons", return_value=[]),
        patch("nig_gis_qgis.engine.compile_kernels"),  # a minute, which the newcomer has covered
        patch.dict(os.environ, UV_PYTHON_DOWNLOADS="never"),
    ):
        results = run("nig_gis:setup", feedback)
    assert "Trying with uv" in feedback.textLog(), feedback.textLog()
    assert seen == sorted(seen) and len(seen) > 2, seen
    return results["ENGINE"]
