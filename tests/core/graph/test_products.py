"""An m-array's likelihood, however its cells are spelled, against SciPy's multinomial."""

import numpy as np
import pytest
from scipy import special, stats

from gibbs_core.model.graph import run_schedule
from gibbs_core.model.plates import Operation
from tests.bugs_support import bugs
from tests.support import SEED

K = 12
GAP = np.linspace(0.5, 2, K)
OPEN = 1.0 * (np.arange(K) != 4)
REST = "1 - sum(cell[t, 1:K])"


def plain(s, p, t, j):
    return s[t : j + 1].prod() * (1 - p[t:j]).prod() * p[j]


SPELLINGS = {
    "products": ("prod(s[t:j]) * prod(q[t:j]) / q[j] * p[j]", REST, plain),
    "part of a row": ("p[j] / q[j] * prod(s[t:j] * q[t:j])", "1 - sum(cell[t, t:K])", plain),
    "hazards": (
        "exp(-sum(1 - s[t:j])) * p[j] / K",
        REST,
        lambda s, p, t, j: np.exp(-(1 - s[t : j + 1]).sum()) * p[j] / K,
    ),
    "recursion": ("reach[t, j] * p[j]", "chi[t]", plain),
    "powers": (
        "prod(pow(s[t:j], gap[t:j])) * pow(1 - p[1], j - t) * p[1] / 2",
        REST,
        lambda s, p, t, j: (s**GAP)[t : j + 1].prod() * (1 - p[0]) ** (j - t) * p[0] / 2,
    ),
    "a year off": (
        "prod(s[t:j]) * prod(1 - open[t:j] * p[t:j]) / (1 - open[j] * p[j]) * open[j] * p[j]",
        REST,
        lambda s, p, t, j: plain(s, p * OPEN, t, j),
    ),
    "recoveries": (
        "prod(s[t:j]) / s[j] * (1 - s[j]) * p[j]",
        "2",
        lambda s, p, t, j: s[t:j].prod() * (1 - s[j]) * p[j],
    ),
}


def chances(cell, rest, s, p):
    table = np.array([[cell(s, p, t, j) if j >= t else 0 for j in range(K)] for t in range(K)])
    table = np.column_stack([table, np.full(K, 2) if rest == "2" else 1 - table.sum(axis=1)])
    return table / table.sum(axis=1, keepdims=True)


def m_array(text, rest, m, survival="logit(s[t]) <- e[t]; e[t] ~ dnorm(0, 1)"):
    return bugs(
        f"""for (t in 1:K) {{
            {survival}; p[t] ~ dunif(0, 1); q[t] <- 1 - p[t]
            m[t, 1:(K + 1)] ~ dmulti(cell[t, ], n[t])
            for (j in 1:(t - 1)) {{ cell[t, j] <- 0 }}
            for (j in t:K) {{ cell[t, j] <- {text} }}
            cell[t, K + 1] <- {rest}
            reach[t, t] <- s[t]
            for (j in (t + 1):K) {{ reach[t, j] <- reach[t, j - 1] * q[j - 1] * s[j] }}
            chi[t] <- 1 - s[t] + s[t] * q[t] * chi[t + 1]
        }}
        chi[K + 1] <- 1""",
        K=K,
        m=m,
        n=m.sum(axis=1),
        gap=GAP,
        open=OPEN,
    )


def log_likelihood(graph, **values):
    state = graph.blank_state({})
    for name, value in values.items():
        state[graph.cells.arrays[name].addresses] = value
    run_schedule(graph.live_schedule(), state)
    return sum(graph.log_factors(plate, state).sum() for plate in graph.random if plate.statement.name == "m")


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_likelihood_is_the_multinomials(name):
    (text, rest, cell), rng = SPELLINGS[name], np.random.default_rng(SEED)
    m = rng.multinomial(200, chances(cell, rest, np.full(K, 0.8), np.full(K, 0.3)))
    graph = m_array(text, rest, m).model.graph
    for e, p in zip(rng.normal(size=(3, K)), rng.random((3, K)), strict=True):
        expected = stats.multinomial.logpmf(m, 200, chances(cell, rest, special.expit(e), p)).sum()
        assert log_likelihood(graph, e=e, p=p) == pytest.approx(expected, rel=1e-10)
    assert not any(
        unit.op == "prod" and graph.live[unit.targets].any() for unit in graph.units if type(unit) is Operation
    )
    assert name == "recursion" or graph.live.sum() < 12 * K


def test_a_factor_may_be_zero_and_a_chance_may_not_be_negative():
    (text, rest, cell), rng = SPELLINGS["products"], np.random.default_rng(SEED)
    s, p = 0.8 * OPEN, np.full(K, 0.3)
    m = rng.multinomial(200, chances(cell, rest, s, p))
    graph = m_array(text, rest, m, "s[t] ~ dnorm(0.5, 1)").model.graph
    expected = stats.multinomial.logpmf(m, 200, chances(cell, rest, s, p)).sum()
    assert log_likelihood(graph, s=s, p=p) == pytest.approx(expected, rel=1e-10)
    assert log_likelihood(graph, s=np.roll(s, 1), p=p) == -np.inf
    assert log_likelihood(graph, s=s - 0.1, p=p) == -np.inf
