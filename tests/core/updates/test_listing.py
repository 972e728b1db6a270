from gibbs_core.updates.schemes import updates_of
from tests.bugs_support import bugs


def test_each_array_has_the_updates_that_move_it():
    model = """for (i in 1:3) { y[i] ~ dnorm(a * tanh(b * i) + w[i], 1) }
        a ~ dt(0, 1, 3); b ~ dt(0, 1, 3); w[1:3] ~ ddirch(c(1, 1, 1)); next ~ dnorm(a, 1); rate ~ dgamma(1, 1)
        n ~ dpois(rate)"""
    assert updates_of(bugs(model, y=[1, 2, 3], n=4)) == {
        **{name: ["Slice", "No-U-Turn"] for name in "abw"},
        "rate": ["Conjugate"],
        "next": ["Forward"],
    }
