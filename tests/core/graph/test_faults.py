"""Faults that other engines have had. Each right answer is a closed form, or a sum over a grid."""

import numpy as np
import pytest
from scipy import special, stats

from gibbs_core.summarise.explain import explain
from tests.bugs_support import bugs, posterior
from tests.support import assert_mean, assert_moments

LINE, HALF = np.linspace(-12, 12, 9601), np.linspace(1e-4, 40, 200_000)
pytestmark = pytest.mark.parametrize("scheme", ["systematic", "blocked"])


def assert_on_grid(draws, grid, logs):
    weights = np.exp(logs - logs.max())
    mean = weights @ grid / weights.sum()
    assert_moments(draws, mean, np.sqrt(weights @ (grid - mean) ** 2 / weights.sum()))


def test_every_child_is_classified(scheme):
    a, x, y = np.array([0, 2, -1]), np.array([1, 3, -2]), np.array([0.5, 4, -2])
    draws = posterior(bugs("for (i in 1:3) { y[i] ~ dnorm(a[i] + x[i]*b, 1) }; b ~ dnorm(0, 1)", a=a, x=x, y=y), scheme)
    assert_moments(draws["b"], x @ (y - a) / 15, 15**-0.5)


def test_a_node_that_is_also_an_index(scheme):
    target = bugs("k ~ dpois(1) T(1, 3); y ~ dpois(k * w[k])", w=[5, 1, 2], y=4)
    k = np.arange(1, 4)
    assert_on_grid(
        posterior(target, scheme)["k"], k, stats.poisson.logpmf(k, 1) + stats.poisson.logpmf(4, k * [5, 1, 2])
    )


def test_a_child_reached_by_two_paths(scheme):
    draws = posterior(bugs("m ~ dnorm(0, 1); a <- m; b <- 2*m; y ~ dnorm(a + b, 1)", y=3), scheme)
    assert_moments(draws["m"], 0.9, 0.1**0.5)


def test_a_mean_that_is_a_slice_of_the_node(scheme):
    model = "m[1:3] ~ dmnorm(zero, I3); y[1:2] ~ dmnorm(m[2:3], I3[1:2, 1:2])"
    draws = posterior(bugs(model, zero=[0, 0, 0], I3=np.eye(3), y=[2, -4]), scheme)
    for name, mean, variance in (("m[1]", 0, 1), ("m[2]", 1, 0.5), ("m[3]", -2, 0.5)):
        assert_moments(draws[name], mean, variance**0.5)


def test_a_scaled_wishart_precision(scheme):
    y, scale = np.array([[1, 2], [-1, 0.5], [0.3, -1]]), np.array([[2, 0.5], [0.5, 1]])
    model = "W ~ dwish(R, 4); P <- 5 * W; for (i in 1:3) { y[i, ] ~ dmnorm(zero, P) }"
    draws, expected = (
        posterior(bugs(model, R=scale, y=y, zero=[0, 0]), scheme),
        stats.wishart(7, np.linalg.inv(scale + 5 * y.T @ y)),
    )
    for name, at in (("W[1,1]", (0, 0)), ("W[2,1]", (1, 0))):
        assert_moments(draws[name], expected.mean()[at], expected.var()[at] ** 0.5)


def test_a_dirichlet_that_is_not_conjugate(scheme):
    target = bugs("p ~ ddirch(a); y ~ dbin(p[1] + p[2], 10)", a=[1, 2, 3], y=8)
    assert explain(target)["p"].family is None
    assert_moments(posterior(target, scheme)["p[3]"], 5 / 16, stats.beta(5, 11).std())


def test_an_indicator_with_tiny_likelihoods(scheme):
    draws = posterior(bugs("z ~ dbern(0.5); y ~ dnorm(z / 1000, 1)", y=1000), scheme)
    assert_mean(draws["z"], 1 / (1 + np.exp(-1)))


def test_a_vague_gamma_never_gives_zero(scheme):
    draws = posterior(bugs("tau ~ dgamma(0.001, 0.001); y ~ dnorm(0, tau)"), scheme)
    assert draws["tau"].min() > 0
    assert np.isfinite(draws["y"]).all()


