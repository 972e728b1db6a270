"""Auditing a state of a density against the file as it is written.

A value's first axis runs over the passes of the loops round it, or has length 1 if they all share it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.functions import CALLABLE
from gibbs_core.model.literal import FOLDS, LOST, Audit, apply, below, drawn, fold
from gibbs_core.model.spellings import family_named
from gibbs_core.read.density_text import Line
from gibbs_core.read.grammar import CONDITIONS, number_of

_CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
_CALLS = {"either": "||", "both": "&&", "negate": "unary !", "root": "sqrt", "power": "^", "factorial": "factorial"}
_INVERSES = {**dict.fromkeys("-−–", "unary -"), **dict.fromkeys("/÷", "unary /")}
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!="}
_SIGNED = ("normal", "uniform")  # the families that allow values below 0


class _Doubt(Exception):
    """This is beyond plain arithmetic, so nothing is proved."""


def density_audit(lines: Sequence[Line], data: Mapping[str, Array]) -> Audit:
    return partial(_audit_density, lines, data)


@np.errstate(all="ignore")
def _audit_density(
    lines: Sequence[Line], data: Mapping[str, Array], state: Mapping[str, Array], parameters: Mapping[str, float]
) -> str | None:
    values = {name: np.array(value, float)[None] for name, value in {**_CONSTANTS, **data, **parameters}.items()}
    for line in sorted(lines, key=lambda line: line.keyword.endswith("density")):
        passage: Any = line.passage
        if line.keyword.endswith("density"):
            joint = _value(passage.parse("joint").children[0], values, {}).item()
            if np.isnan(joint) or (line.keyword == "density" and -LOST < joint <= 0):
                return f"the density on line {passage.line} is zero, negative or undefined"
        elif line.keyword == "let":
            name, tree = passage.parse("let").children
            values[name] = _value(tree, values, {})
        elif line.keyword == "var":
            name, _, tree, _ = passage.parse("var").children
            ends = [_value(end, values, {}) for end in tree.children if not isinstance(end, str)] if tree else []
            values[name] = drawn(state.get(name, LOST), not tree or tree.data == "interval")[None]
            x, *ends = _aligned([values[name], *ends])
            if tree and tree.data == "listed" and np.isfinite(ends).all():
                outside = np.isfinite(x) & (x != ends).all(axis=0)
            else:
                outside = below(x, ends[0]) | below(ends[-1], x) if tree else np.zeros(1, bool)
            if outside.any():
                return f"{name} is outside its range, on line {passage.line}"
    return None


def _aligned(parts: Sequence[Array]) -> list[Array]:
    """With one shape. A single number goes with every element."""
    shape = max((part.shape[1:] for part in parts), key=math.prod)
    flat = np.broadcast_arrays(*(part.reshape(len(part), -1) for part in parts))
    return [part.reshape(len(part), *shape) for part in flat]


def _value(tree: Any, values: Mapping[str, Array], counters: Mapping[str, Array]) -> Array:
    try:
        return _worked_out(tree, values, counters)
    except (_Doubt, ValueError):  # the second is from the shape of a part that was lost
        return np.array([LOST])


def _worked_out(tree: Any, values: Mapping[str, Array], counters: Mapping[str, Array]) -> Array:
    kind, signs = tree.data, [str(child) for child in tree.children if isinstance(child, str)]
    parts = [child for child in tree.children if not isinstance(child, str)]
    if kind == "name":
        return counters.get(signs[0], values.get(signs[0], np.array([LOST])))
    if kind == "comprehension":
        return _over(signs[0], parts[0], parts[1], values, counters)
    if kind == "element" and values.get(signs[0], np.zeros(0)).ndim > 1:
        if any(part.data in CONDITIONS for part in parts):
            raise _Doubt
        return _element(values[signs[0]][0], [_value(part, values, counters) for part in parts])
    if kind in ("all", "span") or any(sign[0] == "%" for sign in signs):
        raise _Doubt
    args = [_value(part.children[1] if part.data == "named" else part, values, counters) for part in parts]
    if kind in ("number", "superscript"):
        return apply("^", args[0], number_of(signs[0])) if args else np.array([number_of(signs[0])])
    if kind in ("call", "element") and signs[0] in (*FOLDS, "length") and any(arg.ndim > 1 for arg in args):
        elements = np.vstack([arg.reshape(len(arg), -1).T for arg in args])
        return np.array([float(len(elements))]) if signs[0] == "length" else fold(signs[0], elements)
    args = _aligned(args)
    if parts[-1].data == "named":  # only whether it is zero is worked out
        named = {part.children[0].lower(): arg for part, arg in zip(parts[1:], args[1:], strict=True)}
        return np.where(_outside(family_named(signs[0]), args[0], named), 0, LOST)
    if kind in ("call", "element") and signs[0] not in CALLABLE:  # not even its shape is known
        raise _Doubt
    if kind == "comparison":
        return apply("*", *(apply(_SIGNS.get(s, s), a, b) for s, a, b in zip(signs, args, args[1:], strict=False)))
    if kind in ("sum", "product", "signed"):
        signs = signs if kind == "signed" else ["", *signs]
        args = [apply(_INVERSES[s], arg) if s in _INVERSES else arg for s, arg in zip(signs, args, strict=True)]
        return apply("*" if kind == "product" else "+", *args)
    return apply(signs[0] if kind in ("call", "element") else _CALLS.get(kind, ""), *args)


def _outside(family: str | None, x: Array, named: Mapping[str, Array]) -> Array:
    lows = [named[key] for key in ("lower", "min", "low") if key in named] + ([] if family in _SIGNED else [0 * x])
    highs = [named[key] for key in ("upper", "max", "high") if key in named] + ([1 + 0 * x] if family == "beta" else [])
    return np.any([np.zeros(x.shape), *(below(x, low) for low in lows), *(below(high, x) for high in highs)], axis=0)


def _element(array: Array, indices: Sequence[Array]) -> Array:
    if not all(np.isfinite(index).all() for index in indices) or sum(index.ndim > 1 for index in indices) > 1:
        raise _Doubt
    return array[tuple(np.round(index).astype(int) - 1 for index in _aligned(indices))]


def _over(op: str, body: Any, loops: Any, values: Mapping[str, Array], counters: Mapping[str, Array]) -> Array:
    *ranges, condition = loops.children
    count = max(map(len, counters.values()), default=1)
    owner = np.arange(count)

    def kept(rows: Array) -> dict[str, Array]:
        return {name: counter[rows] for name, counter in counters.items()}

    def known(tree: Any) -> Array:
        if not np.isfinite(found := _value(tree, values, counters)).all():
            raise _Doubt
        return np.broadcast_to(found, len(owner))

    for name, span in (loop.children for loop in ranges):
        low, high = (np.round(known(end)).astype(int) for end in span.children)
        rows = np.repeat(np.arange(len(owner)), np.maximum(high - low + 1, 0))
        owner, counters = (
            owner[rows],
            kept(rows) | {name: 1.0 * low[rows] + np.arange(len(rows)) - rows.searchsorted(rows)},
        )
    if condition is not None:
        rows = np.flatnonzero(known(condition))
        owner, counters = owner[rows], kept(rows)
    if op not in FOLDS or not owner.size or np.ptp(np.bincount(owner, minlength=count)):
        raise _Doubt
    terms = _value(body, values, counters)
    return fold(op, np.broadcast_to(terms, (len(owner), *terms.shape[1:])).reshape(count, -1).T)
