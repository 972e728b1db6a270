"""Summing unbounded counts out, and drawing them back. `derive.abundance` says what the arrays hold.

After the ratio r of term k + 1 to term k, none is above r (k + 1)/k. So what is left of a series is less than a
geometric one, and each is summed until that is below rounding. At a[plan] are the fields below.
"""

import math

import numpy as np

from gibbs_core.compile.runtime.elimination import combine, transposed, uniform_at
from gibbs_core.compile.runtime.maths import log_rising, plus, select, times
from gibbs_core.compile.runtime.native import Integers, Reals, independent, inline, native, shifted
from gibbs_core.compile.runtime.simd import simd_exp, simd_log

(
    KINDS,  # how many there are of each
    ROWS,
    DRAWS,
    DISPERSED,  # whether any h is not 0
    LOGS_AT,  # in `a`, from `plan`
    STARTS_AT,
    DRAWS_AT,
    COPIES_AT,  # in `p`, from `numbers`
    LEAST_AT,
    SEEN_AT,
    RATIOS_AT,
) = range(FIELDS := 11)
# Vectors with a number for each kind. The first two are among the logs, and are replaced by the slopes in them.
_LOG_X, _SLOPE, _JOINT, _X, _H, _TERM, _TERM_SLOPE, _TOTAL, _MOMENT, _UNFINISHED = range(VECTORS := 10)

_ROUNDING = 1e-16
# Past these a sum is refused. That only keeps this move away: the nodes' own updates still go there.
_MOST_MISSED, _SLOWEST_DECAY = 1e5, 0.999


@native
def sum_counts(s: Reals, p: Reals, a: Integers, plan: int, numbers: int, values: Reals, work: int) -> float:
    n, v, copies = a[plan + KINDS], shifted(s, work), shifted(p, numbers + a[plan + COPIES_AT])
    combine(p, a, plan + a[plan + LOGS_AT], numbers, values, v)
    x, h, slope, total = shifted(v, _X * n), shifted(v, _H * n), shifted(v, _SLOPE * n), shifted(v, _TOTAL * n)
    moment, unfinished = shifted(v, _MOMENT * n), shifted(v, _UNFINISHED * n)
    for i in independent(0, n):
        x[i], h[i], slope[i], total[i], moment[i], unfinished[i] = simd_exp(v[i]), slope[i], 0.0, 1.0, 0.0, 1.0
        v[_TERM * n + i], v[_TERM_SLOPE * n + i] = 1.0, 0.0
    for k in range(0, a[plan + ROWS], 4):  # side by side, for as long as that is quicker than each by itself
        ratios = shifted(p, numbers + a[plan + RATIOS_AT] + k * n)
        left = _four_more(v, ratios, n, k, True) if a[plan + DISPERSED] else _four_more(v, ratios, n, k, False)
        if 200.0 * left <= n:
            break
    result, v[_JOINT * n] = v[_JOINT * n], 1.0
    for i in independent(0, n):
        unfinished[i], share = select(total[i] < 1e250, unfinished[i], 1.0), copies[i] / total[i]
        result = plus(result, select(unfinished[i] == 0.0, copies[i] * simd_log(total[i]), 0.0))
        v[i], slope[i] = share * moment[i], share * slope[i]
    for i in range(n):
        if unfinished[i]:
            if not (0.0 <= x[i] * h[i] < _SLOWEST_DECAY and x[i] < _MOST_MISSED * (1.0 - x[i] * h[i])):
                return -math.inf
            total[i], mean, mean_slope, peak = _from_the_mode(p, a, plan, numbers, i, x[i], h[i], math.inf)
            result += copies[i] * (peak + math.log(total[i]))
            v[i], slope[i] = copies[i] * mean, copies[i] * mean_slope
    return result if abs(result) < math.inf else -math.inf


@inline
def _four_more(v: Reals, ratios: Reals, n: int, first: int, dispersed: bool) -> float:
    """Returns how many series are unfinished."""
    left, leeway = 0.0, (first + 4.0) / (first + 3.0)
    for i in independent(0, n):
        term, slope, added, moment, slopes, ratio = v[_TERM * n + i], v[_TERM_SLOPE * n + i], 0.0, 0.0, 0.0, 0.0
        for j in (0, 1, 2, 3):
            ratio, k = v[_X * n + i] * ratios[j * n + i], float(first + j)
            if dispersed:
                growth = 1.0 + k * v[_H * n + i]
                slope, ratio = ratio * (slope * growth + term * k), ratio * growth
                slopes += slope
            term *= ratio
            added, moment = added + term, moment + (k + 1.0) * term
        total, bound = v[_TOTAL * n + i] + added, ratio * leeway
        unfinished = select(term * bound < _ROUNDING * total * (1.0 - bound), 0.0, 1.0)
        v[_TOTAL * n + i], v[_TERM * n + i], v[_UNFINISHED * n + i] = (
            total,
            select(term < 1e-200, 0.0, term),
            unfinished,
        )
        v[_MOMENT * n + i] += moment
        if dispersed:
            v[_TERM_SLOPE * n + i], v[_SLOPE * n + i] = select(term < 1e-200, 0.0, slope), v[_SLOPE * n + i] + slopes
        left = plus(left, unfinished)
    return left


