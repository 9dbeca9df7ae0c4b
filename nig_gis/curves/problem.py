"""A smoothing job made ready: its paths, noded, with their roles and the scale to work at."""

from dataclasses import dataclass

import numpy as np

from nig_gis.curves import limits
from nig_gis.curves.arrays import NO_POINTS, Flags, Floats, Points, sizes_of
from nig_gis.curves.noding import Noded, node
from nig_gis.curves.outlines import Outlines, edges_of
from nig_gis.curves.paths import SMOOTH
from nig_gis.curves.ruler import scaled
from nig_gis.curves.subject import Subject
from nig_gis.curves.survey import Grid, Survey, frame_edges, surveyed_corners, world_edges
from nig_gis.distances import Distance, in_degrees, unit_name

_EXACT = 1e-6  # of the tolerance or the layer's detail, whichever is less
_SEAM = 3e-3


@dataclass(frozen=True)
class Problem:
    subject: Subject
    noded: Noded
    locked: Flags  # by each edge's first point
    corners: Flags
    grid: Grid | None  # if the curves are to pass between its cell centres

    @classmethod
    def of(cls, subject: Subject, survey: Survey, *, keep_corners: bool) -> "Problem":
        paths, ruler = subject.paths, subject.ruler
        tolerance, crs = ruler.tolerance, ruler.crs
        unit = "m" if tolerance.on_ground else unit_name(crs)
        extent = np.abs(subject.working).max()
        limits.check_tolerance(tolerance.value, unit, subject.lengths.sum(), extent)

        detail = ruler.in_tolerances(Distance(survey.detail, in_degrees(crs)), subject.working)
        size = min(ruler.unit.real, ruler.unit.imag) * min(detail, 1)
        noded = node(paths, subject.roles, _EXACT * size, _SEAM * size)

        working, grid = ruler.to_working(noded.points), survey.grid
        rows = np.where((paths.dimension == 2) & (subject.roles == SMOOTH), paths.row, -1)
        axis = grid.axis if grid and ruler.unit.real == ruler.unit.imag else 1
        locked = frame_edges(working, noded.bounds, rows, axis, grid is not None)
        if in_degrees(crs):
            locked |= world_edges(noded.points)
        corners = np.zeros(len(working), np.bool_)
        if keep_corners:
            edges = ruler.measured(edges_of(working, noded.bounds), working)
            corners = surveyed_corners(edges, noded.bounds, noded.vertex)
            corners &= (subject.roles == SMOOTH).repeat(sizes_of(noded.bounds))
        return cls(subject, noded, locked, corners, grid if 0.75 < detail < 1.03 else None)

    def measure(self, outlines: Outlines) -> tuple[Floats, Points]:
        """Each edge's length in tolerances or cells, and its way to the cell centres on its left."""
        ruler, edges = self.subject.ruler, edges_of(outlines.points, outlines.bounds)
        if self.grid is None:
            return np.abs(ruler.measured(edges, outlines.points)), NO_POINTS
        to_grid = np.atleast_1d(ruler.unit)
        if self.grid.on_ground:
            to_grid = ruler.scales(outlines.points).astype(np.complex128) * ruler.tolerance.value
        lengths, posts = self.grid.cells(scaled(edges, to_grid))
        posts = scaled(posts, 1 / to_grid.real + 1j / to_grid.imag)
        return lengths, posts * np.sign((posts * edges.conjugate()).imag)
