"""Fit many rings, each alone, with the circle network or a torch one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from nig_gis.core.arrays import Floats
from nig_gis.core.errors import InputError, require_choice, require_extra
from nig_gis.core.progress import task
from nig_gis.rings.names import NETWORKS, TORCH_NETWORKS

# By default, a fit stops once its error is this share of the distance between points.
# Less fits more closely, with more layers or steps.
_PRECISION = 1e-3


class _Fitted(Protocol):
    @property
    def parameter_count(self) -> int: ...

    def __call__(self, t: Floats) -> Floats: ...


class RingCurve:
    """A simple closed curve of period 1: call it with values of t to get points (len(t), 2).

    Attributes
    ----------
    network : str
        The network that draws it.
    parameter_count : int
        How many numbers define it.
    """

    def __init__(self, network: str, function: _Fitted, ring: Floats) -> None:
        self.network = network
        self.parameter_count = function.parameter_count
        self._function = function
        self._ring = ring

    @cached_property
    def max_error(self) -> float:
        """The largest distance from a fitted point to the curve at that point's t."""
        return float(np.hypot(*(self(np.linspace(0, 1, len(self._ring))) - self._ring).T).max())

    def __call__(self, t: ArrayLike) -> Floats:
        values = finite_numbers(t, "t")
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if not values.size:
            return np.empty((*values.shape, 2))
        # Equal values of t are evaluated once, so that they give exactly equal points.
        distinct, where = np.unique(np.remainder(values.ravel(), 1), return_inverse=True)
        return self._function(distinct)[where].reshape(*values.shape, 2)

    def __repr__(self) -> str:
        return f"RingCurve(network={self.network!r})"


def fit_rings(
    rings: Sequence[Floats], network: str, *, precision: float | Floats | None = None
) -> list[RingCurve]:
    """Fit each of `rings`, which are finite, closed, and evenly spaced in t.

    A fit stops early once it is within `precision`, a distance for all rings or for each. The
    circle network compares its largest error with that, and the torch networks their RMS error.
    """
    require_network(network)
    if precision is None:
        steps = [np.hypot(*np.diff(ring, axis=0).T).mean() for ring in rings]
        precision = _PRECISION * np.array(steps)
    precisions = np.broadcast_to(precision, len(rings))
    functions: list[_Fitted] = []
    with task("Fitting rings", sum(map(len, rings))) as advance:
        if network in TORCH_NETWORKS:
            from nig_gis.nn.rings import fit_batches

            functions += fit_batches(rings, network, precisions, advance)
        else:
            from nig_gis.rings.circle import fit_circle

            for ring, enough in zip(rings, precisions, strict=True):
                functions.append(fit_circle(ring, enough))
                advance(len(ring))
    return [RingCurve(network, *pair) for pair in zip(functions, rings, strict=True)]


def require_network(network: str) -> None:
    """Refuse an unknown network, and give the install command for one that lacks torch."""
    require_choice("network", network, NETWORKS)
    if network in TORCH_NETWORKS:
        require_extra("torch", "torch", f'network="{network}"')


def finite_numbers(values: ArrayLike, name: str) -> Floats:
    """The argument `name` as an array of floats, refused unless all are finite."""
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be an array of numbers, not this {type(values).__name__}."
        ) from error
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must be finite: remove the NaN or infinite values.")
    return numbers
