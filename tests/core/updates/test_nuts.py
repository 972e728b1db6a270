"""The No-U-Turn sampler: alone, with its tuning, and in the verdict."""

from dataclasses import replace

import numpy as np
import pytest

from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.gradient import tuning
from gibbs_core.gradient.coordinates import Coordinates
from gibbs_core.read.models import Source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.summarise.step import replay_step
from gibbs_core.updates.nuts import NoUTurn
from gibbs_core.updates.plan import Plan
from gibbs_core.updates.schemes import plan_for
from gibbs_core.updates.update import Draft
from gibbs_core.work import Work, open_work, save_work
from tests.bugs_support import bugs, from_corpus
from tests.core.diagnose.judging import judged
from tests.core.updates.test_each_alone import EFFECTS, X, assert_invariant, shares
from tests.support import SEED, assert_mean, assert_moments, sample

TESTED_ALONE = ("NoUTurn",)


def ordered(rng, n):
    a = rng.gamma(3, 1, (n, 1))
    b = rng.uniform(a, a + 2)
    return {"a": a, "b": b, "y": rng.normal(a + b * X)}


def walled(rng, n):
    a, b = np.sort(rng.normal(size=(2, n, 1)), axis=0)
    return {"a": a, "b": b, "y": rng.normal(a + b * X, 2)}


def spiked(rng, n):
    a, b = rng.beta(0.3, 0.35, (n, 1)), rng.normal(size=(n, 1))
    return {"a": np.clip(a, 1e-15, 1 - 1e-15), "b": b, "y": rng.normal(a * b * X)}


def walk(rng, n):
    sd = rng.uniform(0.2, 1, (n, 1))
    u = (sd * rng.normal(size=(n, 6))).cumsum(axis=1)
    return {"sd": sd, "u": u, "y": rng.normal(np.tanh(u))}


WALK = "sd ~ dunif(0.2, 1); u[1] ~ dnorm(0, 1 / sd^2); for (t in 2:6) { u[t] ~ dnorm(u[t - 1], 1 / sd^2) }"
CASES = {
    "effects": EFFECTS,
    "moving bounds": ("dnorm(a + b * x[i], 1)", "a ~ dgamma(3, 1); b ~ dunif(a, a + 2)", ordered),
    "wall": ("dnorm(a + b * x[i], 0.25)", "a ~ dnorm(0, 1); b ~ dnorm(0, 1); one ~ dbern(step(b - a))", walled),
    "spike": ("dnorm(a * b * x[i], 1)", "a ~ dbeta(0.3, 0.35); b ~ dnorm(0, 1)", spiked),
    "recursion": ("dnorm(tanh(u[i]), 1)", WALK, walk),
    "shares": ("dcat(p[])", "p[1:3] ~ ddirch(c(0.5, 1, 2))", shares),
}


def alone(likelihood, priors, simulate):
    """With the metric, step and centring that it tunes to one set of data, on 10,000 others."""
    target = bugs(f"for (i in 1:6) {{ y[i] ~ {likelihood}; seen[i] ~ dnorm(y[i], 1) }}; {priors}", seen=X, x=X, one=1)
    graph, block = target.model.graph, [nodes for nodes in target.collapsed if nodes.owner.statement.name != "y"]
    update = replace(NoUTurn.over(Draft(target, block, graph.forward), block), costs=(1e12, 0))
    sampler = Sampler.of(target, Plan((update,)))
    walker, key = Walker(sampler, target, sampler.program.constants.bind({})), key_of(SEED, 0)
    drawn = simulate(np.random.default_rng(SEED), 10_000)
    addresses = np.concatenate([graph.cells.arrays[name].addresses for name in drawn])
    before, state = np.hstack(list(drawn.values())).astype(float), target.start({}, SEED, 0).copy()
    walker.place(key, state)
    walker.skip(TUNING_SWEEPS)
    after, tuned = np.empty_like(before), walker.tuning.copy()
    for replicate, point in enumerate(before):
        state[addresses], sweep = point, TUNING_SWEEPS + 8 * replicate
        walker.place(key, state, sweep, tuned)
        walker.skip(sweep + 4)
        after[replicate] = walker.state[addresses]
    assert np.array_equal(walker.tuning, tuned)
    return before.T, after.T


@pytest.mark.parametrize("name", CASES)
def test_it_leaves_exact_draws_exact(name):
    assert_invariant(*alone(*CASES[name]))


