"""An expression that a user types about a model's nodes, such as `min(yrep) < 0` or `twice - mean(y)`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import Expr, call, number
from gibbs_core.errors import InputError, listing
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.model import Model
from gibbs_core.read.arrays import Arrays, Value
from gibbs_core.read.expression import Builder
from gibbs_core.read.grammar import CONDITIONS, Passage
from gibbs_core.read.labels import coded


@dataclass(frozen=True, eq=False)
class Formula:
    """One number, worked out from a state of the model. An event's is 1 where it holds, and else 0."""

    arrays: Arrays
    e: Expr
    is_event: bool = False

    @cached_property
    def reads(self) -> Array:
        """The addresses of the unknowns, derived nodes and parameters that it needs."""
        addresses = self.arrays.reads(self.e)
        return addresses[self.arrays.cells.kind[addresses] != CONSTANT]

    @cached_property
    def written(self) -> Expr | None:
        """Over the labels of those, as `theta[2]`, with the data filled in. None if it would be too long."""
        return (e := self.arrays.written(self.e)) and plain(e)

    def of(self, states: Array) -> Array:
        """`states` has a column of all the cells for each draw. Besides the data, only `reads` need be filled."""
        return self.arrays.evaluate(self.e, states)[0, 0]


def formula_of(text: str, model: Model, counted: Mapping[str, Array] | None = None) -> Formula:
    """It may use any name in the model. `sex == male` and `sex[male]` both test a label.

    `counted` marks, for some arrays, the only elements that their bare names stand for.
    """
    if len(text) > 10_000:
        raise InputError("An expression may have at most 10,000 characters.")
    graph = model.graph
    arrays = Arrays(graph.cells, lambda: graph.ranges)
    scope = {name: arrays.whole(name) for name, array in graph.cells.arrays.items() if not array.shape}
    for name, marked in (counted or {}).items():
        scope[name] = replace(arrays.whole(name), mask=arrays.numbers(marked[None]))
    labelled = sorted(model.labelled, key=lambda v: -len(v.name))  # so that "light-on" goes before "on"
    for v in (v for v in labelled if v.name in text):
        for k, label in sorted(enumerate(v.labels), key=lambda item: -len(item[1])):
            word = rf"""["']?{re.escape(label)}["']?"""
            forms = {"==": rf"==\s*{word}(?![\w.])|\[\s*{word}\s*\]", "!=": rf"!=\s*{word}(?!\w)"}
            for op, form in forms.items() if label in text else ():
                stand_in = f"_label{len(scope)}"
                scope[stand_in] = Value(call(op, scope[v.name].e, number(k)))
                text = re.sub(rf"(?<!\w){re.escape(v.name)}\s*(?:{form})", stand_in, text)
    builder = Builder(arrays, scope | {name: Value(e) for name, e in model.definitions.items()})
    builder.passage = passage = Passage(text := coded(text, model))
    for v in labelled:
        if v.name not in model.definitions and (found := re.search(rf"(?<!\w){re.escape(v.name)}(?!\w)", text)):
            cause = f"Compare {v.name} with one of its labels ({listing(v.labels)}), as in {v.name} == {v.labels[0]}."
            raise InputError(cause, passage.place(*found.span()))
    advice = "Choose an element, or use sum, mean, min or max."
    tree = passage.parse("formula")
    return Formula(arrays, plain(builder.single(tree, advice=advice)), tree.children[0].data in CONDITIONS)