def test_a_vague_gamma_on_a_shape(scheme):
    y = np.array([1.2, 0.4, 3.1, 2.2])
    draws = posterior(bugs("for (i in 1:4) { y[i] ~ dgamma(a, 1) }; a ~ dgamma(0.01, 0.01)", y=y), scheme)
    assert_on_grid(
        draws["a"], HALF, stats.gamma.logpdf(HALF, 0.01, scale=100) + stats.gamma.logpdf(y[:, None], HALF).sum(axis=0)
    )


def test_latent_states_need_no_inits(scheme):
    model = (
        "N ~ dpois(2); z ~ dbern(0.001); for (j in 1:2) { y[j] ~ dbin(0.5 * z, N) }; top ~ dunif(0, "
        "1e4); w ~ dunif(0, top)"
    )
    draws, n = posterior(bugs(model, y=[40, 37], w=9990), scheme), np.arange(40, 90)
    assert_on_grid(draws["N"], n, stats.poisson.logpmf(n, 2) + stats.binom.logpmf([[40], [37]], n, 0.5).sum(axis=0))
    assert (draws["z"] == 1).all()
    assert draws["top"].min() > 9990


def test_a_truncated_child_is_not_conjugate_but_a_censored_one_is(scheme):
    draws = posterior(
        bugs("m ~ dnorm(0, 1); y ~ dnorm(m, 1) T(0, ); k ~ dnorm(0, 1); w ~ dnorm(k, 1) I(1, )", y=0.3), scheme
    )
    assert_on_grid(draws["m"], LINE, -(LINE**2) / 2 - (0.3 - LINE) ** 2 / 2 - stats.norm.logcdf(LINE))
    assert_on_grid(draws["k"], LINE, -(LINE**2) / 2 + stats.norm.logcdf(LINE - 1))


def test_a_sum_of_squares_far_from_zero(scheme):
    y = 1e8 + np.array([-1.5, 0.2, 2.1, -0.8, 0.4, 1.1])
    draws = posterior(bugs("for (i in 1:6) { y[i] ~ dnorm(m, tau) }; m ~ dflat(); tau ~ dgamma(1, 1)", y=y), scheme)
    assert_mean(draws["tau"], 3.5 / (1 + y.var() * 3))


def test_a_regression_with_forty_covariates_stays_exact(scheme):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(90, 40)) + 0.2, rng.normal(size=90)
    target = bugs(
        "for (i in 1:90) { y[i] ~ dnorm(inprod(X[i, ], b), 1) }; for (k in 1:40) { b[k] ~ dnorm(0, 2) }", X=x, y=y
    )
    assert explain(target)["b"].family == "normal"
    draws, covariance = posterior(target, scheme), np.linalg.inv(x.T @ x + 2 * np.eye(40))
    for k in (0, 17, 39):
        assert_moments(draws[f"b[{k + 1}]"], (covariance @ x.T @ y)[k], covariance[k, k] ** 0.5)


def test_latent_states_that_rule_each_other_out(scheme):
    model = """z[1] ~ dbern(0.4); z[2] ~ dbern(0.7 * z[1] + 0.4 * (1 - z[1]))
    z[3] ~ dbern(0.7 * z[2] + 0.4 * (1 - z[1]) * (1 - z[2])); N ~ dpois(3); for (j in 1:2) { y[j] ~ dbin(q[j], N) }"""
    draws = posterior(bugs(model, y=[4, 2], q=[1, 0.5]), scheme)
    assert_mean(draws["z[3]"], 0.7 * (0.4 * 0.7 + 0.6 * 0.4) + 0.4 * 0.6 * 0.6)
    assert (draws["N"] == 4).all()


def test_a_covariance_whose_inverse_has_zeros(scheme):
    model = "for (i in 1:9) { for (j in 1:9) { S[i, j] <- pow(0.7, abs(i - j)) } }; w ~ dmnorm(zero, inverse(S))"
    draws = posterior(bugs(model, zero=np.zeros(9)), scheme)
    assert_mean(draws["w[2]"] * draws["w[4]"], 0.49)


