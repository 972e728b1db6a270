"""Multivariate nodes, as terms over their scalar elements.

A Dirichlet or a Wishart that is not conjugate is `split`: rebuilt from independent scalars, which
the scalar samplers can then move freely. A multinomial with any cell unobserved always is.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.conditions import given
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import HALF, INFINITY, ONE, PI, ZERO, Expr, call, mul, number
from gibbs_core.errors import InputError
from gibbs_core.model.cells import CONSTANT, UNKNOWN, ZERO_AT, ragged
from gibbs_core.model.plates import STATE, Plate, Vector
from gibbs_core.model.statements import Term
from gibbs_core.read.bugs.long import in_logs, is_exponential
from gibbs_core.read.bugs.precision import precision_at
from gibbs_core.read.bugs.products import Gathered, gathered
from gibbs_core.read.bugs.scalars import array_of, dims_of, flatten, known, mismatch, rows_of, scalar, single, square
from gibbs_core.read.bugs.scope import Scope

_MOST_SHARES = 8
_SMALL_SHAPE = 0.03  # above this, a gamma underflows less than once in 1e9 draws


def add_random(
    scope: Scope, law: str, targets: Array, args: list[Expr], limits: tuple[Expr, Expr] = (-INFINITY, INFINITY)
) -> None:
    if scope.size:
        cells = scope.assembly.cells
        cells.kind[targets] = np.where(cells.kind[targets] == CONSTANT, CONSTANT, UNKNOWN)
        plate = Plate(scope.statement, targets, (scope.slot(targets), *args, *limits), scope.columns, law)
        scope.assembly.random.append(plate.take(slice(None)))


def add_term(scope: Scope, owners: Array, density: Expr) -> None:
    if scope.size:
        scope.assembly.random.append(
            Plate(scope.statement, owners, (density,), scope.columns, "term").take(slice(None))
        )


def add_vector(
    scope: Scope, law: str, elements: Array, lengths: Array, arguments: tuple[Array, ...], parents: tuple[Array, Array]
) -> None:
    starts = np.concatenate([[0], lengths.cumsum()])
    scope.assembly.vectors.append(Vector(scope.statement, law, elements, starts, arguments, parents))


def with_rows(*arguments: Array) -> tuple[Array, Array]:
    joined = np.hstack(arguments)
    return joined.ravel(), np.repeat(np.arange(len(joined)), joined.shape[1])


def normalised(weights: Term, scope: Scope) -> Term:
    """Weights that are stored may overflow if they are exponentials, so those are stored as shares of their total."""
    dims = dims_of(weights, scope)
    if len(dims) != 1 or np.ptp(dims[0]) or not is_exponential(weights, scope.assembly.statements):
        return weights
    shares = Term("call", "*", (weights, _called("unary /", _called("sum", weights))), weights.place, weights.text)
    return _called("c", shares)


def _called(name: str, argument: Term) -> Term:
    return Term("call", name, (argument,), argument.place, f"{name}({argument.text})")


def total_weight(weights: Term, scope: Scope) -> Expr:
    """Exactly 1 for a whole Dirichlet node, which keeps that node conjugate."""
    array = scope.assembly.cells.arrays.get(weights.value) if weights.op in ("name", "element") else None
    dims = dims_of(weights, scope)
    if array and array.shape and len(dims) == 1:
        axis = next((k for k, index in enumerate(weights.args) if index.op == "all" or dims_of(index, scope)), 0)
        rows = np.moveaxis(array.addresses.reshape(array.shape), axis, -1).reshape(-1, array.shape[axis])
        whole = {tuple(row) for row in scope.assembly.simplexes.get(array.name, ())}
        sliced = weights.op == "name" or weights.args[axis].op == "all" or weights.args[axis].value == ":"
        if sliced and (dims[0] == array.shape[axis]).all() and whole >= set(map(tuple, rows.tolist())):
            return ONE
    return scalar(_called("sum", weights), scope)


def least_weight(weights: Term, total: Expr, scope: Scope) -> Expr:
    """Only its sign, which is all that matters and is often far cheaper. A Dirichlet node needs no check."""
    signs = Term("call", "sign of", (weights,), weights.place, weights.text)
    return ONE if total == ONE else scalar(Term("call", "min", (signs,), weights.place, f"min({weights.text})"), scope)


def _check_shaped_like_node(scope: Scope, argument: Term) -> None:
    node = scope.statement.target
    mismatch(f"{node.text} and {argument.text}", dims_of(node, scope), dims_of(argument, scope), argument)


def _observed(scope: Scope, elements: Array) -> bool:
    seen = scope.assembly.cells.kind[elements] == CONSTANT
    if seen.any() and not seen.all():
        cause = (
            f"A partly observed {scope.statement.value.value} is not supported: "
            f"{scope.assembly.cells.label(elements[~seen][0])} is missing."
        )
        raise InputError(cause, scope.statement.place)
    return bool(seen.all())


def _log_determinant(scope: Scope, matrices: Array) -> Array:
    """A Wishart node carries its own."""
    carried = {
        tuple(node[:-1]): node[-1]
        for v in scope.assembly.vectors
        if v.law == "dwish" and v.arguments
        for node in v.elements.reshape(len(v.starts) - 1, -1).tolist()
    }
    rows, back = np.unique(matrices, axis=0, return_inverse=True)
    found = [carried.get(tuple(row)) for row in rows.tolist()] if carried else [None]
    return scope.apply("logdet", matrices)[:, 0] if None in found else np.array(found)[back.ravel()]


def _picked_log_determinant(scope: Scope, matrix: Term) -> Expr | None:
    """For W[, , z[i]]: worked out once for each matrix and then picked, which keeps a Wishart conjugate."""
    singles = [
        k
        for k, index in enumerate(matrix.args)
        if matrix.op == "element" and index.op != "all" and not dims_of(index, scope)
    ]
    random = [k for k in singles if known(scalar(matrix.args[k], scope), scope, matrix) is None]
    if len(random) != 1:
        return None
    (axis,), counter = random, Term("name", " candidate", (), matrix.place)
    count = array_of(matrix, scope).shape[axis]
    each = replace(matrix, args=(*matrix.args[:axis], counter, *matrix.args[axis + 1 :]))
    distinct, back = scope.distinct(each.names)
    rows, position = ragged(np.full(distinct.size, count))
    wide = distinct.take(rows)
    wide.counters[counter.value] = position + 1
    found = _log_determinant(wide, square(each, wide))
    if (np.diff(found.reshape(-1, count)) != 1).any():
        return None
    base = scope.columns.constant(found[::count][back], "base")
    return Expr("pick", (STATE, base, scalar(matrix.args[axis], scope)), (f"logdet({matrix.value})", ((1, count),)))


def normal(scope: Scope, split: bool) -> None:
    statement, cells = scope.statement, scope.assembly.cells
    mean, matrix = statement.value.args
    dims = dims_of(statement.target, scope)
    mismatch(f"{statement.target.text} and its mean", dims, dims_of(mean, scope), mean)
    mismatch(f"{matrix.text} and a matrix for {statement.target.text}", dims_of(matrix, scope), dims * 2, matrix)
    x, means, precision = rows_of(statement.target, scope), rows_of(mean, scope), square(matrix, scope)
    if statement.value.value == "dmnorm.vcov":
        precision = scope.apply("inverse", precision)
    size = x.shape[1]
    cells.kind[x] = np.where(cells.kind[x] == CONSTANT, CONSTANT, UNKNOWN)
    add_vector(scope, "dmnorm", x.ravel(), np.full(len(x), size), (means, precision), with_rows(means, precision))
    if fixed := precision_at(scope, precision):
        node = np.repeat(np.arange(len(x)), len(fixed.pairs()[0]))
        j, k = (np.tile(index, len(x)) for index in fixed.pairs())
        for columns, condition in fixed.conditions:
            each = replace(scope, columns=columns.take(np.tile(np.arange(columns.size), len(x))))
            add_term(each, np.repeat(x[:, 0], columns.size), given(ONE, condition))
    else:
        node, position = np.nonzero((cells.kind[precision] != CONSTANT) | (cells.value[precision] != 0))
        j, k = np.divmod(position, size)
    for rows, copies in ((j == k, 1), (j != k, 2 if fixed else 1)):
        if (pairs := scope.fresh(int(rows.sum()))).size:
            gaps = [pairs.slot(x[node[rows], at[rows]]) - pairs.slot(means[node[rows], at[rows]]) for at in (j, k)]
            entry = fixed.entries(pairs, j[rows], k[rows]) if fixed else pairs.slot(precision[node, j * size + k][rows])
            add_term(pairs, x[node[rows], 0], call("exp", -mul(entry, *gaps) * copies / 2))
    if fixed and (found := fixed.root_determinant(scope)):
        each, root = found
        count = each.size // len(x)
        add_term(each, np.repeat(x[:, 0], count), root * (2 * PI) ** number(-(size // count) / 2))
        return
    picked = _picked_log_determinant(scope, matrix) if statement.value.value == "dmnorm" else None
    log_determinant = picked or scope.slot(_log_determinant(scope, precision), f"logdet({matrix.text})")
    add_term(scope, x[:, 0], call("exp", log_determinant / 2) * (2 * PI) ** number(-size / 2))


def wishart(scope: Scope, split: bool) -> None:
    statement, cells = scope.statement, scope.assembly.cells
    scale_term, freedom = statement.value.args
    _check_shaped_like_node(scope, scale_term)
    w, scale, k = square(statement.target, scope), square(scale_term, scope), single(freedom, scope)
    size, freedoms, observed = math.isqrt(w.shape[1]), scope.addresses(k), _observed(scope, w.ravel())
    if split and not observed:
        _bartlett(scope, w, scale, freedoms)
        return
    log_determinant = scope.apply("logdet", w)[:, 0] if observed else scope.hidden(len(w))
    elements, parents = w if observed else np.column_stack([w, log_determinant]), with_rows(scale, freedoms[:, None])
    if not observed:
        cells.kind[elements] = UNKNOWN
    lengths = np.full(len(w), elements.shape[1])
    add_vector(scope, "dwish", elements.ravel(), lengths, () if observed else (scale, freedoms), parents)
    each = scope.fresh(w.size)
    add_term(each, np.repeat(w[:, 0], w.shape[1]), call("exp", -each.slot(scale.ravel()) * each.slot(w.ravel()) / 2))
    own, of_scale = (
        scope.slot(log_determinant, f"logdet({statement.name})"),
        scope.slot(_log_determinant(scope, scale), f"logdet({scale_term.text})"),
    )
    constant = mul(
        *(1 / call("gamma", (k - j) / 2) for j in range(size)),
        number(2) ** (-k * size / 2),
        PI ** number(-size * (size - 1) / 4),
    )
    add_term(
        scope,
        w[:, 0],
        call(">", k, number(size - 1)) * call("exp", (k - size - 1) * own / 2 + k * of_scale / 2) * constant,
    )


def _bartlett(scope: Scope, w: Array, scale: Array, freedoms: Array) -> None:
    """W = (LA)(LA)ᵀ, where LLᵀ = R⁻¹ and A is lower triangular, with χ on its diagonal and normals below."""
    count, size = len(w), math.isqrt(w.shape[1])
    a = np.full((count, size, size), ZERO_AT)
    below, diagonal = np.tril_indices(size, -1), np.arange(size)
    normals, squares = scope.fresh(count * len(below[0])), scope.fresh(count * size)
    a[:, below[0], below[1]] = (drawn := scope.hidden(normals.size)).reshape(count, -1)
    add_random(normals, "dnorm", drawn, [ZERO, ONE])
    lost = squares.columns.constant(np.tile(diagonal, count), "j")
    add_random(
        squares, "dchisqr", drawn := scope.hidden(squares.size), [squares.slot(np.repeat(freedoms, size)) - lost]
    )
    a[:, diagonal, diagonal] = squares.addresses(squares.slot(drawn) ** HALF).reshape(count, size)

    def product(left: Array, right_transposed: Array) -> Array:
        inputs, weights = np.broadcast_arrays(left[:, :, None, :], right_transposed[:, None, :, :])
        return scope.reduce("sum", np.full(w.size, size), inputs.ravel(), weights.ravel()).reshape(a.shape)

    root = product(scope.apply("cholesky", scope.apply("inverse", scale)).reshape(a.shape), a.swapaxes(1, 2))
    each = scope.fresh(w.size)
    each.define(w.ravel(), each.slot(product(root, root).ravel()))


def dirichlet(scope: Scope, split: bool) -> None:
    statement, cells = scope.statement, scope.assembly.cells
    (alpha,) = statement.value.args
    _check_shaped_like_node(scope, alpha)
    (p, lengths), alphas = flatten(statement.target, scope), flatten(alpha, scope)[0]
    observed = _observed(scope, p)
    scope.assembly.simplexes.setdefault(statement.name, []).extend(
        row.tolist() for row in np.split(p, lengths.cumsum()[:-1])
    )
    absent = (cells.kind[alphas] == CONSTANT) & (cells.value[alphas] == 0)
    if not observed:
        cells.fix(p[absent], np.zeros(absent.sum()))
    node = ragged(lengths)[0][~absent]
    p, alphas, lengths = p[~absent], alphas[~absent], np.bincount(node, minlength=scope.size)
    if not lengths.all():
        raise InputError(f"{alpha.text} is all zeros.", alpha.place)
    each, owners = scope.fresh(len(p)), p[lengths.cumsum() - lengths]
    a = each.slot(alphas)
    if split and not observed:
        add_random(each, "dgamma", gammas := scope.hidden(len(p)), [a, ONE])
        share = each.slot(gammas) / each.slot(total := scope.reduce("sum", lengths, gammas)[node])
        if np.bincount(node, np.where(cells.kind[alphas] == CONSTANT, cells.value[alphas], 0)).min() < _SMALL_SHAPE:
            top, scaled = (each.slot(at[node]) for at in in_logs("sum", scope, gammas, lengths))
            from_logs = call("exp", call("log", each.slot(gammas)) - top) / scaled  # logs survive an underflow
            share = call("ifelse", call(">", each.slot(total), number(1e-250)), share, from_logs)
        each.define(p, share)
        return
    if observed:
        add_term(
            scope,
            owners,
            call(
                "<",
                call("abs", scope.slot(scope.reduce("sum", lengths, p), f"sum({statement.name})") - 1),
                number(1e-6),
            ),
        )
    else:
        cells.kind[p] = UNKNOWN
    add_vector(scope, "ddirch", p, lengths, () if observed else (alphas,), (alphas, node))
    add_term(
        each,
        owners[node],
        call(">", a, ZERO) * call(">=", each.slot(p), ZERO) * each.slot(p) ** (a - 1) / call("gamma", a),
    )
    add_term(scope, owners, call("gamma", scope.slot(scope.reduce("sum", lengths, alphas))))


def multinomial(scope: Scope, split: bool) -> None:
    statement, cells = scope.statement, scope.assembly.cells
    weights, trials = statement.value.args
    _check_shaped_like_node(scope, weights)
    y, lengths = flatten(statement.target, scope)
    seen = np.bincount(ragged(lengths)[0], cells.kind[y] == CONSTANT, scope.size) == lengths
    if seen.any() and not seen.all():
        for rows in (seen, ~seen):
            multinomial(scope.take(np.flatnonzero(rows)), split)
        return
    p, n, node = flatten(weights, scope)[0], single(trials, scope), ragged(lengths)[0]
    if not seen.all():
        total, p = total_weight(weights, scope), flatten(normalised(weights, scope), scope)[0]
        allowed = call(">=", least_weight(weights, total, scope), ZERO) * call(">", total, ZERO)
        _binomials(scope, y, p, lengths, scope.addresses(given(n, allowed)))
        return
    each, owners = scope.fresh(len(y)), y[lengths.cumsum() - lengths]
    count = each.slot(y)
    add_vector(
        scope,
        "dmulti",
        y,
        lengths,
        (),
        (np.concatenate([p, scope.addresses(n)]), np.concatenate([node, np.arange(scope.size)])),
    )
    term = call("==", count, call("floor", count)) * call(">=", count, ZERO) / call("gamma", count + 1)
    weight = total_weight(weights, scope)
    if weights.value in scope.assembly.quotients and scope.size and lengths.max() == lengths.min() <= _MOST_SHARES:
        # Shares of one total, as in a multinomial logit. In one term, that total is worked out once and not for each.
        row, width = scope.fresh(scope.size), lengths[0]
        add_term(row, owners, mul(*(_chance_of(row.slot(y[k::width]), row.slot(p[k::width])) for k in range(width))))
    elif found := gathered(scope, p, cells.value[y]):
        _add_gathered(scope, found, y, p, owners[node])
    else:
        term *= _chance_of(count, each.slot(p))
    add_term(each, owners[node], term)
    total = scope.slot(scope.reduce("sum", lengths, y), f"sum({statement.target.text})")
    add_term(scope, owners, call("==", n, total) * call("gamma", total + 1) * call(">", weight, ZERO) * weight**-total)


def _add_gathered(scope: Scope, found: Gathered, y: Array, p: Array, owners: Array) -> None:
    """An atom's term is that of one of the nodes that read it. A product must still be a valid chance as written."""
    products = found.products
    plain, long, atoms = (scope.fresh(int(size)) for size in ((~products).sum(), products.sum(), len(found.atoms)))
    add_term(plain, owners[~products], _chance_of(plain.slot(y[~products]), plain.slot(p[~products])))
    numbers = long.columns.constant(np.abs(found.numbers), "")
    add_term(long, owners[products], call(">=", long.slot(p[products]), ZERO) * numbers ** long.slot(y[products]))
    powers = call("abs", atoms.slot(found.atoms)) ** atoms.columns.constant(found.counts, "count")
    add_term(atoms, owners[found.cells], powers)


