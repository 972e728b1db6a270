"""Each label in turn, with the Dirichlets integrated out (Griffiths and Steyvers 2004). A last step draws them back.

P(z = k | rest) ∝ (n_dk + α)(n_kw + η)/(n_k + Vη), with this word left out of the counts. A label with several words
has such a fraction for each, whose counts take in the words before it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array, normalised
from gibbs_core.algebra.printing import figure
from gibbs_core.compile.protocol import STUCK
from gibbs_core.compile.runtime.native import Integers, Reals, Words, briefly, inline
from gibbs_core.compile.runtime.standard import standard_uniform
from gibbs_core.derive.allocation import Counts, counts_of, vocabulary
from gibbs_core.derive.blocks import addresses_of
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.columns import cell, each_row, entry, stretch
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.errors import listing
from gibbs_core.model.categories import Levels
from gibbs_core.model.cells import DERIVED
from gibbs_core.updates.conjugate_vector import ConjugateVector
from gibbs_core.updates.update import Draft, Update, all_at_once
from gibbs_core.updates.view import Curve, Moment, StepView

_MOST_WORKED = 5  # topics, in a step's numbers
_LEFT = r"P(z = k \mid \text{rest}) \propto"
_ONE_WORD = (_LEFT, r"(n_{dk} + \alpha)\,\frac{n_{kw} + \eta}{n_k + V\eta}")
_SEVERAL_WORDS = (_LEFT, r"(m_k + \alpha)", r"\prod_j \frac{n_{kw_j} + \eta}{n_k + V\eta}")


@dataclass(frozen=True, eq=False)
class CollapsedLabels(Update):
    counts: Counts
    dirichlets: tuple[ConjugateVector, ...]
    vocabulary: Levels

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        """Where a few chances serve many labels with several words each, summing the labels out does better."""
        if not (counts := counts_of(draft.graph)):
            return
        found = counts.allocation
        if not found.one_word_each and len(counts.cells) <= len(found.labels.targets):
            return
        wanted = np.append(found.labels.targets, counts.cells)
        own = [nodes for nodes in draft.free if np.isin(nodes.addresses, wanted).all()]
        others = [(nodes, each.plate) for nodes in own for each in nodes.children if each.plate not in found.plates]
        only_priors = all(plate.law == "term" and plate.statement is nodes.owner.statement for nodes, plate in others)
        if own and only_priors and len(addresses_of(own)) == len(wanted):
            dirichlets = [nodes for nodes in own if nodes.owner.law == "ddirch"]
            draft.take(own)
            draft.nodes = [nodes for nodes in draft.nodes if nodes not in own or nodes in dirichlets]
            derived = draft.graph.written.reach(counts.cells) & (draft.graph.kind == DERIVED)
            if not draft.free and not derived.any():  # nothing reads their excess, which would swell every checkpoint
                dirichlets = [replace(nodes, spikes=(None, None)) for nodes in dirichlets]
            vectors = tuple(ConjugateVector.of(draft.graph, nodes) for nodes in dirichlets)
            yield cls(counts, vectors, vocabulary(draft.graph, draft.target.model.categories, found.words))

    @property
    def exactly_drawn(self) -> tuple[Nodes, ...]:
        return tuple(each.nodes for each in self.dirichlets)

    @property
    def labels(self) -> Array:
        return self.counts.allocation.labels.targets

    def moves(self) -> tuple[Array, Array]:
        addresses = np.append(self.labels, self.counts.cells)
        return np.minimum(np.arange(len(addresses)), len(self.labels)), addresses

    @cached_property
    def earlier(self) -> Array:
        """For each word, how many before it under its label add to the same count, and to the same total."""
        found = np.zeros((2, len(self.counts.words)), np.int64)
        for own, rows in zip(found, (self.counts.words, self.counts.totals), strict=True):
            keys = self.counts.allocation.owner * self.counts.size + rows
            order = np.argsort(keys, kind="stable")
            own[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
        return found

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        """A sweep's steps come in order, so the first makes the table of priors plus counts, and the rest keep it."""
        c, last = self.counts, w.integer(len(self.labels))
        n, weights = (w.integer(kernel.reserve(size)) for size in (c.size, c.allocation.topics))
        with w.block("if k == 0"):
            with w.block(f"for j in range({w.integer(c.size)})"):
                w.line(f"s[{n} + j] = p[{w.array(lambda _: c.given)} + j]")
            self._write_prior(w, n)
            with w.block(f"for j in range({last})"):
                self._write_count(w, n, "j", 1.0)
        with w.block(f"if k < {last}"):
            self._write_count(w, n, "k", -1.0)
            tables = f"s, {weights}, {w.integer(c.allocation.topics)}, {n}, {entry(w, c.documents, 'k')}"
            if c.allocation.one_word_each:
                w.line(f"weigh_word({tables}, {entry(w, c.words, 'k')}, {entry(w, c.totals, 'k')})")
            else:
                words = w.addresses(np.column_stack([c.words, c.totals, *self.earlier]))
                w.line(f"weigh_words({tables}, a, {words}, {stretch(w, c.allocation.starts, 'k')})")
            w.line(f"x = draw_topic(rng, s, {weights}, {w.integer(c.allocation.topics)})")
            with w.block("if x != x"):
                w.line(f"return {STUCK}")
            w.line(f"{cell(w, self.labels, 'k')} = x")
            self._write_count(w, n, "k", 1.0)
            w.line("continue")
        for each in self.dirichlets:
            place = entry(w, c.places[np.searchsorted(c.cells, each.nodes.addresses)], "e")
            with w.block(f"for j in range({w.integer(each.count)})"), each.drawing(w, kernel, "j") as coefficient:
                w.line(f"{coefficient} = s[{n} + {place}] - 1.0")
        kernel.recompute_below(w, *all_at_once(self.moves()[1]), "0")

    def _write_prior(self, w: Writer, n: str) -> None:
        c = self.counts
        if c.fixed.size:
            with w.block(f"for j in range({w.integer(len(c.fixed))})"):
                w.line(f"s[{n} + j] = {cell(w, c.fixed, 'j')}")
        for plate, parameter, at in c.priors:
            with each_row(w, plate):
                for places in (c.places, c.sums):
                    w.line(f"s[{n} + {entry(w, places[at], 'j')}] += {w.value(parameter)}")

    def _write_count(self, w: Writer, n: str, label: str, change: float) -> None:
        c = self.counts
        w.line(f"column = {n} + int({cell(w, self.labels, label)}) - 1")
        if not c.fixed.size:
            w.line(f"s[column + {entry(w, c.documents, label)}] += {change}")
        if c.allocation.one_word_each:
            for rows in (c.words, c.totals):
                w.line(f"s[column + {entry(w, rows, label)}] += {change}")
            return
        with w.block(f"for e in range({stretch(w, c.allocation.starts, label)})"):
            for rows in (c.words, c.totals):
                w.line(f"s[column + {entry(w, rows, 'e')}] += {change}")

    def describe(self, moment: Moment) -> StepView:
        graph, c, k = moment.graph, self.counts, moment.instance
        names = tuple(dict.fromkeys(each.nodes.owner.statement.name for each in self.dirichlets))
        if k == len(self.labels):
            formula = (r"\mathrm{Dirichlet}(\text{prior} + \text{counts})",)
            return StepView(names, "Exact draw: dirichlet, given the labels", formula, (), f"Drew {listing(names)}")
        found, prior, n = c.allocation, c.prior(moment.before), c.of(moment.before, k)
        own, topics = np.arange(*found.starts[k : k + 2]), np.arange(found.topics)
        share, word, total = c.documents[k] + topics, c.words[own, None] + topics, c.totals[own, None] + topics
        both, earlier = prior + n, self.earlier[:, own, None]
        with np.errstate(divide="ignore"):
            fit = np.log((both[word] + earlier[0]) / (both[total] + earlier[1])).sum(axis=0)
            logs = np.log(both[share]) + fit
        chances = normalised(logs)

        def added(at: int) -> str:
            return f"({n[at]:.0f} + {figure(prior[at], 3)})".replace(" ", "\N{NO-BREAK SPACE}")

        lines = []
        for t in np.sort(np.argsort(-chances, kind="stable")[:_MOST_WORKED]).tolist():
            words = f"{added(word[0, t])}/{added(total[0, t])}" if len(own) == 1 else f" × {figure(np.exp(fit[t]), 2)}"
            lines.append(f"P({t + 1}) = {figure(chances[t], 2)} ∝ {added(share[t])}{words}")
        return StepView(
            (graph.cells.label(self.labels[k]),),
            f"Collapsed: {listing(names)} integrated out",
            _ONE_WORD if len(own) == 1 else _SEVERAL_WORDS,
            (f"Counts without {self._subject(own)}:", *lines),
            f"Drew {graph.describe(moment.after, moment.moved)}",
            Curve(topics + 1.0, chances, True),
        )

    def _subject(self, own: Array) -> str:
        if len(own) > 1:
            return f"this label and its {len(own):,} data"
        code = self.counts.allocation.words.codes[own[0]]
        return f"this “{self.vocabulary.short(code)}”"


