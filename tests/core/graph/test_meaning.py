"""The joint density is the model as it is written, at awkward states too. Nothing here is sampled."""

import math
import os
import random

import numpy as np
import pytest
from scipy import special, stats

from gibbs_core.errors import InputError
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.graph import Graph, run_schedule
from gibbs_core.read.bugs.assemble import assemble
from gibbs_core.read.bugs.grammar import read_script
from tests.support import SEED

NAN, INF = math.nan, math.inf


def graph_of(body, **data):
    arrays = {name: np.array(values, float) for name, values in data.items()}
    return Graph(assemble(read_script(f"model {{ {body} }}"), arrays, frozenset()))


def state_of(graph, **values):
    state = graph.cells.value[: graph.cells.size].copy()
    for name, value in values.items():
        state[graph.cells.arrays[name].addresses] = np.ravel(value)
    run_schedule(graph.schedule(np.flatnonzero(graph.kind == DERIVED)), state)
    return state


def log_density(graph, **values):
    """Of the node y. The samplers take NaN as a density of zero."""
    state = state_of(graph, **values)
    with np.errstate(all="ignore"):
        total = sum(graph.log_factors(plate, state).sum() for plate in graph.random if plate.statement.name == "y")
    return -INF if np.isnan(total) else total


def strict(function):
    return lambda *args: NAN if np.isnan(args).any() else function(*args)


def times(a, b):
    return 0.0 if a == 0 or b == 0 else a * b


FORMS = {
    "({} + {})": np.add,
    "({} - {})": np.subtract,
    "({} * {})": times,
    "({} / ({} + 0))": lambda a, b: NAN if a == b == 0 else times(a, np.divide(1, b + 0.0)),
    "pow({}, {})": strict(np.power),
    "({}^2)": np.square,
    "({}^0)": strict(lambda _: 1.0),
    "sqrt({})": np.sqrt,
    "log({})": np.log,
    "exp({})": np.exp,
    "abs({})": np.abs,
    "asin({})": np.arcsin,
    "ilogit({})": special.expit,
    "logit({})": special.logit,
    "phi({})": special.ndtr,
    "step({})": strict(lambda x: 1.0 * (x >= 0)),
    "({} > {})": strict(lambda a, b: 1.0 * (a > b)),
    "max({}, {})": np.maximum,
    "min({}, {})": np.minimum,
    "ifelse({} > 0.3, {}, {})": lambda c, a, b: NAN if np.isnan(c) else a if c > 0.3 else b,
    "dexp({}, {})": lambda x, r: stats.expon.pdf(x * r) * r if 0 < r < INF else NAN,
}
PRIORS = "a ~ dnorm(0, 1); b ~ dnorm(0, 1); s ~ dexp(1); z ~ dbern(0.5); k ~ dpois(1); j ~ dcat(c(1, 1))"
LIKELIHOODS = {
    "dnorm({}, 2)": lambda v: stats.norm.logpdf(1, v, 0.5**0.5),
    "dnorm(0.3, {})": lambda v: stats.norm.logpdf(1, 0.3, v**-0.5),
    "dpois({})": lambda v: stats.poisson.logpmf(1, v),
    "dgamma({}, 2)": lambda v: stats.gamma.logpdf(1, v, scale=0.5),
    "dbin({}, 3)": lambda v: stats.binom.logpmf(1, 3, v),
    "dcat(c(2, {}, 1))": lambda v: np.log(2 / (3 + v)) if v >= 0 else NAN,
}


