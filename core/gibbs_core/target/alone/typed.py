"""The typed conditionals as numbers, for many nodes in many states at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate_all, sum_of_logs
from gibbs_core.algebra.expr import COMPARISONS, ONE, Expr, add, substitute, symbol, walk
from gibbs_core.algebra.logs import expand_logs, logistic
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive.stated import Stated
from gibbs_core.derive.ties import V
from gibbs_core.errors import Place
from gibbs_core.model.batches import batches
from gibbs_core.model.cells import DERIVED, UNKNOWN
from gibbs_core.model.graph import Graph, run_schedule
from gibbs_core.model.guesses import OWN
from gibbs_core.model.plates import STATE, Operation

_JITTER = 1e-13  # far above rounding, so that its effect bounds rounding's
_NOISES = tuple(symbol(f" noise {k}") for k in range(3))
Change = tuple[Array, Array]  # an address and its new value, in each state


class Logs(NamedTuple):
    """Unnormalised. `log` is NaN where the conditional is no distribution, and `slack` is what rounding may explain.

    `beyond` marks a value that is clearly past a limit, which no underflow could explain.
    """

    log: Array
    slack: Array
    beyond: Array


@dataclass(frozen=True, eq=False)
class Group:
    """One guess. Row k of its columns belongs to `addresses[k]`. Each of its `picks` is worked out first."""

    stated: Stated
    addresses: Array
    picks: dict[Expr, Expr] = field(default_factory=dict)

    @classmethod
    def of(cls, stated: Stated) -> Group:
        c = stated.conditional
        parts = (*c.logs, c.low, c.high, stated.needs, *stated.guess.arguments.values())
        picks = dict.fromkeys(n for e in parts for n in walk(e) if n.op == "pick" and V.value not in n.names)
        return cls(
            stated, stated.nodes.addresses[stated.members], {e: symbol(f" pick {k}") for k, e in enumerate(picks)}
        )

    @cached_property
    def log(self) -> Expr:
        return add(*(expand_logs(logistic(log), Facts({}, set())) for log in self.stated.conditional.logs))

    def evaluate(self, exprs: Sequence[Expr], values: Values) -> list[Any]:
        return evaluate_all([substitute(e, self.picks) for e in exprs] if self.picks else exprs, values)

    @np.errstate(all="ignore")
    def logs(self, values: Values, x: Array, checked: bool = True) -> Logs:
        c, values = self.stated.conditional, {**values, V.value: x}
        log, low, high, needs = self.evaluate((self.log, c.low, c.high, self.stated.needs), values)
        domain = c.variable.domain
        inside = (x >= low) & (x <= high) if domain.integer else (x > low) & (x < high)
        inside = inside & np.isin(x, domain.values) if domain.values else inside
        usable = (needs > 0) & (low <= high if domain.integer else low < high)
        log = np.where(usable, sum_of_logs([np.where(inside, 0.0, -np.inf), log]), np.nan)
        slack, rng = _JITTER * np.abs(log), np.random.default_rng(0)
        for _ in range(2 if checked else 0):
            noise = {s.value: 1 + _JITTER * rng.normal(size=log.shape) for s in _NOISES}
            shaken = evaluate_all([_shaken(substitute(self.log, self.picks))], values | noise)[0]
            slack = np.maximum(slack, np.nan_to_num(np.abs(shaken - log), nan=0.0, posinf=0.0))
        margin = 1e-9 * np.abs(x)
        return Logs(log, slack, np.broadcast_to((x < low - margin) | (x > high + margin), log.shape))


@lru_cache(64)
def _shaken(e: Expr) -> Expr:
    """With each term of each sum times a noise, since it is sums that lose digits."""
    if not e.args or e.op in (*COMPARISONS, "or", "floor", "pick"):
        return e
    args = tuple(map(_shaken, e.args))
    if e.op == "add":
        args = tuple(Expr("mul", (arg, _NOISES[k % len(_NOISES)])) for k, arg in enumerate(args))
    return Expr(e.op, args, e.value)


def usable(logs: Array) -> Array:
    """From `all_logs`: the states that every conditional allows, or else those from which each can be drawn."""
    allowed = np.isfinite(logs).all(axis=0)
    return np.asarray(allowed if allowed.any() else ~np.isnan(logs).any(axis=0))


class Typed:
    """States are the columns of a matrix, which holds every cell."""

    def __init__(self, graph: Graph, stated: Sequence[Stated]) -> None:
        self.graph, self.groups = graph, [Group.of(own) for own in stated]
        self.schedule = graph.live_schedule()
        summed = sum(len(unit.inputs) for unit, _ in self.schedule if isinstance(unit, Operation))
        self.work = graph.cells.size + summed  # in bringing one state up to date
        self.group_of, self.row_of = np.full(graph.cells.size, -1), np.zeros(graph.cells.size, np.int64)
        for k, group in enumerate(self.groups):
            self.group_of[group.addresses], self.row_of[group.addresses] = k, np.arange(len(group.addresses))

    @cached_property
    def _reads(self) -> Array:
        """Rows of a node and a cell that its conditional reads."""
        found = [np.zeros((2, 0), np.int64)]
        for group in self.groups:
            arguments = group.stated.guess.arguments
            for node, at in group.stated.columns.leaves(arguments.values()):
                if node != arguments.get(OWN):
                    found.append(np.array([np.repeat(group.addresses, at.shape[1]), at.ravel()]))
        return np.hstack(found)

    @cached_property
    def links(self) -> Array:
        """Each pair of nodes of which one reads the other, in two rows. A node may be paired with itself."""
        nodes, read = self._reads
        owner, above, _ = self.graph.ancestry.above(read)
        pairs = np.sort(np.hstack([self._reads[:, self.graph.kind[read] == UNKNOWN], [nodes[owner], above]]), axis=0)
        size = self.graph.cells.size
        return np.array(np.divmod(np.unique(pairs[0] * size + pairs[1]), size))

    @cached_property
    def reads_stored(self) -> bool:
        return bool((self.graph.kind[self._reads[1]] == DERIVED).any())

    def refreshed(self, states: Array) -> Array:
        with np.errstate(all="ignore"):
            run_schedule(self.schedule, states)
        return states

    def changed(self, states: Array, which: Array, changes: Sequence[Change]) -> Array:
        copies = states[:, which]
        for at, x in changes:
            copies[at, np.arange(len(which))] = x
        return self.refreshed(copies)

    def values(
        self, group: Group, rows: Array, states: Array, which: Array, changes: Sequence[Change] = ()
    ) -> dict[str, Any]:
        """For row `rows[k]` in the state `which[k]`, with the changes."""

        def read(at: Array) -> Array:
            found = states[at, which]
            for changed, x in changes:
                found = np.where(at == changed, x, found)
            return np.asarray(found)

        columns = group.stated.columns
        values = {p.name: states[at, which] for at, p in self.graph.parameters.items()}
        values |= {name: read(at[rows]) for name, at in columns.slots.items()}
        values |= {name: column[rows] for name, column in columns.data.items()}
        for pick, name in list(group.picks.items())[::-1]:
            at, *indices = group.evaluate(pick.args[1:], values)
            for (stride, size), index in zip(pick.value[1], indices, strict=True):
                at = at + stride * (np.clip(np.nan_to_num(index), 1, size) - 1)
            values[name.value] = read(np.broadcast_to(at, len(rows)).astype(np.intp))
        return values | {STATE.value: states[:, 0], V.value: read(group.addresses[rows])}

    def each(
        self, own: Array, states: Array, which: Array, changes: Sequence[Change] = ()
    ) -> Iterator[tuple[Group, Array, dict[str, Any]]]:
        """Each group among the nodes `own`, their positions there, and their values."""
        copied = bool(changes) and self.reads_stored
        for batch in batches(len(own), self.work if copied else 8):
            part = np.arange(len(own))[batch]
            base, columns = states, which[part]
            if copied:
                base = self.changed(states, columns, [(at[part], x[part]) for at, x in changes])
                columns = np.arange(len(part))
            for k in np.unique(self.group_of[own[part]]):
                here = self.group_of[own[part]] == k
                group, found = self.groups[k], part[here]
                left = [] if copied else [(at[found], x[found]) for at, x in changes]
                yield group, found, self.values(group, self.row_of[own[found]], base, columns[here], left)

    def logs(
        self, own: Array, states: Array, which: Array, changes: Sequence[Change] = (), checked: bool = True
    ) -> Logs:
        """Of the node `own[k]` in the state `which[k]`, with the changes."""
        whole = Logs(np.zeros(len(own)), np.zeros(len(own)), np.zeros(len(own), bool))
        for group, found, values in self.each(own, states, which, changes):
            for into, part in zip(whole, group.logs(values, values[V.value], checked), strict=True):
                into[found] = part
        return whole

    def mapped(self, f: Callable[[Group, Values], Any], own: Array, *where: Any) -> Array:
        found = np.zeros(len(own))
        for group, positions, values in self.each(own, *where):
            found[positions] = f(group, values)
        return found

    def everywhere(self, states: Array) -> tuple[Array, Array, Array]:
        """Arguments for every node in every state."""
        nodes, count = self.graph.unknowns, states.shape[1]
        return np.repeat(nodes, count), states, np.tile(np.arange(count), len(nodes))

    def all_logs(self, states: Array) -> Array:
        """Shaped (node, state)."""
        return self.logs(*self.everywhere(states), checked=False).log.reshape(-1, states.shape[1])

    def allowed(self, states: Array) -> Array:
        """Those to which every conditional gives weight."""
        return states[:, np.isfinite(self.all_logs(states)).all(axis=0)] if states.size else states

    def place_of(self, at: int) -> Place | None:
        return self.groups[self.group_of[at]].stated.guess.place

    def fault(self, at: int, state: Array) -> str:
        """Why this node's conditional is no distribution here."""
        group, graph, first = self.groups[self.group_of[at]], self.graph, np.zeros(1, np.int64)
        values = self.values(group, self.row_of[[at]], state[:, None], first)
        values = {name: x if name == STATE.value else x[0] for name, x in values.items()}
        others = np.setdiff1d(self.links[:, (self.links == at).any(axis=0)], [at])
        where = f"At {graph.describe(state, others)}, the" if others.size else "The"
        needs = group.stated.needs != ONE and not group.evaluate([group.stated.needs], values)[0] > 0
        why = f": the {group.stated.fault(values)}" if needs else ", since it allows no value"
        return f"{where} conditional of {graph.cells.label(at)} is no distribution{why}"
