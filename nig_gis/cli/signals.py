"""Every way of being told to stop becomes KeyboardInterrupt, so that clean-up always runs."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

INTERRUPTED = 130
_SECONDS_TO_CLEAN_UP = 3.0


@contextmanager
def termination_interrupts() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def terminate_after(wait: Callable[[], object]) -> None:
    """Stop this process once `wait` returns, by force if a long computation does not yield."""

    def watch() -> None:
        wait()
        if hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        else:
            signal.raise_signal(signal.SIGTERM)
        time.sleep(_SECONDS_TO_CLEAN_UP)
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def interrupt_when_input_closes() -> None:
    """Stop when the calling program closes our standard input, or dies."""
    # On Windows, loading a library blocks while another thread reads the standard input handle.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        with suppress(OSError):
            while os.read(pipe, 1024):
                pass

    terminate_after(wait)
