import numpy as np
import pytest

from tests.bugs_support import bugs
from tests.core.diagnose.judging import assert_names, assert_no_cause, verdict
from tests.support import SEED, target_of

GATE = "a ~ dbern(0.02); b ~ dbern(0.05); c ~ dbern(max(a, b)); one ~ dbern(ifelse(c == 1, 0.95, 0.06))"
WIDE_GATE = "for (i in 1:30) { a[i] ~ dbern(0.03) }; c ~ dbern(step(sum(a[]) - 1)); one ~ dbern(0.3 + 0.2 * c)"
SUM = "a ~ dpois(3); b ~ dpois(7); one ~ dbern(equals(a + b, 10))"
PAIR = "a ~ dunif(0, 3); b ~ dunif(0, 3); one ~ dbern(step(1 - a) * step(1 - b) + step(a - 2) * step(b - 2))"
PIECES = {
    "gate, off": (GATE, {"a": 0, "b": 0, "c": 0}),
    "gate, on": (GATE, {"a": 1, "b": 1, "c": 1}),
    "wide gate, on": (WIDE_GATE, {"c": 1}),
    "wide gate, off": (WIDE_GATE, {"c": 0}),
    "sum": (SUM, {"a": 9, "b": 1}),
    "long sum": ("for (i in 1:40) { a[i] ~ dpois(3) }; one ~ dbern(equals(sum(a[]), 100))", {}),
    "parity": ("a ~ dbin(0.5, 9); b ~ dbin(0.5, 9); one ~ dbern(equals((a + b) / 2, trunc((a + b) / 2)))", {"a": 4}),
    "sign": ("a ~ dnorm(0, 1); c ~ dbern(step(a)); one ~ dbern(0.4 + 0.2 * c)", {"a": 1, "c": 1}),
    "islands": (PAIR, {"a": 0.5, "b": 0.5}),
    "intervals": ("a ~ dunif(0, 1e9); one ~ dbern(step(1 - a) + step(a - 7e7) * step(7e7 + 1 - a))", {"a": 0.5}),
}


@pytest.mark.parametrize("monitor", [(), ("m",)])
@pytest.mark.parametrize("name", PIECES)
def test_a_support_in_pieces_is_named_among_other_unknowns(name, monitor):
    text, inits = PIECES[name]
    target = bugs(
        f"{text}; m ~ dnorm(0, 1); for (j in 1:30) {{ u[j] ~ dnorm(m, 1); y[j] ~ dnorm(u[j], 1) }}",
        monitor,
        one=1,
        y=np.zeros(30),
    )
    assert_names(verdict(target, inits=inits, chains=1 if monitor else 4, scheme="systematic"), "pieces")


@pytest.mark.parametrize("scheme", ["systematic", "metropolis", "random"])
def test_pieces_under_other_schemes(scheme):
    assert_names(verdict(bugs(SUM, one=1), inits={"a": 3, "b": 7}, scheme=scheme), "pieces", "a and b")


@pytest.mark.parametrize(
    ("text", "inits"),
    [
        ("var a in {0..9}; var b in {0..9}; var x; density = (a + b == 9) * exp(-x^2)", {"a": 4, "b": 5}),
        ("var a; var b; var x; density = (a * b > 1) * exp(-x^2 - a^2 - b^2)", {"a": 2, "b": 2}),
    ],
)
def test_pieces_of_a_density(text, inits):
    assert_names(verdict(target_of(text), inits=inits), "pieces")


def test_a_continuous_node_that_is_tied_is_named_although_it_is_not_recorded():
    target = bugs(
        "a ~ dunif(0, 1); b ~ dunif(0, 1); one ~ dbern(equals(a, b)); m ~ dnorm(0, 1)",
        ("m",),
        {"a": 0.5, "b": 0.5},
        one=1,
    )
    assert verdict(target, scheme="metropolis").ok is False


@pytest.mark.parametrize(
    ("text", "inits"),
    [
        ("a ~ dbern(0.5); c ~ dbern(ifelse(a, 1 - 1e-9, 1e-9)); y ~ dnorm(c, 1)", {"a": 0, "c": 0}),
        ("c ~ dbern(0.5); a ~ dnorm(0, ifelse(c, 1, 1e16)); y ~ dnorm(a, 1)", {"a": 0, "c": 0}),
    ],
)
def test_a_likely_state_behind_a_joint_move_is_found(text, inits):
    assert_names(verdict(bugs(text, y=0.5), inits=inits, chains=1, scheme="systematic"), "never moved, but would")


