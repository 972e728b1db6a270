"""Improper posteriors, prior-data conflict, label switching, and draws that are undefined or out of reach."""

import numpy as np
import pytest

from gibbs_core.diagnose.table import cells
from tests.bugs_support import bugs
from tests.core.diagnose.judging import assert_names, assert_no_cause, judged, verdict
from tests.support import SEED, sample, target_of

NOISE = np.random.default_rng(SEED).normal(size=60)
EFFECTS = [28, 8, -30, 7, -1, 1, 48, 12]
SCHOOLS = "for (j in 1:8) { theta[j] ~ dnorm(mu, 1 / t^2); y[j] ~ dnorm(theta[j], 1) }; mu ~ dnorm(0, 1e-4);"
SPREAD = "for (j in 1:8) { y[j] ~ dnorm(mu, 1 / (100 + t^2)) }; mu ~ dnorm(0, 1e-4);"
RECIPROCAL = "t ~ dunif(0, 100); zero ~ dpois(log(t) + 1000)"
_THREE = (
    "var mu; var t in (0, inf); var a; var b; var c; density = exp(-((a - mu)^2 + (b - mu)^2 + (c - mu)^2) / (2 * t^2)"
)
_THREE += " - ((a - 20)^2 + b^2 + (c + 20)^2) / 2 - mu^2 / 200 - t / 20)"


@pytest.mark.parametrize("monitor", [(), ("mu",)])
@pytest.mark.parametrize(
    "text",
    [
        SPREAD + RECIPROCAL,
        SCHOOLS + RECIPROCAL,
        SCHOOLS + "l ~ dflat(); t <- exp(l)",
        "for (j in 1:8) { y[j] ~ dnorm(mu, 0.01); w[j] ~ dnorm(a + 2 * b, 1) }; mu ~ dflat(); a ~ dflat(); b ~ dflat()",
    ],
)
def test_an_improper_posterior_is_named(text, monitor):
    target = bugs(text, monitor, y=EFFECTS, w=NOISE[:8], zero=0)
    assert_names(verdict(target, scheme="systematic", burn_in=100, draws=500), "improper")


def test_a_steep_rise_to_the_end_of_a_range_is_no_pole():
    """At the start the products are far from the counts, so the density climbs all the way to sd = 100."""
    growth = "N[1] <- 50; for (t in 1:24) { g[t] ~ dnorm(m, 1 / s^2); N[t + 1] <- N[t] * g[t] }"
    counts = "for (t in 1:25) { y[t] ~ dnorm(N[t], 1 / sd^2) }"
    target = bugs(f"{growth}; {counts}; m ~ dunif(0, 10); s ~ dunif(0, 10); sd ~ dunif(0, 100)", y=[50] * 25)
    assert "improper" not in verdict(target, scheme="systematic", burn_in=100, draws=200).text


def test_separation_under_flat_priors_is_named():
    target = bugs("for (i in 1:6) { y[i] ~ dbern(ilogit(a + b * i)) }; a ~ dflat(); b ~ dflat()", y=[0, 0, 0, 1, 1, 1])
    assert_names(verdict(target, scheme="metropolis"), "improper")


@pytest.mark.parametrize(
    "text",
    [
        "var x; var y; var z; density = 1 / (1 + x^2 + y^2 + z^2)",
        "var x; var y; var z; density = exp(-abs(x - y) - abs(y - z))",
        "var x; var y; var z; density = exp(-x^2 - y^2 - z^2) / (x^2 + y^2 + z^2)^1.5",
        f"{_THREE} / t^4",
    ],
)
def test_an_improper_density_of_several_variables_is_named(text):
    assert_names(verdict(target_of(text), burn_in=20, draws=200), "no finite integral")


@pytest.mark.parametrize(
    "text",
    [
        SCHOOLS + "t <- 1 / sqrt(tau); tau ~ dgamma(0.001, 0.001)",
        SCHOOLS + "t ~ dt(0, 0.04, 1) T(0, )",
        SPREAD + "t ~ dgamma(0.001, 0.001)",
        "t ~ dgamma(0.001, 0.001); zero ~ dnorm(0.3, exp(t))",
        "r ~ dgamma(0.001, 0.001); zero ~ dpois(r); p ~ dbeta(0.02, 0.05); none ~ dbin(p, 2)",
        "a ~ dflat(); for (j in 1:8) { y[j] ~ dt(a, 0.01, 1) }; b ~ dnorm(0, 1e-20); c ~ dt(0, 1, 0.5)",
    ],
)
def test_spikes_and_heavy_tails_are_proper(text):
    assert_no_cause(verdict(bugs(text, y=EFFECTS, zero=0, none=0)))


@pytest.mark.parametrize("text", [f"{_THREE} / t^3", "var x; var y; var z; density = (1 + x^2 + y^2 + z^2)^-2"])
def test_proper_densities_are_not_called_improper(text):
    assert_no_cause(verdict(target_of(text)))


MEAN = "for (i in 1:n) { y[i] ~ dnorm(mu, tau) };"
MANY = "for (j in 1:20) { b[j] ~ dunif(-10, 10); w[j] ~ dnorm(b[j], 1) };"
VAGUE = "mu ~ dnorm(0, 1.0E-4); tau ~ dgamma(0.001, 0.001)"


