"""Derivations: every printed line is true, and they read as a teacher would write them."""

import json
import re

import numpy as np
import pytest
from scipy import integrate

from gibbs_core.errors import InputError
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import Source, open_source
from gibbs_core.summarise.explain import explain
from gibbs_core.target.opening import open_target
from gibbs_gui.cli import main
from gibbs_gui.widgets.formula import as_svg
from tests.bugs_support import FOLDER, attached, bugs, from_corpus
from tests.oracle.generate import generate
from tests.reading import check_pages, log, log_of_family, names_at, parsed
from tests.support import SEED, target_of

HOFF = (
    "data y = c(1.64, 1.70, 1.72, 1.74, 1.82); var m; var v in (0, inf); density = normal(m, mean = 1.9, sd = 0.95)"
    " * inverse_gamma(v, shape = 0.5, scale = 0.005) * prod(normal(y, mean = m, var = v))"
)
DENSITIES = {
    "hoff": HOFF,
    "limits": "var m[1..3] in (0, c(1, 2, 3)); log_density = -sum(m^2)",
    "by hand": "data y = c(1.6, 1.7, 2.1); let n = length(y); var m; var v in (0, inf); "
    "density = exp(-0.5*(m - 1.9)^2/0.95^2) * v^(-n/2 - 1.5) * exp(-(0.01 + sum((y - m)^2))/(2*v))",
    "reflected": "param n = 10; param top = 3; var b in (0, inf); var mu in (-inf, top); "
    "density = b^n * exp(-b*(50 - n*mu))",
    "ising": "param J = 0.4; var s[1..4, 1..4] in {-1, 1}; "
    "log_density = J*sum(s[i, j]*s[i + 1, j] for i in 1..3, j in 1..4)"
    " + J*sum(s[i, j]*s[i, j + 1] for i in 1..4, j in 1..3)",
    "masks": "data y = c(4, 5, 1, 0, 4, 3); var a in (0, inf); var z[1..6] in {1, 2}; var k in {1..5}; "
    "density = exp(-a) * prod(poisson(y[z == 1], mean = a)) * prod(poisson(y[1..k], mean = 2*a))"
    " * 0.3^length(y[z == 1])",
}
MODELS = {
    "labels": (
        "w[1:2] ~ ddirch(alpha); for (k in 1:2) { mu[k] ~ dnorm(0, 0.01); tau[k] ~ dgamma(1, 1) }"
        "for (i in 1:5) { z[i] ~ dcat(w[]); y[i] ~ dnorm(mu[z[i]], tau[z[i]]) }",
        {"y": [-2.1, -1.8, 2.2, 1.9, 0.2], "alpha": [1, 2]},
    ),
    "regression": (
        "beta[1:2] ~ dmnorm(b0, P); tau ~ dgamma(1, 1); for (i in 1:3) { y[i] ~ dnorm(beta[1] + beta[2]*x[i], tau) }",
        {"y": [1.2, 1.9, 3.2], "x": [1, 2, 4], "b0": [0.5, 1], "P": [[2, 1], [1, 3]]},
    ),
    "topics": (
        "for (k in 1:2) { phi[k,1:3] ~ ddirch(eta) }; for (m in 1:2) { theta[m,1:2] ~ ddirch(alpha) }"
        "for (i in 1:6) { z[i] ~ dcat(theta[d[i],1:2]); w[i] ~ dcat(phi[z[i],1:3]) }",
        {"w": [1, 2, 1, 3, 3, 2], "d": [1, 1, 1, 2, 2, 2], "alpha": [0.5, 2], "eta": [1, 2, 3]},
    ),
    "probit": (
        "b ~ dnorm(0, 0.1); for (i in 1:4) { z[i] ~ dnorm(b*x[i], 1); y[i] ~ dbern(step(z[i])) }",
        {"x": [-2, -1, 1, 2], "y": [0, 1, 0, 1]},
    ),
    "cuts": (
        "k ~ dcat(w); a ~ dgamma(1, 1); b ~ dgamma(2, 1); for (i in 1:4) { y[i] ~ dpois(ifelse(i < k, a, b));"
        "x[i] ~ dexp(ifelse(k <= i, a, b)); u[i] ~ dexp(ifelse(k > i, a, 1)); v[i] ~ dexp(ifelse(i > k, a, b)) }",
        {"w": [1, 2, 3, 4], "y": [3, 0, 1, 5], "x": [1, 2, 3, 4], "u": [4, 2, 1, 3], "v": [2, 1, 5, 3]},
    ),
    "one row": ("b ~ dnorm(0, 1); A[1, 1] <- 3; A[1, 2] <- b; B[1:1, 1:1] <- A %*% t(A); y ~ dpois(B[1, 1])", {"y": 9}),
    "sites": (
        "for (j in 1:max(g)) { a[j] ~ dgamma(2, 1) }; for (i in 1:length(y)) { y[i] ~ dpois(a[g[i]]) }",
        {"g": [1, 2, 2, 1], "y": [3, 0, 1, 5]},
    ),
    "ordered": (
        "a ~ dnorm(0, 1); b ~ dnorm(0, 1); c ~ dnorm(1, 1); one ~ dbern(step(b - a) * step(c - b))",
        {"one": 1},
    ),
    "one by one": (
        "rate ~ dgamma(6, 6); a ~ dexp(rate); y ~ dwish(a, 4); m ~ dnorm(0, 1); x ~ dmnorm(m, a)",
        {"y": 2, "x": 1},
    ),
    "weights": (
        "lo ~ dunif(0, 1); hi ~ dunif(0, 1); p[1] <- lo; p[2] <- hi - lo; p[3] <- 1 - hi;"
        "for (i in 1:4) { grade[i] ~ dcat(p[]) }",
        {"grade": [1, 1, 3, 3]},
    ),
}


