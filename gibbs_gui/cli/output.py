"""Printing to a terminal."""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gibbs_core.errors import Progress


def say(text: str) -> None:
    """A label in a user's table must not be able to send commands to the terminal."""
    print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text).replace("−", "-"))


def say_json(content: object) -> None:
    print(json.dumps(content, indent=1, allow_nan=False))


def say_table(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are set to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if k < left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        say("  ".join(cells).rstrip())


@contextmanager
def progress_line(what: str) -> Iterator[Progress]:
    """Shown only on a terminal, and only for work that takes over a second."""
    due, shown = time.monotonic() + 1, False

    def show(done: float | None) -> None:
        nonlocal due, shown
        if done is not None and time.monotonic() > due and sys.stderr.isatty():
            due, shown = time.monotonic() + 0.1, True
            print(f"\r{what} {done:.0%}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown:
            print("\r" + " " * (len(what) + 6), end="\r", file=sys.stderr, flush=True)
