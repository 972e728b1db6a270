from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gibbs_core.run.walker import Sampler
from gibbs_core.updates.plan import Plan, Update, all_at_once
from tests.support import sample, target_of

SIZES = np.concatenate(
    [np.geomspace(1e-320, 1e300, 700), np.linspace(0, 720, 700), np.linspace(0.5, 2, 300), [np.inf, np.nan]]
)
X = np.concatenate([SIZES, -SIZES])
EXPECTED = {
    "wide_exp(x)": np.exp,
    "wide_log(x)": np.log,
    "wide_ilogit(x)": expit,
    "wide_log_add(0.0, x)": lambda x: np.logaddexp(0, x),
}


@dataclass(frozen=True)
class Tabulate(Update):
    def moves(self):
        return all_at_once(range(len(EXPECTED)))

    def write(self, w, kernel):
        w.line(f"x = p[{w.array(lambda _: X)} + sweep - 1]")
        for i, call in enumerate(EXPECTED):
            w.line(f"s[{i}] = {call}")


def test_the_vectorisable_functions_match_the_c_librarys():
    target = target_of("var a; var b; var c; var d; log_density = -a^2 - b^2 - c^2 - d^2")
    found = sample(target, Sampler.of(target, Plan((Tabulate(),))), draws=len(X), burn_in=0, chains=1).kept()[:, 0]
    with np.errstate(all="ignore"):
        for values, function in zip(found, EXPECTED.values(), strict=True):
            np.testing.assert_allclose(values, function(X), rtol=2e-15, atol=1e-306)
