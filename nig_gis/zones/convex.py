"""The kernel for every band of a linear softmax on a grid, which needs no culling."""

import numpy as np

from nig_gis.kernels import kernel
from nig_gis.zones.scene import ONE, ZERO, Floats, Singles, exp_or_zero, larger

RUN = 512

_FLOOR = np.float32(-20)  # Smaller weights are below float32's precision, and compress badly.


@kernel(_nrt=False, fastmath={"contract"})
def fill_linear(
    logit: Floats,
    window: tuple[int, int, int, int],
    bands: Singles,
    top: int,
    left: int,
    highest: Floats,
    total: Singles,
) -> None:
    """Fill a window of `bands`, whose first cell is at (top, left) on the grid.

    Each row of `logit` is a band's step per column, its step per row, and its value at cell 0.
    `highest` and `total` are working space for a RUN of cells, which stays in the cache.
    """
    for row in range(window[0], window[1]):
        for start in range(window[2], window[3], RUN):
            count, first = min(RUN, window[3] - start), np.int32(start)
            for i in range(count):
                highest[i], total[i] = -np.inf, ZERO
            for band in range(len(logit)):
                step, base = logit[band, 0], logit[band, 1] * row + logit[band, 2]
                for i in range(count):
                    highest[i] = larger(step * np.int32(first + i) + base, highest[i])
            for band in range(len(logit)):
                step, base = logit[band, 0], logit[band, 1] * row + logit[band, 2]
                out = bands[band, row - top, start - left :]
                for i in range(count):
                    behind = np.float32(step * np.int32(first + i) + base - highest[i])
                    out[i] = weight = exp_or_zero(behind, _FLOOR)
                    total[i] += weight
            for i in range(count):
                total[i] = ONE / total[i]
            for band in range(len(logit)):
                out = bands[band, row - top, start - left :]
                for i in range(count):
                    out[i] *= total[i]
