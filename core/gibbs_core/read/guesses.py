"""A `guess` statement of a density."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from lark import Token, Tree

from gibbs_core.algebra.collect import polynomial
from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.expr import ONE, ZERO, Expr, call, is_whole_number, mul, number, symbol
from gibbs_core.algebra.functions import CALLABLE
from gibbs_core.errors import InputError
from gibbs_core.model.guesses import KERNEL, NEEDS, OWN, WITHIN, PlatedGuess, Wording
from gibbs_core.model.spellings import family_named, spelled
from gibbs_core.model.undirected import statement_for
from gibbs_core.model.variables import Variable
from gibbs_core.read.arrays import Value
from gibbs_core.read.expression import Builder
from gibbs_core.read.grammar import Passage
from gibbs_core.read.indexing import Loops, common_shape
from gibbs_core.read.laws import is_count, kernel_of
from gibbs_core.read.operators import OPERATORS
from gibbs_core.read.plating import Plating

CATEGORICAL = "categorical"
_MOST_CATEGORIES, _MOST_TERMS = 100, 500


@dataclass(frozen=True)
class Parts:
    """The trees of a guess. `formula` is its kernel if it has no `family`, or else the sum or product that holds it."""

    name: Token
    indices: Any
    family: str
    arguments: Sequence[Any]
    formula: Any
    ranges: Any
    head: Any  # where an error about the whole points


@dataclass(frozen=True)
class Typed:
    """A guess before it is laid out in columns. Its expressions are over tables, with a row for each element."""

    guess: PlatedGuess
    own: Expr
    arguments: Mapping[str, Expr]

    @property
    def named(self) -> dict[str, Expr]:
        return {key: e for key, e in self.arguments.items() if key not in (OWN, WITHIN)}

    @property
    def kernel(self) -> Expr:
        if KERNEL in self.arguments:
            return self.arguments[KERNEL]
        return kernel_of(self.own, spelled(self.guess.family, self.named))[0]


def parts_of(passage: Passage) -> Parts:
    parse: Callable[[str], Any] = passage.parse
    if re.search(r"∝|~\s*+proportional\s++to\b", passage.text):
        name, indices, *_, formula, ranges = parse("kernel").children
        return Parts(name, indices, "", (), formula, ranges, formula)
    try:
        name, indices, *rest, ranges = parse("guess").children
        at = next(k for k, part in enumerate(rest) if part is not None and part.data == "family")
        words = rest[at].children
        return Parts(name, indices, " ".join(words), list(filter(None, rest[at + 1 :])), None, ranges, words[0])
    except InputError as error:
        try:
            name, indices, *_, formula, ranges = parse("moved").children
            calls = [tree for tree in formula.iter_subtrees() if tree.data == "call" and family_named(tree.children[0])]
            # gamma(x) is a function too, so a call with no names is the family only if there is no other.
            (found,) = [tree for tree in calls if tree.children[1].data == "named"] or calls
        except (InputError, ValueError):
            raise error from None
        return Parts(name, indices, str(found.children[0]), found.children[1:], formula, ranges, found)


def read_guess(builder: Builder, plating: Plating, variables: Mapping[str, Variable], cuts: Sequence[Expr]) -> Typed:
    """In `guess s[i] ~ ...`, i runs over all the elements, unless a `for` follows. It is truncated by the `cuts`."""
    passage, arrays, parts = builder.passage, builder.arrays, parts_of(builder.passage)
    token, indices, place = parts.name, parts.indices, passage.place_of(parts.head)
    if token not in variables:
        raise InputError(f"'{token}' is not a variable, so it has no conditional to guess.")
    loops, whole = builder.passes(parts.ranges, Loops()) if parts.ranges else Loops(), builder.scope[token]
    if loops.guard != ONE or not loops.size:
        raise InputError("The loop of a guess must run over some elements, which the data decide.")
    for index, extent in zip(indices.children if indices else (), whole.shape, strict=False):
        if index.data == "name" and (name := index.children[0]) not in (*builder.scope, *loops.counters):
            loops = loops.counting(
                arrays, str(name), np.ones(loops.size, int), np.full(loops.size, extent), (None, None)
            )
    element = (
        Tree("element", [token, *indices.children], indices.meta)
        if indices
        else Tree("name", [token], parts.head.meta if parts.formula else None)
    )
    target = builder.value(element, loops) if indices else whole
    written = builder.named(parts.family, parts.arguments, loops)
    if parts.family.lower() == CATEGORICAL:
        written = _chances(builder, written)
    if parts.formula:
        written[KERNEL] = builder.value(_replaced(parts.formula, parts.head if parts.family else None, element), loops)
    if common_shape([target, *written.values()]) != target.shape and any(v.size > 1 for v in written.values()):
        raise InputError(f"Each argument must be one number. For an array, write guess {token}[i] ~ ...")
    own, *flat = (plain(arrays.flat(Value(v.e, target.shape), loops.size)) for v in (target, *written.values()))
    count, arguments = loops.size * target.size, dict(zip(written, flat, strict=True))
    if own.op != "sym":
        raise InputError("The element of a guess cannot be chosen by a variable.")
    addresses = np.broadcast_to(arrays.leaves[own.value].table[:, 0], count).copy()
    if np.bincount(addresses).max() > 1:
        raise InputError(f"This gives an element of {token} more than one guess.")
    for e, argument in zip(flat, parts.arguments, strict=False):
        if count == 1 and own.value in e.names and e.names <= arrays.leaves.keys():
            raise InputError(
                f"The conditional of {own.value} cannot depend on {own.value} itself.", passage.place_of(argument)
            )
    try:
        arguments = _as_kernel(parts.family, own, arguments, variables[token])
    except InputError as error:
        raise InputError(error.cause, place) from None
    if KERNEL in arguments and count == 1:  # in sum(y[1..k]), k must show
        folds = (node for node, leaf in arrays.within(arguments[KERNEL]) if leaf.fold)
        if any(addresses[0] in arrays.reads(node) for node in folds):
            arguments[KERNEL] = plain(arrays.unrolled(arguments[KERNEL], _MOST_TERMS))
    if within := [cut for cut in cuts if own.value in cut.names]:
        arguments[WITHIN] = mul(*within)
    if KERNEL in arguments or within:
        arguments[OWN] = own
    exprs, scope = plating.lowered(list(arguments.values()), count, statement_for(f"the guess for {token}", place))
    name, values = arrays.cells.label_many(addresses), dict(zip(arguments, map(plain, exprs), strict=True))
    named = all(not label.startswith(" ") for e in values.values() for label in e.names)
    simple = named and values.keys().isdisjoint((KERNEL, WITHIN)) and parts.family.lower() != "bernoulli"
    wording = None if simple else _wording(passage, parts)
    return Typed(PlatedGuess(name, parts.family, values, place, addresses, scope.columns, wording), own, arguments)


def _wording(passage: Passage, parts: Parts) -> Wording:
    title = symbol(parts.family.title().replace("_", "").replace(" ", ""))

    def shown(tree: Any) -> Any:
        if isinstance(tree, Token):
            return tree
        if parts.family and tree is parts.head:
            return title
        name, *rest = tree.children or [""]
        if tree.data in OPERATORS and "%*%" not in tree.children:
            return plain(OPERATORS[tree.data](*map(shown, tree.children)))
        if tree.data == "comprehension":
            return Expr(str(name), (shown(rest[0]), symbol(passage.text_of(rest[1]))))
        if tree.data == "call" and all(arg.data != "named" for arg in rest):
            arity, build = CALLABLE.get(name, (None, None))
            return (
                build(*map(shown, rest)) if build and arity == len(rest) else Expr(str(name), tuple(map(shown, rest)))
            )
        text = passage.text_of(tree).replace(" ", "") if tree.data == "element" else passage.text_of(tree)
        return symbol(re.sub(r"(?<=[\[,])(?=[\],])", "·", re.sub("%%?", " mod ", text)))

    node = parts.name + (passage.text_of(parts.indices).replace(" ", "") if parts.indices else "")
    right = re.split("[~∝]", passage.text[: parts.ranges.meta.start_pos if parts.ranges else None], maxsplit=1)[1]
    text = " ".join(right.split()) if parts.family else f"proportional to {passage.text_of(parts.formula)}"
    arguments = {str(tree.children[0]): shown(tree.children[1]) for tree in parts.arguments}
    return Wording(node, text, shown(parts.formula) if parts.formula else title, arguments)


def _replaced(tree: Any, old: Any, new: Any) -> Any:
    if tree is old or not isinstance(tree, Tree):
        return new if tree is old and old is not None else tree
    return Tree(tree.data, [_replaced(child, old, new) for child in tree.children], tree.meta)


def _chances(builder: Builder, written: Mapping[str, Value]) -> dict[str, Value]:
    if len(written) != 1 or not written.keys() <= {"p", "prob"}:
        raise InputError("A categorical takes p, with a chance for each value: categorical(p = c(0.2, 0.5, 0.3))")
    (p,) = written.values()
    if p.size > _MOST_CATEGORIES:
        raise InputError(f"A categorical may have at most {_MOST_CATEGORIES} values.")
    return {str(k): Value(builder.arrays.chosen(p.e, np.array([k]))) for k in range(p.size)}


def _as_kernel(family: str, own: Expr, arguments: dict[str, Expr], variable: Variable) -> dict[str, Expr]:
    """The arguments as they are, where they and the family's name say it all."""
    domain, name = variable.domain, variable.name
    fixed = domain.integer and is_whole_number(span := domain.high - domain.low) and span.value < _MOST_CATEGORIES
    values = [*map(number, domain.values)] or [domain.low + k for k in range(int(span.value) + 1 if fixed else 0)]
    if family.lower() == CATEGORICAL:
        if len(values) != len(arguments):
            raise InputError(f"This has {len(arguments)} chances, so declare: var {name} in {{1..{len(arguments)}}}")
        return _weighed(own, values, list(arguments.values()))
    if not family:
        return arguments
    if (moved := arguments.pop(KERNEL, None)) is None:
        if family.lower() == "bernoulli" and len(values) == 2 and values != [ZERO, ONE]:
            p = spelled(family, arguments).arguments[1]
            return _weighed(own, values, [1 - p, p])
        return arguments
    if not (line := polynomial(moved, own.value, 1)) or line[1] == ZERO:
        raise InputError("A family may only be shifted and scaled, as in x + 2*poisson(mean = 3).")
    if is_count(said := spelled(family, arguments)) != domain.integer:
        raise InputError(f"{name} is {'an integer' if domain.integer else 'continuous'}, so it cannot be {family}.")
    return dict(zip((KERNEL, NEEDS), kernel_of((own - line[0]) / line[1], said), strict=True))


def _weighed(own: Expr, values: Sequence[Expr], chances: Sequence[Expr]) -> dict[str, Expr]:
    """With two values the powers are linear in the variable, so that its neighbours' terms come apart."""
    first, last = values[0], values[-1]
    two = [(last - own) / (last - first), (own - first) / (last - first)]
    powers = two if len(values) == 2 else [call("==", own, value) for value in values]
    kernel = mul(*(p**power for p, power in zip(chances, powers, strict=True)))
    return {KERNEL: kernel, NEEDS: mul(*(call(">=", p, ZERO) for p in chances))}
