"""A precision that is a sum of fixed matrices, each times a scalar: Q = Σ cₖAₖ, as in a Gaussian Markov field.

Its density costs only the entries that are not always 0. With one or two matrices its determinant needs no factorising,
since two can be made diagonal together: |c₁A + c₂B| = |A| Π (c₁ + c₂λᵢ).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.collect import merge
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import (
    HALF,
    ONE,
    ZERO,
    Expr,
    add,
    call,
    coefficient_and_rest,
    factors_of,
    mul,
    number,
    substitute,
    symbol,
    terms_of,
)
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.inline import Inliner
from gibbs_core.model.plates import VECTOR_FUNCTIONS, Columns, Operation, Plate, exactly
from gibbs_core.read.bugs.scope import Scope

_LEAST_SIDE = 5
_MOST_TERMS = 12
# The weights with which one matrix, or two, are tried for a definite sum.
_SUMS: dict[int, list[tuple[int, ...]]] = {1: [(1,), (-1,)], 2: [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (1, -1)]}


@dataclass(frozen=True)
class Precision:
    """Each scalar names the nodes that it reads by their addresses. The matrices are symmetric and independent."""

    scalars: list[Expr]
    matrices: list[Array]
    conditions: list[tuple[Columns, Expr]]  # without which some entry is undefined

    def pairs(self) -> tuple[Array, Array]:
        """The rows and columns of the entries, in the lower triangle, that are not always 0."""
        return np.nonzero(np.tril(np.any(self.matrices, axis=0)))  # type: ignore[return-value]

    def entries(self, scope: Scope, j: Array, k: Array) -> Expr:
        return self._sum(scope, [matrix[j, k] for matrix in self.matrices])

    def root_determinant(self, scope: Scope) -> tuple[Scope, Expr] | None:
        """Instances, the same number for each of the scope's, whose product is √|Q|, or 0 if Q is not definite."""
        side = len(self.matrices[0])
        for own in _SUMS.get(len(self.matrices), []):
            definite = np.tensordot(own, self.matrices, 1)
            if np.isnan(root := VECTOR_FUNCTIONS["cholesky"](definite.ravel()).reshape(side, side)).any():
                continue
            log_size, whiten = float(np.log(np.diag(root)).sum()), np.linalg.inv(root)
            if len(own) == 1:
                each, spectra = scope.fresh(scope.size), [np.array(own)]
            else:  # the two are diagonal in the same axes, and their weighted sum there is the identity
                other = int(bool(own[0]))
                values = np.linalg.eigvalsh(whiten @ self.matrices[other] @ whiten.T)
                each, spectra = scope.fresh(scope.size * side), [(1 - own[other] * values) / own[1 - other]] * 2
                spectra[other] = values
            scale, rows = self._sum(each, [np.tile(own, scope.size) for own in spectra]), len(spectra[0])
            return each, call(">", scale, ZERO) * scale ** (HALF * number(side // rows)) * call(
                "exp", exactly(log_size / rows)
            )
        return None

    def _sum(self, scope: Scope, columns: list[Array]) -> Expr:
        names = sorted(frozenset().union(*(e.names for e in self.scalars)))
        slots = {symbol(name): scope.slot(np.full(scope.size, int(name))) for name in names}
        parts = [factors_of(coefficient_and_rest(term)[1]) for e in self.scalars for term in terms_of(e)]
        common = mul(*(f for f in parts[0] if all(f in part for part in parts)))  # kept outside, it stays conjugate
        rests = (add(*(term / common for term in terms_of(e))) for e in self.scalars)
        total = add(*(e * scope.columns.constant(column, "Q") for e, column in zip(rests, columns, strict=True)))
        return substitute(common * total, slots)


def precision_at(scope: Scope, matrices: Array) -> Precision | None:
    """From a row of addresses for each instance, if all are one matrix of that form, or the inverse of cA."""
    entries, side = matrices[0], math.isqrt(matrices.shape[1])
    if side < _LEAST_SIDE or (matrices != entries).any() or not (scope.assembly.cells.kind[entries] == DERIVED).any():
        return None
    each, units = scope.fresh(len(entries)), scope.assembly.units
    inliner = Inliner(scope.assembly.cells, [unit for unit in units if isinstance(unit, Plate)])
    plates = inliner.inlined(Plate(scope.statement, np.arange(len(entries)), (each.slot(entries),), each.columns))
    copied = plates[0].columns.slots.get(plates[0].exprs[0].value, entries[:0])
    for unit in units:
        if isinstance(unit, Operation) and unit.op.endswith("inverse") and np.array_equal(unit.outputs, copied[None]):
            if not (found := precision_at(scope, unit.inputs[None])) or len(found.scalars) > 1:
                return None
            inverse = VECTOR_FUNCTIONS["inverse"](found.matrices[0].ravel()).reshape(side, side)
            return None if np.isnan(inverse).any() else Precision([1 / found.scalars[0]], [inverse], found.conditions)
    terms = _terms(plates, len(entries))
    if not terms or not all(np.isfinite(flat).all() for flat in terms.values()):
        return None
    scalars: list[Expr] = []
    basis = np.zeros((len(entries), 0))
    for scalar, flat in terms.items():
        shares = np.linalg.lstsq(basis, flat)[0]
        if (np.abs(flat - basis @ shares) <= 1e-13 * np.abs(flat)).all():
            scalars = [e + exactly(share) * scalar for e, share in zip(scalars, shares, strict=True)]
        else:
            scalars, basis = [*scalars, scalar], np.column_stack([basis, flat])
    fixed = basis.T.reshape(-1, side, side)
    roots = np.sqrt(np.abs(fixed).max(axis=2, keepdims=True, initial=0))
    symmetric = (np.abs(fixed - fixed.swapaxes(1, 2)) <= 1e-6 * roots * roots.swapaxes(1, 2)).all()
    conditions = [(plate.columns, plate.exprs[0].args[1]) for plate in plates if plate.exprs[0].op == "_given"]
    return Precision(scalars, list((fixed + fixed.swapaxes(1, 2)) / 2), conditions) if scalars and symmetric else None


def _terms(plates: list[Plate], size: int) -> dict[Expr, Array] | None:
    """The flattened matrix that goes with each scalar."""
    terms: dict[Expr, Array] = {}
    for plate in plates:
        columns = plate.columns
        shared = {name: symbol(str(at[0])) for name, at in columns.slots.items() if not np.ptp(at)}
        if not plate.exprs[0].names <= shared.keys() | columns.data.keys():
            return None
        value = plate.exprs[0].args[0] if plate.exprs[0].op == "_given" else plate.exprs[0]
        e = substitute(value, {symbol(name): node for name, node in shared.items()})
        if (parts := _separated(e, frozenset(columns.data))) is None:
            return None
        for scalar, values in zip(parts, columns.evaluate(parts.values(), np.zeros(0)), strict=True):
            terms.setdefault(scalar, np.zeros(size))[plate.targets] = values
        if len(terms) > _MOST_TERMS:
            return None
    return terms


def _separated(e: Expr, data: frozenset[str]) -> dict[Expr, Expr] | None:
    """The coefficient, which only the data decides, of each product of scalars."""
    if e.names <= data:
        return {ONE: e}
    gated = e.op == "ifelse" and e.args[0].names <= data
    if e.op not in ("add", "mul") and not gated:
        return {e: ONE} if e.names.isdisjoint(data) else None
    parts = [part for arg in e.args[gated:] if (part := _separated(arg, data)) is not None]
    if len(parts) < len(e.args[gated:]):
        return None
    if gated:
        return {s: call("ifelse", e.args[0], *(part.get(s, ZERO) for part in parts)) for s in parts[0] | parts[1]}
    if e.op == "add":
        return merge(parts)
    product = {ONE: ONE}
    for part in parts:
        pairs = [(coefficient_and_rest(s * t), c * d) for s, c in product.items() for t, d in part.items()]
        if len(product := merge([{rest: number(k) * c} for (k, rest), c in pairs])) > _MOST_TERMS:
            return None
    return product
