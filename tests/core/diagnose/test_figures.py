import json
from pathlib import Path

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from gibbs_core.diagnose.crowd import release
from gibbs_core.diagnose.figures import figures_of, figures_of_each
from gibbs_core.diagnose.plots import plots_of
from gibbs_core.errors import unwatched
from gibbs_core.exact.solve import solve
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from tests.support import ERRORS, SEED, sample, target_of

POSTERIOR = json.loads((Path(__file__).parent / "posterior.json").read_text())


@pytest.mark.parametrize("case", POSTERIOR)
def test_figures_agree_with_the_posterior_package(case):
    found = figures_of(np.array(POSTERIOR[case]["draws"]))
    for name, expected in POSTERIOR[case]["figures"].items():
        assert getattr(found, name) == pytest.approx(expected, rel=1e-4 if name == "rhat" else 0.01)


@pytest.mark.parametrize("shape", [(4, 1000), (3, 101), (2, 13), (1, 400), (2, 15_000)])
def test_figures_of_many_agree_with_arviz(shape):
    noise = np.random.default_rng(SEED).normal(size=(6, *shape))
    draws = np.array(
        [lfilter([1], [1, -rho], e) for rho, e in zip((0, 0.5, 0.9, 0.999, -0.6, 0.7), noise, strict=True)]
    )
    draws[-1] = draws[-1].round()
    for x, found in zip(draws, figures_of_each(draws), strict=True):
        assert (found.mean, found.sd) == pytest.approx((x.mean(), x.std(ddof=1)))
        assert found.quantiles == pytest.approx(np.quantile(x, [0.025, 0.25, 0.5, 0.75, 0.975]))
        assert found.mcse == pytest.approx(array_stats.mcse(x, method="mean"))
        assert found.ess_bulk == pytest.approx(array_stats.ess(x, method="bulk"))
        if np.quantile(x, 0.95) < x.max():
            assert found.ess_tail == pytest.approx(array_stats.ess(x, method="tail", prob=(0.05, 0.95)))
        if len(x) > 1:
            assert found.rhat == pytest.approx(array_stats.rhat(x, method="rank"), rel=0.5 / x.size)


@pytest.mark.parametrize("cut", [-3.0, 0.8, 3.0])
def test_figures_of_two_values_agree_with_arviz(cut):
    x = 7.0 * (lfilter([1], [1, -0.7], np.random.default_rng(SEED).normal(size=(4, 2001))) > cut) - 2
    found = figures_of(x)
    assert found.ess_bulk == pytest.approx(array_stats.ess(x, method="bulk"))
    assert found.rhat == pytest.approx(array_stats.rhat(x, method="rank"))
    assert found.ess_tail == (pytest.approx(array_stats.ess(x, method="tail", prob=(0.05, 0.95))) if cut > 2 else None)


def test_the_figures_are_those_of_the_defined_draws():
    draws = np.random.default_rng(SEED).normal(size=(4, 1000))
    found = figures_of(np.where(draws > 0, draws, np.where(draws > -1, np.nan, np.inf)))
    assert found.undefined == np.mean(draws <= 0)
    assert (found.mean, found.quantiles[2]) == pytest.approx((draws[draws > 0].mean(), np.median(draws[draws > 0])))
    assert 1000 < found.ess_bulk < 3000
    assert (figures_of(draws * np.nan).undefined, figures_of(draws * np.nan).mean) == (1, None)


@pytest.mark.parametrize("rho", [0.2, 0.5, 0.9])
def test_ess_and_autocorrelation_match_the_closed_forms(rho):
    x = sample(target_of("bivariate-normal", rho=rho), draws=100_000, chains=4).kept()[0]
    assert figures_of(x).ess_bulk / x.size == pytest.approx((1 - rho**2) / (1 + rho**2), rel=0.12)
    np.testing.assert_allclose(plots_of(x).autocorrelation[:4], rho ** (2 * np.arange(4)), atol=0.05)


def test_error_bands_cover_95_per_cent():
    chains = sample(target_of("bivariate-normal", rho=0.8), draws=2000, chains=1000, burn_in=50).kept()[0]
    bands = [plots_of(chain[None]) for chain in chains]
    for at in (-1, -60):
        assert np.mean([abs(p.means[at]) < p.errors[at] for p in bands]) == pytest.approx(0.95, abs=0.04)


def test_what_is_not_defined_is_none():
    noise = np.random.default_rng(SEED).normal(size=(4, 500))
    constant, short, single = figures_of(0 * noise + 3), figures_of(noise[:, :5]), figures_of(noise[:1])
    assert (constant.mean, constant.sd, constant.ess_bulk, constant.rhat, constant.mcse) == (3, 0, None, None, None)
    assert (short.ess_bulk, short.rhat) == (None, None)
    assert single.rhat is None
    assert single.ess_bulk > 150
    assert figures_of(noise[:1, :1]).sd is None
    assert figures_of(1.0 * (noise > 0)).ess_tail is None
    assert figures_of(noise * 1e-20).mcse == pytest.approx(figures_of(noise).mcse * 1e-20)


def test_many_chains_match_the_closed_forms():
    target, chains = target_of("bivariate-normal"), 3000
    crowd = release(target, Sampler.of(target), Settings(seed=SEED), solve(target), (0, 1), chains, 12, unwatched)
    for t in range(1, 13):
        mean, sd = crowd.moments(t)
        np.testing.assert_allclose(mean, -10 * 0.5 ** np.array([2 * t - 1, 2 * t]), atol=ERRORS / chains**0.5)
        np.testing.assert_allclose(sd**2, 1 - 0.5 ** np.array([4 * t - 2, 4 * t]), atol=ERRORS * (2 / chains) ** 0.5)
    np.testing.assert_allclose(crowd.distance[:3], [10, 5, 1.25], atol=0.12)
    assert crowd.distance[-1] < 4 * crowd.noise
