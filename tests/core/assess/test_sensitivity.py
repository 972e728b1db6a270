"""Power-scaling, against conjugate closed forms, exact refits and ArviZ."""

import numpy as np
import pytest

from gibbs_core.assess.checks.checking import prior_sensitivity
from gibbs_core.assess.checks.sensitivity import Sensitivities, distance
from gibbs_core.assess.draws import KeptStates
from gibbs_core.errors import InputError
from gibbs_core.updates.schemes import default_scheme
from tests.bugs_support import bugs
from tests.support import SEED, assert_mean, sample, target_of


def scaled(target, draws=4000):
    return prior_sensitivity(KeptStates.of(sample(target, draws=draws, burn_in=500, scheme=default_scheme(target))))


def normal(precision, y):
    return bugs("m ~ dnorm(0, p); for (i in 1:4) { y[i] ~ dnorm(m, 1) }", p=precision, y=y + np.array([-1, 1, 0, 0]))


@pytest.mark.parametrize(
    ("precision", "y", "diagnosis"),
    [(0.001, 3, ""), (1, 5, "conflict"), (100, 0.2, "mostly prior"), (4, 0.3, "sensitive"), (36, 4, "conflict")],
)
def test_a_normal_mean_moves_as_its_closed_form_does(precision, y, diagnosis):
    (found,), total = scaled(normal(precision, y)).each.values(), precision + 4
    assert found.pull == pytest.approx(-4 * y * precision / total**1.5, rel=0.1, abs=0.1)
    assert found.diagnosis == diagnosis


def test_weighted_draws_agree_with_exact_refits():
    """A gamma(a, b) to the power α is a gamma(α(a − 1) + 1, αb)."""
    found = scaled(bugs("r ~ dgamma(4, 2); for (i in 1:3) { y[i] ~ dpois(r) }", y=[5, 3, 4]))
    power, weights = found.weights()
    for alpha, own in zip((1 / power, power), weights.T, strict=True):
        exact = (3 * alpha + 1 + 12) / (2 * alpha + 3)
        assert_mean((len(own) * own * (found.each["r"].draws - exact) + exact).reshape(2, -1), exact)


def test_weights_that_cannot_be_trusted_are_not_shown():
    found = scaled(normal(1, 5), 200)
    wild = Sensitivities(found.each, found.scaled, 100 * found.logs)
    assert "too uneven" in wild.chart("m").caption
    assert {marks.role for marks in wild.chart("m").marks} == {"draws"} < {m.role for m in found.chart("m").marks}


def test_the_distance_is_that_of_arviz():
    from arviz_stats.base import array_stats

    x = np.random.default_rng(SEED).gamma(3, size=2000)
    logs = 2 * np.log(x) - 1.5 * x
    weights = (np.exp(step * logs)[None] / np.exp(step * logs).sum() for step in (1 / 1.01 - 1, 0.01))
    assert distance(x, logs) == pytest.approx(array_stats.power_scale_sense(x[None], *weights, 1 / 1.01, 1.01), 0.03)


@pytest.mark.parametrize(
    "effects", ["u[j] ~ dnorm(m, 1 / s^2)", "raw[j] ~ dnorm(0, 1); u[j] <- m + s * raw[j]"], ids=["centred", "not"]
)
def test_only_the_top_level_is_scaled(effects):
    text = (
        f"m ~ dnorm(0, 0.01); s ~ dunif(0, 9); new ~ dnorm(0, 1); for (j in 1:5) {{ {effects}; y[j] ~ dnorm(u[j], 1) }}"
    )
    found = scaled(bugs(text, y=[1, 3, 2, 5, 0]), 200)
    assert sorted(found.scaled) == sorted(found.each) == ["m", "s"]
    assert np.ptp(found.logs + 0.005 * found.each["m"].draws ** 2) < 1e-9


def test_a_conflict_is_found_above_a_hierarchy():
    text = "m ~ dnorm(0, 1); for (j in 1:4) { u[j] ~ dnorm(m, 1); y[j] ~ dnorm(u[j], 1.0E4) }"
    assert scaled(bugs(text, y=[9, 10, 11, 10])).each["m"].diagnosis == "conflict"


def test_a_flat_prior_that_the_data_leave_alone_is_told():
    text = "m ~ dnorm(0, 0.01); s ~ dunif(0, 0.1); for (i in 1:4) { y[i] ~ dnorm(m, 1 / (1 + s^2)) }"
    assert scaled(bugs(text, y=[1, 2, 3, 2])).findings[0].sentence == "s's posterior is mostly its prior."


def test_a_density_scales_the_priors_that_it_names():
    likelihood = "data y = c(4, 6, 5, 5); var m; density = prod(normal(y, mean = m, sd = 1))"
    assert scaled(target_of(likelihood + " * normal(m, mean = 0, sd = 1)")).each["m"].diagnosis == "conflict"
    assert scaled(target_of(likelihood + " * exp(-m^2 / 2)")).each["m"].diagnosis == "conflict"
    with pytest.raises(InputError, match="names no prior"):
        scaled(target_of(likelihood), 200)


@pytest.mark.parametrize(("shape", "given"), [(0.1, False), (3, True)])
def test_no_shift_is_given_where_twice_the_prior_is_no_distribution(shape, given):
    """A Dirichlet(a) squared is a Dirichlet(2a − 1)."""
    model = bugs("p[1:3] ~ ddirch(a[]); y[1:3] ~ dmulti(p[], 20)", a=[shape] * 3, y=[11, 9, 0])
    text = " ".join(finding.text for finding in scaled(model, 2000).findings)
    assert ("twice as strong" in text, "piles up" in text) == (given, not given)
