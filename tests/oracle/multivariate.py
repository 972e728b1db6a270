"""Multivariate nodes, observed or not. An unobserved one is built from scalar quantiles, as a textbook draws it."""

import numpy as np
from scipy import special

from tests.oracle.laws import LAWS, VALID, shares
from tests.oracle.quadrature import State
from tests.oracle.recipe import Term, call, cholesky, constant, inverse, log_determinant, quantile_of, stacked


def _scalar(r, law, args, predicted):
    name = r.name("hidden")
    r.room -= not predicted
    if not predicted:
        return r.add_latent(name, LAWS[law], args)
    r.forward[name] = quantile_of(LAWS[law], args, leaf=True)
    return Term(name, lambda s: s[name])


def _normal(r, size, args, predicted, covariance=False):
    mean, matrix = args
    z = stacked("", [_scalar(r, "dnorm", [constant(0), constant(1)], predicted) for _ in range(size)])

    def value(s):
        root = cholesky(matrix(s) if covariance else inverse(matrix(s)))
        return mean(s) + (root * z(s)).sum(axis=1) + 0 * mean(s).sum(axis=0)  # one invalid argument undoes the node

    return value


def _dirichlet(r, size, args, predicted):
    (alpha,) = args
    parts = [_scalar(r, "dgamma", [lambda s, j=j: alpha(s)[j], constant(1)], predicted) for j in range(size)]

    def value(s):
        gammas = stacked("", parts)(s)
        s.distrust(gammas.sum(axis=0) < 1e-280)
        return shares(gammas)

    return value


def _wishart(r, size, args, predicted):
    scale, k = args
    rows = [[constant(0)] * size for _ in range(size)]
    for j in range(size):
        rows[j][:j] = [_scalar(r, "dnorm", [constant(0), constant(1)], predicted) for _ in range(j)]
        square = _scalar(r, "dchisqr", [lambda s, j=j: k(s) - j], predicted)
        rows[j][j] = Term("", lambda s, square=square: np.sqrt(square(s)))
    bartlett = stacked("", [cell for row in rows for cell in row])

    def value(s):
        root = (cholesky(inverse(scale(s)))[:, :, None] * bartlett(s).reshape(size, size, -1)).sum(axis=1)
        return (root[:, None] * root).sum(axis=2) + 0 * root.sum(axis=(0, 1))

    return value


def _multinomial(r, size, args, predicted):
    (weights, trials), counts = args, []
    for j in range(size):

        def chance(s, j=j):
            p = shares(weights(s))
            return np.where(p[j] == 0, 0, p[j] / p[j:].sum(axis=0))

        counts.append(_scalar(r, "dbin", [chance, lambda s, j=j: trials(s) - sum(c(s) for c in counts[:j])], predicted))
    return stacked("", counts)


def _normal_density(y, mean, precision):
    gap = y - mean
    return (log_determinant(precision) - (gap[:, None] * precision * gap).sum(axis=(0, 1))) / 2


def _dirichlet_density(y, alpha):
    alpha = np.where(VALID["positive"](alpha), alpha, np.nan)
    return special.gammaln(alpha.sum(axis=0)) + ((alpha - 1) * np.log(y) - special.gammaln(alpha)).sum(axis=0)


def _wishart_density(y, scale, k):
    size, k = len(y), np.where(k > len(y) - 1, k, np.nan)
    constant_part = k * size * np.log(2) / 2 + sum(special.gammaln((k - j) / 2) for j in range(size))
    own = (k - size - 1) * log_determinant(y) + k * log_determinant(scale) - (scale * y).sum(axis=(0, 1))
    return own / 2 - constant_part


# How each is built, and its log density up to a constant.
MULTIVARIATE = {
    "dmnorm": (_normal, _normal_density),
    "dmnorm.vcov": (lambda *a: _normal(*a, covariance=True), lambda y, m, v: _normal_density(y, m, inverse(v))),
    "ddirch": (_dirichlet, _dirichlet_density),
    "dwish": (_wishart, _wishart_density),
    "dmulti": (_multinomial, lambda y, w, n: special.xlogy(y, shares(w)).sum(axis=0) + np.log(y.sum(axis=0) == n)),
}


def _span(law, size):
    return ", ".join([f"1:{size}"] * (2 if law == "dwish" else 1))


def unobserved(r, law, size, args, predicted=False):
    name = r.name("new" if predicted else "m")
    r.lines.append(f"{name}[{_span(law, size)}] ~ {call(law, args)}")
    f = MULTIVARIATE[law][0](r, size, args, predicted)
    if not predicted:
        r.factors.append(lambda s: 0 * f(s))
    for at in {(0, 0), (size - 1, 0)} if law == "dwish" else {(0,), (size - 1,)}:
        label = f"{name}[{','.join(str(k + 1) for k in at)}]"
        r.watched[label] = lambda s, at=at: f(s)[at]
    return Term(name, f)


def observed(r, law, size, args, n):
    """`n` rows of data, drawn at the recipe's plausible state. Returns their name."""
    spare, state = type(r)(r.rng), State(r.at)
    f = MULTIVARIATE[law][0](spare, size, args, True)
    for name, quantile in spare.forward.items():
        state[name] = quantile(state, r.rng.uniform(0.03, 0.97, n))
    rows = np.moveaxis(f(state), -1, 0)
    y = r.given("Y", rows if law in ("ddirch", "dwish") else rows.round(2))
    r.loop(n, f"{y}[i, {_span(law, size)}] ~ {call(law, args)}")

    def density(s):
        values = [arg(s) for arg in args]
        return sum(MULTIVARIATE[law][1](row, *values) for row in y(s))

    r.factors.append(density)
    return y.text
