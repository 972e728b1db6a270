import numpy as np

from gibbs_core.model import states
from gibbs_core.model.states import States
from gibbs_core.read.models import Source
from gibbs_core.target.opening import open_target

TEXT = """model {
  for (i in 1:12) { e[i] ~ dnorm(0, 1) }
  k ~ dcat(w[])
  walk[1] <- e[1]
  for (i in 2:12) { walk[i] <- walk[i - 1] + e[i] * x[i] }
  total <- sum(walk[]) + walk[k]
}
list(w = c(1, 1, 1), x = c(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12))"""


def test_derived_nodes_follow_from_the_draws_in_any_batches(monkeypatch):
    monkeypatch.setattr(states, "_RESERVED", 700)
    target = open_target(Source("m", "bugs", TEXT), monitor=["e", "k"])
    random = np.random.default_rng(1)
    draws = np.vstack([random.normal(size=(12, 50)), random.integers(1, 4, 50)])
    at = target.model.graph.cells.arrays["total"].addresses
    found = [state[at[0]].copy() for _, state in States(target.model, at).batches(draws, target.parameters)]
    walk = (draws[:12] * np.arange(1, 13)[:, None]).cumsum(axis=0)
    assert len(found) > 2
    np.testing.assert_allclose(np.concatenate(found), walk.sum(axis=0) + walk[draws[12].astype(int) - 1, range(50)])


def test_a_recorded_node_stands_for_its_parents():
    model = open_target(Source("m", "bugs", TEXT), monitor=["walk"]).model
    lacking = States(model, model.graph.cells.arrays["total"].addresses).lacking
    assert [model.graph.cells.label(at) for at in lacking] == ["k"]
