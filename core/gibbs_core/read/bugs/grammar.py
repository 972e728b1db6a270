"""The BUGS language, in the dialect of JAGS, with WinBUGS's I(,)."""

from __future__ import annotations

import math
import re
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from gibbs_core.errors import InputError, Place
from gibbs_core.model.statements import Script, Statement, Term
from gibbs_core.read.expression import MOST_DEPTH
from gibbs_core.read.grammar import Passage

MOST_CHARACTERS = 200_000
MOST_STATEMENTS = 1_000

_GRAMMAR = r"""
start: (_VAR reference (","? reference)* ";"?)* [data] _MODEL body ";"?
data: _DATA body ";"?
body: "{" (_statement | ";")* "}"
_statement: loop | random | formula
loop: _FOR "(" NAME "in" expr ")" (body | _statement)
random: reference "~" NAME "(" (expr ("," expr)*)? ")" [limits]
limits: LIMIT [expr] "," [expr] ")"
formula: (reference | link) ("<-" | "=") expr
link: NAME "(" reference ")"
reference: NAME -> name
         | NAME "[" index ("," index)* "]" -> element
?index: expr | -> all

?expr: both (OR both)*
?both: negation (AND negation)*
?negation: comparison | NOT negation -> prefix
?comparison: sum (COMPARE sum)?
?sum: product (SIGN product)*
?product: special (TIMES special)*
?special: span (SPECIAL span)*
?span: signed (COLON signed)?
?signed: power | SIGN signed -> prefix
?power: atom (POWER signed)?
?atom: NUMBER -> number | reference | NAME "(" expr ("," expr)* ")" -> call | "(" expr ")"

_VAR.2: /var\b(?![._])/
_DATA.2: /data\b(?=\s*\{)/
_MODEL.2: /model\b(\s*;|[ \t]+[\w.]+\s*;?)?(?=\s*\{)/
_FOR.2: /for(?=\s*\()/
LIMIT.2: /[TIC]\s*\(/
OR: "||"
AND: "&&"
NOT: "!"
COMPARE.2: /<=|>=|==|!=|<(?!-)|>/
SIGN: /[-+−]/
TIMES: /[*\/]/
POWER.2: "^" | "**"
SPECIAL: /%[^%\s]?%/
COLON: ":"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
NAME: /[^\W\d_][\w.]*/
%ignore /\s+/
"""
_COMMENT = re.compile(r"#.*|/\*[\s\S]*?\*/")
_LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}
_SPELLINGS = {"**": "^", "−": "-"}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True)


def read_script(text: str) -> Script:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A model may have at most {MOST_CHARACTERS:,} characters. Keep the data apart.", Place(1))
    code = _COMMENT.sub(lambda comment: re.sub(r"[^\n]", " ", comment[0]), text)
    passage = Passage(code)
    passage.check_brackets()
    try:
        tree: Any = _parser().parse(code)
    except UnexpectedCharacters as error:
        at = error.pos_in_stream or 0
        raise InputError(f"The character '{code[at]}' has no meaning here.", passage.place(at, at + 1)) from None
    except UnexpectedToken as error:
        raise _syntax_error(error, passage) from None
    *declared, data, model = tree.children
    reader = _Reader(passage)
    if data is not None:
        reader.read(data.children[0], ())
        if drawn := next((s for s in reader.statements if s.random), None):
            raise InputError("Simulating data with '~' in a data block is not supported.", drawn.place)
    reader.read(model, ())
    return Script(tuple(reader.statements), tuple(map(reader.term, declared)))


def _syntax_error(error: UnexpectedToken, passage: Passage) -> InputError:
    token = error.token
    if "_MODEL" in error.expected:
        return InputError("A BUGS model has the form: model { ... }", passage.place_of(token))
    if token.type == "$END":
        return InputError("The model ends too soon.", passage.place_of(token))
    if not error.expected - {"$END", "SEMICOLON"}:
        cause = "Nothing may follow the model. Put data and inits in files of their own."
    elif re.search(r"\bif\s*\(", passage.text[: token.end_pos].rpartition("\n")[2]):
        cause = "BUGS has no `if`. Use ifelse(condition, a, b)."
    else:
        cause = f"'{token[:30]}' is not expected here. Is an operator, a comma, '~' or '<-' missing?"
    return InputError(cause, passage.place_of(token))


class _Reader:
    def __init__(self, passage: Passage) -> None:
        self.passage = passage
        self.statements: list[Statement] = []

    def read(self, tree: Any, loops: tuple[tuple[str, Term], ...]) -> None:
        if len(loops) > 16 or len(self.statements) > MOST_STATEMENTS:
            cause = f"A model may have at most {MOST_STATEMENTS:,} statements, in loops nested 16 deep."
            raise InputError(cause, self.passage.place_of(tree))
        if tree.data == "body":
            for child in tree.children:
                self.read(child, loops)
        elif tree.data == "loop":
            counter, span, body = tree.children
            self.read(body, (*loops, (str(counter), self.term(span))))
        elif tree.data == "formula":
            target, value = tree.children[0], self.term(tree.children[1])
            if target.data == "link":
                link, target = target.children
                if link not in _LINKS:
                    raise InputError(
                        f"'{link}' is no link. The links are {', '.join(_LINKS)}.", self.passage.place_of(link)
                    )
                value = Term("call", _LINKS[link], (value,), value.place)
            self.statements.append(Statement(self.term(target), value, False, loops, self._text(tree)))
        else:
            target, name, *args, limits = tree.children
            value = Term("call", str(name), tuple(map(self.term, args)), self.passage.place_of(name))
            kind, low, high = limits.children if limits else ("", None, None)
            ends = (low and self.term(low), high and self.term(high))
            self.statements.append(
                Statement(self.term(target), value, True, loops, self._text(tree), ends, kind[:1] == "T")
            )

    def term(self, tree: Any, depth: int = 0) -> Term:
        if tree.data == "all":
            return Term("all", None, (), Place(1))
        place, first = self.passage.place_of(tree), tree.children[0]
        if depth > MOST_DEPTH:
            raise InputError(f"This is nested more than {MOST_DEPTH} deep.", place)
        args = tuple(self.term(child, depth + 1) for child in tree.children if isinstance(child, Tree))
        signs = [_SPELLINGS.get(child, str(child)) for child in tree.children if isinstance(child, Token)]
        if tree.data == "number":
            if math.isinf(float(first)):
                raise InputError("This number is too large: the limit is about 1e308.", place)
            return Term("number", float(first), (), place, str(first))
        if tree.data in ("name", "element", "call"):
            return Term(str(tree.data), str(first), args, place, self._text(tree))
        if tree.data == "prefix":
            return args[0] if signs == ["+"] else Term("call", f"unary {signs[0]}", args, place, self._text(tree))
        if tree.data in ("sum", "product"):  # as one flat call, however long
            inverse = {"-": "unary -", "/": "unary /"}
            rest = (
                Term("call", inverse[s], (a,), a.place) if s in inverse else a
                for s, a in zip(signs, args[1:], strict=True)
            )
            return Term("call", "+" if tree.data == "sum" else "*", (args[0], *rest), place, self._text(tree))
        if len(signs) > MOST_DEPTH:
            raise InputError(f"This is nested more than {MOST_DEPTH} deep.", place)
        result = args[0]
        for sign, arg in zip(signs, args[1:], strict=True):
            result = Term("call", sign, (result, arg), place, self._text(tree))
        return result

    def _text(self, tree: Any) -> str:
        return " ".join(self.passage.text[tree.meta.start_pos : tree.meta.end_pos].split())
