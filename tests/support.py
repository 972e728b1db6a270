"""What the tests share. Statistical tests must pass for any GIBBS_TEST_SEED."""

import os

import numpy as np
from scipy import stats

from gibbs_core.algebra.evaluate import evaluate_all
from gibbs_core.derive.local import Local
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.read.density import read_density
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import open_source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.target import Target

SEED = int(os.environ.get("GIBBS_TEST_SEED", "1"))
ERRORS = 5.5  # standard errors: about one false alarm in ten million
LEAST_ESS = 200
MOST_RHAT = 1.05
# Those that can be written out. Lattices are checked by enumeration.
DENSITIES = [
    name for name, e in gallery().items() if e.file.endswith(".density") and "[1.." not in e.path.read_text("utf-8")
]


def target_of(model, **parameters):
    """From a gallery name, or from the text of a density with '; ' between its lines."""
    read = open_source(model).read() if model in gallery() else read_density(model.replace("; ", "\n"))
    return Target(read, parameters)


def sample(target, sampler=None, **settings):
    chosen = Settings(**{"seed": SEED, "draws": 20_000, "chains": 2, **settings})
    return Run(target, sampler or Sampler.of(target, chosen.scheme), chosen).finish()


def assert_mean(draws, expected, own_error=0.0):
    """The tolerance grows with the draws' own error, so they must have mixed, unless they are all one number."""
    draws = np.asarray(draws, float)
    assert np.isfinite(draws).all(), "some draws are undefined or infinite"
    found = figures_of(draws)
    if np.ptp(draws) > 1e-13 * abs(expected):
        assert found.mcse and min(found.ess_bulk, (found.sd / found.mcse) ** 2) >= LEAST_ESS, ("too few ESS", found)
        assert (found.rhat or 1) <= MOST_RHAT, ("the chains disagree", found)
    error = np.hypot(found.mcse or 0, own_error)
    assert abs(found.mean - expected) <= ERRORS * error + 1e-13 * abs(expected), (found, expected)


def assert_moments(draws, mean, sd):
    assert_mean(draws, mean)
    assert_mean(((draws - mean) / sd) ** 2, 1.0)


SCIPY = {
    "normal": lambda mean, variance: stats.norm(mean, np.sqrt(variance)),
    "log-normal": lambda mean, variance: stats.lognorm(np.sqrt(variance), scale=np.exp(mean)),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "inverse gamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
    "root inverse gamma": lambda shape, scale: stats.gengamma(shape, -2, scale=np.sqrt(scale)),
    "beta": stats.beta,
    "uniform": lambda lower, upper: stats.uniform(lower, upper - lower),
    "poisson": stats.poisson,
    "binomial": stats.binom,
    "negative binomial": stats.nbinom,
}


def ratio_check(target, derived=None):
    """Moving one variable changes its conditional's log density as it changes the joint's (Grosse and Duvenaud).

    A family's density is SciPy's, so this shares no code with what it tests. Returns how many moves were compared.
    """
    survey, compared = target.survey, 0
    for i, nodes in enumerate(derived or target.nodes):
        for state in survey.cloud[:, :10].T:
            c, values = nodes.conditional, Local(target.model.graph, nodes, 0).values(target.state_of(state))
            moved = np.repeat(state[:, None], survey.cloud.shape[1], axis=1)
            moved[i] = x = survey.cloud[i]
            joint = survey.log_density(moved)
            own = c.log_density(values, x)
            assert np.array_equal(np.isfinite(own), np.isfinite(joint)), (c.name, state)
            inside = np.isfinite(joint)
            if c.holds(values):
                shift, scale, *arguments = evaluate_all((c.match.shift, c.match.scale, *c.match.arguments), values)
                w = (x - shift) / scale
                if c.match.family.name == "exponential" and c.truncated:
                    own = -arguments[0] * w
                else:
                    frozen = SCIPY[c.match.family.name](*arguments)
                    own = frozen.logpmf(w) if c.match.family.integer else frozen.logpdf(w)
            if inside.any():
                gaps = own[inside] - joint[inside]
                size = np.abs(own[inside]).max() + np.abs(joint[inside]).max()
                assert np.ptp(gaps) <= 1e-6 + 1e-10 * size, (c.name, state)
                compared += int(inside.sum())
    return compared
