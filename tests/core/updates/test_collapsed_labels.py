"""Topic models, against a sum over every labelling that shares no code with the engine."""

import itertools
import re

import numpy as np
import pytest
from scipy.special import gammaln, softmax

from gibbs_core.derive.allocation import counts_of
from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.summarise.step import replay_step
from gibbs_core.updates.collapsed_labels import CollapsedLabels
from gibbs_core.updates.schemes import plan_for
from tests.bugs_support import bugs
from tests.core.updates.test_each_alone import assert_invariant
from tests.support import SEED, assert_mean, sample

TESTED_ALONE = ("CollapsedLabels",)
DOC, WORD = np.array([1, 1, 1, 2, 2, 2, 3]), np.array([1, 1, 2, 3, 3, 2, 1])
ALPHA, ETA = np.array([0.4, 0.9]), np.array([0.3, 0.5, 0.2, 0.7])  # the last word never occurs
SHARES = "for (d in 1:3) { theta[d, 1:2] ~ ddirch(alpha) }; "
CHANCES = "for (k in 1:2) { phi[k, 1:4] ~ ddirch(eta) }; "
WORDS = "for (i in 1:7) { z[i] ~ dcat(theta[doc[i], ]); word[i] ~ dcat(phi[z[i], ]) }"
LONG = SHARES + CHANCES + WORDS
PADDED = [[1, 1, 2], [3, 3, 2], [1, np.nan, np.nan]]
MATRIX = "for (d in 1:3) { for (n in 1:%s) { z[d, n] ~ dcat(theta[d, ]); w[d, n] ~ dcat(phi[z[d, n], ]) } }"
MIXTURE = CHANCES + "for (d in 1:3) { z[d] ~ dcat(p) }; for (i in 1:7) { word[i] ~ dcat(phi[z[doc[i]], ]) }"


def model(text, **data):
    return bugs(text, **{"doc": DOC, "word": WORD, "alpha": ALPHA, "eta": ETA} | data)


def polya(counts, prior):
    """The log chance of sequences with these counts, a row for each."""
    each = (gammaln(counts + prior) - gammaln(prior)).sum(axis=1)
    return (each - gammaln(counts.sum(axis=1) + prior.sum()) + gammaln(prior.sum())).sum()


def table(rows, columns, shape):
    counts = np.zeros(shape)
    np.add.at(counts, (rows - 1, columns - 1), 1)
    return counts


def log_lda(z, alpha=ALPHA):
    return polya(table(DOC, z, (3, 2)), alpha) + polya(table(z, WORD, (2, 4)), ETA)


def log_mixture(z):
    return polya(table(np.ones(3, int), z, (1, 2)), ALPHA) + polya(table(z[DOC - 1], WORD, (2, 4)), ETA)


def log_fixed_mixture(z):
    return np.log([0.3, 0.7])[z - 1].sum() + polya(table(z[DOC - 1], WORD, (2, 4)), ETA)


def log_first_known(z):
    return log_lda(np.append(2, z))


def log_unknown_alpha(z):
    return np.logaddexp(*(log_lda(z, a * ALPHA) for a in (0.25, 5)))


def enumerated(log_joint, count):
    states = np.array(list(itertools.product((1, 2), repeat=count)))
    return states, softmax([log_joint(z) for z in states])


def draws_of(target, scheme):
    return dict(zip(target.model.names, sample(target, scheme=scheme, draws=20_000).kept(), strict=True))


def is_collapsed(target):
    return any(isinstance(update, CollapsedLabels) for update in plan_for("blocked", target).updates)


SPELLINGS = {
    "long": (LONG, {}, log_lda, 7),
    "ragged": (SHARES + CHANCES + MATRIX % "N[d]", {"w": PADDED, "N": [3, 3, 1]}, log_lda, 7),
    "padded": (SHARES + CHANCES + MATRIX % "3", {"w": PADDED}, log_lda, 7),
    "transposed": (LONG.replace("phi[k, 1:4]", "phi[1:4, k]").replace("phi[z[i], ]", "phi[, z[i]]"), {}, log_lda, 7),
    "a known label": (LONG, {"z": [2, *[np.nan] * 6]}, log_first_known, 6),
    "unknown alpha": (
        LONG.replace("(alpha)", "(alpha * (0.25 + 4.75 * high))") + "; high ~ dbern(0.5)",
        {},
        log_unknown_alpha,
        7,
    ),
    "a label a document": (MIXTURE + "; p[1:2] ~ ddirch(alpha)", {}, log_mixture, 3),
    "counts": (
        CHANCES + "p[1:2] ~ ddirch(alpha); for (d in 1:3) { z[d] ~ dcat(p); y[d, 1:4] ~ dmulti(phi[z[d], ], N[d]) }",
        {"y": table(DOC, WORD, (3, 4)), "N": [3, 3, 1]},
        log_mixture,
        3,
    ),
    "known shares": (MIXTURE, {"p": [3, 7]}, log_fixed_mixture, 3),
}


