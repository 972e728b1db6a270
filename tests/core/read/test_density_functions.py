import gc
import weakref

import numpy as np
import pytest
from scipy import integrate, stats

import gibbs_gui as gibbs
from gibbs_core.algebra.evaluate import evaluate
from gibbs_core.algebra.expr import symbol

HEAD = "data y = c(0.5, 1.2, 2, 7)\nvar x[1..4]\n"


def test_medians_and_inner_products():
    estimates = ["median(x)", "median(x[y < 5]) - median(y)", "inprod(x, y)", "sum(median(i*x) for i in 1..2)"]
    fit = gibbs.sample(HEAD + "log_density = inprod(x, y) - sum((x - median(y))^2)/2", estimates=estimates)
    x, y = fit["x"], np.array([0.5, 1.2, 2, 7])
    wanted = np.median(x, -1), np.median(x[..., :3], -1) - 1.6, x @ y, 3 * np.median(x, -1)
    for text, right in zip(estimates, wanted, strict=True):
        assert fit[text] == pytest.approx(right)
    assert fit.exact["x[4]"]["mean"] == pytest.approx(8.6)


def test_a_family_is_zero_in_a_sum_where_its_sd_is_negative():
    fit = gibbs.sample("var t in (0, 4)\ndensity = normal(0.5, mean = 0, sd = t - 1) + exp(-t)")

    def moment(k):
        normal = integrate.quad(lambda t: t**k * stats.norm.pdf(0.5, 0, t - 1), 1, 4)
        return normal[0] + integrate.quad(lambda t: t**k * np.exp(-t), 0, 4)[0]

    assert fit.exact["t"]["mean"] == pytest.approx(moment(1) / moment(0), rel=1e-5)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("log_density = -sum(x^2) - median(x)", "median must be of data alone"),
        ("data w = [1, 2]", r"write c\(1, 2, 3\)"),
        ("log_density = -sum(v^2 for v in x)", r"for i in 1..length\(x\)"),
        ("density = prod(normal(x, mu = 0, sd = 1))", "no argument 'mu'. It takes mean, and var, sd"),
        ("density = prod(inverse_gamma(x, shape = 1))", "An inverse gamma needs scale"),
        (f"var w[{', '.join('1' * 70)}]", "at most 16 dimensions"),
        (f"let w = sum(1 for {', '.join(f'i{k} in 1..2' for k in range(60))})", "at most 16 deep"),
        (
            "var w[1..50]\nlet a0 = w\n" + "".join(f"let a{k + 1} = a{k} + sd(a{k})\n" for k in range(30)),
            "20,000 parts",
        ),
        ("density = any(x > 0)", "Write max"),
    ],
)
def test_messages(line, words):
    with pytest.raises(gibbs.InputError, match=words):
        gibbs.explain(HEAD + line)


def test_a_flat_ridge_is_called_improper():
    with pytest.raises(gibbs.InputError, match="no proper conditional"):
        gibbs.sample("model { a ~ dflat(); b ~ dflat(); y ~ dnorm(a + b, 1) }", data={"y": 1})


def test_inits_of_the_wrong_size():
    with pytest.raises(gibbs.InputError, match="x has 3 elements, but in the model it has 4"):
        gibbs.sample(HEAD + "log_density = -sum(x^2)", inits={"x": [1, 2, 3]})


def test_evaluating_leaves_no_array_for_the_collector():
    values = np.ones(3)
    seen = weakref.ref(values)
    gc.disable()
    try:
        evaluate(symbol("x") + 1, {"x": values})
        del values
        assert seen() is None
    finally:
        gc.enable()
