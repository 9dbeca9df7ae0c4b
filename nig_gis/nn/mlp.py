"""The ordinary network inside the auxiliary networks: any function of a direction."""

import math

import torch
from torch import Tensor, nn

from nig_gis.core.errors import InputError
from nig_gis.nn.parameters import per_ring, require_above, within

_MOST_WEIGHT = 100.0  # More allows sharper detail, and slopes too steep to sample.


class MLP(nn.Module):
    """One hidden layer of tanh units, from directions (..., n, 2) to values (..., n, 1).

    It starts at zero, with the units' steps spread evenly over the directions that it will see.
    Its weights are bounded, and so is its slope.

    Parameters
    ----------
    width : int
        The number of hidden units.
    arc : float
        The steps start within this angle, in radians, centred on +x.
    scale : float
        Multiplies the output. A small scale makes training turn to this network last.
    rings : int, optional
        Hold separate parameters for this many rings.
    """

    def __init__(
        self,
        width: int = 32,
        *,
        arc: float = math.tau,
        scale: float = 1.0,
        rings: int | None = None,
    ) -> None:
        super().__init__()
        require_above("width", width, 0)
        require_above("arc", arc, 0)
        # A unit steps at both places where its line cuts the circle. A line through the centre
        # would tie opposite directions together, so each normal leans this far from its step.
        steps = ((torch.arange(width) + 0.5) / width - 0.5) * arc
        lean = 1.2
        self.gain = min(width / arc, _MOST_WEIGHT / 4)
        normals = torch.stack([(steps + lean).cos(), (steps + lean).sin()])
        self.scale = scale
        self.rings = rings
        self.weight = per_ring(normals, rings)
        self.bias = per_ring(torch.full((1, width), -math.cos(lean)), rings)
        self.output = per_ring(torch.zeros(1, width + 1), rings)

    def forward(self, directions: Tensor) -> Tensor:
        weight = within(self.gain * self.weight, _MOST_WEIGHT)
        hidden = torch.tanh(directions @ weight + self.gain * self.bias)
        output = self.scale * within(self.output, _MOST_WEIGHT)
        return (hidden * output[..., 1:]).sum(-1, keepdim=True) + output[..., :1]


def value_per_direction(mlp: nn.Module, directions: Tensor) -> Tensor:
    """Call a user's network; one that gave x and y separate radii could cross itself."""
    values = mlp(directions)
    if values.ndim < 2 or values.shape[-2:] != (directions.shape[-2], 1):
        raise InputError(
            "An auxiliary network must give one value per direction, (..., n, 1), "
            f"not {tuple(values.shape)}."
        )
    return values
