"""Predictive checks, against closed forms and on data whose faults are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from gibbs_core.assess.checks.checking import PICTURES, Checks, Choice, page_of
from gibbs_core.assess.checks.overlay import statistic_plot
from gibbs_core.assess.checks.residuals import Residuals
from gibbs_core.assess.draws import KeptStates
from gibbs_core.errors import InputError
from gibbs_core.updates.schemes import default_scheme
from tests.bugs_support import bugs
from tests.support import ERRORS, SEED, sample, target_of

N = 400
LINE = "a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); t ~ dgamma(1, 1); for (i in 1:n) { mu[i] <- a + b * x[i]; LAW }"
NORMAL, POISSON = (LINE.replace("LAW", f"y[i] ~ {law}") for law in ("dnorm(mu[i], t)", "dpois(exp(mu[i]))"))
RATE = "rate ~ dgamma(2, 1); for (i in 1:n) { y[i] ~ dpois(rate) }"


def checks_of(target, *typed, draws=500):
    return Checks.of(
        KeptStates.of(sample(target, draws=draws, burn_in=200, scheme=default_scheme(target))), SEED, typed
    )


def regression(text, make):
    rng = np.random.default_rng(SEED)
    x = rng.normal(size=N)
    return checks_of(bugs(text, n=N, x=x, y=make(rng, x)))


def assert_share(found, expected, count):
    assert abs(found - expected) <= ERRORS * np.sqrt(expected * (1 - expected) / count)


def test_a_tail_probability_counts_ties_as_half_and_leaves_missing_data_out():
    checks = checks_of(bugs(RATE, n=4, y=[1, np.nan, 0, 2]), "sum(y)", "sum(y > -0.5)", draws=2000)
    total, exact = checks.typed["sum(y)"], stats.nbinom(2 + 3, 4 / 7)
    assert set(total.observed) == {3}
    assert_share(total.shares[1], exact.pmf(3), 4000)
    assert_share(total.p, exact.sf(3) + exact.pmf(3) / 2, 4000)
    assert set(checks.typed["sum(y > -0.5)"].replicated) == {3}


def test_a_discrepancy_may_use_parameters():
    """With a known sd, the data's χ² is their sum of squares plus a χ² with 1 df, and a replicate's is a χ² with n."""
    y = np.array([-1.0, 0.5, 2.0, 1.5, -0.5])
    target = target_of("data y = c(-1, 0.5, 2, 1.5, -0.5); var m; density = prod(normal(y, mean = m, sd = 1))")
    found = checks_of(target, "sum((y - m)^2)", draws=2000).typed["sum((y - m)^2)"]
    assert found.varies
    assert_share(found.p, stats.chi2(1).expect(lambda z: stats.chi2(5).sf(5 * y.var() + z)), 4000)


def test_a_statistic_that_cannot_follow_the_replicates_is_refused():
    checks = checks_of(bugs(RATE + "; for (i in 1:n) { gap[i] <- y[i] - rate }", n=3, y=[1, 0, 2]))
    for text, cause in (("sum(gap * y)", "Write out its formula"), ("rate", "must use the data"), ("y", "one number")):
        with pytest.raises(InputError, match=cause):
            checks.with_typed([text])


@pytest.mark.parametrize(
    ("text", "make", "said"),
    [
        (POISSON, lambda r, x: r.poisson(np.exp(1.5 + x / 4)) * (r.random(N) > 0.25), "more zeros than this model"),
        (POISSON, lambda r, x: r.negative_binomial(10 + 0 * x, 0.25), "more spread out than"),
        (POISSON, lambda r, x: r.binomial(20, 0.8, N), "less spread out than"),
        (NORMAL, lambda r, x: x + r.exponential(size=N), "further to the right"),
        (NORMAL, lambda r, x: x + r.uniform(size=N), "lighter tails"),
        (NORMAL, lambda r, x: x + r.normal(size=N) - 9 * (np.arange(N) == 6), "y[7] is lower"),
        (NORMAL, lambda r, x: x * x + r.normal(size=N), "follow x in a way"),
        (NORMAL, lambda r, x: r.normal(size=N) * np.exp(x / 2), "as x rises"),
        (NORMAL, lambda r, x: x + np.convolve(r.normal(size=N + 2), np.ones(3), "valid"), "like their neighbours"),
    ],
)
def test_a_misfit_is_named(text, make, said):
    checks = regression(text, make)
    assert not checks.ok and any(said in finding.sentence for finding in checks.findings), checks.findings


def test_alarms_are_rare_where_the_model_is_right():
    checks, rng = regression(NORMAL, lambda r, x: x + r.normal(size=N)), np.random.default_rng(SEED)
    tally = checks.tallies["y"]
    alarms = [Residuals(tally.model, tally.outcome, *rng.normal(size=(2, N, 1))).patterns() for _ in range(300)]
    assert sum(map(bool, alarms)) <= 20
    assert 0.88 < 1 - tally.outside.mean() < 1
    assert sum(regression(NORMAL, lambda r, x, k=k: x + r.normal(size=(4, N))[k]).ok for k in range(4)) >= 2


def test_sorted_data_have_no_trend():
    y = np.sort(stats.poisson(4).ppf((np.arange(N) + 0.5) / N))
    assert checks_of(bugs(RATE, n=N, y=y)).ok


def test_data_are_not_checked_against_what_they_decide():
    """The log's own argument would explain it all, and a state that is known only where it is 1 is always 1."""
    y = stats.norm.ppf(np.random.default_rng(0).permutation(60) / 60 + 1 / 120)
    logged = "m ~ dnorm(0, 1); for (i in 1:60) { ly[i] <- log(y[i]); ly[i] ~ dnorm(m, 1) }"
    assert checks_of(bugs(logged, y=np.exp(y))).ok
    seen, text = (
        np.arange(200) % 5 < 2,
        "p ~ dbeta(1, 1); for (i in 1:200) { z[i] ~ dbern(0.5); y[i] ~ dbern(z[i] * p) }",
    )
    found = checks_of(bugs(text, y=seen, z=np.where(seen, 1, np.nan))).findings
    assert not [each for each in found if each.array == "z" or each.subject == "z"]


