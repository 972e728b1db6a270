import numpy as np
import pytest

from gibbs_core.diagnose import figures
from gibbs_core.errors import Cancelled, unwatched

DRAWS = np.random.default_rng(0).normal(size=(23, 2, 50)) + np.arange(23)[:, None, None]


def test_batches_on_threads_give_each_quantity_its_own_figures(monkeypatch):
    monkeypatch.setattr(figures, "BATCH", 300)
    found = figures.figures_in_batches(range(23), DRAWS.__getitem__, 100, unwatched)
    assert [f.ess_bulk for f in found] == pytest.approx([figures.figures_of(draws).ess_bulk for draws in DRAWS])
    assert [round(f.mean) for f in found] == list(range(23))


def test_batches_can_be_cancelled(monkeypatch):
    def stop(done):
        if done:
            raise Cancelled

    monkeypatch.setattr(figures, "BATCH", 300)
    with pytest.raises(Cancelled):
        figures.figures_in_batches(range(23), DRAWS.__getitem__, 100, stop)
