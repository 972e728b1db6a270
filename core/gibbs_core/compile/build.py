"""Getting the kernel for a source: from memory, from the cache, or by compiling it on a thread of its own."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from gibbs_core.compile import cache
from gibbs_core.compile.lowering.units import entry_of, is_generated, units_for, units_of
from gibbs_core.compile.protocol import LONG_SOURCE, length_of
from gibbs_core.errors import Cancelled, Progress, unwatched

if TYPE_CHECKING:
    from gibbs_core.compile.kernel import Kernel

_MOST_LOADED, _MOST_THREADS = 32, 4
_MANY_SWEEPS = 6000  # on quick code they would lose more time than optimising takes
_BUSY = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit LLVM, or an import, halfway through
    os.register_at_fork(before=_BUSY.acquire, after_in_parent=_BUSY.release, after_in_child=_BUSY.release)


class _Order:
    """What a caller shares with the thread that builds its kernel."""

    def __init__(self, source: str, sweeps: int = 0) -> None:
        self.source, self.sweeps, self.abandoned = source, sweeps, False
        self.lowered = Future[Any]()  # what is left then needs no interpreter lock

    def checkpoint(self) -> None:
        if self.abandoned:
            raise Cancelled


class Compiler:
    """Safe to share between threads. `compilations` counts the kernels that were not wholly in the cache."""

    def __init__(self) -> None:
        self.compilations = 0
        self._loaded: dict[str, Kernel] = {}
        self._cold = False  # some of the runtime was not in the cache

    def kernel(
        self, source: str, progress: Progress = unwatched, sweeps: int = 0, meanwhile: Callable[[], object] = bool
    ) -> Kernel:
        """If `progress` raises, this returns at once, and each thread stops after the unit that it is on.

        `sweeps` are those of all chains that must be made before anything is shown. `meanwhile` is called, on this
        thread, while LLVM works. It is not called for a kernel that is in memory.
        """
        if kernel := self._loaded.get(source):
            return kernel
        order, pool = _Order(source, sweeps), ThreadPoolExecutor(1, "compile")
        try:
            progress(None)
            future = pool.submit(self._build, order)
            while not wait([future, order.lowered], 0.02, FIRST_COMPLETED).done:
                progress(None)
            if order.lowered.done():
                meanwhile()
            while wait([future], 0.02).not_done:
                progress(None)
        finally:
            order.abandoned = True
            pool.shutdown(wait=False)
        return future.result()

    def warm_up(self) -> None:
        """Load LLVM ahead of need."""
        order = _Order("def run(s, p, a, rng, words, job, out, log): return 0")
        threading.Thread(target=self._build, args=(order,)).start()

    def stock(self, natives: Sequence[Callable[..., Any]]) -> None:
        """If the cache has proved to be new, compile these for later models, while the caller goes on with its own."""
        if self._cold:
            self._cold = False
            threading.Thread(target=_stock, args=(natives,), name="stock").start()

    def _build(self, order: _Order) -> Kernel:
        source = order.source
        with _BUSY:
            if source not in self._loaded:
                self._loaded[source] = self._new(order)
                for old in list(self._loaded)[:-_MOST_LOADED]:
                    del self._loaded[old]
            return self._loaded[source]

    def _new(self, order: _Order) -> Kernel:
        from gibbs_core.compile import machine  # LLVM is slow to load
        from gibbs_core.compile.kernel import Kernel, QuickKernel

        entry = entry_of(source := order.source, order.checkpoint)
        units = units_of(entry)
        kernel = Kernel(sha256("".join([machine.fingerprint(), *units]).encode()).hexdigest())
        found = [cache.load(_key(unit)) or b"" for unit in units]
        # Only where no sum may be reordered do quick and optimised code give the same draws, to the last bit.
        quick = length_of(source) > LONG_SOURCE and not any("reassoc" in unit for unit in filter(is_generated, units))
        if quick := quick and order.sweeps < _MANY_SWEEPS and not all(found):
            kernel = QuickKernel(kernel.digest, partial(_optimise, units, found))
            units = units_of(entry, inlining=False)
            found = [cache.load(_key(unit, is_generated(unit))) or b"" for unit in units]

        def code_of(k: int) -> bytes:
            order.checkpoint()
            return _compiled(units[k], quick and is_generated(units[k]))

        missing = sorted((k for k, code in enumerate(found) if not code), key=lambda k: -len(units[k]))
        order.lowered.set_result(None)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS), "compile") as pool:
            made = dict(zip(missing, pool.map(code_of, missing), strict=True))
        objects = [made.get(k, code) for k, code in enumerate(found)]
        if not all(found):
            self.compilations += 1
            self._cold |= not all(is_generated(units[k]) for k in missing)
            cache.prune()
        kernel.load(units, objects)
        return kernel


def _key(unit: str, quick: bool = False) -> str:
    from gibbs_core.compile import machine

    return f"{machine.fingerprint()} {quick} {unit}"


def _compiled(unit: str, quick: bool = False) -> bytes:
    from gibbs_core.compile import machine

    with machine.spare_machine(quick) as own:
        code = machine.machine_code(unit, own, quick)
    cache.save(_key(unit, quick), code)
    return code


def _stock(natives: Sequence[Callable[..., Any]]) -> None:
    if not cache.is_writable():
        return
    with _BUSY:
        units = dict.fromkeys(unit for native in natives for unit in units_for(native))
    for unit in (unit for unit in units if not cache.load(_key(unit))):
        with _giving_way():
            _compiled(unit)


def _giving_way() -> threading.Lock:
    time.sleep(0.001)  # a model that is waiting to be compiled goes first
    return _BUSY


def _optimise(units: list[str], objects: list[bytes], kernel: Kernel) -> bool:
    with _giving_way():
        if all(objects):
            kernel.load(units, objects)
            return True
        k = objects.index(b"")
        objects[k] = cache.load(_key(units[k])) or _compiled(units[k])
        return False


COMPILER = Compiler()
