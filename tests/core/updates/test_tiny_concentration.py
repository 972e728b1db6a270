"""A Dirichlet whose concentration is too small to compute with."""

import pytest

import gibbs_gui as gibbs

TOPICS = """model {
for (d in 1:2) { theta[d, 1:2] ~ ddirch(rep(alpha, 2)) }; for (k in 1:2) { phi[k, 1:3] ~ ddirch(rep(eta, 3)) }
for (i in 1:7) { z[i] ~ dcat(theta[doc[i], ]); word[i] ~ dcat(phi[z[i], ]) } }"""
WORDS = {"doc": [1, 1, 1, 2, 2, 2, 2], "word": [1, 1, 2, 3, 3, 2, 1]}


@pytest.mark.parametrize(("alpha", "eta", "name"), [(1e-17, 0.3, "theta"), (0.3, 1e-17, "phi")])
def test_the_error_names_the_concentration(alpha, eta, name):
    with pytest.raises(gibbs.InputError, match=f"concentration 1e-17 of {name} is lost in rounding"):
        gibbs.sample(TOPICS, data=WORDS | {"alpha": alpha, "eta": eta}, draws=100)
