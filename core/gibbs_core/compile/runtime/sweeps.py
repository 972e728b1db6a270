"""The loop over sweeps, which is the same for every model."""

from collections.abc import Callable

from gibbs_core.compile import protocol as at
from gibbs_core.compile.runtime.native import Integers, Reals, Word, Words, inline, native
from gibbs_core.compile.runtime.standard import standard_uniform

_GOLDEN = Word(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = Word(0xBF58476D1CE4E5B9), Word(0x94D049BB133111EB)


@inline
def split_mix(key: int, sweep: int) -> Word:
    z = Word(key) + Word(sweep) * _GOLDEN
    z = (z ^ (z >> 30)) * _MIX_1
    z = (z ^ (z >> 27)) * _MIX_2
    return z ^ (z >> 31)


@inline
def sweeps(
    update: Callable[[int, Reals, Reals, Integers, Words, int, int, int], int],
    whole_sweep: Callable[[Reals, Reals, Integers, Words, int], int],
    check: Callable[[Reals, Reals, Integers], int],
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    words: Words,
    job: Integers,
    out: Reals,
    log: Reals,
) -> int:
    """`check` brings the derived nodes up to date and looks the state over, at first and after each sweep.
    `whole_sweep` returns -1 if the kernel has none, and otherwise a status plus STATUSES times the step that failed.

    Each sweep seeds NumPy's SFC64 afresh from the chain's key and its own number, through the
    SplitMix64 hash. So any sweep can be replayed from the state before it, and a change of
    parameter meets the same random numbers in every sweep.
    """
    updates, recorded, shuffled, logging = job[at.UPDATES], job[at.RECORDED], job[at.SHUFFLED], job[at.LOGGING]
    sweep, last_sweep, stride, logged = job[at.SWEEP], job[at.LAST_SWEEP], job[at.STRIDE], 0
    while True:
        status = check(s, p, a)
        if status:
            return status
        if sweep == job[at.NEXT_STORED]:
            row = job[at.ROW]
            for i in range(recorded):
                out[i * stride + row] = s[a[i]]
            job[at.ROW] = row + 1
            job[at.NEXT_STORED] += job[at.THIN]
        job[at.SWEEP] = sweep
        if sweep >= last_sweep:
            return at.OK
        sweep += 1
        words[0], words[1] = split_mix(job[at.KEY_0], sweep), split_mix(job[at.KEY_1], sweep)
        words[2], words[3] = split_mix(job[at.KEY_2], sweep), Word(sweep)
        words[at.ENDING] = Word(int(sweep + 1 >= last_sweep))
        count, done, stage = job[at.LAST_UPDATES] if sweep == last_sweep else updates, 0, recorded
        if count == updates and not shuffled | logging:
            status = whole_sweep(s, p, a, rng, sweep)
            if status > 0:
                job[at.FAILED_STEP] = status // at.STATUSES
                return status % at.STATUSES
            done = 0 if status else count
        while done < count:
            step = done
            if shuffled:
                step, stage = int(standard_uniform(rng) * shuffled) if done < shuffled else done, recorded
            while step >= a[stage + 3] + a[stage + 2] - a[stage + 1]:
                stage += 4
            first = a[stage + 1] + step - a[stage + 3]
            last = first + 1 if shuffled | logging else min(a[stage + 2], first + count - done)
            status = update(a[stage], s, p, a, rng, sweep, first, last)
            if status:
                job[at.FAILED_STEP] = step
                return status
            done += last - first
            if logging:
                log[logged] = step
                log[logged + 1] = s[job[at.PROPOSAL]]
                log[logged + 2] = s[job[at.WATCH_0]]
                log[logged + 3] = s[job[at.WATCH_1]]
                logged += at.LOG_WIDTH


@native
def shared_sweeps(
    update: Callable[[int, Reals, Reals, Integers, Words, int, int, int], int],
    whole_sweep: Callable[[Reals, Reals, Integers, Words, int], int],
    check: Callable[[Reals, Reals, Integers], int],
    s: Reals,
    p: Reals,
    a: Integers,
    rng: Words,
    words: Words,
    job: Integers,
    out: Reals,
    log: Reals,
) -> int:
    """The same, compiled once for all models whose sweeps take much longer than a call."""
    return sweeps(update, whole_sweep, check, s, p, a, rng, words, job, out, log)