@pytest.mark.parametrize(("spelling", "scheme"), [("long", "systematic"), *((name, "blocked") for name in SPELLINGS)])
def test_labels_match_enumeration(spelling, scheme):
    text, data, log_joint, count = SPELLINGS[spelling]
    target = model(text, **data)
    assert is_collapsed(target)
    z = [draws for name, draws in draws_of(target, scheme).items() if name.startswith("z")][:count]
    states, chances = enumerated(log_joint, count)
    for i, j in itertools.combinations_with_replacement(range(count), 2):
        assert_mean((z[i] == 1) & (z[j] == 1), chances @ ((states[:, i] == 1) & (states[:, j] == 1)))


def test_the_dirichlets_are_drawn_back():
    draws, (states, chances) = draws_of(model(LONG), "blocked"), enumerated(log_lda, 7)
    for name, rows, prior in (
        ("theta", [table(DOC, z, (3, 2)) for z in states], ALPHA),
        ("phi", [table(z, WORD, (2, 4)) for z in states], ETA),
    ):
        means = np.tensordot(chances, (rows + prior) / (rows + prior).sum(axis=2, keepdims=True), 1)
        for (row, column), mean in np.ndenumerate(means):
            assert_mean(draws[f"{name}[{row + 1},{column + 1}]"], mean)


def test_alone_it_keeps_exact_draws_and_a_wrong_prior_does_not():
    rng, (states, chances) = np.random.default_rng(SEED), enumerated(log_lda, 7)
    before = states[rng.choice(len(states), 6000, p=chances)].astype(float)

    def swept(target):
        sampler = Sampler.of(target, "blocked")
        walker, state = Walker(sampler, target, sampler.program.constants.bind({})), target.start({}, SEED, 0).copy()
        at, after = target.model.graph.cells.arrays["z"].addresses, np.empty_like(before)
        for k, state[at] in enumerate(before):
            walker.place(key, state, k)
            walker.skip((k + 1) * sampler.updates)
            after[k] = walker.state[at]
        return after

    key = key_of(SEED, 0)
    assert_invariant(before.T, swept(model(LONG)).T)
    with pytest.raises(AssertionError):
        assert_invariant(before.T, swept(model(LONG, eta=ETA + 1)).T)


@pytest.mark.parametrize("spelling", ["long", "a label a document", "counts", "known shares"])
def test_a_step_shows_the_conditional_and_the_joint_is_the_collapsed_one(spelling):
    text, data, log_joint, count = SPELLINGS[spelling]
    target = model(text, **data)
    run, counts = sample(target, scheme="blocked", draws=5), counts_of(target.model.graph)
    labels, joints = target.model.arrays_recorded["z"], []
    for i in range(count):
        step = replay_step(run, 2 * (count + 1) + i + 1, (0, 1))
        z = step.before[labels].astype(int)
        expected = softmax([log_joint(np.where(np.arange(count) == i, k, z)) for k in (1, 2)])
        assert step.view.curve.heights == pytest.approx(expected)
        state = run.rewound(0, i % 5).state
        joints.append(
            counts.log_joint(state, counts.prior(state)) - log_joint(run.values[labels, 0, i % 5].astype(int))
        )
        if spelling == "long":
            worked = (re.findall(r"[\d.]+", line.partition("∝")[2]) for line in step.view.numbers[1:])
            weights = np.array([(a + b) * (c + d) / (e + f) for a, b, c, d, e, f in np.array(list(worked), float)])
            assert weights / weights.sum() == pytest.approx(expected)
    assert np.ptp(joints) < 1e-9


@pytest.mark.parametrize(
    "more",
    [
        "; y ~ dnorm(z[1], 1)",
        "; y ~ dbern(phi[1, 1])",
        "; y ~ dcat(phi[z[1], 1:2])",
        "; y ~ dcat(theta[z[1], ])",
    ],
)
def test_it_does_not_apply_where_another_factor_reads_its_nodes(more):
    assert not is_collapsed(model(LONG + more, y=1))
