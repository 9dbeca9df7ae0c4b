"""From the names on the command line to a list of tasks, each with an output of its own."""

import glob
import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import click

from nig_gis.cli.options import Batch
from nig_gis.core.errors import InputError
from nig_gis.files.formats import (
    RASTER,
    STREAM,
    format_of,
    is_partitioned,
    is_sidecar,
    json_format_of,
    note,
    split_name,
)
from nig_gis.files.sources import protect

Ending = Callable[[Path], str]

# Endings that are not worth loading GDAL for. Only the last kind could hide a layer.
_PICTURES_AND_PAPERS = (".png", ".jpg", ".jpeg", ".svg", ".pdf", ".md", ".html", ".log", ".npz")
_PROJECTS_AND_PARTS = (".qgs", ".qgz", ".xsd", ".gfs", ".dat", ".id", ".ind", ".map")
_NOTES_AND_BACKUPS = (".txt", ".bak", ".old", ".orig", ".tmp", "~")


@dataclass(frozen=True)
class Task:
    """One input, and what to write for it.

    Attributes
    ----------
    place : Path
        The input's path below the batch's common folder, without its ending.
    alone : bool
        Whether the user named this one input and its output, so that there is no batch.
    found : bool
        Whether the input was found in a folder, and so may turn out not to be a layer.
    resume : bool
        Whether to keep the side outputs that an interrupted run has finished.
    scheduler : str
        The Dask cluster for this task to use; set only when the task is alone.
    """

    source: Path
    target: Path
    overwrite: bool
    plot: Path | None = None
    place: Path = Path()
    alone: bool = False
    found: bool = False
    resume: bool = False
    scheduler: str | None = None

    def side_output(self, given: Path, ending: str) -> Path:
        """The file that an option names or, in a batch, this task's file in the folder it names."""
        return given if self.alone else given / f"{self.place}{ending}"


def plan(batch: Batch, ending: Ending, rasters: bool) -> list[Task]:
    """A task per input. In a folder, each output has the `ending` that its input calls for."""
    output = _output(batch)
    first = Path(os.path.expanduser(batch.inputs[0]))
    one_input = len(batch.inputs) == 1 and not _is_pattern(first) and not _is_folder(first)
    task = partial(
        Task,
        overwrite=batch.overwrite,
        alone=one_input,
        resume=batch.skip_existing,
        scheduler=batch.scheduler if one_input else None,
    )
    if one_input and _names_a_file(batch, first, output):
        tasks = [task(first, output)]
    else:
        _check_folder(output)
        tasks = [
            task(source, output / f"{place}{ending(source)}", place=place, found=found)
            for source, place, found in _sources(batch, output, rasters)
        ]
    if batch.plot is not None:
        check_side_folder("--plot", batch.plot, tasks[0])
        tasks = [replace(task, plot=task.side_output(batch.plot, ".png")) for task in tasks]
    return tasks


def mosaic_tiles(batch: Batch) -> tuple[Path, ...]:
    """The rasters that the inputs name, for one output."""
    output = _output(batch)
    if _names_a_folder(batch, output):
        raise click.UsageError(f"--mosaic writes one file, but -o names the folder {output}.")
    sources = _sources(batch, output, rasters=True)
    tiles = tuple(path for path, _, found in sources if not found or format_of(path) is RASTER)
    if not tiles or tiles == (STREAM,):
        raise InputError(f"No raster was found in {', '.join(batch.inputs)}: --mosaic needs some.")
    protect(*tiles)
    return tiles


def check_side_folder(option: str, given: Path, task: Task) -> None:
    """Refuse a file's name where a batch needs a folder's."""
    if not task.alone and given.suffix and not given.is_dir():
        raise click.UsageError(f"In a batch, {option} names a folder, not the file {given}.")


def check_distinct(outputs: Sequence[tuple[Path, Sequence[Path | None]]]) -> None:
    """Refuse if one file would be written twice, or one task would write over another's input."""
    writers: dict[str, Path] = {}
    sources = {_key(source): source for source, _ in outputs}
    for source, targets in outputs:
        for number, target in enumerate(filter(None, targets)):
            key = _key(target)
            if writers.get(key) is source:
                raise click.UsageError(f"Two outputs have the name {target}: change one.")
            if writers.setdefault(key, source) is not source:
                raise click.UsageError(
                    f"{writers[key]} and {source} would both write {target}: rename one, or run"
                    " them apart."
                )
            # Only a task's main output may take its input's place, and --overwrite guards that.
            if key in sources and (number or sources[key] is not source):
                raise click.UsageError(
                    f"{source} would write over the input {target}: choose another output."
                )


