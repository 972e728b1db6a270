"""Laying a density out as plates of factors, with a row for each term of its sums and products."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gibbs_core.algebra.conditions import plain, substitute_faithfully
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import INFINITY, ONE, ZERO, Expr, add, call, factors_of, mul, terms_of
from gibbs_core.algebra.logs import logistic
from gibbs_core.errors import InputError, Place
from gibbs_core.model.assembly import Assembly
from gibbs_core.model.cells import CONSTANT, UNKNOWN, Named, items_of
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.factors import with_factors
from gibbs_core.model.inline import folded
from gibbs_core.model.lattices import FEWEST_SITES, is_large, lattices_in, summaries
from gibbs_core.model.plates import Columns, Plate
from gibbs_core.model.statements import Statement
from gibbs_core.model.undirected import add_formula, add_range, statement_for
from gibbs_core.model.variables import facts_about
from gibbs_core.read.arrays import Arrays, Fold, Value
from gibbs_core.read.bugs.long import in_logs
from gibbs_core.read.bugs.scope import UNROLLED, Scope
from gibbs_core.read.factorise import factorise


class _Piece(NamedTuple):
    """A factor for each row: one expression, or those of a named density."""

    exprs: list[Expr]
    rows: int
    statement: Statement
    law: str = ""


class Plating:
    def __init__(self, assembly: Assembly, arrays: Arrays, places: Mapping[Expr, Place]) -> None:
        self.assembly, self.cells, self.arrays, self.places = assembly, assembly.cells, arrays, places
        self._stored: dict[Fold, list[Array]] = {}
        self._claimed: list[Array] = [np.zeros(0, np.int64)]

    def add_density(self, e: Expr, place: Place) -> None:
        """Its plates come in the order in which they are written."""
        pieces = list(self._split(e, 1, statement_for("a factor", place, text="the density")))
        for piece in (piece for piece in pieces if piece.law):
            self._narrow(piece)
        for variable in self.assembly.declared.arrays.values():
            add_range(self.assembly, variable)
        first = len(self.assembly.factorised)
        for piece in pieces:
            (self._add_named if piece.law else self._add_written)(piece)
        plates = self.assembly.factorised[first:]
        if len(plates) > len(self.assembly.undirected):
            plates.sort(key=lambda plate: (plate.statement.place.line, plate.statement.place.column))
            self.assembly.factorised[first:] = plates
        large = [array for array in lattices_in(self.assembly.declared, plates) if is_large(array)]
        if large and not summaries(self.cells):
            self._summarise(large, plain(e), place)

    def _summarise(self, lattices: Sequence[Named], e: Expr, place: Place) -> None:
        """Their sites are not recorded, so a run needs something else to trace and to be judged by."""
        for array in lattices:
            name, sites = f"mean({array.name})", self.arrays.whole(array.name)
            total = Fold("sum", (self.arrays.flat(sites, 1),), np.array([0, sites.size]), statement_for(name, place))
            self.define(name, Value(self.arrays.folded(total, (1, 1)) / sites.size), place)
        if e.op == "exp":
            self.define("log_density", Value(e.args[0]), place)

    def define(self, name: str, value: Value, place: Place) -> None:
        """As a derived node, which can be recorded and indexed."""
        (e,), scope = self.lowered([self.arrays.flat(value, 1)], value.size, statement_for(name, place))
        scope.define(self.cells.allocate(name, value.shape, hidden=False).addresses, e)

    def _split(self, e: Expr, rows: int, statement: Statement) -> Iterator[_Piece]:
        """A product, a sum in an exponent, or a named density gets a plate. The rest is one more."""
        arrays, whole = self.arrays, e
        for node, leaf in list(arrays.within(plain(e))):
            if not (fold := leaf.fold) or fold.op in ("max", "min", "median"):
                continue
            weight = _log_weight(plain(e), node, fold.op == "sum")
            instances = np.broadcast_to(leaf.table[:, 0], rows)
            if fold.op in DISTRIBUTIONS:
                if weight != ONE:
                    continue
                yield _Piece([arrays.taken(part, instances) for part in fold.exprs], rows, fold.statement, fold.op)
            elif weight is not None and self._is_worth_splitting(fold, instances, weight):
                owner, items = items_of(fold.starts, instances)
                if items.size:
                    body, weight = arrays.taken(fold.exprs[0], items), arrays.taken(weight, owner)
                    terms = self._pairwise(body, len(items)) if fold.op == "sum" else []
                    for part in [call("exp", weight * term) for term in terms] or [body**weight]:
                        yield from self._split(part, len(items), fold.statement)
            else:
                continue
            e = substitute_faithfully(e, {node: ZERO if fold.op == "sum" else ONE})
        if e is whole or plain(e) != ONE:
            yield _Piece([e], rows, statement)

    def _pairwise(self, body: Expr, rows: int) -> list[Expr]:
        """s × (a + b) over a lattice's sites is two factors, since in one a and b would count as neighbours."""

        def sites(e: Expr) -> int:
            tables = (leaf.table for _, leaf in self.arrays.within(e) if leaf.is_cells and leaf.table.size > 1)
            return sum(int(table.flat[0]) in self.assembly.declared for table in tables)

        def expanded(term: Expr) -> list[Expr]:
            bracket = next((factor for factor in factors_of(term) if factor.op == "add" and sites(factor) > 1), None)
            others = [factor for factor in factors_of(term) if factor is not bracket]
            return [mul(*others, part) for part in bracket.args] if bracket else [term]

        if rows < FEWEST_SITES or sites(body) < 3 or plain(body) != body or not self._is_discrete(body):
            return [body]
        terms = [part for term in terms_of(body) for part in expanded(term)]
        return terms if max(map(sites, terms)) <= 2 else [body]

    def _is_worth_splitting(self, fold: Fold, instances: Array, weight: Expr) -> bool:
        """Not where rows share a long sum, or where it multiplies another: each variable would then be in every row."""
        lengths = np.diff(fold.starts)[instances]
        if weight == ZERO or any(leaf.fold and self._reads_many(node) for node, leaf in self.arrays.within(weight)):
            return weight != ZERO and lengths.max() <= UNROLLED
        return bool(lengths.sum() <= fold.starts[-1] or lengths.max() <= UNROLLED)

    def _is_discrete(self, e: Expr) -> bool:
        read = self.arrays.reads(e)
        return bool(self.arrays.ranges().integer[read[self.cells.kind[read] == UNKNOWN]].all())

    def _reads_many(self, e: Expr) -> bool:
        return bool((self.cells.kind[self.arrays.reads(e)] == UNKNOWN).sum() > UNROLLED)

    def _narrow(self, piece: _Piece) -> None:
        """`var v` with gamma(v, ...) as a factor is `var v in (0, inf)`."""
        (x, *args, _, _), law, declared = piece.exprs, DISTRIBUTIONS[piece.law], self.assembly.declared
        if (own := self._addresses(x, piece.rows)) is None or own[0] not in declared:
            return
        variable = declared.arrays[array := self.cells.array_at(own[0])]
        if law.integer and not variable.domain.integer:
            cause = f"{array.name} is a count here, so declare it as one: var {array.name} in {{0..inf}}"
            raise InputError(cause, piece.statement.value.place)
        domain = variable.domain
        if np.array_equal(np.sort(own), array.addresses) and not domain.integer:
            low, high = (
                end if end.op == "num" else side * INFINITY
                for end, side in zip(law.support(*args), (-1, 1), strict=True)
            )
            low, high = low if domain.low == -INFINITY else domain.low, high if domain.high == INFINITY else domain.high
            declared.arrays[array] = replace(variable, domain=replace(domain, low=low, high=high))

    def _add_named(self, piece: _Piece) -> None:
        """Of data, it is their distribution, as in BUGS. Of variables, it is a factor that is known as their prior."""
        assembly, (exprs, rows, statement, law) = self.assembly, piece
        hidden, own = self.cells.constants(np.ones(rows)), self._addresses(exprs[0], rows)
        lowered, scope = self.lowered(exprs, rows, statement)
        plate = with_factors(Plate(statement, hidden, tuple(lowered), scope.columns, law), self.arrays.ranges())
        if own is not None and np.bincount(np.hstack([own, *self._claimed])).max() == 1:
            self._claimed.append(own)
            name = self.cells.array_at(own[0]).name
            statement = replace(statement, target=replace(statement.target, value=name))
            if self.cells.kind[own[0]] == CONSTANT:
                assembly.factorised.append(replace(plate, statement=statement, targets=own))
                assembly.drawn.append(own)
                return
            assembly.priors.append(self._within_range(replace(plate, statement=statement, targets=own)))
        self._add_terms(plate)

    def _within_range(self, prior: Plate) -> Plate:
        """With its variable's range among its limits, where that cuts it short."""
        x, *args, low, high = prior.exprs
        domain, columns = self.assembly.declared[int(prior.targets[0])].domain, prior.columns
        first, last = DISTRIBUTIONS[prior.law].support(*args)
        if domain.low not in (first, -INFINITY):
            low = domain.low if low == -INFINITY else call("max", low, domain.low)
        if domain.high not in (last, INFINITY):
            high = domain.high if high == INFINITY else call("min", high, domain.high)
        for name in domain.low.names | domain.high.names:
            columns.slots[name] = np.full(columns.size, self.cells.arrays[name].base)
        return replace(prior, exprs=(x, *args, low, high))

    def _addresses(self, x: Expr, rows: int) -> Array | None:
        """If x is an element of an array in each row."""
        leaf = self.arrays.leaves.get(x.value) if x.op == "sym" else None
        if leaf and leaf.is_cells and len(leaf.table) == rows and leaf.table[0, 0] not in self.assembly.parameters:
            return leaf.table[:, 0]
        return None

    def _add_written(self, piece: _Piece) -> None:
        (written,), rows, statement, _ = piece
        assembly, ((e,), scope) = self.assembly, self.lowered([written], rows, statement)
        scalars = assembly.scalars
        varying = e.names - {p.name for p in assembly.parameters.values()} - scope.columns.data.keys()
        if rows == 1 and e.names <= scalars.keys():
            facts = facts_about(list(scalars.values()))
            factors, flaws = factorise(e, varying, facts, self.places, statement.place)
            assembly.flaws += flaws
            for factor in factors:
                written = factor.shown.args[0] if factor.shown.op in ("exp", "pow") else factor.shown
                add_formula(
                    assembly, factor, self.places.get(factor.shown) or self.places.get(written, statement.place)
                )
        else:
            hidden, facts = self.cells.constants(np.ones(rows)), self.arrays.ranges().facts(scope.columns, (e,))
            factors, flaws = factorise(logistic(e), varying, facts, {}, statement.place)
            self._add_terms(Plate(statement, hidden, (), scope.columns, "term", factors, flaws))

    def _add_terms(self, plate: Plate) -> None:
        """It goes by the name of the first array that it runs over, as in n_y."""
        columns, statement = plate.columns, plate.statement
        along = (at for at in (*columns.sources.values(), *columns.slots.values()) if np.ptp(at))
        name = next((array.name for at in along if not (array := self.cells.array_at(at[0])).hidden), "terms")
        exprs = (*(e for f in plate.factors for e in (f.shown, f.log)), *(flaw.condition for flaw in plate.flaws))
        if exprs:
            statement = statement_for(name, statement.value.place, text=statement.text)
            self.assembly.factorised.append(replace(plate, statement=statement, exprs=exprs, law="term"))

    def lowered(self, exprs: Sequence[Expr], rows: int, statement: Statement) -> tuple[list[Expr], Scope]:
        """Over the columns of a plate."""
        scope = Scope(self.assembly, statement, Columns(rows, self.assembly.names))
        exprs, changes = [self.arrays.unrolled(e, UNROLLED) for e in exprs], {}
        for node, leaf in (found for e in exprs for found in self.arrays.within(e)):
            column = np.broadcast_to(leaf.table[:, 0], rows).copy()
            if leaf.fold:
                *log, last = (self._column(scope, at[column], leaf.label) for at in self._store(leaf.fold))
                changes[node] = call("exp", log[0]) * last if log else last
            elif not leaf.is_cells:
                changes[node] = scope.columns.constant(column, leaf.label or "c")
            elif leaf.table.size == 1 and self.cells.kind[column[0]] != CONSTANT:  # it goes by its own name
                scope.columns.slots[node.value], self.assembly.names.labels[node.value] = column, node.value
            else:
                changes[node] = self._column(scope, column, leaf.label or self.cells.label_many(column))
        return [folded(substitute_faithfully(e, changes)) if changes else e for e in exprs], scope

    def _column(self, scope: Scope, addresses: Array, label: str) -> Expr:
        if (self.cells.kind[addresses] != CONSTANT).any():
            return scope.slot(addresses, label)
        e = scope.columns.constant(self.cells.value[addresses], label)
        scope.columns.sources |= dict.fromkeys(e.names, addresses)
        return e

    def _store(self, fold: Fold) -> list[Array]:
        """The addresses of its instances. A product is held as the log of its size, and its sign."""
        if fold.op == "median":
            raise InputError("In a density, a median must be of data alone.", fold.statement.place)
        if fold not in self._stored:
            (e,), scope = self.lowered(fold.exprs, int(fold.starts[-1]), fold.statement)
            lengths, each = np.diff(fold.starts), scope.fresh(len(fold.starts) - 1)
            slots = (f for f in factors_of(e) if f.op == "sym" and f.value in scope.columns.slots)
            term = next((f for f in slots if np.ptp(scope.columns.slots[f.value])), None)
            if fold.op == "prod":
                self._stored[fold] = list(in_logs("prod", each, scope.addresses(e), lengths))
            elif fold.op == "sum" and term and term != e:  # with weights, a variable's conditional keeps its family
                self._stored[fold] = [each.reduce("sum", lengths, scope.addresses(term), scope.addresses(e / term))]
            else:
                self._stored[fold] = [each.reduce(fold.op, lengths, scope.addresses(e))]
        return self._stored[fold]


