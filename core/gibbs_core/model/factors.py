"""Each random plate's factors, and the range of every node, which decides what needs checking."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import INFINITY, ONE, Expr, call, factors_of, mul, terms_of
from gibbs_core.algebra.logs import expand_logs, exponentiate, log_size
from gibbs_core.algebra.ranges import Facts
from gibbs_core.model.cells import CONSTANT, Cells
from gibbs_core.model.distributions import DISTRIBUTIONS, density, mass_between
from gibbs_core.model.inline import folded
from gibbs_core.model.plates import Columns, Operation, Plate, Vector
from gibbs_core.model.variables import Factor


@dataclass
class Ranges:
    """For each address, an interval that holds every value that it can take."""

    cells: Cells
    low: Array
    high: Array
    integer: Array

    @classmethod
    def of(cls, cells: Cells) -> Ranges:
        value, fixed = cells.value[: cells.size], cells.kind[: cells.size] == CONSTANT
        return cls(
            cells, np.where(fixed, value, -np.inf), np.where(fixed, value, np.inf), fixed & (value == np.round(value))
        )

    def facts(self, columns: Columns, exprs: tuple[Expr, ...] = ()) -> Facts:
        read = dict(columns.slots)
        for leaf, addresses in columns.leaves(exprs):
            if leaf.op == "pick":
                read[leaf.value[0]] = np.concatenate([np.unique(addresses), read.get(leaf.value[0], addresses[0])])
        ranges = {name: (float(self.low[at].min()), float(self.high[at].max())) for name, at in read.items() if at.size}
        ranges |= {
            name: (float(values.min()), float(values.max())) for name, values in columns.data.items() if values.size
        }
        integers = {name for name, at in read.items() if self.integer[at].all()}
        return Facts(
            ranges, integers | {name for name, values in columns.data.items() if (values == np.round(values)).all()}
        )

    def learn(self, part: Plate | Operation | Vector) -> None:
        if isinstance(part, Vector):
            if part.law == "ddirch":
                self.low[part.elements], self.high[part.elements] = 0, 1
        elif isinstance(part, Operation):
            read = part.inputs if part.weights is None else np.concatenate([part.inputs, part.weights])
            if part.op in ("sum", "prod", "max", "min", "sort"):
                self.low[part.outputs] = 0 if (self.low[read] >= 0).all() else -np.inf
                self.integer[part.outputs] = self.integer[read].all()
        elif not part.law:
            facts = self.facts(part.columns, part.exprs)
            self.low[part.targets], self.high[part.targets] = facts.range(part.exprs[0])
            self.integer[part.targets] = facts.integer(part.exprs[0])
        elif part.law != "term" and self.cells.kind[part.targets[0]] != CONSTANT:
            facts, law, (_, *args, low, high) = (
                self.facts(part.columns, part.exprs),
                DISTRIBUTIONS[part.law],
                part.exprs,
            )
            first, last = law.support(*args)
            self.low[part.targets] = max(facts.range(first)[0], facts.range(low)[0])
            self.high[part.targets] = min(facts.range(last)[1], facts.range(high)[1])
            self.integer[part.targets] = law.integer


def with_factors(plate: Plate, ranges: Ranges) -> Plate:
    """A condition that the ranges prove is left out. The others are factors that are 1 or 0."""
    facts = ranges.facts(plate.columns, plate.exprs)
    if plate.law == "term":
        parts = list(factors_of(plate.exprs[0]))
    else:
        law, (x, *rest, low, high) = DISTRIBUTIONS[plate.law], plate.exprs
        args, (first, last) = tuple(rest), law.support(*rest)
        # The conditions are not multiplied in, since one that is plainly 0 would wipe out the rest.
        parts = [
            *law.valid(*args),
            *(call(">=", x, end) for end in (first, low)),
            *(call("<=", x, end) for end in (last, high)),
        ]
        parts += [call("==", x, call("floor", x))] * law.integer
        own = density(plate.law, x, args, facts)
        if plate.statement.renormalised and (low, high) != (-INFINITY, INFINITY):
            own = mul(own, mass_between(law, args, low, high) ** -1)
        parts += factors_of(own)
    factors = []
    for part in (folded(part) for part in dict.fromkeys(parts) if not _proved(part, facts)):
        if part.op == "exp":
            factors += [Factor(exponentiate(term), expand_logs(term, facts)) for term in terms_of(part.args[0])]
        elif part != ONE:
            factors.append(Factor(part, expand_logs(log_size(part, facts), facts)))
    return replace(plate, factors=tuple(factors))


def _proved(e: Expr, facts: Facts) -> bool:
    """An unknown that is never negative counts as positive: a continuous one is never exactly 0."""
    if e.op == "==":
        return e.args[1] == call("floor", e.args[0]) and facts.integer(e.args[0])
    if e.op not in ("<", "<=", ">", ">="):
        return False
    small, large = e.args if e.op[0] == "<" else e.args[::-1]
    if len(e.op) == 1 and (not e.names or facts.integer(large - small)):
        return small == -INFINITY or large == INFINITY or facts.range(large - small)[0] > 0
    return facts.at_most(small, large)
