"""A dmnorm whose precision is made of fixed matrices."""

import numpy as np
import pytest
from scipy import stats

from gibbs_core.model.graph import run_schedule
from gibbs_core.model.plates import Operation
from tests.bugs_support import bugs, graph_ratio_check

N = 7
W = np.eye(N, k=1) + np.eye(N, k=-1)
D, EYE, ENDS = np.diag(W.sum(axis=1)), np.eye(N), np.diag(2 - W.sum(axis=1))
NEAR = 0.6 ** np.abs(np.subtract.outer(range(N), range(N)))
EACH = "for (i in 1:7) {{ for (j in 1:7) {{ Q[i, j] <- {} }} }}".format
# The text, the precision, and whether its determinant is known without factorising it.
CASES = {
    "one": (EACH("tau * (D[i, j] - 0.9 * W[i, j])"), lambda tau, rho: tau * (D - 0.9 * W), True),
    "negated": (EACH("(0.9 * W[i, j] - D[i, j]) * (0 - tau)"), lambda tau, rho: tau * (D - 0.9 * W), True),
    "two": (EACH("tau * (D[i, j] - rho * W[i, j])"), lambda tau, rho: tau * (D - rho * W), True),
    "whole": ("Q <- tau * D - rho * tau * W", lambda tau, rho: tau * (D - rho * W), True),
    "mixed": (
        EACH("tau * (rho * (D[i, j] - W[i, j]) + (1 - rho) * equals(i, j))"),
        lambda tau, rho: tau * (rho * (D - W) + (1 - rho) * EYE),
        True,
    ),
    "chosen": (EACH("ifelse(i == j, D[i, j] * tau, -rho * W[i, j])"), lambda tau, rho: tau * D - rho * W, True),
    "partly undefined": ("Q <- sqrt(1 - rho)^4 * R", lambda tau, rho: (1 - rho) * abs(1 - rho) * NEAR, True),
    "inverse": ("Q <- inverse(R / tau)", lambda tau, rho: tau * np.linalg.inv(NEAR), True),
    "three": (
        EACH("tau * (equals(i, j) * (1 + rho^2 * (D[i, j] - 1)) - rho * W[i, j])"),
        lambda tau, rho: tau * (EYE + rho**2 * (EYE - ENDS) - rho * W),
        False,
    ),
    "no sum": (EACH("tau * rho^abs(i - j)"), lambda tau, rho: tau * rho ** np.round(np.log(NEAR) / np.log(0.6)), False),
}


@pytest.mark.parametrize("name", CASES)
def test_the_density_is_the_normals(name):
    text, precision, known = CASES[name]
    y, means = np.sin(np.arange(2 * N)).reshape(2, N), np.arange(N) / 9
    priors = "tau ~ dunif(0, 4); rho ~ dunif(0, 2); for (r in 1:2) { y[r, 1:7] ~ dmnorm(m[], Q[, ]) }"
    target = bugs(f"{text}; {priors}", D=D, W=W, R=NEAR, y=y, m=means)
    graph = target.model.graph
    assert known != any(isinstance(unit, Operation) and graph.live[unit.targets].any() for unit in graph.units)
    for tau, rho in [(0.7, 0.3), (3.0, 0.95), (0.5, 1.7)]:
        state = graph.blank_state({})
        state[[graph.cells.arrays[node].base for node in ("tau", "rho")]] = tau, rho
        run_schedule(graph.live_schedule(), state)
        with np.errstate(invalid="ignore", divide="ignore"):
            found = sum(graph.log_factors(plate, state).sum() for plate in graph.random) + np.log(8)
        if np.linalg.eigvalsh(precision(tau, rho))[0] > 0:
            normal = stats.multivariate_normal(means, np.linalg.inv(precision(tau, rho)))
            assert found == pytest.approx(normal.logpdf(y).sum(), rel=1e-10)
        else:
            assert not found > -np.inf


@pytest.mark.parametrize("name", ["one", "two", "mixed", "inverse"])
def test_a_gamma_prior_stays_conjugate(name):
    rest = "tau ~ dgamma(2, 1); rho ~ dunif(0, 1); u ~ dmnorm(m, Q); for (i in 1:7) { y[i] ~ dpois(exp(u[i])) }"
    target = bugs(f"{CASES[name][0]}; {rest}", D=D, W=W, R=NEAR, y=np.arange(N), m=np.ones(N))
    [tau] = [nodes for nodes in target.nodes if nodes.owner.statement.name == "tau"]
    assert tau.conditional.match.family.name == "gamma"
    assert graph_ratio_check(target)
