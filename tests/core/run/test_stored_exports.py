from dataclasses import replace

import numpy as np
import pytest

from gibbs_core.export import export
from gibbs_core.export.draws import Draws
from gibbs_core.run.run import Run
from gibbs_core.setup import Request, set_up
from tests.core.test_work import old, run_of
from tests.support import sample, target_of


@pytest.mark.parametrize("name", ["1-thinned", "1-interrupted"])
def test_a_burn_in_that_cannot_be_replayed_is_written_as_stored(name, tmp_path):
    run = run_of(old(name), draws=200).finish()
    draws, rows = Draws.of(run).with_burn_in(), np.arange(run.rows.upto(run.sweeps))
    expected = np.column_stack([run.rows.sweeps(rows), run.values[0, 0, rows]])
    export(draws, tmp_path / "d.csv")
    written = np.loadtxt(tmp_path / "d.csv", delimiter=",", skiprows=1, usecols=(1, 2))
    np.testing.assert_array_equal(written[: len(rows)], expected)
    export(draws, tmp_path / "d.coda")
    evenly = expected[1:] if name == "1-thinned" else expected
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "d.coda" / "CODAchain1.txt")[: len(evenly)], evenly)


def test_a_burn_in_is_replayed_from_the_start_that_was_saved():
    first = sample(target_of("banana"), draws=5, burn_in=20, thin=3, inits={"x": 2})
    opened = Run(first.target, first.sampler, replace(first.settings, inits={}), saved=first.saved())
    np.testing.assert_array_equal(Draws.of(opened).with_burn_in().front, Draws.of(first).with_burn_in().front)


def test_an_impossible_last_state_is_noted():
    work, notes = old("1-interrupted"), []
    work.run.values[0, 1, -1] = 11
    set_up(work, Request(), note=notes.append)
    assert "chain 2 impossible" in notes[0]
