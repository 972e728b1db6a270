"""Getting the kernel for a source: from memory, from the cache, or by compiling it on a thread of its own."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from gibbs_core.compile import cache
from gibbs_core.compile.lowering.units import lower
from gibbs_core.errors import Cancelled, Progress, unwatched

if TYPE_CHECKING:
    from gibbs_core.compile.kernel import Kernel

_MOST_LOADED = 32
_BUSY = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit LLVM, or an import, halfway through
    os.register_at_fork(before=_BUSY.acquire, after_in_parent=_BUSY.release, after_in_child=_BUSY.release)


class Compiler:
    """Safe to share between threads. `compilations` counts the kernels that were not wholly in the cache."""

    def __init__(self) -> None:
        self.compilations = 0
        self._loaded: dict[str, Kernel] = {}

    def kernel(self, source: str, progress: Progress = unwatched) -> Kernel:
        """If `progress` raises, this returns at once, and the thread stops after the unit that it is on."""
        if kernel := self._loaded.get(source):
            return kernel
        abandoned, pool = threading.Event(), ThreadPoolExecutor(1, "compile")

        def checkpoint() -> None:
            if abandoned.is_set():
                raise Cancelled

        try:
            progress(None)
            future = pool.submit(self._build, source, checkpoint)
            while wait([future], timeout=0.02).not_done:
                progress(None)
        finally:
            abandoned.set()
            pool.shutdown(wait=False)
        return future.result()

    def warm_up(self) -> None:
        """Load LLVM ahead of need."""
        threading.Thread(target=self._build, args=("def run(s, p, a, rng, words, job, out, log): return 0",)).start()

    def _build(self, source: str, checkpoint: Callable[[], None] = lambda: None) -> Kernel:
        with _BUSY:
            from gibbs_core.compile import machine  # LLVM is slow to load
            from gibbs_core.compile.kernel import Kernel

            if source not in self._loaded:
                units, objects, compiled = lower(source, checkpoint), [], False
                with machine.target_machine() as target:
                    for unit in units:
                        checkpoint()
                        key = machine.fingerprint() + unit
                        if (code := cache.load(key)) is None:
                            code, compiled = machine.machine_code(unit, target), True
                            cache.save(key, code)
                        objects.append(code)
                if compiled:
                    self.compilations += 1
                    cache.prune()
                self._loaded[source] = Kernel(units, objects)
                for old in list(self._loaded)[:-_MOST_LOADED]:
                    del self._loaded[old]
            return self._loaded[source]


COMPILER = Compiler()
