"""Categories that each have a latent label, as the words of documents, coloured by their topics."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.allocation import allocation_in, vocabulary
from gibbs_core.model.cells import ragged, starts_of
from gibbs_core.picture.picture import Moment, Picture
from gibbs_core.picture.scene import Mark, Scale
from gibbs_core.picture.structure import Structure

PAGE = 400  # words
_OPENING = 40  # words of each document, on the first page of a long corpus
_MOST_TOP = 6
_FEWEST_KINDS = 8  # of word, for categories with no names to be taken as text


@dataclass(frozen=True, eq=False)
class Page:
    """Some documents, with the words on show of each. It is the same object for as long as it is shown."""

    names: tuple[str, ...] = ()
    words: tuple[tuple[str, ...], ...] = ()
    cut: tuple[bool, ...] = ()  # whether each has further words
    documents: int = 0  # in all


@dataclass(frozen=True, eq=False)
class Text(Mark):
    """`labels` has the topic of each word of the page, and `values` each document's shares of the topics.

    `lit` are the words that this step is about. Each topic has its commonest words in `tops`, with their counts.
    """

    page: Page = Page()
    lit: tuple[int, ...] = ()
    tops: tuple[tuple[tuple[str, int], ...], ...] = ()
    sizes: tuple[int, ...] = ()


class Documents(Picture):
    """Shares and top words are counted from the labels, since a collapsed sampler has nothing else in mid-sweep."""

    title = "Documents"
    square = True
    averages = False
    x = y = Scale("", 0, 1)

    @staticmethod
    def options(structure: Structure) -> list[str]:
        found = allocation_in(structure.graph)
        return [""] if found and np.isin(found.words.targets, structure.observed.addresses).all() else []

    @staticmethod
    def suits(structure: Structure) -> bool:
        """A few answers to each of several questions are better seen as a table."""
        if not ((found := allocation_in(structure.graph)) and Documents.options(structure)):
            return False
        kinds, grouped = len(np.unique(found.words.codes)), np.ptp(found.labels.first) or not found.one_word_each
        named = vocabulary(structure.graph, structure.model.categories, found.words).labels
        wordy = kinds >= _FEWEST_KINDS or named or found.one_word_each
        return bool(grouped and wordy and len(np.unique(found.words.first)) == kinds)

    def __init__(self, structure: Structure, against: str) -> None:
        super().__init__(structure, against)
        found = allocation_in(structure.graph)
        assert found is not None
        self.topics = found.topics
        # A document is the words that share their label, or else the weights of their labels.
        keys, document = np.unique(
            found.labels.first if found.one_word_each else found.words.labels, return_inverse=True
        )
        order = np.lexsort((found.words.targets, document))
        self.document, self.labels = document[order], found.words.labels[order]
        codes, self.word = np.unique(found.words.codes[order], return_inverse=True)
        levels = vocabulary(structure.graph, structure.model.categories, found.words)
        self.vocabulary = list(map(levels.short, codes.tolist()))
        self.keys, self.starts = keys, starts_of(self.document, len(keys))
        position = ragged(np.diff(self.starts))[1]
        self.opening = np.flatnonzero(position < (PAGE if len(order) <= PAGE else _OPENING))[:PAGE]
        self._page: tuple[int, Array, Array, Page] | None = None
        self.needs.append(found.labels.targets)
        self.cost += len(order)
        self.notes.append(f"Each word has the colour of its current topic, {self._array(self.labels[0])}.")

    def marks(self, moment: Moment) -> list[Mark]:
        if moment.states is None or np.isnan(moment.states[self.labels[0]]).any():
            return []
        one = moment.moved is not None and len(moment.moved) == 1
        lit = np.flatnonzero(self.labels == moment.moved) if one else self.opening[:0]
        shown, documents, page = self._turn_to(lit)
        now, topics = moment.states[:, 1][self.labels].astype(np.intp) - 1, self.topics
        counts = np.bincount(now * len(self.vocabulary) + self.word, minlength=topics * len(self.vocabulary))
        counts = counts.reshape(topics, -1)
        shares = np.array([np.bincount(now[slice(*self.starts[d : d + 2])], minlength=topics) for d in documents])
        text = Text(
            "words",
            "",
            "text",
            "data",
            np.zeros((1, 2)),
            labels=now[shown],
            labels_before=moment.states[self.labels[shown], 0].astype(np.intp) - 1,
            values=shares / shares.sum(axis=1, keepdims=True),
            page=page,
            lit=tuple(np.flatnonzero(np.isin(shown, lit)).tolist()),
            tops=tuple(map(self._top, counts)),
            sizes=tuple(counts.sum(axis=1).tolist()),
        )
        return [text]

    def _top(self, counts: Array) -> tuple[tuple[str, int], ...]:
        least = np.partition(counts, -_MOST_TOP)[-_MOST_TOP] if len(counts) > _MOST_TOP else 1
        common = np.flatnonzero(counts >= max(least, 1))
        best = common[np.argsort(-counts[common], kind="stable")[:_MOST_TOP]]
        return tuple((self.vocabulary[word], int(counts[word])) for word in best.tolist())

    def _turn_to(self, lit: Array) -> tuple[Array, Array, Page]:
        """The page with the lit word, or else the opening page: its words, its documents, and what they say."""
        first = -1 if not lit.size or lit[0] in self.opening else int(lit[0]) // PAGE * PAGE
        if self._page is None or self._page[0] != first:
            shown = self.opening if first < 0 else np.arange(first, min(first + PAGE, len(self.word)))
            documents, begins, lengths = np.unique(self.document[shown], return_index=True, return_counts=True)
            words = [self.vocabulary[word] for word in self.word[shown].tolist()]
            page = Page(
                tuple(map(self._name, documents.tolist())),
                tuple(tuple(words[a:b]) for a, b in pairwise([*begins.tolist(), len(words)])),
                tuple((shown[begins + lengths - 1] + 1 < self.starts[documents + 1]).tolist()),
                len(self.keys),
            )
            self._page = first, shown, documents, page
        return self._page[1:]

    def _name(self, document: int) -> str:
        """From the first index of its shares or its label."""
        array = self.structure.graph.cells.array_at(at := int(self.keys[document]))
        if not array.shape or array.hidden:
            return str(document + 1)
        index = np.unravel_index(at - array.base, array.shape)
        last = np.unravel_index(min(int(self.keys[-1]), array.addresses[-1]) - array.base, array.shape)
        axis = int(np.argmax(last))
        number = int(index[axis]) + 1
        return " ".join(self.structure.model.categories.along(array.name, axis).of(number).split()) or str(number)

    def _array(self, address: int) -> str:
        return self.structure.graph.cells.array_at(address).name
