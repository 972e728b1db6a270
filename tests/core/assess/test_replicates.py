"""Replicated data, against SciPy and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from gibbs_core.assess.checks.prior import PriorStates
from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.observations import Observations
from gibbs_core.assess.replicates import Replicates
from gibbs_core.errors import InputError, unwatched
from gibbs_core.read.bugs.forward.variates import Variates
from tests.bugs_support import bugs
from tests.support import ERRORS, SEED, sample, target_of

COUNT = 4000
LAWS = {
    "dnorm": ((1, 4), stats.norm(1, 0.5)),
    "dlnorm": ((1, 4), stats.lognorm(0.5, scale=np.e)),
    "dt": ((1, 4, 3), stats.t(3, 1, 0.5)),
    "dlogis": ((1, 2), stats.logistic(1, 0.5)),
    "dgamma": ((0.5, 2), stats.gamma(0.5, scale=0.5)),
    "dinvgamma": ((3, 2), stats.invgamma(3, scale=2)),
    "dchisqr": ((3,), stats.chi2(3)),
    "dexp": ((2,), stats.expon(scale=0.5)),
    "dweib": ((2, 4), stats.weibull_min(2, scale=0.5)),
    "dbeta": ((2, 3), stats.beta(2, 3)),
    "dunif": ((-1, 3), stats.uniform(-1, 4)),
    "dpois": ((3.5,), stats.poisson(3.5)),
    "dbin": ((0.3, 20), stats.binom(20, 0.3)),
    "dbern": ((0.3,), stats.bernoulli(0.3)),
    "dnegbin": ((0.3, 2.5), stats.nbinom(2.5, 0.3)),
}


def assert_follows(x, cdf):
    """By the Dvoretzky–Kiefer–Wolfowitz bound, which holds for counts too."""
    values, counts = np.unique(x, return_counts=True)
    assert np.abs(counts.cumsum() / x.size - cdf(values)).max() < 3 / np.sqrt(x.size)


def assert_near(draws, expected):
    errors = draws.std(axis=-1) / np.sqrt(draws.shape[-1])
    assert (np.abs(draws.mean(axis=-1) - expected) <= ERRORS * errors + 1e-9).all()


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("levels", [None, (0.2, 0.8), (0.9999, 1)])
def test_draws_and_scores_follow_each_law_within_its_limits(name, levels):
    (arguments, frozen), rng, law = LAWS[name], np.random.default_rng(SEED), Variates(name)
    args = [np.full(COUNT, float(each)) for each in arguments]
    low, high = frozen.ppf(levels) if levels else (-np.inf, np.inf)
    limits = levels and (np.full(COUNT, low), np.full(COUNT, high))
    x, before = law.draw(rng, args, limits), frozen.sf(low - law.law.integer)
    assert low <= x.min() and x.max() <= high
    assert_follows(x, lambda at: (before - frozen.sf(at)) / (before - frozen.sf(high)))
    assert_follows(law.scores(rng, x, args, limits), stats.norm.cdf)


@pytest.mark.parametrize("name", ["dgamma", "dnorm", "dbin"])
def test_a_law_with_no_generator_is_inverted(name):
    (arguments, frozen), law = LAWS[name], Variates(name)
    law.law = replace(law.law, draw=None)
    assert_follows(law.draw(np.random.default_rng(SEED), [np.full(COUNT, float(a)) for a in arguments]), frozen.cdf)


def test_arguments_that_are_not_valid_give_no_draw():
    x = Variates("dpois").draw(np.random.default_rng(SEED), [np.array([-1, np.nan, np.inf, 0, 1e200])])
    assert np.array_equal(x, [np.nan, np.nan, np.inf, 0, 1e200], equal_nan=True)


def from_priors(target, name="y"):
    """Replicates, and the scores that they would have as data."""
    replicates, rng = Replicates(Observations(target.model.graph)), np.random.default_rng(SEED)
    outcome = replicates.outcomes[name]
    (states,) = PriorStates(target, replicates.observations, outcome.reads).batches(COUNT, COUNT, rng, unwatched)
    states[outcome.addresses] = y = outcome.draw(states, rng)
    return y, outcome.scores(states, rng)


def assert_white(z):
    assert_follows(z[np.isfinite(z)], stats.norm.cdf)
    products = z[0] * z[1]  # a count has no score once the others have used up its total
    assert np.isfinite(products).mean() > 0.9
    assert_near(products[np.isfinite(products)], 0)


def test_normal_vectors_have_their_covariance():
    r = np.array([[2.0, 1.0], [1.0, 3.0]])
    text = "W[1:2,1:2] ~ dwish(R[,], 12); for (i in 1:2) { y[i,1:2] ~ dmnorm(m[], W[,]) }"
    y, z = from_priors(bugs(text, R=r, m=[1, -1], y=[[0, 1], [2, 3]]))
    assert_near(y, [1, -1, 1, -1])
    gaps = y[:2] - [[1], [-1]]
    assert_near(gaps[:, None] * gaps, r / (12 - 3))
    assert_white(z)


def test_multinomials_keep_their_totals():
    text = "p[1:3] ~ ddirch(a[]); y[1,1:3] ~ dmulti(p[], 10); y[2,2:3] ~ dmulti(p[1:2], 4)"
    y, z = from_priors(bugs(text, a=[1, 2, 5], y=[[2, 3, 5], [np.nan, 1, 3]]))
    assert (y[:3].sum(axis=0) == 10).all() and (y[3:].sum(axis=0) == 4).all()
    assert_follows(y[1], stats.betabinom(10, 2, 6).cdf)
    assert_follows(y[3], stats.betabinom(4, 1, 2).cdf)
    assert_white(z)


@pytest.mark.parametrize(
    "text",
    [
        "p[1:3] ~ ddirch(a[]); for (i in 1:2) { y[i] ~ dcat(p[]) }",
        "s ~ dexp(1); for (i in 1:2) { y[i] ~ dcat(c(s, 2 * s, 5 * s)) }",
        "s ~ dexp(1); for (i in 1:2) { y[i] ~ dcat(s * a[]) }",
        "for (i in 1:2) { z[i] ~ dcat(w[]); y[i] ~ dcat(P[z[i],]) }",
    ],
)
def test_categories_have_their_weights(text):
    y, z = from_priors(bugs(text, a=[1, 2, 5], y=[3, 1], w=[1, 3], P=[[0.5, 0.25, 0.25], [0, 0.25, 0.75]]))
    assert_near(np.array([y[1] == k for k in (1, 2, 3)]), np.array([1, 2, 5]) / 8)
    assert_white(z)


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("y[i] ~ dexp(rate); over[i] ~ dinterval(y[i], limit[i])", {"over": [0, 1], "limit": [1, 1]}),
        ("y[i] ~ dexp(rate) I(limit[i],)", {"limit": [0, 1]}),
    ],
)
def test_censoring_does_not_confine_a_replicate(text, data):
    y, _ = from_priors(bugs(f"rate ~ dgamma(3, 2); for (i in 1:2) {{ {text} }}", y=[0.5, np.nan], **data))
    assert_follows(y[1], stats.lomax(3, scale=2).cdf)


def test_a_latent_threshold_is_drawn_anew():
    target = bugs("m ~ dnorm(1, 1); for (i in 1:3) { z[i] ~ dnorm(m, 1); y[i] ~ dbern(step(z[i])) }", y=[1, 0, 1])
    assert_near(from_priors(target)[0], stats.norm.cdf(2**-0.5))


def test_the_priors_meet_their_constraints():
    text = "a ~ dunif(0, 1); b ~ dunif(0, 1); one ~ dbern(step(b - a)); for (i in 1:2) { y[i] ~ dbern(a * b) }"
    target, rng = bugs(text, one=1, y=[0, 1]), np.random.default_rng(SEED)
    a = target.model.graph.cells.arrays["a"].addresses
    batches = PriorStates(target, Observations(target.model.graph), a).batches(COUNT, 500, rng, unwatched)
    assert_follows(np.hstack([states[a] for states in batches]), stats.beta(1, 2).cdf)


def test_a_density_has_priors_too():
    text = "data y = c(3, 4); var p in (0, 1); var q in (0, 1); density = beta(q, a = 2, b = 1) * "
    y, _ = from_priors(target_of(text + "prod(binomial(y, n = 12, p = p * q))"))
    assert_near(y, 12 * (1 / 2) * (2 / 3))
    with pytest.raises(InputError, match="line 4 is a formula"):
        from_priors(target_of(text + "prod(binomial(y, n = 12, p = p * q)) * p^2"))


def test_posterior_replicates_follow_the_predictive_whatever_is_recorded():
    text, found = "rate ~ dgamma(2, 1); other ~ dexp(rate); for (i in 1:3) { y[i] ~ dpois(rate) }", []
    for monitor in ((), ("other",)):
        target = bugs(text, monitor, y=[4, np.nan, 7])
        kept = KeptStates.of(sample(target, draws=1500, scheme="blocked"))
        pieces = Replicates(Observations(target.model.graph)).posterior(kept, SEED)
        found.append(np.hstack([y for piece in pieces for y in piece.replicated.values()]))
    assert found[0].shape == (2, 3000) and np.array_equal(*found)
    assert_follows(found[0][1], stats.nbinom(13, 3 / 4).cdf)


def test_a_trick_has_a_reason_and_no_replicates():
    text = "m ~ dnorm(0, 1); for (i in 1:2) { zeros[i] ~ dpois(1000 + (y[i] - m)^2 / 2) }"
    replicates = Replicates(Observations(bugs(text, y=[1, 2], zeros=[0, 0]).model.graph))
    assert not replicates.outcomes and "given by a trick" in replicates.lacks["zeros"]
