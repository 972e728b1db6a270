"""The inits given are where the chains start, or are refused by name."""

import numpy as np
import pytest

from gibbs_core.errors import InputError
from gibbs_core.model.graph import run_schedule
from gibbs_core.model.inits import inits_notes
from tests.bugs_support import bugs
from tests.support import SEED, sample

W = np.array([[2, -0.7, 0.3], [-0.7, 1, 0.1], [0.3, 0.1, 4]])
DATA = {"a": [1, 2, 3], "R": np.eye(3) + 0.5, "zero": np.zeros(3), "x": [0.3, -1, 2], "y": 2}
DIRICHLETS = ["p ~ ddirch(a); y ~ dcat(p)", "p ~ ddirch(a); y ~ dbin(p[1] + p[2], 10)"]
WISHARTS = [
    "W ~ dwish(R, 4); x ~ dmnorm(zero, W)",
    "W ~ dwish(R, 4); y ~ dpois(W[1, 1])",
    "s ~ dgamma(2, 1); W ~ dwish(s * R, 4); y ~ dpois(W[1, 1])",
]


def started(target, name, given=None, chain=1):
    graph, state = target.model.graph, target.start(given or {}, SEED, chain)
    assert np.isfinite(target.search.repairer.logs(state)).all()
    array = graph.cells.arrays[name]
    run_schedule(graph.schedule(np.flatnonzero(graph.needed_for(array.addresses))), state)
    return state[array.addresses].reshape(array.shape)


@pytest.mark.parametrize("model", DIRICHLETS)
def test_dirichlet_inits_are_rescaled_and_completed(model):
    target = bugs(model, inits={"p": [7, 2, 1]}, **DATA)
    assert np.allclose(sample(target, draws=1, chains=4).values[:, :, 0].T, [0.7, 0.2, 0.1])
    p = started(bugs(model, **DATA), "p", {"p[2]": 0.9})
    assert np.allclose([p[1], p.sum()], [0.9, 1])


@pytest.mark.parametrize("likelihood", ["dcat(p[, 2])", "dbin(p[1, 1] + p[2, 2] / 9, 10)"])
def test_only_some_dirichlet_nodes_may_be_given(likelihood):
    model = f"for (j in 1:3) {{ p[1:3, j] ~ ddirch(A[, j]) }}; y ~ {likelihood}"
    inits = np.array([[0.1, 0.2, 0.7], [0.6, 0.4, 0], [np.nan] * 3]).T
    p = started(bugs(model, inits={"p": inits}, A=[[1, 2, 3], [1, 2, 3], [1, 0, 3]], y=2), "p")
    assert np.allclose(p[:, :2], inits[:, :2])
    assert np.isclose(p[:, 2].sum(), 1)


@pytest.mark.parametrize("model", WISHARTS)
def test_wishart_inits_are_used(model):
    for chain in range(4):
        assert np.allclose(started(bugs(model, inits={"W": W}, **DATA), "W", chain=chain), W)
    w = started(bugs(model, **DATA), "W", {"W[1,2]": 0.01})
    assert np.allclose([w[0, 1], w[1, 0]], 0.01)


@pytest.mark.parametrize("likelihood", ["x ~ dmnorm(zero, W[, , 2])", "y ~ dpois(W[1, 1, 1] * W[2, 2, 2])"])
def test_each_wishart_node_gets_its_own(likelihood):
    both = np.stack([W, np.linalg.inv(W)], axis=2)
    target = bugs(f"for (k in 1:2) {{ W[1:3, 1:3, k] ~ dwish(k * R, 4) }}; {likelihood}", **DATA)
    assert np.allclose(started(target, "W", {"W": both}), both)


def test_multinomial_inits_are_used():
    target = bugs("n[1:3] ~ dmulti(a, 10); y ~ dpois(n[3] + 1)", **DATA)
    assert started(target, "n", {"n": np.array([7, 0, 3])}).tolist() == [7, 0, 3]
    with pytest.raises(InputError, match=r"n\[3\] = 4 is outside the support: it must be 3"):
        target.start({"n": np.array([7, 0, 4])}, SEED, 0)


@pytest.mark.parametrize(
    ("models", "inits", "message"),
    [
        (DIRICHLETS, {"p": [0.5, 0.7, -0.2]}, r"p\[3\] = −0.2 is outside the support"),
        (DIRICHLETS, {"p": [0.5, 0.7, np.nan]}, r"p\[1\] to p\[3\] leaves nothing"),
        (WISHARTS, {"W": np.triu(W)}, r"W\[1,1\] to W\[3,3\] is not a symmetric"),
        (WISHARTS, {"W": W - np.eye(3)}, r"W\[1,1\] to W\[3,3\] is not a positive definite"),
    ],
)
def test_invalid_multivariate_inits_are_refused(models, inits, message):
    for model in models:
        with pytest.raises(InputError, match=message):
            bugs(model, inits=inits, **DATA)


def test_a_whole_state_can_be_given_by_its_elements_or_its_arrays():
    model = f"for (i in 1:300) {{ u[i] ~ dnorm(0, 1) }}; z ~ dnorm(sum(u), 1); {DIRICHLETS[0]}; {WISHARTS[0]}"
    target = bugs(model, z=1, **DATA)
    values = sample(target, draws=3).kept()[:, 0, -1]
    elements = dict(zip(target.model.names, values, strict=True))
    shapes = {"u": 300, "p": 3, "W": (3, 3)}
    arrays = {name: np.reshape([x for k, x in elements.items() if k[0] == name], n) for name, n in shapes.items()}
    for given in (elements, arrays):
        np.testing.assert_array_equal(target.start(given, SEED, 2)[target.model.recorded], values)


COUNTS = "m ~ dexp(1); for (i in 1:2) { N[i] ~ dpois(m); y[i] ~ dbin(0.5, N[i]) }; twice <- 2 * m; b[2] ~ dnorm(0, 1)"


def test_impossible_inits_are_named():
    with pytest.raises(InputError, match=r"inits of chain 1 for N\[2\] are impossible\. y\[2\] = 9 is impossible"):
        bugs(COUNTS, inits={"N": [5, 5], "m": 1}, y=[3, 9])


def test_inits_that_leave_the_search_no_way_are_named():
    with pytest.raises(InputError, match="no start that fits the inits of chain 1 for a, but found one without them"):
        bugs("a ~ dpois(3); b ~ dpois(3); one ~ dbern(equals(a + b, 10))", inits={"a": 11}, one=1)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mm", "no node 'mm'"),
        ("N[3]", "N has 2 elements"),
        ("b[1]", "never defines"),
        ("y[1]", r"y\[1\], which the data fix"),
        ("twice", "twice, which the model works out"),
    ],
)
def test_a_start_for_what_is_not_drawn_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        bugs(COUNTS, y=[3, 9]).start({name: 1}, SEED, 0)


def test_spare_inits_in_a_file_get_a_note():
    inits = {"other": 1, "b": [1, 2], "y": [3, 8], "twice": 4, "m": 2}
    target = bugs(COUNTS, inits=inits, y=[3, 9])
    assert started(target, "m") == 2
    assert inits_notes(target.model.graph, target.model.inits) == [
        "The inits hold other and b[1], which the model does not define.",
        "The inits hold y[2], which the data fix.",
        "The inits hold twice, which the model works out from other nodes.",
    ]