def opened(name):
    if name in MODELS:
        return bugs(MODELS[name][0], **MODELS[name][1])
    if name in DENSITIES:
        return target_of(DENSITIES[name])
    return open_target(open_source(name)) if name in gallery() else from_corpus(name)


def pages(target):
    return [page for entry in explain(target).values() for page in entry.pages]


# The lines of a table or a network name its tables, and have no algebra to check.
WRITTEN_OUT = [name for name, exhibit in gallery().items() if exhibit.path.suffix not in (".csv", ".bif")]


@pytest.mark.parametrize(
    "name",
    [*WRITTEN_OUT, *DENSITIES, *MODELS, *(p.stem for p in sorted(FOLDER.glob("*.bug")))],
)
def test_each_line_is_proportional_to_the_joint(name):
    target = opened(name)
    assert check_pages(target, pages(target))


def test_lines_of_generated_models():
    compared = 0
    for model in map(generate, range(40)):
        try:
            target = open_target(Source("m.bug", "bugs", model.text, attached(**model.data)))
            target.start({}, SEED, 1)
        except InputError:
            continue
        compared += check_pages(target, pages(target))
    assert compared > 150


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("midge-wings", "1.9/0.95^2", "1.9/0.95"),
        ("midge-wings", "N/2", "N"),
        ("midge-wings", "variance = 1/", "variance = 2/"),
        ("labels", "z[i] == k", "z[i] != k"),
        ("regression", "inverse(Q) %*% h", "Q %*% h"),
        ("topics", "d[i] == m and ", ""),
        ("multivariate_normal", "df = n + 4", "df = n + 3"),
        ("ising", "2*J", "J"),
        ("weights", "truncated to (lo, 1)", "truncated to (0.999, 1)"),
    ],
)
def test_a_slip_in_one_line_is_caught(name, right, wrong):
    target = opened(name)
    assert any(right in line.text for page in pages(target) for line in page.working)
    with pytest.raises(AssertionError):
        check_pages(target, pages(target), lambda text: text.replace(right, wrong))


