import numpy as np
import pytest
from scipy import stats

from gibbs_core.exact.solve import solve
from gibbs_core.summarise.intervals import intervals_of
from gibbs_core.summarise.moments import PairMoments
from gibbs_core.summarise.snapshot import Summariser, View
from tests.bugs_support import bugs
from tests.support import sample, target_of


def snapshots(name, *steps, parameters=None, **settings):
    target = target_of(name, **(parameters or {}))
    run, exact = sample(target, **{"chains": 1, "burn_in": 20, **settings}), solve(target)
    summariser = Summariser(run)
    return run, [summariser.snapshot(View(n), exact) for n in steps]


def test_scrubbing_gives_the_figures_of_the_kept_draws_so_far():
    run, found = snapshots(
        "bivariate-normal", 140_000, 50, 90_001, 100_000, draws=70_000, chains=3, parameters={"mu_x": 1e9}
    )
    for s in found:
        x, y = run.kept(s.sweep).reshape(2, -1)
        assert s.count == len(x)
        np.testing.assert_allclose(s.moments.means, [x.mean(), y.mean()], rtol=1e-14, atol=1e-12)
        np.testing.assert_allclose(s.moments.sds, [x.std(ddof=1), y.std(ddof=1)], rtol=1e-6)
        assert s.moments.correlation == pytest.approx(np.corrcoef(x, y)[0, 1], abs=1e-6)
        histogram = s.histograms[1]
        np.testing.assert_allclose(
            histogram.heights * np.diff(histogram.edges), np.histogram(y, histogram.edges)[0] / len(y)
        )


def test_a_trace_does_not_depend_on_what_was_shown_before():
    steps = 100, 130, 120, 130_000, 150_001, 140_000, 198_000, 7
    run, found = snapshots("gamma-gaussian", *steps, draws=100_000, chains=2)
    exact = solve(run.target)
    for n, s in zip(steps, found, strict=True):
        afresh = Summariser(run).snapshot(View(n), exact)
        np.testing.assert_equal([vars(t) for t in s.traces], [vars(t) for t in afresh.traces])
    np.testing.assert_array_equal(found[1].traces[1].lines, run.values[1, :, :66])
    assert found[4].traces[0].shades.shape[0] == 2


def test_burn_in_is_marked_and_the_start_is_never_counted():
    _, (start, during, last, first_kept) = snapshots("bivariate-normal", 0, 7, 40, 42)
    assert [(s.burning, s.count) for s in (start, during, last, first_kept)] == [
        (True, 0),
        (True, 3),
        (True, 20),
        (False, 1),
    ]


def test_bins_fit_the_target_and_not_the_start():
    _, (s,) = snapshots("bivariate-normal", 10_000, burn_in=0, inits={"x": -1e6, "y": -1e6})
    assert -7 < s.histograms[0].edges[0] < -3


def test_a_step_shows_the_conditional_that_was_drawn_from():
    run, (first, second) = snapshots("bivariate-normal", 1, 2)
    assert first.step.view.numbers[:2] == ("Given y = −10:", "mean = 0 + 0.5 × 1 × (−10 − 0)/1 = −5")
    assert first.step.after.tolist() == [run.values[0, 0, 1], -10]
    np.testing.assert_array_equal(second.step.after, run.values[:, 0, 1])
    curve = second.step.view.curve
    np.testing.assert_allclose(curve.heights, stats.norm.pdf(curve.points, run.values[0, 0, 1] / 2, 0.75**0.5), 1e-6)
    assert (np.count_nonzero(np.diff(second.paths[0], axis=0), axis=1) == 1).all()


def test_a_step_in_a_table():
    _, (s,) = snapshots("vaccines", 1)
    np.testing.assert_allclose(s.step.view.curve.heights, np.array([0.25, 0.10, 0.10]) / 0.45)
    np.testing.assert_allclose(s.truth.table[-1], [0.45, 0.55, 1])


def test_a_slice_step_says_so_and_has_two_humps():
    _, (s,) = snapshots("banana", 1)
    assert "slice" in s.step.view.method
    heights = s.step.view.curve.heights
    assert min(heights[:100].max(), heights[200:].max()) > 100 * heights[150]


def test_rejected_proposals_are_shown():
    _, found = snapshots("bivariate-normal", *range(1, 80), scheme="metropolis")
    rejected = [s.step for s in found if s.step.view.rejected is not None]
    assert rejected
    assert all(np.array_equal(step.before, step.after) and "Rejected" in step.view.outcome for step in rejected)
    assert len(found[39].rejections) == sum(s.step.view.rejected is not None for s in found[:40])


def test_undefined_draws_of_a_derived_node_are_left_off_the_plots():
    run = sample(bugs("x ~ dnorm(0, 1); l <- log(x); e <- exp(800 * x)", ["x", "l", "e"]), draws=5000)
    snapshot = Summariser(run).snapshot(View(run.sweeps, pair=(0, 1), traces=(1, 2)), None)
    logs = snapshot.histograms[1]
    assert logs.heights @ np.diff(logs.edges) == pytest.approx(0.5, abs=0.05)
    assert all(np.isfinite([trace.low, trace.high]).all() for trace in snapshot.traces)


def test_undefined_draws_are_left_out_and_counted():
    x, y = np.random.default_rng(1).normal(1e6, 1, (2, 2, 20_000))
    y += x
    x[:, :9000], y[0, ::3], y[1, 7] = np.nan, np.nan, np.inf
    pair = PairMoments()
    assert pair.over(x, y, range(5, 9000)).means[0] is None
    found, x, y = pair.over(x, y, range(5, 20_000)), x[:, 5:], y[:, 5:]
    a, b = np.isfinite(x), np.isfinite(y)
    assert found.means == pytest.approx((x[a].mean(), y[b].mean()), rel=1e-13)
    assert found.sds == pytest.approx((x[a].std(ddof=1), y[b].std(ddof=1)))
    assert found.correlation == pytest.approx(np.corrcoef(x[a & b], y[a & b])[0, 1])
    assert found.undefined == pytest.approx((1 - a.mean(), 1 - b.mean()))
    intervals = intervals_of(np.array([y, x, x * np.nan]), [0, 1, 2], by_median=True)
    assert intervals.quantiles[2] == pytest.approx([np.median(x[a]), np.median(y[b]), np.nan], rel=1e-13, nan_ok=True)
    assert intervals.undefined == pytest.approx([*found.undefined, 1])


def test_the_trace_of_a_lone_start_has_a_readable_axis():
    run = sample(target_of("no-joint"), chains=1, draws=5, burn_in=0)
    trace = Summariser(run).snapshot(View(0), None).traces[0]
    assert trace.low < 1 < trace.high and 0.1 < trace.high - trace.low < 2
