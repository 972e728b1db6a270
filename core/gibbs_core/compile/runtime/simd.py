"""exp and log without branches or calls, so that a loop over a node's children can vectorise.

Each is within a few units in the last place of the C library's.
"""

import math

import numpy as np

from gibbs_core.compile.runtime.maths import select
from gibbs_core.compile.runtime.native import Word, inline, instruction

_LN2 = math.log(2)
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10  # the first has 21 zero bits at its end
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_TWICE_EXP = tuple(2 / math.factorial(k) for k in range(14))
_TWICE_ATANH = tuple(2 / (2 * k + 1) for k in range(17))  # log((1 + s)/(1 - s)) / s, in powers of s²


@instruction("call double @llvm.fmuladd.f64(double {0}, double {1}, double {2})")
def _times_plus(a: float, b: float, c: float) -> float:
    return a * b + c


@instruction("bitcast double {0} to i64")
def _bits(x: float) -> int:
    return int(np.float64(x).view(np.int64))


@instruction("bitcast i64 {0} to double")
def _real(bits: Word) -> float:
    return float(bits.view(np.float64))


@inline
def _horner(x: float, coefficients: tuple[float, ...]) -> float:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = _times_plus(total, x, coefficient)
    return total


@inline
def _polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    """The even and the odd terms apart, which halves the chain of dependent steps."""
    return _times_plus(_horner(x * x, coefficients[1::2]), x, _horner(x * x, coefficients[::2]))


@inline
def simd_exp(x: float) -> float:
    """2ⁿ eʳ, with |r| at most ½ log 2. What would be subnormal is 0."""
    shifted = _times_plus(x, 1.0 / _LN2, _ROUNDER)
    n = shifted - _ROUNDER
    r = _times_plus(n, -_LN2_LOW, _times_plus(n, -_LN2_HIGH, x))
    value = _polynomial(r, _TWICE_EXP) * _real((Word(_bits(shifted)) + 1022) << 52)
    return select(x > 709.78, math.inf, select(x < -707.0, 0.0, value))


@inline
def simd_log(x: float) -> float:
    """n log 2 + log m, with m between √½ and √2."""
    small = x < 1e-300
    bits = _bits(abs(select(small, x * 2.0**100, x)))
    power = (bits - 0x3FE6A09E667F3BCD) >> 52
    m = _real(Word(bits) - (Word(power) << 52))
    # A processor without AVX-512 cannot convert several 64-bit integers at once.
    n = _real(Word(_bits(_ROUNDER) + power)) - _ROUNDER - select(small, 100.0, 0.0)
    s = (m - 1.0) / (m + 1.0)
    value = select(x < math.inf, _times_plus(n, _LN2, s * _polynomial(s * s, _TWICE_ATANH[:11])), x)
    return select(x > 0.0, value, select(x == 0.0, -math.inf, math.nan))


@inline
def simd_log_add(a: float, b: float) -> float:
    top, bottom = select(a > b, a, b), select(a > b, b, a)
    ratio = simd_exp(bottom - top)
    s = ratio / (ratio + 2.0)
    return select(top == -math.inf, top, top + s * _polynomial(s * s, _TWICE_ATANH))


@inline
def simd_ilogit(x: float) -> float:
    return 1.0 / (1.0 + simd_exp(-x))
