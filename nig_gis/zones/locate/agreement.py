"""Statements that disagree: exact ones are refused, and vague ones outvoted."""

import itertools

import numpy as np
import shapely

from nig_gis.core.arrays import Points, as_points
from nig_gis.core.errors import InputError
from nig_gis.zones.locate.meanings import NO_SLACK, Meaning
from nig_gis.zones.locate.search import search
from nig_gis.zones.raster.grid import Bounds

# A statement that is less likely than this at the answer has been outvoted. More flags more
# mistakes, but also statements that are only loose.
_UNFIT = 0.01


def refuse_contradictions(meanings: list[Meaning], layer: Bounds) -> None:
    """Refuse exact statements that hold together nowhere, naming as few as will show it."""
    exact = [meaning for meaning in meanings if meaning.is_exact]
    if len(exact) < 2 or _can_hold(exact, layer):
        return
    pairs = map(list, itertools.combinations(exact, 2))
    raise _contradiction(next((pair for pair in pairs if not _can_hold(pair, layer)), exact))


def best_fit(exact: list[Meaning], cells: Points) -> complex:
    """The cell where the least likely of the statements is likeliest."""
    chances = [meaning.chance(cells, NO_SLACK) for meaning in exact]
    return cells[np.min(chances, axis=0).argmax() if exact else 0]


def refuse_off_grid(exact: list[Meaning], cells: Points) -> None:
    """Refuse exact statements that hold together in none of the cells that the user allows."""
    if exact and not _hold(exact, cells):
        raise InputError(
            f"No cell of the grid fits {_quoted(exact)}: use other bounds, a finer"
            " resolution, or a prior that is not contradictory."
        )


def outvoted(meanings: list[Meaning], answer: complex, cell: float) -> list[str]:
    """The statements that do not fit the cell of the answer."""
    at, slack = np.array([answer]), np.array([cell])
    return [meaning.text for meaning in meanings if meaning.chance(at, slack)[0] < _UNFIT]


def _can_hold(exact: list[Meaning], layer: Bounds) -> bool:
    if all(meaning.box is None for meaning in exact):
        return True  # Denials always leave some place, if only beyond the layer.
    # A landmark much smaller than the width may lie between the squares' centres.
    shapes = [place.shape for meaning in exact for place in meaning.places]
    if _hold(exact, as_points(shapely.get_coordinates(shapely.point_on_surface(shapes)))):
        return True
    return _hold(exact, search(exact, layer).centres)


def _hold(meanings: list[Meaning], points: Points) -> bool:
    fits = [meaning.chance(points, NO_SLACK) > 0.5 + 1e-9 for meaning in meanings]
    return bool(np.logical_and.reduce(fits).any())


def _contradiction(meanings: list[Meaning]) -> InputError:
    return InputError(
        f"The statements are contradictory: no place fits {_quoted(meanings)} at once, so drop or"
        " change one."
    )


def _quoted(meanings: list[Meaning]) -> str:
    return " and ".join(repr(meaning.text) for meaning in meanings)
