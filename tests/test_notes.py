"""Notes reach the user whatever other threads do to Python's warning filters."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import shapely

from nig_gis import smooth, softmax_zones
from nig_gis.cli.messages import notes_to
from nig_gis.core import kernels
from nig_gis.core.notes import receiving

BOW_TIE = shapely.Polygon([(0, 0), (10, 10), (10, 0), (0, 10)])


def test_threads_that_mute_warnings_do_not_leave_them_muted(monkeypatch):
    monkeypatch.setattr(kernels, "_threads", 2)
    entered, left = [threading.Event(), threading.Event()], threading.Event()

    def mute(turn):
        """The second thread enters after the first, and so restores the first's filter."""
        if turn:
            entered[0].wait(10)
        with warnings.catch_warnings(action="ignore"):
            entered[turn].set()
            (left if turn else entered[1]).wait(10)
        left.set()

    with pytest.warns(UserWarning, match="Repaired invalid polygons in row 0"):
        kernels.thread_map(mute, range(2))
        softmax_zones(BOW_TIE)


def test_jobs_in_threads_each_get_their_own_notes_while_warnings_are_muted():
    together = threading.Barrier(3, timeout=60)

    def job(row):
        told = []
        with notes_to(told.append):
            together.wait()
            softmax_zones([None] * row + [BOW_TIE])
            together.wait()
        return told

    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(3) as pool:
        told = list(pool.map(job, range(3)))
    assert told == [[f"Repaired invalid polygons in row {row}."] for row in range(3)]


def test_smoothing_leaves_the_warning_filters_alone(monkeypatch):
    """Dask calls the engine from threads of its own, where changing them is never safe."""
    monkeypatch.delattr(warnings, "simplefilter")
    with receiving((told := []).append):
        smooth(BOW_TIE)
    assert told == ["Repaired invalid polygons in row 0."]
