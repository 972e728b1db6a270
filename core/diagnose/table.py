"""The summary table, as text. No figure shows more digits than the draws can support."""

from __future__ import annotations

import math

from core.algebra.printing import figure
from core.diagnose.figures import Figures
from core.diagnose.quantities import Quantity

HEADINGS = ("", "mean", "sd", "MCSE", "2.5%", "median", "97.5%", "bulk ESS", "tail ESS", "R-hat")
UNDEFINED = "–"


def rounded(value: float | None, spread: float | None, digits: int = 3) -> str:
    """To the decimal place of the `digits`-th significant digit of `spread`."""
    if value is None:
        return UNDEFINED
    if not spread:
        return figure(value, 6)
    places = digits - 1 - math.floor(math.log10(spread * 1.5))
    if not -6 < places < 9:
        return figure(value, min(max(digits, places + 1 + math.floor(math.log10(abs(value) or spread))), 16))
    return f"{round(value, places) + 0.0:.{max(places, 0)}f}".replace("-", "−")


def cells(quantity: Quantity, f: Figures) -> tuple[str, ...]:
    low, _, median, _, high = f.quantiles or (None,) * 5
    digits = 4 if f.mcse and f.sd and f.mcse > f.sd / 2000 else 5 if f.mcse else 3
    return (
        quantity.name,
        *(rounded(value, f.sd, digits) for value in (f.mean, f.sd)),
        UNDEFINED if f.mcse is None else figure(f.mcse, 2),
        *(rounded(value, f.sd) for value in (low, median, high)),
        *(UNDEFINED if ess is None else f"{ess:,.0f}" for ess in (f.ess_bulk, f.ess_tail)),
        UNDEFINED if f.rhat is None else f"{f.rhat:.3f}" if f.rhat < 100 else ">100",
    )
