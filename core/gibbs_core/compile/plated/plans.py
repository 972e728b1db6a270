"""Sweeps for a graphical model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile import rules
from gibbs_core.compile.plated.each import Each, Whole
from gibbs_core.compile.plated.together import Stretching, Together
from gibbs_core.compile.program import Plan, Update
from gibbs_core.compile.single import Rule
from gibbs_core.derive.conditional import Conditional
from gibbs_core.derive.plated import choices
from gibbs_core.derive.plated.blocks import block_of
from gibbs_core.derive.plated.nodes import Nodes
from gibbs_core.derive.plated.vectors import is_whole
from gibbs_core.model.graph import Graph
from gibbs_core.model.order import runs
from gibbs_core.model.plates import Vector
from gibbs_core.target.graph import GraphTarget


def plated_scan(target: GraphTarget, rule_for: Callable[[Conditional], Rule], textbook: bool) -> Plan:
    """Node by node, parents first. In the textbook sampler a multivariate normal is one node."""
    graph = target.model.graph
    return Plan(
        tuple(_node_updates(graph, target.nodes, rule_for, np.zeros(graph.cells.size, bool) if textbook else None))
    )


def plated_blocks(target: GraphTarget) -> Plan:
    graph, (forward, derived) = target.model.graph, target.with_forward
    derived = [choices.quickened(nodes) for nodes in derived]
    informed = [nodes for nodes in derived if not nodes.forward]
    updates: list[Update] = []
    alone = informed
    for group, block in choices.normal_blocks(graph, informed, forward):
        updates.append(Together(replace(block, exact=True)))
        alone = [nodes for nodes in alone if nodes not in group]
    relief: dict[Nodes, tuple[Update, Array]] = {}
    if found := choices.newton_block(graph, alone, forward):
        group, block = found
        updates.append(Together(block))
        parts = np.split(block.profile.part, np.cumsum([len(nodes.addresses) for nodes in group]))
        relief = {nodes: (updates[-1], part) for nodes, part in zip(group, parts, strict=False)}
    for update in _node_updates(graph, alone, lambda _: rules.draw, None):
        updates.append(replace(update, relief=relief.get(update.nodes)) if isinstance(update, Each) else update)
    updates += [Together(replace(block, exact=True)) for block in choices.shifts(graph, informed, forward)]
    updates += [Stretching(stretch, forward) for stretch in choices.stretches(graph, derived)]
    order = [(i, 0, update.count) for i, update in enumerate(updates)]

    # Forward nodes come last, each after its parents, wherever in their plates those are.
    simulated = _node_updates(graph, [nodes for nodes in derived if nodes.forward], lambda _: rules.draw, forward)
    steps = [
        (graph.level[graph.node_of[_firsts(u)]], np.full(u.count, i), np.arange(u.count))
        for i, u in enumerate(simulated, len(updates))
    ]
    if steps:
        table = np.hstack(steps)
        _, numbers, instances = table[:, np.lexsort(table[::-1])]
        order += [
            (numbers[run][0], instances[run][0], instances[run][-1] + 1)
            for run in runs(numbers, instances - np.arange(len(numbers)))
        ]
    return Plan((*updates, *simulated), order=np.array(order))


def _node_updates(
    graph: Graph, derived: Sequence[Nodes], rule_for: Callable[[Conditional], Rule], forward: Array | None
) -> list[Update]:
    """With `forward` given, the elements of a multivariate normal go together where they are jointly normal."""
    updates: list[Update] = []
    done: set[Nodes] = set()
    for nodes in derived:
        if is_whole(nodes):
            ends = [run.stop for run in runs(graph.node_of[nodes.addresses])]
            updates.append(Whole(nodes, np.array([0, *ends])))
        elif nodes not in done:
            group = [other for other in derived if other.owner is nodes.owner]
            joint = (
                forward is not None
                and isinstance(nodes.owner, Vector)
                and all(n.conditional.is_plain_normal for n in group)
            )
            block = block_of(graph, choices.addresses_of(group), forward) if joint and forward is not None else None
            if block and block.quadratic:
                updates.append(Together(replace(block, exact=True)))
                done |= set(group)
            else:
                updates.append(Each(nodes, rule_for(nodes.conditional)))
    return updates


def _firsts(update: Update) -> Array:
    """One address from each instance."""
    instances, addresses = update.moves()
    return addresses[np.unique(instances, return_index=True)[1]]
