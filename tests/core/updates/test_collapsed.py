"""Discrete nodes are summed out while their parents move. Each model has one parameter, to integrate over."""

from unittest.mock import patch

import numpy as np
import pytest
from scipy import special, stats

from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.summarise.step import replay_step
from gibbs_core.updates.collapsed import Collapsed
from gibbs_core.updates.plan import Plan
from gibbs_core.updates.schemes import plan_for
from tests.bugs_support import bugs, from_corpus
from tests.core.updates.test_forward_backward import CASES, exact, target_of
from tests.support import ERRORS, SEED, sample

TESTED_ALONE = ("Collapsed",)
DRAWS = 20_000
MIXTURE = "q ~ dunif(0.2, 0.9); for (i in 1:n) { N[i] ~ %s; for (j in 1:2) { y[i, j] ~ dbin(q, N[i]) } }"
COUNTS = {
    "dpois(m[i])": lambda mean, q: stats.poisson(mean),
    "dnegbin(3 * q / (3 * q + m[i]), 3 * q)": lambda mean, q: stats.nbinom(3 * q, 3 * q / (3 * q + mean)),
}


@patch("gibbs_core.updates.collapsed._WORTH_TRYING", np.inf)
def collapsed(target):
    return [update for update in plan_for("blocked", target).updates if isinstance(update, Collapsed)]


def alone(target):
    """Its draws by name, with no other update."""
    sampler = Sampler.of(target, Plan(tuple(collapsed(target))))
    walker = Walker(sampler, target, sampler.program.constants.bind({}))
    walker.place(key_of(SEED, 0), target.start({}, SEED, 0))
    out = np.empty((len(sampler.program.recorded), DRAWS))
    walker.advance(TUNING_SWEEPS + DRAWS, out, 0, TUNING_SWEEPS + 1, 1)
    return dict(zip(target.model.names, out, strict=True))


def assert_mean(draws, mean):
    """By batch means, whose spread must show that it moves."""
    batches = draws.reshape(100, -1).mean(axis=1)
    assert abs(batches.mean() - mean) <= ERRORS * batches.std(ddof=1) / 10 + 1e-3 * (draws.var() < 1e-3)
    assert batches.var() <= draws.var() / 8 + 1e-12


@pytest.mark.parametrize("joint", CASES, ids=lambda joint: joint.__name__)
def test_finite_nodes_and_their_parent_move_together(joint):
    draws = alone(target_of(joint))
    q, z = draws.pop("q"), np.array(list(draws.values()))
    points, weights = special.roots_legendre(6)
    points = 0.3 * (points + 1)
    states, logs = zip(*(exact(joint, len(z), point) for point in points), strict=True)
    chances = special.softmax(np.array(logs) + np.log(weights)[:, None])
    assert_mean(q, chances.sum(axis=1) @ points)
    for node, own in zip(z, states[0].T, strict=True):
        assert_mean(node * q, points @ chances @ own)
    with pytest.raises(AssertionError):
        assert_mean(q, 1.1 * chances.sum(axis=1) @ points)


@pytest.mark.parametrize(
    ("means", "seen"),
    [
        ([2, 2, 5, 9], [[0, 1], [1, 0], [3, 1], [0, 0]]),
        ([3, 3, 60], [[2, np.nan], [np.nan, 1], [30, 22]]),
        ([3000, 4], [[1010, 980], [0, 1]]),
    ],
    ids=["few", "missing", "thousands"],
)
@pytest.mark.parametrize("law", COUNTS, ids=["Poisson", "negative binomial"])
def test_a_count_has_no_cut(law, means, seen):
    draws = alone(bugs(MIXTURE % law, n=len(means), m=means, y=seen))
    q, counts = np.linspace(0.2, 0.9, 351)[:, None], np.arange(2 * max(means) + 300)
    logs = [
        COUNTS[law](mean, q).logpmf(counts) + sum(stats.binom.logpmf(y, counts, q) for y in own if y == y)
        for mean, own in zip(means, seen, strict=True)
    ]
    ends = np.log([0.5, *np.ones(349), 0.5])
    chances = special.softmax(ends + sum(special.logsumexp(own, axis=1) for own in logs))
    assert_mean(draws["q"], chances @ q[:, 0])
    assert_mean((draws["q"] - chances @ q[:, 0]) ** 2, chances @ (q[:, 0] - chances @ q[:, 0]) ** 2)
    for i, own in enumerate(logs, 1):
        shares = chances @ special.softmax(own, axis=1)
        assert_mean(draws[f"N[{i}]"], shares @ counts)
        assert_mean((draws[f"N[{i}]"] - shares @ counts) ** 2, shares @ (counts - shares @ counts) ** 2)


