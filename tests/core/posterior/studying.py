import numpy as np

from gibbs_core.export.draws import Draws
from gibbs_core.posterior.rao_blackwell import Glimpse
from gibbs_core.posterior.study import Question, Study
from gibbs_core.read.models import Source, open_source
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.run.walker import Sampler
from gibbs_core.target.opening import open_target
from tests.support import SEED


def run_of(model, draws=4000, monitor=(), **settings):
    """A gallery name, or a model's text."""
    kind = "bugs" if model.startswith("model") else "density"
    target = open_target(Source("m", kind, model) if " " in model else open_source(model), {}, monitor)
    settings = Settings(draws, **{"burn_in": 200, "chains": 2, "seed": SEED, "monitor": monitor} | settings)
    return Run(target, Sampler.of(target, settings.scheme), settings).finish()


def posterior_of(run, name, sweep=None, full=True, study=None, **question):
    draws = Draws.of(run, sweep)
    glimpse = Glimpse.of(draws.sweep * run.sampler.updates, True, run)
    return (study or Study()).posterior(draws, glimpse, None, Question(name, **question), full)


def distance(curve, density):
    """The total variation distance, over the curve's range."""
    x, heights = curve.T
    return np.abs(heights - density(x)).sum() * (x[1] - x[0]) / 2
