"""Counts that move together along their sums, alone and in whole models."""

import itertools

import numpy as np
import pytest
from scipy import stats

from gibbs_core.derive.directions import directions_of
from gibbs_core.updates.schemes import plan_for
from tests.bugs_support import bugs, posterior
from tests.core.updates.test_each_alone import assert_invariant, before_and_after
from tests.support import ERRORS, SEED

TESTED_ALONE = ("Exchange",)


def alone(kind, text, drawn, sweeps=3, **data):
    """The states before and after, from each exact draw. The array y stands for data, so nothing updates it."""
    target = bugs(f"{text}; for (i in 1:length(seen)) {{ seen[i] ~ dnorm(y[i], 1) }}", seen=drawn["y"][0], **data)
    target.collapsed = [nodes for nodes in target.collapsed if nodes.owner.statement.name != "y"]
    (own,) = (update for update in plan_for("blocked", target).updates if type(update).__name__ == kind)
    return before_and_after(target, (own,), drawn, sweeps)


def cohorts(rng, n):
    phi, first = rng.uniform(0.3, 0.9, (n, 1)), rng.poisson(4, (n, 1))
    totals, survivors, recruits = [first], [], []
    for _ in range(3):
        survivors.append(rng.binomial(totals[-1], phi))
        recruits.append(rng.poisson(0.4 * totals[-1] + 0.5))
        totals.append(survivors[-1] + recruits[-1])
    counts = {"S": np.hstack(survivors), "R": np.hstack(recruits)}
    return {"phi": phi, "first": first, **counts, "y": rng.binomial(np.hstack(totals), 0.3)}


COHORTS = """phi ~ dunif(0.3, 0.9); first ~ dpois(4); N[1] <- first
for (t in 1:3) { S[t] ~ dbin(phi, N[t]); R[t] ~ dpois(0.4 * N[t] + 0.5); N[t + 1] <- S[t] + R[t] }
for (t in 1:4) { y[t] ~ dbin(0.3, N[t]) }"""


def stored(rng, n):
    x = rng.poisson(np.linspace(1, 3, 10), (n, 10))
    means = np.column_stack([x @ np.tile([1, 2], 5), x.max(axis=1), np.choose(x[:, 0] % 2, x[:, 1:3].T)])
    return {"x": x, "y": rng.normal(means, 1)}


STORED = """for (k in 1:10) { x[k] ~ dpois(1 + (k - 1) * 2 / 9); w[k] <- 2 - k %% 2 }
y[1] ~ dnorm(inprod(w, x), 1); y[2] ~ dnorm(max(x), 1); y[3] ~ dnorm(x[2 + x[1] %% 2], 1)"""


def cells(rng, n):
    total = rng.poisson(12, n)
    x = rng.multinomial(total, [0.2, 0.3, 0.1, 0.4])
    return {"total": total[:, None], "x": x, "y": rng.binomial(x, 0.4)}


CELLS = "total ~ dpois(12); x[1:4] ~ dmulti(c(2, 3, 1, 4), total); for (k in 1:4) { y[k] ~ dbin(0.4, x[k]) }"


@pytest.mark.parametrize(("text", "simulate"), [(COHORTS, cohorts), (STORED, stored), (CELLS, cells)])
def test_it_alone_leaves_exact_draws_exact(text, simulate):
    assert_invariant(*alone("Exchange", text, simulate(np.random.default_rng(SEED), 10_000)))


def assert_means(draws, means):
    """By the means of twenty batches, each of which must have seen several independent draws."""
    for chain, mean in zip(draws, means, strict=True):
        batches = chain.reshape(20, -1).mean(axis=1)
        assert abs(batches.mean() - mean) <= 1.3 * ERRORS * batches.std() / np.sqrt(19)
        assert batches.var() <= chain.var() / 10


@pytest.mark.parametrize(
    "tie",
    [
        "one ~ dbern(equals(a + b, 10))",
        "one ~ dbern(equals(a, 10 - b))",
        "one ~ dbern(step(a + b - 10) * step(10 - a - b))",
        "one ~ dnorm(a + b - 9, 1e6)",
    ],
)
def test_a_fixed_sum_is_shared_out_as_a_binomial(tie):
    draws = posterior(bugs(f"a ~ dpois(3); b ~ dpois(7); {tie}", inits={"a": 9, "b": 1}, one=1), draws=2000)
    assert_means([draws["a"], (draws["a"] - 3) ** 2], [3, 2.1])


def test_a_vast_sum_mixes_as_well():
    text = "for (k in 1:10) { x[k] ~ dpois(k * 1e6) }; one ~ dbern(equals(sum(x), 5.5e7))"
    draws = posterior(bugs(text, inits={"x": np.arange(1, 11) * 1e6}, one=1), draws=4000)
    assert_means([draws["x[1]"], (draws["x[1]"] - 1e6) ** 2], [1e6, 1e6 * 54 / 55])


def test_a_table_moves_within_both_its_margins():
    text = """for (i in 1:3) { for (j in 1:3) { x[i, j] ~ dpois(1) }
        row[i] ~ dbern(equals(sum(x[i, ]), n[i])); column[i] ~ dbern(equals(sum(x[, i]), n[i])) }"""
    n = np.array([3, 5, 8])
    draws = posterior(bugs(text, inits={"x": np.diag(n)}, n=n, row=[1] * 3, column=[1] * 3), draws=4000)
    assert_means([draws[f"x[{i},{j}]"] for i in (1, 2, 3) for j in (1, 2, 3)], np.outer(n, n).ravel() / 16)


def test_a_fixed_number_of_many_switches_is_on():
    chances = np.linspace(0.2, 0.8, 24)
    text = "for (k in 1:24) { z[k] ~ dbern(q[k]) }; one ~ dbern(equals(sum(z), 2))"
    draws = posterior(bugs(text, q=chances, one=1), draws=6000)
    weights = np.zeros(24)
    for pair in itertools.combinations(range(24), 2):
        weights[list(pair)] += (chances / (1 - chances))[list(pair)].prod()
    assert_means([draws["z[12]"], draws["z[24]"]], (2 * weights / weights.sum())[[11, 23]])


def test_a_latent_multinomial_mixes_though_its_last_cell_is_empty():
    text = "x[1:4] ~ dmulti(c(1, 2, 1, 0), 100000); y ~ dbin(0.1, x[1])"
    draws = posterior(bugs(text, y=2600), draws=4000)
    assert_means([draws["x[1]"]], [2600 + 97400 * 0.225 / 0.975])


def test_a_multinomial_may_be_partly_observed():
    text = "q ~ dunif(0, 1); for (i in 1:3) { x[i, 1:4] ~ dmulti(c(q / 2, 1 - q, q / 4, q / 4), 20) }"
    nan = np.nan
    draws = posterior(bugs(text, x=[[nan, 8, nan, nan], [5, 9, 3, 3], [6, 10, 1, nan]], monitor=("q", "x")), draws=4000)
    assert_means([draws["q"], draws["x[1,1]"], draws["x[1,4]"]], [stats.beta(34, 28).mean(), 6, 3])
    assert (draws["x[3,4]"] == 3).all()


def test_a_cohort_is_among_the_directions():
    target = bugs(COHORTS, y=[1, 1, 1, 1])
    graph = target.model.graph
    found = [
        {graph.cells.label(at): step for at, step in steps.items()}
        for steps in directions_of(graph, target.collapsed, graph.forward).steps
    ]
    assert {"first": 1, "S[1]": 1, "S[2]": 1, "S[3]": 1} in found
    assert {"S[2]": 1, "R[2]": -1} in found or {"S[2]": -1, "R[2]": 1} in found
