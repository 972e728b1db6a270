import itertools
import re

import numpy as np
import pytest
from scipy import stats

from gibbs_core.errors import InputError
from gibbs_core.read.data import DataFile
from gibbs_core.read.density import read_density
from gibbs_core.read.density_text import own_data
from gibbs_core.read.formula import formula_of
from gibbs_core.target.target import Target

Y = np.array([1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08, 1.5])
K = np.array([3, 0, 2, 5, 1, 1, 4, 2, 0, 6])
G = np.array([1, 2, 3, 1, 2, 3, 1, 1, 2, 2])
X = np.arange(30).reshape(10, 3) % 7 / 4
DATA = [DataFile("the data", {"y": Y, "k": 1.0 * K, "g": 1.0 * G, "X": X})]
HEAD = """data y, k, g, X
data n = length(y)
param a = 1.5 in (0, inf)
var m
var v in (0, inf)
var p in (0, 1)
var b[1..3]
var w[1..n]
var t in {1..n}
var z[1..n] in {1..3}
"""
N = stats.norm

# The log density as it is typed, and as NumPy has it.
LOGS = {
    "-sum((y - m)^2)/(2*v)": lambda s: -((Y - s.m) ** 2).sum() / 2 / s.v,
    "-(a + sum((y - m)^2)/2)/v": lambda s: -(1.5 + ((Y - s.m) ** 2).sum() / 2) / s.v,
    "sum(k)*log(p) + (n - sum(z))*log(1 - p)": lambda s: K.sum() * np.log(s.p) + (10 - s.z.sum()) * np.log1p(-s.p),
    "sum(log(normal(y, mean = X %*% b, sd = v)))": lambda s: N.logpdf(Y, X @ s.b, s.v).sum(),
    "log(prod(normal(y[i], mean = sum(X[i, ]*b), precision = v) for i in 1..n))": (
        lambda s: N.logpdf(Y, X @ s.b, s.v**-0.5).sum()
    ),
    "sum(log(normal(y, mean = b[g], var = v))) - sum((y - b[z])^2)": (
        lambda s: N.logpdf(Y, s.b[G - 1], s.v**0.5).sum() - ((Y - s.b[s.z - 1]) ** 2).sum()
    ),
    "sum(log(p*normal(y, mean = m, sd = 1) + (1 - p)*normal(y, mean = 0, sd = v)))": (
        lambda s: np.log(s.p * N.pdf(Y, s.m) + (1 - s.p) * N.pdf(Y, 0, s.v)).sum()
    ),
    "log(p*prod(normal(y, mean = m, sd = v)) + prod(normal(w, mean = 0, sd = 1)))": (
        lambda s: np.log(s.p * N.pdf(Y, s.m, s.v).prod() + N.pdf(s.w).prod())
    ),
    "sum(k[i]*log(v) - v for i in 1..t) + sum(k[i]*m for i in t + 1..n)": (
        lambda s: (K[: s.t] * np.log(s.v) - s.v).sum() + K[s.t :].sum() * s.m
    ),
    "log(prod(poisson(k[i], mean = v) for i in 1..t))": lambda s: stats.poisson.logpmf(K[: s.t], s.v).sum(),
    "log(prod(poisson(k[1..t], mean = v))) + m*sum(k[t + 1..n]) + length(w[2..t])": (
        lambda s: stats.poisson.logpmf(K[: s.t], s.v).sum() + s.m * K[s.t :].sum() + s.t - 1
    ),
    "-sum((y[z == 1] - w[z == 1])^2) + mean(w[g == 2]) + m*sum(X[z > 1, ]) + sum(w[g > 5])": (
        lambda s: -((Y - s.w)[s.z == 1] ** 2).sum() + s.w[G == 2].mean() + s.m * X[s.z > 1].sum()
    ),
    "-sum(sum(w[1..i])^2 for i in 1..n) - sum(mean(w[g == j])^2 for j in 1..3)": (
        lambda s: -(s.w.cumsum() ** 2).sum() - sum(s.w[j == G].mean() ** 2 for j in (1, 2, 3))
    ),
    "sum(w[i]*w[j] for i in 1..n, j in 1..i - 1)": lambda s: np.tril(np.outer(s.w, s.w), -1).sum(),
    "sum(w[i] for i in 1..n if g[i] == 2) + sum(y[i] for i in 1..n if z[i] == 2)": (
        lambda s: s.w[G == 2].sum() + Y[s.z == 2].sum()
    ),
    "-sum(w)^2 - mean(w*y)*max(w) + min(b)": lambda s: -(s.w.sum() ** 2) - (s.w * Y).mean() * s.w.max() + s.b.min(),
    "-sum((w - mean(w))^2) - sd(w) - var(b)": lambda s: -10 * s.w.var() - s.w.std(ddof=1) - s.b.var(ddof=1),
    "-sum((w[2..n] - w[1..n - 1])^2) + w[t]": lambda s: -(np.diff(s.w) ** 2).sum() + s.w[s.t - 1],
    "sum(w[i]*w[i %% n + 1] for i in 1..n)": lambda s: s.w @ np.roll(s.w, -1),
    "sum(log(q[z]))": (lambda s: np.log(np.array([s.p, 1 - s.p, s.v])[s.z - 1]).sum()),
    "-sum(sum(w[j] for j in 1..n if g[j] == i)^2 for i in 1..4)": (
        lambda s: -sum(s.w[i == G].sum() ** 2 for i in range(1, 5))
    ),
    "-sum(pmax(y - m, 0)) + X[t, z[2]] + sum(w[i] for i in 3..2)": (
        lambda s: -np.maximum(Y - s.m, 0).sum() + X[s.t - 1, s.z[1] - 1]
    ),
    "log(gamma(v, shape = a, scale = 2)*beta(p, a = a, b = 3)*lognormal(v, mean = m, sd = a))": lambda s: (
        stats.gamma.logpdf(s.v, 1.5, scale=2)
        + stats.beta.logpdf(s.p, 1.5, 3)
        + stats.lognorm.logpdf(s.v, 1.5, 0, np.exp(s.m))
    ),
    "log(prod(inverse_gamma(y, shape = a, scale = v), exponential(y, mean = v), uniform(y, min = 0, max = 3 + v)))": (
        lambda s: (stats.invgamma.logpdf(Y, 1.5, scale=s.v) + stats.expon.logpdf(Y, 0, s.v) - np.log(3 + s.v)).sum()
    ),
    "sum(log(binomial(k, n = 7, p = p)*negative_binomial(k, size = v, p = p)*bernoulli(z > 1, p = p)))": lambda s: (
        stats.binom.logpmf(K, 7, s.p) + stats.nbinom.logpmf(K, s.v, s.p) + stats.bernoulli.logpmf(s.z > 1, s.p)
    ).sum(),
    "sum(log(normal(y, mean = m, sd = v, lower = 1)))": lambda s: (N.logpdf(Y, s.m, s.v) - N.logsf(1, s.m, s.v)).sum(),
}


