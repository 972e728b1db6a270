"""Each update alone, started from exact draws, leaves them exact, and moves. Other updates can hide a broken one.

The parameters and the data y are simulated together, so the parameters are an exact draw given y. To let y change
between replicates it is an unknown that nothing updates, and `seen` keeps it from being taken for a prediction.
"""

import importlib
import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.updates.plan import Plan
from gibbs_core.updates.schemes import _PREDICTIONS, SCHEMES, plan_for
from tests.bugs_support import bugs
from tests.support import ERRORS, SEED

X, GROUP = np.linspace(-1, 2, 6), np.arange(6)


def regression(rng, n):
    a, b = rng.normal(size=(2, n, 1))
    return {"a": a, "b": b, "y": rng.normal(a + b * X)}


def counts(rng, n):
    a, b = rng.normal(-1, 1, (n, 1)), rng.normal(size=(n, 1))
    return {"a": a, "b": b, "y": rng.poisson(np.exp(a + b * X))}


def effects(rng, n):
    a, sd = rng.normal(size=(n, 1)), rng.uniform(0.1, 1.5, (n, 1))
    u = rng.normal(0, sd, (n, 6))
    return {"a": a, "sd": sd, "u": u, "y": rng.poisson(np.exp(a + u))}


def islands(rng, n):
    """A narrow piece beside a wide one. Doubling reaches the first from the second more often than the reverse."""
    x = rng.uniform(0, 9, (n, 1))
    return {"x": np.where(x < 1, x, x + 2), "y": np.ones((n, 6))}


def labels(rng, n):
    j, k = rng.integers(1, 4, (2, n, 1))
    return {"j": j, "k": k, "y": rng.normal(0.3 * j * k, 2, (n, 6))}


def trials(rng, n):
    k = rng.binomial(60, 0.4, (n, 1))
    return {"k": k, "y": rng.normal(k, 10, (n, 6))}


def shares(rng, n):
    p = rng.dirichlet([0.5, 1, 2], n)
    return {"p": p, "y": 1 + (rng.random((n, 6, 1)) > p.cumsum(axis=1)[:, None, :2]).sum(axis=2)}


def pair(rng, n):
    b = rng.multivariate_normal([0, 0], np.linalg.inv([[2, 1], [1, 2]]), n)
    return {"b": b, "y": rng.normal(b[:, :1] + b[:, 1:] * X)}


def predicted(rng, n):
    rate = rng.gamma(3, 1, (n, 1))
    return {"rate": rate, "next": rng.poisson(rate), "y": rng.poisson(rate, (n, 6))}


NORMALS = "a ~ dnorm(0, 1); b ~ dnorm(0, 1)"
REGRESSION = "dnorm(a + b * x[i], 1)", NORMALS, regression
COUNTS = "dpois(exp(a + b * x[i]))", "a ~ dnorm(-1, 1); b ~ dnorm(0, 1)", counts
EFFECTS = (
    "dpois(exp(a + u[i]))",
    "a ~ dnorm(0, 1); sd ~ dunif(0.1, 1.5); for (j in 1:6) { u[j] ~ dnorm(0, 1 / sd^2) }",
    effects,
)
BENT = "dpois(exp(min(a + u[i], 30)))", *EFFECTS[1:]  # with no derivative
LABELS = "dnorm(0.3 * j * k, 0.25)", "j ~ dcat(c(1, 1, 1)); k ~ dcat(c(1, 1, 1))", labels
PREDICTED = "dpois(rate)", "rate ~ dgamma(3, 1); next ~ dpois(rate)", predicted
CASES = [
    ("Conjugate", "systematic", *REGRESSION),
    ("Overrelaxation", "overrelaxed", *REGRESSION),
    ("GaussianBlock", "blocked", *REGRESSION),
    ("DirectNormal", "direct", *REGRESSION),
    ("Slice", "systematic", *COUNTS),
    ("Slice", "systematic", "dbern(step(1 - x) + step(x - 3))", "x ~ dunif(0, 11)", islands),
    ("Metropolis", "metropolis", *COUNTS),
    ("Laplace", "blocked", *COUNTS),
    ("OneBlock", "blocked", *EFFECTS),
    ("Interweaving", "blocked", *BENT),
    ("Rescaling", "blocked", *BENT),
    ("Enumeration", "systematic", *LABELS),
    ("ShortEnumeration", "blocked", "dnorm(k, 0.01)", "k ~ dbin(0.4, 60)", trials),
    ("ConjugateVector", "systematic", "dcat(p[])", "p[1:3] ~ ddirch(c(0.5, 1, 2))", shares),
    ("MultivariateNormal", "systematic", "dnorm(b[1] + b[2] * x[i], 1)", "b[1:2] ~ dmnorm(c(0, 0), Q)", pair),
    ("Forward", "blocked", *PREDICTED),
]


