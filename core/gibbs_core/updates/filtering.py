"""The forward algorithm for `derive.generations`, its slopes, and the draw back.

A table is rows of `stride` chances, of which the first `width` are in use. Generations that share a table of
transitions go through it four at a time, as a product of matrices. Each four have a width of their own in `widths`,
below which are their sizes and their parents'. The greatest comes first. At a[plan] are the fields below.
"""

import math

from gibbs_core.compile.runtime.maths import plus, select
from gibbs_core.compile.runtime.native import Integers, Reals, Words, independent, inline, instruction, native, shifted
from gibbs_core.compile.runtime.simd import simd_exp
from gibbs_core.compile.runtime.standard import standard_uniform

(
    STRIDE,
    ROWS,  # of all the tables. Their slopes come after them in `work`, in as many rows
    SOURCES,  # each of these three is where a list begins, and the next field is where it ends
    _,
    CONVOLUTIONS,
    _,
    BATCHES,
    _,
    GENERATIONS,
    SLOTS,  # for generations. Each has a row for its parent's filter, for its own, and for its slopes
) = range(FIELDS := 10)
# A source is a table that the objective works out: its first row, 1 if it has a row for each size, where the places of
# its logs are, and 1 if it is a factor in the size alone. A convolution is three tables, and a batch is a table and its
# first slot, the one after its last, and the same for the padding that makes them a multiple of 4.
SOURCE, CONVOLUTION, BATCH = 4, 6, 5
# A generation is its child's slot or -1, and where its factors' rows begin, where its members begin and where they end.
# A member is its address, its table, and the table for the sum of the members after it.
GENERATION, MEMBER = 4, 5
_NEGLIGIBLE = 1e-100  # products of smaller numbers are subnormal, and a hundred times as slow


@instruction("call double @llvm.fmuladd.f64(double {0}, double {1}, double {2})")
def _fused(a: float, b: float, c: float) -> float:
    return a * b + c


@inline
def _kept(x: float) -> float:
    return select(x < _NEGLIGIBLE, 0.0, x)


@inline
def _clear(row: Reals, width: int) -> None:
    for j in independent(0, width):
        row[j] = 0.0


@inline
def _width(widths: Reals, slot: int) -> int:
    return int(widths[1 + (slot >> 2)])


@inline
def _four(weights: Reals, step: int) -> tuple[float, float, float, float]:
    return weights[0], weights[step], weights[2 * step], weights[3 * step]


@inline
def _dot(w: tuple[float, float, float, float], x: tuple[float, float, float, float], total: float) -> float:
    return _fused(w[3], x[3], _fused(w[2], x[2], _fused(w[1], x[1], _fused(w[0], x[0], total))))


@native
def _add_product(
    out: Reals, left: Reals, right: Reals, steps: tuple[int, int, int], shape: tuple[int, int, int]
) -> None:
    """Four rows of each at a time. `steps` are those of `left` down and across, and that between the others' rows."""
    (down, across, stride), (height, depth, width) = steps, shape
    for i in range(0, height, 4):
        to = shifted(out, i * stride)
        for k in range(0, depth, 4):
            corner, rows = shifted(left, i * down + k * across), shifted(right, k * stride)
            w0, w1 = _four(corner, across), _four(shifted(corner, down), across)
            w2, w3 = _four(shifted(corner, 2 * down), across), _four(shifted(corner, 3 * down), across)
            for j in independent(0, width):
                x = _four(shifted(rows, j), stride)
                to[j], to[stride + j] = _dot(w0, x, to[j]), _dot(w1, x, to[stride + j])
                to[2 * stride + j], to[3 * stride + j] = (
                    _dot(w2, x, to[2 * stride + j]),
                    _dot(w3, x, to[3 * stride + j]),
                )


