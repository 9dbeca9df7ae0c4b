"""From the names on the command line to a list of tasks, each with an output of its own."""

import glob
import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from nig_gis.cli.options import Batch
from nig_gis.errors import InputError
from nig_gis.files.formats import STREAM, format_of, is_partitioned, split_name

Ending = Callable[[Path], str]


@dataclass(frozen=True)
class Task:
    """One input, and what to write for it.

    Attributes
    ----------
    alone : bool
        Whether the user named this one input and its output, so that there is no batch.
    found : bool
        Whether the input was found in a folder, and so may turn out not to be a layer.
    scheduler : str
        The Dask cluster for this task to use; set only when the task is alone.
    """

    source: Path
    target: Path
    overwrite: bool
    plot: Path | None = None
    alone: bool = False
    found: bool = False
    scheduler: str | None = None


def plan(batch: Batch, ending: Ending) -> list[Task]:
    """A task per input. In a folder, each output has the `ending` that its input calls for."""
    output = _output(batch)
    first = Path(batch.inputs[0])
    one_input = len(batch.inputs) == 1 and not _is_pattern(first) and not _is_folder(first)
    if one_input and _names_a_file(batch, first, output):
        return [Task(first, output, batch.overwrite, batch.plot, True, False, batch.scheduler)]
    _check_folders(batch, output)
    tasks = []
    for source, relative, found in _sources(batch, output):
        stem = split_name(source)[0]
        target = output / relative.with_name(stem + ending(source))
        plot = batch.plot and batch.plot / relative.with_name(f"{stem}.png")
        if one_input and batch.plot and batch.plot.suffix:
            plot = batch.plot
        tasks.append(Task(source, target, batch.overwrite, plot, one_input, found))
    check_distinct([(task.source, [task.target, task.plot]) for task in tasks])
    return tasks


def check_distinct(outputs: Sequence[tuple[Path, Sequence[Path | None]]]) -> None:
    """Refuse if two inputs would write one file, or one would write over another input."""
    writers: dict[str, Path] = {}
    sources = {_key(source): source for source, _ in outputs}
    for source, targets in outputs:
        for target in filter(None, targets):
            key = _key(target)
            if writers.setdefault(key, source) is not source:
                raise click.UsageError(
                    f"{writers[key]} and {source} would both write {target}: rename one, or run"
                    " them apart."
                )
            if sources.get(key, source) is not source:
                raise click.UsageError(
                    f"{source} would write over the input {target}: choose another output folder."
                )


def _key(path: Path) -> str:
    """Windows and macOS take names that differ in case or in Unicode form for one file."""
    return unicodedata.normalize("NFC", os.path.abspath(path)).casefold()


def _output(batch: Batch) -> Path:
    if "-" in batch.inputs and len(batch.inputs) > 1:
        raise click.UsageError("Standard input (-) must be the only input.")
    if batch.output is None and batch.inputs != ("-",):
        raise click.UsageError("Missing option '-o' / '--output'.")
    return Path(os.path.expanduser(batch.output or "-"))


def _names_a_file(batch: Batch, source: Path, output: Path) -> bool:
    if source == STREAM or is_partitioned(source):
        return True
    return not (output.is_dir() or str(batch.output).endswith(("/", os.sep)))


def _check_folders(batch: Batch, output: Path) -> None:
    if output == STREAM or output.is_file() or (format_of(output) and not output.is_dir()):
        raise click.UsageError(f"A batch writes into a folder, but -o names the file {output}.")
    several = len(batch.inputs) > 1 or not os.path.isfile(batch.inputs[0])
    if several and batch.plot and batch.plot.suffix and not batch.plot.is_dir():
        raise click.UsageError(f"A batch draws into a folder, but --plot names {batch.plot}.")


def _is_pattern(path: Path) -> bool:
    return glob.escape(str(path)) != str(path) and not path.exists()


def _is_folder(path: Path) -> bool:
    """Whether the path is a folder of inputs, and not one dataset that is stored as a folder."""
    return path.is_dir() and path.suffix.lower() != ".gdb" and not is_partitioned(path)


def _sources(batch: Batch, output: Path) -> list[tuple[Path, Path, bool]]:
    """Each input, its place below the folder that all have in common, and whether it was found."""
    roots, sources = set(), {}
    for given in map(Path, map(os.path.expanduser, batch.inputs)):
        if _is_pattern(given):
            root = next(parent for parent in given.parents if not _is_pattern(parent))
            named = _matches(root, given, output)
        else:
            root, named = given if _is_folder(given) else given.parent, [given]
        roots.add(os.path.abspath(root))
        for path in named:
            found = _is_folder(path)
            for source in _walk(path, batch.recursive, output) if found else [path]:
                sources.setdefault(os.path.abspath(source), (source, found))
    if not sources:
        hint = "" if batch.recursive else ": to search the folders within, pass --recursive"
        raise InputError(f"No layer was found in {', '.join(batch.inputs)}{hint}.")
    try:
        top = os.path.commonpath(roots)
    except ValueError:
        raise click.UsageError("The inputs are on several drives: run them apart.") from None
    return [
        (source, Path(absolute[len(top) :].lstrip(os.sep)), found)
        for absolute, (source, found) in sources.items()
    ]


def _matches(root: Path, pattern: Path, output: Path) -> list[Path]:
    """The layers that a glob names, without sidecars or the outputs of an earlier run."""
    names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)
    paths = [root / name for name in sorted(names)]
    if _key(root) != _key(output) and Path(_key(output)).is_relative_to(_key(root)):
        paths = [path for path in paths if not _key(path).startswith(_key(output) + os.sep)]
    return [p for p in paths if format_of(p) or p.is_dir() or p.suffix == pattern.suffix != ""]


def _walk(folder: Path, recursive: bool, output: Path) -> Iterator[Path]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = folder / entry.name
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if not entry.is_dir():
            if format_of(path):
                yield path
        elif not _is_folder(path):
            yield path
        elif recursive and not entry.is_symlink() and _key(path) != _key(output):
            yield from _walk(path, recursive, output)
