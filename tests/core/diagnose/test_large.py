"""With much data, the checks try values a piece of the data at a time, and copy only the cells that are read."""

import numpy as np
import pytest

from gibbs_core.derive.blankets import Blankets
from gibbs_core.model.graph import run_schedule
from tests.bugs_support import bugs
from tests.core.diagnose.judging import assert_names, verdict
from tests.support import SEED

ROWS = 20_000
X, NOISE = np.random.default_rng(SEED).normal(size=(2, ROWS))


@pytest.mark.parametrize(
    "mean",
    [
        "b * x[i]",
        "b * w[k]",  # picked at random among data
        "b * gaps[i]",  # one column of both data and unknowns
        "inprod(c[], x[1:12]) * x[i]",  # a stored node
    ],
)
def test_trying_values_agrees_with_whole_states(mean):
    text = f"for (i in 1:{ROWS}) {{ y[i] ~ dt({mean}, 1, 4); gaps[i] ~ dnorm(0, 1) }}; b ~ dnorm(0, 1); k ~ dcat(w[]);"
    text += "for (j in 1:12) { c[j] <- exp(b / j) }"
    target = bugs(text, y=NOISE, x=X, w=[1, 2, 3], gaps=[np.nan, *X[1:]])
    graph, state = target.model.graph, target.start({}, SEED, 1)
    blankets, at, values = Blankets(graph, target.nodes), graph.cells.arrays["b"].addresses, np.linspace(-2, 2, 9)
    expected = []
    for value in values:
        state[at] = value
        run_schedule(graph.live_schedule(), state)
        expected.append(sum(graph.log_factors(p, state)[~graph.forward[p.targets]].sum() for p in graph.random))
    found = blankets.together(state, at, values[None], blankets.density)
    assert np.diff(found) == pytest.approx(np.diff(expected), rel=1e-9)


def test_a_conflict_that_rests_on_a_few_of_many_rows_is_found():
    rare = 1.0 * (np.arange(ROWS) // 5 == 1234)
    text = f"for (i in 1:{ROWS}) {{ y[i] ~ dnorm(a + b * x[i], 1) }}; a ~ dnorm(0, 1); b ~ dunif(0, 10)"
    found = verdict(bugs(text, y=NOISE + 30 * rare, x=rare), draws=100, burn_in=50, chains=2)
    assert_names(found, "prior and the data conflict", "dunif(0, 10)")
