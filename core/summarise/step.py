"""One update, replayed: what was drawn from what, with the numbers of the moment."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from core.algebra.evaluate import Array, evaluate, evaluate_all
from core.algebra.expr import ZERO, Expr
from core.algebra.printing import FilledPrinter, figure, latex_name
from core.compile.program import Update
from core.compile.schemes.blocked import DrawBlock
from core.compile.schemes.metropolis import Walk
from core.compile.schemes.overrelaxed import ALPHA, Overrelaxed
from core.derive.conditional import Conditional
from core.derive.formulas import as_latex
from core.errors import listing
from core.exact.normal import ellipses
from core.run.run import Run
from core.target.target import Target


@dataclass(frozen=True)
class Curve:
    """A conditional's density, or a count's probabilities, along its own variable."""

    points: Array
    heights: Array
    integer: bool


@dataclass(frozen=True)
class Step:
    sweep: int
    variables: tuple[int, ...]
    before: Array
    after: Array
    method: str
    formula: tuple[str, ...]
    numbers: tuple[str, ...]
    outcome: str
    curve: Curve | None = None
    rings: tuple[Array, ...] = ()  # of a block that holds both plotted variables
    rejected: float | None = None  # a proposal that was turned down


def replay_step(run: Run, steps: int, pair: tuple[int, int], with_curve: bool = True) -> Step:
    """Update number `steps` of the first chain, counting from 1."""
    done = (steps - 1) // run.sampler.updates
    walker = run.rewound(0, done)
    walker.skip(steps - 1)
    before = walker.state.copy()
    walker = run.rewound(0, done)
    which, proposal = walker.trace(steps, pair)[-1, :2]
    update, after = run.sampler.program.plan.updates[int(which)], walker.state.copy()
    target, model = run.target, run.target.model
    variables = tuple(model.index(c.name) for c in update.conditionals)
    drawn = model.describe(after, [c.name for c in update.conditionals])
    if len(variables) > 1 or isinstance(update, DrawBlock):
        return _joint_step(target, update, done + 1, variables, before, after, pair, f"Drew {drawn}")
    (conditional,) = update.conditionals
    values = model.at(target.values, before)
    family = conditional.family(values)
    method, outcome, rejected = (
        f"Exact draw: {family}" if family else "No named family: slice sampling",
        f"Drew {drawn}",
        None,
    )
    if isinstance(update, Overrelaxed):
        method = f"Overrelaxed: thrown past the mean, α = {figure(ALPHA)}"
    elif isinstance(update, Walk):
        method = "Metropolis: a random step, accepted or not"
        here = before[variables[0]]
        with np.errstate(all="ignore"):
            ratio = np.exp(np.diff(conditional.log_density(values, np.array([here, proposal])))[0])
        rejected = None if after[variables[0]] == proposal else float(proposal)
        shown = f"{conditional.name} = {conditional.variable.show(proposal)}"
        fate = "Accepted" if rejected is None else "Rejected"
        outcome = f"{fate} {shown}, with a chance of {figure(min(ratio, 1), 2)} to accept"
    formula = tuple(as_latex(model, conditional, values))
    curve = curve_of(target, conditional, before) if with_curve else None
    numbers = _numbers(target, conditional, before, curve)
    return Step(done + 1, variables, before, after, method, formula, numbers, outcome, curve, rejected=rejected)


def curve_of(target: Target, conditional: Conditional, state: Array) -> Curve | None:
    line = target.line(conditional, state)
    if line is None or not np.isfinite(line.log_total):
        return None
    low, lower, upper, high = line.quantiles(1e-4, 0.05, 0.95, 1 - 1e-4)
    if line.integer:
        shown = slice(None) if conditional.variable.labels else (line.x >= low) & (line.x <= high)
        stride = 1 + len(line.x[shown]) // 1200
        return Curve(line.x[shown][::stride], line.share[shown][::stride], True)
    low, high = max(low, 3 * lower - 2 * upper), min(high, 3 * upper - 2 * lower)
    points = np.linspace(low, high, 301)
    logs = conditional.log_density(target.model.at(target.values, state), points)
    with np.errstate(over="ignore"):
        return Curve(points, np.nan_to_num(np.exp(logs - line.log_total), posinf=0), False)


def _numbers(target: Target, conditional: Conditional, state: Array, curve: Curve | None) -> tuple[str, ...]:
    model, values = target.model, target.model.at(target.values, state)
    lines = [f"Given {model.describe(state, conditional.blanket)}:"] if conditional.blanket else []
    if conditional.match and conditional.holds(values):
        match = conditional.match
        lines += [_worked(name, e, values) for name, e in zip(match.family.arguments, match.arguments, strict=True)]
        if conditional.truncated or match.shift != ZERO:
            low, high = evaluate_all((conditional.low, conditional.high), values)
            lines.append(f"between {figure(low)} and {figure(high)}")
    elif curve and curve.integer:
        likeliest = np.sort(np.argsort(-curve.heights, kind="stable")[:5])
        lines += [f"P({conditional.variable.show(curve.points[k])}) = {figure(curve.heights[k])}" for k in likeliest]
    elif sum(model.factors[i].shown.size for i in conditional.factors) < 60:
        printer = FilledPrinter({name: value for name, value in values.items() if name != conditional.name})
        lines.append("∝ " + " × ".join(printer.operand(model.factors[i].shown, 2) for i in conditional.factors))
    return tuple(lines)


def _worked(name: str, e: Expr, values: dict[str, object]) -> str:
    result = figure(evaluate(e, values))
    working = FilledPrinter(values)(e) if e.size < 40 else result
    return f"{name} = {result}" if working == result else f"{name} = {working} = {result}"


def _joint_step(
    target: Target,
    update: Update,
    sweep: int,
    variables: tuple[int, ...],
    before: Array,
    after: Array,
    pair: tuple[int, int],
    outcome: str,
) -> Step:
    model, names = target.model, [c.name for c in update.conditionals]
    left = r",\, ".join(map(latex_name, names[:6])) + (r", \ldots" if len(names) > 6 else "")
    left += r" \mid \text{rest}" * (len(names) < len(model.names))
    method = f"Exact draw: {listing(names)} together"
    moments = isinstance(update, DrawBlock) and update.block.moments(model.at(target.values, before))
    if not moments:
        return Step(sweep, variables, before, after, method, (rf"{left} \sim p({left})",), (), outcome)
    mean, covariance = moments
    numbers = [
        f"{name}: mean {figure(m)}, variance {figure(v)}"
        for name, m, v in zip(names[:5], mean, np.diag(covariance), strict=False)
    ]
    rings: list[Array] = []
    if pair[0] != pair[1] and set(pair) <= set(variables):
        k = [variables.index(i) for i in pair]
        rings = ellipses(mean[k], covariance[np.ix_(k, k)])
    formula = (rf"{left} \sim", r"\mathrm{N}(m,\; \Sigma)")
    return Step(sweep, variables, before, after, method, formula, tuple(numbers), outcome, rings=tuple(rings))
