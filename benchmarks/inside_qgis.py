"""The part of the `qgis` section that runs inside the QGIS desktop."""

import timeit

from qgis import processing


def best_time(job: str, source: str, repeat: int) -> float:
    """Seconds from starting a tool, with the dialog's default outputs, to their being loaded."""
    from driving import default_outputs

    def run() -> None:
        tool = f"nig_gis:{job}"
        processing.runAndLoadResults(tool, {"INPUT": source, **default_outputs(tool)})

    return min(timeit.repeat(run, number=1, repeat=repeat))
