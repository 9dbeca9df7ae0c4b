"""Strictly increasing activations, whose slopes stay in [1/stretch, stretch].

Each acts on the two coordinates separately, and starts as the identity.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from nig_gis.core.errors import require_choice
from nig_gis.nn.parameters import factor, per_ring, require_above

# Each rises with a slope between 0 and 1, which is what makes a skip connection safe.
_BRANCHES: dict[str, Callable[[Tensor], Tensor]] = {
    "elu": functional.elu,
    "prelu": functional.relu,
    "softplus": functional.softplus,
    "tanh": torch.tanh,
}
ACTIVATIONS = ("monotone", *_BRANCHES)
# The knots span ± this, for a curve of unit size. More covers a stretched curve, more coarsely.
_REACH = 1.4


class Activation(nn.Module):
    """A map of each coordinate with slope in [1/stretch, stretch]; subclasses give `forward`."""

    def __init__(self, stretch: float) -> None:
        super().__init__()
        require_above("stretch", stretch, 1)
        self.stretch = stretch

    @torch.no_grad()
    def inverse(self, points: Tensor) -> Tensor:
        """Undo the activation by bisection, to rounding error and with no gradient."""
        # The bound on the slope brackets the answer.
        radius = (self(points) - points).abs() * self.stretch
        guess = points
        for _ in range(64):
            radius = radius / 2
            guess = guess - radius * torch.sign(self(guess) - points)
        return guess


class Skip(Activation):
    """A skip connection x + a·f(x), with a learnable gain a per coordinate.

    The branch a·f is increasing where a > 0 and a contraction where a < 0, so the sum is
    strictly increasing even where f saturates. With f = ReLU it is a PReLU of positive slope.

    Parameters
    ----------
    branch : {"tanh", "prelu", "elu", "softplus"}
        The function f.
    stretch : float
        The slope stays in [1/stretch, stretch]. Above 1.
    rings : int, optional
        Hold separate parameters for this many rings.
    """

    def __init__(
        self, branch: str = "tanh", *, stretch: float = 4.0, rings: int | None = None
    ) -> None:
        super().__init__(stretch)
        require_choice("branch", branch, tuple(_BRANCHES))
        self.branch = _BRANCHES[branch]
        self.rings = rings
        self.slopes = per_ring(torch.zeros(1, 2), rings)

    def forward(self, points: Tensor) -> Tensor:
        return points + (factor(self.slopes, self.stretch) - 1) * self.branch(points)


class Monotone(Activation):
    """A learnable increasing function: a smooth blend of `pieces` slopes.

    f(x) = x + Σ (s_k − 1)·G_k(x), where G_k is a softened ramp across piece k. The ramps' slopes
    are positive and sum to less than 1, so f′ is a weighted mean of 1 and the slopes s_k.

    Parameters
    ----------
    pieces : int
        Slopes per coordinate, spread evenly over [−1.4, 1.4].
    stretch : float
        The slope stays in [1/stretch, stretch]. Above 1.
    rings : int, optional
        Hold separate parameters for this many rings.
    """

    knots: Tensor

    def __init__(self, pieces: int = 12, *, stretch: float = 4.0, rings: int | None = None) -> None:
        super().__init__(stretch)
        require_above("pieces", pieces, 0)
        self.softness = 0.3 * 2 * _REACH / pieces
        self.register_buffer("knots", torch.linspace(-_REACH, _REACH, pieces + 1))
        self.rings = rings
        self.slopes = per_ring(torch.zeros(1, 2, pieces), rings)

    def forward(self, points: Tensor) -> Tensor:
        # |x − knot| with a rounded corner; differences of neighbours are ramps centred on zero.
        offsets = points[..., None] - self.knots
        distances = torch.sqrt(offsets * offsets + self.softness**2)
        ramps = distances[..., :-1] - distances[..., 1:]
        return points + (ramps * ((factor(self.slopes, self.stretch) - 1) / 2)).sum(-1)
