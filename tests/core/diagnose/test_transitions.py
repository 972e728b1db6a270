"""The transition matrix, against closed forms and against the moves that the real kernel makes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from gibbs_core.diagnose.markov import Chain
from gibbs_core.diagnose.settling import Power, chains_of, settling
from gibbs_core.diagnose.transitions import Transitions, is_small_and_finite
from gibbs_core.errors import InputError, unwatched
from gibbs_core.read.models import Source
from gibbs_core.run.settings import Settings
from gibbs_core.summarise.step import replay_step
from gibbs_core.target.guesses import with_guesses
from gibbs_core.target.opening import open_target
from gibbs_core.target.target import Target
from tests.bugs_support import bugs
from tests.support import assert_mean, sample, target_of

COINS = "var x in {0, 1}; var y in {0, 1}; density = 1 + 0.6*(2*x - 1)*(2*y - 1)"


def table(*rows):
    lines = ["\t".join(["a/b", *"uvw"[: len(rows[0])]])]
    lines += ["\t".join([name, *map(str, row)]) for name, row in zip("pqr", rows, strict=False)]
    return Target(Source("table.csv", "table", "\n".join(lines)).read())


def ising(rows, columns):
    return target_of(
        f"var s[1..{rows}, 1..{columns}] in {{-1, 1}}; "
        f"log_density = 0.2*sum(s[i, j]*s[i + 1, j] for i in 1..{rows - 1}, j in 1..{columns})"
        f" + 0.2*sum(s[i, j]*s[i, j + 1] for i in 1..{rows}, j in 1..{columns - 1})"
    )


def counted(found, scheme="systematic"):
    """How often a long run went from each state to each."""
    model = found.target.model
    kept = sample(found.target, draws=200_000, chains=1, burn_in=0, scheme=scheme).kept()[:, 0]
    both = np.vstack([found.points, kept[[model.index(name) for name in found.variables]].T])
    codes = (both - both.min()) @ (np.ptp(both) + 1) ** np.arange(both.shape[1])[::-1]
    listed, path = np.split(codes, [len(found.points)])
    assert np.isin(path, listed).all()
    path, counts = np.searchsorted(listed, path), np.zeros((len(listed), len(listed)), int)
    np.add.at(counts, (path[:-1], path[1:]), 1)
    return counts


def agrees(counts, matrix):
    """Given the visits to a state, each count in its row is binomial."""
    law = stats.binom(counts.sum(axis=1, keepdims=True), matrix.clip(0, 1))
    return np.minimum(law.cdf(counts), law.sf(counts - 1)).min() > 1e-8 / counts.size


NETWORK = """network n { }
variable A { type discrete [ 3 ] { low, mid, high }; }
variable B { type discrete [ 2 ] { no, yes }; }
variable C { type discrete [ 2 ] { no, yes }; }
probability ( A ) { table 0.2, 0.3, 0.5; }
probability ( B | A ) { (low) 1, 0; (mid) 0.5, 0.5; (high) 0.1, 0.9; }
probability ( C | B ) { (no) 0.7, 0.3; (yes) 0.4, 0.6; }
"""


def network():
    return Target(Source("n.bif", "network", NETWORK).observing([("C", "yes")]).read())


MODELS = {
    "network with evidence": network,
    "zero cells": lambda: table([3, 0, 1], [1, 2, 0], [0, 1, 4]),
    "gaps and bounds": lambda: target_of("var n in {1, 2, 5}; var k in {0..3}; density = (k <= n) * (1 + n*k)"),
    "lattice": lambda: ising(3, 3),
    "wrong guess": lambda: with_guesses(target_of(COINS + "; guess x ~ bernoulli(p = 0.1 + 0.5*y)")),
    "data and a prediction": lambda: bugs(
        "z ~ dbin(0.5, n); n ~ dbin(q[k], 2); k ~ dcat(p[]); for (i in 1:2) { y[i] ~ dnorm(k + n, 0.5) }",
        p=[0.2, 0.8],
        q=[0.3, 0.6],
        y=[1, 3],
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_matrix_is_that_of_the_kernel(name):
    found = Transitions.of(MODELS[name]())
    counts, chain = counted(found), found.sweep()
    assert agrees(counts, chain.matrix)
    assert not agrees(counts, replace(found, order=found.order[::-1]).sweep().matrix)
    np.testing.assert_allclose(chain.matrix.sum(axis=1), 1)
    np.testing.assert_allclose(chain.power(2000)[0], chain.stationary, atol=1e-10)
    assert chain.keeps_joint == (name != "wrong guess") == ("not the joint" not in chain.finding())
    assert chain.rate == pytest.approx(np.sort(np.abs(np.linalg.eigvals(chain.matrix)))[-2])


def test_a_network_s_nodes_go_by_their_own_labels_under_metropolis_too():
    found = Transitions.of(network())
    assert found.states == [("low", "no"), ("mid", "no"), ("mid", "yes"), ("high", "no"), ("high", "yes")]
    np.testing.assert_allclose(found.joint, np.array([6, 4.5, 9, 1.5, 27]) / 48)
    run = sample(found.target, scheme="metropolis")
    assert_mean(run.kept()[found.target.model.index("A")] == 2, 28.5 / 48)
    proposed = {replay_step(run, k, (0, 1)).view.numbers[1] for k in range(1, 130)}
    assert proposed == {"A′ = low", "A′ = mid", "A′ = high", "B′ = no", "B′ = yes"}


def typed(*lines):
    return open_target(Source("t.density", "density", "\n".join(["var x in {0, 1}", "var y in {0, 1}", *lines])))


def test_conditionals_with_no_joint_settle_where_their_order_takes_them():
    lines = "guess x ~ bernoulli(p = 0.2 + 0.6*y)", "guess y ~ bernoulli(p = 0.8 - 0.6*x)"
    forward, backward = (Transitions.of(typed(*order)) for order in (lines, lines[::-1]))
    assert forward.joint is None and backward.order == [1, 0]
    assert agrees(counted(backward), backward.sweep().matrix)
    np.testing.assert_allclose(forward.sweep().stationary, [0.1, 0.4, 0.4, 0.1])
    np.testing.assert_allclose(backward.sweep().stationary, [0.4, 0.1, 0.1, 0.4])
    assert forward.sweep().rate == pytest.approx(0.36) and "−0.36" in forward.sweep().finding()
    agreeing = Transitions.of(typed(lines[0], "guess y ~ bernoulli(p = 0.2 + 0.6*x)"))
    np.testing.assert_allclose(agreeing.joint, [0.4, 0.1, 0.1, 0.4])
    assert (
        "periodic"
        in Transitions.of(typed("guess x ~ bernoulli(p = y)", "guess y ~ bernoulli(p = 1 - x)")).sweep().finding()
    )


def test_a_random_scan_s_matrix_is_that_of_its_kernel():
    found = Transitions.of(MODELS["zero cells"]())
    counts = counted(found, "random")
    assert agrees(counts, found.random_scan().matrix) and not agrees(counts, found.sweep().matrix)


@pytest.mark.parametrize("cells", [[[0.4, 0.1], [0.1, 0.4]], [[0.1, 0.2], [0.6, 0.1]], [[0.5, 0], [0.2, 0.3]]])
def test_a_two_by_two_table_settles_at_the_squared_correlation(cells):
    p, found = np.array(cells), Transitions.of(table(*cells))
    rows, columns = p.sum(axis=1), p.sum(axis=0)
    squared = np.linalg.det(p) ** 2 / (rows.prod() * columns.prod())
    assert [chain.rate for chain in (found.sweep(), found.marginal(0), found.marginal(1))] == pytest.approx(
        [squared] * 3
    )
    np.testing.assert_allclose(found.marginal(0).matrix, (p / rows[:, None]) @ (p / columns).T)
    np.testing.assert_allclose(found.marginal(1).stationary, columns)
    assert len(found.states) == np.count_nonzero(p)


def test_the_distance_falls_at_that_rate():
    target = target_of(COINS)
    settings = Settings(inits={"x": 0, "y": 1})
    found = settling(target, settings, "sweep", unwatched)
    assert found.chain.name(found.start) == "(0, 1)"
    np.testing.assert_allclose(found.distances[2:12] / found.distances[1:11], 0.36)
    assert found.distance_at(Power.of(found.chain, 7)) == pytest.approx(found.distances[7])
    assert found.distance_at(Power.of(found.chain, 10**15)) < 1e-12
    assert all(settling(target, settings, key, unwatched).chain.keeps_joint for key in chains_of(target.model.graph))


def test_a_reducible_chain_names_its_closed_classes():
    chain = Transitions.of(table([1, 1, 0], [1, 2, 0], [0, 0, 3])).sweep()
    assert chain.rate == 1 and chain.stationary is None
    assert "2 closed classes: {(p, u), (p, v), (q, u) and (q, v)} and {(r, w)}" in chain.finding()


def test_complex_eigenvalues_count_by_their_modulus():
    turn, states = np.roll(np.eye(3), 1, axis=1), [("a",), ("b",), ("c",)]
    chain = Chain(("x",), states, (np.eye(3) + turn) / 2, None)
    assert chain.rate == pytest.approx(0.5) and "0.25 ± 0.433i, of modulus 0.5" in chain.finding()
    assert "periodic" in Chain(("x",), states, turn, None).finding()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: target_of("beta-binomial"), "y is continuous"),
        (lambda: bugs("k ~ dpois(2); y ~ dbin(0.5, k)", y=1), "k has no bound"),
        (lambda: ising(5, 5), "33,554,432 combinations"),
        (lambda: ising(3, 4), "at most 1,024 states, and this one has 4,096"),
    ],
)
def test_what_is_not_small_and_finite_is_refused(model, cause):
    with pytest.raises(InputError, match=cause):
        Transitions.of(target := model())
    assert is_small_and_finite(target) == ("4,096" in cause)


def test_the_limit_itself_is_allowed():
    assert Transitions.of(ising(2, 5)).sweep().matrix.shape == (1024, 1024)
