"""The grammar of density files, and what to tell someone whose line does not follow it."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

from lark import Token, Tree, UnexpectedCharacters, UnexpectedToken

from gibbs_core.errors import InputError, Place
from gibbs_core.model.statements import Term
from gibbs_core.read.parsers import parser
from gibbs_core.read.typeset import plain, plain_name, shown

MOST_NESTING = 50
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
NAME = rf"(?![{SUPERSCRIPTS}])[^\W\d](?:(?![{SUPERSCRIPTS}])\w|\.(?=[^\W{SUPERSCRIPTS}]))*"

_GRAMMAR = rf"""
param: NAME "=" expr [("in" | "∈") domain]
var: NAME [extents] [("in" | "∈") domain] ["start" "="? expr]
extents: "[" index ("," index)* "]"
data: NAME "=" (expr | span)
let: NAME "=" (expr | span)
joint: "=" expr
guess: NAME [extents] ["|" given ("," given)*] "~" family "(" [argument ("," argument)*] ")" [loops]
moved: NAME [extents] ["|" given ("," given)*] "~" expr [loops]
kernel: NAME [extents] ["|" given ("," given)*] _PROPORTIONAL expr [loops]
given: NAME [extents]
family: NAME+
?argument: expr | NAME "=" expr -> named
?index: expr | span | -> all
span: expr _DOTS expr | postfix ":" postfix
loops: _FOR loop (("," | _FOR) loop)* [_IF expr]
loop: NAME ("in" | "∈") span
formula: expr
domain: (LPAR | LSQB) expr "," expr (RPAR | RSQB) -> interval
      | "{{" expr _DOTS expr "}}" -> integers
      | "{{" expr ("," expr)+ "}}" -> listed

?expr: conjunction | conjunction ("||" conjunction)+ -> either
?conjunction: negation | negation ("&&" negation)+ -> both
?negation: comparison | "!" negation -> negate
?comparison: sum (COMPARE sum)*
?sum: product (SIGN product)*
?product: signed (TIMES signed)*
?signed: power | SIGN signed | "√" signed -> root
?power: postfix | postfix _POWER signed
?postfix: atom | postfix "!" -> factorial | postfix SUPERSCRIPT -> superscript
?atom: NUMBER -> number
     | (NAME | INFINITY) -> name
     | NAME "(" argument ("," argument)* ")" -> call
     | NAME "(" expr loops ")" -> comprehension
     | NAME "[" index ("," index)* "]" -> element
     | NAME "{{" expr "}}" -> call
     | "(" expr ")" | "[" expr "]" | "{{" expr "}}"

