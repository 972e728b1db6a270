"""One piece of slow work at a time, off the GUI thread."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, Signal

from gibbs_core.errors import Cancelled, InputError, Progress


class Task(QObject):
    """Starting new work cancels the old, whose result is then never delivered."""

    done = Signal(object)
    failed = Signal(object)  # an InputError. Any other exception is raised again on the GUI thread
    busy_changed = Signal()
    _ended = Signal(int, object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.busy = False
        self.caption = ""
        self.part_done: float | None = None
        self._serial = 0
        self._next: tuple[int, Callable[[Progress], Any]] | None = None
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._ended.connect(self._deliver)

    def start(self, work: Callable[[Progress], Any], caption: str = "") -> None:
        """Work with a `caption` is shown in the status bar."""
        with self._lock:
            self._serial += 1
            self._next = self._serial, work
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, name="task", daemon=True)
                self._thread.start()
        self.busy, self.caption, self.part_done = True, caption, None
        self.busy_changed.emit()

    def cancel(self) -> None:
        with self._lock:
            self._serial += 1
            self._next = None
        if self.busy:
            self.busy = False
            self.busy_changed.emit()

    def wait(self, seconds: float | None) -> None:
        if thread := self._thread:
            thread.join(seconds)

    def _serve(self) -> None:
        while True:
            with self._lock:
                job, self._next = self._next, None
                if job is None:
                    self._thread = None
                    return
            with suppress(Cancelled):
                self._attempt(*job)

    def _attempt(self, serial: int, work: Callable[[Progress], Any]) -> None:
        def progress(part_done: float | None) -> None:
            if serial != self._serial:
                raise Cancelled
            self.part_done = part_done

        result, error = None, None
        try:
            result = work(progress)
        except Exception as caught:
            error = caught
        progress(1.0)
        self._ended.emit(serial, result, error)

    def _deliver(self, serial: int, result: object, error: Exception | None) -> None:
        if serial != self._serial:
            return
        self.busy = False
        self.busy_changed.emit()
        if error is None:
            self.done.emit(result)
        elif isinstance(error, InputError):
            self.failed.emit(error)
        else:
            raise error


def result_of(future: Future[Any], progress: Progress) -> Any:
    """Waits for another thread, in a way that can be cancelled."""
    while not wait([future], 0.05).done:
        progress(None)
    return future.result()
