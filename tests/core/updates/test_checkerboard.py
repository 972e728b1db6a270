"""Small lattices against enumeration, and large ones against Onsager and Yang."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ellipk, logit

from gibbs_core.compile.build import COMPILER
from gibbs_core.derive.colouring import colouring
from gibbs_core.run.means import RunningMean, kept_mean
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.summarise.step import replay_step
from gibbs_core.updates import checkerboard, sites
from gibbs_core.updates.checkerboard import Checkerboard
from tests.core.updates.test_each_alone import assert_invariant
from tests.support import SEED, assert_mean, sample, target_of

TESTED_ALONE = ("Checkerboard",)
GREY = np.array([[0.3, -1.2, 0.8], [2.0, 0.1, -0.4], [-0.7, 0.5, 1.1]])
DATA = f"data y = matrix(c{tuple(GREY.T.ravel().tolist())}, nrow = 3)"


def edges(term, m=3, n=3):
    down, across = term.format("s[i, j]", "s[i + 1, j]"), term.format("s[i, j]", "s[i, j + 1]")
    return f"(sum({down} for i in 1..{m - 1}, j in 1..{n}) + sum({across} for i in 1..{m}, j in 1..{n - 1}))"


def over_edges(f, s):
    return f(s[:, 1:], s[:, :-1]).sum((1, 2)) + f(s[:, :, 1:], s[:, :, :-1]).sum((1, 2))


def around(s):
    return sum((s * np.roll(s, 1, axis)).reshape(len(s), -1).sum(1) for axis in range(1, s.ndim))


SQUARE, TORUS = "var s[1..3, 1..3] in", "s[i, j]*(s[mod(i, n) + 1, j] + s[i, mod(j, n) + 1]) for i in 1..n, j in 1..n"
# The text, the shape, the values, and the log density of states shaped (state, ...).
SMALL = {
    "field": (
        f"param J = 0.3; {SQUARE} {{-1, 1}}; log_density = J*{edges('{}*{}')} + 0.4*sum(s == 1)",
        (3, 3),
        (-1, 1),
        lambda s: 0.3 * over_edges(np.multiply, s) + 0.2 * s.sum((1, 2)),
    ),
    "odd torus": (
        f"data n = 3; {SQUARE} {{-1, 1}}; log_density = 0.2*sum({TORUS}) - 0.3*s[1, 2]",
        (3, 3),
        (-1, 1),
        lambda s: 0.2 * around(s) - 0.3 * s[:, 0, 1],
    ),
    "potts with grey data": (
        f"{DATA}; {SQUARE} {{1..3}}; density = exp(0.6*{edges('({} == {})')}) * prod(normal(y, mean = s - 2, sd = 1))",
        (3, 3),
        (1, 2, 3),
        lambda s: 0.6 * over_edges(np.equal, s) - ((GREY - s + 2) ** 2).sum((1, 2)) / 2,
    ),
    "hard core with diagonals": (
        f"{SQUARE} {{0, 1}}; density = 2^sum(s) * exp(0.4*{edges('{}*{}')})"
        " * prod((1 - s[i, j]*s[i + 1, j + 1])*(1 - s[i + 1, j]*s[i, j + 1]) for i in 1..2, j in 1..2)",
        (3, 3),
        (0, 1),
        lambda s: np.where(
            (s[:, 1:, 1:] * s[:, :-1, :-1] + s[:, 1:, :-1] * s[:, :-1, 1:]).any((1, 2)),
            -np.inf,
            np.log(2) * s.sum((1, 2)) + 0.4 * over_edges(np.multiply, s),
        ),
    ),
    "edge list": (
        "data a = c(1, 1, 1, 2, 3, 5, 6, 7, 2); data b = c(2, 3, 5, 3, 4, 6, 7, 8, 8); var s[1..8] in {0, 1}; "
        "log_density = sum((k/4 - 1)*abs(s[a[k]] - s[b[k]]) for k in 1..9) - 0.4*sum(s)",
        (8,),
        (0, 1),
        lambda s: (
            np.abs(s[:, [0, 0, 0, 1, 2, 4, 5, 6, 1]] - s[:, [1, 2, 4, 2, 3, 5, 6, 7, 7]]) @ (np.arange(1, 10) / 4 - 1)
            - 0.4 * s.sum(1)
        ),
    ),
}


@pytest.fixture
def at_any_size(monkeypatch):
    monkeypatch.setattr(checkerboard, "FEWEST_COLOURED", 2)


def assert_enumerated(run, shape, values, log_density):
    """Each site's mean, and its product with the first site and with the middle one."""
    states = np.array(list(itertools.product(values, repeat=np.prod(shape))))
    weights = np.exp(log_density(states.reshape(-1, *shape)))
    draws = run.kept()[run.target.model.arrays_recorded["s"]]
    for i in range(len(draws)):
        assert_mean(draws[i], np.average(states[:, i], weights=weights))
        for j in (0, 4):
            assert_mean(draws[i] * draws[j], np.average(states[:, i] * states[:, j], weights=weights))


