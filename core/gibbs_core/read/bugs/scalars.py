"""One element of a BUGS term, as an expression over a scope's columns."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gibbs_core.algebra.conditions import defined, given
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, ZERO, Expr, call, truth
from gibbs_core.algebra.functions import CALLABLE
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import InputError, suggestion
from gibbs_core.model.cells import CONSTANT, UNDEFINED, Named, never_defined, ragged
from gibbs_core.model.plates import REDUCTIONS, STATE, exactly
from gibbs_core.model.statements import Term
from gibbs_core.read.bugs.elementwise import arguments, elementwise
from gibbs_core.read.bugs.long import in_logs, needs_logs
from gibbs_core.read.bugs.scope import UNROLLED, NotYet, Scope, sizes

Dims = list[Array]
_TO_SCALAR = (*REDUCTIONS, "mean", "sd", "inprod", "logdet", "length", "dinterval")
_TO_ARRAY = ("inverse", "sort", "order", "rank", "c", "rep", "dim")
_MOST_DIMS = {"sort": 1, "order": 1, "rank": 1, "t": 2, "%*%": 2}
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
    shape = array.shape if math.prod(array.shape) != 1 else (1,) * len(term.args)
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
        return [sizes(each[0], scope.size) * whole(arguments(term, 2)[1], scope)]
    if name == "dim":
        return [np.full(scope.size, max(len(_shape(arguments(term, 1)[0], scope)), 1))]
    if name in _MOST_DIMS and (wrong := next((k for k, d in enumerate(each) if len(d) > _MOST_DIMS[name]), -1)) >= 0:
        raise InputError(f"{name} cannot take {args[wrong].text}, which is {describe(each[wrong])}.", term.place)
    if name == "t":
        return each[0][::-1]
    if name == "%*%" and all(each):
        if _is_outer(term, scope):
            return each[0] + each[1]
        mismatch("the two sides of %*%", each[0][-1:], each[1][:1], term)
        return each[0][:-1] + each[1][1:]
    arrays = [dims for dims in each if dims]
    for other in arrays[1:]:
        mismatch(f"the operands in {term.text}", arrays[0], other, term)
    return arrays[0] if arrays else []


def _shape(term: Term, scope: Scope) -> Dims:
    """With its extents of 1, by which a row differs from a column. Only an index that is one number drops one."""
    dims = _dims(term, scope)
    if term.op == "element":
        return [dim for dim, i in zip(dims, term.args, strict=True) if i.op == "all" or _shape(i, scope)]
    if term.op != "call" or term.value in (*_TO_SCALAR, *_TO_ARRAY, ":"):
        return dims
    each = [_shape(arg, scope) for arg in term.args]
    if term.value == "t":
        return [np.ones(scope.size, np.int64), *each[0]] if len(each[0]) == 1 else each[0][::-1]
    if term.value == "%*%":
        both = len(each[0]) == len(each[1]) == 2 and np.array_equal(each[0][1], each[1][0])
        return [each[0][0], each[1][1]] if both else dims
    return max([*(shape for shape, arg in zip(each, term.args, strict=True) if dims_of(arg, scope)), dims], key=len)


def _is_outer(term: Term, scope: Scope) -> bool:
    """A column times a row. A vector is a column in x %*% t(y), and elsewhere whichever gives one number."""
    left, right = (_shape(arg, scope) for arg in term.args)
    column = (len(left) == 2 and (left[1] == 1).all()) or (len(left) == 1 and term.args[1].value == "t")
    return bool(column and len(right) == 2 and (right[0] == 1).all())


def index_length(index: Term, extent: int, scope: Scope) -> Array:
    if index.op == "all":
        return np.full(scope.size, extent)
    if len(dims := dims_of(index, scope)) > 1:
        raise InputError(f"An index cannot be a matrix, but {index.text} is {describe(dims)}.", index.place)
    return sizes(dims, scope.size)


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
        return scalar(arguments(term, 1)[0], scope, positions[::-1])
    if name == "%*%" and dims_of(args[0], scope) and dims_of(args[1], scope):
        if not _is_outer(term, scope):
            return _matrix_product(term, scope, positions)
        return scalar(args[0], scope, positions[:1]) * scalar(args[1], scope, positions[1:])
    if name in _TO_SCALAR and not (name in ("max", "min") and not any(dims_of(arg, scope) for arg in args)):
        distinct, back = scope.distinct(term.names)
        if scaled := _scaled(term, distinct):
            value = call("exp", scope.slot(scaled[0][back], f"log({term.text})")) * scope.slot(scaled[1][back])
            return value / scalar(Term("call", "length", args, term.place), scope) if name == "mean" else value
        return scope.slot(_reduced(term, distinct)[back], term.text)
    if name in _TO_ARRAY:
        return _array_function(term, scope, positions)
    if found := elementwise(term, [scalar(arg, scope, positions) for arg in args]):
        return found
    raise InputError(f"The function '{name}' is not supported.{suggestion(name, FUNCTION_NAMES, 0.75)}", term.place)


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
        pick = Expr("pick", (STATE, scope.columns.constant(base, "base"), *random), (array.name, tuple(layout)))
        return given(pick, *map(defined, random))
    plain = term.op == "element" and not dims_of(term, scope) and np.ptp(base) > 0
    return scope.slot(base, term.text if plain else "")


def flatten(term: Term, scope: Scope) -> tuple[Array, Array]:
    """The addresses of every instance's elements, row by row, and how many each instance has."""
    dims = dims_of(term, scope)
    wide, positions, _ = scope.spread(dims)
    if not wide.size:
        return np.zeros(0, np.int64), np.zeros(scope.size, np.int64)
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


