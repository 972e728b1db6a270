"""Judging a prediction, and the figures of the run that an answer or a reply may name."""

from __future__ import annotations

import re
from dataclasses import dataclass

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.figures import figures_of
from gibbs_core.diagnose.quantities import estimate
from gibbs_core.diagnose.table import UNDEFINED, rounded
from gibbs_core.errors import InputError
from gibbs_core.exact.answer import Exact
from gibbs_core.export.draws import Draws
from gibbs_core.model.variables import parse_number

_OF_DRAWS = {"mean": "mean", "sd": "sd", "error": "mcse", "ess": "ess_bulk", "r-hat": "rhat"}
KINDS = (*_OF_DRAWS, "value", "exact mean", "exact sd")
_PLACES = {"ess": 0, "r-hat": 3}
_ROUNDING = 1e-12  # what quadrature leaves of a mean of 0
_FIGURE = rf"({'|'.join(KINDS)}) of ([^{{}}]+)"
_QUOTED = re.compile(rf"\{{{_FIGURE}\}}", re.IGNORECASE)


@dataclass(frozen=True)
class Moment:
    """The run as far as the playhead. `state` has the recorded variables there, if a step is on show."""

    draws: Draws
    exact: Exact
    state: Array | None


@dataclass(frozen=True)
class Figure:
    """Such as "exact mean of x > 1"."""

    kind: str
    of: str

    @classmethod
    def named(cls, text: str) -> Figure | None:
        found = re.fullmatch(_FIGURE, text, re.IGNORECASE)
        return cls(found[1].lower(), found[2].strip()) if found else None

    def at(self, moment: Moment) -> tuple[float | None, str]:
        """With as many digits as are worth showing."""
        target, kept = moment.draws.target, moment.draws.kept
        quantity, value = estimate(target.model, self.of), None
        if self.kind == "exact mean":
            value = quantity.exact_mean(moment.exact)
        elif self.kind == "exact sd":
            mean = quantity.exact_mean(moment.exact)
            square = estimate(target.model, f"({self.of})^2").exact_mean(moment.exact)
            value = None if mean is None or square is None else max(square - mean**2, 0) ** 0.5
        elif self.kind == "value":
            value = None if moment.state is None else quantity.draws(target, moment.state[:, None, None]).item()
        elif kept.size:
            figures = figures_of(quantity.draws(target, kept))
            value = getattr(figures, _OF_DRAWS[self.kind])
            if self.kind == "mean" and figures.mcse:
                return value, rounded(value, figures.mcse, 2)
        if value is None:
            return None, UNDEFINED
        if self.kind in _PLACES:
            return value, f"{value:,.{_PLACES[self.kind]}f}"
        if self.kind.startswith("exact") and abs(value) < _ROUNDING:
            value = 0.0
        return value, figure(value, 2 if self.kind in ("error", "sd") else 4)


def figures_in(text: str) -> list[Figure]:
    return [Figure(kind.lower(), of.strip()) for kind, of in _QUOTED.findall(text)]


def filled(text: str, moment: Moment) -> str:
    return _QUOTED.sub(lambda found: figures_in(found[0])[0].at(moment)[1], text)


def readings(typed: str) -> list[float]:
    """What a typed number may mean: 16% is 0.16, or 16 if the question is in per cent."""
    text = typed.strip()
    if re.fullmatch(r"[-−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text):
        text = text.replace(",", "")
    top, slash, bottom = text.removesuffix("%").partition("/")
    value, divisor = parse_number(top, "Your answer"), parse_number(bottom, "Your answer") if slash else 1
    if not divisor:
        raise InputError("Your answer divides by 0.")
    return [value / divisor / 100, value / divisor] if text.endswith("%") else [value / divisor]


@dataclass(frozen=True)
class Question:
    """With `choices`, the answer is one of them, or None if none is wrong. `within` may be `relative` to the answer."""

    choices: tuple[str, ...]
    answer: str | float | Figure | None
    within: float = 0.05
    relative: bool = True

    def judge(self, given: str, moment: Moment | None) -> tuple[bool | None, str]:
        """Whether it is right, if that can be said, and the right answer."""
        if self.answer is None or isinstance(self.answer, str):
            return (None, "") if self.answer is None else (given == self.answer, self.answer)
        if isinstance(self.answer, Figure):
            right, words = self.answer.at(moment) if moment else (None, "")
        else:
            right, words = self.answer, figure(self.answer, 6)
        if right is None:
            return None, ""
        slack = self.within * (abs(right) if self.relative else 1) + 1e-12 * (1 + abs(right))
        return any(abs(value - right) <= slack for value in readings(given)), words
