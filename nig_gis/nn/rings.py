"""The networks behind network="injective", "pre-aux" and "post-aux", fitted to many rings."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.func import functional_call

from nig_gis.core.ellipse import subdivided
from nig_gis.nn.closed import Circle, PreAuxiliary
from nig_gis.nn.injective import Injective
from nig_gis.nn.mlp import MLP
from nig_gis.nn.network import NIGnet
from nig_gis.nn.polar import PostAuxiliary
from nig_gis.nn.training import MOST_POINTS, Placed, fit

# Rings are batched by their number of points, and a ring of few points gets a small network.
# Most points: (depth alone, depth after a pre-auxiliary network, pieces, MLP width).
# Larger networks follow more detail, and each step takes longer.
_SIZES = {
    64: (6, 3, 6, 12),
    128: (8, 4, 8, 20),
    224: (10, 6, 8, 24),
    MOST_POINTS: (12, 8, 10, 32),
}
# Points trained, and evaluated, at once. More make fewer calls into torch, and need more memory.
_BATCH_POINTS, _EVALUATION_POINTS = 16_000, 20_000


def build(name: str, size: int = MOST_POINTS, rings: int | None = None) -> NIGnet:
    """Make the network that `network=name` fits to rings of up to `size` points."""
    depth, depth_after, pieces, width = _SIZES[size]
    if name == "pre-aux":
        closed = PreAuxiliary(MLP(width, rings=rings))
        return NIGnet(closed, Injective(depth_after, pieces=pieces, rings=rings))
    injective = Injective(depth, pieces=pieces, rings=rings)
    if name == "post-aux":
        return NIGnet(Circle(), injective, PostAuxiliary(rings=rings))
    return NIGnet(Circle(), injective)


def fit_batches(
    rings: Sequence[np.ndarray], name: str, precisions: np.ndarray, advance: Callable[[float], None]
) -> list["RingOfBatch"]:
    """Fit a network to each ring, and return functions from t (n,) to points (n, 2)."""
    counts = np.array([len(ring) for ring in rings])
    rings = [subdivided(ring) for ring in rings]
    classes = np.searchsorted(list(_SIZES), [min(len(ring), MOST_POINTS) for ring in rings])
    curves = {}
    for number, size in enumerate(_SIZES):
        members = np.flatnonzero(classes == number)
        for start in range(0, len(members), _BATCH_POINTS // size):
            batch = members[start : start + _BATCH_POINTS // size]
            placed = _fit_batch([rings[i] for i in batch], name, size, precisions[batch])
            curves.update({i: RingOfBatch(placed, row) for row, i in enumerate(batch)})
            advance(counts[batch].sum())
    return [curves[i] for i in range(len(rings))]


def _fit_batch(rings: list[np.ndarray], name: str, size: int, precisions: np.ndarray) -> Placed:
    count = min(size, max(map(len, rings)))
    # A shorter ring repeats some of its points, which adds nothing that it did not hold.
    picks = [np.linspace(0, len(ring) - 1, count).round().astype(int) for ring in rings]
    points = np.stack([ring[pick] for ring, pick in zip(rings, picks, strict=True)])
    t = np.stack([pick / pick[-1] for pick in picks])
    placed = fit(build(name, size, len(rings)), points, t=t, precision=precisions)
    # Training is quicker in float32, but the bound on stretching is set for float64.
    return placed.double()


class RingOfBatch:
    """One ring of a fitted batch, as a function of arrays."""

    def __init__(self, batch: Placed, row: int) -> None:
        self.batch = batch
        self.row = row
        self.parameter_count = 6 + sum(value[row].numel() for value in batch.parameters())

    @torch.no_grad()
    def __call__(self, t: np.ndarray) -> np.ndarray:
        own = {name: value[self.row] for name, value in self.batch.named_parameters()}
        own.update(centre=self.batch.centre[self.row], axes=self.batch.axes[self.row])
        pieces = torch.tensor(t, device=self.batch.axes.device).split(_EVALUATION_POINTS)
        return torch.cat([functional_call(self.batch, own, (p,)) for p in pieces]).cpu().numpy()
