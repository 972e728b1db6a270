"""The BUGS language, in the dialect of JAGS, with WinBUGS's I(,) and NIMBLE's named arguments."""

from __future__ import annotations

import math
import re
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from lark import Token, Tree, UnexpectedCharacters, UnexpectedToken

from gibbs_core.errors import InputError, Place
from gibbs_core.model.statements import Script, Statement, Term
from gibbs_core.read.bugs.document import COMMENT, MODEL, blanked, guesses_apart, model_span
from gibbs_core.read.bugs.elementwise import law_of_function
from gibbs_core.read.bugs.named import of_function, positional
from gibbs_core.read.bugs.unknown import refuse_by_name
from gibbs_core.read.expression import MOST_DEPTH
from gibbs_core.read.grammar import Passage
from gibbs_core.read.parsers import parser
from gibbs_core.read.typeset import plain, plain_name, shown

MOST_CHARACTERS = 200_000
MOST_STATEMENTS = 1_000

_GRAMMAR = r"""
start: (_VAR reference (","? reference)* ";"?)* [data] _MODEL body ";"? [data]
data: _DATA body ";"?
body: "{" (_statement | ";")* "}"
_statement: loop | random | formula
loop: _FOR "(" NAME "in" expr ")" (body | _statement)
random: reference "~" (law [limits] | wrapped)
law: NAME "(" (argument ("," argument)*)? ")"
limits: LIMIT [expr] "," [expr] ")"
wrapped: LIMIT law "," [expr] "," [expr] ")"
?argument: expr | NAME "=" expr -> named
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
?atom: NUMBER -> number | reference | NAME "(" argument ("," argument)* ")" -> call | "(" expr ")" -> group

_VAR.2: /var\b(?![._])/
_DATA.2: /data\b(?=\s*\{)/
_MODEL.2: /<model>/
_FOR.2: /for(?=\s*\()/
LIMIT.2: /[TIC]\s*\(/
OR: "||" | "|"
AND: "&&" | "&"
NOT: "!"
COMPARE.2: /<=|>=|==|!=|<(?!-)|[>≤≥≠]/
SIGN: /[-+−]/
TIMES: /[*\/]/
POWER.2: "^" | "**"
SPECIAL: /%[^%\s]?%/
COLON: ":"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
NAME: /[^\W\d_][\w.]*/
%ignore /\s+/
""".replace("<model>", MODEL)
_GUESS = r"""
guess: reference "~" family "(" (argument ("," argument)*)? ")" ("for" range ("," range)*)?
family: NAME (NAME | SIGN NAME)*
range: NAME "in" expr
"""
_LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}
_SPELLINGS = {"&": "&&", "|": "||", "**": "^", "−": "-", "≤": "<=", "≥": ">=", "≠": "!="}
_OPENBUGS = {("df", 4): "df.shifted", ("rank", 2): "rank.of"}  # told from JAGS's by their numbers of arguments
_ARITHMETIC = ("sum", "product", "special")


class Doubt(NamedTuple):
    """A range that JAGS and WinBUGS read differently, with the brackets that each supposes."""

    place: Place
    text: str
    jags: str
    winbugs: str


@dataclass(frozen=True)
class Readings:
    """`sign` is something in the model that only WinBUGS has. `span` is where the model stands in the text."""

    jags: Script
    winbugs: Script
    doubts: tuple[Doubt, ...]
    sign: str
    span: tuple[int, int]
    guesses: tuple[Statement, ...]


def read_script(text: str) -> Script:
    """For the names that a model reads and defines. Its ranges are JAGS's, which may not be those that it runs with."""
    return read_both(plain(text)).jags


def read_both(text: str) -> Readings:
    text, guesses = guesses_apart(text)
    code = COMMENT.sub(lambda comment: blanked(comment[0]), text)
    start, end = model_span(code)
    if end - start > MOST_CHARACTERS:
        raise InputError(f"A model may have at most {MOST_CHARACTERS:,} characters. Keep the data apart.", Place(1))
    code = blanked(code[:start]) + code[start:end]
    refuse_by_name(passage := Passage(code))
    tree = _parsed(passage, _GRAMMAR, "start")
    last = jags = _Reader(passage, winbugs=False)
    script = jags.script(tree)
    other = (last := _Reader(passage, winbugs=True)).script(tree) if jags.doubts else script
    stated = tuple(_guess(blanked(text[:at]) + guess, last.loops_at(at)) for at, guess in guesses)
    return Readings(script, other, tuple(jags.doubts), jags.sign, (start, end), stated)


