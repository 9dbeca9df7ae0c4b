"""A batch spread over this machine's cores."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from nig_gis.cli import signals
from nig_gis.cli.compiling.notice import compile_before_workers
from nig_gis.cli.planning import Task
from nig_gis.cli.results import Job, Result, attempt

_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
# Windows waits on at most 63 handles at once.
_MOST_WORKERS = 60 if sys.platform == "win32" else sys.maxsize
_DIED = "The process died on this file, perhaps for lack of memory: try it with --jobs 1."


def run_locally(job: Job, tasks: list[Task], cores: int) -> Generator[tuple[int, Result]]:
    """Yield each task's position and result as it finishes."""
    waiting = sorted(range(len(tasks)), key=lambda position: -_size(tasks[position]))
    # Among many tasks, the smallest runs here, to load libraries and kernels once for all workers.
    # Each worker then has one thread. It must: GDAL's and OpenMP's pools do not survive a fork.
    if len(waiting) > cores or len(waiting) == 1:
        while waiting:
            position = waiting.pop()
            yield position, (result := attempt(job, tasks[position]))
            if result.status == "done" and cores > 1 and len(waiting) > 1:
                break
    if waiting:
        compile_before_workers()
        count = min(cores, len(waiting), _MOST_WORKERS)
        queue = [(position, tasks[position]) for position in waiting]
        threads = max(cores // min(len(tasks), _MOST_WORKERS), 1)
        yield from _Pool(job, queue, threads).results(count)


def _size(task: Task) -> int:
    try:
        return task.source.stat().st_size
    except OSError:  # the task itself reports that
        return 0


class _Pool:
    """Workers that take tasks from a shared counter.

    Unlike the standard pools, this knows which task a killed worker held, and goes on without it.
    """

    def __init__(self, job: Job, queue: list[tuple[int, Task]], threads: int) -> None:
        self.context: Any = multiprocessing.get_context(_START_METHOD)
        self.job, self.queue, self.threads = job, queue, threads
        self.taken = self.context.Value("q", 0)
        self.workers: dict[Any, tuple[Any, Any]] = {}

    def results(self, count: int) -> Iterator[tuple[int, Result]]:
        unfinished = {position for position, _ in self.queue}
        try:
            for _ in range(count):
                self._start_worker()
            while self.workers:
                for pipe in wait(list(self.workers)):
                    position, result = self._receive(pipe)
                    if position in unfinished:
                        unfinished.remove(position)
                        yield position, result
        finally:
            # On Windows, terminate() would give a worker no time to remove its hidden files.
            for pipe in self.workers:
                with suppress(OSError):
                    pipe.send("stop")
            for process, _ in self.workers.values():
                process.join(signals.SECONDS_TO_CLEAN_UP)
                process.kill()
        yield from ((position, Result("failed", _DIED)) for position in unfinished)

    def _start_worker(self) -> None:
        ours, theirs = self.context.Pipe()
        held = self.context.RawValue("q", -1)
        arguments = (self.job, self.queue, self.taken, held, theirs, self.threads)
        process = self.context.Process(target=_work, args=arguments)
        process.start()
        theirs.close()
        self.workers[ours] = process, held

    def _receive(self, pipe: Any) -> tuple[int, Result]:
        try:
            return pipe.recv()
        except (EOFError, OSError):
            process, held = self.workers.pop(pipe)
            process.join()
            if held.value >= 0 and self.taken.get_obj().value < len(self.queue):
                self._start_worker()
            return held.value, Result("failed", _DIED)


def _work(
    job: Job, queue: list[tuple[int, Task]], taken: Any, held: Any, pipe: Connection, threads: int
) -> None:
    # Ctrl-C reaches the parent too, which then stops each worker once.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # The pipe breaks when the parent is killed.
    with suppress(KeyboardInterrupt, ConnectionError), signals.interruptible(signal.SIGTERM):
        parent: Any = multiprocessing.parent_process()
        signals.terminate_after(lambda: wait([pipe, parent.sentinel]))
        _limit_threads(threads)
        while (turn := _next_turn(taken)) < len(queue):
            held.value, task = queue[turn]
            pipe.send((held.value, attempt(job, task)))


def _next_turn(taken: Any) -> int:
    with taken.get_lock():
        taken.value += 1
        return taken.value - 1


def _limit_threads(count: int) -> None:
    """Keep this process to its share of the cores."""
    from nig_gis.core import kernels

    kernels.set_thread_count(count)
    os.environ["OMP_NUM_THREADS"] = str(count)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
