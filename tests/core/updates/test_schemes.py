"""Known answers for every scheme, and the slips that they must catch."""

from dataclasses import dataclass

import pytest

from gibbs_core.diagnose.figures import figures_of
from gibbs_core.emit.columns import places_of
from gibbs_core.errors import InputError
from gibbs_core.run.walker import Sampler
from gibbs_core.target.guesses import with_guesses
from gibbs_core.updates.plan import Plan
from gibbs_core.updates.schemes import SCHEMES, obstacles
from gibbs_core.updates.update import Update, all_at_once
from tests.support import assert_mean, assert_moments, sample, target_of

MOVED = {"rho": -0.7, "mu_x": 3.0, "mu_y": -1e9, "sigma_x": 0.2, "sigma_y": 5.0}


def assert_bivariate_normal(kept, rho=0.5, mu_x=0, mu_y=0, sigma_x=1, sigma_y=1):
    x, y = kept
    assert_moments(x, mu_x, sigma_x)
    assert_moments(y, mu_y, sigma_y)
    assert_mean((x - mu_x) * (y - mu_y) / (sigma_x * sigma_y), rho)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("parameters", [{}, MOVED])
def test_bivariate_normal(scheme, parameters):
    run = sample(
        target_of("bivariate-normal", **parameters), scheme=scheme, inits={"y": parameters.get("mu_y", 0) - 10}
    )
    assert_bivariate_normal(run.kept(), **parameters)


@pytest.mark.parametrize("scheme", ["systematic", "random", "overrelaxed", "metropolis"])
def test_gamma_gaussian(scheme):
    x, y = sample(target_of("gamma-gaussian"), scheme=scheme).kept()
    assert_moments(x, 0.6510591, 0.3920872)
    assert_moments(y, 0.6359707, 0.5794378)
    assert_mean(x * y, 0.3640293)


@pytest.mark.parametrize("scheme", ["systematic", "random", "metropolis", "direct"])
def test_vaccines(scheme):
    vaccine, sex = sample(target_of("vaccines"), scheme=scheme).kept()
    for row, shares in enumerate([(0.25, 0.15), (0.10, 0.35), (0.10, 0.05)]):
        for column, share in enumerate(shares):
            assert_mean((vaccine == row) & (sex == column), share)


@pytest.mark.parametrize("scheme", ["systematic", "blocked", "overrelaxed", "metropolis"])
def test_three_variables(scheme):
    mu, tau, x = sample(target_of("three-variables"), scheme=scheme).kept()
    assert_moments(mu, 3, (9 / 70) ** 0.5)
    assert_moments(tau, 1, (2 / 9) ** 0.5)
    assert_moments(x, 3, (99 / 70) ** 0.5)


@pytest.mark.parametrize(
    ("name", "index", "mean", "sd"),
    [
        ("beta-binomial", 0, 16 / 3, 3.3428436),
        ("genetic-linkage", 1, 0.622806, 0.0509404),
        ("funnel", 0, 0, 3),
        ("banana", 0, 0, 1),
    ],
)
def test_further_densities(name, index, mean, sd):
    assert_moments(sample(target_of(name), draws=500_000, thin=2).kept()[index, :, ::5], mean, sd)


def test_a_scheme_that_does_not_apply_says_why():
    assert set(obstacles(target_of("gamma-gaussian"))) == {"blocked", "direct"}
    assert set(obstacles(target_of("vaccines"))) == {"blocked", "overrelaxed"}
    with pytest.raises(InputError, match=r"direct scheme does not apply.*normal"):
        Sampler.of(target_of("banana"), "direct")


def test_blocking_cures_the_ridge():
    plain, cured = (sample(target_of("narrow-ridge"), scheme=s).kept()[0] for s in ("systematic", "blocked"))
    assert figures_of(cured).ess_bulk > 30 * figures_of(plain).ess_bulk


@pytest.mark.parametrize("spread", ["var = (1 - rho)^2", "sd = 1 - rho^2"])
def test_the_variance_slips_are_caught(spread):
    guesses = f"guess x ~ normal(mean = rho*y, {spread}); guess y ~ normal(mean = rho*x, {spread})"
    target = target_of(target_of("bivariate-normal").model.text + guesses)
    kept = sample(target, Sampler.of(with_guesses(target))).kept()
    assert_moments(kept[0], 0, (1 / 3 if "var" in spread else 0.75) ** 0.5)
    with pytest.raises(AssertionError):
        assert_bivariate_normal(kept)


@dataclass(eq=False)
class FromTheOldState(Update):
    nodes: list
    propose = describe = None

    def moves(self):
        return all_at_once([nodes.addresses for nodes in self.nodes])

    def write(self, w, kernel):
        w.places |= places_of(w, kernel.graph.scalars, "0")
        draws = [f"draw_normal(rng, {', '.join(map(w.value, n.conditional.match.arguments))})" for n in self.nodes]
        w.line(f"{', '.join(f's[{at}]' for at in self.moves()[1])} = {', '.join(draws)}")


def test_drawing_y_from_the_old_x_is_caught():
    target = target_of("bivariate-normal")
    kept = sample(target, Sampler.of(target, Plan((FromTheOldState(target.nodes),)))).kept()
    assert_mean(kept[0] * kept[1], 0)
    with pytest.raises(AssertionError):
        assert_bivariate_normal(kept)


def assert_first_kept_draws(run, draws):
    assert_mean(draws[0].T, -10 * 0.5 ** (2 * run.settings.burn_in + 1))


def test_leaving_the_start_among_the_draws_is_caught():
    run = sample(target_of("bivariate-normal"), chains=400, draws=1, burn_in=0, inits={"x": -10, "y": -10})
    assert_first_kept_draws(run, run.kept())
    with pytest.raises(AssertionError):
        assert_first_kept_draws(run, run.values[:, :, :2].mean(axis=2, keepdims=True))
