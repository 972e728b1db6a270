"""The figures for every quantity of a run, with the verdict on them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.evidence import Evidence
from gibbs_core.diagnose.figures import Figures, figures_in_batches
from gibbs_core.diagnose.quantities import Quantity
from gibbs_core.diagnose.relabelling import relabelled
from gibbs_core.diagnose.table import cells
from gibbs_core.diagnose.trail import Ends
from gibbs_core.diagnose.verdict import Verdict, judge
from gibbs_core.errors import Progress, unwatched
from gibbs_core.exact.answer import Exact
from gibbs_core.run.settings import Settings
from gibbs_core.target.target import Target

LIVE_DRAWS = 20_000  # of one quantity
LIVE_NUMBERS = 200_000  # of all together
_MOST_SHARES = 3


@dataclass(frozen=True)
class Report:
    """`stride` is above 1 where only every so-many-th draw was used. ESS is then a lower bound.

    `labels` has, by a quantity's name, the labels that the data give to it and to its likeliest values.
    """

    quantities: Sequence[Quantity]
    figures: Sequence[Figures]
    verdict: Verdict
    draws: int
    stride: int = 1
    labels: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def titles(self) -> list[str]:
        return [quantity.name + self.labels.get(quantity.name, "") for quantity in self.quantities]

    def row(self, k: int) -> tuple[str, ...]:
        """Of the table, with its labels."""
        return cells(replace(self.quantities[k], name=self.titles[k]), self.figures[k])

    def rows(self) -> list[tuple[str, ...]]:
        return list(map(self.row, range(len(self.quantities))))


def live_stride(kept: Array, quantities: int) -> int:
    """Thinning enough that figures can be had several times a second."""
    most = max(min(LIVE_DRAWS, LIVE_NUMBERS // quantities), 4000)
    return max(1, min(-(-kept[0].size // most), kept.shape[2] // 100))


def report(
    target: Target,
    settings: Settings,
    exact: Exact,
    kept: Array,
    quantities: Sequence[Quantity],
    stride: int = 1,
    progress: Progress = unwatched,
    ends: Ends | None = None,
    guessed: bool = False,
    verdict_of: Callable[[Evidence], Verdict] = judge,
) -> Report:
    """`ends` and `guessed` are as in Evidence."""
    matched = None if exact.marginal(0) else relabelled(target.model, kept, progress)
    as_drawn, kept = kept[:, :, ::stride], matched.kept if matched else kept
    used = kept[:, :, ::stride]

    def draws_of(q: Quantity) -> Array:
        return q.draws(target, used if matched and matched.serves(target.model, q) else as_drawn)

    figures = figures_in_batches(quantities, draws_of, used[0].size, progress)
    figures = [f if q.label is None else replace(f, quantiles=None) for q, f in zip(quantities, figures, strict=True)]
    rows = [(q, f) for q, f in zip(quantities, figures, strict=True) if q.variable is not None]
    verdict = verdict_of(Evidence(target, settings, exact, kept, stride, rows, ends, guessed, progress, bool(matched)))
    if matched:
        verdict = replace(verdict, cautions=(matched.remark, *verdict.cautions))
    return Report(quantities, figures, verdict, kept.shape[2], stride, _labels(target, used, quantities))


def _labels(target: Target, kept: Array, quantities: Sequence[Quantity]) -> dict[str, str]:
    """' (Bern)' for `a[3]`, and ': Zug 62%, Bern 30%, …' for a missing category, whose mean says little."""
    categories, found = target.model.categories, {}
    for q in quantities if categories.levels else ():
        found[q.name] = categories.title(q.name).removeprefix(q.name)
        if (levels := categories.values(q.name)).labels and kept.size:
            codes, counts = np.unique(q.draws(target, kept), return_counts=True)
            shares = [
                f"{' '.join(levels.of(codes[k]).split()) or figure(codes[k])} {counts[k] / counts.sum():.0%}"
                for k in np.argsort(-counts, kind="stable")[:_MOST_SHARES]
            ]
            found[q.name] += f": {', '.join(shares if len(codes) <= _MOST_SHARES else [*shares[:-1], '…'])}"
    return {name: label for name, label in found.items() if label}
