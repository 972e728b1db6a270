"""The forward algorithm for `derive.generations`, its slopes, and the draw back.

A table is rows of `stride` chances, of which the first `width` are in use. Generations that share a table of
transitions go through it together, as a product of matrices. At a[plan] are the fields below.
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
    stride = a[plan + STRIDE]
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
            for k in range(width):
                weight = left[k]
                if weight != 0.0:
                    for j in independent(k, width):
                        out[j] = _fused(weight, right[j - k], out[j])
            for j in independent(0, width):
                out[j] = _kept(out[j])


@inline
def _row(work: Reals, a: Integers, table: int, size: int, stride: int) -> Reals:
    """A table is known by its first row, and by whether it has a row for each size."""
    return shifted(work, (a[table] + size * a[table + 1]) * stride)


@native
def filter_forward(v: Reals, a: Integers, plan: int, fixed: Reals, work: Reals, width: int) -> float:
    """The log of the sum over all counts whose sizes are below `width`."""
    _tabulate(v, a, plan, fixed, work, width)
    stride, slots, total = a[plan + STRIDE], a[plan + SLOTS], 0.0
    slopes = shifted(work, a[plan + ROWS] * stride)
    parents = shifted(slopes, a[plan + ROWS] * stride)
    filters = shifted(parents, slots * stride)
    for at in range(plan + a[plan + BATCHES], plan + a[plan + BATCHES + 1], BATCH):
        table, first, last, end = shifted(work, a[at] * stride), a[at + 2], a[at + 3], a[at + 4]
        for slot in range(first, end):
            row = shifted(filters, slot * stride)
            for j in independent(0, width):
                row[j] = 0.0 if a[at + 1] else table[j]
            if slot >= last:
                _clear(shifted(parents, slot * stride), width)
        if a[at + 1]:
            out, left = shifted(filters, first * stride), shifted(parents, first * stride)
            _add_product(out, left, table, (stride, 1, stride), (end - first, width, width))
        for slot in range(first, last):
            own, row, mass = plan + a[plan + GENERATIONS] + GENERATION * slot, shifted(filters, slot * stride), 0.0
            for i in range(plan + a[own + 1], plan + a[own + 2]):
                factor = shifted(work, a[i] * stride)
                total += slopes[a[i] * stride]
                for j in independent(0, width):
                    row[j] *= factor[j]
            for j in range(width):
                mass = plus(mass, row[j])
            if not mass > 1e-80:
                return -math.inf
            total += math.log(mass)
            scale = filters[(slots + slot) * stride] = 1.0 / mass
            child = shifted(parents, a[own] * stride) if a[own] >= 0 else row
            for j in independent(0, width):
                row[j] = child[j] = _kept(row[j] * scale)
    return total


@native
def add_filter_slopes(g: Reals, a: Integers, plan: int, work: Reals, width: int) -> None:
    """After `filter_forward`. The slope in the log of an entry is how often that entry is expected to occur."""
    stride, slots = a[plan + STRIDE], a[plan + SLOTS]
    slopes = shifted(work, a[plan + ROWS] * stride)
    parents = shifted(slopes, a[plan + ROWS] * stride)
    filters = shifted(parents, slots * stride)
    pulls = shifted(filters, slots * stride)  # in what a generation's size was predicted to be
    backs = shifted(pulls, slots * stride)  # in its parent's filter
    transposed, latest = shifted(backs, slots * stride), -1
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
            later = shifted(backs, a[own] * stride) if a[own] >= 0 else row
            for j in independent(0, width):
                pull[j] = select(a[own] >= 0, later[j], 1.0)
            for i in range(plan + a[own + 1], plan + a[own + 2]):
                to = shifted(slopes, a[i] * stride)
                for j in independent(0, width):
                    to[j] = _fused(row[j], pull[j], to[j])
            for i in range(plan + a[own + 1], plan + a[own + 2]):
                factor = shifted(work, a[i] * stride)
                for j in independent(0, width):
                    pull[j] *= factor[j]
            for j in independent(0, width):
                pull[j] = _kept(pull[j] * scale)
            for j in independent(0, 0 if a[at + 1] else width):
                slope[j] += pull[j]
        if a[at + 1]:
            for n in range(width if a[at] != latest else 0):
                for j in range(width):
                    transposed[j * stride + n] = table[n * stride + j]
            latest, pulled, count = a[at], shifted(pulls, first * stride), end - first
            _add_product(slope, shifted(parents, first * stride), pulled, (1, stride, stride), (width, count, width))
            _add_product(shifted(backs, first * stride), pulled, transposed, (stride, 1, stride), (count, width, width))
    _untabulate(g, a, plan, work, width)


@native
def _untabulate(g: Reals, a: Integers, plan: int, work: Reals, width: int) -> None:
    stride = a[plan + STRIDE]
    apart = a[plan + ROWS] * stride
    for at in range(plan + a[plan + CONVOLUTIONS + 1] - CONVOLUTION, plan + a[plan + CONVOLUTIONS] - 1, -CONVOLUTION):
        for n in range(width if a[at + 1] else 1):
            out, left, right = (
                _row(work, a, at, n, stride),
                _row(work, a, at + 2, n, stride),
                _row(work, a, at + 4, n, stride),
            )
            for k in range(width):
                weight = left[k]
                if weight != 0.0:
                    pull, total = shifted(out, apart + k), 0.0
                    for j in independent(0, width - k):
                        total = plus(total, pull[j] * right[j])
                        right[apart + j] = _fused(weight, pull[j], right[apart + j])
                    left[apart + k] += total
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
def draw_generations(s: Reals, a: Integers, rng: Words, plan: int, work: Reals, width: int) -> None:
    """After `filter_forward`: the last sizes, then each size given the next, and its members given both."""
    stride, slots = a[plan + STRIDE], a[plan + SLOTS]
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
                before = _drawn(
                    rng, shifted(parents, slot * stride), shifted(work, a[at] * stride + size), stride, width
                )
            sizes[slot * stride], last = before, plan + a[own + 3] - MEMBER
            for member in range(plan + a[own + 2], last, MEMBER):
                rest = shifted(_row(work, a, member + 3, before, stride), size)
                count = _drawn(rng, _row(work, a, member + 1, before, stride), rest, -1, size + 1)
                s[a[member]], size = count, size - count
            s[a[last]] = size


@native
def largest_size(s: Reals, a: Integers, plan: int) -> float:
    largest = 0.0
    for slot in range(a[plan + SLOTS]):
        own, size = plan + a[plan + GENERATIONS] + GENERATION * slot, 0.0
        for member in range(plan + a[own + 2], plan + a[own + 3], MEMBER):
            size += s[a[member]]
        largest = max(largest, size)
    return largest