class State:
    def __init__(self, rng):
        self.m, self.v, self.p = rng.normal(), 0.5 + rng.random(), rng.random()
        self.b, self.w, self.t, self.z = (
            rng.normal(size=3),
            rng.normal(size=10),
            rng.integers(1, 11),
            rng.integers(1, 4, 10),
        )

    def of(self, graph):
        state = graph.cells.value[: graph.cells.size].copy()
        for name, value in {**vars(self), "a": 1.5}.items():
            state[graph.cells.arrays[name].addresses] = value
        for unit, rows in graph.live_schedule():
            unit.compute(state, rows)
        return state


def model_of(log):
    return read_density(f"{HEAD}let q = c(p, 1 - p, v)\nlog_density = {log}", data=DATA)


@pytest.mark.parametrize("log", LOGS)
def test_the_plates_add_up_to_the_density(log):
    model, rng = model_of(log), np.random.default_rng(1)
    graph, formula = model.graph, formula_of(log, model)
    for s in (State(rng) for _ in range(5)):
        state = s.of(graph)
        assert sum(graph.log_factors(plate, state).sum() for plate in graph.random) == pytest.approx(LOGS[log](s))
        assert model.audit({name: np.array(value, float) for name, value in vars(s).items()}, {"a": 1.5}) is None
        state[graph.cells.arrays["q"].addresses] = s.p, 1 - s.p, s.v
        assert formula.of(state[:, None])[0] == pytest.approx(LOGS[log](s))