def _log_weight(e: Expr, part: Expr, is_sum: bool) -> Expr | None:
    """The w for which log e is the rest plus w × part, for a sum, or else plus w × log part. None if there is none."""

    def total(weights: list[Expr | None]) -> Expr | None:
        return None if None in weights else add(*filter(None, weights))

    def times(weight: Expr | None, *others: Expr) -> Expr | None:
        return None if weight is None or any(part.value in other.names for other in others) else mul(weight, *others)

    def in_log_of(e: Expr) -> Expr | None:
        if part.value not in e.names:
            return ZERO
        if e.op == "mul":
            return total([in_log_of(arg) for arg in e.args])
        if e.op == "pow":
            base, exponent = e.args
            in_base = part.value in base.names
            return times(in_log_of(base), exponent) if in_base else times(within(exponent), call("log", base))
        return within(e.args[0]) if e.op == "exp" else ONE if e == part and not is_sum else None

    def within(e: Expr) -> Expr | None:
        if part.value not in e.names:
            return ZERO
        if e.op == "add":
            return total([within(arg) for arg in e.args])
        if e.op == "mul":
            own = next(arg for arg in e.args if part.value in arg.names)
            return times(within(own), *(arg for arg in e.args if arg is not own))
        return in_log_of(e.args[0]) if e.op == "log" else ONE if e == part and is_sum else None

    return in_log_of(e)
