"""The `nig-gis` program: its commands, and how it ends."""

import gc
import sys
from collections.abc import Callable
from copy import copy
from functools import partial
from importlib import import_module
from signal import SIGINT, SIGTERM
from typing import Any

import click

from nig_gis import __version__
from nig_gis.cli import messages, process, signals

# Each command, and the job whose kernels it compiles all at once if it finds one missing.
_COMMANDS = {
    "smooth": "smooth",
    **dict.fromkeys(["zones", "walls", "classify", "stats", "locate"], "zones"),
    **dict.fromkeys(["compile", "frame", "serve"]),
}
REHEARSING = object()  # as the context's `obj`: kernels are to be compiled one by one


class _Program(click.Group):
    """Loads each command when asked for it, and turns failures into one sentence."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command = copy(import_module(f"nig_gis.cli.commands.{cmd_name}").command)
        command.callback = partial(_work, _COMMANDS[cmd_name], command.callback)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with messages.notes_to(messages.show_note), signals.interruptible(SIGINT, SIGTERM):
                return super().invoke(ctx)
        except KeyboardInterrupt:
            messages.show("Error: Interrupted; unfinished outputs were not written.")
            ctx.exit(signals.INTERRUPTED)
        except (BrokenPipeError, click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            messages.show_traceback(messages.traceback_of(error))
            raise click.ClickException(messages.explain(error)) from None


def _work(job: str | None, callback: Callable[..., Any], /, **options: Any) -> Any:
    """Run a command whose options are sound. What starts here, --help never waits for."""
    from nig_gis.cli.compiling.notice import compiling_announced
    from nig_gis.files.sources import protecting

    is_rehearsal = click.get_current_context().obj is REHEARSING
    with protecting(), compiling_announced(None if is_rehearsal else job):
        return callback(**options)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="nig-gis %(version)s")
@click.option(
    "--machine",
    is_flag=True,
    help="For calling programs: print progress as lines, and stop when standard input closes.",
)
@click.option(
    "--traceback",
    is_flag=True,
    envvar="NIG_GIS_TRACEBACK",
    help="Show where an unexpected error arose.",
)
@click.pass_context
def program(ctx: click.Context, machine: bool, traceback: bool) -> None:
    """Smooth polygon layers with curves that cannot cross, and turn them into softmax zones."""
    if machine:
        from nig_gis.core import progress

        ctx.with_resource(progress.listening(messages.ProgressLines()))
        signals.interrupt_when_input_closes()


def main() -> None:
    """Run the command line as the whole of this process."""
    process.tune()
    try:
        # Inputs are expanded later, where a filter such as "name GLOB 'a*'" is left alone.
        program(prog_name="nig-gis", windows_expand_args=False)
    finally:
        sys.stderr.flush()
        gc.freeze()
