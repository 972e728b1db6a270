"""A density's text as statements, in the terms that a BUGS model's are in. They are for showing it as it was typed.

Two terms are new. The call "for" takes a body, a condition and loops, and its text is the reduction. A "density" takes
a value and named arguments, and its own value makes a law of them. A random statement is a factor of the joint.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence, Set
from functools import partial
from typing import Any

from lark import Token

from gibbs_core.algebra.expr import Expr, number
from gibbs_core.errors import Place
from gibbs_core.model.statements import Statement, Term
from gibbs_core.read.density_text import Line
from gibbs_core.read.expression import FUNCTIONS
from gibbs_core.read.grammar import number_of
from gibbs_core.read.laws import density_of

_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "%": "%%"}
_CALLS = {"either": "||", "both": "&&", "negate": "unary !", "root": "sqrt", "power": "^", "span": ":"}
_INVERSES = {"-": "unary -", "/": "unary /", "÷": "unary /"}
_HERE = Place(1)


def density_script(
    lines: Sequence[Line], arrays: Set[str], parameters: Set[str], implied: Expr | None = None
) -> tuple[Statement, ...]:
    """`arrays` are the names that have indices. `implied` is the joint, if the lines do not give it."""

    def term(tree: Any) -> Term:
        if isinstance(tree, Token):
            return Term("number", number_of(tree), (), _HERE, str(tree) if tree.isascii() else "")
        first, *rest = tree.children or [None]
        match tree.data:
            case "number":
                return term(first)
            case "name" | "all":
                return Term(str(tree.data), first and str(first), (), _HERE)
            case "named" | "loop":
                return _call(first.lower() if tree.data == "named" else str(first), *map(term, rest), op="named")
            case "call" if any(arg.data == "named" for arg in rest):
                args = tuple(map(term, rest))
                return Term("density", partial(_law, _call(str(first), *args)), args, _HERE)
            case "call" | "element":
                indexed = first not in FUNCTIONS or (first in arrays and (tree.data == "element" or first == "c"))
                return _call(str(first), *map(term, rest), op="element" if indexed else "call")
            case "comprehension":
                *loops, condition = rest[1].children
                test = term(condition) if condition else Term("number", 1.0, (), _HERE)
                return _call("for", term(rest[0]), test, *map(term, loops), text=first)
            case "comparison":
                parts = tree.children
                steps = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
                return _call("*", *(_call(_SPELLINGS.get(s, str(s)), term(a), term(b)) for a, s, b in steps))
            case "signed":
                return signed(first, rest[0])
            case "sum" | "product":
                joined = [term(first)]
                for sign, part in zip(rest[::2], rest[1::2], strict=True):
                    binary = [_call(_SPELLINGS.get(sign, str(sign)), joined[-1], term(part))] if "%" in sign else []
                    joined[-1:] = binary or [joined[-1], signed(sign, part)]
                return _call("+" if tree.data == "sum" else "*", *joined)
            case "superscript":
                return _call("^", term(first), term(rest[0]))
        return _call(_CALLS.get(tree.data, str(tree.data)), *map(term, tree.children))

    def signed(sign: str, tree: Any) -> Term:
        return _call(_INVERSES[sign], term(tree)) if sign in _INVERSES else term(tree)

    def limits(line: Line) -> list[Term]:
        """Those that are more than numbers and parameters, which the variable's own range holds."""
        name, _, domain, _ = line.passage.parse("var").children
        if domain is None:
            return []
        ends = [term(child) for child in domain.children if not isinstance(child, Token)]
        signs = ">" if domain.children[0] == "(" else ">=", "<" if domain.children[-1] == ")" else "<="
        own, known = Term("name", str(name), (), _HERE), {*parameters, "inf", "Inf", "∞"}
        pairs = zip(signs, (ends[0], ends[-1]), strict=True)
        return [_call("prod", _call(sign, own, end)) for sign, end in pairs if end.names - known or _is_listed(end)]

    statements, joint = list[Statement](), [_term_of(implied)] if implied else []
    for line in lines:
        if line.keyword == "let":
            name, value = line.passage.parse("let").children
            statements.append(Statement(Term("name", str(name), (), _HERE), term(value), False, (), ""))
        elif line.keyword.endswith("density"):
            value = term(line.passage.parse("joint").children[0])
            joint.insert(0, value if line.keyword == "density" else _call("exp", value))
        elif line.keyword == "var":
            joint += limits(line)
    return (*statements, *(Statement(Term("name", "the joint", (), _HERE), value, True, (), "") for value in joint))


def _term_of(e: Expr) -> Term:
    if e.op == "sym":
        name, *indices = re.split(r"[\[,]", e.value.removesuffix("]"))
        args = tuple(_term_of(number(int(index))) for index in indices)
        return Term("element" if args else "name", name, args, _HERE)
    if e.op == "num":
        top, bottom = (Term("number", float(part), (), _HERE) for part in e.value.as_integer_ratio())
        return top if e.value.denominator == 1 else _call("*", top, _call("unary /", bottom))
    if not e.args:
        return Term("name", e.op, (), _HERE)
    return _call({"add": "+", "mul": "*", "pow": "^", "or": "||"}.get(e.op, e.op), *map(_term_of, e.args))


def _is_listed(term: Term) -> bool:
    return any(part.value in ("c", "rbind", "cbind") for part in term.walk())


def _law(term: Term, x: Expr, arguments: Mapping[str, Expr]) -> Expr:
    fold = density_of(term, x, arguments, 1)
    return Expr("law", tuple(e.args[0] if e.op == "_given" else e for e in fold.exprs), fold.op)


def _call(name: str, *args: Term, op: str = "call", text: str = "") -> Term:
    return Term(op, name, args, _HERE, str(text))