def _scaled(term: Term, scope: Scope) -> tuple[Array, Array] | None:
    """See `in_logs`. None for a reduction that is better done plainly."""
    if (term.value, len(term.args)) not in (("sum", 1), ("mean", 1), ("prod", 1), ("inprod", 2)):
        return None
    terms = Term("call", "*", term.args, term.place, term.text)
    if sizes(dims_of(terms, scope), scope.size).max() <= UNROLLED or not needs_logs(term, scope.assembly.statements):
        return None
    return in_logs("prod" if term.value == "prod" else "sum", scope, *flatten(terms, scope))


def in_order(cuts: Term, scope: Scope) -> Expr:
    """1 where no element is above the next."""
    distinct, back = scope.distinct(cuts.names)
    addresses, lengths = flatten(cuts, distinct)
    later = np.flatnonzero(ragged(lengths)[1])
    if not later.size:
        return ONE
    pairs = scope.fresh(len(later))
    rising = pairs.addresses(call(">=", pairs.slot(addresses[later]), pairs.slot(addresses[later - 1])))
    return scope.slot(scope.reduce("prod", np.maximum(lengths - 1, 0), rising)[back], f"{cuts.text} is in order")


def _reduced(term: Term, scope: Scope) -> Array:
    name = term.value
    if name == "length":
        return scope.assembly.cells.constants(1.0 * sizes(dims_of(arguments(term, 1)[0], scope), scope.size))
    if name == "logdet":
        return scope.apply("general_logdet", square(arguments(term, 1)[0], scope))[:, 0]
    if name == "inprod":
        first, second = arguments(term, 2)
        mismatch("the two arguments of inprod", dims_of(first, scope), dims_of(second, scope), term)
        inputs, lengths = flatten(first, scope)
        return scope.reduce("sum", lengths, inputs, flatten(second, scope)[0])
    if name == "dinterval":
        passed = _reduced(Term("call", "sum", (Term("call", ">", arguments(term, 2), term.place),), term.place), scope)
        return scope.addresses(given(scope.slot(passed), truth(in_order(term.args[1], scope))))
    if name in REDUCTIONS:
        parts = np.column_stack([scope.reduce(name, *flatten(arg, scope)[::-1]) for arg in term.args])
        return (
            parts[:, 0]
            if len(term.args) == 1
            else scope.reduce(name, np.full(scope.size, len(term.args)), parts.ravel())
        )
    inputs, lengths = flatten(arguments(term, 1)[0], scope)
    count = scope.columns.constant(lengths, "n")
    enough = ONE if lengths.min() > (name == "sd") else call(">", count - int(name == "sd"), ZERO)
    means = scope.addresses(given(scope.slot(scope.reduce("sum", lengths, inputs)) / count, enough))
    if name == "mean":
        return means
    each = scope.fresh(len(inputs))
    squares = each.addresses((each.slot(inputs) - each.slot(np.repeat(means, lengths))) ** 2)
    return scope.addresses(given((scope.slot(scope.reduce("sum", lengths, squares)) / (count - 1)) ** 0.5, enough))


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
        rows = cells.constants(1.0 * np.column_stack(_shape(term.args[0], distinct) or [np.ones(distinct.size)]))
    elif name in ("c", "rep"):
        rows = np.hstack([_by_columns(arg, distinct) for arg in term.args[: 1 if name == "rep" else None]])
        rows = np.tile(rows, int(sizes(dims, distinct.size)[0]) // max(rows.shape[1], 1))
    elif name == "inverse":
        rows = distinct.apply("general_inverse", square(arguments(term, 1)[0], distinct))
    else:
        rows = distinct.apply(name, rows_of(arguments(term, 1)[0], distinct))
    shape = [int(dim[0]) for dim in dims]
    result, copy = cells.allocate(term.text, (rows.size,)), scope.fresh(rows.size)
    copy.define(result.addresses, copy.slot(rows.ravel()))
    return _element(term, scope, result, result.base + back * math.prod(shape), shape, positions[: len(shape)])


def _by_columns(term: Term, scope: Scope) -> Array:
    rows = rows_of(term, scope)
    shape = [int(dim[0]) for dim in dims_of(term, scope)]
    return rows.reshape(len(rows), *shape).transpose(0, *range(len(shape), 0, -1)).reshape(len(rows), -1)
