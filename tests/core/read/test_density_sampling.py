"""Densities with data and arrays, against closed forms, enumeration, and the same model in BUGS."""

import itertools

import numpy as np
import pytest
from scipy import stats

import gibbs_gui as gibbs
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.exact.solve import solve
from gibbs_core.read.data import DataFile
from gibbs_core.read.density import read_density
from gibbs_core.run.walker import Sampler
from gibbs_core.summarise.diagram import diagram_of
from gibbs_core.target.guesses import check_guesses, with_guesses
from gibbs_core.target.target import Target
from tests.support import SEED, assert_mean, assert_moments, sample, target_of

Y = np.array([1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08])
WINGS = f"data y = c({', '.join(map(str, Y))}); var m; var v in (0, inf); "
FORMS = [
    "density = normal(m, mean = 1.9, sd = 0.95) * inverse_gamma(v, shape = 0.5, scale = 0.005)"
    " * prod(normal(y, mean = m, var = v))",
    "density = exp(-(m - 1.9)^2/1.805) * v^(-1.5 - length(y)/2) * exp(-(0.01 + sum((y - m)^2))/(2*v))",
    "let r = y - m; log_density = sum(-log(v)/2 - r[i]^2/(2*v) for i in 1..9) - 1.5*log(v) - 0.005/v"
    " - (m - 1.9)^2/1.805",
]


def lattice(rows, columns, more=""):
    return (
        f"param J = 0.4; var s[1..{rows}, 1..{columns}] in {{-1, 1}}; log_density = "
        f"J*sum(s[i, j]*s[i + 1, j] for i in 1..{rows - 1}, j in 1..{columns})"
        f" + J*sum(s[, 1..{columns - 1}]*s[, 2..{columns}]){more}"
    )


