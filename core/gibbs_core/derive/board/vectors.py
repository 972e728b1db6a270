"""The conjugate conditionals of Dirichlet, multivariate normal and Wishart nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gibbs_core.algebra.collect import polynomial
from gibbs_core.algebra.expr import (
    INFINITY,
    ONE,
    ZERO,
    Expr,
    add,
    base_and_exponent,
    call,
    factors_of,
    number,
    substitute,
    symbol,
    terms_of,
    walk,
)
from gibbs_core.derive.board.gather import Gatherer
from gibbs_core.derive.board.indexed import (
    Over,
    Unwritable,
    V,
    counter,
    element,
    function,
    grouped,
    half_exp,
    length,
    span,
)
from gibbs_core.derive.board.kernel import matmul, transposed
from gibbs_core.derive.board.scalars import Step

_MOST_LISTED = 12


@dataclass(frozen=True)
class Conjugate:
    """`helpers` are names that it brings in, with their values."""

    family: str
    arguments: dict[str, Expr]
    steps: list[Step]
    helpers: tuple[tuple[Expr, Expr], ...] = ()


def conjugate(law: str, gatherer: Gatherer, laws: Sequence[Over], kernel: Sequence[Over]) -> Conjugate | None:
    try:
        if any(V.value in e.names for over in laws for e in over.frame):
            return None
        if law not in ("dmulti", "ddirch", "dwish", "dmnorm"):
            return None
        if law == "dmulti":
            own = laws[0].body.args
            return None if laws[1:] else Conjugate("multinomial", {"n": own[-1], "p": own[1] / own[2]}, [])
        return (
            _dirichlet(gatherer, kernel)
            if law == "ddirch"
            else (_wishart if law == "dwish" else _normal)(gatherer, laws)
        )
    except Unwritable:
        return None


def _free(*parts: Expr) -> None:
    if any(V.value in e.names for e in parts):
        raise Unwritable


def _extent(gatherer: Gatherer) -> Expr:
    return next(index for index in gatherer.indices if index.op == "span")


def _dirichlet(gatherer: Gatherer, kernel: Sequence[Over]) -> Conjugate:
    """Each factor is a product of powers of its elements. Those of element j are added up."""
    own = counter("j")
    each = Over(ONE, ((own, span(*_extent(gatherer).args)),))

    def exponents(over: Over) -> list[Expr]:
        found = []
        for base, exponent in map(base_and_exponent, factors_of(over.body)):
            if base.op == "over" and base.value == "prod" and exponent == ONE:
                found += exponents(Over.of(base).within(over))
            elif base.op == "element" and base.args[0] == V:
                _free(exponent, base.args[1])
                chosen = over.holding(exponent).where(call("==", base.args[1], own))
                found += [part.summed() for part in gatherer.restricted(chosen, each.loops)]
            else:
                raise Unwritable
        return found

    total = add(*(e for over in kernel for e in exponents(over)), ONE)
    form = each.holding(element(V, [own]) ** (grouped(total, loose=True) - 1)).fold("prod")
    arguments = {"concentration": each.holding(total).fold("list")}
    return Conjugate("dirichlet", arguments, [("Gather the exponents of each element.", form)])


def _wishart(gatherer: Gatherer, laws: Sequence[Over]) -> Conjugate:
    """A normal with precision W brings det(W)^½ exp(-tr(d dᵀ W)/2), where d is its distance from its mean."""
    scales, freedoms, v = list[Expr](), list[Expr](), gatherer.vector
    for over in laws:
        law, (x, *args) = over.body.value, over.body.args
        if (law, x) == ("dwish", v):
            scale, freedom = args
        elif law == "dmnorm" and args[1] == v:
            scale, freedom = matmul(x - args[0], transposed(x - args[0])), ONE
        else:
            raise Unwritable
        _free(scale, freedom)
        scales.insert(0 if x == v else len(scales), over.holding(scale).summed())
        freedoms.append(over.holding(freedom).summed())
    scale, freedom = add(*scales), add(*freedoms)
    k, p = (grouped(e, loose=True) for e in (freedom, length(_extent(gatherer))))
    form = function("det", V) ** ((k - p - 1) / 2) * half_exp(function("trace", matmul(scale, V)))
    note = "Write each quadratic form as a trace. Then gather the traces, and the powers of the determinant."
    return Conjugate("wishart", {"inverse scale": scale, "df": freedom}, [(note, form)])


def _normal(gatherer: Gatherer, laws: Sequence[Over]) -> Conjugate:
    """Each factor is exp(-(r - A v)ᵀ P (r - A v)/2), and adds AᵀPA to the precision Q and AᵀPr to h."""
    precisions, pulls, v = [], [], gatherer.vector
    if len(laws) == 1 and laws[0].body.args[0] == v:
        _, mean, precision = laws[0].body.args
        _free(mean, precision)
        return Conjugate("multivariate normal", {"mean": mean, "precision": precision}, [])
    for over in laws:
        law, (x, *args) = over.body.value, over.body.args
        if law not in ("dnorm", "dmnorm") or args[2:] not in ([], [-INFINITY, INFINITY]):
            raise Unwritable
        gap, weight = (x - args[0] if V.value in args[0].names else args[0] - x), args[1]
        if law == "dnorm":
            a, r = _linear(gap, _extent(gatherer))
            precision, pull = weight * matmul(a, transposed(a)), weight * r * a
        else:
            own = add(*(term for term in terms_of(gap) if V.value in term.names))
            r, times = gap - own, (-own).args[:-1] if (-own).op == "matmul" else ()
            if -own != (matmul(*times, v) if times else v):
                raise Unwritable
            left = [*map(transposed, times), weight]
            precision, pull = matmul(*left, *times) if times else weight, matmul(*left, r) if r != ZERO else ZERO
            if not times and not weight.names & over.counters and r.op != "add" and r.names & over.counters:
                pulls.append(matmul(weight, over.holding(r).summed()))
                pull = ZERO
        _free(precision, pull, r)
        precisions.append(over.holding(precision).summed())
        pulls.append(over.holding(pull).summed())
    spare = (name for name in ("Q", "h", "Q_n", "h_n", "Q_post", "h_post") if name not in gatherer.scribe.names)
    names = list(spare)
    q, h = (symbol(next(name for name in [*names, f"{letter}′"] if name[0] == letter)) for letter in "Qh")
    mean = matmul(function("inverse", q), h)
    steps = [
        (
            "Expand the quadratic forms, and gather the terms in {}.",
            matmul(transposed(V), q, V) - 2 * matmul(transposed(V), h),
        ),
        ("Complete the square. What that adds is constant.", matmul(transposed(V - mean), q, V - mean)),
    ]
    return Conjugate(
        "multivariate normal",
        {"mean": mean, "covariance": function("inverse", q)},
        [(note, half_exp(e)) for note, e in steps],
        ((q, add(*precisions)), (h, add(*pulls))),
    )


def _linear(e: Expr, extent: Expr) -> tuple[Expr, Expr]:
    """The vector a and the number r for which e is r - aᵀv."""
    sums = [node for node in walk(e) if node.op == "over" and V.value in node.names]
    names = {node: symbol(f"~{k}") for k, node in enumerate(sums)}
    singles = [node for node in walk(substitute(e, names)) if node.op == "element" and node.args[0] == V]
    names |= {node: symbol(f"~{k}") for k, node in enumerate(singles, len(sums))}
    e, vectors, listed = substitute(e, names), [], {}
    for node, name in names.items():
        e, slope = polynomial(e, name.value, 1) or (V, V)
        if any(other.startswith("~") for other in slope.names):
            raise Unwritable
        if node.op == "element":
            listed[node.args[1]] = -slope
            continue
        over = Over.of(node)
        own, whole = over.loops[0]
        row = over.body / element(V, [own])
        plain = all(own in part.args for part in walk(row) if part.op == "element" and own.value in part.names)
        if node.value != "sum" or over.loops[1:] or over.condition != ONE or not plain or whole.args[0] != ONE:
            raise Unwritable
        vectors.append(-slope * substitute(row, {own: span(*whole.args, whole=True)}))
    if listed:
        size = length(extent)
        places = [number(k) for k in range(1, int(size.value) + 1)] if size.op == "num" else []
        if len(places) > _MOST_LISTED or not listed.keys() <= set(places):
            raise Unwritable
        vectors.append(function("c", *(listed.get(k, ZERO) for k in places)))
    return add(*vectors), e
