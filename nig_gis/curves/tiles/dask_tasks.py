"""Starting tasks on Dask, and keeping their results on the workers."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import methodcaller
from typing import Any
from uuid import uuid4

import dask
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from nig_gis.core.memory import return_freed_memory
from nig_gis.curves.tiles.rounds import Inbox


class DaskRunner:
    """The runner whose tasks are Dask's. With the same `token`, they get the same keys.

    Those that start together share a layer of the graph. With one each, as `dask.delayed` gives
    them, building the graph takes quadratic time.
    """

    def __init__(self, token: str | None = None) -> None:
        self.token, self.count = token or uuid4().hex, 0

    def start(
        self, function: Callable[..., Any], calls: list[tuple], loads: Sequence[int] = ()
    ) -> list[Any]:
        self.count += 1
        stem = getattr(function, "func", function).__name__.strip("_")
        tag = tokenize(self.token, self.count)
        name, layer, needed = f"{stem}-{tag}", dict[Any, Any](), dict[Any, Any]()

        tidy = partial(_tidily, function)

        def argument(given: Any) -> Any:
            if isinstance(given, Inbox):
                # Each parcel is a task, so that only it travels, and not its whole outbox.
                keys = [(f"parcel-{tag}", len(layer) + at) for at in range(len(given.tasks))]
                take = methodcaller("get", given.address)
                layer.update(
                    (key, (take, argument(task)))
                    for key, task in zip(keys, given.tasks, strict=True)
                )
                return (_present, *keys)
            if isinstance(given, Delayed):
                needed[given.key] = given
                return given.key
            return given

        for at, call in enumerate(calls):
            layer[name, at] = (tidy, *map(argument, call))
        graph = HighLevelGraph.from_collections(name, layer, list(needed.values()))
        return [Delayed((name, at), graph, layer=name) for at in range(len(calls))]

    def results(self, tasks: list[Any]) -> list[Any]:
        return list(dask.compute(*tasks))


def _tidily(function: Callable[..., Any], *arguments: Any) -> Any:
    """A worker pauses while its process is large, and no spilling gives freed memory back."""
    result = function(*arguments)
    return_freed_memory()
    return result


def _present(*parcels: Any) -> list[Any]:
    return [parcel for parcel in parcels if parcel is not None]


def opaque(value: Any) -> Any:
    return dask.delayed(value, traverse=False)


def gathered(chunks: list[Any], function: Callable[[Any], Any]) -> list[Any]:
    return list(dask.compute(*(dask.delayed(function)(paths) for paths in chunks)))


def of_all(function: Callable[[list[Any]], Any], tasks: list[Any]) -> Any:
    """A task that takes the list of these ones' results.

    Given a list, Dask would copy the tasks in it, and let go of the kept results that they need.
    """
    return dask.delayed(_listed)(function, *tasks)


def _listed(function: Callable[[list[Any]], Any], *results: Any) -> Any:
    return function(list(results))


def kept(tasks: list[Any]) -> list[Any]:
    """The tasks, with their results kept on the workers."""
    return list(dask.persist(*tasks))