def draws_of(target, **settings):
    kept = sample(target, **settings).kept()
    return dict(zip(target.model.names, kept, strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_the_normal_model_is_conjugate_however_it_is_written(form):
    target = target_of(WINGS + form)
    assert [nodes.conditional.family({}) for nodes in target.nodes] == ["normal", "inverse gamma"]
    m = np.linspace(0.5, 3, 20_001)
    scale = 0.005 + ((Y[:, None] - m) ** 2).sum(axis=0) / 2
    weights = stats.norm.pdf(m, 1.9, 0.95) * scale**-5.0
    means = np.average(m, weights=weights), np.average(scale / 4, weights=weights)
    assert [solve(target).marginal(k).mean for k in (0, 1)] == pytest.approx(means, rel=1e-5)
    draws = draws_of(target)
    assert_mean(draws["m"], means[0])
    assert_mean(draws["v"], means[1])


@pytest.mark.parametrize("scheme", ["systematic", "random", "metropolis", "direct"])
def test_a_small_lattice_matches_its_enumeration(scheme):
    target = target_of(lattice(2, 3, " + 0.3*s[1, 1] - 0.02*sum(s)^2"), J=0.3)
    s = np.reshape(list(itertools.product([-1, 1], repeat=6)), (-1, 2, 3))
    bonds = (s[:, 0] * s[:, 1]).sum(axis=1) + (s[..., 1:] * s[..., :-1]).sum(axis=(1, 2))
    weights = np.exp(0.3 * bonds + 0.3 * s[:, 0, 0] - 0.02 * s.sum(axis=(1, 2)) ** 2)
    assert solve(target).marginal(5).mean == pytest.approx(np.average(s[:, 1, 2], weights=weights))
    draws = draws_of(target, scheme=scheme)
    assert set(np.unique(draws["s[2,2]"])) == {-1, 1}
    assert_mean(draws["s[1,1]"], np.average(s[:, 0, 0], weights=weights))
    assert_mean(draws["s[1,2]"] * draws["s[2,3]"], np.average(s[:, 0, 1] * s[:, 1, 2], weights=weights))


def test_a_long_chain_of_spins_has_its_known_correlations():
    target = target_of("param J = 1; var s[1..200] in {-1, 1}; log_density = J*sum(s[1..199]*s[2..200])", J=0.5)
    assert target.model.joint is None
    kept = sample(target, draws=2000).kept()
    for lag in (1, 3):
        assert_mean((kept[lag:] * kept[:-lag]).mean(axis=0), np.tanh(0.5) ** lag)


def test_a_long_sum_that_is_squared_keeps_its_normal_conditional():
    target = target_of("data n = 40; var x[1..n]; log_density = -sum(x^2)/2 - (sum(x*(1 + 0*x)) - 41)^2/2")
    assert [nodes.conditional.family({}) for nodes in target.nodes] == ["normal"]
    kept = sample(target, draws=40_000).kept()
    assert_moments(kept.sum(axis=0), 40, (40 / 41) ** 0.5)


def test_a_change_point_may_limit_the_products():
    y = np.array([4, 5, 4, 1, 3, 4, 1, 2, 0, 1, 0, 1])
    target = target_of(
        f"data y = c({', '.join(map(str, y))}); var r[1..2] in (0, inf); var k in {{1..11}}; density = exp(-sum(r))"
        "*prod(poisson(y[i], mean = r[1]) for i in 1..k)*prod(poisson(y[i], mean = r[2]) for i in k + 1..12)"
    )
    k, before = np.arange(1, 12), y.cumsum()[:-1]
    weights = np.prod(
        [
            stats.nbinom.pmf(t, 1, 1 / (1 + n)) / stats.poisson.pmf(t, n) * np.exp(-n)
            for t, n in ((before, k), (y.sum() - before, 12 - k))
        ],
        axis=0,
    )
    draws = draws_of(target)
    assert_mean(draws["k"], np.average(k, weights=weights))
    assert_mean(draws["r[1]"], np.average((before + 1) / (k + 1), weights=weights))


def test_a_mixture_agrees_with_the_same_model_in_bugs():
    data = {"y": np.random.default_rng(0).normal(np.repeat([-1.0, 2.0], [10, 20]))}
    density = """data y
        var mu[1..2]
        var p in (0, 1)
        var z[1..length(y)] in {0, 1}
        density = prod(normal(mu, mean = c(-1, 2), sd = 0.5)) * p^sum(z) * (1 - p)^sum(1 - z)
                * prod(normal(y, mean = mu[z + 1], sd = 1))"""
    bugs = """model {
        mu[1] ~ dnorm(-1, 4); mu[2] ~ dnorm(2, 4); p ~ dbeta(1, 1)
        for (i in 1:length(y)) { z[i] ~ dbern(p); y[i] ~ dnorm(mu[z[i] + 1], 1) }
    }"""
    ours, theirs = (gibbs.sample(text, data=data, seed=SEED, draws=3000) for text in (density, bugs))
    for name, draws in (("mu[1]", ours["mu"][..., 0]), ("p", ours["p"]), ("z[10]", ours["z"][..., 9])):
        assert_mean(draws, theirs.summary[name]["mean"], theirs.summary[name]["mcse"])


def test_a_limit_may_be_an_array_or_a_variable():
    draws = draws_of(target_of("data c = c(1, 2); var top in (0, 1); var x[1..2] in (c, c + top); density = 1"))
    assert_mean(draws["top"], 3 / 4)
    assert_mean(draws["x[2]"], 2 + 3 / 8)


def test_neither_the_data_nor_a_parameter_changes_the_kernel():
    text = "data y\nparam s = 1 in (0, inf)\nvar m\ndensity = prod(normal(y, mean = m, sd = s))"
    sources = set()
    for size, s in ((30, 1.0), (20_000, 3.0)):
        y = np.random.default_rng(0).normal(size=size)
        target = Target(read_density(text, data=[DataFile("f", {"y": y})])).at({"s": s})
        sources.add(Sampler.of(target, "systematic").program.source)
        assert_moments(draws_of(target, draws=2000)["m"], y.mean(), s / size**0.5)
    assert len(sources) == 1


def test_guesses_are_checked_for_each_element():
    text = (
        "data y = c(1, 4, 2); var mu; var t[1..3]"
        "; density = prod(normal(t, mean = mu, sd = 1)*normal(y, mean = t, sd = 1))"
        "; guess mu ~ normal(mean = mean(t), var = 1/3); guess t[i] ~ normal(mean = (mu + y[{}])/2, var = 0.5)"
    )
    assert all(check.right for check in check_guesses(target_of(text.format("i"))))
    wrong = [check for check in check_guesses(target_of(text.format("1"))) if not check.right]
    assert wrong and all(check.variable.startswith("t") for check in wrong)


@pytest.mark.parametrize("side", [2, 6])
def test_arrays_take_starts_inits_and_a_monitor(side):
    text = lattice(side, side).replace("; ", "\n").replace("{-1, 1}", "{-1, 1} start -1")
    target = Target(read_density(text))
    at = target.model.graph.cells.arrays["s"].addresses
    assert (target.start({}, 0, 0)[at] == -1).all()
    assert target.start({"s[1,2]": 1}, 0, 0)[at].tolist() == [-1, 1] + [-1] * (side**2 - 2)
    with pytest.raises(gibbs.InputError, match=r"s\[1,1\] = 0 is outside the support.* one of -1 and 1"):
        target.start({"s": 0}, 0, 0)
    frozen = {"parameters": {"J": 50}, "draws": 5, "burn_in": 0}
    for spin in (-1, 1):
        fit = gibbs.sample(text, inits={"s": np.full((side, side), spin)}, monitor="s[2,]", **frozen)
        assert {name: row["mean"] for name, row in fit.summary.items()} == {f"s[2,{j + 1}]": spin for j in range(side)}


def test_a_lattice_that_falls_into_pieces_is_not_passed():
    text = "var s[1..3] in {-1, 1}\ndensity = prod(s[1..2] == s[2..3])"
    assert "2 " in gibbs.sample(text, seed=SEED).verdict.text


def test_the_graph_has_a_node_for_each_array():
    diagram = diagram_of(target_of(WINGS + FORMS[0]))
    assert [(node.label, node.kind) for node in diagram.nodes] == [
        ("m", "unknown"),
        ("v", "unknown"),
        ("y[i]", "observed"),
    ]
    assert set(diagram.edges) == {(0, 1), (0, 2), (1, 2)}


def test_a_guess_for_a_long_array_is_checked_and_run_as_one():
    text = (
        "param J = 0.3; var s[1..300] in {0, 1}; log_density = J*sum(s[1..299]*s[2..300]) - sum(s)^2/600"
        "; guess s[i] ~ bernoulli(p = ilogit(J*(s[i - 1] + s[i + 1]) - (2*(sum(s) - s[i]) + @)/600)) for i in 2..299"
    )
    right, wrong = (target_of(text.replace("@", last)) for last in ("1", "301"))
    assert [check.right for target in (right, wrong) for check in check_guesses(target)] == [True, False]
    derived = figures_of(sample(right, draws=2000).kept().mean(axis=0))
    assert_mean(sample(with_guesses(right), draws=2000).kept().mean(axis=0), derived.mean, derived.mcse)
    assert sample(with_guesses(wrong), draws=200).kept().mean() < derived.mean - 0.05


@pytest.mark.parametrize(("centre", "scale"), [(1e6, 1), (1e9, 1e7), (0, 1e-9)])
def test_data_of_any_size_give_a_start_and_a_fair_verdict(centre, scale):
    y = np.random.default_rng(0).normal(centre, scale, 2000)
    text = "data y\nvar m\nvar s in (0, inf)\nlog_density = -(length(y) + 1)*log(s) - sum(abs(y - m)^2)/(2*s^2)"
    fit = gibbs.sample(text, data={"y": y}, seed=SEED, draws=3000)
    assert_mean((fit["m"] - y.mean()) / scale, 0)
    assert fit.verdict.ok


def test_a_named_density_gives_its_variable_a_range():
    target = target_of("data k = c(2, 4); var r; density = gamma(r, shape = 2, rate = 1)*prod(poisson(k, mean = r))")
    assert target.nodes[0].conditional.family({}) == "gamma"
    assert solve(target).marginal(0).mean == pytest.approx(8 / 3)
    (prior,) = target_of("var x in (1, 2); density = exponential(x, rate = 1)").model.graph.priors
    assert [end.value for end in prior.exprs[-2:]] == [1, 2]
    with pytest.raises(gibbs.InputError, match="k is a count here"):
        target_of("var k; density = poisson(k, mean = 2)")
