"""The updates of regressions and normal fields, once tuned. See `test_each_alone` for how each is tested alone."""

import numpy as np
import pytest
from scipy.special import expit

from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.summarise.step import replay_step
from gibbs_core.updates.plan import Plan
from gibbs_core.updates.schemes import plan_for
from tests.bugs_support import bugs, posterior
from tests.core.updates.test_each_alone import assert_invariant
from tests.support import SEED, assert_moments, sample

X, GROUP = np.linspace(-1, 2, 12), np.arange(12) % 4
PRIORS = """a ~ dnorm(0, 1); sd ~ dunif(0, 0.8); rho ~ dunif(-0.9, 0.9); u[1] ~ dnorm(0, 1 / sd^2)
for (j in 2:12) { u[j] ~ dnorm(rho * u[j - 1], 1 / sd^2) }"""
LIKELIHOODS = {
    "dnorm(a + u[i], 1)": lambda rng, eta: rng.normal(eta),
    "dbin(ilogit(a + u[i]), 3)": lambda rng, eta: rng.binomial(3, expit(eta)),
    "dpois(exp(a + u[i]))": lambda rng, eta: rng.poisson(np.exp(eta)),
}


def alone(kind, likelihood, simulate):
    """It is tuned on one set of data, and must then leave the posterior of any other as it is."""
    target = bugs(f"for (i in 1:12) {{ y[i] ~ {likelihood}; seen[i] ~ dnorm(y[i], 1) }}; {PRIORS}", seen=X)
    target.collapsed = [nodes for nodes in target.collapsed if nodes.owner.statement.name != "y"]
    rng, n = np.random.default_rng(SEED), 10_000
    a, sd, rho, u = rng.normal(size=n), rng.uniform(0, 0.8, n), rng.uniform(-0.9, 0.9, n), rng.normal(size=(12, n))
    for j in range(12):
        u[j] = sd * u[j] + (rho * u[j - 1] if j else 0)
    before = np.vstack([a, sd, rho, u, simulate(rng, a + u)]).T
    at = np.concatenate([target.model.graph.cells.arrays[name].addresses for name in ("a", "sd", "rho", "u", "y")])

    updates = plan_for("blocked", target).updates
    [(number, _)] = [pair for pair in enumerate(updates) if type(pair[1]).__name__ == kind]
    whole, part = (Sampler.of(target, Plan(updates, order=order)) for order in (None, np.array([[number, 0, 1]])))
    tuned, walker = (Walker(sampler, target, sampler.program.constants.bind({})) for sampler in (whole, part))
    key, state, after = key_of(SEED, 0), target.start({}, SEED, 0).copy(), np.empty_like(before)
    state[at[-12:]] = simulate(rng, 0 * X)
    tuned.place(key, state)
    tuned.skip(TUNING_SWEEPS * whole.updates)
    for replicate, point in enumerate(before):
        state[at], sweep = point, TUNING_SWEEPS + 4 * replicate
        walker.place(key, state, sweep, tuned.tuning)
        walker.skip(sweep + 4)
        after[replicate] = walker.state[at]
    watched = slice(kind == "OneBlock", 7)  # which hardly moves a
    assert_invariant(before.T[watched], after.T[watched])


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_a_field_moves_with_its_parameters(likelihood):
    alone("OneBlock", likelihood, LIKELIHOODS[likelihood])


@pytest.mark.parametrize("likelihood", [*LIKELIHOODS][1:])
def test_a_field_moves_with_its_coefficients(likelihood):
    alone("Laplace", likelihood, LIKELIHOODS[likelihood])


@pytest.mark.parametrize("kind", ["Laplace", "OneBlock"])
def test_a_wrong_likelihood_is_caught(kind):
    with pytest.raises(AssertionError, match="std"):
        alone(kind, "dbin(ilogit(a + u[i]), 3)", lambda rng, eta: rng.binomial(3, expit(3 * eta)))


def regression(link, precision=0.001):
    return f"for (i in 1:12) {{ y[i] ~ {link} }}; a ~ dnorm(0, {precision}); b ~ dnorm(0, {precision})"


