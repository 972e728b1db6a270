"""The graph of a joint that is given as a product of factors over declared variables, as a density or a table is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.expr import INFINITY, call, either, number, symbol
from gibbs_core.errors import Place
from gibbs_core.model.assembly import Assembly
from gibbs_core.model.cells import PARAMETER, UNKNOWN
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import DECLARED, Columns, Plate
from gibbs_core.model.statements import Statement, Term
from gibbs_core.model.variables import Factor, Parameter, Variable


def undirected_graph(variables: Sequence[Variable], factors: Sequence[Factor], seen: Mapping[str, int]) -> Graph:
    """The factors are those at the values that were `seen`, which the graph holds only for showing."""
    assembly = Assembly()
    for variable in variables:
        declare(assembly, variable)
    for name, value in seen.items():
        assembly.cells.fix(assembly.cells.allocate(name, (), hidden=False).addresses, np.array([value]))
    for k, variable in enumerate(variables):
        add_range(assembly, replace(variable, place=Place(k + 1)))
    for factor in factors:
        add_formula(assembly, factor, Place(1))
    return Graph(assembly)


def declare(assembly: Assembly, item: Variable | Parameter) -> None:
    cells, shape = assembly.cells, item.shape if isinstance(item, Variable) else ()
    array = cells.arrays.get(item.name) or cells.allocate(item.name, shape, hidden=False)
    assembly.names.labels[item.name] = item.name
    if isinstance(item, Variable):
        cells.kind[array.addresses] = UNKNOWN
        assembly.declared.add(array, item)
    else:
        cells.kind[array.addresses], assembly.parameters[array.base] = PARAMETER, item


def add_range(assembly: Assembly, variable: Variable) -> None:
    """The plate that a variable belongs to. Its only factors are the limits on it."""
    addresses, domain = assembly.cells.arrays[variable.name].addresses, variable.domain
    columns = _scalars(assembly, domain.low.names | domain.high.names, len(addresses))
    x = columns.slot(addresses, assembly.cells.label_many(addresses)) if variable.shape else symbol(variable.name)
    columns.slots[x.value] = addresses
    ends = ((">=", domain.low, -INFINITY), ("<=", domain.high, INFINITY))
    limits = [call(sign, x, end) for sign, end, unlimited in ends if end != unlimited]
    limits += [either(*(call("==", x, number(value)) for value in domain.values))] if domain.values else []
    statement = statement_for(variable.name, variable.place or Place(1), random=True)
    own = tuple(Factor(limit, call("log", limit)) for limit in limits)
    assembly.factorised.append(Plate(statement, addresses, (x, domain.low, domain.high), columns, DECLARED, own))
    assembly.statements += (statement,)
    assembly.drawn.append(addresses)


def add_formula(assembly: Assembly, factor: Factor, place: Place) -> None:
    """A factor over named scalars is a plate of one. It belongs to a hidden node that counts as observed."""
    at, exprs = assembly.cells.constants(np.ones(1)), (factor.shown, factor.log)
    columns = _scalars(assembly, factor.shown.names | factor.log.names, 1)
    assembly.factorised.append(Plate(statement_for("a factor", place), at, exprs, columns, "term", (factor,)))
    assembly.undirected[int(at[0])] = factor


def statement_for(name: str, place: Place, random: bool = False, text: str = "") -> Statement:
    written = Term("name", name, (), place, name)
    return Statement(written, written, random, (), text or name)


def _scalars(assembly: Assembly, names: frozenset[str], size: int) -> Columns:
    slots = {name: np.full(size, assembly.cells.arrays[name].base) for name in sorted(names)}
    return Columns(size, assembly.names, slots)
