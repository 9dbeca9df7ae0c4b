"""Random warp layers, which make plausible variants of a whole layer."""

import math
from dataclasses import replace

import numpy as np

from nig_gis.core.arrays import Points, as_points, as_xy
from nig_gis.curves.network.anchors import Anchors
from nig_gis.curves.network.network import Network
from nig_gis.curves.network.training import anchored_layer
from nig_gis.curves.shape.spline import slot_parameters
from nig_gis.warp.layer import LARGEST, WarpLayer, fit_layer
from nig_gis.warp.spline_grid import INJECTIVE_BOUND

# A field of independent coefficients with deviation 1 has this deviation, and its correlation
# falls to 1/e over this many cells.
_FIELD_DEVIATION = 0.4794
_CELLS_PER_LENGTH = 1.19
_COEFFICIENT_DEVIATION = 0.15  # cells, at most: clipping to the bound then hardly ever acts
_MOST_STRETCH = 4.0


def with_noise(
    network: Network, sigma: float, length: float, seed: int, anchors: Anchors
) -> Network:
    """Add layers that move each point by `sigma` along each axis. Lengths are in tolerances."""
    spacing = length / _CELLS_PER_LENGTH
    slots = np.arange(len(network.density))
    density = np.maximum(
        network.density, 2 ** np.clip(math.ceil(math.log2(2 / spacing)), 1, 4)
    ).astype(np.uint8)
    density[network.start.bounds[1:] - 1] = 2  # an arc's last slot is only its end
    parameters = slot_parameters(slots, density.astype(np.int64))
    points = network.at(parameters)
    # Where a working unit is less than a tolerance, as near the poles, points must move more units.
    stretch = np.minimum(1 / as_xy(network.scales.astype(np.complex128)), _MOST_STRETCH)
    largest = stretch.max() * sigma / _FIELD_DEVIATION
    count = math.ceil((largest / (_COEFFICIENT_DEVIATION * spacing)) ** 2)
    deviation = as_points(stretch).repeat(density) * (sigma / _FIELD_DEVIATION / math.sqrt(count))
    generator = np.random.default_rng(seed)
    goals, layers = points.copy(), []
    for _ in range(count):
        # Fitting to the deviation itself puts that value on every node near a curve.
        origin = -spacing * complex(*generator.uniform(1, 2, 2))
        even = fit_layer(
            goals,
            goals + deviation,
            spacing,
            origin=origin,
            bound=INJECTIVE_BOUND,
            steps=np.ones(1),
        )
        drawn = even.coefficients * generator.standard_normal(even.coefficients.shape)
        layers.append(
            replace(even, coefficients=np.rint(drawn).clip(-LARGEST, LARGEST).astype(np.int16))
        )
        layers[-1].move(goals)
    if len(anchors.starts):
        layers = _imitation(points, goals, anchors, spacing, max(1.5 * sigma, 1.5 / density.min()))
    return replace(network, density=density, noise=network.noise + tuple(layers))


def _imitation(
    points: Points, goals: Points, anchors: Anchors, spacing: float, finest: float
) -> list[WarpLayer]:
    """Layers that make the same movement, except within a few of the `finest` cells of a lock."""
    layers: list[WarpLayer] = []
    while len(layers) < 3 or spacing > finest:
        spacing = max(0.7 * spacing, finest)
        layers.append(anchored_layer(points, goals, spacing, len(layers), anchors))
        layers[-1].move(points)
    return layers
