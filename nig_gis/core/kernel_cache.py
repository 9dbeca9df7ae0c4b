"""Numba's disk cache, read without first importing its whole compiler and SciPy's BLAS.

Those imports cost every process 0.3 s and 60 MB, and cached kernels need only the memory runtime.
Numba has no public way to skip them, so this is done only with releases on which it was tested.
"""

from contextlib import suppress
from typing import Any

import numba

_LAST_TESTED = (0, 68)


def load_lightly(kernel: Any) -> None:
    """Make a cached kernel load so, or else leave it as it is. Compiling imports what it needs."""
    if numba.version_info.short > _LAST_TESTED:
        return
    with suppress(ImportError, AttributeError):
        from numba.core.runtime import rtsys

        cache, start = kernel._cache, rtsys.initialize
        load, guarded = cache._load_overload, cache._guard_against_spurious_io_errors

        def load_overload(signature: Any, context: Any) -> Any:
            start(context)
            with guarded():
                return load(signature, context)

        cache.load_overload = load_overload