@pytest.mark.parametrize("name", SMALL)
def test_a_small_lattice_matches_enumeration(name, at_any_size):
    run = sample(target_of(SMALL[name][0]))
    assert any(isinstance(update, Checkerboard) for update in run.sampler.program.plan.updates)
    assert_enumerated(run, *SMALL[name][1:])


def test_an_unknown_coupling_is_read_afresh_in_each_sweep(at_any_size):
    run = sample(target_of(f"var J in (0, 0.3); {SQUARE} {{-1, 1}}; log_density = J*{edges('{}*{}')} + 0.2*sum(s)"))
    assert any(isinstance(update, Checkerboard) for update in run.sampler.program.plan.updates)

    def without_coupling(s):
        total = over_edges(np.multiply, s) + 1e-9
        return np.log(np.expm1(0.3 * total) / total) + 0.2 * s.sum((1, 2))

    assert_enumerated(run, (3, 3), (-1, 1), without_coupling)


def assert_invariant_alone(name):
    text, shape, values, log_density = SMALL[name]
    sampler = Sampler.of(target := target_of(text))
    assert all(isinstance(update, Checkerboard) for update in sampler.program.plan.updates)
    states = np.array(list(itertools.product(values, repeat=np.prod(shape))), float)
    weights = np.exp(log_density(states.reshape(-1, *shape)))
    before = np.random.default_rng(SEED).choice(states, 10_000, p=weights / weights.sum())
    walker, key = Walker(sampler, target, sampler.constants(target, Settings())), key_of(SEED, 0)
    state, addresses, after = target.start({}, SEED, 0).copy(), target.model.graph.cells.arrays["s"].addresses, []
    for replicate, point in enumerate(before):
        state[addresses] = point
        walker.place(key, state, 2 * replicate)
        walker.skip((2 * replicate + 2) * sampler.updates)
        after.append(walker.state[addresses])
    assert_invariant(before.T, np.transpose(after))


@pytest.mark.parametrize("name", ["field", "potts with grey data"])
def test_the_update_alone(name, at_any_size):
    assert_invariant_alone(name)


def test_rough_odds_change_no_draw(monkeypatch):
    """With terms of a neighbour and of a datum, and with an odd number of sites."""
    text = (
        f"var s[1..5, 1..101] in {{2, 5}}; log_density = 0.7*{edges('({} == {})', 5, 101)}"
        " + sum(sin(i*j)*s[i, j] for i in 1..5, j in 1..101)"
    )
    quick = sample(target_of(text), draws=2000, chains=1)
    monkeypatch.setattr(checkerboard._Reader, "write_rough_odds", lambda _: "")
    plain = sample(target_of(text), draws=2000, chains=1)
    assert ["guess_spins" in run.sampler.program.source for run in (quick, plain)] == [True, False]
    assert np.array_equal(quick.kept(), plain.kept())


def test_sums_over_sites_are_those_of_the_draws():
    """They are taken in 16 bits, which these would overflow."""
    target = target_of(
        f"var s[1..20, 1..40] in {{-3, 20}}; let m = sum(s); let e = {edges('{}*{}', 20, 40)}; log_density = e/4000"
    )
    run = sample(target := target.recording(("m", "e", "s")), draws=50, chains=1)
    assert run.sampler.program.source.count("sum_of_shorts") == 3
    m, e, s = (run.kept()[target.model.arrays_recorded.get(name) or [target.model.names.index(name)]] for name in "mes")
    assert np.array_equal(m.ravel(), s.sum(axis=0).ravel())
    assert np.array_equal(e.ravel(), over_edges(np.multiply, s[:, 0].T.reshape(-1, 20, 40)))


