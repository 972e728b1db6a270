"""One quadrature inside another, for a joint with one or two variables."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate, evaluate_all
from gibbs_core.algebra.expr import Expr
from gibbs_core.errors import Progress, unwatched
from gibbs_core.survey.line import Line, corner_values, corners_of
from gibbs_core.survey.quadrature import Intractable
from gibbs_core.survey.survey import Survey

AMPLE = 1.5e9  # points × the size of the density: a few seconds


class Nested:
    """Integrates the other variable out, leaving the marginal of variable `outer` and E[f | outer]."""

    def __init__(
        self, survey: Survey, outer: int, f: Expr, progress: Progress = unwatched, budget: float = AMPLE
    ) -> None:
        self.survey, self.outer, self.f = survey, outer, f
        self.axis = survey.axis(outer)
        self._cost = 30 + f.size + survey.joint.size
        # Where f averages to 0, only rounding is left to refine. Lifting f gives the error a size to be judged by.
        self._lift = 10 * _typical_size(survey, f)
        self._left = budget
        self._progress = progress

    def line(self) -> Line:
        survey, name = self.survey, self.survey.joint.names[self.outer]
        own = survey.sections[self.outer]
        others = set(survey.joint.names) - {name}
        logs = (*(factor.log for factor in survey.joint.factors), self.f)
        fixed = [corner for corner in corners_of(logs, name) if corner.names.isdisjoint(others)]
        extra = corner_values(fixed, survey.values, 1)[0]
        line = self.axis.line(self._integrand, *own.variable.domain.ends(survey.values), extra)
        return replace(line, value=line.value - self._lift)

    def diverges(self) -> bool:
        ends = self.survey.joint.variables[self.outer].domain.ends(self.survey.values)
        return self.axis.diverges(lambda x: self.at(x)[0], *ends)

    def at(self, x: Array) -> tuple[Array, Array]:
        """The log of the unnormalised marginal at each x, and the conditional mean of f."""
        survey, joint = self.survey, self.survey.joint
        if len(joint.variables) == 1:
            return self._point([x])
        inner = survey.sections[1 - self.outer]
        values = {**survey.values, joint.names[self.outer]: x}
        low, high = (np.broadcast_to(end, x.shape) for end in evaluate_all((inner.low, inner.high), values))
        axis = survey.axis(1 - self.outer)
        if axis.integer:
            low, high = (np.full(x.shape, end) for end in inner.variable.domain.ends(survey.values))
        empty = ~(low <= high)
        low, high = np.where(empty, 0.0, low), np.where(empty, 0.0, high)
        extra = corner_values(corners_of((*inner.logs, self.f), inner.name), values, len(x))

        def along(owner: Array, y: Array) -> tuple[Array, Array]:
            return self._point([x[owner, None], y][:: -1 if self.outer else 1])

        typical = float(np.median(survey.log_density(survey.cloud)))
        # Far out, a small mass still counts: it stands for a wide stretch, and is squared in the variance.
        floor = typical + np.log(axis.scale) - 35 - 3 * np.log1p(np.abs(x - self.axis.centre) / self.axis.scale)
        nodes = axis.nodes(along, low, high, extra, floor)
        return np.where(nodes.log_total > floor, nodes.log_total, -np.inf), nodes.average()  # less is unrefined noise

    def _integrand(self, _: Array, x: Array) -> tuple[Array, Array]:
        parts = [self.at(part) for part in np.array_split(x.ravel(), 1 + x.size // 128)]
        logs, values = (np.concatenate(part).reshape(x.shape) for part in zip(*parts, strict=True))
        return logs, values

    def _point(self, states: list[Array]) -> tuple[Array, Array]:
        survey = self.survey
        self._progress(None)
        self._left -= self._cost * max(state.size for state in states)
        if self._left < 0:
            raise Intractable
        logs = survey.log_density(states)
        return logs, np.broadcast_to(evaluate(self.f, survey.at(states)) + self._lift, logs.shape)


def _typical_size(survey: Survey, f: Expr) -> float:
    sizes = np.abs(evaluate(f, survey.at(survey.cloud)))
    return float(np.median(np.nan_to_num(sizes, posinf=0)))


def agreed(results: list[float | None], scale: float, survey: Survey) -> float | None:
    """Integrating in each order is an independent check on the other."""
    found = [result for result in results if result is not None]
    rounding = max(survey.axis(i).tolerance for i in range(len(results)))
    if len(found) < len(results) or max(found) - min(found) > scale * min(max(2e-6, 100 * rounding), 1e-3):
        return None
    return found[0]


def average(survey: Survey, f: Expr) -> float | None:
    try:
        lines = [Nested(survey, i, f).line() for i in range(len(survey.joint.variables))]
    except Intractable:
        return None
    if any(line.value_error > 1e-5 for line in lines):
        return None
    size = max(_typical_size(survey, f), *(line.mean(np.abs(line.value)) or 0.0 for line in lines))
    mean = agreed([line.mean(line.value) for line in lines], size + 1e-9, survey)
    return 0.0 if mean is not None and abs(mean) < 1e-8 * size else mean
