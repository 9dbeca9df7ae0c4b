"""All that the program says. It goes to stderr, because stdout may carry data."""

import re
import sys
import textwrap
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import click

from nig_gis.core import notes
from nig_gis.core.errors import InputError

_EXPECTED = (InputError, OSError, MemoryError, click.ClickException)
"""Failures that are no fault of the program's, and so get no traceback."""


def show(line: str) -> None:
    """Print a line, above the progress bar if one is showing."""
    if tqdm := sys.modules.get("tqdm"):
        tqdm.tqdm.write(line, file=sys.stderr)
    else:
        click.echo(line, err=True)


def show_note(text: str) -> None:
    show(f"Note: {text}")


def explain(error: BaseException) -> str:
    """The failure as one line."""
    if isinstance(error, MemoryError):
        text = "Memory ran out: work on a smaller part, or with a larger distance."
    elif isinstance(error, OSError) and error.strerror:
        name = re.sub(
            r"\.nig-gis-\w+\.partial(.new.)?", "", str(error.filename2 or error.filename or "")
        )
        text = f"{error.strerror}: {name}." if name else f"{error.strerror}."
    elif isinstance(error, _EXPECTED):
        text = str(error)
    else:
        cause = textwrap.shorten(str(error), 300).rstrip(".")
        text = (
            f"Unexpected {type(error).__name__}: {cause}. This is a fault in nig-gis: report it"
            " with the traceback that nig-gis --traceback COMMAND prints."
        )
    return " ".join(text.splitlines())


def traceback_of(error: BaseException) -> str:
    """Python's account of a failure that is the program's own fault, and else nothing."""
    return "" if isinstance(error, _EXPECTED) else "".join(traceback.format_exception(error))


def show_traceback(text: str) -> None:
    """Print a traceback, if the user asked for them."""
    context = click.get_current_context(silent=True)
    if text and context and context.find_root().params.get("traceback"):
        show(text.rstrip())


@contextmanager
def notes_to(receive: Callable[[str], object]) -> Iterator[None]:
    """Pass each distinct note or warning to `receive`, in place of Python's own display."""
    seen = set()

    def pass_on(message: Warning | str, *where: object, **how: object) -> None:
        if (text := " ".join(str(message).splitlines())) not in seen:
            seen.add(text)
            receive(text)

    with notes.receiving(pass_on), ExitStack() as stack:
        # Other libraries' warnings have one outlet in a process, which threads cannot share.
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(warnings.catch_warnings(action="always", category=UserWarning))
            warnings.showwarning = pass_on
        yield


class ProgressLines:
    """A progress listener that prints `progress 0.42` whenever the figure changes."""

    last = ""

    def __call__(self, label: str, fraction: float) -> None:
        if (line := f"progress {fraction:.2f}") != self.last:
            self.last = line
            click.echo(line, err=True)