@native
def _tabulate(v: Reals, a: Integers, plan: int, fixed: Reals, work: Reals, width: int) -> None:
    """A factor in the size is scaled to a largest value of 1, and the log of its scale is left in its slopes' row."""
    stride, padded = a[plan + STRIDE], shifted(_spare(work, a, plan), 4)
    for at in range(plan + a[plan + SOURCES], plan + a[plan + SOURCES + 1], SOURCE):
        for n in range(width if a[at + 1] else 1):
            start, places, top = (a[at] + n) * stride, plan + a[at + 2] + n * stride, 0.0
            row = shifted(work, start)
            for j in independent(0, width):
                row[j] = fixed[start + j] + v[a[places + j]]
            if a[at + 3]:
                top = -1e300
                for j in range(width):
                    top = max(top, row[j])
                row[a[plan + ROWS] * stride] = top
            for j in independent(0, width):
                row[j] = _kept(simd_exp(row[j] - top))
    for at in range(plan + a[plan + CONVOLUTIONS], plan + a[plan + CONVOLUTIONS + 1], CONVOLUTION):
        for n in range(width if a[at + 1] else 1):
            out, left, right = (
                _row(work, a, at, n, stride),
                _row(work, a, at + 2, n, stride),
                _row(work, a, at + 4, n, stride),
            )
            _clear(out, width)
            _pad(padded, right, width)
            for k in range(0, width, 4):
                weights = _four(shifted(left, k), 1)
                for j in independent(k, width if _any(weights) else k):
                    out[j] = _dot(weights, _four(shifted(padded, j - k), -1), out[j])
            for j in independent(0, width):
                out[j] = _kept(out[j])


@inline
def _any(chances: tuple[float, float, float, float]) -> bool:
    return chances[0] + chances[1] + chances[2] + chances[3] > 0.0


@inline
def _pad(padded: Reals, row: Reals, width: int) -> None:
    """A copy with four zeros on each side, so that a convolution can take four terms at a time."""
    _clear(shifted(padded, -4), 4)
    _clear(shifted(padded, width), 4)
    for j in independent(0, width):
        padded[j] = row[j]


@inline
def _spare(work: Reals, a: Integers, plan: int) -> Reals:
    """Room for one table, after all the rest."""
    return shifted(work, (2 * a[plan + ROWS] + 4 * a[plan + SLOTS]) * a[plan + STRIDE])


@inline
def _row(work: Reals, a: Integers, table: int, size: int, stride: int) -> Reals:
    """A table is known by its first row, and by whether it has a row for each size."""
    return shifted(work, (a[table] + size * a[table + 1]) * stride)


@native
def filter_forward(v: Reals, a: Integers, plan: int, fixed: Reals, work: Reals, widths: Reals) -> float:
    """The log of the sum over all counts whose sizes are within the widths."""
    width = int(widths[0])
    _tabulate(v, a, plan, fixed, work, width)
    stride, slots, total, product = a[plan + STRIDE], a[plan + SLOTS], 0.0, 1.0
    slopes = shifted(work, a[plan + ROWS] * stride)
    parents = shifted(slopes, a[plan + ROWS] * stride)
    filters = shifted(parents, slots * stride)
    for at in range(plan + a[plan + BATCHES], plan + a[plan + BATCHES + 1], BATCH):
        table, first, last, end = shifted(work, a[at] * stride), a[at + 2], a[at + 3], a[at + 4]
        for slot in range(first, end):
            row = shifted(filters, slot * stride)
            for j in independent(0, width):
                row[j] = 0.0
            for j in independent(0, 0 if a[at + 1] else _width(widths, slot)):
                row[j] = table[j]
            if slot >= last:
                _clear(shifted(parents, slot * stride), width)
        for slot in range(first, end if a[at + 1] else first, 4):
            out, left, used = shifted(filters, slot * stride), shifted(parents, slot * stride), _width(widths, slot)
            _add_product(out, left, table, (stride, 1, stride), (4, used, used))
        for slot in range(first, last):
            own, row, mass = plan + a[plan + GENERATIONS] + GENERATION * slot, shifted(filters, slot * stride), 0.0
            used = _width(widths, slot)
            for i in range(plan + a[own + 1], plan + a[own + 2]):
                factor = shifted(work, a[i] * stride)
                total += slopes[a[i] * stride]
                for j in independent(0, used):
                    row[j] *= factor[j]
            for j in range(used):
                mass = plus(mass, row[j])
            if not mass > 1e-80:
                return -math.inf
            product *= mass
            if product < 1e-200:
                total, product = total + math.log(product), 1.0
            scale = filters[(slots + slot) * stride] = 1.0 / mass
            for j in independent(0, used):
                row[j] = _kept(row[j] * scale)
            for j in independent(0, _width(widths, a[own]) if a[own] >= 0 else 0):
                parents[a[own] * stride + j] = row[j]
    return total + math.log(product)


