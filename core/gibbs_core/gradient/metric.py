"""The metric: a matrix L such that the posterior is about a standard normal in y, where the position is L y.

L is full for the first `dense` coordinates, and diagonal for the rest. It is fitted as nutpie does (Seyboldt, Carlson
and Carpenter 2025): LLᵀ is the geometric mean of the draws' covariance and the inverse of their gradients' covariance.
For a normal that is exact as soon as there are more draws than coordinates.
"""

from __future__ import annotations

import math

from gibbs_core.compile.runtime.maths import plus
from gibbs_core.compile.runtime.native import Reals, independent, inline, native, shifted

Metric = tuple[Reals, Reals, int, int]  # the diagonal, the full part by columns, `size` and `dense`
# The means of the draws and of the gradients, then their sums of squares, and then a square that has the draws' sums of
# products below its diagonal and the gradients' above.
Moments = Reals
_RIDGE = 1e-12  # Any more would blunt a narrow posterior
_FEWEST_EACH = 1.5  # draws for each dense coordinate


@inline
def advance(position: Reals, momentum: Reals, step: float, metric: Metric) -> None:
    """Adds step × L × momentum."""
    scales, columns, size, dense = metric
    for k in range(0, dense - 3, 4):
        column = shifted(columns, k * dense)
        w, x, y, z = step * momentum[k], step * momentum[k + 1], step * momentum[k + 2], step * momentum[k + 3]
        for i in independent(0, dense):
            first = w * column[i] + x * column[dense + i]
            position[i] += first + (y * column[2 * dense + i] + z * column[3 * dense + i])
    for k in range(dense & -4, dense):
        column, x = shifted(columns, k * dense), step * momentum[k]
        for i in independent(0, dense):
            position[i] += x * column[i]
    for i in independent(dense, size):
        position[i] += step * scales[i] * momentum[i]


@inline
def whiten(force: Reals, gradient: Reals, metric: Metric) -> None:
    """Lᵀ × gradient."""
    scales, columns, size, dense = metric
    for k in range(dense):
        column, total = shifted(columns, k * dense), 0.0
        for i in independent(0, dense):
            total = plus(total, column[i] * gradient[i])
        force[k] = total
    for i in independent(dense, size):
        force[i] = scales[i] * gradient[i]


@native
def observe(moments: Moments, count: float, x: Reals, gradient: Reals, size: int, dense: int) -> None:
    """Welford's update, with draw number `count`. The first clears what was there."""
    kept, products = 1.0 * (count > 1.0), shifted(moments, 4 * size)
    share = 1.0 - 1.0 / count
    for i in range(dense):
        dx, dg = share * (x[i] - moments[i]), share * (gradient[i] - moments[size + i])
        for j in range(i):
            below, above = i * dense + j, j * dense + i
            products[below] = products[below] + dx * (x[j] - moments[j]) if kept else 0.0
            products[above] = products[above] + dg * (gradient[j] - moments[size + j]) if kept else 0.0
    for i in range(2 * size):
        value = x[i] if i < size else gradient[i - size]
        gap = value - moments[i]
        moments[i] = moments[i] + gap / count if kept else value
        moments[2 * size + i] = moments[2 * size + i] + share * gap * gap if kept else 0.0


@native
def fit_metric(metric: Metric, moments: Moments, count: float, work: Reals) -> bool:
    """Returns whether the full part was fitted too. `work` has room for three squares."""
    scales, columns, size, dense = metric
    for i in range(size):
        spread, steepness = moments[2 * size + i], moments[3 * size + i]
        scale = math.sqrt(math.sqrt(spread / steepness))
        if not 1e-150 < scale < 1e150:  # a coordinate that has not moved
            scale = math.sqrt(count / steepness)
        scales[i] = scale if 1e-150 < scale < 1e150 else scales[i]
    if dense < 2 or count < _FEWEST_EACH * dense:
        return False
    draws, gradients, product = work, shifted(work, dense * dense), shifted(work, 2 * dense * dense)
    for i in range(dense):
        for j in range(i + 1):
            of_draws, of_gradients = moments[4 * size + i * dense + j], moments[4 * size + j * dense + i]
            if i == j:
                of_draws, of_gradients = moments[2 * size + i], moments[3 * size + i]
            ridge = 1.0 + (i == j) * _RIDGE
            draws[j * dense + i] = ridge * of_draws / (scales[i] * scales[j])
            gradients[j * dense + i] = ridge * of_gradients * (scales[i] * scales[j])
    if not (_root(draws, dense) and _root(gradients, dense)):
        return False
    # With the roots R and S, and Sᵀ R V = U D for a rotation V, L is R V / √D.
    for k in range(dense):
        for i in range(dense):
            product[k * dense + i] = _dot(shifted(gradients, i * dense), shifted(draws, k * dense), dense)
    _orthogonalise(product, draws, dense)
    for k in range(dense):
        length = math.sqrt(math.sqrt(_dot(shifted(product, k * dense), shifted(product, k * dense), dense)))
        for i in range(dense):
            columns[k * dense + i] = scales[i] * draws[k * dense + i] / length
    return True


@native
def _dot(x: Reals, y: Reals, size: int) -> float:
    total = 0.0
    for i in independent(0, size):
        total = plus(total, x[i] * y[i])
    return total


@native
def _root(matrix: Reals, size: int) -> bool:
    """Cholesky's, in place, by columns."""
    for k in range(size):
        column = shifted(matrix, k * size)
        for j in range(k):
            column[j], entry = 0.0, matrix[j * size + k]
            for i in independent(k, size):
                column[i] -= entry * matrix[j * size + i]
        if not 0.0 < column[k] < math.inf:
            return False
        root = math.sqrt(column[k])
        for i in independent(k, size):
            column[i] /= root
    return True


@native
def _orthogonalise(matrix: Reals, follower: Reals, size: int) -> None:
    """Hestenes's rotations of pairs of columns, which are also made in the `follower`."""
    for _ in range(20):
        turned = False
        for j in range(size):
            for k in range(j):
                x, y = shifted(matrix, j * size), shifted(matrix, k * size)
                xx, yy, xy = _dot(x, x, size), _dot(y, y, size), _dot(x, y, size)
                if xy * xy > 1e-5 * xx * yy:
                    half = (yy - xx) / (2.0 * xy)
                    tangent = math.copysign(1.0, half) / (abs(half) + math.sqrt(1.0 + half * half))
                    _rotate(x, y, size, tangent)
                    _rotate(shifted(follower, j * size), shifted(follower, k * size), size, tangent)
                    turned = True
        if not turned:
            return


@native
def _rotate(x: Reals, y: Reals, size: int, tangent: float) -> None:
    cosine = 1.0 / math.sqrt(1.0 + tangent * tangent)
    for i in independent(0, size):
        x[i], y[i] = cosine * (x[i] - tangent * y[i]), cosine * (y[i] + tangent * x[i])
