"""A smoothing job made ready: its paths, noded, with their roles and the scale to work at."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from nig_gis.core.arrays import NO_POINTS, Flags, Floats, Ints, Points, as_points, as_xy, sizes_of
from nig_gis.core.distances import Distance, degrees_per_unit, in_degrees
from nig_gis.curves.graph.noding import Noded, node
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.input import limits
from nig_gis.curves.input.frames import Rectangle, frame_of, world_edges
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.input.ruler import Ruler, scaled
from nig_gis.curves.input.survey import Grid, Survey, surveyed_corners
from nig_gis.curves.shape.outlines import Outlines, edges_of

# Shares of the tolerance or the layer's detail, whichever is less.
_EXACT = 1e-6
_SEAM = 3e-3
FRAME_MARGIN = 2e-3


@dataclass(frozen=True)
class Portion:
    """One turn in smoothing a layer that is never whole: some rows, among their neighbours."""

    survey: Survey  # of the whole layer
    frame: Rectangle | None
    due: Flags  # by row: its turn is now
    done: Flags  # by row: its turn is over
    turns: int  # the most that any of these rows takes part in

    def is_due(self, rows: Ints) -> Flags:
        return np.isin(rows, self.due.nonzero()[0])

    def is_done(self, rows: Ints) -> Flags:
        return np.isin(rows, self.done.nonzero()[0])


@dataclass(frozen=True)
class Problem:
    subject: Subject
    noded: Noded
    locked: Flags  # by each edge's first point
    corners: Flags
    grid: Grid | None  # if the curves are to pass between its cell centres

    @classmethod
    def of(
        cls,
        subject: Subject,
        survey: Survey,
        portion: Portion | None,
        keep_corners: bool,
        zipped: bool,
    ) -> "Problem":
        paths, ruler, working = subject.paths, subject.ruler, subject.working
        limits.check_tolerance(
            ruler.tolerance.value,
            ruler.unit_name,
            subject.lengths.sum(),
            as_xy(working).max(),
        )

        detail, size = finest_size(survey, ruler, working)
        del working
        # A turn must not change its neighbours' far sides, where their own neighbours are absent.
        active = portion.is_due(paths.row) if portion else np.ones(len(paths.part), np.bool_)
        noded = node(paths, subject.roles, _EXACT * size, _SEAM * size * zipped, active)
        points, bounds, smooth = noded.points, noded.bounds, subject.roles == SMOOTH
        locked = np.zeros(len(points), np.bool_)
        if in_degrees(ruler.crs):
            locked |= world_edges(points * degrees_per_unit(ruler.crs))
        if portion is None:
            rows = np.where((paths.dimension == 2) & smooth, paths.row, -1)
            frame = frame_of(
                points,
                bounds,
                rows,
                survey.axis,
                FRAME_MARGIN * size,
                is_raster=survey.grid is not None,
            )
        else:
            frame = portion.frame
            locked |= _not_due(noded, paths.row, portion)
        if frame is not None:
            edges = frame.edges_on(points, bounds, FRAME_MARGIN * size)
            locked[edges[(paths.dimension == 2)[bounds.searchsorted(edges, "right") - 1]]] = True

        corners = np.zeros(len(points), np.bool_)
        if keep_corners:
            working = ruler.to_working(points)
            corners = surveyed_corners(
                ruler.measured(edges_of(working, bounds), working), bounds, noded.vertex
            )
            corners &= smooth.repeat(sizes_of(bounds))
        return cls(subject, noded, locked, corners, survey.grid if 0.75 < detail < 1.03 else None)

    @property
    def cell(self) -> tuple[complex, complex]:
        """The two sides of a cell of the grid, in the working plane."""
        grid, ruler = cast(Grid, self.grid), self.subject.ruler
        size = ruler.tolerance.value * (1 + 1j) if grid.on_ground else ruler.unit
        side, other = scaled(
            grid.axis * np.array([grid.sides[0], 1j * grid.sides[1]]),
            1 / size.real + 1j / size.imag,
        )
        return complex(side), complex(other)

    def on_lattice(self, outlines: Outlines) -> bool:
        """Whether every edge runs along the cells of the grid, so that none can be near another."""
        if self.grid is None:
            return False
        (side, other), points = self.cell, outlines.points
        to_cells = np.linalg.inv([[side.real, side.imag], [other.real, other.imag]])
        cells = as_xy(points - points[0]) @ to_cells
        if np.abs(cells - np.rint(cells)).max() > 1e-2:
            return False
        steps = edges_of(as_points(np.rint(cells)), outlines.bounds)
        return not (steps.real * steps.imag).any() and bool((self.subject.roles == SMOOTH).all())

    def measure(self, outlines: Outlines) -> tuple[Floats, Points]:
        """Each edge's length in tolerances or cells, and on a grid its way to the next centres."""
        ruler, edges = self.subject.ruler, edges_of(outlines.points, outlines.bounds)
        if self.grid is None:
            return np.abs(ruler.measured(edges, outlines.points)), NO_POINTS
        to_grid = np.atleast_1d(ruler.unit)
        if self.grid.on_ground:
            to_grid = ruler.scales(outlines.points).astype(np.complex128) * ruler.tolerance.value
        return self.grid.cells(edges, to_grid)


def finest_size(survey: Survey, ruler: Ruler, working: Points) -> tuple[float, float]:
    """The layer's detail in tolerances, and the lesser of the two in the layer's coordinates."""
    detail = ruler.in_tolerances(Distance(survey.detail, in_degrees(ruler.crs)), working)
    return detail, min(ruler.unit.real, ruler.unit.imag) * min(detail, 1)


def _not_due(noded: Noded, row: Ints, portion: Portion) -> Flags:
    """Mark the edges that an earlier turn has smoothed, or a later one will."""
    sizes, free = sizes_of(noded.bounds), np.zeros(len(noded.edge) + 1, np.bool_)
    free[noded.edge[portion.is_due(row).repeat(sizes)]] = True
    free[noded.edge[portion.is_done(row).repeat(sizes)]] = False
    return ~free[noded.edge]
