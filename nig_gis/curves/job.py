"""A layer in this process: smoothed whole if small or if its curves are wanted, else in tiles."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core import progress
from nig_gis.core.arrays import Ints, bounds_from
from nig_gis.core.caching import cached_property
from nig_gis.core.distances import Distance
from nig_gis.core.geometries import Geometries
from nig_gis.core.kernels import thread_map
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.input import limits
from nig_gis.curves.input.inputs import Inputs, Tracing, carried_rows, roles_of
from nig_gis.curves.input.options import Density, Options
from nig_gis.curves.input.paths import CARRY, LOCK, SMOOTH, Paths
from nig_gis.curves.input.setting import Setting
from nig_gis.curves.preparation.prepared import Prepared, chunks_of
from nig_gis.curves.result.figures import Figures
from nig_gis.curves.result.fitted import UnfitError
from nig_gis.curves.result.model import Curves
from nig_gis.curves.result.rows import Rows
from nig_gis.curves.result.smoothed import Smoothed
from nig_gis.curves.run.fit import STEPS
from nig_gis.curves.run.recipe import Recipe
from nig_gis.curves.tiles import tiling
from nig_gis.curves.tiles.rounds import Schedule, assembled
from nig_gis.curves.tiles.threads import Threads, opened


@dataclass(frozen=True)
class Job:
    inputs: Inputs
    chunks: list[tuple[Paths, int]]  # with their rows' role: the layer's, those carried, the locks
    setting: Setting
    recipe: Recipe

    @classmethod
    def of(
        cls,
        geometries: Geometries,
        crs: CRS | None,
        labels: Any,
        layer: Any,
        tracing: Tracing | None,
        options: Options,
    ) -> "Job":
        """`labels` names the rows in messages, and `layer` is what the result is a copy of."""
        given = Prepared.of(geometries, crs, labels, options.invalid, options.tolerance, tracing)
        lock = options.lock_in(crs)
        if options.clean is not None:
            given = given.cleaned(options.clean, lock)
        if options.min_area is not None:
            kinds = tracing.kinds if tracing else None
            given = given.sifted(options.min_area, options.keep_rows, kinds, lock)
        along = _snapshots(options.carried)
        carried = [carried_rows(each, crs) for each in along]
        chunks = [(paths, SMOOTH) for paths in given.chunks]
        chunks += [(paths, CARRY) for _, mended in carried for paths in chunks_of(mended)]
        if len(barriers := given.setting.barriers(lock)):
            chunks += [(paths, LOCK) for paths in chunks_of(barriers)]
        limits.check_vertices(sum(len(paths.points) for paths, _ in chunks))
        inputs = _inputs(given, layer, labels, along, [rows for rows, _ in carried])
        return cls(inputs, chunks, given.setting, Recipe.of(given.setting, options))

    def curves(self) -> Curves:
        with progress.task("Smoothing", STEPS + 1) as advance:
            paths = self.chunks[0][0]
            if len(self.chunks) > 1:
                paths = Paths.of(
                    np.hstack([each.geometries for each, _ in self.chunks])
                ).canonical()
            by_row = np.hstack([np.full(len(each.geometries), role) for each, role in self.chunks])
            recipe, roles = self.recipe, roles_of(paths, by_row[paths.row])
            subject = Subject.of(paths, roles, recipe.ruler, recipe.area_error)
            self._check_length(subject.lengths.sum())
            advance(1)
            return Curves(self.inputs, paths, recipe.fit(subject, advance))

    @property
    def tolerance(self) -> Distance:
        """The one that was asked for, or else the layer's default."""
        return self.setting.ruler.tolerance

    @cached_property
    def is_tiled(self) -> bool:
        """Whether `smoothed` works in tiles."""
        if 2 * sum(len(paths.points) for paths, _ in self.chunks) > tiling.CAPACITY:
            return True  # no point has a smaller load than two
        by_chunk = (tiling.loads(*each, self.setting.ruler) for each in self.chunks)
        return sum(load.sum() for loads in by_chunk for _, load in loads) > tiling.CAPACITY

    def hollowed(self) -> "Job":
        """A tiled job without its input's geometries, for a caller that lets go of them too.

        Its result has the new geometries and the report, but no layer to copy and no picture.
        """
        rows = [paths.geometries for paths, role in self.chunks if role != LOCK]
        inputs = self.inputs.hollowed(shapely.is_missing(np.concatenate(rows)))
        chunks = [(paths.hollowed(), role) for paths, role in self.chunks]
        return replace(self, inputs=inputs, chunks=chunks)

    def smoothed(self, density: Density) -> Smoothed:
        ruler = self.setting.ruler
        if not self.is_tiled:
            self.recipe.drawing(density, self.setting)  # bad options are refused before the work
            return self.curves()._exported(density)
        length = sum(thread_map(self._length_of, [paths for paths, _ in self.chunks]))
        self._check_length(length)
        recipe = self.recipe.drawing(density, self.setting, length)
        schedule = Schedule.of(Threads(), self.chunks, ruler)
        with progress.task("Smoothing", schedule.load) as advance:
            with suppress(UnfitError):
                return self._in_tiles(schedule, recipe, advance)
            # A seam cannot undo what tiles drew. One process, unlike Dask, can do without seams.
            return self._in_tiles(schedule.as_one_tile(), recipe, advance)

    def _in_tiles(
        self, schedule: Schedule, recipe: Recipe, advance: Callable[[float], None]
    ) -> Smoothed:
        runner = Threads(advance)
        inboxes, figures = schedule.start(runner, recipe)
        calls = [
            (role, paths, inbox)
            for (paths, role), inbox in zip(self.chunks, inboxes, strict=True)
            if role != LOCK
        ]
        rows = Rows.together(runner.start(partial(assembled, recipe), calls))
        total = sum(opened(figures), Figures())
        return Smoothed(self.inputs, recipe.ruler, recipe.network, lambda: rows, lambda: total)

    def _length_of(self, paths: Paths) -> float:
        ruler = self.setting.ruler
        return ruler.lengths_of(ruler.to_working(paths.points), paths.bounds).sum()

    def _check_length(self, length: float) -> None:
        ruler = self.setting.ruler
        limits.check_tolerance(ruler.tolerance.value, ruler.unit_name, length, self.setting.extent)


def _snapshots(along: list[Any]) -> list[Any]:
    if not along:  # pandas is slow to import
        return []
    from nig_gis.core.layers import snapshot

    return [snapshot(each, "along") for each in along]


def _inputs(
    given: Prepared, layer: Any, labels: Any, along: list[Any], carried: list[Geometries]
) -> Inputs:
    dropped = len(labels) - len(given.geometries)
    if given.kept is not None:
        layer, labels = _rows_of(layer, given.kept), _rows_of(labels, given.kept)
    rows = [given.geometries, *carried]
    bounds = bounds_from(np.array([len(each) for each in rows]))
    return Inputs(
        (layer, *along),
        np.concatenate(rows),
        bounds,
        labels,
        given.repairs,
        given.setting.survey.cell,
        dropped,
        given.kept,
    )


def _rows_of(rows: Any, positions: Ints) -> Any:
    if hasattr(rows, "take"):
        return rows.take(positions)
    return (tuple if isinstance(rows, tuple) else list)(rows[at] for at in positions.tolist())
