"""The linear softmax: the whole model of a convex polygon, in the form that filters use."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nig_gis.core.errors import InputError
from nig_gis.zones.kernel.scene import Floats


@dataclass(frozen=True, eq=False)
class LinearSoftmax:
    """P(class i | x) ∝ exp(weights[i] · x + biases[i]).

    Attributes
    ----------
    weights : ndarray or torch tensor of shape (classes, dimensions)
    biases : ndarray or torch tensor of shape (classes,)
    labels : list, one for each class
    crs : pyproj.CRS or None
        What x is measured in, for a model that comes from `Zones.linear`.
    """

    weights: Floats
    biases: Floats
    labels: list[Any]
    crs: Any = None

    def __post_init__(self) -> None:
        weights, biases = _finite(self.weights, "weights"), _finite(self.biases, "biases")
        if weights.ndim != 2 or biases.shape != (len(weights),) or len(self.labels) != len(biases):
            raise InputError("Give a row of weights, a bias and a label for each class.")
        for name, value in [("weights", weights), ("biases", biases), ("labels", [*self.labels])]:
            object.__setattr__(self, name, value)

    @classmethod
    def from_normals(
        cls,
        normals: ArrayLike,
        offsets: ArrayLike | None = None,
        *,
        pairs: Sequence[tuple[int, int]] | None = None,
        labels: Sequence[Any] | None = None,
        steepness: float = 1.0,
    ) -> "LinearSoftmax":
        """Solve for the model that has the given class boundaries.

        Parameters
        ----------
        normals : array of shape (boundaries, dimensions)
            For the pair (i, j), weights[j] − weights[i]: it points into class j.
        offsets : array of shape (boundaries,), default zeros
            Each boundary is where normal · x + offset = 0.
        pairs : sequence of (i, j), default (0, 1), (0, 2), ...
            The classes that each boundary separates. Class 0 gets zero weights and bias.
        labels : sequence, default 0, 1, ...
        steepness : float
            Multiplies the weights and biases, which moves no boundary.

        Examples
        --------
        >>> LinearSoftmax.from_normals([[1, 0], [-1, 0]], [-2, -2]).biases.tolist()
        [0.0, -2.0, -2.0]
        """
        normals = _finite(np.asarray(normals, float), "normals")
        offsets = (
            np.zeros(normals.shape[:1])
            if offsets is None
            else _finite(np.asarray(offsets, float), "offsets")
        )
        if normals.ndim != 2 or not normals.size or offsets.shape != (len(normals),):
            raise InputError("Give a row of normals and an offset for each boundary.")
        if not 0 < steepness < np.inf:
            raise InputError(f"steepness must be a positive number, not {steepness}.")
        differences = _differences(pairs, len(normals))
        weights = steepness * _solve(differences, normals, "normals")
        biases = steepness * _solve(differences, offsets[:, None], "offsets")[:, 0]
        return cls(weights, biases, list(range(len(biases)) if labels is None else labels))

    def logits(self, xy: ArrayLike) -> Floats:
        """weights · x + biases, of shape (points, classes); a tensor if any of the three is."""
        return self._apply(xy, lambda logits: logits, lambda logits: logits)

    def log_probabilities(self, xy: ArrayLike) -> Floats:
        """The logarithm of `probabilities`, which stays finite where they underflow."""
        return self._apply(xy, _log_softmax, lambda logits: logits.log_softmax(-1))

    def probabilities(self, xy: ArrayLike) -> Floats:
        """The probability of each class, of shape (points, classes)."""
        return self._apply(xy, lambda z: np.exp(_log_softmax(z)), lambda z: z.softmax(-1))

    def _apply(self, xy: Any, to_array: Callable[..., Any], to_tensor: Callable[..., Any]) -> Any:
        """A function of the logits, in torch if need be, so that gradients are kept."""
        given, dimensions = (xy, self.weights, self.biases), self.weights.shape[1]
        like: Any = next(filter(_is_tensor, given), None)
        if like is None:
            return to_array(as_coordinates(xy, dimensions) @ self.weights.T + self.biases)
        torch = sys.modules["torch"]
        if not _is_tensor(xy):
            xy = torch.tensor(as_coordinates(xy, dimensions))
        if xy.shape[-1:] != (dimensions,):
            raise InputError(f"xy must have shape (..., {dimensions}), not {tuple(xy.shape)}.")
        # With map coordinates, the product and the bias cancel to more digits than float32 has.
        wide = torch.float32 if like.device.type == "mps" else torch.float64
        xy, weights, biases = (
            torch.as_tensor(part, dtype=wide, device=like.device) for part in (xy, *given[1:])
        )
        result = to_tensor(torch.atleast_2d(xy) @ weights.T + biases)
        return result.to(like.dtype) if like.is_floating_point() else result


def as_coordinates(xy: Any, dimensions: int = 2) -> Floats:
    """One point or many as an array with a row each."""
    try:
        points = np.array(xy, dtype=float, ndmin=2, copy=None)
    except (TypeError, ValueError):
        raise InputError("xy must be numbers; for a layer of points, use classify.") from None
    if points.size and (points.ndim != 2 or points.shape[1] != dimensions):
        raise InputError(f"xy must have shape (n, {dimensions}), not {points.shape}.")
    return points.reshape(-1, dimensions)


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _log_softmax(logits: Floats) -> Floats:
    logits -= logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def _finite(given: Any, name: str) -> Any:
    """A tensor as it is, so that it can be trained, and anything else as an array."""
    values = given if _is_tensor(given) else np.array(given, dtype=float)
    if not (abs(values) < np.inf).all():
        raise InputError(f"{name} must be finite numbers.")
    return values


def _differences(pairs: Sequence[tuple[int, int]] | None, count: int) -> Floats:
    """The matrix that takes each class's weights to each boundary's normal."""
    ends = np.array([(0, j + 1) for j in range(count)] if pairs is None else pairs)
    usable = ends.shape == (count, 2) and ends.dtype.kind in "iu" and ends.min() >= 0
    if not usable or (ends[:, 0] == ends[:, 1]).any():
        raise InputError("pairs must give two different class numbers for each normal.")
    matrix = np.zeros((count, min(ends.max(), count) + 1))
    if ends.max() <= count:
        matrix[np.arange(count)[:, None], ends] = -1, 1
    if np.linalg.matrix_rank(matrix) < ends.max():
        raise InputError("The pairs do not link every class to class 0: add a boundary.")
    return matrix


def _solve(differences: Floats, given: Floats, name: str) -> Floats:
    free = differences[:, 1:]
    solved = np.linalg.solve(free.T @ free, free.T @ given)
    misfit = np.abs(free @ solved - given).max(axis=1)
    if misfit.max() > 1e-6 * np.abs(given).max():
        worst = differences[misfit.argmax()]
        raise InputError(
            f"The {name} are inconsistent: they must sum to zero around every loop of classes,"
            f" and do not around the boundary of {worst.argmin()} and {worst.argmax()}."
        )
    return np.vstack([np.zeros(given.shape[1]), solved])