def test_a_mixture_of_multivariate_normals_is_conjugate(scheme):
    """Each label is all but certain, so the answer is that of separate groups."""
    y, scale = np.array([[1, 2], [-1, 0.5], [0.3, -1], [2, 2]]), np.array([[2, 0.5], [0.5, 1]])
    model = """for (i in 1:4) { z[i] ~ dcat(w[i, ]); y[i, ] ~ dmnorm(zero, W[, , z[i]]); x[i, ] ~ dmnorm(m[z[i], ], R) }
    for (k in 1:2) { W[1:2, 1:2, k] ~ dwish(R, 4); m[k, 1:2] ~ dmnorm(zero, R) }"""
    target = bugs(model, R=scale, y=y, x=y, zero=[0, 0], w=[[1, 1e-30]] * 3 + [[1e-30, 1]])
    assert [explain(target)[name].family for name in "Wm"] == ["wishart", "multivariate normal"]
    draws, expected = posterior(target, scheme), stats.wishart(7, np.linalg.inv(scale + y[:3].T @ y[:3]))
    assert_moments(draws["W[1,2,1]"], expected.mean()[0, 1], expected.var()[0, 1] ** 0.5)
    assert_moments(draws["m[2,1]"], 1, (np.linalg.inv(scale)[0, 0] / 2) ** 0.5)


def test_a_multinomial_logit(scheme):
    model = """b ~ dnorm(0, 1)
        for (i in 1:2) {
          y[i, ] ~ dmulti(p[i, ], 9)
          for (k in 1:3) { log(e[i, k]) <- b * x[i, k]; p[i, k] <- e[i, k] / sum(e[i, ]) }
        }"""
    x, y, b = np.array([[0, 1, 2], [1, -1, 0.5]]), np.array([[1, 0, 8], [4, 2, 3]]), np.linspace(-5, 5, 2001)
    logs = stats.norm.logpdf(b) + (y * special.log_softmax(b[:, None, None] * x, axis=2)).sum(axis=(1, 2))
    assert_on_grid(posterior(bugs(model, x=x, y=y), scheme)["b"], b, logs)


@pytest.mark.parametrize("trials", [12, 200])
def test_an_unobserved_binomial_count(scheme, trials):
    k = np.arange(trials + 1)
    logs = stats.binom.logpmf(k, trials, 0.3) + stats.poisson.logpmf(3, np.sqrt(k))
    assert_on_grid(posterior(bugs("k ~ dbin(0.3, n); y ~ dpois(sqrt(k))", n=trials, y=3), scheme)["k"], k, logs)


def test_a_weight_that_no_observation_chooses_cannot_be_negative(scheme):
    model = """lo ~ dunif(0, 1); hi ~ dunif(0, 1); p[1] <- lo; p[2] <- hi - lo; p[3] <- 1 - hi
        for (i in 1:6) { grade[i] ~ dcat(p[]) }"""
    draws = posterior(bugs(model, grade=[1, 1, 1, 3, 3, 3]), scheme)
    assert_moments(draws["lo"], 4 / 9, stats.beta(4, 5).std())
    assert_moments(draws["hi"], 5 / 9, stats.beta(5, 4).std())


def test_the_log_of_a_product_needs_the_product_to_be_positive(scheme):
    y, i = np.array([0.6, 0.9, 1.7, 1.8, 2.6, 3.1]), np.arange(1, 7)
    draws = posterior(bugs("for (i in 1:6) { y[i] ~ dlnorm(log(a * i), 4) }; a ~ dnorm(0, 0.01)", y=y), scheme)
    assert_on_grid(draws["a"], HALF, -(HALF**2) / 200 - 2 * (np.log(HALF[:, None] * i / y) ** 2).sum(axis=1))


def test_a_root_that_cancels_still_confines_its_argument(scheme):
    target = bugs("a ~ dnorm(0, 1); s <- sqrt(a); y ~ dnorm(s * s, 1)", y=-1)
    assert explain(target)["a"].family == "truncated normal"
    assert_on_grid(posterior(target, scheme)["a"], HALF, -(HALF**2) / 2 - (HALF + 1) ** 2 / 2)


def test_a_precision_that_a_switch_could_make_zero_stays_conjugate(scheme):
    target = bugs("z ~ dbern(0.5); tau ~ dgamma(2, 1); y ~ dnorm(0, z * tau)", y=1)
    assert explain(target)["tau"].family == "gamma"
    draws = posterior(target, scheme)
    assert (draws["z"] == 1).all()
    assert_moments(draws["tau"], 2.5 / 1.5, 2.5**0.5 / 1.5)