def test_a_statistic_of_a_ragged_array_covers_its_data():
    text = "m ~ dnorm(0, 1); for (i in 1:2) { for (j in 1:k[i]) { mu[i,j] <- j * m; y[i,j] ~ dnorm(mu[i,j], 1) } }"
    checks = checks_of(bugs(text, k=[1, 3], y=[[1, np.nan, np.nan], [1, np.nan, 2]]), "sum((y - mu)^2)", draws=2000)
    assert_share(np.mean(checks.typed["sum((y - mu)^2)"].replicated < 2), stats.chi2(3).cdf(2), 4000)


def test_each_observed_array_has_its_own_findings():
    text = RATE + "; for (i in 1:n) { w[i] ~ dpois(rate) }"
    y = stats.poisson(4).ppf((np.arange(60) + 0.5) / 60)
    checks = checks_of(bugs(text, n=60, y=y, w=np.repeat([0, 8], 30)))
    assert {finding.array for finding in checks.findings} == {"w"}
    assert page_of(checks, Choice(array="y")).finding.sentence == "The data for y look like what this model makes."


def test_the_prior_predictive_has_its_closed_form_and_needs_no_data():
    for y in ([1, 0, 2], [np.nan] * 3):
        total = Checks.of_priors(bugs(RATE, n=3, y=y), SEED, ["sum(y)"]).typed["sum(y)"]
        assert_share(np.mean(total.replicated <= 4), stats.nbinom(2, 1 / 4).cdf(4), 4000)
    assert total.as_json()["p"] is None


def test_priors_that_rule_the_data_out_are_told_from_vague_ones():
    text, y = "m ~ dnorm(0, P); for (i in 1:3) { y[i] ~ dnorm(m, 1) }", [40, 41, 43]
    found = [Checks.of_priors(bugs(text.replace("P", p), y=y), SEED).findings[0] for p in ("1", "0.001", "1.0E-10")]
    assert [(each.topic, each.is_misfit) for each in found] == [("conflict", True), ("range", False), ("vague", False)]


@pytest.mark.parametrize("law", ["dnorm(m, t)", "dpois(exp(m / t))", "dexp(t)", "dbern(ilogit(m / t))"])
def test_vague_priors_give_pictures_that_can_be_read(law):
    text = f"m ~ dnorm(0, 1.0E-6); t ~ dgamma(0.001, 0.001); for (i in 1:8) {{ y[i] ~ {law} }}"
    checks = Checks.of_priors(bugs(text, y=[1, 0, 1, 1, 0, 1, 1, 0]), SEED)
    assert checks.findings[0].topic == "vague"
    for picture in PICTURES:
        for subject in checks.subjects("y", picture):
            chart = checks.chart("y", picture, subject)
            assert np.ptp([chart.x.range, chart.y.range], axis=1).max() < 1000, (picture, subject)
    side = checks.chart("y", "distribution").x
    assert "dbern" in law or (len(side.ticks) > 3 and "compressed" in side.title)


def test_a_few_vast_replicates_that_the_picture_holds_compress_its_scale():
    checks = Checks.of_priors(bugs("m ~ dnorm(0, 1); for (i in 1:3) { y[i] ~ dnorm(m, 1) }", y=[1, 0, 1]), SEED)
    made = np.append(np.linspace(0, 1, 993), [1e6] * 7)
    statistic = replace(checks.statistics("y")["sd(y)"], replicated=made, observed=np.full(1000, 0.5))
    assert "compressed" in statistic_plot(statistic, "prior").x.title


def test_an_improper_prior_is_named():
    with pytest.raises(InputError, match="that of m is improper"):
        Checks.of_priors(bugs("m ~ dflat(); for (i in 1:2) { y[i] ~ dnorm(m, 1) }", y=[1, 2]), SEED)
