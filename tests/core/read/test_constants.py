import numpy as np
import pytest

import gibbs_gui as gibbs
from gibbs_core.errors import InputError
from gibbs_core.read.models import Source, open_source
from gibbs_core.target.target import Target
from gibbs_core.updates.plan import write_program
from gibbs_core.updates.schemes import plan_for

COUNTS = "model { rate ~ dgamma(a, b)\n for (i in 1:n) { y[i] ~ dpois(rate) } }\n"
DATA = {"a": 2, "b": 1, "n": 4, "y": [3, 1, 4, 2]}


def model_of(body, data=""):
    return Source("m.bug", "bugs", f"model {{ {body} }}\n" + (f"Data\nlist({data})" if data else "")).read()


def sliders(model):
    values = model.constant_values
    return {c.name: (c.default, c.domain.in_words(values)) for c in model.constants if c.slides}


def draws(model, data=None, **options):
    return gibbs.sample(model, data, draws=30, burn_in=5, chains=2, **options)


POSITIVE, REAL = "greater than 0", "a finite number"


@pytest.mark.parametrize(
    ("body", "data", "expected"),
    [
        ("tau ~ dgamma(0.001, 1e-2)", "", {"tau.shape": (0.001, POSITIVE), "tau.rate": (0.01, POSITIVE)}),
        ("m ~ dnorm(-2, 1/100^2)", "", {"m.mean": (-2, REAL), "m.sd": (100, POSITIVE)}),
        ("m ~ dnorm(0, pow(3, -2))", "", {"m.mean": (0, REAL), "m.sd": (3, POSITIVE)}),
        ("m ~ dnorm(1/2, 1/4)", "", {"m.mean": (0.5, REAL), "m.variance": (4, POSITIVE)}),
        ("s ~ dunif(1, 9)", "", {"s.lower": (1, "less than 9"), "s.upper": (9, "greater than 1")}),
        ("b[1] ~ dexp(2); b[2] ~ dexp(3)", "", {"b[1].rate": (2, POSITIVE), "b[2].rate": (3, POSITIVE)}),
        ("t ~ dexp(r); m ~ dexp(0.1 * t)", "r = 2", {"r": (2, POSITIVE), "m.rate.factor": (0.1, POSITIVE)}),
        ("s <- 3; t <- 1 / (s * s); m ~ dnorm(c, t)", "c = 1", {"c": (1, REAL), "s": (3, POSITIVE)}),
        ("for (k in 1:K) { a[k] <- 1 }; p ~ ddirch(a)", "K = 3", {"a": (1, POSITIVE)}),
        ("m ~ dexp(x[j]^k)", "x = c(1, 2), j = 2, k = 3", {}),
        ("M <- N - 1; for (i in 1:M) { m[i] ~ dflat() }", "N = 3", None),
        ("t ~ dgamma(2, t.shape)", "t.shape = 3", {"t.shape": (3, POSITIVE), "t.shape.2": (2, POSITIVE)}),
        (
            "p ~ dbeta(a, a); y ~ dbin(p, n)",
            "a = 1, y = 3, n = 10",
            {
                "a": (1, POSITIVE),
                "y": (3, "a whole number, at least 0 and at most 10"),
                "n": (10, "a whole number, at least 3"),
            },
        ),
    ],
)
def test_names_and_ranges(body, data, expected):
    assert sliders(model_of(body, data)) == (expected or {})


def test_the_draws_are_those_of_an_edited_file():
    text = "data {{ t <- 1 / s^2 }}\nmodel {{ m ~ dnorm({}, 1 /\n ({})^2) T({}, )\n y ~ dnorm(m, t) }}"
    changed = {"m.mean": -1.5, "m.sd": 0.25, "m.lower": -3, "s": 0.5, "y": 4}
    moved = draws(text.format(0, 10, -1), {"s": 2, "y": 1}, parameters=changed)
    assert np.array_equal(moved["m"], draws(text.format(-1.5, 0.25, -3), {"s": 0.5, "y": 4})["m"])
    assert not np.array_equal(moved["m"], draws(text.format(0, 10, -1), {"s": 2, "y": 1})["m"])


def test_a_statement_shows_its_new_number():
    target = Target(model_of("t ~ dgamma(0.5, 10)"), {"t.rate": 4, "t.shape": 0.5})
    assert [s.text for s in target.model.graph.statements] == ["t ~ dgamma(0.5, 4)"]
    assert target.parameters == {"t.rate": 4}
    assert target.at({}).model.graph.statements[0].text == "t ~ dgamma(0.5, 10)"


def test_a_number_in_brackets_is_replaced_whole():
    model = model_of("t ~ dgamma((1 + 2) * (3), 1 / (2 * 3))").with_constants({"t.shape": 2, "t.rate": 1e-7})
    assert model.graph.statements[0].text == "t ~ dgamma(2, 1e-07)"


def test_a_size_can_be_set_and_a_lacking_number_supplied():
    lacking = {name: value for name, value in DATA.items() if name != "a"}
    fewer = draws(COUNTS, lacking, parameters={"n": 2, "a": 5})
    assert np.array_equal(fewer["rate"], draws(COUNTS, DATA | {"n": 2, "a": 5})["rate"])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"a": -1}, "a = −1 is not allowed: it must be greater than 0"),
        ({"n": 9}, "out of range"),
        ({"y": 1}, "y has 4 values"),
        ({"rate": 1}, "rate is unknown"),
        ({"aa": 1}, "no parameter 'aa'. Did you mean 'a'"),
    ],
)
def test_refusals(setting, message):
    with pytest.raises(InputError, match=message):
        draws(COUNTS, DATA, parameters=setting)


def test_saved_work_keeps_its_constants(tmp_path):
    draws(COUNTS, DATA, parameters={"a": 7}).save(tmp_path / "w.gibbs")
    longer = gibbs.sample(COUNTS, DATA | {"a": 7}, draws=40, burn_in=5, chains=2)
    assert np.array_equal(gibbs.load(tmp_path / "w.gibbs").extend(10)["rate"], longer["rate"])


@pytest.mark.parametrize("name", ["change-point", "midge-wings", "mixture"])
def test_numbers_that_meet_or_part_leave_the_kernel_alone(name):
    def source(target, scheme):
        return write_program(target.model, plan_for(scheme, target)).source

    target = Target(open_source(name).read())
    for c in (c for c in target.model.constants if c.slides):
        moved = target.at({c.name: 15 if c.default != 15 else 3})
        assert source(moved, "systematic") == source(target, "systematic"), c.name
        # A gradient drops a bound of 0 and a power of 1, so the mixture's own numbers have a kernel of their own.
        before = target.at({c.name: 7}) if name == "mixture" else target
        assert source(moved, "blocked") == source(before, "blocked"), c.name


def test_a_bare_list_is_data_if_only_sizes_and_residuals_read_it():
    body = "m ~ dnorm(0, 1); for (i in 1:length(y)) { y[i] ~ dnorm(m, 1); r[i] <- y[i] - m }"
    assert Source("m.bug", "bugs", f"model {{ {body} }}\nlist(y = c(1, 2))").read().names == ("m",)
