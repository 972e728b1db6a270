"""Checking a user's own conditionals against the joint.

A conditional is right if, at every state, it differs from the joint's log density by a constant.
That is tested at round states first, so that a counterexample is easy to check by hand.
"""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate, evaluate_all
from gibbs_core.algebra.expr import ONE, ZERO, substitute, symbol
from gibbs_core.algebra.printing import figure
from gibbs_core.derive.conditional import Conditional
from gibbs_core.derive.stated import Stated, stated
from gibbs_core.derive.ties import V
from gibbs_core.errors import InputError, Progress, listing, unwatched
from gibbs_core.model.recorded import addresses_named
from gibbs_core.survey.line import conditional_line
from gibbs_core.survey.survey import Survey
from gibbs_core.target.target import Target

_ROUND = (1.0, -1.0, 2.0, 0.5, 0.25, 3.0, 0.0)
_STATES = 30
_SETTINGS = 8


@dataclass(frozen=True)
class Check:
    variable: str
    right: bool
    why: str


def check_guesses(target: Target, progress: Progress = unwatched) -> list[Check]:
    guesses = _stated(target)
    targets = [target, *_other_settings(target)] if guesses else []
    moved = any(target.parameters[p.name] != p.default for p in target.model.parameters)
    checks = []
    for guess in guesses:
        why = None
        for other, point in ((t, point) for t in targets if t.survey for point in _states(t.survey)):
            progress(None)
            if why := _fault(other, guess, point, moved or other is not target):
                break
        checks.append(
            Check(guess.conditional.name, not why, why or "It matches the joint at every state that was tried.")
        )
    return checks


def with_guesses(target: Target) -> Target:
    """For compiling a sampler that has the user's own conditionals in place of the derived ones."""
    graph, theirs = target.model.graph, {}
    for guess, own in zip(target.model.guesses, _stated(target), strict=True):
        if own.match.family.integer != own.conditional.variable.domain.integer or own.conditional.match is None:
            raise InputError(f"The guess for {guess.variable} cannot be drawn from.", guess.place, target.model.name)
        logs = tuple(substitute(log, {symbol(guess.variable): V}) for log in own.conditional.logs)
        variable = replace(own.conditional.variable, name=V.value)
        theirs[addresses_named(graph, guess.variable).item()] = replace(own.conditional, variable=variable, logs=logs)
    guessed, joint = copy.copy(target), target.model.joint
    guessed.nodes = [
        replace(nodes, conditional=theirs[at], columns=graph.scalars, facts=joint.facts, spikes=(None, None))
        if joint and (at := int(nodes.addresses[0])) in theirs
        else nodes
        for nodes in target.nodes
    ]
    return guessed


def _stated(target: Target) -> list[Stated]:
    model = target.model
    return [stated(model, model.joint, guess) for guess in model.guesses if model.joint]


def _other_settings(target: Target) -> Iterator[Target]:
    """A guess that holds only at the default parameters, as with σ = 1, is still wrong."""
    rng, found = np.random.default_rng(0), 0
    for attempt in range(10 * _SETTINGS if target.parameters else 0):
        values = dict(target.parameters)
        for p in target.model.parameters:
            here = values[p.name]
            options = [here + 1, here + 2, here - 1, 2 * here] + [here / 2, here + 0.3, 0.8 * here, -here] * (
                not p.domain.integer
            )
            allowed = [x for x in options if p.domain.holds(x, values) and x != here]
            if allowed and (attempt < 2 * _SETTINGS or rng.random() < 0.4):
                values[p.name] = float(rng.choice(allowed))
        try:
            yield target.at(values)
        except InputError:
            continue
        if (found := found + 1) == _SETTINGS:
            return