@pytest.mark.parametrize(
    ("name", "node", "formula"),
    [
        (
            "midge-wings",
            "mu",
            "Normal(mean = (1.9/0.95^2 + tau*sum(y[i]))/(1/0.95^2 + N*tau), variance = 1/(1/0.95^2 + N*tau))",
        ),
        ("hoff", "m", "Normal(mean = (1.9/0.95^2 + sum(y[i])/v)/(1/0.95^2 + n/v), variance = 1/(1/0.95^2 + n/v))"),
        ("hoff", "v", "InverseGamma(shape = 0.5 + n/2, scale = 0.005 + sum((y[i] - m)^2)/2)"),
        ("change-point", "early", "Gamma(shape = 1 + sum(y[i] for i in 1..k), rate = 0.5 + k)"),
        ("sites", "a", "Gamma(shape = 2 + sum(y[i] if g[i] == j), rate = 1 + count(g[i] == j))"),
        ("beta-binomial", "y", "Beta(alpha = x + a, beta = n + b - x)"),
        ("gamma_poisson", "theta.new", "Gamma(shape parameter = shape, rate parameter = rate)"),
        ("reflected", "mu", "top - Exponential(rate = b*n)"),
        ("labels", "w", "Dirichlet(concentration = [alpha[j] + count(z[i] == j) for j in 1..2])"),
        ("labels", "tau", "Gamma(shape = 1 + count(z[i] == k)/2, rate = 1 + sum((y[i] - mu[k])^2 if z[i] == k)/2)"),
        ("topics", "phi", "Dirichlet(concentration = [eta[j] + count(z[i] == k and w[i] == j) for j in 1..3])"),
        ("topics", "z", "proportional to theta[d[i],z[i]] * phi[z[i],w[i]]"),
        ("weights", "hi", "Beta(a = 1, b = 1 + count(grade[i] == 3)) truncated to (lo, 1)"),
        ("multivariate_normal", "W", "Wishart(inverse scale = R + sum((Y[i,] - mu) %*% t(Y[i,] - mu)), df = n + 4)"),
        (
            "regression",
            "beta",
            "MultivariateNormal(mean = inverse(Q) %*% h, covariance = inverse(Q)) where "
            "Q = P + tau*sum(c(1, x[i]) %*% t(c(1, x[i]))) and h = P %*% b0 + tau*sum(y[i]*c(1, x[i]))",
        ),
    ],
)
def test_as_a_teacher_writes_it(name, node, formula):
    assert explain(opened(name))[node].formula == formula


def test_an_array_has_a_page_for_each_form():
    sides = {page.which: page.formula for page in explain(opened("probit"))["z"].pages}
    assert sides["y[i] == 1"] == "Normal(mean = b*x[i], variance = 1) truncated to (0, inf)"
    assert sides["y[i] == 0"].endswith("truncated to (-inf, 0)")
    lattice = explain(opened("ising"))["s"].pages
    assert lattice[0].title == "s[i,j], for i = 2..3, j = 2..3"
    assert sorted(np.concatenate([page.addresses for page in lattice])) == list(opened("ising").model.graph.unknowns)


@pytest.mark.parametrize("formula", ["0.5*{0} + 1", "sin({0})*cos({0})"])
def test_a_long_chain_of_definitions_keeps_its_names(formula):
    chain = "; ".join(f"d{k + 1} <- {formula.format(f'd{k}')}" for k in range(60))
    target = bugs(f"d0 ~ dnorm(0, 1); {chain}; y ~ dnorm(d60, 1)", y=1)
    assert check_pages(target, found := pages(target)) and len(found[0].formula) < 2000


def test_a_vector_does_not_depend_on_itself():
    assert explain(opened("labels"))["w"].depends_on == ("z",)
    assert explain(opened("regression"))["beta"].depends_on == ("y", "tau")


def test_the_joint_greys_out_what_is_constant():
    (page,) = explain(opened("gamma-gaussian"))["x"].pages
    assert page.joint.faint == (False, False, True, True, False)
    assert [line.note for line in page.working][1] == "Gather the exponents."


