"""nig-gis in the QGIS Processing toolbox. The geometry is done by a child process, the engine."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .lifecycle import Plugin

    return Plugin(iface)
