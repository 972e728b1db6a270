"""Where a posterior has several modes or pieces, the default four chains do not all sit in one."""

import numpy as np
import pytest

from tests.bugs_support import bugs, posterior
from tests.support import SEED

Y = np.array([1998, 2001, 2000, 2003, 1997, 1999, 2002, 2000, 2001, 1999.0])
NORMAL = "for (i in 1:10) { y[i] ~ dnorm(mu, tau) }"
MEAN, PRECISION = "mu ~ dnorm(0, 1.0E-4)", "tau ~ dgamma(0.001, 0.001)"
CONFLICTS = {
    "the mean first": ([NORMAL, MEAN, PRECISION], Y),
    "the precision first": ([NORMAL, PRECISION, MEAN], Y),
    "below the prior": ([NORMAL, MEAN, PRECISION], -Y),
    "small units": ([NORMAL, "tau ~ dgamma(0.001, 1.0E-12)", "mu ~ dnorm(0, 1.0E4)"], Y / 1e4),
    "large units": ([NORMAL, PRECISION, "mu ~ dnorm(0, 1.0E-12)"], Y * 1e4),
    "a standard deviation": ([NORMAL, MEAN, "tau <- pow(s, -2); s ~ dunif(0, 10000)"], Y),
    "a log standard deviation": ([NORMAL, MEAN, "tau <- exp(-2 * s); s ~ dnorm(0, 0.01)"], Y),
    "heavy tails": (["for (i in 1:10) { y[i] ~ dt(mu, tau, 4) }", MEAN, PRECISION], Y),
    "a hierarchy": (["for (i in 1:10) { y[i] ~ dnorm(u[i], 1); u[i] ~ dnorm(mu, tau) }", MEAN, PRECISION], Y),
    "a prediction": ([NORMAL, PRECISION, MEAN, "new ~ dnorm(mu, tau)"], Y),
    "a Wishart": (
        ["for (i in 1:10) { y[i, ] ~ dmnorm(c(mu, 0), W) }; W ~ dwish(eye, 2)", MEAN],
        np.column_stack([Y, np.sin(Y)]),
    ),
}


def chains(model, scheme="blocked", burn_in=30, **data):
    return posterior(bugs(model, **data), scheme, draws=20, burn_in=burn_in, chains=4)


@pytest.mark.parametrize("scheme", ["systematic", "blocked"])
@pytest.mark.parametrize("name", CONFLICTS)
def test_chains_sit_near_the_prior_and_near_the_data(name, scheme):
    lines, y = CONFLICTS[name]
    share = chains("\n".join(lines), scheme, y=y, eye=np.eye(2))["mu"].mean(axis=1) / y.ravel()[0]
    assert share.min() < 0.2
    assert share.max() > 0.9


@pytest.mark.parametrize(
    "model",
    [
        "y ~ dnorm(a^2, 1); a ~ dnorm(0, 1.0E-6)",
        "y ~ dpois(abs(a)); a ~ dunif(-1000, 1000)",
        "y ~ dnorm(a * b, 1); z ~ dnorm(a - b, 1); a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01)",
    ],
)
def test_chains_start_in_modes_of_opposite_sign(model):
    target = bugs(model, y=100, z=0)
    a = [target.start({}, SEED, chain)[target.model.recorded[target.model.index("a")]] for chain in (1, 3)]
    assert min(a) < -1
    assert max(a) > 1


@pytest.mark.parametrize(
    "model",
    [
        "a ~ dbern(0.02); b ~ dbern(0.05); on ~ dbern(max(a, b))",
        "a ~ dbern(0.98); b ~ dbern(0.95); on ~ dbern(a * b)",
        "a ~ dcat(c(99, 1)); b ~ dcat(c(99, 1)); k ~ dcat(gate[max(a, b), ]); on <- k - 1",
    ],
)
def test_chains_start_on_both_sides_of_a_gate(model):
    target = bugs(f"{model}; y ~ dbern(0.1 + 0.8 * on)", ["on"], y=1, gate=np.eye(2))
    starts = posterior(target, scheme="systematic", draws=1, burn_in=0, chains=4)["on"]  # which cannot cross
    assert set(starts.ravel()) == {0, 1}


def test_chains_start_in_different_pieces_of_a_fixed_sum():
    target = bugs("a ~ dpois(3); b ~ dpois(7); one ~ dbern(equals(a + b, 10))", one=1)
    assert len({target.start({}, SEED, chain)[target.model.recorded[0]] for chain in range(7)}) > 1


@pytest.mark.parametrize("scheme", ["systematic", "blocked"])
def test_vague_priors_still_come_in(scheme):
    model = """for (i in 1:8) { n[i] ~ dpois(exp(a + b * (i - 4.5))); u[i] ~ dnorm(m, s)
    for (j in 1:3) { y[i, j] ~ dnorm(u[i], tau) } }
    a ~ dnorm(0, 1.0E-6); b ~ dnorm(0, 1.0E-6); m ~ dnorm(0, 1.0E-6)
    s ~ dgamma(0.001, 0.001); tau ~ dgamma(0.001, 0.001)"""
    y = 250 + 10 * np.sin(np.arange(8))[:, None] + [-1, 0, 1]
    draws = chains(model, scheme, 1000, n=np.full(8, 20), y=y)
    assert np.abs(draws["a"].mean(axis=1) - 3).max() < 0.3
    assert np.abs(draws["m"][1:].mean(axis=1) - 250).max() < 10
