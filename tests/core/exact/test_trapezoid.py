"""Each reference is a closed form, or a plain grid over SciPy's densities."""

import json

import numpy as np
import pytest
from scipy import special, stats

import gibbs_gui as gibbs
from gibbs_core.exact.solve import solve
from gibbs_core.read.formula import formula_of
from gibbs_core.read.gallery import gallery
from gibbs_core.target.target import Target
from gibbs_gui.api.arguments import read_arguments

RNG = np.random.default_rng(5)


def solved(model, data=None, monitor=()):
    work, request, _ = read_arguments(model, data, None, None)
    target = Target(request.applied_to(work).source.read()).recording(monitor)
    return solve(target), target.model


def moments(model, data=None, monitor=()):
    exact, model = solved(model, data, monitor)
    return {name: (m.mean, m.sd) for i, name in enumerate(model.names) if (m := exact.marginal(i))}


def data_of(name):
    return {key: np.array(x) for key, x in json.loads(gallery()[name].path.with_suffix(".json").read_text()).items()}


def weighed(logs, mean, variance=0.0):
    share = np.exp(logs - logs.max())
    centre = (share * mean).sum() / share.sum()
    return pytest.approx((centre, np.sqrt((share * ((mean - centre) ** 2 + variance)).sum() / share.sum())), rel=2e-5)


def test_the_change_point():
    y, k = data_of("change-point")["y"], np.arange(1, 113)
    (a, b), (c, d) = (1 + y.cumsum(), 0.5 + k), (1 + y.sum() - y.cumsum(), 0.5 + 112 - k)
    logs = special.gammaln(a) - a * np.log(b) + special.gammaln(c) - c * np.log(d)
    assert moments("change-point", monitor=("early", "late", "k", "year")) == {
        "early": weighed(logs, a / b, a / b**2),
        "late": weighed(logs, c / d, c / d**2),
        "k": weighed(logs, k),
        "year": weighed(logs, 1850 + k),
    }


def test_pumps():
    y, t = data_of("pumps")["y"], data_of("pumps")["t"]
    a, b = np.exp(np.meshgrid(np.linspace(-6, 3, 400), np.linspace(-16, 4, 500)))
    logs = -a + stats.gamma.logpdf(b, 0.1) + np.log(a * b)
    logs += sum(stats.nbinom.logpmf(count, a, b / (b + time)) for count, time in zip(y, t, strict=True))
    found = moments("pumps")
    assert (found["alpha"], found["beta"]) == (weighed(logs, a), weighed(logs, b))
    assert found["theta[7]"] == weighed(logs, (a + y[6]) / (b + t[6]), (a + y[6]) / (b + t[6]) ** 2)


def test_the_hierarchy():
    a = np.exp(np.linspace(-10, 4, 2000))
    logs = stats.gamma.logpdf(a, 2) + np.log(a) + stats.betabinom.logpmf(15, 20, a, a)
    theta = stats.beta(a + 15, a + 5)
    assert moments("hierarchy") == {"alpha": weighed(logs, a), "theta": weighed(logs, theta.mean(), theta.var())}


REGRESSION = """model { tau ~ dgamma(2, 3); a ~ dflat(); b ~ dflat(); sigma <- 1/sqrt(tau)
    for (i in 1:length(y)) { y[i] ~ dnorm(a + b * x[i], tau) } }"""


