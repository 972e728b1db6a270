"""What to tell the user when a kernel stops."""

from __future__ import annotations

import re

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.compile import protocol as at
from gibbs_core.emit.kernel import checked_plates, doubtful_indices, out_of_range
from gibbs_core.errors import InputError
from gibbs_core.starts.flaws import check_flaws
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.target.target import Target
from gibbs_core.updates.plan import Plan

_LEAST_CONCENTRATION = 1e-15
_DRIFT = "left the range of numbers. A chain drifts off like this"


def failure(target: Target, plan: Plan, status: int, step: int, sweep: int, state: Array) -> Exception:
    if status not in (at.IMPROPER, at.OVERFLOW, at.STUCK, at.FLAWED):
        return RuntimeError(f"The kernel failed with status {status}.")
    graph, address = target.model.graph, int(plan.moved_by(step)[0])
    name, statement = graph.cells.array_at(address).name, graph.statement_at(address)
    where, place = f"In sweep {sweep:,},", statement and statement.place
    if not graph.directed:
        where += f" at {graph.describe(state, graph.unknowns)},"
    if isinstance(target, TypedTarget):
        return _of_conditionals(target, status, where, address, state)
    if status != at.OVERFLOW and (fault := _fault(target, where, state)):
        return fault
    if status != at.OVERFLOW and (fault := _lost_concentration(target, state)):
        return fault
    sizes = np.abs(state[graph.unknowns])
    runaway = not graph.directed and (sizes.max() > 1e100 or sizes[sizes > 0].min(initial=1) < 1e-100)
    if status == at.OVERFLOW or (status == at.IMPROPER and runaway):
        proper = graph.directed and all(plate.law not in ("dflat", "dhalfflat") for plate in graph.random)
        if target.model.guesses:
            causes = "when it draws from guesses that fit no joint, or else when the density has no finite integral"
            return target.error(f"{where} {name} {_DRIFT} {causes}", place)
        if not proper:
            return target.error(f"{where} {name} {_DRIFT} when the density has no finite integral", place)
        what, limit = ("count", "9e15") if graph.ranges.integer[address] else ("number", "1e300")
        cause = f"{where} {name} became a {what} too large to hold: the limit is about {limit}"
        return target.error(f"{cause}. Narrow the priors that allow it", place)
    if status != at.IMPROPER:
        return target.error(f"{where} the density of {name} is zero, infinite or undefined. Try another start", place)
    if not graph.directed and (local := target.local(address)):
        return target.improper(local, state)
    return target.error(f"{where} {name} has no proper conditional. Give it a prior with more information", place)


def _lost_concentration(target: Target, state: Array) -> InputError | None:
    """A Dirichlet is drawn from its powers, and a power of α − 1 rounds to −1 if α is small enough."""
    graph = target.model.graph
    for vector in (
        v for v in graph.vectors if v.law == "ddirch" and v.arguments and not graph.forward[v.elements].all()
    ):
        alphas = state[vector.arguments[0]]
        if (lost := alphas[(alphas > 0) & (alphas < _LEAST_CONCENTRATION)]).size:
            cause = f"The concentration {lost.min():.3g} of {vector.statement.name} is lost in rounding beside a count"
            return target.error(f"{cause}. Use {_LEAST_CONCENTRATION:g} or more", vector.statement.value.place)
    return None


def _of_conditionals(target: TypedTarget, status: int, where: str, address: int, state: Array) -> InputError:
    graph, found, typed = target.model.graph, target.compatibility, target.typed
    ended = "left the range of numbers" if status == at.OVERFLOW else "could not be drawn"
    why = f". {found.text.removesuffix('.')}" if found.compatible is False else ""
    return target.error(f"{where} {graph.cells.label(address)} {ended}{why}", typed.place_of(address))


def _fault(target: Target, where: str, state: Array) -> InputError | None:
    """Whatever makes the state itself impossible."""
    graph = target.model.graph
    for plate, pick, index, size in doubtful_indices(
        graph, checked_plates(graph, graph.kept_for(target.model.recorded))
    ):
        values, wrong = plate.columns.evaluate([index, out_of_range(index, size)], state)
        if wrong.any():
            node, value = graph.cells.label(plate.targets[wrong.argmax()]), figure(values[wrong.argmax()])
            cause = f"{where} {node} reads {pick.value[0]} at the index {value}, which a draw produced"
            return target.error(f"{cause}. It must be a whole number from 1 to {size}", plate.statement.place)
    try:
        if np.isfinite(state[graph.unknowns]).all():
            check_flaws(graph, state[:, None], target.error)
    except InputError as error:
        return error
    if target.search and not np.isnan(state[graph.unknowns[~graph.forward[graph.unknowns]]]).any():
        logs = target.search.repairer.logs(state)
        owners = np.concatenate([plate.targets for plate in graph.random])
        if (zero := np.flatnonzero(~np.isfinite(logs) & ~graph.forward[owners])).size:
            fault = target.search.repairer.fault(state, int(zero[0]))
            cause = re.sub("^(The|A) ", lambda word: word[0].lower(), fault.cause)
            return InputError(f"{where} {cause}", fault.place, target.model.name)
    elif target.model.guesses and (survey := target.survey):
        point = state[survey.joint.addresses, None]
        if np.isfinite(point).all() and not np.isfinite(survey.log_density(point)).all():
            return target.error(f"{where} the chain is where the density has no mass. A guess let it leave the support")
    return None
