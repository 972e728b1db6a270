"""A plate's log density as a function of its linear predictors, with its first two derivatives."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cache

from gibbs_core.algebra.derivative import NoDerivative, derivative
from gibbs_core.algebra.expr import ZERO, Expr, add, rebuild, symbol, terms_of, walk
from gibbs_core.model.plates import Plate


@dataclass(frozen=True)
class Predictors:
    """The log density is `log`, in which each name in `values` stands for an expression that is affine in the leaves.

    `slopes[name][leaf]` is its coefficient. `first` and `second` are None where there is no derivative.
    """

    log: Expr
    values: dict[str, Expr]
    slopes: dict[str, dict[str, Expr]]
    first: dict[str, Expr] | None
    second: dict[tuple[str, str], Expr] | None

    @property
    def quadratic(self) -> bool:
        return (
            self.second is not None
            and all(e.names.isdisjoint(self.values) for e in self.second.values())
            and not self.cut
        )

    @property
    def linear(self) -> bool:
        """Whether the leaves act only through sums, as a generalised linear model's coefficients do."""
        products = (node for node in _path(self.log, self.values.keys()) if node.op == "mul")
        return self.quadratic or all(sum(not f.names.isdisjoint(self.values) for f in e.args) == 1 for e in products)

    @property
    def cut(self) -> bool:
        """Whether a comparison or a bend hides from the derivatives."""
        return any(node.op not in ("add", "mul", "pow", "sym") for node in _path(self.log, self.values.keys()))


def _path(e: Expr, names: Set[str]) -> Iterator[Expr]:
    return (node for node in walk(e) if not node.names.isdisjoint(names))


def predictors_of(plate: Plate, leaves: list[str]) -> Predictors:
    found: dict[Expr, tuple[str, dict[str, Expr]]] = {}

    @cache
    def visit(node: Expr) -> Expr:
        if node.names.isdisjoint(leaves):
            return node
        if (
            node not in found
            and node.op in ("add", "sym")
            and all(p.op in ("add", "mul", "sym") for p in _path(node, set(leaves)))
        ):
            slopes = {leaf: derivative(node, leaf) for leaf in leaves if leaf in node.names}
            if all(slope.names.isdisjoint(leaves) for slope in slopes.values()):
                found[node] = f" predictor {len(found)}", slopes
        return symbol(found[node][0]) if node in found else rebuild(node, tuple(map(visit, node.args)))

    log = add(*(visit(term) for f in plate.factors for term in terms_of(f.log) if not term.names.isdisjoint(leaves)))
    values, slopes = {name: node for node, (name, _) in found.items()}, dict(found.values())
    try:
        first = {name: derivative(log, name) for name in values}
        second = {(a, b): e for a in values for b in values if (e := derivative(first[a], b)) != ZERO}
    except NoDerivative:
        return Predictors(log, values, slopes, None, None)
    return Predictors(log, values, slopes, first, second)
