"""Smoothing a dask-geopandas frame without ever gathering it.

Rows are regrouped into compact tiles. Each tile takes one turn, in which it smooths those borders
of its rows that are still raw, with the rows around it present and otherwise locked. A turn is an
ordinary fit, so it leaves a layer that keeps every promise; tiles that share no rows run at once.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import dask
import dask.dataframe as dd
import geopandas as gpd
import numpy as np
import pyarrow as pa
import shapely
from pyproj import CRS

from nig_gis.core import progress
from nig_gis.core.arrays import Floats
from nig_gis.core.distances import Distance, degrees_per_unit, in_degrees
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries, is_valid
from nig_gis.core.layers import as_series, with_geometries
from nig_gis.curves.api import smooth_geometries
from nig_gis.curves.dask.overview import Overview
from nig_gis.curves.dask.tiling import Concern, Tiling, turn_order
from nig_gis.curves.graph.areas import ring_areas, row_areas
from nig_gis.curves.input.inputs import checked, note_repairs
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.result.figures import Figures
from nig_gis.curves.run.problem import Portion
from nig_gis.rings.fit import require_network


@dataclass(frozen=True)
class Partitioned:
    """A lazy result. `figures` computes to its `Figures`."""

    frame: Any
    rows: int
    tolerance: Distance
    figures: Any


def smooth_partitions(
    layer: Any,
    *,
    tolerance: float | str | None = None,
    along: Any = (),
    lock: Any = None,
    invalid: str = "repair",
    deviation: float | str | None = None,
    spacing: float | str | None = None,
    precision: float | str | None = None,
    **options: Any,
) -> Partitioned:
    """Plan the work, which reads the layer three times, and return its lazy result."""
    if along is not None and len(along):
        raise InputError("along is not available for a partitioned layer: compute the layer first.")
    for name in ("min_area", "clean"):
        if options.get(name) is not None:
            raise InputError(f"{name} is not available for a partitioned layer: gather it first.")
    require_network(options.get("network", "outline"))
    crs = layer.crs
    partitions = layer.to_delayed()
    mended = [dask.delayed(_mended)(part, crs, invalid) for part in layer.geometry.to_delayed()]
    shapes = [each[0] for each in mended]
    overview = Overview.of(shapes, crs, tolerance)
    tiling = overview.tiling
    footprints, covers, repairs = dask.compute(
        dask.delayed(reduce)(add, [dask.delayed(tiling.footprints)(part) for part in shapes]),
        [dask.delayed(overview.covers)(part) for part in shapes],
        [each[1] for each in mended],
    )
    note_repairs(label for labels in repairs for label in labels)
    surroundings = dask.delayed(tiling.surroundings(footprints), traverse=False)
    bundles = [
        dask.delayed(_bundles)(part, number, tiling, surroundings)
        for number, part in enumerate(shapes)
    ]
    (found,) = dask.compute([dask.delayed(list)(bundle) for bundle in bundles])

    pieces: dict[Concern, list[Any]] = defaultdict(list)
    for bundle, concerns in zip(bundles, found, strict=True):
        for concern in concerns:
            pieces[concern].append(bundle[concern])
    state = {concern: dask.delayed(pa.concat_tables)(tables) for concern, tables in pieces.items()}
    used = overview.tolerance
    options |= {
        "tolerance": f"{used.value!r}m" if used.on_ground else used.value,
        "lock": None if lock is None else as_series(lock, "lock"),
    }
    turn = _Turn(
        overview,
        overview.frame(covers),
        options,
        {"deviation": deviation, "spacing": spacing, "precision": precision},
    )
    figures = _take_turns(state, dask.delayed(turn, traverse=False))

    results = []
    for number, (partition, concerns) in enumerate(zip(partitions, found, strict=True)):
        tables = [dask.delayed(_from_partition)(state[concern], number) for concern in concerns]
        results.append(dask.delayed(_restored)(partition, tables))
    frame = dd.from_delayed(
        [result[0] for result in results],
        meta=layer._meta,
        divisions=layer.divisions,
        verify_meta=False,
    )
    total = dask.delayed(reduce)(add, [*figures, *(result[1] for result in results)])
    return Partitioned(frame, overview.rows, used, total)


@dataclass(frozen=True)
class _Turn:
    overview: Overview
    frame: Any
    options: dict[str, Any]
    density: dict[str, Any]

    def take(
        self, tables: list[pa.Table], due: list[bool], done: list[bool], turns: int
    ) -> tuple[list[pa.Table], Figures]:
        """The tables with their due borders smoothed, and the turn's figures."""
        sizes = [len(table) for table in tables]
        geometries = np.concatenate([_geometries(table) for table in tables])
        is_due = np.repeat(due, sizes)
        if not (shapely.length(geometries[is_due]) > 0).any():
            return tables, Figures()
        portion = Portion(self.overview.survey, self.frame, is_due, np.repeat(done, sizes), turns)
        with progress.listening(lambda label, fraction: None):
            curves = smooth_geometries(
                geometries, self.overview.crs, portion=portion, **self.options
            )
        curves = curves._exported(**self.density)
        moved = np.split(curves.geometries(), np.cumsum(sizes)[:-1])
        return [
            table.set_column(2, "wkb", _wkb(new)) for table, new in zip(tables, moved, strict=True)
        ], replace(curves._figures, area_change=0.0)


