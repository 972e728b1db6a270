"""Letting the window's event loop run."""

from __future__ import annotations

import time
from collections.abc import Callable

from PySide6.QtCore import QEventLoop, Qt, QTimer


def wait(until: Callable[[], object], each_tick: Callable[[], None] = lambda: None, interval: int = 16) -> None:
    loop, timer = QEventLoop(), QTimer(interval=interval, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(each_tick)
    timer.timeout.connect(lambda: loop.quit() if until() else None)
    timer.start()
    loop.exec()


def wait_seconds(seconds: float, each_tick: Callable[[], None] = lambda: None) -> None:
    end = time.perf_counter() + seconds
    wait(lambda: time.perf_counter() > end, each_tick)
