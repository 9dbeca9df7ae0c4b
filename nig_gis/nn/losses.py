"""Losses between a sampled curve and its target, as mean squared errors per coordinate."""

import torch
from torch import Tensor


def pointwise_loss(curve: Tensor, target: Tensor) -> Tensor:
    """Compare each point of `curve` (..., n, 2) with the same point of `target`; one per ring."""
    return (curve - target).square().mean((-2, -1))


def chamfer_loss(curve: Tensor, target: Tensor) -> Tensor:
    """Compare each point with the nearest of the other set, both ways; one value per ring.

    `curve` is (..., n, 2) and `target` (..., m, 2), in any order. Memory grows as n × m.
    """
    to_target, to_curve = _nearest(curve, target)
    outward = pointwise_loss(curve, target.take_along_dim(to_target, -2))
    inward = pointwise_loss(curve.take_along_dim(to_curve, -2), target)
    return (outward + inward) / 2


def pointwise_goals(curve: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Give each curve point a goal and a weight, so that least squares lowers the loss."""
    return target, torch.ones_like(curve[..., :1])


def chamfer_goals(curve: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Like `pointwise_goals`: each goal is the mean of the target points matched to that point."""
    to_target, to_curve = _nearest(curve, target)
    share = curve.shape[-2] / target.shape[-2]
    sums = target.take_along_dim(to_target, -2)
    sums = sums.scatter_add(-2, to_curve.expand_as(target), share * target)
    counts = torch.ones_like(curve[..., :1])
    counts = counts.scatter_add(-2, to_curve, torch.full_like(target[..., :1], share))
    return sums / counts, counts / 2


@torch.no_grad()
def _nearest(curve: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    # The matrix-product shortcut loses short distances between large coordinates.
    distances = torch.cdist(curve, target, compute_mode="donot_use_mm_for_euclid_dist")
    return distances.argmin(-1)[..., None], distances.argmin(-2)[..., None]
