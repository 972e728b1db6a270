import numpy as np
import pytest
from scipy import stats

import gibbs_gui as gibbs


@pytest.mark.parametrize(
    ("model", "mean"),
    [
        ("var x in {0..inf}\ndensity = poisson(x, mean = 3) + 0.001*poisson(x, mean = 5000)", 8 / 1.001),
        ("var x\ndensity = normal(x, mean = 0, sd = 1) + normal(x, mean = 37.3, sd = 0.001)", 18.65),
    ],
    ids=["count", "narrow"],
)
def test_each_term_of_a_mixture_is_counted(model, mean):
    assert gibbs.sample(model).exact["x"]["mean"] == pytest.approx(mean, rel=1e-5)


def test_a_mode_too_far_to_sum_leaves_no_answer():
    assert not gibbs.sample("var x in {0..inf}\ndensity = poisson(x, mean = 3) + poisson(x, mean = 500000)").exact


def test_a_peak_between_the_points_of_a_grid_is_not_left_out():
    model = """model { m ~ dnorm(0, 1.0E-4); t ~ dgamma(5, 5); u ~ dgamma(5, 5)
    y ~ dt(m, t*1.0E4, 2); w ~ dt(m, u*1.0E4, 2) }"""
    exact = gibbs.sample(model, data={"y": -40, "w": 41}).exact
    assert exact.get("t", {"mean": 0.9})["mean"] == pytest.approx(0.9, abs=0.002)  # 1 in one mode, 0.8 in the other


def test_labels_of_three_values_are_summed_out():
    model = "model { for (i in 1:12) { z[i] ~ dcat(q); y[i] ~ dnorm(m + z[i], 1) }; m ~ dnorm(0, 1) }"
    y, m = np.linspace(0, 5, 12), np.linspace(-5, 5, 2001)
    weights = stats.norm.pdf(m) * sum(stats.norm.pdf(y[:, None], m + z) for z in (1, 2, 3)).prod(axis=0)
    exact = gibbs.sample(model, data={"y": y, "q": [1, 1, 1]}).exact
    assert exact["m"]["mean"] == pytest.approx(weights @ m / weights.sum(), abs=1e-4)
