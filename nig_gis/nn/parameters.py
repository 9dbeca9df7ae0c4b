"""Free parameters, and the bounded values that layers make of them."""

import math

import torch
from torch import Tensor, nn

from nig_gis.core.errors import InputError


def per_ring(value: Tensor, rings: int | None) -> nn.Parameter:
    """Make a parameter of `value`, with a copy per ring on a leading axis if `rings` is given."""
    if rings is None:
        return nn.Parameter(value)
    require_above("rings", rings, 0)
    return nn.Parameter(value.expand(rings, *value.shape).clone())


def within(free: Tensor, bound: float) -> Tensor:
    """Squash to [−bound, bound], leaving small values as they are."""
    return bound * torch.tanh(free / bound)


def factor(free: Tensor, most: float) -> Tensor:
    """Squash to [1/most, most], with 0 going to 1."""
    return torch.exp(within(free, math.log(most)))


def require_above(name: str, value: float, least: float) -> None:
    """Refuse a size or a bound that is not a finite number above `least`."""
    if not least < value < math.inf:
        raise InputError(f"{name} must be a finite number above {least}, not {value!r}.")
