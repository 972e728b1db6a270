"""Each way of drawing, against SciPy. With one variable, exact draws are independent."""

import numpy as np
import pytest
from scipy import stats

from gibbs_core.exact.solve import solve
from tests.support import assert_mean, assert_moments, sample, target_of

NORMAL = "param m = 0; param s = 1 in (0, inf); var x {}; log_density = -((x - m)/s)^2/2"
AB = "param a = 1 in (0, inf); param b = 1 in (0, inf); "
GAMMA = AB + "var x {}; density = x^(a - 1) * exp(-b*x)"
INVERSE = AB + "var x {}; density = x^(-a - 1) * exp(-b/x)"
ROOT = AB + "var x {}; density = x^(-2*a - 1) * exp(-b/x^2)"
BETA = AB + "var x {}; density = x^(a - 1) * (1 - x)^(b - 1)"
LOG_NORMAL = AB + "var x {}; density = exp(-(log(x) - a)^2/(2*b^2))/x"
POISSON = AB + "var x {}; density = a^x/x!"
BINOMIAL = AB + "var x {}; density = choose(a, x) * b^x * (1 - b)^(a - x)"
NEGATIVE = AB + "var x {}; density = gamma(x + a)/x! * (1 - b)^x"
HALF, COUNTS = "in (0, inf)", "in {0..inf}"


def uniformised(draws, cdf, integer):
    jitter = np.random.default_rng(0).random(len(draws))
    return cdf(draws - 1) + jitter * (cdf(draws) - cdf(draws - 1)) if integer else cdf(draws)


def assert_follows(target, cdf):
    draws = sample(target, chains=1, burn_in=0).kept().ravel()
    assert stats.kstest(uniformised(draws, cdf, target.model.variables[0].domain.integer), "uniform").pvalue > 1e-7


@pytest.mark.parametrize(
    ("text", "parameters", "expected"),
    [
        (NORMAL.format(""), {"m": 1e9, "s": 0.1}, stats.norm(1e9, 0.1)),
        (NORMAL.format(""), {"m": 0, "s": 1e-6}, stats.norm(0, 1e-6)),
        (GAMMA.format(HALF), {"a": 3, "b": 4}, stats.gamma(3, scale=1 / 4)),
        (GAMMA.format(HALF), {"a": 0.05, "b": 1e6}, stats.gamma(0.05, scale=1e-6)),
        (GAMMA.format(HALF), {"a": 1e8, "b": 1}, stats.gamma(1e8)),
        (INVERSE.format(HALF), {"a": 0.5, "b": 3}, stats.invgamma(0.5, scale=3)),
        (ROOT.format(HALF), {"a": 4, "b": 9}, stats.gengamma(4, -2, scale=3)),
        (BETA.format("in (0, 1)"), {"a": 3001, "b": 7001}, stats.beta(3001, 7001)),
        (BETA.format("in (0, 1)"), {"a": 0.1, "b": 0.5}, stats.beta(0.1, 0.5)),
        (LOG_NORMAL.format(HALF), {"a": 2, "b": 3}, stats.lognorm(3, scale=np.exp(2))),
        (AB + "var x in (0, inf); density = exp(-a*x)", {"a": 7}, stats.expon(scale=1 / 7)),
        (AB + "var x in (-a, b); density = 1", {"a": 2, "b": 5}, stats.uniform(-2, 7)),
        (POISSON.format(COUNTS), {"a": 0.3}, stats.poisson(0.3)),
        (POISSON.format(COUNTS), {"a": 1e7}, stats.poisson(1e7)),
        (BINOMIAL.format("in {0..a}"), {"a": 12, "b": 0.8}, stats.binom(12, 0.8)),
        (BINOMIAL.format("in {0..a}"), {"a": 1e6, "b": 0.01}, stats.binom(10**6, 0.01)),
        (NEGATIVE.format(COUNTS), {"a": 2.5, "b": 0.1}, stats.nbinom(2.5, 0.1)),
        ("var x in {1..4}; density = x", {}, stats.rv_discrete(values=([1, 2, 3, 4], [0.1, 0.2, 0.3, 0.4]))),
    ],
)
def test_families(text, parameters, expected):
    assert_follows(target_of(text, **parameters), expected.cdf)


