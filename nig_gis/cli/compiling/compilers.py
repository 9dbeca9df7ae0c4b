"""Processes that compile listed kernels into the cache, since numba compiles one at a time."""

import json
import os
import subprocess  # nosec B404
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from nig_gis.cli.compiling import kernel_lists
from nig_gis.core.kernels import thread_count

_MOST = 6  # each takes 300 MB, and the largest module sets the time from there on
# With our path, a child finds this very package however it was found here.
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from nig_gis.cli import process; process.tune();"
    f" from {__name__} import serve; serve()"
)


class Compilers:
    """Whatever they fail at is left to the run that needs it."""

    def __init__(self) -> None:
        self._children: list[subprocess.Popen[str]] = []
        self._is_stopped = False

    def compile(
        self, jobs: Sequence[str], advance: Callable[[float], None] = lambda share: None
    ) -> None:
        """Fill the cache, and tell `advance` of each share of the work that is done."""
        modules: dict[str, list[Any]] = {}  # a module's kernels share its helpers
        for module, *kernel in (entry for job in jobs for entry in kernel_lists.read(job)):
            modules.setdefault(module, []).append(kernel)
        waiting, total = sorted(modules.items(), key=_size), sum(map(_size, modules.items()))
        shares: SimpleQueue[float | None] = SimpleQueue()

        def feed(child: Any) -> None:
            with suppress(IndexError, OSError), child:
                while not self._is_stopped:
                    print(json.dumps(unit := waiting.pop()), file=child.stdin, flush=True)
                    if not child.stdout.readline():
                        break
                    shares.put(_size(unit) / total)

        with ThreadPoolExecutor(_MOST) as pool:
            try:
                for child in self._started():
                    pool.submit(feed, child).add_done_callback(lambda _: shares.put(None))
                for _ in self._children:
                    for share in iter(shares.get, None):
                        advance(share)
            finally:
                self.stop()

    def stop(self) -> None:
        """End them now, from any thread. Numba replaces its files whole, so the cache is sound."""
        self._is_stopped = True
        for child in self._children:
            child.kill()

    def _started(self) -> Iterator[Any]:
        command, pipe = [sys.executable, "-c", _START, *sys.path], subprocess.PIPE
        with suppress(OSError):
            for _ in range(min(thread_count(), _MOST)):
                child = subprocess.Popen(  # nosec B603
                    command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
                )
                self._children.append(child)
                yield child


def serve() -> None:
    """Compile the kernels on each line of standard input, and answer with a line."""
    for line in sys.stdin:
        module, kernels = json.loads(line)
        for name, arguments in kernels:
            kernel_lists.load(module, name, arguments)
        print(flush=True)
    os._exit(0)  # taking the compiler down is slow


def _size(unit: tuple[str, Any]) -> int:
    """The length of a module's source stands for its time, so that the longest can go first."""
    source = Path(__file__).parents[3].joinpath(*unit[0].split(".")).with_suffix(".py")
    return source.stat().st_size if source.is_file() else 1
