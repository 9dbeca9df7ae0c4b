"""Pictures written for --plot."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from nig_gis.cli.planning import Task
from nig_gis.core.errors import InputError
from nig_gis.files.staging import refuse_existing, staged

_ENDINGS = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


def check_plot(path: Path | None, overwrite: bool) -> None:
    """Refuse a picture that could not be written, before the work that it would show."""
    if path is None:
        return
    if path.suffix.lower() not in _ENDINGS:
        raise InputError(f"The picture {path} must end in one of {', '.join(_ENDINGS)}.")
    refuse_existing(path, overwrite)


def save_plot(draw: Callable[..., Any], path: Path | None, overwrite: bool) -> None:
    """Call `draw(ax=...)` on a figure that needs no display, and write it, if there is a path."""
    if path is None:
        return
    from matplotlib.figure import Figure

    check_plot(path, overwrite)
    figure = Figure(figsize=(9, 9), layout="constrained")
    draw(ax=figure.add_subplot())
    with staged(path, overwrite=overwrite) as temporary:
        figure.savefig(temporary, dpi=150, bbox_inches="tight")


def save_task_plot(draw: Callable[..., Any], task: Task) -> None:
    """Write a task's picture, unless the run resumes one that has written it."""
    if task.plot is not None and not (task.resume and task.plot.exists()):
        save_plot(draw, task.plot, task.overwrite)
