"""Derivations and conditionals, ready to print or to typeset."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.as_typed import typed_latex, typed_text
from gibbs_core.derive.blocks import gaussian_block
from gibbs_core.derive.board.derivation import Derivation, forms, marginal
from gibbs_core.derive.board.fields import INTRINSIC, PROPER, WEIGHT
from gibbs_core.derive.board.lines import Board, Line, table_line
from gibbs_core.derive.formulas import listed_latex
from gibbs_core.derive.local import Local
from gibbs_core.derive.product import table_latex, table_text
from gibbs_core.derive.vectors import WHOLE_FAMILIES
from gibbs_core.errors import listing
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import Vector
from gibbs_core.model.statements import Statement
from gibbs_core.target.alone.target import TypedTarget, lacks_joint
from gibbs_core.target.target import Target

_MOST_TABLES = 12


@dataclass(frozen=True)
class Page:
    """The derivation for the elements of an array that share a form. `which` they are is empty if they are all.

    `family` is the one that the sampler draws from. The last of the `working` is the result.
    """

    node: str
    which: str
    addresses: Array
    given: tuple[str, ...]
    family: str | None
    formula: str
    joint: Line
    working: tuple[Line, ...]
    remark: str = ""
    definitions: tuple[Line, ...] = ()
    marginal: tuple[Line, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.node}, for {self.which}" if self.which else self.node

    @property
    def lines(self) -> list[Line]:
        return [self.joint, *self.working, *self.definitions, *self.marginal]

    @property
    def is_solved(self) -> bool:
        return bool(self.formula)

    def partly(self, count: int) -> Page:
        """With only so many lines of its working, and nothing that would give the rest away."""
        joint = self.joint if count else replace(self.joint, note="Start from the joint.", faint=())
        return Page(
            self.node, self.which, self.addresses, (), None, "", joint, self.working[:count], "", self.definitions
        )


def pages_of(target: Target, addresses: Array) -> list[Page]:
    """For unknowns of one array. The commonest form comes first."""
    graph = target.model.graph
    if graph.tables:
        return [_of_network(target, addresses)]
    if target.model.is_table:
        return [_of_table(target, addresses)]
    if isinstance(target, TypedTarget):
        parts = [own for nodes in target.nodes if (own := np.intersect1d(nodes.addresses, addresses)).size]
        return [_as_typed(target, own, alone=len(parts) == 1) for own in sorted(parts, key=len, reverse=True)]
    found = sorted(forms(graph, addresses), key=lambda form: -len(form[1]))
    return [_page(target, derivation, own, alone=len(found) == 1) for derivation, own in found]


def _of_network(target: Target, addresses: Array) -> Page:
    graph, local = target.model.graph, target.local(int(addresses[0]))
    assert local is not None
    line, used = table_line(local), local.factors.tolist()
    shown = list(graph.tables) if len(graph.tables) <= _MOST_TABLES else used[:_MOST_TABLES]
    dots = len(shown) < len(graph.tables)
    joint = Line(
        "Start from the joint, which has a table for each node.",
        " ".join(table_text(graph, at) for at in shown) + (" …" if dots else ""),
        f"p({listed_latex([variable.name for variable in target.model.labelled])})",
        "=",
        (*(table_latex(graph, at) for at in shown), *([r"\cdots"] if dots else [])),
        (*(at not in used for at in shown), *([True] if dots else [])),
    )
    formula = f"Categorical({' '.join(table_text(graph, at) for at in used)}, rescaled)"
    return Page(local.name, "", addresses, tuple(local.blanket_labels), "categorical", formula, joint, (line,))


def _of_table(target: Target, addresses: Array) -> Page:
    local = target.local(int(addresses[0]))
    assert local is not None
    line, others = table_line(local), [name for name in local.graph.cells.arrays if name != local.name]
    joint = replace(line, note="Start from the joint.", text="the table", relation="=", pieces=(r"\text{the table}",))
    formula = f"Categorical(the table's cells at the current {listing(others)}, rescaled)"
    joint = replace(joint, left=line.pieces[0].removeprefix(r"\frac{").partition(")}{")[0] + ")")
    return Page(local.name, "", addresses, tuple(others), "categorical", formula, joint, (line,))


def _as_typed(target: TypedTarget, addresses: Array, alone: bool) -> Page:
    """It is derived again from the joint, where that can be shown."""
    local, cells = target.local(int(addresses[0])), target.model.graph.cells
    assert local is not None
    others = tuple(dict.fromkeys(cells.array_at(at).name for at in local.blanket[:5000]))
    (left, *pieces), formula = typed_latex(local), typed_text(local)
    left, _, relation = left.rpartition(" ")
    name = wording.node if (wording := local.nodes.conditional.wording) else local.name
    line = Line("As typed.", f"{name} ~ {formula}", left, relation, tuple(pieces))
    which = "" if len(addresses) == 1 or alone else listing(cells.array_at(local.address).labels(addresses), 5)
    page = Page(name, which, addresses, others, family_of(target, local), formula, line, ())
    if not (target.has_joint and target.formula and name == local.name):
        return replace(page, remark="There is no joint to derive it from.") if lacks_joint(target) else page
    ((derivation, _),) = forms(target.model.graph, addresses)
    derived = _page(target, derivation, addresses, alone)
    joint = replace(derived.joint, note=derived.joint.note.replace("the joint", "the joint that they imply"))
    return replace(derived, which=which, given=others, formula=formula, joint=joint)


def _page(target: Target, derivation: Derivation, addresses: Array, alone: bool) -> Page:
    graph, local = target.model.graph, target.local(int(addresses[0]))
    if (graph.kind[graph.cells.array_at(int(addresses[0])).addresses] == DERIVED).any() and derivation.is_vector:
        local = None
    family = family_of(target, local)
    if local and local.nodes.conditional.match and not local.nodes.conditional.holds(target.values):
        derivation = replace(derivation, scalar=None)
    board, integrated = Board(derivation), marginal(graph, derivation)
    return Page(
        board.name,
        "" if alone else _which(graph, board, addresses),
        addresses,
        tuple(board.given),
        family,
        board.formula,
        board.joint,
        working := tuple(board.working()),
        " ".join(filter(None, [_remark(board, family, local), _about_fields(board), _about_predictions(board)])),
        tuple(board.definitions(working)),
        tuple(board.marginal(integrated)) if integrated else (),
    )


def family_of(target: Target, local: Local | None) -> str | None:
    if local is None:
        return None
    owner, graph = local.nodes.owner, target.model.graph
    if not isinstance(owner, Vector):
        return None if local.nodes.tied else local.nodes.conditional.family(target.values)
    own = [n for n in target.nodes if n.owner.statement.name == owner.statement.name and isinstance(n.owner, Vector)]
    normal = not owner.whole and gaussian_block(graph, own, np.zeros(graph.cells.size, bool))
    return "multivariate normal" if normal else WHOLE_FAMILIES.get(owner.law)


def _remark(board: Board, family: str | None, local: Local | None) -> str:
    name, named = board.name, board.derivation.is_named
    if local is None:
        return f"{name} is rebuilt from independent scalars, which are drawn in its place."
    if family and not named and _hidden(local.graph) & {written.statement for written in board.derivation.used}:
        return f"The sampler adds hidden gamma variables, and given those {name} is of the {family} family."
    if local.nodes.tied and not family:
        return f"Its total is fixed, so {name} is drawn a few elements at a time, by slice sampling along that total."
    if family == "categorical" and not named:
        if board.derivation.odds:
            return ""
        return f"{name} has finitely many values. Work this out at each, and rescale so that they add up to 1."
    if family:
        return "" if named else f"As a function of {name}, that is of the {family} family."
    if named:
        return f"The sampler does not make use of this, and draws {name} by slice sampling."
    return f"That matches no named family, so {name} is drawn by slice sampling, which needs only this formula."


def _hidden(graph: Graph) -> set[Statement]:
    """Those that are sampled as mixtures over hidden gammas."""
    gammas = {p.statement for p in graph.random if p.law == "dgamma" and not graph.drawn[p.targets[0]]}
    return gammas & {vector.statement for vector in graph.vectors}


def _about_fields(board: Board) -> str:
    used = (s.value.value for s in (written.statement for written in board.derivation.used))
    if not {*INTRINSIC, *PROPER} & {*used} - {"drw1"}:
        return ""
    return f"Here {WEIGHT}(i, j) is 0 unless the areas i and j are neighbours."


def _about_predictions(board: Board) -> str:
    if "needed(" in board.formula:
        return "A node is needed if it is observed, or if data depend on it. The others integrate out."
    return "The last nodes are predictions, which integrate out." if board.derivation.gatherer.has_shortened else ""


def _which(graph: Graph, board: Board, addresses: Array) -> str:
    """'t = 2..9', or 'y[i] == 1', or a list. It is empty for an element that goes by its own name."""
    gatherer, array = board.derivation.gatherer, graph.cells.array_at(int(addresses[0]))
    places = np.unravel_index(addresses - array.base, array.shape)
    axes = {board.text(i): k + 1 for i, k in zip(gatherer.indices, places, strict=True) if i.op == "sym"}
    if not axes:
        return ""
    for condition in (c for c, holds in gatherer.decided.items() if holds and c.op == "=="):
        rows = {
            i.value: k + 1.0
            for i, k in zip(gatherer.indices, np.indices(array.shape).reshape(len(places), -1), strict=True)
        }
        if (gatherer.data.value(condition, rows | {"": array.addresses}) != 0).sum() == len(addresses):
            return board.text(condition)
    if np.prod([np.ptp(k) + 1 for k in axes.values()]) == len(addresses):
        return ", ".join(
            f"{name} = {k.min()}..{k.max()}" if np.ptp(k) else f"{name} = {k[0]}" for name, k in axes.items()
        )
    return listing(array.labels(addresses), 5)
