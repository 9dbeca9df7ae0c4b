"""Run a job on each input: one progress bar, one summary line, and a report."""

import json
import os
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from nig_gis.cli import messages, signals
from nig_gis.cli.companions import split_layer
from nig_gis.cli.options import Batch
from nig_gis.cli.planning import Ending, Task, check_distinct, plan
from nig_gis.cli.plots import check_plot
from nig_gis.cli.results import Job, Result
from nig_gis.core import progress
from nig_gis.files.formats import STREAM
from nig_gis.files.sources import overlaps
from nig_gis.files.staging import refuse_existing, write_whole

Outputs = Callable[[Task], Sequence[Path]]
Overall = Callable[[list[dict[str, Any]]], str]


def run_batch(
    job: Job,
    batch: Batch,
    *,
    ending: Ending,
    outputs: Outputs | None = None,
    overall: Overall | None = None,
    rasters: bool = False,
) -> None:
    """Do a command's work, and exit with status 1 if any input failed.

    Parameters
    ----------
    job : callable
        Takes a `Task`, writes its outputs and returns a summary line.
    ending : callable
        Gives the ending of the file to write into a folder, for the path of an input.
    outputs : callable, optional
        Gives all the paths that a task may write, starting with the one that it writes last.
    overall : callable, optional
        Sums up the figures of all finished tasks, for a batch's last line.
    rasters : bool
        Whether the rasters in a folder are inputs too.
    """
    tasks = plan(batch, ending, rasters)
    written = [outputs(task) if outputs else [task.target] for task in tasks]
    check_distinct([(t.source, [*paths, t.plot]) for t, paths in zip(tasks, written, strict=True)])
    _check_report(batch, tasks)
    results: dict[int, Result] = {}
    if batch.skip_existing:
        for position, (last, *_) in enumerate(written):
            if last != STREAM and last.exists():
                results[position] = Result("skipped", f"{last} exists already.")
    try:
        if tasks[0].alone:
            _run_alone(job, tasks[0], batch, results)
        else:
            _run_many(job, tasks, batch, results)
            _conclude(list(results.values()), overall)
    finally:
        if batch.report is not None:
            _write_report(batch.report, tasks, results)


def _check_report(batch: Batch, tasks: list[Task]) -> None:
    if batch.report is None:
        return
    is_ours = _is_report(batch.report)
    # Workers do the reading, so this process does not learn by itself which files to spare.
    read = [*_files_in_other_options(), *(task.source for task in tasks if not is_ours)]
    written = {os.path.abspath(task.target) for task in tasks if not is_ours}
    is_read = batch.report.exists() and any(overlaps(batch.report, path) for path in read)
    if is_read or os.path.abspath(batch.report) in written:
        raise click.UsageError(f"--report names {batch.report}, which is an input or an output.")
    refuse_existing(batch.report, batch.overwrite or (batch.skip_existing and is_ours))


def _files_in_other_options() -> list[Path]:
    context = click.get_current_context(silent=True)
    given = (
        [v for k, v in context.params.items() if k not in ("report", "inputs")] if context else []
    )
    values = [each for value in given for each in (value if isinstance(value, tuple) else [value])]
    paths = [split_layer(str(value))[0] for value in values if isinstance(value, str | Path)]
    return [path for path in paths if os.path.isfile(path)]


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(16).startswith(b'[\n  {\n    "input')


def _run_alone(job: Job, task: Task, batch: Batch, results: dict[int, Result]) -> None:
    notes: list[str] = []
    try:
        if not results:
            check_plot(task.plot, task.overwrite or task.resume)
            _cores(batch)
            with messages.notes_to(notes.append):
                results[0] = Result.done(job(task), notes)
    except Exception as error:
        signals.stop_if_interrupted()
        results[0] = Result("failed", messages.explain(error), notes)
        raise
    finally:
        for note in notes:
            messages.show_note(note)
    messages.show(results[0].message)


def _run_many(job: Job, tasks: list[Task], batch: Batch, results: dict[int, Result]) -> None:
    waiting = [position for position in range(len(tasks)) if position not in results]
    with (
        progress.task(f"{len(waiting):,} files", len(waiting)) as advance,
        closing(_finishing(job, [tasks[position] for position in waiting], batch)) as finishing,
    ):
        for turn, result in finishing:
            results[waiting[turn]] = result
            _announce(tasks[waiting[turn]], result)
            advance(1)


def _conclude(results: list[Result], overall: Overall | None) -> None:
    counts = Counter(result.status for result in results)
    tally = ", ".join(f"{counts[s]:,} {s}" for s in ("done", "skipped", "failed") if counts[s])
    figures = overall([result.figures for result in results if result.figures]) if overall else ""
    line = f"{len(results):,} file{'s' * (len(results) > 1)}: {tally}{figures and f'; {figures}'}."
    if counts["failed"]:
        raise click.ClickException(line)
    messages.show(line)


def _finishing(job: Job, tasks: list[Task], batch: Batch) -> Generator[tuple[int, Result]]:
    if batch.scheduler is not None:
        from nig_gis.cli.cluster import run_on_cluster

        return run_on_cluster(job, tasks, batch.scheduler)
    from nig_gis.cli.workers import run_locally

    return run_locally(job, tasks, _cores(batch))


def _cores(batch: Batch) -> int:
    from nig_gis.core import kernels

    if batch.jobs is not None:
        kernels.set_thread_count(batch.jobs)
    return kernels.thread_count()


def _announce(task: Task, result: Result) -> None:
    for note in result.notes:
        messages.show_note(f"{task.source}: {note}")
    if result.status != "done":
        messages.show_traceback(result.traceback)
        named = result.message.startswith(str(task.source))
        cause = result.message if named else f"{task.source}: {result.message}"
        messages.show(f"{result.status.capitalize()}: {cause}")


def _write_report(path: Path, tasks: list[Task], results: dict[int, Result]) -> None:
    unfinished = Result("unfinished", "The run stopped before this input.")
    rows = [results.get(position, unfinished).as_json(task) for position, task in enumerate(tasks)]
    write_whole(path, [json.dumps(rows, indent=2).encode(), b"\n"], overwrite=True)
