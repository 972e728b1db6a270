"""A start is found for every chain, well inside the support, and the first sweeps run from it."""

import numpy as np
import pytest

from gibbs_core.errors import InputError
from gibbs_core.model.graph import run_schedule
from tests.bugs_support import bugs
from tests.support import SEED, sample

RNG = np.random.default_rng(1)


def ordinal(cuts="cut[q, g] ~ dnorm(0, 1)", above="ilogit(shift - cut[q, g])", items=10, grades=8, more="", **data):
    model = f"""for (q in 1:{items}) {{
      for (g in 1:{grades - 1}) {{ {cuts}; above[q, g] <- {above} }}
      p[q, 1] <- 1 - above[q, 1]
      for (g in 2:{grades - 1}) {{ p[q, g] <- above[q, g - 1] - above[q, g] }}
      p[q, {grades}] <- above[q, {grades - 1}]
      for (r in 1:12) {{ mark[r, q] ~ dcat(p[q, ]) }}
      {more}
    }}
    shift ~ dnorm(0, 4)"""
    return model, {"mark": RNG.integers(1, grades + 1, (12, items)), **data}


def anchored(items, grades, first, last=np.nan):
    return np.tile([first, *[np.nan] * (grades - 3), last], (items, 1))


HARD = {
    "cutpoints": ordinal(),
    "many cutpoints": ordinal(items=30, grades=25),
    "probit cutpoints": ordinal("cut[q, g] ~ dnorm(0, 1.0E-4)", "1 - pnorm(cut[q, g], shift, 1)"),
    "falling cloglog cutpoints": ordinal("cut[q, g] ~ dunif(-20, 20)", "icloglog(cut[q, g] + shift)"),
    "cutpoints and slopes": ordinal(above="ilogit(a[q] * (shift - cut[q, g]))", more="a[q] ~ dnorm(0, 0.01)"),
    "a first cutpoint of 0": ordinal(grades=12, cut=anchored(10, 12, 0)),
    "both end cutpoints fixed": ordinal(
        "cut[q, g] ~ dnorm(g + 0.5, 0.25)", "1 - pnorm(cut[q, g], 4 + shift, 0.2)", cut=anchored(10, 8, 1.5, 7.5)
    ),
    "sorted cutpoints": ordinal("raw[q, g] ~ dnorm(0, 0.01)", more="cut[q, 1:7] <- sort(raw[q, ])"),
    "cutpoints on the scale of chance": ordinal("cut[q, g] ~ dbeta(1, 1)", "1 - cut[q, g]", grades=15),
    "chained truncation": ordinal(
        "cut[q, g] ~ dnorm(0, 1) T(lo[q, g], ); lo[q, g + 1] <- cut[q, g]",
        "phi(shift - cut[q, g])",
        items=2,
        grades=30,
        more="lo[q, 1] <- -10",
    ),
    "chained uniforms": ordinal(
        "cut[q, g] ~ dunif(lo[q, g], 10); lo[q, g + 1] <- cut[q, g]", items=2, grades=40, more="lo[q, 1] <- -10"
    ),
    "a thousand falling uniforms": (
        "c[1] ~ dunif(1, 2); for (k in 2:1000) { c[k] ~ dunif(1, c[k - 1]) }; y ~ dnorm(c[1000], 1)",
        {"y": 1},
    ),
    "ones trick": (
        "for (k in 1:40) { m[k] ~ dnorm(0, 0.01) }; for (k in 2:40) { one[k - 1] ~ dbern(step(m[k - 1] - m[k])) }",
        {"one": np.ones(39)},
    ),
    "one product of steps": (
        """for (k in 1:12) { m[k] ~ dgamma(1, 1) }; for (k in 1:11) { up[k] <- step(m[k + 1] - m[k]) }
        one ~ dbern(prod(up))""",
        {"one": 1},
    ),
    "an order among named scalars": (
        "; ".join(f"{x} ~ dnorm(0, 0.01)" for x in "abcdef")
        + "; one ~ dbern(step(b - a) * step(c - b) * step(d - c) * step(e - d) * step(f - e))",
        {"one": 1},
    ),
    "a condition far from the priors' middle": (
        "; ".join(f"{x} ~ dnorm(0, 0.01)" for x in "abcd") + "; one ~ dbern(c < a && a < d && d < b && c > 20)",
        {"one": 1},
    ),
    "a simplex by subtraction": (
        "for (k in 1:29) { p[k] ~ dunif(0, 1) }; p[30] <- 1 - sum(p[1:29]); y ~ dmulti(p, 60)",
        {"y": np.full(30, 2)},
    ),
    "an identity link": (
        "for (i in 1:6) { y[i] ~ dbin(a + b * i, 20) }; a ~ dunif(0, 1); b ~ dnorm(0, 1)",
        {"y": [8, 10, 11, 13, 15, 16]},
    ),
    "an identity link with large covariates": (
        """for (i in 1:60) { y[i] ~ dbern(a + inprod(b, x[i, ])) }
        a ~ dnorm(0, 0.01); for (k in 1:12) { b[k] ~ dnorm(0, 0.01) }""",
        {"y": RNG.integers(0, 2, 60), "x": RNG.normal(0, 1000, (60, 12))},
    ),
    "an additive rate": (
        """for (i in 1:40) { y[i] ~ dpois(a + b * x[i] + u[i]); u[i] ~ dnorm(0, t) }
        a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); t ~ dgamma(1, 1)""",
        {"y": RNG.poisson(3, 40), "x": RNG.normal(0, 50, 40)},
    ),
    "a fixed sum": ("for (k in 1:6) { n[k] ~ dpois(3) }; one ~ dbern(equals(sum(n), 700))", {"one": 1}),
    "a table with fixed margins": (
        """for (i in 1:3) { for (j in 1:3) { n[i, j] ~ dpois(5) }
        one[i] ~ dbern(equals(sum(n[i, ]), r[i])); too[i] ~ dbern(equals(sum(n[, i]), c[i])) }""",
        {"one": np.ones(3), "too": np.ones(3), "r": [10, 20, 30], "c": [25, 5, 30]},
    ),
    "latent counts": (
        """N[1] ~ dpois(10); for (t in 2:20) { S[t] ~ dbin(0.7, N[t - 1]); R[t] ~ dpois(2); N[t] <- S[t] + R[t] }
        for (t in 1:20) { y[t] ~ dbin(p, N[t]) }; p ~ dbeta(1, 1)""",
        {"y": RNG.poisson(200, 20)},
    ),
    "a cohort that only dies": (
        "N[1] ~ dpois(20); for (t in 2:30) { N[t] ~ dbin(0.6, N[t - 1]) }; y ~ dbin(0.5, N[30])",
        {"y": 45},
    ),
    "censored times": (
        "for (i in 1:50) { t[i] ~ dweib(v, r); k[i] ~ dinterval(t[i], c[i, ]) }; v ~ dexp(1); r ~ dgamma(0.01, 0.01)",
        {"k": RNG.integers(0, 3, 50), "c": RNG.uniform(100, 5000, (50, 1)) + np.array([0, 0.5])},
    ),
}


