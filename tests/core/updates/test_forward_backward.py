"""Linked discrete nodes are drawn together, exactly. Each case's joint is written out here by hand."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.updates.forward_backward import ForwardBackward
from gibbs_core.updates.plan import Plan
from gibbs_core.updates.schemes import plan_for
from tests.bugs_support import bugs, posterior
from tests.core.diagnose.judging import verdict
from tests.support import ERRORS, SEED

TESTED_ALONE = ("ForwardBackward",)
NA, DRAWS = np.nan, 20_000
STEPS = np.array([[0.6, 0.3, 0.1], [0, 0.5, 0.5], [0.2, 0, 0.8]])


def bern(x, p):
    p = np.asarray(p)
    return np.log(np.where((p < 0) | (p > 1), 0, np.where(x, p, 1 - p)))


def normal(x, mean):
    return -(np.subtract(x, mean) ** 2) / 2


def gate(z, q):
    return bern(z[0], q) + bern(z[1], 0.05) + bern(z[2], max(z[:2])) + bern(1, 0.95 if z[2] else 0.06)


def markov(z, q):
    z = np.array(z) - 1
    return np.log(STEPS[z[:-1], z[1:]]).sum() + normal([0.1, 1.2, 0.4, 0.9], q * (z + 1)).sum()


def survival(z, q):
    z = np.column_stack([np.ones(3), np.reshape(z, (3, 3))])
    return bern(z[:, 1:], 0.7 * z[:, :-1]).sum() + bern([[0, 0, 0], [1, 0, 0], [0, 0, 0]], q * z[:, 1:]).sum()


def recovery(z, q):
    z = np.column_stack([np.ones(2), np.reshape(z, (2, 3))])
    return bern(z[:, 1:], 0.7 * z[:, :-1]).sum() + bern([[0, 1, 0], [0, 0, 0]], -q * np.diff(z)).sum()


def augmented(z, q):
    real, z = z[0], np.array(z[1:])
    return bern(real, 0.6) + bern(z, [0.5, *(0.2 + 0.6 * z[:-1])]).sum() + bern(0, q * real * z).sum()


def partly_seen(z, q):
    z = np.array([z[0], z[1], 1, z[2], z[3]])
    return bern(z[2:], 0.1 + q * z[1:-1] + 0.3 * z[:-2]).sum() + normal(2, z[[0, 1, 3]] + z[[0, 3, 4]]).sum()


def counts(z, q):
    return stats.binom.logpmf([z[0], z[1], 2], [5, z[0], z[1]], [0.6, 0.8, q]).sum()


def one_way(z, q):
    y, z = np.array([1, 1, 0, 0, 0]), np.array(z)
    return bern(z, [0.5, *(q + (1 - q) * z[:-1])]).sum() - 2000 * ((y - z) ** 2).sum() - 2000 * (z[4] == 0)


def entry(z, q):
    z = np.array(z)
    return bern(z, [0.3, *(0.7 * z[:-1] + q * np.cumprod(1 - z)[:-1])]).sum() + bern([0, 0, 1, 0, 0], 0.3 * z).sum()


def entry_by_recursion(z, q):
    return entry(z, q)


def total(z, q):
    return bern(z, q).sum() + normal(3, np.dot(z, [1, 2, 1, 1, 0, 1, 3, 1, -1]))


def stored_chances(z, q):
    z = np.reshape(z, (2, 3)) - 1
    stays = np.diff(z, prepend=0) == 0
    return bern(stays, q * np.array([[1, 1.5, 1], [1, 1, 1]])).sum() + normal(1, z).sum()


ENTRY = "z[1] ~ dbern(0.3); for (t in 1:5) { y[t] ~ dbern(0.3 * z[t]) }"
HISTORIES = "for (i in 1:n) {{ for (t in 1:3) {{ z[i, t + 1] ~ dbern(0.7 * z[i, t]); y[i, t] ~ dbern({}) }} }}"
CASES = {
    gate: (
        "z[1] ~ dbern(q); z[2] ~ dbern(0.05); z[3] ~ dbern(max(z[1], z[2])); y ~ dbern(ifelse(z[3] == 1, 0.95, 0.06))",
        {"y": 1},
        (0, 1),
    ),
    markov: (
        "z[1] ~ dcat(c(1, 1, 1)); for (t in 2:4) { z[t] ~ dcat(P[z[t - 1], ]) }"
        "for (k in 1:3) { m[k] <- q * k }; for (t in 1:4) { y[t] ~ dnorm(m[z[t]], 1) }",
        {"P": STEPS, "y": [0.1, 1.2, 0.4, 0.9]},
        (1, 2, 3),
    ),
    survival: (
        "for (i in 1:n) { z[i, 1] <- 1 }" + HISTORIES.format("q * z[i, t + 1]"),
        {"n": 3, "y": [[0, 0, 0], [1, 0, 0], [0, 0, 0]]},
        (0, 1),
    ),
    recovery: (
        "for (i in 1:n) { z[i, 1] <- 1 }" + HISTORIES.format("q * (z[i, t] - z[i, t + 1])"),
        {"n": 2, "y": [[0, 1, 0], [0, 0, 0]]},
        (0, 1),
    ),
    augmented: (
        "z[1] ~ dbern(0.6); z[2] ~ dbern(0.5); for (t in 3:7) { z[t] ~ dbern(0.2 + 0.6 * z[t - 1]) }"
        "for (t in 1:6) { there[t] <- z[1] * z[t + 1]; y[t] ~ dbern(q * there[t]) }",
        {"y": np.zeros(6)},
        (0, 1),
    ),
    partly_seen: (
        "z[1] ~ dbern(0.5); z[2] ~ dbern(0.5); for (t in 3:5) { z[t] ~ dbern(0.1 + q * z[t - 1] + 0.3 * z[t - 2]) }"
        "for (k in 1:3) { y[k] ~ dnorm(z[one[k]] + z[other[k]], 1) }",
        {"z": [NA, NA, 1, NA, NA], "one": [1, 2, 4], "other": [1, 4, 5], "y": [2, 2, 2]},
        (0, 1),
    ),
    counts: ("z[1] ~ dbin(0.6, 5); z[2] ~ dbin(0.8, z[1]); y ~ dbin(q, z[2])", {"y": 2}, range(6)),
    entry: (
        ENTRY + "for (t in 1:4) { out[t] <- 1 - z[t]; z[t + 1] ~ dbern(0.7 * z[t] + q * prod(out[1:t])) }",
        {"y": [0, 0, 1, 0, 0]},
        (0, 1),
    ),
    entry_by_recursion: (
        ENTRY + "out[1] <- 1;"
        "for (t in 1:4) { out[t + 1] <- out[t] * (1 - z[t]); z[t + 1] ~ dbern(0.7 * z[t] + q * out[t + 1]) }",
        {"y": [0, 0, 1, 0, 0]},
        (0, 1),
    ),
    total: (
        "for (i in 1:9) { z[i] ~ dbern(q) }; y ~ dnorm(inprod(z, x), 1)",
        {"y": 3, "x": [1, 2, 1, 1, 0, 1, 3, 1, -1]},
        (0, 1),
    ),
    stored_chances: (
        "for (i in 1:2) { z[i, 1] <- 1; for (t in 1:3) { for (j in 1:2) { P[j, i, t, j] <- q * x[i, t];"
        "P[j, i, t, 3 - j] <- 1 - q * x[i, t] }; z[i, t + 1] ~ dcat(P[z[i, t], i, t, ]);"
        "y[i, t] ~ dnorm(z[i, t + 1], 1) } }",
        {"x": [[1, 1.5, 1], [1, 1, 1]], "y": np.full((2, 3), 2)},
        (1, 2),
    ),
    # The early data make one state exp(4000) times the likelier, and the later data undo that.
    one_way: (
        "z[1] ~ dbern(0.5); for (t in 2:5) { z[t] ~ dbern(q + (1 - q) * z[t - 1]) }"
        "for (t in 1:5) { y[t] ~ dnorm(z[t], 4000) }; last ~ dnorm(z[5], 4000)",
        {"y": [1, 1, 0, 0, 0], "last": 1},
        (0, 1),
    ),
}


def target_of(joint):
    text, data, _ = CASES[joint]
    return bugs(f"q ~ dunif(0, 0.6); {text}", **data)


def exact(joint, size, q):
    states = np.array(list(itertools.product(CASES[joint][2], repeat=size)))
    with np.errstate(all="ignore"):
        return states, np.nan_to_num([joint(z, q) for z in states], nan=-np.inf, neginf=-np.inf)


def assert_frequencies(drawn, states, logs):
    chances = special.softmax(logs)
    seen = np.array([(drawn == state).all(axis=1).sum() for state in states[chances > 0]])
    assert seen.sum() == len(drawn)
    law = stats.binom(len(drawn), chances[chances > 0])
    assert np.minimum(law.cdf(seen), law.sf(seen - 1)).min() > stats.norm.sf(ERRORS) / len(seen)


@pytest.mark.parametrize("joint", CASES, ids=lambda joint: joint.__name__)
def test_each_draw_is_exact_and_independent(joint):
    target = target_of(joint)
    (update,) = (u for u in plan_for("blocked", target).updates if isinstance(u, ForwardBackward))
    sampler, graph = Sampler.of(target, Plan((update,))), target.model.graph
    walker, state = Walker(sampler, target, sampler.program.constants.bind({})), target.start({}, SEED, 0).copy()
    state[graph.cells.arrays["q"].base] = 0.4
    walker.place(key_of(SEED, 0), state)
    out = np.empty((len(sampler.program.recorded), DRAWS))
    walker.advance(DRAWS, out, 0, 1, 1)
    drawn = out[np.isin(sampler.program.recorded, update.addresses)].T
    assert_frequencies(drawn, *exact(joint, drawn.shape[1], 0.4))
    sums = drawn.sum(axis=1)
    assert abs(np.corrcoef(sums[1:], sums[:-1])[0, 1]) < ERRORS / DRAWS**0.5
    with pytest.raises(AssertionError):
        assert_frequencies(drawn, *exact(joint, drawn.shape[1], 0.2))


def test_nodes_that_a_gate_ties_together_move():
    target = bugs(
        "rust ~ dbern(0.02); crack ~ dbern(0.05); weak ~ dbern(max(rust, crack))"
        "scan ~ dbern(ifelse(weak == 1, 0.95, 0.06))",
        scan=1,
    )
    weak, prior = posterior(target)["weak"], 1 - 0.98 * 0.95
    assert weak.mean() == pytest.approx(
        0.95 * prior / (0.95 * prior + 0.06 * (1 - prior)), abs=ERRORS / 2 / weak.size**0.5
    )
    assert verdict(target, scheme="blocked").ok
    assert "in pieces" in verdict(target, scheme="systematic").text


def test_histories_that_end_alike_share_their_work():
    y = np.tile([[0, 0, 0], [1, 0, 0], [1, 1, 1]], (200, 1))
    target = bugs("q ~ dunif(0, 1);" + CASES[survival][0], n=len(y), y=y)
    (update,) = (u for u in plan_for("blocked", target).updates if isinstance(u, ForwardBackward))
    assert len(update.plan.draws) == 200 * (3 + 2)
    assert len(update.plan.buckets) <= 5


def test_many_labels_are_drawn_side_by_side():
    y = np.linspace(-1, 3, 120)
    target = bugs("for (i in 1:120) { z[i] ~ dcat(w); y[i] ~ dnorm(m[z[i]], 1) }", y=y, w=[1, 2, 1], m=[0, 1, 2])
    assert [type(update) for update in plan_for("blocked", target).updates] == [ForwardBackward]
    drawn = np.array(list(posterior(target).values())).reshape(120, -1)
    chances = special.softmax(np.log([1, 2, 1]) + normal(y[:, None], [0, 1, 2]), axis=1)
    shares = (drawn[:, :, None] == [1, 2, 3]).mean(axis=1)
    assert np.abs(shares - chances).max() < ERRORS / 2 / drawn.shape[1] ** 0.5
    assert abs(np.corrcoef(drawn[60], drawn[61])[0, 1]) < ERRORS / drawn.shape[1] ** 0.5


def test_a_wide_lattice_keeps_its_own_updates():
    target = bugs(
        "for (i in 1:20) { z[i, 1] ~ dbern(0.5) }; for (j in 2:20) { z[1, j] ~ dbern(0.5) }"
        "for (i in 2:20) { for (j in 2:20) { z[i, j] ~ dbern(0.2 + 0.3 * (z[i - 1, j] + z[i, j - 1])) } }"
        "y ~ dnorm(z[20, 20], 1)",
        y=1,
    )
    assert not any(isinstance(update, ForwardBackward) for update in plan_for("blocked", target).updates)
