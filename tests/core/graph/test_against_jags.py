"""Forty models, against the answers that scripts/jags_answers.py stored. None is given inits."""

import pytest

from tests.bugs_support import JAGS, from_corpus, graph_ratio_check, posterior
from tests.support import assert_mean

TEXTBOOK = [
    "dirichlet_counts",
    "local_level",
    "multivariate_normal",
    "nested_logistic",
    "random_slopes",
    "weibull_censored",
]
CASES = [
    *((name, "blocked") for name in JAGS),
    *((name, "systematic") for name in TEXTBOOK),
    ("meta_analysis", "random"),
    ("meta_analysis", "overrelaxed"),
    ("exponential_smoothing", "metropolis"),
]


@pytest.mark.parametrize(("name", "scheme"), CASES)
def test_means_and_standard_deviations(name, scheme):
    length = 120_000 if name == "n_mixture" else 15_000  # its counts and their chance of being seen trade off slowly
    draws = posterior(from_corpus(name, list(JAGS[name])), scheme, draws=length, burn_in=2000)
    for node, known in JAGS[name].items():
        assert_mean(draws[node], known["mean"], known["mcse_mean"] + 1e-9)
        assert_mean((draws[node] - known["mean"]) ** 2, known["sd"] ** 2, 2 * known["sd"] * known["mcse_sd"] + 1e-9)


@pytest.mark.parametrize("name", JAGS)
def test_ratio_check(name):
    assert graph_ratio_check(from_corpus(name))
