"""Density files: `param`, `var`, `let`, `density` and `guess` statements."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import Any

from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.evaluate import evaluate
from gibbs_core.algebra.expr import INFINITY, ONE, ZERO, Expr, call, mul, number, symbol
from gibbs_core.errors import InputError, Place
from gibbs_core.model.model import Model
from gibbs_core.model.undirected import undirected_graph
from gibbs_core.model.variables import Domain, Guess, Parameter, Variable, facts_about
from gibbs_core.read.expression import Builder
from gibbs_core.read.factorise import factorise
from gibbs_core.read.grammar import NAME, STATEMENTS, Passage
from gibbs_core.read.literal import density_audit
from gibbs_core.read.typeset import plain_name

MOST_CHARACTERS = 100_000
MOST_VARIABLES = 200

_OPENING = re.compile(
    rf"^[^\S\n]*(?:(param|var|let|guess)[^\S\n]+(?=(?P<name>{NAME}))|((?:log_)?density)[^\S\n]*(?==))", re.M
)


def read_density(text: str, name: str = "untitled") -> Model:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A density file may have at most {MOST_CHARACTERS:,} characters.", Place(1))
    code = re.sub(r"#.*|;(?=[^\S\n]*(#|$))", lambda comment: " " * len(comment[0]), text, flags=re.M)
    whole = Passage(code)
    openings = list(_OPENING.finditer(code))
    stray = re.search(r"\S+", code[: openings[0].start() if openings else None])
    if stray:
        raise InputError(f"A line cannot begin with '{stray[0][:30]}'. {STATEMENTS}", whole.place(*stray.span()))
    declared = {plain_name(m["name"] or ""): whole.place(*m.span()).line for m in reversed(openings) if m[1] != "guess"}
    reader = _Reader(Builder({}, declared))
    statements = []
    for opening, end in zip(openings, [*(m.start() for m in openings[1:]), len(code)], strict=False):
        start = whole.place(opening.end(), end)
        statements.append((opening[1] or opening[3], Passage(code[opening.end() : end], start.line, start.column)))
    # The joint and the guesses may use any name, wherever it is declared.
    for keyword, passage in sorted(statements, key=lambda s: s[0] not in ("param", "var", "let")):
        getattr(reader, keyword)(passage)
    return replace(reader.model(name, text), audit=density_audit(statements))


class _Reader:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.parameters: dict[str, Parameter] = {}
        self.variables: dict[str, Variable] = {}
        self.definitions: dict[str, Expr] = {}
        self.guesses: dict[str, Guess] = {}
        self.cuts: list[Expr] = []  # limits that one variable's range puts on another
        self.joint: Expr | None = None
        self.place = Place(1)

    def param(self, passage: Passage) -> None:
        token, written, range_tree = passage.parse("param").children
        value = self._fixed(written, passage, "A parameter's value")
        if value.names:
            raise InputError(
                "A parameter's value must be a number. For a formula, use `let`.", passage.place_of(written)
            )
        default = float(evaluate(value, {}))
        if not math.isfinite(default):
            raise InputError("This number is too large or undefined.", passage.place_of(written))
        domain = self._domain(range_tree, passage)
        if (domain.low.names | domain.high.names) & self.variables.keys():
            raise InputError("A parameter's range cannot depend on a variable.", passage.place_of(range_tree))
        name = self._declare(token, passage)
        self.parameters[name] = Parameter(name, default, domain, passage.place_of(token))

    def var(self, passage: Passage) -> None:
        token, range_tree, start = passage.parse("var").children
        if len(self.variables) == MOST_VARIABLES:
            raise InputError(f"A density may have at most {MOST_VARIABLES} variables.", passage.place_of(token))
        domain = self._domain(range_tree, passage)
        begin = None if start is None else self._fixed(start, passage, "A start")
        name = self._declare(token, passage)
        for end in (domain.low, domain.high) if domain.integer else ():
            if end.op == "sym" and end.value in self.parameters:
                p = self.parameters[end.value]
                self.parameters[p.name] = replace(p, domain=replace(p.domain, integer=True))
        self.variables[name] = Variable(name, self._cut(name, domain), begin, (), passage.place_of(token))

    def let(self, passage: Passage) -> None:
        token, written = passage.parse("let").children
        value = self.builder.as_written(written, passage)
        self.definitions[self._declare(token, passage, value)] = plain(value)

    def density(self, passage: Passage) -> None:
        (written,) = passage.parse("joint").children
        if self.joint is not None:
            raise InputError(f"The density is already given, on line {self.place.line}.", passage.place(0, 1))
        self.joint = self.builder.as_written(written, passage)
        self.place = passage.place_of(written)

    def log_density(self, passage: Passage) -> None:
        self.density(passage)
        self.joint = self.joint and call("exp", self.joint)

    def guess(self, passage: Passage) -> None:
        tree: Any = passage.parse("guess")
        token, *rest = (child for child in tree.children if child is not None)
        place = passage.place_of(token)
        if token not in self.variables:
            raise InputError(f"'{token}' is not a variable, so it has no conditional to guess.", place)
        if token in self.guesses:
            raise InputError(f"There is already a guess for {token}.", place)
        tilde = re.search("[~∼]", passage.text).start()  # type: ignore[union-attr]
        words = [word for word in rest if isinstance(word, str) and word.start_pos > tilde]  # type: ignore[attr-defined]
        arguments: dict[str, Expr] = {}
        for argument in (child for child in rest if not isinstance(child, str)):
            where = passage.place_of(argument)
            if len(argument.children) == 1:
                raise InputError(
                    "Name each argument, as in normal(mean = 0, sd = 1), so that none is ambiguous.", where
                )
            key, value = argument.children[0].lower(), self.builder.build(argument.children[1], passage)
            if key in arguments:
                raise InputError(f"'{key}' is given twice.", where)
            if token in value.names:
                raise InputError(f"The conditional of {token} cannot depend on {token} itself.", where)
            arguments[key] = value
        self.guesses[str(token)] = Guess(str(token), " ".join(words), arguments, passage.place_of(words[0]))  # type: ignore[arg-type]

    def model(self, name: str, text: str) -> Model:
        end = Place(text.rstrip().count("\n") + 1)
        if not self.variables:
            raise InputError("There are no variables. Declare each on its own line: var x", end)
        if self.joint is None:
            raise InputError("There is no density. Add a line such as: density = exp(-x^2/2)", end)
        if self.joint == ZERO:
            raise InputError("The density is zero everywhere.", self.place)
        parameters, variables = tuple(self.parameters.values()), tuple(self.variables.values())
        facts = facts_about([*parameters, *variables])
        joint = mul(self.joint, *self.cuts)
        factors, flaws = factorise(joint, self.variables.keys(), facts, self.builder.places, self.place)
        graph, guesses = undirected_graph(variables, factors, parameters, flaws), tuple(self.guesses.values())
        return Model(name, text, graph, guesses=guesses, definitions=self.definitions, place=self.place)

    def _declare(self, token: Any, passage: Passage, value: Expr | None = None) -> str:
        name = str(token)
        if name in self.builder.scope:
            raise InputError(
                f"'{name}' is already declared, on line {self.builder.later[name]}.", passage.place_of(token)
            )
        self.builder.scope[name] = value or symbol(name)
        return name

    def _fixed(self, tree: Any, passage: Passage, what: str) -> Expr:
        e = self.builder.build(tree, passage)
        if e.names & self.variables.keys():
            raise InputError(f"{what} cannot depend on a variable.", passage.place_of(tree))
        return e

    def _domain(self, tree: Any, passage: Passage) -> Domain:
        if tree is None:
            return Domain()
        if tree.data == "interval":
            opening, low, high, closing = tree.children
            ends = [self.builder.build(end, passage) for end in (low, high)]
            return Domain(ends[0], ends[1], False, (opening == "[", closing == "]"))
        items = [self.builder.build(item, passage) for item in tree.children]
        if tree.data == "listed" and any(item != items[0] + k for k, item in enumerate(items)):
            raise InputError(
                "List consecutive integers, or give a range: {0..10}. For -1 and 1, use k in {0, "
                "1} and let s = 2*k - 1.",
                passage.place_of(tree),
            )
        return Domain(items[0], items[-1], True, (True, True))

    def _cut(self, name: str, domain: Domain) -> Domain:
        """`var x in (0, y)` is x in the widest such range, times the factor (x < y)."""
        facts = facts_about([*self.parameters.values(), *self.variables.values()])
        for side, (end, sign) in enumerate((("low", ">"), ("high", "<"))):
            limit = getattr(domain, end)
            if limit.names & self.variables.keys():
                self.cuts.append(call(sign + "=" * domain.closed[side], symbol(name), limit))
                widest = facts.range(limit)[side]
                fixed = number(widest) if math.isfinite(widest) else (2 * side - ONE) * INFINITY
                domain = replace(domain, **{end: fixed})  # type: ignore[arg-type]
        return domain
