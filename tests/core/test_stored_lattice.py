"""Work in format 4, opened by a sampler that cannot replay it."""

from dataclasses import replace

import numpy as np
import pytest

from gibbs_core.run.means import RunningMean, kept_mean
from gibbs_core.work import open_work, save_work
from tests.core.test_work import old, run_of


def assert_mean_is_of_every_kept_draw(run):
    mean, count = RunningMean(run, run.target.model.graph.lattices[0], [0]).between(10, run.sweeps)
    assert count == run.sweeps - 10
    assert mean.mean() == pytest.approx(run.kept()[run.target.model.index("magnetisation")].mean(), abs=1e-12)


def test_a_large_lattice_keeps_its_last_state_and_its_mean_from_one_sampler_to_the_next(tmp_path):
    work = old("4-lattice")
    for draws in (60, 90):
        work = replace(work, run=replace(work.run, replay=None))
        run = run_of(work, draws=draws)
        assert run.stored_until == work.run.sweeps and run.stored_state(20) is None
        assert run.stored_state(run.sweeps).mean() == pytest.approx(work.run.values[0, 0, -1])
        assert_mean_is_of_every_kept_draw(run)
        assert_mean_is_of_every_kept_draw(run.finish())

        save_work(replace(work, settings=run.settings, run=run.saved()), tmp_path / "w.gibbs")
        work = open_work(tmp_path / "w.gibbs")
        np.testing.assert_array_equal(kept_mean(run_of(work)), kept_mean(run))
        work = replace(work, settings=replace(work.settings, seed=work.settings.seed + 1))


def test_a_network_keeps_its_evidence_and_carries_on():
    work = old("4-network")
    assert work.source.evidence == (("WetGrass", "yes"),)
    run = run_of(work, draws=400)
    assert run.stored_until == 210 and not run.notes
    np.testing.assert_array_equal(run.finish().values[:, :, :211], work.run.values)
