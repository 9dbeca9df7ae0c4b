"""Work that runs ahead, in threads or on a cluster, and is taken in order."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any


def in_order(submit: Callable[[Any], Any], tasks: list[Any], ahead: int) -> Iterator[Any]:
    """Yield the results of the tasks' futures, with only a few of them submitted at a time."""
    waiting = map(submit, tasks)
    running = deque(islice(waiting, ahead))
    while running:
        result = running.popleft().result()
        running.extend(islice(waiting, 1))
        yield result
