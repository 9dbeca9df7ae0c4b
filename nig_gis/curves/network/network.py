"""A fitted network: start curves on a layer's borders, and the layers that they go through."""

from dataclasses import dataclass, field

import numpy as np

from nig_gis.core.arrays import NO_POINTS, Flags, Floats, Ints, Points, Singles, sizes_of
from nig_gis.core.caching import cached_property
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.ruler import Ruler, Scales
from nig_gis.curves.network.anchors import Anchors
from nig_gis.curves.shape.spline import Spline
from nig_gis.warp.layer import WarpLayer, through
from nig_gis.warp.stack import Stack


@dataclass(frozen=True)
class OwnCurves:
    """Rings that have a network of their own, tabulated against the start spline's parameter."""

    name: str = "outline"
    arcs: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    parameters: Floats = field(default_factory=lambda: np.empty(0))
    points: Points = field(default_factory=lambda: NO_POINTS)


@dataclass(frozen=True)
class Network:
    borders: Borders  # in the layer's coordinates; all else is in the working plane
    ruler: Ruler
    start: Spline
    stack: Stack
    density: Ints  # by slot: the samples that resolve the layers there
    scale: Singles  # by slot: the size of its detail
    required: Flags  # by slot: its control is a vertex of a locked or carried path
    source: Floats  # by half slot: how far along its path's arc it came from; empty unless traced
    own: OwnCurves = OwnCurves()
    noise: tuple[WarpLayer, ...] = ()  # the layers of a perturbed variant

    def at(self, parameters: Floats) -> Points:
        """The curves at these parameters of the start spline."""
        points = self.start.at(parameters)
        self.stack.move(points)
        if len(self.own.arcs):
            own = self._own_slots[parameters.astype(np.int64)]
            points[own] = np.interp(parameters[own], self.own.parameters, self.own.points)
        return through(self.noise, points)

    def source_at(self, parameters: Floats) -> Floats:
        """How far along the input's arcs these parameters lie; zero if that is not traced."""
        if not len(self.source):
            return np.zeros(len(parameters))
        half = (2 * parameters).astype(np.int64)
        low, high = self.source[half], self.source[half + 1]
        return low + (2 * parameters - half) * (high - low)

    @property
    def anchors(self) -> Anchors:
        return Anchors.of(self.borders, self.ruler)

    @cached_property
    def scales(self) -> Scales:
        return self.ruler.scales(self.start.controls)

    @cached_property
    def _own_slots(self) -> Flags:
        own = np.zeros(len(self.borders.role), np.bool_)
        own[self.own.arcs] = True
        return own.repeat(sizes_of(self.start.bounds))
