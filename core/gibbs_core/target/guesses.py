"""Checking a user's own conditionals against the joint.

A conditional is right if, at every state, it differs from the joint's log density by a constant.
That is tested at round states first, so that a counterexample is easy to check by hand.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate, evaluate_all
from gibbs_core.algebra.expr import ONE, ZERO, walk
from gibbs_core.algebra.printing import figure
from gibbs_core.derive.conditional import Conditional
from gibbs_core.derive.local import Local
from gibbs_core.derive.stated import Stated, read_by
from gibbs_core.derive.vectors import is_whole
from gibbs_core.errors import InputError, Place, Progress, listing, unwatched
from gibbs_core.model.cells import CONSTANT, DERIVED, UNKNOWN
from gibbs_core.model.graph import Schedule, run_schedule
from gibbs_core.model.guesses import Conditionals, PlatedGuess
from gibbs_core.survey.line import conditional_line
from gibbs_core.survey.survey import Survey
from gibbs_core.target.guessing import Guessing
from gibbs_core.target.target import Target

_ROUND = (1.0, -1.0, 2.0, 0.5, 0.25, 3.0, 0.0)
_STATES = 30
_WALKS = {0: 5, 2: 4, 1: 3}  # how many states to take from each chain's start. The third chain's is near the data
_TRIALS = 24  # in search of the part of a step that is possible
_SETTINGS, _READINGS = 8, 2  # other values to try: of parameters, and of constants, which need the model read again
_BY_ARGUMENTS, _BY_DENSITY = 240, 24  # how many of a guess's nodes are tried at each state, at the least
_LEVELS = (0.5, 0.25, 0.75, 0.1, 0.9, 0.01, 0.99, 1e-4, 1 - 1e-4, 1e-7, 1 - 1e-7)


@dataclass(frozen=True)
class Check:
    variable: str
    right: bool
    why: str


def check_guesses(target: Target, progress: Progress = unwatched) -> list[Check]:
    """One for each line that the user wrote. Conditionals alone have no joint to be checked against."""
    if not target.model.guesses or isinstance(target.model, Conditionals):
        return []
    guessing, faults = Guessing(target), dict[Place, str]()
    lines: dict[Place, list[PlatedGuess]] = {}
    for guess in guessing.guesses:
        lines.setdefault(guess.place, []).append(guess)
    moved = any(value != target.model.defaults[name] for name, value in target.parameters.items())
    doubts, passed, rng = dict[Place, str](), set(), np.random.default_rng(0)
    for other in itertools.chain([] if target.impossible else [guessing], map(Guessing, _other_settings(guessing))):
        states = _states(other, _WALKS if other is guessing else {0: 2, 2: 3})
        for line, own in zip((own.guess.place for own in guessing.stated), other.stated, strict=False):
            tried = max(2, len(states) // len(lines[line]))  # a line may be written out as hundreds
            for state, row in _trials(own, states[:tried], rng, other is guessing):
                if line in faults:
                    break
                progress(None)
                if why := _fault(other.target, own, state, row, moved or other is not guessing):
                    several = len(lines[line]) > 1 or len(own.guess.addresses) > 1
                    name = other.target.model.graph.cells.label(own.nodes.addresses[own.members[row]])
                    found = doubts if _underflows(own, other.target.values | own.values(state, row)) else faults
                    found.setdefault(line, f"For {name}: {why}" if several else why)
                else:
                    passed.add(line)
        if len(faults) == len(lines):
            break
    faults = {line: why for line, why in doubts.items() if line not in passed} | faults
    cells, right = target.model.graph.cells, "It matches the joint at every state that was tried."
    return [
        Check(
            cells.label_many(np.concatenate([g.addresses for g in own])) if own[1:] else own[0].variable,
            line not in faults,
            faults.get(line, right),
        )
        for line, own in lines.items()
    ]


def with_guesses(target: Target) -> Target:
    """For compiling a sampler that has the user's own conditionals in place of the derived ones."""
    return target if isinstance(target.model, Conditionals) else Guessing(target).drawing()


