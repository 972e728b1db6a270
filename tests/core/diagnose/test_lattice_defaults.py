import pytest

from gibbs_core.read.gallery import gallery
from gibbs_gui import sample
from tests.support import SEED


@pytest.mark.parametrize(("parameters", "fails"), [({}, False), ({"J": 0.43}, True)])
def test_the_ising_model_passes_as_the_window_opens_it_and_fails_near_the_critical_point(parameters, fails):
    fit = sample("ising", parameters=parameters, chains=1, seed=SEED, **gallery()["ising"].window)
    assert (fit.verdict.ok is False) == fails
