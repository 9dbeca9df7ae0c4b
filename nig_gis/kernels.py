"""How kernels are compiled and spread over threads.

Kernels are serial and release the GIL, and a thread pool runs them on disjoint ranges. Unlike
numba's own parallel loops, that compiles quickly and is safe in forked and Dask workers.
"""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numba
from numba.core import event

Result = TypeVar("Result")

_threads: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function of arrays and scalars on first use, and cache it on disk."""
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return compiler(function) if function else compiler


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


def even_grain(count: int, work: int) -> int:
    """A grain for `count` groups of `work` items in all: worth a thread, yet shared evenly."""
    return count // min(work // 20_000 + 1, 64) + 1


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
