"""One element of a BUGS term, as an expression over a scope's columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ZERO, Expr, add, call, either, mul, truth
from gibbs_core.algebra.functions import CALLABLE
from gibbs_core.algebra.printing import figure
from gibbs_core.algebra.ranges import Facts
from gibbs_core.errors import InputError, suggestion
from gibbs_core.model.cells import CONSTANT, UNDEFINED, Named, never_defined
from gibbs_core.model.distributions import ALIASES, DISTRIBUTIONS, density
from gibbs_core.model.plates import REDUCTIONS, STATE, exactly
from gibbs_core.model.statements import Term
from gibbs_core.read.bugs.scope import NotYet, Scope, sizes

Dims = list[Array]
_OPERATORS: dict[str, Callable[..., Expr]] = {
    "+": add,
    "*": mul,
    "^": lambda a, b: a**b,
    "unary -": lambda a: -a,
    "unary /": lambda a: a**-1,
    "unary !": lambda a: call("==", a, ZERO),
    "&&": lambda a, b: truth(a) * truth(b),
    "||": lambda a, b: truth(either(truth(a), truth(b))),
    "%%": lambda a, b: a - b * call("floor", a / b + 1e-12),
    **{sign: lambda a, b, sign=sign: call(sign, a, b) for sign in ("<", "<=", ">", ">=", "==", "!=")},
}
_TO_SCALAR = (*REDUCTIONS, "mean", "sd", "inprod", "logdet", "length", "dinterval")
_TO_ARRAY = ("inverse", "sort", "order", "rank", "c", "rep", "dim")
FUNCTION_NAMES = (*CALLABLE, *_TO_SCALAR, *_TO_ARRAY, "t")


def describe(dims: Dims, row: int = 0) -> str:
    return " × ".join(str(dim[row]) for dim in dims) or "1"


def in_words(shape: Sequence[int]) -> str:
    return (
        f"is {' × '.join(map(str, shape))}" if len(shape) > 1 else f"has {shape[0]} element{'s' * int(shape[0] != 1)}"
    )


def mismatch(what: str, first: Dims, second: Dims, term: Term) -> None:
    """Raises unless the shapes agree in every instance."""
    if len(first) != len(second):
        row = 0
    elif (wrong := np.flatnonzero(np.not_equal(first, second).any(axis=0)) if first else np.zeros(0)).size:
        row = int(wrong[0])
    else:
        return
    raise InputError(
        f"The shapes of {what} do not match: {describe(first, row)} and {describe(second, row)}.", term.place
    )


def array_of(term: Term, scope: Scope) -> Named:
    if term.value not in scope.assembly.cells.arrays:
        raise NotYet(term.value)
    return scope.assembly.cells.arrays[term.value]


def indices_of(term: Term, array: Named) -> tuple[Sequence[Term], tuple[int, ...]]:
    """A reference's indices, and the shape that they index. R cannot tell a scalar from a vector of one."""
    if term.op == "name":
        return [Term("all", None, (), term.place)] * len(array.shape), array.shape
    shape = array.shape or (1,) * len(term.args)
    if len(term.args) != len(shape):
        given = f"{len(term.args)} {'index' if len(term.args) == 1 else 'indices'}"
        raise InputError(f"{term.text} has {given}, but {array.name} {in_words(shape)}.", term.place)
    return term.args, shape


def dims_of(term: Term, scope: Scope) -> Dims:
    """Each instance's shape, without the dimensions that are always 1."""
    return [dim for dim in _dims(term, scope) if (dim != 1).any()]


