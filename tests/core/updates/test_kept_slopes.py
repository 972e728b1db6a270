"""With much data, the slopes of the likelihood are kept from one sweep to the next, while the prior's are not."""

import numpy as np
from scipy.special import expit

from gibbs_core.run.walker import key_of
from gibbs_core.updates.laplace import Laplace
from tests.bugs_support import bugs
from tests.support import assert_moments, sample

SIZE, HITS = 40, np.array([4, 17, 29])
MODEL = (
    "for (i in 1:120) { y[i] ~ dbern(ilogit(u[g[i]])) }; for (j in 1:3) { u[j] ~ dnorm(0, sd^-2) }; sd ~ dunif(0.3, 2)"
)


def test_the_posterior_is_right_and_no_draw_depends_on_what_was_kept():
    target = bugs(MODEL, g=np.arange(3).repeat(SIZE) + 1, y=1 * (np.arange(SIZE) < HITS[:, None]).ravel())
    run = sample(target, scheme="blocked", draws=5000)
    [update] = [update for update in run.sampler.program.plan.updates if isinstance(update, Laplace)]
    assert 0 < len(update._closed(target.model.graph)) < len(update.block.reaches)

    u, sd = np.linspace(-7, 7, 700)[:, None], np.linspace(0.3, 2, 801)[1::2]
    joints = [expit(u) ** k * expit(-u) ** (SIZE - k) * np.exp(-0.5 * (u / sd) ** 2) / sd for k in HITS]
    weights = joints[0] * joints[1].sum(axis=0) * joints[2].sum(axis=0)
    for name, x in (("u[1]", u + 0 * sd), ("sd", sd + 0 * u)):
        mean = np.average(x, weights=weights)
        spread = np.average((x - mean) ** 2, weights=weights) ** 0.5
        assert_moments(run.kept()[target.model.index(name)], mean, spread)

    whole, singly, steps = run.walker(), run.walker(), run.sampler.updates
    for walker in (whole, singly):
        walker.place(key_of(0, 0), target.start({}, 0, 0))
    whole.skip(700 * steps)
    for sweep in range(1, 701):
        singly.skip(sweep * steps)
    assert (whole.state == singly.state).all()
