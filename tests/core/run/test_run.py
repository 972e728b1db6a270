import copy
import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from gibbs_core.errors import InputError
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from tests.support import SEED, sample, target_of

CASES = [
    ("bivariate-normal", "systematic"),
    ("banana", "systematic"),
    ("gamma-gaussian", "metropolis"),
    ("vaccines", "random"),
]


@pytest.mark.parametrize(("name", "scheme"), CASES)
def test_one_path(name, scheme):
    target = target_of(name)
    whole = sample(target, draws=1500, burn_in=0, chains=3, scheme=scheme)
    path = whole.values[:, :, :1501]
    other = sample(target, draws=100, burn_in=703, thin=7, chains=2, scheme=scheme)
    np.testing.assert_array_equal(other.kept(), path[:, :2, 710:1404:7])

    paused = Run(target, whole.sampler, replace(whole.settings, draws=10, chains=1))
    for until in (1, 2, 9, 10):
        paused.advance(until, 1)
    assert paused.adopt(replace(paused.settings, draws=1400, burn_in=100))
    np.testing.assert_array_equal(paused.finish().kept(), path[:, :1, 101:])

    for sweep in (0, 1, 499, 500, 506, 1403):
        np.testing.assert_array_equal(other.rewound(1, sweep).recorded, path[:, 1, sweep])
    unstored = Run(target, whole.sampler, other.settings, store_burn_in=False).finish()
    np.testing.assert_array_equal(unstored.kept(), other.kept())


def test_seeds_and_chains_differ():
    first, second = (
        sample(target_of("bivariate-normal"), seed=seed, draws=2000).kept()[0] for seed in (SEED, SEED + 1)
    )
    assert np.abs(np.corrcoef(np.vstack([first, second])) - np.eye(4)).max() < 0.17


def test_the_first_chain_starts_at_the_models_start_and_the_others_are_spread():
    starts = sample(target_of("bivariate-normal"), draws=1, chains=4).values[:, :, 0]
    assert starts[:, 0].tolist() == [-10, -10]
    assert np.ptp(starts[:, 1:], axis=1).max() > 2
    assert (sample(target_of("bivariate-normal"), draws=1, inits={"x": 4}).values[0, :, 0] == 4).all()


def test_a_new_rho_meets_the_same_random_numbers():
    first, second = (sample(target_of("bivariate-normal", rho=rho), chains=1).kept() for rho in (0.5, 0.51))
    assert 0 < np.abs(first - second).max() < 0.2


@pytest.mark.parametrize(
    "text",
    [
        "var x; var y; density = ((x - 1000)^2 + (y + 5000)^2 < 0.01)",
        "; ".join(f"var x{i} in (0, 1)" for i in range(9))
        + "; density = ("
        + " < ".join(f"x{i}" for i in range(9))
        + ")",
        "var k in {0..inf}; density = (k == 4321)",
    ],
)
def test_a_valid_start_is_found(text):
    target = target_of(text)
    run = sample(target, draws=5, burn_in=0, chains=4)
    assert np.isfinite(target.survey.log_density(run.values[:, :, :6])).all()


@pytest.mark.parametrize(
    ("name", "parameters", "settings", "words"),
    [
        ("bivariate-normal", {"rho": 1}, {}, "rho = 1 is not allowed.*less than 1"),
        ("bivariate-normal", {"sigma_x": -1}, {}, "greater than 0"),
        ("bivariate-normal", {"roh": 0}, {}, "Did you mean 'rho'"),
        ("beta-binomial", {"n": 2.5}, {}, "whole number"),
        ("gamma-gaussian", {}, {"inits": {"x": -1}}, "outside the support: x must be greater than 0"),
        ("two-islands", {}, {"inits": {"x": 0, "y": 0}}, "density is zero there"),
        ("bivariate-normal", {}, {"draws": 10**12}, "Lower the draws"),
        ("bivariate-normal", {}, {"thin": 0}, "at least 1"),
        ("no-joint", {}, {"draws": 10**7}, "no finite integral"),
    ],
)
def test_bad_input_says_what_to_change(name, parameters, settings, words):
    with pytest.raises(InputError, match=words):
        sample(target_of(name, **parameters), **settings)


def test_a_negative_region_that_only_the_chain_finds_stops_it():
    with pytest.raises(InputError, match="negative"):
        sample(target_of("var x; density = exp(-x^2) * ifelse(abs(x - 0.777) < 1e-5, -1, 1)"), draws=2_000_000)


def test_ten_million_draws_take_eight_bytes_a_number():
    target = target_of("bivariate-normal")
    run = Run(target, Sampler.of(target), Settings(draws=10**7, chains=1, seed=SEED)).finish()
    assert run.values.nbytes < 1.15 * 8 * 2 * 10**7
    assert run.kept()[0].std() == pytest.approx(1, abs=0.002)


def test_runs_in_threads_and_after_a_fork_give_the_same_draws():
    target = target_of("banana")
    sampler = Sampler.of(target)

    def drawn(seed):
        return sample(target, sampler, seed=seed, chains=3, draws=3000).kept()

    alone = [drawn(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(drawn, range(4))), alone)
    if hasattr(os, "fork"):
        child = multiprocessing.get_context("fork").Process(
            target=lambda: np.testing.assert_array_equal(drawn(0), alone[0]), daemon=True
        )
        child.start()
        child.join(120)
        assert child.exitcode == 0


def test_a_batch_that_is_interrupted_leaves_the_run_whole(monkeypatch):
    whole = sample(target_of("banana"), draws=300, burn_in=0, chains=3)
    run = Run(whole.target, whole.sampler, whole.settings).finish(until=20)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gibbs_core.run.run.CORES", 1)
        patch.setattr(run.walkers[1], "advance", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        run.sample(100)
    np.testing.assert_array_equal(run.finish(until=50).saved().values, whole.values[:, :, :51])
    np.testing.assert_array_equal(run.finish().kept(), whole.kept())
    np.testing.assert_array_equal(run.rewound(0, 77).recorded, whole.values[:, 0, 77])


def test_rows_are_not_replayed_from_where_the_sampler_has_a_state_of_its_own():
    whole = sample(target_of("banana"), draws=900, burn_in=0)
    program = copy.copy(whole.sampler.program)
    object.__setattr__(program, "rows_suffice", False)
    run = Run(whole.target, replace(whole.sampler, program=program), whole.settings).finish()
    run.values[:] = 0
    np.testing.assert_array_equal(run.rewound(1, 700).recorded, whole.values[:, 1, 700])