def _trials(guess: Stated, states: list[Array], rng: np.random.Generator, every: bool) -> Iterator[tuple[Array, int]]:
    """The nodes are dealt out among the states. Two of one family are much quicker to compare than densities."""
    ours, count = guess.nodes.conditional.match, len(guess.members)
    least = _BY_ARGUMENTS if ours and guess.match and ours.family is guess.match.family else _BY_DENSITY
    each = min(count, max(least, -(-count // len(states)) if every and states else 0), 4 * least)
    hands = np.resize(rng.permutation(count), (len(states), each))
    for state, hand in zip(states, hands, strict=True):
        yield from ((state, row) for row in np.unique([0, count - 1, *hand]))


def _underflows(guess: Stated, values: Values) -> bool:
    """A ratio of densities is right, though far from the data it comes to 0/0."""
    for node in (node for _, e in guess.given for node in walk(e) if node.op in ("exp", "pow")):
        value, *args = evaluate_all((node, *node.args), values)
        if np.isfinite(args).all() and args[0] != 0 and (abs(value) < 1e-290 or abs(value) > 1e290):
            return True
    return False


def _other_settings(guessing: Guessing) -> Iterator[Target]:
    """A guess that holds only at the default parameters, as with σ = 1, is still wrong.

    Of the constants, only those that a guess names are changed, since it may as well give the others as numbers.
    """
    target, model, rng, found = guessing.target, guessing.target.model, np.random.default_rng(0), 0
    named = {model.graph.cells.array_at(at).name for at in guessing.read[model.graph.kind[guessing.read] == CONSTANT]}
    free = [*model.parameters, *(c for c in model.constants if c.slides and c.name in named)]
    for attempt in range(10 * _SETTINGS if free and not target.impossible else 0):
        values = model.constant_values | target.parameters
        for p in free:
            here = values[p.name]
            options = [here + 1, here + 2, here - 1, 2 * here]
            options += [] if p.domain.integer else [here / 2, here + 0.3, 0.8 * here, -here]
            allowed = [x for x in options if p.domain.holds(x, values) and x != here]
            if allowed and (attempt < 2 * _SETTINGS or rng.random() < 0.4):
                values[p.name] = float(rng.choice(allowed))
        try:
            other = target.at({name: values[name] for name in (*target.parameters, *(p.name for p in free))})
        except InputError:
            continue
        yield other
        if (found := found + 1) == (_SETTINGS if model.parameters else _READINGS):
            return


def _states(guessing: Guessing, walks: dict[int, int]) -> list[Array]:
    """Whole states of positive density, with every derived node up to date."""
    target, graph = guessing.target, guessing.target.model.graph
    schedule = graph.schedule(graph.kept_for(guessing.read))
    if not target.search and target.survey:
        states = [target.state_of(point) for point in _surveyed(target.survey)]
    else:
        states = [state for chain, count in walks.items() for state in _walked(guessing, schedule, chain, count)]
    for state in states:
        run_schedule(schedule, state)
    return states


def _surveyed(survey: Survey) -> Array:
    """Shaped (state, variable): round ones, typical ones, and far-off ones."""
    size = len(survey.joint.variables)
    pairs = itertools.product(_ROUND, repeat=2)
    plain = np.array(
        [[pair[i % 2] for i in range(size)] for pair in sorted(pairs, key=lambda p: max(map(_ROUND.index, p)))]
    ).T
    plain = plain[:, np.isfinite(survey.log_density(plain))]
    probes = survey.valid_states[:, :: 1 + survey.valid_states.shape[1] // 40]
    probes = probes[:, (np.abs(probes) < 100).all(axis=0)]
    return np.hstack([plain[:, : _STATES // 2], survey.cloud[:, : _STATES // 2], probes[:, : _STATES // 3]]).T


@np.errstate(all="ignore")
def _walked(guessing: Guessing, schedule: Schedule, chain: int, count: int) -> list[Array]:
    """A chain's start, rounded, and then random steps from it. At a start, many nodes are equal, or are 1."""
    graph, rng = guessing.target.model.graph, np.random.default_rng(chain)
    try:
        state = guessing.target.start({}, 0, chain).copy()
    except InputError:
        if not chain:
            raise
        return []

    def impossible(trial: Array) -> int:
        run_schedule(schedule, trial)
        return sum((~np.isfinite(graph.log_factors(plate, trial))).sum() for plate in graph.random)

    states, undefined = [], impossible(state)  # a prediction may be
    for step in range(count):
        for at in (nodes.addresses for nodes in guessing.nodes if not is_whole(nodes)):
            x, size = state[at], rng.normal(size=len(at)) * bool(step)
            low, high = graph.ranges.low[at], graph.ranges.high[at]
            if graph.ranges.integer[at].all():
                moved = x + np.round(1.5 * size)
                if chain and step and np.isfinite(high - low).all():  # each end of the range, and then anywhere
                    ends = np.ceil(low), np.floor(high)
                    moved = ends[chain - 1] if step == 1 else np.round(rng.uniform(*ends))
            else:
                moved = np.where(low == 0, x * np.exp(size / 2), x + size * (1 + np.abs(x) / 10))
                unit = 10 ** np.floor(np.log10(np.abs(moved) + 1e-300) - (step > 0))
                moved = np.round(moved / unit) * unit
            inside = (moved > low) & (moved < high) | graph.ranges.integer[at] & (moved >= low) & (moved <= high)
            parts = [rng.permutation(np.flatnonzero(inside & (moved != x)))]
            for _ in range(_TRIALS):
                if not (parts and (part := parts.pop()).size):
                    break
                trial = state.copy()
                trial[at[part]] = moved[part]
                if impossible(trial) <= undefined:
                    state = trial
                elif len(part) > 1:
                    parts += np.array_split(part, 2)
        states.append(state)
    return states


def _fault(target: Target, guess: Stated, state: Array, row: int, name_parameters: bool) -> str | None:
    graph, theirs, family = target.model.graph, guess.conditional, guess.family
    local = Local(graph, guess.nodes, int(guess.members[row]))
    ours, name = local.nodes.conditional, local.name
    values = target.values | local.values(state) | guess.values(state, row)
    if guess.match and (count := guess.match.family.integer) != theirs.variable.domain.integer:
        return f"{name} is {'continuous' if count else 'an integer'}, so it cannot be {family}."
    if np.isnan(state[local.address]) or _same(ours, theirs, values):
        return None
    usable = bool(evaluate(guess.needs, values))
    points = _points(ours, theirs, values, graph.is_formula) if usable else np.array([values[ours.name]])
    mine = theirs.log_density(values, points)
    true = ours.log_density(values, points) if graph.is_formula else local.log_density(state, points)
    both = np.isfinite(mine) & np.isfinite(true)
    apart = points[(np.isfinite(mine) & (true == -np.inf)) | (np.isfinite(true) & ~np.isfinite(mine))]
    gaps = (mine[both] - true[both]) - (mine[both] - true[both])[:1]
    tolerance = 1e-6 + 1e-12 * (np.abs(mine[both]) + np.abs(true[both]))
    if usable and not apart.size and (np.abs(gaps) <= tolerance + tolerance[:1]).all():
        return None
    ends = np.array(evaluate_all((ours.low, ours.high), values), float)
    if binary := usable and ours.finite and ends[1] - ends[0] == 1:
        logs = theirs.log_density(values, ends), local.log_density(state, ends)
        with np.errstate(all="ignore"):
            chances = [1 / (1 + np.exp(first - second)) for first, second in logs]
        rounded = not 0 < chances[0] < 1e-17  # it may be 1 less something, and so have lost its digits
        binary = np.isin(apart, ends).all() and np.isfinite(chances).all()
        if binary and rounded and abs(chances[0] - chances[1]) < 1e-12:
            return None

    read = read_by(guess.guess, guess.guess.addresses == local.address)
    around = np.union1d(local.blanket, np.flatnonzero(graph.written_up.reach(read, through=graph.kind == DERIVED)))
    left_out = (around == local.address) | (graph.forward[around] & ~np.isin(around, local.blanket))
    shown = [graph.describe(state, around[(graph.kind[around] == UNKNOWN) & ~left_out])]
    shown += [f"{name} = {figure(value)}" for name, value in target.parameters.items() if name_parameters]
    where = f"At {listing(filter(None, shown), 12)} your" if any(shown) else "Your"
    if wrong := _wrong_arguments(guess, ours, values, 1e-9) or _wrong_arguments(guess, ours, values, 1e-13):
        return f"{where} {wrong}."
    if not usable:
        return f"{where} {guess.fault(values)}."
    if binary:
        said, right = _told_apart(*chances)
        return f"{where} chance of {name} = {figure(ends[1])} is {said}; it should be {right}."
    kind = ours.family(values)
    should = "" if kind == family else f" The conditional {f'is {kind}' if kind else 'has no named family'}."
    if apart.size:
        x = apart[np.abs(apart - values[theirs.name]).argmin()]
        verb = "allows" if np.isfinite(theirs.log_density(values, x)) else "rules out"
        return f"{where} {family} {verb} {name} = {figure(x)}, but the joint does not.{should}"
    k = int(np.argmax(np.abs(gaps) >= min(0.2, np.abs(gaps).max())))
    weights = [logs[both][k] - logs[both][0] for logs in (mine, true)]
    ratios = [figure(np.exp(w), 6) if abs(w) < 600 else f"exp({figure(w, 12)})" for w in weights]
    return (
        f"{where} {family} gives {name} = {figure(points[both][k])} a weight of {ratios[0]}, relative to "
        f"{name} = {figure(points[both][0])}; it should be {ratios[1]}.{should}"
    )


def _same(ours: Conditional, theirs: Conditional, values: Values) -> bool:
    """Whether they are one family, with the same arguments and limits."""
    if not (ours.match and theirs.match and ours.match.family is theirs.match.family):
        return False
    first, second = (
        np.array(evaluate_all((c.valid, c.low, c.high, match.shift, match.scale, *match.arguments), values), float)
        for c, match in ((ours, ours.match), (theirs, theirs.match))
    )
    with np.errstate(all="ignore"):
        return bool(first[0] and ((first == second) | (np.abs(first / second - 1) < 1e-12)).all())


@np.errstate(invalid="ignore")
def _points(ours: Conditional, theirs: Conditional, values: Values, cheap: bool) -> Array:
    """Where to compare: across the mass of each, with the true median first.

    Unless the true one is `cheap` to integrate, points beyond the limits of the guess stand in for its mass.
    """
    lines = [conditional_line(c, values) for c in ((ours, theirs) if cheap else (theirs,))]
    spread = [
        line.x[np.minimum(line.share.cumsum().searchsorted(_LEVELS), len(line.x) - 1)]
        for line in lines
        if line and line.x.size
    ]
    points, integer = np.concatenate([*spread, [values[theirs.name]]]), ours.variable.domain.integer
    ends = np.array(evaluate_all((ours.low, ours.high, theirs.low, theirs.high), values), float)
    if not cheap:
        steps = np.ones(1) if integer else (np.ptp(points) or 1) * np.array([0.1, 1e-3])
        beyond = np.add.outer(ends, [*steps, *-steps]).ravel()
        beyond = np.append(beyond, (ends[:2] + ends[2:]) / 2)
        beyond = beyond[np.isfinite(beyond)]
        points = np.concatenate([points, np.round(beyond) if integer else beyond])
    # The ends of the two supports may differ by rounding.
    on_end = np.isclose(points[:, None], ends, rtol=1e-11, atol=0).any(axis=1)
    return points[~on_end | integer]


def _wrong_arguments(guess: Stated, ours: Conditional, values: Values, tolerance: float) -> str:
    match = ours.match
    if match is None or guess.match is None or match.family is not guess.match.family or not ours.holds(values):
        return ""
    if (match.shift, match.scale) != (ZERO, ONE):
        return ""
    faults = []
    for (spelling, written), argument in zip(guess.given, match.arguments, strict=True):
        mine, true = evaluate_all((written, spelling.from_argument(argument)), values)
        if not np.isclose(mine, true, rtol=tolerance, atol=1e-3 * tolerance):
            said, right = _told_apart(mine, true)
            faults.append(f"{spelling.word} is {said}; it should be {right}")
    return ". Your ".join(faults)


def _told_apart(first: float, second: float) -> tuple[str, str]:
    digits = next((d for d in (4, 8, 12) if figure(first, d) != figure(second, d)), 16)
    return figure(first, digits), figure(second, digits)
