"""The benchmark's own logic, which needs none of the peers."""

import json
import math
from concurrent.futures import Future

import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks import simulate
from benchmarks.bugs import MOST_GAP, OURS, Comparison, gather, show
from benchmarks.cases import cases
from benchmarks.common import HARD_MODELS
from benchmarks.measure import CAP, DRAWS, LONG, Chain, Result, disagreement, measure, whole_wait
from benchmarks.sides import ours
from gibbs_core.run.run import CORES


def chain_of(seed, draws=DRAWS, correlation=0.0, shift=0.0, scale=1.0, sampling=1.0):
    steps = np.random.default_rng(seed).normal(0, math.sqrt(1 - correlation**2), (1, draws))
    return Chain(["x"], shift + scale * lfilter([1], [1, -correlation], steps), 5.0, 2.0, sampling)


def test_the_rate_counts_warm_up_but_not_compiling():
    assert Result.of(chain_of(1)).rate == pytest.approx(DRAWS / 3, rel=0.1)


@pytest.mark.parametrize(
    ("correlation", "stops_at"),
    [(0, 1), (0.92, LONG), (0.999, CAP)],
)
def test_a_slower_chain_runs_for_longer(correlation, stops_at):
    growing = (chain_of(1, correlation=correlation, sampling=seconds) for seconds in range(1, 100))
    assert measure(growing).seconds == 2 + stops_at


@pytest.mark.parametrize(("change", "what"), [({"shift": 0.15}, "mean"), ({"scale": 1.15}, "spread")])
def test_a_wrong_posterior_disagrees(change, what):
    first = Result.of(chain_of(1))
    assert disagreement(first, Result.of(chain_of(2)))[0] < MOST_GAP
    gap, where = disagreement(first, Result.of(chain_of(2, **change)))
    assert gap > MOST_GAP
    assert where == f"the {what} of x"


def test_a_peers_wait_has_its_compiling_and_the_draws_that_the_verdict_needs():
    turns = math.ceil(4 / CORES)
    assert whole_wait(chain_of(1, sampling=10)) == pytest.approx(5 + turns * (2 + 1))
    slow = whole_wait(chain_of(1, 400_000, correlation=0.99, sampling=400))  # a sweep takes a millisecond
    assert 0.8 * 100 * 199 < 1000 * ((slow - 5) / turns - 2) < 5 * 100 * 199


def test_jags_is_given_the_better_of_its_two_runs():
    seconds = {OURS: 1, "JAGS": 28, "JAGS with glm": 10}
    results = {side: Result.of(chain_of(1, sampling=taken)) for side, taken in seconds.items()}
    comparison = Comparison(*cases("occupancy"), results, ours.Wait(1, True, 100))
    assert comparison.ratio("JAGS") == pytest.approx(4)
    assert comparison.ratio("Stan") is None


def test_a_peer_that_breaks_down_leaves_the_other_measurements(capsys):
    futures = {side: Future() for side in (OURS, "JAGS", "NIMBLE", "Stan")}
    futures[OURS].set_result(Result.of(chain_of(1, sampling=1)))
    futures["JAGS"].set_result(Result.of(chain_of(1, sampling=10)))
    futures["NIMBLE"].set_exception(RuntimeError("R stopped"))
    futures["Stan"].set_result(None)
    comparison = gather(*cases("occupancy"), futures, ours.Wait(1, True, 100))
    assert list(comparison.failures) == ["NIMBLE"]
    show([comparison])
    assert "| failed | cannot | 4 |" in capsys.readouterr().out


def test_the_stored_data_is_what_the_script_simulates(tmp_path, monkeypatch):
    monkeypatch.setattr(simulate, "HARD_MODELS", tmp_path)
    for name in set(simulate.SIMULATORS) - {"large_regression"}:
        simulate.simulate(name)
    written = list(tmp_path.iterdir())
    assert len(written) > 12
    for path in written:
        assert json.loads(path.read_text()) == json.loads((HARD_MODELS / path.name).read_text())
