"""The compiled objective against the graph's own log density, and its gradient against differences."""

import numpy as np
import pytest

from gibbs_core.compile.build import COMPILER
from gibbs_core.derive.blocks import addresses_of
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.gradient.choice import is_movable
from gibbs_core.gradient.coordinates import Coordinates
from gibbs_core.gradient.formula import Formula
from gibbs_core.gradient.objective import Objective
from gibbs_core.gradient.reductions import MatrixProduct
from gibbs_core.gradient.stages import NoGradient
from gibbs_core.model.graph import run_schedule
from tests.bugs_support import FOLDER, bugs, from_corpus
from tests.support import SEED

RNG = np.random.default_rng(1)
X, COUNTS = RNG.normal(size=(40, 10)), RNG.poisson(3, 40)
DATA = {"X": X, "x": X[:, 0], "y": COUNTS, "hit": COUNTS > 2, "group": 1 + np.arange(40) % 3, "grade": 1 + COUNTS % 4}
EACH = "for (i in 1:40)"
SHAPES = {
    "matrix": f"{EACH} {{ y[i] ~ dpois(exp(inprod(X[i, ], b[]))) }}; for (k in 1:10) {{ b[k] ~ dnorm(0, 9) }}",
    "factors": f"""{EACH} {{ x[i] ~ dnorm(inprod(w[group[i], ], b[]), 1) }}
        for (k in 1:10) {{ b[k] ~ dnorm(0, 1); for (j in 1:3) {{ w[j, k] ~ dnorm(0, 1) }} }}""",
    "guessing": f"""{EACH} {{ hit[i] ~ dbern(c[group[i]] + (1 - c[group[i]]) * ilogit(b * x[i])) }}
        for (j in 1:3) {{ c[j] ~ dbeta(2, 5) }}; b ~ dunif(-7, -1)""",
    "sorted": f"""{EACH} {{ grade[i] ~ dcat(pr[i, ]); pr[i, 1] <- phi(cut[1] - b * x[i])
        for (k in 2:3) {{ pr[i, k] <- phi(cut[k] - b * x[i]) - phi(cut[k - 1] - b * x[i]) }}
        pr[i, 4] <- 1 - phi(cut[3] - b * x[i]) }}
        cut <- sort(raw); for (k in 1:3) {{ raw[k] ~ dnorm(0, 1) }}; b ~ dnorm(0, 1) T(, 2)""",
    "moving bounds": f"""{EACH} {{ x[i] ~ dnorm(m[group[i]], 1) }}; m[1] ~ dnorm(0, 1); top ~ dgamma(2, 1)
        m[2] ~ dnorm(0, 1) T(m[1], ); m[3] ~ dunif(m[2], m[2] + top)""",
    "two recursions": f"""young[1] <- 1; old[1] <- f; f ~ dunif(0, 2); s ~ dbeta(2, 2);
        {EACH} {{ y[i] ~ dpois(1 + old[i]); young[i + 1] <- f * old[i] / (1 + old[i])
        old[i + 1] <- s * (young[i] + old[i]) * exp(e[i]); e[i] ~ dt(0, 9 / s, 5) }}""",
    "sums in a recursion": """for (k in 1:10) { n[1, k] <- 1; r[k] ~ dunif(0, 0.2) }
        for (t in 1:4) { for (k in 1:10) { n[t + 1, k] <- r[k] * sum(n[t, ]) }; y[t] ~ dpois(max(n[t + 1, ])) }""",
    "softmax": f"""{EACH} {{ grade[i] ~ dcat(w[]) }}; for (k in 1:12) {{ w[k] <- exp(b[k]); b[k] ~ dnorm(0, 1) }}
        y[1] ~ dpois(log(1 + sum(exp(b[]))))""",
    "matrices": f"""{EACH} {{ X[i, 1:2] ~ dmnorm(c(B[1, 2], logdet(A)), inverse(S)) }}; B <- inverse(A)
        S[1, 1] <- s; S[2, 2] <- 1; S[1, 2] <- r * sqrt(s); S[2, 1] <- S[1, 2]; r ~ dunif(-1, 1); s ~ dexp(1)
        A[1, 1] <- 2 + s; A[1, 2] <- r; A[2, 1] <- b; A[2, 2] <- 3; b ~ dunif(0, 1)""",
    "powers": f"""{EACH} {{ y[i] ~ dnorm(pow(b * x[i], group[i]) + pow(1 + abs(x[i]), k) + atan(b * x[i]), 0.1) }}
        b ~ dunif(-1e9, 1e9); k ~ dgamma(rate, rate) T(0.1, ); rate ~ dexp(1)""",
}


