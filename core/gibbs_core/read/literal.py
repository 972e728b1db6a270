"""Auditing a state of a density against the file as it is written."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.literal import LOST, Audit, apply, below, drawn
from gibbs_core.read.grammar import Passage

_CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
_CALLS = {"either": "||", "both": "&&", "negate": "unary !", "root": "sqrt", "power": "^", "factorial": "factorial"}
_INVERSES = {**dict.fromkeys("-−–", "unary -"), **dict.fromkeys("/÷", "unary /")}
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!="}


def density_audit(statements: Sequence[tuple[str, Passage]]) -> Audit:
    """Each statement is its keyword and what follows it."""
    return partial(_audit_density, statements)


@np.errstate(all="ignore")
def _audit_density(
    statements: Sequence[tuple[str, Passage]], state: Mapping[str, Array], parameters: Mapping[str, float]
) -> str | None:
    values: dict[str, Any] = {**_CONSTANTS, **parameters}
    for keyword, passage in sorted(statements, key=lambda statement: statement[0].endswith("density")):
        if keyword.endswith("density"):
            joint = _value(passage.parse("joint").children[0], values)
            if np.isnan(joint) or (keyword == "density" and -LOST < joint <= 0):
                return f"the density on line {passage.line} is zero, negative or undefined"
        elif keyword != "guess":
            parts: list[Any] = passage.parse(keyword).children
            name, tree, *_ = parts
            if keyword != "var":
                values[name] = parameters[name] if name in parameters else _value(tree, values)
                continue
            ends = [_value(end, values) for end in tree.children if not isinstance(end, str)] if tree else [LOST]
            values[name] = x = drawn(state.get(name, LOST), not tree or tree.data == "interval")
            if below(x, ends[0]) or below(ends[-1], x):
                return f"{name} is outside its range, on line {passage.line}"
    return None


def _value(tree: Any, values: Mapping[str, Any]) -> Any:
    kind, signs = tree.data, [str(child) for child in tree.children if isinstance(child, str)]
    args = [_value(child, values) for child in tree.children if not isinstance(child, str)]
    if kind in ("number", "superscript"):
        top, _, bottom = unicodedata.normalize("NFKC", signs[0]).replace("−", "-").partition("⁄")
        number = float(top) / float(bottom or 1)
        return apply("^", args[0], number) if args else number
    if kind == "name":
        return values.get(signs[0], LOST)
    if kind == "comparison":
        return apply("*", *(apply(_SIGNS.get(s, s), a, b) for s, a, b in zip(signs, args, args[1:], strict=False)))
    if kind in ("sum", "product", "signed"):
        signs = signs if kind == "signed" else ["", *signs]
        args = [apply(_INVERSES[s], arg) if s in _INVERSES else arg for s, arg in zip(signs, args, strict=True)]
        return apply("*" if kind == "product" else "+", *args)
    return apply(signs[0] if kind == "call" else _CALLS.get(kind, ""), *args)
