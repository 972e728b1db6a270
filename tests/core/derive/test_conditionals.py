from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gibbs_core.errors import InputError
from gibbs_core.summarise.explain import explain
from tests.support import DENSITIES, ratio_check, target_of


@pytest.mark.parametrize("name", [*DENSITIES, "vaccines"])
def test_ratio_check_on_the_gallery(name):
    assert ratio_check(target_of(name)) > 100


def test_ratio_check_away_from_the_defaults():
    assert ratio_check(target_of("bivariate-normal", rho=-0.8, mu_x=3, mu_y=-40, sigma_x=0.1, sigma_y=7)) > 100


def test_the_ratio_check_catches_a_wrong_variance():
    target = target_of("bivariate-normal")
    x, y = target.nodes
    mean, variance = (match := x.conditional.match).arguments
    wrong = replace(x.conditional, match=replace(match, arguments=(mean, variance**2)))
    with pytest.raises(AssertionError):
        ratio_check(target, (replace(x, conditional=wrong), y))


@pytest.mark.parametrize(
    ("text", "family", "formula"),
    [
        ("gamma-gaussian", "gamma", "Gamma(shape = 3, rate = y^2 + 4)"),
        (
            "bivariate-normal",
            "normal",
            "Normal(mean = mu_x + rho*sigma_x*(y - mu_y)/sigma_y, variance = sigma_x^2*(1 - rho^2))",
        ),
        ("beta-binomial", "binomial", "Binomial(size = n, p = y)"),
        ("genetic-linkage", "binomial", "Binomial(n = 125, p = theta/(theta + 2))"),
        ("no-joint", "exponential", "Exponential(rate = y)"),
        ("vaccines", "categorical", None),
        ("banana", None, None),
        ("var x in (0, inf); density = x^-4 * exp(-2/x)", "inverse gamma", "InverseGamma(shape = 3, scale = 2)"),
        ("var x in (0, inf); density = exp(-log(x)^2/2)/x", "log-normal", "LogNormal(log mean = 0, log variance = 1)"),
        ("var x in (0, 1); log_density = log(x^3000 * (1 - x)^7000)", "beta", "Beta(a = 3001, b = 7001)"),
        ("param m = 3; var k in {0..inf}; density = m^k/k!", "poisson", "Poisson(mean = m)"),
        (
            "var k in {0..inf}; density = choose(k + 2, k) * 0.25^k",
            "negative binomial",
            "NegativeBinomial(size = 3, p = 1 - 0.25)",
        ),
        (
            "var x; density = exp(-x^2/2) * (x > 5)",
            "truncated normal",
            "Normal(mean = 0, variance = 1) truncated to (5, inf)",
        ),
        (
            "var x; var y; density = (x^2 + y^2 < 1)",
            "uniform",
            "Uniform(lower = -sqrt(1 - y^2), upper = sqrt(1 - y^2))",
        ),
        (
            "var x in (0, 1); var y in (0, 1 - x); density = x*y*(1 - x - y)",
            "scaled beta",
            "(1 - y)*Beta(a = 2, b = 2)",
        ),
        ("var n in {3..inf}; density = 2^n/(n - 3)!", "shifted poisson", "3 + Poisson(mean = 2)"),
        ("var k in {1..6}; density = k^2", "categorical", None),
        ("var x; density = exp(-(x^2)^0.5)", None, None),  # |x|, not x
        ("var x in (0, 1); var y in (0, 1); density = x + y", None, None),
        ("var x; density = x^2 * exp(-x^2)", None, None),
        ("var x in (-1, 5); density = x^2 * exp(-x)", None, None),  # not a gamma left of 0
        ("var x in (0, 1); density = exp(x^2)", None, None),  # no normal has a negative variance
        ("param c = 1; var x in (0, 1); density = exp(c*x^2)", None, None),
    ],
)
def test_families(text, family, formula):
    target = target_of(text)
    first = explain(target)[target.model.names[0]]
    assert first.family == family
    assert formula in (None, first.formula)
    assert ratio_check(target)


def test_a_blanket_holds_only_the_neighbours():
    target = target_of("var a; var b; var c; log_density = -a^2 - (b - a)^2 - (c - b)^2")
    assert [entry.depends_on for entry in explain(target).values()] == [("b",), ("a", "c"), ("b",)]


OWN = {
    "(-inf, inf)": ["exp(-({v} - {c})^2)", "exp(-{c}*{v}^2 + {v})"],
    "(0, inf)": ["{v}^{c} * exp(-{v})", "exp(-{c}*{v})", "{v}^-4 * exp(-{c}/{v})", "exp(-(log({v}) - {c})^2)"],
    "(0, 1)": ["{v}^{c} * (1 - {v})^2", "1", "exp({c}*{v})"],
    "(1, 4)": ["{v}^{c} * exp(-{v})", "({v} - 1)^{c}", "exp(-{v}^2)"],
    "{0..inf}": ["{c}^{v}/{v}!", "choose({v} + {c}, {v}) * 0.3^{v}", "0.5^{v}"],
    "{0..9}": ["choose(9, {v}) * {c}^{v}", "1 + {v}", "{c}^{v}/{v}!"],
}
LINKS = [
    "exp(-{c}*({a} - {b})^2)",
    "exp(-({a}*{b} - {c})^2/4)",
    "exp(-{a}*{b}^2)",
    "({a} + {b} < 4)",
    "({a} >= {b})",
    "({a}^2 + {b}^2 < 9)",
    "(1 + {b}^2)^(-{a}^2)",
    "(exp(-{a}^2) + exp(-{b}^2))",
]


@st.composite
def densities(draw):
    names = "xyz"[: draw(st.integers(1, 3))]
    constant = st.sampled_from(["0.5", "1", "2.5", "k"])
    lines, factors = ["param k = 1.5 in (0, inf)"], []
    for v in names:
        domain = draw(st.sampled_from(list(OWN)))
        lines.append(f"var {v} in {domain}")
        factors.append(draw(st.sampled_from(OWN[domain])).format(v=v, c=draw(constant)))
    for _ in range(draw(st.integers(0, 2)) if len(names) > 1 else 0):
        a, b = draw(st.permutations(names))[:2]
        factors.append(draw(st.sampled_from(LINKS)).format(a=a, b=b, c=draw(constant)))
    return "; ".join([*lines, "density = " + " * ".join(factors)])


@given(densities())
def test_ratio_check_on_generated_densities(text):
    try:
        target = target_of(text)
    except InputError:
        assume(False)
    assume(abs(target.survey.cloud).max() < 1e6)
    assert ratio_check(target)
