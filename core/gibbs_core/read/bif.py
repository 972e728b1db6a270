"""Bayesian networks in the Bayesian Interchange Format (Cozman 1998), as bnlearn and pgmpy write it."""

from __future__ import annotations

import bisect
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import InputError, Place, listing, suggestion
from gibbs_core.model.network import Network, Node

MOST_NODES, MOST_ENTRIES, MOST_PARENTS = 5_000, 2_000_000, 20
_ROUNDING = 0.0101  # by which a row may miss 1, as three times 0.33 does

_QUOTED, _COMMENT = r'"[^"\n]*+"', r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_GAP = re.compile(rf"(?:\s++|{_COMMENT})*+")
_WORD = re.compile(rf'{_QUOTED}|[^\s,|"]++')
_KEYWORD = re.compile(r"\w++")
_PROPERTY = re.compile(rf"property\b(?:{_QUOTED}|[^;])*+;")
_HEADING = re.compile(rf"(?:{_QUOTED}|{_COMMENT}|[^{{}};])*+(?=\{{)")
_ENTRY = re.compile(rf"(?:{_QUOTED}|{_COMMENT}|[^}};])*+")
_TYPE = re.compile(rf"type\s++(\w++)\s*+(?:\[\s*+(\d{{1,9}})\s*+\])?\s*+\{{((?:{_QUOTED}|{_COMMENT}|[^{{}};])*+)\}}")
_ROW = re.compile(r"\s*+(?:(table|default)\b|\((.*)\))([^)]*+)", re.DOTALL)

Span = tuple[int, int]


@dataclass
class _Block:
    """Where a node's table is in the text: its `first` entry, and the numbers of its `rows` or the `whole`."""

    node: Node
    first: int
    rows: dict[tuple[int, ...], Span] = field(default_factory=dict)
    whole: Span | None = None


def read_bif(text: str) -> Network:
    return _Reader(text).network()


def with_row(text: str, name: str, row: tuple[int, ...], probabilities: Sequence[float]) -> str:
    """The same text, but for a node's probabilities at these states of its parents."""
    reader = _Reader(text)
    reader.network()
    block = reader.blocks[name]
    if block.whole:
        table = block.node.probabilities.copy()
        table[row] = probabilities
        (start, end), written = block.whole, _numbers(np.moveaxis(table, -1, 0).ravel().tolist())
    elif row in block.rows:
        (start, end), written = block.rows[row], _numbers(probabilities)
    else:  # it was left to the default
        states = (reader.states[parent][k] for parent, k in zip(block.node.parents, row, strict=True))
        listed = ", ".join(f'"{state}"' if re.search(r"[\s,|;{}]|/[/*]", state) else state for state in states)
        start = end = block.first
        written = f"{f'({listed})' if row else 'table'}{_numbers(probabilities)};\n  "
    return text[:start] + written + text[end:]


def _numbers(values: Sequence[float]) -> str:
    return " " + ", ".join(f"{value:.10g}" for value in values)


def _blanked(text: str) -> str:
    """With spaces for its comments, so that all else stays in place."""
    if "/" not in text:
        return text
    return re.sub(f"({_QUOTED})|{_COMMENT}", lambda found: found[1] or " " * len(found[0]), text)


def _names(text: str, count: int | None = None) -> list[str]:
    """Commas are optional. But pgmpy does not quote a name with a space in it, so they decide where they are enough."""
    parts = [part.strip() for part in text.split(",")]
    if '"' not in text and all(parts) and (len(parts) == count if count else len(parts) > 1):
        return [" ".join(part.split()) for part in parts]
    return _words(text)


