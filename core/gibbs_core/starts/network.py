"""A possible state of a Bayesian network. Tables with zeros in them leave too few for a search to come upon."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.buckets import MOST_PRODUCTS, Impossible, eliminate, evidence_of, factors_above, posterior_of
from gibbs_core.errors import InputError
from gibbs_core.model.graph import Graph
from gibbs_core.model.structure import Chances

_PARTICLES = 1000
_MOST_BLAMED = 60


def possible_state(graph: Graph, inits: Array, rng: np.random.Generator, chain: int) -> Array | None:
    """Later chains favour unlikely states more. None if the network is too wide to eliminate, and luck fails."""
    given = {at: int(inits[at]) for at in graph.unknowns.tolist() if not np.isnan(inits[at])}
    known = evidence_of(graph) | given
    try:
        buckets = eliminate(factors_above(graph.tables, known)) if given else posterior_of(graph)
    except Impossible:
        raise _blamed(graph, known, f"start of chain {chain + 1}" if given else "evidence") from None
    first = buckets.chances if buckets else []
    done = {own.node for own in first} | (known.keys() if buckets else set())
    rest = [graph.tables[at] for at in sorted(graph.tables.keys() - done, key=graph.level.__getitem__)]
    states = np.zeros((graph.cells.size, 1 if buckets else _PARTICLES), int)
    states[list(known)] = np.array(list(known.values()), int)[:, None]
    for own in (*first, *rest):
        weights = _rows(own, states) ** (0.5 if chain else 1)
        if own.node not in known:
            totals = weights.cumsum(axis=1)
            states[own.node] = (totals > totals[:, -1:] * rng.random((len(totals), 1))).argmax(axis=1)
        elif (fits := weights[:, known[own.node]]).any():
            states = states[:, rng.choice(_PARTICLES, _PARTICLES, p=fits / fits.sum())]
        else:
            return None
    state = graph.blank_state({})
    state[graph.unknowns] = states[graph.unknowns, 0]
    return state


def _rows(own: Chances, states: Array) -> Array:
    return np.broadcast_to(
        own.probabilities[tuple(states[list(own.given)])], (states.shape[1], own.probabilities.shape[-1])
    )


def _blamed(graph: Graph, known: Mapping[int, int], what: str) -> InputError:
    """It names only those states without any one of which the rest could happen."""
    for at in list(known) if len(known) <= _MOST_BLAMED else ():
        fewer = {other: state for other, state in known.items() if other != at}
        try:
            eliminate(factors_above(graph.tables, fewer), most=MOST_PRODUCTS / _MOST_BLAMED)
        except Impossible:
            known = fewer
    *others, last = sorted(known, key=graph.level.__getitem__)
    state = np.zeros(graph.cells.size)
    state[list(known)] = list(known.values())
    given = f" given {graph.describe(state, np.array(others))}" if others else ""
    cause = f"The {what} is impossible: {graph.describe(state, np.array([last]))} has probability 0{given}."
    return InputError(cause, graph.tables[last].variable.place)
