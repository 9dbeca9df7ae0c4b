"""The files that a command has read, which none of its outputs may destroy.

Readers call `protect` and writers `refuse_source`, so a command needs to do neither. Outside
`protecting`, as in a script, both do nothing.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from nig_gis.core.errors import InputError
from nig_gis.files.formats import sidecars


@dataclass(frozen=True)
class Source:
    """A file or folder that was read.

    Attributes
    ----------
    layer : str
        The layer that was read, in a file that names its layers.
    whole : bool
        Whether the layer as read is all that writing it back would replace.
    stamp : tuple
        What `stamp_of` gave just before reading.
    """

    path: Path
    layer: str | None = None
    whole: bool = False
    stamp: tuple[object, ...] = ()


_protected: ContextVar[set[Source] | None] = ContextVar("protected", default=None)


@contextmanager
def protecting(sources: set[Source] | None = None) -> Iterator[None]:
    """Within the block, refuse to write over these sources and whatever else is read."""
    token = _protected.set(sources or set())
    try:
        yield
    finally:
        _protected.reset(token)


def protect(*sources: Source | str | os.PathLike[str]) -> None:
    """Record that these were read."""
    if (protected := _protected.get()) is not None:
        protected.update(s if isinstance(s, Source) else Source(Path(s)) for s in sources)


@contextmanager
def released(source: Source | None) -> Iterator[None]:
    """Within the block, this one source may be replaced, provided that all of it was read."""
    protected = _protected.get()
    if protected is None or source is None or not source.whole:
        yield
        return
    with protecting(protected - {source}):
        yield


def refuse_source(path: Path, layer: str | None = None) -> None:
    """Refuse to replace a file or folder, or one layer of a GeoPackage, that was read."""
    for source in _protected.get() or ():
        spared = layer is not None and layer.lower() != (source.layer or "").lower()
        if not spared and overlaps(path, source.path):
            what = str(path) if layer is None else f"Layer {layer} of {path}"
            raise InputError(
                f"{what} is an input, and only its own smoothed form, with all that it holds, may"
                " replace an input: choose another output."
            )


def stamp_of(path: Path) -> tuple[object, ...]:
    """Something that changes when the file, one of its sidecars or a file in the folder does."""
    others = sorted(path.rglob("*")) if path.is_dir() else sidecars(path)
    files = [path, *filter(os.path.exists, others)]
    return tuple((status.st_mtime_ns, status.st_size) for status in map(os.stat, files))


def refuse_changed(source: Source) -> None:
    """Refuse to replace a source that another program has saved since it was read."""
    if stamp_of(source.path) != source.stamp:
        raise changed_error(source.path)


def changed_error(path: Path) -> InputError:
    return InputError(f"{path} was edited while it was being smoothed, so it was kept: run again.")


def is_same_file(one: Path, other: Path) -> bool:
    """Whether both exist and are one file, through links and whatever their case."""
    try:
        first, second = one.stat(), other.stat()
    except OSError:
        return False
    # Some network drives give every file the number 0.
    return os.path.samestat(first, second) if first.st_ino else one.resolve() == other.resolve()


def overlaps(path: Path, source: Path) -> bool:
    """Whether writing at `path` would change the source: as itself, a sidecar or a folder."""
    if path.is_dir() or source.is_dir():
        one, other = path.resolve(), source.resolve()
        return one.is_relative_to(other) or other.is_relative_to(one)
    return any(is_same_file(path, file) for file in (source, *sidecars(source)))
