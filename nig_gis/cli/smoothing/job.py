"""The work of `nig-gis smooth` on one input."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from nig_gis.cli.companions import absolute_name, joined, load_companion
from nig_gis.cli.planning import Task
from nig_gis.cli.plots import save_plot
from nig_gis.cli.results import Outcome
from nig_gis.cli.smoothing.left_out import LeftOut
from nig_gis.cli.smoothing.rasters import load_input
from nig_gis.cli.smoothing.reports import (
    figures,
    note_repairs,
    write_feature_report,
)
from nig_gis.cli.smoothing.request import Request
from nig_gis.core import progress
from nig_gis.core.memory import return_freed_memory
from nig_gis.files import formats
from nig_gis.files.access import store
from nig_gis.files.layer import Layer
from nig_gis.files.sources import is_same_file


class Smoothing(Request):
    """Smooths a task's input and writes everything that the options ask for."""

    def with_absolute_paths(self) -> "Smoothing":
        """The same job for a cluster's workers, which have working folders of their own."""
        fitting, writing = self.fitting, self.writing
        return Smoothing(
            self.reading,
            replace(
                fitting,
                lock=(*map(absolute_name, fitting.lock),),
                along=(*map(absolute_name, fitting.along),),
            ),
            replace(
                writing,
                along_output=tuple(path.absolute() for path in writing.along_output),
                feature_report=writing.feature_report and writing.feature_report.absolute(),
                save_curves=writing.save_curves and writing.save_curves.absolute(),
            ),
            self.vectorizing,
            tuple(path.absolute() for path in self.tiles),
        )

    def __call__(self, task: Task) -> Outcome:
        if formats.is_partitioned(task.source):
            from nig_gis.cli.smoothing.partitions import smooth_partitions

            return smooth_partitions(self, task)
        if task.scheduler is not None:
            from nig_gis.cli.cluster import run_one_on_cluster

            return run_one_on_cluster(self, task)
        layer, tracing = load_input(
            task.source,
            self.tiles,
            self.reading,
            self.vectorizing,
            alone=task.alone,
            with_neighbours=self.fitting.lock_neighbours,
        )
        along = [load_companion(name, self.reading) for name in self.fitting.along]
        options = self.options(layer.crs, LeftOut.of(layer, is_traced=tracing is not None))
        options["tracing"] = tracing
        self._check_outputs(task, layer, along)
        if task.alone or shapely.get_num_coordinates(layer.geometries).any():
            smoothed, outcome = self._smooth(task, layer, along, options)
        else:
            smoothed, outcome = layer, Outcome.empty()
        store(smoothed, task.target, **self._main(task, layer), precision=self.writing.precision)
        return outcome

    def _smooth(
        self, task: Task, layer: Layer, along: list[Layer], options: dict[str, Any]
    ) -> tuple[Layer, Outcome]:
        """Write the side outputs, and let go of the network, which is far larger than the layer."""
        curves = self._fit(task, layer, along, options)
        if curves._inputs.kept is not None:
            from nig_gis.files.filters import take_rows

            layer = take_rows(layer, curves._inputs.kept.tolist())
        note_repairs(curves, layer)
        self._write_extras(task, curves, layer, along)
        outcome = Outcome(curves.summary(), figures(curves, layer))
        return replace(layer, geometries=curves.geometries()), outcome

    def _fit(self, task: Task, layer: Layer, along: list[Layer], options: dict[str, Any]) -> Any:
        from nig_gis.curves import api
        from nig_gis.curves.input.options import Density

        options = options | {"along": [joined([each], each.crs) for each in along]}
        if self.writing.save_curves is not None:  # Saved curves carry their attributes.
            from nig_gis.files.frames import to_frame

            options["layer"] = to_frame(layer)
        job = api.job_of(layer.geometries, layer.crs, labels=layer.labels, **options)
        if self.writing.save_curves is not None or self.writing.variants:
            return job.curves()._exported(Density(**self.density))
        # A picture shows the input, and a layer that is replaced in place is compared with it.
        if job.is_tiled and task.plot is None and not is_same_file(task.target, task.source):
            job, layer.geometries = job.hollowed(), np.full(len(layer.geometries), None)
            return_freed_memory()
        return job.smoothed(Density(**self.density))

    def _write_extras(self, task: Task, curves: Any, layer: Layer, along: list[Layer]) -> None:
        def write_along(number: int, _: Path) -> None:
            self.write_along(task, number, along[number], curves.along[number])

        def write_variant(number: int, path: Path) -> None:
            asked = self.writing
            variant = curves.perturb(
                asked.sigma, correlation_length=asked.correlation_length, seed=asked.seed + number
            )
            self._write(task, replace(layer, geometries=variant.geometries(**self.density)), path)

        def draw(ax: Any) -> None:
            from nig_gis.curves.result.picture import draw_curves

            is_raster = layer.format is formats.RASTER
            draw_curves(curves, ax, layer.attributes.to_pydict() if is_raster else None)

        writers: dict[Path | None, Callable[[Path], None]] = {
            **{path: partial(write_variant, n) for n, path in enumerate(self._variant_paths(task))},
            **{path: partial(write_along, n) for n, path in enumerate(self._along_paths(task))},
            self._report_path(task): partial(
                write_feature_report, curves, layer, overwrite=task.overwrite
            ),
            self._curves_path(task): lambda path: curves.save(path, overwrite=task.overwrite),
            task.plot: partial(save_plot, draw, overwrite=task.overwrite),
        }
        waiting = [path for path in writers if path and not (task.resume and path.exists())]
        if waiting:
            with progress.task("Writing", len(waiting)) as advance:
                for path in waiting:
                    writers[path](path)
                    advance(1)