@pytest.mark.parametrize(
    "rest",
    [
        "N ~ dpois(5) T(, 90); y ~ dbin(q, N)",
        "N ~ dpois(5); y ~ dbin(q, N + 1)",
        "N ~ dpois(5); y ~ dbin(q / (1 + N), N)",
        "N ~ dpois(5); y ~ dbin(q, N) T(1, )",
        "N ~ dpois(5); y ~ dbin(q, N); w ~ dnorm(N, 1)",
        "N ~ dpois(5); M ~ dbin(q, N); y ~ dpois(M)",
    ],
)
def test_a_count_with_another_conditional_is_not_summed(rest):
    assert not collapsed(bugs(f"q ~ dunif(0, 1); {rest}", y=2, w=3))


@pytest.mark.parametrize(("name", "parents"), [("cjs_state_space", ("phi", "p")), ("n_mixture", ("a0", "a1", "p"))])
def test_the_path_is_the_same_whether_or_not_the_summed_nodes_are_recorded(name, parents):
    whole, few = (sample(from_corpus(name, monitor), scheme="blocked", chains=1) for monitor in ((), parents))
    rows = [whole.target.model.names.index(name) for name in few.target.model.names]
    assert np.array_equal(whole.kept()[rows], few.kept())
    assert np.array_equal(*(run.rewound(0, 777).state[run.target.model.graph.unknowns] for run in (whole, few)))


@pytest.mark.parametrize("law", ["dpois(m)", "dnegbin(r / (r + m), r)"])
@pytest.mark.parametrize(("scale", "sites"), [(1, 150), (40, 10)])
def test_the_gradient_of_a_sum_over_counts_lets_the_move_take_long_steps(law, scale, sites):
    rng = np.random.default_rng(SEED)
    seen = rng.binomial(rng.poisson(scale * rng.gamma(2, 3, (sites, 1))), 0.15, (sites, 2))
    priors = "m ~ dlnorm(3, 0.1); r ~ dlnorm(1, 1); q ~ dbeta(150, 850)"
    assert_long_steps(
        bugs(f"{priors}; for (i in 1:{sites}) {{ N[i] ~ {law}; for (j in 1:2) {{ y[i, j] ~ dbin(q, N[i]) }} }}", y=seen)
    )


@pytest.mark.parametrize("name", ["cjs_state_space", "hidden_markov", "zero_inflated_poisson"])
def test_the_gradient_of_a_finite_sum_lets_the_move_take_long_steps(name):
    assert_long_steps(from_corpus(name))


def assert_long_steps(target):
    """A wrong gradient leaves the draws right, but tuning then has to shorten the steps."""
    sampler = Sampler.of(target, Plan(tuple(collapsed(target))))
    walker = Walker(sampler, target, sampler.program.constants.bind({}))
    walker.place(key_of(SEED, 0), target.start({}, SEED, 0))
    assert 1 < np.abs(walker.trace(TUNING_SWEEPS + 100, (0, 0))[TUNING_SWEEPS:, 1]).mean() < 10


def test_the_step_says_what_is_summed_out():
    run = sample(from_corpus("cjs_state_space"), scheme="blocked", chains=1)
    plan = run.sampler.program.plan
    number = next(first for k, _, _, first in plan.stages if isinstance(plan.updates[k], Collapsed))
    step = replay_step(run, 600 * plan.steps + number + 1, (0, 1))
    assert step.view.method == "Collapsed: z is summed out while these 2 move, then drawn back"
    assert set(step.arrays) == {"phi", "p", "z"}
    assert (step.before != step.after).sum() > 2