def _guess(code: str, loops: tuple[tuple[str, Term], ...]) -> Statement:
    """No other program reads it, so `k+1:n` can mean what it looks like."""
    reader = _Reader(passage := Passage(code), winbugs=True)
    target, family, *rest = _parsed(passage, _GRAMMAR + _GUESS, "guess").children
    args = []
    for part in rest:
        if part.data == "range":
            loops += ((plain_name(str(part.children[0])), reader.term(reader.range(part.children[1]))),)
        else:
            args.append(reader.term(part))
    words = " ".join(word for word in family.children if word.type == "NAME")
    call = Term("call", words, tuple(args), passage.place_of(family))
    return Statement(reader.term(target), call, True, loops, " ".join(["guess", *code.split()]))


def _parsed(passage: Passage, grammar: str, start: str) -> Any:
    code = passage.text
    passage.check_brackets()
    if (at := code.find("\xad")) >= 0:
        raise InputError(f"The character {shown(code[at])} has no meaning here.", passage.place(at, at + 1))
    try:
        return parser(grammar, start).parse(code)
    except UnexpectedCharacters as error:
        at = error.pos_in_stream or 0
        raise InputError(f"The character {shown(code[at])} has no meaning here.", passage.place(at, at + 1)) from None
    except UnexpectedToken as error:
        if start == "guess":
            cause = "A guess has the form: guess rate ~ gamma(shape = a + sum(y), rate = b + n)"
            raise InputError(cause, passage.place_of(error.token)) from None
        raise _syntax_error(error, passage) from None


def _syntax_error(error: UnexpectedToken, passage: Passage) -> InputError:
    token = error.token
    if "_MODEL" in error.expected:
        return InputError("A BUGS model has the form: model { ... }", passage.place_of(token))
    if token.type == "$END":
        return InputError("The model ends too soon.", passage.place_of(token))
    if not error.expected - {"$END", "SEMICOLON", "_DATA"}:
        cause = "This is outside the model's braces."
    elif re.search(r"\bif\s*\(", passage.text[: token.end_pos].rpartition("\n")[2]):
        cause = "BUGS has no `if`. Use ifelse(condition, a, b)."
    else:
        cause = f"'{token[:30]}' is not expected here. Is an operator, a comma, '~' or '<-' missing?"
    return InputError(cause, passage.place_of(token))


