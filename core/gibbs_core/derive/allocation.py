"""Observed categories whose chances a latent label picks, as a word's are picked by its topic.

The names are those of a topic model, whatever the categories are.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.collect import collect
from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, Expr, add, call, symbol, walk
from gibbs_core.model.categories import Categories, Levels
from gibbs_core.model.cells import CONSTANT, UNKNOWN, ragged, starts_of
from gibbs_core.model.graph import Graph, once_a_graph
from gibbs_core.model.plates import Columns, Plate

NO_LABEL = -1
_MOST_TRIALS = 10  # of a multinomial, to each cell. More are far quicker as counts than one by one


@dataclass(frozen=True, eq=False)
class Choices:
    """`dcat` nodes, and each trial of a `dmulti`. `codes` are their values, where those are known.

    The chance of each one's value is at the address `first + stride × (label − 1)`.
    """

    targets: Array
    codes: Array
    labels: Array
    first: Array
    stride: Array

    def take(self, rows: Array) -> Choices:
        return Choices(self.targets[rows], self.codes[rows], self.labels[rows], self.first[rows], self.stride[rows])

    def chances(self, topics: int) -> Array:
        """The addresses for every topic, shaped (distinct choice, topic), in the order of `first`."""
        rows = np.unique(self.first, return_index=True)[1]
        return np.asarray(self.first[rows, None] + self.stride[rows, None] * np.arange(topics))


@dataclass(frozen=True, eq=False)
class Allocation:
    """The `words` are in the order of their `labels`. Those whose topic is given are among the `known`.

    `predicted` are the further labels that no data depend on. All these choices come from the `plates`.
    """

    topics: int
    labels: Choices
    words: Choices
    known: Choices
    predicted: Choices
    plates: frozenset[Plate]

    @cached_property
    def owner(self) -> Array:
        """The number of each word's label."""
        return np.searchsorted(self.labels.targets, self.words.labels)

    @cached_property
    def starts(self) -> Array:
        """Where each label's words begin."""
        return starts_of(self.owner, len(self.labels.targets))

    @property
    def one_word_each(self) -> bool:
        return len(self.words.targets) == len(self.labels.targets)


@dataclass(frozen=True, eq=False)
class Counts:
    """A table with a row for each document's shares, each word's chances and each total, and a column for each topic.

    Places in it are flat. `documents` has where each label's row begins, and `words` and `totals` each word's.
    `places` has the place of each of the Dirichlets' `cells`, and `sums` that of its node's total. Shares that are
    constants have their addresses in `fixed`. `priors` has the plates that hold the Dirichlets' parameters.
    """

    allocation: Allocation
    size: int
    documents: Array
    words: Array
    totals: Array
    cells: Array
    places: Array
    sums: Array
    fixed: Array
    priors: tuple[tuple[Plate, Expr, Array], ...]  # each with the parameter, and its rows' positions among the cells

    @cached_property
    def given(self) -> Array:
        """What the words and labels that are known add to the table."""
        at = np.searchsorted(self.cells, self.allocation.known.first)
        return np.bincount(np.append(self.places[at], self.sums[at]), minlength=self.size).astype(float)

    def prior(self, state: Array) -> Array:
        table = np.zeros(self.size)
        table[: len(self.fixed)] = state[self.fixed]
        for plate, parameter, at in self.priors:
            table[self.places[at]] = values = plate.columns.evaluate([parameter], state)[0]
            table += np.bincount(self.sums[at], values, self.size)
        return table

    def of(self, state: Array, without: int = NO_LABEL) -> Array:
        """The counts at a state, with one label and its words left out if its number is given."""
        own, z = self.allocation.owner, state[self.allocation.labels.targets].astype(np.intp) - 1
        shares = (self.documents + z)[(np.arange(len(z)) != without) & (not self.fixed.size)]
        words = (np.array([self.words, self.totals]) + z[own])[:, own != without]
        return self.given + np.bincount(np.append(shares, words), minlength=self.size)

    def log_joint(self, state: Array, prior: Array) -> float:
        """log p(words, labels), with the Dirichlets integrated out. Renumbering the topics does not change it."""
        from scipy.special import gammaln

        counts = self.of(state)
        a, n = prior[self.places], counts[self.places]
        used, sums = n > 0, np.unique(self.sums[n > 0])
        total = np.bincount(self.sums, n, self.size)[sums]
        found = (gammaln((a + n)[used]) - gammaln(a[used])).sum()
        found -= (gammaln(prior[sums] + total) - gammaln(prior[sums])).sum()
        if self.fixed.size:
            found += np.log(prior[self.documents + state[self.allocation.labels.targets].astype(np.intp) - 1]).sum()
        return float(found)


