"""Paths that pyogrio leaves alone: it takes "!" and ";" in a name for parts of a URL."""

import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _is_plain(path: Path) -> bool:
    return not set(str(path)) & set("!;{}")


def _stand_in(folder: str, name: str) -> Path:
    return Path(folder, name.translate(str.maketrans("!;{}", "____")))


@contextmanager
def readable(path: Path) -> Iterator[Path]:
    """Yield the absolute path, or that of a temporary copy of the file and its sidecars."""
    path = path.absolute()
    if _is_plain(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        for file in path.parent.glob(f"{glob.escape(path.stem)}.*"):
            (shutil.copytree if file.is_dir() else shutil.copy)(file, _stand_in(folder, file.name))
        yield _stand_in(folder, path.name)


@contextmanager
def writable(path: Path) -> Iterator[Path]:
    """Yield the absolute path, or a temporary one from which the written files move to it."""
    path = path.absolute()
    if _is_plain(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        yield (stand_in := _stand_in(folder, path.name))
        for file in Path(folder).iterdir():
            shutil.move(file, path.with_name(path.stem + file.name.removeprefix(stand_in.stem)))
