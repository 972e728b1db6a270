"""Summing Poisson counts out, and drawing them back. `derive.abundance` says what the arrays hold.

The ratio of one term to the last only falls, so what is left of a series is less than a geometric one. Each is summed
until that is below rounding. At a[plan] are the fields below.
"""

import math

import numpy as np

from gibbs_core.compile.runtime.elimination import combine, transposed, uniform_at
from gibbs_core.compile.runtime.maths import plus, select
from gibbs_core.compile.runtime.native import Integers, Reals, Word, independent, inline, native, shifted
from gibbs_core.compile.runtime.simd import simd_exp, simd_log

(
    KINDS,  # how many there are of each
    ROWS,
    DRAWS,
    LOGS_AT,  # in `a`, from `plan`
    STARTS_AT,
    DRAWS_AT,
    COPIES_AT,  # in `p`, from `numbers`
    LEAST_AT,
    SEEN_AT,
    RATIOS_AT,
) = range(FIELDS := 10)
_LOGS, _X, _TERM, _TOTAL, _MOMENT, _REST = range(VECTORS := 6)

_ROUNDING = 1e-16
_MOST_MISSED = 1e6  # Past this the sum is refused. That only keeps this move away: the counts' own updates go there


@native
def sum_counts(s: Reals, p: Reals, a: Integers, plan: int, numbers: int, values: Reals, work: int) -> float:
    """It leaves the slopes in the logs where the logs were."""
    n, logs = a[plan + KINDS], shifted(s, work)
    x, term = shifted(logs, _X * (n + 1)), shifted(logs, _TERM * (n + 1))
    total, moment = shifted(logs, _TOTAL * (n + 1)), shifted(logs, _MOMENT * (n + 1))
    rest, copies = shifted(logs, _REST * (n + 1)), shifted(p, numbers + a[plan + COPIES_AT])
    combine(p, a, plan + a[plan + LOGS_AT], numbers, values, logs)
    for i in independent(0, n):
        x[i], term[i], total[i], moment[i], rest[i] = simd_exp(logs[i]), 1.0, 1.0, 0.0, 1.0
    for k in range(0, a[plan + ROWS], 4):  # side by side, for as long as that is quicker than each by itself
        ratios, unfinished = shifted(p, numbers + a[plan + RATIOS_AT] + k * n), 0.0
        for i in independent(0, n):
            first = term[i] * (x[i] * ratios[i])
            second = first * (x[i] * ratios[n + i])
            third, ratio = second * (x[i] * ratios[2 * n + i]), x[i] * ratios[3 * n + i]
            last = third * ratio
            added = first + second + third + last
            total[i] += added
            moment[i] += k * added + first + 2.0 * second + 3.0 * third + 4.0 * last
            rest[i] = select(last * ratio < _ROUNDING * total[i] * (1.0 - ratio), 0.0, 1.0)
            term[i], unfinished = select(last < 1e-200, 0.0, last), plus(unfinished, rest[i])
        if 200.0 * unfinished <= n:
            break
    result = logs[n]
    for i in independent(0, n):
        rest[i] = select(total[i] < 1e250, rest[i], 1.0)
        result = plus(result, select(rest[i] == 0.0, copies[i] * simd_log(total[i]), 0.0))
        logs[i] = copies[i] * moment[i] / total[i]
    for i in range(n):
        if rest[i]:
            if not x[i] < _MOST_MISSED:
                return -math.inf
            total[i], mean, peak = _from_the_mode(p, a, plan, numbers, i, x[i], math.inf)
            result, logs[i] = result + copies[i] * (peak + math.log(total[i])), copies[i] * mean
    logs[n] = 1.0
    return result if abs(result) < math.inf else -math.inf


@native
def expected_abundance(s: Reals, p: Reals, a: Integers, plan: int, numbers: int, seeds: Reals, work: int) -> None:
    transposed(p, a, plan + a[plan + LOGS_AT], numbers, shifted(s, work), seeds)


@inline
def _growth(seen: Reals, samples: int, count: float) -> float:
    """From count - 1 to count, over x."""
    ratio = 1.0 / count
    for j in range(samples):
        ratio *= count / (count - seen[j])
    return ratio


@native
def _from_the_mode(
    p: Reals, a: Integers, plan: int, numbers: int, i: int, x: float, enough: float
) -> tuple[float, float, float]:
    """The sum over the largest term, the mean count above the least, and the log of that term.

    If the sum passes `enough`, the count at which it does so takes the place of the mean.
    """
    start, least = a[plan + a[plan + STARTS_AT] + i], p[numbers + a[plan + LEAST_AT] + i]
    seen, samples = shifted(p, numbers + a[plan + SEEN_AT] + start), a[plan + a[plan + STARTS_AT] + i + 1] - start
    mode, beyond = least, least + 1.0
    for _ in range(60):
        if not x * _growth(seen, samples, beyond) > 1.0:
            break
        mode, beyond = beyond, 2.0 * beyond
    for _ in range(60):
        middle = np.floor((mode + beyond) / 2.0)
        if middle == mode:
            break
        mode, beyond = (middle, beyond) if x * _growth(seen, samples, middle) > 1.0 else (mode, middle)
    total, moment = 1.0, mode - least
    for side in (1.0, -1.0):
        count, term = mode, 1.0
        while total <= enough and count + side >= least:
            ratio = x * _growth(seen, samples, count + 1.0) if side > 0.0 else 1.0 / (x * _growth(seen, samples, count))
            count, term = count + side, term * ratio
            total, moment = total + term, moment + term * (count - least)
            if not term * ratio > _ROUNDING * total * (1.0 - ratio):
                break
        if total > enough:
            return total, count - least, 0.0
    peak = (samples - 1) * (math.lgamma(mode + 1.0) - math.lgamma(least + 1.0))
    for j in range(samples):
        peak -= math.lgamma(mode - seen[j] + 1.0) - math.lgamma(least - seen[j] + 1.0)
    peak += (mode - least) * math.log(x) if mode > least else 0.0
    return total, moment / total if enough == math.inf else mode - least, peak


@native
def draw_counts(s: Reals, p: Reals, a: Integers, plan: int, numbers: int, work: int, seed: Word) -> None:
    """After `sum_counts`, each by inversion."""
    n = a[plan + KINDS]
    for node in range(a[plan + DRAWS]):
        address, i = a[plan + a[plan + DRAWS_AT] + 2 * node], a[plan + a[plan + DRAWS_AT] + 2 * node + 1]
        x, enough = s[work + _X * (n + 1) + i], uniform_at(seed, node) * s[work + _TOTAL * (n + 1) + i]
        more, term, total = 0.0, 1.0, 1.0
        if s[work + _REST * (n + 1) + i]:
            _, more, _ = _from_the_mode(p, a, plan, numbers, i, x, enough)
        else:
            while total <= enough and more < a[plan + ROWS]:
                term *= x * p[numbers + a[plan + RATIOS_AT] + int(more) * n + i]
                total, more = total + term, more + 1.0
        s[address] = p[numbers + a[plan + LEAST_AT] + i] + more
