import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from gibbs_core.errors import InputError
from gibbs_core.exact.solve import solve
from gibbs_core.read.models import Source, open_source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.guesses import with_guesses
from gibbs_core.target.opening import open_target
from gibbs_core.work import Work, open_work, save_work
from tests.bugs_support import attached
from tests.support import SEED, assert_moments

COUNTS = "model { for (i in 1:6) { u[i] ~ dnorm(m, 1); y[i] ~ dpois(exp(u[i])) }; m ~ dnorm(0, 0.1) }"
WORKS = {
    "density": Work(
        open_source("banana"), {"sigma": 0.7}, Settings(draws=300, burn_in=10, thin=2, chains=2, first_start={"x": 1.0})
    ),
    "table": Work(open_source("vaccines"), {}, Settings(draws=300, burn_in=10, chains=2)),
    "bugs": Work(
        Source("counts.bug", "bugs", COUNTS, attached(y=[0, 3, 5, 2, 9, 4]), attached(m=1)),
        {},
        Settings(draws=300, burn_in=10, chains=2, scheme="blocked", monitor=("m",)),
    ),
}


def run_of(work, **changes):
    target = open_target(work.source, work.parameters, work.settings.monitor)
    sampler = Sampler.of(with_guesses(target) if work.guessed else target, work.settings.scheme)
    run = Run(target, sampler, work.settings, saved=work.run)
    assert run.adopt(replace(work.settings, **changes))
    return run


def saved(kind, path):
    work = replace(WORKS[kind], notes="Für die Übung", view={"tab": "Plot"}, estimates=("1 + 1",))
    save_work(replace(work, run=run_of(work).finish().saved()), path)
    return work


@pytest.mark.parametrize("kind", WORKS)
@pytest.mark.parametrize("by", ["checkpoints", "running it again"])
def test_it_reopens_and_carries_on_along_the_same_path(kind, by, tmp_path, monkeypatch):
    work, opened = saved(kind, tmp_path / "w.gibbs"), open_work(tmp_path / "w.gibbs")
    for field in ("source", "parameters", "settings", "notes", "view", "estimates"):
        assert getattr(opened, field) == getattr(work, field)
    if by == "checkpoints":
        monkeypatch.setattr("gibbs_core.run.restore._MOST_RETRACED", 0)
    else:
        opened = replace(opened, run=replace(opened.run, replay=None))
    resumed, straight = run_of(opened, draws=900), run_of(work, draws=900).finish()
    np.testing.assert_array_equal(resumed.kept(), straight.kept()[:, :, :300])
    np.testing.assert_array_equal(resumed.rewound(1, 77).recorded, straight.rewound(1, 77).recorded)
    np.testing.assert_array_equal(resumed.finish().kept(), straight.kept())


def counts_posterior():
    m, (z, weights) = np.linspace(-3, 5, 801), np.polynomial.hermite_e.hermegauss(120)
    likelihoods = [stats.poisson.pmf(y, np.exp(m[:, None] + z)) @ weights for y in (0, 3, 5, 2, 9, 4)]
    density = np.prod(likelihoods, axis=0) * np.exp(-0.05 * m**2)
    mean = np.average(m, weights=density)
    return mean, np.average((m - mean) ** 2, weights=density) ** 0.5


def vaccines_posterior():
    marginal = solve(open_target(open_source("vaccines"))).marginal(0)
    return marginal.mean, marginal.sd


# Each file's variable, with its posterior mean and sd. These files must never be written again.
FILES = {
    "1-bugs": ("m", counts_posterior),
    "1-density": ("x", lambda: (0, 1)),
    "1-table": ("vaccine", vaccines_posterior),
    "1-monitor": ("m", lambda: (1, 3**-0.5)),
    "1-thinned": ("x", lambda: (0, 1)),
    "1-wishart": ("W[1,1]", lambda: (3, 14**0.5 * 3 / 7)),
    "1-dirichlet": ("p[3]", lambda: (5 / 16, stats.beta(5, 11).std())),
    "1-interrupted": ("b", lambda: (special.psi(5) - special.psi(15), special.polygamma(1, [5, 15]).sum() ** 0.5)),
    "1-metropolis": ("x", lambda: (0, 300)),
    "1-guessed": ("x", lambda: (1, 0.5)),
    "2-bugs": ("m", counts_posterior),
}