@pytest.mark.parametrize("name", HARD)
def test_every_chain_starts_inside_the_support(name):
    model, data = HARD[name]
    target = bugs(model, **data)
    graph, rng = target.model.graph, np.random.default_rng(0)
    continuous = graph.unknowns[~graph.ranges.integer[graph.unknowns]]
    starts = [target.start({}, seed, chain) for seed in (SEED, 15) for chain in range(4)]
    for state in starts:
        logs = target.search.repairer.logs(state)
        assert np.isfinite(logs).all()
        run_schedule(graph.live_schedule(), state)
        np.testing.assert_allclose(target.search.repairer.logs(state), logs)
        state[continuous] *= 1 + 1e-9 * rng.choice([-1, 1], len(continuous))
        run_schedule(graph.live_schedule(), state)
        assert np.isfinite(target.search.repairer.logs(state)).all()
    assert len({state[graph.unknowns].round(6).tobytes() for state in starts[:4]}) >= (4 if continuous.size else 2)


@pytest.mark.parametrize(
    "name", ["cutpoints on the scale of chance", "an identity link", "latent counts", "censored times"]
)
def test_the_first_sweeps_run(name):
    model, data = HARD[name]
    assert np.isfinite(sample(bugs(model, **data), draws=3, burn_in=0, chains=4).kept()).all()


