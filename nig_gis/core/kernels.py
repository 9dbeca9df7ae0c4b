"""How kernels are compiled and spread over threads.

Kernels are serial and release the GIL, and a thread pool runs them on disjoint ranges. Unlike
numba's own parallel loops, that compiles quickly and is safe in forked and Dask workers.
"""

import hashlib
import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types

from nig_gis.core.kernel_cache import load_lightly

Result = TypeVar("Result")

_WORTH_A_THREAD = 6_000  # items
_threads: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_this_thread = threading.local()
_digests: dict[str, str] = {}  # by the name of each module that has compiled functions


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function of arrays and scalars on first use, and cache it on disk if possible."""
    if function is None:
        return partial(kernel, **options)
    # Numba notices edits only to a kernel's own file, but names its cache files for the kernel.
    function.__qualname__ += f"_{_digest(function)}"
    options |= {"nogil": True, "no_cfunc_wrapper": True}  # none is passed as a value
    compiled = partial(numba.njit, function, error_model="numpy", **options)
    try:
        cached = compiled(cache=True)
    except RuntimeError:  # None of numba's cache folders can be written.
        return compiled()
    load_lightly(cached)
    return cached


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call; leaving out its Python wrapper saves time."""
    _digest(function)
    options: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(error_model="numpy", **options)(function)
    # Numba would compile it again for each constant that it is called with, such as a first 0.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(types.unliteral, args)), kws)
    return compiled


def _digest(function: Callable[..., Any]) -> str:
    """A digest of the function's file, and of all that its imports can put into compiled code."""
    if function.__module__ not in _digests:
        source = Path(function.__code__.co_filename)
        imported = [_compiled_in(value) for value in function.__globals__.values()]
        text = "".join(imported).encode() + (source.read_bytes() if source.is_file() else b"")
        _digests[function.__module__] = hashlib.sha256(text).hexdigest()[:8]
    return _digests[function.__module__]


def _compiled_in(value: object) -> str:
    """What numba would freeze of a global: a constant's value, or another module's code."""
    if isinstance(value, tuple):
        return "".join(map(_compiled_in, value))
    if isinstance(value, Number | np.ndarray):
        return f"{np.asarray(value).tolist()},"
    if isinstance(value, ModuleType):
        return _digests.get(value.__name__, "")
    is_compiled = type(value).__module__.startswith("numba.")
    return _digests.get(value.__module__, "") if is_compiled else ""


def thread_count() -> int:
    """The number of threads in use: every core, or NUMBA_NUM_THREADS."""
    return _threads


def set_thread_count(count: int) -> None:
    """Use `count` threads from now on, as a worker process does when others share the cores."""
    global _threads
    _threads = count


def thread_map(function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
    """Call `function` on each item, in threads, and return the results in order.

    Called from one of those threads, it keeps to that one.
    """
    waiting, results = deque(enumerate(items)), dict[int, Result]()
    if len(waiting) < 2 or _threads < 2 or getattr(_this_thread, "is_mapping", False):
        return [function(item) for _, item in waiting]

    def work() -> None:
        _this_thread.is_mapping = True
        try:
            for at, item in _drained(waiting):
                results[at] = function(item)
        finally:
            waiting.clear()  # after an error, the others stop too
            _this_thread.is_mapping = False

    # Libraries mute warnings for a moment, and two threads that do so can leave them muted.
    with warnings.catch_warnings():
        # This thread works too, so a short task need not wait for another to wake.
        pool = _pool(_threads - 1, os.getpid())
        others = [pool.submit(work) for _ in range(min(len(waiting), _threads) - 1)]
        work()
        for other in others:
            if not other.cancel():
                other.result()
    return [results[at] for at in range(len(results))]


def together(*tasks: Callable[[], Any], size: int) -> list[Any]:
    """The results of independent tasks on about `size` items each. The longest should be first."""
    if size < _WORTH_A_THREAD:
        return [task() for task in tasks]
    return thread_map(lambda task: task(), tasks)


def _drained(queue: deque[Any]) -> Iterator[Any]:
    with suppress(IndexError):
        while True:
            yield queue.popleft()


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
    return ThreadPoolExecutor(threads, "nig-gis")