@inline
def weigh_word(s: Reals, out: int, topics: int, n: int, share: int, word: int, total: int) -> None:
    """It leaves the running sums of the topics' weights."""
    so_far = 0.0
    for t in briefly(0, topics):
        so_far += s[n + share + t] * s[n + word + t] / s[n + total + t]
        s[out + t] = so_far


@inline
def weigh_words(
    s: Reals, out: int, topics: int, n: int, share: int, a: Integers, words: int, first: int, last: int
) -> None:
    """Each word has four numbers from a[words] on: its row, its total's row, and its two counts of earlier words."""
    top, so_far = -math.inf, 0.0
    for t in range(topics):
        log, product = 0.0, s[n + share + t]
        for j in range(words + 4 * first, words + 4 * last, 4):
            product *= (s[n + a[j] + t] + a[j + 2]) / (s[n + a[j + 1] + t] + a[j + 3])
            if product < 1e-100:
                log, product = log + math.log(product), 1.0
        s[out + t] = log + math.log(product)
        top = max(top, s[out + t])
    for t in range(topics):
        so_far += math.exp(s[out + t] - top)
        s[out + t] = so_far


@inline
def draw_topic(rng: Words, s: Reals, sums: int, topics: int) -> float:
    """From 1, or NaN if no topic has any weight. Counting the sums below the mark has no branch to mispredict."""
    total, topic = s[sums + topics - 1], 1
    mark = standard_uniform(rng) * total
    for t in briefly(sums, sums + topics - 1):
        topic += int(s[t] <= mark)
    return float(topic) if total > 0.0 else math.nan