def formula(rng, depth, named):
    """Its text and its value as a function of a state. Some parts get a name, and some of those are used again."""
    if depth == 0 or rng.random() < 0.15:
        if named and rng.random() < 0.4:
            return rng.choice(named)[::2]
        leaf = rng.choice(["a", "a", "b", "s", "z", "k", "2", "0.5"])
        return leaf, lambda state: np.float64(state.get(leaf, leaf))
    form = rng.choice(list(FORMS))
    texts, parts = zip(*(formula(rng, depth - 1, named) for _ in range(form.count("{}"))), strict=True)

    def value(state):
        result = np.float64(FORMS[form](*(part(state) for part in parts)))
        state["extreme"] |= 1e4 < abs(result) < INF or 0 < abs(result) < 1e-4 or 0 < abs(1 - result) < 1e-4
        state["extreme"] |= (form.startswith("exp") and result in (0, INF)) or ("/" in form and np.isinf(result))
        state["extreme"] |= form.startswith("pow") and np.isinf([part(state) for part in parts]).any()
        return result

    if rng.random() < 0.6:
        return form.format(*texts), value
    named.append((f"d{len(named)}", form.format(*texts), value))
    return named[-1][::2]


@pytest.mark.parametrize("case", range(int(os.environ.get("GIBBS_TEST_FORMULAS", "60"))))
def test_generated_formulas(case):
    rng, named = random.Random(f"{SEED} {case}"), []
    (text, value), law = formula(rng, 3, named), rng.choice(list(LIKELIHOODS))
    use = f"m[1] <- {text}; m[2] <- a; y ~ {law.format('m[j]')}" if case % 3 == 0 else f"y ~ {law.format(text)}"
    body = "; ".join([use, *(f"{name} <- {written}" for name, written, _ in named)])
    graph = graph_of(f"{PRIORS}; {body}", y=1)
    for _ in range(12):
        a, b, s = rng.uniform(-2, 2), rng.uniform(-2, 2), rng.uniform(0, 2)
        values = {"a": a, "b": b, "s": s, "z": rng.randrange(2), "k": rng.randrange(3), "j": 1}
        with np.errstate(all="ignore"):
            argument = value(state := values | {"extreme": False})
            expected = LIKELIHOODS[law](argument) if np.isfinite(argument) else NAN
        if not state["extreme"]:
            expected = -INF if np.isnan(expected) else expected
            assert log_density(graph, **values) == pytest.approx(expected, rel=1e-6, abs=1e-6), (body, values)


@pytest.mark.parametrize(
    "mean",
    [
        "sqrt(a)^2",
        "sqrt(a) * sqrt(a)",
        "log(a) - log(a)",
        "log(a) / log(a)",
        "root^2",
        "root - root",
        "root - again",
        "root^0",
        "pow(1, root)",
        "log(a * 3)",
        "exp(log(a))",
        "step(root)",
        "equals(root, 1)",
        "(root || 1)",
        "max(2, root)",
        "min(c(1, 2, root))",
        "ifelse(root > 1, 2, 2)",
        "sum(sort(c(1, root)))",
        "sum(rank(c(1, root)))",
        "v[1 + step(root - 1)]",
        "dnorm(0, 0, a)",
        "pexp(1, a)",
        "logdensity.pois(0, a)",
        "dinterval(1, c(0, a))",
        "step(a) / step(a)",
        "log(prod(c(v, v, v, v, a)))",
    ],
)
@pytest.mark.parametrize("use", ["y ~ dnorm({}, 1)", "m[1] <- {}; m[2] <- 0; y ~ dnorm(m[j], 1)"])
def test_what_is_undefined_has_no_density(mean, use):
    graph = graph_of(f"{PRIORS}; root <- sqrt(a); again <- sqrt(a); {use.format(mean)}", y=1, v=[1, 2])
    assert log_density(graph, a=-0.7, j=1) == -INF
    assert np.isfinite(log_density(graph, a=0.7, j=1))


@pytest.mark.parametrize("mean", ["z * log(a)", "sqrt(z * a)", "ifelse(a > 0, sqrt(a), 0)", "exp(log(z * a))"])
def test_what_is_switched_off_need_not_be_defined(mean):
    graph = graph_of(f"{PRIORS}; y ~ dnorm({mean}, 1)", y=1)
    assert log_density(graph, a=-0.7, z=0) == pytest.approx(stats.norm.logpdf(1))


