"""Conditionals alone: whether they have a joint, against SciPy and closed forms."""

import itertools
import json
import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import gibbs_gui as gibbs
from gibbs_core.algebra.evaluate import evaluate
from gibbs_core.diagnose.orders import compare_orders
from gibbs_core.errors import InputError
from gibbs_core.exact.solve import solve
from gibbs_core.read.language import source_of_text
from gibbs_core.read.models import open_source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.opening import open_target
from gibbs_gui.cli import main
from tests.support import ERRORS, SEED, assert_mean, assert_moments, sample

# Each is h(x) exp(-s T(x)): its text given s, T as text, T, log h, and SciPy's form given s.
KINDS = [
    (
        "normal(mean = 1/(2*(S)), precision = 2*(S))",
        "X^2",
        np.square,
        lambda x: x,
        lambda s: stats.norm(0.5 / s, (2 * s) ** -0.5),
    ),
    ("gamma(shape = 3, rate = S)", "X", abs, lambda x: 2 * np.log(x), lambda s: stats.gamma(3, scale=1 / s)),
    ("exponential(mean = 1/(S))", "X", abs, lambda x: 0, lambda s: stats.expon(scale=1 / s)),
    (
        "inverse_gamma(shape = 4, scale = S)",
        "1/X",
        np.reciprocal,
        lambda x: -5 * np.log(x),
        lambda s: stats.invgamma(4, scale=s),
    ),
    (
        "lognormal(mean = 0, var = 0.5/(S))",
        "log(X)^2",
        lambda x: np.log(x) ** 2,
        lambda x: -np.log(x),
        lambda s: stats.lognorm((2 * s) ** -0.5),
    ),
    (
        "beta(a = 1 + S, b = 2)",
        "(-log(X))",
        lambda x: -np.log(x),
        lambda x: np.log1p(-x),
        lambda s: stats.beta(1 + s, 2),
    ),
    (
        "poisson(mean = 9*exp(-(S)))",
        "X",
        abs,
        lambda x: x * np.log(9) - special.gammaln(x + 1),
        lambda s: stats.poisson(9 * np.exp(-s)),
    ),
    (
        "binomial(n = 6, p = 1/(1 + exp(S)))",
        "X",
        abs,
        lambda x: np.log(special.comb(6, x)),
        lambda s: stats.binom(6, special.expit(-s)),
    ),
    ("negative_binomial(size = 2, p = 1 - exp(-(S)))", "X", abs, np.log1p, lambda s: stats.nbinom(2, -np.expm1(-s))),
]
WINGS = "data y = c(1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08)\n"
GROUPS = """data y = c(2.8, 0.8, -0.3, 0.7, -0.1, 0.1, 1.8, 1.2, 0, 1)
var t[1..10]
guess t[i] ~ normal(mean = (y[i] + m/v)/(1 + 1/v), var = 1/(1 + 1/v))
guess m ~ normal(mean = mean(t), var = v/10)
guess v ~ inverse_gamma(shape = 5, scale = PRIOR + sum((t - m)^2)/2)"""
CHAIN = """var x[1..20]
guess x[1] ~ normal(mean = 0.4*x[2], sd = 1)
guess x[i] ~ normal(mean = 0.4*(x[i - 1] + x[i + 1]), sd = 1) for i in 2..19
guess x[20] ~ normal(mean = LAST*x[19], sd = 1)"""
CHANGE = """data y = c(4, 5, 4, 1, 0, 4, 3, 4, 0, 6, 1, 0, 0, 1, 1, 0, 0, 1, 0, 0)
var k in {1..19}
a | k ~ gamma(shape = 1 + sum(y[1..k]), rate = 1 + k)
b | k ~ gamma(shape = 1 + sum(y) - sum(y[1..k]), rate = 21 - k)
k | a, b ∝ exp(k*(b - a))*(a/b)^sum(y[1..k])"""
RING = "var s[1..40] in {-1, 1}\nguess s[i] ~ bernoulli(p = ilogit(0.6*s[i %% 40 + 1] + BACK*s[(i + 38) %% 40 + 1]))"
THREE = "x | y, n ~ binomial(n = n, p = y)\ny | x, n ~ beta(a = x + 2, b = n - x + 4)\nn | x, y ~ "
NO_CORNERS = """data P = matrix(c(0, 2, 3, 4, 0, 6, 1, 1, 0), nrow = 3)
data Q = matrix(c(0, 2, 3, 4, 0, 6, 1, CELL, 0), nrow = 3)
x | y ~ categorical(p = P[, y])
y | x ~ categorical(p = Q[x, ])"""


