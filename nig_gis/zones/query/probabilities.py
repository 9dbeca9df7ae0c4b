"""Every zone's probability at points, or that of a chosen few."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nig_gis.core.errors import LimitError
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.kernel import logits
from nig_gis.zones.kernel.linear import as_coordinates
from nig_gis.zones.kernel.scene import Floats, Indices

MOST_PROBABILITIES = 500_000_000

Selection = Sequence[int] | int | None


def probabilities(classes: Classes, xy: Any, select: Selection) -> Floats:
    """See `Zones.probabilities`."""
    if classes.is_linear:
        return np.exp(log_probabilities(classes, xy, select))
    xy, chosen = _read(classes, xy, select)
    if select is None:
        values = classes.field.at_points(xy, bands=classes.count).bands[:, 0].astype(float)
        values /= values.sum(axis=0)
        return values.T
    distinct, column = np.unique(chosen, return_inverse=True)
    field = replace(classes.field, group=classes.bands_for(distinct))
    return field.at_points(xy, bands=len(distinct)).bands[column, 0].T.astype(float)


def log_probabilities(classes: Classes, xy: Any, select: Selection) -> Floats:
    """See `Zones.log_probabilities`."""
    xy, chosen = _read(classes, xy, select)
    distinct, column = np.unique(chosen, return_inverse=True)
    members = np.flatnonzero(np.isin(classes.zone, distinct))
    members = members[np.argsort(classes.zone[members], kind="stable")]
    if classes.is_linear:
        logs = classes.linear.log_probabilities(xy - classes.plane.centre)[:, members]
    else:
        logs = logits.log_probabilities(classes.field, xy, members)
    if len(members) > len(distinct):
        logs = np.logaddexp.reduceat(logs, np.searchsorted(classes.zone[members], distinct), axis=1)
    return logs if select is None else logs[:, column]


def check_count(points: int, each: int, advice: str) -> None:
    """Refuse a result that would not fit in memory."""
    if points * each > MOST_PROBABILITIES:
        raise LimitError(
            f"{points:,} points × {each:,} values is past the limit of {MOST_PROBABILITIES:,}:"
            f" {advice} (at most {MOST_PROBABILITIES // each:,})."
        )


def _read(classes: Classes, xy: Any, select: Selection) -> tuple[Floats, Indices]:
    chosen = np.arange(classes.count) if select is None else classes.selected(select)
    xy = as_coordinates(xy)
    check_count(len(xy), len(chosen), "select some zones, use classify, or give fewer points")
    return classes.plane.project_xy(xy), chosen
