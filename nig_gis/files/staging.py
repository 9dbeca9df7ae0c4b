"""Outputs that appear whole or not at all: written under a hidden name, then renamed."""

import os
import re
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from nig_gis.core.errors import InputError
from nig_gis.files.formats import RASTER_SIDECARS, sidecars
from nig_gis.files.sources import protecting, refuse_source

_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class OutputExistsError(InputError):
    """An output would replace something, and that was not asked for."""

    @classmethod
    def at(cls, path: Path) -> "OutputExistsError":
        return cls(f"{path} already exists: choose another name, or pass --overwrite.")


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Refuse to replace an input, and any other file unless that was asked for."""
    if os.path.lexists(path):
        refuse_source(path)
        if not overwrite:
            raise OutputExistsError.at(path)


def safe_name(text: object) -> str:
    """Turn text from a user's data into a file name that stays in its folder, on any system."""
    name = re.sub(r"[^\w.()+ -]", "_", str(text)).encode()[:120].decode(errors="ignore")
    name = name.strip(". ") or "_"
    return f"_{name}" if _RESERVED_ON_WINDOWS.fullmatch(name) else name


@contextmanager
def staged(
    path: str | os.PathLike[str],
    *,
    overwrite: bool,
    prepare: Callable[[Path, Path], list[Path]] = lambda new, path: [],
) -> Iterator[Path]:
    """Yield a temporary path of the same name; all that is written beside it appears together.

    Nothing appears if the block raises. The file at `path` appears last, so where it exists, its
    sidecars do too. `prepare` gets the finished temporary path and its destination, and returns
    the files of an earlier result that must leave as the new ones appear.
    """
    refuse_existing(Path(path), overwrite)
    with scratch_folder(path := _followed(Path(path))) as folder:
        (new := folder / "new").mkdir()
        yield new / path.name
        with protecting():  # An earlier result that `prepare` reads does not become an input.
            outdated = prepare(new / path.name, path)
        _publish(new, path, overwrite, outdated)


@contextmanager
def scratch_folder(beside: Path) -> Iterator[Path]:
    """Yield a hidden folder on the same disk as a file, and remove it afterwards."""
    folder = _hidden_beside(beside)
    try:
        folder.mkdir(parents=True)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_whole(path: Path, pieces: Iterable[bytes], *, overwrite: bool) -> None:
    """Write one file without sidecars, in fewer system calls than `staged` takes."""
    refuse_existing(path, overwrite)
    path = _followed(path)
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    partial = _hidden_beside(path)
    try:
        with open(partial, "xb") as file:
            file.writelines(pieces)
        _put_file(partial, path, overwrite)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f".nig-gis-{os.urandom(6).hex()}.partial")


def _followed(path: Path) -> Path:
    if os.path.exists(path) and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a device or a pipe: name a file, or - for standard output.")
    return path.resolve() if path.is_symlink() else path


def _put_file(new: Path, path: Path, overwrite: bool) -> None:
    if overwrite and os.path.lexists(path):
        _ready_to_replace(new, path)
        os.replace(new, path)
        return
    try:
        # Unlike a rename, a link never replaces what another process has just made.
        os.link(new, path)
    except OSError:  # That has happened, or the disk has no hard links.
        refuse_existing(path, overwrite)
        os.replace(new, path)
    else:
        os.unlink(new)


def _ready_to_replace(new: Path, old: Path) -> None:
    """Put the data on the disk, lest a power cut take old and new, and copy the permissions."""
    for path in [new, *new.rglob("*")] if new.is_dir() else [new]:
        _flush(path)
    with suppress(FileNotFoundError):
        shutil.copymode(old, new)


def _flush(path: Path) -> None:
    is_folder = path.is_dir()
    # Windows and some network disks cannot flush a folder.
    with suppress(OSError) if is_folder else nullcontext():
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _publish(new: Path, path: Path, overwrite: bool, outdated: list[Path]) -> None:
    written = sorted(new.iterdir(), key=lambda file: file.name == path.name)
    moves = [(file, path.with_name(file.name)) for file in written]
    for file, target in moves:
        if target.is_dir() and not file.is_dir():
            raise InputError(f"{target} is a folder: choose another name.")
    # The old main file leaves first, so that it is never seen with a new sidecar.
    targets = [target for _, target in reversed(moves)]
    stale = [sidecar for target in targets + outdated for sidecar in sidecars(target)]
    old = [file for file in dict.fromkeys(targets + outdated + stale) if os.path.lexists(file)]
    for file in old:
        refuse_existing(file, overwrite or file.name.endswith((*RASTER_SIDECARS, ".qml")))
    if len(moves) == 1 and written[0].is_file() and old in ([], targets):
        _put_file(written[0], targets[0], overwrite)
        return
    for file, target in moves if old else []:
        _ready_to_replace(file, target)
    (aside := new.with_name("old")).mkdir()
    with _interrupts_held():
        _move_all([(file, aside / file.name) for file in old] + moves)
    if old:
        _flush(path.parent)  # The new names must be on the disk before the old files are deleted.


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            # Where case is ignored, "a.dbf" and "a.DBF" are one file, which has moved already.
            if os.path.lexists(source):
                os.replace(source, target)
                done.append((source, target))
    except OSError:
        for source, target in reversed(done):
            os.replace(target, source)
        raise


@contextmanager
def _interrupts_held() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, frame: held.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
