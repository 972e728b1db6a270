"""What is shown of one update, and the pieces that every kind of model makes it from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import OVER, Array, Values, evaluate, evaluate_all
from gibbs_core.algebra.expr import ZERO, walk
from gibbs_core.algebra.printing import TextPrinter, figure
from gibbs_core.derive.conditional import Conditional
from gibbs_core.target.line import Line


@dataclass(frozen=True)
class Curve:
    """A conditional's density, or a count's probabilities, along its own variable."""

    points: Array
    heights: Array
    integer: bool


@dataclass(frozen=True)
class StepView:
    names: tuple[str, ...]
    method: str
    formula: tuple[str, ...]
    numbers: tuple[str, ...]
    outcome: str
    curve: Curve | None = None
    rings: tuple[Array, ...] = ()  # of a block that holds both plotted variables
    rejected: float | None = None  # a proposal that was turned down


def method_of(family: str | None) -> str:
    return f"Exact draw: {family}" if family else "No named family: slice sampling"


def curve_of(line: Line | None, log_density: Callable[[Array], Array], whole: bool = False) -> Curve | None:
    """Over the bulk of the mass, unless the `whole` of an integer's range is wanted."""
    if line is None or not np.isfinite(line.log_total):
        return None
    low, lower, upper, high = line.quantiles(1e-4, 0.05, 0.95, 1 - 1e-4)
    if line.integer:
        shown = slice(None) if whole else (line.x >= low) & (line.x <= high)
        stride = 1 + len(line.x[shown]) // 1200
        return Curve(line.x[shown][::stride], line.share[shown][::stride], True)
    points = np.linspace(max(low, 3 * lower - 2 * upper), min(high, 3 * upper - 2 * lower), 301)
    with np.errstate(over="ignore"):
        return Curve(points, np.nan_to_num(np.exp(log_density(points) - line.log_total), posinf=0), False)


def worked_arguments(conditional: Conditional, values: Values, printer: TextPrinter) -> list[str]:
    """'mean = 0.5 × (−10) = −5', for each of the family's arguments."""
    assert conditional.match is not None
    lines = []
    for name, e in zip(conditional.match.family.arguments, conditional.match.arguments, strict=True):
        result = figure(evaluate(e, values))
        working = printer(e) if e.size < 40 and not any(node.op in (*OVER, "pick") for node in walk(e)) else result
        lines.append(f"{name} = {result}" if working == result else f"{name} = {working} = {result}")
    if conditional.truncated or conditional.match.shift != ZERO:
        low, high = evaluate_all((conditional.low, conditional.high), values)
        lines.append(f"between {figure(low)} and {figure(high)}")
    return lines


def likeliest(curve: Curve, show: Callable[[float], str]) -> list[str]:
    chosen = np.sort(np.argsort(-curve.heights, kind="stable")[:5])
    return [f"P({show(curve.points[k])}) = {figure(curve.heights[k])}" for k in chosen]
