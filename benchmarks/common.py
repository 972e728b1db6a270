"""What the benchmarks share."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).parents[1]
MODELS, FIELD_MODELS = ROOT / "benchmarks" / "models", ROOT / "benchmarks" / "field_models"
HARD_MODELS = ROOT / "benchmarks" / "hard_models"
T = TypeVar("T")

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
    target = f"at least {least:.3g}" if least else f"at most {most:g}"
    print(f"{what}: {ratio:.2f} (target {target}: {'met' if least <= ratio <= most else 'MISSED'})", flush=True)


def heading(*titles: str) -> None:
    """Tables are Markdown, to be pasted into docs/performance.md."""
    print()
    row(*titles)
    print("|---|" + "--:|" * (len(titles) - 1))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def timed(work: Callable[..., T], *arguments: object, **options: object) -> tuple[T, float]:
    began = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - began


def seconds_to_first_line(arguments: Iterable[object], **environment: str) -> float:
    """From launching a new interpreter until it prints."""
    command, began = [sys.executable, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        assert process.stdout is not None
        line, seconds = process.stdout.readline(), time.perf_counter() - began
        errors = process.communicate()[1]
    if process.returncode or not line:
        raise RuntimeError(f"{command} failed: {errors}")
    return seconds


def empty_window_seconds() -> float:
    return seconds_to_first_line(["-c", _EMPTY_WINDOW])


def files_of(model: Path | str) -> dict[str, Path]:
    """The data and the inits in JSON files beside a model."""
    files = {"data": Path(model).with_suffix(".json"), "inits": Path(model).with_suffix(".inits.json")}
    return {name: path for name, path in files.items() if path.exists()}
