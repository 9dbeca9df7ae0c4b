"""The runner of one process: each task is done at once, in the thread pool."""

from collections.abc import Callable, Sequence
from typing import Any

from nig_gis.core.kernels import thread_map
from nig_gis.curves.tiles.rounds import Inbox


class Threads:
    """A task is its own result. `advance` is told the load of each as it ends."""

    def __init__(self, advance: Callable[[float], None] = lambda _: None) -> None:
        self.advance = advance

    def start(
        self, function: Callable[..., Any], calls: list[tuple], loads: Sequence[int] = ()
    ) -> list[Any]:
        load = loads or [0] * len(calls)

        def call(at: int) -> Any:
            result = function(*map(opened, calls[at]))
            self.advance(load[at])
            return result

        # The largest go first, so that the threads end together.
        order = sorted(range(len(calls)), key=lambda at: -load[at])
        results = dict(zip(order, thread_map(call, order), strict=True))
        return [results[at] for at in range(len(calls))]

    def results(self, tasks: list[Any]) -> list[Any]:
        return tasks


def opened(argument: Any) -> Any:
    """An inbox's parcels, taken out so that they are freed once used; anything else as it is."""
    if not isinstance(argument, Inbox):
        return argument
    return [task.pop(argument.address) for task in argument.tasks if argument.address in task]
