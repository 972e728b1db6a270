"""What gets a row in the summary: variables, each label of a labelled one, and the user's own estimates."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from gibbs_core.algebra.conditions import as_read
from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.expr import Expr, call, number, substitute, symbol, walk
from gibbs_core.errors import InputError, listing
from gibbs_core.exact.answer import Exact
from gibbs_core.model.cells import PARAMETER
from gibbs_core.model.model import Model
from gibbs_core.model.plates import Plate, exactly
from gibbs_core.model.recorded import TOP_LEVEL, derived_arrays
from gibbs_core.model.states import States
from gibbs_core.read.formula import Formula, formula_of
from gibbs_core.target.target import Target

_MOST_NAMED = 8  # elements. More are recorded as whole arrays


@dataclass(frozen=True)
class Quantity:
    """`variable` is None for an estimate. `label` is the number of the label whose share this is.

    `f` gives it in terms of the variables and parameters, if it is short enough. Otherwise `worked` does.
    """

    name: str
    f: Expr | None
    variable: int | None = None
    label: int | None = None
    worked: tuple[Formula, States] | None = field(default=None, compare=False)
    is_event: bool = False

    def draws(self, target: Target, kept: Array) -> Array:
        """From `kept`, which is shaped (variable, chain, draw). It is undefined where a part that it reads is."""
        if self.variable is not None and self.label is None:
            return np.asarray(kept[self.variable])
        if self.worked:
            formula, states = self.worked
            found = np.empty(kept.shape[1:])
            width = max(leaf.fold.starts[-1] if leaf.fold else 1 for leaf in formula.arrays.leaves.values())
            guarded = any(node.op == "ifelse" for node in walk(formula.e))
            for chain, own in enumerate(found):
                for part, state in states.batches(kept[:, chain], target.parameters, int(width)):
                    undefined = np.isnan(state[formula.reads]).any(axis=0) & (not guarded)
                    own[part] = np.where(undefined, np.nan, formula.of(state))
            return found
        assert self.f is not None
        read = {name: kept[target.model.index(name)] for name in self.f.names if name not in target.parameters}
        found = np.broadcast_to(evaluate(self.f, target.parameters | read), kept.shape[1:])
        for name in read if target.model.graph.undefinable.any() else ():
            used = evaluate(as_read(symbol(name), [self.f]), target.parameters | read)
            found = np.where(np.isnan(used), np.nan, found)
        return found

    def exact_mean(self, exact: Exact) -> float | None:
        if self.variable is None:
            return None if self.f is None else exact.expectation(self.f)
        marginal = exact.marginal(self.variable)
        if marginal is None or self.label is None:
            return marginal and marginal.mean
        return float(np.diff(marginal.cumulative, prepend=0)[self.label])


def quantities(model: Model, estimates: Iterable[str] = ()) -> list[Quantity]:
    found = []
    for i, variable in enumerate(model.variables):
        v = symbol(variable.name)
        shares = [
            Quantity(f"{variable.name}[{label}]", call("==", v, number(k)), i, k)
            for k, label in enumerate(variable.labels)
        ]
        found += shares or [Quantity(variable.name, v, i)]
    taken = {quantity.name for quantity in found}
    return found + [estimate(model, text) for text in dict.fromkeys(estimates) if text not in taken]


def estimate(model: Model, text: str) -> Quantity:
    """It may use data, arrays and derived nodes, as far as the run records the unknowns behind them."""
    try:
        formula = formula_of(text, model)
        drawn = formula.reads[model.graph.kind[formula.reads] != PARAMETER]
        if formula.written is not None and np.isin(drawn, model.recorded).all():
            return Quantity(text, formula.written, is_event=formula.is_event)
        states = States(model, formula.arrays.reads(formula.e))
        if states.lacking.size:
            raise InputError(
                f"It needs {listing(_to_record(model, formula, states), 4)}, which the run does not record."
            )
    except InputError as error:
        raise error.within(f"The estimate '{text[:60]}'") from None
    return Quantity(text, _written_out(model, formula), worked=(formula, states), is_event=formula.is_event)


def unrecorded(model: Model, estimates: Iterable[str]) -> list[str]:
    """What a new run records besides, for the sake of these estimates. One with a mistake in it asks for nothing.

    That is whatever they lack and, if the choice is left to the run, any small derived array that they name.
    """
    names = []
    for text in estimates:
        with suppress(InputError):
            formula = formula_of(text, model)
            names += _to_record(model, formula, States(model, formula.arrays.reads(formula.e)))
            for name in () if model.monitor else derived_arrays(model.graph):
                own = model.graph.cells.arrays[name].addresses
                names += [name] if len(own) <= TOP_LEVEL and np.isin(own, formula.reads).any() else []
    return list(dict.fromkeys(names))


def _to_record(model: Model, formula: Formula, states: States) -> list[str]:
    """The nodes that the estimate names, if any of the unknowns behind them is lacking."""
    graph = model.graph
    stuck = formula.reads[graph.feeds.reach(states.lacking)[formula.reads] & ~np.isin(formula.reads, model.recorded)]
    if len(stuck) <= _MOST_NAMED:
        return [graph.cells.label(at) for at in stuck.tolist()]
    return [name for name, array in graph.cells.arrays.items() if np.isin(array.addresses, stuck).any()]


def _written_out(model: Model, formula: Formula) -> Expr | None:
    """With each derived node's own formula in its place, so that an exact answer can average it."""
    graph, f = model.graph, formula.written
    for at in formula.reads.tolist() if f is not None else ():
        unit = graph.units[graph.unit_of[at]] if graph.unit_of[at] >= 0 else None
        if f is not None and isinstance(unit, Plate) and at not in model.recorded:
            columns = unit.columns.take([graph.row_of[at]])
            own = {symbol(name): symbol(graph.cells.label(int(slot[0]))) for name, slot in columns.slots.items()}
            own |= {symbol(name): exactly(column[0]) for name, column in columns.data.items() if column[0] == column[0]}
            f = substitute(f, {symbol(graph.cells.label(at)): substitute(unit.exprs[0], own)})
    return f if f is not None and f.names <= {*model.names, *graph.parameter_names} else None
