"""Getting the kernel for a source: from memory, from the cache, or from the compiler process."""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from gibbs_core.compile import cache
from gibbs_core.compile.kernel import Kernel
from gibbs_core.compile.protocol import ASIDE
from gibbs_core.errors import Progress, unwatched

_MOST_LOADED = 64


class Compiler:
    """Child processes, kept between kernels so that numba's start-up and the runtime are paid for once.

    The second is for the updates that a large kernel sets aside.
    """

    def __init__(self) -> None:
        self.compilations = 0
        self._processes: dict[bool, subprocess.Popen[bytes]] = {}
        self._loaded: dict[str, Kernel] = {}
        self._lock = threading.Lock()
        atexit.register(self.close)

    def kernel(self, source: str, progress: Progress = unwatched) -> Kernel:
        kernel = self._loaded.get(source)
        if kernel is None:
            compiled = cache.load(source)
            if compiled is None:
                compiled = self._compile(source, progress)
                cache.save(source, *compiled)
            kernel = self._loaded[source] = Kernel(*compiled)
            for old in list(self._loaded)[:-_MOST_LOADED]:
                self._loaded.pop(old, None)
        return kernel

    def warm_up(self) -> None:
        """Start the first process ahead of need."""
        if self._lock.acquire(blocking=False):
            self._process(False, "--warm")
            self._lock.release()

    def close(self) -> None:
        processes, self._processes = self._processes, {}
        for process in processes.values():
            process.kill()
            process.wait()

    def _process(self, aside: bool, *options: str) -> subprocess.Popen[bytes]:
        process = self._processes.get(aside)
        if process is None or process.poll() is not None:
            process = self._processes[aside] = subprocess.Popen(
                [sys.executable, "-P", "-m", "gibbs_core.compile.compiler", *options],  # -P: never the user's folder
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"NUMBA_DISABLE_JIT": "0", "PYTHONPATH": str(Path(__file__).parents[2])},
                start_new_session=True,  # Ctrl+C is for the parent to handle
            )
        return process

    def _compile(self, source: str, progress: Progress) -> tuple[list[bytes], list[str]]:
        while not self._lock.acquire(timeout=0.02):
            progress(None)
        parts = (False, True) if f"\n{ASIDE} = " in source else (False,)
        with ThreadPoolExecutor(len(parts)) as pool:
            try:
                exchanges = [pool.submit(_exchange, self._process(aside), (source, aside)) for aside in parts]
                while wait(exchanges, timeout=0.02).not_done:
                    progress(None)
                answers = [exchange.result() for exchange in exchanges]
            except BaseException:
                self.close()
                raise
            finally:
                self._lock.release()
        for answer in answers:
            if isinstance(answer, str):
                raise RuntimeError(f"The sampler did not compile.\n{answer}")
        self.compilations += 1
        return [code for code, _ in answers], [name for _, needed in answers for name in needed]


def _exchange(process: Any, request: tuple[str, bool]) -> Any:
    try:
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)
    except (OSError, EOFError):
        return "The compiler's process ended unexpectedly."


COMPILER = Compiler()
