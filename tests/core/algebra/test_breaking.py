"""Long formulas, broken up for a card."""

import pytest

from gibbs_core.algebra.breaking import fragments


@pytest.mark.parametrize(
    ("latex", "most", "expected"),
    [
        (r"a + b", 5, [r"a + b"]),
        (r"a\, (b + c) - d^{e + f}", 12, [r"a\, (b + c)", r"-\; d^{e + f}"]),
        (r"f\left(a + b,\, c\right)", 10, [r"f(a + b,", "c)"]),
        (r"g\, \left(a + b\right)", 20, ["g", r"\left(a + b\right)"]),
        (r"\frac{aaa + bbb}{c}", 9, ["[aaa", r"+\; bbb]", "/ [c]"]),
        (r"\frac{aaaa}{bbbb}\, c", 12, ["([aaaa]", "/ [bbbb])", "c"]),
        (r"e^{aaa + bbb}", 9, [r"\exp(aaa", r"+\; bbb)"]),
        (r"\text{a long + name}", 3, [r"\text{a long + name}"]),
    ],
)
def test_it_breaks_at_the_outermost_terms_and_keeps_the_meaning(latex, most, expected):
    assert list(fragments(latex, lambda part: len(part) <= most)) == expected
