import pytest

from gibbs_core.errors import InputError
from gibbs_core.target.guesses import check_guesses
from tests.support import target_of

RIDGE = "param rho = 0.5 in (-1, 1); var x; var y; log_density = -(x^2 - 2*rho*x*y + y^2)/(2*(1 - rho^2))"
WEDGE = "var x in (0, 1); var y in (0, 1); density = (x < y)"


def check(model, guess):
    (found,) = check_guesses(target_of(target_of(model).model.text + f"\nguess {guess}"))
    return found


@pytest.mark.parametrize(
    ("model", "guess"),
    [
        (RIDGE, "x ~ normal(mean = rho*y, var = 1 - rho^2)"),
        (RIDGE, "x | y ~ Normal(sd = sqrt((1 - rho)*(1 + rho)), mean = y*rho)"),
        (RIDGE, "y ~ normal(mean = rho*x, precision = 1/(1 - rho^2))"),
        ("gamma-gaussian", "x ~ gamma(shape = 3, scale = 1/(y^2 + 4))"),
        ("no-joint", "x ~ gamma(shape = 1, rate = y)"),
        ("beta-binomial", "x ~ binomial(n = n, p = y)"),
        (WEDGE, "x ~ uniform(lower = 0, upper = y)"),
        ("var x in (1, inf); density = exp(-x^2/2)", "x ~ truncated normal(mean = 0, sd = 1)"),
        ("var x in (1, inf); density = exp(-x^2/2)", "x ~ normal(mean = 0, sd = 1, lower = 1)"),
        ("var k in {0, 1}; density = 3^k", "k ~ bernoulli(p = 0.75)"),
    ],
)
def test_right_guesses(model, guess):
    assert check(model, guess).right


@pytest.mark.parametrize(
    ("model", "guess", "words"),
    [
        (RIDGE, "x ~ normal(mean = rho*y, var = (1 - rho)^2)", "At y = 1 your variance is 0.25; it should be 0.75."),
        (RIDGE, "x ~ normal(mean = rho*y, sd = 1 - rho^2)", "standard deviation is 0.75; it should be 0.866"),
        (RIDGE, "x ~ normal(mean = y/2, var = 0.75)", "rho ="),  # right only at the default
        (RIDGE, "x ~ normal(mean = rho*abs(y), var = 1 - rho^2)", "At y = −1 your mean is 0.5; it should be −0.5"),
        (RIDGE, "x ~ normal(mean = rho*y, var = rho^2 - 1)", "variance is −0.75"),
        (RIDGE, "x ~ poisson(mean = 1)", "continuous"),
        (
            "var k in {0, 1}; density = 2 + sin(k)",
            "k ~ bernoulli(p = 0.3)",
            "chance of k = 1 is 0.3; it should be 0.5869",
        ),
        ("gamma-gaussian", "x ~ gamma(shape = 2, rate = y^2 + 4)", "shape is 2; it should be 3"),
        ("gamma-gaussian", "x ~ exponential(rate = y^2 + 4)", "The conditional is gamma"),
        ("banana", "x ~ normal(mean = 0, sd = 1)", "no named family"),
        (WEDGE, "x ~ uniform(lower = 0, upper = 1)", "upper is 1"),
        ("var x in (1, inf); density = exp(-x^2/2)", "x ~ normal(mean = 0, sd = 1)", "allows x ="),
    ],
)
def test_wrong_guesses_get_a_state_that_shows_it(model, guess, words):
    found = check(model, guess)
    assert not found.right
    assert words in found.why


@pytest.mark.parametrize(
    ("guess", "words"),
    [
        ("x ~ nromal(mean = 0, sd = 1)", "Did you mean 'normal'"),
        ("x ~ normal(mean = 0)", "needs var, sd"),
        ("x ~ normal(mean = 0, sd = 1, var = 1)", "only one of"),
        ("x ~ normal(mean = x, sd = 1)", "itself"),
    ],
)
def test_badly_written_guesses(guess, words):
    with pytest.raises(InputError, match=words):
        check(RIDGE, guess)
