"""Variables that are declared in a set with gaps, or in an array."""

import numpy as np
import pytest

from gibbs_core.errors import InputError
from tests.support import assert_mean, sample, target_of


@pytest.mark.parametrize("scheme", ["systematic", "metropolis", "direct"])
@pytest.mark.parametrize("values", [(-1, 1), (-3, 10, 9000)])
def test_each_value_of_a_set_has_its_share(values, scheme):
    """The comparison cuts the set short, by a limit that moves with the other variable."""
    listed = ", ".join(map(str, values))
    target = target_of(f"var a in {{{listed}}}; var b in {{{listed}}}; density = (a <= b) * log(5 + a) / log(5 + b)^2")
    a, b = np.meshgrid(values, values, indexing="ij")
    weights = (a <= b) * np.log(5 + a) / np.log(5 + b) ** 2
    draws = sample(target, scheme=scheme).kept()
    for first, second, weight in zip(a.flat, b.flat, weights.flat, strict=True):
        assert_mean((draws[0] == first) & (draws[1] == second), weight / weights.sum())


@pytest.mark.parametrize("scheme", ["systematic", "metropolis"])
def test_neighbouring_spins_in_a_row_agree_as_they_should(scheme):
    target = target_of("var s[1..40] in {-1, 1}; log_density = 0.6 * sum(s[i] * s[i + 1] for i in 1..39)")
    s = sample(target, scheme=scheme, draws=4000).kept()
    assert set(np.unique(s)) == {-1, 1}
    assert_mean((s[1:] * s[:-1]).mean(axis=0), np.tanh(0.6))


def test_a_chain_that_finds_a_plate_negative_stops():
    """No state that is tried before the run comes near."""
    target = target_of("var x[1..30]; density = prod(exp(-(x - 5000)^2 / 2) * (5002 - x))")
    with pytest.raises(InputError, match=r"negative at x\["):
        sample(target, draws=2000)
