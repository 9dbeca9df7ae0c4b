"""Where something is, given statements about it: Bayes' rule on a grid."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from affine import Affine

from nig_gis.core import progress
from nig_gis.core.arrays import as_points
from nig_gis.core.errors import InputError, LimitError
from nig_gis.core.notes import note
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.kernel.scene import Floats
from nig_gis.zones.locate.agreement import (
    best_fit,
    outvoted,
    refuse_contradictions,
    refuse_off_grid,
)
from nig_gis.zones.locate.language.gazetteer import Gazetteer
from nig_gis.zones.locate.language.grammar import parse
from nig_gis.zones.locate.language.phrases import EXAMPLES
from nig_gis.zones.locate.location import Location
from nig_gis.zones.locate.meanings import NO_SLACK, Meaning, log_chance, meaning_of
from nig_gis.zones.locate.prior import MOST_CELLS, read_prior
from nig_gis.zones.locate.search import search
from nig_gis.zones.raster.grid import Bounds, Grid, check_size, choose_grid, is_raster

MOST_STATEMENTS = 200

_CELLS = 160**2  # Of the default grid. More place the point more finely, and slow every row.
_CELLS_AT_ONCE = 1 << 18  # More need more memory, and report progress less often.


@dataclass(frozen=True)
class Locator:
    """The names and options that many descriptions share."""

    names: Gazetteer
    near: float | None
    level: float

    @classmethod
    def of(
        cls, names: Gazetteer, landmarks: Any, near: float | str | None, level: float
    ) -> "Locator":
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        plane = names.setting.walls.classes.plane
        reach = None if near is None else plane.length(near, "near")
        return cls(names.with_layers(landmarks), reach, level)

    @property
    def classes(self) -> Classes:
        return self.names.setting.walls.classes

    def locate(
        self,
        statements: str | Iterable[str],
        prior: Any = None,
        resolution: float | str | None = None,
        bounds: Bounds | None = None,
        like: Any = None,
    ) -> Location:
        """See `Zones.locate`."""
        is_several = isinstance(statements, Iterable) and not isinstance(statements, str)
        texts: list[Any] = list(statements) if is_several else [statements]
        meanings = self._meanings(texts)
        refuse_contradictions(meanings, self.names.setting.extent)
        if all(option is None for option in (prior, resolution, bounds, like)):
            grid, belief = self._on_own_grid(meanings)
        else:
            grid, belief = self._on_given_grid(meanings, prior, resolution, bounds, like)
        values = (belief / belief.sum()).astype(np.float32).reshape(grid.shape)
        # Of cells that tie on a plateau, the most central says the most.
        ties = grid.centres(*np.nonzero(values == values.max()))
        peak = ties[np.hypot(*(ties - ties.mean(axis=0)).T).argmin()]
        ends = as_points(self._in_plane(np.array([peak, peak + grid.cell / 2]), grid))
        if dissent := outvoted(meanings, ends[0], abs(ends[1] - ends[0])):
            note(f"Outvoted, as the likeliest place does not fit: {'; '.join(map(repr, dissent))}.")
        return Location(self.level, texts, dissent, values, peak, grid, self.names.setting.walls)

    def _meanings(self, texts: list[str]) -> list[Meaning]:
        clauses = [clause for text in texts for clause in parse(text, self.names)]
        if not clauses:
            raise InputError(f"Give at least one statement, such as {EXAMPLES}.")
        if (count := sum(len(clause.options) for clause in clauses)) > MOST_STATEMENTS:
            raise LimitError(
                f"{count:,} statements about one place are past the limit of {MOST_STATEMENTS}:"
                " for many places, use locate_each (--table)."
            )
        return [meaning_of(clause, self.near) for clause in clauses]

    def _window(self, meanings: list[Meaning]) -> tuple[Bounds, complex, float]:
        """Bounds that miss little probability, a likeliest point, and the size of detail there."""
        layer = self.names.setting.extent
        squares = search(meanings, layer)
        is_open = all(meaning.box is None for meaning in meanings)
        window = layer if is_open else squares.window(1 - min(1 - self.level, 0.05) / 10)
        return window, squares.centres[0], squares.sides[0]

    def _on_own_grid(self, meanings: list[Meaning]) -> tuple[Grid, Floats]:
        (west, south, east, north), best, detail = self._window(meanings)
        cell = math.sqrt((east - west) * (north - south) / _CELLS)
        # A cell is centred on the search's best, which a coarse grid would otherwise miss.
        left, top = (math.ceil(side / cell - 0.5) for side in (best.real - west, north - best.imag))
        west, north = best.real - (left + 0.5) * cell, best.imag + (top + 0.5) * cell
        rows, columns = math.ceil((north - south) / cell), math.ceil((east - west) / cell)
        grid = Grid(Affine(cell, 0, west, 0, -cell, north), (rows, columns), self.classes.plane.crs)
        x, y = west + cell * (np.arange(columns) + 0.5), north - cell * (np.arange(rows) + 0.5)
        cells = (x + 1j * y[:, None]).ravel()
        logs = log_chance(meanings, cells, NO_SLACK)
        if cell > 2 * detail:
            # Places far apart leave cells too coarse for their centres alone to speak for them.
            logs = np.logaddexp(logs, log_chance(meanings, cells, np.array([cell / 2])))
        return grid, np.exp(logs - logs.max())

    def _on_given_grid(
        self, meanings: list[Meaning], prior: Any, resolution: Any, bounds: Bounds | None, like: Any
    ) -> tuple[Grid, Floats]:
        classes = self.classes
        prior = prior.probability if isinstance(prior, Location) else prior
        if is_raster(prior) and resolution is bounds is like is None:
            like = prior
        # An array goes with the grid that `raster` has for these options.
        is_array = prior is not None and not is_raster(prior)
        box = self._window(meanings)[0] if bounds is like is None and not is_array else None
        grid = choose_grid(
            classes, resolution, bounds, like, box=box, fewest=1 if is_array else 400
        )
        if is_array and np.shape(prior) != grid.shape:
            finer = choose_grid(classes, resolution, bounds, like, fewest=400)
            grid = finer if np.shape(prior) == finer.shape else grid
        check_size(grid, 1, MOST_CELLS, classes.plane)
        weights = np.ones(grid.shape) if prior is None else read_prior(prior, grid, classes)
        logs, fitting = np.full(grid.shape, -np.inf), []
        exact = [meaning for meaning in meanings if meaning.is_exact]
        windows = grid.windows(max(1, _CELLS_AT_ONCE // grid.shape[1]), grid.shape[1])
        with progress.task("Locating", len(windows)) as advance:
            for top, bottom, _, _ in windows:
                row, column = np.nonzero(weights[top:bottom])
                xy = self._in_plane(grid.centres(top + row, column), grid)
                known = np.isfinite(xy).all(axis=1)
                if known.any():
                    at, cells = (top + row[known], column[known]), as_points(xy[known])
                    logs[at] = log_chance(meanings, cells, NO_SLACK) + np.log(weights[at])
                    fitting.append(best_fit(exact, cells))
                advance(1)
        if not fitting:
            raise InputError("The grid lies outside the layer's CRS: give one that covers it.")
        refuse_off_grid(exact, np.array(fitting))
        logs -= logs.max()
        return grid, np.exp(logs, out=logs)

    def _in_plane(self, xy: Floats, grid: Grid) -> Floats:
        plane = self.classes.plane
        return xy if grid.crs is plane.crs else plane.project_xy(xy, grid.crs)
