"""What is shown of one step: words, symbols and numbers."""

from __future__ import annotations

from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import partial

import numpy as np

from gibbs_core.algebra.evaluate import OVER, Array, Values, evaluate, evaluate_all
from gibbs_core.algebra.expr import ZERO, walk
from gibbs_core.algebra.printing import FilledPrinter, figure
from gibbs_core.derive.board.derivation import derive
from gibbs_core.derive.board.lines import Board, conditional_latex
from gibbs_core.derive.conditional import Conditional, anchored
from gibbs_core.derive.formulas import argument_names, listed_latex
from gibbs_core.derive.local import Local
from gibbs_core.derive.product import chances_of, entries_of, worked_product
from gibbs_core.errors import listing
from gibbs_core.model.graph import Graph
from gibbs_core.survey.line import Line, conditional_line, line_through

_MOST_CHANCES = 5
_MOST_FOR_A_CURVE = 30_000  # cells in the model. Each of a curve's thousands of points needs a copy of them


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
    guessed: bool = False
    proposed: float | None = None  # by Metropolis, from the density in `proposal`
    proposal: Curve | None = None


@dataclass(frozen=True)
class Moment:
    """One instance of an update, with the whole state on each side of it. `watched` are the plotted addresses."""

    graph: Graph
    instance: int
    moved: Array
    before: Array
    after: Array
    proposal: float
    watched: tuple[int, ...]
    left_out: Array  # marks the predictions that this scheme leaves out of their parents' conditionals
    report: Array  # see `KernelWriter.report`


def node_view(local: Local, moment: Moment) -> StepView:
    if local.graph.tables:
        return _product_view(local, moment)
    graph, conditional, values = local.graph, local.nodes.conditional, local.values(moment.before)
    curve, named, family = _curve(local, moment.before), conditional.holds(values), conditional.family(values)
    numbers = given_lines(local, moment.before)
    if named:
        numbers += worked_arguments(anchored(conditional), values, graph.cells.arrays.keys())
    elif curve and curve.integer:
        numbers += likeliest(curve, conditional, values)
    elif graph.is_formula and 0 < sum(e.size for e in local.written) < 60:
        printer = FilledPrinter({name: value for name, value in values.items() if name != local.name})
        numbers.append("∝ " + " × ".join(printer.operand(e, 2) for e in local.written))
    method = f"Exact draw: {family}" if family else "No named family: slice sampling"
    outcome = f"Drew {graph.describe(moment.after, moment.moved)}"
    formula = conditional_latex(local, values, moment.left_out)
    return StepView((local.name,), method, formula, tuple(numbers), outcome, curve, guessed=not conditional.derived)


def _product_view(local: Local, moment: Moment) -> StepView:
    chances, numbers = chances_of(entries_of(local, moment.before)), tuple(worked_product(local, moment.before))
    outcome = f"Drew {local.graph.describe(moment.after, moment.moved)}"
    curve = Curve(np.arange(float(len(chances))), chances, True)
    return StepView((local.name,), "Exact draw: from the tables", conditional_latex(local, {}), numbers, outcome, curve)


def given_lines(local: Local, state: Array) -> list[str]:
    graph = local.graph
    if graph.directed or (len(local.blanket) > 8 and not graph.is_formula):
        return [f"Uses {len(local.factors):,} of {len(graph.factor_nodes):,} factors."]
    return [f"Given {graph.describe(state, local.blanket)}:"] if local.blanket.size else []


def joint_view(moment: Moment, method: str, family: str, *remarks: str) -> StepView:
    """For several nodes, whose names or number go in the `method`. `family` is LaTeX, where there is one."""
    graph, moved = moment.graph, moment.moved
    shown = moved[graph.drawn[moved]] if graph.drawn[moved].any() else moved
    ends = [graph.cells.label(at) for at in (*shown[:5], *shown[5:][-1:])]
    names = tuple(ends) if len(shown) <= 4 else (*ends[:3], f"{len(shown) - 3:,} more")
    left = listed_latex(ends) + ("" if len(shown) == graph.drawn.sum() else r" \mid \text{rest}")
    changed = (moment.after[moved] != moment.before[moved]).any()
    formula: tuple[str, ...] = (rf"{left} \sim", family) if family else (rf"p({left})",)
    if family and len(shown) > 1 and not np.ptp(graph.node_of[shown]):  # one multivariate node
        board = Board(derive(graph, int(shown[0]), left_out=moment.left_out), compact=True)
        if vector := board.derivation.vector:
            names, formula, method = (board.name,), board.card, f"Exact draw: {vector.family}"
    return StepView(
        names,
        method.format(listing(names) if len(shown) <= 4 else f"these {len(shown):,}"),
        formula,
        remarks,
        f"Drew {graph.describe(moment.after, shown, 4)}" if changed else "The values stay as they were",
    )


def _curve(local: Local, state: Array) -> Curve | None:
    conditional, values = local.nodes.conditional, local.values(state)
    whole = bool(conditional.variable.labels)
    if not any(node.op in (*OVER, "pick", "after") for log in conditional.logs for node in walk(log)):
        values[conditional.name] = np.nan_to_num(values[conditional.name])
        return curve_of(conditional_line(conditional, values), partial(conditional.log_density, values), whole)
    if len(state) * (1 + len(local.graph.ancestry.below(np.array([local.address]))[1]) // 20) > _MOST_FOR_A_CURVE:
        return None
    domain, log_density = conditional.variable.domain, partial(local.log_density, state)
    line = line_through(log_density, np.nan_to_num(state[local.address]), np.array(domain.ends(values)), domain.integer)
    return curve_of(line, log_density)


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


def worked_arguments(conditional: Conditional, values: Values, taken: Set[str]) -> list[str]:
    """'mean = 0.5 × (−10) = −5', for each of the family's arguments."""
    assert conditional.match is not None
    lines, printer, match = [], FilledPrinter(values), conditional.match
    for name, e in zip(argument_names(match.family.arguments, taken), match.arguments, strict=True):
        result = figure(evaluate(e, values))
        working = printer(e) if e.size < 40 and not any(node.op in (*OVER, "pick") for node in walk(e)) else result
        lines.append(f"{name} = {result}" if working == result else f"{name} = {working} = {result}")
    if conditional.truncated or match.shift != ZERO:
        low, high = evaluate_all((conditional.low, conditional.high), values)
        lines.append(f"between {figure(low)} and {figure(high)}")
    return lines


def likeliest(curve: Curve, conditional: Conditional, values: Values) -> list[str]:
    """A few values with their chances, and then that of all the others, if there are any."""
    variable, (low, high) = conditional.variable, evaluate_all((conditional.low, conditional.high), values)
    order = np.argsort(-curve.heights, kind="stable")
    chosen = np.sort(order[np.isin(curve.points[order], variable.domain.values or curve.points)][:_MOST_CHANCES])
    lines = [f"P({variable.show(curve.points[k])}) = {figure(curve.heights[k])}" for k in chosen]
    if len(chosen) >= (len(variable.domain.values) or high - low + 1):
        return lines
    rest = 1 - curve.heights[chosen].sum()
    return [*lines, f"P(any other value) = {figure(rest)}" if rest > 1e-9 else "P(any other value) < 1e−9"]
