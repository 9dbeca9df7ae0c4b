"""Rounds of tiles: what each task is sent, whichever runner does the tasks.

The tiles of a round are independent. Each leaves a seam along its rim, and the next round's tiles,
whose lines lie elsewhere, draw the seams. Every task returns parcels by address.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from nig_gis.core.arrays import Floats, Points, as_xy, opens_edge, sizes_of
from nig_gis.curves.graph.areas import AREA_ERROR, AREA_PROMISE, ring_areas
from nig_gis.curves.graph.shifts import shifts
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.graph.window import Window
from nig_gis.curves.input.inputs import roles_of
from nig_gis.curves.input.paths import SMOOTH, BarePaths, Paths
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.result.fitted import refusal
from nig_gis.curves.result.rows import Rows
from nig_gis.curves.run.recipe import Recipe
from nig_gis.curves.tiles.fragments import Fragments, Pieces
from nig_gis.curves.tiles.tiling import Census, Tiling, overlapping, tilings
from nig_gis.curves.tiles.turn import take_turn, waiting

Outbox = dict[Hashable, Any]

_BRIDGES = -1  # in place of a tile, for the edges that run from one into another
_SHORT_BRIDGE = 2.0  # tolerances: it lies well within the hem
_EVERYWHERE = np.array([-np.inf, -np.inf, np.inf, np.inf])


@dataclass(frozen=True)
class Inbox:
    """Stands for the list of parcels that these tasks' outboxes hold under an address."""

    tasks: list[Any]
    address: Hashable


class Runner(Protocol):
    def start(
        self, function: Callable[..., Any], calls: list[tuple], loads: Sequence[int] = ()
    ) -> list[Any]:
        """A task for each tuple of arguments, which may hold other tasks and inboxes.

        `loads` are those of tiles, by which progress is counted.
        """

    def results(self, tasks: list[Any]) -> list[Any]: ...


@dataclass(frozen=True)
class Schedule:
    chunks: list[tuple[Any, int]]  # a task for each one's paths, and its rows' role
    boxes: Floats  # round each
    tilings: list[Tiling]

    @classmethod
    def of(cls, runner: Runner, chunks: list[tuple[Any, int]], ruler: Ruler) -> "Schedule":
        tasks = runner.start(partial(Census.of, ruler=ruler), list(chunks))
        censuses = runner.results(tasks)
        boxes = np.array([census.box(ruler) for census in censuses])
        return cls(chunks, boxes, tilings(Census.total(censuses), ruler))

    def as_one_tile(self) -> "Schedule":
        whole = replace(self.tilings[-1], loads=self.tilings[0].loads.sum(keepdims=True))
        return replace(self, tilings=[whole])

    @property
    def load(self) -> int:
        return sum(int(tiling.loads.sum()) for tiling in self.tilings)

    def start(self, runner: Runner, recipe: Recipe) -> tuple[list[Inbox], Inbox]:
        """Start every round. Returns the inboxes of each chunk's pieces, and of the figures."""
        calls: list[tuple] = [(number, *chunk) for number, chunk in enumerate(self.chunks)]
        tasks = runner.start(partial(_deal, recipe, self.tilings[0]), calls)
        boxes, turns, tiles = self.boxes, list[Any](), list[Floats]()
        for number, tiling in enumerate(self.tilings):
            later = self.tilings[number + 1] if number + 1 < len(self.tilings) else None
            bridges = []
            if later:
                bridge = partial(_bridge, recipe.ruler, number, tiling, later)
                bridges = runner.start(bridge, [(Inbox(tasks, (number, _BRIDGES)),)])
            calls = [
                (
                    box,
                    Inbox([tasks[at] for at in overlapping(boxes, box)], (number, tile)),
                    Inbox(bridges, ("bridges", tile)),
                )
                for tile, box in enumerate(tiling.boxes)
            ]
            tasks = runner.start(
                partial(_turn, recipe, number, later), calls, tiling.loads.tolist()
            )
            turns, tiles = turns + tasks, [*tiles, *tiling.boxes]
            tasks, boxes = tasks + bridges, np.vstack([tiling.boxes, _EVERYWHERE])
        inboxes = [
            Inbox([turns[at] for at in overlapping(np.array(tiles), box)], ("rows", number))
            for number, box in enumerate(self.boxes)
        ]
        return inboxes, Inbox(turns, "figures")


