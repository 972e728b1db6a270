"""A network, or a table's variables, as cards that list their states."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.exact.answer import Exact
from gibbs_core.model.model import Model
from gibbs_core.summarise.layers import Layers, in_rows

HEAD, ROW, FOOT = 25.0, 21.0, 5.0  # the heights of a card's parts, in pixels at full size
_LETTER, _NUMBERS, _NARROWEST, _WIDEST = 6.6, 114.0, 156.0, 210.0
_TALL, _ASPECT, _WIDEST_FROM_AFAR = 750.0, 1.3, 240.0


@dataclass(frozen=True, eq=False)
class Card:
    """`parents` are cards' numbers. It has a `variable` if the run records it, and `exact` chances if known."""

    name: str
    states: tuple[str, ...]
    address: int | None
    variable: int | None
    observed: int | None
    exact: Array | None
    parents: tuple[int, ...] = ()
    table: Array | None = None


@dataclass(frozen=True, eq=False)
class Cards:
    model: Model
    cards: tuple[Card, ...]
    layers: Layers

    @classmethod
    def of(cls, model: Model, exact: Exact | None) -> Cards:
        graph, recorded = model.graph, {name: i for i, name in enumerate(model.names)}
        number, cards = {at: k for k, at in enumerate(graph.tables)}, []
        for v in model.labelled:
            array, variable = graph.cells.arrays.get(v.name), recorded.get(v.name)
            table = graph.tables.get(array.base) if array else None
            marginal = exact.marginal(variable) if exact and variable is not None else None
            cards.append(
                Card(
                    v.name,
                    v.labels,
                    array.base if array else None,
                    variable,
                    model.evidence.get(v.name),
                    np.diff(marginal.cumulative, prepend=0) if marginal else None,
                    tuple(number[at] for at in table.given) if table else (),
                    table.probabilities if table else None,
                )
            )
        wanted = (max(1.2 * _LETTER * len(c.name) + 20, _LETTER * max(map(len, c.states)) + _NUMBERS) for c in cards)
        edges = tuple((parent, k) for k, card in enumerate(cards) for parent in card.parents)
        heights = tuple(HEAD + ROW * len(card.states) + FOOT for card in cards)
        layers = in_rows(edges, width := min(max(*wanted, _NARROWEST), _WIDEST), heights)
        across, down = layers.size
        if down > _TALL and across < down:  # it will be seen from afar, where names need the room that is going spare
            layers = in_rows(edges, min(width * _ASPECT * down / across, _WIDEST_FROM_AFAR), heights)
        return cls(model, tuple(cards), layers)

    def families(self, moved: set[int], collapsed: bool) -> set[int]:
        """The cards whose tables count in a draw of these. A `collapsed` scheme leaves out those above no evidence."""
        if not self.model.graph.tables:
            return set(range(len(self.cards))) if moved else set()
        children = (k for k, card in enumerate(self.cards) if not moved.isdisjoint(card.parents))
        return moved | {k for k in children if not (collapsed and self.model.graph.forward[self.cards[k].address])}
