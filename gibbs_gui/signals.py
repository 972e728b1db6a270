"""Ending in good order on Ctrl+C, SIGTERM or SIGHUP."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QDialog

_ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def deferring_signals(end: Callable[[], None]) -> Iterator[None]:
    """On a signal, the event loop calls `end`. The signal has its usual effect once the block is left."""
    caught: list[int] = []

    def look() -> None:
        if not caught:
            return
        if isinstance(dialog := QApplication.activeModalWidget(), QDialog):
            dialog.reject()  # whatever asked must finish first
        else:
            timer.stop()
            end()

    # Python runs a handler only between its own instructions, and may do so in the middle of any slot.
    timer = QTimer(interval=200)
    timer.timeout.connect(look)
    timer.start()
    usual = {
        number: handler for number in _ENDING if (handler := signal.getsignal(number)) not in (signal.SIG_IGN, None)
    }
    for number in usual:
        signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        timer.stop()
        for number, handler in usual.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
