"""Printing to a terminal."""

from __future__ import annotations

import errno
import json
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from html import escape
from typing import TextIO

from gibbs_core.errors import InputError, Progress


def plain(text: str) -> str:
    """A label in a user's table must not be able to send commands to the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text).replace("−", "-")


def say(text: str) -> None:
    _print(plain(text))


def say_json(content: object) -> None:
    _print(json.dumps(content, indent=1, allow_nan=False))


def complain(problem: object) -> None:
    _aside(f"gibbs-gui: {plain(str(problem))}\n")


def note(text: str) -> None:
    complain(f"note: {text}")


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are set to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if k < left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def notebook_table(rows: Sequence[Sequence[str]], words: str, title: str = "", lead: str = "") -> str:
    """As HTML, with `lead` in bold before the words. The two classes keep MathJax from reading a name as a formula."""

    def line(cells: Sequence[str], tag: str) -> str:
        name, *rest = map(escape, cells)
        return f"<tr><th>{name}</th>{''.join(f'<{tag}>{text}</{tag}>' for text in rest)}</tr>"

    above, bold = title and f"<p>{escape(title)}</p>", lead and f"<b>{escape(lead)}</b> "
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{above}<table><thead>{line(rows[0], "th")}</thead>'
        f"<tbody>{''.join(line(cells, 'td') for cells in rows[1:])}</tbody></table><p>{bold}{escape(words)}</p></div>"
    )


@contextmanager
def progress_line(what: str | Callable[[], str]) -> Iterator[Progress]:
    """Shown only to someone who is watching, and only for work that takes over a second.

    `what` is followed by the part done, or else it gives the whole line.
    """
    due, shown = time.monotonic() + 1, 0

    def show(done: float | None) -> None:
        nonlocal due, shown
        if (done is not None or callable(what)) and time.monotonic() > due:
            due = time.monotonic() + 0.1
            if _is_watched():
                line = what() if callable(what) else f"{what} {done:.0%}"
                shown = max(shown, len(line))
                _aside(f"\r{line:{shown}}")

    try:
        yield show
    finally:
        if shown:
            _aside("\r" + " " * shown + "\r")


def _is_watched() -> bool:
    """Threads and workers share their terminal, where their lines would be written over each other."""
    import multiprocessing

    if threading.current_thread() is not threading.main_thread() or multiprocessing.parent_process():
        return False
    return sys.stderr is not None and (type(sys.stderr).__module__.startswith("ipykernel") or sys.stderr.isatty())


def _print(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        _silence(sys.stdout)
        if not isinstance(error, BrokenPipeError) and error.errno not in (errno.EIO, errno.EINVAL):
            # Those mean that the reader has gone, as with `| head` or a closed terminal.
            raise InputError(f"Cannot write to standard output: {error.strerror}.") from None


def _aside(text: str) -> None:
    """A terminal that has been closed must not stop a run from being written."""
    try:
        print(text, end="", file=sys.stderr, flush=True)
    except OSError:
        _silence(sys.stderr)


def _silence(stream: TextIO) -> None:
    """What is left in its buffer would fail again when Python exits."""
    with suppress(OSError), open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
