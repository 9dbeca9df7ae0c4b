"""Runs of a layer's rows, so that no step need copy all its vertices at once."""

from itertools import pairwise
from typing import Any

import numpy as np
import shapely

VERTICES = 100_000  # enough to hide the cost of a call, and few enough for the cache


def row_runs(geometries: Any, vertices: int = VERTICES) -> list[slice]:
    """At least one run, each with about so many vertices."""
    load = shapely.get_num_coordinates(geometries).cumsum() // vertices
    if not len(load) or not load[-1]:
        return [slice(0, len(load))]
    cuts = [0, *(np.diff(load).nonzero()[0] + 1).tolist(), len(geometries)]
    return [slice(*ends) for ends in pairwise(cuts)]
