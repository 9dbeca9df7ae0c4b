"""What a raster's values are: classes, scores for classes, or something that has no borders."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nig_gis.core.arrays import Flags
from nig_gis.core.errors import InputError
from nig_gis.core.patches import Codes, empty_codes, row_blocks
from nig_gis.files.formats import note
from nig_gis.files.legends import Legend
from nig_gis.files.raster import Raster, class_codes, has_fractions

_SAMPLE = 200_000  # cells
_WHOLES = np.array([1, 100, 255, 1000, 10_000, 32_767, 65_535])  # that probabilities are scaled to
_NOISE = 0.15  # of a probability, or of their sum
_MANY_VALUES, _FEW_REPEATS = 40, 0.4  # among whole numbers that are measurements
_ALIKE = 0.5  # the correlation from which bands are taken for an image's
# Added to probabilities before their logarithm, where some are zero: it stands for their noise.
_FLOOR = 0.03


@dataclass(frozen=True)
class Meaning:
    """Each cell's class, and the scores that say where between two cells their border runs.

    The last class has the last of the `scores`, and a first one that has none scores zero.
    """

    raster: Raster
    codes: Codes
    classes: NDArray[Any]
    scores: NDArray[np.float32] | None = None


def meaning_of(raster: Raster, threshold: float | None) -> Meaning:
    if threshold is not None and not (isinstance(threshold, Real) and np.isfinite(threshold)):
        raise InputError(f"threshold must be a number, not {threshold!r}.")
    # GDAL calls the last of any four bands of bytes alpha.
    if raster.has_alpha and not (len(raster.bands) == 4 and _is_a_fourth_share(raster)):
        raster = raster.masked_by_alpha()
    if len(raster.bands) > 1:
        if threshold is not None:
            raise InputError(
                f"{raster.name} has {len(raster.bands)} bands, and a threshold needs one: choose it"
                " with --layer (band= in Python)."
            )
        return _likeliest(raster)
    if threshold is None:
        if not (has_fractions(raster) or _are_measurements(raster)):
            return Meaning(raster, *class_codes(raster))
        if not _are_probabilities(values := _sample(raster)[0]):
            raise InputError(
                f"{raster.name} holds continuous values, from about {values.min():.4g} to"
                f" {values.max():.4g}, and no classes: give the threshold at which the border runs."
            )
    return _thresholded(raster, 0.5 if threshold is None else threshold)


def _thresholded(raster: Raster, threshold: float) -> Meaning:
    raster, cells, sample = replace(raster, legend=Legend()), raster.bands[0], _sample(raster)[0]
    codes, classes = empty_codes(cells.shape, 2), np.arange(2)
    codes[1:-1, 1:-1] = ((cells >= threshold) + np.uint8(1)) * raster.valid
    if _is_hard(raster, sample):
        return Meaning(raster, codes, classes)
    if 0 < threshold < 1 and cells.dtype.kind != "f":
        note(
            f"{raster.name} holds whole numbers up to about {sample.max():g}, and the threshold"
            f" {threshold:g} is on that scale."
        )
    if 0 < threshold < 1 and _are_probabilities(sample):
        floor, level = _floor(np.append(sample, 1 - sample)), np.array([threshold, 1 - threshold])
        known = np.where(raster.valid, cells, 0)
        scores = _logarithms(known, floor) - _logarithms(1 - known, floor)
        scores += np.diff(_logarithms(level, floor))
        _take_to_centres(scores[None], raster.valid)
    else:
        with np.errstate(over="ignore"):  # in nodata
            scores = np.subtract(cells, np.float64(threshold), out=np.empty(cells.shape, "f4"))
    return Meaning(raster, codes, classes, scores[None])


def _likeliest(raster: Raster) -> Meaning:
    bands, sample = raster.bands, _sample(raster)
    whole = _whole(sample)
    if whole is None and sample.any():
        _require_scores(raster, sample)
    codes, classes = empty_codes(raster.valid.shape, len(bands)), np.arange(1, len(bands) + 1)
    for rows in row_blocks(raster.valid):
        block = bands[:, rows]
        # Scores that are all zero are the fill round a scene.
        codes[1:-1, 1:-1][rows] = (block.argmax(axis=0) + 1) * (raster.valid[rows] & block.any(0))
    if _is_hard(raster, sample):
        return Meaning(raster, codes, classes)
    if whole is None:
        scores = bands.astype(np.float32, order="C")
    else:
        scores = _logarithms(bands, whole * _floor(sample))
    _take_to_centres(scores, codes[1:-1, 1:-1] > 0)
    return Meaning(raster, codes, classes, scores)


def _take_to_centres(scores: NDArray[np.float32], valid: Flags) -> None:
    """A score is its cell's mean, which exceeds the centre's by 1/24 of the second difference."""
    for band in scores:
        band[~valid] = 0
        for values, known in (band, valid), (band.T, valid.T):
            for rows in row_blocks(values):
                block, has = values[rows], known[rows]
                bend = np.diff(block, 2) * (has[:, :-2] & has[:, 2:])
                block[:, 1:-1] -= bend / 24


def _logarithms(shares: NDArray[Any], floor: float) -> NDArray[np.float32]:
    """A softmax's probabilities jump from cell to cell, while these vary smoothly."""
    with np.errstate(over="ignore"):  # in nodata
        values = np.maximum(shares, 0, out=np.empty(shares.shape, np.float32), casting="unsafe")
    values += np.float32(floor)
    return np.log(values, out=values)


