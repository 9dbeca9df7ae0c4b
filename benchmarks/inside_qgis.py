"""The parts of the sections `qgis` and `preview` that run inside the QGIS desktop."""

import time
import timeit

from qgis import processing
from qgis.core import QgsProject
from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtWidgets import QDockWidget
from qgis.utils import iface


def best_time(job: str, source: str, repeat: int) -> float:
    """Seconds from starting a tool, with the dialog's default outputs, to their being loaded."""
    from driving import default_outputs

    def run() -> None:
        tool = f"nig_gis:{job}"
        processing.runAndLoadResults(tool, {"INPUT": source, **default_outputs(tool)})

    return min(timeit.repeat(run, number=1, repeat=repeat))


def slider_times(source: str, share: float) -> list[float]:
    """In seconds: until the first picture of a view of this share of the layer's width, and at
    worst after a move, until the first picture, until the last, and with QGIS not responding.
    """
    from driving import load, settle

    window, canvas, layer = iface.mainWindow(), iface.mapCanvas(), load(source)
    panel = window.findChild(QDockWidget, "nig_gis_preview")
    window.resize(1600, 1000)
    QgsProject.instance().setCrs(layer.crs())
    panel.show()
    while panel.view is None or panel.is_awaited:
        settle(0.1)

    def timed(action) -> tuple[float, float, float]:
        start = last = time.perf_counter()
        action()
        first, stall = 0.0, 0.0
        while not first or panel.status.text() == "Drawing…":
            QCoreApplication.processEvents()
            now = time.perf_counter()
            stall, last = max(stall, now - last), now
            if not first and panel.view is not None and not panel.is_awaited:
                first = now - start
            time.sleep(0.002)
        return first, last - start, stall

    view = timed(lambda: canvas.setExtent(layer.extent().scaled(share)))[0]
    canvas.waitWhileRendering()
    moves = [timed(lambda s=step: panel.slider.setValue(s)) for step in (8, -8, 16, 32, 0)]
    panel.close()
    return [view, *map(max, zip(*moves, strict=True))]