def _dims(term: Term, scope: Scope) -> Dims:
    if term.op == "number" or (term.op == "name" and term.value in scope.counters):
        return []
    if term.op != "call":
        indices, shape = indices_of(term, array_of(term, scope))
        return [index_length(index, extent, scope) for index, extent in zip(indices, shape, strict=True)]
    name, args = term.value, term.args
    if name in _TO_SCALAR:
        return []
    if name == ":":
        return [np.maximum(whole(args[1], scope) - whole(args[0], scope) + 1, 0)]
    each = [dims_of(arg, scope) for arg in args]
    if name == "c":
        return [sum(sizes(dims, scope.size) for dims in each)]  # type: ignore[list-item]
    if name == "rep":
        return [sizes(each[0], scope.size) * whole(_arguments(term, 2)[1], scope)]
    if name == "dim":
        return [np.full(scope.size, max(len(each[0]), 1))]
    if name == "t":
        return each[0][::-1]
    if name == "%*%" and all(each):
        mismatch("the two sides of %*%", each[0][-1:], each[1][:1], term)
        return each[0][:-1] + each[1][1:]
    arrays = [dims for dims in each if dims]
    for other in arrays[1:]:
        mismatch(f"the operands in {term.text}", arrays[0], other, term)
    return arrays[0] if arrays else []


def index_length(index: Term, extent: int, scope: Scope) -> Array:
    return np.full(scope.size, extent) if index.op == "all" else sizes(dims_of(index, scope), scope.size)


def known(e: Expr, scope: Scope, term: Term) -> Array | None:
    """The value in each instance, or None if it is random."""
    cells = scope.assembly.cells
    for name in e.names & scope.columns.slots.keys():
        addresses = scope.columns.slots[name]
        if (waiting := addresses[cells.kind[addresses] != CONSTANT]).size:
            if not scope.assembly.settled:
                raise NotYet(cells.array_at(waiting[0]).name)
            if (missing := waiting[cells.kind[waiting] == UNDEFINED]).size:
                raise InputError(never_defined(cells.label(missing[0])), term.place)
            return None
    return None if STATE.value in e.names else scope.columns.evaluate([e], cells.value)[0]


def single(term: Term, scope: Scope) -> Expr:
    if dims := dims_of(term, scope):
        raise InputError(
            f"{term.text} must be one number, but it {in_words([dim[0] for dim in dims] or [1])}.", term.place
        )
    return scalar(term, scope)


def whole(term: Term, scope: Scope, positions: Sequence[Expr] = ()) -> Array:
    values = known(scalar(term, scope, positions) if positions else single(term, scope), scope, term)
    if values is None:
        raise InputError(
            f"{term.text} depends on an unknown. Ranges, loops and the left side of a statement must be fixed.",
            term.place,
        )
    return _rounded(values, term)


def _rounded(values: Array, term: Term) -> Array:
    with np.errstate(invalid="ignore"):
        wrong = ~(np.abs(values - np.round(values)) < 1e-7) | (np.abs(values) > 1e15)
    if wrong.any():
        raise InputError(f"{term.text} must be a whole number, but it is {figure(values[wrong][0])}.", term.place)
    return np.round(values).astype(np.int64)


def scalar(term: Term, scope: Scope, positions: Sequence[Expr] = ()) -> Expr:
    """The element at `positions`, which count from 1 along the term's dims. A scalar ignores them."""
    if term.op == "number":
        return exactly(term.value)
    if term.op == "name" and term.value in scope.counters:
        return scope.columns.constant(scope.counters[term.value], term.value)
    if term.op != "call":
        return _reference(term, scope, positions)
    name, args = term.value, term.args
    if name == ":":
        return scalar(args[0], scope) + (positions[0] - 1 if dims_of(term, scope) else 0)
    if name == "t":
        return scalar(_arguments(term, 1)[0], scope, positions[::-1])
    if name == "%*%" and dims_of(args[0], scope) and dims_of(args[1], scope):
        return _matrix_product(term, scope, positions)
    if name in _TO_SCALAR and not (name in ("max", "min") and not any(dims_of(arg, scope) for arg in args)):
        distinct, back = scope.distinct(term.names)
        return scope.slot(_reduced(term, distinct)[back], term.text)
    if name in _TO_ARRAY:
        return _array_function(term, scope, positions)
    return _elementwise(term, [scalar(arg, scope, positions) for arg in args])


