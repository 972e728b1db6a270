"""Each random plate's factors, and the range of every node, which decides what needs checking."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.conditions import conditions, plain, shielded, simplest, undefined
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import (
    COMPARISONS,
    INFINITY,
    ONE,
    ZERO,
    Expr,
    call,
    factors_of,
    is_truth,
    mul,
    number,
    substitute,
    terms_of,
    transform,
    walk,
)
from gibbs_core.algebra.logs import expand_logs, exponentiate, log_size, logistic, precise, softmax
from gibbs_core.algebra.ranges import Facts
from gibbs_core.model.cells import CONSTANT, DERIVED, Cells
from gibbs_core.model.distributions import DISTRIBUTIONS, density, mass_between
from gibbs_core.model.inline import folded
from gibbs_core.model.plates import Columns, Operation, Plate, Unit, Vector
from gibbs_core.model.variables import Factor

_LEAST_LOG_MASS = number(-1e13)  # between limits. Below this, rounding is all that is left of a truncated density


@dataclass
class Ranges:
    """For each address, an interval that holds every value that it can take, and the rest of what `Facts` knows."""

    cells: Cells
    low: Array
    high: Array
    integer: Array
    continuous: Array
    nonzero: Array
    doubtful: Array

    @classmethod
    def of(cls, cells: Cells) -> Ranges:
        value, kind = cells.value[: cells.size], cells.kind[: cells.size]
        fixed = (kind == CONSTANT) & ~np.isnan(value)
        return cls(
            cells,
            np.where(fixed, value, -np.inf),
            np.where(fixed, value, np.inf),
            fixed & (value == np.round(value)),
            np.zeros(cells.size, bool),
            fixed & (value != 0),
            (kind == DERIVED) | ((kind == CONSTANT) & ~np.isfinite(value)),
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

        def names(marked: Array, test: Callable[[Array], Array]) -> set[str]:
            return {name for name, at in read.items() if marked[at].all()} | {
                name for name, values in columns.data.items() if test(values).all()
            }

        return Facts(
            ranges,
            names(self.integer, lambda values: values == np.round(values)),
            {name for name, at in read.items() if self.continuous[at].all()},
            names(self.nonzero, lambda values: values != 0),
            {name for name, at in read.items() if self.doubtful[at].any()}
            | {name for name, values in columns.data.items() if not np.isfinite(values).all()},
        )

    def learn(self, part: Plate | Operation | Vector) -> None:
        if isinstance(part, Vector):
            at = part.elements[self.cells.kind[part.elements] != CONSTANT]
            self.continuous[at] = self.nonzero[at] = True
            if part.law == "ddirch":
                self.low[at], self.high[at] = 0, 1
        elif isinstance(part, Operation):
            self._learn_operation(part)
        elif not part.law:
            at, (e,) = part.targets, part.exprs
            self.doubtful[at] = False  # by induction, if it is a recursion
            facts = self.facts(part.columns, part.exprs)
            self.low[at], self.high[at] = facts.range(e)
            self.integer[at], self.nonzero[at] = facts.integer(e), facts.nonzero(e)
            self.doubtful[at] = not facts.finite(e) or undefined(e, facts) != ZERO
        elif part.law != "term" and self.cells.kind[part.targets[0]] != CONSTANT:
            at, law, (_, *args, low, high) = part.targets, DISTRIBUTIONS[part.law], part.exprs
            facts, (first, last) = self.facts(part.columns, part.exprs), law.support(*args)
            self.low[at] = max(facts.range(first)[0], facts.range(low)[0])
            self.high[at] = min(facts.range(last)[1], facts.range(high)[1])
            self.integer[at] = law.integer
            self.continuous[at] = self.nonzero[at] = not law.integer

    def _learn_operation(self, part: Operation) -> None:
        read = part.inputs if part.weights is None else np.concatenate([part.inputs, part.weights])
        at, filled = part.outputs, np.diff(part.starts).all()
        if part.op in ("rank", "order"):
            self.low[at], self.high[at], self.integer[at] = 1, at.shape[1], True
        elif part.op in ("sum", "prod") or (filled and part.op in ("max", "min", "sort")):
            nonnegative = (self.low[read] >= 0).all()
            self.low[at] = 0 if nonnegative else -np.inf
            self.integer[at] = self.integer[read].all()
            self.nonzero[at] = nonnegative and filled and self.nonzero[read].all()
        else:
            return
        self.doubtful[at] = self.doubtful[read].any()


def settled(unit: Unit, ranges: Ranges) -> Unit:
    """A stored formula in which zero times a doubtful node is zero in a kernel too."""
    if isinstance(unit, Operation):
        return unit
    return replace(unit, exprs=(shielded(unit.exprs[0], ranges.facts(unit.columns, unit.exprs)),))


def with_factors(plate: Plate, ranges: Ranges) -> Plate:
    """A condition that the ranges prove is left out. The others are factors that are 1 or 0."""
    facts = ranges.facts(plate.columns, plate.exprs)
    written = factors_of(plate.exprs[0]) if plate.law == "term" else plate.exprs
    # The conditions are not multiplied in, since one that is plainly 0 would wipe out the rest.
    parts = [condition for e in written for condition in conditions(e, facts)]
    values = [logistic(_decided(plain(e), facts)) for e in written]
    factors = []
    if plate.law == "term":
        parts += [factor for e in values for factor in factors_of(e)]
    else:
        law, (x, *rest, low, high) = DISTRIBUTIONS[plate.law], values
        args = tuple(shielded(arg, facts) for arg in rest)
        if ranges.cells.kind[plate.targets[0]] != CONSTANT:  # bad arguments leave data no density anyway
            parts += [condition for condition in law.valid(*args) if condition.names.isdisjoint(x.names)]
        parts += [*law.allowed(*args), *law.inside(x, *args), call(">=", x, low), call("<=", x, high)]
        own = density(plate.law, x, args, facts)
        if plate.statement.renormalised and (low, high) != (-INFINITY, INFINITY):
            mass = folded(mass_between(law, args, low, high))
            log = expand_logs(log_size(mass, facts), facts)
            movable = law.integer or any(end.names for end in law.support(*args))
            if movable and log.names and ranges.cells.kind[plate.targets[0]] != CONSTANT:
                parts.append(call(">", log, -INFINITY))  # its arguments may leave no mass between the limits
            if log.names and any(node.op.startswith("_log_") for node in walk(log)):
                factors.append(Factor(mass**-1, call("ifelse", call(">", log, _LEAST_LOG_MASS), -log, -INFINITY)))
            else:  # it may cancel exactly
                own = mul(own, mass**-1)
        parts += factors_of(own)
    parts = [folded(each) for e in parts for each in _simplified(e, facts)]
    for part in (e for k, e in enumerate(parts) if not (is_truth(e) and e in parts[:k])):  # a condition counts once
        if part.op == "exp":
            factors += [Factor(exponentiate(term), expand_logs(term, facts)) for term in terms_of(part.args[0])]
        elif is_truth(part):
            factors.append(Factor(part, call("log", part)))
        elif part != ONE:
            factors.append(Factor(part, expand_logs(log_size(part, facts), facts)))
    signs = {}
    if ranges.cells.kind[plate.targets[0]] != CONSTANT:  # its conditional is shown, and holds only where valid
        signs = {call("abs", e.args[0]): e.args[0] for e in parts if e.op in (">", ">=") and e.args[1] == ZERO}
    factors = [Factor(factor.shown, softmax(substitute(factor.log, signs), facts)) for factor in factors]
    return replace(plate, exprs=tuple(plain(e, facts) for e in plate.exprs), factors=tuple(factors))


def _simplified(part: Expr, facts: Facts) -> list[Expr]:
    return [precise(each, facts) for each in simplest(part, facts)] if is_truth(part) else [part]


def _decided(e: Expr, facts: Facts) -> Expr:
    """With 1 for each comparison that must hold."""
    return folded(transform(e, lambda node: ONE if node.op in COMPARISONS and facts.prove(node) else node))
