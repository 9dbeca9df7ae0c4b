"""Compass points, as labels and as users write them."""

import re

import numpy as np

from nig_gis.core.errors import InputError
from nig_gis.zones.kernel.scene import Floats

POINTS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
WORDS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")


def compass_points(directions: int) -> tuple[str, ...]:
    """The labels of a compass of 4 or 8 points."""
    if directions not in (4, 8):
        raise InputError(f"directions must be 4 or 8, not {directions!r}.")
    return POINTS[:: 8 // directions]


def sector(azimuth: Floats, directions: int = 8) -> np.ndarray:
    """The place in `compass_points(directions)` of the point nearest to each azimuth."""
    return np.floor(azimuth * directions / 360 + 0.5).astype(np.intp) % directions


def read_point(text: object) -> str | None:
    """The label for "s", "South" or "south-west"; None for anything else."""
    word = re.sub(r"[\s_-]", "", str(text)).lower()
    return dict(zip(WORDS, POINTS, strict=True)).get(word) or (
        word.upper() if word.upper() in POINTS else None
    )