def _elementwise(term: Term, values: list[Expr]) -> Expr:
    name = "*" if term.value == "%*%" else term.value
    if name in _OPERATORS:
        return _OPERATORS[name](*values)
    if name in CALLABLE:
        arity, build = CALLABLE[name]
        _arguments(term, arity or len(values))
        return build(*values)
    law = f"d{name.removeprefix('logdensity.')}" if name.startswith("logdensity.") else f"d{name[1:]}"
    law = ALIASES.get(law, law)
    if name[0] in "dpl" and law in DISTRIBUTIONS and law != "dcat" and (tails := DISTRIBUTIONS[law].tails):
        if name[0] == "d" and len(values) == len(DISTRIBUTIONS[law].arguments):
            raise InputError(f"To draw from {name}, write '~' in place of '<-'.", term.place)
        _arguments(term, 1 + len(DISTRIBUTIONS[law].arguments))
        if name[0] == "p":
            return tails(*values)[0]
        low, high = DISTRIBUTIONS[law].support(*values[1:])
        value = (
            density(law, values[0], tuple(values[1:]), Facts({}, set()))
            * call(">=", values[0], low)
            * call("<=", values[0], high)
        )
        return value if name[0] == "d" else call("log", value)
    raise InputError(f"The function '{name}' is not supported.{suggestion(name, FUNCTION_NAMES, 0.75)}", term.place)


def _arguments(term: Term, count: int) -> tuple[Term, ...]:
    if len(term.args) != count:
        raise InputError(f"{term.value} takes {count} argument{'s' * (count != 1)}, not {len(term.args)}.", term.place)
    return term.args


def _reference(term: Term, scope: Scope, positions: Sequence[Expr]) -> Expr:
    array = array_of(term, scope)
    indices, shape = indices_of(term, array)
    remaining, chosen = iter(positions), []
    for index, extent in zip(indices, shape, strict=True):
        along = [next(remaining)] if (index_length(index, extent, scope) != 1).any() else []
        chosen.append((along or [exactly(1)])[0] if index.op == "all" else scalar(index, scope, along))
    return _element(term, scope, array, np.full(scope.size, array.base), shape, chosen)


def _element(
    term: Term, scope: Scope, array: Named, base: Array, shape: Sequence[int], indices: Sequence[Expr]
) -> Expr:
    random, layout = [], []
    for axis, index in enumerate(indices):
        stride, values = math.prod(shape[axis + 1 :]), known(index, scope, term)
        if values is None:
            random.append(index)
            layout.append((stride, shape[axis]))
            continue
        values = _rounded(values, term.args[axis] if term.op == "element" else term)
        if (outside := np.flatnonzero((values < 1) | (values > shape[axis]))).size:
            when = ", ".join(f"{name} = {figure(counter[outside[0]], 12)}" for name, counter in scope.counters.items())
            raise InputError(
                f"The index {values[outside[0]]} in {term.text} is out of range{f' when {when}' if when else ''}: "
                f"{array.name} {in_words(shape)}.",
                term.place,
            )
        base = base + stride * (values - 1)
    if random:
        return Expr("pick", (STATE, scope.columns.constant(base, "base"), *random), (array.name, tuple(layout)))
    plain = term.op == "element" and not dims_of(term, scope) and np.ptp(base) > 0
    return scope.slot(base, term.text if plain else "")


def flatten(term: Term, scope: Scope) -> tuple[Array, Array]:
    """The addresses of every instance's elements, row by row, and how many each instance has."""
    dims = dims_of(term, scope)
    wide, positions, _ = scope.spread(dims)
    if not wide.size:
        return np.zeros(0, np.int64), np.zeros(scope.size, np.int64)
    if len(dims_of(term, wide)) < len(dims):  # only the empty instances had more than length 1
        positions = [p for p, dim in zip(positions, dims, strict=True) if (dim > 1).any()]
    return wide.addresses(scalar(term, wide, positions)), sizes(dims, scope.size)


def rows_of(term: Term, scope: Scope) -> Array:
    """The addresses of the elements, shaped (instance, element). Instances that read the same elements share them."""
    distinct, back = scope.distinct(term.names)
    addresses, lengths = flatten(term, distinct)
    if np.ptp(lengths):
        raise InputError(f"{term.text} must have the same size in every pass of the loop.", term.place)
    return addresses.reshape(distinct.size, -1)[back]


