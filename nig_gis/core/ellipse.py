"""What a per-ring network starts from: enough points, and an ellipse that matches them."""

import numpy as np

# An ellipse is never flatter than this, so it is a simple curve even for points on a line.
_FLATTEST = 1e-6
_FEWEST_CHORDS = 40


def subdivided(ring: np.ndarray) -> np.ndarray:
    """Add cubic midpoints to a closed ring (n, 2) so sparse that a network could stray."""
    points = ring[:-1]
    while len(points) < _FEWEST_CHORDS:
        near = points + np.roll(points, -1, 0)
        far = np.roll(points, 1, 0) + np.roll(points, -2, 0)
        points = np.hstack([points, near / 2 + (near - far) / 16]).reshape(-1, 2)
    return np.vstack([points, points[0]])


def unit_circle(t: np.ndarray) -> np.ndarray:
    """Go once round the unit circle, with t = 1 giving exactly the same point as t = 0."""
    angle = 2 * np.pi * np.remainder(t, 1)
    return np.stack([np.cos(angle), np.sin(angle)], -1)


def first_ellipse(points: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a centre (..., 2) and axes (..., 2, 2) to `points` (..., n, 2), taken in order at `t`.

    The ellipse is centre + unit_circle(t) @ axes. It is the first Fourier ellipse, made to wind
    as the ring does: on a thin, bent ring the two can disagree, and no layer turns a curve over.
    """
    mean = points.mean(-2, keepdims=True)
    offsets = points - mean
    basis = np.concatenate([unit_circle(t), np.ones((*t.shape, 1))], -1)
    terms = np.linalg.pinv(basis) @ offsets
    left, radii, right = np.linalg.svd(terms[..., :2, :])
    following = np.roll(offsets, -1, -2)
    area = (offsets[..., 0] * following[..., 1] - offsets[..., 1] * following[..., 0]).sum(-1) / 2
    turned = np.linalg.det(left @ right) * area < 0
    major = np.maximum(radii[..., 0], offsets.std(-2).max(-1) / 2)
    least = np.maximum(np.abs(area) / (2 * np.pi * major), _FLATTEST * major)
    minor = np.where(turned, -least, np.maximum(radii[..., 1], least))
    axes = left * np.stack([major, minor], -1)[..., None, :] @ right
    return mean[..., 0, :] + terms[..., 2, :], axes


def spread_ellipse(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the anticlockwise ellipse with the mean and covariance of `points`, in any order."""
    centre = points.mean(-2)
    _, spread, directions = np.linalg.svd(points - centre[..., None, :], full_matrices=False)
    radii = np.maximum(spread, _FLATTEST * spread[..., :1]) * np.sqrt(2 / points.shape[-2])
    return centre, directions.mT * radii[..., None, :] @ directions
