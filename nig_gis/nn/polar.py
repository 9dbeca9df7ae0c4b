"""The polar reading of an injective network's output, and the post-auxiliary network on it."""

import torch
from torch import Tensor, nn

from nig_gis.nn.mlp import MLP, value_per_direction
from nig_gis.nn.parameters import within

# The pole lies at (−_POLE, 0), outside the shape, because θ cannot wind round it.
# Farther leaves more room, and makes the map less polar.
_POLE = 4.0
# The part of that distance that h(θ) supplies at the start. h stays in [0, 2·_LIFT].
_LIFT = 1.5
_BASE = _POLE - _LIFT


class Polar(nn.Module):
    """Read points (u, v) as a radius r > 0 and an angle θ within one turn, about an outside pole.

    After an `Injective` network this gives the polar injective network. Both squashes are
    strictly increasing and have algebraic tails, because tanh and softplus round to their limits
    in floating point. Near the origin the map is close to the identity.
    """

    def lift(self, directions: Tensor) -> Tensor | float:
        """The length h(θ) added to the radius."""
        return _LIFT

    def forward(self, points: Tensor) -> Tensor:
        u, v = points.split(1, -1)
        angle = 2 * torch.atan(v / (2 * _POLE))
        directions = torch.cat([angle.cos(), angle.sin()], -1)
        radius = _BASE * torch.exp(torch.asinh(u / _BASE)) + self.lift(directions)
        x, y = (radius * directions).split(1, -1)
        return torch.cat([x - _POLE, y], -1)

    def inverse(self, points: Tensor) -> Tensor:
        """Find the points that map to `points`, which must lie in the map's image."""
        x, y = points.split(1, -1)
        x = x + _POLE
        radius = torch.hypot(x, y)
        base = radius - self.lift(torch.cat([x, y], -1) / radius)
        u = _BASE * torch.sinh(torch.log(base / _BASE))
        return torch.cat([u, 2 * _POLE * torch.tan(torch.atan2(y, x) / 2)], -1)


class PostAuxiliary(Polar):
    """`Polar` with the radius r + h(θ), where h is any network, squashed into [0, 3].

    Points at one angle all move out by the same length, so distinct points stay distinct.

    Parameters
    ----------
    mlp : torch.nn.Module, optional
        Any network from directions (..., n, 2) to values (..., n, 1). By default an `MLP`.
    rings : int, optional
        Give the default network separate parameters for this many rings.
    """

    def __init__(self, mlp: nn.Module | None = None, *, rings: int | None = None) -> None:
        super().__init__()
        self.mlp = mlp if mlp is not None else MLP(16, arc=2.4 / _POLE, scale=0.03, rings=rings)

    def lift(self, directions: Tensor) -> Tensor:
        return _LIFT + within(value_per_direction(self.mlp, directions), _LIFT)
