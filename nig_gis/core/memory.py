"""Keeping the peak of memory low."""

import ctypes
import sys
from functools import cache
from typing import Any

BLOCK = 1 << 18  # items: more than a chunk of ordinary rows has vertices


def blocks(count: int) -> list[slice]:
    """At least one slice, to go through very many items without temporary copies of them all."""
    return [slice(start, start + BLOCK) for start in range(0, max(count, 1), BLOCK)]


@cache
def glibc() -> Any:
    """The C library if it is glibc, and else None."""
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "gnu_get_libc_version"):
        return library
    return None


def return_freed_memory() -> None:
    """Glibc keeps what a thread frees for that thread. Handing it back takes milliseconds."""
    if library := glibc():
        library.malloc_trim(0)
