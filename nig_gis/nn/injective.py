"""The injective network: invertible linear layers between strictly increasing activations."""

import math

import torch
from torch import Tensor, nn

from nig_gis.core.errors import require_choice
from nig_gis.nn.activations import ACTIVATIONS, Monotone, Skip
from nig_gis.nn.parameters import factor, per_ring, require_above, within

# Shrunk by this much, a unit curve still has ten significant digits in float64.
MOST_STRETCH = 1e6
_MOST_SHIFT = 2.0  # Of a layer. More moves a curve further, and costs digits of its detail.
# Activations act along the axes, so each layer starts turned to a direction not yet used.
_TURN = math.pi / 2 * (math.sqrt(5) - 1) / 2


class InvertibleLinear(nn.Module):
    """x ↦ R(α)·diag(s₁, s₂)·R(β)·x + b, with rotations R and singular values s away from zero.

    Parameters
    ----------
    turn : float
        The layer starts as a rotation by this many radians.
    stretch : float
        The singular values stay in [1/stretch, stretch]. Above 1.
    rings : int, optional
        Hold separate parameters for this many rings.
    """

    def __init__(
        self, *, turn: float = 0.0, stretch: float = 2.0, rings: int | None = None
    ) -> None:
        super().__init__()
        require_above("stretch", stretch, 1)
        self.stretch = stretch
        self.rings = rings
        self.angles = per_ring(torch.tensor([[turn / 2, turn / 2]]), rings)
        self.scales = per_ring(torch.zeros(1, 2), rings)
        self.shift = per_ring(torch.zeros(1, 2), rings)

    def forward(self, points: Tensor) -> Tensor:
        first, second = self.angles.split(1, -1)
        scaled = _rotate(points, first) * factor(self.scales, self.stretch)
        return _rotate(scaled, second) + within(self.shift, _MOST_SHIFT)

    def inverse(self, points: Tensor) -> Tensor:
        """Undo the layer."""
        first, second = self.angles.split(1, -1)
        scaled = _rotate(points - within(self.shift, _MOST_SHIFT), -second)
        return _rotate(scaled / factor(self.scales, self.stretch), -first)


def _rotate(points: Tensor, angle: Tensor) -> Tensor:
    x, y = points.split(1, -1)
    return points * angle.cos() + torch.cat([-y, x], -1) * angle.sin()


class Chain(nn.Sequential):
    """One-to-one maps of the plane, applied in order."""

    def inverse(self, points: Tensor) -> Tensor:
        """Undo every map, last first."""
        for layer in reversed(list(self)):
            points = layer.inverse(points)  # type: ignore[operator]
        return points


class Injective(nn.Module):
    """A one-to-one map of the plane that keeps orientation and starts as the identity.

    Maps points (..., n, 2) to (..., n, 2). Its layers share one bound on stretching, so a deep
    network cannot collapse a curve any more than a shallow one can.

    Parameters
    ----------
    depth : int
        The number of activations. A linear layer stands before each, and after the last.
    activation : {"monotone", "prelu", "tanh", "elu", "softplus"}
        A learnable `Monotone` function, or a `Skip` connection round the named one.
    pieces : int
        The number of slopes of each "monotone" activation.
    stretch : float
        No distance grows or shrinks by more than this factor, above 1. The default suits float64;
        1,000 leaves four significant digits in float32 under the worst weights.
    rings : int, optional
        Hold separate parameters for this many rings.
    """

    def __init__(
        self,
        depth: int = 8,
        *,
        activation: str = "monotone",
        pieces: int = 12,
        stretch: float = MOST_STRETCH,
        rings: int | None = None,
    ) -> None:
        super().__init__()
        require_above("depth", depth, 0)
        require_above("stretch", stretch, 1)
        require_choice("activation", activation, ACTIVATIONS)
        # An activation takes three shares of the bound, and a linear layer one.
        share = min(stretch ** (1 / (4 * depth + 1)), 2.0)
        self.layers = Chain()
        for _ in range(depth):
            self.layers.append(InvertibleLinear(turn=_TURN, stretch=share, rings=rings))
            self.layers.append(
                Monotone(pieces, stretch=share**3, rings=rings)
                if activation == "monotone"
                else Skip(activation, stretch=share**3, rings=rings)
            )
        self.layers.append(InvertibleLinear(turn=-depth * _TURN, stretch=share, rings=rings))

    def forward(self, points: Tensor) -> Tensor:
        return self.layers(points)

    def inverse(self, points: Tensor) -> Tensor:
        """Find the points that the network maps to `points`."""
        return self.layers.inverse(points)
