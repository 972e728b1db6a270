"""Auditing a state of a BUGS model against its statements as they are written.

A value's first axis runs over a statement's instances, or has length 1 if they all share it. What is not yet worked out
is LOST, so formulas are simply tried until no more can be.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.distributions import ALIASES, DISTRIBUTIONS, SIZED
from gibbs_core.model.literal import FOLDS, LOST, TOLERANCE, Audit, apply, below, drawn, fold, whole
from gibbs_core.model.statements import Script, Statement, Term

Counters = dict[str, Array]
Shapes = Mapping[str, tuple[int, ...]]
_SIZED = tuple(name[1:] for name in SIZED)
_EFFORT, _OVERHEAD = 2_000_000, 2000  # in instances. So a recursion is followed for some hundreds of steps at most


def _not_positive(*args: Array) -> Array:
    return reduce(np.logical_or, (arg <= 0 for arg in args))


def _no_count(x: Array) -> Array:
    return (x < 0) | (x % 1 > 0)


def _binomial(x: Array, p: Array, n: Any = 1) -> Array:
    return _no_count(x) | _no_count(n) | (x > n) | (p < 0) | (p > 1) | ((p == 0) & (x > 0)) | ((p == 1) & (x < n))


def _ordered(x: Array, _: Array, cuts: Array) -> Array:
    return _no_count(x - 1) | (x > cuts.shape[1] + 1) | (_total(below(cuts[:, 1:], cuts[:, :-1])) > 0)


def _past_the_end(x: Array, location: Array, scale: Array, shape: Array) -> Array:
    return (scale <= 0) | below(scale + shape * x, shape * location)


def _indefinite(flat: Array) -> Array:
    size = math.isqrt(flat.shape[1])
    m = np.where(np.isnan(flat).any(axis=1, keepdims=True), 0, flat).reshape(-1, size, size)
    spectrum = np.linalg.eigvalsh(m / 2 + m.swapaxes(1, 2) / 2)
    return spectrum[:, :1] < -TOLERANCE * spectrum[:, -1:]


def _total(x: Array) -> Array:
    return x.sum(axis=1, keepdims=True)


# Where the density is zero. Each argument has a row for each instance, and NaN for LOST, so that no test of it holds.
_COUNTS: dict[str, Callable[..., Array]] = {
    "dpois": lambda x, mean: _no_count(x) | (mean < 0) | ((mean == 0) & (x > 0)),
    "dbin": _binomial,
    "dbern": _binomial,
    "dnegbin": lambda x, p, r: _no_count(x) | (p <= 0) | (p > 1) | (r < 0) | (((p == 1) | (r == 0)) & (x > 0)),
    "dgeom": lambda x, p: _COUNTS["dnegbin"](x - 1, p, 1),
    "dgeom0": lambda x, p: _COUNTS["dnegbin"](x, p, 1),
    "dbetabin": lambda x, a, b, n: _binomial(x, np.array(0.5), n) | _not_positive(a, b),
    "dhyper": lambda x, n1, n2, m, odds: (
        reduce(np.logical_or, map(_no_count, (x, n1 - x, m - x, n2 - m + x))) | (odds <= 0)
    ),
    **dict.fromkeys(("dordered.logit", "dordered.probit"), _ordered),
    "dconstraint": lambda x, condition: _no_count(x) | (x > 1) | ((x == 1) & (condition == 0)),
    "dcat": lambda x, w: _no_count(x - 1) | (x > w.shape[1]) | (w < 0) | ((w == 0) & (x == 1 + np.arange(w.shape[1]))),
    "dmulti": lambda x, w, n: _no_count(x) | (w < 0) | ((w == 0) & (x > 0)) | (np.abs(_total(x) - n) > 0),
    "dinterval": lambda x, t, cuts: (_total(below(cuts, t)) > x) | (_total(below(t, cuts)) > cuts.shape[1] - x),
}
_IMPOSSIBLE: dict[str, Callable[..., Array]] = {
    **_COUNTS,
    **dict.fromkeys(("dnorm", "dt", "dnt", "dlogis", "ddexp"), lambda _, __, *rest: _not_positive(*rest)),
    **dict.fromkeys(
        ("dgamma", "dinvgamma", "dchisqr", "dexp", "dweib", "dscaled.gamma", "dgen.gamma", "df"),
        lambda x, *a: (x < 0) | _not_positive(*a),
    ),
    **dict.fromkeys(("dmnorm", "dmnorm.vcov"), lambda _, __, matrix: _indefinite(matrix)),
    "dmt": lambda _, __, matrix, k: _indefinite(matrix) | (k <= 0),
    "dscaled.wishart": lambda x, *rest: _indefinite(x) | (_total(rest[0] <= 0) > 0) | (rest[1] <= 0),
    **dict.fromkeys(("car.normal", "car.l1", "dcar_normal"), lambda _, *args: args[3] <= 0),
    **dict.fromkeys(("car.proper", "dcar_proper"), lambda _, *args: args[5] <= 0),
    "mv.car": lambda _, *args: _indefinite(args[3]),
    "drw1": lambda _, precision, __: precision <= 0,
    "dsum": lambda x, *parts: np.abs(x - sum(parts)) > 1e-6 * sum(map(np.abs, parts)),
    "sum": lambda x, *parts: np.abs(x - sum(map(_total, parts))) > 1e-6 * sum(_total(np.abs(p)) for p in parts),
    "dhalfflat": lambda x: x < 0,
    "dnchisqr": lambda x, k, delta: (x < 0) | (k <= 0) | (delta < 0),
    "df.shifted": lambda x, n, m, location, precision: below(x, location) | _not_positive(n, m, precision),
    "dgev": _past_the_end,
    "dgpar": lambda x, location, *rest: below(x, location) | _past_the_end(x, location, *rest),
    "dnormmix": lambda _, __, precisions, weights: (precisions <= 0) | (weights < 0) | (_total(weights) == 0),
    "dround": lambda x, t, places: below(x + 10**-places / 2, t) | below(t, x - 10**-places / 2),
    "dlnorm": lambda x, _, precision: (x < 0) | (precision <= 0),
    "dpar": lambda x, shape, least: below(x, least) | _not_positive(shape, least),
    "dbeta": lambda x, a, b: (x < 0) | (x > 1 + TOLERANCE) | _not_positive(a, b),
    "dunif": lambda x, low, high: below(x, low) | below(high, x) | below(high, low),
    "ddirch": lambda x, alpha: (x < 0) | (alpha < 0) | (np.abs(_total(x) - 1) > 1e-4),
    "dwish": lambda x, scale, k: _indefinite(x) | _indefinite(scale) | (k <= math.isqrt(x.shape[1]) - 1),
}


def bugs_audit(script: Script, data: Mapping[str, Array], shapes: Shapes) -> Audit:
    """`shapes` has every array's. A state's arrays are whole, with NaN for elements whose values are not known."""
    return partial(_audit, script.statements, data, shapes)


@np.errstate(all="ignore")
def _audit(
    statements: tuple[Statement, ...],
    data: Mapping[str, Array],
    shapes: Shapes,
    state: Mapping[str, Array],
    parameters: Mapping[str, float],
) -> str | None:
    walk = _Walk(shapes)
    continuous = {s.name for s in statements if s.random and _law(s) not in _COUNTS}
    for name, cells in walk.cells.items():
        known = np.ravel(parameters[name] if name in parameters else data.get(name, np.nan))
        cells[:-1] = np.where(np.isnan(known), drawn(np.ravel(state.get(name, np.nan)), name in continuous), known)
    effort = walk.effort = _EFFORT + 10 * sum(map(len, walk.cells.values()))
    walk.work_out([s for s in statements if not s.random])
    walk.effort = effort
    for statement in (s for s in statements if s.random):
        with suppress(ValueError):
            for _, nodes in walk.pieces(partial(walk.impossible, statement), walk.instances(statement)):
                for node in nodes[:1]:
                    index = ",".join(str(k + 1) for k in np.unravel_index(node, shapes[statement.name]))
                    label = f"{statement.name}[{index}]" if index else statement.name
                    return f"the density of {label}, on line {statement.place.line}, is zero or undefined"
    return None


def _law(statement: Statement) -> str:
    return str(ALIASES.get(statement.value.value, statement.value.value))


class _Ragged(Exception):
    """Holds the length of a range in each instance, where they differ."""


class _Walk:
    """A ValueError means that a statement cannot be followed: a range is LOST, or the shapes are not understood."""

    def __init__(self, shapes: Shapes) -> None:
        self.shapes, self.effort = shapes, 0
        self.cells = {name: np.full(math.prod(shape) + 1, LOST) for name, shape in shapes.items()}  # -1 is for no cell

    def pieces(self, f: Callable[[Counters], Array], groups: list[Counters]) -> Iterator[tuple[Counters, Array]]:
        """f of each group of instances, split until its ranges have one length."""
        for group in groups:
            self.effort -= _OVERHEAD + len(group[""])
            try:
                if self.effort > 0 and len(group[""]):
                    yield group, f(group)
            except _Ragged as ragged:
                (lengths,) = ragged.args
                yield from self.pieces(f, [_some(group, lengths == length) for length in np.unique(lengths)])

    def instances(self, statement: Statement) -> list[Counters]:
        groups = [{"": np.zeros(1)}]
        for counter, span in statement.loops:
            spans = [(group, _rows(values, group)) for group, values in self.pieces(partial(self.value, span), groups)]
            parts = [{k: v.repeat(s.shape[1]) for k, v in g.items()} | {counter: s.ravel()} for g, s in spans]
            groups = [{k: np.concatenate([part[k] for part in parts]) for k in parts[0]}] if parts else []
        return groups

    def work_out(self, formulas: list[Statement]) -> None:
        waiting: dict[Statement, list[Counters]] = {}
        reads, changed = {s: s.reads for s in formulas}, set(self.cells)
        while changed:
            due, changed = [s for s in formulas if s not in waiting or reads[s] & changed], set()
            for s in due:
                with suppress(ValueError):
                    done = list(self.pieces(partial(self.assign, s), waiting[s] if s in waiting else self.instances(s)))
                    waiting[s] = [_some(group, lost) for group, lost in done]
                    changed |= {s.name for _, lost in done if not lost.all()}

    def assign(self, statement: Statement, counters: Counters) -> Array:
        """Returns which instances are still LOST."""
        targets, values = _aligned([self.places(statement.target, counters), self.value(statement.value, counters)])
        cells = self.cells[statement.name]
        cells[targets], cells[-1] = values, LOST
        return np.isinf(_rows(values, counters)).sum(axis=1) > 0

    def impossible(self, statement: Statement, counters: Counters) -> Array:
        terms = (statement.target, *statement.value.args)
        x, *args = (_flat(self.value(term, counters)) for term in terms)
        low, high = (_flat(self.value(end, counters)) if end else np.array(LOST) for end in statement.limits)
        test = _IMPOSSIBLE.get(_law(statement), lambda x, *_: x < x)
        faults = [test(*(np.where(np.isinf(a), np.nan, a) for a in (x, *args))), below(x, low), below(high, x)]
        wrong = reduce(np.logical_or, (fault.any(axis=1) for fault in [*faults, *map(np.isnan, args)]))
        return _flat(self.places(statement.target, counters))[wrong & np.isfinite(x).any(axis=1), 0]

    def places(self, term: Term, counters: Counters) -> Array:
        shape, places = self.shapes[term.value], np.zeros(1)
        if term.op == "name":
            return np.arange(math.prod(shape)).reshape(1, *shape)
        for index, extent in zip(term.args, shape or (1,) * len(term.args), strict=True):
            k = np.arange(1, extent + 1)[None] if index.op == "all" else self.value(index, counters)
            k = np.where(whole(k) & (k >= 1) & (k <= extent), k - 1, np.nan)
            outer = places.reshape(*places.shape, *[1] * (k.ndim - 1))
            places = outer * extent + k.reshape(len(k), *[1] * (places.ndim - 1), *k.shape[1:])
        return np.where(np.isnan(places), -1, places).astype(int)

    def value(self, term: Term, counters: Counters) -> Array:
        if term.op == "number":
            return np.array([term.value])
        if term.op == "call":
            return _call(term.value, [self.value(arg, counters) for arg in term.args])
        return counters[term.value] if term.value in counters else self.cells[term.value][self.places(term, counters)]


def _call(name: str, args: list[Array]) -> Array:
    first, count = args[0], max(map(len, args))
    if name == "rep" and (times := _flat(args[1])).shape[1] > 1:
        if not (whole(times) & (times == times[0])).all():
            raise ValueError(name)
        return _call("c", [first]).repeat(times[0].astype(int), axis=1)
    if name in ("ranked", "rank.of"):
        values, k = np.broadcast_arrays(_call("sort", [first]) if name == "ranked" else _flat(first), _flat(args[1]))
        chosen = np.where(k == 1 + np.arange(k.shape[1]), values, -LOST).max(axis=1)
        return chosen if name == "ranked" else _call("sum", [apply("<=", values, chosen[:, None])])
    if name in (":", "rep"):
        lengths = _flat(args[1]) - (_flat(first) - 1 if name == ":" else 0)
        if not whole(lengths).all() or lengths.shape[1] != 1:
            raise ValueError(name)
        if np.ptp(lengths):
            raise _Ragged(lengths.ravel())
        length = max(int(lengths[0, 0]), 0)
        return _flat(first) + np.arange(length) if name == ":" else np.tile(_call("c", [first]), length)
    if name == "c":
        return np.hstack([_flat(np.moveaxis(a.T, -1, 0)).repeat(count // len(a), axis=0) for a in args])
    if name in FOLDS:
        return fold(name, _call("c", args).T)
    if name in ("length", "dim"):
        return np.array([first[0].size if name == "length" else first.shape[1:] or (1,)], float)
    if name in ("inprod", "dinterval"):
        return _call("sum", [_call("*" if name == "inprod" else ">", args)])
    if name == "t":
        return first.swapaxes(1, 2) if first.ndim == 3 else _flat(first)[:, None]
    if name == "%*%":
        left = first if first.ndim == 3 else _flat(first)[:, None]
        right = args[1] if args[1].ndim == 3 else _flat(args[1])[:, :, None]
        if left.shape[2] != right.shape[1]:
            raise ValueError(name)
        return fold("sum", np.moveaxis(apply("*", left[..., None], right[:, None]), 2, 0))
    if name == "sort":
        return np.where(np.isfinite(_flat(first)).all(axis=1, keepdims=True), np.sort(_flat(first)), LOST)
    if name == "inverse" and first.ndim == 3 and np.isfinite(first).all() and np.linalg.cond(first).max() < 1e6:
        inverse = np.linalg.inv(first)
        rounded = np.abs(inverse - inverse.round()) < TOLERANCE * np.abs(inverse).max()
        return np.where(rounded, LOST, inverse)
    if name in ("sd", "logdet", "interp.lin", "logdensity.cat") or name.endswith(
        _SIZED
    ):  # these are seldom what makes a state impossible
        return np.array([LOST])
    law = re.sub(r"^(logdensity\.|[dpq])", "d", name)
    if name not in ("pnorm", "dround", "dconstraint") and (test := _IMPOSSIBLE.get(ALIASES.get(law, law))):
        return _undefined_or_lost(test, args) if ALIASES.get(law, law) in DISTRIBUTIONS else np.array([LOST])
    return apply(name, *_aligned(args))


def _undefined_or_lost(test: Callable[..., Array], args: list[Array]) -> Array:
    """A distribution's function. No test of an x that is NaN holds, which leaves those of its arguments."""
    x, *rest = np.broadcast_arrays(*_aligned(args))
    invalid = test(x * np.nan, *(np.where(np.isinf(arg), np.nan, arg) for arg in rest))
    return np.where(invalid | np.isnan([x, *rest]).any(axis=0), np.nan, LOST)


def _aligned(args: list[Array]) -> list[Array]:
    """In one shape, which may differ from theirs by extents of 1. A single number goes with any."""
    shape = max((arg.shape[1:] for arg in args), key=lambda shape: math.prod(shape) != 1)
    return [arg.reshape(len(arg), *([1] * len(shape) if arg[0].size == 1 else shape)) for arg in args]


def _flat(values: Array) -> Array:
    return values.reshape(len(values), values[0].size)


def _rows(values: Array, counters: Counters) -> Array:
    return np.broadcast_to(_flat(values), (len(counters[""]), values[0].size))


def _some(counters: Counters, chosen: Array) -> Counters:
    return {name: values[chosen] for name, values in counters.items()}
