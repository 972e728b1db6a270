"""Estimates that use data, arrays and derived nodes, worked out from the stored draws."""

import numpy as np
import pytest

import gibbs_gui as gibbs
from gibbs_core.diagnose.quantities import estimate
from gibbs_core.exact.solve import solve
from gibbs_core.read.models import Source
from gibbs_core.target.opening import open_target

MODEL = """model {
  mu ~ dnorm(0, 1)
  twice <- 2 * mu
  for (i in 1:length(y)) {
    y[i] ~ dnorm(mu, 1)
    y.rep[i] ~ dnorm(mu, 1)
    residual[i] <- y[i] - mu
  }
  biggest <- max(residual[])
}"""
Y = np.linspace(-1, 4, 12)
EXPECTED = {
    "twice - mean(y)": lambda mu, rep: 2 * mu - Y.mean(),
    "min(y.rep) < 0": lambda mu, rep: rep.min(axis=-1) < 0,
    "sum(residual^2)": lambda mu, rep: ((Y - mu[..., None]) ** 2).sum(axis=-1),
    "sd(y.rep) > sd(y)": lambda mu, rep: rep.std(axis=-1, ddof=1) > Y.std(ddof=1),
    "biggest": lambda mu, rep: Y.max() - mu,
    "residual[3] * y[1]": lambda mu, rep: (Y[2] - mu) * Y[0],
    "mean(y.rep[2:4] > y[2:4])": lambda mu, rep: (rep[..., 1:4] > Y[1:4]).mean(axis=-1),
    "max(y)": lambda mu, rep: 0 * mu + 4,
}


@pytest.fixture(scope="module")
def fit():
    return gibbs.sample(MODEL, data={"y": Y}, draws=50, burn_in=5, monitor=["mu", "y.rep"], estimates=list(EXPECTED))


@pytest.mark.parametrize("text", EXPECTED)
def test_an_estimate_is_its_formula_of_each_draw(fit, text):
    np.testing.assert_allclose(fit[text], EXPECTED[text](fit["mu"], fit["y.rep"]), atol=1e-12)


def test_nothing_more_is_recorded_where_the_unknowns_are_enough(fit):
    assert list(fit) == ["mu", "y.rep"]


def test_a_run_that_may_choose_records_the_small_derived_nodes_that_are_named():
    fit = gibbs.sample(MODEL, data={"y": np.arange(101)}, draws=5, burn_in=0, estimates="twice + max(residual)")
    assert list(fit) == ["mu", "y.rep", "twice"]


def test_a_new_run_records_what_an_estimate_needs():
    fit = gibbs.sample(MODEL, data={"y": Y}, draws=50, monitor="mu", estimates=["min(y.rep)", "twice"])
    assert list(fit) == ["mu", "y.rep"]
    np.testing.assert_array_equal(fit["min(y.rep)"], fit["y.rep"].min(axis=-1))


def target_of(monitor=()):
    text = MODEL.replace("y.rep[i] ~ dnorm(mu, 1)", "") + f"\nData\nlist(y = c({', '.join(map(str, Y))}))"
    return open_target(Source("m", "bugs", text), monitor=monitor)


def test_an_estimate_names_what_the_stored_draws_lack():
    with pytest.raises(gibbs.InputError, match="It needs twice, which the run does not record"):
        estimate(target_of(["biggest"]).model, "twice + biggest")


def test_a_derived_node_has_its_exact_mean():
    target = target_of()
    mean = estimate(target.model, "twice - mean(y)").exact_mean(solve(target))
    assert mean == pytest.approx(2 * Y.sum() / 13 - Y.mean(), abs=1e-6)


@pytest.mark.parametrize("text", ["y[1] > 0", "max(y) > 0"])
def test_an_estimate_of_an_undefined_prediction_is_undefined(text):
    fit = gibbs.sample("model { a ~ dnorm(0, 1)\n for (i in 1:500) { y[i] ~ dpois(a) } }", draws=40, estimates=text)
    np.testing.assert_array_equal(np.isnan(fit[text]), fit["a"] < 0)


@pytest.mark.parametrize("monitor", [["a", "y", "safe", "z"], ["a", "y"]])
def test_a_branch_that_is_not_taken_leaves_no_draw_undefined(monitor):
    model = "model { a ~ dnorm(0, 1); y ~ dpois(a); safe <- ifelse(a > 0, y, -1); z ~ dnorm(ifelse(a > 0, y, 0), 1) }"
    fit = gibbs.sample(model, draws=40, monitor=monitor, estimates=["ifelse(a > 0, y, -1)", "safe + 0"])
    for name in ("ifelse(a > 0, y, -1)", "safe + 0"):
        np.testing.assert_array_equal(fit[name], np.where(fit["a"] > 0, fit["y"], -1))
    assert "z" not in monitor or np.isfinite(fit["z"]).all()


def test_an_array_is_no_estimate():
    with pytest.raises(gibbs.InputError, match="Choose an element, or use sum"):
        estimate(target_of().model, "residual")