@once_a_graph
def allocation_in(graph: Graph) -> Allocation | None:
    plates = {plate: rows for plate in graph.random if (rows := _choices(graph, plate)) is not None}
    if not plates:
        return None
    every = Choices(*np.hstack(list(plates.values())))
    predicted = every.take(graph.forward[every.targets] & (every.labels == every.targets))
    every = every.take(np.flatnonzero(~graph.forward[every.targets]))
    every = every.take(np.argsort(every.labels, kind="stable"))
    seen, labelled = graph.kind[every.targets] == CONSTANT, every.labels != NO_LABEL
    words, labels = every.take(seen & labelled), every.take(~seen)
    if not words.targets.size or not np.array_equal(np.unique(words.labels), labels.targets):
        return None
    topics = graph.ranges.high[labels.targets]
    if np.ptp(topics) or topics[0] < 2 or (labels.labels != labels.targets).any():
        return None
    return Allocation(int(topics[0]), labels, words, every.take(seen & ~labelled), predicted, frozenset(plates))


def _choices(graph: Graph, plate: Plate) -> Array | None:
    """The fields of `Choices`."""
    if plate.law == "dcat" and not any(plate.statement.limits):
        codes, chances = np.nan_to_num(graph.cells.value[plate.targets]), _chances(graph, plate.columns, plate.exprs[1])
        return None if chances is None else np.vstack([plate.targets, codes.astype(np.int64), chances])
    if plate.law != "term" or plate.statement.value.value != "dmulti":
        return None
    powers = [node for node in walk(plate.exprs[0]) if node.op == "pow" and node.args[0].op == "pick"]
    if len(powers) != 1 or not (count := powers[0].args[1]).names <= plate.columns.data.keys():
        return None
    times, chances = plate.columns.evaluate([count], np.zeros(0))[0], _chances(graph, plate.columns, powers[0].args[0])
    if chances is None or times.min() < 0 or not times.mean() <= _MOST_TRIALS:
        return None
    codes = 1 + ragged(np.diff(np.flatnonzero(np.diff(plate.targets, prepend=-1, append=-1))))[1]
    return np.vstack([plate.targets, codes, chances]).repeat(times.astype(np.intp), axis=1)


def _chances(graph: Graph, columns: Columns, chance: Expr) -> Array | None:
    """Each row's label, first address and stride, if none depends on more than one unknown index."""
    labels, stride = np.full(columns.size, NO_LABEL), np.zeros(columns.size, np.int64)
    if chance.op == "sym" and chance.value in columns.slots:
        return np.array([labels, columns.slots[chance.value], stride])
    if chance.op != "pick" or not chance.args[1].names <= columns.data.keys():
        return None
    first = columns.evaluate([chance.args[1]], np.zeros(0))[0].astype(np.int64)
    for index, (step, size) in zip(chance.args[2:], chance.value[1], strict=True):
        if index.op != "sym" or index.value not in columns.slots:
            return None
        at = columns.slots[index.value]
        unknown, given = graph.kind[at] == UNKNOWN, graph.kind[at] == CONSTANT
        if not (unknown | given).all() or (unknown & ((labels != NO_LABEL) | (graph.ranges.high[at] > size))).any():
            return None
        labels[unknown], stride[unknown] = at[unknown], step
        first[given] += step * (graph.cells.value[at[given]].astype(np.int64) - 1)
    return np.array([labels, first, stride])


