"""From a parse tree to an expression, with every name looked up, every shape checked and every limit kept."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from lark import Token, Tree

from gibbs_core.algebra.conditions import faithful, plain
from gibbs_core.algebra.expr import INFINITY, ONE, PI, Expr, call, mul, number, truth
from gibbs_core.algebra.functions import CALLABLE
from gibbs_core.errors import InputError, Place, suggestion
from gibbs_core.model.cells import check_size, extents
from gibbs_core.model.plates import REDUCTIONS, exactly
from gibbs_core.model.spellings import family_named, unnamed_arguments
from gibbs_core.model.statements import Statement
from gibbs_core.read.arrays import Arrays, Fold, Value, check_parts
from gibbs_core.read.grammar import CONDITIONS, Passage
from gibbs_core.read.indexing import (
    Loops,
    common_mask,
    common_shape,
    element,
    joined,
    run,
    where_true,
    whole_numbers,
)
from gibbs_core.read.laws import density_of, usage
from gibbs_core.read.operators import OPERATORS, remainder

MOST_DEPTH, MOST_INDICES = 60, 16

_CONSTANTS = {"pi": PI, "π": PI, "e": call("exp", ONE), "inf": INFINITY, "Inf": INFINITY, "∞": INFINITY}
_ELEMENTWISE = {**CALLABLE, "pmax": CALLABLE["max"], "pmin": CALLABLE["min"], "mod": (2, remainder)}
_REDUCING = (*REDUCTIONS, "mean", "var", "sd", "median")
_SIZES = ("length", "nrow", "ncol")
_JOINING = ("c", "rbind", "cbind")
FUNCTIONS = (*_ELEMENTWISE, *_REDUCING, *_SIZES, *_JOINING, "inprod", "random")
_INSTEAD = {
    "any": " Write max(y > 0).",
    "all": " Write min(y > 0).",
    "t": " A vector needs no transposing: write b %*% X %*% b.",
}
_TOO_DEEP = f"This is nested more than {MOST_DEPTH} deep."
_ONCE = Loops()


class Builder:
    """Builds the expressions of one text, and remembers where each was first written.

    A name is looked up in `scope`, and then among the arrays of the cells unless it is declared `later`.
    """

    def __init__(self, arrays: Arrays, scope: Mapping[str, Value], later: Mapping[str, int] | None = None) -> None:
        self.arrays, self.scope = arrays, dict(scope)
        self.later = later or {}  # names that the file declares, and on which line
        self.places: dict[Expr, Place] = {}
        self.passage, self._depth = Passage(""), 0

    @cached_property
    def _noise(self) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(0))

    def value(self, tree: Tree[Any], loops: Loops = _ONCE, masked: bool = False) -> Value:
        """Of a part of `passage`, with the conditions that simplifying would lose. See `algebra.conditions`."""
        self._depth += 1
        try:
            if self._depth > 3 * MOST_DEPTH:
                raise InputError(_TOO_DEEP)
            built: Value = getattr(self, f"_{tree.data}", self._operation)(tree, loops)
            if built.mask != ONE and not masked:
                raise InputError("The length of this is not fixed, so it must be inside sum, prod, mean or length.")
            if built.e.depth > MOST_DEPTH:
                raise InputError(_TOO_DEEP)
        except InputError as error:
            if error.place or tree.meta.empty:
                raise
            culprit = tree.children[0] if tree.data == "call" else tree
            raise InputError(error.cause, self.passage.place_of(culprit)) from None
        finally:
            self._depth -= 1
        for key in {built.e, built.e.args[0] if built.e.op == "_given" else built.e} - self.places.keys():
            self.places[key] = self.passage.place_of(tree)
        return built

    def single(self, tree: Tree[Any], loops: Loops = _ONCE, advice: str = "") -> Expr:
        value = self.value(tree, loops)
        if value.size != 1:
            cause = f"This must be one number, but it {extents(value.shape)}. {advice}"
            raise InputError(cause.strip(), self.passage.place_of(tree))
        return value.e

    def whole(self, tree: Tree[Any], loops: Loops = _ONCE) -> np.ndarray:
        """A whole number for each pass of the loops, which the data must decide."""
        if (known := self.arrays.constant(self.single(tree, loops))) is None:
            raise InputError(
                f"{self.passage.text_of(tree)} sets a size, so it must come from numbers or `data`, and not from a "
                "`param` or a `var`.",
                self.passage.place_of(tree),
            )
        return np.broadcast_to(whole_numbers(known[:, 0], self.passage.term_of(tree)), loops.size)

    def passes(self, tree: Tree[Any], loops: Loops) -> Loops:
        """Within `for i in 1..n, j in 1..i if ...`. What the data cannot decide is left to the guard."""
        *ranges, condition = tree.children
        inner = loops.entered()
        for token, span in (loop.children for loop in ranges):
            if token in inner.counters:
                raise InputError(f"'{token}' already counts another loop.", self.passage.place_of(token))
            if len(inner.counters) == MOST_INDICES:
                raise InputError(f"Loops may nest at most {MOST_INDICES} deep.", self.passage.place_of(token))
            (low, above), (high, below) = (self._limit(span.children[side], side, inner) for side in (0, 1))
            inner = inner.counting(self.arrays, str(token), low, high, (above, below))
        if condition is not None and inner.size:
            inner = inner.where(self.arrays, truth(plain(self.single(condition, inner))))
        return inner

    def _limit(self, tree: Tree[Any], side: int, loops: Loops) -> tuple[np.ndarray, Expr | None]:
        """The furthest that one end of a loop can go, and its formula if it changes."""
        if not loops.size:
            return np.zeros(0, np.int64), None
        if self.arrays.constant(e := self.single(tree, loops)) is not None:
            return self.whole(tree, loops), None
        facts, text = self.arrays.facts(e), self.passage.text_of(tree)
        if not (facts.integer(e) and abs(end := facts.range(e)[side]) < 1e15):
            raise InputError(
                f"{text} limits a range, so it must come from numbers or `data`, or have a range such as {{1..10}}.",
                self.passage.place_of(tree),
            )
        return np.full(loops.size, int(end)), plain(e)

    def _known(self, name: str) -> bool:
        return name in self.scope or (name in self.arrays.cells.arrays and name not in self.later)

    def _operation(self, tree: Tree[Any], loops: Loops) -> Value:
        parts: list[Any] = [
            c if isinstance(c, Token) else self.value(c, loops, "%*%" not in tree.children) for c in tree.children
        ]
        while "%*%" in parts:
            if (k := parts.index("%*%")) > 1:
                raise InputError("Put brackets round this product of matrices.")
            parts[k - 1 : k + 2] = [self._matrix_product(parts[k - 1], parts[k + 1], tree, loops)]
        return _applied(OPERATORS[tree.data], parts)

    def _name(self, tree: Tree[Any], loops: Loops) -> Value:
        name = str(tree.children[0])
        if name in loops.counters:
            return Value(self.arrays.numbers(loops.counters[name][:, None], name))
        return self._present(self._look_up(name))

    def _look_up(self, name: str) -> Value:
        if self._known(name):
            return self.scope.get(name) or self.arrays.whole(name)
        if name in self.later:
            raise InputError(f"'{name}' is used before it is declared, on line {self.later[name]}.")
        if name in _CONSTANTS:
            return Value(_CONSTANTS[name])
        for cut in range(1, min(len(name), 40)):
            if self._known(name[:cut]) and (self._known(name[cut:]) or name[cut:] in CALLABLE):
                raise InputError(f"Unknown name '{name}'. To multiply, write '{name[:cut]}*{name[cut:]}'.")
        if name in CALLABLE:
            raise InputError(f"'{name}' is a function and needs brackets: {name}(...).")
        hint = suggestion(name, filter(self._known, [*self.scope, *self.arrays.cells.arrays]))
        advice = " Declare it with `var`, `param` or `data`." if self.later else ""
        raise InputError(f"Unknown name '{name}'.{hint or advice}")

    def _present(self, value: Value) -> Value:
        if missing := self.arrays.missing(value.e):
            raise InputError(f"{missing} has no value. Leave it out, or give it one.")
        return value

    def _element(self, tree: Tree[Any], loops: Loops) -> Value:
        name, *written = str(tree.children[0]), *tree.children[1:]
        if name in FUNCTIONS and not (self._known(name) and self._look_up(name).shape):
            return self._call(tree, loops)  # exp[-x]
        array, term = self._look_up(name), self.passage.term_of(tree)
        shape = array.shape or (1,) * len(written)
        if len(written) != len(shape):
            given = "1 index" if len(written) == 1 else f"{len(written)} indices"
            raise InputError(f"{term.text} has {given}, but {name} {extents(shape)}.")
        indices = [self._index(index, extent, loops) for index, extent in zip(written, shape, strict=True)]
        if not array.shape and any(plain(index.e) != ONE for index in indices if not loops.counters):
            raise InputError(f"'{name}' is one number, and has no index. To multiply, write '{name}*(...)'.")
        found = element(self.arrays, Value(array.e, shape), indices, term, loops)
        self._present(array if found.e.op == "pick" else found)
        return found

    def _index(self, tree: Tree[Any], extent: int, loops: Loops) -> Value:
        arrays, every = self.arrays, partial(run, self.arrays, np.ones(1), extent)
        if tree.data == "all":
            return every()
        if tree.data != "span":
            index = self.value(tree, loops)
            return where_true(arrays, index, extent) if tree.data in CONDITIONS and index.shape else index
        (low, above), (high, below) = (self._limit(tree.children[side], side, loops) for side in (0, 1))
        filled = high >= low
        if above is None and below is None and not np.ptp(high - low) and filled.all():
            return run(arrays, low if np.ptp(low) else low[:1], int(high[0] - low[0] + 1))
        if (filled & ((low < 1) | (high > extent))).any():
            raise InputError(f"This range may go outside 1..{extent}.", self.passage.place_of(tree))
        at, first, last = every(), above or arrays.numbers(low[:, None]), below or arrays.numbers(high[:, None])
        ends = ((">=", first, ONE), ("<=", last, number(extent)))
        return replace(at, mask=mul(*(call(sign, at.e, end) for sign, end, furthest in ends if end != furthest)))

    def _span(self, tree: Tree[Any], _: Loops) -> Value:
        low, high = (self.whole(end) for end in tree.children)
        if high < low:
            raise InputError("This range is empty.")
        return run(self.arrays, low, int(high[0] - low[0] + 1))

    def _all(self, *_: Any) -> Value:
        raise InputError("A number is missing between these brackets.")

    def _call(self, tree: Tree[Any], loops: Loops) -> Value:
        name, *written = str(tree.children[0]), *tree.children[1:]
        named = any(arg.data == "named" for arg in written)
        if family_named(name) and named:
            return self._density(tree, loops)
        shadowed = name not in FUNCTIONS or (name in (*_JOINING, "median") and len(written) == 1)
        if shadowed and (self._known(name) or name in _CONSTANTS):
            if self._look_up(name).shape:
                return self._element(tree, loops)
            raise InputError(f"'{name}' is not a function. To multiply, write '{name}*(...)'.")
        if (name not in FUNCTIONS or (name == "gamma" and written[1:])) and (form := usage(name)):
            raise InputError(form)
        if name not in FUNCTIONS:
            raise InputError(f"Unknown function '{name}'.{_INSTEAD.get(name) or suggestion(name, FUNCTIONS)}")
        if named:
            raise InputError(f"The arguments of {name} have no names. To compare two values, write '=='.")
        args = [self.value(arg, loops, name not in (*_JOINING, "nrow", "ncol")) for arg in written]
        if name in _JOINING:
            return joined(self.arrays, name, args, loops.size)
        if name in ("mean", "sum") and len(args) == 1 and not self.later:
            # A lattice that is too large to record may have its mean recorded.
            recorded = f"mean({self.passage.text_of(written[0])})"
            if recorded in self.arrays.cells.arrays:
                return Value(self.arrays.whole(recorded).e * (args[0].size if name == "sum" else 1))
        if name == "random":
            return self._random(args, loops)
        if name == "inprod":
            if len(args) != 2:
                raise InputError(f"inprod takes 2 arguments, not {len(args)}.")
            return self._reduced("sum", _applied(mul, args), loops.entered(), tree, loops)
        if name in _SIZES or name in ("var", "sd", "median") or (name in _REDUCING and any(arg.shape for arg in args)):
            return self._of_array(name, args, tree, loops)
        arity, build = _ELEMENTWISE[name]
        if arity not in (None, len(args)):
            raise InputError(f"{name} takes {'1 argument' if arity == 1 else f'{arity} arguments'}, not {len(args)}.")
        return _applied(build if name == "ifelse" else lambda *es: faithful(build, es, name == "prod"), args)

    def _random(self, args: list[Value], loops: Loops) -> Value:
        """They are data, so they are the same in every run. Each use in a text has its own."""
        if len(args) != 1:
            raise InputError("random takes one array, and gives a number from 0 to 1 for each of its elements.")
        check_size(loops.size * args[0].size)
        numbers = self._noise.random((loops.size, args[0].size))
        return Value(self.arrays.numbers(numbers, "random"), args[0].shape)

    def _of_array(self, name: str, args: list[Value], tree: Tree[Any], loops: Loops) -> Value:
        if name in ("sum", "prod") and len(args) > 1:
            return _applied(CALLABLE[name][1], [self._of_array(name, [arg], tree, loops) for arg in args])
        if len(args) > 1:
            each = f", or p{name}(a, b) for element by element" if name in ("max", "min") else ""
            raise InputError(f"{name} takes one array. Write {name}(c(a, b)) for all their elements together{each}.")
        if name == "length" and args[0].mask != ONE:
            return self._reduced("sum", replace(args[0], e=ONE), loops.entered(), tree, loops)
        if name in _SIZES:
            return Value(number((args[0].size, *args[0].shape, 1, 1)[_SIZES.index(name)]))
        return self._reduced(name, args[0], loops.entered(), tree, loops)

    def _comprehension(self, tree: Tree[Any], loops: Loops) -> Value:
        name, body, ranges = tree.children
        if name not in _REDUCING:
            raise InputError(f"A loop goes inside sum, prod, mean, min or max, and not inside {name}.")
        inner = self.passes(ranges, loops)
        return self._reduced(
            str(name), self.value(body, inner, masked=True) if inner.size else Value(ONE), inner, tree, loops
        )

    def _reduced(self, op: str, value: Value, inner: Loops, tree: Tree[Any], outer: Loops) -> Value:
        """Over the elements of the value, and over those passes of `inner` that belong to each pass of `outer`."""
        arrays, rows = self.arrays, inner.size
        body, guard, mask = (arrays.flat(Value(e, value.shape), rows) for e in (value.e, inner.guard, value.mask))
        owner = np.repeat(inner.owner, value.size)
        if mask != ONE and (known := arrays.constant(mask)) is not None:
            kept = np.flatnonzero(np.broadcast_to(known[:, 0], len(owner)))
            body, guard = (arrays.taken(e, kept) if kept.size else ONE for e in (body, guard))
            owner, mask = owner[kept], ONE
        guard, lengths = guard * mask, np.bincount(owner, minlength=outer.size)
        if op not in ("sum", "prod") and (lengths < 1 + (op in ("var", "sd"))).any():
            raise InputError(f"This {op} is of too few numbers.")
        starts, term = np.append(0, lengths.cumsum()), self.passage.term_of(tree)

        def fold(op: str, e: Expr) -> Expr:
            if not starts[-1]:
                return exactly(REDUCTIONS[op][1])
            if guard != ONE:
                e = {"sum": guard * e, "prod": e**guard}.get(op) or call("ifelse", guard, e, exactly(REDUCTIONS[op][1]))
            return arrays.folded(Fold(op, (e,), starts, Statement(term, term, False, (), term.text)), (outer.size, 1))

        if op == "median" and guard != ONE:
            raise InputError("The elements of a median cannot be chosen by a variable.")
        if op in (*REDUCTIONS, "median"):
            return Value(fold(op, body))
        count = fold("sum", ONE)
        mean = fold("sum", body) / count
        if op == "mean":
            return Value(mean)
        variance = fold("sum", (body - arrays.taken(mean, owner)) ** 2) / (count - 1)
        return Value(variance if op == "var" else variance**0.5)

    def _matrix_product(self, left: Value, right: Value, tree: Tree[Any], loops: Loops) -> Value:
        if not (left.shape and right.shape) or left.shape[-1] != right.shape[0]:
            raise InputError(f"The left of %*% {extents(left.shape)}, but its right {extents(right.shape)}.")
        shape, inner, term = left.shape[:-1] + right.shape[1:], right.shape[0], self.passage.term_of(tree)
        row, column, k = self.arrays.grid(left.size // inner, right.size // inner, inner)
        pairs = ((left, row * inner + k), (right, k * (right.size // inner) + column))
        a, b = (self.arrays.chosen(side.e, positions) for side, positions in pairs)
        body, starts = self.arrays.flat(Value(a * b, k.shape), loops.size), np.arange(0, loops.size * len(k) + 1, inner)
        fold = Fold("sum", (body,), starts, Statement(term, term, False, (), term.text))
        return Value(self.arrays.folded(fold, (loops.size, math.prod(shape))), shape)

    def named(self, family: str, written: Sequence[Tree[Any]], loops: Loops, masked: bool = False) -> dict[str, Value]:
        """A family's arguments."""
        arguments: dict[str, Value] = {}
        for argument in written:
            if argument.data != "named":
                texts = [self.passage.text_of(own.children[1] if own.data == "named" else own) for own in written]
                raise InputError(unnamed_arguments(family, texts), self.passage.place_of(argument))
            if (key := str(argument.children[0]).lower()) in arguments:
                raise InputError(f"'{key}' is given twice.", self.passage.place_of(argument))
            arguments[key] = self.value(argument.children[1], loops, masked)
        return arguments

    def _density(self, tree: Tree[Any], loops: Loops) -> Value:
        name, first, *rest = tree.children
        if first.data == "named":
            raise InputError(usage(str(name)))
        x, arguments = self.value(first, loops, masked=True), self.named(str(name), rest, loops, masked=True)
        shape, mask = common_shape([x, *arguments.values()]), common_mask([x, *arguments.values()])
        size = loops.size * math.prod(shape)
        flat = partial(self._flat, shape, loops)
        fold = density_of(self.passage.term_of(tree), flat(x), {k: flat(v) for k, v in arguments.items()}, size)
        return Value(self.arrays.folded(fold, (loops.size, math.prod(shape))), shape, mask)

    def _flat(self, shape: tuple[int, ...], loops: Loops, value: Value) -> Expr:
        return self.arrays.flat(Value(value.e, shape), loops.size)


def _applied(build: Callable[..., Expr], parts: Sequence[Value | Token]) -> Value:
    """Element by element."""
    values = [part for part in parts if isinstance(part, Value)]
    check_parts(sum(value.e.size for value in values))
    return Value(
        build(*(part.e if isinstance(part, Value) else part for part in parts)),
        common_shape(values),
        common_mask(values),
    )
