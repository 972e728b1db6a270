"""exp and log without branches or calls, so that a loop over a node's children can vectorise.

Each is within a few units in the last place of the C library's.
"""

import math

from llvmlite import ir

from gibbs_core.compile.runtime.native import Compiled, inline

_REAL, _BITS = ir.DoubleType(), ir.IntType(64)
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10  # the first has 21 zero bits at its end
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits


def _times_plus(code: Compiled, a: Compiled, b: Compiled, c: Compiled) -> Compiled:
    return code.call(
        code.module.declare_intrinsic("llvm.fmuladd", [_REAL], ir.FunctionType(_REAL, [_REAL] * 3)), [a, b, c]
    )


def _polynomial(code: Compiled, x: Compiled, coefficients: list[float]) -> Compiled:
    """The even and the odd terms apart, which halves the chain of dependent steps."""
    square, halves = code.fmul(x, x), []
    for part in (coefficients[::2], coefficients[1::2]):
        halves.append(_REAL(part[-1]))
        for coefficient in reversed(part[:-1]):
            halves[-1] = _times_plus(code, halves[-1], square, _REAL(coefficient))
    return _times_plus(code, halves[1], x, halves[0])


def _where(code: Compiled, a: Compiled, relation: str, b: float, then: Compiled, otherwise: Compiled) -> Compiled:
    return code.select(code.fcmp_ordered(relation, a, _REAL(b)), then, otherwise)


def _exp(code: Compiled, x: Compiled) -> Compiled:
    """2ⁿ eʳ, with |r| at most ½ log 2. What would be subnormal is 0."""
    shifted = _times_plus(code, x, _REAL(1 / math.log(2)), _REAL(_ROUNDER))
    n = code.fsub(shifted, _REAL(_ROUNDER))
    r = _times_plus(code, n, _REAL(-_LN2_LOW), _times_plus(code, n, _REAL(-_LN2_HIGH), x))
    half_scale = code.bitcast(code.shl(code.add(code.bitcast(shifted, _BITS), _BITS(1022)), _BITS(52)), _REAL)
    value = code.fmul(_polynomial(code, r, [2 / math.factorial(k) for k in range(14)]), half_scale)
    return _where(code, x, ">", 709.78, _REAL(math.inf), _where(code, x, "<", -707.0, _REAL(0), value))


def _twice_atanh(code: Compiled, s: Compiled, terms: int) -> Compiled:
    """log((1 + s)/(1 - s))."""
    return code.fmul(s, _polynomial(code, code.fmul(s, s), [2 / (2 * k + 1) for k in range(terms)]))


@inline
def wide_exp(code: Compiled, x: Compiled) -> Compiled:
    return _exp(code, x)


@inline
def wide_log(code: Compiled, x: Compiled) -> Compiled:
    """n log 2 + log m, with m between √½ and √2."""
    small = code.fcmp_ordered("<", x, _REAL(1e-300))
    bits = code.bitcast(code.select(small, code.fmul(x, _REAL(2.0**100)), x), _BITS)
    power = code.ashr(code.sub(bits, _BITS(0x3FE6A09E667F3BCD)), _BITS(52))
    m = code.bitcast(code.sub(bits, code.shl(power, _BITS(52))), _REAL)
    n = code.fsub(code.sitofp(code.trunc(power, ir.IntType(32)), _REAL), code.select(small, _REAL(100), _REAL(0)))
    rest = _twice_atanh(code, code.fdiv(code.fsub(m, _REAL(1)), code.fadd(m, _REAL(1))), 11)
    value = _where(code, x, "<", math.inf, _times_plus(code, n, _REAL(math.log(2)), rest), x)
    return _where(code, x, ">", 0.0, value, _where(code, x, "==", 0.0, _REAL(-math.inf), _REAL(math.nan)))


@inline
def wide_log_add(code: Compiled, a: Compiled, b: Compiled) -> Compiled:
    larger = code.fcmp_ordered(">", a, b)
    top, bottom = code.select(larger, a, b), code.select(larger, b, a)
    ratio = _exp(code, code.fsub(bottom, top))
    value = code.fadd(top, _twice_atanh(code, code.fdiv(ratio, code.fadd(ratio, _REAL(2))), 17))
    return _where(code, top, "==", -math.inf, top, value)


@inline
def wide_ilogit(code: Compiled, x: Compiled) -> Compiled:
    return code.fdiv(_REAL(1), code.fadd(_REAL(1), _exp(code, code.fneg(x))))
