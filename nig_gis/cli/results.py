"""Running one task of a batch, and what came of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from nig_gis.cli import messages, signals
from nig_gis.cli.planning import Task
from nig_gis.core import progress
from nig_gis.core.errors import EmptyLayerError
from nig_gis.files.formats import NotALayerError, note
from nig_gis.files.sources import protecting


@dataclass(frozen=True)
class Outcome:
    """A finished job's summary line, and its figures for the report."""

    summary: str
    figures: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def empty(cls) -> "Outcome":
        """The outcome for a batch's input that has no geometry."""
        note("The layer is empty, and so is its output.")
        return cls("Nothing to smooth.")


Job = Callable[[Task], str | Outcome]
"""Does one task and returns its summary line. It must be picklable, and says more by warnings."""


@dataclass
class Result:
    """A task's status ("done", "skipped" or "failed"), with its summary or the cause."""

    status: str
    message: str
    notes: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    traceback: str = ""

    @classmethod
    def done(cls, outcome: str | Outcome, notes: list[str]) -> "Result":
        if isinstance(outcome, str):
            return cls("done", outcome, notes)
        return cls("done", outcome.summary, notes, outcome.figures)

    def as_json(self, task: Task) -> dict[str, Any]:
        files = {"input": str(task.source), "output": str(task.target)}
        told = {"status": self.status, "message": self.message, "notes": self.notes}
        return files | told | self.figures


def attempt(job: Job, task: Task) -> Result:
    """Run the job, so that no failure stops the rest of the batch."""
    notes: list[str] = []
    try:
        with (
            protecting(),
            messages.notes_to(notes.append),
            progress.listening(lambda label, fraction: None),
        ):
            return Result.done(job(task), notes)
    except Exception as error:
        stray = task.found and isinstance(error, NotALayerError)
        empty = not task.alone and isinstance(error, EmptyLayerError)
        status = "skipped" if stray or empty else "failed"
        return Result(
            status, messages.explain(error), notes, traceback=messages.traceback_of(error)
        )
    finally:
        signals.stop_if_interrupted()