def test_an_identity_link_keeps_clear_of_the_edge():
    model, data = HARD["an identity link"]
    target = bugs(model, **data)
    a = [target.start({}, seed, chain)[target.model.recorded[0]] for seed in (1234, *range(30)) for chain in (1, 2, 3)]
    assert 1e-6 < min(a) < max(a) < 1 - 1e-6


def test_a_start_depends_only_on_the_seed_and_the_chain():
    model, data = HARD["cutpoints"]
    one, other = bugs(model, **data), bugs(model, **data)
    forwards = [one.start({}, SEED, chain) for chain in range(5)]
    np.testing.assert_array_equal(forwards, [other.start({}, SEED, chain) for chain in range(4, -1, -1)][::-1])
    assert not np.array_equal(forwards[1], one.start({}, SEED + 1, 1), equal_nan=True)


def test_a_long_recursion_is_worked_out_as_a_short_one_is():
    """The first term is zero times an undefined value."""
    model = """m[1] <- a; a ~ dunif(0, 3)
    for (t in 2:300) {
      m[t] <- step(m[t - 1] - 5) * log(m[t - 1] - 5) + ifelse(m[t - 1] > 1, 0.5, 1.1) * m[t - 1]
      y[t] ~ dnorm(m[t], 1)
    }"""
    target = bugs(model, ["m"], y=np.ones(300))
    m = target.start({}, SEED, 1)[target.model.recorded[1:]]
    assert np.isfinite(m).all()
    np.testing.assert_allclose(m[1:], np.where(m[:-1] > 1, 0.5, 1.1) * m[:-1])


def test_a_random_walk_does_not_stray():
    target = bugs("x[1] ~ dnorm(0, 1); for (t in 2:2000) { x[t] ~ dnorm(x[t - 1], 1) }; y ~ dnorm(x[2000], 1e-6)", y=0)
    x = target.start({}, SEED, 1)[target.model.recorded]
    assert np.abs(x).max() < 15
    assert np.diff(x).std() > 0.1


def test_a_prediction_never_constrains_a_start():
    target = bugs("m ~ dnorm(-50, 1); y ~ dnorm(m, 1); new ~ dpois(m); more ~ dnorm(new, 1); fine ~ dexp(-m)", y=-50)
    for chain in range(4):
        start = dict(zip(target.model.names, target.start({}, SEED, chain)[target.model.recorded], strict=True))
        assert start["m"] < -40
        assert np.isnan([start["new"], start["more"]]).all()
        assert start["fine"] > 0


@pytest.mark.parametrize(
    "prediction", ["dnorm(0, -1)", "dnorm(m, -1)", "dnorm(0, -m)", "dbern(2 + m)", "dunif(m, m - 1)"]
)
def test_a_prediction_that_is_never_defined_is_refused(prediction):
    with pytest.raises(InputError, match=r"^m\.bug[^:]*: The arguments for x are not allowed"):
        bugs(f"m ~ dexp(1); y ~ dnorm(m, 1); x ~ {prediction}", y=1)


def test_a_prediction_that_is_given_is_kept():
    target = bugs("top ~ dexp(1); y ~ dnorm(top, 1); new ~ dunif(0, top)", inits={"new": 40}, y=1)
    for chain in range(4):
        top, new = target.start({}, SEED, chain)[target.model.recorded]
        assert top > new == 40


def test_a_failed_search_says_so():
    with pytest.raises(InputError, match=r"The search for a start failed.*one = 1 is impossible.*give inits"):
        bugs("a ~ dnorm(0, 1); one ~ dbern(equals(sin(a), 0.123))", one=1)


@pytest.mark.parametrize("inits", [None, {"p": 0.5}, {"m": 1}])
def test_impossible_data_blame_neither_the_search_nor_the_inits(inits):
    with pytest.raises(InputError, match="y = 12 is impossible") as caught:
        bugs("p ~ dbeta(1, 1); m ~ dexp(1); y ~ dbin(p, 10)", inits=inits, y=12)
    assert "search" not in str(caught.value)
    assert "inits" not in str(caught.value)
