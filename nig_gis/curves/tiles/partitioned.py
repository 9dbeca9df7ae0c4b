"""Smoothing a dask-geopandas frame without ever gathering it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import dask_geopandas
import numpy as np
import shapely
from dask.base import tokenize
from pyproj import CRS

from nig_gis.core.distances import Distance
from nig_gis.core.geometries import Geometries
from nig_gis.core.layers import as_frame, as_series, with_geometries
from nig_gis.curves.input.inputs import checked, extended, in_crs, note_repairs
from nig_gis.curves.input.options import Density, Options
from nig_gis.curves.input.paths import CARRY, LOCK, SMOOTH, BarePaths, Paths
from nig_gis.curves.input.setting import Setting
from nig_gis.curves.preparation.specks import nothing_left
from nig_gis.curves.result.figures import Figures
from nig_gis.curves.run.recipe import Recipe
from nig_gis.curves.tiles.dask_tasks import DaskRunner, gathered, kept, opaque
from nig_gis.curves.tiles.editing import Edit, edited
from nig_gis.curves.tiles.rounds import Schedule, assembled


@dataclass(frozen=True)
class Lazy:
    """Results that share one graph, so that computing them together does the work once."""

    frame: Any
    along: list[Any]
    rows: int
    dropped: int  # more rows, of which `min_area` left nothing
    figures: Any  # computes to `Figures`


class PartitionedCurves:
    """What `fit_curves` returns for a dask-geopandas frame. Its layers are lazy."""

    def __init__(self, layer: Any, options: Options) -> None:
        self._options, self._crs = options, layer.crs
        self._layers = [layer, *map(_partitioned, options.carried)]
        own, self._rows = self._read(layer, options.invalid, "")
        self._setting = Setting.of(partial(gathered, own), layer.crs, options.tolerance)
        self._edits, self._dropped = [None] * len(own), 0
        if options.clean is not None or options.min_area is not None:
            own = self._edit()
        chunks = [(paths, SMOOTH) for paths in own]
        for other in self._layers[1:]:
            chunks += [(each, CARRY) for each in self._read(other, "repair", _CARRIED)[0]]
        barriers = self._setting.barriers(options.lock_in(layer.crs))
        chunks.append((dask.delayed(_bare)(opaque(barriers)), LOCK))
        self._schedule = Schedule.of(DaskRunner(), chunks, self._setting.ruler)

    @property
    def tolerance(self) -> Distance:
        """The tolerance that is used: its `value`, and whether that is `on_ground` in metres."""
        return self._setting.ruler.tolerance

    def to_layer(
        self,
        *,
        deviation: float | str | None = None,
        spacing: float | str | None = None,
        precision: float | str | None = None,
    ) -> Any:
        """The smoothed frame, with the same partitions. The options are those of `Curves`."""
        return self.started(Density(deviation, spacing, precision)).frame

    @property
    def along(self) -> list[Any]:
        """The layers given as `along`, moved with the boundaries, as dask-geopandas frames."""
        return self.started(Density()).along

    def _read(self, layer: Any, invalid: str, where: str) -> tuple[list[Any], int]:
        """Each partition's paths, kept on the workers, and the number of rows."""
        read = dask.delayed(_read, nout=3)
        found = [read(part, self._crs, invalid) for part in layer.geometry.to_delayed()]
        found = kept([each for three in found for each in three])
        paths, (counts, repairs) = found[::3], dask.compute(found[1::3], found[2::3])
        note_repairs((label for labels in repairs for label in labels), where)
        return paths, sum(counts)

    def _edit(self) -> list[Any]:
        """Apply `clean` and `min_area`. Returns each partition's paths after that."""
        start = dask.delayed(_unedited)
        given = [start(part, self._crs) for part in self._layers[0].geometry.to_delayed()]
        self._edits = edited(given, self._setting, self._options)
        paths = kept([dask.delayed(_edited_paths)(edit) for edit in self._edits])
        self._dropped = sum(gathered(self._edits, lambda edit: int((~edit.kept).sum())))
        if not any(gathered(paths, lambda each: extended(each).any())):
            raise nothing_left(self._options.min_area)
        return paths

    def started(self, density: Density) -> Lazy:
        recipe = Recipe.of(self._setting, self._options).drawing(density, self._setting)
        runner = DaskRunner(tokenize(self._schedule.chunks, repr(recipe)))
        inboxes, turns = self._schedule.start(runner, recipe)
        frames, figures, waiting = [], [], iter(inboxes)
        for number, layer in enumerate(self._layers):
            restore = partial(_restored, recipe, CARRY if number else SMOOTH)
            edits = [None] * layer.npartitions if number else self._edits
            partitions = zip(layer.to_delayed(), edits, strict=True)
            calls = [(partition, edit, next(waiting)) for partition, edit in partitions]
            results = runner.start(restore, calls)
            parts = [result[0] for result in results]
            frames.append(dd.from_delayed(parts, layer._meta, layer.divisions, verify_meta=False))
            figures += [] if number else [result[1] for result in results]
        total = runner.start(_total, [(turns, *figures)])[0]
        return Lazy(frames[0], frames[1:], self._rows - self._dropped, self._dropped, total)


_CARRIED = " of a layer carried along"


def _partitioned(layer: Any) -> Any:
    if dask.is_dask_collection(layer):
        return layer
    return dask_geopandas.from_geopandas(as_frame(layer, "along"), npartitions=1, sort=False)


def _mended(layer: Any, crs: CRS | None, invalid: str) -> tuple[Geometries, list[Any]]:
    """The valid geometries in this CRS, and the labels of the rows that were not."""
    geometries = (
        in_crs(layer, crs, "along") if layer.crs != crs else np.asarray(as_series(layer).array)
    )
    if not shapely.get_num_coordinates(geometries).any():
        return geometries, []
    geometries, repairs = checked(geometries, crs, layer.index, invalid)
    return geometries, list(layer.index[list(repairs)])


def _bare(geometries: Geometries) -> BarePaths:
    return Paths.of(geometries).canonical().bare()


def _read(series: Any, crs: CRS | None, invalid: str) -> tuple[BarePaths, int, list[Any]]:
    geometries, repaired = _mended(series, crs, invalid)
    return _bare(geometries), len(series), repaired


def _unedited(series: Any, crs: CRS | None) -> Edit:
    return Edit(_mended(series, crs, "repair")[0], np.zeros(len(series), np.bool_))


def _edited_paths(edit: Edit) -> BarePaths:
    return _bare(edit.geometries[edit.kept])


def _restored(
    recipe: Recipe, role: int, partition: Any, edit: Edit | None, parcels: list[Any]
) -> tuple[Any, Figures]:
    ruler = recipe.ruler
    if edit is None:
        edit = _unedited(partition, ruler.crs)
    elif not edit.kept.all():
        partition = partition.take(edit.kept.nonzero()[0])
    paths = Paths.of(edit.geometries[edit.kept]).canonical()
    rows = assembled(recipe, role, paths, parcels)
    moved = with_geometries(partition, rows.geometries, ruler.crs)
    if (skipped := shapely.is_missing(rows.geometries)).any():
        given, new = (np.asarray(as_series(each).array) for each in (partition, moved))
        moved = with_geometries(partition, np.where(skipped, given, new))
    return moved, rows.figures(ruler)


def _total(turns: list[Figures], *partitions: Figures) -> Figures:
    return sum([*turns, *partitions], Figures())
