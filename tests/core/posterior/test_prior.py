import numpy as np
import pytest
from scipy import stats

from tests.core.posterior.studying import distance, posterior_of, run_of

MODEL = """model {
  g ~ dgamma(3, 2) T(1, ); t ~ dt(1, 4, 3); k ~ dcat(w[]); vague ~ dnorm(0, 1.0E-8); flat ~ dflat()
  m ~ dnorm(1, 1); a ~ dnorm(m, 1 / 3); b ~ dnorm(flat, 1); n ~ dpois(g); e <- exp(m / 2)
  v[1:2] ~ dmnorm(zero[], P[, ]); s[1:3] ~ ddirch(w[]); c ~ dcat(s[]); box ~ dflat() I(2, 4)
  y ~ dnorm(g + t + k + a + v[1] + n + c + box, 0.1); y2 ~ dnorm(vague, 1); y3 ~ dnorm(b, 1)
}
list(y = 12, y2 = 1, y3 = 0, w = c(1, 2, 5), zero = c(0, 0), P = structure(.Data = c(2, 1, 1, 2), .Dim = c(2, 2)))"""


@pytest.fixture(scope="module")
def run():
    return run_of(MODEL, 500, ("g", "t", "k", "vague", "flat", "m", "a", "b", "n", "e", "v", "s", "c", "box"))


def weighed(x):
    return np.array([1, 2, 5])[x.astype(int) - 1] / 8


@pytest.mark.parametrize(
    ("name", "density"),
    [
        ("g", lambda x: stats.gamma(3, scale=0.5).pdf(x) / stats.gamma(3, scale=0.5).sf(1)),
        ("t", stats.t(3, 1, 0.5).pdf),
        ("k", weighed),
        ("box", stats.uniform(2, 2).pdf),
    ],
)
def test_fixed_arguments_give_a_closed_form(run, name, density):
    assert distance(posterior_of(run, name).curves["prior"], density) < 1e-3


@pytest.mark.parametrize(
    ("name", "density"),
    [
        ("a", stats.norm(1, 2).pdf),
        ("a - m", stats.norm(0, 3**0.5).pdf),
        ("e", stats.lognorm(0.5, scale=np.exp(0.5)).pdf),
        ("v[1]", stats.norm(0, (2 / 3) ** 0.5).pdf),
        ("c", weighed),
    ],
)
def test_others_are_drawn_forward_without_the_data(run, name, density):
    p = posterior_of(run, name)
    assert distance(p.curves["prior"], density) < 0.02
    assert "without its data" in p.notes[-1]


@pytest.mark.parametrize("name", ["flat", "b", "b + m"])
def test_an_improper_prior_is_named(run, name):
    p = posterior_of(run, name)
    assert "prior" not in p.curves
    assert "flat is improper" in p.notes[-1]


def test_a_vague_prior_is_said_to_be_too_flat(run):
    p = posterior_of(run, "vague")
    assert "too flat" in p.notes[-1]
    assert p.prior_span[0] < -20_000 < 20_000 < p.prior_span[1]


def test_a_density_has_only_the_priors_that_it_names():
    assert "prior" not in posterior_of(run_of("gamma-gaussian", 50), "x").curves
    text = (
        "data y = c(1.6, 2.2)\nvar m\nvar a\nvar free\nvar v in (0, inf)\n"
        "density = normal(m, mean = 1, sd = 1) * normal(a, mean = m, var = 3) * exp(-free^2)"
        " * inverse_gamma(v, shape = 3, scale = 2) * prod(normal(y, mean = a + free, var = v))"
    )
    run = run_of(text, 500)
    assert distance(posterior_of(run, "v").curves["prior"], stats.invgamma(3, scale=2).pdf) < 2e-3
    assert distance(posterior_of(run, "a").curves["prior"], stats.norm(1, 2).pdf) < 0.02
    assert "names none for free" in posterior_of(run, "free").notes[-1]
