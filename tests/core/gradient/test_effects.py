"""Fitting a random effect's coordinates, where its data are a normal of known precision."""

import numpy as np
import pytest

from gibbs_core.gradient import effects
from tests.support import SEED

Y, DRAWS = 2.0, 20_000


def fitted(information, precisions):
    """c, b and τ₀, from an exact draw of the effect at each precision of its prior, whose mean is 0."""
    tuned, spread = np.ones(effects.TUNED), (information + precisions) ** -0.5
    draws = np.random.default_rng(SEED).normal(information * Y * spread**2, spread)
    for x, precision in zip(draws, precisions, strict=True):
        effects.watch_effect(tuned, 1, 0, x, information * (Y - x) - precision * x, -precision * x, precision)
    effects.fit_effects(tuned, 1, False)
    return tuned[0], tuned[1] - 1, tuned[2]


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    monkeypatch.setattr(effects, "shifted", lambda numbers, by: numbers[by:])


@pytest.mark.parametrize("information", [0.1, 1, 30])
@pytest.mark.parametrize("deepest", [1, 1e14])
def test_the_centre_is_found_whether_or_not_a_draw_was_deep_in_the_funnel(information, deepest):
    precisions = np.ones(DRAWS)
    precisions[DRAWS // 2] = deepest
    share = information / (information + 1)
    assert fitted(information, precisions) == pytest.approx((share, share * Y, 1), abs=0.03)