def assembled(recipe: Recipe, role: int, paths: Paths, parcels: list[Pieces]) -> Rows:
    """A chunk's rows, from all the pieces of its paths."""
    if not parcels:
        return Rows.unchanged(paths.geometries)
    ruler = recipe.ruler
    drawn, smoothed = Pieces.joined(parcels), roles_of(paths, role) == SMOOTH
    before, after = ((ruler.to_working(each.points), each.bounds) for each in (paths, drawn))
    areas, is_known = ring_areas(*after, ruler.globe), drawn.shift < np.inf
    wrong = np.abs(areas - drawn.area) > AREA_PROMISE / AREA_ERROR * drawn.allowance
    if recipe.step is None and wrong.any():
        raise refusal(paths.points[paths.bounds[wrong.argmax()]])
    measured = shifts(before, after, smoothed & ~is_known, ruler, np.inf)[0]
    del before, after  # one polygon may have millions of vertices
    return Rows.of(
        paths,
        paths.rebuilt(drawn.points, drawn.bounds, drawn.ordinates),
        smoothed,
        shifts=np.where(is_known, drawn.shift, measured),
        areas=(drawn.area, areas),
        lengths=drawn.length,
        unsmoothed=drawn.unsmoothed,
        own_networks=drawn.has_own_network,
    )


def _deal(recipe: Recipe, tiling: Tiling, chunk: int, paths: BarePaths, role: int) -> Outbox:
    if not len(paths.row):
        return {}
    subject = Subject.of(paths, roles_of(paths, role), recipe.ruler, recipe.area_error)
    return _by_tile(Fragments.of(subject, chunk), recipe.ruler, 0, tiling)


def _by_tile(fragments: Fragments, ruler: Ruler, number: int, tiling: Tiling) -> Outbox:
    tiles = tiling.tiles_of(ruler.to_working(fragments.points))
    tiles[:-1][tiles[:-1] != tiles[1:]] = _BRIDGES
    return {(number, tile): hand for tile, hand in fragments.dealt(tiles).items()}


def _bridge(
    ruler: Ruler, number: int, tiling: Tiling, later: Tiling, parcels: list[Fragments]
) -> Outbox:
    """Pass the edges between tiles on to the next round, and tell each tile of the long ones."""
    if not parcels:
        return {}
    fragments = Fragments.joined(parcels)
    edges = opens_edge(fragments.bounds).nonzero()[0]
    ends = ruler.to_working(fragments.points)[np.column_stack([edges, edges + 1])]
    ends = ends[np.abs(ruler.measured(ends[:, 1] - ends[:, 0], ends[:, 0].copy())) > _SHORT_BRIDGE]
    xy = as_xy(ends.ravel()).reshape(-1, 2, 2)
    boxes = np.hstack([xy.min(axis=1), xy.max(axis=1)])
    told = {("bridges", at): ends[overlapping(boxes, box)] for at, box in enumerate(tiling.boxes)}
    return _by_tile(fragments, ruler, number + 1, later) | told


def _turn(
    recipe: Recipe,
    number: int,
    later: Tiling | None,
    box: Floats,
    parcels: list[Fragments],
    bridges: list[Points],
) -> Outbox:
    if not parcels:
        return {}
    unseen = bridges[0] if bridges else np.empty((0, 2), np.complex128)
    window, given = Window(recipe.ruler, box, unseen) if later else None, Fragments.joined(parcels)
    drawn, figures = take_turn(recipe, window, given)
    chunks = (drawn.path >> 32).repeat(sizes_of(drawn.bounds))
    if window:
        chunks[waiting(drawn, window)] = -1
    outbox: Outbox = {"figures": figures}
    for chunk, hand in drawn.dealt(chunks).items():
        if later and chunk < 0:
            outbox |= _by_tile(hand, recipe.ruler, number + 1, later)
        else:
            outbox["rows", chunk] = hand.finished()
    return outbox