def old(name, another_path=True):
    """Under another seed no sampler gives the stored path, as is so for some later version."""
    work = open_work(Path(__file__).parent / "saved" / f"format-{name}.gibbs")
    return replace(work, settings=replace(work.settings, seed=10**6 + SEED)) if another_path else work


@pytest.mark.parametrize("another_path", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_old_files_open_whole_and_carry_on_to_the_right_posterior(name, another_path):
    work, (variable, posterior) = old(name, another_path), FILES[name]
    assert work.notes == "Für die Übung" and work.view["tab"] == "Plot"
    stored = np.load(Path(__file__).parent / "saved" / f"format-{name}.gibbs")["values"]
    run = run_of(work, draws=40_000)
    assert not run.notes and run.sweeps == work.run.sweeps
    assert run.stored_until in ((run.sweeps,) if another_path else (0, run.sweeps))
    order = [run.target.model.index(name) for name in work.run.variables]
    np.testing.assert_array_equal(run.finish().values[order, :, : stored.shape[2]], stored)
    assert_moments(run.kept()[run.target.model.index(variable), :, stored.shape[2] :], *posterior())


def test_format_1_keeps_its_settings_its_estimates_and_a_playhead_at_the_end():
    for kind, work in WORKS.items():
        assert old(f"1-{kind}", False).settings == work.settings
    work = old("1-metropolis")
    assert work.estimates == ("x > 0",) and work.parameters["sigma_x"] == 300
    assert work.view["playhead"] > 1000 * work.settings.sweeps
    assert old("1-interrupted").view["playhead"] == 133


def test_format_1_gives_up_the_nodes_that_it_did_not_record():
    """A sweep moves m by 0.01, and a new burn-in by about 0.8."""
    work = old("1-monitor")
    state = dict(zip(work.run.nodes, work.run.state, strict=True))
    assert state.keys() == {"m", "gap", "u[1]", "u[2]", "u[3]", "y[2]"}
    np.testing.assert_allclose(state["u[1]"] - state["m"], state["gap"])
    run = run_of(work, draws=101).finish()
    for chain in range(2):
        assert np.abs(run.rewound(chain, work.run.sweeps + 1).recorded - work.run.values[:, chain, -1]).max() < 0.1


def test_a_mixture_keeps_its_labels():
    work = old("1-mixture")
    mu = run_of(work, draws=2000).finish().kept()
    assert (np.sign(mu) == np.sign(work.run.values[:, :, -1:])).all()
    assert_moments(mu.min(axis=0)[:, 40:], -80 / 4.01, 4.01**-0.5)


def test_tuning_is_done_again_and_leaves_the_chains_where_they_were():
    work = old("1-metropolis")
    run = run_of(work, draws=2000).finish()
    np.testing.assert_array_equal(run.rewound(1, work.run.sweeps).recorded, work.run.values[:, 1, -1])
    assert np.abs(np.diff(run.kept()[0, :, 40:])).mean() > 100  # an untuned step is about 1


def slow(**settings):
    """Its chains take some 100 sweeps to forget, and the first starts 10 sd out."""
    work = Work(open_source("bivariate-normal"), {"rho": 0.995}, Settings(**{"burn_in": 0, "seed": SEED, **settings}))
    return replace(work, run=run_of(work).finish().saved())


def elsewhere(work, **changes):
    """As if another sampler had made it."""
    settings = replace(work.settings, seed=work.settings.seed + 1)
    return replace(work, settings=settings, run=replace(work.run, **changes))


def test_what_is_not_known_of_the_state_leaves_no_transient():
    work = slow(draws=1, chains=300, inits={"x": 20, "y": 20})
    work = elsewhere(work, variables=("x",), values=work.run.values[:1], nodes=(), state=work.run.state[:0])
    run = run_of(work, draws=2).finish()
    assert "only some draws hold y" in run.notes[0] and np.isnan(run.values[1, :, :2]).all()
    assert stats.kstest(run.values[0, :, 2], "norm").pvalue > 1e-7


def test_an_impossible_last_state_opens_and_starts_anew():
    work = old("1-interrupted")
    work.run.values[0, 1, -1] = 11
    run = run_of(work)
    assert "last state of chain 2 impossible" in run.notes[0]
    b = run.finish().values[0, 1]
    assert b[133] == 11 and (np.abs(b[134:1000] + 1) < 5).all()


def test_draws_of_a_model_that_was_got_wrong_are_kept_and_the_new_ones_are_right():
    """They have lo > hi, which makes a weight negative."""
    work = old("1-wrong", False)
    run = run_of(work, draws=5000).finish()
    assert "chains 1, 2, 3 and 4 impossible" in run.notes[0]
    np.testing.assert_array_equal(run.saved().values[:, :, :61], work.run.values)
    assert_moments(run.kept()[run.target.model.index("lo"), :, 40:], 4 / 9, stats.beta(4, 5).std())


def test_draws_of_a_model_that_has_no_posterior_still_open():
    """One of its constant weights is negative."""
    work = open_work(Path(__file__).parent / "saved" / "impossible-in-format-1.gibbs")
    run = run_of(work)
    np.testing.assert_array_equal(run.saved().values, work.run.values)
    assert run.kept().shape == (2, 2, 40) and "No weight may be negative" in str(run.failure)


def test_variables_are_matched_by_name_and_none_is_lost():
    work = slow(draws=30)
    values = work.run.values
    work = elsewhere(work, variables=("y", "gone", "x"), values=np.array([values[1], values[0] + 1, values[0]]))
    run = run_of(work, draws=31).finish()
    np.testing.assert_array_equal(run.values[:, :, :31], values)
    assert np.abs(run.values[:, :, 31] - values[:, :, 30]).max() < 1
    again = run.saved()
    assert again.variables == work.run.variables
    np.testing.assert_array_equal(again.values[:, :, :31], work.run.values)
    np.testing.assert_array_equal(again.values[[2, 0], :, 31], run.values[:, :, 31])


@pytest.mark.parametrize("kind", WORKS)
def test_a_run_goes_through_several_samplers(kind, tmp_path):
    def through_a_file(work, run):
        save_work(replace(work, settings=run.settings, run=run.saved()), tmp_path / "w.gibbs")
        return open_work(tmp_path / "w.gibbs")

    first = old(f"1-{kind}")
    first = through_a_file(first, run_of(first))
    straight = run_of(first, draws=900).finish()
    second = through_a_file(first, run_of(first, draws=600).finish())
    run = run_of(second, draws=900).finish()
    assert run.stored_until == first.run.sweeps
    np.testing.assert_array_equal(run.kept(), straight.kept())
    for row in run.kept_rows()[300::99]:
        sweep = int(run.rows.sweeps(np.array(row)))
        walker = run.rewound(1, sweep - 1)
        walker.skip(sweep * run.sampler.updates)
        np.testing.assert_array_equal(walker.recorded, run.values[:, 1, row])
    with pytest.raises(ValueError, match="cannot be replayed"):
        run.rewound(0, run.stored_until - 1)
    np.testing.assert_array_equal(run_of(replace(second, run=run.beginning), draws=900).finish().kept(), run.kept())

    third = run_of(elsewhere(second), draws=700).finish()
    assert third.stored_until == second.run.sweeps
    np.testing.assert_array_equal(third.kept()[:, :, :600], run.kept()[:, :, :600])


def test_another_processor_is_not_trusted_with_a_long_run_but_leaves_it_replayable(monkeypatch):
    monkeypatch.setattr("gibbs_core.run.restore._MOST_RETRACED", 0)
    work = slow(draws=50)
    with monkeypatch.context() as patch:
        patch.setattr("gibbs_core.run.run.fingerprint", lambda *_: "another")
        there = run_of(work)
        work = replace(work, run=there.saved())
    assert (there.stored_until, run_of(work).stored_until) == (50, 0)


def test_undefined_predictions_are_saved_replayed_and_carried_on(tmp_path, monkeypatch):
    monkeypatch.setattr("gibbs_core.run.restore._MOST_RETRACED", 0)
    source = Source("m.bug", "bugs", "model { m ~ dnorm(0, 1); y ~ dnorm(m, 1); new ~ dpois(m) }", attached(y=0))
    work = Work(source, {}, Settings(draws=50, burn_in=0, chains=30, scheme="blocked", seed=SEED))
    save_work(replace(work, run=run_of(work).finish().saved()), tmp_path / "w.gibbs")
    opened = open_work(tmp_path / "w.gibbs")
    assert np.isnan(opened.run.state).any()
    run = run_of(opened, draws=90).finish()
    assert run.stored_until == 0
    np.testing.assert_array_equal(run.kept(), run_of(work, draws=90).finish().kept())
    other = run_of(elsewhere(opened), draws=1000).finish()
    assert other.stored_until == 50 and not other.notes
    assert_moments(other.kept()[other.target.model.index("m"), :, 50:], 0, 0.5**0.5)
    opened.run.values[opened.run.variables.index("m"), 0, 20] = np.nan
    assert run_of(opened).stored_until == 50


def test_a_last_checkpoint_that_the_path_does_not_lead_to_is_not_trusted():
    work = replace(WORKS["density"], settings=Settings(draws=100, burn_in=0, chains=1))
    straight, saved = run_of(work, draws=200).finish(), run_of(work).finish().saved()
    saved.replay.states[-1] *= 0.5
    np.testing.assert_array_equal(run_of(replace(work, run=saved), draws=200).finish().kept(), straight.kept())


@pytest.mark.parametrize("junk", [np.nan, np.inf, -1e300, 1e18, 0, 2.5])
@pytest.mark.parametrize("part", ["replay", "state", "values"])
def test_edited_numbers_never_reach_a_kernel(part, junk, monkeypatch):
    """The range of n decides how much scratch space the draw of k gets."""
    monkeypatch.setattr("gibbs_core.run.restore._MOST_RETRACED", 0)
    text = "model { n ~ dcat(w[]); k ~ dbin(0.5, n); s ~ dunif(0, 9); y ~ dt(mu[k + 1], s, 4) }"
    source = Source("m.bug", "bugs", text, attached(w=[1, 1, 1], mu=[0, 1, 2, 3], y=1))
    work = Work(source, {}, Settings(draws=40, burn_in=0, chains=1))
    saved = run_of(work).finish().saved()
    if part == "replay":
        saved.replay.states[1] = junk
    else:
        getattr(saved, part)[:] = junk
    run = run_of(replace(work, run=saved), draws=60).finish()
    for sweep in range(run.stored_until, 61):
        assert run.rewound(0, sweep).recorded[run.target.model.index("n")] in (1, 2, 3) or junk == 2.5
    assert np.isin(run.kept()[run.target.model.index("n"), :, 40:], (1, 2, 3)).all()


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-400]), "damaged"),
        (lambda path: path.write_text("hello"), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-900] + b"?" + path.read_bytes()[-899:]), "damaged"),
        (
            lambda path: rewritten(path, "work.json", lambda text: json.dumps(json.loads(text) | {"version": 5})),
            "newer",
        ),
        (
            lambda path: rewritten(path, "work.json", lambda text: json.dumps(json.loads(text) | {"settings": 2})),
            "damaged",
        ),
        (
            lambda path: rewritten(
                path, "values.npy", lambda array: array.replace(b"(2, 2, 311), }      ", b"(2, 2, 311000000), }")
            ),
            "damaged",
        ),
        (
            lambda path: rewritten(path, "values.npy", lambda array: array[:-8] + np.float64(1e9).tobytes()),
            "do not fit",
        ),
    ],
)
def test_damaged_and_newer_files(tmp_path, damage, words):
    saved("table", tmp_path / "w.gibbs")
    damage(tmp_path / "w.gibbs")
    with pytest.raises(InputError, match=words):
        run_of(open_work(tmp_path / "w.gibbs"))


def test_the_draws_outlive_damage_to_the_checkpoints(tmp_path):
    work = saved("bugs", tmp_path / "w.gibbs")
    rewritten(tmp_path / "w.gibbs", "replay.npy", lambda array: array[:-8])
    np.testing.assert_array_equal(run_of(open_work(tmp_path / "w.gibbs")).kept(), run_of(work).finish().kept())
