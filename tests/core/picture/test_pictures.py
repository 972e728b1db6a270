"""What a picture draws, against the draws and formulas written out here."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from gibbs_core.picture import Illustrator
from gibbs_core.picture.observed import pictured
from gibbs_core.picture.sample import MOST_DRAWS
from gibbs_core.picture.scene import Choice
from gibbs_core.read.models import open_source
from gibbs_core.run.run import Run
from gibbs_core.summarise.snapshot import Summariser, View
from gibbs_core.target.opening import open_target
from tests.bugs_support import bugs, from_corpus
from tests.support import sample, target_of

RNG = np.random.default_rng(5)
N = 30
X, W, NOISE = RNG.uniform(1, 9, N).round(2), RNG.normal(5, 2, N).round(2), RNG.normal(size=N).round(2)
GROUP, SEX, SIZE = np.arange(N) % 3 + 1, np.arange(N) // 15, RNG.integers(5, 30, N)
PRIORS = "a ~ dnorm(0, 1); b ~ dnorm(0, 4); c ~ dnorm(0, 4); tau ~ dgamma(2, 2)"


class Drawn:
    """The scene after some steps, or at the end. `draws` are the kept ones, and `now` the last, by name."""

    def __init__(self, run, choice=(), steps=None, in_flight=False, illustrator=None):
        steps = run.sweeps * run.sampler.updates if steps is None else steps
        self.snapshot = Summariser(run).snapshot(View(steps, in_flight, (0, 0), ()), None)
        self.scene = (illustrator or Illustrator()).scene(run, self.snapshot, Choice(*choice), 60)
        self.marks, names = [*self.scene.ground, *self.scene.marks], run.target.model.names
        self.draws = dict(zip(names, run.kept().reshape(len(names), -1), strict=True))
        self.now = dict(zip(names, run.kept()[:, 0, -1], strict=True))

    def all(self, layer, form=None):
        return [m for m in self.marks if m.layer == layer and m.points.size and form in (None, m.form)]

    def one(self, layer, form=None):
        (mark,) = self.all(layer, form)
        return mark


def short(target, **settings):
    return sample(target, **{"draws": 120, "burn_in": 20, "chains": 2, "scheme": "systematic"} | settings)


def regression(body, monitor=(), **data):
    return bugs(f"{PRIORS}; for (i in 1:{N}) {{ {body} }}", monitor, **data)


def exhibit(name):
    return open_target(open_source(name))


def assert_band(band, values):
    """`values` is shaped (draw, point)."""
    np.testing.assert_allclose(band, np.quantile(values, [0.025, 0.975], axis=0, method="nearest"), 1e-8, 1e-10)


LINE = "a + b * x[i]"
# Each has its statements, and its mean from the line, b, c and x.
MEANS = {
    "centred": ("m[i] <- a + b * (x[i] - mean(x[])); y[i] ~ dnorm(m[i], tau)", lambda m, b, c, x: m - b * X.mean()),
    "shifted": ("u[i] <- x[i] - 5; y[i] ~ dt(a + b * u[i], tau, 4)", lambda m, b, c, x: m - 5 * b),
    "square in the data": (f"y[i] ~ dnorm({LINE} + c * x2[i], tau)", lambda m, b, c, x: m + c * x**2),
    "hinge": (
        f"h[i] <- max(x[i] - 5, 0); y[i] ~ dnorm({LINE} + c * h[i], tau)",
        lambda m, b, c, x: m + c * np.maximum(x - 5, 0),
    ),
    "held": (f"y[i] ~ dnorm({LINE} + c * w[i]^2, tau)", lambda m, b, c, x: m + c * W.mean().round(1) ** 2),
    "lognormal": (f"y[i] ~ dlnorm({LINE}, 4)", lambda m, *_: np.exp(m + 1 / 8)),
    "gamma": (f"y[i] ~ dgamma(3, exp({LINE}))", lambda m, *_: 3 / np.exp(m)),
    "Weibull": (f"y[i] ~ dweib(2, exp({LINE}))", lambda m, *_: special.gamma(1.5) * np.exp(-m / 2)),
    "binomial": (f"logit(p[i]) <- {LINE}; y[i] ~ dbin(p[i], n[i])", lambda m, *_: special.expit(m)),
    "exposure": (f"y[i] ~ dpois(n[i] * exp({LINE}))", lambda m, *_: np.exp(m)),
    "offset": (f"log(m[i]) <- o[i] + {LINE}; y[i] ~ dpois(m[i])", lambda m, *_: np.exp(m)),
}


@pytest.mark.parametrize("name", MEANS)
def test_a_curve_is_the_models_own_mean(name):
    body, formula = MEANS[name]
    data = {k: v for k, v in {"x2": X**2, "w": W, "n": SIZE, "o": np.log(SIZE)}.items() if f"{k}[i]" in body}

    def mean(a, b, c, x):
        return formula(a + b * x, b, c, x)

    y = np.where(np.arange(N) == 4, np.nan, np.ceil(X / 2))
    drawn = Drawn(short(regression(body, x=X, y=y, **data)))
    assert drawn.scene.choice == Choice("y", "curve", "x")
    x, line = drawn.one("mean").points[0].T
    assert (x.min(), x.max()) == (X.min(), X.max())
    np.testing.assert_allclose(line, mean(*(drawn.now[k] for k in "abc"), x), 1e-8, 1e-10)
    assert_band(drawn.one("band").points[0, ..., 1], mean(*(drawn.draws[k][:, None] for k in "abc"), x))
    size = SIZE if {"n", "o"} & data.keys() else 1
    np.testing.assert_allclose(drawn.one("data").points, np.delete(np.column_stack([X, y / size]), 4, axis=0))
    np.testing.assert_allclose(drawn.one("missing").points, [[X[4], (drawn.now["y[5]"] / np.ones(N) / size)[4]]])
    assert (f"w = {W.mean():.1f}" in drawn.one("mean").words) == (name == "held")


def test_a_mean_that_no_curve_can_show_is_given_for_each_datum():
    drawn = Drawn(short(regression("u[i] <- x[i] * w[i]; y[i] ~ dnorm(a + b*x[i] + c*u[i], tau)", x=X, w=W, y=NOISE)))
    a, b, c = (drawn.now[k] for k in "abc")
    np.testing.assert_allclose(drawn.one("mean", "dashes").points[0], np.column_stack([X, a + b * X + c * X * W]))


def test_a_long_inner_product_is_shown_by_fitted_values_or_with_the_rest_held():
    design = RNG.normal(size=(N, 10)).round(2)
    body = f"for (k in 1:10) {{ b[k] ~ dnorm(0, 1) }}; for (i in 1:{N}) {{ y[i] ~ dnorm(inprod(X[i,], b[]), 1) }}"
    run = short(bugs(body, X=design, y=NOISE))
    drawn, b = Drawn(run), run.kept()[:, 0, -1]
    np.testing.assert_allclose(drawn.one("mean").points, np.column_stack([design @ b, NOISE]))
    curve = Drawn(run, ("y", "curve", "X[,3]")).one("mean")
    x, line = curve.points[0].T
    np.testing.assert_allclose(line, b[2] * x + np.delete(b * design.mean(axis=0), 2).sum(), atol=0.05 * abs(b).sum())
    np.testing.assert_allclose(np.diff(line) / np.diff(x), b[2])
    assert "held" in curve.words


def test_each_group_has_its_own_line_and_colour():
    body = (
        f"{PRIORS}; for (k in 1:3) {{ u[k] ~ dnorm(0, 1) }}; for (i in 1:{N}) {{ y[i] ~ dnorm(u[g[i]] + b*x[i], tau) }}"
    )
    drawn = Drawn(short(bugs(body, x=X, g=GROUP, y=NOISE + GROUP)))
    assert [(mark.words, mark.colour) for mark in drawn.all("mean")] == [("g = 1", 0), ("g = 2", 1), ("g = 3", 2)]
    for k, mark in enumerate(drawn.all("mean"), 1):
        x, line = mark.points[0].T
        np.testing.assert_allclose(line, drawn.now[f"u[{k}]"] + drawn.now["b"] * x)
    np.testing.assert_array_equal(drawn.one("data").labels, GROUP - 1)


def test_one_step_moves_the_line_and_leaves_the_last_sweeps_behind():
    run = short(regression("y[i] ~ dnorm(a + b * x[i], tau)", x=X, y=X + NOISE), chains=1)
    (a, b), updates = (run.values[run.target.model.index(k), 0] for k in "ab"), run.sampler.updates
    steps = 25 * updates + int(run.sampler.steps_of(run.target.model.index("b"))[0])
    drawn = Drawn(run, steps=steps, in_flight=True)
    mark = drawn.one("mean")
    x = mark.points[0, :, 0]
    np.testing.assert_allclose(mark.before[0, :, 1], a[26] + b[25] * x)
    np.testing.assert_allclose(mark.points[0, :, 1], a[26] + b[26] * x)
    grey, blue = drawn.all("earlier")
    np.testing.assert_allclose(blue.points[..., 1], a[21:26, None] + b[21:26, None] * x)
    np.testing.assert_allclose(grey.points[-1, :, 1], a[20] + b[20] * x)
    assert not drawn.all("band")
    assert_band(Drawn(run, steps=60 * updates).one("band").points[0, ..., 1], a[21:61, None] + b[21:61, None] * x)


def test_the_change_point_shifts():
    drawn = Drawn(short(exhibit("change-point")))
    i, line = drawn.one("mean").points[0].T
    np.testing.assert_allclose(line, np.where(i <= drawn.now["k"], drawn.now["early"], drawn.now["late"]))


MIXTURES = {
    "picked": "w[1] <- 1 - p; w[2] <- p; m[1] <- a; m[2] <- a + b; "
    "for (i in 1:30) { z[i] ~ dcat(w[]); y[i] ~ dnorm(m[z[i]], tau) }",
    "added": "for (i in 1:30) { z[i] ~ dbern(p); y[i] ~ dnorm(a + b * z[i], tau) }",
}


@pytest.mark.parametrize("name", MIXTURES)
def test_a_mixture_shows_its_parts_and_its_labels(name):
    y, first = NOISE + 2 * SEX, int(name == "picked")
    run = short(bugs(f"{PRIORS}; p ~ dbeta(2, 2); {MIXTURES[name]}", y=y))
    drawn = Drawn(run)
    now, (x, curve) = drawn.now, drawn.one("mean").points[0].T
    weights, means = (1 - now["p"], now["p"]), (now["a"], now["a"] + now["b"])
    parts = [w * stats.norm(m, now["tau"] ** -0.5).pdf(x) for w, m in zip(weights, means, strict=True)]
    np.testing.assert_allclose([mark.points[0, :, 1] for mark in drawn.all("parts")], parts)
    np.testing.assert_allclose(curve, sum(parts))
    low, high = drawn.one("bars").points.transpose(1, 2, 0)
    assert ((high[0] - low[0]) / 0.94 * high[1]).sum() == pytest.approx(1)
    dots, share = drawn.one("data", "dots"), np.array([drawn.draws[f"z[{i + 1}]"].mean() - first for i in range(N)])
    np.testing.assert_array_equal(dots.points[:, 0], y)
    np.testing.assert_allclose(0.5 + (dots.labels - 0.5) * dots.values, share, atol=1e-12)

    z = [run.target.model.index(f"z[{i + 1}]") for i in range(N)]
    early = Drawn(run, steps=3 * run.sampler.updates + int(run.sampler.steps_of(z[7])[0]), in_flight=True)
    assert early.one("lit").points[:, 0].tolist() == [y[7]]
    expected = np.where(np.arange(N) <= 7, run.values[z, 0, 4], run.values[z, 0, 3]) - first
    np.testing.assert_array_equal(early.one("data", "dots").labels, expected)


@pytest.mark.parametrize(
    ("law", "y", "density"),
    [
        ("dbin(p, 20)", 7, lambda p, x: stats.binom(20, p).pmf(x)),
        ("dpois(400 * p)", 300, lambda p, x: stats.poisson(400 * p).pmf(x)),
        ("dnorm(p, 1) T(0, )", 0.4, lambda p, x: stats.truncnorm(-p, np.inf, p).pdf(x)),
    ],
)
def test_one_datum_lies_under_its_distribution(law, y, density):
    drawn = Drawn(short(bugs(f"p ~ dbeta(2, 2); y ~ {law}", y=y)))
    x, curve = drawn.one("mean", "lines").points[0].T
    np.testing.assert_allclose(curve, density(drawn.now["p"], x), atol=1e-12)
    assert drawn.one("data").points.tolist() == [[y, 0]] and x.min() < y < x.max()


def test_censored_values_count_in_the_bars_and_predictions_do_not():
    y = np.array([1, 2, 3, 1.5, 0.5, np.nan, np.nan, np.nan])
    body = "r ~ dgamma(2, 2); for (i in 1:8) { y[i] ~ dexp(r) }; for (i in 1:7) { over[i] ~ dinterval(y[i], 3.5) }"
    drawn = Drawn(short(bugs(body, y=y, over=[0, 0, 0, 0, 0, 1, 1])))
    low, high = drawn.one("bars").points.transpose(1, 2, 0)
    assert ((high[0] - low[0]) / 0.94 * high[1]).sum() == pytest.approx(5 / 7)
    assert drawn.one("missing").points[:, 0].tolist() == [drawn.now[f"y[{i}]"] for i in (6, 7, 8)]


def test_groups_show_raw_and_shrunken_means():
    body = (
        f"{PRIORS}; for (k in 1:3) {{ u[k] ~ dnorm(a, tau) }}; for (i in 1:{N}) {{ y[i] ~ dpois(exp(u[g[i]]) * t[i]) }}"
    )
    y = np.ceil(X)
    drawn = Drawn(short(bugs(body, g=GROUP, t=SIZE, y=y)))
    assert drawn.scene.choice == Choice("y", "groups", "g") and drawn.scene.y.title == "y / t"
    rates = np.exp([drawn.draws[f"u[{k}]"] for k in (1, 2, 3)]).T
    np.testing.assert_allclose(
        drawn.one("raw").points[:, 0, 1], np.bincount(GROUP, y)[1:] / np.bincount(GROUP, SIZE)[1:]
    )
    np.testing.assert_allclose(drawn.one("mean").points[:, 0, 1], np.exp([drawn.now[f"u[{k}]"] for k in (1, 2, 3)]))
    np.testing.assert_allclose(drawn.one("band", "dots").points[:, 1], rates.mean(axis=0))
    assert_band(drawn.one("band", "intervals").points[..., 1].T, rates)
    assert "shrunken" in drawn.one("band", "intervals").words


def test_a_two_way_array_of_unknowns_is_an_image():
    run = short(bugs("for (i in 1:3) { for (j in 1:4) { s[i, j] ~ dbern(i / (i + j)) } }"))
    drawn, draws = Drawn(run), run.kept().reshape(3, 4, 2, -1)
    for layer, expected in (("current", draws[:, :, 0, -1]), ("kept", draws.mean(axis=(2, 3)))):
        np.testing.assert_allclose((drawn.one(layer, "image").values.T[::-1] - 0.08) / 0.92, expected, atol=1e-12)


def test_an_ellipse_holds_95_percent_of_its_normal():
    drawn = Drawn(short(from_corpus("multivariate_normal"), scheme="blocked"), ("Y", "pair", "Y[,1] and Y[,3]"))
    precision = np.array([[drawn.now[f"W[{i},{j}]"] for j in (1, 2, 3)] for i in (1, 2, 3)])
    gaps = drawn.one("mean").points[0] - [drawn.now["mu[1]"], drawn.now["mu[3]"]]
    distances = (gaps @ np.linalg.inv(np.linalg.inv(precision)[np.ix_([0, 2], [0, 2])]) * gaps).sum(axis=1)
    np.testing.assert_allclose(distances, stats.chi2(2).ppf(0.95))


def test_ordered_categories_have_the_mean_of_their_weights():
    drawn = Drawn(short(from_corpus("ordinal_regression", ("beta", "cut")), scheme="blocked"))
    x, line = drawn.one("mean").points[0].T
    below = [special.expit(drawn.now[f"cut[{k}]"] - drawn.now["beta"] * x) for k in (1, 2, 3)]
    np.testing.assert_allclose(line, 4 - sum(below))


def test_nodes_that_are_not_recorded_are_replayed():
    whole, part = (
        Drawn(short(regression("y[i] ~ dnorm(a + b * x[i], tau)", monitor, x=X, y=X + NOISE), thin=3))
        for monitor in ((), ("tau",))
    )
    for layer in ("mean", "band", "earlier"):
        np.testing.assert_allclose(part.one(layer).points, whole.one(layer).points)


def test_a_long_run_is_summed_up_by_evenly_spaced_draws_however_it_was_watched():
    run = short(regression("y[i] ~ dnorm(a + b * x[i], tau)", x=X, y=X + NOISE), draws=4 * MOST_DRAWS, chains=1)
    illustrator = Illustrator()
    for sweep in (100, 3000, 700):
        Drawn(run, steps=sweep * run.sampler.updates, illustrator=illustrator)
    drawn = Drawn(run, illustrator=illustrator)
    x, band = drawn.one("band").points[0, 0, :, 0], drawn.one("band").points[0, ..., 1]
    assert_band(band, drawn.draws["a"][::4, None] + drawn.draws["b"][::4, None] * x)
    assert "1,000 evenly spaced draws, of 4,000" in drawn.scene.caption


@pytest.mark.parametrize("monitor", [(), ("a", "b", "p", "tau"), ("a",)])
def test_saved_draws_that_cannot_be_replayed_show_what_they_hold(monitor):
    body = f"{PRIORS}; p ~ dbeta(2, 2); {MIXTURES['added']}"
    first = short(bugs(body, monitor, y=NOISE + 2 * SEX))
    run = Run(first.target, first.sampler, replace(first.settings, seed=first.settings.seed + 1), saved=first.saved())
    drawn, expected = (Drawn(each, steps=100 * run.sampler.updates) for each in (run, first))
    assert run.stored_until and len(drawn.one("data").points) == N
    assert ("lack" in drawn.scene.caption) == bool(monitor) == (drawn.one("data").labels is None)
    for layer in ("mean", "band"):
        if monitor == ("a",):
            assert not drawn.all(layer)
        else:
            np.testing.assert_allclose(drawn.one(layer).points, expected.one(layer).points)


def test_many_data_cost_no_more_to_draw_than_a_few_thousand():
    x = RNG.normal(size=30_000)
    body = "a ~ dnorm(0, 1); for (i in 1:30000) { z[i] ~ dbern(0.5); y[i] ~ dnorm(a * x[i] + z[i], 1) }"
    run = short(bugs(body, x=x, y=x + RNG.normal(size=x.size)), draws=3, burn_in=0, chains=1)
    for kind in ("curve", "histogram", "fitted"):
        assert sum(mark.points.size for mark in Drawn(run, ("y", kind)).marks) < 12_000


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("anova_sum_to_zero", ("Y", "groups", "g")),
        ("hidden_markov", ("y", "curve", "t")),
        ("missing_covariates", ("y", "curve", "x")),
        ("occupancy", ("y", "image", "")),
        ("random_slopes", ("Y", "curve", "time")),
        ("weibull_censored", ("t", "groups", "arm")),
        ("zeros_and_ones_tricks", ("y", "histogram", "")),
    ],
)
def test_the_structure_chooses_the_picture_and_every_other_choice_works(name, expected):
    run = short(from_corpus(name), scheme="blocked", draws=25, chains=1)
    first = Drawn(run, ("no such array", "fitted", "x")).scene
    assert first.choice == Choice(*expected)
    for array in first.options["array"]:
        for kind in Drawn(run, (array,)).scene.options["kind"]:
            for against in Drawn(run, (array, kind)).scene.options["against"]:
                drawn = Drawn(run, (array, kind, against))
                assert drawn.scene.choice == Choice(array, kind, against)
                assert any(np.isfinite(mark.points).any() for mark in drawn.marks)


def test_a_model_with_no_data_has_no_picture():
    assert not pictured(target_of("bivariate-normal").model.graph)
    assert not pictured(bugs("k ~ dcat(w[]); x ~ dnorm(k, 1)", w=[1, 2, 3]).model.graph)


@pytest.mark.parametrize(
    ("law", "y", "pulled", "allowed"),
    [
        ("dbin(p, 20)", 7, [-3, 8.4, 99], [0, 8, 20]),
        ("dbeta(p, 1)", 0.5, [-3, 0.12345, 99], [0.01, 0.12, 0.99]),
        ("dnorm(p, 1) T(, 2)", 0.5, [-3.14159, 99], [-3.14, 1.99]),
    ],
)
def test_a_dragged_value_stays_in_the_support(law, y, pulled, allowed):
    handles = Drawn(short(bugs(f"p ~ dbeta(2, 2); y ~ {law}", y=y))).scene.handles
    assert [handles.value_at(0, position, 0.03) for position in pulled] == allowed


COUNTS = "data y = c(4, 5, 1, 0, 2, 1); data x = c(1, 2, 3, 5, 8, 9); var a; var b; "
BY_HAND = {
    "named": ("density = prod(normal(y, mean = a + b*x, sd = 2))", lambda a, b, x: a + b * x),
    "squares": ("log_density = -sum((a + b*x - y)^2) / 8", lambda a, b, x: a + b * x),
    "Poisson": ("log_density = sum(y*(a + b*x) - exp(a + b*x))", lambda a, b, x: np.exp(a + b * x)),
    "change": (
        "var k in {1..5}; density = prod(poisson(y[i], mean = exp(a)) for i in 1..k)"
        " * prod(poisson(y[i], mean = exp(b)) for i in k + 1..6) * exp(-a^2 - b^2)",
        lambda a, b, x, k: np.exp(np.where(x <= k, a, b)),
    ),
}


@pytest.mark.parametrize("name", BY_HAND)
def test_a_density_has_its_mean_however_its_likelihood_is_written(name):
    text, mean = BY_HAND[name]
    drawn = Drawn(short(target_of(COUNTS + text)))
    x, line = drawn.one("mean").points[0].T
    assert drawn.scene.choice.array == "y"
    np.testing.assert_allclose(line, mean(x=x, **drawn.now))


def test_a_factor_of_no_family_is_scaled_to_an_area_of_1():
    body = """data { for (i in 1:5) { zero[i] <- 0 } }
    model { m ~ dnorm(0, 1); for (i in 1:5) { zero[i] ~ dpois(900 + abs(y[i] - m)) } }"""
    drawn = Drawn(short(bugs(body, y=[-1.5, 0.2, 0.3, 1.1, 2.5])))
    x, curve = drawn.one("mean").points[0].T
    shape = np.exp(-abs(x - drawn.now["m"]))
    np.testing.assert_allclose(curve, shape / shape.sum() / (x[1] - x[0]))
    assert drawn.scene.options["array"] == ["y"] and "scaled" in drawn.scene.caption


def test_latent_classes_mix_their_weights():
    body = """for (k in 1:2) { w[k, 1:3] ~ ddirch(a) }; q ~ ddirch(a[1:2])
    for (i in 1:6) { z[i] ~ dcat(q); y[i] ~ dcat(w[z[i], ]) }"""
    drawn = Drawn(short(bugs(body, y=[1, 2, 2, 3, 3, 1], a=[1, 1, 1])))
    expected = [sum(drawn.now[f"q[{k}]"] * drawn.now[f"w[{k},{j}]"] for k in (1, 2)) for j in (1, 2, 3)]
    np.testing.assert_allclose(drawn.one("mean").points[:, 0, 1], expected)
    assert drawn.one("data", "dots").labels is not None
