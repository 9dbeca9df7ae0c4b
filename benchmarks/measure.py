"""Timing whole commands, and printing the figures as Markdown. Needs Linux or macOS."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts from its parent's, so a bare Python is put between us and it.
_STOPWATCH = """
import json, os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as figures:
    json.dump([time.perf_counter() - start, usage.ru_maxrss, status], figures)
"""
_MAXRSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Settings:
    """What a section is told: where to write, and how thorough to be."""

    folder: Path
    data: Path
    scale: float
    repeat: int
    limit: float
    peers: Sequence[str]


@dataclass(frozen=True)
class Command:
    arguments: Sequence[object]
    environment: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Timing:
    seconds: float = float("inf")
    peak_mib: float = 0.0
    failure: str = ""

    def time(self) -> str:
        return self.failure or f"{self.seconds:.3g} s"

    def memory(self) -> str:
        return "" if self.failure else f"{self.peak_mib:.0f} MiB"

    def over(self, other: "Timing") -> str:
        """This time as a multiple of another."""
        return "" if self.failure or other.failure else f"{self.seconds / other.seconds:.2f} ×"


def measure(command: Command, limit: float) -> Timing:
    """Wall time and peak resident memory (of the largest process) of one run."""
    arguments = [str(argument) for argument in command.arguments]
    with tempfile.TemporaryDirectory() as scratch:
        figures = Path(scratch, "figures.json")
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _STOPWATCH, figures, *arguments],
            env=command.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        try:
            output = process.communicate(timeout=limit)[0]
        except subprocess.TimeoutExpired:
            return Timing(failure=f"over {limit:g} s")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        seconds, peak, status = json.loads(figures.read_text()) if figures.exists() else (0, 0, 1)
    if status:
        print(f"{shlex.join(arguments)} failed:\n{output[-600:]}", file=sys.stderr)
        return Timing(failure="fails")
    return Timing(seconds, peak / _MAXRSS_PER_MIB)


def side_by_side(commands: Mapping[str, Command], settings: Settings) -> dict[str, Timing]:
    """Each command's best run. They take turns, so that a slow spell hits all alike."""
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(settings.repeat):
        for name, command in commands.items():
            if not any(run.failure for run in runs[name]):
                runs[name].append(measure(command, settings.limit))
    return {
        name: found[-1] if found[-1].failure else min(found, key=lambda run: run.seconds)
        for name, found in runs.items()
    }


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
