"""Where the sums are dear, most sweeps take independence steps, for which no slopes are worked out."""

from gibbs_core.run.walker import Sampler
from gibbs_core.summarise.step import replay_step
from gibbs_core.updates import collapsed
from gibbs_core.updates.plan import Plan
from tests.core.updates import test_collapsed
from tests.core.updates.test_forward_backward import CASES, target_of
from tests.support import sample


def test_independence_steps_keep_the_posterior(monkeypatch):
    monkeypatch.setattr(collapsed, "_DEAR", 0)
    joint = next(iter(CASES))
    test_collapsed.test_finite_nodes_and_their_parent_move_together(joint)
    target = target_of(joint)
    sampler = Sampler.of(target, Plan(tuple(test_collapsed.collapsed(target))))
    run = sample(target, sampler, scheme="blocked", draws=1000, chains=1)
    words = [str(replay_step(run, sweep, (0, 1)).view.numbers) for sweep in range(901, 909)]
    assert sum("t distribution" in each for each in words) == 7
    assert sum("follow the gradient" in each for each in words) == 1
