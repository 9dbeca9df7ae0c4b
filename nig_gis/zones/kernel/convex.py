"""Every band of a linear softmax on a grid, with almost no exponentials.

Along a run of cells in a row, exp(logit) is its value at the run's middle times a factor that is
the same for every run.
"""

import math

import numpy as np

from nig_gis.core.kernels import kernel
from nig_gis.zones.kernel.field import Window, aligned, as_argument
from nig_gis.zones.kernel.scene import ONE, ZERO, Floats, Singles, larger
from nig_gis.zones.kernel.sweep import Results

_LONGEST_RUN = 512  # Cells that share one exponential. More overflow the processor's cache.
# A logit changes by at most the first from a run's middle, where the largest is set to the second.
# That keeps every weight that matters, and their sum, within float32's range of e^±87.
_MOST_CHANGE, _PEAK = 35.0, 40.0
_NEGLIGIBLE = np.float32(2e-9)  # Smaller probabilities are written as 0, which compresses well.


def fill_linear(logit: Floats, window: Window, results: Results) -> None:
    """Fill a window. A row of `logit` is a band's step per column and row, and its first value."""
    logit = as_argument(logit)
    run = int(min(_LONGEST_RUN, 1 + 2 * _MOST_CHANGE / np.abs(logit[:, 0]).max()))
    factor = aligned((len(logit), run), np.float32)
    factor[:] = np.exp(logit[:, :1] * (np.arange(run) - (run - 1) / 2))
    middle, total, scale = (aligned((size,), np.float32) for size in (len(logit), run, run))
    _fill(logit, factor, window, results.bands, results.top, results.left, middle, total, scale)


@kernel(_nrt=False)
def _fill(
    logit: Floats,
    factor: Singles,
    window: Window,
    bands: Singles,
    top: int,
    left: int,
    middle: Singles,
    total: Singles,
    scale: Singles,
) -> None:
    run = len(total)
    for row in range(window[0], window[1]):
        for start in range(window[2] - window[2] % run, window[3], run):
            first, column = max(start, window[2]), start + (run - 1) / 2
            count, highest = min(start + run, window[3]) - first, -math.inf
            for band in range(len(logit)):
                a, b, c = logit[band, 0], logit[band, 1], logit[band, 2]
                highest = larger(a * column + b * row + c, highest)
            for i in range(count):
                total[i] = ZERO
            for band in range(len(logit)):
                a, b, c = logit[band, 0], logit[band, 1], logit[band, 2]
                lifted = a * column + b * row + c - highest + _PEAK
                middle[band] = weight = np.float32(math.exp(lifted) if lifted > -50 else 0.0)
                along = factor[band, first - start :]
                for i in range(count):
                    total[i] += weight * along[i]
            for i in range(count):
                scale[i], total[i] = ONE / total[i], _NEGLIGIBLE * total[i]
            for band in range(len(logit)):
                weight, along = middle[band], factor[band, first - start :]
                out = bands[band, row - top, first - left :]
                for i in range(count):
                    share = weight * along[i]
                    out[i] = (share if share > total[i] else ZERO) * scale[i]
