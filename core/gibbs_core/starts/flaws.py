"""Whether the plates of a joint with no direction make a density. Its formulas in scalars are left to the survey."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gibbs_core.algebra.evaluate import Array, sum_of_logs
from gibbs_core.algebra.expr import Expr
from gibbs_core.algebra.printing import figure
from gibbs_core.errors import InputError, Place, listing
from gibbs_core.model.batches import batches
from gibbs_core.model.cells import CONSTANT, PARAMETER
from gibbs_core.model.graph import Graph
from gibbs_core.model.plates import DECLARED, STATE, Plate
from gibbs_core.model.variables import Flaw
from gibbs_core.starts.blame import described
from gibbs_core.starts.descent import Descent

Complaint = Callable[[str, Place | None], InputError]
_BOLDNESS = np.array([1, 1, 1, 0.3, 3, 3, 10, 30])
_WORK = 400_000  # in cells × states


@np.errstate(all="ignore")
def check_plates(graph: Graph, descent: Descent, error: Complaint) -> None:
    """At states of all sizes, as many as take little time."""
    size, rng = graph.cells.size, np.random.default_rng(0)
    nothing = np.full(size, np.nan)
    for turn in range(int(np.clip(_WORK // size // len(_BOLDNESS), 1, 8))):
        boldness = _BOLDNESS[: max(2, _WORK // size)] * (-1) ** np.arange(len(_BOLDNESS))[: max(2, _WORK // size)]
        for batch in batches(len(boldness), size):
            states = descent.states(nothing, rng.normal(size=size), boldness[batch])
            check_flaws(graph, states, error)
        if not turn:
            _check_constants(graph, states[:, 0], error)
        if not (graph.flaws or any(plate.flaws for plate in graph.random)):
            return


def check_flaws(graph: Graph, states: Array, error: Complaint) -> None:
    """A flaw counts only at a state where no factor is zero."""
    flaws: list[tuple[Plate | None, Flaw]] = [(plate, flaw) for plate in graph.random for flaw in plate.flaws]
    flaws += [(None, flaw) for flaw in graph.flaws]
    if not flaws:
        return
    counts = sum_of_logs(graph.log_factors(plate, states).min(axis=0) for plate in graph.random) != -np.inf
    for plate, flaw in flaws:
        columns = plate.columns if plate else graph.scalars
        for row, k in np.argwhere((columns.evaluate([flaw.condition], states)[0] > 0) & counts)[:1]:
            slots = [at[row] for name, at in columns.slots.items() if name in flaw.condition.names]
            varies = not np.isin(graph.kind[slots], (CONSTANT, PARAMETER)).all()
            advice = ". Narrow a variable's range, as in `var x in (0, inf)`, or change the formula" if varies else ""
            where = (
                _values(graph, plate, flaw.condition, states[:, k], row)
                if plate
                else graph.describe(states[:, k], np.array(slots, int))
            )
            raise error(f"The density is {flaw.what}{f' at {where}' if where else ''}{advice}", flaw.place)


def _check_constants(graph: Graph, state: Array, error: Complaint) -> None:
    """The factors that no variable can change."""
    for plate in graph.random:
        if plate.law == DECLARED:
            low, high = (end[0] for end in plate.columns.evaluate(plate.exprs[1:], state, np.zeros(1, int)))
            if not (np.ceil(low) <= high if graph.ranges.integer[plate.targets[0]] else low < high):
                cause = f"The range of {plate.statement.name}, from {figure(low)} to {figure(high)}, is empty"
                raise error(cause, plate.statement.place)
            continue
        fixed = graph.parameter_names | plate.columns.data.keys()
        for log in (factor.log for factor in plate.factors if factor.log.names <= fixed - {STATE.value}):
            for row in np.flatnonzero(~np.isfinite(plate.columns.evaluate([log], state)[0]))[:1]:
                if plate.law != "term":
                    raise error(described(graph, plate, state, row).cause.removesuffix("."), plate.statement.place)
                where = _values(graph, plate, log, state, row)
                cause = f"{plate.statement.text} is zero, infinite or undefined{f' at {where}' if where else ''}"
                raise error(f"Whatever the variables are, {cause}", plate.statement.place)


def _values(graph: Graph, plate: Plate, e: Expr, state: Array, row: int) -> str:
    """Those in one row of an expression, apart from the parameters."""
    columns = plate.columns
    cells = [at[row] for name, at in (columns.slots | columns.sources).items() if name in e.names]
    named = [f"{graph.cells.label(at)} = {figure(state[at])}" for at in cells if at not in graph.parameters]
    others = e.names & columns.data.keys() - columns.sources.keys()
    return listing([*named, *(f"{graph.names.labels[name]} = {figure(columns.data[name][row])}" for name in others)])
