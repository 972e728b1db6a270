"""Summing discrete nodes out, and drawing them back. `derive.elimination` says what the arrays hold.

At a[plan] are the fields below. `work` is where scratch space begins.
"""

import math

from gibbs_core.compile.runtime.maths import plus, select
from gibbs_core.compile.runtime.native import (
    Integers,
    Reals,
    Words,
    briefly,
    independent,
    inline,
    native,
    shifted,
)
from gibbs_core.compile.runtime.simd import simd_exp, simd_log
from gibbs_core.compile.runtime.standard import standard_uniform
from gibbs_core.compile.runtime.sweeps import split_mix

(
    ENTRIES,  # how many there are of each
    TABLES,
    BUCKETS,
    MESSAGES,
    DRAWS,
    DRAW_WIDTH,
    LOGS_AT,  # in `a`, from `plan`
    TABLES_AT,
    BUCKETS_AT,
    OPERANDS_AT,
    DRAWS_AT,
    COPIES_AT,  # in `p`, from `numbers`
    PLAIN_AT,  # from `work`, where the values' logs are
    SUMS_AT,
    PRODUCTS_AT,
    SCALES_AT,
    SPARE_AT,  # for the variables that have no cell, whose addresses are negative
) = range(FIELDS := 17)

# No value is above 1. So whatever underflows in a sum that is not small is far below that sum's rounding.
_LEAST, _SMALL = 1e-280, 1e-200


@native
def combine(p: Reals, a: Integers, at: int, numbers: int, values: Reals, logs: Reals) -> None:
    """Some `Logs`, from the values of their terms. `emit.summing` lays them out at a[at] and p[numbers]."""
    entries, starts, links = a[at], at + 3, at + 4 + a[at]
    for i in range(entries):
        total = p[numbers + i]
        for j in briefly(a[starts + i], a[starts + i + 1]):
            total += p[numbers + entries + j] * values[a[links + j]]
        logs[i] = total


@native
def transposed(p: Reals, a: Integers, at: int, numbers: int, slopes: Reals, seeds: Reals) -> None:
    """From the slopes in the logs, adds to those in their terms. The links come again, this time by term."""
    terms, places, weights = a[at + 2], at + 4 + a[at] + a[at + 1], numbers + a[at] + a[at + 1]
    starts, links = places + terms, places + 2 * terms + 1
    for i in range(terms):
        total = seeds[a[places + i]]
        for j in briefly(a[starts + i], a[starts + i + 1]):
            total += p[weights + j] * slopes[a[links + j]]
        seeds[a[places + i]] = total


@inline
def uniform_at(seed: int, number: int) -> float:
    """A draw that takes only its seed from the chain's stream can be left out with no other effect."""
    return int(split_mix(seed, number) >> 11) * 2.0**-53


@native
def new_seed(rng: Words) -> int:
    return int(standard_uniform(rng) * 2.0**53)


@native
def sum_out(s: Reals, p: Reals, a: Integers, plan: int, numbers: int, values: Reals, work: int) -> float:
    """The log of the sum over all states."""
    entries, tables, plain = a[plan + ENTRIES], a[plan + TABLES], work + a[plan + PLAIN_AT]
    combine(p, a, plan + a[plan + LOGS_AT], numbers, values, shifted(s, work))
    copies, starts, total = numbers + a[plan + COPIES_AT], plan + a[plan + TABLES_AT], 0.0
    for table in range(tables):
        top = -math.inf
        for i in briefly(work + a[starts + table], work + a[starts + table + 1]):
            s[i] = select(s[i] < math.inf, s[i], -math.inf)
            top = select(s[i] > top, s[i], top)
        for i in briefly(work + a[starts + table], work + a[starts + table + 1]):
            s[i] -= top
        total += p[copies + table] * top
    if not total > -math.inf:
        return -math.inf
    for i in independent(0, entries):
        log = s[work + i]
        s[plain + i] = select(log > -math.inf, simd_exp(log) + _LEAST, 0.0)
    scales = work + a[plan + SCALES_AT]
    if _pass_messages(s, a, plan, work):
        for b in independent(0, a[plan + BUCKETS]):
            s[scales + b] = simd_log(s[scales + b])
    else:
        _pass_logs(s, a, plan, work)
    for b in independent(0, a[plan + BUCKETS]):
        total = plus(total, p[copies + tables + b] * s[scales + b])
    return total if total > -math.inf else -math.inf


@native
def _pass_messages(s: Reals, a: Integers, plan: int, work: int) -> bool:
    """Each message is scaled so that its largest value is 1. False if underflow may have mattered."""
    plain, sums, at = work + a[plan + PLAIN_AT], work + a[plan + SUMS_AT], work + a[plan + PRODUCTS_AT]
    message, operand, bucket = plain + a[plan + ENTRIES], plan + a[plan + OPERANDS_AT], plan + a[plan + BUCKETS_AT]
    scales = work + a[plan + SCALES_AT]
    for b in range(a[plan + BUCKETS]):
        states, length, count, top = a[bucket + 3 * b], a[bucket + 3 * b + 1], a[bucket + 3 * b + 2], 0.0
        for m in briefly(0, length):
            total = 0.0
            for _ in briefly(0, states):
                product = _product(s, a, plain, operand, count)
                s[at] = product
                total, at, operand = total + product, at + 1, operand + count
            if total < _SMALL and _any_positive(s, a, plain, operand - states * count, states, count):
                return False
            s[sums + m] = total
            top = select(total > top, total, top)
        s[scales + b] = top
        for m in briefly(0, length):
            s[message + m] = s[sums + m] / top
        sums, message = sums + length, message + length
    return True


