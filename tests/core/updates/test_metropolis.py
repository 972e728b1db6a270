"""Metropolis's step size, its acceptance rate and its card."""

import re

import numpy as np
import pytest
from scipy import stats

from gibbs_core.errors import InputError
from gibbs_core.run.settings import Settings
from gibbs_core.summarise.acceptance import kept_acceptance, recent_acceptance
from gibbs_core.summarise.step import replay_step
from tests.support import ERRORS, assert_moments, sample, target_of

SD = 0.75**0.5  # of the bivariate normal's conditionals


def run_of(model, size, **settings):
    return sample(target_of(model), scheme="metropolis", step_size=size, **settings)


@pytest.mark.parametrize("size", [0.2, 2.0, 25.0])
def test_a_normal_accepts_as_the_closed_form_says(size):
    run = run_of("bivariate-normal", size, draws=100_000, burn_in=5000)
    expected = 2 / np.pi * np.arctan(2 * SD / size)
    for own, draws in zip(kept_acceptance(run).values(), run.kept(), strict=True):
        assert own["step_size"] == size
        assert own["rate"] == pytest.approx(expected, abs=2 * ERRORS * (expected * (1 - expected) / draws.size) ** 0.5)
        assert own["rate"] == pytest.approx(np.mean(np.diff(draws) != 0), abs=1e-4)
        assert_moments(draws, 0, 1)


@pytest.mark.parametrize("size", [0.3, 15.0])
def test_a_count_and_a_bounded_chance_are_right_at_any_size(size):
    x, y = run_of("beta-binomial", size, draws=200_000).kept()
    assert_moments(x, 16 / 3, stats.betabinom(16, 2, 4).std())
    assert_moments(y, 1 / 3, stats.beta(2, 4).std())


def test_sizes_are_tuned_unless_one_is_chosen_and_all_meet_the_same_random_numbers():
    tuned, small, large = (run_of("bivariate-normal", size, draws=5000) for size in (None, 0.5, 1.5))
    assert all(0.3 < own["rate"] < 0.6 and 1 < own["step_size"] < 4 for own in kept_acceptance(tuned).values())
    assert tuned.sampler.kernel.digest == small.sampler.kernel.digest == large.sampler.kernel.digest
    first, second = (replay_step(run, 1501, (0, 1)) for run in (small, large))
    assert 3 * (first.view.proposed - first.before[0]) == pytest.approx(second.view.proposed - second.before[0])


def test_the_running_rate_counts_each_step_so_far():
    run = run_of("bivariate-normal", 3.0, draws=10)
    accepted = np.cumsum([replay_step(run, k, (0, 1)).view.rejected is None for k in range(1, 22)])
    assert [recent_acceptance(run, k).rate() for k in range(1, 22)] == list(zip(accepted, range(1, 22), strict=True))
    assert recent_acceptance(run, 21).rate(run.target.model.recorded[:1])[1] == 11
    assert recent_acceptance(sample(run.target, draws=10), 21) is None


def test_an_array_that_is_not_recorded_has_one_rate():
    target = target_of("pumps")
    whole, some = (
        kept_acceptance(sample(own, scheme="metropolis", draws=500)) for own in (target, target.recording(("beta",)))
    )
    assert set(some) == {"alpha", "beta", "theta"} and some["beta"] == whole["beta"]
    assert some["theta"]["rate"] == pytest.approx(np.mean([whole[f"theta[{k}]"]["rate"] for k in range(1, 11)]))


def numbers_in(line):
    return [float(text) for text in re.findall(r"-?\d[\d.]*(?:e-?\d+)?", line.replace("−", "-"))]


def density_of(model, x, y):
    """On the scale that steps are made on."""
    if model == "bivariate-normal":
        return np.exp(-(x * x - x * y + y * y) / 1.5)
    if model == "vaccines":
        return [[0.25, 0.15], [0.10, 0.35], [0.10, 0.05]][int(x)][int(y)]
    return stats.binom.pmf(x, 16, y) * stats.beta.pdf(y, 2, 4) * y * (1 - y)


@pytest.mark.parametrize("model", ["bivariate-normal", "beta-binomial", "vaccines"])
def test_the_card_works_the_ratio_and_the_decision_out(model):
    run, outcomes = run_of(model, 3.0, draws=10), set()
    for step in (replay_step(run, k, (0, 1)) for k in range(201, 241)):
        view, (axis,) = step.view, step.variables
        proposed = np.where(np.arange(2) == axis, view.proposed, step.before)
        ratio = density_of(model, *proposed) / density_of(model, *step.before)
        worked, (u, _, chance) = numbers_in(view.numbers[-2]), numbers_in(view.numbers[-1])
        if ratio:
            assert [worked[0] / worked[1] * np.prod(worked[2:-1]), worked[-1]] == pytest.approx([ratio] * 2, rel=0.02)
        else:
            assert "r = 0, since" in view.numbers[-2]
        assert chance == pytest.approx(min(1, ratio), rel=0.01)
        accepted = view.outcome.startswith("Accepted")
        assert accepted == (u < chance)
        assert np.array_equal(step.after, proposed if accepted else step.before)
        assert any(piece.startswith("r = f(") for piece in view.formula) and r"\mid" not in "".join(view.formula)
        curve = view.proposal
        mass = curve.heights.sum() if curve.integer else np.trapezoid(curve.heights, curve.points)
        assert mass == pytest.approx(1, abs=0.01)
        outcomes.add(accepted)
    assert outcomes == {True, False}


def test_an_overrelaxed_step_shows_what_it_draws_from():
    view = replay_step(sample(target_of("bivariate-normal"), scheme="overrelaxed", draws=10), 1, (0, 1)).view
    assert "N(−1, 0.27)" in view.numbers[-1]
    assert np.trapezoid(view.curve.points * view.curve.heights, view.curve.points) == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize("size", [0, -1, np.inf, np.nan])
def test_a_size_must_be_positive(size):
    with pytest.raises(InputError, match="step size must be positive"):
        Settings(step_size=size)
