"""Work sent to an existing Dask cluster, whose workers must see the same files."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from nig_gis.cli import messages
from nig_gis.cli.planning import Task
from nig_gis.cli.results import Job, Outcome, Result, attempt
from nig_gis.core.errors import InputError, require_extra
from nig_gis.files.formats import STREAM, note

_SECONDS_TO_CONNECT = 10


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """Make the cluster at `address` Dask's default, and yield its client; None does nothing."""
    if address is None:
        yield None
        return
    require_extra("distributed", "dask", "--scheduler")
    from distributed import Client

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}: check the address.") from None
    with client:
        yield client


def run_on_cluster(job: Job, tasks: list[Task], address: str) -> Generator[tuple[int, Result]]:
    """Yield each task's position and result as it finishes."""
    with connected(address) as client:
        from distributed import as_completed

        futures = client.map(
            _attempt_remotely, [_absolute(task) for task in tasks], job=job, pure=False
        )
        positions = {future.key: position for position, future in enumerate(futures)}
        # A result that is let go at once is not computed again when its worker dies.
        completed = as_completed(futures)
        del futures
        for future in completed:
            try:
                result = future.result()
            except Exception as error:
                result = Result("failed", messages.explain(error))
            yield positions[future.key], result


def run_one_on_cluster(job: Job, task: Task) -> Outcome:
    """Do a lone task on one of its cluster's workers, as if it were done here."""
    if STREAM in (task.source, task.target):
        raise InputError("A cluster's workers cannot reach standard input or output: name files.")
    ((_, result),) = run_on_cluster(job, [replace(task, scheduler=None)], task.scheduler or "")
    for text in result.notes:
        note(text)
    if result.status != "done":
        messages.show_traceback(result.traceback)
        raise InputError(result.message)
    return Outcome(result.message, result.figures)


def _absolute(task: Task) -> Task:
    plot = task.plot and task.plot.absolute()
    return replace(task, source=task.source.absolute(), target=task.target.absolute(), plot=plot)


def _attempt_remotely(task: Task, job: Job) -> Result:
    return attempt(job, task)