def alone(text, **parameters):
    return open_target(source_of_text(text), parameters)


def pair(first, second):
    return f"x | y ~ {first}\ny | x ~ {second}"


class Generated:
    """log p = Σ log h(x) - Σ c T(x) - Σ m T(x) T(y), whose conditionals are known. `slip` scales one of them."""

    def __init__(self, rng, slip=1.0):
        size = rng.integers(2, 5)
        self.names, self.kinds = list("wxyz"[:size]), [KINDS[k] for k in rng.integers(len(KINDS), size=size)]
        self.c, m = rng.integers(5, 15, size) / 10, np.triu(rng.integers(1, 6, (size, size)) / 10, 1)
        self.m = m + m.T
        self.m[tuple(rng.permutation(size)[:2])] *= slip
        statistics = [kind[1].replace("X", name) for kind, name in zip(self.kinds, self.names, strict=True)]
        sums = (
            " + ".join([str(c), *(f"{m}*{t}" for m, t in zip(row, statistics, strict=True) if m)])
            for c, row in zip(self.c, self.m, strict=True)
        )
        lines = zip(self.names, self.kinds, sums, strict=True)
        self.text = "\n".join(f"guess {name} ~ {kind[0].replace('S', s)}" for name, kind, s in lines)

    def statistics(self, x):
        return np.array([kind[2](value) for kind, value in zip(self.kinds, x, strict=True)])

    def log_joint(self, x):
        t = self.statistics(x)
        return sum(kind[3](value) for kind, value in zip(self.kinds, x, strict=True)) - self.c @ t - t @ self.m @ t / 2

    def log_conditional(self, i, x):
        law = self.kinds[i][4](self.c[i] + self.m[i] @ self.statistics(x))
        return law.logpmf(x[i]) if hasattr(law.dist, "pmf") else law.logpdf(x[i])


@pytest.mark.parametrize("case", range(5))
def test_a_joints_own_conditionals_give_it_back(case):
    model = Generated(np.random.default_rng([SEED, case]))
    target = alone(model.text)
    assert target.compatibility.compatible and target.has_joint, model.text
    states = [target.start({}, 0, chain)[target.model.recorded] for chain in range(8)]
    found = [np.log(evaluate(target.candidate, dict(zip(model.names, x, strict=True)))) for x in states]
    assert np.ptp(np.array(found) - [model.log_joint(x) for x in states]) < 1e-8