@pytest.mark.parametrize("name", ["effects", "moving bounds"])
def test_a_lost_jacobian_is_caught(name, monkeypatch):
    mapped = Coordinates._mapped
    monkeypatch.setattr(Coordinates, "_mapped", lambda *arguments: mapped(*arguments[:-1], 0 * arguments[-1]))
    with pytest.raises(AssertionError):
        assert_invariant(*alone(*CASES[name]))


def tuned_values(run):
    """Each chain's, where the sampler has no other tuning before them."""
    (update,) = (u for u in run.sampler.program.plan.updates if isinstance(u, NoUTurn))
    count = KernelWriter(run.target.model.graph, run.sampler.program.recorded)
    update.period(count)
    return [walker.tuning[: count.tuned] for walker in run.walkers]


RIDGE = "a ~ dt(0, 1, 1e4); b ~ dt(0, 1, 1e4); c ~ dlnorm(0, 1); y ~ dt(a + b + log(c), 1e6, 1e4)"


@pytest.mark.parametrize("inits", [{}, {"a": 300.0, "b": -40.0, "c": 1e-30}])
def test_it_learns_a_narrow_ridge_from_any_start(inits):
    kept = sample(bugs(RIDGE, y=3), scheme="blocked", draws=2000, inits=inits).kept()
    assert_moments(kept[0], 1, (2 / 3) ** 0.5)


def test_weak_effects_leave_their_spread_free():
    """With data that say nothing, the spread keeps its prior, all the way down the funnel."""
    model = "sd ~ dlnorm(0, 0.25); for (j in 1:20) { u[j] ~ dt(0, 1 / sd^2, 30); y[j] ~ dnorm(tanh(u[j]), 1e-8) }"
    target = bugs(model, y=np.zeros(20))
    run = sample(target, scheme="blocked", draws=2000)
    assert_moments(np.log(run.kept()[target.model.names.index("sd")]), 0, 2)


def test_it_gives_way_where_the_own_updates_do_better():
    """A staircase has no gradient to follow."""
    model = "for (j in 1:8) { u[j] ~ dunif(0, 100); y[j] ~ dnorm(round(u[j]), 25) }"
    run = sample(bugs(model, y=np.full(8, 50)), scheme="blocked", draws=1000)
    assert not any(values[tuning.IN_USE] for values in tuned_values(run))
    assert_moments(run.kept()[0], 50, 12**-0.5)


def test_own_updates_reach_a_spike_that_it_cannot():
    model = "a ~ dgamma(0.002, 1); b ~ dt(0, 1, 5); y ~ dt(a * b, 1e-6, 5)"
    kept = sample(bugs(model, y=0), scheme="blocked", draws=20_000).kept()
    assert_mean(1.0 * (kept[0] < 1e-290), 1e-290**0.002 * 1.001155)


@pytest.mark.parametrize("name", ["linear_regression", "poisson_ragged", "variable_selection"])
def test_it_is_not_tried_on_a_latent_gaussian_model(name):
    assert not any(type(update) is NoUTurn for update in plan_for("blocked", from_corpus(name)).updates)


def test_its_step_explains_itself():
    run = sample(bugs(RIDGE, y=3), scheme="blocked", draws=10)
    early, late = (replay_step(run, sweep * run.sampler.updates, (0, 1)).view for sweep in (1, 901))
    assert early.method == late.method == "No-U-Turn sampler: a, b and c"
    assert "own updates" in early.numbers[0]
    assert "follow the gradient" in late.numbers[0]


def test_divergences_reach_the_verdict_and_are_saved(tmp_path):
    target = bugs(RIDGE, y=3)
    settings, sampler = Settings(draws=1000, burn_in=600, seed=SEED, scheme="blocked"), Sampler.of(target, "blocked")
    assert "diverged" not in judged(Run(target, sampler, settings).finish()).verdict.text
    run = Run(target, sampler, settings).finish(until=TUNING_SWEEPS)
    for values in tuned_values(run):
        values[tuning._STEP], values[tuning.PERIOD] = 12, 64
    found = judged(run.finish()).verdict
    assert found.ok is False
    assert f"A gradient step diverged in {run.divergences[0]:,} of the 4,400 sweeps" in found.text
    assert run.divergences[0] > 3000
    save_work(Work(Source("m.bug", "bugs", RIDGE), {}, settings, run=run.saved()), tmp_path / "work.gibbs")
    again = Run(target, sampler, settings, saved=open_work(tmp_path / "work.gibbs").run)
    assert np.array_equal(again.divergences, run.divergences)
