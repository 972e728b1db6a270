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

from core.compile import cache
from core.compile.kernel import Kernel
from core.errors import Progress, unwatched

_MOST_LOADED = 64


class Compiler:
    """One child process, kept between kernels so that numba's start-up and the runtime are paid for once."""

    def __init__(self) -> None:
        self.compilations = 0
        self._process: subprocess.Popen[bytes] | None = None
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
        """Start the process ahead of need."""
        if self._lock.acquire(blocking=False):
            self._start("--warm")
            self._lock.release()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()

    def _start(self, *options: str) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            settings = {
                "NUMBA_DISABLE_JIT": "0",
                "PYTHONPATH": str(Path(__file__).parents[2]),
            }
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "core.compile.compiler",
                    *options,
                ],  # -P: never the user's folder
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | settings,
                start_new_session=True,  # Ctrl+C is for the parent to handle
            )
        return self._process

    def _compile(self, source: str, progress: Progress) -> tuple[bytes, list[str]]:
        while not self._lock.acquire(timeout=0.02):
            progress(None)
        with ThreadPoolExecutor(1) as pool:
            try:
                exchange = pool.submit(_exchange, self._start(), source)
                while not wait([exchange], timeout=0.02).done:
                    progress(None)
                answer = exchange.result()
            except BaseException:
                self.close()
                raise
            finally:
                self._lock.release()
        if isinstance(answer, str):
            raise RuntimeError(f"The sampler did not compile.\n{answer}")
        self.compilations += 1
        return answer


def _exchange(process: Any, source: str) -> Any:
    try:
        pickle.dump(source, process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)
    except (OSError, EOFError):
        return "The compiler's process ended unexpectedly."


COMPILER = Compiler()
