"""One state, and the calls into a kernel that move it."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile import protocol as at
from gibbs_core.compile.build import COMPILER
from gibbs_core.compile.kernel import Kernel
from gibbs_core.errors import Progress, unwatched
from gibbs_core.run.failures import failure
from gibbs_core.run.settings import Settings
from gibbs_core.target.target import Target
from gibbs_core.updates.metropolis import STEP_SIZE
from gibbs_core.updates.plan import Plan, Program, write_program
from gibbs_core.updates.schemes import plan_for

_PADDING = 32
_SFC64 = np.random.SFC64(0)


@dataclass(frozen=True, eq=False)
class Sampler:
    """A compiled sweep. It serves the model at any parameter values."""

    program: Program
    kernel: Kernel

    @classmethod
    def of(
        cls,
        target: Target,
        scheme: str | Plan = "systematic",
        progress: Progress = unwatched,
        sweeps: int = 0,
        meanwhile: Callable[[], object] = bool,
    ) -> Sampler:
        """`sweeps` and `meanwhile` are as in `Compiler.kernel`."""
        program = write_program(target.model, scheme if isinstance(scheme, Plan) else plan_for(scheme, target))
        return cls(program, COMPILER.kernel(program.source, progress, sweeps, meanwhile))

    @property
    def updates(self) -> int:
        """In one sweep."""
        return self.program.plan.steps

    def constants(self, target: Target, settings: Settings) -> tuple[Array, Array]:
        return self.program.constants.bind({**target.values, STEP_SIZE: settings.step_size or 0.0})

    def steps_of(self, variable: int) -> Array:
        """The steps of a sweep that move a recorded variable."""
        steps, addresses = self.program.plan.moves
        return steps[addresses == self.program.recorded[variable]]


def key_of(seed: int, chain: int) -> Array:
    return np.random.SeedSequence(seed, spawn_key=(chain,)).generate_state(3, np.uint64).view(np.int64)


def _apart(size: int) -> Array:
    """Zeros that share no cache line with anything else, so that chains on different cores do not slow each other."""
    return np.zeros(size + 2 * _PADDING)[_PADDING:-_PADDING]


class Walker:
    """Not to be shared between threads."""

    def __init__(self, sampler: Sampler, target: Target, constants: tuple[Array, Array]) -> None:
        program = sampler.program
        self.sampler, self.target = sampler, target
        self.s = _apart(program.cells + 1 + program.tuning + program.scratch)
        self.state, self.tuning = self.s[: program.cells], self.s[program.cells + 1 :][: program.tuning]
        self.job = _apart(at.JOB_SIZE).view(np.int64)
        self.job[[at.UPDATES, at.SHUFFLED]] = sampler.updates, program.plan.shuffled
        self.job[[at.RECORDED, at.PROPOSAL]] = len(program.recorded), program.cells
        # NumPy's `bitgen_t` is the address of a state and then four functions. This copy has a state of its own.
        stream, binomial, bit_generator = _apart(8), _apart(32), _apart(5).view(np.uint64)
        ctypes.memmove(bit_generator.ctypes.data, _SFC64.ctypes.bit_generator, bit_generator.nbytes)
        bit_generator[0] = stream.ctypes.data
        rng = np.array([bit_generator.ctypes.data, binomial.ctypes.data], np.uint64)
        arrays = (self.s, *constants, rng, stream, self.job)
        self._pointers = tuple(a.ctypes.data for a in arrays)
        self.divergences = stream.view(np.int64)[at.DIVERGENCES :][:2]
        self._owners = (arrays, bit_generator, binomial)
        self._still: Array | None = None

    @property
    def recorded(self) -> Array:
        return self.state[self.sampler.program.recorded]

    @property
    def sweep(self) -> int:
        return int(self.job[at.SWEEP])

    def still(self) -> Array:
        """A copy of the state that cannot be changed, so that all who ask before its next move can share it."""
        if self._still is None:
            self._still = self.state.copy()
            self._still.flags.writeable = False
        return self._still

    def place(self, key: Array, state: Array, sweep: int = 0, tuning: Array | float = 1.0) -> None:
        self.job[at.KEY_0 : at.KEY_2 + 1] = key
        self.job[at.SWEEP] = sweep
        self.state[:], self.tuning[:] = state, tuning
        self.skip(sweep * self.sampler.updates)

    def advance(self, last: int, out: Array, row: int, next_stored: int, thin: int) -> None:
        """Run to the end of sweep `last`. `out` is shaped (variable, row), and filled from `row` on."""
        if (last - next_stored) // thin >= out.shape[1] - row or out.strides[1] != 8:
            raise ValueError("The draws do not fit their array.")
        self.job[[at.NEXT_STORED, at.THIN, at.ROW, at.STRIDE]] = next_stored, thin, row, out.strides[0] // 8
        self._call(last * self.sampler.updates, out.ctypes.data, None)

    def skip(self, steps: int) -> None:
        """Run until `steps` updates have been made since the start. After part of a sweep, it must be placed anew."""
        self.job[at.NEXT_STORED] = -1
        self._call(steps, None, None)

    def trace(self, steps: int, watched: tuple[int, int]) -> Array:
        """As `skip`, giving a row for each update: which it was, its proposal, and the watched variables."""
        log = np.empty((max(steps - self.sweep * self.sampler.updates, 0), at.LOG_WIDTH))
        self.job[[at.NEXT_STORED, at.WATCH_0, at.WATCH_1]] = -1, *self.sampler.program.recorded[list(watched)]
        self._call(steps, None, log.ctypes.data)
        return log

    def _call(self, steps: int, out: int | None, log: int | None) -> None:
        updates, self._still = self.sampler.updates, None
        last = -(-steps // updates)
        self.job[[at.LAST_SWEEP, at.LAST_UPDATES, at.LOGGING]] = (
            last,
            steps - (last - 1) * updates,
            log is not None,
        )
        if status := self.sampler.kernel.run(*self._pointers, out, log):
            plan, step = self.sampler.program.plan, int(self.job[at.FAILED_STEP])
            raise failure(self.target, plan, status, step, self.sweep + 1, self.state.copy())
