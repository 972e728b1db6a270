"""A mode with two labels swapped, which matters only if the model does not treat them alike."""

import numpy as np
import pytest

from tests.bugs_support import bugs
from tests.core.diagnose.judging import verdict

MIXTURE = """for (i in 1:20) { z[i] ~ dcat(w[]); y[i] ~ dnorm(mu[z[i]], 1) }
for (k in 1:2) { mu[k] ~ dnorm(m[k], 0.1) }; w[1:2] ~ ddirch(c(1, 1)); gap <- abs(mu[1] - mu[2])"""
TOPICS = """for (d in 1:6) { theta[d, 1:2] ~ ddirch(alpha) }; for (k in 1:2) { phi[k, 1:4] ~ ddirch(rep(0.5, 4)) }
for (i in 1:240) { z[i] ~ dcat(theta[doc[i], ]); word[i] ~ dcat(phi[z[i], ]) }"""
SIDE = np.arange(20) % 2


def mixture(m, monitor=("mu",), apart=8):
    start = {"mu[1]": -4, "mu[2]": 4} | {f"z[{i + 1}]": 1 + k for i, k in enumerate(SIDE)}
    y = apart * (SIDE - 0.5) + np.linspace(-1, 1, 20)
    return verdict(bugs(MIXTURE, monitor, y=y, m=m), scheme="systematic", inits=start)


@pytest.mark.parametrize("m", [[-0.2, 0.2], [4, -4]], ids=["about as good", "far better"])
def test_a_missed_numbering_of_a_mixture_is_found(m):
    found = mixture(m)
    assert found.ok is False
    assert "swapping labels 1 and 2 of z" in found.text


@pytest.mark.parametrize(
    "case",
    [{"m": [0, 0]}, {"m": [-6, 6]}, {"m": [-0.2, 0.2], "monitor": ("gap",)}],
    ids=["symmetric", "identified", "no label is reported"],
)
def test_a_numbering_that_does_not_matter_is_let_be(case):
    assert mixture(**case).ok


def test_a_numbering_that_the_chains_visit_is_not_missed():
    assert "swapping" not in mixture([-0.2, 0.2], apart=0).text


@pytest.mark.parametrize(("alpha", "ok"), [([0.4, 0.5], False), ([0.5, 0.5], True)])
def test_topics_with_unequal_priors(alpha, ok):
    doc = np.arange(240) // 40
    start = {f"z[{i + 1}]": 1 + d % 2 for i, d in enumerate(doc)}
    model = bugs(TOPICS, ("theta",), alpha=alpha, doc=doc + 1, word=1 + doc % 2 * 2 + np.arange(240) % 2)
    found = verdict(model, inits=start)
    assert (found.ok, "swapping labels" in found.text) == (ok, not ok), found.text
