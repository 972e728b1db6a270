"""A `guess` statement of a density."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import Any

import numpy as np
from lark import Tree

from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.expr import ONE
from gibbs_core.errors import InputError
from gibbs_core.model.variables import Guess
from gibbs_core.read.arrays import Value
from gibbs_core.read.expression import Builder
from gibbs_core.read.indexing import Loops, common_shape

MOST_ELEMENTS = 200


def read_guess(builder: Builder, variables: Set[str]) -> Iterator[Guess]:
    """One for each element. In `guess s[i] ~ ...`, i runs over them all, unless a `for` follows."""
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
    for row in np.unique(np.linspace(0, count - 1, min(count, MOST_ELEMENTS)).astype(int))[:, None]:
        x, *written = (arrays.written(arrays.taken(e, row)) for e in (own, *flat))
        if x is None or x.op != "sym" or None in written:
            raise InputError("With its sums written out, this guess is too long to check.")
        values = dict(zip(arguments, (plain(e) for e in written if e), strict=True))
        for value, argument in zip(values.values(), rest[at + 1 :], strict=False):
            if x.value in value.names:
                cause = f"The conditional of {x.value} cannot depend on {x.value} itself."
                raise InputError(cause, passage.place_of(argument))
        yield Guess(x.value, " ".join(words), values, passage.place_of(words[0]))
