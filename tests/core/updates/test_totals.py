"""Updates that keep a total, each alone from exact draws. See test_each_alone."""

import numpy as np
import pytest

from gibbs_core.updates.schemes import plan_for
from tests.bugs_support import bugs
from tests.core.updates.test_each_alone import assert_invariant, before_and_after
from tests.support import SEED

TESTED_ALONE = ("ConstrainedSlice", "SumExchange")
COUNT = 6000


def walks(rng, noise):
    """Two walks that share a spread, each of which adds up to 0. The intercept's prior is far from flat."""
    a, sd = rng.normal(0.5, 0.5, (COUNT, 1)), rng.uniform(0.2, 1.5, (COUNT, 1))
    b = (rng.normal(size=(COUNT, 2, 3)) * sd[..., None]).cumsum(axis=2)
    b = (b - b.mean(axis=2, keepdims=True)).reshape(COUNT, 6)
    return {"a": a, "sd": sd, "b": b, "y": noise(a + b * np.arange(1, 7) / 4)}


def shares(rng, _):
    b = 5 * rng.dirichlet(np.arange(1, 7) / 2, COUNT)
    return {"b": b, "y": rng.poisson(b)}


def table(rng, _):
    """Normals, given the totals of their rows and columns."""
    b = rng.normal(size=(COUNT, 2, 3))
    b -= b.mean(axis=1, keepdims=True)
    b = (b - b.mean(axis=2, keepdims=True)).reshape(COUNT, 6) + 1
    return {"b": b, "y": rng.normal(b)}


def counts(rng, _):
    b = rng.multinomial(9, np.arange(1, 7) / 21, COUNT)
    return {"b": b, "y": rng.normal(b)}


WALKS = "a ~ dnorm(0.5, 4); sd ~ dunif(0.2, 1.5); for (k in 0:1) { b[(3*k+1):(3*k+3)] ~ drw1(1 / sd^2, 1:3) }"
POISSON, NORMAL = "dpois(exp(a + b[i] * i / 4))", "dnorm(a + b[i] * i / 4, 1)"
MARGINS = "for (k in 1:3) { two[k] ~ dsum(b[k], b[k + 3]) }; three[1] ~ sum(b[1:3]); three[2] ~ sum(b[4:6])"
CASES = [
    ("GaussianBlock", "blocked", NORMAL, WALKS, walks),
    ("Laplace", "blocked", POISSON, WALKS, walks),
    ("OneBlock", "blocked", POISSON, WALKS, walks),
    ("ConstrainedSlice", "systematic", POISSON, WALKS, walks),
    ("ConstrainedSlice", "blocked", "dpois(b[i])", "for (k in 1:6) { b[k] ~ dgamma(k / 2, 1) }; five ~ sum(b)", shares),
    ("ConstrainedSlice", "blocked", "dnorm(b[i], 1)", f"for (k in 1:6) {{ b[k] ~ dnorm(0, 1) }}; {MARGINS}", table),
    ("SumExchange", "systematic", "dnorm(b[i], 1)", "for (k in 1:6) { b[k] ~ dpois(k) }; nine ~ sum(b)", counts),
]


def moved(kind, scheme, likelihood, priors, simulate):
    data = {"seen": np.ones(6), "five": 5, "nine": 9, "two": [2, 2, 2], "three": [3, 3]}
    target = bugs(f"for (i in 1:6) {{ y[i] ~ {likelihood}; seen[i] ~ dnorm(y[i], 1) }}; {priors}", **data)
    target.collapsed, target.nodes = (
        [nodes for nodes in derived if nodes.owner.statement.name != "y"]
        for derived in (target.collapsed, target.nodes)
    )
    own = tuple(update for update in plan_for(scheme, target).updates if type(update).__name__ == kind)
    rng = np.random.default_rng(SEED)
    drawn = simulate(rng, (lambda mean: rng.poisson(np.exp(mean))) if "dpois" in likelihood else rng.normal)
    return before_and_after(target, own, drawn)


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_an_update_alone(case):
    before, after = moved(*case)
    assert_invariant(before, after)
    assert np.abs((after - before)[-12:-6].sum(axis=0)).max() < 1e-12


def test_the_wrong_total_is_caught():
    """One total for both walks."""
    one = WALKS.partition("for")[0] + "b[1:6] ~ drw1(1 / sd^2, 1:6)"
    with pytest.raises(AssertionError):
        assert_invariant(*moved("ConstrainedSlice", "systematic", POISSON, one, walks))
