"""The loop over sweeps, which is the same for every model."""

import numpy as np

from core.compile import protocol as at
from core.compile.runtime.native import Compiled, Pointer, native, numpy_uniform

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_30, _27, _31 = np.uint64(30), np.uint64(27), np.uint64(31)


@native
def sweeps(
    update: Compiled,
    s: Pointer,
    p: Pointer,
    a: Pointer,
    rng: Pointer,
    words: Pointer,
    job: Pointer,
    out: Pointer,
    log: Pointer,
) -> int:
    """The update numbered one past the last checks the state after a sweep.

    Each sweep seeds NumPy's SFC64 afresh from the chain's key and its own number, through the
    SplitMix64 hash. So any sweep can be replayed from the state before it, and a change of
    parameter meets the same random numbers in every sweep.
    """
    updates, logged = job[at.UPDATES], 0
    for sweep in range(job[at.SWEEP] + 1, job[at.LAST_SWEEP] + 1):
        for i in range(3):
            z = np.uint64(job[at.KEY_0 + i]) + np.uint64(sweep) * _GOLDEN
            z = (z ^ (z >> _30)) * _MIX_1
            z = (z ^ (z >> _27)) * _MIX_2
            words[i] = z ^ (z >> _31)
        words[3] = sweep
        count = job[at.LAST_UPDATES] if sweep == job[at.LAST_SWEEP] else updates
        for k in range(count):
            which = np.int64(numpy_uniform(rng[0]) * updates) if job[at.SHUFFLED] else k
            status = update(which, s, p, a, rng, sweep)
            if status:
                job[at.FAILED_UPDATE] = which
                return status
            if job[at.LOGGING]:
                log[logged] = which
                log[logged + 1] = s[job[at.PROPOSAL]]
                log[logged + 2] = s[job[at.WATCH_0]]
                log[logged + 3] = s[job[at.WATCH_1]]
                logged += at.LOG_WIDTH
        status = update(updates, s, p, a, rng, sweep)
        if status:
            return status
        if sweep == job[at.NEXT_STORED]:
            for i in range(job[at.RECORDED]):
                out[i * job[at.STRIDE] + job[at.ROW]] = s[a[i]]
            job[at.ROW] += 1
            job[at.NEXT_STORED] += job[at.THIN]
        job[at.SWEEP] = sweep
    return at.OK
