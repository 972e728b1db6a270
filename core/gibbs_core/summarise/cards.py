"""A network, or a table's variables, as cards that list their states."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.exact.answer import Exact
from gibbs_core.model.model import Model
from gibbs_core.summarise.layers import Layers, in_rows

HEAD, ROW, FOOT = 25.0, 21.0, 5.0  # the heights of a card's parts, in pixels at full size
_LETTER, _NUMBERS, _NARROWEST, _WIDEST = 6.6, 104.0, 150.0, 200.0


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
        return cls(model, tuple(cards), in_rows(edges, min(max(*wanted, _NARROWEST), _WIDEST), heights))

    def families(self, moved: set[int]) -> set[int]:
        """The cards whose tables mention any of these."""
        return moved | {k for k, card in enumerate(self.cards) if not moved.isdisjoint(card.parents)}

    def blanket(self, moved: set[int]) -> set[int]:
        families = self.families(moved) if self.model.graph.tables else set(range(len(self.cards)))
        return families.union(*(self.cards[k].parents for k in families)) - moved