@pytest.mark.parametrize(
    ("text", "a", "b", "low", "high", "whole"),
    [
        (NORMAL, None, None, -1, 0.5, stats.norm()),
        (NORMAL, None, None, 1000, 2000, stats.norm()),
        (NORMAL, None, None, -40.001, -40, stats.norm()),
        (GAMMA, 3, 1, 900, 1e4, stats.gamma(3)),
        (GAMMA, 500, 1, 0.5, 2, stats.gamma(500)),
        (GAMMA, 0.3, 2, 0.01, 3, stats.gamma(0.3, scale=0.5)),
        (INVERSE, 2, 50, 0.01, 0.04, stats.invgamma(2, scale=50)),
        (ROOT, 4, 9, 0.1, 1.5, stats.gengamma(4, -2, scale=3)),
        (BETA, 300, 7000, 0.5, 0.9, stats.beta(300, 7000)),
        (BETA, 0.5, 0.5, 0.1, 0.95, stats.beta(0.5, 0.5)),
        (LOG_NORMAL, 1, 0.1, 100, 200, stats.lognorm(0.1, scale=np.e)),
        (AB + "var x {}; density = exp(-a*x)", 3, 1, 800, 801, stats.expon(scale=1 / 3)),
        (POISSON, 2, 1, 1, 6, stats.poisson(2)),
        (POISSON, 200, 1, 1000, 1100, stats.poisson(200)),
        (BINOMIAL, 5000, 0.9, 2000, 3000, stats.binom(5000, 0.9)),
        (NEGATIVE, 4, 0.3, 3000, 3200, stats.nbinom(4, 0.3)),
        (NEGATIVE, 0.2, 0.05, 1, 80, stats.nbinom(0.2, 0.05)),
        (NEGATIVE, 0.2, 0.2, 500, 600, stats.nbinom(0.2, 0.2)),
    ],
)
def test_truncated_families_far_into_the_tails(text, a, b, low, high, whole):
    integer = hasattr(whole, "pmf")
    text = text.format(f"in {{{low}..{high}}}" if integer else f"in ({low}, {high})")
    target = target_of(text, **({"a": a, "b": b} if a else {}))
    assert target.nodes[0].conditional.family(target.values).startswith("truncated")
    near = (high - low) * np.geomspace(1e-9, 1, 40_000)
    x = np.arange(low, high + 1) if integer else np.unique(np.clip([low + near, high - near], low, high))
    logs = whole.logpmf(x) if integer else whole.logpdf(x)
    mass = np.exp(logs - logs.max()) * (1 if integer else np.gradient(x))
    assert_follows(target, lambda v: np.interp(v, x, mass.cumsum() / mass.sum(), left=0))


LOGISTIC = "param m = 0; param s = 1 in (0, inf); var x; let z = (x - m)/s; density = exp(-z)/(1 + exp(-z))^2"


@pytest.mark.parametrize(("m", "s"), [(0, 1), (0, 1e-6), (0, 1e6), (1e9, 1), (-1e9, 0.01)])
@pytest.mark.parametrize("scheme", ["systematic", "metropolis"])
def test_any_scale_offset_and_start_needs_no_tuning(m, s, scheme):
    run = sample(target_of(LOGISTIC, m=m, s=s), inits={"x": m + 1800 * s}, scheme=scheme)
    assert_moments(run.kept()[0], m, s * np.pi / np.sqrt(3))


@pytest.mark.parametrize(
    "text",
    [
        "var x; density = exp(-(x - 3)^2) + 2*exp(-(x + 4)^2/4)",
        "var x in (0, 9); density = (x < 1) + 2*(5 < x < 5.5)",
        "var x in (0, inf); density = x^-0.5 * exp(-x^1.5)",
        "var k in {0..inf}; density = 1/(k!)^0.5 * 3^k",
        "var k in {-inf..inf}; log_density = -abs(k - 40)/7",
        "var x in (0, 1); var y in (-2, 2); log_density = y*x^2 + x",  # a normal only for y < 0
        "var x; density = exp(-x^2/2) * phi(3*x) * (2 + sin(x)) * (1 - ilogit(x))",
        "var x in (0.01, 0.99); density = exp(probit(x)) * gamma(x) * max(x, 0.3) * ifelse(x > 0.5, 2, 1)",
        "var x in (0, 1); var y in (0, 1); density = 8*x*y*(x < y)",
        "var x in (0, 1); var y in (0, 1); density = x^2*y*(1 - x - y)^3*(x + y < 1)",
        "var k in {1..inf}; var x in (1, inf); density = x^2 * exp(-x*k)",
    ],
)
def test_moments_match_quadrature(text):
    target = target_of(text)
    exact, kept = solve(target), sample(target, draws=40_000).kept()
    for i, draws in enumerate(kept):
        assert_moments(draws, exact.marginal(i).mean, exact.marginal(i).sd)


def test_slice_sampling_a_heavy_tail():
    draws = sample(target_of("var x; density = 1/(1 + x^2)")).kept()[0]
    for cut in (0, 1, 20):
        assert_mean(draws < cut, stats.cauchy.cdf(cut))


@pytest.mark.parametrize(
    "text, sign",
    [
        ("var x in (0, inf); density = x^-0.98 * exp(-x^1.5)", 1),
        ("var x in (-inf, 0); density = (-x)^-0.98 * exp(-(-x)^1.5)", -1),
        ("var x in (0, 40); density = x^-0.98 * exp(-x^1.5)", 1),
        ("var x in (-40, 0); density = (-x)^-0.98 * exp(-(-x)^1.5)", -1),
    ],
)
def test_slice_sampling_enters_and_leaves_a_spike(text, sign):
    draws = sign * sample(target_of(text)).kept()[0]
    assert (np.diff(draws) != 0).all()
    for cut in (1e-100, 1e-20, 1e-3, 0.5):
        assert_mean(draws < cut, stats.gamma.cdf(cut**1.5, 0.02 / 1.5))


def test_a_tiny_shape_never_gives_zero():
    assert sample(target_of(GAMMA.format(HALF), a=0.001, b=0.001)).kept().min() > 0
