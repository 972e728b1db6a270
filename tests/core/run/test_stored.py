"""Draws that the sampler cannot replay are shown as they were stored."""

from dataclasses import replace

import numpy as np
import pytest

from gibbs_core.run.run import Run
from gibbs_core.summarise.moves import next_at_random
from gibbs_core.summarise.snapshot import Summariser, View
from tests.support import SEED, sample, target_of


def taken_over(scheme, thin):
    """It stands at sweep 60. No sampler gives its path, since the seed is another."""
    other = sample(target_of("banana"), draws=48 // thin, burn_in=12, thin=thin, scheme=scheme)
    return Run(other.target, other.sampler, replace(other.settings, seed=SEED + 1, draws=100), saved=other.saved())


@pytest.mark.parametrize(("scheme", "thin"), [("systematic", 1), ("metropolis", 4), ("random", 1)])
def test_paths_join_the_stored_rows_and_have_no_steps(scheme, thin):
    run = taken_over(scheme, thin)
    summariser, rows = Summariser(run), run.values.transpose(1, 2, 0)
    for steps in (0, 1, 2, 31, 40):
        s = summariser.snapshot(View(steps, in_flight=True), None)
        assert s.step is None and s.stored.until == 60 and not s.rejections.size
        shown = rows[:, : 1 + steps // 2 // thin]
        moved = np.append(True, np.diff(shown, axis=1).any(axis=(0, 2)))
        np.testing.assert_array_equal(s.paths, shown[:, moved])
        assert s.path_burn_in == moved[1 : 1 + 12 // thin].sum()
    np.testing.assert_array_equal(summariser.snapshot(View(120), None).paths[:, -1], rows[:, 60 // thin])
    assert next_at_random(120, (0, 1), run) is None and run.sweeps == 60

    run.finish()
    first, later = (summariser.snapshot(View(steps), None) for steps in (121, 128))
    np.testing.assert_array_equal(first.step.before, rows[0, 60 // thin])
    np.testing.assert_array_equal(later.step.after, rows[0, 64 // thin])
    np.testing.assert_array_equal(later.paths[:, -1], rows[:, 64 // thin])
    assert (later.paths[0] == rows[0, 56 // thin]).all(axis=1).any()


def test_a_step_goes_from_row_to_row():
    stored = Summariser(taken_over("systematic", 4)).snapshot(View(), None).stored
    assert [stored.after(steps) for steps in (0, 7, 8, 119)] == [8, 8, 16, 120]
    assert [stored.before(steps) for steps in (0, 8, 9, 120)] == [0, 0, 8, 112]


def test_undefined_draws_can_be_shown():
    run = taken_over("systematic", 1)
    run.values[1, :, 3:] = np.nan
    s = Summariser(run).snapshot(View(100), None)
    assert np.isfinite([(trace.low, trace.high) for trace in s.traces]).all()
    np.testing.assert_array_equal(s.paths[0, -1], run.values[:, 0, 50])
