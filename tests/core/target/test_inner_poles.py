"""Conditionals alone whose only possible joint has a pole away from 0."""

import pytest

from gibbs_core.read.language import source_of_text
from gibbs_core.target.opening import open_target


@pytest.mark.parametrize(
    ("kernel", "integrable"),
    [
        ("1/abs(x - 0.5)", False),
        ("1/abs(x - y)", False),
        ("(x - 0.3)^(-2)", False),
        ("1 + 1/abs(x + y - 0.7)", False),
        ("1/((x - 0.3)^2 + (y - 0.6)^2)", False),
        ("1/sqrt(abs(x - y))", True),
        ("1/(x + y)", True),
        ("1/(0.1 + abs(x - y))", True),
        ("abs(x - y)", True),
    ],
)
def test_a_pole_is_compatible_only_if_it_is_integrable(kernel, integrable):
    text = f"var x in (0, 1)\nvar y in (0, 1)\nx | y ~ proportional to {kernel}\ny | x ~ proportional to {kernel}"
    assert bool(open_target(source_of_text(text)).compatibility.compatible) == integrable