def square(term: Term, scope: Scope) -> Array:
    dims = dims_of(term, scope)
    if len(dims) not in (0, 2) or (dims and (dims[0] != dims[1]).any()):
        raise InputError(
            f"{term.text} must be a square matrix, but it {in_words([dim[0] for dim in dims] or [1])}.", term.place
        )
    return rows_of(term, scope)


def _reduced(term: Term, scope: Scope) -> Array:
    name = term.value
    if name == "length":
        return scope.assembly.cells.constants(1.0 * sizes(dims_of(_arguments(term, 1)[0], scope), scope.size))
    if name == "logdet":
        return scope.apply(name, square(_arguments(term, 1)[0], scope))[:, 0]
    if name == "inprod":
        first, second = _arguments(term, 2)
        mismatch("the two arguments of inprod", dims_of(first, scope), dims_of(second, scope), term)
        inputs, lengths = flatten(first, scope)
        return scope.reduce("sum", lengths, inputs, flatten(second, scope)[0])
    if name == "dinterval":
        return _reduced(Term("call", "sum", (Term("call", ">", _arguments(term, 2), term.place),), term.place), scope)
    if name in REDUCTIONS:
        parts = np.column_stack([scope.reduce(name, *flatten(arg, scope)[::-1]) for arg in term.args])
        return (
            parts[:, 0]
            if len(term.args) == 1
            else scope.reduce(name, np.full(scope.size, len(term.args)), parts.ravel())
        )
    inputs, lengths = flatten(_arguments(term, 1)[0], scope)
    count = scope.columns.constant(lengths, "n")
    means = scope.addresses(scope.slot(scope.reduce("sum", lengths, inputs)) / count)
    if name == "mean":
        return means
    each = scope.fresh(len(inputs))
    squares = each.addresses((each.slot(inputs) - each.slot(np.repeat(means, lengths))) ** 2)
    return scope.addresses((scope.slot(scope.reduce("sum", lengths, squares)) / (count - 1)) ** 0.5)


def _matrix_product(term: Term, scope: Scope, positions: Sequence[Expr]) -> Expr:
    left, right = term.args
    outer, inner = len(dims_of(left, scope)) - 1, dims_of(right, scope)[0]
    if any(known(position, scope, term) is None for position in positions):
        return _array_function(Term("call", "c", (term,), term.place, term.text), scope, positions)
    positions = list(positions) if dims_of(term, scope) else []
    wide, along, _ = scope.spread([inner])
    inputs = wide.addresses(scalar(left, wide, positions[:outer] + along))
    return scope.slot(
        scope.reduce("sum", inner, inputs, wide.addresses(scalar(right, wide, along + positions[outer:]))), term.text
    )


def _array_function(term: Term, scope: Scope, positions: Sequence[Expr]) -> Expr:
    """Its result is laid out afresh, once for each distinct instance, and then indexed as any array is."""
    name, cells = term.value, scope.assembly.cells
    distinct, back = scope.distinct(term.names)
    dims = dims_of(term, distinct)
    if any(np.ptp(dim) for dim in dims):
        raise InputError(f"{term.text} must have the same size in every pass of the loop.", term.place)
    if name == "dim":
        rows = cells.constants(1.0 * np.column_stack(dims_of(term.args[0], distinct) or [np.ones(distinct.size)]))
    elif name in ("c", "rep"):
        rows = np.hstack([_by_columns(arg, distinct) for arg in term.args[: 1 if name == "rep" else None]])
        rows = np.tile(rows, int(sizes(dims, distinct.size)[0]) // max(rows.shape[1], 1))
    else:
        rows = distinct.apply(name, (square if name == "inverse" else rows_of)(_arguments(term, 1)[0], distinct))
    shape = [int(dim[0]) for dim in dims]
    result, copy = cells.allocate(term.text, (rows.size,)), scope.fresh(rows.size)
    copy.define(result.addresses, copy.slot(rows.ravel()))
    return _element(term, scope, result, result.base + back * math.prod(shape), shape, positions[: len(shape)])


def _by_columns(term: Term, scope: Scope) -> Array:
    rows = rows_of(term, scope)
    shape = [int(dim[0]) for dim in dims_of(term, scope)]
    return rows.reshape(len(rows), *shape).transpose(0, *range(len(shape), 0, -1)).reshape(len(rows), -1)