@pytest.mark.parametrize("case", range(5))
def test_a_slip_of_a_fiftieth_is_proved_by_a_rectangle_that_scipy_bears_out(case):
    model = Generated(np.random.default_rng([SEED, case]), slip=1.02)
    target = alone(model.text)
    assert target.compatibility.compatible is False, model.text
    witness = target.compatibility.witness
    states, ratios = witness.states[target.model.recorded].T, []
    for before, after in itertools.pairwise([*states, states[0]]):
        (i,) = np.flatnonzero(before != after)
        ratios.append(model.log_conditional(i, after) - model.log_conditional(i, before))
    assert [move.ratio for move in witness.moves] == pytest.approx(ratios, abs=1e-8)
    assert abs(sum(ratios)) > 1e-4
    assert solve(target).marginal(0) is None


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (pair("normal(mean = 0.5*y, var = 1)", "normal(mean = 0.500001*x, var = 1)"), "gap is slight"),
        (pair("normal(mean = y/2 + (y > 50), var = 1)", "normal(mean = x/2, var = 1)"), "multiply to"),
        (pair("normal(mean = y/2 + (abs(y - 3.3) < 0.001), var = 1)", "normal(mean = x/2, var = 1)"), "3.3"),
        (pair("normal(mean = y/2, sd = 0.75)", "normal(mean = x/2, var = 0.75)"), "multiply to"),
        (pair("normal(mean = 0.1*y, var = 0.1)", "normal(mean = 10*x, var = 10)"), "multiply to 1, which is not below"),
        (pair("normal(mean = 2*y, var = 1)", "normal(mean = 2*x, var = 1)"), "no finite integral"),
        (pair("exponential(rate = y)", "exponential(rate = x)"), "no finite integral"),
        ("var x in (0, 3)\n" + pair("exponential(rate = y)", "exponential(rate = x)"), "as x goes to 0"),
        (pair("poisson(mean = exp(y/10))", "poisson(mean = exp(x/10))"), "no finite integral"),
        (pair("uniform(lower = y - 1, upper = y + 1)", "uniform(lower = x - 1, upper = x + 1)"), "no finite integral"),
        (pair("uniform(lower = 0, upper = y)", "uniform(lower = 0, upper = 1)"), "both positive and zero"),
        (pair("bernoulli(p = (1 - y)/2)", "bernoulli(p = 0.5)"), "x = 1 and y = 1"),
        (pair("bernoulli(p = 0.2 + 0.6*y)", "bernoulli(p = 0.8 - 0.6*x)"), "multiply to 0.003906"),
        (pair("normal(mean = 0, sd = y)", "normal(mean = 1, sd = 1)"), "is no distribution"),
        (THREE + "poisson(mean = 16*(1 - y))", "both positive and zero"),
        (NO_CORNERS.replace("CELL", "2"), "multiply to 0.5"),
        (GROUPS.replace("PRIOR", "0"), "as v goes to 0"),
        (CHAIN.replace("LAST", "0.41"), "(x[19], x[20])"),
        (CHAIN.replace("LAST", "0.4").replace("0.4", "0.51"), "not positive definite"),
        (RING.replace("BACK", "0.5"), "multiply to"),
    ],
)
def test_conditionals_with_no_joint(text, why):
    target = alone(text)
    assert target.compatibility.compatible is False and why in target.compatibility.why
    exact = solve(target)
    assert exact.marginal(0) is None and not exact.outlines(0, 1)


@pytest.mark.parametrize(
    "text",
    [
        pair("normal(mean = 0.3*y, var = 0.9)", "normal(mean = 0.1*x, var = 0.3)"),
        pair("normal(mean = 1e6 + 0.9*(y - 5000), sd = 0.01)", "normal(mean = 5000 + 0.9*(x - 1e6), sd = 0.01)"),
        pair("normal(mean = 4/(1 + y^2), var = 1/(1 + y^2))", "normal(mean = 4/(1 + x^2), var = 1/(1 + x^2))"),
        pair("normal(mean = 0, precision = y)", "gamma(shape = 1, rate = (1 + x^2)/2)"),
        pair("uniform(a = -sqrt(1 - y^2), b = sqrt(1 - y^2))", "uniform(a = -sqrt(1 - x^2), b = sqrt(1 - x^2))"),
        pair("(1 - y)*beta(a = 2, b = 4)", "(1 - x)*beta(a = 3, b = 4)"),
        pair("bernoulli(p = 1/(1 + exp(4.5 - 3*y)))", "normal(mean = 3*x, sd = 1)"),
        THREE + "x + poisson(mean = 16*(1 - y))",
        GROUPS.replace("PRIOR", "0.001"),
        CHAIN.replace("LAST", "0.4"),
        CHANGE,
        "var x in (0, 1e20)\nvar y in (0, 1e20)\n" + pair("exponential(rate = y)", "exponential(rate = x)"),
        RING.replace("BACK", "0.6"),
    ],
)
def test_conditionals_with_a_joint(text):
    assert alone(text).compatibility.compatible is True