@pytest.mark.parametrize(
    "loss",
    [
        "zero ~ dpois(1000 - logdensity.pois(y[1], r) - logdensity.pois(y[2], r) - logdensity.pois(y[3], r))",
        "for (i in 1:12) { L[i] <- dpois(many[i], r) }; zero ~ dpois(1000 - log(prod(L)) / 4)",
    ],
)
def test_a_density_function_does_not_overflow(scheme, loss):
    y = [130, 150, 180]
    draws = posterior(bugs(f"r ~ dunif(0, 1000); {loss}", y=y, many=y * 4, zero=0), scheme)
    assert_moments(draws["r"], 461 / 3, 461**0.5 / 3)


def test_the_inverse_and_determinant_of_an_unsymmetric_matrix(scheme):
    model = """rho ~ dunif(-0.9, 0.9); for (i in 1:3) { for (j in 1:3) { A[i, j] <- equals(i, j) - rho * W[i, j] } }
        m <- inverse(A) %*% x; for (i in 1:3) { y[i] ~ dnorm(m[i], 25) }; w ~ dnorm(logdet(A), 900)"""
    links, x, y = np.array([[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]]), [1, 2, 3], [3, 4, 5]
    rho = np.linspace(-0.9, 0.9, 4001)
    a = np.eye(3) - rho[:, None, None] * links
    logs = -12.5 * ((np.linalg.inv(a) @ x - y) ** 2).sum(axis=1) - 450 * (np.log(np.linalg.det(a)) + 0.2) ** 2
    assert_on_grid(posterior(bugs(model, W=links, x=x, y=y, w=-0.2), scheme)["rho"], rho, logs)


def test_a_table_with_one_row(scheme):
    model = "data { D <- dim(X) } model { r ~ dnorm(0, 1); for (i in 1:D[1]) { y[i] ~ dnorm(r, 1) } }"
    assert_moments(posterior(bugs(model, X=[[1, 2, 3]], y=[4, 4, 4]), scheme)["r"], 2, 0.5**0.5)


@pytest.mark.parametrize(
    ("statement", "y", "likelihood"),
    [
        ("y ~ dinterval(2, a)", 0, lambda a: 1.0 * (a >= 2)),
        ("y ~ ddirch(c(a, 1))", [0.9, 0.1], lambda a: a * 0.9**a),
        ("y ~ dwish(a, 4)", 0.5, lambda a: a**2 * np.exp(-a / 4)),
    ],
)
def test_an_observed_vector_informs_its_grandparents(scheme, statement, y, likelihood):
    draws = posterior(bugs(f"rate ~ dgamma(6, 6); a ~ dexp(rate); {statement}", y=y), scheme)
    a = np.linspace(1e-4, 400, 400_000)
    weights = (6 + a) ** -7 * likelihood(a)
    assert_mean(draws["rate"], weights @ (7 / (6 + a)) / weights.sum())


@pytest.mark.parametrize(
    ("statements", "negative"),
    [
        ("v <- c(1:12, sqrt(a)); y ~ dnorm(max(v) - 12, 1)", 0),
        ("v <- sort(c(1, sqrt(a))); y ~ dnorm(step(v[1]), 1)", 0),
        ("m[1] <- log(a); m[2] <- sqrt(a); y ~ dnorm(z * m[j] * 1e-9, 1)", 1 / 3),
        ("for (i in 1:12) { m[i] <- log(a * i) }; y ~ dnorm(z * sum(m) * 1e-9, 1)", 1 / 3),
        ("m[1] <- log(a); m[2] <- sqrt(a); new ~ dnorm(m[j], 1); y ~ dnorm(j, 1)", 0.5),
        ("for (i in 1:12) { m[i] <- log(a * i) }; v <- c(z * sum(m), z * sum(m)); y ~ dnorm(v[j] * 1e-9, 1)", 1 / 3),
        ("new ~ dnorm(1 / step(a), 1); y ~ dnorm(j, 1)", 0.5),
        ("new ~ dcat(c(1, a, 1)); y ~ dnorm(j, 1)", 0.5),
    ],
)
def test_an_undefined_value_in_a_kernel(scheme, statements, negative):
    draws = posterior(bugs(f"a ~ dnorm(0, 1); z ~ dbern(0.5); j ~ dcat(c(1, 1)); {statements}", y=0), scheme)
    assert_mean(draws["a"] < 0, negative)
    if "new" in draws:
        np.testing.assert_array_equal(np.isnan(draws["new"]), draws["a"] < 0)
