"""Joints whose integral is decided far from where a chain begins."""

import pytest

from gibbs_gui import explain

EFFECT = "u | t ~ normal(mean = 10/(1 + t), var = 1/(1 + t))\nt | u ~ gamma(shape = 0.5, rate = u^2/2 + RATE)"
SCHOOLS = """data y = c(28, 8, -3, 7, -1, 1, 18, 12)
var u[1..8]
guess u[i] ~ normal(mean = (y[i]/100 + t*m)/(0.01 + t), var = 1/(0.01 + t)) for i in 1..8
guess m ~ normal(mean = mean(u), var = 1/(8*t))
guess t ~ gamma(shape = SHAPE, rate = sum((u - m)^2)/2)"""


def both(formula, within):
    return f"var x in {within}\nvar y in {within}\nx | y ∝ {formula}\ny | x ∝ {formula}"


@pytest.mark.parametrize(
    ("text", "compatible"),
    [
        # Besag's auto-Poisson has a joint only where the counts repel.
        ("x | y ~ poisson(mean = exp(y/1000))\ny | x ~ poisson(mean = exp(x/1000))", False),
        ("x | y ~ poisson(mean = exp(-y/1000))\ny | x ~ poisson(mean = exp(-x/1000))", True),
        ("\n".join(f"guess {a} ~ normal(mean = {b}*{c}, var = 1)" for a, b, c in ("xyz", "yxz", "zxy")), False),
        # Hobert and Casella's random effect, with a prior of 1/t for its precision.
        (EFFECT.replace("RATE", "0"), False),
        (EFFECT.replace("RATE", "0.000001"), True),
        (SCHOOLS.replace("SHAPE", "4"), False),
        (SCHOOLS.replace("SHAPE", "3.5"), True),
        ("var p in (0, 1)\nk | p ~ binomial(n = 10, p = p)\np | k ∝ p^(k - 1)*(1 - p)^(9 - k)", False),
        (both("exp(-(x - y)^2/2)", "(0, inf)"), False),
        (both("1/(x + y)^2", "(0, 1)"), False),
        (both("1/(x + y)", "(0, 1)"), True),
        (both("1/(x^2 + y^2)", "(-1, 1)"), False),
        ("var x\nx | y ∝ exp(-x^2/2 - (y - x^2)^2/2)\ny | x ~ normal(mean = x^2, var = 1)", True),
        ("var x in (3, inf)\nx | y ∝ exp(-(y*x)^2/2)/log(x)^2\ny | x ~ normal(mean = 0, sd = 1/x)", None),
    ],
)
def test_the_integral(text, compatible):
    assert explain(text)["compatible"] is compatible
