"""The words that label a total or an average, and whether a number bears such a label out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

_TOTALS = (
    "total totals totale totaal totalt totali totales totaux totais sum sums subtotal subtotals subtotale gesamt "
    "insgesamt summe gesamtsumme gesamtergebnis zwischensumme somme suma summa soma somma razem celkem toplam "
    "yhteensä összesen итого всего сумма σ ∑ 合計 合计 總計 总计 総計 小計 小计 합계 총계"
)
_MEANS = (
    "mean means average averages avg mittelwert mittel durchschnitt ø moyenne media média promedio gemiddelde medel "
    "średnia keskiarvo среднее 平均 平均値 平均值 평균"
)
STATISTICS: dict[str, Callable[..., Any]] = {
    "sum": np.sum,
    "mean": np.mean,
    "median": np.median,
    "standard deviation": partial(np.std, ddof=1),
}
_KINDS = {
    **dict.fromkeys([*_TOTALS.split(), "all", "overall", "both", "combined", "marginal", "ergebnis", "計"], "sum"),
    **dict.fromkeys(_MEANS.split(), "mean"),
    **dict.fromkeys(["median", "mediana", "médiane"], "median"),
    **dict.fromkeys(["sd", "std", "stdev", "deviation"], "standard deviation"),
}
_SURE = re.compile(
    rf"(?:(?:row|col|column|grand|sub)[ -]?)?(?:{_TOTALS.replace(' ', '|')}|mean)(?: général)?\s*:?", re.I
)
_WORD = re.compile(r"[^\W\d_]+|∑")


def kind_of(label: str) -> str:
    """The statistic that a label may announce, or nothing. 'Average' may as well be a grade, and 'SD' a state."""
    kinds = [_KINDS[word] for word in _WORD.findall(label.casefold()) if word in _KINDS]
    return min(kinds, key=lambda kind: kind == "sum", default="")  # "Overall mean" is a mean


def any_kind(labels: Iterable[str]) -> bool:
    """Quick for a million labels."""
    return not _KINDS.keys().isdisjoint(_WORD.findall(" ".join(labels).casefold()))


def is_summary(label: str) -> bool:
    """Whether the label is hardly ever anything but a total or a mean."""
    return bool(_SURE.fullmatch(label))


def last_place(value: float) -> float:
    """The step of the last decimal that a number shows, or 0 if it is whole."""
    decimals = np.format_float_positional(value, 12).partition(".")[2]
    return 10.0 ** -len(decimals) if decimals else 0.0


def restates(value: float, others: np.ndarray, kind: str, rounding: float) -> bool:
    """Whether the value is that statistic of the others. Of fewer than two, or of zeros, it would be by chance."""
    others = others[np.isfinite(others)]
    if np.count_nonzero(others) < 2 or not value or not np.isfinite(value) or np.abs(others).max() > 1e150:
        return False
    return bool(abs(STATISTICS[kind](others) - value) <= rounding + 1e-9 * abs(value))
