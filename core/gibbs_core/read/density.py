"""Density files: `param`, `data`, `var`, `let`, `density` and `guess` statements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import ONE, ZERO, Expr, call, is_whole_number, mul, symbol
from gibbs_core.errors import InputError, Place, listing, suggestion
from gibbs_core.model.assembly import Assembly
from gibbs_core.model.factors import Ranges
from gibbs_core.model.graph import Graph, ranges_of
from gibbs_core.model.guesses import Conditionals
from gibbs_core.model.model import Model
from gibbs_core.model.plates import exactly
from gibbs_core.model.statements import Script, Statement
from gibbs_core.model.undirected import declare, statement_for
from gibbs_core.model.variables import Domain, Parameter, Variable
from gibbs_core.read.arrays import Arrays, Fold, Value
from gibbs_core.read.brook import candidate_joint
from gibbs_core.read.bugs.codes import as_used, check_codes
from gibbs_core.read.categories import categories_in
from gibbs_core.read.data import DataFile, merge
from gibbs_core.read.density_terms import density_script
from gibbs_core.read.density_text import Line, lines_of, literal_data
from gibbs_core.read.edits import EDITS, in_force
from gibbs_core.read.expression import MOST_INDICES, Builder
from gibbs_core.read.guesses import Typed, read_guess
from gibbs_core.read.implied import are_conditionals_alone, lacks_conditional, with_ranges
from gibbs_core.read.indexing import common_shape
from gibbs_core.read.literal import density_audit
from gibbs_core.read.plating import Plating
from gibbs_core.read.typeset import plain_name

MOST_VARIABLES = 200
MOST_LISTED, WIDEST_LIST = 100, 10_000


def read_density(text: str, name: str = "untitled", data: Sequence[DataFile] = ()) -> Model:
    lines = lines_of(text)
    lines = with_ranges(lines) if (alone := are_conditionals_alone(lines)) else lines
    files = in_force([*literal_data(lines), *data])
    _check_sources(lines, files)
    script = Script(tuple(_statements(lines) if any(file.labels or file.units for file in files) else ()))
    check_codes(script, files)
    codes, notes = as_used(script, files)
    reader = _Reader(lines, merge(files) | codes, alone)
    # The joint and the guesses may use any name, wherever it is declared.
    for line in sorted(lines, key=lambda line: line.keyword not in ("param", "data", "var", "let")):
        reader.builder.passage = line.passage
        try:
            getattr(reader, line.keyword)(line)
        except InputError as error:
            raise InputError(error.cause, error.place or line.passage.place(0, len(line.name))) from None
    indexed = {name for name, array in reader.cells.arrays.items() if array.shape}
    parameters, implied = {x.name for x in lines if x.keyword == "param"}, reader.imply() if alone else None
    reader.assembly.script = partial(density_script, lines, indexed, parameters, implied)
    model = reader.model(name, text, implied)
    arrays, used = model.graph.cells.arrays, {name: reader.supplied[name] for name in reader.data_names}
    notes[:0] = [f"{file.name}: {note}" for file in files for note in file.notes]
    if spare := [name for name in reader.supplied if name not in used]:
        notes.append(f"The data holds {listing(spare)}, which no `data` statement asks for.")
    categories = categories_in(files, codes).spread(script.statements, arrays)
    return replace(model, notes=tuple(notes), audit=density_audit(lines, used), categories=categories)


def _check_sources(lines: Sequence[Line], files: Sequence[DataFile]) -> None:
    """Each name has its values from one place."""
    given = {name: file for file in files for name in file.arrays}
    wanted = {name: place for line in lines for name, place in line.wanted.items()}
    if lacking := [name for name in wanted if name not in given]:
        hint = suggestion(lacking[0], given.keys() - wanted.keys())
        raise InputError(
            f"There are no values for {listing(lacking)}.{hint} Add a data file, or write them here: "
            f"data {lacking[0]} = c(1.2, 0.7)",
            wanted[lacking[0]],
        )
    for line in (line for line in lines if line.keyword == "data" and not line.wanted):
        file = given.get(name := plain_name(line.name))
        if file and file.name != EDITS and not file.name.startswith("the data on line"):
            own = literal_data([line])
            if not (own and np.array_equal(own[0].arrays[name].ravel(), file.arrays[name].ravel(), equal_nan=True)):
                cause = f"{name} has values here and others in {file.name}. To use those, write only: data {name}"
                raise InputError(cause, line.passage.place(0, len(line.name)))


def _statements(lines: Sequence[Line]) -> list[Statement]:
    """The formulas, for seeing how each name is used."""
    found = []
    for line in (line for line in lines if line.keyword.endswith(("density", "let"))):
        tree = line.passage.parse("let" if line.name else "joint")
        value, head = line.passage.term_of(tree.children[-1]), statement_for(line.name or "the density", Place(1))
        loops = tuple((term.value, term.args[0]) for term in value.walk() if term.text.startswith(f"{term.value} in "))
        found.append(replace(head, value=value, random=not line.name, loops=loops))
    return found


class _Reader:
    def __init__(self, lines: Sequence[Line], supplied: dict[str, Array], alone: bool) -> None:
        self.assembly, self.supplied, self.alone = Assembly(), supplied, alone
        self.cells, self.data_names = self.assembly.cells, list[str]()
        named = [line for line in lines if line.name and line.keyword != "guess"]
        later = {name: line.passage.line for line in named[::-1] for name in line.wanted or [plain_name(line.name)]}
        self.arrays = Arrays(self.cells, self._ranges)
        self.builder = Builder(self.arrays, {}, later)
        self.plating = Plating(self.assembly, self.arrays, self.builder.places)
        # Scalars come first, so that their addresses, and so the kernel, do not depend on the size of the data.
        for line in sorted(named, key=lambda line: line.keyword != "var"):
            if line.keyword in ("var", "param") and not line.rest.lstrip().startswith("["):
                self.cells.allocate(plain_name(line.name), (), hidden=False)
        self.variables: dict[str, Variable] = {}
        self.definitions: dict[str, Expr] = {}
        self.guesses: list[Typed] = []
        self.cuts: list[Expr] = []  # limits that other variables, or arrays, put on a variable
        self.joint: Expr | None = None
        self.place = Place(1)
        self._known: tuple[object, Ranges] | None = None

    def param(self, line: Line) -> None:
        passage = line.passage
        token, written, range_tree = passage.parse("param").children
        value = self._fixed(written, "A parameter's value")
        if value.names:
            cause = "A parameter's value must be a number. For a formula, use `let`."
            raise InputError(cause, passage.place_of(written))
        default = float(evaluate(value, {}))
        if not math.isfinite(default):
            raise InputError("This number is too large or undefined.", passage.place_of(written))
        domain = self._domain(range_tree, lambda tree, *_: self._fixed(tree, "A parameter's range"))
        if domain.values:
            raise InputError("A parameter's values must be consecutive, as in {1..10}.", passage.place_of(range_tree))
        self._declare(Parameter(self._fresh(token), default, domain, passage.place_of(token)))

    def data(self, line: Line) -> None:
        names = list(line.wanted) or [plain_name(line.name)]
        if not line.wanted and not line.is_literal and names[0] not in self.supplied:
            written = line.passage.parse("data").children[1]
            value = self.builder.value(written)
            if (known := self.arrays.constant(value.e)) is None:
                cause = "Data cannot depend on a parameter or a variable. For a formula, use `let`."
                raise InputError(cause, line.passage.place_of(written))
            self.supplied[names[0]] = np.broadcast_to(known[0], value.size).reshape(value.shape)
        for name in names:
            if not (values := self.supplied.get(name, np.zeros(0))).size:
                raise InputError(f"There are no values for {name}.")
            array, given = self.cells.allocate(self._fresh(name), values.shape, hidden=False), ~np.isnan(values.ravel())
            self.cells.fix(array.addresses[given], values.ravel()[given])
            self.builder.scope[name] = self.arrays.whole(name)
            self.data_names.append(name)

    def var(self, line: Line) -> None:
        passage = line.passage
        token, extents, range_tree, start = passage.parse("var").children
        if len(self.variables) == MOST_VARIABLES:
            cause = f"A density may declare at most {MOST_VARIABLES} variables. An array counts as one: var x[1..500]"
            raise InputError(cause, passage.place_of(token))
        shape, limits = tuple(map(self._extent, extents.children if extents else ())), []
        if len(shape) > MOST_INDICES:
            raise InputError(f"An array may have at most {MOST_INDICES} dimensions.", passage.place_of(token))

        def end(tree: Any, side: int, closed: bool) -> Expr:
            """`var x in (0, y)` is x in the widest such range, times the factor (x < y)."""
            value = self.builder.value(tree)
            if (fixed := self._over_parameters(value)) is not None:
                return fixed
            limits.append(("><"[side] + ("=" if closed else ""), value))
            return exactly(self.arrays.facts(value.e).range(value.e)[side])

        domain = self._domain(range_tree, end)
        begin = None if start is None else self._fixed(start, "A start")
        for at, p in self.assembly.parameters.items():
            if domain.integer and symbol(p.name) in (domain.low, domain.high):
                self.assembly.parameters[at] = replace(p, domain=replace(p.domain, integer=True))
        name, place = self._fresh(token), passage.place_of(token)
        self.variables[name] = Variable(name, domain, begin, (), place, shape)
        x = self._declare(self.variables[name])
        for sign, limit in limits:
            if math.prod(common_shape([x, limit])) != x.size:
                raise InputError(f"{name} is one number, so its limits must be too.", passage.place_of(range_tree))
            cut, statement = call(sign, x.e, plain(limit.e)), statement_for(name, place, text=f"the range of {name}")
            each = Fold("prod", (self.arrays.flat(Value(cut, shape), 1),), np.array([0, x.size]), statement)
            self.cuts.append(self.arrays.folded(each, (1, 1)) if shape else cut)

    def let(self, line: Line) -> None:
        token, written = line.passage.parse("let").children
        value, name = self.builder.value(written), self._fresh(token)
        self.builder.scope[name] = value
        if not value.shape and (e := plain(value.e)).names <= self.assembly.scalars.keys():
            self.definitions[name] = e
        else:
            self.plating.define(name, value, line.passage.place_of(token))

    def density(self, line: Line, reduction: str = "prod") -> None:
        (written,) = line.passage.parse("joint").children
        if self.joint is not None:
            raise InputError(f"The density is already given, on line {self.place.line}.", line.passage.place(0, 1))
        self.joint = self.builder.single(written, advice=f"Put what runs over elements inside {reduction}(...).")
        self.place = line.passage.place_of(written)

    def log_density(self, line: Line) -> None:
        self.density(line, "sum")
        self.joint = self.joint and call("exp", self.joint)

    def guess(self, line: Line) -> None:
        typed = read_guess(self.builder, self.plating, self.variables, self.cuts if self.alone else ())
        for other in self.guesses:
            for twice in np.intersect1d(other.guess.addresses, typed.guess.addresses)[:1]:
                raise InputError(f"There is already a guess for {self.cells.label(twice)}.")
        self.guesses.append(typed)

    def imply(self) -> Expr | None:
        """Takes the joint that conditionals alone imply. Returns it if it is a formula in named numbers."""
        guessed = np.concatenate([typed.guess.addresses for typed in self.guesses])
        for name, variable in self.variables.items():
            if (lacking := np.setdiff1d(self.cells.arrays[name].addresses, guessed)).size:
                raise lacks_conditional(self.cells.label(lacking[0]), variable.place)
        self.place = self.guesses[0].guess.place
        if any(leaf.fold for cut in self.cuts for _, leaf in self.arrays.within(cut)):
            raise InputError("Put an array's limits that vary in its conditional, as lower = and upper =.", self.place)
        joint = candidate_joint(self.arrays, self.assembly.declared, self.guesses, self.place)
        self.joint = ONE if joint in (None, ZERO) else joint
        return joint if joint and not any(name.startswith(" ") for name in joint.names) else None

    def model(self, name: str, text: str, implied: Expr | None) -> Model:
        end = Place(text.rstrip().count("\n") + 1)
        if not self.variables:
            raise InputError("There are no variables. Declare each on its own line: var x", end)
        if self.joint is None:
            raise InputError("There is no density. Add a line such as: density = exp(-x^2/2)", end)
        if self.joint == ZERO:
            raise InputError("The density is zero everywhere.", self.place)
        try:
            self.plating.add_density(mul(self.joint, *self.cuts), self.place)
        except InputError as error:
            raise InputError(error.cause, error.place or self.place) from None
        graph, guesses = Graph(self.assembly), tuple(typed.guess for typed in self.guesses)
        kind = partial(Conditionals, candidate=implied and mul(implied, *self.cuts)) if self.alone else Model
        return kind(name, text, graph, guesses=guesses, definitions=self.definitions, place=self.place)

    def _ranges(self) -> Ranges:
        key = self.cells.size, len(self.builder.scope)
        if not self._known or self._known[0] != key:
            self._known = key, ranges_of(self.assembly, self.assembly.units)
        return self._known[1]

    def _fresh(self, token: Any) -> str:
        if (name := str(token)) in self.builder.scope:
            raise InputError(f"'{name}' is already declared, on line {self.builder.later[name]}.")
        return name

    def _declare(self, item: Variable | Parameter) -> Value:
        declare(self.assembly, item)
        self.builder.scope[item.name] = self.arrays.whole(item.name)
        return self.builder.scope[item.name]

    def _over_parameters(self, value: Value) -> Expr | None:
        e = self.arrays.written(value.e)
        return plain(e) if e and plain(e).names <= {p.name for p in self.assembly.parameters.values()} else None

    def _fixed(self, tree: Any, what: str) -> Expr:
        if (e := self._over_parameters(Value(self.builder.single(tree)))) is None:
            raise InputError(f"{what} cannot depend on a variable.", self.builder.passage.place_of(tree))
        return e

    def _extent(self, tree: Any) -> int:
        if tree.data == "all":
            raise InputError("Give the size, as in var x[1..10].")
        *first, last = (int(self.builder.whole(end)[0]) for end in (tree.children if tree.data == "span" else [tree]))
        if first not in ([], [1]) or last < 1:
            cause = "Elements count from 1, and there must be at least one, as in var x[1..10]."
            raise InputError(cause, self.builder.passage.place_of(tree))
        return last

    def _domain(self, tree: Any, end: Any) -> Domain:
        """`end` gives the limit that is written on one side."""
        if tree is None:
            return Domain()
        if tree.data == "interval":
            opening, low, high, closing = tree.children
            closed = (opening == "[", closing == "]")
            return Domain(end(low, 0, closed[0]), end(high, 1, closed[1]), False, closed)
        items = [self.arrays.written(plain(self.builder.value(item).e)) for item in tree.children]
        if tree.data == "integers" or all(item and items[0] and item == items[0] + k for k, item in enumerate(items)):
            return Domain(end(tree.children[0], 0, True), end(tree.children[-1], 1, True), True, (True, True))
        values = sorted({int(item.value) for item in items if item and is_whole_number(item)})
        if len(values) < len(items) or len(values) > MOST_LISTED or values[-1] - values[0] > WIDEST_LIST:
            raise InputError(
                f"List up to {MOST_LISTED} different whole numbers, within {WIDEST_LIST:,} of each other. For other "
                "values, write data v = c(0.5, 1.5), var k in {1..2} and let x = v[k].",
                self.builder.passage.place_of(tree),
            )
        gaps = tuple(values) if values[-1] - values[0] >= len(values) else ()
        return Domain(exactly(values[0]), exactly(values[-1]), True, (True, True), gaps)