@pytest.mark.parametrize(
    ("priors", "y", "inits", "words"),
    [
        (VAGUE, 2000 + NOISE[:10], {"mu": 2000, "tau": 1}, ("mu", "dnorm(0, 1.0E-4)")),
        (VAGUE, 2000 + NOISE[:10], {"mu": 0, "tau": 1e-6}, ("mu", "dnorm(0, 1.0E-4)")),
        (VAGUE, 600 + NOISE, {}, ("mu",)),
        ("mu ~ dnorm(0, 1e-6); s ~ dunif(0, 10); tau <- 1 / s^2", 50 * NOISE[:20], {}, ("s is", "dunif(0, 10)")),
        ("mu ~ dunif(0, 10); tau ~ dgamma(0.001, 0.001)", 300 + NOISE[:10], {}, ("mu", "dunif(0, 10)")),
        (MANY + "mu <- b[7]; tau <- 1", 15 + NOISE, {}, ("b[7]", "dunif(-10, 10)")),
        ("mu ~ dnorm(0, 1); tau ~ dgamma(1, 1)", 0.001 * NOISE, {}, ("tau", "dgamma(1, 1)")),
        ("b[1:2] ~ dmnorm(o[], I[, ]); mu <- b[2]; tau <- 1", 30 + NOISE, {}, ("b[2]", "dmnorm")),
    ],
)
def test_conflict_is_named_with_the_node_and_its_prior(priors, y, inits, words):
    target = bugs(MEAN + priors, y=y, n=len(y), o=[0, 0], w=NOISE[:20], I=np.eye(2))
    assert_names(verdict(target, inits=inits, chains=1), "prior and the data conflict", *words)


@pytest.mark.parametrize(
    "text",
    [
        MEAN + "mu ~ dnorm(3, 1); tau ~ dgamma(2, 2)",
        MEAN + "mu ~ dunif(-1e9, 1e9); s ~ dunif(0, 1e8); tau <- 1 / s^2",
        MEAN + "mu ~ dunif(0, 10); tau ~ dgamma(2, 1e-5)",
        "p ~ dunif(0, 1); n ~ dbin(p, 60); q ~ dbeta(1, 1); zero ~ dbin(q, 1e8)",
        "b ~ dnorm(0, 0.16); for (i in 1:n) { one[i] ~ dbern(ilogit(b * abs(y[i]))) }",
    ],
)
def test_ordinary_priors_do_not_conflict(text):
    assert_no_cause(verdict(bugs(text, y=NOISE - NOISE.mean(), n=60, zero=0, one=np.ones(60))))


MIXTURE = "w[1:3] ~ ddirch(a[]); for (k in 1:3) { m[k] ~ dnorm(20, 0.001) }"
MIXTURE += "for (i in 1:60) { z[i] ~ dcat(w[]); y[i] ~ dnorm(m[z[i]], 1) }"
GROUPS = {"y": NOISE + np.repeat([0, 20, 40], [10, 20, 30]), "a": [1, 1, 1]}


@pytest.mark.parametrize("monitor", [(), ("w",)])
def test_label_switching_is_named(monitor):
    found = verdict(bugs(MIXTURE, monitor, **GROUPS), chains=12, draws=300)
    assert "label switching" in found.lead.reason
    assert "sort()" in found.text


def test_a_flipped_sign_is_named():
    text = "for (j in 1:3) { l[j] ~ dnorm(0, 0.1) }; for (i in 1:60) { f[i] ~ dnorm(0, 1);"
    text += "for (j in 1:3) { y[i, j] ~ dnorm(l[j] * f[i], 1) } }"
    y = np.outer(NOISE, [2, -1.5, 3]) + np.random.default_rng(SEED + 1).normal(size=(60, 3))
    assert_names(verdict(bugs(text, y=y), chains=12, draws=300), "label switching", "opposite signs")


def test_an_undefined_prediction_is_summarised_where_it_is_defined():
    found = judged(sample(bugs("m ~ dnorm(0, 1); y ~ dpois(m)"), scheme="blocked", draws=4000))
    assert found.figures[1].undefined == pytest.approx(0.5, abs=0.04)
    assert found.figures[1].mean == pytest.approx((2 / np.pi) ** 0.5, abs=0.1)
    assert "% undefined" in cells(found.quantities[1], found.figures[1])[0]
    assert found.verdict.ok
    assert "undefined" in found.verdict.text


def test_counts_too_large_to_hold_are_pointed_out():
    target = bugs("mu ~ dnorm(0, 1.0E-3); y ~ dpois(exp(mu))")
    for scheme in ("blocked", "systematic"):
        assert "too large to hold exactly" in verdict(target, scheme=scheme).text


def test_a_prediction_that_misses_part_of_its_prior_does_not_pass():
    target = bugs("m ~ dnorm(0, 1); mu ~ dnorm(m, 1e-5); y ~ dnorm(max(mu, 0), 1e4)")
    run = sample(target, scheme="systematic", chains=4, draws=1000)
    run.kept()[:] = np.random.default_rng(SEED).normal(size=run.kept().shape) * np.reshape(
        [1, 1e5**0.5, 0.01], (3, 1, 1)
    )
    run.kept()[1] = -np.abs(run.kept()[1])
    assert_names(judged(run).verdict, "mu", "do not follow its prior")
