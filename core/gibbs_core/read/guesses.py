"""A `guess` statement of a density."""

from __future__ import annotations

from collections.abc import Set
from typing import Any

import numpy as np
from lark import Tree

from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.expr import ONE
from gibbs_core.errors import InputError
from gibbs_core.model.guesses import PlatedGuess
from gibbs_core.model.undirected import statement_for
from gibbs_core.read.arrays import Value
from gibbs_core.read.expression import Builder
from gibbs_core.read.indexing import Loops, common_shape
from gibbs_core.read.plating import Plating


def read_guess(builder: Builder, plating: Plating, variables: Set[str]) -> PlatedGuess:
    """In `guess s[i] ~ ...`, i runs over all the elements, unless a `for` follows."""
    passage, arrays = builder.passage, builder.arrays
    tree: Any = passage.parse("guess")
    token, indices, *rest, ranges = tree.children
    at = next(k for k, part in enumerate(rest) if part is not None and part.data == "family")
    if token not in variables:
        raise InputError(f"'{token}' is not a variable, so it has no conditional to guess.")
    loops, whole = builder.passes(ranges, Loops()) if ranges else Loops(), builder.scope[token]
    if loops.guard != ONE or not loops.size:
        raise InputError("The loop of a guess must run over some elements, which the data decide.")
    for index, extent in zip(indices.children if indices else (), whole.shape, strict=False):
        if index.data == "name" and (name := index.children[0]) not in (*builder.scope, *loops.counters):
            loops = loops.counting(
                arrays, str(name), np.ones(loops.size, int), np.full(loops.size, extent), (None, None)
            )
    target = builder.value(Tree("element", [token, *indices.children], indices.meta), loops) if indices else whole
    arguments = builder.named(list(filter(None, rest[at + 1 :])), loops)
    if common_shape([target, *arguments.values()]) != target.shape and any(v.size > 1 for v in arguments.values()):
        raise InputError(f"Each argument must be one number. For an array, write guess {token}[i] ~ ...")
    own, *flat = (arrays.flat(Value(v.e, target.shape), loops.size) for v in (target, *arguments.values()))
    count, words = loops.size * target.size, rest[at].children
    if own.op != "sym":
        raise InputError("The element of a guess cannot be chosen by a variable.")
    addresses, place = np.broadcast_to(arrays.leaves[own.value].table[:, 0], count).copy(), passage.place_of(words[0])
    if np.bincount(addresses).max() > 1:
        raise InputError(f"This gives an element of {token} more than one guess.")
    exprs, scope = plating.lowered([plain(e) for e in flat], count, statement_for(f"the guess for {token}", place))
    for e, argument in zip(exprs, rest[at + 1 :], strict=False):
        if count == 1 and own.value in plain(e).names and plain(e).names <= arrays.leaves.keys():
            raise InputError(
                f"The conditional of {own.value} cannot depend on {own.value} itself.", passage.place_of(argument)
            )
    name, values = arrays.cells.label_many(addresses), dict(zip(arguments, map(plain, exprs), strict=True))
    return PlatedGuess(name, " ".join(words), values, place, addresses, scope.columns)
