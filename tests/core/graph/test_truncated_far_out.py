"""A mass between limits must match the density however far out they are, or their ratio makes a false mode."""

import numpy as np
import pytest
from scipy import special, stats

from tests.bugs_support import bugs, posterior
from tests.support import SEED, assert_mean

COUNTS = "b ~ dnorm(0, 1); for (i in 1:3) { y[i] ~ dnegbin(%s, exp(b)) T(2, 9) }"


def log_likelihood(target, b):
    graph, state = target.model.graph, target.start({}, SEED, 0).copy()
    state[graph.cells.arrays["b"].addresses] = b
    (plate,) = (plate for plate in graph.random if plate.statement.name == "y")
    return np.sum(plate.columns.evaluate([factor.log for factor in plate.factors], state))


@pytest.mark.parametrize("p", [0.2, 0.999, 0.99999])
@pytest.mark.parametrize("b", [19, 22, 25])
def test_a_negative_binomial_of_vast_size(p, b):
    k, y = np.arange(1, 10), np.array([3, 9, 5])
    logs = np.cumsum(np.log((np.exp(b) + k - 1) * (1 - p) / k))
    exact = special.log_softmax(logs[1:])[y - 2].sum()
    assert log_likelihood(bugs(COUNTS % p, y=y), b) == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize("limits", ["", "T(2, 9)"])
def test_a_binomial_of_vast_size_is_a_poisson(limits):
    target = bugs(f"b ~ dnorm(0, 1); y ~ dbin(4/exp(b), round(exp(b))) {limits}", y=5)
    logs = stats.poisson(4).logpmf(np.arange(2, 10))
    exact = (special.log_softmax(logs) if limits else logs)[5 - 2]
    assert [log_likelihood(target, b) for b in (25, 34, 37, 45)] == pytest.approx([exact] * 4, abs=0.02)


def test_a_t_of_vast_freedom():
    """So far out, it is an exponential."""
    target, rate = bugs("b ~ dnorm(0, 1); y ~ dt(-3000, 1, exp(b)) T(0, )", y=0.001), 3000 / (1 + 9e6 / np.exp(20))
    assert log_likelihood(target, 20) == pytest.approx(np.log(rate) - rate / 1000, abs=0.05)


@pytest.mark.parametrize(
    ("law", "y", "b", "exact"),
    [
        ("dlogis(b, 1) T(0, 1)", 0.25, -900, -0.25 - np.log1p(-np.exp(-1))),
        ("dlogis(b, 1) T(0, 1)", 0.25, 900, -0.75 - np.log1p(-np.exp(-1))),
        ("dgeom(ilogit(b)) T(2, )", 3, 40, -40),
        ("dbin(ilogit(b), 1000) T(, 9)", 9, 34, 0),
    ],
)
def test_a_mass_that_would_round_to_nothing(law, y, b, exact):
    assert log_likelihood(bugs(f"b ~ dnorm(0, 1); y ~ {law}", y=y), b) == pytest.approx(exact, abs=1e-6)


def test_a_chain_finds_no_false_mode():
    b, y = np.linspace(-6, 4, 501), np.array([3, 9, 5])
    logs = special.log_softmax(stats.nbinom(np.exp(b), 0.2).logpmf(np.arange(2, 10)[:, None]), axis=0)
    chances = special.softmax(logs[y - 2].sum(axis=0) - b**2 / 2)
    assert_mean(posterior(bugs(COUNTS % 0.2, y=y), draws=4_000)["b"], chances @ b)