def test_a_draw_turns_on_the_last_bits_of_its_chance():
    """Each site is drawn alone, with a chance that misses its uniform by anything from 1e-13 to 0.1."""
    source = """def run(s, p, a, rng, words, job, out, log):
    for k in range(a[0]):
        s[0] = p[2 + k]
        draw_spins(s, p, 0, as_shorts(out, 0), 0, a[1], k, 1)
    return 0"""

    def hashed(numbers):
        z = np.uint64(SEED) + numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
        return z ^ z >> 31

    count, rng = 400_000, np.random.default_rng(SEED)
    leading, later = hashed(np.arange(count // 4)).view(np.int16), hashed(-1 - np.arange(count)) >> 27 | 1
    uniform = (leading / 2**16 + 0.5) + later / 2**53
    chance = np.clip(uniform + rng.choice([-1, 1], count) * 10 ** rng.uniform(-13, -1, count), 0, 1)
    s, p, out = np.zeros(4 * sites.BATCH), np.append([0.0, 1.0], -logit(chance)), np.zeros(count, np.int16)
    a = np.array([count, SEED])
    COMPILER.kernel(source).run(s.ctypes.data, p.ctypes.data, a.ctypes.data, *[None] * 3, out.ctypes.data, None)
    assert np.array_equal(out, uniform < chance)


def test_drawing_neighbours_at_once_is_caught(at_any_size, monkeypatch):
    monkeypatch.setattr(checkerboard, "colouring", lambda indices, _: 0 * indices[0])
    with pytest.raises(AssertionError):
        assert_enumerated(sample(target_of(SMALL["field"][0])), *SMALL["field"][1:])
    with pytest.raises(AssertionError):
        assert_invariant_alone("field")


def test_no_two_neighbours_of_any_graph_share_a_colour():
    pairs = np.random.default_rng(SEED).integers(500, size=(2, 3000))
    pairs = pairs[:, pairs[0] != pairs[1]]
    colours = colouring(np.arange(500)[None], pairs)
    assert (colours[pairs[0]] != colours[pairs[1]]).all()
    assert colours.max() < 40


@pytest.fixture(scope="module")
def torus():
    target = target_of(
        f"param J = 0.3; data n = 72; var s[1..n, 1..n] in {{-1, 1}} start 1; let m = mean(s); "
        f"let e = -sum({TORUS})/n^2; log_density = J*sum({TORUS})"
    )
    return target, Sampler.of(target)


@pytest.mark.parametrize("coupling", [0.3, 0.55])
def test_a_large_lattice_has_onsagers_energy_and_yangs_magnetisation(torus, coupling):
    run = sample(torus[0].at({"J": coupling}), torus[1], draws=4000, burn_in=200, chains=1)
    assert run.target.model.names == ("m", "e")
    (m, e), tanh = run.kept(), np.tanh(2 * coupling)
    modulus = 2 * tanh / np.cosh(2 * coupling)
    assert_mean(e, -(1 + 2 / np.pi * (2 * tanh**2 - 1) * ellipk(modulus**2)) / tanh)
    assert_mean(m, max(1 - np.sinh(2 * coupling) ** -4, 0) ** 0.125)


def test_the_running_mean_is_that_of_the_draws_which_were_not_kept(torus):
    settings = Settings(draws=150, burn_in=30, chains=2, seed=SEED)
    run, whole = Run(*torus, settings).finish(), torus[0].recording(("s",))
    recorded = Run(whole, Sampler.of(whole), settings).finish()
    array = whole.model.graph.lattices[0]
    assert np.array_equal(kept_mean(run).ravel(), recorded.kept().mean(axis=(1, 2)))
    for each in (run, recorded, Run(*torus, settings, saved=run.saved())):
        running = RunningMean(each, array, [1])
        for last in (100, 101, 57, 180):
            mean, count = running.between(30, last)
            assert count == last - 30
            assert np.array_equal(mean.ravel(), recorded.values[:, 1, 31 : last + 1].mean(axis=1))


def test_the_mean_outlasts_the_sampler_that_made_it(torus):
    settings = Settings(draws=1500, burn_in=30, chains=2, seed=SEED)
    run = Run(*torus, settings).finish()
    saved = run.saved()
    other = Run(*torus, settings, saved=replace(saved, replay=replace(saved.replay, fingerprint="another machine")))
    assert other.stored_until == 1530
    assert np.array_equal(kept_mean(other), kept_mean(run))
    assert other.adopt(replace(settings, draws=1510))
    assert RunningMean(other.finish(), torus[0].model.graph.lattices[0], [0]).between(30, 1540)[1] == 1510


def test_one_step_at_a_time_is_the_same_sweep(torus):
    run = Run(*torus, Settings(draws=3, burn_in=0, chains=1, seed=SEED)).finish()
    walker = run.rewound(0, 1)
    walker.trace(3 * run.sampler.updates, (0, 1))
    assert np.array_equal(walker.state, run.walkers[0].state)


def test_a_step_gives_its_conditional_with_numbers(torus):
    run = Run(*torus, Settings(draws=3, burn_in=0, chains=1, seed=SEED)).finish()
    view = replay_step(run, 1, (0, 1)).view  # every spin starts at 1
    assert view.method == "Exact draw, in checkerboard order: colour 1 of 2"
    assert view.numbers[0] == "Given s[1,2] = 1, s[1,72] = 1, s[2,1] = 1 and s[72,1] = 1:"
    assert view.numbers[1].endswith("= 2.4")
    assert view.numbers[2:] == ("P(−1) = 0.08317", "P(1) = 0.9168")