@pytest.mark.parametrize(("n", "far"), [(6, 0), (40, 2000), (50_000, 0), (100, 1e6)])
def test_a_regression_of_any_size_and_far_from_zero(n, far):
    x = RNG.normal(size=n)
    y = 3 - 2 * x + RNG.normal(size=n) + 100 * far
    x += min(far, 2000)
    line = stats.linregress(x, y)
    squares = ((y - y.mean() - line.slope * (x - x.mean())) ** 2).sum()
    shape, rate = 2 + (n - 2) / 2, 3 + squares / 2
    b = stats.t(2 * shape, line.slope, np.sqrt(rate / shape / n / x.var()))
    tau = stats.gamma(shape, scale=1 / rate)
    exact, model = solved(REGRESSION, {"x": x, "y": y}, ("a", "b", "tau", "sigma"))
    for i, true in ((1, b), (2, tau)):
        m = exact.marginal(i)
        assert (m.mean, m.sd) == pytest.approx((true.mean(), true.std()), rel=1e-5)
        assert m.cumulative == pytest.approx(true.cdf(m.cuts), abs=2e-4)
        assert m.heights == pytest.approx(true.pdf(m.points), abs=2e-3 * m.heights.max())
    sigma = exact.marginal(3)
    assert sigma.mean == pytest.approx(np.sqrt(rate) / special.poch(shape - 0.5, 0.5), rel=1e-5)
    assert sigma.cumulative == pytest.approx(tau.sf(sigma.cuts**-2), abs=2e-4)
    assert sigma.heights == pytest.approx(2 * tau.pdf(sigma.points**-2) / sigma.points**3, abs=3e-3 / sigma.sd)
    assert exact.correlation(0, 1) == pytest.approx(-x.mean() / np.sqrt((x**2).mean()), abs=1e-5)
    assert exact.expectation(formula_of(f"b > {b.ppf(0.8):.17g}", model).written) == pytest.approx(0.2, abs=1e-4)

    precision, (u, v) = tau.rvs(20_000, random_state=RNG), RNG.normal(size=(2, 20_000))
    slope = line.slope + u / np.sqrt(precision * n * x.var())
    draws = [y.mean() + v / np.sqrt(precision * n) - slope * x.mean(), slope, precision, precision**-0.5]
    for pair in ((0, 1), (1, 2), (3, 0)):
        assert held(exact.outlines(*pair), draws, pair) == pytest.approx([0.5, 0.8, 0.95, 0.99], abs=0.02)


def held(lines, draws, pair):
    """The share of the draws within each line, from which a ray crosses it an odd number of times."""
    (x, y), shares = (draws[i] for i in pair), []
    for line in lines:
        inside = np.zeros(len(x), bool)
        for (x0, y0), (x1, y1) in zip(line, np.roll(line, 1, axis=0), strict=True):
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (x1 - x0) * (y - y0) / (y1 - y0 or 1))
        shares.append(inside.mean())
    return sorted(shares)


@pytest.mark.parametrize(("name", "pairs"), [("pumps", [(0, 1), (2, 3), (1, 8)]), ("mixture", [(0, 1), (2, 3)])])
def test_contours_hold_their_share_of_the_draws(name, pairs):
    (exact, model), fit = solved(name), gibbs.sample(name, draws=4000)
    draws = [fit[name].ravel() for name in model.names[:9]]
    for pair in pairs:
        assert held(exact.outlines(*pair), draws, pair) == pytest.approx([0.5, 0.8, 0.95, 0.99], abs=0.035)


def test_a_logistic_regression():
    x = RNG.normal(size=2000)
    y = 1.0 * (RNG.random(2000) < special.expit(x - 0.5))
    text = gallery()["logistic-regression"].path.read_text()
    a, b = np.meshgrid(np.linspace(-1, 0, 45), np.linspace(0.5, 1.5, 45))
    eta = a[..., None] + b[..., None] * (x - x.mean())
    logs = stats.bernoulli.logpmf(y, special.expit(eta)).sum(axis=-1) - (a**2 + b**2) / 50
    assert moments(text, {"x": x, "y": y, "N": 2000}) == {"alpha": weighed(logs, a), "beta": weighed(logs, b)}