@once_a_graph
def counts_of(graph: Graph) -> Counts | None:
    """Where each word is drawn from a whole Dirichlet node, and each label from another or from constants."""
    if not (found := allocation_in(graph)):
        return None
    topics, labels, words = found.topics, found.labels, found.words
    dirichlet = np.zeros(graph.cells.size, bool)
    for vector in (vector for vector in graph.vectors if vector.law == "ddirch"):
        dirichlet[vector.elements] = graph.kind[vector.elements] == UNKNOWN
    shares, chances = labels.chances(topics), words.chances(topics)
    fixed = bool((graph.kind[shares] == CONSTANT).all())
    tabled = chances.ravel() if fixed else np.append(shares, chances)
    drawn = (plate for plate in found.plates if not fixed or np.isin(plate.targets, words.targets).any())
    if not dirichlet[np.append(tabled, found.known.first)].all() or not all(_adds_to_one(graph, p) for p in drawn):
        return None
    heads, total_of = np.unique(graph.node_of[chances], axis=0, return_inverse=True)
    nodes = np.append(heads, shares[:0] if fixed else graph.node_of[shares[:, 0]])
    if any(len(np.unique(each)) < each.size for each in (tabled, nodes)):
        return None
    cells = np.flatnonzero(dirichlet & np.isin(graph.node_of, np.append(nodes, graph.node_of[found.known.first])))
    # What no label reads still needs a place: a word that never occurs, and the total of a document's shares.
    rest, others = np.setdiff1d(cells, tabled), np.setdiff1d(graph.node_of[cells], heads)
    place, total = np.zeros((2, graph.cells.size), np.int64)
    listed, summed = np.concatenate([shares.ravel(), chances.ravel(), rest]), np.append(heads, others)
    place[listed], total[summed] = np.arange(len(listed)), len(listed) + np.arange(len(summed))
    if (priors := _priors(graph, cells)) is None:
        return None
    return Counts(
        found,
        len(listed) + len(summed),
        topics * np.searchsorted(shares[:, 0], labels.first),
        place[words.first],
        len(listed) + topics * total_of.ravel()[np.searchsorted(chances[:, 0], words.first)],
        cells,
        place[cells],
        total[graph.node_of[cells]],
        shares.ravel() if fixed else cells[:0],
        priors,
    )


def _adds_to_one(graph: Graph, plate: Plate) -> bool:
    """Whether its chances are a whole Dirichlet node. Otherwise they are divided by their total."""
    if plate.law == "dcat":
        return plate.exprs[2] == ONE
    others = (other for other in graph.random if other.statement is plate.statement and other is not plate)
    return all((graph.kind[at] == CONSTANT).all() for p in others for _, at in p.columns.leaves(p.exprs))


def _priors(graph: Graph, cells: Array) -> tuple[tuple[Plate, Expr, Array], ...] | None:
    """Each parameter is read off its element's power, since a derived one may not be stored."""
    found = []
    for whole in (plate for plate in graph.random if plate.law == "term"):
        plate = whole.take(np.flatnonzero(np.isin(whole.targets, cells)))
        for name, at in plate.columns.slots.items() if plate.targets.size else ():
            if (graph.node_of[at] == plate.targets).all():
                power = collect(add(*(factor.log for factor in plate.factors)), name).get(call("log", symbol(name)))
                found.append((plate, ONE if power is None else power + ONE, np.searchsorted(cells, at)))
    covered = np.concatenate([cells[:0], *(at for _, _, at in found)])
    if (flat := np.setdiff1d(np.arange(len(cells)), covered)).size:  # a parameter of 1 leaves no power
        found.append((Plate(graph.statements[0], cells[flat], (), Columns(len(flat), graph.names)), ONE, flat))
    return tuple(found) if len(covered) + len(flat) == len(cells) else None


def vocabulary(graph: Graph, categories: Categories, words: Choices) -> Levels:
    """The names of the codes: of an array's values, or of a multinomial's cells."""
    array = graph.cells.array_at(int(words.targets[0]))
    counted = any(vector.statement.name == array.name for vector in graph.vectors)
    return categories.along(array.name, len(array.shape) - 1) if counted else categories.values(array.name)
