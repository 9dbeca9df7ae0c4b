"""`fit_ring`: one ring, with any of the networks."""

import numpy as np
from numpy.typing import ArrayLike

from nig_gis.core.arrays import Floats
from nig_gis.core.errors import InputError, LimitError
from nig_gis.rings.fit import RingCurve, finite_numbers, fit_rings

MOST_POINTS = 1_000_000


def fit_ring(points: ArrayLike, *, network: str = "circle") -> RingCurve:
    """Fit a curve that cannot cross itself to the points of one ring.

    Parameters
    ----------
    points : array (n, 2)
        Points evenly spaced in t over [0, 1], in either winding and any coordinates. If the last
        is not the first, the first is added after it. From 3 distinct points to 1,000,000.
    network : {"circle", "outline", "injective", "pre-aux", "post-aux"}
        The last three need torch.

    Returns
    -------
    RingCurve
        `curve(t)` is (len(t), 2), and `curve(0)` equals `curve(1)`. `curve.max_error` says how
        closely it follows the points.

    Examples
    --------
    >>> curve = fit_ring([(0, 0), (4, 0), (4, 3), (0, 3), (0, 0)])
    >>> curve([0.25, 0.5]).round(1) + 0
    array([[4., 0.],
           [4., 3.]])
    """
    ring = _closed_ring(points)
    if network == "outline":
        from nig_gis.curves.ring_outline import fit_ring_outline

        return RingCurve(network, fit_ring_outline(ring), ring)
    return fit_rings([ring], network)[0]


def _closed_ring(points: ArrayLike) -> Floats:
    ring = finite_numbers(points, "points")
    if ring.ndim != 2 or ring.shape[1] != 2:
        raise InputError(f"points must have shape (n, 2), not {ring.shape}.")
    if len(ring) > MOST_POINTS:
        raise LimitError(
            f"points holds {len(ring):,} points and the limit is {MOST_POINTS:,}: "
            "thin them, or use fit_curves."
        )
    if len(ring) < 3 or np.linalg.matrix_rank(ring - ring[0], rtol=1e-9) < 2:
        raise InputError("points must enclose an area: give at least 3 that are not on one line.")
    # A ring computed from sines, or in float32, misses its first point by a rounding error.
    steps = np.hypot(*np.diff(ring, axis=0).T)
    closed = np.hypot(*(ring[-1] - ring[0])) <= 1e-2 * steps.mean()
    return np.vstack([ring[:-1] if closed else ring, ring[0]])
