"""For each job, the kernels that any of its options can need, with the types of their arguments.

Numba learns the types from calls, one after another. Knowing them beforehand lets several processes
compile at once. `python -m nig_gis.cli.compiling.rehearsal` rewrites the lists.
A stale line only costs time.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from numba import types
from numba.extending import is_jitted

JOBS = ("smooth", "zones")


def read(job: str) -> list[tuple[str, str, list[Any]]]:
    """The module, the name and the described arguments of each."""
    return [tuple(json.loads(line)) for line in _path(job).read_text().splitlines()]


def load(module: str, name: str, arguments: list[Any]) -> None:
    """Take a listed kernel from the cache, or compile it into that if there is one."""
    with suppress(Exception):  # the list is stale
        kernel = getattr(import_module(module), name)
        if kernel.stats.cache_path is not None:
            kernel.compile(tuple(map(type_from, arguments)))


def write(job: str) -> None:
    """List the kernels that this process has loaded."""
    lines = sorted(json.dumps(entry, separators=(",", ":")) for entry in _loaded())
    _path(job).write_text("".join(f"{line}\n" for line in lines), newline="\n")


def type_from(description: Any) -> Any:
    """The numba type that `_described` gave this for."""
    if isinstance(description, list):
        return types.Tuple([*map(type_from, description)])
    if isinstance(description, dict):
        ((name, members),) = description.items()
        if name == "omitted":
            return types.Omitted(members)
        module, _, name = name.rpartition(".")
        kind = getattr(import_module(module), name)
        return types.BaseTuple.from_types([*map(type_from, members)], kind)
    name, *shape = description.split()
    item = getattr(types, "boolean" if name == "bool" else name)
    return types.Array(item, int(shape[0]), shape[1], "readonly" in shape) if shape else item


def _described(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}" + " readonly" * (not kind.mutable)
    if isinstance(kind, types.NamedTuple | types.NamedUniTuple):
        named = kind.instance_class
        return {f"{named.__module__}.{named.__name__}": [*map(_described, kind.types)]}
    if isinstance(kind, types.Tuple | types.UniTuple):
        return [*map(_described, kind.types)]
    return {"omitted": kind.value} if isinstance(kind, types.Omitted) else str(kind)


def _loaded() -> Iterator[tuple[str, str, list[Any]]]:
    for module in [name for name in sys.modules if name.startswith("nig_gis.")]:
        for name, value in vars(sys.modules[module]).items():
            if is_jitted(value) and value.__module__ == module:
                for signature in value.signatures:
                    yield module, name, [*map(_described, signature)]


def _path(job: str) -> Path:
    return Path(__file__).with_name(f"{job}.jsonl")