def _floor(shares: NDArray[Any]) -> float:
    return _FLOOR if (shares <= 0).any() else 1e-7


def _sample(raster: Raster) -> NDArray[np.float64]:
    """The values of valid cells from all over the raster, as (bands, cells)."""
    step = np.count_nonzero(raster.valid) * len(raster.bands) // _SAMPLE | 1
    found = [
        raster.bands[:, rows][:, raster.valid[rows]][:, ::step].astype(np.float64)
        for rows in row_blocks(raster.valid)
    ]
    return np.concatenate(found, axis=1)


def _is_hard(raster: Raster, sample: NDArray[np.float64]) -> bool:
    """Whether the scores take only two values, and so say no more than the classes do."""
    if len(np.unique(sample)) > 2:
        return False
    values = [np.unique(raster.bands[:, r][:, raster.valid[r]]) for r in row_blocks(raster.valid)]
    return len(np.unique(np.concatenate(values))) <= 2


def _are_probabilities(values: NDArray[np.float64]) -> bool:
    low, high = np.quantile(values, [0.001, 0.999])
    return bool(low > -_NOISE and high < 1 + _NOISE)


def _are_measurements(raster: Raster) -> bool:
    """Whether whole numbers take many values that seldom repeat, as heights do and classes not."""
    if raster.legend.names or raster.legend.colours:
        return False
    step = raster.valid.size // _SAMPLE + 1
    cells, valid = raster.bands[0, ::step], raster.valid[::step]
    both = valid[:, 1:] & valid[:, :-1]
    one, other = cells[:, 1:][both], cells[:, :-1][both]
    if len(values := np.unique(one)) <= _MANY_VALUES:
        return False
    between = (one > values[0]) & (one < values[-1])  # scaled probabilities are flat at both ends
    return bool((one == other)[between].mean() < _FEW_REPEATS)


def _whole(sample: NDArray[np.float64]) -> float | None:
    """What the bands add up to, if they are probabilities on one of the usual scales."""
    sums = sample.sum(axis=0)[sample.any(axis=0)]
    if not len(sums):
        return None
    whole = float(_WHOLES[np.abs(np.median(sums) / _WHOLES - 1).argmin()])
    return whole if (np.abs(sums / whole - 1) < _NOISE).mean() > 0.9 else None


def _is_a_fourth_share(raster: Raster) -> bool:
    sample = _sample(raster)
    return _whole(sample) is not None and bool((sample[:3].max(axis=0) > sample[3]).any())


def _require_scores(raster: Raster, sample: NDArray[np.float64]) -> None:
    """Refuse bands that are not probabilities, unless they can be logits or separate scores."""
    count, varying = len(sample), sample[np.ptp(sample, axis=1) > 0]
    pairs = np.corrcoef(varying)[np.triu_indices(len(varying), 1)] if len(varying) > 1 else [0]
    if raster.is_rgb or np.mean(pairs) > _ALIKE:
        raise InputError(
            f"{raster.name} looks like a photograph or another image, for its {count} bands do not"
            " add up as probabilities do: classify it first, or choose one band with --layer"
            " (band= in Python)."
        )
    if (sample == np.round(sample)).all():
        raise InputError(
            f"{raster.name} has {count} bands of whole numbers that do not add up as probabilities"
            " do: choose one with --layer (band= in Python)."
        )
