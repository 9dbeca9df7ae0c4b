"""Notes for the user: warnings, unless the calling thread has asked to receive them.

Python's warning filters belong to the whole process, and libraries set them to "ignore" for a
moment here and there. A note that travelled through them could be lost to another thread.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Receiver = Callable[[str], object]

_receiver: ContextVar[Receiver | None] = ContextVar("receiver", default=None)
_unwanted: ContextVar[str | None] = ContextVar("unwanted", default=None)


def note(text: str, category: type[Warning] = UserWarning, stacklevel: int = 1) -> None:
    """Tell the user something that does not stop the work."""
    if (unwanted := _unwanted.get()) and unwanted in text:
        return
    if receive := _receiver.get():
        receive(text)
    else:
        warnings.warn(text, category, stacklevel=stacklevel + 1)


@contextmanager
def receiving(receive: Receiver) -> Iterator[None]:
    """Pass this thread's notes to `receive`."""
    token = _receiver.set(receive)
    try:
        yield
    finally:
        _receiver.reset(token)


@contextmanager
def without(words: str | None) -> Iterator[None]:
    """Drop this thread's notes that hold these words."""
    token = _unwanted.set(words)
    try:
        yield
    finally:
        _unwanted.reset(token)