@native
def expected_abundance(s: Reals, p: Reals, a: Integers, plan: int, numbers: int, seeds: Reals, work: int) -> None:
    transposed(p, a, plan + a[plan + LOGS_AT], numbers, shifted(s, work), seeds)


@inline
def _ratio(site: tuple[Reals, int, float, float, float], k: float) -> float:
    """Of term k + 1 to term k."""
    seen, samples, least, x, h = site
    count = least + k + 1.0
    ratio = x * (1.0 + k * h) / count
    for j in range(samples):
        ratio *= count / (count - seen[j])
    return ratio


@native
def _from_the_mode(
    p: Reals, a: Integers, plan: int, numbers: int, i: int, x: float, h: float, enough: float
) -> tuple[float, float, float, float]:
    """The sum over its largest term, the mean of k, the slope of its log in h, and the log of that term.

    If the sum passes `enough`, the k at which it does so takes the place of the mean.
    """
    start, least = a[plan + a[plan + STARTS_AT] + i], p[numbers + a[plan + LEAST_AT] + i]
    seen, samples = shifted(p, numbers + a[plan + SEEN_AT] + start), a[plan + a[plan + STARTS_AT] + i + 1] - start
    site, mode, beyond = (seen, samples, least, x, h), 0.0, 1.0
    for _ in range(50):
        if not _ratio(site, beyond - 1.0) > 1.0:
            break
        mode, beyond = beyond, 2.0 * beyond
    while beyond - mode > 1.0:
        middle = np.floor((mode + beyond) / 2.0)
        mode, beyond = (middle, beyond) if _ratio(site, middle - 1.0) > 1.0 else (mode, middle)
    total, moment, slopes = 1.0, mode, 0.0
    for side in (1.0, -1.0):
        k, term, slope = mode, 1.0, 0.0
        while total <= enough and k + side >= 0.0:
            lower = min(k, k + side)
            ratio = _ratio(site, lower) if side > 0.0 else 1.0 / _ratio(site, lower)
            k, term, slope = k + side, term * ratio, slope + side * lower / (1.0 + lower * h)
            total, moment, slopes = total + term, moment + term * k, slopes + term * slope
            bound = ratio * (lower + 1.0) / lower
            if lower > 0.0 and not term * bound > _ROUNDING * total * (1.0 - bound):
                break
        if total > enough:
            return total, k, 0.0, 0.0
    peak, slope = (samples - 1) * log_rising(least + 1.0, mode) + times(mode, math.log(x)), slopes / total
    for j in range(samples):
        peak -= log_rising(least - seen[j] + 1.0, mode)
    for j in range(int(mode) if h > 0.0 else 0):
        peak, slope = peak + math.log1p(j * h), slope + j / (1.0 + j * h)
    return total, moment / total if enough == math.inf else mode, slope, peak


@native
def draw_counts(s: Reals, p: Reals, a: Integers, plan: int, numbers: int, work: int, seed: int) -> None:
    """After `sum_counts`, each by inversion."""
    n, v, ratios = a[plan + KINDS], shifted(s, work), shifted(p, numbers + a[plan + RATIOS_AT])
    for node in range(a[plan + DRAWS]):
        address, i = a[plan + a[plan + DRAWS_AT] + 2 * node], a[plan + a[plan + DRAWS_AT] + 2 * node + 1]
        x, h, enough = v[_X * n + i], v[_H * n + i], uniform_at(seed, node) * v[_TOTAL * n + i]
        k, term, total = 0.0, 1.0, 1.0
        if v[_UNFINISHED * n + i]:
            k = _from_the_mode(p, a, plan, numbers, i, x, h, enough)[1]
        else:
            while total <= enough and k < a[plan + ROWS]:
                term *= x * ratios[int(k) * n + i] * (1.0 + k * h)
                total, k = total + term, k + 1.0
        s[address] = p[numbers + a[plan + LEAST_AT] + i] + k
