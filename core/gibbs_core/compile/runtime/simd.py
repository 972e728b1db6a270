"""Functions without branches or calls, so that a loop over a node's children can vectorise.

exp and log are within a few units in the last place of the C library's.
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
_HALF_LOG_TAU = math.log(math.tau) / 2
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156)
# (z + 5) Φ(-z) exp(z²/2), in powers of (z - 5)/(z + 5). It is the interpolant at 22 Chebyshev points, good to 1e-15.
_NORMAL_TAIL = (
    *(0.7691930497500625, -0.665382502890057, 0.4953056159700742, -0.3135331566712685, 0.16502036616646917),
    *(-0.06911863870764244, 0.02079506686107183, -0.0029933767497392827, -0.0007978698884942293),
    *(0.0005448988931801902, -5.9373446030001774e-05, -4.976197383820404e-05, 1.6674640405053948e-05),
    *(3.978326243548211e-06, -2.757305876450245e-06, -3.3160315902947177e-07, 4.196236622315215e-07),
    *(3.624029028917439e-08, -5.711796434984854e-08, -5.202503225026804e-09, 4.947336669721597e-09),
    5.392100173719364e-10,
)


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
def simd_ratio(a: float, b: float) -> float:
    """The lesser of exp(a) and exp(b), over the greater."""
    return simd_exp(select(a > b, b, a) - select(a > b, a, b))


@inline
def simd_log_add(a: float, b: float) -> float:
    top, ratio = select(a > b, a, b), simd_ratio(a, b)
    s = ratio / (ratio + 2.0)
    return select(top == -math.inf, top, top + s * _polynomial(s * s, _TWICE_ATANH))


@inline
def simd_ilogit(x: float) -> float:
    return 1.0 / (1.0 + simd_exp(-x))


@inline
def simd_share(a: float, b: float) -> float:
    """The slope of `simd_log_add` in a, with the same exponential."""
    ratio = simd_ratio(a, b)
    return select(a > b, 1.0, ratio) / (1.0 + ratio)


@inline
def simd_expm1(x: float) -> float:
    return select(abs(x) < 0.3, 0.5 * x * _polynomial(x, _TWICE_EXP[1:]), simd_exp(x) - 1.0)


@inline
def simd_log1p(x: float) -> float:
    rounded = 1.0 + x
    return simd_log(rounded) + select(abs(x) < 0.9, (x - (rounded - 1.0)) / rounded, 0.0)


@inline
def simd_log_sub(a: float, b: float) -> float:
    top = select(a > b, a, b)
    return select(top == -math.inf, top, top + simd_log(-simd_expm1(-abs(a - b))))


@inline
def _scaled_tail(z: float) -> float:
    """Φ(-|z|) exp(z²/2)."""
    reciprocal = 1.0 / (abs(z) + 5.0)
    return reciprocal * _polynomial(1.0 - 10.0 * reciprocal, _NORMAL_TAIL)


@inline
def simd_bell(z: float) -> float:
    """The standard normal density."""
    return 0.3989422804014327 * simd_exp(-0.5 * z * z)


@inline
def simd_phi(z: float) -> float:
    tail = _scaled_tail(z) * simd_exp(-0.5 * z * z)
    return select(z > 0.0, 1.0 - tail, tail)


@inline
def simd_log_phi(z: float) -> float:
    near = simd_phi(z)
    lost = (1.0 - near) - _scaled_tail(z) * simd_exp(-0.5 * z * z)
    return simd_log(select(z > 0.0, near, _scaled_tail(z))) + select(z > 0.0, lost, -0.5 * z * z)


@inline
def simd_log_phi_slope(z: float) -> float:
    return select(z > 0.0, simd_bell(z), 0.3989422804014327) / select(z > 0.0, simd_phi(z), _scaled_tail(z))


@inline
def _eight_rising(x: float) -> tuple[float, float, float]:
    """Stirling's series holds from 8 up. This gives such an argument, the product that leads to it, and its slope."""
    y = x * (x + 7.0)
    first, second, small = y * (y + 6.0), (y + 10.0) * (y + 12.0), x < 8.0
    slope = (2.0 * x + 7.0) * ((2.0 * y + 6.0) * second + (2.0 * y + 22.0) * first)
    return select(small, x + 8.0, x), select(small, first * second, 1.0), select(small, slope, 0.0)


@inline
def simd_lgamma(x: float) -> float:
    """For x above 0, or a whole number. Otherwise it is NaN."""
    z, product, _ = _eight_rising(x)
    r = 1.0 / z
    value = (z - 0.5) * simd_log(z) - z + _HALF_LOG_TAU + r * _horner(r * r, _STIRLING) - simd_log(product)
    return select(x > 0.0, value, select(x == np.floor(x), math.inf, math.nan))


@inline
def simd_digamma(x: float) -> float:
    """For x above 0, to about ten digits."""
    z, product, slope = _eight_rising(x)
    r = 1.0 / z
    return simd_log(z) - r * (0.5 + r * _horner(r * r, (1 / 12, -1 / 120, 1 / 252, -1 / 240))) - slope / product


@inline
def simd_log_rising(r: float, x: float) -> float:
    """The difference of Stirling's series, in a form that does not cancel."""
    (low, below, _), (high, above, _) = _eight_rising(r), _eight_rising(r + x)
    gap = x + (select(r + x < 8.0, 8.0, 0.0) - select(r < 8.0, 8.0, 0.0))
    series = _horner(1.0 / (high * high), _STIRLING) / high - _horner(1.0 / (low * low), _STIRLING) / low
    return (low - 0.5) * simd_log1p(gap / low) + gap * (simd_log(high) - 1.0) + series + simd_log(below / above)
