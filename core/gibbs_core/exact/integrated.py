"""A joint with one or two variables, by quadrature."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ZERO, Expr, symbol
from gibbs_core.errors import Progress
from gibbs_core.exact.answer import Exact, Marginal, Unknown, bulk, count_marginal
from gibbs_core.exact.nested import Nested, agreed, average
from gibbs_core.exact.outlines import outlines
from gibbs_core.exact.pieces import count_pieces
from gibbs_core.survey.line import Line
from gibbs_core.survey.quadrature import Intractable
from gibbs_core.survey.survey import Survey

_FEWEST_POINTS = 1e6  # that two continuous variables take


def integrated(survey: Survey, progress: Progress, budget: float) -> Exact:
    names = survey.joint.names
    if sum(not v.domain.integer for v in survey.joint.variables) == 2 and _FEWEST_POINTS * survey.joint.size > budget:
        return Unknown()
    offsets = [symbol(name) - survey.axis(i).centre for i, name in enumerate(names)]
    rules = [
        Nested(survey, i, offsets[1 - i] if len(names) == 2 else ZERO, progress, budget) for i in range(len(names))
    ]
    try:
        if any(rule.diverges() for rule in rules):
            return Unknown(diverges=True)
        lines = [rule.line() for rule in rules]
        sound = all(
            np.isfinite(line.log_total)
            and line.mean(line.share * 0 + 1)
            and not (line.integer and _beyond(rule, line))
            and line.error < 1e-4 + 100 * rule.axis.tolerance
            for line, rule in zip(lines, rules, strict=True)
        )
        if sound and agreed([line.log_total for line in lines], 1.0, survey) is not None:
            return IntegratedExact(survey, rules, lines)
    except Intractable:
        pass
    return Unknown()


def _beyond(rule: Nested, line: Line) -> bool:
    """Whether there is known to be mass outside the window that was summed."""
    marks = rule.axis.marks[(rule.axis.marks < line.x[0]) | (rule.axis.marks > line.x[-1])]
    return bool(marks.size and (rule.at(marks)[0] > line.log_total - 25).any())


class IntegratedExact(Exact):
    def __init__(self, survey: Survey, rules: list[Nested], lines: list[Line]) -> None:
        self.survey = survey
        self.lines = lines
        self.marginals = [_marginal(rule, line) for rule, line in zip(rules, lines, strict=True)]

    def marginal(self, i: int) -> Marginal:
        return self.marginals[i]

    def correlation(self, i: int, j: int) -> float | None:
        first, second = self.marginals
        if not (first.sd and second.sd):
            return None
        estimates = [
            line.mean((line.x - marginal.mean) * line.value / (first.sd * second.sd))
            for line, marginal in zip(self.lines, self.marginals, strict=True)
        ]
        correlation = agreed(estimates, 5.0, self.survey)
        return 0.0 if correlation and abs(correlation) < 1e-7 else correlation

    def outlines(self, i: int, j: int) -> list[Array]:
        x, y, logs = self._on_grid(i, j)
        with np.errstate(all="ignore"):
            density = np.nan_to_num(np.exp(logs - self.lines[0].log_total), posinf=0)
        return outlines(x, y, density, (self.lines[i].integer, self.lines[j].integer))

    def pieces(self) -> int:
        return self._pieces

    @cached_property
    def _pieces(self) -> int:
        return count_pieces(self._on_grid(0, 1)[2] > -np.inf) if len(self.lines) == 2 else 1

    def _on_grid(self, i: int, j: int) -> tuple[Array, Array, Array]:
        x, y = (_grid(self.marginals[k]) for k in (i, j))
        states = [x[:, None], y[None, :]][:: -1 if i else 1]
        return x, y, self.survey.log_density(states)

    def expectation(self, f: Expr) -> float | None:
        return average(self.survey, f)


def _marginal(rule: Nested, line: Line) -> Marginal:
    centre = rule.axis.centre
    offset = line.mean(line.x - centre)
    variance = None if offset is None else line.mean((line.x - centre - offset) ** 2)
    mean = None if offset is None else centre + offset
    if mean is not None and abs(mean) < 1e-7 * rule.axis.scale:
        mean = 0.0
    sd = None if variance is None else variance**0.5
    if line.integer:
        return count_marginal(line.x, line.share, mean, sd)
    cumulative = line.share.cumsum()
    low, high = bulk(line.cuts, cumulative)
    points = np.linspace(low - (high - low) / 25, high + (high - low) / 25, 241)
    with np.errstate(over="ignore"):
        heights = np.nan_to_num(np.exp(rule.at(points)[0] - line.log_total), posinf=0)
    return Marginal(points, heights, line.cuts, cumulative, False, mean, sd)


def _grid(marginal: Marginal) -> Array:
    """Evenly spaced values, and more where the mass is."""
    if marginal.integer:
        return marginal.points[:: 1 + len(marginal.points) // 400]
    low, high = marginal.points[[0, -1]]
    dense = marginal.quantile(np.concatenate([np.linspace(0.002, 0.998, 120), [2e-4, 1 - 2e-4]]))
    return np.unique(np.concatenate([np.linspace(low - (high - low) / 10, high + (high - low) / 10, 300), dense]))