@pytest.mark.parametrize(
    ("text", "mean", "sd"),
    [
        # The classic slips that are made in both conditionals give another joint.
        (pair("normal(mean = y/2, var = 0.5^2)", "normal(mean = x/2, var = 0.5^2)"), 0, 3**-0.5),
        (pair("normal(mean = y/2, sd = 0.75)", "normal(mean = x/2, sd = 0.75)"), 0, 0.75**0.5),
        (pair("binomial(n = 16, p = y)", "beta(a = x + 2, b = 20 - x)"), 16 / 3, stats.betabinom(16, 2, 4).std()),
        (pair("gamma(shape = 3, rate = y^2 + 4)", "normal(mean = 1/(x + 1), var = 0.5/(x + 1))"), 0.651059, 0.392087),
        (pair("uniform(lower = 0, upper = y)", "x + exponential(rate = 1)"), 1, 1),
        ("var x in (0, 1)\nvar y in (0, x)\nx | y ∝ x^2\ny | x ~ uniform(a = 0, b = 1)", 0.8, stats.beta(4, 1).std()),
        (NO_CORNERS.replace("CELL", "1"), 38 / 17, (98 / 17 - (38 / 17) ** 2) ** 0.5),
        (
            WINGS
            + "m | v ~ normal(mean = mean(y), var = v/9)\nv | m ~ inverse_gamma(shape = 4.5, scale = sum((y - m)^2)/2)",
            1.804444,
            0.129914 / 3 * (8 / 6) ** 0.5,
        ),
    ],
)
def test_the_exact_answer_and_the_draws_are_those_of_the_joint(text, mean, sd):
    target = alone(text)
    marginal = solve(target).marginal(0)
    assert (marginal.mean, marginal.sd) == pytest.approx((mean, sd), rel=1e-4, abs=1e-9)
    if "uniform" in text or "categorical" in text:  # the draws that no density makes in the same way
        assert_mean(sample(target).kept()[0], mean)


def test_an_element_may_cancel_out_of_a_sum():
    target = alone("var x[1..12]\nguess x[i] ~ normal(mean = 0.05*(sum(x) - x[i]), sd = 1)")
    assert target.has_joint
    assert solve(target).marginal(0).sd == pytest.approx(np.linalg.inv(1.05 * np.eye(12) - 0.05)[0, 0] ** 0.5)


def test_the_exponential_pair_follows_its_slider():
    target = open_target(open_source("exponential-pair")).at({"B": 2.0})
    moments = [integrate.quad(lambda x, k=k: x ** (k - 1) * -np.expm1(-2 * x), 0, 2)[0] for k in range(3)]
    mean = moments[1] / moments[0]
    assert solve(target).marginal(0).mean == pytest.approx(mean)
    assert_moments(sample(target).kept()[0], mean, math.sqrt(moments[2] / moments[0] - mean**2))


def test_the_decision_is_made_again_at_other_parameters():
    target = open_target(open_source("normal-pair"))
    assert target.compatibility.compatible
    assert not target.at({"a": 0.5, "b": 0.51}).compatibility.compatible
    assert target.at({"a": 0.5, "b": 1.0, "w": 2.0}).compatibility.compatible
    assert not target.at({"a": 1.0, "b": 1.0}).compatibility.compatible
    settings = Settings(scheme="blocked")
    blocked = Sampler.of(target, "blocked")
    assert Run(target, blocked, settings).finish().kept().std() == pytest.approx(1.4, rel=0.1)
    with pytest.raises(InputError, match="needs a joint"):
        Run(target.at({"b": 0.0}), blocked, settings)


def test_each_order_has_its_own_limit():
    a, b = 0.7, -0.5
    across, up = ((1 + slope**2) / (1 - (a * b) ** 2) for slope in (a, b))
    correlations = np.array([b * across, a * up, (b * across + a * up) / 2]) / math.sqrt(across * up)
    orders = compare_orders(open_target(open_source("normal-pair"), {"b": b}), (0, 1), SEED)
    assert [limit.title for limit in orders.limits] == ["x then y", "y then x", "at random"]
    for limit, correlation in zip(orders.limits, correlations, strict=True):
        assert limit.exact == pytest.approx([0, 0, across**0.5, up**0.5, correlation])
        assert (np.abs(limit.found - limit.exact) < 1.5 * ERRORS * limit.errors).all() and limit.errors.max() < 0.03