@pytest.mark.parametrize(
    ("text", "culprit", "cause"),
    [
        ("log_density = sum(y*b)", "y*b", "one side has 10 elements, and another has 3"),
        ("log_density = sum(X*y)", "X*y", "one side is 10 × 3"),
        ("log_density = -(y - m)^2", "-(y", "inside sum(...)"),
        ("density = normal(y, mean = m, sd = 1)", "normal", "inside prod(...)"),
        ("log_density = sum(w[i + 1] for i in 1..n)", "w[i + 1]", "11 in w[i + 1] is out of range when i = 10"),
        ("log_density = X[2]", "X[2]", "has 1 index, but X is 10 × 3"),
        ("log_density = w[1.5]", "1.5", "whole number"),
        ("log_density = w[m]", "m]", "whole number"),
        ("log_density = b[t]", "t]", "may go from 1 to 10"),
        ("log_density = m[2]", "m[2]", "one number"),
        ("log_density = sum(b[1..t])", "1..t", "may go outside 1..3"),
        ("log_density = sum(w[1..t]*y)", "w[1..t]*y", "same elements"),
        ("let u = w[z == 1]\ndensity = 1", "w[z", "not fixed"),
        ("log_density = sum(b[g == 1])", "b[g", "must choose among 3"),
        ("log_density = sum(w[i] for i in 1..a)", "a)", "limits a range"),
        ("log_density = sum(w[1:n - 1])", "- 1", "1..n - 1"),
        ("log_density = max(w, 0)", "max", "pmax"),
        ("log_density = mean(w[i] for i in 2..1)", "mean", "too few"),
        ("log_density = exp(w[i] for i in 1..2)", "exp", "A loop goes inside"),
        ("log_density = sum(w[i] for i in 1..2, i in 1..2)", "i in 1..2)", "already counts"),
        ("log_density = sum(b %*% X)", "b %", "has 3 elements, but its right is 10 × 3"),
        ("density = dnorm(m, 0, 1)", "dnorm", "normal(x, mean = 0, sd = 1)"),
        ("density = dbinom(t, 10, p)", "dbinom", "binomial(x, n = 10, p = 0.5)"),
        ("density = normal(m, 0, 1)", "normal", "by name"),
        ("density = gamma(v, 2, 1)", "gamma", "shape = 2"),
        ("density = normal(m, mean = 0)", "normal", "needs var, sd"),
        ("density = normal(m, 0, sd = 1)", "0, sd", "Name each argument"),
        ("var u[1..a]\ndensity = 1", "a]", "`data`"),
        ("var u[0..3]\ndensity = 1", "0..3", "count from 1"),
        ("var u in {0.5, 1}\ndensity = 1", "{0.5", "let x = v[k]"),
        ("var u[1..100000, 1..100000]\ndensity = 1", "u[", "at most 20,000,000"),
        ("data u\ndensity = 1", "u\n", "no values for u"),
        ("data u = 2*m\ndensity = 1", "2*m", "use `let`"),
        ("data u = c(1, NA)\ndensity = sum(u)", "u)", "u[2] has no value"),
        ("data u = c(1, 2\ndensity = 1", "c(", "no closing bracket"),
    ],
)
def test_an_error_names_its_place(text, culprit, cause):
    with pytest.raises(InputError, match=re.escape(cause)) as caught:
        read_density(HEAD + text, data=DATA)
    place = caught.value.place
    assert "".join((HEAD + text).splitlines(True)[place.line - 1 :])[place.column - 1 :].startswith(culprit)


