import numpy as np
import pytest

from gibbs_core.exact.answer import Unknown
from gibbs_core.exact.solve import solve
from gibbs_core.summarise.plotted import most_telling
from gibbs_core.summarise.snapshot import Summariser, View
from gibbs_core.summarise.trial import Trial
from tests.bugs_support import bugs
from tests.support import sample, target_of

Y = "for (i in 1:6) { y[i] ~ %s }"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "a ~ dexp(1); b ~ dexp(1); k ~ dcat(x[]); " + Y % "dpois(ifelse(i <= k, a, b))",
            ["k", "a", "b"],
        ),
        (
            "t ~ dexp(1); for (j in 1:3) { b[j] ~ dnorm(0, 1) }; " + Y % "dnorm(b[1] + b[2]*x[i] + b[3]*x[i]^2, t)",
            ["b[1]", "b[2]", "t"],
        ),
        (
            "new ~ dnorm(0, 1); for (j in 1:6) { z[j] ~ dnorm(0, 1) }; m ~ dnorm(0, 1); s ~ dexp(1); "
            + Y % "dnorm(m + s*z[i], 1)",
            ["m", "s", "z[1]"],
        ),
    ],
)
def test_the_most_telling_variables(body, expected):
    model = bugs(body, y=[4, 5, 4, 1, 0, 1], x=range(1, 7)).model
    assert [model.names[i] for i in most_telling(model)] == expected


def test_a_trial_outlines_a_ridge_and_leaves_the_run_alone():
    run = sample(target_of("bivariate-normal", rho=0.95), draws=5, burn_in=0, chains=1)
    before = run.values.copy(), run.walkers[0].state.copy()
    trial = Trial.of(run)
    areas = sorted(abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 for x, y in map(np.transpose, trial.outlines(0, 1)))
    exact = -2 * np.pi * np.log(1 - np.array([0.5, 0.8, 0.95])) * np.sqrt(1 - 0.95**2)
    np.testing.assert_allclose(areas[-3:], exact, rtol=0.35)
    marginal = trial.marginal(0)
    np.testing.assert_allclose(marginal.heights, np.exp(-(marginal.points**2) / 2) / np.sqrt(2 * np.pi), atol=0.06)
    assert np.array_equal(run.values, before[0]) and np.array_equal(run.walkers[0].state, before[1])


def test_a_trial_stands_in_only_for_a_target_that_is_not_known():
    run = sample(target_of("bivariate-normal"), draws=5)
    for exact, tried in ((Unknown(), True), (None, False), (Unknown(diverges=True), False), (solve(run.target), False)):
        snapshot = Summariser(run).snapshot(View(), exact)
        assert bool(snapshot.rough.outlines) == tried
        assert not tried or snapshot.truth.moments.means == (None, None)


def test_a_table_has_no_row_for_a_value_that_cannot_occur():
    run = sample(target_of("var a in {-1, 1}; var b in {-1, 1}; density = 3 + a*b + a"), draws=200)
    s, (a, b) = Summariser(run).snapshot(View(run.sweeps * 2), solve(run.target)), run.kept()
    assert s.levels[0].labels == ("−1", "1")
    np.testing.assert_allclose(s.truth.table[:-1, :-1], np.array([[3, 1], [3, 5]]) / 12)
    np.testing.assert_allclose(s.shares[:-1, :-1], [[np.mean((a == i) & (b == j)) for j in (-1, 1)] for i in (-1, 1)])


def test_a_pair_with_few_values_has_exact_shares():
    run = sample(target_of("var a in {0..1}; var b in {2..4}; var c in {0..1}; density = 1 + a*b + c"), draws=5)
    cells = np.array([[3, 3, 3], [7, 9, 11]]) / 36
    table = Summariser(run).snapshot(View(), solve(run.target)).truth.table
    np.testing.assert_allclose(table[:-1, :-1], cells)
    np.testing.assert_allclose(table[-1], [*cells.sum(axis=0), 1])
