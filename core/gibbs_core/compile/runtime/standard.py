"""NumPy's samplers, drawing from the chain's own SFC64 stream.

NumPy reaches each random word through a pointer, and branches on a normal's sign. So the common cases are written
out here, to give the same draws sooner, and the rest are left to NumPy.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gibbs_core.compile.runtime.native import Word, Words, external, inline, instruction, native


def _ziggurat() -> NDArray[np.float64]:
    """The width of a step in each of the 256 layers of NumPy's normal, and then how many steps surely lie under it.

    Should its layers ever not end where they do today, every draw is left to NumPy.
    """
    bits = np.random.SFC64(0)
    generator, state, widths = np.random.Generator(bits), bits.state, np.empty(256)
    for layer in range(256):
        state["state"]["state"][:] = 512 + layer, 0, 0, 0  # the word for one step
        bits.state = state
        widths[layer] = generator.standard_normal()
    inside = np.roll(widths, 1) / widths * (1.0 - 1e-9)
    known = math.isclose(widths[-1] * 2.0**52, 3.654152885361)
    return np.concatenate([widths, np.where((inside < 1.0) & known, inside * 2.0**52, 0.0)])


_LAYERS = _ziggurat()


@external("random_standard_exponential")
def _exponential(generator: Word) -> float:
    raise NotImplementedError


@external("random_standard_normal")
def _normal(generator: Word) -> float:
    raise NotImplementedError


@external("random_standard_gamma")
def _gamma(generator: Word, shape: float) -> float:
    raise NotImplementedError


@external("random_beta")
def numpy_beta(generator: Word, a: float, b: float) -> float:
    raise NotImplementedError


@external("random_poisson")
def numpy_poisson(generator: Word, mean: float) -> int:
    raise NotImplementedError


@external("random_binomial")
def numpy_binomial(generator: Word, p: float, n: int, workspace: Word) -> int:
    raise NotImplementedError


@instruction("inttoptr i64 {0} to ptr")
def _at(address: Word) -> Words:
    raise NotImplementedError


@inline
def _peek(rng: Words) -> Word:
    state = _at(_at(rng[0])[0])
    return state[0] + state[1] + state[3]


@inline
def _take(rng: Words) -> Word:
    state, word = _at(_at(rng[0])[0]), _peek(rng)
    b, c, count = state[1], state[2], state[3]
    state[0], state[1], state[2], state[3] = b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + word, count + 1
    return word


@inline
def _uniform(rng: Words) -> float:
    return int(_take(rng) >> 11) * 2.0**-53


@inline
def _quick_normal(rng: Words) -> float:
    word = _peek(rng)
    layer, steps = int(word & 255), int((word >> 9) & 0xFFFFFFFFFFFFF)
    if steps < _LAYERS[256 + layer]:
        _take(rng)
        return (1 - int((word >> 7) & 2)) * steps * _LAYERS[layer]
    return _normal(rng[0])


@native
def standard_uniform(rng: Words) -> float:
    return _uniform(rng)


@native
def standard_normal(rng: Words) -> float:
    return _quick_normal(rng)


@inline
def standard_exponential(rng: Words) -> float:
    return _exponential(rng[0])


@native
def standard_gamma(rng: Words, shape: float) -> float:
    """Marsaglia and Tsang (2000)."""
    if not 1.0 < shape < math.inf:
        return _gamma(rng[0], shape)
    d = shape - 1.0 / 3.0
    c = 1.0 / math.sqrt(9.0 * d)
    while True:
        z = _quick_normal(rng)
        v = 1.0 + c * z
        if v > 0.0:
            v, u = v * v * v, _uniform(rng)
            if u < 1.0 - 0.0331 * (z * z) * (z * z) or math.log(u) < 0.5 * z * z + d * (1.0 - v + math.log(v)):
                return d * v
