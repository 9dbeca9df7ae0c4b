"""The lines between labels, traced on a grid and then placed by asking the model itself."""

import numpy as np
import shapely

from nig_gis.layers import Geometries
from nig_gis.zones.field import Field
from nig_gis.zones.grid import Grid
from nig_gis.zones.painter import Painter
from nig_gis.zones.scene import Floats

_BISECTIONS = 9
_JUNCTION_STEPS = 6


def trace_borders(field: Field, grid: Grid, features: int) -> Geometries:
    """Lines that meet only at their ends and part the faces, which are labels from `features` up.

    They pass between each two neighbouring cell centres that differ, and meet within the
    squares that four centres span.
    """
    label = np.maximum(Painter(field, None, grid).paint_all().zone[0], features - 1)
    columns = grid.shape[1]
    ends, squares = [], []
    for down, right in (0, 1), (1, 0):
        start = label[: len(label) - down, : columns - right]
        row, column = np.nonzero(start != label[down:, right:])
        near, far = grid.centres(row, column), grid.centres(row + down, column + right)
        ends.append(_bisect(field, near, far, label[row, column], features))
        # Squares are numbered by their top left centre, from (-1, -1).
        square = (row + 1) * (columns + 1) + column + 1
        squares.append(np.column_stack([square, square - (down or columns + 1)]))
    square = np.concatenate(squares).ravel()
    order = np.argsort(square, kind="stable")
    crossing = np.concatenate(ends)[order // 2]
    square, first, count = np.unique(square[order], return_index=True, return_counts=True)
    passing = first[count == 2]
    segments = [np.stack([crossing[passing], crossing[passing + 1]], axis=1)]
    row, column = np.divmod(square[count > 2], columns + 1)
    spokes = crossing[np.repeat(count > 2, count)]
    hubs = _junctions(field, grid, row - 1, column - 1, features)
    segments.append(np.stack([spokes, np.repeat(hubs, count[count > 2], axis=0)], axis=1))
    if not len(lines := shapely.linestrings(np.concatenate(segments))):
        return lines
    merged = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines)))
    return shapely.simplify(merged, grid.cell / 100, preserve_topology=False)


def _labels(field: Field, xy: Floats, features: int) -> np.ndarray:
    return np.maximum(field.at_points(xy, ranks=1).zone[0, 0], features - 1)


def _bisect(field: Field, near: Floats, far: Floats, label: np.ndarray, features: int) -> Floats:
    """Where, on the way from `near` to `far`, the label changes."""
    for _ in range(_BISECTIONS):
        middle = (near + far) / 2
        same = (_labels(field, middle, features) == label)[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    return (near + far) / 2


def _junctions(
    field: Field, grid: Grid, row: np.ndarray, column: np.ndarray, features: int
) -> Floats:
    """Where three labels meet in each square, found on finer and finer lattices."""
    centre, side = np.column_stack([row, column]) + 0.5, 1.0
    steps = np.linspace(-0.5, 0.5, _JUNCTION_STEPS + 1)
    lattice = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1)
    middles = (lattice[1:, 1:] + lattice[:-1, :-1]).reshape(-1, 2) / 2
    low = centre - 0.499
    for _ in range(3):
        places = centre[:, None, None] + side * lattice
        label = _labels(field, grid.centres(places[..., 0], places[..., 1]), features)
        label = label.reshape(places.shape[:3])
        corners = label[:, 1:, 1:], label[:, 1:, :-1], label[:, :-1, :-1], label[:, :-1, 1:]
        changes = np.sum([corners[i] != corners[i - 1] for i in range(4)], axis=0)
        meets = (changes > 2).reshape(len(centre), len(middles))
        shift = meets @ middles / np.maximum(meets.sum(axis=1), 1)[:, None]
        centre, side = centre + side * shift, side * 2 / _JUNCTION_STEPS
    return grid.centres(*np.clip(centre, low, low + 0.998).T)
