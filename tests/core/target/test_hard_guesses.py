"""Guesses that are wrong only somewhere, and right ones whose arithmetic fails far from the data."""

import pytest

import gibbs_gui as gibbs

MIXTURE = """model { for (i in 1:6) { z[i] ~ dbern(p); y[i] ~ dnorm(mu[z[i] + 1], tau) }
  for (k in 1:2) { mu[k] ~ dnorm(0, 0.0001) }; tau ~ dgamma(0.01, 0.01); p ~ dbeta(1, 1) }
list(y = c(53, 52, 55, 80, 82, 85))"""
DENSITY = """data y = c(53, 52, 55, 80, 82, 85)\nvar z[1..6] in {0, 1}\nvar a\nvar b\nvar p in (0, 1)
let first = normal(y, mean = a, sd = 1)\nlet second = normal(y, mean = b, sd = 1)
density = prod((p*first)^z * ((1 - p)*second)^(1 - z)) * exp(-(a^2 + b^2)/20000)"""
OCCUPANCY = """model { for (i in 1:8) { z[i] ~ dbern(psi); y[i] ~ dbin(z[i]*p, 3) }
  psi ~ dbeta(1, 1); p ~ dbeta(1, 1) }\nlist(y = c(0, 1, 2, 3, 1, 1, 1, 1))"""
CHANGE = """model { for (i in 1:20) { y[i] ~ dpois(ifelse(i <= k, a, b)) }
  a ~ dgamma(1, 1); b ~ dgamma(1, 1); k ~ dcat(q) }\nlist(y = c(rep(2, 3), rep(0, 14), rep(3, 3)), q = rep(1, 20))"""
CHAIN = "var s[1..400] in {0, 1}\nlog_density = sum(s[i]*s[i + 1] for i in 1..399)"
ONE, TWO = (f"dnorm(y[i], mu[{k}], tau)" for k in (1, 2))


def check(model, guess):
    (found,) = gibbs.explain(f"{model}\nguess {guess}")["guesses"].values()
    return found


@pytest.mark.filterwarnings("ignore::gibbs_gui.InputWarning")
@pytest.mark.parametrize(
    ("model", "form", "right", "wrong"),
    [
        (MIXTURE, f"z[i] ~ bernoulli(p = p*{TWO}/(p*{TWO} + {{}}*{ONE}))", "(1 - p)", "p"),
        (DENSITY, "z[i] ~ bernoulli(p = p*first[i]/(p*first[i] + {}*second[i]))", "(1 - p)", "p"),
        (OCCUPANCY, "p ~ beta(a = 1 + sum(y), b = 1 + 3*{} - sum(y))", "sum(z)", "8"),
        (OCCUPANCY, "z[i] ~ bernoulli(p = max({}, psi*(1 - p)^3/(psi*(1 - p)^3 + 1 - psi)))", "y[i] > 0", "0"),
        (CHANGE, "b ~ gamma(shape = 1 + sum(y[{}:20]), rate = 21 - k)", "(k + 1)", "k"),
        (CHANGE, "a ~ gamma(shape = 1 + sum(y[1:k]), rate = 1 + k{})", "", ", lower = 1e-9"),
        (CHAIN, "s[i] ~ bernoulli(p = ilogit(s[i - 1] + s[i + 1] + {})) for i in 2..399", "0", "(i == 137)"),
    ],
    ids=["mixture", "density", "few free", "forced", "far change", "sliver", "one element"],
)
def test_only_the_right_form_passes(model, form, right, wrong):
    assert check(model, form.format(right))["right"]
    assert not check(model, form.format(wrong))["right"]


@pytest.mark.filterwarnings("ignore::gibbs_gui.InputWarning")
def test_a_small_slip_is_shown_in_enough_digits():
    model = "model { for (i in 1:2) { y[i] ~ dnorm(m, 1) }; m ~ dnorm(0, 1.0E-10) }\nlist(y = c(10001, 10003))"
    assert "it should be 2.0000000001" in check(model, "m ~ normal(mean = mean(y), precision = 2)")["why"]
