import pytest

import gibbs_gui as gibbs

ODDS = "model { p ~ dbeta(1, 1); y ~ dbin(p, 5); odds <- p/(1 - p) }"


@pytest.mark.parametrize(("y", "mean", "sd"), [(3, 2, 6**0.5), (4, 5, None), (5, None, None)])
def test_a_moment_that_a_pole_makes_infinite_is_not_given(y, mean, sd):
    exact = gibbs.sample(ODDS, data={"y": y}, monitor="odds").exact.get("odds", {"mean": None, "sd": None})
    assert (exact["mean"], exact["sd"]) == (mean and pytest.approx(mean), sd and pytest.approx(sd, rel=1e-5))
