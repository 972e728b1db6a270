"""A Wishart precision moves with its effects. Weighted draws from its prior give the answers."""

from unittest.mock import patch

import numpy as np
import pytest
from scipy import special, stats

from gibbs_core.compile.protocol import TUNING_SWEEPS
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.run.walker import Sampler, Walker, key_of
from gibbs_core.summarise.step import replay_step
from gibbs_core.updates import wishart_block
from gibbs_core.updates.plan import Plan
from gibbs_core.updates.schemes import plan_for
from gibbs_core.updates.wishart_block import WishartBlock
from tests.bugs_support import bugs, posterior
from tests.support import ERRORS, SEED, sample

TESTED_ALONE = ("WishartBlock",)
Y = np.array([[1.2, 0.9, -0.3], [-2.0, -1.1, 0.4], [0.3, 0.8, 1.9], [2.2, 1.0, -1.5]] * 3) * 0.7
PRIOR = "P ~ dwish(R, d + 2); for (j in 1:n) { u[j, 1:d] ~ dmnorm(rep(0, d), P); for (k in 1:d) { y[j, k] ~ %s } }"


def model(likelihood, y, scale=2.0):
    (n, d), text = y.shape, PRIOR % likelihood
    return bugs(text, R=scale * np.eye(d), y=y, n=n, d=d)


def check_alone(side):
    target, y = model("dnorm(u[j, k], 1)", Y[:, :side]), Y[:, :side]
    updates = plan_for("blocked", target).updates
    assert isinstance(updates[-1], WishartBlock)
    orders = None, np.array([[len(updates) - 1, 0, 1]])  # it is tuned among the others
    samplers = [Sampler.of(target, Plan(updates, order=order)) for order in orders]
    tuned, walker = (Walker(sampler, target, sampler.program.constants.bind({})) for sampler in samplers)
    tuned.place(key_of(SEED, 0), target.start({}, SEED, 0))
    tuned.skip(TUNING_SWEEPS * samplers[0].updates)
    walker.place(key_of(SEED, 0), tuned.state, TUNING_SWEEPS, tuned.tuning)
    walker.advance(TUNING_SWEEPS + 20_000, out := np.empty((len(target.model.names), 20_000)), 0, TUNING_SWEEPS + 1, 1)
    draws = dict(zip(target.model.names, out, strict=True))
    prior = stats.wishart(side + 2, np.eye(side) / 2).rvs(100_000, random_state=0)
    covariance = np.linalg.inv(prior) + np.eye(side)
    squares = np.einsum("nij,ij->n", np.linalg.inv(covariance), y.T @ y)
    weights = special.softmax(-(squares + len(y) * np.linalg.slogdet(covariance)[1]) / 2)
    for i, j in zip(*np.tril_indices(side), strict=True):
        x = draws[f"P[{i + 1},{j + 1}]"]
        worth = figures_of(x[None]).ess_bulk or 0
        assert worth > 300
        assert abs(x.mean() - weights @ prior[:, i, j]) < ERRORS * x.std() / worth**0.5


@pytest.mark.parametrize("side", [2, 3])
def test_alone_it_draws_from_the_marginal_of_the_precision(side):
    check_alone(side)


def test_a_missing_factor_is_caught():
    height = wishart_block.write_height
    without_log_determinant = patch.object(
        wishart_block, "write_height", lambda kernel, at, forward: height(kernel, np.delete(at, 4), forward)
    )
    with without_log_determinant, pytest.raises(AssertionError):
        check_alone(2)


def test_weak_binary_data_leave_it_mixing_well_and_agreeing_with_the_textbook_sampler():
    target = model("dbin(ilogit(u[j, k]), 2)", np.random.default_rng(0).binomial(2, 0.5, (30, 2)), 0.5)
    default, textbook = (posterior(target, scheme, draws=5_000)["P[1,1]"] for scheme in ("blocked", "systematic"))
    own, other = figures_of(default).ess_bulk, figures_of(textbook).ess_bulk
    assert own > 3 * other
    assert abs(default.mean() - textbook.mean()) < ERRORS * default.std() * (1 / own + 1 / other) ** 0.5


def test_its_step_is_replayed_and_explained():
    run = sample(model("dnorm(u[j, k], 1)", Y[:, :2]), scheme="blocked", draws=100, burn_in=TUNING_SWEEPS, chains=1)
    step = replay_step(run, run.sweeps * run.sampler.updates, (0, 1))
    assert (step.after == run.kept()[:, 0, -1]).all()
    assert step.view.method == "Moved together: these 28"
    assert "proposed for P[1,1]" in str(step.view.numbers)
