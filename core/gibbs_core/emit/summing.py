"""The source that sums discrete nodes out and draws them back."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.runtime import abundance
from gibbs_core.derive.abundance import Abundance
from gibbs_core.derive.elimination import Elimination
from gibbs_core.derive.terms import Logs, Terms
from gibbs_core.emit.columns import places_of, precomputed
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer
from gibbs_core.model.cells import starts_of

Place = Callable[[], int]
# In the order of the runtime's fields: sizes, arrays for `a`, arrays for `p`, and the lengths of scratch vectors.
Layout = tuple[list[int], list[Array], list[Array], list[int]]


def write_terms(w: Writer, terms: Terms, values: Place) -> None:
    """Their values, end to end."""
    before = 0
    for term, whole in terms:
        columns = whole.take(slice(None))
        value = precomputed(term, columns)
        with w.loop(f"for j in range({w.integer(columns.size)})", places_of(w, columns, "j"), columns.size):
            w.line(f"s[{w.integer(values)} + {w.integer(before)} + j] = {w.value(value)}")
        before += columns.size


class Summing:
    """One sum's place in a kernel's constants and scratch space. Term i has its value at `places[i]` of a vector."""

    def __init__(self, plan: Elimination | Abundance, kernel: KernelWriter, places: Array) -> None:
        links, weights = _links(plan.logs, places)
        if isinstance(plan, Elimination):
            self._names = "sum_out", "expected_counts", "draw_back"
            counts, tables, numbers, work = _finite(plan, kernel.cells)
        else:
            self._names = "sum_counts", "expected_abundance", "draw_counts"
            counts, tables, numbers, work = _unbounded(plan)
        tables, numbers = [links, *tables], [weights, *numbers]
        fields = len(counts) + len(tables) + len(numbers) + len(work) - 2
        starts = fields + np.cumsum([0, *(table.size for table in tables[:-1])])
        head = [counts, starts, np.cumsum([part.size for part in numbers[:-1]]), np.cumsum(work[:-1], dtype=int)]
        self._plan = kernel.constants.addresses(np.concatenate([np.ravel(part) for part in (*head, *tables)]))
        self._numbers = kernel.constants.array(lambda _: np.concatenate([part.ravel() for part in numbers]))
        self._work = kernel.reserve(sum(work))

    def total(self, w: Writer, values: str) -> str:
        return w.assign(f"{self._names[0]}({self._arguments(w)}, {values}, {w.integer(self._work)})")

    def add_slopes(self, w: Writer, slopes: str) -> None:
        w.line(f"{self._names[1]}({self._arguments(w)}, {slopes}, {w.integer(self._work)})")

    def draw(self, w: Writer, seed: str) -> None:
        w.line(f"{self._names[2]}({self._arguments(w)}, {w.integer(self._work)}, {seed})")

    def _arguments(self, w: Writer) -> str:
        return f"s, p, a, {w.integer(self._plan)}, int(p[{self._numbers}])"


def _links(logs: Logs, places: Array) -> tuple[Array, Array]:
    """A sparse matrix by rows, and then by columns."""
    entries, by_term = len(logs.constant), np.argsort(logs.term, kind="stable")
    rows = [starts_of(logs.entry, entries), places[logs.term]]
    columns = [places, starts_of(logs.term, len(places)), logs.entry[by_term]]
    links = np.concatenate([[entries, len(by_term), len(places)], *rows, *columns])
    return links, np.concatenate([logs.constant, logs.weight, logs.weight[by_term]])


def _finite(plan: Elimination, cells: int) -> Layout:
    entries, messages = len(plan.logs.constant), int(plan.buckets[:, 1].sum())
    counts = [entries, len(plan.tables) - 1, len(plan.buckets), messages, *plan.draws.shape]
    products = int(plan.buckets[:, 0] @ plan.buckets[:, 1])
    draws, numbers = plan.draws.copy(), [0, *range(5, plan.draws.shape[1], 2)]
    draws[:, numbers] = np.where(draws[:, numbers] < cells, draws[:, numbers], cells - 1 - draws[:, numbers])
    spare = -int(draws[:, 0].min(initial=0))
    work = [entries + messages, entries + messages, messages, products, len(plan.buckets), spare]
    return counts, [plan.tables, plan.buckets, plan.operands, draws], [plan.copies], work


def _unbounded(plan: Abundance) -> Layout:
    ratios, kinds = plan.ratios, len(plan.least)
    tables = [plan.starts, np.column_stack([plan.addresses, plan.kind])]
    numbers = [np.bincount(plan.kind), plan.least, plan.seen, ratios]
    return [kinds, len(ratios), len(plan.addresses), plan.dispersed], tables, numbers, [abundance.VECTORS * kinds]
