"""The graph of a joint that is given as a product of factors over named scalars, as a density or a table is."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gibbs_core.algebra.expr import INFINITY, Expr, call, symbol
from gibbs_core.errors import Place
from gibbs_core.model.assembly import Assembly
from gibbs_core.model.cells import PARAMETER, UNKNOWN
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Columns, Plate
from gibbs_core.model.statements import Statement, Term
from gibbs_core.model.variables import Factor, Flaw, Parameter, Variable

DECLARED = "declared"  # the law of a variable that has only a range


def undirected_graph(
    variables: Sequence[Variable],
    factors: Sequence[Factor],
    parameters: Sequence[Parameter] = (),
    flaws: Sequence[Flaw] = (),
) -> Graph:
    """Each factor is a plate of one, which belongs to a hidden node that counts as observed."""
    assembly = Assembly(flaws=tuple(flaws))
    cells, scalars = assembly.cells, Columns(1, assembly.names)
    declared: list[Variable | Parameter] = [*variables, *parameters]
    for item in declared:
        at = scalars.slots[item.name] = cells.allocate(item.name, (), hidden=False).addresses
        assembly.names.labels[item.name] = item.name
        if isinstance(item, Variable):
            cells.kind[at], assembly.declared[int(at[0])] = UNKNOWN, item
        else:
            cells.kind[at], assembly.parameters[int(at[0])] = PARAMETER, item

    def plate(name: str, place: Place, at: int, law: str, exprs: Sequence[Expr], own: Sequence[Factor]) -> Plate:
        written = Term("name", name, (), place, name)
        statement = Statement(written, written, law == DECLARED, (), name)
        used = frozenset().union(*(e.names for e in exprs))
        columns = Columns(1, scalars.names, {name: scalars.slots[name] for name in sorted(used)})
        assembly.factorised.append(Plate(statement, np.array([at]), tuple(exprs), columns, law, tuple(own)))
        return assembly.factorised[-1]

    for k, (address, variable) in enumerate(assembly.declared.items()):
        x, domain = symbol(variable.name), variable.domain
        ends = ((">=", domain.low, -INFINITY), ("<=", domain.high, INFINITY))
        limits = [call(sign, x, end) for sign, end, unlimited in ends if end != unlimited]
        own = [Factor(limit, call("log", limit)) for limit in limits]
        place = variable.place or Place(k + 1)
        assembly.statements += (plate(x.value, place, address, DECLARED, (x, domain.low, domain.high), own).statement,)
        assembly.drawn.append(np.array([address]))
    for factor, address in zip(factors, cells.constants(np.ones(len(factors))), strict=True):
        plate("a factor", Place(1), address, "term", (factor.shown, factor.log), [factor])
    return Graph(assembly)
