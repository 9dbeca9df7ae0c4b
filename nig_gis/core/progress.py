"""Progress of long work: a bar on stderr, or whatever the caller puts in its place."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Listener = Callable[[str, float], None]

_SECONDS_BEFORE_BAR = 1.0
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send every task's (label, fraction done) to `listener`, and draw no bar."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def task(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Report on `total` units of work; call the yielded function with each amount finished.

    Only the outermost task shows, so a batch of jobs has one bar.
    """
    listener = _listener.get()
    bar = _Bar()
    show = listener or bar.show
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done
        done += amount
        show(label, min(done / total, 1.0) if total else 1.0)

    try:
        with listening(lambda label, fraction: None):
            yield advance
    finally:
        bar.close()


class _Bar:
    """A tqdm bar that appears, and is imported, only once the work has proved long."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.tqdm: Any = None

    def show(self, label: str, fraction: float) -> None:
        if self.tqdm is None:
            if time.monotonic() - self.started < _SECONDS_BEFORE_BAR:
                return
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
            self.tqdm = tqdm(
                desc=label,
                total=1.0,
                initial=fraction,
                bar_format=layout,
                leave=False,
                file=sys.stderr,
                disable=None if "ipykernel" not in sys.modules else False,
            )
        self.tqdm.update(fraction - self.tqdm.n)

    def close(self) -> None:
        if self.tqdm is not None:
            self.tqdm.close()
