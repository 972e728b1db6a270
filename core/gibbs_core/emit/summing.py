"""The source that sums discrete nodes out and draws them back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from gibbs_core.compile.runtime import elimination as at
from gibbs_core.derive.elimination import Elimination
from gibbs_core.derive.terms import Terms
from gibbs_core.emit.columns import places_of, precomputed
from gibbs_core.emit.kernel import KernelWriter
from gibbs_core.emit.writer import Writer

Place = Callable[[], int]


def write_terms(w: Writer, terms: Terms, values: Place) -> None:
    """Their values, end to end."""
    before = 0
    for term, whole in terms:
        columns = whole.take(slice(None))
        value = precomputed(term, columns)
        with w.loop(f"for j in range({w.integer(columns.size)})", places_of(w, columns, "j"), columns.size):
            w.line(f"s[{w.integer(values)} + {w.integer(before)} + j] = {w.value(value)}")
        before += columns.size


@dataclass(eq=False)
class FiniteSum:
    """It holds its place in one kernel's constants and scratch space."""

    plan: Elimination
    kernel: KernelWriter
    _layout: tuple[int, int, Place] = field(init=False)

    def __post_init__(self) -> None:
        plan, logs, fields = self.plan, self.plan.logs, np.zeros(at.FIELDS, np.int64)
        entries, messages = len(logs.constant), int(plan.buckets[:, 1].sum())
        fields[: at.LINKS_AT] = (
            *(logs.size, len(logs.entry), entries, len(plan.tables) - 1, len(plan.buckets), messages),
            *plan.draws.shape,
        )
        arrays = [
            fields,
            np.column_stack([logs.entry, logs.term]),
            plan.tables,
            plan.buckets,
            plan.operands,
            plan.draws,
        ]
        fields[at.LINKS_AT : at.PLAIN_AT] = np.cumsum([array.size for array in arrays[:-1]])
        sizes = [entries + messages, entries + messages, messages, plan.buckets[:, 0] @ plan.buckets[:, 1]]
        fields[[at.PLAIN_AT, at.SUMS_AT, at.PRODUCTS_AT, at.SCALES_AT]] = np.cumsum(sizes)
        constants, numbers = self.kernel.constants, np.concatenate([logs.constant, logs.weight, plan.copies])
        self._layout = (
            constants.addresses(np.concatenate([array.ravel() for array in arrays])),
            constants.array(lambda _: numbers),
            self.kernel.reserve(sum(sizes) + len(plan.buckets)),
        )

    @property
    def terms(self) -> Terms:
        return self.plan.logs.terms

    def total(self, w: Writer, values: Place) -> str:
        return w.assign(f"sum_out({self._arguments(w, values)})")

    def seeds(self, w: Writer, seeds: Place) -> None:
        w.line(f"expected_counts({self._arguments(w, seeds)})")

    def draw(self, w: Writer) -> None:
        w.line(f"draw_back(s, a, rng, {w.integer(self._layout[0])}, {w.integer(self._layout[2])})")

    def _arguments(self, w: Writer, terms: Place) -> str:
        plan, numbers, work = self._layout
        return f"s, p, a, {w.integer(plan)}, int(p[{numbers}]), {w.integer(terms)}, {w.integer(work)}"