def _take_turns(state: dict[Concern, Any], turn: Any) -> list[Any]:
    """Replace each group of rows by its smoothed form, lazily, and return each turn's figures."""
    finished: set[int] = set()
    figures = []
    for tile in turn_order(list(state)):
        concerns = [concern for concern in state if tile in concern]
        due, done = [c[0] == tile for c in concerns], [c[0] in finished for c in concerns]
        result = turn.take(
            [state[concern] for concern in concerns], due, done, max(map(len, concerns))
        )
        tables = result[0]
        state.update({concern: tables[at] for at, concern in enumerate(concerns)})
        figures.append(result[1])
        finished.add(tile)
    return figures


def _mended(series: gpd.GeoSeries, crs: CRS | None, invalid: str) -> tuple[Geometries, list[Any]]:
    """The valid geometries, and the labels of the rows that were not."""
    geometries = np.asarray(series.array)
    if not shapely.get_num_coordinates(geometries).any():
        return geometries, []
    geometries, repairs = checked(geometries, crs, series.index, invalid)
    return geometries, list(series.index[list(repairs)])


def _wkb(geometries: Geometries) -> pa.Array:
    """Rows travel as Arrow tables, whose size Dask can measure, and so spill in time."""
    return pa.array(shapely.to_wkb(geometries, flavor="iso"), pa.large_binary())


def _geometries(table: pa.Table) -> Geometries:
    return shapely.from_wkb(table["wkb"].to_numpy())


def _bundles(
    geometries: Geometries, partition: int, tiling: Tiling, surroundings: Any
) -> dict[Concern, pa.Table]:
    return {
        concern: pa.table(
            {"partition": np.full(len(rows), partition), "row": rows, "wkb": _wkb(geometries[rows])}
        )
        for concern, rows in tiling.concerns(geometries, surroundings).items()
    }


def _from_partition(table: pa.Table, partition: int) -> pa.Table:
    return table.filter(table["partition"].to_numpy() == partition)


def _restored(partition: Any, tables: list[pa.Table]) -> tuple[Any, Figures]:
    """The partition with its new geometries, and the largest change in a valid row's area."""
    before = np.asarray(as_series(partition).array)
    after = before.copy()
    for table in tables:
        after[table["row"].to_numpy()] = _geometries(table)
    sound = is_valid(before) & (shapely.area(before) > 0)
    old, new = (_areas(each[sound], partition.crs) for each in (before, after))
    change = float(np.abs(new / old - 1).max(initial=0))
    return with_geometries(partition, after), Figures(area_change=change)


def _areas(polygons: Geometries, crs: CRS | None) -> Floats:
    """Their areas; for degrees, in proportion to those on the ground."""
    if not in_degrees(crs) or not len(polygons):
        return shapely.area(polygons)
    paths, globe = Paths.of(polygons), 1j * np.radians(degrees_per_unit(crs))
    return row_areas(paths, ring_areas(paths.points, paths.bounds, globe))