def _histories(animals, times, survival=0.8):
    rng = np.random.default_rng(SEED)
    alive = np.cumprod(rng.random((animals, times)) < survival, axis=1)
    return alive, alive * (rng.random(alive.shape) < 0.4)


_ALIVE, _SEEN = _histories(60, 8)
_PRIORS = "s ~ dunif(0, 1); p ~ dunif(0, 1); for (i in 1:60) {"
FIXED = {
    "occupancy": (f"{_PRIORS} z[i] ~ dbern(s); for (t in 1:8) {{ y[i, t] ~ dbern(z[i] * p) }} }}", _SEEN),
    "recapture": (
        f"{_PRIORS} z[i, 1] <- 1; for (t in 1:8) {{ z[i, t + 1] ~ dbern(s * z[i, t]);"
        "y[i, t] ~ dbern(p * z[i, t + 1]) } }",
        _SEEN,
    ),
    "recovery": (
        f"{_PRIORS} z[i, 1] <- 1; for (t in 1:8) {{ z[i, t + 1] ~ dbern(s * z[i, t]);"
        "y[i, t] ~ dbern(p * (z[i, t] - z[i, t + 1])) } }",
        -np.diff(_ALIVE, prepend=1) * (np.arange(60) % 2)[:, None],
    ),
    "states": (
        "S[1, 1] <- s; S[1, 2] <- 1 - s; S[2, 1] <- 0; S[2, 2] <- 1; O[1, 1] <- p; O[1, 2] <- 1 - p; O[2, 1] <- 0;"
        f"O[2, 2] <- 1; {_PRIORS} z[i, 1] <- 1;"
        "for (t in 1:8) { z[i, t + 1] ~ dcat(S[z[i, t], ]); y[i, t] ~ dcat(O[z[i, t + 1], ]) } }",
        2 - _SEEN,
    ),
    **{
        f"any of {count}, by {name}": (
            f"{_PRIORS} for (t in 1:{count}) {{ z[i, t] ~ dbern(s) }}; y[i] ~ dbern({any_}) }}",
            _SEEN[:, 0],
        )
        for name, any_ in {"max": "max(z[i, ])", "sum": "step(sum(z[i, ]) - 1)", "prod": "1 - prod(1 - z[i, ])"}.items()
        for count in (4, 12)  # the longer is a stored node
    },
    "all counted": (f"{_PRIORS} z[i] ~ dbin(s, 3); y[i] ~ dbin(p, z[i]) }}", np.arange(60) % 4),
    "nearly certain": (f"{_PRIORS} z[i] ~ dbern(s); y[i] ~ dnorm(20 * z[i] + p, 1) }}", 20.0 * _SEEN[:, 0]),
    "nearly certain in a row": (
        f"{_PRIORS} z[i, 1] <- 1; for (t in 1:8) {{ z[i, t + 1] ~ dbern((1 - 1e-9) * z[i, t]) }};"
        "y[i] ~ dnorm(z[i, 9] + p, 1) }",
        np.ones(60),
    ),
}


@pytest.mark.parametrize("monitor", [(), ("p",)])
@pytest.mark.parametrize("name", FIXED)
def test_states_that_are_fixed_or_nearly_certain_pass(name, monitor):
    text, y = FIXED[name]
    assert_no_cause(verdict(bugs(text, monitor, y=y), draws=1000))


@pytest.mark.parametrize(
    "text",
    [
        "a ~ dnorm(0, 1); b ~ dnorm(0, 1) T(a, ); c ~ dnorm(0, 1) T(b, ); one ~ dbern(ilogit(c))",
        "a ~ dpois(5); b ~ dbin(0.9, a); c ~ dbin(0.9, b); one ~ dpois(c + 1)",
        "a ~ dunif(0, 1); b ~ dunif(0, 1); one ~ dbern(step(1 - a^2 - b^2)); c <- step(a + 1)",
    ],
)
def test_limits_that_leave_the_support_whole_pass(text):
    assert_no_cause(verdict(bugs(text, ("a", "b", "c"), one=1)))
