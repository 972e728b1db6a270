"""What to tell the user when a kernel stops."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.compile import protocol as at
from gibbs_core.compile.plated.stored import checked_plates, doubtful_indices, out_of_range
from gibbs_core.compile.program import Plan
from gibbs_core.errors import InputError
from gibbs_core.target.graph import GraphTarget
from gibbs_core.target.target import Target

_DRIFT = "left the range of numbers. A chain drifts off like this when the density has no finite integral"


def failure(target: Target, plan: Plan, status: int, step: int, sweep: int, state: Array) -> Exception:
    if status not in (at.IMPROPER, at.OVERFLOW, at.STUCK, at.FLAWED):
        return RuntimeError(f"The kernel failed with status {status}.")
    if isinstance(target, GraphTarget):
        return _in_graph(target, plan, status, step, f"In sweep {sweep:,},", state)
    where = f"In sweep {sweep:,}, at {target.model.describe(state)},"
    if target.model.guesses and not np.isfinite(target.model.log_density(target.values, state[:, None])).all():
        return target.error(f"{where} the chain is where the density has no mass. A guess let it leave the support")
    if status == at.FLAWED:
        try:
            target.check_flaws(state[:, None])
        except InputError as error:
            return error
        return target.error(f"{where} the density is negative or undefined")
    conditional = target.conditionals[plan.moved_by(step)[0]]
    runaway = np.abs(state).max() > 1e100 or np.abs(state[state != 0]).min(initial=1) < 1e-100
    if status == at.OVERFLOW or (status == at.IMPROPER and runaway):
        return target.error(f"{where} {conditional.name} {_DRIFT}")
    if status == at.IMPROPER:
        return target.improper(conditional, state)
    return target.error(f"{where} the density of {conditional.name} is zero, infinite or undefined. Try another start")


def _in_graph(target: GraphTarget, plan: Plan, status: int, step: int, where: str, state: Array) -> InputError:
    graph = target.model.graph
    if status == at.FLAWED:
        for plate, pick, index, size in doubtful_indices(
            graph, checked_plates(graph, graph.kept_for(target.model.recorded))
        ):
            values, wrong = plate.columns.evaluate([index, out_of_range(index, size)], state)
            if wrong.any():
                node = graph.cells.label(plate.targets[wrong.argmax()])
                cause = (
                    f"{where} {node} reads {pick.value[0]} at the index {figure(values[wrong.argmax()])}, "
                    "which a draw produced"
                )
                return target.error(f"{cause}. It must be a whole number from 1 to {size}", plate.statement.place)
    logs = target.repairer.logs(state)
    if status != at.OVERFLOW and not np.isfinite(logs).all():
        fault = target.repairer.fault(state, int(np.argmin(np.isfinite(logs))))
        return InputError(f"{where} {fault.cause}", fault.place, target.model.name)
    addresses = plan.moved_by(step)
    statement, name = graph.statement_at(addresses[0]), graph.cells.array_at(addresses[0]).name
    what = _DRIFT if status == at.OVERFLOW else "has no proper conditional. Give it a prior with more information"
    return target.error(f"{where} {name} {what}", statement and statement.place)
