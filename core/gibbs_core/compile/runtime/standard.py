"""NumPy's samplers, drawing from the chain's own stream."""

from gibbs_core.compile.runtime.native import Word, Words, external, inline


@external("random_standard_uniform")
def _uniform(generator: Word) -> float:
    raise NotImplementedError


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


@inline
def standard_uniform(rng: Words) -> float:
    return _uniform(rng[0])


@inline
def standard_exponential(rng: Words) -> float:
    return _exponential(rng[0])


@inline
def standard_normal(rng: Words) -> float:
    return _normal(rng[0])


@inline
def standard_gamma(rng: Words, shape: float) -> float:
    return _gamma(rng[0], shape)