def _key(path: Path) -> str:
    """Windows and macOS take names that differ in case or in Unicode form for one file."""
    folder, name = os.path.split(os.path.abspath(path))
    return unicodedata.normalize("NFC", os.path.join(_real_folder(folder), name)).casefold()


_real_folder = lru_cache(maxsize=64)(os.path.realpath)


def _output(batch: Batch) -> Path:
    if "-" in batch.inputs and len(batch.inputs) > 1:
        raise click.UsageError("Standard input (-) must be the only input.")
    if batch.output is None and batch.inputs != ("-",):
        raise click.UsageError("Missing option '-o' / '--output'.")
    return Path(os.path.expanduser(batch.output or "-"))


def _names_a_file(batch: Batch, source: Path, output: Path) -> bool:
    return source == STREAM or is_partitioned(source) or not _names_a_folder(batch, output)


def _names_a_folder(batch: Batch, output: Path) -> bool:
    return output.is_dir() or str(batch.output).endswith(("/", os.sep))


def _check_folder(output: Path) -> None:
    if output == STREAM or output.is_file() or (format_of(output) and not output.is_dir()):
        raise click.UsageError(f"A batch writes into a folder, but -o names the file {output}.")


def _is_pattern(path: Path) -> bool:
    return glob.escape(str(path)) != str(path) and not path.exists()


def _is_folder(path: Path) -> bool:
    """Whether the path is a folder of inputs, and not one dataset that is stored as a folder."""
    return path.is_dir() and path.suffix.lower() != ".gdb" and not is_partitioned(path)


def _sources(batch: Batch, output: Path, rasters: bool) -> list[tuple[Path, Path, bool]]:
    """Each input, its place, and whether it was found in a folder."""
    roots = set()
    left_out: list[str] = []
    is_input = partial(_is_input, left_out=left_out)
    sources: dict[str, tuple[Path, bool]] = {}
    for given in map(Path, map(os.path.expanduser, batch.inputs)):
        if _is_pattern(given):
            root = next(parent for parent in given.parents if not _is_pattern(parent))
            matches, ending = _matches(root, given, output), given.suffix
            named = [p for p in matches if p.is_dir() or p.suffix == ending != "" or is_input(p)]
        elif len(batch.inputs) > 1 and is_sidecar(given):
            continue  # The shell has expanded a * for us.
        else:
            root, named = given if _is_folder(given) else given.parent, [given]
        roots.add(os.path.abspath(root))
        for path in named:
            found = _is_folder(path)
            for source in _walk(path, batch.recursive, output) if found else [path]:
                if not found or (is_input(source) and (rasters or format_of(source) is not RASTER)):
                    sources.setdefault(os.path.abspath(source), (source, found))
    if left_out:
        more = f" and {len(left_out) - 5:,} more" * (len(left_out) > 5)
        note(f"Not taken for layers, and left out: {', '.join(left_out[:5])}{more}.")
    if not sources:
        hint = "" if batch.recursive else ": to search the folders within, pass --recursive"
        raise InputError(f"No layer was found in {', '.join(batch.inputs)}{hint}.")
    try:
        top = os.path.commonpath(roots)
    except ValueError:
        raise click.UsageError("The inputs are on several drives: run them apart.") from None
    return [
        (
            source,
            Path(absolute[len(top) :].lstrip(os.sep).removesuffix(split_name(source)[1])),
            found,
        )
        for absolute, (source, found) in sources.items()
    ]


def _is_input(path: Path, left_out: list[str]) -> bool:
    """Whether a file that the user did not name may hold a layer. GDAL judges unknown endings."""
    if format_of(path) or json_format_of(path) or path.is_dir():
        return True
    name = path.name.lower()
    if is_sidecar(path) or name.endswith(_PICTURES_AND_PAPERS + _PROJECTS_AND_PARTS):
        return False
    if path.is_file() and not name.endswith(_NOTES_AND_BACKUPS):
        from nig_gis.files.ogr.reading import may_hold_layers

        if may_hold_layers(path):
            return True
    left_out.append(str(path))
    return False


def _matches(root: Path, pattern: Path, output: Path) -> list[Path]:
    """What a glob names, without the outputs of an earlier run."""
    names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)
    paths = [root / name for name in sorted(names)]
    if _key(root) != _key(output) and Path(_key(output)).is_relative_to(_key(root)):
        paths = [path for path in paths if not Path(_key(path)).is_relative_to(_key(output))]
    return paths


def _walk(folder: Path, recursive: bool, output: Path) -> Iterator[Path]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = folder / entry.name
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if not (entry.is_dir() and _is_folder(path)):
            yield path
        elif recursive and not entry.is_symlink() and _key(path) != _key(output):
            yield from _walk(path, recursive, output)
