"""How kernels are compiled and spread over threads.

Kernels are serial and release the GIL, and a thread pool runs them on disjoint ranges. Unlike
numba's own parallel loops, that compiles quickly and is safe in forked and Dask workers.
"""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Result = TypeVar("Result")

_WORTH_A_THREAD = 12_000  # items
_threads: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function of arrays and scalars on first use, and cache it on disk."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = _QuickCache(function)
    return compiled


class _QuickCache(FunctionCache):
    """Numba's disk cache, without first importing its whole compiler and SciPy's BLAS.

    Cached code needs only the memory runtime, and those imports are a quarter of a small job.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call; leaving out its Python wrapper saves time."""
    options: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(error_model="numpy", **options)(function)


def thread_count() -> int:
    """The number of threads in use: every core, or NUMBA_NUM_THREADS."""
    return _threads


def set_thread_count(count: int) -> None:
    """Use `count` threads from now on, as a worker process does when others share the cores."""
    global _threads
    _threads = count


def thread_map(function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
    """Call `function` on each item, in threads, and return the results in order. Do not nest."""
    items = list(items)
    if len(items) < 2 or _threads < 2:
        return [function(item) for item in items]
    return list(_pool(_threads, os.getpid()).map(function, items))


def over_ranges(function: Callable[..., Any], count: int, *args: Any, grain: int) -> list[Any]:
    """Call `function(start, stop, *args)` over range(count), in pieces of `grain` items."""
    if 0 < count <= grain:
        return [function(0, count, *args)]
    starts = range(0, count, grain)
    return thread_map(lambda start: function(start, min(start + grain, count), *args), starts)


def over_groups(function: Callable[..., Any], bounds: Any, *args: Any) -> list[Any]:
    """Like `over_ranges` over the groups of a ragged array, in pieces with equally many items."""
    count, pieces = len(bounds) - 1, min(int(bounds[-1]) // _WORTH_A_THREAD, 32)
    if pieces < 2:
        return [function(0, count, *args)]
    cuts = bounds.searchsorted(
        [bounds[-1] * piece // pieces for piece in range(1, pieces)]
    ).tolist()
    ranges = pairwise(dict.fromkeys([0, *cuts, count]))
    return thread_map(lambda ends: function(*ends, *args), ranges)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool per process, because threads do not survive a fork."""
    return ThreadPoolExecutor(threads, thread_name_prefix="nig-gis")


class _CompileNotice(event.Listener):
    """Explain the pause, once, when one of our kernels is not in the cache."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("nig_gis."):
            self.said = True
            print("Compiling kernels for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
