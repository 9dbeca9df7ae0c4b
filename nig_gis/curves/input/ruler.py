"""The plane in which curves are fitted, where one unit is about one tolerance."""

import math
from dataclasses import dataclass

import numpy as np
from pyproj import CRS

from nig_gis.core.arrays import Floats, Ints, Points, Singles, as_points, as_xy, edges_of, stretched
from nig_gis.core.caching import cached_property
from nig_gis.core.distances import Distance, ground_scale, in_degrees, unit_name
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import first_equal

Scales = Points  # a factor along x as the real part, and along y as the imaginary

_PARALLELS = 2049  # at which scales are tabulated
# Scales are rounded up to steps, and those just under one count as one, so that what is added to
# a layer far away leaves its plane as it was.
_SCALE_STEP, _EVEN = 1.001, 0.996
_ORIGIN_STEP = 256  # working units; likewise
_MOST_OUTLYING_SCALE = 2.0
_METRES_OF_ONE_SCALE = (4e3, 32e3)  # in a projection; between these, 256 tolerances
_LEAST_WIDTH = 0.01  # of a degree of longitude at the poles, against one of latitude


def scaled(vectors: Points, scales: Scales | complex) -> Points:
    """Multiply x by x and y by y."""
    result = np.empty(len(vectors), np.complex128)
    np.multiply(vectors.real, scales.real, out=result.real)
    np.multiply(vectors.imag, scales.imag, out=result.imag)
    return result


def ground_scales(crs: CRS | None, points: Points, tolerance: float = 0.0) -> Scales:
    """Ground metres per layer unit at each point, as closely as this tolerance needs."""
    if crs is None or in_degrees(crs):
        scale = ground_scale(crs, as_xy(points))
        return as_points(np.maximum(scale, _LEAST_WIDTH * scale[:, 1:]))
    # PROJ is slow, and a projection's scale changes slowly. Towards its origin lies more map.
    cell = np.clip(256 * tolerance, *_METRES_OF_ONE_SCALE) / crs.axis_info[0].unit_conversion_factor
    corners = np.trunc(as_xy(points) / cell) * cell
    first = first_equal(as_points(corners))
    measured = (first == np.arange(len(first))).nonzero()[0]
    scales = np.empty(len(points), np.complex128)
    scales[measured] = as_points(ground_scale(crs, corners[measured]))
    return scales[first]