@pytest.mark.parametrize("size", [3, 300])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("var m\ndensity = prod(y - m)*exp(-m^2)", r"negative at .*y\[\d+\] = "),
        ("var m\nlog_density = sum(sqrt(y + m)) - m^2", "undefined at m = −"),
        ("var m in (0, 1)\ndensity = prod(poisson(y/2, mean = m))", r"is zero, .* at y\[1\] = 1"),
        ("var m in (0, 1)\ndensity = prod(bernoulli(y, p = m))", r"y\[2\] = 2 is impossible"),
        ("var m\nlog_density = sum(log(y - 2)*m) - m^2", r"undefined at y\[1\] = 1"),
        ("param a = 0\nvar m[1..length(y)] in (1, a)\ndensity = 1", "range of m, from 1 to 0, is empty"),
    ],
)
def test_what_is_no_density_is_refused(text, cause, size):
    with pytest.raises(InputError, match=cause):
        Target(read_density(f"data y\n{text}", data=[DataFile("f", {"y": np.arange(1.0, size + 1)})]))


def test_data_are_written_as_in_r_or_as_formulas():
    text = """data A = matrix(c(1, 2, 3,
        4, 5, -6e-1), nrow = 2, byrow = TRUE)
    data T = 4
    data h = c(1/2, T - 1)
    data B = rbind(h, c(7, 8))
    data μ = -2.5
    data t = 2..T
    var x
    density = exp(-x^2)"""
    cells = read_density(text).graph.cells
    values = {
        name: cells.value[a.addresses].reshape(a.shape).tolist() for name, a in cells.arrays.items() if name != "x"
    }
    assert values == {
        "A": [[1, 2, 3], [4, 5, -0.6]],
        "T": 4,
        "h": [0.5, 3],
        "B": [[0.5, 3], [7, 8]],
        "μ": -2.5,
        "t": [2, 3, 4],
    }
    assert [name for file in own_data(text) for name in file.arrays] == ["A", "T", "μ"]


def test_a_name_takes_its_values_from_one_place():
    with pytest.raises(InputError, match="write only: data y"):
        read_density("data y = c(1, 2)\nvar m\ndensity = exp(-m^2)", data=DATA)


def test_text_in_the_data_is_an_index_and_no_amount():
    data = [DataFile("f.csv", {"g": 1.0 * G}, labels={"g": ("Ash", "Elm", "Oak")})]
    model = read_density("data g\nvar b[1..max(g)]\nlog_density = -sum(b[g[i]]^2 for i in 1..length(g))", data=data)
    assert model.categories.label("b[2]") == "Elm"
    with pytest.raises(InputError, match="used as an amount"):
        read_density("data g\nvar m\nlog_density = -sum((g - m)^2)", data=data)


def test_the_new_words_may_still_be_names():
    text = """param c = 2
    var data
    var sum
    var normal
    let length = data + sum
    density = exp[-data^2 - sum(sum^2, c*normal^2) - mean(length, c)^2] * (data < 9 and
    data and 1)"""
    joint = read_density(text).joint
    assert joint.log_density({"c": 2}, np.array([1.0, 2, 3])) == pytest.approx(-1 - 4 - 18 - 2.5**2)
    with pytest.raises(InputError, match=re.escape("write 'c*(...)'")):
        read_density("param c = 2\nvar x\ndensity = exp(-c(x^2))")


def test_named_densities_are_known_as_likelihoods_and_priors():
    graph = model_of("log(normal(m, mean = 0, sd = 2)) + sum(log(normal(y, mean = m, var = v)))").graph
    (data,), (prior,) = [plate for plate in graph.random if plate.law == "dnorm"], graph.priors
    s = State(np.random.default_rng(0))
    assert list(data.targets) == list(graph.cells.arrays["y"].addresses)
    assert graph.log_factors(data, s.of(graph)) == pytest.approx(N.logpdf(Y, s.m, s.v**0.5))
    assert (prior.law, graph.cells.label(prior.targets[0])) == ("dnorm", "m")


def test_a_set_with_gaps_has_only_its_own_cells():
    joint = read_density("var s[1..2] in {5, -1, 1}\nlog_density = s[1]*s[2]/9").joint
    axes, cells = joint.cells({})
    weights = np.exp([a * b / 9 for a, b in itertools.product([-1, 1, 5], repeat=2)])
    assert [list(axis) for axis in axes] == [[-1, 1, 5]] * 2
    assert cells.ravel() == pytest.approx(weights / weights.sum())