@pytest.mark.parametrize(
    ("statement", "y"),
    [
        ("y ~ dcat(c(1, a, 2))", 1),
        ("y ~ dcat(c(1, a, rep(2, 12)))", 1),
        ("w[1, 1:2] <- c(3, a); w[2, 1:2] <- c(3, -1); y ~ dcat(w[j, ])", 1),
        ("y ~ dmulti(c(1, a, 2), 3)", [1, 0, 2]),
        ("y ~ dmulti(c(1, 2, a), 3)", None),
        ("y ~ dmulti(c(a, a, a), 3)", None),
        ("y ~ dmulti(step(a) * c(1, 1, 1), 0)", [0, 0, 0]),
        ("y ~ ddirch(c(1, a, 2))", [0.2, 0.3, 0.5]),
        ("y ~ dinterval(-5, c(0, a))", 0),
        ("y ~ dbin(0.5, 2.5 + step(a) / 2)", 1),
        ("y ~ dnegbin(step(a) / 2, 2)", 0),
        ("y ~ dunif(1, 1 + max(a, 0))", 1),
        ("y ~ dnorm(1, 1 / step(a))", 1),
        ("y ~ dnorm(1, 1) T(1 - a, 1 + a)", 1),
        ("y ~ dpois(1) T(1.2 - a, 1.8)", 1),
        ("P[1, 1:2] <- c(1, 0.5); P[2, 1:2] <- c(step(a) / 2, 1); y ~ dmnorm(c(0, 0), P)", [1, 1]),
        ("P[1, 1:2] <- c(a, 0); P[2, 1:2] <- c(0, a); y ~ dmnorm(c(0, 0), inverse(P))", [1, 1]),
        ("P[1, 1:2] <- c(a, 0); P[2, 1:2] <- c(0, a); y ~ dmnorm.vcov(c(0, 0), P)", [1, 1]),
        ("P[1, 1:2] <- c(a, 0); P[2, 1:2] <- c(0, a); y ~ dwish(P, 3)", np.eye(2)),
        ("P[1, 1:2] <- c(1, 0); P[2, 1:2] <- c(0, 1); y ~ dmnorm(c(log(2 * a), 0), P)", [1, 1]),
    ],
)
def test_every_argument_must_be_valid(statement, y):
    graph = graph_of(f"{PRIORS}; {statement}", **({} if y is None else {"y": y}))
    drawn = {"y": [1, 2, 0]} if y is None else {}
    assert log_density(graph, a=-0.7, j=1, **drawn) == -INF
    assert np.isfinite(log_density(graph, a=0.7, j=1, **drawn))


def test_deeply_nested_conditions_are_read():
    mean, expected = "a", 0.5
    for k in range(1, 25):
        mean, expected = f"max({mean} / (b + {k}), log(b) / {k})", max(expected / (2 + k), np.log(2) / k)
    graph = graph_of(f"{PRIORS}; y ~ dnorm({mean}, 1)", y=1)
    assert log_density(graph, a=0.5, b=2) == pytest.approx(stats.norm.logpdf(1, expected))
    assert log_density(graph, a=0.5, b=-0.5) == -INF


@pytest.mark.parametrize("count", [3, 7, 12])
def test_cutpoints_must_be_in_order(count):
    model = f"""for (k in 1:{count - 1}) {{ cut[k] ~ dnorm(0, 1); q[k] <- pnorm(cut[k], a + 2 * b, 1 / s^2) }}
        p <- c(q, 1) - c(0, q); y ~ dcat(p)"""
    graph, cuts, rest = graph_of(f"{PRIORS}; {model}", y=1), np.linspace(-1, 1, count - 1), {"a": 1, "b": 0, "s": 2}
    assert log_density(graph, cut=cuts, **rest) == pytest.approx(stats.norm.logcdf(-1))
    assert log_density(graph, cut=[*cuts[:-1], cuts[-2] - 0.01], **rest) == -INF


def log_between(log_tail, far, farther):
    return log_tail(far) + np.log(-np.expm1(log_tail(farther) - log_tail(far)))