def before_and_after(target, updates, drawn, sweeps=7):
    """The states at each exact draw of the arrays in `drawn`, and some sweeps of these updates later."""
    sampler = Sampler.of(target, Plan(updates))
    walker, key = Walker(sampler, target, sampler.program.constants.bind({})), key_of(SEED, 0)
    addresses = np.concatenate([target.model.graph.cells.arrays[name].addresses for name in drawn])
    before, state = np.hstack(list(drawn.values())).astype(float), target.start({}, SEED, 0).copy()
    after = np.empty_like(before)
    for replicate, point in enumerate(before):
        state[addresses], sweep = point, TUNING_SWEEPS + 8 * replicate
        walker.place(key, state, sweep)
        walker.skip((sweep + sweeps) * sampler.updates)
        after[replicate] = walker.state[addresses]
    return before.T, after.T


def assert_invariant(before, after):
    """Each is shaped (quantity, replicate). By normal scores, so that every product has light tails."""
    scores = stats.norm.ppf((stats.rankdata(np.hstack([before, after]), axis=1) - 0.5) / (2 * before.shape[1]))
    old, new = np.split(scores, 2, axis=1)
    pairs = itertools.combinations_with_replacement(range(len(old)), 2)
    for change in (*(new - old), *(new[i] * new[j] - old[i] * old[j] for i, j in pairs)):
        assert abs(change.mean()) <= ERRORS * change.std() / np.sqrt(len(change))
    moved = (before != after).any(axis=1)
    assert moved.any()
    assert ((new - old)[moved] ** 2).mean(axis=1).min() > 0.05


@pytest.mark.parametrize(("kind", "scheme", "likelihood", "priors", "simulate"), CASES, ids=[case[0] for case in CASES])
def test_an_update_alone(kind, scheme, likelihood, priors, simulate):
    data = {"seen": X, "Q": [[2, 1], [1, 2]]} | ({} if simulate is islands else {"x": X})
    target = bugs(f"for (i in 1:6) {{ y[i] ~ {likelihood}; seen[i] ~ dnorm(y[i], 1) }}; {priors}", **data)
    target.collapsed, target.nodes = (
        [nodes for nodes in derived if nodes.owner.statement.name != "y"]
        for derived in (target.collapsed, target.nodes)
    )
    own = tuple(update for update in plan_for(scheme, target).updates if type(update).__name__ == kind)
    assert_invariant(*before_and_after(target, own, simulate(np.random.default_rng(SEED), 20_000)))


def test_every_update_is_tested_alone():
    registered = {kind.__name__ for s in SCHEMES.values() for stage in (*s.stages, _PREDICTIONS) for kind in stage}
    # DirectCell is the whole of its scheme, and is tested there.
    beside = (importlib.import_module(f"tests.core.updates.{path.stem}") for path in Path(__file__).parent.glob("*.py"))
    elsewhere = {name for module in beside for name in getattr(module, "TESTED_ALONE", ())}
    assert registered - {"DirectCell"} == {case[0] for case in CASES} | elsewhere


@pytest.mark.parametrize("slip", [lambda x, _: x, lambda _, z: 0.9 * z, lambda x, z: x + 0.3 * z])
def test_a_stuck_or_a_wrong_update_is_caught(slip):
    x, z = np.random.default_rng(SEED).normal(size=(2, 1, 20_000))
    assert_invariant(x, z)
    with pytest.raises(AssertionError):
        assert_invariant(x, slip(x, z))
