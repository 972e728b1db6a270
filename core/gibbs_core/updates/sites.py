"""Drawing a batch of a lattice's sites, none of which are neighbours. Every uniform has 53 bits."""

import math

from gibbs_core.compile.runtime.maths import select
from gibbs_core.compile.runtime.native import (
    Integers,
    Reals,
    Short,
    Shorts,
    Single,
    as_shorts,
    as_singles,
    as_words,
    independent,
    inline,
    instruction,
    interleaved,
    native,
)
from gibbs_core.compile.runtime.simd import simd_exp
from gibbs_core.compile.runtime.sweeps import split_mix

BATCH = 512  # sites, whose weights stay in the processor's nearest cache
CLOSE = 2.0**-16  # half is for a uniform's later bits, and half is more than the error of a rough chance
_MOST_SLACK = 0.001
_SERIES = tuple(Single(16.0**-k / math.factorial(k)) for k in range(4, -1, -1))


@instruction("call float @llvm.fmuladd.f32(float {0}, float {1}, float {2})")
def single_times_plus(a: Single, b: Single, c: Single) -> Single:
    return a * b + c


@instruction("call float @llvm.fabs.f32(float {0})")
def _magnitude(x: Single) -> Single:
    return abs(x)


@inline
def one_in(odds: Single) -> Single:
    """Roughly 1 + exp(odds), as the 16th power of a series. Its reciprocal is within 0.000005, and NaN gives NaN."""
    x, power = min(max(odds, Single(-14)), Single(14)), _SERIES[0]
    for coefficient in _SERIES[1:]:
        power = single_times_plus(power, x, coefficient)
    power *= power
    power *= power
    power *= power
    return single_times_plus(power, power, Single(1))


@inline
def _site_uniform(key: int, site: int) -> float:
    return int((split_mix(key, site) >> 11) | 1) * 2.0**-53


@native
def guess_spins(
    s: Reals, p: Reals, work: int, out: Shorts, values: int, key: int, first: int, count: int, slack: float
) -> bool:
    """From rough log odds, in the second row of `work`, and each uniform's first 16 bits, so four sites share a hash.

    Returns whether every draw is beyond doubt, given that no log odds is out by more than `slack`.
    """
    if not slack < _MOST_SLACK:
        return False
    one, other, lane = Short(p[values]), Short(p[values + 1]), first & 3
    rough, hashes, leading = as_singles(s, work + BATCH), as_words(s, work + 2 * BATCH), as_shorts(s, work + 2 * BATCH)
    for i in range((lane + count + 3) >> 2):
        hashes[i] = split_mix(key, (first >> 2) + i)
    margin, close = Single(CLOSE + slack / 2), False
    for i in range(count):
        middle = single_times_plus(Single(leading[lane + i]), Single(2.0**-16), Single(0.5 + 2.0**-17))
        total = one_in(rough[i])
        beyond = single_times_plus(middle, total, Single(-1))
        close |= not _magnitude(beyond) > margin * total
        out[first + i] = other if beyond < 0 else one
    return not close


@native
def draw_spins(s: Reals, p: Reals, work: int, out: Shorts, values: int, key: int, first: int, count: int) -> int:
    """From the true log odds of the first of two values. Returns how many sites can take neither."""
    rough, leading = as_singles(s, work + BATCH), as_shorts(s, work + 2 * BATCH)
    for i in independent(0, count):
        rough[i] = Single(s[work + i])
    if guess_spins(s, p, work, out, values, key, first, count, 0.0):
        return 0
    one, other, stuck = Short(p[values]), Short(p[values + 1]), 0
    for i in independent(0, count):
        odds, later = s[work + i], int((split_mix(key, -1 - first - i) >> 27) | 1)
        uniform = (((int(leading[(first & 3) + i]) + 32768) << 37) + later) * 2.0**-53
        stuck += int(odds != odds)
        out[first + i] = other if uniform * (1.0 + simd_exp(odds)) < 1.0 else one
    return stuck


@native
def draw_labels(
    labels: int, s: Reals, p: Reals, work: int, out: Shorts, values: int, key: int, first: int, count: int
) -> int:
    """The same from a row of log weights for each label, which has two spare rows after it."""
    top, total, stuck = work + labels * BATCH, work + (labels + 1) * BATCH, 0
    for i in independent(0, count):
        s[top + i], s[total + i] = -math.inf, 0.0
    for row in range(work, top, BATCH):
        for i in independent(0, count):
            s[top + i] = max(s[top + i], s[row + i])
    for row in range(work, top, BATCH):
        for i in interleaved(0, count):
            s[total + i] += select(s[row + i] > -math.inf, simd_exp(s[row + i] - s[top + i]), 0.0)
            s[row + i] = s[total + i]
    for i in independent(0, count):
        stuck += int(not abs(s[top + i]) < math.inf)
        s[total + i] *= _site_uniform(key, first + i)
        s[top + i] = p[values]
    for label in range(1, labels):
        value, below = p[values + label], work + (label - 1) * BATCH
        for i in independent(0, count):
            s[top + i] = select(s[below + i] <= s[total + i], value, s[top + i])
    for i in independent(0, count):
        out[first + i] = Short(s[top + i])
    return stuck


@native
def weave(s: Reals, drawn: Shorts, a: Integers, rows: int, count: int) -> None:
    """Each row in `a` says where in `s` it begins, where its even and its odd sites are, and how many pairs it has."""
    for row in range(rows, rows + 4 * count, 4):
        begin, even, odd = a[row], a[row + 1], a[row + 2]
        for i in range(a[row + 3]):
            s[begin + 2 * i], s[begin + 2 * i + 1] = float(drawn[even + i]), float(drawn[odd + i])