SPLIT, RARE = 1 * (X > 0.5), 1 * (np.arange(12) == 9)
AWKWARD = {
    "nearly separated": (regression("dbern(ilogit(a + b * x[i]))", 0.04), SPLIT ^ np.isin(np.arange(12), (5, 6))),
    "separated": (regression("dbern(ilogit(a + b * (x[i] - 0.5)))"), SPLIT),
    "separated probit": (regression("dbern(phi(a + b * (x[i] - 0.5)))"), SPLIT),
    "no events": (regression("dpois(exp(a + b * (x[i] - 0.5)))"), 0 * SPLIT),
    "one event": (regression("dpois(exp(a + b * (x[i] - 1.4)))"), RARE),
    "an empty group": (regression("dpois(exp(a + b * step(x[i] - 0.5)))"), 3 - 3 * SPLIT),
    "a complementary log-log": (regression("dbern(icloglog(a + b * (x[i] - 0.5)))"), SPLIT),
    "outliers": (regression("dt(a + b * (x[i] - 0.5), 1, 1)"), 4.0 * (np.arange(12) % 2)),
    "at a bound": ("for (i in 1:12) { y[i] ~ dpois(a + b * x[i]^2) }; a ~ dunif(0, 9); b ~ dunif(0, 9)", RARE),
    "sparse effects": (
        "for (i in 1:12) { y[i] ~ dpois(exp(a + u[i])); u[i] ~ dnorm(0, b^-2) }; a ~ dnorm(0, 0.1); b ~ dunif(0, 10)",
        20 * RARE,
    ),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_the_default_never_mixes_much_worse_than_the_textbook_sampler(name):
    text, y = AWKWARD[name]
    target = bugs(text, x=X, y=y)
    default, textbook = (
        min(figures_of(draws[node]).ess_bulk for node in "ab")
        for draws in (posterior(target, scheme, draws=5_000) for scheme in ("blocked", "systematic"))
    )
    assert default > 0.35 * textbook


def test_a_gate_that_is_shut_does_not_stop_the_block():
    text = regression("dpois(w[i] * exp(a + b * x[i]))") + "; for (i in 1:12) { w[i] ~ dbern(0.7) }"
    draws = posterior(bugs(text, x=X + 10, y=9 * (GROUP > 0)), draws=2_000)
    assert figures_of(draws["b"]).ess_bulk > 1_500


@pytest.mark.parametrize("law", ["dnorm({}, 4)", "dpois(exp({}))"])
@pytest.mark.parametrize("product", ["inprod(X[i, ], b)", "m[i]"])
def test_a_wide_design_with_effects_has_the_posterior_that_its_curvature_gives(law, product):
    """With counts in the thousands, the posterior is normal to well within the Monte Carlo error."""
    rng, rows, width = np.random.default_rng(0), 240, 14
    x, group = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1)), rng.integers(6, size=rows)
    design = np.column_stack([x, np.eye(6)[group], np.ones(rows)])
    eta = design @ rng.normal(0, 0.05, width + 7) + 8
    y = rng.normal(eta, 0.5) if "dnorm" in law else rng.poisson(np.exp(eta))
    weights, working = (np.full(rows, 4), y - 8) if "dnorm" in law else (y, np.log(y) - 8)
    covariance = np.linalg.inv(design.T @ (weights[:, None] * design) + np.eye(width + 7))
    mean = covariance @ design.T @ (weights * working)
    text = f"""for (i in 1:240) {{ y[i] ~ {law.format(f"8 + a + {product} + u[g[i]]")} }}; m <- X %*% b; a ~ dnorm(0, 1)
    for (k in 1:14) {{ b[k] ~ dnorm(0, 1) }}; for (j in 1:6) {{ u[j] ~ dnorm(0, 1) }}"""
    draws = posterior(bugs(text, X=x, g=group + 1, y=y), draws=1_500)
    for name, k in (("b[1]", 0), ("b[14]", 13), ("u[2]", 15), ("a", -1)):
        assert_moments(draws[name], mean[k], covariance[k, k] ** 0.5)
        assert figures_of(draws[name]).ess_bulk > 1_500


def test_each_step_is_replayed_and_explained():
    text = f"for (i in 1:12) {{ y[i] ~ dpois(exp(a + u[i])) }}; {PRIORS}"
    run = sample(bugs(text, y=GROUP), scheme="blocked", draws=100, burn_in=TUNING_SWEEPS, chains=1)
    last = run.sweeps * run.sampler.updates
    steps = [replay_step(run, last - back, (0, 1)) for back in range(run.sampler.updates)]
    assert (steps[0].after == run.kept()[:, 0, -1]).all()
    words = [f"{step.view.method} {step.view.numbers}" for step in steps]
    assert any("Drawn together: these 13" in each and "curvature" in each for each in words)
    assert any("Moved together: these 15" in each and "proposed for sd and rho" in each for each in words)