def _states(survey: Survey) -> Array:
    """Valid states, shaped (state, variable): round ones, typical ones, and far-off ones."""
    size = len(survey.joint.variables)
    pairs = itertools.product(_ROUND, repeat=2)
    plain = np.array(
        [[pair[i % 2] for i in range(size)] for pair in sorted(pairs, key=lambda p: max(map(_ROUND.index, p)))]
    ).T
    plain = plain[:, np.isfinite(survey.log_density(plain))]
    probes = survey.valid_states[:, :: 1 + survey.valid_states.shape[1] // 40]
    probes = probes[:, (np.abs(probes) < 100).all(axis=0)]
    return np.hstack([plain[:, : _STATES // 2], survey.cloud[:, : _STATES // 2], probes[:, : _STATES // 3]]).T


def _fault(target: Target, guess: Stated, point: Array, name_parameters: bool) -> str | None:
    joint, theirs, family = target.model.joint, guess.conditional, guess.match.family
    local = target.local(addresses_named(target.model.graph, theirs.name).item())
    assert joint is not None and local is not None
    ours, values = local.nodes.conditional, joint.at(target.values, point) | local.values(target.state_of(point))
    if family.integer != theirs.variable.domain.integer:
        return f"{theirs.name} is {'continuous' if family.integer else 'an integer'}, so it cannot be {family.name}."
    usable = all(evaluate_all(family.conditions(*guess.match.arguments), values)) or (
        theirs.truncated and theirs.holds(values)
    )
    usable = usable and all(
        evaluate(e, values) > 0 for spelling, e in guess.given if spelling.word == "standard deviation"
    )
    points = _points(ours, theirs, values) if usable else np.empty(0)
    mine, true = theirs.log_density(values, points), ours.log_density(values, points)
    both = np.isfinite(mine) & np.isfinite(true)
    apart = points[(np.isfinite(mine) & (true == -np.inf)) | (np.isfinite(true) & ~np.isfinite(mine))]
    gaps = (mine[both] - true[both]) - (mine[both] - true[both])[:1]
    tolerance = 1e-6 + 1e-12 * (np.abs(mine[both]) + np.abs(true[both]))
    if usable and not apart.size and (np.abs(gaps) <= tolerance + tolerance[:1]).all():
        return None

    shown = [joint.describe(point, {*map(local.graph.cells.label, local.blanket), *guess.mentioned})]
    shown += [f"{name} = {figure(value)}" for name, value in target.parameters.items() if name_parameters]
    where = f"At {listing(filter(None, shown), 12)} your" if any(shown) else "Your"
    if wrong := _wrong_arguments(guess, ours, values):
        return f"{where} {wrong}."
    if not usable:
        arguments = listing(f"{spelling.word} {figure(evaluate(e, values))}" for spelling, e in guess.given)
        return f"{where} {family.name} has {arguments}, which is not allowed."
    if ours.finite and not apart.size and evaluate(ours.high - ours.low, values) == 1:
        ends = np.array(evaluate_all((ours.low, ours.high), values), float)
        with np.errstate(over="ignore"):
            chances = [figure(1 / (1 + np.exp(-np.diff(c.log_density(values, ends))[0]))) for c in (theirs, ours)]
        return f"{where} chance of {theirs.name} = {figure(ends[1])} is {chances[0]}; it should be {chances[1]}."
    name = ours.family(values)
    should = (
        ""
        if name == family.name
        else f" The conditional is {name}."
        if name
        else " The conditional has no named family."
    )
    if apart.size:
        x = apart[np.abs(apart - values[theirs.name]).argmin()]
        allows = bool(np.isfinite(theirs.log_density(values, x)))
        verb = "allows" if allows else "rules out"
        return f"{where} {family.name} {verb} {theirs.name} = {figure(x)}, but the joint does not.{should}"
    k = int(np.argmax(np.abs(gaps) >= min(0.2, np.abs(gaps).max())))
    with np.errstate(over="ignore"):
        ratios = [figure(np.exp(logs[both][k] - logs[both][0]), 6) for logs in (mine, true)]
    return (
        f"{where} {family.name} gives {theirs.name} = {figure(points[both][k])} a weight of {ratios[0]}, relative to "
        f"{theirs.name} = {figure(points[both][0])}; it should be {ratios[1]}.{should}"
    )


def _points(ours: Conditional, theirs: Conditional, values: Values) -> Array:
    """Where to compare: across the mass of each, with the true median first."""
    lines = [conditional_line(c, values) for c in (ours, theirs)]
    levels = (0.5, 0.25, 0.75, 0.1, 0.9, 0.01, 0.99, 1e-4, 1 - 1e-4, 1e-7, 1 - 1e-7)
    spread = [
        line.x[np.minimum(line.share.cumsum().searchsorted(levels), len(line.x) - 1)]
        for line in lines
        if line and line.x.size
    ]
    points = np.concatenate([*spread, [values[theirs.name]]])
    # The ends of the two supports may differ by rounding.
    ends = np.array(evaluate_all((ours.low, ours.high, theirs.low, theirs.high), values))
    on_end = np.isclose(points[:, None], ends, rtol=1e-11, atol=0).any(axis=1)
    return points[~on_end | ours.variable.domain.integer]


def _wrong_arguments(guess: Stated, ours: Conditional, values: Values) -> str:
    match = ours.match
    if match is None or match.family is not guess.match.family or not ours.holds(values):
        return ""
    if (match.shift, match.scale) != (ZERO, ONE):
        return ""
    faults = []
    for (spelling, written), argument in zip(guess.given, match.arguments, strict=True):
        mine, true = evaluate_all((written, spelling.from_argument(argument)), values)
        if not np.isclose(mine, true, rtol=1e-9, atol=1e-12):
            digits = next((d for d in (4, 8, 12) if figure(mine, d) != figure(true, d)), 16)
            faults.append(f"{spelling.word} is {figure(mine, digits)}; it should be {figure(true, digits)}")
    return ". Your ".join(faults)
