"""The section on the QGIS plugin's smoothing preview."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs, peers
from benchmarks.measure import Settings, print_table

_VIEWS = {"all": 1.0, "a tenth": 0.1}


def preview(settings: Settings) -> None:
    """The preview's slider in a QGIS window of 1600 × 1000 pixels, with the engine warm.

    The slider goes to 2, 0.5, 4, 16 and 1 times the automatic tolerance, and the slowest move
    counts. A view that is new has to be read from the layer first.
    """
    script = Path(__file__).with_name("inside_qgis.py")
    layers = [settings.data / f"{name}.gpkg" for name in ("landcover", "buildings_geneva")]
    layers += [inputs.generated(name, 4, settings)[0] for name in ("coverage", "borders")]

    def rows() -> Iterator[list[str]]:
        with peers.qgis().desktop() as desktop:
            for path in layers:
                label = f"{path.stem}: {inputs.vertex_count(path):,} vertices"
                for view, share in _VIEWS.items():
                    times = desktop.call(script, "slider_times", path.resolve(), share)
                    yield [label, view, *(f"{seconds:.2f} s" for seconds in times)]

    columns = ["New view", "Move: first picture", "Move: all drawn", "Longest pause of QGIS"]
    print_table(["Layer", "Width in view", *columns], rows())
