"""The largest smoothing job that one process takes on."""

from nig_gis.core.errors import LimitError

MOST_VERTICES = 50_000_000
MOST_TOLERANCES_OF_BORDER = 25_000_000
MOST_TOLERANCES_ACROSS = 1_000_000_000
MOST_CROSSINGS = 10_000_000
MOST_OUTPUT_VERTICES = 200_000_000


def check_vertices(count: int) -> None:
    if count > MOST_VERTICES:
        raise LimitError(
            f"The layer has {count:,} vertices and the limit is {MOST_VERTICES:,}:"
            " split it, or smooth it as a dask-geopandas frame."
        )


def check_crossings(count: int) -> None:
    if count > MOST_CROSSINGS:
        raise LimitError(
            f"The layer's edges cross or touch each other more than {MOST_CROSSINGS:,} times, which"
            " is the limit: dissolve the features that overlap, or smooth them in smaller groups."
        )


def check_tolerance(tolerance: float, unit: str, length: float, extent: float) -> None:
    """Refuse a tolerance far too small for the layer; `length` and `extent` are in tolerances."""
    excess = max(length / MOST_TOLERANCES_OF_BORDER, extent / MOST_TOLERANCES_ACROSS)
    if excess > 1:
        raise LimitError(
            f"A tolerance of {tolerance:g} {unit} is too small for this layer (its boundaries may"
            f" be {MOST_TOLERANCES_OF_BORDER:,} tolerances long, and its extent"
            f" {MOST_TOLERANCES_ACROSS:,}):"
            f" use a tolerance of {1.06 * excess * tolerance:.2g} or more."
        )


def check_density(name: str, distance: float, unit: str, vertices: float, power: float = 1) -> None:
    """Refuse an export whose vertices, which go as 1/distance^power, would be too many."""
    if vertices > MOST_OUTPUT_VERTICES:
        enough = 1.06 * distance * (vertices / MOST_OUTPUT_VERTICES) ** (1 / power)
        raise LimitError(
            f"A {name} of {distance:g} {unit} needs about {vertices:,.0f} vertices and the limit"
            f" is {MOST_OUTPUT_VERTICES:,}: use a {name} of {enough:.2g} or more."
        )
