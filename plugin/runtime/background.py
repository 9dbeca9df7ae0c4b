"""One thread that talks to a warm engine, for what the interface shows while the user decides."""

from __future__ import annotations

import threading
import traceback
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from qgis.core import Qgis, QgsMessageLog
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, pyqtSignal

from .conversation import Conversation, Refusal

Ask = Callable[..., Any]

COMPILING = Refusal("The engine is compiling for this machine, once…")
_IDLE_SECONDS = 180  # after which the engine's memory is given back


class Task:
    """Steps that run in the thread. What each yields, or a Refusal, goes to a widget's method."""

    def __init__(self, python: str, steps: Iterator[Any], receive: Callable[[Any], None]) -> None:
        self.python, self.steps = python, steps
        # The thread must never hold the last reference to a widget.
        self.receiver = weakref.WeakMethod(receive)
        self.is_cancelled = False

    def cancel(self) -> None:
        self.is_cancelled = True


class Background(QObject):
    _arrived = pyqtSignal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.keeps_warm = False
        self._tasks: deque[Task] = deque()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._conversation: Conversation | None = None
        self._arrived.connect(self._deliver)

    def start(
        self, python: str, work: Callable[[Ask], Iterator[Any]], receive: Callable[[Any], None]
    ) -> Task:
        """Run the generator `work`, taking turns with the others."""
        task = Task(python, work(self._ask), receive)
        with self._changed:
            self._tasks.append(task)
            self._changed.notify()
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, daemon=True)
                self._thread.start()
        return task

    def stop(self) -> None:
        """Drop every task and end the engine. The next task starts it again."""
        with self._changed:
            for task in self._tasks:
                task.cancel()
            self._changed.notify()
            conversation, self._conversation = self._conversation, None
        if conversation is not None:
            conversation.process.kill()  # it has written nothing, and may be deep in a kernel
            conversation.process.wait()

    def _serve(self) -> None:
        while (task := self._next()) is not None:
            try:
                if not task.is_cancelled:
                    self._arrived.emit(task, next(task.steps))
                    self._end_turn(is_done=False)
                    continue
            except StopIteration:
                pass
            except Refusal as refusal:
                self._arrived.emit(task, refusal)
            except Exception as error:
                QgsMessageLog.logMessage(
                    traceback.format_exc(), "nig-gis", Qgis.MessageLevel.Warning
                )
                self._arrived.emit(
                    task, Refusal(f"Unexpected {type(error).__name__}: see the log.")
                )
            self._end_turn(is_done=True)

    def _next(self) -> Task | None:
        """The task whose turn it is, or None when the thread has been idle for long enough."""
        with self._changed:
            while not self._tasks:
                self._changed.wait(_IDLE_SECONDS)
                if not self._tasks and not (self.keeps_warm and self._conversation):
                    self.stop()
                    self._thread = None
                    return None
            return self._tasks[0]

    def _end_turn(self, *, is_done: bool) -> None:
        with self._changed:
            task = self._tasks.popleft()
            if not is_done:
                self._tasks.append(task)

    def _ask(self, question: str, **details: Any) -> Any:
        with self._changed:
            task, current = self._tasks[0], self._conversation
            if task.is_cancelled:
                raise Refusal("Cancelled.")
            if current is None or not current.is_open or current.python != task.python:
                if current is not None:
                    current.process.kill()
                current = self._conversation = Conversation(task.python, self._say_compiling)
        return current.ask(question, **details)

    def _say_compiling(self) -> None:
        self._arrived.emit(self._tasks[0], COMPILING)

    def _deliver(self, task: Task, value: Any) -> None:
        receive: Any = task.receiver()
        if receive is None or sip.isdeleted(receive.__self__):
            task.cancel()
        if not task.is_cancelled:
            receive(value)


_shared: Background | None = None


def shared() -> Background:
    """The one for all dialogs. Call this on the main thread."""
    global _shared
    if _shared is None:
        _shared = Background()
    return _shared


def stop() -> None:
    """End the warm engine, if there is one."""
    if _shared is not None:
        _shared.stop()
