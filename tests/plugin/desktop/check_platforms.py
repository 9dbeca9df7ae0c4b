"""The rules of other systems and versions, imposed on this QGIS. Runs inside QGIS."""

import os
import struct
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from driving import error_of, load, load_raster, run
from qgis.core import (
    QgsProcessingFeedback,
    QgsProcessingParameters,
    QgsProcessingUtils,
    QgsRasterLayer,
)


def is_open(path, dir_fd=None):
    with suppress(FileNotFoundError):
        wanted = os.stat(path, dir_fd=dir_fd)
        for descriptor in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                if os.path.samestat(os.fstat(int(descriptor)), wanted):
                    return True
    return False


@contextmanager
def open_files_held():
    """As on Windows, a file that this process has open cannot be deleted or replaced."""
    unlink, replace = os.unlink, os.replace

    def refuse_if_open(path, dir_fd=None):
        if is_open(path, dir_fd):
            raise PermissionError(13, "The file is in use", str(path))

    def held_unlink(path, *, dir_fd=None):
        refuse_if_open(path, dir_fd)
        unlink(path, dir_fd=dir_fd)

    def held_replace(source, target):
        refuse_if_open(source)
        refuse_if_open(target)
        replace(source, target)

    with patch.multiple(os, unlink=held_unlink, replace=held_replace):
        yield


def run_every_tool(folder):
    layer = load("footprints.geojson")
    smoothed = run("nig_gis:smooth", INPUT=layer, OUTPUT=f"{folder}/smooth.gpkg")
    assert load(smoothed["OUTPUT"]).featureCount() == layer.featureCount()
    doors = load("entrances.geojson")
    classified = run("nig_gis:classify", INPUT=layer, POINTS=doors)
    assert classified["OUTPUT"].featureCount() == doors.featureCount()
    assert QgsRasterLayer(run("nig_gis:zones", INPUT=layer)["OUTPUT"]).isValid()
    assert run("nig_gis:locate", INPUT=layer, WHERE="near Tank")["POINT"].featureCount() == 1
    assert run("nig_gis:walls", INPUT=layer)["OUTPUT"].featureCount() > 0
    assert run("nig_gis:stats", INPUT=layer, POINTS=doors)["OUTPUT"].featureCount() > 0
    patches = run("nig_gis:vectorize", INPUT=load_raster("land_classes.tif"))
    assert patches["OUTPUT"].featureCount() > 0


def check_windows_holds_open_files(folder):
    with open_files_held():
        run_every_tool(folder)
    assert not list(Path(QgsProcessingUtils.tempFolder()).rglob("input.gpkg"))


def check_windows_holds_an_open_raster(folder):
    layer, target = load("pentagon.geojson"), Path(folder, "zones.tif")
    target.write_bytes(b"earlier")
    with open_files_held(), target.open("rb"):
        error = error_of("nig_gis:zones", INPUT=layer, OUTPUT=str(target), BANDS="labels")
    assert "close it first" in error, error
    assert os.listdir(folder) == ["zones.tif"] and target.read_bytes() == b"earlier"


def check_rasters_get_their_folders_access_list(folder):
    owner, named_user, group, mask, other = 1, 2, 4, 16, 32
    entries = [struct.pack("<HHI", tag, 7, 4242) for tag in (owner, named_user, group, mask, other)]
    os.setxattr(folder, "system.posix_acl_default", struct.pack("<I", 2) + b"".join(entries))
    Path(folder, "plain").touch()
    run("nig_gis:zones", INPUT=load("pentagon.geojson"), OUTPUT=f"{folder}/z.tif", BANDS="labels")
    paths = list(Path(folder).iterdir())
    assert len(paths) > 2
    assert len({os.getxattr(path, "system.posix_acl_access") for path in paths}) == 1


def check_qgis_3_34_has_no_test_only_argument(folder):
    class Before338:
        @staticmethod
        def parameterAsOutputLayer(definition, value, context):
            return QgsProcessingParameters.parameterAsOutputLayer(definition, value, context)

    with patch("nig_gis_qgis.job.QgsProcessingParameters", Before338):
        run("nig_gis:zones", INPUT=load("pentagon.geojson"), OUTPUT=f"{folder}/z.tif")
    assert QgsRasterLayer(f"{folder}/z.tif").isValid()


def check_uv_is_fetched_by_the_python_of_a_macos_bundle(folder):
    from nig_gis_qgis.runtime import installer

    contents = Path(folder, "QGIS.app", "Contents")
    home, programs = contents / "Frameworks", contents / "MacOS"
    home.mkdir(parents=True)
    programs.mkdir()
    (home / "lib").symlink_to(Path(sys.prefix, "lib"))
    # Like the real one, this Python looks for its library where it was built, unless it is told.
    python = programs / f"python3.{sys.version_info.minor}"
    real = Path(sys.prefix, "bin", python.name)
    python.write_text(f'#!/bin/sh\nPYTHONHOME="${{PYTHONHOME:-/built/here}}" exec "{real}" "$@"\n')
    python.chmod(0o755)

    in_bundle = {"executable": str(programs / "QGIS"), "prefix": str(home)}
    with patch.multiple(sys, **in_bundle), patch.object(installer, "home", lambda: Path(folder)):
        uv = installer._Installation(QgsProcessingFeedback(), torch=False).fetch_uv()
    assert subprocess.check_output([uv, "--version"], text=True).startswith("uv ")
