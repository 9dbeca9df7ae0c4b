"""Fit a network to rings in any coordinates."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from nig_gis.core.ellipse import first_ellipse, spread_ellipse
from nig_gis.core.errors import InputError, require_choice
from nig_gis.nn import losses
from nig_gis.nn.marquardt import Problem, levenberg_marquardt
from nig_gis.nn.parameters import require_above

# A few hundred parameters gain nothing from more points than this.
MOST_POINTS = 400
_LOSSES = {
    "pointwise": (losses.pointwise_loss, losses.pointwise_goals),
    "chamfer": (losses.chamfer_loss, losses.chamfer_goals),
}
# More steps fit more closely, in proportionally more time.
_DEFAULT_STEPS = {"levenberg-marquardt": 50, "l-bfgs": 500}


class Placed(nn.Module):
    """A network moved into its target's coordinates: t ↦ centre + network(t) @ axes.

    The two buffers keep the target's dtype, so a float32 network can serve UTM coordinates.
    For a clockwise target, `axes` is a reflection.
    """

    centre: Tensor
    axes: Tensor

    def __init__(self, network: nn.Module, centre: Tensor, axes: Tensor) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("centre", centre)
        self.register_buffer("axes", axes)

    def forward(self, t: Tensor) -> Tensor:
        points = self.network(t.to(next(self.network.parameters(), t).dtype))
        return self.centre[..., None, :] + points.to(self.axes.dtype) @ self.axes


def fit(
    network: nn.Module,
    points: Tensor | ArrayLike,
    *,
    t: Tensor | ArrayLike | None = None,
    loss: str = "pointwise",
    optimiser: str = "auto",
    steps: int | None = None,
    precision: float | ArrayLike = 0.0,
    most_points: int = MOST_POINTS,
) -> Placed:
    """Train `network` in place, on its own device, and return it placed over `points`.

    The unit circle is first laid on an ellipse that matches the points, so a new network starts
    close to its target whatever the winding, rotation, size and origin.

    Parameters
    ----------
    network : NIGnet
        Made with `rings=` to fit a batch.
    points : array or tensor, (n, 2) or (rings, n, 2)
        At least 3 points per ring.
    t : array or tensor, (n,) or (rings, n), optional
        Where the curve is sampled. By default evenly over [0, 1], so the last point is the first.
    loss : {"pointwise", "chamfer"}
        Match each point to the curve at its t, or match nearest points, in any order.
    optimiser : {"auto", "levenberg-marquardt", "l-bfgs"}
        "auto" is Levenberg–Marquardt, unless there is a `Warp` or rings share parameters.
    steps : int, optional
        The most steps to take: by default 50 of Levenberg–Marquardt or 500 of L-BFGS.
    precision : float or array (rings,)
        Levenberg–Marquardt leaves a ring once its RMS error per coordinate is this small.
    most_points : int
        Train on no more points per ring than this, evenly chosen.

    Returns
    -------
    Placed
        A module from t to points in the coordinates of `points`.
    """
    require_choice("loss", loss, tuple(_LOSSES))
    require_above("most_points", most_points, 3)
    target, t = _checked(points, t, most_points)
    rings = len(target) if target.ndim == 3 else None
    optimiser = _chosen(optimiser, network, rings)
    steps = _DEFAULT_STEPS[optimiser] if steps is None else steps
    require_above("steps", steps, -1)

    centre, axes = first_ellipse(target, t) if loss == "pointwise" else spread_ellipse(target)
    like = next(network.parameters(), torch.zeros(()))
    problem = _normalised(target - centre[..., None, :], t, axes, precision, like)
    if steps and any(value.requires_grad for value in network.parameters()):
        if optimiser == "l-bfgs":
            _l_bfgs(network, problem, loss, steps, rings is not None)
        else:
            levenberg_marquardt(network, problem, _LOSSES[loss][1], steps, rings is not None)
    dtype = points.dtype if torch.is_tensor(points) and points.is_floating_point() else None
    frame = (torch.tensor(value, dtype=dtype, device=like.device) for value in (centre, axes))
    return Placed(network, *frame)


def _checked(
    points: Tensor | ArrayLike, t: Tensor | ArrayLike | None, most_points: int
) -> tuple[np.ndarray, np.ndarray]:
    """The points to train on and their t, in float64."""
    target = _array(points)
    if (
        target.ndim not in (2, 3)
        or target.shape[-1] != 2
        or target.shape[-2] < 3
        or not target.size
    ):
        raise InputError(
            f"points must be (n, 2) or (rings, n, 2) with n at least 3, not {target.shape}."
        )
    count = target.shape[-2]
    t = np.linspace(0, 1, count) if t is None else _array(t)
    if t.shape not in ((count,), target.shape[:-1]):
        raise InputError(f"t must hold one value per point, {count}, not {t.shape}.")
    if not (np.isfinite(target).all() and np.isfinite(t).all()):
        raise InputError("points and t must be finite: remove the NaN or infinite values.")
    if not np.ptp(target, axis=-2).any(-1).all():
        raise InputError("The points of a ring are all the same, so there is no shape to fit.")
    chosen = np.linspace(0, count - 1, min(count, most_points)).round().astype(int)
    return target[..., chosen, :], np.broadcast_to(t, target.shape[:-1])[..., chosen]


def _array(values: Tensor | ArrayLike) -> np.ndarray:
    return np.asarray(values.detach().cpu() if torch.is_tensor(values) else values, float)


def _chosen(optimiser: str, network: nn.Module, rings: int | None) -> str:
    """Levenberg–Marquardt needs each point's own gradient, and each ring's own parameters."""
    require_choice("optimiser", optimiser, ("auto", *_DEFAULT_STEPS))
    owners = [part for part in network.modules() if list(part.parameters(recurse=False))]
    counts = {getattr(part, "rings", None) for part in owners}
    if counts - {None, rings} or (counts and rings not in counts and rings != 1):
        raise InputError(f"These points need a network made with rings={rings}.")
    frozen = rings is not None and not all(value.requires_grad for value in network.parameters())
    opaque = any(getattr(part, "opaque", False) for part in network.modules())
    suits = counts <= {rings} and not frozen and not opaque
    if optimiser == "auto":
        return "levenberg-marquardt" if suits else "l-bfgs"
    if optimiser == "levenberg-marquardt" and not suits:
        raise InputError(
            "levenberg-marquardt cannot train a Warp, or a batch with shared or frozen "
            'parameters: use optimiser="l-bfgs".'
        )
    return optimiser


def _normalised(
    offsets: np.ndarray, t: np.ndarray, axes: np.ndarray, precision: ArrayLike, like: Tensor
) -> Problem:
    """Scale each ring to unit size, before any rounding to the network's dtype."""
    count = offsets.shape[-2]
    offsets = offsets.reshape(-1, count, 2)
    size = np.sqrt(np.square(offsets).sum(2).mean(1))
    arrays = (
        t.reshape(-1, count),
        axes / size[:, None, None],
        offsets / size[:, None, None],
        np.square(np.asarray(precision) / size),
    )
    return Problem(*(torch.tensor(array, dtype=like.dtype, device=like.device) for array in arrays))


def _l_bfgs(network: nn.Module, problem: Problem, loss: str, steps: int, batched: bool) -> None:
    optimiser = torch.optim.LBFGS(
        [value for value in network.parameters() if value.requires_grad],
        max_iter=steps,
        max_eval=2 * steps,
        history_size=30,
        tolerance_grad=0,
        line_search_fn="strong_wolfe",
    )
    tiny = torch.finfo(problem.t.dtype).eps ** 2

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        curves = network(problem.t if batched else problem.t[0]) @ problem.axes
        # The logarithm keeps gradients above L-BFGS's fixed thresholds as the error falls.
        value = (_LOSSES[loss][0](curves, problem.target).mean() + tiny).log()
        value.backward()
        return value

    optimiser.step(evaluate)
