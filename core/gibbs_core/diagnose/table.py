"""The summary table, as text. No figure shows more digits than the draws can support."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.figures import Figures
from gibbs_core.diagnose.quantities import Quantity
from gibbs_core.model.cells import DERIVED
from gibbs_core.model.model import Model

if TYPE_CHECKING:  # only the window needs it
    from gibbs_core.summarise.snapshot import Snapshot

HEADINGS = ("", "mean", "sd", "MCSE", "2.5%", "median", "97.5%", "bulk ESS", "tail ESS", "R-hat")
UNDEFINED = "–"


def rounded(value: float | None, spread: float | None, digits: int = 3) -> str:
    """To the decimal place of the `digits`-th significant digit of `spread`."""
    if value is None:
        return UNDEFINED
    if not spread:
        return figure(value, 6)
    if abs(value) > 1e16 * spread:  # the spread is of something else, such as the target that a chain has left
        return figure(value, digits)
    places = digits - 1 - math.floor(math.log10(spread * 1.5))
    if not -4 < places < 9:
        return figure(value, min(max(digits, places + 1 + math.floor(math.log10(abs(value) or spread))), 16))
    return f"{round(value, places) + 0.0:.{max(places, 0)}f}".replace("-", "−")


def percent(share: float) -> str:
    """Never 0% or 100% unless it is so."""
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def cells(quantity: Quantity, f: Figures) -> tuple[str, ...]:
    low, lower, median, upper, high = f.quantiles or (None,) * 5
    width = None if upper is None or lower is None else upper - lower
    skew = 0.1 if width and f.sd and width < f.sd / 100 else 0.0  # a spike's width says nothing of a long tail's error
    digits = 4 if f.mcse and f.sd and f.mcse > f.sd / 2000 else 5 if f.mcse else 3
    return (
        f"{quantity.name} ({percent(f.undefined)} undefined)" if f.undefined else quantity.name,
        *(rounded(value, f.sd, digits) for value in (f.mean, f.sd)),
        UNDEFINED if f.mcse is None else figure(f.mcse, 2),
        *(rounded(value, width and max(width, abs(value or 0) * skew)) for value in (low, median, high)),
        *(UNDEFINED if ess is None else f"{ess:,.0f}" for ess in (f.ess_bulk, f.ess_tail)),
        UNDEFINED if f.rhat is None else f"{f.rhat:.3f}" if f.rhat < 100 else ">100",
    )


def pair_rows(model: Model, s: Snapshot) -> list[tuple[str, tuple[str, str, str]]]:
    """Title, estimate and exact value, for the plotted pair, each row with the name of its variable.

    A labelled variable has shares in place of moments.
    """
    names, seen, true = [model.names[i] for i in dict.fromkeys(s.view.pair)], s.moments, s.truth.moments
    titles = list(map(model.categories.title, names))

    def row(
        title: str, estimate: float | None, exact: float | None, spread: float | None, own: float | None = None
    ) -> tuple[str, str, str]:
        """Both have the same decimal places, unless the draws' `own` spread is far too wide for that."""
        wide = own and spread and own > 1000 * spread
        return title, rounded(estimate, own if wide else spread, 4), "" if exact is None else rounded(exact, spread, 4)

    if s.levels:
        shares, table = (s.shares[:-1, -1], s.shares[-1, :-1]), s.truth.table
        exact = [[None] * 4] * 2 if table is None else (table[:-1, -1], table[-1, :-1])
        return [
            (name, row(f"{titles[axis]}: {label}", shares[axis][k] if s.count else None, exact[axis][k], 1.0))
            for axis, name in enumerate(names)
            for k, label in enumerate(s.levels[axis].labels[:4])
        ]
    rows = [
        (name, row(f"{word} {titles[k]}", estimates[k], exacts[k], true.sds[k] or seen.sds[k], seen.sds[k]))
        for word, estimates, exacts in (("mean", seen.means, true.means), ("sd", seen.sds, true.sds))
        for k, name in enumerate(names)
    ]
    if len(names) == 1 or (model.graph.lattices and (model.graph.kind[model.recorded] == DERIVED).all()):
        return rows  # a lattice's summaries are a pair only because its sites are not recorded
    return [*rows, ("", row("correlation", seen.correlation, true.correlation, 1.0))]
