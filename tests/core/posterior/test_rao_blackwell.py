import numpy as np
import pytest
from scipy import special, stats

from gibbs_core.posterior.conditionals import Conditionals
from gibbs_core.posterior.study import Study
from tests.core.posterior.studying import distance, posterior_of, run_of


def gamma_gaussian_x(x):
    def unscaled(x):
        return x**2 * np.exp(-4 * x + 1 / (x + 1)) / np.sqrt(x + 1)

    grid = np.linspace(0, 20, 20_001)
    return unscaled(x) / np.trapezoid(unscaled(grid), grid)


def pump(k, run):
    """The rates integrate out, which leaves a grid over log alpha and log beta."""
    values = run.target.model.graph.cells
    y, t = (values.value[values.arrays[name].addresses] for name in "yt")
    a, b = (np.exp(logs).ravel()[:, None] for logs in np.meshgrid(np.linspace(-3, 2, 50), np.linspace(-5, 3, 60)))
    logs = (special.gammaln(a + y) - special.gammaln(a) + a * np.log(b) - (a + y) * np.log(b + t)).sum(axis=1)
    weights = special.softmax(logs + (np.log(a) - a + 0.1 * np.log(b) - b)[:, 0])
    return lambda x: weights @ stats.gamma.pdf(x, a + y[k], scale=1 / (b + t[k]))


@pytest.mark.parametrize(
    ("scheme", "thin"), [("systematic", 1), ("systematic", 7), ("random", 1), ("overrelaxed", 1), ("metropolis", 5)]
)
def test_gamma_gaussian_under_each_scheme(scheme, thin):
    p = posterior_of(run_of("gamma-gaussian", 10_000, scheme=scheme, thin=thin), "x")
    assert distance(p.curves["mean"], gamma_gaussian_x) < 0.012
    assert distance(p.curves["mean"], stats.gamma(3, scale=1 / 4).pdf) > 0.05  # the conditional at y = 0


@pytest.mark.parametrize(("name", "density"), [("x", stats.betabinom(16, 2, 4).pmf), ("y", stats.beta(2, 4).pdf)])
def test_beta_binomial(name, density):
    p = posterior_of(run_of("beta-binomial", thin=10), name)
    assert distance(p.curves["mean"], density) < 0.035
    assert distance(p.curves["conditional"], density) > 0.1


@pytest.mark.parametrize("monitor", [(), ("theta[7]",)])
@pytest.mark.parametrize("scheme", ["systematic", "blocked"])
def test_an_element_of_the_pumps_whatever_is_recorded(scheme, monitor):
    run = run_of("pumps", scheme=scheme, thin=3, monitor=monitor)
    p = posterior_of(run, "theta[7]")
    assert distance(p.curves["mean"], pump(6, run)) < 0.02 < 0.1 < distance(p.curves["mean"], pump(4, run))
    assert any("replayed" in note for note in p.notes) == bool(monitor)


def test_a_replay_gives_the_conditionals_of_the_run_itself_in_any_order():
    whole, part, study = run_of("pumps", 60, thin=3), run_of("pumps", 60, ("theta",), thin=3), Study()
    for sweep in (230, 380, 290):
        one, other = (
            posterior_of(run, "theta[3]", sweep, study=own, window=(0.0, 0.4))
            for run, own in ((whole, None), (part, study))
        )
        assert one.averaged == other.averaged == 2 * (sweep - 200) // 3
        for name in ("mean", "conditional"):
            assert other.curves[name] == pytest.approx(one.curves[name])


def test_the_mean_of_two_conditionals_is_of_those_at_the_two_kept_states():
    run = run_of("gamma-gaussian", 2, chains=1, thin=4)
    p, rates = posterior_of(run, "x"), 4 + run.kept()[1, 0] ** 2
    assert distance(p.curves["mean"], lambda x: stats.gamma.pdf(x, 3, scale=1 / rates[:, None]).mean(axis=0)) < 2e-3
    assert distance(p.earlier[0], stats.gamma(3, scale=1 / rates[0]).pdf) < 2e-3
    assert distance(p.curves["conditional"], stats.gamma(3, scale=1 / rates[1]).pdf) < 2e-3


FAMILIES = """model {
  m ~ dnorm(0, 1); far ~ dnorm(m, 1) T(9, ); l ~ dlnorm(m, 4); s ~ dunif(0, 3); r ~ dgamma(2, 1) T(, 2)
  e ~ dunif(0, 2); n ~ dpois(6); b ~ dbeta(2, 2); g ~ dnegbin(b, 3); t ~ dt(m, 2, 4); w ~ dweib(2, r)
  c ~ dbin(b, 9); u ~ dunif(-1, r); k ~ dcat(q[]); z ~ dbern(b); seen ~ dbin(0.4, n); count ~ dpois(e)
  for (j in 1:12) { a[j] ~ dnorm(m, 1 / s^2); x[j] ~ dnorm(a[k] + z, r) }
  total ~ dnorm(sum(a[]), 1)
}
list(seen = 3, count = 0, total = 2, q = c(1, 2, 3), x = c(1, 2, 0, 1, 3, 1, 2, 0, 1, 1, 2, 0))"""


@pytest.fixture(scope="module")
def families():
    return run_of(FAMILIES, 3, chains=1)


@pytest.mark.parametrize("name", [*"mlsrenbgtwcukz", "far", "a[2]", "a[9]"])
def test_the_masses_are_those_of_the_factors(families, name):
    target, kept = families.target, families.kept()[:, 0]
    local = target.local(target.model.recorded[target.model.index(name)])
    conditionals, states = Conditionals(target, local), []
    for sweep in (201, 202, 203):
        states.append(families.rewound(0, sweep).state.copy())
    rows = conditionals.rows(np.transpose(states)[conditionals.unknowns])
    for row, state, own in zip(rows, states, kept[target.model.index(name)], strict=True):
        low, high = conditionals.span(row[None], own)
        edges = np.arange(low, high + 2) - 0.5 if conditionals.integer else np.linspace(low, high, 2001)
        masses, x = conditionals.masses(row[None], edges)[0], (edges[1:] + edges[:-1]) / 2
        assert 0.9 < masses.sum() < 1 + 1e-9
        assert np.abs(masses / masses.sum() - special.softmax(local.log_density(state, x))).sum() < 0.01


def test_a_share_of_a_dirichlet_is_a_beta():
    text = "model { p[1:3] ~ ddirch(a[]); y[1:3] ~ dmulti(p[], 9) } list(a = c(1, 2, 3), y = c(5, 0, 4))"
    p = posterior_of(run_of(text, 50), "p[2]")
    assert distance(p.curves["mean"], stats.beta(2, 13).pdf) < 1e-3
    assert distance(p.curves["prior"], stats.beta(2, 4).pdf) < 1e-3


def test_a_table_has_the_mean_of_its_conditional_probabilities():
    run = run_of("vaccines")
    name = run.target.model.names[0]
    p = posterior_of(run, name)
    assert p.curves["mean"][:, 1].sum() == pytest.approx(1)
    assert p.curves["mean"][:, 1] == pytest.approx(p.bars[:, 2], abs=0.04)


def test_it_says_why_there_is_none():
    run = run_of("pumps", 50)
    for name, words in (("alpha", "no family"), ("alpha + beta", "worked out from other nodes")):
        p = posterior_of(run, name)
        assert "mean" not in p.curves
        assert words in " ".join(p.notes)
