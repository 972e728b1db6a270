"""A density with arrays and data gets the same checks as a model with distributions."""

import numpy as np
import pytest

from tests.core.diagnose.judging import assert_names, assert_no_cause, judged, verdict
from tests.support import SEED, sample, target_of

NOISE = np.random.default_rng(SEED).normal(size=60)


def given(y, text):
    return target_of(f"data y = c({', '.join(f'{value:.3f}' for value in y)}); {text}")


EFFECTS = "var mu; var t in (0, inf); var u[1..60]; density = "
NAMED = EFFECTS + "prod(poisson(y, mean = exp(u))) * prod(normal(u, mean = mu, sd = t))"
WRITTEN_OUT = EFFECTS + "exp(-sum((y - u)^2) / 2 - sum((u - mu)^2) / (2 * t^2)) / t^60"
COUNTS = np.round(np.exp(2 + NOISE))


@pytest.mark.parametrize("text", [NAMED, WRITTEN_OUT])
def test_a_reciprocal_prior_on_the_spread_of_effects_is_improper(text):
    assert_names(verdict(given(COUNTS, f"{text} / t"), draws=500), "no finite integral", "close in on their means")
    assert_no_cause(verdict(given(COUNTS, text), draws=500))


def test_conflict_is_named_with_the_prior_as_it_is_written():
    text = "var m; var v in (0, inf); density = prod(normal(y, mean = m, var = v)) * normal(m, mean = 30, sd = 1) / v"
    found = verdict(given(NOISE, text))
    assert_names(found, "prior and the data conflict", "normal(m, mean = 30, sd = 1), on line 4")
    assert "dnorm" not in found.text


@pytest.mark.parametrize("low", ["10", "a"])
def test_a_range_in_the_tail_of_a_prior_is_no_conflict(low):
    text = f"param a = 10; var m; var w in ({low}, inf); density = prod(normal(y, mean = m, sd = 1))"
    assert_no_cause(verdict(given(NOISE, text + " * normal(w, mean = 0, sd = 1)")))


def test_label_switching_is_named_with_advice_that_a_density_can_take():
    text = "var m[1..2]; density = prod(normal(y, mean = m[1], sd = 1) + normal(y, mean = m[2], sd = 1))"
    target = given(NOISE + np.repeat([0, 10], 30), text + " * prod(normal(m, mean = 5, sd = 10))")
    found = verdict(target, chains=12, draws=300)
    assert_names(found, "label switching", "m[1] and m[2]")
    assert "(mu[1] < mu[2])" in found.text


@pytest.mark.parametrize("scheme", ["systematic", "metropolis"])
@pytest.mark.parametrize("weight", ["log(k) / 5", "10 * k"])
def test_gaps_in_a_set_are_not_pieces(weight, scheme):
    target = target_of(f"var k[1..30] in {{1, 100, 9000}}; var x; log_density = -sum({weight}) - x^2")
    assert_no_cause(verdict(target, scheme=scheme))


def test_spins_with_a_fixed_sum_are_in_pieces():
    found = verdict(target_of("var s[1..30] in {-1, 1}; var x; density = (sum(s) == 0) * exp(-x^2)"))
    assert_names(found, "pieces")
    assert "`let`" in found.text


@pytest.mark.parametrize("chain", [2, 3])
def test_one_chain_of_eight_that_has_switched_is_found(chain):
    text = "var m[1..2]; var z[1..60] in {1..2}; density = prod(normal(y[i], mean = m[z[i]], sd = 1) for i in 1..60)"
    target = given(NOISE + np.repeat([0, 10], 30), text + " * prod(normal(m, mean = 5, sd = 10))")
    run = sample(target, chains=8, draws=300, inits={"m[1]": 0, "m[2]": 10})
    run.kept()[:2, chain], run.kept()[2:, chain] = run.kept()[1::-1, chain].copy(), 3 - run.kept()[2:, chain]
    assert_names(judged(run).verdict, "label switching")
