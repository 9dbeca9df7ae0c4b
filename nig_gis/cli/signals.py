"""Every way of being told to stop becomes KeyboardInterrupt, so that clean-up always runs."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

INTERRUPTED = 130
SECONDS_TO_CLEAN_UP = 3.0
# Threads that are compiling ignore the interrupt, and a caller expects an end within a second.
SECONDS_FOR_A_CALLER = 0.6

_received: list[int] = []


@contextmanager
def interruptible(*numbers: int) -> Iterator[None]:
    """Make these signals end the block with KeyboardInterrupt, whatever else it raises."""

    def interrupt(number: int, frame: object) -> None:
        _received.append(number)
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    except Exception:
        stop_if_interrupted()
        raise
    finally:
        _received.clear()
        for number, handler in previous.items():
            signal.signal(number, handler)


def stop_if_interrupted() -> None:
    """An interrupt that arrives as a numba kernel returns comes out as a SystemError."""
    if _received:
        raise KeyboardInterrupt


def terminate_after(wait: Callable[[], object], seconds: float = SECONDS_TO_CLEAN_UP) -> None:
    """Stop this process once `wait` returns, by force if a long computation does not yield."""

    def watch() -> None:
        wait()
        if hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        else:
            signal.raise_signal(signal.SIGTERM)
        time.sleep(seconds)
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def take_input() -> int:
    """Move standard input to another descriptor, for a thread to read."""
    # On Windows, loading a library blocks while another thread reads the standard input handle.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return pipe


def interrupt_when_input_closes() -> None:
    """Stop when the calling program closes our standard input, or dies."""
    pipe = take_input()

    def wait() -> None:
        with suppress(OSError):
            while os.read(pipe, 1024):
                pass

    terminate_after(wait, SECONDS_FOR_A_CALLER)