def _words(text: str) -> list[str]:
    return [word.strip('"') for word in _WORD.findall(text)]


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.states: dict[str, tuple[str, ...]] = {}
        self.blocks: dict[str, _Block] = {}
        self._declared: dict[str, Place] = {}
        self._lines = [0, *(found.end() for found in re.finditer("\n", text))]
        self._room = MOST_ENTRIES
        self._notes: list[str] = []

    def network(self) -> Network:
        tables = []
        while self._skip() < len(self.text):
            place, keyword = self._place(), self._take(_KEYWORD)
            if not keyword or keyword[0] not in ("network", "variable", "probability"):
                raise self._unexpected("'network', 'variable' or 'probability'", keyword.start() if keyword else None)
            if not (heading := self._take(_HEADING)):
                raise InputError(f"This {keyword[0]} has no '{{'.", place)
            self.at += 1
            title = _blanked(heading[0]).strip()
            if keyword[0] == "variable":
                self._variable(title.strip('"'), place)
            elif keyword[0] == "probability":
                tables.append((title, place, [self._entry() for _ in self._statements(place)]))
            else:
                for _ in self._statements(place):
                    raise self._unexpected("'property' or '}'")
        for table in tables:
            self._table(*table)
        return Network(self._checked(), tuple(self._notes[:1]))

    def _checked(self) -> tuple[Node, ...]:
        if not self.states:
            raise InputError("No variable was found. Declare one, as in: variable A { type discrete [2] {yes, no}; }")
        for name, place in self._declared.items():
            if name not in self.blocks:
                raise InputError(f"{name} has no table. Add a block: probability ( {name} ) {{ ... }}", place)
        try:
            TopologicalSorter({name: block.node.parents for name, block in self.blocks.items()}).prepare()
        except CycleError as error:
            cycle = error.args[1]
            arrows = " → ".join(cycle if len(cycle) < 10 else [*cycle[:7], "…", cycle[-1]])
            raise InputError(f"The network has a cycle: {arrows}.", self.blocks[cycle[0]].node.place) from None
        return tuple(self.blocks[name].node for name in self.states)

    def _statements(self, opening: Place) -> Iterator[None]:
        """Stops at each one but the properties, up to the end of the block."""
        while not self.text.startswith("}", self._skip()):
            if self.at == len(self.text) or re.compile(r"(variable|probability)\b").match(self.text, self.at):
                raise InputError("This block has no closing '}'.", opening)
            if self.text.startswith(";", self.at):
                self.at += 1
            elif not self._take(_PROPERTY):
                yield
        self.at += 1

    def _variable(self, name: str, place: Place) -> None:
        if not name or "\n" in name:
            raise InputError("A variable needs one name, and then '{'.", place)
        if len(self.states) == MOST_NODES:
            raise InputError(f"A network may have at most {MOST_NODES:,} nodes.", place)
        for _ in self._statements(place):
            here = self._place()
            if name in self.states:
                raise InputError(f"{name} is declared twice: here and on line {self._declared[name].line}.", here)
            if not (found := self._take(_TYPE)) or found[1] != "discrete":
                raise InputError(f"{name} must be discrete, as in: type discrete [ 2 ] {{ yes, no }};", here)
            count = int(found[2]) if found[2] else None
            states = _names(_blanked(found[3]), count)
            if not states or not all(states):
                raise InputError(f"{name} needs states, each with a name.", here)
            if count not in (None, len(states)):
                raise InputError(f"{name} should have {count} states, but lists {len(states)}.", here)
            if len(set(states)) < len(states):
                twice = next(state for k, state in enumerate(states) if state in states[:k])
                raise InputError(f"{name} has the state '{twice}' twice.", here)
            self.states[name], self._declared[name] = tuple(states), place
        if self._declared.get(name) is not place:
            raise InputError(f"{name} has no states. Add: type discrete [ 2 ] {{ yes, no }};", place)

    def _entry(self) -> Span:
        found = self._take(_ENTRY)
        assert found is not None
        return found.span()

    def _table(self, title: str, place: Place, entries: list[Span]) -> None:
        name, *parents = self._family(title, place)
        shape = tuple(len(self.states[each]) for each in (*parents, name))
        self._room -= math.prod(shape)
        if self._room < 0 or len(parents) > MOST_PARENTS:
            limits = f"{MOST_PARENTS} parents for a node, and {MOST_ENTRIES:,} probabilities in all"
            raise InputError(f"The table of {name} is too large. A network may have at most {limits}.", place)
        node = Node(name, self.states[name], tuple(parents), np.full(shape, np.nan), place)
        if not entries:
            raise InputError(f"The table of {name} is empty.", place)
        block = self.blocks[name] = _Block(node, entries[0][0])
        default = None
        for start, stop in entries:
            if re.search(r"\d[^\S\n]*+\n\s*+\(", entry := _blanked(self.text[start:stop])):
                raise InputError("This row must end with ';'.", self._place(start))
            if not (found := _ROW.fullmatch(entry)):
                raise self._unexpected("'table', 'default' or the parents' states in brackets, up to a ';'", start)
            here, span = self._place(start, stop), (start + found.start(3), stop)
            if found[1] == "default" and default is None:
                default = self._rows(node, found[3], here, "the default row")[0]
            elif found[1] == "table" and not (block.whole or block.rows):
                node.probabilities[...], block.whole = self._rows(node, found[3], here).reshape(shape), span
            elif found[1] or block.whole:
                raise InputError(f"The probabilities of {name} are given twice.", here)
            elif (row := self._row(node, found[2], here)) in block.rows:
                raise InputError(f"{name} has the row ({found[2].strip()}) twice.", here)
            else:
                node.probabilities[row] = self._rows(node, found[3], here, f"the row ({found[2].strip()})")[0]
                block.rows[row] = span
        missing = np.isnan(node.probabilities[..., 0])
        if default is not None:
            node.probabilities[missing] = default
        elif missing.any():
            first, more = self._row_name(node, int(missing.argmax())), int(missing.sum()) - 1
            raise InputError(f"{name} lacks {first}" + (f", and {more:,} more." if more else "."), place)

    def _family(self, title: str, place: Place) -> list[str]:
        """A node and then its parents. The oldest files have no bar between them."""
        if not (title.startswith("(") and title.endswith(")")):
            raise InputError("Name the node and its parents in brackets, as in: probability ( A | B, C )", place)
        parts = [" ".join(part.split()) for part in re.findall(rf'{_QUOTED}|[^|,"]+', title[1:-1])]
        names = [name for part in parts for name in ([part] if part in self.states else _words(part))] or [""]
        for k, name in enumerate(names):
            if name not in self.states:
                raise InputError(f"There is no variable '{name}'.{suggestion(name, self.states)}", place)
            if name in names[1:k]:
                raise InputError(f"{names[0]} has the parent {name} twice.", place)
        if other := self.blocks.get(names[0]):
            raise InputError(f"{names[0]} has two tables: here and on line {other.node.place.line}.", place)
        return names

    def _row(self, node: Node, text: str, place: Place) -> tuple[int, ...]:
        states = _names(text, len(node.parents))
        if len(states) != len(node.parents):
            wanted = f"one state for each of {listing(node.parents)}" if node.parents else "'table', with no states"
            raise InputError(f"A row of {node.name} needs {wanted}.", place)
        for parent, state in zip(node.parents, states, strict=True):
            if state not in (known := self.states[parent]):
                raise InputError(f"{parent} has no state '{state}'. Its states are {listing(known)}.", place)
        return tuple(self.states[parent].index(state) for parent, state in zip(node.parents, states, strict=True))

    def _rows(self, node: Node, text: str, place: Place, what: str = "") -> Array:
        """Of one row, or else of a `table`, in which the node's state changes slowest and its last parent's fastest."""
        words, size = text.replace(",", " ").split(), len(node.states)
        values = np.array([_probability(word, place) for word in words])
        if len(values) != (wanted := size if what else node.probabilities.size):
            cause = f"In {node.name}, {what or 'the table'} needs {wanted:,} probabilities, but has {len(values):,}."
            raise InputError(cause, place)
        rows = values.reshape(size, -1).T
        sums = rows.sum(axis=1)
        worst = int(np.abs(sums - 1).argmax())
        if (gap := abs(sums[worst] - 1)) > 0.001:
            cause = f"In {node.name}, {what or self._row_name(node, worst)} adds up to {figure(sums[worst])}, not 1."
            if gap <= _ROUNDING:
                self._notes.append(f"Line {place.line}: {cause} Such rows are rescaled.")
            elif np.allclose(values.reshape(-1, size).sum(axis=1), 1, atol=_ROUNDING):
                order = f"A table lists every probability of {node.states[0]} first. Or give each row its own line."
                raise InputError(f"{cause} {order}", place)
            else:
                raise InputError(cause, place)
        return np.asarray(rows / sums[:, None])

    def _row_name(self, node: Node, number: int) -> str:
        row = np.unravel_index(number, node.probabilities.shape[:-1]) if node.parents else ()
        states = [self.states[parent][k] for parent, k in zip(node.parents, row, strict=True)]
        return f"the row ({', '.join(states)})" if states else "the table"

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def _skip(self) -> int:
        self._take(_GAP)
        return self.at

    def _place(self, start: int | None = None, stop: int | None = None) -> Place:
        """It goes no further than the end of its line."""
        start = self.at if start is None else start
        line = bisect.bisect_right(self._lines, start)
        end = self._lines[line] - 1 if line < len(self._lines) else len(self.text)
        return Place(line, start - self._lines[line - 1] + 1, max(min(stop or end, end) - start, 1))

    def _unexpected(self, wanted: str, start: int | None = None) -> InputError:
        start = self.at if start is None else start
        found = self.text[start : start + 30].partition("\n")[0]
        return InputError(f"Expected {wanted}, but found '{found}'.", self._place(start))


def _probability(word: str, place: Place) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1 + _ROUNDING:
        raise InputError(
            f"'{word[:30]}' is no probability. Give numbers from 0 to 1, and end each row with ';'.", place
        )
    return value
