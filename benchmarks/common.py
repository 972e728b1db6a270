"""What the benchmarks share."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time

_EMPTY_WINDOW = """
from PySide6.QtWidgets import QApplication
import pyqtgraph
application = QApplication([])
window = pyqtgraph.PlotWidget()
window.show()
application.processEvents()
print(flush=True)
"""


def judge(what: str, ratio: float, least: float = 0, most: float = float("inf")) -> None:
    target = f"at least {least:g}" if least else f"at most {most:g}"
    print(f"{what}: {ratio:.2f} (target {target}: {'met' if least <= ratio <= most else 'MISSED'})", flush=True)


def seconds_to_first_line(*arguments: str, **environment: str) -> float:
    """From launching a new interpreter until it prints."""
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, env=os.environ | environment
    ) as process:
        assert process.stdout is not None
        if not process.stdout.readline():
            raise RuntimeError("The process printed nothing.")
        return time.perf_counter() - began


def empty_window_seconds() -> float:
    return statistics.median(seconds_to_first_line("-c", _EMPTY_WINDOW) for _ in range(5))