LPAR: "("
RPAR: ")"
LSQB: "["
RSQB: "]"
INFINITY: "∞"
_DOTS: /\.\.\.?|…/
_PROPORTIONAL.2: /∝|~\s*proportional\s+to\b/
_FOR.2: /for\b/
_IF.2: /if\b/
_POWER.2: "^" | "**"
COMPARE.2: /<=|>=|==|!=|[<>≤≥≠]/
SIGN: /[-+]/
TIMES: /[*\/]|%\*%|%%?/
SUPERSCRIPT: /⁻?[{SUPERSCRIPTS}]+/
NUMBER.1: /[½⅓⅔¼¾]|([0-9]+(\.(?!\.)[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?/
NAME: /{NAME}/
%ignore /\s+/
"""
CONDITIONS = ("comparison", "both", "either", "negate")  # the rules whose value is 1 or 0
_OPERANDS = ("NAME", "NUMBER", "LPAR", "LSQB", "LBRACE")
_STARTS = ("param", "var", "data", "let", "joint", "guess", "moved", "kernel", "formula")


class Passage:
    """One statement's text, which knows where in the file it stands."""

    def __init__(self, text: str, line: int = 1, column: int = 1) -> None:
        self.text = text
        self.line = line
        self.column = column

    def place(self, start: int, end: int) -> Place:
        breaks = self.text.count("\n", 0, start)
        column = start - self.text.rfind("\n", 0, start) if breaks else start + self.column
        return Place(self.line + breaks, column, max(end - start, 1))

    def place_of(self, node: Tree[Token] | Token) -> Place:
        span = node if isinstance(node, Token) else node.meta
        return self.place(span.start_pos or 0, span.end_pos or 0)

    def text_of(self, node: Tree[Token]) -> str:
        return "" if node.meta.empty else " ".join(self.text[node.meta.start_pos : node.meta.end_pos].split())

    def term_of(self, tree: Tree[Any]) -> Term:
        """The form in which every language's text is kept, for labels and for seeing how each name is used."""
        words = [str(child) for child in tree.children if isinstance(child, Token)]
        args = tuple(self.term_of(child) for child in tree.children if isinstance(child, Tree))
        place, text = Place(self.line) if tree.meta.empty else self.place_of(tree), self.text_of(tree)
        if tree.data == "named":
            return args[0]
        if tree.data == "number":
            return Term("number", number_of(words[0]), (), place, text)
        op = str(tree.data) if tree.data in ("name", "element", "all") else "call"
        return Term(op, ":" if tree.data == "span" else words[0] if words else str(tree.data), args, place, text)

    def parse(self, rule: str) -> Tree[Any]:
        self.check_brackets(mixed=rule in ("param", "var"))
        try:
            tree = parser(_GRAMMAR, *_STARTS).parse(_respelled(self.text), start=rule)
        except UnexpectedCharacters as error:
            at = error.pos_in_stream or 0
            raise InputError(_about_character(self.text[at]), self.place(at, at + 1)) from None
        except UnexpectedToken as error:
            raise self._about_token(error, rule) from None
        for node in () if self.text.isascii() else tree.iter_subtrees():
            node.children = [c.update(value=plain_name(c.value)) if isinstance(c, Token) else c for c in node.children]
        return tree

    def check_brackets(self, mixed: bool = False) -> None:
        """`mixed` allows (0, 1], as a range does."""
        opened: list[re.Match[str]] = []
        for bracket in re.finditer(r"[][(){}]", self.text):
            if bracket[0] in "([{":
                opened.append(bracket)
                problem = len(opened) > MOST_NESTING and f"Brackets nest more than {MOST_NESTING} deep here."
            elif not opened:
                problem = f"This '{bracket[0]}' closes no bracket."
            else:
                pair = opened.pop()[0] + bracket[0]
                fits = pair in ("()", "[]", "{}") or (mixed and pair in ("(]", "[)"))
                problem = not fits and f"This '{pair[1]}' does not match the bracket '{pair[0]}' that is open."
            if problem:
                raise InputError(problem, self.place(*bracket.span()))
        if opened:
            raise InputError(f"This bracket '{opened[-1][0]}' is never closed.", self.place(*opened[-1].span()))

    def _about_token(self, error: UnexpectedToken, rule: str) -> InputError:
        token, form = error.token, _FORMS[rule]
        if token.type == "$END":
            end = len(self.text.rstrip())
            return InputError(f"This ends too soon. {form}", self.place(max(end - 1, 0), end))
        place = self.place_of(token)
        before = self.text[: token.start_pos].rstrip(" \t")
        if before.endswith("\n") and token.type == "NAME" and "=" in self.text[token.start_pos :].split("\n")[0]:
            return InputError(about_opening(self.text[token.start_pos :]), place)
        if token.type in _OPERANDS and "TIMES" in error.expected:
            return InputError(f"An operator is missing before '{token}'. To multiply, write '*'.", place)
        if token == "," and re.search(r"(?<![\w)\]])\[[^][()]*$", before):
            return InputError("To list values, write c(1, 2, 3).", place)
        if token.type == "RPAR" and (each := re.search(rf"\bfor\s+{NAME}\s+in\s+({NAME})$", before)):
            return InputError(f"A loop runs over a range, as in: for i in 1..length({each[1]})", place)
        if token == "," and before[-1:].isdigit() and self.text[token.end_pos :][:1].isdigit():
            return InputError("Write decimals with a point, not a comma: 0.5.", place)
        if token == "=" and "COMPARE" in error.expected:
            return InputError("To compare two values, write '=='.", place)
        if token.type == "SIGN" and re.search(r":\s*[\w.]+$", before):
            return InputError(
                "Write a range with arithmetic in it as 1..n - 1, since R reads 1:n - 1 otherwise.", place
            )
        if rule == "var" and token.type == "COMPARE":
            return InputError("Give the range after 'in', as in: var x in (0, inf)", place)
        if token == "|":
            return InputError(_about_character("|"), place)
        return InputError(f"'{token[:30]}' is not expected here. {form}", place)


_FORMS = {
    "param": "The form is: param a = 2 in (0, inf)",
    "var": "The form is: var x in (0, 1) start 0.5",
    "data": "The form is: data y = c(1.2, 0.7), or data y alone for values from a file",
    "let": "The form is: let r = x^2 + y^2",
    "joint": "The form is: density = x^2 * exp(-x*y)",
    "guess": "The form is: guess x ~ normal(mean = 0, sd = 1)",
    "moved": "The form is: guess n ~ x + poisson(mean = 3)",
    "kernel": "The form is: guess x ~ proportional to exp(-x*y)",
    "formula": "Write an expression such as x*y or x > 1.",
}


def about_opening(text: str) -> str:
    """For text that begins with no keyword."""
    cause = f"A line cannot begin with '{text.split(maxsplit=1)[0][:30]}'."
    if found := re.match(rf"({NAME})\s*+(?:=|<-)\s*+(-?[\d.]++)[^\S\n]*+$", text, re.M):
        return f"{cause} For a number, write: param {found[1]} = {found[2]}"
    return f"{cause} Each statement begins with param, data, var, let, density, log_density or guess."


def number_of(text: str) -> float:
    top, _, bottom = unicodedata.normalize("NFKC", text).replace("−", "-").partition("⁄")
    return float(top) / float(bottom or 1)


def _respelled(text: str) -> str:
    """Signs and italic letters from notes, as their plain forms. Every character keeps its column."""
    return re.sub(r"(?<=[\s)])(and|or)(?=[\s(])", lambda word: {"and": "&& ", "or": "||"}[word[0]], plain(text))


def _about_character(character: str) -> str:
    hints = {"|": " For an absolute value, write abs(...).", "\\": " Write plain text, not LaTeX."}
    return f"The character {shown(character)} has no meaning here.{hints.get(character, '')}"
