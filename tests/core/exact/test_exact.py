import math

import numpy as np
import pytest
from scipy import stats

from gibbs_core.exact.solve import MODEST, solve
from gibbs_core.read.formula import formula_of
from tests.bugs_support import bugs
from tests.support import target_of


@pytest.mark.parametrize(
    ("model", "means", "sds", "correlation"),
    [
        ("gamma-gaussian", (0.6510591, 0.6359707), (0.3920872, 0.5794378), -0.2201909),
        ("narrow-ridge", (0, 0), (1, 1), 0.99),
        ("banana", (0, 1), (1, 1.5), 0),
        ("funnel", (0, 0), (3, math.exp(2.25)), 0),
        (
            "var x; var y; density = exp(-(x^2 + y^2)/2) + 1e4*exp(-((x - 7)^2 + (y - 5)^2)/2e-4)",
            (3.5, 2.5),
            (12.75005**0.5, 6.75005**0.5),
            8.75 / (12.75005 * 6.75005) ** 0.5,
        ),
        ("two-modes", (0, 0), (17**0.5, 17**0.5), 16 / 17),
        ("two-islands", (0, 0), (1.8125**0.5, 1.8125**0.5), 1.5625 / 1.8125),
        ("beta-binomial", (16 / 3, 1 / 3), (3.3428436, (8 / 252) ** 0.5), 0.8528029),
        (
            "var x in (0, 1); var y in (0, 1); density = x*y*(x < y)",
            (8 / 15, 0.8),
            ((11 / 225) ** 0.5, (2 / 75) ** 0.5),
            4 / 66**0.5,
        ),
        ("var x; var y; log_density = -abs(x - 1e9) - (y*1e6)^2/2", (1e9, 0), (2**0.5, 1e-6), 0),
        ("var x; var y; density = (1 + (x^2 + y^2)/2)^-2", (0, 0), (None, None), None),  # t, with 2 degrees of freedom
        ("var x; var y; density = exp(-y^2/2)/(1 + x^2)", (None, 0), (None, 1), None),
    ],
)
def test_moments_are_right_or_absent(model, means, sds, correlation):
    exact = solve(target_of(model))
    for i in (0, 1):
        assert exact.marginal(i).mean == pytest.approx(means[i], abs=2e-6 * (sds[i] or 1))
        assert exact.marginal(i).sd == pytest.approx(sds[i], abs=2e-6 * (sds[i] or 1))
    assert exact.correlation(0, 1) == pytest.approx(correlation, abs=2e-6)


def test_marginal_curves():
    x, y = (solve(target_of("gamma-gaussian")).marginal(i) for i in (0, 1))
    k, u, v = 12.4975465, x.points[x.points > 0], y.points
    np.testing.assert_allclose(
        x.heights[x.points > 0], k * u**2 * np.exp(1 / (u + 1) - 4 * u) * np.sqrt(np.pi / (u + 1)), 1e-6
    )
    np.testing.assert_allclose(y.heights, 2 * k * np.exp(2 * v - v**2) / (v**2 + 4) ** 3, 1e-6)


def test_the_distribution_function():
    marginal = solve(target_of("var x in (0, inf); density = x^-0.5 * exp(-x)")).marginal(0)
    np.testing.assert_allclose(marginal.cumulative, stats.gamma.cdf(marginal.cuts, 0.5), atol=5e-4)


def test_contours_hold_their_stated_mass():
    outlines = solve(target_of("var x; var y; log_density = -(x^2 + y^2)^1.0000001/2")).outlines(0, 1)
    masses = sorted(1 - np.exp(-(line**2).sum(axis=1).mean() / 2) for line in outlines)
    np.testing.assert_allclose(masses, [0.5, 0.8, 0.95, 0.99], atol=0.005)


@pytest.mark.parametrize(
    ("model", "f", "mean"),
    [
        ("gamma-gaussian", "x*y", 0.3640293),
        ("bivariate-normal", "x > 1", stats.norm.sf(1)),
        ("bivariate-normal", "x > 0 && y > 0", 1 / 3),
        ("banana", "x*y", 0),
        ("bivariate-normal", "1/x^2", None),
        ("vaccines", "vaccine == MVC && sex[male]", 0.10),
    ],
)
def test_expectations(model, f, mean):
    target = target_of(model)
    assert solve(target).expectation(formula_of(f, target.model).written) == pytest.approx(mean, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "diverges"),
    [
        ("no-joint", True),
        ("var x; var y; log_density = -(x - y)^2", True),
        ("var x; var y; log_density = -abs(x - y)", True),
        ("var x in (0, inf); density = x^-0.999 * exp(-x)", False),
        ("var x in (1, inf); density = x^-1.05", False),
        ("three-variables", False),
    ],
)
def test_no_figure_is_given_where_none_can_be_had(model, diverges):
    exact = solve(target_of(model))
    assert exact.marginal(0) is None
    assert exact.diverges == diverges


def test_pieces():
    assert solve(target_of("two-islands")).pieces() == 2
    assert solve(target_of("two-islands", d=0.8)).pieces() == 1
    assert solve(target_of("var i in {1..3}; var j in {1..3}; density = (i == j)")).pieces() == 3


def _weighted(x, weights):
    return float((x * weights).sum() / weights.sum())


_X = np.linspace(-12, 12, 480_001)
_PICKED = np.array([0.2, 0.3, 0.5]) * stats.norm.pdf(1.0, [0, 1, 4])
_MIXED = [0.7 * stats.norm.pdf(2, 0, 2**0.5), 0.3 * stats.norm.pdf(2, 3, 2**0.5)]
_N = np.arange(200)


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("x ~ dcat(w[]); y ~ dnorm(m[x], 1)", _weighted(np.arange(1, 4), _PICKED)),
        ("x ~ dbern(0.3); u ~ dnorm(3 * x, 1); two ~ dnorm(u, 1)", _MIXED[1] / sum(_MIXED)),
        (
            "x ~ dnorm(0, 1); y ~ dnorm(x, 1) T(0, )",
            _weighted(_X, stats.norm.pdf(_X) * stats.norm.pdf(1 - _X) / stats.norm.cdf(_X)),
        ),
        ("x ~ dnorm(0, 1) T(1, ); y ~ dnorm(x, 1)", stats.truncnorm.mean(0.5**0.5, np.inf, 0.5, 0.5**0.5)),
        ("x ~ dnorm(0, 1); y ~ dnorm(x, 1); new ~ dpois(x); later ~ dnorm(new, 1)", 0.5),
        (
            "x ~ dpois(6); p ~ dbeta(2, 2); two ~ dbin(p, x)",
            _weighted(_N[2:], stats.poisson.pmf(_N[2:], 6) * stats.betabinom.pmf(2, _N[2:], 2, 2)),
        ),
        ("x ~ dgamma(2, 1); for (i in 1:3) { same[i] ~ dpois(x) }", 8 / 4),
    ],
)
def test_small_bugs_models(text, mean):
    target = bugs(text, ("x",), y=1, two=2, w=[0.2, 0.3, 0.5], m=[0, 1, 4], same=[2, 2, 2])
    assert solve(target).marginal(0).mean == pytest.approx(mean, rel=1e-5)


def test_a_budget_is_kept_to():
    target = target_of("banana")
    assert solve(target, budget=1e6).marginal(0) is None
    assert solve(target, budget=MODEST).marginal(0)
