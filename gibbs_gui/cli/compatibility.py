"""What `explain` says of conditionals alone."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping
from typing import Any

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import to_text
from gibbs_core.diagnose.orders import Orders, compare_orders, telling_pair
from gibbs_core.run.settings import Settings
from gibbs_core.summarise.moments import finite
from gibbs_core.target.alone.answer import Witness
from gibbs_core.target.alone.target import TypedTarget
from gibbs_gui.cli.output import table

_MOST_NAMED = 200


def compatibility_of(target: TypedTarget) -> dict[str, Any]:
    found, formula = target.compatibility, target.formula and to_text(target.formula)
    witness, lines = found.witness, [found.text]
    orders = compare_orders(target, telling_pair(target), Settings().seed) if witness else None
    if formula:
        lines.append(f"    {'p' if found.compatible else 'f'}({', '.join(target.model.names)}) ∝ {formula}")
    if witness and orders:
        lines += [*(f"    {line}" for line in witness.lines), "", "Where the draws settle, by the order of the sweep:"]
        lines += [textwrap.indent(f"{table(orders.rows, left=4)}\n{orders.note}", "    ")]
    return {
        "why": lines[0],
        "joint": formula if found.compatible else None,
        "witness": witness and _witness(target, witness),
        "orders": orders and _orders(orders),
        "text": "\n".join(lines),
    }


def _witness(target: TypedTarget, witness: Witness) -> dict[str, Any]:
    graph = target.model.graph
    nodes = sorted({*witness.nodes, *graph.unknowns[:_MOST_NAMED].tolist()})
    return {
        "states": [{graph.cells.label(at): float(state[at]) for at in nodes} for state in witness.states.T],
        "moves": [
            {"variable": graph.cells.label(move.address), "formula": move.formula, "log_ratio": move.ratio}
            for move in witness.moves
        ],
        "product": math.exp(witness.product) if witness.moves and witness.product < 700 else None,
    }


def _orders(orders: Orders) -> Mapping[str, Any]:
    def named(figures: Array | None) -> dict[str, float | None] | None:
        return None if figures is None else dict(zip(orders.statistics, map(finite, figures), strict=True))

    return {
        limit.title: {"found": named(limit.found), "mcse": named(limit.errors), "exact": named(limit.exact)}
        for limit in orders.limits
    }
