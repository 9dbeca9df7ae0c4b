"""Questions to an engine that stays running: a line of JSON each way. This needs no QGIS."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import processes


class Refusal(Exception):
    """The engine has no answer; the message says why."""


class Conversation:
    def __init__(self, python: str, on_compiling: Callable[[], None]) -> None:
        self.python, self.on_compiling = python, on_compiling
        try:
            self.process = processes.start(
                processes.python_command(python, "-m", "nig_gis", "serve")
            )
        except OSError as error:
            raise Refusal(f"The engine does not start ({error.strerror}).") from None

    @property
    def is_open(self) -> bool:
        return self.process.poll() is None

    def ask(self, question: str, **details: Any) -> Any:
        """Wait for the engine's answer."""
        requests: Any = self.process.stdin
        with suppress(OSError, ValueError):  # an engine that has ended says so below
            print(json.dumps({"question": question, **details}), file=requests, flush=True)
        for line in self.process.stdout or ():
            if line.startswith("Compiling"):
                self.on_compiling()
            elif line.startswith("{") and line.endswith("\n"):
                reply = json.loads(line)
                if "error" in reply:
                    raise Refusal(reply["error"])
                return reply["answer"]
        self.close()
        raise Refusal("The engine stopped. If that happens again, run “Set up the engine”.")

    def close(self) -> None:
        processes.stop(self.process)
