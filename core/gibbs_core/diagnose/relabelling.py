"""Undoing label switching, where the model treats its topics alike (Stephens 2000; Marin, Mengersen and Robert 2005).

Each draw's topics are renumbered to match a pivot best. Any renumbering has the same density, so it is still a draw.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.allocation import Counts, counts_of, vocabulary
from gibbs_core.diagnose.evidence import LEAST_ESS, spaced, too_brief
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.diagnose.quantities import Quantity
from gibbs_core.errors import Progress, listing
from gibbs_core.model.cells import CONSTANT
from gibbs_core.model.graph import Graph
from gibbs_core.model.model import Model
from gibbs_core.run.memory import fits_in_memory

_MOST_MATCHED = 4_000_000  # numbers that all the draws are matched by
_FEWEST_MATCHED = 30  # rows and labels
_BATCH = 1_000_000
_MOST_NAMED, _TOP_WORDS = 8, 4


@dataclass(frozen=True)
class Relabelled:
    """`stale` marks the cells that may still depend on the numbers as drawn, as a recorded derived node does."""

    kept: Array
    remark: str
    stale: Array

    def serves(self, model: Model, q: Quantity) -> bool:
        """An estimate that mixed two numberings would be of neither."""
        if q.variable is not None:
            return True
        names = q.f.names - model.graph.parameter_names if q.f and not q.worked else ()
        reads = q.worked[0].reads if q.worked else model.recorded[[model.index(name) for name in names]]
        return not self.stale[reads].any()


def relabelled(model: Model, kept: Array, progress: Progress) -> Relabelled | None:
    """None if the numbers mean something, or never switch, or switch so often that the draws are right as they are."""
    graph = model.graph
    if too_brief(kept) or not (counts := counts_of(graph)) or not (symmetry := _symmetry(graph, counts)):
        return None
    variable = np.full(graph.cells.size, -1)
    variable[model.recorded] = np.arange(len(model.recorded))
    rows, labels = (variable[at] for at in symmetry)
    rows, labels = rows[(rows >= 0).any(axis=1)], labels[labels >= 0]
    if (rows < 0).any() or not fits_in_memory(*kept.shape):
        return None
    # Matching by a few numbers would only sort them, and make an even split look certain.
    found = counts.allocation
    arrays = (graph.cells.array_at(int(at[0])) for at in (found.labels.first, found.words.first, found.labels.targets))
    if rows.size + labels.size < _FEWEST_MATCHED and not any((variable[a.addresses] >= 0).all() for a in arrays):
        return None
    order = _orders(kept, rows, labels, progress)
    if not np.ptp(order, axis=(1, 2)).any() or _switches_freely(order):
        return None
    matched, number = kept.copy(), np.argsort(order, axis=0) + 1.0
    for part in _batches(rows, order.size):
        progress(None)
        matched[part] = np.take_along_axis(kept[part], order[None], 1)
    for part in _batches(labels, order[0].size):
        progress(None)
        matched[part] = np.take_along_axis(number, np.nan_to_num(kept[part], nan=1).astype(np.intp) - 1, 0)
    moved = np.zeros(len(kept), bool)
    moved[rows], moved[labels] = True, True
    names = listing(name for name, own in model.arrays_recorded.items() if moved[own].any())
    remark = (
        f"Label switching was undone: the figures for {names} are of draws renumbered to match the first chain. "
        "Plots, exports and derived nodes have the numbers as drawn."
    )
    below = graph.written.reach(np.append(*symmetry))[model.recorded]
    stale = graph.feeds.reach(model.recorded[below & ~moved])
    return Relabelled(matched, " ".join([remark, *_top_words(model, counts, variable, matched)]), stale)


def _batches(items: Array, numbers_each: int) -> list[Array]:
    return np.array_split(items, 1 + len(items) * numbers_each // _BATCH)


def _symmetry(graph: Graph, counts: Counts) -> tuple[Array, Array] | None:
    """The addresses that change places, shaped (row, topic), and those of the labels. Predictions are among them."""
    found, cells = counts.allocation, graph.cells
    rows = []
    for choices in (found.words,) if counts.fixed.size else (found.labels, found.words):
        array = cells.array_at(int(choices.first[0]))
        strides = [math.prod(array.shape[axis + 1 :]) for axis in range(len(array.shape))]
        axes = [k for k, n in enumerate(array.shape) if n == found.topics and (choices.stride == strides[k]).all()]
        if not axes or not np.isin(choices.first, array.addresses).all():
            return None
        rows.append(np.moveaxis(array.addresses.reshape(array.shape), axes[0], -1).reshape(-1, found.topics))
    array, swapped = cells.array_at(int(found.labels.targets[0])), np.vstack(rows)
    further = found.predicted.targets[np.isin(found.predicted.first, swapped[:, 0])]
    labels = np.union1d(array.addresses[graph.drawn[array.addresses]], further)
    informed = graph.node_of[graph.written.reach(np.append(swapped, labels)) & graph.observed]
    if not (np.isin(informed, found.words.targets).all() and np.isin(found.labels.targets, labels).all()):
        return None
    # Priors are alike if they are equal whatever values their own parameters have.
    anything = np.random.default_rng(0).uniform(1, 2, cells.size)
    table = counts.prior(np.where(graph.kind == CONSTANT, cells.value[: cells.size], anything))
    prior = np.zeros(cells.size)
    prior[counts.cells] = table[counts.places]
    each = np.vstack([prior[swapped], table[: len(counts.fixed)].reshape(-1, found.topics)])
    return None if np.ptp(each, axis=1).any() else (swapped, labels)


def _orders(kept: Array, rows: Array, labels: Array, progress: Progress) -> Array:
    """Shaped (topic, chain, draw): the number, from 0, under which each draw has each of the pivot's topics.

    The pivot is the first chain's last draw, and then the mean of the draws as they were matched to that.
    """
    topics, most = rows.shape[1], max(_MOST_MATCHED // (kept[0].size * rows.shape[1]), _FEWEST_MATCHED)
    if len(rows) > most:  # those that tell the topics apart best
        rows = rows[np.argsort(-np.ptp(kept[rows, 0, -1], axis=1), kind="stable")[:most]]
    marks = kept[spaced(labels, most - len(rows))][:, None] == np.arange(1, topics + 1)[:, None, None]
    features = np.concatenate([np.sqrt(np.nan_to_num(kept[rows])), marks], dtype=np.float32)
    order = _best_orders(np.tensordot(features[:, :, 0, -1], features, (0, 0)))
    progress(None)
    pivot = np.take_along_axis(features, order[None], 1).mean(axis=(2, 3))
    return _best_orders(np.tensordot(pivot, features, (0, 0)))


def _best_orders(scores: Array) -> Array:
    """`scores` is shaped (pivot's topic, draw's topic, chain, draw)."""
    order = np.asarray(scores.argmax(axis=1))
    for chain, draw in np.argwhere((np.diff(np.sort(order, axis=0), axis=0) == 0).any(axis=0)).tolist():
        from scipy.optimize import linear_sum_assignment

        order[:, chain, draw] = linear_sum_assignment(scores[:, :, chain, draw], maximize=True)[1]
    return order


def _switches_freely(order: Array) -> bool:
    """Whether each topic is seen under each number about equally often, in every chain."""
    shares = (order[:, None] == np.arange(len(order))[:, None, None]).mean(axis=3) * len(order)
    return bool(np.abs(shares - 1).max() < 0.5 and (figures_of(order[0].astype(float)).ess or 0) >= LEAST_ESS)


def _top_words(model: Model, counts: Counts, variable: Array, matched: Array) -> Iterator[str]:
    """Where the words have names, and their chances are recorded."""
    words, topics = counts.allocation.words, counts.allocation.topics
    levels, chances = vocabulary(model.graph, model.categories, words), variable[words.chances(topics)]
    codes = words.codes[np.unique(words.first, return_index=True)[1]]
    if levels.labels and topics <= _MOST_NAMED and (chances >= 0).all() and len(np.unique(codes)) == len(codes):
        for topic, own in enumerate(chances.T, 1):
            best = np.argsort([-matched[i].mean() for i in own.tolist()], kind="stable")[:_TOP_WORDS]
            yield f"Label {topic} favours {listing(map(levels.short, codes[best].tolist()))}."