@native
def add_filter_slopes(g: Reals, a: Integers, plan: int, work: Reals, widths: Reals) -> None:
    """After `filter_forward`. The slope in the log of an entry is how often that entry is expected to occur."""
    stride, slots, width = a[plan + STRIDE], a[plan + SLOTS], int(widths[0])
    slopes = shifted(work, a[plan + ROWS] * stride)
    parents = shifted(slopes, a[plan + ROWS] * stride)
    filters = shifted(parents, slots * stride)
    pulls = shifted(filters, slots * stride)  # in what a generation's size was predicted to be
    backs = shifted(pulls, slots * stride)  # in its parent's filter
    transposed, latest = _spare(work, a, plan), -1
    for i in range(a[plan + ROWS]):
        _clear(shifted(slopes, i * stride), width)
    for at in range(plan + a[plan + BATCHES + 1] - BATCH, plan + a[plan + BATCHES] - 1, -BATCH):
        table, first, last, end = shifted(work, a[at] * stride), a[at + 2], a[at + 3], a[at + 4]
        slope = shifted(slopes, a[at] * stride)
        for slot in range(first, end):
            own, pull = plan + a[plan + GENERATIONS] + GENERATION * slot, shifted(pulls, slot * stride)
            row, scale = shifted(filters, slot * stride), pull[0]
            _clear(shifted(backs, slot * stride), width)
            if slot >= last:
                _clear(pull, width)
                continue
            later, used = shifted(backs, a[own] * stride) if a[own] >= 0 else row, _width(widths, slot)
            for j in independent(0, used):
                pull[j] = select(a[own] >= 0, later[j], 1.0)
                row[j] *= pull[j]  # the chance of each size, given all the data
            for i in range(plan + a[own + 1], plan + a[own + 2]):
                to, factor = shifted(slopes, a[i] * stride), shifted(work, a[i] * stride)
                for j in independent(0, used):
                    to[j] += row[j]
                    pull[j] *= factor[j]
            for j in independent(0, used):
                pull[j] = _kept(pull[j] * scale)
            for j in independent(0, 0 if a[at + 1] else used):
                slope[j] += pull[j]
        if a[at + 1]:
            for n in range(width if a[at] != latest else 0):
                for j in range(width):
                    transposed[j * stride + n] = table[n * stride + j]
            latest = a[at]
            for slot in range(first, end, 4):
                pulled, used = shifted(pulls, slot * stride), _width(widths, slot)
                _add_product(slope, shifted(parents, slot * stride), pulled, (1, stride, stride), (used, 4, used))
                _add_product(shifted(backs, slot * stride), pulled, transposed, (stride, 1, stride), (4, used, used))
    _untabulate(g, a, plan, work, width)


