"""A lattice's mean is judged too, although its sites are not recorded."""

import numpy as np
import pytest

from gibbs_gui import sample

ISING = """param h = 0 in [0, 1]
var s[1..65, 1..65] in {-1, 1}
let bond = s[1, 1]*s[1, 2]
log_density = 0.6*sum(s[i, j]*s[i + 1, j] + s[j, i]*s[j, i + 1] for i in 1..64, j in 1..65) + h*sum(s)"""


@pytest.mark.parametrize(("field", "ok"), [(0.002, False), (0.1, True)])
def test_chains_in_opposite_phases_do_not_pass(field, ok):
    """Even the weak field makes one phase e¹⁶ times as likely as the other, so the true mean is above 0.9."""
    fit = sample(ISING, parameters={"h": field}, seed=1)
    assert (fit.verdict.ok, bool(fit.mean("s").mean() > 0.9)) == (ok, ok)
    assert ("site by site" in fit.verdict.text) != ok


def test_a_blank_page_is_restored_as_white():
    fit = sample("denoising", data={"image": np.ones((12, 12))}, draws=20, burn_in=20)
    assert fit.mean("x").mean() > 0.9
