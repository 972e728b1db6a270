"""The figures for every quantity of a run, with the verdict on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.figures import Figures, figures_of
from gibbs_core.diagnose.quantities import Quantity
from gibbs_core.diagnose.verdict import Evidence, Verdict, judge
from gibbs_core.errors import Progress, unwatched
from gibbs_core.exact.answer import Exact
from gibbs_core.run.settings import Settings
from gibbs_core.target.target import Target

LIVE_DRAWS = 20_000  # of one quantity
LIVE_NUMBERS = 200_000  # of all together


@dataclass(frozen=True)
class Report:
    """`stride` is above 1 where only every so-many-th draw was used. ESS is then a lower bound."""

    quantities: Sequence[Quantity]
    figures: Sequence[Figures]
    verdict: Verdict
    draws: int
    stride: int = 1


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
) -> Report:
    """One quantity at a time, so that the memory needed is that of one."""
    used = kept[:, :, ::stride]
    figures: list[Figures] = []
    for quantity in quantities:
        progress(len(figures) / len(quantities))
        found = figures_of(quantity.draws(target, used))
        figures.append(found if quantity.label is None else replace(found, quantiles=None))
    rows = [(q, f) for q, f in zip(quantities, figures, strict=True) if q.variable is not None]
    verdict = judge(Evidence(target, settings, exact, kept, stride, rows))
    return Report(quantities, figures, verdict, kept.shape[2], stride)