def test_the_orders_of_two_tables():
    orders = compare_orders(alone(pair("bernoulli(p = 0.2 + 0.6*y)", "bernoulli(p = 0.8 - 0.6*x)")), (0, 1), SEED)
    for limit, correlation in zip(orders.limits, (-0.6, 0.6, 0), strict=True):
        assert limit.exact == pytest.approx([0.5, 0.5, 0.5, 0.5, correlation], abs=1e-9)
        assert limit.found == pytest.approx(limit.exact, abs=0.04)


def test_the_sweep_takes_the_conditionals_in_the_order_typed():
    target = alone("var x\nvar y\ny | x ~ normal(mean = -x/2, var = 1)\nx | y ~ normal(mean = y/2, var = 1)")
    draws = sample(target).kept()
    assert_mean(draws[0] * draws[1], 0.5 * 4 / 3)


def test_every_interface_says_the_same(tmp_path, capsys):
    assert main(["explain", "normal-pair", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["compatible"] is True
    assert main(["explain", "normal-pair", "--set", "b=0.2", "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert found["compatible"] is False and found["compatibility"]["joint"] is None
    assert gibbs.explain("normal-pair", parameters={"b": 0.2})["compatibility"] == found["compatibility"]
    report = tmp_path / "report.html"
    main(["sample", "normal-pair", "--set", "b=0.2", "--json", "--out", str(report)])
    assert not json.loads(capsys.readouterr().out).get("exact")
    assert found["compatibility"]["why"] in report.read_text("utf-8") and "y then x" in report.read_text("utf-8")
    with pytest.warns(gibbs.InputWarning, match="running longer is unlikely"):
        verdict = gibbs.sample("normal-pair", parameters={"b": 0.2}, until_converged=True).verdict
    assert verdict.ok is False and verdict.lead.reason == found["compatibility"]["why"]
    assert gibbs.sample("normal-pair").verdict.heading != "No joint"


def test_tables_in_pieces_have_many_joints_and_no_exact_answer():
    target = alone(pair("bernoulli(p = y)", "bernoulli(p = x)"))
    assert target.compatibility.compatible and not target.compatibility.unique
    assert solve(target).marginal(0) is None


def test_a_joint_too_long_to_write_out_is_undecided():
    target = alone("var x[1..101]\nguess x[i] ~ exponential(rate = 1 + sum(x) - x[i])")
    assert target.compatibility.compatible is None and not target.has_joint
    assert solve(target).marginal(0) is None


def test_a_formula_can_be_checked_against_a_density():
    text = "var x in (0, 1)\nvar y in (0, 1)\ndensity = x*exp(-x*y)\nguess x ∝ x*exp(-x*y)\nguess y ∝ exp(-2*x*y)"
    assert [check["right"] for check in gibbs.explain(text)["guesses"].values()] == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("var y\nx | y ~ normal(mean = y, sd = 1)", "y has none"),
        ("x | y ~ normal(mean = y, sd = 1)", "y has none"),
        ("var s[1..3]\nguess s[i] ~ normal(mean = 0, sd = 1) for i in 1..2", r"s\[3\] has none"),
        ("guess s[i] ~ normal(mean = 0, sd = 1)", "Declare the size of s"),
        ("var s[1..20]\nguess s[i] ~ normal(mean = mean(s), sd = 1)", "cannot depend on s"),
        ("var s[1..20]\nguess s[i] ∝ exp(-s[i]^2)*exp(-sum(s)^2)", "cannot depend on s"),
        ("param v = -1\nguess x ~ normal(mean = 0, var = v)", "variance −1, which is not allowed"),
        ("var x in (0, 5)\nguess x ~ poisson(mean = 1)", "x is continuous"),
        (pair("proportional to exp(-x*y)", "proportional to exp(-x*y)"), "no finite integral over x"),
        ("guess x ~ normal(mean = 0, sd = 1)^2", "only be shifted and scaled"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        alone(text)