@inline
def _product(s: Reals, a: Integers, plain: int, operand: int, count: int) -> float:
    product = s[plain + a[operand]]
    if count > 1:
        product *= s[plain + a[operand + 1]]
    if count > 2:
        product *= s[plain + a[operand + 2]]
        for i in briefly(operand + 3, operand + count):
            product *= s[plain + a[i]]
    return product


@native
def _any_positive(s: Reals, a: Integers, plain: int, operand: int, states: int, count: int) -> bool:
    """Whether any of these products has no operand that is exactly 0."""
    for k in range(states):
        least = 1.0
        for i in range(count):
            least = min(least, s[plain + a[operand + k * count + i]])
        if least > 0.0:
            return True
    return False


@native
def _pass_logs(s: Reals, a: Integers, plan: int, work: int) -> None:
    """The same in logs. Each sum and its products are left on a scale of their own."""
    sums, at, message = work + a[plan + SUMS_AT], work + a[plan + PRODUCTS_AT], work + a[plan + ENTRIES]
    operand, bucket = plan + a[plan + OPERANDS_AT], plan + a[plan + BUCKETS_AT]
    for b in range(a[plan + BUCKETS]):
        states, length, count = a[bucket + 3 * b], a[bucket + 3 * b + 1], a[bucket + 3 * b + 2]
        for m in briefly(0, length):
            top, total = -1e300, 0.0
            for k in range(at, at + states):
                s[k] = 0.0
                for i in range(operand, operand + count):
                    s[k] += s[work + a[i]]
                top, operand = max(top, s[k]), operand + count
            for k in range(at, at + states):
                s[k] = math.exp(s[k] - top)
                total += s[k]
            s[sums + m], s[message + m], at = total, top + math.log(total), at + states
        s[work + a[plan + SCALES_AT] + b] = s[message] if length == 1 else 0.0
        sums, message = sums + length, message + length


@native
def expected_counts(s: Reals, p: Reals, a: Integers, plan: int, numbers: int, seeds: Reals, work: int) -> None:
    """After `sum_out`, its slope in each term: how often that term is expected to occur (Fisher's identity)."""
    entries, messages, starts = a[plan + ENTRIES], a[plan + MESSAGES], plan + a[plan + TABLES_AT]
    copies = numbers + a[plan + COPIES_AT]
    for i in range(work, work + entries + messages):
        s[i] = 0.0
    for table in range(a[plan + TABLES]):
        if a[starts + table + 1] - a[starts + table] == 1:  # it is in no bucket
            s[work + a[starts + table]] = p[copies + table]
    sums, message = work + a[plan + SUMS_AT] + messages, work + entries + messages
    operand, bucket, at = plan + a[plan + DRAWS_AT], plan + a[plan + BUCKETS_AT], work + a[plan + SCALES_AT]
    for b in range(a[plan + BUCKETS] - 1, -1, -1):
        states, length, count = a[bucket + 3 * b], a[bucket + 3 * b + 1], a[bucket + 3 * b + 2]
        for _ in briefly(0, length):
            sums, message = sums - 1, message - 1
            reached = p[copies + a[plan + TABLES] + b] if length == 1 else s[message]
            share = select(reached > 0.0, reached * (1.0 / s[sums]), 0.0)
            for _k in briefly(0, states):
                at, operand = at - 1, operand - count
                expected = share * s[at]
                s[work + a[operand]] += expected
                if count > 1:
                    s[work + a[operand + 1]] += expected
                if count > 2:
                    s[work + a[operand + 2]] += expected
                    for i in briefly(operand + 3, operand + count):
                        s[work + a[i]] += expected
    transposed(p, a, plan + a[plan + LOGS_AT], numbers, shifted(s, work), seeds)


@native
def draw_back(s: Reals, p: Reals, a: Integers, plan: int, numbers: int, work: int, seed: int) -> None:
    """After `sum_out`, an exact draw of all the nodes."""
    sums, products, width = work + a[plan + SUMS_AT], work + a[plan + PRODUCTS_AT], a[plan + DRAW_WIDTH]
    spare = work + a[plan + SPARE_AT] - 1
    for node in range(a[plan + DRAWS]):
        at, row = plan + a[plan + DRAWS_AT] + node * width, 0
        for j in briefly(0, (width - 5) >> 1):
            given = a[at + 5 + 2 * j]
            row += int(s[given if given >= 0 else spare - given]) * a[at + 6 + 2 * j]
        states, state = a[at + 1], a[at + 2]
        first, below, u = products + a[at + 4] + row * states, 0.0, uniform_at(seed, node) * s[sums + a[at + 3] + row]
        for i in briefly(first, first + states - 1):
            below += s[i]
            state += int(below <= u)
        s[a[at] if a[at] >= 0 else spare - a[at]] = state