class _Reader:
    def __init__(self, passage: Passage, winbugs: bool) -> None:
        self.passage, self.winbugs = passage, winbugs
        self.statements: list[Statement] = []
        self.doubts: list[Doubt] = []
        self.sign = ""
        self._loops: list[tuple[int, int, tuple[str, Term]]] = []

    def loops_at(self, offset: int) -> tuple[tuple[str, Term], ...]:
        return tuple(loop for start, end, loop in self._loops if start < offset < end)

    def script(self, tree: Any) -> Script:
        *declared, before, model, after = tree.children
        for data in filter(None, (before, after)):
            self.read(data.children[0], ())
        block = tuple(self.statements) if any(s.random for s in self.statements) else ()
        self.statements = [s for s in self.statements if not s.random]
        self.read(model, ())
        return Script(tuple(self.statements), tuple(map(self.term, declared)), block)

    def read(self, tree: Any, loops: tuple[tuple[str, Term], ...]) -> None:
        if len(loops) > 16 or len(self.statements) > MOST_STATEMENTS:
            cause = f"A model may have at most {MOST_STATEMENTS:,} statements, in loops nested 16 deep."
            raise InputError(cause, self.passage.place_of(tree))
        if tree.data == "body":
            for child in tree.children:
                self.read(child, loops)
        elif tree.data == "loop":
            counter, span, body = tree.children
            loop = plain_name(str(counter)), self.term(self.range(span))
            self._loops.append((tree.meta.start_pos, tree.meta.end_pos, loop))
            self.read(body, (*loops, loop))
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
            self.statements.append(self._random(tree, loops))

    def _random(self, tree: Any, loops: tuple[tuple[str, Term], ...]) -> Statement:
        target, law, *limits = tree.children
        if law.data == "wrapped":  # NIMBLE's T(dnorm(0, 1), 0, )
            kind, law, *written = law.children
        else:
            kind, *written = limits[0].children if limits[0] else ("", None, None)
        name, *args = law.children
        text = self._text(law) if any(arg.data == "named" for arg in args) else ""
        value = Term("call", plain_name(str(name)), tuple(map(self.term, args)), self.passage.place_of(name), text)
        value, converted = positional(value)
        low, high = (
            None if not end or self._text(end) == endless else self.term(end)
            for end, endless in zip(written, ("-Inf", "Inf"), strict=True)
        )
        renormalised = kind[:1] == "T"
        self.sign = "dflat()" if value.value == "dflat" else "C(,)" if kind[:1] == "C" else self.sign
        if (value.value, len(value.args)) == (
            "dflat",
            0,
        ) and renormalised:  # as in OpenBUGS, its limits only confine it
            if low and high and not low.names | high.names:
                value, low, high = replace(value, value="dunif", args=(low, high)), None, None
            renormalised = False
        return Statement(
            self.term(target), _by_arity(value), True, loops, self._text(tree), (low, high), renormalised, converted
        )

    def term(self, tree: Any, depth: int = 0) -> Term:
        while tree.data == "group":
            tree = tree.children[0]
        if tree.data == "all":
            return Term("all", None, (), Place(1))
        place, first = self.passage.place_of(tree), tree.children[0]
        if depth > MOST_DEPTH:
            raise InputError(f"This is nested more than {MOST_DEPTH} deep.", place)
        parts = [child for child in tree.children if isinstance(child, Tree)]
        args = tuple(self.term(self.range(part) if tree.data == "element" else part, depth + 1) for part in parts)
        signs = [_SPELLINGS.get(child, str(child)) for child in tree.children if isinstance(child, Token)]
        if tree.data == "number":
            if math.isinf(float(first)):
                raise InputError("This number is too large: the limit is about 1e308.", place)
            return Term("number", float(first), (), place, str(first))
        if tree.data == "named":
            return Term("named", str(first), args, self.passage.place_of(first))
        if tree.data == "call":
            call = Term("call", name := plain_name(str(first)), args, place, self._text(tree))
            return _by_arity(of_function(call, law_of_function(name)))
        if tree.data in ("name", "element"):
            return Term(str(tree.data), plain_name(str(first)), args, place, self._text(tree))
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

    def range(self, tree: Any) -> Any:
        """A loop's range or an index. In WinBUGS the colon binds last, and in JAGS before any arithmetic."""
        while tree.data == "group":
            tree = tree.children[0]
        if tree.data == "span" or len(spans := _bare_ranges(tree)) != 1:
            return tree
        (span,) = spans
        low, high = (_side(tree, span, upper) for upper in (False, True))
        text, at = self.passage.text, tree.meta
        jags = f"{text[at.start_pos : span.meta.start_pos]}({self._text(span)}){text[span.meta.end_pos : at.end_pos]}"
        ends = (f"({self._text(end)})" if end.data in _ARITHMETIC else self._text(end) for end in (low, high))
        self.doubts.append(Doubt(self.passage.place_of(tree), self._text(tree), " ".join(jags.split()), ":".join(ends)))
        return Tree("span", [low, span.children[1], high], at) if self.winbugs else tree

    def _text(self, tree: Any) -> str:
        return plain_name(" ".join(self.passage.text[tree.meta.start_pos : tree.meta.end_pos].split()))


def _by_arity(call: Term) -> Term:
    return replace(call, value=_OPENBUGS.get((call.value, len(call.args)), call.value))


def _bare_ranges(tree: Any) -> list[Any]:
    """Those that arithmetic touches with no brackets between."""
    if tree.data in _ARITHMETIC:
        return [span for child in tree.children[::2] for span in _bare_ranges(child)]
    return [tree] if tree.data == "span" else []


def _side(tree: Any, span: Any, upper: bool) -> Any:
    """All that stands after the span's colon, or before it."""
    if tree is span:
        return span.children[2 if upper else 0]
    k = 2 * next(k for k, child in enumerate(tree.children[::2]) if _bare_ranges(child))
    part = _side(tree.children[k], span, upper)
    children = [part, *tree.children[k + 1 :]] if upper else [*tree.children[:k], part]
    meta = copy(tree.meta)
    meta.start_pos, meta.end_pos = children[0].meta.start_pos, children[-1].meta.end_pos
    return Tree(tree.data, children, meta) if children[1:] else part
