"""The pause while kernels compile: a word on it, and no second one for the same job."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from numba.core import event

from nig_gis.cli import messages
from nig_gis.cli.compiling import kernel_lists

_job: ContextVar[str | None] = ContextVar("job", default=None)


@contextmanager
def compiling_announced(job: str | None = None) -> Iterator[None]:
    """Within the block, if a kernel is not in the cache, say so and compile all of the `job`."""
    with event.install_listener("numba:compile", notice := _Notice(job)):
        token = _job.set(job)
        try:
            yield
        finally:
            _job.reset(token)
            if notice.compilers:  # another thread may be waiting for them
                notice.compilers.stop()


def compile_before_workers() -> None:
    """Ask for one of the job's own kernels, so that a first run compiles here and not in each."""
    if job := _job.get():
        kernel_lists.load(*kernel_lists.read(job)[-1])


class _Notice(event.Listener):
    said = False
    compilers: Any = None

    def __init__(self, job: str | None) -> None:
        self.job, self.process = job, os.getpid()

    def on_start(self, compilation: event.Event) -> None:
        if self.said:
            return
        self.said = True
        if compilation.data["dispatcher"].stats.cache_path is None:
            messages.show(
                "Compiling kernels; to keep them, set NUMBA_CACHE_DIR to a writable folder."
            )
            return
        messages.show("Compiling kernels for this machine; later runs skip this.")
        if self.job and self.process == os.getpid():  # a batch's workers have no cores to spare
            from nig_gis.cli.compiling.compilers import Compilers

            self.compilers = Compilers()
            self.compilers.compile([self.job])

    def on_end(self, compilation: event.Event) -> None:
        pass
