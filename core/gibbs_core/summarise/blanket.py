"""What one draw needs to know: the Markov blanket, and the factors that make the conditional."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.formulas import Derivation, derivation, given, listed_latex
from gibbs_core.derive.plated.local import Local
from gibbs_core.derive.plated.vectors import is_whole
from gibbs_core.errors import listing
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.graph import Graph
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.summarise.graph_step import WHOLE_FAMILIES, factor_names, node_latex, product_latex
from gibbs_core.target.graph import GraphTarget
from gibbs_core.target.target import Target

_MOST_IN_JOINT = 41


@dataclass(frozen=True)
class Blanket:
    """`centre` and `members` map each array to the label of its elements that take part.

    `entered` has the arrays whose incoming edges matter: the factors' own, and derived ones on the way to them.
    """

    title: str
    centre: Mapping[str, str]
    members: Mapping[str, str]
    entered: Mapping[str, str]
    used: int
    total: int
    derivation: Derivation

    @property
    def count(self) -> str:
        return f"{self.used:,} of {self.total:,} factor{'s' * (self.total != 1)}"


def unknowns_of(target: Target) -> tuple[tuple[str, ...], Array]:
    """The name and address of all that has a conditional, whether it is recorded or not."""
    if not isinstance(target, GraphTarget):
        return target.model.names, np.arange(len(target.model.names))
    graph = target.model.graph
    arrays = unknown_arrays(graph)
    names = tuple(label for name, own in arrays.items() for label in graph.cells.arrays[name].labels(own))
    return names, np.concatenate(list(arrays.values()))


def blanket_of(target: Target, addresses: Array) -> Blanket:
    """Of one node, or of several that are drawn together."""
    return _in_graph(target, addresses) if isinstance(target, GraphTarget) else _in_joint(target, addresses)


def _in_joint(target: Target, addresses: Array) -> Blanket:
    model, conditionals = target.model, [target.conditionals[i] for i in addresses]
    names = [c.name for c in conditionals]
    members = [name for c in conditionals for name in c.blanket if name not in names]
    used = {i for c in conditionals for i in c.factors}
    d = derivation(model, conditionals[0], target.values)
    if len(names) > 1:
        left = listed_latex(names) + r" \mid \text{rest}" * bool(members)
        pieces = tuple(text for i, (text, _) in enumerate(d.factors) if i in used or model.is_table)
        d = Derivation(listing(names), d.joint, d.factors, f"p({left})", pieces, (), "")
    centre, others = ({name: name for name in part} for part in (names, members))
    return Blanket(listing(names, 4), centre, others, centre, len(used), len(model.factors), d)


def _in_graph(target: GraphTarget, addresses: Array) -> Blanket:
    graph = target.model.graph
    passing = (graph.kind == DERIVED) & ~graph.drawn
    own = addresses[graph.drawn[addresses]] if graph.drawn[addresses].any() else addresses
    own = np.flatnonzero(np.isin(graph.node_of, graph.node_of[own])) if len(own) > 1 else own
    local = _local(target, int(own[0])) if len(own) == 1 else None
    if local:
        factors = local.factors
    else:
        heads = _heads(graph, own)
        below = _heads(graph, graph.written.reach(own, through=passing) & graph.drawn)
        factors = np.concatenate([heads, _without(below, heads)])
    above = graph.written_up.reach(factors, through=passing)
    members = local.blanket if local else _without(np.flatnonzero(above & graph.drawn), own)
    centre, others = _by_array(graph, own), _by_array(graph, members)
    entered = _by_array(graph, np.append(factors, np.flatnonzero(above & passing)))
    title = listing(centre.values(), 4)
    d = _derivation(graph, title, local, list(centre.values()), list(others.values()), factors)
    return Blanket(title, centre, others, entered, len(factors), graph.factor_count, d)


def _heads(graph: Graph, chosen: Array) -> Array:
    """The nodes that these are elements of. `np.unique` would hold the interpreter lock, and stall the window."""
    return np.flatnonzero(np.bincount(graph.node_of[chosen]))


def _without(addresses: Array, others: Array) -> Array:
    return addresses[~np.isin(addresses, others, kind="table")]


def _local(target: GraphTarget, address: int) -> Local | None:
    for nodes in target.nodes:
        for k in np.flatnonzero(nodes.addresses == address):
            return Local(target.model.graph, nodes, int(k))
    return None


def _by_array(graph: Graph, addresses: Array) -> dict[str, str]:
    found = {}
    for name, array in graph.cells.arrays.items():
        own = addresses[(addresses >= array.base) & (addresses < array.base + np.prod(array.shape))]
        if own.size:
            found[name] = graph.cells.label_many(own)
    return found


def _derivation(
    graph: Graph, title: str, local: Local | None, centre: list[str], members: list[str], factors: Array
) -> Derivation:
    every = _heads(graph, graph.drawn)
    kept = product_latex(factor_names(graph, factors, own_first=local is not None))
    dropped = product_latex(factor_names(graph, _without(every, factors), own_first=False))
    joint = (*((piece, True) for piece in kept), *((piece, False) for piece in dropped[:_MOST_IN_JOINT]))
    left = given(centre[0], members) if len(centre) == 1 else listed_latex(centre) + r" \mid \text{rest}"
    result: tuple[str, ...] = ()
    family = local.nodes.conditional.family({}) if local else None
    if local is None:
        remark = "These nodes are drawn together."
    elif is_whole(local.nodes):
        law = WHOLE_FAMILIES.get(local.nodes.owner.law, "multivariate")
        remark = f"{title} is one element of a {law.title()} node, which is drawn whole."
    elif local.nodes.conditional.match is not None:
        remark, result = f"As a function of {title}, that matches the {family} family.", tuple(node_latex(local, True))
    elif family:
        remark = f"{title} has finitely many values. Work this out at each, and rescale so that they add up to 1."
    else:
        remark = f"That matches no named family, so {title} is drawn by slice sampling, which needs only this formula."
    return Derivation(title, r"p(\text{all})", joint, f"p({left})", tuple(kept), result, remark)
