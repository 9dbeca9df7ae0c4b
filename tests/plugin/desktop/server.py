"""Runs inside the QGIS desktop: calls the functions that launch.Desktop asks for."""

import faulthandler
import gc
import json
import os
import runpy
import sys
import traceback

from qgis.core import QgsProject
from qgis.PyQt.QtCore import QEvent, QTimer
from qgis.PyQt.QtWidgets import QApplication

LONGEST_CALL_SECONDS = 900
DIALOGS_THAT_ASK_NOTHING = {"QgsProcessingProgressDialogBase", "ModelerParametersDialog"}


def close_forgotten_box(errors):
    """A modal dialog that nobody answers is a failure, not a reason to wait for ever."""
    box = QApplication.activeModalWidget()
    if box is not None and box.objectName() not in DIALOGS_THAT_ASK_NOTHING:
        if box.property("seen"):
            errors.append(f"An unexpected dialog: {box.windowTitle()}")
            box.done(0)
        box.setProperty("seen", True)


def serve():
    sys.path.insert(0, os.environ["HELPERS"])
    faulthandler.enable(2)
    # QGIS would show an error in a signal handler in a dialog, and wait for a click.
    errors = []
    sys.excepthook = lambda *error: errors.append("".join(traceback.format_exception(*error)))
    watch = QTimer(timeout=lambda: close_forgotten_box(errors))
    watch.start(2000)
    with open(0) as requests, open(int(os.environ["ANSWERS"]), "w") as answers:
        for request in requests:
            script, function, arguments = json.loads(request)
            faulthandler.dump_traceback_later(LONGEST_CALL_SECONDS, file=2, exit=True)
            result = None
            try:
                result = runpy.run_path(script)[function](*arguments)
            except Exception:
                errors.append(traceback.format_exc())
            faulthandler.cancel_dump_traceback_later()
            # The event loop, to which this never returns, would delete closed dialogs by now.
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            gc.collect()  # so that an object freed too early fails its own test
            QgsProject.instance().clear()
            print(json.dumps(["\n".join(errors), result]), file=answers, flush=True)
            errors.clear()
    os._exit(0)


QTimer.singleShot(0, serve)
