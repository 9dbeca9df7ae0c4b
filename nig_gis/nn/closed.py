"""Closed transforms: simple closed curves that take t of shape (..., n) to points (..., n, 2)."""

import math

import torch
from torch import Tensor, nn

from nig_gis.nn.mlp import MLP, value_per_direction
from nig_gis.nn.parameters import factor

# Radii lie between 1 / this and this. More allows longer spikes, and costs digits near the centre.
_MOST_RADIUS = 10.0


def unit_circle(t: Tensor) -> Tensor:
    """Go once round the unit circle, anticlockwise from (1, 0)."""
    # sin(2π) is not 0 in floating point, so t = 1 is taken back to 0 first.
    angle = math.tau * torch.remainder(t, 1)
    return torch.stack([angle.cos(), angle.sin()], -1)


class Circle(nn.Module):
    """The unit circle, (cos 2πt, sin 2πt)."""

    def forward(self, t: Tensor) -> Tensor:
        return unit_circle(t)


class Square(nn.Module):
    """The square with corners (±1, ±1), met at the angle 2πt."""

    def forward(self, t: Tensor) -> Tensor:
        directions = unit_circle(t)
        return directions / directions.abs().amax(-1, keepdim=True)


class PreAuxiliary(nn.Module):
    """A star-shaped curve r(θ)·(cos θ, sin θ) with θ = 2πt, whose radius is any network.

    The network's output is squashed into a radius in [0.1, 10], with 0 going to 1. Each direction
    is met once, at a positive radius, so the curve is simple.

    Parameters
    ----------
    mlp : torch.nn.Module, optional
        Any network from directions (..., n, 2) to values (..., n, 1). By default an `MLP`.
    rings : int, optional
        Give the default network separate parameters for this many rings.
    """

    def __init__(self, mlp: nn.Module | None = None, *, rings: int | None = None) -> None:
        super().__init__()
        self.mlp = MLP(rings=rings) if mlp is None else mlp

    def forward(self, t: Tensor) -> Tensor:
        directions = unit_circle(t)
        return directions * factor(value_per_direction(self.mlp, directions), _MOST_RADIUS)