COUNTS = np.arange(3000)


@pytest.mark.parametrize(
    ("statement", "y", "a", "expected"),
    [
        ("y ~ dbern(icloglog(a))", 1, -60, -60),
        ("y ~ dbern(1 - ilogit(a))", 1, 60, -60),
        ("y ~ dbern(exp(a) / (1 + exp(a)))", 0, 800, -800),
        ("y ~ dbern(1 / (1 + exp(-a)))", 0, 60, -60),
        ("y ~ dbern(1 - pnorm(a, 0, 1))", 1, 50, stats.norm.logsf(50)),
        ("y ~ dbern(phi(a + 1) - phi(a))", 1, 50, log_between(stats.norm.logsf, 50, 51)),
        ("y ~ dcat(c(phi(a), phi(a + 1) - phi(a), 1 - phi(a + 1)))", 2, 12, log_between(stats.norm.logsf, 12, 13)),
        ("y ~ dcat(c(ilogit(a), 1 - ilogit(a)))", 2, 60, -60),
        ("y ~ dbern(dpois(300, a))", 1, 280, stats.poisson.logpmf(300, 280)),
        ("y ~ dbern(exp(-a) * pow(a, 300) / gamma(301))", 1, 280, stats.poisson.logpmf(300, 280)),
        ("y ~ dbern(prod(dnorm(rep(a, 20), 0, 1)))", 1, 10, 20 * stats.norm.logpdf(10)),
        ("y ~ dnorm(a, 1) T(50, 51)", 50.5, 0, stats.norm.logpdf(50.5) - log_between(stats.norm.logsf, 50, 51)),
        ("y ~ dt(0, 1, exp(a))", 2, 50, stats.norm.logpdf(2)),
        ("y ~ dt(0, 1, exp(a))", 2, 6, stats.t.logpdf(2, np.exp(6))),
        ("y ~ dnegbin(exp(a) / (exp(a) + 3), exp(a))", 5, 50, stats.poisson.logpmf(5, 3)),
        ("y ~ dnegbin(1 / (1 + 3 * a), 1 / a)", 5, 1e-30, stats.poisson.logpmf(5, 3)),
        ("y ~ dnegbin(a / (a + 3), a)", 5, 2, stats.nbinom.logpmf(5, 2, 0.4)),
        ("y ~ dnegbin(0.9, a)", 5, 200, stats.nbinom.logpmf(5, 200, 0.9)),
        ("y ~ dexp(a) T(, 2)", 1, 1e-30, -np.log(2)),
        ("y ~ dexp(a) T(1, 3)", 2, 1e-30, -np.log(2)),
        ("y ~ dweib(2, a) T(, 2)", 1, 1e-30, -np.log(2)),
        ("y ~ dgamma(2, a) T(1, )", 1.5, 2000, np.log(2000**2 * 1.5 / 2001) - 1000),
        ("y ~ dgamma(200, a) T(, 1)", 0.5, 1e-9, np.log(200) + 199 * np.log(0.5)),
        ("y ~ dbeta(a, 1) T(, 0.1)", 0.05, 500, np.log(5000) + 499 * np.log(0.5)),
        ("y ~ dpois(a) T(500, )", 501, 2, special.log_softmax(stats.poisson.logpmf(COUNTS[500:], 2))[1]),
        ("y ~ dpois(a) T(, 5)", 4, 2000, special.log_softmax(stats.poisson.logpmf(COUNTS[:6], 2000))[4]),
        ("y ~ dbin(a, 2999) T(, 5)", 4, 0.5, special.log_softmax(stats.binom.logpmf(COUNTS[:6], 2999, 0.5))[4]),
    ],
)
def test_densities_far_in_a_tail(statement, y, a, expected):
    assert log_density(graph_of(f"{PRIORS}; {statement}", y=y), a=a) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    ("written", "a", "expected"),
    [
        ("logdensity.pois(180, a)", 150, stats.poisson.logpmf(180, 150)),
        ("logdensity.pois(1.5, a)", 150, -INF),
        ("logdensity.gamma(-1, a, 1)", 2, -INF),
        ("dbin(1000, 0.5, a)", 2000, stats.binom.pmf(1000, 2000, 0.5)),
        ("log(dnorm(a, 0, 1))", 100, stats.norm.logpdf(100)),
        ("log(pnorm(a, 0, 1))", -100, stats.norm.logcdf(-100)),
        ("log(exp(a) + exp(a + 1))", -900, np.logaddexp(-900, -899)),
        ("log(sum(exp(a + 1:20)))", 900, special.logsumexp(900 + np.arange(1, 21))),
        ("log(mean(exp(a + 1:20)))", -900, special.logsumexp(np.arange(1, 21) - 900, b=0.05)),
        ("log(inprod(rep(0.1, 10), dnorm(rep(a, 10), 0, 1)))", 100, stats.norm.logpdf(100)),
        ("log(prod(rep(a, 400)))", -0.01, 400 * np.log(0.01)),
        ("log(choose(a, 1000))", 2000, math.log(math.comb(2000, 1000))),
        ("gamma(a + 1) / gamma(a)", 300, 300),
        ("cloglog(a)", 1e-30, np.log(1e-30)),
        ("icloglog(a)", -60, np.exp(-60)),
        ("exp(a) / (1 + exp(a))", 800, 1),
        ("sd(c(a, a + 1, a + 2))", 1e9, 1),
    ],
)
def test_values_whose_parts_would_overflow_or_cancel(written, a, expected):
    graph = graph_of(f"a ~ dnorm(0, 1); r <- {written}")
    assert state_of(graph, a=a)[graph.cells.arrays["r"].base] == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("r <- c(dim(row), dim(column), dim(one), dim(row[, ]), dim(M[1:1, ]))", [1, 3, 3, 1, 1, 1, 1, 3, 1, 2]),
        ("r <- c(dim(t(row)), dim(M[1, ]), dim(v), length(row), one, one[1], one[1, 1])", [3, 1, 2, 3, 3, 7, 7, 7]),
        ("r <- c(row %*% column, t(v) %*% v, v %*% v, row %*% v)", [14, 14, 14, 14]),
        ("r <- v[1:2] %*% t(v)", [1, 2, 3, 2, 4, 6]),
        ("r <- column[1:2, ] %*% row", [1, 2, 3, 2, 4, 6]),
        ("r <- inverse(M)", [-2, 1, 1.5, -0.5]),
        ("r <- c(logdet(M %*% M), logdet(M), inverse(one))", [np.log(4), NAN, 1 / 7]),
        ("for (i in 1:3) { r[i] <- mean(v[2:i]) }", [NAN, 2, 2.5]),
        ("for (i in 1:3) { r[i] <- sd(v[1:i]) }", [NAN, 0.5**0.5, 1]),
        ("for (i in 1:3) { r[i] <- max(-v[2:i], -9) }", [-9, -2, -2]),
        ("for (i in 1:2) { r[2:i, 1:2] <- M[2:i, ] }", [NAN, NAN, 3, 4]),
        ("r <- c(0 / 0, step(log(-1)), round(-2.5), round(2.5), prod(c(0, log(-v), v, v)))", [NAN, NAN, -2, 3, 0]),
    ],
)
def test_shapes(statements, expected):
    v = np.array([1, 2, 3])
    graph = graph_of(f"a ~ dnorm(0, 1); {statements}", v=v, row=[v], column=v[:, None], one=[[7]], M=[[1, 2], [3, 4]])
    assert graph.cells.value[graph.cells.arrays["r"].addresses] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("written", "words"), [("sort(M)", "sort cannot take M"), ("M[M, 1]", "cannot be a matrix")])
def test_shapes_that_are_refused(written, words):
    with pytest.raises(InputError, match=words):
        graph_of(f"a ~ dnorm(0, 1); r <- {written}", M=[[1, 2], [2, 1]])