def test_labels_are_summed_out():
    y = np.concatenate([RNG.normal(size=40), RNG.normal(3, 1, 20)])
    text = """model { p ~ dbeta(2, 2); m[1] <- 0; m[2] ~ dnorm(3, 1)
        for (i in 1:60) { z[i] ~ dbern(p); y[i] ~ dnorm(m[z[i] + 1], 1) } }"""
    p, m = np.meshgrid(np.linspace(0.005, 0.995, 199), np.linspace(-1, 6, 200))
    near, far = (1 - p[..., None]) * stats.norm.pdf(y), p[..., None] * stats.norm.pdf(y, m[..., None])
    logs = np.log(near + far).sum(axis=-1) + np.log(p * (1 - p)) - (m - 3) ** 2 / 2
    found, chance = moments(text, {"y": y}), (far / (near + far))[..., 44]
    assert (found["p"], found["m[2]"]) == (weighed(logs, p), weighed(logs, m))
    assert found["z[45]"] == weighed(logs, chance, chance * (1 - chance))


def test_a_funnel_of_eight_groups():
    y, s = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])
    text = """model { m ~ dflat(); t ~ dunif(0, 60)
        for (j in 1:8) { u[j] ~ dnorm(m, 1/t^2); y[j] ~ dnorm(u[j], 1/s[j]^2) } }"""
    t = (np.arange(6000) + 0.5) / 100
    w = 1 / (s**2 + t[:, None] ** 2)
    m = w @ y / w.sum(axis=1)
    logs = (np.log(w) - w * (y - m[:, None]) ** 2).sum(axis=1) / 2 - np.log(w.sum(axis=1)) / 2
    found = moments(text, {"y": y, "s": s})
    assert (found["t"], found["m"]) == (weighed(logs, t), weighed(logs, m, 1 / w.sum(axis=1)))


def test_a_variance_that_does_not_exist():
    text = "model { m ~ dflat(); t ~ dgamma(0.5, 1); for (i in 1:2) { y[i] ~ dnorm(m, t) } }"
    assert moments(text, {"y": [1, 3]}) == {"m": (pytest.approx(2), None), "t": pytest.approx((0.5, 0.5), rel=1e-5)}


NOISE = "t ~ dgamma(3, 3); c ~ dnorm(0, 100); for (i in 1:30) { y[i] ~ %s }"


@pytest.mark.parametrize(
    ("body", "y"),
    [
        ("m ~ dnorm(1, 0.01); " + NOISE % "dnorm(m^2 + c, t)", RNG.normal(25, 1, 30)),
        ("m ~ dnorm(0, 0.01); " + NOISE % "dnorm(sin(m) + c, t)", RNG.normal(0.5, 0.1, 30)),
        ("m ~ dnorm(0, 1e-6); " + NOISE % "dt(m + c, t, 1)", RNG.normal(np.repeat([-90, 70], 15), 0.01)),
        ("m ~ dunif(0, 9); " + NOISE % "dunif(c - t, m)", RNG.uniform(0, 5, 30)),
        ("m ~ dflat(); " + NOISE % "dbern(ilogit(m + c * t))", np.ones(30)),
        (
            "m[1] ~ dnorm(0, 0.01); m[2] ~ dnorm(0, 0.01); t ~ dgamma(3, 3)\n"
            "for (i in 1:30) { z[i] ~ dbern(0.5); y[i] ~ dnorm(m[z[i] + 1], t) }",
            RNG.normal(np.repeat([-4, 9], 15)),
        ),
    ],
    ids=["two signs", "periodic", "two clusters", "a cliff", "improper", "labels that swap"],
)
def test_what_the_grid_cannot_vouch_for_is_declined(body, y):
    assert moments(f"model {{ {body} }}", {"y": y}) == {}


def test_the_summary_gives_exact_values():
    text = "model { rate ~ dgamma(a, 1); for (i in 1:5) { y[i] ~ dpois(rate) } }"
    for draws in (20, 500):
        fit = gibbs.sample(text, {"a": 9, "y": [1, 2, 3, 0, 4]}, parameters={"a": 2}, draws=draws)
        assert fit.exact == {"rate": pytest.approx({"mean": 2, "sd": 12**0.5 / 6})}
    shares = gibbs.sample("vaccines", draws=20).exact
    name, share = next(iter(shares.items()))
    assert "[" in name and share["sd"] == pytest.approx((share["mean"] * (1 - share["mean"])) ** 0.5)
