"""Textbook exercises, typed as the books print them."""

import pytest

from gibbs_core.algebra.expr import call, symbol
from gibbs_core.algebra.printing import FilledPrinter
from gibbs_core.errors import InputError
from gibbs_core.picture.observed import pictured
from gibbs_core.read.density import read_density
from gibbs_core.read.table import read_table


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("x | y ~ Binomial(16, y); y | x ~ beta(a = x + 2, b = 20 - x)", "Name each argument: n = 16, p = y.$"),
        ("x | y ~ binomial(n = 16, p = y); y | x ~ Beta(x + 2, 20 - x)", r": a = x \+ 2, b = 20 - x.$"),
        ("x | y ~ N(y/2, 1); y | x ~ N(x/2, 1)", "mean = y/2, var = 1. Or write sd or precision in place of var.$"),
        ("x | y ~ bernoulli(y); y | x ~ beta(a = x + 1, b = 2 - x)", "Name each argument: p = y.$"),
        ("x | y ~ Exp(y); y | x ~ Exp(x)", "Unknown family 'Exp'.* exponential"),
        ("n | x ~ x + poisson(3); x | n ~ binomial(n = n, p = 0.5)", "Name each argument: mean = 3.$"),
        ("x | n ~ binomial(n = n, p = 0.5); n - x | x ~ poisson(mean = 3)", r"across, as in: n \| x ~ x \+"),
        ("n = 16; var x; density = exp(-n*x^2)", "write: param n = 16$"),
        ("var x; n = 16; density = exp(-n*x^2)", "write: param n = 16$"),
        ("var x > 0; density = exp(-x)", r"var x in \(0, inf\)"),
    ],
)
def test_a_refusal_says_what_to_type(text, advice):
    with pytest.raises(InputError, match=advice):
        read_density(text.replace("; ", "\n"))


def test_a_column_headed_by_the_joint():
    table = read_table([["a", "b", "P(a, b)"], ["0", "0", "1"], ["0", "1", "2"], ["1", "0", "3"], ["1", "1", "4"]])
    assert table.names == ("a", "b") and (table.weights / table.weights[0, 0]).tolist() == [[1, 2], [3, 4]]


def test_a_mixture_has_no_picture_of_its_weights():
    text = "data p = c(0.45, 0.1, 0.45); var k in {1..3}; var x; density = p[k] * normal(x, mean = 3*k, sd = 1)"
    assert not pictured(read_density(text.replace("; ", "\n")).graph)


@pytest.mark.parametrize(("value", "shown"), [(16, "16"), (-16, "abs(−16)")])
def test_working_shows_abs_only_where_it_matters(value, shown):
    assert FilledPrinter({"a": value})(call("abs", symbol("a"))) == shown
