"""How long a block's own updates are tried, by what they cost."""

import numpy as np
import pytest

from gibbs_core.gradient.tuning import OWN_SWEEPS, facts_of


def trial(step, own, dear=False):
    return facts_of(step, own, 0, False, True, dear, np.ones(3))[OWN_SWEEPS]


def test_costlier_updates_get_a_shorter_trial():
    assert trial(1e6, 2e6) > trial(1e6, 2e7) > trial(1e6, 2e8)


@pytest.mark.parametrize(("step", "dear"), [(100, False), (1e6, True)])
def test_it_is_not_cut_where_nobody_would_notice_or_where_gradients_are_dear(step, dear):
    assert trial(step, 20 * step, dear) == trial(1e6, 2e6)
