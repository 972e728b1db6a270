"""The shared assertions reject samplers that do not mix, however wide that makes their own error."""

import numpy as np
import pytest

from tests.support import SEED, assert_mean, assert_moments


def noise(chains=2, draws=5000):
    return np.random.default_rng(SEED).normal(size=(chains, draws))


def standardised(draws):
    return (draws - draws.mean()) / draws.std()


def test_independent_draws_pass():
    assert_moments(noise(), 0, 1)
    assert_moments(noise(chains=1), 0, 1)
    assert_mean(noise() < 0, 0.5)


def test_a_constant_passes_only_at_its_own_value():
    assert_mean(np.full((2, 100), 0.3), 0.3)
    with pytest.raises(AssertionError):
        assert_mean(np.full((2, 100), 0.3), 0.31)


@pytest.mark.parametrize(
    "draws",
    [
        pytest.param(lambda: np.array([[-1.0], [1.0]]) + 0 * noise(), id="two frozen chains"),
        pytest.param(lambda: standardised(np.array([[-1.0], [1.0]]) + 0.01 * noise()), id="two stuck chains"),
        pytest.param(lambda: standardised(noise().cumsum(axis=1)), id="a random walk"),
        pytest.param(lambda: standardised(noise(chains=1).cumsum(axis=1)), id="a random walk in one chain"),
    ],
)
def test_the_right_moments_without_mixing_fail(draws):
    with pytest.raises(AssertionError, match="too few ESS"):
        assert_moments(draws(), 0, 1)


def test_chains_of_unequal_spread_fail():
    with pytest.raises(AssertionError, match="disagree"):
        assert_mean(noise() * [[0.1], [1.4]], 0)


@pytest.mark.parametrize("draws", [lambda: noise() + 0.15, lambda: noise() * 1.15, lambda: noise() * [[np.nan], [1]]])
def test_the_wrong_distribution_fails(draws):
    with pytest.raises(AssertionError):
        assert_moments(draws(), 0, 1)
