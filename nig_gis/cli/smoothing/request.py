"""What `nig-gis smooth` was asked for."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from nig_gis.cli.companions import joined, load_companion, split_layer
from nig_gis.cli.options import Reading
from nig_gis.cli.planning import Task, check_side_folder
from nig_gis.cli.smoothing.left_out import LeftOut
from nig_gis.cli.smoothing.settings import Fitting, Vectorizing, Writing
from nig_gis.files import formats
from nig_gis.files.access import check_output, store
from nig_gis.files.formats import STREAM, WRITABLE, split_name
from nig_gis.files.layer import Layer
from nig_gis.files.staging import refuse_existing, safe_name


@dataclass(frozen=True)
class Request:
    """What the options ask of each task, and the files that it writes."""

    reading: Reading
    fitting: Fitting
    writing: Writing
    vectorizing: Vectorizing
    tiles: tuple[Path, ...] = ()  # of a mosaic, which the task's source stands for

    def ending(self, source: Path) -> str:
        """The ending of an output in a folder: as asked, else as the input, else GeoPackage's."""
        if self.writing.format is not None:
            return WRITABLE[self.writing.format].endings[0]
        if formats.format_of(source) in WRITABLE.values():
            return split_name(source)[1]
        if formats.json_format_of(source):
            return source.with_suffix("").suffix  # without the .gz
        return ".parquet" if formats.is_partitioned(source) else ".gpkg"

    def outputs(self, task: Task) -> list[Path]:
        """Every file that the task writes, but for its picture."""
        extras = [*self._along_paths(task), *self._variant_paths(task)]
        extras += filter(None, [self._report_path(task), self._curves_path(task)])
        return [task.target, *extras]

    @property
    def density(self) -> dict[str, Any]:
        """The options of `Curves.to_layer`."""
        return {name: getattr(self.writing, name) for name in ("deviation", "spacing", "precision")}

    def options(self, crs: Any, left_out: LeftOut | None) -> dict[str, Any]:
        """The options of `fit_curves`, but for `along`, for a layer with these in its file."""
        locks = [load_companion(name, self.reading) for name in self.fitting.lock]
        locks += left_out.locks(crs) if left_out else []
        options = vars(self.fitting) | {"lock": joined(locks, crs) if locks else None}
        del options["along"], options["lock_neighbours"]
        return options

    def _check_outputs(self, task: Task, layer: Layer, along: list[Layer]) -> None:
        may_drop_rows = self.fitting.min_area is not None and not self.fitting.keep_rows
        check_output(task.target, **self._main(task, layer), may_drop_rows=may_drop_rows)
        self.check_extras(task, along)

    def check_extras(self, task: Task, along: list[Layer]) -> None:
        may_exist = task.overwrite or task.resume
        originals = dict(zip(self._along_paths(task), along, strict=True))
        for path in [*originals, *self._variant_paths(task)]:
            format, original = self._format_for(path), originals.get(path)
            check_output(path, format=format, overwrite=may_exist, original=original)
        for path in filter(None, [self._report_path(task), self._curves_path(task), task.plot]):
            refuse_existing(path, may_exist)

    def write_along(self, task: Task, number: int, layer: Layer, moved: Any) -> None:
        """Write a layer that was carried along, with its `moved` GeoSeries."""
        path = self._along_paths(task)[number]
        if not (task.resume and path.exists()):
            self._write(task, replace(layer, geometries=moved.to_numpy()), path, layer)

    def _write(self, task: Task, moved: Layer, path: Path, original: Layer | None = None) -> None:
        store(
            moved,
            path,
            format=self._format_for(path),
            overwrite=task.overwrite,
            original=original,
            precision=self.writing.precision,
        )

    def _main(self, task: Task, layer: Layer) -> dict[str, Any]:
        """How the smoothed layer is stored. One that was picked by name keeps that name."""
        picked = None if layer.format is formats.RASTER else self.reading.layer
        return {
            "format": self.writing.format,
            "name": self.writing.output_layer or picked,
            "overwrite": task.overwrite,
            "original": layer,
        }

    def _format_for(self, path: Path) -> str | None:
        """--format holds for another output only if that one's ending tells none, or may be it."""
        asked = self.writing.format
        is_open = formats.format_of(path) is None or formats.may_be_topojson(path, asked)
        return asked if is_open else None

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