class Compiled:
    """For every continuous node."""

    def __init__(self, target):
        self.graph = graph = target.model.graph
        block = [nodes for nodes in target.collapsed if not nodes.forward and is_movable(nodes)]
        self.objective = objective = Objective(graph, addresses_of(block))
        self.coordinates = Coordinates(objective, block)
        objective.add_factors(graph.forward)
        objective.finish()
        kernel = KernelWriter(graph, graph.unknowns)
        kernel.constants.addresses([0])
        passes, w = objective.write(kernel), kernel.writer()
        with w.block("if job[0]"):
            passes.run(w, "held")
        w.line(f"out[0] = {passes.evaluation()}(s, p, a); return 0")
        kernel.define("run", "s, p, a, rng, words, job, out, log", w.lines, unique=True)
        self.kernel, self.constants = COMPILER.kernel(kernel.source), kernel.constants.bind({})
        self.s = np.full(kernel.cells + 1 + kernel.scratch, np.nan)
        self.v, self.g = self.s[passes.values() :], self.s[passes.adjoints() :]
        self.state = target.start({}, SEED, 0)
        self.s[: kernel.cells] = self.state
        for effects in self.coordinates.effects:
            self.v[effects.settings] = np.linspace(0.2, 0.9, len(effects.settings))
        self._run(1)
        self.start = self.v[: self.coordinates.size].copy()

    def _run(self, fresh):
        job, out = np.array([fresh]), np.zeros(1)
        arrays = (self.s, *self.constants, job, job, job, out, out)
        self.kernel.run(*(array.ctypes.data for array in arrays))
        return out[0]

    def at(self, position):
        """The log density, its gradient, and the nodes' values."""
        self.v[: len(position)] = position
        return self._run(0), self.g[: len(position)].copy(), self.v[self.objective.cells(self.objective.free)]

    def by_graph(self, values):
        graph, state = self.graph, self.state.copy()
        state[self.objective.free] = values
        run_schedule(graph.live_schedule(), state)
        return sum(graph.log_factors(plate, state)[~graph.forward[plate.targets]].sum() for plate in graph.random)


def check(target):
    compiled, rng, gaps = Compiled(target), np.random.default_rng(SEED), []
    start, graph, free = compiled.start, compiled.graph, compiled.objective.free
    np.testing.assert_allclose(compiled.at(start)[2], compiled.state[free], rtol=1e-9, atol=1e-12)
    shares = [vector.elements[vector.starts[1:] - 1] for vector in graph.vectors if vector.law == "ddirch"]
    independent = ~np.isin(free, np.concatenate([[], *shares]))
    for scale in 0.3 ** np.arange(1, 12):
        position = start + scale * rng.normal(size=len(start))
        height, gradient, values = compiled.at(position)
        assert np.isfinite(height) == np.isfinite(compiled.by_graph(values))
        if np.isfinite(height) and len(gaps) < 3:
            sides = [[compiled.at(position + h) for h in sign * np.eye(len(start))] for sign in (1e-6, -1e-6)]
            slopes, jacobian = (np.array([(a[k] - b[k]) / 2e-6 for a, b in zip(*sides, strict=True)]) for k in (0, 2))
            np.testing.assert_allclose(gradient, slopes, rtol=1e-4, atol=1e-5 + 1e-8 * abs(height))
            gaps.append(height - compiled.by_graph(values) - np.linalg.slogdet(jacobian[:, independent])[1])
    assert len(gaps) == 3
    assert np.ptp(gaps) < 1e-5 + 1e-10 * abs(height)
    return compiled.objective


def shape(name):
    return bugs(SHAPES[name], **DATA)


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.bug")))
def test_the_corpus(name):
    target = from_corpus(name)
    try:
        check(target)
    except NoGradient:
        graph = target.model.graph
        assert {getattr(unit, "op", "") for unit in graph.units} & {"cholesky"}


@pytest.mark.parametrize("name", SHAPES)
def test_other_shapes(name):
    check(shape(name))


def test_a_dense_inprod_is_a_matrix_product():
    assert any(isinstance(stage, MatrixProduct) for stage in Compiled(shape("matrix")).objective.stages)


def test_rows_that_are_alike_are_worked_out_once():
    model = f"""{EACH} {{ z[i] ~ dbern(0.5); hit[i] ~ dbern(z[i] * p[group[i]]) }}
        for (j in 1:3) {{ logit(p[j]) <- b[j]; b[j] ~ dnorm(0, 1) }}"""
    assert max(stage.size for stage in check(bugs(model, **DATA)).stages if isinstance(stage, Formula)) <= 6


def test_a_large_matrix_function_of_a_moving_node_is_declined():
    model = "r ~ dunif(0, 1); for (i in 1:11) { for (j in 1:11) { S[i, j] <- r^abs(i - j) } }; y ~ dnorm(logdet(S), 1)"
    with pytest.raises(NoGradient):
        Compiled(bugs(model, y=-1))


@pytest.mark.parametrize("reach", [2, 300], ids=["ordinary", "products that underflow"])
@pytest.mark.parametrize("chance", ["ilogit(b * x[i])", "b / (1 + b + x[i]^20)"])
def test_the_logs_of_many_rows_are_taken_together(chance, reach):
    text = f"for (i in 1:203) {{ hit[i] ~ dbern({chance}) }}; b ~ dunif(0.5, 2)"
    check(bugs(text, x=np.linspace(0.1, reach, 203), hit=np.arange(203) % 5 > 0))
