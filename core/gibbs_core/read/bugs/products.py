"""A multinomial whose chances are long products, as in an m-array, at a cost that grows with its side and not its area.

Each chance is read as a number times powers of atoms. The likelihood is then each atom to the power of a count that
is gathered once. A sum of chances is nested by Horner's rule, a + b (c + d (...)), and sums share the brackets that
they have in common. Nothing is divided, so a factor may be zero. The conditions in a formula are left out here,
since each chance must still be valid as it is written.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import (
    ONE,
    Expr,
    base_and_exponent,
    call,
    coefficient_and_rest,
    factors_of,
    mul,
    substitute,
    symbol,
    terms_of,
    walk,
)
from gibbs_core.model.cells import CONSTANT, DERIVED, ONE_AT
from gibbs_core.model.plates import STATE, Operation, Plate
from gibbs_core.read.bugs.scope import Scope

_LONG = 5  # factors in a product
_MOST_CELLS = 50_000
_MOST_DEPTH = 100
_CHEAP = ("num", "sym", "add", "mul")
_EXPONENTIAL = call("exp", symbol("datum 0") * symbol("node 0"))

Formula = tuple[Expr, tuple[int, ...], tuple[float, ...]]  # in "node k" and "datum k", with their addresses and values
Powers = dict[int, int]  # by atom: a node's address, or -1 less the number of a Formula
Product = tuple[float, Powers]


@dataclass(frozen=True)
class Gathered:
    """`products` marks the cells that are `numbers` times atoms. Each atom has a count, and a cell that gave to it."""

    products: Array
    numbers: Array
    atoms: Array
    counts: Array
    cells: Array


def gathered(scope: Scope, chances: Array, counts: Array) -> Gathered | None:
    """None where the products are short. Otherwise the sums of these chances are rewritten too."""
    if not _LONG < len(chances) <= _MOST_CELLS or not ((counts >= 0) & (counts < 2**53) & (counts % 1 == 0)).all():
        return None
    reader = _Reader(scope)
    found = [reader.product(at) for at in chances.tolist()]
    sizes = np.array([sum(map(abs, powers.values())) for _, powers in found])
    numbers, products = np.array([number for number, _ in found]), sizes > 1
    atoms = {atom for _, powers in found for atom in powers}
    if sizes.max() < _LONG or sizes.sum() < 2 * len(atoms) or not np.isfinite(numbers).all():
        return None
    reader.addresses(atoms)
    totals: dict[int, float] = defaultdict(float)
    givers: dict[int, int] = {}
    for cell in np.flatnonzero(products & (counts > 0)).tolist():
        for atom, power in found[cell][1].items():
            totals[atom] += power * counts[cell]
            givers.setdefault(atom, cell)
    reader.nest_sums(chances[products], set(chances.tolist()))
    columns = reader.addresses(totals), np.array(list(totals.values())), np.array(list(givers.values()), np.int64)
    return Gathered(products, numbers[products], *(column[np.argsort(columns[0])] for column in columns))


def _times(powers: Powers, other: Powers, exponent: int) -> Powers:
    result = dict(powers)
    for atom, power in other.items():
        result[atom] = result.get(atom, 0) + exponent * power
    return {atom: power for atom, power in result.items() if power}


class _Reader:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.cells, self.units = scope, scope.assembly.cells, list(scope.assembly.units)
        self._unit, self._row = np.full((2, self.cells.size), -1)
        for k, unit in enumerate(self.units):
            self._unit[unit.targets], self._row[unit.targets] = k, np.arange(len(unit.targets))
        self._products: dict[int, Product] = {}
        self._formulas: list[Formula] = []
        self._atoms: dict[Formula, int] = {}
        self._factors = cache(lambda plate: factors_of(plain(plate.exprs[0])))
        self._values: dict[tuple[Plate, Expr], Array] = {}
        self._templates: dict[tuple[Plate, Expr], tuple[Expr, list[Array], list[Array]]] = {}

    def product(self, at: int, depth: int = 0) -> Product:
        if self.cells.kind[at] == CONSTANT:
            return self.cells.value[at], {}
        if at not in self._products:
            self._products[at] = 1.0, {at: 1}  # so it stays in a cycle, which the graph reports
            unit, row = self._definition(at)
            if isinstance(unit, Plate) and depth < _MOST_DEPTH and STATE.value not in unit.exprs[0].names:
                self._products[at] = self._joined(self._factor(unit, row, e, depth) for e in self._factors(unit))
            elif isinstance(unit, Operation) and depth < _MOST_DEPTH and unit.op == "prod":
                inputs = unit.inputs[unit.starts[row] : unit.starts[row + 1]].tolist()
                self._products[at] = self._joined((self.product(each, depth + 1), 1) for each in inputs)
        return self._products[at]

    def nest_sums(self, products: Array, chances: set[int]) -> None:
        """Every sum of chances that has one of these products among its terms."""
        sums: dict[int, list[Product]] = {}
        units = self.scope.assembly.units
        for k, unit in enumerate(self.units):
            if self.cells.array_at(int(unit.targets[0])).hidden:
                readers = (children[np.isin(parents, products)] for parents, children in unit.links())
                terms = {at: self._terms(at) for each in readers for at in set(each.tolist())}
                found = [at for at in sorted(terms) if terms[at] and chances >= dict(terms[at]).keys()]
                sums |= {at: self._as_products(self._cancelled(terms[at])) for at in found}
                if found:
                    units[k] = unit.take(np.flatnonzero(~np.isin(unit.targets, found)))
        units[:] = [unit for unit in units if len(unit.targets)]
        if sums:
            self._nest(sums)

    def addresses(self, atoms: Iterable[int]) -> Array:
        """A formula becomes a node when it is first needed. It is stored, unless it is cheap to work out."""
        assembly, formulas = self.scope.assembly, self._formulas
        wanted = [formulas[-1 - atom] if atom < 0 else atom for atom in atoms]
        alike = defaultdict(list)
        for formula in dict.fromkeys(each for each in wanted if each not in assembly.shared):
            if isinstance(formula, tuple):
                alike[formula[0]].append(formula)
        for template, own in alike.items():
            own.sort(key=lambda formula: formula[1:])
            each, targets = self.scope.fresh(len(own)), self.scope.hidden(len(own))
            nodes, data = np.array([formula[1] for formula in own]).T, np.array([formula[2] for formula in own]).T
            names = {symbol(f"node {k}"): each.slot(column) for k, column in enumerate(nodes)}
            names |= {symbol(f"datum {k}"): each.columns.constant(column, "") for k, column in enumerate(data)}
            cheap = all(e.op in _CHEAP for e in walk(template)) and (self.cells.kind[nodes] != DERIVED).all()
            assembly.add(Plate(each.statement, targets, (substitute(template, names),), each.columns, stored=not cheap))
            assembly.shared |= zip(own, targets.tolist(), strict=True)
        return np.array([assembly.shared.get(each, each) for each in wanted], np.int64)

    def _definition(self, at: int) -> tuple[Plate | Operation | None, int]:
        return (self.units[self._unit[at]] if self._unit[at] >= 0 else None), int(self._row[at])

    def _joined(self, factors: Iterable[tuple[Product, int]]) -> Product:
        number, powers = np.float64(1), defaultdict[int, int](int)
        for (own, atoms), exponent in factors:
            if own != 1:
                with np.errstate(all="ignore"):
                    number *= np.float64(own) ** exponent
            for atom, power in atoms.items():
                powers[atom] += exponent * power
        return float(number), {atom: power for atom, power in powers.items() if power and number}

    def _factor(self, plate: Plate, row: int, e: Expr, depth: int) -> tuple[Product, int]:
        if (number := self._number(plate, row, e)) is not None:
            return (number, {}), 1
        base, exponent = base_and_exponent(e)
        if (power := self._number(plate, row, exponent)) is None or power % 1 != 0:
            base, power = e, 1
        if base.op == "sym":
            return self.product(int(plate.columns.slots[base.value][row]), depth + 1), int(power)
        if base.op == "exp" and (terms := self._linear(plate, row, base.args[0])):  # as in exp(sum(log.phi[t:j]))
            parts = [(at, c * w) for own, c in terms for at, w in self._terms(own) or [(own, 1.0)]]
            return self._joined((self._exponential(at, c), 1) for at, c in parts), int(power)
        if (plate, base) not in self._templates:
            tables = {"node": plate.columns.slots, "datum": plate.columns.data}
            used = {kind: sorted(base.names & table.keys()) for kind, table in tables.items()}
            names = {symbol(name): symbol(f"{kind} {k}") for kind in used for k, name in enumerate(used[kind])}
            nodes, data = ([tables[kind][name] for name in used[kind]] for kind in used)
            self._templates[plate, base] = substitute(base, names), nodes, data
        template, nodes, data = self._templates[plate, base]
        return self._atom((template, tuple(int(at[row]) for at in nodes), tuple(x[row] for x in data))), int(power)

    def _exponential(self, at: int, coefficient: float) -> Product:
        if self.cells.kind[at] != CONSTANT:
            number, powers = self.product(at)
            if list(powers.values()) == [1] and (atom := next(iter(powers))) < 0:  # equal formulas give one atom
                template, nodes, data = self._formulas[-1 - atom]
                exponent = symbol(f"datum {len(data)}") * template
                return self._atom((call("exp", exponent), nodes, (*data, coefficient * number)))
            return self._atom((_EXPONENTIAL, (at,), (coefficient,)))
        with np.errstate(all="ignore"):
            return np.exp(coefficient * self.cells.value[at]), {}

    def _atom(self, formula: Formula) -> Product:
        if formula not in self._atoms:
            self._formulas.append(formula)
            self._atoms[formula] = -len(self._formulas)
        return 1.0, {self._atoms[formula]: 1}

    def _number(self, plate: Plate, row: int, e: Expr) -> float | None:
        slots = plate.columns.slots
        if STATE.value in e.names or any(self.cells.kind[slots[n][row]] != CONSTANT for n in e.names if n in slots):
            return None
        if (plate, e) not in self._values:
            self._values[plate, e] = plate.columns.evaluate([e], self.cells.value)[0]
        return float(self._values[plate, e][row])

    def _linear(self, plate: Plate, row: int, e: Expr) -> list[tuple[int, float]]:
        """Addresses and their coefficients. Empty if e is not of that form."""
        terms, slots = [(float(c), rest) for c, rest in map(coefficient_and_rest, terms_of(e))], plate.columns.slots
        if not all(rest == ONE or (rest.op == "sym" and rest.value in slots) for _, rest in terms):
            return []
        return [(ONE_AT if rest == ONE else int(slots[rest.value][row]), c) for c, rest in terms]

    def _terms(self, at: int) -> list[tuple[int, float]]:
        """The same for a node."""
        unit, row = self._definition(at)
        if isinstance(unit, Plate):
            return self._linear(unit, row, unit.exprs[0])
        if unit is None or unit.op != "sum" or unit.weights is None:
            return []
        items = slice(unit.starts[row], unit.starts[row + 1])
        if (self.cells.kind[unit.weights[items]] != CONSTANT).any():
            return []
        return list(zip(unit.inputs[items].tolist(), self.cells.value[unit.weights[items]].tolist(), strict=True))

    def _cancelled(self, terms: list[tuple[int, float]]) -> list[tuple[int, float]]:
        """A total with a cell that is 1 less the sum of the others is 1."""
        totals: dict[int, float] = defaultdict(float)
        for at, weight in terms:
            totals[at] += weight
        for at, weight in list(totals.items()):
            if len(own := self._terms(at)) == 2 and (ONE_AT, 1.0) in own:
                inner, c = next((term for term in own if term != (ONE_AT, 1.0)), (at, 1.0))
                while len(others := self._terms(inner)) == 1 and inner != at and others[0][0] < inner:
                    inner, c = others[0][0], c * others[0][1]
                if others and all(totals.get(other) == -weight * c * w for other, w in others):
                    for other, w in [(at, -1.0), (ONE_AT, 1.0), *((other, c * w) for other, w in others)]:
                        totals[other] += weight * w
                    break
        return [(at, weight) for at, weight in totals.items() if weight]

    def _as_products(self, terms: list[tuple[int, float]]) -> list[Product]:
        """The longest first."""
        products = [(weight * number, powers) for at, weight in terms for number, powers in [self.product(at)]]
        return sorted((p for p in products if p[0]), key=lambda p: sum(p[1].values()))[::-1]

    def _nest(self, sums: dict[int, list[Product]]) -> None:
        """Each bracket is head + step × the bracket within it. A sum is its terms' common factor times a bracket."""
        brackets: dict[tuple[float, frozenset[tuple[int, int]], frozenset[tuple[int, int]], int], int] = {}
        commons, outermost = [], []
        for terms in sums.values():
            (first, common), *rest = terms or [(0.0, {})]
            inner = brackets.setdefault((first, frozenset(), frozenset(), -1), len(brackets))
            for number, powers in rest:
                shared = {atom: min(powers.get(atom, 0), common.get(atom, 0)) for atom in powers.keys() | common.keys()}
                shared = {atom: power for atom, power in shared.items() if power}
                head, step = (frozenset(_times(own, shared, -1).items()) for own in (powers, common))
                inner, common = brackets.setdefault((number, head, step, inner), len(brackets)), shared
            commons.append(common)
            outermost.append(inner)
        numbers, heads, steps, within = zip(*brackets, strict=True)
        rows, at = np.flatnonzero(np.array(within) >= 0), self.cells.constants(np.array(numbers))
        at[rows] = self.scope.hidden(len(rows))
        if rows.size:
            head_at = self._nodes([(numbers[k], dict(heads[k])) for k in rows])
            step_at = self._nodes([(1.0, dict(steps[k])) for k in rows])
            each = self.scope.fresh(len(rows))
            each.define(at[rows], each.slot(head_at) + each.slot(step_at) * each.slot(at[np.array(within)[rows]]))
        whole = [(1.0, _times(common, {int(at[k]): 1}, 1)) for common, k in zip(commons, outermost, strict=True)]
        self._nodes(whole, np.array(list(sums)))

    def _nodes(self, products: Sequence[Product], targets: Array | None = None) -> Array:
        """Nodes that hold these products, with a plate for each number of atoms."""
        fresh, targets = targets is None, np.zeros(len(products), np.int64) if targets is None else targets
        atoms = list(dict.fromkeys(atom for _, powers in products for atom in powers))
        places = dict(zip(atoms, self.addresses(atoms).tolist(), strict=True))
        alike = defaultdict(list)
        for k, (_, powers) in enumerate(products):
            alike[len(powers)].append(k)
        for width, rows in alike.items():
            each = self.scope.fresh(len(rows))
            table = [sorted((places[atom], n) for atom, n in products[k][1].items()) for k in rows]
            columns = np.array(table, np.int64).reshape(len(rows), width, 2).transpose(1, 2, 0)
            number = each.columns.constant(np.array([products[k][0] for k in rows]), "")
            factors = (each.slot(at) ** each.columns.constant(n, "") for at, n in columns)
            if fresh:
                targets[rows] = each.addresses(mul(number, *factors))
            else:
                each.define(targets[rows], mul(number, *factors))
        return targets
