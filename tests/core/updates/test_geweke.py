"""Geweke's (2004) test: if data are drawn afresh after each sweep, the parameters keep their prior."""

import numpy as np
import pytest
from scipy.special import expit

from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.run.walker import Sampler, Walker, key_of
from tests.bugs_support import bugs
from tests.support import SEED, assert_moments

X, GROUP = np.linspace(-1, 2, 12), np.arange(12) % 6
MODEL = """for (i in 1:12) {{ {}; eta[i] <- a + b * x[i] + u[g[i]]; seen[i] ~ dnorm(y[i], 1) }}
for (j in 1:6) {{ u[j] ~ dnorm(0, 1 / sd^2) }}; a ~ dnorm(0.5, 4); b ~ dnorm(0, 4); sd ~ dunif(0.2, 1)"""
LIKELIHOODS = {
    "y[i] ~ dnorm(eta[i], 1)": lambda rng, eta: rng.normal(eta),
    "y[i] ~ dpois(exp(eta[i]))": lambda rng, eta: rng.poisson(np.exp(eta)),
    "y[i] ~ dbin(ilogit(eta[i]), 3)": lambda rng, eta: rng.binomial(3, expit(eta)),
}


def geweke(likelihood, simulate, scheme):
    """Real data become constants, so y is an unknown whose update is left out.

    `seen` keeps it from being simulated forward.
    """
    target = bugs(MODEL.format(likelihood), x=X, g=GROUP + 1, seen=X)
    arrays = target.model.graph.cells.arrays
    a, b, sd, u, y = (arrays[name].addresses for name in ("a", "b", "sd", "u", "y"))
    target.nodes = [nodes for nodes in target.nodes if nodes.owner.statement.name != "y"]
    sampler = Sampler.of(target, scheme)
    walker = Walker(sampler, target, sampler.program.constants.bind({}))
    walker.place(key_of(SEED, 0), target.start({}, SEED, 0))
    rng, kept = np.random.default_rng(SEED), []
    for sweep in range(1, 20_000):
        walker.state[y] = simulate(rng, walker.state[a] + walker.state[b] * X + walker.state[u][GROUP])
        walker.skip(sweep * sampler.updates)
        kept.append(walker.state[[a[0], b[0], sd[0]]])
    for draws, mean, spread in zip(
        np.array(kept[TUNING_SWEEPS:]).T, (0.5, 0, 0.6), (0.5, 0.5, 0.8 / 12**0.5), strict=True
    ):
        assert_moments(draws[None], mean, spread)
    return [type(update).__name__ for update in sampler.program.plan.updates]


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_the_textbook_sampler(likelihood):
    assert set(geweke(likelihood, LIKELIHOODS[likelihood], "systematic")) == {"Conjugate", "Slice"} - (
        {"Slice"} if "dnorm" in likelihood else set()
    )


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_blocks_shifts_and_stretches(likelihood):
    updates = geweke(likelihood, LIKELIHOODS[likelihood], "blocked")
    assert set(updates) >= {"OneBlock", "GaussianBlock" if "dnorm" in likelihood else "Laplace"}


def test_a_wrong_likelihood_is_caught():
    with pytest.raises(AssertionError):
        geweke("y[i] ~ dnorm(eta[i], 1)", lambda rng, eta: rng.normal(eta, 1.3), "blocked")
