"""The work of `nig-gis smooth` on one input."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from os.path import abspath
from pathlib import Path
from typing import Any

import click

from nig_gis.cli.commands.smooth import Fitting, Writing
from nig_gis.cli.commands.smoothing_reports import figures, note_repairs, write_feature_report
from nig_gis.cli.companions import joined, load_companion, split_layer
from nig_gis.cli.options import Reading
from nig_gis.cli.planning import Task, check_side_folder
from nig_gis.cli.plots import save_plot
from nig_gis.cli.results import Outcome
from nig_gis.core import progress
from nig_gis.files import formats
from nig_gis.files.access import check_output, store
from nig_gis.files.formats import STREAM, WRITABLE, split_name
from nig_gis.files.layer import Layer
from nig_gis.files.staging import refuse_existing, safe_name


@dataclass(frozen=True)
class Smoothing:
    """Smooths a task's input and writes everything that the options ask for."""

    reading: Reading
    fitting: Fitting
    writing: Writing

    def ending(self, source: Path) -> str:
        """The ending of an output in a folder: as asked, else as the input, else GeoPackage's."""
        if self.writing.format is not None:
            return WRITABLE[self.writing.format].endings[0]
        if formats.format_of(source) in WRITABLE.values():
            return split_name(source)[1]
        return ".parquet" if formats.is_partitioned(source) else ".gpkg"

    def outputs(self, task: Task) -> list[Path]:
        """Every file that the task writes, but for its picture."""
        extras = [*self._along_paths(task), *self._variant_paths(task)]
        extras += filter(None, [self._report_path(task), self._curves_path(task)])
        return [task.target, *extras]

    def with_absolute_paths(self) -> "Smoothing":
        """The same job for a cluster's workers, which have working folders of their own."""
        fitting, writing = self.fitting, self.writing
        return Smoothing(
            self.reading,
            replace(
                fitting, lock=(*map(abspath, fitting.lock),), along=(*map(abspath, fitting.along),)
            ),
            replace(
                writing,
                along_output=tuple(path.absolute() for path in writing.along_output),
                feature_report=writing.feature_report and writing.feature_report.absolute(),
                save_curves=writing.save_curves and writing.save_curves.absolute(),
            ),
        )

    def __call__(self, task: Task) -> Outcome:
        if formats.is_partitioned(task.source):
            from nig_gis.cli.commands.partitions import smooth_partitions

            return smooth_partitions(self, task)
        if task.scheduler is not None:
            from nig_gis.cli.cluster import run_one_on_cluster

            return run_one_on_cluster(self, task)
        self._check_outputs(task)
        layer = self.reading.load(task.source)
        along = [load_companion(name, self.reading) for name in self.fitting.along]
        curves = self._fit(layer, along)
        smoothed = replace(layer, geometries=curves.geometries(**self.density))
        note_repairs(curves, layer)
        self._write_extras(task, curves, layer, along)
        name, outcome = (
            self._layer_name(task, layer),
            Outcome(curves.summary(), figures(curves, layer)),
        )
        del curves  # The network is far larger than the layer, and writing needs room too.
        store(
            smoothed, task.target, format=self.writing.format, name=name, overwrite=task.overwrite
        )
        return outcome

    @property
    def density(self) -> dict[str, Any]:
        """The options of `Curves.to_layer`."""
        return {"deviation": self.writing.deviation, "spacing": self.writing.spacing}

    def options(self, crs: Any) -> dict[str, Any]:
        """The options of `fit_curves` for a layer in this CRS, but for `along`."""
        locks = [load_companion(name, self.reading) for name in self.fitting.lock]
        options = vars(self.fitting) | {"lock": joined(locks, crs) if locks else None}
        del options["along"]
        return options

    def _fit(self, layer: Layer, along: list[Layer]) -> Any:
        from nig_gis.curves import api

        options = self.options(layer.crs)
        options["along"] = [joined([each], each.crs) for each in along]
        if self.writing.save_curves is None:
            return api.smooth_geometries(
                layer.geometries, layer.crs, labels=layer.labels, **options
            )
        # Saved curves carry their attributes.
        from nig_gis.files.frames import to_frame

        return api.fit_curves(to_frame(layer), **options)

    def _check_outputs(self, task: Task) -> None:
        check_output(task.target, self.writing.format, self._asked_name(task), task.overwrite)
        for path in self._along_paths(task):
            formats.output_format(path, self._format_for(path))
        for path in self.outputs(task)[1:]:
            refuse_existing(path, task.overwrite or task.resume)

    def _asked_name(self, task: Task) -> str | None:
        """A layer that was picked by name keeps that name."""
        is_band = formats.format_of(task.source) is formats.RASTER
        return self.writing.output_layer or (None if is_band else self.reading.layer)

    def _layer_name(self, task: Task, layer: Layer) -> str | None:
        in_place = layer.name and task.target.exists() and task.target.samefile(task.source)
        return self._asked_name(task) or (layer.name if in_place else None)

    def _write_extras(self, task: Task, curves: Any, layer: Layer, along: list[Layer]) -> None:
        def write_moved(original: Layer, geometries: Any, path: Path) -> None:
            moved = replace(original, geometries=geometries)
            store(moved, path, format=self._format_for(path), overwrite=task.overwrite)

        def write_along(number: int, path: Path) -> None:
            write_moved(along[number], curves.along[number].to_numpy(), path)

        def write_variant(number: int, path: Path) -> None:
            asked = self.writing
            variant = curves.perturb(
                asked.sigma, correlation_length=asked.correlation_length, seed=asked.seed + number
            )
            write_moved(layer, variant.geometries(**self.density), path)

        writers: dict[Path | None, Callable[[Path], None]] = {
            **{path: partial(write_variant, n) for n, path in enumerate(self._variant_paths(task))},
            **{path: partial(write_along, n) for n, path in enumerate(self._along_paths(task))},
            self._report_path(task): partial(
                write_feature_report, curves, layer, overwrite=task.overwrite
            ),
            self._curves_path(task): partial(curves.save, overwrite=task.overwrite),
            task.plot: partial(save_plot, curves.plot, overwrite=task.overwrite),
        }
        waiting = [path for path in writers if path and not (task.resume and path.exists())]
        if waiting:
            with progress.task("Writing", len(waiting)) as advance:
                for path in waiting:
                    writers[path](path)
                    advance(1)

    def _format_for(self, path: Path) -> str | None:
        """--format holds for another output only if that one's ending tells none."""
        return self.writing.format if formats.format_of(path) is None else None

    def _along_paths(self, task: Task) -> list[Path]:
        given, inputs = self.writing.along_output, self.fitting.along
        if not given:
            names = [layer or split_name(path)[0] for path, layer in map(split_layer, inputs)]
            return [_beside(task.target, safe_name(name), "--along") for name in names]
        if len(given) != len(inputs):
            raise click.UsageError("Give one --along-output for each --along, or none.")
        return [_side(task, "--along-output", path, split_name(task.target)[1]) for path in given]

    def _variant_paths(self, task: Task) -> list[Path]:
        count = self.writing.variants
        numbers = [f"{number + 1:0{len(str(count))}}" for number in range(count)]
        return [_beside(task.target, f"variant_{number}", "--variants") for number in numbers]

    def _report_path(self, task: Task) -> Path | None:
        given = self.writing.feature_report
        return given and _side(task, "--feature-report", given, ".csv")

    def _curves_path(self, task: Task) -> Path | None:
        given = self.writing.save_curves
        return given and _side(task, "--save-curves", given, ".npz")


def _side(task: Task, option: str, given: Path, ending: str) -> Path:
    check_side_folder(option, given, task)
    return task.side_output(given, ending)


def _beside(target: Path, suffix: str, option: str) -> Path:
    if target == STREAM:
        raise click.UsageError(f"{option} writes files beside the output: name one with -o.")
    stem, ending = split_name(target)
    return target.with_name(f"{stem}_{suffix}{ending}")
