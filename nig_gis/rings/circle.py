"""network="circle": one ring as an ellipse sent through warp layers, coarse to fine."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import shapely
from scipy import fft

from nig_gis.core.arrays import Floats, Points, as_points, as_xy
from nig_gis.core.ellipse import first_ellipse, subdivided, unit_circle
from nig_gis.warp.layer import WarpLayer, fit_layer, through

# (layers per halving of the grid, blur, swelling), with the last two in cells of the grid.
# The first serves most rings; a long, winding river needs a later one.
_EFFORTS = ((4, 0.5, 0.2), (16, 1.0, 0.3), (16, 1.5, 0.05))
_FIRST_CELL = 0.4  # Of the ring's extent. More bends the whole ring more easily, with more layers.
# Of the distance between points. Less meets them more closely, and wavers between them.
_LAST_CELL = 0.8
# Of a cell, and under the one-to-one bound. More moves further in a layer, and squeezes harder.
_BOUND = 0.45
# Solver steps from the Chebyshev roots on [0.04, 1]: enough to tell two close banks apart.
_STEPS = np.append(1.0, 1 / (0.52 + 0.48 * np.cos(np.pi * (np.arange(7) + 0.5) / 7)))
_POINTS_PER_CELL = 6  # That a layer is fitted to. Fewer are quicker, and miss detail.
_CHECK_DENSITY = 8  # Samples for each chord. More find thinner spikes, and take longer.
# Cells by which each layer's grid moves on from the last, so that no two have the same nodes.
_GRID_SHIFT = (0.7548776662, 0.5698402910)
_GRID_MIDDLE = 64  # Cells. This puts the ring in the middle of one of the grid's tiles.


@dataclass(frozen=True)
class CircleNetwork:
    """t ↦ centre + frame × warps((cos 2πt, sin 2πt) @ axes), with points as complex numbers."""

    centre: complex
    frame: complex
    axes: Floats
    layers: tuple[WarpLayer, ...] = ()

    def __call__(self, t: Floats) -> Floats:
        return as_xy(self.centre + self.frame * through(self.layers, self.start(t)))

    def start(self, t: Floats) -> Points:
        return as_points(unit_circle(t) @ self.axes)

    @property
    def parameter_count(self) -> int:
        """The ellipse's six numbers and every stored coefficient."""
        return 6 + sum(layer.coefficients.size for layer in self.layers)


def fit_circle(ring: Floats, precision: float) -> CircleNetwork:
    """Fit `ring` (n, 2), whose last point is its first, stopping early within `precision`."""
    points = as_points(subdivided(ring)[:-1])
    t = np.arange(len(points)) / len(points)
    centre, axes = first_ellipse(as_xy(points), t)
    # In the ellipse's own frame, a rotated or scaled ring gives the same network.
    frame = complex(*axes[0])
    bare = CircleNetwork(complex(*centre), frame, as_xy(as_points(axes) / frame))
    target = (points - bare.centre) / frame
    step = np.abs(target - np.roll(target, 1)).mean()

    best, least = bare, np.inf
    for effort in _EFFORTS:
        layers = _fit_layers(bare, target, step, precision / abs(frame), *effort)
        network, samples = _simple_part(replace(bare, layers=layers), len(ring) - 1, t)
        error = np.abs(samples - target).max()
        if error < least:
            best, least = network, error
        if least <= max(step, precision / abs(frame)):
            break
    return best


def _fit_layers(
    bare: CircleNetwork,
    target: Points,
    step: float,
    precision: float,
    per_halving: int,
    blur: float,
    swelling: float,
) -> tuple[WarpLayer, ...]:
    """Lead the ellipse to the target through outlines that are as coarse as each layer's grid."""
    points = bare.start(np.arange(len(target)) / len(target))
    outlines = _Outlines(target, step, np.sign(np.linalg.det(bare.axes)))
    first_cell = _FIRST_CELL * 2 * np.abs(target).max()
    layers = []
    for number in count():
        cell = first_cell / 2 ** (number / per_halving)
        if cell < _LAST_CELL * step or np.abs(points - target).max() <= precision:
            break
        coarseness = max(cell - 2 * step, 0.0)
        goals = outlines.at(blur * coarseness, swelling * coarseness) if coarseness else target
        stride = max(int(cell / step / _POINTS_PER_CELL), 1)
        shift = complex(*(_GRID_MIDDLE + number * part % 1 for part in _GRID_SHIFT))
        layer = fit_layer(
            points[::stride].copy(),
            goals[::stride].copy(),
            cell,
            origin=-shift * cell,
            bound=_BOUND,
            steps=_STEPS,
        )
        layer.move(points)
        layers.append(layer)
    return tuple(layers)


class _Outlines:
    """Blurred and swollen versions of a ring.

    Blurring alone lets the two banks of a river cross. Layers that chase crossed banks squeeze
    them to a hairline, which finer layers cannot open again, so the ring is also pushed outward.
    """

    def __init__(self, ring: Points, step: float, winding: float) -> None:
        self.spectrum = fft.fft(ring)
        self.wavenumbers = 2 * np.pi * fft.fftfreq(len(ring), step)
        self.winding = winding
        # The first harmonics are the ellipse, which is never blurred away.
        self.excess = np.maximum(self.wavenumbers**2 - self.wavenumbers[1] ** 2, 0)

    def at(self, blur: float, swelling: float) -> Points:
        # Differentiating and turning a quarter turn outward multiplies each wave by its number.
        outward = 1 + self.winding * swelling * self.wavenumbers
        return fft.ifft(self.spectrum * (np.exp(-0.5 * blur**2 * self.excess) * outward))


def _simple_part(network: CircleNetwork, chords: int, t: Floats) -> tuple[CircleNetwork, Points]:
    """Drop the finest layers until a dense polyline is simple too, and sample the rest at `t`.

    The curve never crosses itself, but where the target does, the last layers draw a spike so
    thin that its chords cross.
    """
    dense = np.arange(_CHECK_DENSITY * chords) / (_CHECK_DENSITY * chords)
    layers = network.layers
    if not _is_simple(through(layers, network.start(dense))):
        points, kept = network.start(dense), 0
        for depth, layer in enumerate(layers, 1):
            layer.move(points)
            # Try leaving out 1, 2, 4, 8... layers.
            if (len(layers) - depth).bit_count() == 1 and _is_simple(points):
                kept = depth
        network = replace(network, layers=layers[:kept])
    return network, through(network.layers, network.start(t))


def _is_simple(points: Points) -> bool:
    return bool(shapely.linearrings(as_xy(points)).is_simple)
