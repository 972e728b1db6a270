"""Functions that `math` lacks."""

import math

from gibbs_core.compile.runtime.native import external, inline, instruction, native


@instruction("select i1 {0}, double {1}, double {2}")
def select(condition: bool, then: float, otherwise: float) -> float:
    """A choice with no branch."""
    return then if condition else otherwise


@instruction("fadd reassoc nsz double {0}, {1}")
def plus(total: float, term: float) -> float:
    """An addition that may be reordered, so that a sum can vectorise."""
    return total + term


@inline
def times(a: float, b: float) -> float:
    """Zero times anything is zero."""
    return select((a == 0.0) | (b == 0.0), 0.0, a * b)


@inline
def ifelse(condition: float, then: float, otherwise: float) -> float:
    return select(condition != 0.0, then, otherwise)


@inline
def clamp(x: float, low: float, high: float) -> float:
    return low if x < low else high if x > high else x


@inline
def within(index: float, size: int) -> int:
    """An index from 1 as an offset from 0 that is safe to read. The check after the sweep reports one out of range."""
    return int(index) - 1 if (index >= 1.0) & (index <= size) else 0


@inline
def ilogit(x: float) -> float:
    return 1.0 / (1.0 + math.exp(-x))


@native
def log_add(a: float, b: float) -> float:
    """log(exp(a) + exp(b))."""
    top = a if a > b else b
    return top if top == -math.inf else top + math.log1p(math.exp(-abs(a - b)))


@inline
def phi(z: float) -> float:
    return 0.5 * math.erfc(-z * 0.7071067811865476)


@native
def log_phi(z: float) -> float:
    if z > 0.0:
        return math.log1p(-phi(-z))
    if z > -30.0:
        return math.log(phi(z))
    r = 1.0 / (z * z)  # Mills' ratio, as its asymptotic series
    series = r * (-1.0 + r * (3.0 + r * (-15.0 + r * 105.0)))
    return -0.5 * z * z - math.log(-z) - 0.9189385332046727 + math.log1p(series)


@native
def probit(p: float) -> float:
    """Newton's method on log Φ, which is concave, so it converges from the left."""
    tail = p if p < 0.5 else 1.0 - p
    z = -math.sqrt(-2.0 * math.log(tail))
    if tail > 0.0:
        for _ in range(7):
            here = log_phi(z)
            z -= (here - math.log(tail)) * math.exp(here + 0.5 * z * z + 0.9189385332046727)
    return z if p < 0.5 else -z


@inline
def gamma_sign(x: float) -> float:
    return -1.0 if x < 0.0 and x % 2.0 > 1.0 else 1.0


@native
def gamma(x: float) -> float:
    return gamma_sign(x) * math.exp(math.lgamma(x))


@native
def choose(n: float, k: float) -> float:
    size = math.exp(math.lgamma(n + 1.0) - math.lgamma(k + 1.0) - math.lgamma(n - k + 1.0))
    return size * gamma_sign(n + 1.0) * gamma_sign(k + 1.0) * gamma_sign(n - k + 1.0)


@external("scipy_gammainc")
def _gammainc(shape: float, x: float, skip_dispatch: int) -> float:
    raise NotImplementedError


@external("scipy_gammaincc")
def _gammaincc(shape: float, x: float, skip_dispatch: int) -> float:
    raise NotImplementedError


@external("scipy_betainc")
def _betainc(a: float, b: float, x: float, skip_dispatch: int) -> float:
    raise NotImplementedError


@inline
def gammainc(shape: float, x: float) -> float:
    return _gammainc(shape, x, 0)


@inline
def gammaincc(shape: float, x: float) -> float:
    return _gammaincc(shape, x, 0)


@inline
def betainc(a: float, b: float, x: float) -> float:
    return _betainc(a, b, x, 0)