@native
def _untabulate(g: Reals, a: Integers, plan: int, work: Reals, width: int) -> None:
    stride, padded = a[plan + STRIDE], shifted(_spare(work, a, plan), 4)
    apart, pull = a[plan + ROWS] * stride, shifted(padded, 2 * stride)
    for at in range(plan + a[plan + CONVOLUTIONS + 1] - CONVOLUTION, plan + a[plan + CONVOLUTIONS] - 1, -CONVOLUTION):
        for n in range(width if a[at + 1] else 1):
            out, left, right = (
                _row(work, a, at, n, stride),
                _row(work, a, at + 2, n, stride),
                _row(work, a, at + 4, n, stride),
            )
            _pad(padded, right, width)
            _pad(pull, shifted(out, apart), width)
            for k in range(0, width, 4):
                weights, first, second, third, fourth = _four(shifted(left, k), 1), 0.0, 0.0, 0.0, 0.0
                for j in independent(0, width - k if _any(weights) else 0):
                    right[apart + j] = _dot(weights, _four(shifted(pull, j + k), 1), right[apart + j])
                    x, y = pull[j + k], _four(shifted(padded, j), -1)
                    first, second = plus(first, x * y[0]), plus(second, x * y[1])
                    third, fourth = plus(third, x * y[2]), plus(fourth, x * y[3])
                left[apart + k], left[apart + k + 1] = left[apart + k] + first, left[apart + k + 1] + second
                left[apart + k + 2], left[apart + k + 3] = left[apart + k + 2] + third, left[apart + k + 3] + fourth
    for at in range(plan + a[plan + SOURCES], plan + a[plan + SOURCES + 1], SOURCE):
        for n in range(width if a[at + 1] else 1):
            row, places = shifted(work, (a[at] + n) * stride), plan + a[at + 2] + n * stride
            for j in range(width):
                if row[j] != 0.0:
                    g[a[places + j]] += row[apart + j] if a[at + 3] else row[apart + j] * row[j]


@inline
def _drawn(rng: Words, first: Reals, second: Reals, step: int, count: int) -> int:
    """An index j, in proportion to first[j] × second[j × step]."""
    total, chosen = 0.0, 0
    for j in range(count):
        total = plus(total, first[j] * second[j * step])
    total *= standard_uniform(rng)
    for j in range(count):
        weight = first[j] * second[j * step]
        if weight > 0.0:
            total, chosen = total - weight, j
            if total < 0.0:
                break
    return chosen


@native
def draw_generations(s: Reals, a: Integers, rng: Words, plan: int, work: Reals, widths: Reals) -> None:
    """After `filter_forward`: the last sizes, then each size given the next, and its members given both."""
    stride, slots, width = a[plan + STRIDE], a[plan + SLOTS], int(widths[0])
    parents = shifted(work, 2 * a[plan + ROWS] * stride)
    filters = shifted(parents, slots * stride)
    sizes = shifted(filters, slots * stride)  # for each slot, its parent's
    for at in range(plan + a[plan + BATCHES + 1] - BATCH, plan + a[plan + BATCHES] - 1, -BATCH):
        for slot in range(a[at + 2], a[at + 3]):
            own, size, before = plan + a[plan + GENERATIONS] + GENERATION * slot, 0, 0
            if a[own] >= 0:
                size = int(sizes[a[own] * stride])
            else:
                size = _drawn(rng, shifted(filters, slot * stride), shifted(sizes, slot * stride), 0, width)
            if a[at + 1]:
                column = shifted(work, a[at] * stride + size)
                before = _drawn(rng, shifted(parents, slot * stride), column, stride, _width(widths, slot))
            sizes[slot * stride], last = before, plan + a[own + 3] - MEMBER
            for member in range(plan + a[own + 2], last, MEMBER):
                rest = shifted(_row(work, a, member + 3, before, stride), size)
                count = _drawn(rng, _row(work, a, member + 1, before, stride), rest, -1, size + 1)
                s[a[member]], size = count, size - count
            s[a[last]] = size


@native
def largest_sizes(s: Reals, a: Integers, plan: int, largest: Reals) -> None:
    """For each four slots, of their generations and their parents."""
    for four in range(a[plan + SLOTS] >> 2):
        largest[four] = 0.0
    for slot in range(a[plan + SLOTS]):
        own, size = plan + a[plan + GENERATIONS] + GENERATION * slot, 0.0
        for member in range(plan + a[own + 2], plan + a[own + 3], MEMBER):
            size += s[a[member]]
        for four in (slot >> 2, max(a[own], slot) >> 2):
            largest[four] = max(largest[four], size)
