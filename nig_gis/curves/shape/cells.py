"""The working plane measured in the cells of the raster that a layer was traced from."""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import Ints, Offsets, Points, as_points, as_xy, edges_of
from nig_gis.core.distances import in_degrees
from nig_gis.curves.input.ruler import Ruler, scaled
from nig_gis.curves.input.survey import LONG_RUN, Grid, Survey

# Of the tolerance beyond one cell. More straightens rougher walls, but blunts shorter ones.
_ROUGHNESS = 0.6
_WIDEST_BAND = 2.5  # cells. Tracing is no rougher, and wider bands are slower to search
# In cells. Scores have no steps, so a narrower band holds as much. A wider one, or a smaller share
# for the steps, finds more walls in them, and squares off more lakes.
_BAND_OF_SCORES, _SHARE_OF_STEPS = 0.7, 0.4
_LONG_EDGE = 11.9  # cells: a rough shore has right angles between shorter edges
_OFF_GRID = 0.05  # of an edge's length: rounded or reprojected cell edges are off by less


@dataclass(frozen=True)
class Cells:
    grid: Grid
    ruler: Ruler
    size: float  # of the longer side, in tolerances
    stairs: bool  # whether borders follow the cells' edges, as those of classes do

    @classmethod
    def of(cls, survey: Survey, ruler: Ruler) -> "Cells | None":
        """The cells of a traced layer. Those of scores are taken as square."""
        if survey.cell is None:
            return None
        side = survey.cell.side
        grid = survey.grid or Grid(1 + 0j, (side, side), in_degrees(ruler.crs))
        size = replace(survey, detail=side).in_tolerances(ruler)
        return cls(grid, ruler, size, survey.grid is not None)

    @property
    def band(self) -> float:
        """The width, in cells, within which a wall's staircase stays."""
        steps = 0.999 if self.stairs else _BAND_OF_SCORES
        return min(steps + _ROUGHNESS * max(1 / self.size - 1.03, 0), _WIDEST_BAND)

    @property
    def unit(self) -> float:
        """The band in which a staircase's runs would be as long as these borders' are."""
        return self.band if self.stairs else self.band + _SHARE_OF_STEPS

    @property
    def tolerance(self) -> float:
        """In those units."""
        return 1 / (self.size * self.unit)

    @property
    def long_edge(self) -> float:
        """In tolerances: an edge too long to be mere detail, or a step of a curve."""
        return max(LONG_RUN, _LONG_EDGE * self.size)

    def steps(self, points: Points, bounds: Ints) -> Points:
        """The edges of working polylines, in cells: whole numbers where they follow the grid."""
        edges = edges_of(points, bounds)
        if not self.stairs:
            return self.counted(edges, points)
        lengths, posts = self.grid.cells(edges, points, self.ruler)
        steps, whole = self.counted(edges, points), lengths * (-2j * posts)
        return np.where(np.abs(steps - whole) <= _OFF_GRID * lengths, whole, steps)

    def posts(self, points: Points, bounds: Ints) -> Offsets:
        """As `Grid.cells` gives them, but square to a wall that runs at an angle."""
        steps = self.steps(points, bounds)
        lengths = (np.abs(steps.real) + np.abs(steps.imag)).clip(1e-300)
        return (0.5j * steps / lengths).astype(np.complex64)

    def counted(self, vectors: Points, at: Points) -> Points:
        """Working vectors in cells."""
        side, other = self.grid.cell(self.ruler)
        if self.grid.on_ground:
            vectors = self.ruler.measured(vectors, at)
        along, across = (vectors.conjugate() * other).imag, (side.conjugate() * vectors).imag
        return (along + 1j * across) / (side.conjugate() * other).imag

    def working(self, steps: Points, at: Points) -> Points:
        """Vectors in cells, in the working plane."""
        side, other = self.grid.cell(self.ruler)
        vectors = steps.real * side + steps.imag * other
        return self._unmeasured(vectors, at) if self.grid.on_ground else vectors

    def on_ground(self, steps: Points, at: Points) -> Points:
        """Vectors in cells, with the angles that they have on the ground."""
        return self.ruler.measured(self.working(steps, at), at)

    def from_ground(self, vectors: Points, at: Points) -> Points:
        """The inverse of `on_ground`."""
        return self.counted(self._unmeasured(vectors, at), at)

    def _unmeasured(self, vectors: Points, at: Points) -> Points:
        scales = self.ruler.scales(at).astype(np.complex128)
        return scaled(vectors, as_points(1 / as_xy(scales)))
