"""Mass that lies within rounding of an end of the support still counts."""

import numpy as np
import pytest
from scipy import special, stats

from tests.bugs_support import bugs, posterior
from tests.support import assert_mean, assert_moments, sample, target_of

SUCCESSES = np.array([10] * 44 + [0] * 14 + [3, 7])
GRID = np.geomspace(1e-6, 30, 4000)


def mean_by_quadrature(log_density):
    weights = special.softmax(log_density + np.log(GRID))
    return weights @ GRID


@pytest.mark.parametrize("scheme", ["systematic", "blocked"])
def test_rates_that_round_to_one(scheme):
    model = "for (i in 1:60) { y[i] ~ dbin(p[i], 10); p[i] ~ dbeta(a, b) }; a ~ dexp(1); b ~ dexp(1)"
    draws = posterior(bugs(model, ["a", "b"], y=SUCCESSES), scheme, draws=30_000)
    assert_mean(draws["a"], 0.0509, 5e-5)
    assert_mean(draws["b"], 0.0166, 5e-5)


def test_rates_with_no_family_that_round_to_one():
    """With q beside it in the likelihood, p is slice-sampled. Its first two moments give the truth."""
    y = np.array([1] * 18 + [0] * 2)
    model = "for (i in 1:20) { y[i] ~ dbern(0.95 * p[i]); p[i] ~ dbeta(1, b) }; b ~ dexp(20)"
    chance = 0.95 / (1 + GRID)
    truth = mean_by_quadrature(18 * np.log(chance) + 2 * np.log1p(-chance) - 20 * GRID)
    assert_mean(posterior(bugs(model, ["b"], y=y), draws=150_000)["b"], truth)


def test_a_random_walk_into_a_spike_comes_out_again():
    draws = posterior(bugs("p ~ dbeta(0.05, 0.05); y ~ dbern(p)", y=1), "metropolis", draws=60_000)
    assert_mean(draws["p"], 1.05 / 1.1)


@pytest.mark.parametrize("chance", ["p", "0.5 * p"])
def test_a_shape_that_is_lost_beside_one(chance):
    """At such shapes p is all but 0, and the data say nothing."""
    draws = posterior(bugs(f"a ~ dlnorm(-40, 1); p ~ dbeta(a, 5); y ~ dbern({chance})", y=0), inits={"a": 4e-18})
    assert_moments(np.log(draws["a"]), -40, 1)


def test_gammas_that_underflow():
    y = np.array([0] * 11 + [4])
    model = "for (i in 1:12) { y[i] ~ dpois(rate[i]); rate[i] ~ dgamma(a, 1) }; a ~ dexp(500)"
    truth = mean_by_quadrature(stats.nbinom.logpmf(y[:, None], GRID, 0.5).sum(axis=0) - 500 * GRID)
    assert_mean(posterior(bugs(model, ["a"], y=y), draws=30_000)["a"], truth)


def test_shares_that_underflow():
    model = "p[1:3] ~ ddirch(c(a, a, a)); for (i in 1:4) { y[i] ~ dcat(p[]) }; a ~ dexp(500)"
    truth = mean_by_quadrature(
        stats.dirichlet_multinomial.logpmf([4, 0, 0], GRID[:, None] * np.ones(3), 4) - 500 * GRID
    )
    assert_mean(posterior(bugs(model, ["a"], y=[1] * 4), draws=30_000)["a"], truth)


def test_shares_with_no_family_whose_gammas_all_underflow():
    target = bugs("p[1:3] ~ ddirch(rep(0.001, 3)); y ~ dbern(0.1 + 0.8 * p[1])", y=1)
    assert_mean(posterior(target)["p[2]"], 1 / 11, 1e-4)


@pytest.mark.parametrize("freedom", ["1", "k; k ~ dgamma(1.0E6, 1.0E6)"])
def test_a_prior_whose_power_at_zero_is_shared_between_two_factors(freedom):
    value, _, prior = freedom.partition("; ")
    target = bugs(f"s ~ dscaled.gamma(5, {value}); t ~ dpois(s); y ~ dnorm(t, 1); {prior}", y=0)
    counts = np.arange(12)[:, None]
    weights = stats.norm.pdf(counts[:, 0]) @ stats.poisson.pmf(counts, GRID) * GRID**0.5 / (1 + 25 * GRID)
    assert_mean(posterior(target)["s"] < 0.03, weights[GRID < 0.03].sum() / weights.sum(), 0.002)


@pytest.mark.parametrize(
    "model",
    [
        "p ~ dbeta(2, 0.01); y ~ dbin(p, 3); odds <- logit(p)",
        "for (k in 1:2) { p[k] ~ dbeta(2, 0.01) }; z ~ dcat(c(1, 1)); y ~ dbin(p[z], 3); odds <- logit(p[z])",
        "p[1:3] ~ ddirch(c(0.005, 0.005, 4)); y ~ dcat(p); odds <- logit(p[3])",
    ],
)
def test_a_derived_log_keeps_what_rounding_took(model):
    draws = posterior(bugs(model, ["odds"], y=3))
    assert_mean(draws["odds"], special.digamma(5) - special.digamma(0.01))


def test_a_density_with_a_spike_at_a_parameter():
    text = "param top = 3; var b in (0, inf); var x in (2, top); density = b * (top - x)^(b - 1) * exp(-50*b)"
    assert_mean(sample(target_of(text)).kept()[0], 1 / 50)


@pytest.mark.parametrize("offset", ["x[i]", "x[i] + b - 900"])
def test_zero_counts_under_a_vague_prior(offset):
    """The means underflow for much of the time, and the data still rule out a large intercept."""
    model = f"for (i in 1:20) {{ y[i] ~ dpois(exp(a + {offset})) }}; a ~ dnorm(0, 1e-6); b ~ dnorm(0, 1)"
    x, shift = np.linspace(0, 1, 20), 900 if "b" in offset else 0
    edge = shift - np.log(np.exp(x).sum()) - np.euler_gamma
    truth = stats.truncnorm.mean(-np.inf, edge / 1000, scale=1000)
    assert_mean(posterior(bugs(model, x=x, y=0 * x), "systematic")["a"], truth, 0.1)
