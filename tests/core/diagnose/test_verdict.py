import numpy as np
import pytest

from gibbs_core.diagnose.figures import figures_of
from gibbs_core.diagnose.quantities import quantities
from gibbs_core.diagnose.report import report
from gibbs_core.exact.answer import Unknown
from gibbs_core.exact.solve import solve
from gibbs_core.read.models import Source
from gibbs_core.run.settings import Settings
from gibbs_core.target.target import Target
from tests.bugs_support import bugs
from tests.support import SEED, sample, target_of


def verdict(target, exact=None, **settings):
    run = sample(target, **{"draws": 1000, "chains": 4, **settings})
    return report(target, run.settings, exact or solve(target), run.kept(), quantities(target.model)).verdict


@pytest.mark.parametrize(
    ("name", "ok"),
    [
        *((name, True) for name in ("bivariate-normal", "gamma-gaussian", "vaccines")),
        *((name, False) for name in ("narrow-ridge", "two-modes", "two-islands", "no-joint")),
    ],
)
def test_the_gallery_at_the_defaults(name, ok):
    target = target_of(name)
    exact = solve(target)
    assert sum(verdict(target, exact, seed=SEED + k).ok is ok for k in range(20)) >= 18


def test_a_missed_mode_is_found_although_the_chains_agree():
    found = verdict(target_of("two-modes", d=6), inits={"x": 6, "y": 6}, draws=4000)
    assert found.ok is False
    assert "stuck in one mode, although R-hat is 1.00" in found.text


def test_spread_starts_find_modes_with_no_exact_answer():
    found = verdict(target_of("two-modes", d=6), Unknown())
    assert found.ok is False
    assert "mode of its own" in found.text


def test_a_far_mode_among_three_variables():
    far = "exp(-((x - 30)^2 + (y - 30)^2 + (z - 30)^2)/2)"
    assert verdict(target_of(f"var x; var y; var z; density = exp(-(x^2 + y^2 + z^2)/2) + {far}")).ok is False


def test_a_mean_that_does_not_exist_is_pointed_out():
    assert "go by the quantiles" in verdict(target_of("var x; density = 1/(1 + x^2)"), draws=5000).text


def test_one_chain_cannot_be_cleared_without_an_exact_answer():
    found = verdict(target_of("three-variables"), chains=1, draws=5000)
    assert (found.ok, found.lead.changes) == (None, {"chains": 4})
    assert "cannot reveal a missed mode" in found.text


def test_pieces_and_divergence_are_named():
    assert "2 pieces" in verdict(target_of("two-islands")).text
    assert "2 pieces" in verdict(Target(Source("t", "table", "a/b\tc\td\ne\t1\t0\nf\t0\t1\n").read())).text
    assert "no finite integral" in verdict(target_of("no-joint")).text


@pytest.mark.parametrize(
    ("name", "settings", "change"),
    [
        ("bivariate-normal", {"burn_in": 0, "draws": 5000, "inits": {"x": 1e3, "y": 1e3}}, "burn_in"),
        ("narrow-ridge", {}, "draws"),
        ("bivariate-normal", {"draws": 5}, "draws"),
    ],
)
def test_following_the_advice_leads_to_convergence(name, settings, change):
    found = verdict(target_of(name), **settings)
    assert list(found.lead.changes) == [change]
    for _ in range(4):
        settings = settings | dict(found.lead.changes)
        if (found := verdict(target_of(name), **settings)).ok:
            break
    assert found.ok


def test_many_healthy_variables_are_not_failed_by_chance():
    target = bugs("for (i in 1:600) { x[i] ~ dnorm(0, 1) }")
    model, names = target.model, target.model.names
    rng = np.random.default_rng(SEED)
    kept = rng.normal(size=(len(names), 4, 250))
    while not 1.01 < figures_of(kept[0]).rhat < 1.015:  # healthy, but unlucky
        kept[0] = rng.normal(size=(4, 250))
    found = report(target, Settings(draws=250), Unknown(), kept, quantities(model))
    assert max(f.rhat for f in found.figures) > 1.01
    assert found.verdict.ok
