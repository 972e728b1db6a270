"""Formulas that overflow or cancel on the way to an ordinary number."""

import numpy as np
import pytest
from scipy import stats

from gibbs_core.summarise.explain import explain
from tests.bugs_support import bugs, posterior
from tests.support import SEED, assert_mean


@pytest.mark.parametrize(("size", "sign", "choice"), [(3, "-", "p"), (3, "", "e"), (10, "-", "p"), (10, "-", "e")])
def test_a_softmax_far_beyond_overflow(size, sign, choice):
    """The largest weight takes everything, so b is half a normal."""
    softmax = f"for (k in 1:{size}) {{ e[k] <- exp({sign}b * k); p[k] <- e[k] / sum(e[]) }}"
    model = f"{softmax}; y ~ dcat({choice}); z ~ dcat({choice}); n[1:{size}] ~ dmulti({choice}, 1)"
    best = 1 if sign else size
    draws = posterior(bugs(f"{model}; b ~ dnorm(0, 1.0E-6)", ["b", "z", "p", "n"], y=best), draws=2000)
    assert_mean(draws["b"], stats.halfnorm.mean(scale=1000))
    far = draws["b"] > 50
    for node, value in (("z", best), (f"p[{best}]", 1), (f"n[{best}]", 1)):
        assert draws[node][far] == pytest.approx(value)


@pytest.mark.parametrize(
    ("law", "likelihood"),
    [
        ("dnegbin(r / (r + m), r) T(1, )", lambda m: stats.poisson.pmf(2, m) / stats.poisson.sf(0, m)),
        ("dnegbin(r / (r + m), r) T(, 3)", lambda m: stats.poisson.pmf(2, m) / stats.poisson.cdf(3, m)),
        ("dt(m, 1, r) T(1, )", lambda m: stats.norm.pdf(2, m) / stats.norm.sf(1, m)),
    ],
)
def test_a_truncated_distribution_that_has_reached_its_limit(law, likelihood):
    grid = np.linspace(0, 5, 2001)[1::2]
    draws = posterior(bugs(f"y ~ {law}; m ~ dunif(0, 5); r ~ dlnorm(45, 1)", y=2), draws=3000)
    assert_mean(draws["m"], np.average(grid, weights=likelihood(grid)))


@pytest.mark.parametrize(
    ("law", "log_likelihood"),
    [
        ("dpois(s) T(, 2)", lambda s: -np.log(1 + s + s**2 / 2)),
        ("dnorm(s, 1) T(, 2)", lambda s: stats.norm.logpdf(0, s) - stats.norm.logcdf(2, s)),
    ],
)
def test_a_heavy_tail_does_not_reach_where_a_truncated_density_is_only_rounding(law, log_likelihood):
    grid = stats.pareto.ppf(np.linspace(0, 1, 20_001)[1::2], 1.5, scale=0.5)
    draws = posterior(bugs(f"y ~ {law}; s ~ dpar(1.5, 0.5)", y=0), draws=5000)
    assert_mean(np.log(draws["s"]), np.average(np.log(grid), weights=np.exp(log_likelihood(grid))))


def test_a_square_of_parts_that_cancel_is_not_multiplied_out():
    y, grid = np.array([-0.9, 0.4, -0.1]), stats.lognorm.ppf(np.linspace(0, 1, 200_001)[1::2], 1)
    draws = posterior(bugs("for (i in 1:3) { y[i] ~ dnorm(s %% 2, 4) }; s ~ dlnorm(0, 1)", y=y))
    weights = stats.norm.pdf(y[:, None], grid % 2, 0.5).prod(axis=0)
    assert_mean(np.log(draws["s"]), np.average(np.log(grid), weights=weights))


def test_equal_counts_each_count():
    model = "v <- c(a, 1, 2); for (k in 1:3) { q[k] <- v[k] / sum(v[]) }; y[1:3] ~ dmulti(q[], 20); a ~ dunif(0, 9)"
    grid = np.linspace(0, 9, 2001)[1::2]
    assert_mean(posterior(bugs(model, y=[8, 6, 6]))["a"], np.average(grid, weights=grid**8 / (grid + 3) ** 20))


def test_the_height_of_a_growth_curve_stays_conjugate():
    curve = "y ~ dnorm(top * exp(rate) / (lag + exp(rate)), 1)"
    target = bugs(f"{curve}; top ~ dnorm(0, 1); rate ~ dnorm(0, 1); lag ~ dexp(1)", y=1)
    assert explain(target)["top"].family == "normal"


@pytest.mark.parametrize("x", [[-1, 0, -1.5], [1, 0, 1.5]])
def test_a_covariate_of_zero_sets_no_limit(x):
    grid = np.linspace(-8, 8, 16_001)
    means = np.maximum(1 + np.outer(x, grid), 0)
    draws = posterior(bugs("for (i in 1:3) { y[i] ~ dpois(1 + b * x[i]) }; b ~ dnorm(0, 1)", x=x, y=[1, 1, 1]))
    assert_mean(draws["b"], np.average(grid, weights=stats.norm.pdf(grid) * stats.poisson.pmf(1, means).prod(axis=0)))


def test_a_heavy_tail_under_a_logit():
    grid = stats.pareto.ppf(np.linspace(0, 1, 200_001)[1::2], 0.2)
    draws = posterior(bugs("s ~ dpar(0.2, 1); y ~ dbin(ilogit(s), 4)", y=4))
    assert_mean(np.log(draws["s"]), np.average(np.log(grid), weights=stats.logistic.cdf(grid) ** 4))


def test_a_uniform_whose_limit_could_be_written_more_briefly():
    model = "p ~ dunif(0, 1); for (i in 1:2) { y[i] ~ dunif(-1, (p + p * x[i]) / (1 + (p + p * x[i]))) }"
    assert_mean(posterior(bugs(model, x=[1, 2]), draws=3000)["y[1]"], -np.log(3) / 4)


def test_a_long_product_with_a_zero_has_no_sign():
    model = "for (j in 1:10) { v[j] <- s * x[j] }; s ~ dexp(1); nothing <- log(prod(v))"
    assert (posterior(bugs(model, ["nothing"], x=np.arange(-1, 9)), draws=10)["nothing"] == -np.inf).all()


def test_a_start_stays_in_range_where_its_limits_had_crossed():
    target = bugs("a ~ dlogis(-2, 1); b ~ dunif(-1, a); y ~ dexp(punif(0.31, b, 1))", y=2)
    a, b = (target.model.graph.cells.arrays[name].base for name in "ab")
    for chain in range(12):
        state = target.start({}, SEED, chain)
        assert -1 < state[b] < state[a]


def test_limits_are_evidence():
    assert not bugs("m ~ dnorm(0, 1); t ~ dnorm(m, 1) I(low, )", low=2).model.notes
    assert "Nothing is observed" in bugs("m ~ dnorm(0, 1); t ~ dnorm(m, 1) T(low, )", low=2).model.notes[0]
