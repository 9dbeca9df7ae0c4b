"""Fitting the constants of raster smoothing, and scoring them on scenes that were not fitted."""

from dataclasses import asdict, replace

import numpy as np

import nig_gis
from benchmarks import inputs, judge, truth
from benchmarks.measure import Settings, print_table
from nig_gis.curves.shape import cell_targets

FITTED_SEEDS, UNSEEN_SEEDS = (0, 1, 2), (3, 4, 5)
_TURNING_WEIGHT = 0.3  # of the speckled map's turning, against the offset from the truth
_STEP, _LEAST_GAIN = 1.25, 0.005


class Scenes:
    """Shapes with known boundaries, and a speckled class map, whose wiggles are mostly noise."""

    def __init__(self, seeds: tuple[int, ...], size: int) -> None:
        self.known = [truth.scene(blur, seed, size) for blur in (2, 4, 8) for seed in seeds]
        self.speckled = inputs.speckled(size, seeds[0]).geometry.array

    def scores(self, tuning: cell_targets.Tuning) -> tuple[float, float]:
        """The mean offset in cells, and the turning as a share of the staircases'."""
        shipped, cell_targets.TUNING = cell_targets.TUNING, tuning
        try:
            results = [(shape, nig_gis.smooth(cells).geometry.array) for shape, cells in self.known]
            turns = [
                judge.turns(each)[0].sum()
                for each in (nig_gis.smooth(self.speckled), self.speckled)
            ]
        finally:
            cell_targets.TUNING = shipped
        return float(np.mean([truth.mean_offset(*pair) for pair in results])), turns[0] / turns[1]

    def loss(self, tuning: cell_targets.Tuning) -> float:
        offset, turning = self.scores(tuning)
        return float(np.log(offset) + _TURNING_WEIGHT * np.log(turning))


def fitted(start: cell_targets.Tuning, scenes: Scenes) -> cell_targets.Tuning:
    """Step each constant up or down for as long as that gains half a percent."""
    best, least, improved = start, scenes.loss(start), True
    while improved:
        improved = False
        for name, value in asdict(best).items():
            for factor in _STEP, 1 / _STEP:
                trial = replace(best, **{name: value * factor})
                if (loss := scenes.loss(trial)) < least - _LEAST_GAIN:
                    best, least, improved = trial, loss, True
    return best


def tuning(settings: Settings) -> None:
    """The constants of raster smoothing, fitted again from the shipped ones on seeds 0 to 2."""
    size = max(48, round(128 * settings.scale))
    seen, unseen = Scenes(FITTED_SEEDS, size), Scenes(UNSEEN_SEEDS, size)
    shipped = cell_targets.TUNING
    found = fitted(shipped, seen)
    print_table(
        ["Constants", "Offset, fitted", "Turning, fitted", "Offset, unseen", "Turning, unseen"],
        (
            [label, *(f"{score:.4f}" for scenes in (seen, unseen) for score in scenes.scores(each))]
            for label, each in (("Shipped", shipped), ("Fitted again", found))
        ),
    )
    print("The fit kept every constant.\n" if found == shipped else f"The fit found {found}.\n")
