"""A prediction never moves the posterior. Where its arguments are invalid it is undefined."""

import numpy as np
import pytest
from scipy import stats

from gibbs_core.errors import InputError
from gibbs_core.summarise.explain import explain
from tests.bugs_support import bugs, posterior
from tests.support import assert_mean, assert_moments

LINE = "for (i in 1:6) { y[i] ~ dpois(a + b * i) }; a ~ dunif(0, 50); b ~ dnorm(0, 0.01); ynew ~ dpois(a + b * 9)"
CENTRE = "m ~ dnorm(0, 1); y ~ dnorm(m, 1)"  # with y = 1, m is N(0.5, 0.5)
NEGATIVE = stats.norm.cdf(0, 0.5, 0.5**0.5)


@pytest.mark.parametrize("scheme", ["systematic", "blocked", "random", "metropolis"])
def test_a_count_whose_mean_may_be_negative(scheme):
    draws = posterior(bugs(LINE, y=[12, 11, 9, 8, 5, 5]), scheme, draws=60_000)
    assert_mean(draws["b"], -1.461, 0.001)
    assert np.array_equal(np.isnan(draws["ynew"]), draws["a"] + 9 * draws["b"] < 0)


@pytest.mark.parametrize("scheme", ["systematic", "blocked"])
@pytest.mark.parametrize(
    "prediction",
    [
        "z ~ dnorm(0, m)",
        "z ~ dnorm(log(m), 1)",
        "z ~ dunif(0, m)",
        "z ~ dnorm(0, 1) T(0, m)",
        "z ~ dt(0, m, 4)",
        "z ~ dweib(2, m) T(1, )",
        "z ~ dcat(c(1, m))",
        "z ~ dpois(step(m)) T(1, )",
        "z ~ dbin(0.5 * step(m), 4) T(1, )",
        "w ~ dexp(m); z ~ dbern(step(w - 1))",
        "w ~ dpois(m); z <- step(w - 1)",
        "w ~ dcat(c(1, m)); v <- c(3, 4); z ~ dnorm(v[w], 1)",
        "p[1:2] ~ ddirch(c(1, m)); z <- p[1]",
        "k[1:2] ~ dmulti(c(1, m), 3); z <- k[1]",
        "Q[1, 1] <- m; Q[2, 2] <- 1; Q[1, 2] <- 0; Q[2, 1] <- 0; v[1:2] ~ dmnorm(c(0, 0), Q); z <- v[2]",
        "R[1, 1] <- m; R[2, 2] <- 1; R[1, 2] <- 0; R[2, 1] <- 0; W[1:2, 1:2] ~ dwish(R, 3); z <- W[2, 2]",
    ],
)
def test_it_is_undefined_exactly_where_its_arguments_are_invalid(prediction, scheme):
    draws = posterior(bugs(f"{CENTRE}; {prediction}", ["m", "z"], y=1), scheme, draws=3000)
    assert_moments(draws["m"], 0.5, 0.5**0.5)
    assert np.array_equal(np.isnan(draws["z"]), draws["m"] < 0)


@pytest.mark.parametrize(
    ("law", "twin", "low", "high"),
    [
        ("dt(1, 4, 3)", stats.t(3, 1, 0.5), -np.inf, np.inf),
        ("dlogis(0, 2) T(30, )", stats.logistic(0, 0.5), 30, np.inf),
        ("dweib(2, 1) T(0.5, 1)", stats.weibull_min(2), 0.5, 1),
    ],
)
def test_one_with_no_family_is_drawn_by_inversion(law, twin, low, high):
    z = posterior(bugs(f"z ~ {law}"), draws=2000)["z"]
    assert_moments((twin.sf(z) - twin.sf(high)) / (twin.sf(low) - twin.sf(high)), 0.5, 12**-0.5)


@pytest.mark.parametrize("law", ["dt(0, 1, a)", "dpar(a, 1)", "dlnorm(0, a^4)", "dpois(exp(1 / a))"])
@pytest.mark.parametrize("evidence", ["", "y ~ dbern(exp(-a))"])
def test_one_that_overflows_leaves_its_parents_alone(law, evidence):
    draws = posterior(bugs(f"a ~ dexp(100); z ~ {law}; {evidence}", y=1), "systematic", draws=3000)
    assert_mean(draws["a"], 1 / 101 if evidence else 1 / 100)


def test_one_that_overflows_is_infinite_and_not_undefined():
    z = posterior(bugs("z ~ dpar(0.001, 1)"), draws=2000)["z"]
    assert_mean(z > 1e300, 1e300**-0.001)


def test_a_count_too_large_to_hold():
    target = bugs("mu ~ dnorm(0, 1.0E-3); y ~ dpois(exp(mu))")
    assert_mean(posterior(target)["y"] > 1e16, stats.norm.sf(np.log(1e16) / 1000**0.5))
    with pytest.raises(InputError, match="count too large to hold"):
        posterior(bugs("y ~ dpois(1e17); seen ~ dnorm(0 * y, 1); also ~ dbern(step(y))", seen=0, also=1))


def test_its_formula_is_its_own_distribution():
    assert explain(bugs(LINE, y=[12, 11, 9, 8, 5, 5]))["ynew"].formula == "Poisson(mean = a + 9*b)"
