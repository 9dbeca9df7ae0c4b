"""Levenberg–Marquardt with geodesic acceleration, on many independent rings at once."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

Goals = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

_FIRST_DAMPING = 0.03  # Less takes bolder first steps, more of which are rejected.
_MOST_DAMPING = 1e3  # A ring is given up past this. More spends steps on tiny gains.
_TRIES = 6  # Dampings tried for each Jacobian. More waste fewer Jacobians, and more solves.
# Rings are taken in groups whose Jacobians hold about this many numbers.
# More make fewer calls into torch, and need more memory.
_GROUP_ENTRIES = 2_000_000


@dataclass
class Problem:
    """Bring network(t) @ axes to `target`. Every tensor has a row per ring."""

    t: Tensor
    axes: Tensor
    target: Tensor
    enough: Tensor

    def rows(self, index: Tensor) -> "Problem":
        return Problem(self.t[index], self.axes[index], self.target[index], self.enough[index])


class _Flat:
    """A network as a function of one row of numbers per ring."""

    def __init__(self, network: nn.Module, batched: bool) -> None:
        self.network = network
        self.batched = batched
        named = dict(network.named_parameters())
        self.free = {name: value for name, value in named.items() if value.requires_grad}
        self.shapes = [value.shape[batched:] for value in self.free.values()]
        self.sizes = [shape.numel() for shape in self.shapes]

    def read(self) -> Tensor:
        pairs = zip(self.free.values(), self.sizes, strict=True)
        return torch.cat([value.reshape(-1, size) for value, size in pairs], 1)

    def write(self, rows: Tensor) -> None:
        for value, part in zip(self.free.values(), rows.split(self.sizes, 1), strict=True):
            value.copy_(part.reshape(value.shape))

    def curves(self, rows: Tensor, problem: Problem) -> Tensor:
        """Points (rings, n, 2)."""
        if not self.batched:
            return self._call(self._named(rows[0]), problem.t[0], problem.axes)
        return self._call(self._named(rows), problem.t, problem.axes)

    def jacobians(self, rows: Tensor, problem: Problem) -> Tensor:
        """Derivatives (rings, n, 2, parameters).

        Each point gets its own copy of the parameters, so two backward passes serve all points.
        """
        count = problem.t.shape[1]
        with torch.enable_grad():
            copies = rows.repeat_interleave(count, 0).requires_grad_()
            axes = problem.axes.repeat_interleave(count, 0)
            points = vmap(self._call)(self._named(copies), problem.t.reshape(-1, 1), axes)
            slopes = [
                torch.autograd.grad(total, copies, retain_graph=True)[0]
                for total in points.sum((0, 1))
            ]
        return torch.stack(slopes, 1).unflatten(0, (-1, count))

    def _named(self, rows: Tensor) -> dict[str, Tensor]:
        parts = zip(self.free, rows.split(self.sizes, -1), self.shapes, strict=True)
        return {name: part.reshape(rows.shape[:-1] + shape) for name, part, shape in parts}

    def _call(self, named: dict[str, Tensor], t: Tensor, axes: Tensor) -> Tensor:
        return functional_call(self.network, named, (t,)) @ axes


@torch.no_grad()
def levenberg_marquardt(
    network: nn.Module, problem: Problem, goals: Goals, steps: int, batched: bool
) -> None:
    """Train `network` in place. Each ring has its own damping, and stops in its own time."""
    flat = _Flat(network, batched)
    rows = flat.read()
    damping = torch.full_like(rows[:, 0], _FIRST_DAMPING)
    active = torch.arange(len(rows), device=rows.device)
    group_size = max(_GROUP_ENTRIES // (problem.target[0].numel() * rows.shape[1]), 1)
    for _ in range(steps):
        going = []
        for group in active.split(group_size):
            rows[group], damping[group], done = _step(
                flat, rows[group], damping[group], problem.rows(group), goals
            )
            going.append(group[~done])
        active = torch.cat(going)
        if not len(active):
            break
    flat.write(rows)


def _step(
    flat: _Flat, rows: Tensor, damping: Tensor, problem: Problem, goals: Goals
) -> tuple[Tensor, Tensor, Tensor]:
    """Take one step per ring, raising its damping until the error falls; say which are done."""
    curves = flat.curves(rows, problem)
    aims, weights = goals(curves, problem.target)
    scale = (weights / curves[0].numel()).sqrt()

    def residuals(points: Tensor, index: Tensor) -> Tensor:
        return ((points - aims[index]) * scale[index]).flatten(1)[..., None]

    waiting = torch.arange(len(rows), device=rows.device)
    residual = residuals(curves, waiting)
    errors = residual.square().sum((1, 2))
    jacobian = (flat.jacobians(rows, problem) * scale[..., None]).flatten(1, 2)
    gram = jacobian @ jacobian.mT if _wide(jacobian) else jacobian.mT @ jacobian
    for _ in range(_TRIES):
        part, start, slopes = problem.rows(waiting), rows[waiting], jacobian[waiting]
        solve = _solver(slopes, gram[waiting], damping[waiting])
        move = solve(residual[waiting])
        # Half a step shows how the valley bends, and a second solve follows the bend.
        halfway = residuals(flat.curves(start + move[..., 0] / 2, part), waiting)
        move = move + solve(4 * (halfway - residual[waiting]) - 2 * slopes @ move)
        trial = start + move[..., 0]
        trial_errors = residuals(flat.curves(trial, part), waiting).square().sum((1, 2))
        better = trial_errors < errors[waiting]
        rows[waiting[better]] = trial[better]
        errors[waiting[better]] = trial_errors[better]
        damping[waiting] *= torch.where(better, 1 / 3, 4.0)
        waiting = waiting[~better]
        if not len(waiting):
            break
    return rows, damping, (errors <= problem.enough) | (damping > _MOST_DAMPING)


def _wide(jacobian: Tensor) -> bool:
    """Whether parameters outnumber residuals, so that J·Jᵀ is the smaller system."""
    return jacobian.shape[2] > jacobian.shape[1]


def _solver(jacobian: Tensor, gram: Tensor, damping: Tensor) -> Callable[[Tensor], Tensor]:
    """Factor `gram` in place, for the move that minimises |J·move + r|² + damping·|move|²."""
    gram.diagonal(dim1=1, dim2=2).add_(damping[:, None])
    # A failed factorisation gives a bad move, which is then rejected like any other.
    root = torch.linalg.cholesky_ex(gram).L
    if _wide(jacobian):
        return lambda residual: -(jacobian.mT @ torch.cholesky_solve(residual, root))
    return lambda residual: -torch.cholesky_solve(jacobian.mT @ residual, root)
