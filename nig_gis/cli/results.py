"""Running one task of a batch, and what came of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from nig_gis import progress
from nig_gis.cli import messages
from nig_gis.cli.planning import Task
from nig_gis.files.formats import NotALayerError

Job = Callable[[Task], str]
"""Does one task and returns its summary line. It must be picklable, and says more by warnings."""


@dataclass
class Result:
    """A task's status ("done", "skipped" or "failed"), with its summary or the cause."""

    status: str
    message: str
    notes: list[str] = field(default_factory=list)

    def as_json(self, task: Task) -> dict[str, Any]:
        return {"input": str(task.source), "output": str(task.target), **vars(self)}


def attempt(job: Job, task: Task) -> Result:
    """Run the job, so that no failure stops the rest of the batch."""
    notes: list[str] = []
    try:
        with messages.notes_to(notes.append), progress.listening(lambda label, fraction: None):
            return Result("done", job(task), notes)
    except Exception as error:
        stray = task.found and isinstance(error, NotALayerError)
        return Result("skipped" if stray else "failed", messages.explain(error), notes)
