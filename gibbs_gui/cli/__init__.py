"""The `gibbs-gui` command. Each subcommand imports what it needs, and only the window imports Qt."""

from __future__ import annotations

import atexit
import gc
import importlib
import io
import os
import sys
import threading
from collections.abc import Sequence
from types import ModuleType

from gibbs_core.errors import InputError
from gibbs_core.read.text import warm_up
from gibbs_gui.cli.options import parse
from gibbs_gui.cli.output import complain


def collect_less_often() -> None:
    """Deriving makes many objects and little garbage. Looking for it would take a seventh of the time."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # and a tenth of a second, as Python shuts down


def _load(module: str) -> ModuleType:
    """What is imported is never garbage, so it is not looked through, now or later."""
    if module not in sys.modules:
        gc.set_threshold(0)
        (decoder := threading.Thread(target=warm_up)).start()
        importlib.import_module(module)
        decoder.join()
        gc.freeze()
    collect_less_often()
    # Once it has freed a block this large, glibc keeps smaller ones. Otherwise NumPy's are paged in again and again.
    bytes(30_000_000)
    return sys.modules[module]


def main(argv: Sequence[str] | None = None) -> int:
    # The engine has threads of its own, and its matrices are small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = parse(sys.argv[1:] if argv is None else list(argv))
    try:
        status: int = _load(f"gibbs_gui.cli.{options.command}").main(options)
    except InputError as error:
        complain(error)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
