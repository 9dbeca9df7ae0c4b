"""`nig-gis serve`, which the QGIS plugin keeps running."""

import json
import queue
from typing import Any

import click

from nig_gis.cli import messages, signals
from nig_gis.core import notes, progress


@click.command("serve", hidden=True)
def command() -> None:
    """Answer questions until standard input closes.

    Each is a line of JSON, with a `question` and its details, and gets a line with an `answer` or
    an `error`. The questions are the methods of `Session`.
    """
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    pipe = signals.take_input()

    def read() -> None:
        with open(pipe, encoding="utf-8") as requests:
            for line in requests:
                lines.put(line)

    signals.terminate_after(read, signals.SECONDS_FOR_A_CALLER)
    from nig_gis.cli.serving.session import Session

    session = Session()
    with notes.receiving(lambda note: None), progress.listening(lambda label, fraction: None):
        while True:
            click.echo(json.dumps(_reply(session, lines.get())))


def _reply(session: Any, line: str) -> dict[str, Any]:
    try:
        details = json.loads(line)
        return {"answer": getattr(session, details.pop("question"))(**details)}
    except Exception as error:
        signals.stop_if_interrupted()
        return {"error": messages.explain(error)}
