"""Outputs that appear whole or not at all: written under a hidden name, then renamed."""

import os
import re
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nig_gis.core.errors import InputError
from nig_gis.files.formats import RASTER_SIDECARS, SHAPEFILE_SIDECARS

_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Refuse to replace a file unless that was asked for."""
    if not overwrite and os.path.lexists(path):
        raise InputError(f"{path} already exists: choose another name, or pass --overwrite.")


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
        _publish(new, path, overwrite, prepare(new / path.name, path))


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
        if overwrite:
            _inherit_permissions(path, partial)
        os.replace(partial, path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def _hidden_beside(path: Path) -> Path:
    return path.with_name(f".nig-gis-{os.urandom(6).hex()}.partial")


def _followed(path: Path) -> Path:
    if os.path.exists(path) and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a device or a pipe: name a file, or - for standard output.")
    return path.resolve() if path.is_symlink() else path


def _inherit_permissions(old: Path, new: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.copymode(old, new)


def _publish(new: Path, path: Path, overwrite: bool, outdated: list[Path]) -> None:
    written = sorted(new.iterdir(), key=lambda file: file.name == path.name)
    moves = [(file, path.with_name(file.name)) for file in written]
    for file, target in moves:
        if target.is_dir() and not file.is_dir():
            raise InputError(f"{target} is a folder: choose another name.")
        _inherit_permissions(target, file)
    # The old main file leaves first, so that it is never seen with a new sidecar.
    targets = [target for _, target in reversed(moves)]
    stale = [sidecar for target in targets + outdated for sidecar in _sidecars(target)]
    old = [file for file in dict.fromkeys(targets + outdated + stale) if os.path.lexists(file)]
    for file in old:
        refuse_existing(file, overwrite or file.name.endswith((*RASTER_SIDECARS, ".qml")))
    if len(moves) == 1 and written[0].is_file():
        old = [file for file in old if file != targets[0]]
    with _interrupts_held():
        _move_all([(file, new.with_name(f"old-{n}")) for n, file in enumerate(old)] + moves)


def _sidecars(path: Path) -> list[Path]:
    """Files that, left from an older file of this name, would describe the new one wrongly."""
    if path.suffix.lower() == ".shp":
        return [path.with_suffix(s) for end in SHAPEFILE_SIDECARS for s in (end, end.upper())]
    if path.suffix.lower() in (".tif", ".tiff"):
        return [path.with_name(path.name + ending) for ending in RASTER_SIDECARS]
    return []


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
