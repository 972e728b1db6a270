"""One update, replayed: what was drawn from what, with the numbers of the moment."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import FilledPrinter, figure
from gibbs_core.compile import rules
from gibbs_core.compile.plated.each import Each
from gibbs_core.compile.program import Update
from gibbs_core.compile.schemes.blocked import DrawBlock
from gibbs_core.compile.single import Single
from gibbs_core.derive.conditional import Conditional
from gibbs_core.derive.formulas import as_latex, listed_latex
from gibbs_core.errors import listing
from gibbs_core.exact.normal import ellipses
from gibbs_core.run.run import Run
from gibbs_core.summarise.graph_step import graph_view
from gibbs_core.summarise.step_view import Curve, StepView, curve_of, likeliest, method_of, worked_arguments
from gibbs_core.target.graph import GraphTarget
from gibbs_core.target.target import Target


@dataclass(frozen=True)
class Step:
    """`moved` holds addresses. `variables` are the recorded ones among them, as are `before` and `after`."""

    sweep: int
    variables: tuple[int, ...]
    moved: Array
    before: Array
    after: Array
    view: StepView


def replay_step(run: Run, steps: int, pair: tuple[int, int]) -> Step:
    """Update number `steps` of the first chain, counting from 1."""
    done, program, target = (steps - 1) // run.sampler.updates, run.sampler.program, run.target
    walker = run.rewound(0, done)
    walker.skip(steps - 1)
    state = walker.state.copy()
    walker = run.rewound(0, done)
    which, proposal = walker.trace(steps, pair)[-1, :2]
    (update, instance), moved = program.plan.locate(int(which)), program.plan.moved_by(int(which))
    variables = tuple(np.flatnonzero(np.isin(program.recorded, moved)).tolist())
    if isinstance(target, GraphTarget):
        view = graph_view(target, update, instance, moved, state, walker.state)
    elif isinstance(update, Single):
        view = _single_view(target, update.conditional, state, walker.state)
    else:
        view = _joint_view(target, update, moved, state, walker.state, pair)
    if isinstance(update, Single | Each) and update.rule is rules.overrelax:
        view = replace(view, method=f"Overrelaxed: thrown past the mean, α = {figure(rules.ALPHA)}")
    elif isinstance(update, Single | Each) and update.rule is rules.walk:
        accepted = walker.state[moved[0]] == proposal
        shown = target.model.variables[variables[0]].show(proposal) if variables else figure(proposal)
        outcome = f"{'Accepted' if accepted else 'Rejected'} {view.names[0]} = {shown}"
        view = replace(
            view,
            method="Metropolis: a random step, accepted or not",
            outcome=outcome,
            rejected=None if accepted else float(proposal),
        )
    return Step(done + 1, variables, moved, state[program.recorded], walker.recorded, view)


def _single_view(target: Target, conditional: Conditional, before: Array, after: Array) -> StepView:
    model, values = target.model, target.model.at(target.values, before)
    curve = curve_of(
        target.line(conditional, before), partial(conditional.log_density, values), bool(conditional.variable.labels)
    )
    return StepView(
        (conditional.name,),
        method_of(conditional.family(values)),
        tuple(as_latex(model, conditional, values)),
        _numbers(target, conditional, before, curve),
        f"Drew {model.describe(after, [conditional.name])}",
        curve,
    )


def _numbers(target: Target, conditional: Conditional, state: Array, curve: Curve | None) -> tuple[str, ...]:
    model, values = target.model, target.model.at(target.values, state)
    lines = [f"Given {model.describe(state, conditional.blanket)}:"] if conditional.blanket else []
    if conditional.match and conditional.holds(values):
        lines += worked_arguments(conditional, values, FilledPrinter(values))
    elif curve and curve.integer:
        lines += likeliest(curve, conditional.variable.show)
    elif sum(model.factors[i].shown.size for i in conditional.factors) < 60:
        printer = FilledPrinter({name: value for name, value in values.items() if name != conditional.name})
        lines.append("∝ " + " × ".join(printer.operand(model.factors[i].shown, 2) for i in conditional.factors))
    return tuple(lines)


def _joint_view(
    target: Target, update: Update, moved: Array, before: Array, after: Array, pair: tuple[int, int]
) -> StepView:
    model, variables = target.model, moved.tolist()
    names = tuple(model.names[i] for i in variables)
    left = listed_latex(names) + r" \mid \text{rest}" * (len(names) < len(model.names))
    view = StepView(
        names,
        f"Exact draw: {listing(names)} together",
        (rf"{left} \sim p({left})",),
        (),
        f"Drew {model.describe(after, names)}",
    )
    moments = isinstance(update, DrawBlock) and update.block.moments(model.at(target.values, before))
    if not moments:
        return view
    mean, covariance = moments
    numbers = [
        f"{name}: mean {figure(m)}, variance {figure(v)}"
        for name, m, v in zip(names[:5], mean, np.diag(covariance), strict=False)
    ]
    rings: list[Array] = []
    if pair[0] != pair[1] and set(pair) <= set(variables):
        k = [variables.index(i) for i in pair]
        rings = ellipses(mean[k], covariance[np.ix_(k, k)])
    return replace(
        view, formula=(rf"{left} \sim", r"\mathrm{N}(m,\; \Sigma)"), numbers=tuple(numbers), rings=tuple(rings)
    )