@dataclass(frozen=True)
class Ruler:
    """Shifts and stretches a layer into the working plane, and measures lengths there.

    The map is affine, so straight edges, topology and ratios of areas are those of the layer's
    own coordinates, in degrees too.
    """

    tolerance: Distance
    crs: CRS | None
    origin: complex
    unit: complex  # layer units in a working unit, along x and y
    uniform: bool  # whether a working unit is one tolerance everywhere

    @classmethod
    def over(cls, points: Points, tolerance: Distance, crs: CRS | None) -> "Ruler":
        """`points` are a fair sample of the layer's, with the outermost among them."""
        if not tolerance.on_ground:
            return cls._near(points, tolerance, crs, tolerance.value * (1 + 1j), True)
        scales = np.sort(as_xy(ground_scales(crs, points, tolerance.value)), axis=0)
        least, low, high, most = scales[[0, len(scales) // 4, 3 * len(scales) // 4, -1]]
        high, widest = (
            _SCALE_STEP ** (np.ceil(np.log(each) / np.log(_SCALE_STEP)) + 1)
            for each in (high, most)
        )
        is_compact = (low > _EVEN * high).all() and (most < _MOST_OUTLYING_SCALE * high).all()
        scale = high if is_compact else widest
        uniform = bool(((least > _EVEN * scale) & (most <= scale)).all())
        return cls._near(points, tolerance, crs, complex(*(tolerance.value / scale)), uniform)

    @classmethod
    def _near(
        cls, points: Points, tolerance: Distance, crs: CRS | None, unit: complex, uniform: bool
    ) -> "Ruler":
        step = _ORIGIN_STEP * np.array([unit.real, unit.imag])
        middle = np.partition(as_xy(points), len(points) // 2, axis=0)[len(points) // 2]
        return cls(tolerance, crs, complex(*np.rint(middle / step) * step), unit, uniform)

    @property
    def zero(self) -> complex:
        """The CRS's origin in the working plane. Grids hang on it, not on the layer's extent."""
        return -complex(self.origin.real / self.unit.real, self.origin.imag / self.unit.imag)

    @property
    def least_unit(self) -> float:
        return min(self.unit.real, self.unit.imag)

    @property
    def size(self) -> float:
        """The longer of the two units."""
        return max(self.unit.real, self.unit.imag)

    @property
    def unit_name(self) -> str:
        """The unit of the tolerance."""
        return "m" if self.tolerance.on_ground else unit_name(self.crs)

    @cached_property
    def aspect(self) -> complex:
        """The scales under which working vectors have the angles of the layer's own coordinates."""
        return self.unit / self.size if in_degrees(self.crs) else 1 + 1j

    @cached_property
    def globe(self) -> complex:
        """In degrees: the latitude at y = 0, plus i times its rise per unit of y, in radians."""
        if self.crs is None or not in_degrees(self.crs):
            return 0j
        return (
            complex(self.origin.imag, self.unit.imag) * self.crs.axis_info[0].unit_conversion_factor
        )

    def to_working(self, points: Points) -> Points:
        return _to_working(np.ascontiguousarray(points), self.origin, self.unit)

    def to_layer(self, points: Points) -> Points:
        return _to_layer(np.ascontiguousarray(points), self.origin, self.unit)

    def scales(self, working: Points) -> Scales:
        """Tolerances per working unit at each point."""
        if self.uniform:
            return np.full(len(working), 1 + 1j, np.complex64)
        if in_degrees(self.crs):
            scales = np.empty(len(working), np.complex64)
            _by_latitude(working, self.globe, self._parallels, scales)
        else:
            scales = self._scales_at(self.to_layer(working))
        _even_out(scales.view(np.float32))
        return scales

    @cached_property
    def _parallels(self) -> Scales:
        """The scales from pole to pole."""
        pole = np.pi / 2 * self.unit.imag / self.globe.imag
        return self._scales_at(1j * np.linspace(-pole, pole, _PARALLELS))

    def _scales_at(self, points: Points) -> Scales:
        ground = ground_scales(self.crs, points, self.tolerance.value)
        return scaled(ground, self.unit / self.tolerance.value).astype(np.complex64)

    def measured(self, vectors: Points, at: Points) -> Points:
        """Working vectors in tolerances."""
        return vectors if self.uniform else scaled(vectors, self.scales(at).astype(np.complex128))

    def lengths_of(self, working: Points, bounds: Ints) -> Floats:
        """The length of each polyline, in tolerances."""
        return np.add.reduceat(
            np.abs(self.measured(edges_of(working, bounds), working)), bounds[:-1]
        )

    def in_tolerances(self, distance: Distance, at: Points) -> float:
        """Another of the user's distances, as a multiple of the tolerance, near `at`."""
        if distance.on_ground == self.tolerance.on_ground:
            return distance.value / self.tolerance.value
        middle = as_xy(self.to_layer(at[len(at) // 2 :][:1]))
        return distance.in_layer_units(self.crs, middle) / math.sqrt(
            self.unit.real * self.unit.imag
        )


@kernel
def _to_working(points: Points, origin: complex, unit: complex) -> Points:
    working = np.empty_like(points)
    for at in range(len(points)):
        offset = points[at] - origin
        working[at] = complex(offset.real / unit.real, offset.imag / unit.imag)
    return working


@kernel
def _to_layer(working: Points, origin: complex, unit: complex) -> Points:
    points = np.empty_like(working)
    for at in range(len(points)):
        points[at] = stretched(working[at], unit) + origin
    return points


@kernel
def _even_out(scales: Singles) -> None:
    for at in range(len(scales)):
        if _EVEN < scales[at] < 1:
            scales[at] = 1


@kernel
def _by_latitude(points: Points, globe: complex, parallels: Scales, scales: Scales) -> None:
    last = len(parallels) - 1
    for at in range(len(points)):
        place = min(max((globe.real + globe.imag * points[at].imag) / np.pi + 0.5, 0.0), 1.0) * last
        below = min(int(place), last - 1)
        scales[at] = parallels[below] + (parallels[below + 1] - parallels[below]) * (place - below)