@pytest.mark.parametrize(
    "name",
    [
        *("gamma-gaussian", "beta-binomial", "bivariate-normal", "genetic-linkage", "midge-wings", "hoff", "reflected"),
        "var x in (0, 1); var y in (0, 1 - x); density = x*y^2*(1 - x - y)",
        "var k in {3..inf}; var m in (0, inf); density = m^k * exp(-2*m)/(k - 3)!",
        "var k in {0..inf}; var p in (0.2, 0.9); density = choose(k + 2, k) * p^k",
        "var x in (0, inf); var a in (1, 2); density = x^-4 * exp(-a/x^2)",
        "var x in (0, inf); var a in (1, 2); density = exp(-a*(log(x) - a)^2)",
    ],
)
def test_a_marginal_is_the_integral_of_the_joint(name):
    target = target_of(name) if ";" in name else opened(name)
    survey, found = target.survey, [page for page in pages(target) if page.marginal]
    assert found
    for page in found:
        own = target.model.joint.names.index(page.node)
        domain, logs = target.model.joint.variables[own].domain, []
        for point in survey.cloud[:, :4].T:

            def joint(x, point=point, own=own):
                moved = np.where(np.arange(2)[:, None] == own, x, point[:, None])
                return np.exp(survey.log_density(moved) - survey.log_density(point[:, None]))

            low, high = domain.ends(target.values)
            if domain.integer:
                total = joint(np.arange(low, min(high, 900) + 1)).sum()
            else:
                halves = ((low, point[own]), (point[own], high))
                total = sum(integrate.quad(lambda x, f=joint: f(x)[0], *ends, limit=200)[0] for ends in halves)
            names = names_at(target, page, target.state_of(point), int(page.addresses[0]))
            shown = [log(parsed(page.marginal[0].text.partition(" ∝ ")[2]), names)]
            shown += [log_of_family(line.text.partition(" ~ ")[2], point[1 - own], names) for line in page.marginal[1:]]
            logs.append(np.log(total) + survey.log_density(point[:, None])[0] - shown)
        assert np.ptp(logs, axis=0).max() < 1e-4, page.marginal


def test_the_textbook_marginals():
    found = {page.node: page.marginal for name in ("gamma-gaussian",) for page in pages(opened(name))}
    assert found["x"][0].text == "p(y) ∝ exp(2*y - y^2)/(y^2 + 4)^3"
    assert found["y"][0].text == "p(x) ∝ x^2*exp(1/(x + 1) - 4*x)/sqrt(x + 1)"
    assert explain(opened("beta-binomial"))["x"].pages[0].marginal[-1].text == "y ~ Beta(alpha = a, beta = b)"


@pytest.mark.parametrize("name", ["regression", "topics", "masks", "change-point", "vaccines"])
def test_every_line_can_be_typeset(name):
    for piece in {piece for page in pages(opened(name)) for line in page.lines for piece in line.flowing}:
        svg = as_svg(piece)
        assert "<path" in svg and float(re.search(r'viewBox="\S+ \S+ \S+ (\S+)"', svg)[1]) < 150, piece


def test_explain_prints_the_working_and_homework_hides_it(tmp_path, capsys):
    path = tmp_path / "set.density"
    path.write_text(
        open_source("gamma-gaussian").text + "guess x ~ normal(mean = 1, sd = 1)\nguess y ~ normal(mean = 0, var = 1)"
    )
    assert main(["explain", str(path), "--json"]) == 1
    (page,) = json.loads(capsys.readouterr().out)["derivations"]["y"]
    assert "Complete the square. What that adds is constant." in [step["note"] for step in page["steps"]]
    assert page["latex"].startswith(r"\begin{aligned}")
    for extra in ([], ["--json"]):
        assert main(["explain", str(path), "--homework", *extra]) == 1
        said = capsys.readouterr().out
        assert "your mean is 0, which is not right." in said and not re.search("(?i)gamma|should|∝|0.5", said)
