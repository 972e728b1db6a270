"""Holding back the signals that would end the process, so that a run can stop between two sweeps and be kept."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager


def endings() -> list[int]:
    """Ctrl+C, `kill`, a closed terminal and Ctrl+Break. What `nohup` has turned off stays off."""
    others = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    return [signal.SIGINT, *(number for number in others if signal.getsignal(number) != signal.SIG_IGN)]


@contextmanager
def caught(numbers: Iterable[int], hear: Callable[[int], object]) -> Iterator[None]:
    """Only the main thread is given signals, so on another this does nothing."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                if (previous := signal.getsignal(number)) is not None:  # None is a handler that cannot be put back
                    stack.callback(signal.signal, number, previous)
                    signal.signal(number, lambda heard, _: hear(heard))
        yield