def _chance_of(count: Expr, chance: Expr) -> Expr:
    return call(">=", chance, ZERO) * chance**count


def _binomials(scope: Scope, y: Array, p: Array, lengths: Array, trials: Array) -> None:
    """Each count is binomial, out of the trials that those before it have left. The last takes the rest.

    Any that are observed come first.
    """
    node, position = ragged(lengths)
    order = np.lexsort((scope.assembly.cells.kind[y] != CONSTANT, node))
    y, p, seen = y[order], p[order], scope.assembly.cells.kind[y[order]] == CONSTANT
    is_first, is_last = position == 0, position == lengths[node] - 1
    tail, left = scope.hidden(len(y)), np.where(is_first, trials[node], scope.hidden(len(y)))
    each, later = scope.fresh(len(y)), np.flatnonzero(~is_first)
    each.define(tail, each.slot(p) + each.slot(np.where(is_last, ZERO_AT, np.roll(tail, -1))))
    rest = scope.fresh(len(later))
    rest.define(left[later], rest.slot(left[later - 1]) - rest.slot(y[later - 1]))
    for rows in filter(np.any, (seen, ~seen & ~is_last)):
        own = scope.fresh(int(rows.sum()))
        chance = call("min", own.slot(p[rows]) / own.slot(tail[rows]), ONE)
        add_random(own, "dbin", y[rows], [chance, own.slot(left[rows])])
    lasts = scope.fresh(scope.size)
    lasts.define(y[is_last], lasts.slot(left[is_last]))


# Each law's number of arguments and its builder. Those that others build on come first.
MULTIVARIATE: dict[str, tuple[int, Callable[[Scope, bool], None]]] = {
    "ddirch": (1, dirichlet),
    "dwish": (2, wishart),
    "dmnorm": (2, normal),
    "dmnorm.vcov": (2, normal),
    "dmulti": (2, multinomial),
}
