import numpy as np
import pytest
from scipy import signal, stats

from gibbs_core.posterior.sample import Sample
from gibbs_core.posterior.study import QUICK_DRAWS
from tests.core.posterior.studying import distance, posterior_of, run_of
from tests.support import SEED

SHAPE = 4, 25_000


@pytest.fixture
def rng():
    return np.random.default_rng(SEED)


@pytest.mark.parametrize(
    "law", [stats.norm(1e9, 0.01), stats.expon(3), stats.uniform(), stats.cauchy(), stats.lognorm(1), stats.beta(1, 3)]
)
def test_the_smooth_density_finds_bounds_and_bears_heavy_tails(rng, law):
    sample = Sample(law.rvs(SHAPE, random_state=rng))
    low, high = sample.bulk
    curve = sample.density((1.2 * low - 0.2 * high, high))
    assert distance(curve, law.pdf) < 0.015
    assert high - low < 50 * law.ppf(0.75) - 50 * law.ppf(0.5)
    if np.isfinite(end := law.support()[0]) and law.pdf(end):
        assert curve[0] == pytest.approx([end, law.pdf(end)], rel=0.12, abs=0.01)


def test_intervals_of_a_skewed_quantity(rng):
    draws = rng.exponential(size=SHAPE)
    sample = Sample(draws)
    assert sample.equal_tailed(0.9)[0] == pytest.approx(np.quantile(draws, [0.05, 0.95]))
    assert sample.highest_density(0.9) == [pytest.approx((0, np.log(10)), abs=0.06)]


def test_two_modes_have_an_interval_each(rng):
    draws = rng.normal(size=SHAPE) + 10 * (rng.random(SHAPE) < 0.5)
    pieces = Sample(draws).highest_density(0.95)
    assert np.ravel(pieces) == pytest.approx([-1.96, 1.96, 8.04, 11.96], abs=0.2)
    assert sum(((a <= draws) & (draws <= b)).mean() for a, b in pieces) == pytest.approx(0.95, abs=1e-4)


def test_a_count_has_whole_intervals_and_strict_tails():
    sample = Sample(np.repeat([0.0, 1, 2, 3, 7], [40, 30, 4, 6, 20])[None])
    assert sample.integer
    assert sample.equal_tailed(0.5) == [(0, 3)]
    assert sample.highest_density(0.9) == [(0, 1), (7, 7)]
    assert (sample.beyond(1, True), sample.beyond(1, False)) == (0.3, 0.4)


@pytest.mark.parametrize("undefined", [0, 0.5])
def test_the_error_of_a_tail_allows_for_correlation(rng, undefined):
    """For an AR(1) the autocorrelation of its sign is 2 arcsin(rho^k) / pi."""
    draws = signal.lfilter([1], [1, -0.9], rng.normal(size=(4, 50_000)))
    draws[rng.random(draws.shape) < undefined] = np.nan
    time = 1 / (1 - undefined) + 4 / np.pi * np.arcsin(0.9 ** np.arange(1, 300)).sum()
    sample = Sample(draws)
    assert sample.error_beyond(0, True) == pytest.approx((time / 4 / draws.size) ** 0.5, rel=0.15)
    assert sample.beyond(0, True) == (draws > 0).sum() / np.isfinite(draws).sum()


@pytest.fixture(scope="module")
def normal():
    return run_of("var x\ndensity = exp(-x^2 / 2)", 150_000)


def test_a_point_mass_is_kept_apart_from_the_density(normal):
    p = posterior_of(normal, "max(x, 0)")
    assert p.atoms.tolist() == [[0, pytest.approx((normal.kept() <= 0).mean())]]
    assert distance(p.curves["smooth"], lambda x: stats.norm.pdf(x) * (x > 0)) < 0.01


def test_few_values_get_bars_and_a_constant_gets_one(normal):
    p = posterior_of(normal, "(x > 1) / 4")
    assert p.discrete
    assert p.bars[:, 2] == pytest.approx([(normal.kept() <= 1).mean(), (normal.kept() > 1).mean()])
    constant = posterior_of(normal, "2.5 + (x > 99)")
    assert (constant.bars[:, 2].tolist(), constant.interval) == ([1], [(2.5, 2.5)])


def test_undefined_draws_are_left_out_and_said_to_be(normal):
    p = posterior_of(normal, "sqrt(x)")
    assert p.sample.count == (normal.kept() >= 0).sum()
    assert "undefined in 50%" in " ".join(p.notes)
    assert not posterior_of(normal, "sqrt(-1 - x^2)").sample.count


def test_a_quick_picture_is_of_few_draws_and_a_full_one_of_all(normal):
    quick, full = (posterior_of(normal, "x", full=full, line=1.0) for full in (False, True))
    assert quick.sample.count <= QUICK_DRAWS
    assert (quick.complete, full.complete) == (False, True)
    kept = normal.kept()[0]
    assert full.interval[0] == pytest.approx(np.quantile(kept, [0.025, 0.975]), rel=1e-12)
    counts = np.histogram(kept, np.append(full.bars[:, 0], full.bars[-1, 1]))[0]
    assert full.bars[:, 2] * np.diff(full.bars[:, :2])[:, 0] * kept.size == pytest.approx(counts)


def test_a_metropolis_chain_s_ties_are_no_point_masses():
    p = posterior_of(run_of("gamma-gaussian", 40, scheme="metropolis"), "x + y")
    assert not p.discrete
    assert not len(p.atoms)
