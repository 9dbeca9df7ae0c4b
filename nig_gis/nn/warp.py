"""The warp layer as a torch module, on the kernels that smoothing uses."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from nig_gis.core.errors import LimitError
from nig_gis.nn.parameters import per_ring, require_above, within
from nig_gis.warp import spline_grid

# Under spline_grid.INJECTIVE_BOUND, so that the Jacobian determinant stays above 0.15.
# More moves further in a layer, and squeezes harder.
_BOUND = 0.4
_MOST_NODES = 2048  # A side. Memory grows with its square.
# Zero nodes round the grid bring the displacement smoothly to nothing.
_MARGIN = 4
_INVERSE_STEPS = 400  # At most. Only the most squeezed places need many.


class Warp(nn.Module):
    """x ↦ x + Σ c_ij·B(x₁/h − i)·B(x₂/h − j), with B the cubic B-spline and |c_ij| ≤ 0.4·h.

    Maps points (..., n, 2) to (..., n, 2), and starts as the identity. It has first derivatives
    for its coefficients and its input. The kernels run on the CPU, so tensors on another device
    are copied there and back.

    Parameters
    ----------
    spacing : float
        The grid's cell size h.
    reach : float
        The grid covers [−reach, reach] on both axes, with at most 2,048 nodes a side. Points more
        than two cells beyond its last nodes do not move.
    rings : int, optional
        Hold separate parameters for this many rings.
    """

    # torch.func cannot look inside the kernels, so training uses L-BFGS.
    opaque = True

    def __init__(self, spacing: float, *, reach: float = 2.0, rings: int | None = None) -> None:
        super().__init__()
        require_above("spacing", spacing, 0)
        require_above("reach", reach, 0)
        side = 2 * math.ceil(reach / spacing) + 1
        if side > _MOST_NODES:
            raise LimitError(
                f"A Warp of {side:,} nodes a side is past the limit of {_MOST_NODES:,}: "
                "raise spacing or lower reach."
            )
        self.spacing = spacing
        self.rings = rings
        self.coefficients = per_ring(torch.zeros(side, side, 2), rings)

    def forward(self, points: Tensor) -> Tensor:
        grids = functional.pad(within(self.coefficients, _BOUND), (0, 0, *[_MARGIN] * 4))
        width = grids.shape[-2]
        if self.rings is not None:
            points = points.expand(self.rings, *points.shape[-2:])
        cells = (points / self.spacing + (width - 3) / 2).clamp(0, width - 4)
        moves = _Displacement.apply(
            grids.reshape(-1, width, width, 2), cells.reshape(self.rings or 1, -1, 2)
        )
        return points + self.spacing * moves.reshape(points.shape)

    @torch.no_grad()
    def inverse(self, points: Tensor) -> Tensor:
        """Undo the layer, to rounding error and with no gradient."""
        # The bound makes the Jacobian diagonally dominant, so this damped step is a contraction.
        guess = points
        rounding = 4 * torch.finfo(points.dtype).eps * (points.abs() + self.spacing)
        for _ in range(_INVERSE_STEPS):
            miss = self(guess) - points
            guess = guess - 0.6 * miss
            if (miss.abs() <= rounding).all():
                break
        return guess


class _Displacement(torch.autograd.Function):
    """The spline of each grid (rings, width, width, 2) at its cells (rings, n, 2)."""

    @staticmethod
    def forward(context: Any, grids: Tensor, cells: Tensor) -> Tensor:
        rings, width = grids.shape[:2]
        patch = _on_host(grids).ravel()
        # The kernels do not check indices, and NaN passes through a clamp.
        places = np.nan_to_num(_on_host(cells)).clip(0, width - 4).reshape(-1, 2)
        lowest, weights = np.empty(len(places), np.int64), np.empty((len(places), 8))
        spline_grid.stencils(places, width, lowest, weights)
        lowest += np.arange(rings).repeat(cells.shape[1]) * width**2
        context.stencils = (patch, places, lowest, weights)
        context.save_for_backward(grids, cells)
        return _like(_evaluate(patch, width, lowest, weights), cells)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        patch, places, lowest, weights = context.stencils
        grids, cells = context.saved_tensors
        width = grids.shape[1]
        pull = _on_host(gradient).reshape(-1, 2)
        on_nodes, on_cells = np.zeros_like(patch), np.empty_like(places)
        spline_grid.spread(on_nodes, width, lowest, weights, pull)
        for axis in range(2):
            slopes = spline_grid.slope_weights(places, weights, axis)
            on_cells[:, axis] = (_evaluate(patch, width, lowest, slopes) * pull).sum(1)
        return _like(on_nodes, grids), _like(on_cells, cells)


def _evaluate(patch: np.ndarray, width: int, lowest: np.ndarray, weights: np.ndarray) -> np.ndarray:
    values = np.empty((len(lowest), 2))
    spline_grid.evaluate(patch, width, lowest, weights, values)
    return values


def _on_host(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().contiguous().numpy()


def _like(array: np.ndarray, tensor: Tensor) -> Tensor:
    return torch.from_numpy(array).to(tensor).reshape(tensor.shape)
