"""The source of a model's kernel, put together from its updates."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gibbs_core.algebra.evaluate import Array
from gibbs_core.compile.constants import Constants
from gibbs_core.compile.protocol import OK, STATUSES
from gibbs_core.compile.writer import Places, Writer

_WRITTEN_OUT = 8


def all_at_once(addresses: ArrayLike) -> tuple[Array, Array]:
    """The moves of an update with one instance."""
    return np.zeros(np.size(addresses), np.int64), np.ravel(addresses)


class Update(ABC):
    """One kind of move. It has `count` instances, each of which is one step of a sweep."""

    count = 1

    @abstractmethod
    def write(self, w: Writer, kernel: KernelWriter) -> None:
        """The code for instance `k`. It may return early with a status."""

    @abstractmethod
    def moves(self) -> tuple[Array, Array]:
        """Pairs of an instance and an address that it moves."""


@dataclass(frozen=True)
class Plan:
    """What a scheme makes of a model. If `shuffled`, each step of a sweep is picked at random.

    `order` has a row for each stage of a sweep: an update's number, its first instance, and the one
    after its last. By default each update runs whole, in turn.
    """

    updates: tuple[Update, ...]
    shuffled: bool = False
    order: Array | None = None

    @cached_property
    def stages(self) -> Array:
        """The rows of `order`, each with the number of its first step."""
        order = np.array([(i, 0, u.count) for i, u in enumerate(self.updates)]) if self.order is None else self.order
        lengths = order[:, 2] - order[:, 1]
        return np.column_stack([order, lengths.cumsum() - lengths])

    @cached_property
    def steps(self) -> int:
        return int((self.stages[:, 2] - self.stages[:, 1]).sum())

    @cached_property
    def moves(self) -> tuple[Array, Array]:
        """Pairs of a step and an address that it moves."""
        steps = [np.zeros(update.count, np.int64) for update in self.updates]
        for number, first, last, begins in self.stages.tolist():
            steps[number][first:last] = begins + np.arange(last - first)
        pairs = [update.moves() for update in self.updates]
        return np.concatenate([own[k] for own, (k, _) in zip(steps, pairs, strict=True)]), np.concatenate(
            [at for _, at in pairs]
        )

    def moved_by(self, step: int) -> Array:
        addresses = self.moves[1][self.moves[0] == step]
        return addresses[np.sort(np.unique(addresses, return_index=True)[1])]

    def locate(self, step: int) -> tuple[Update, int]:
        number, first, _, begins = self.stages[np.searchsorted(self.stages[:, 3], step, side="right") - 1]
        return self.updates[number], int(first + step - begins)


@dataclass(frozen=True, eq=False)
class Program:
    """`s` holds `cells` numbers of state, the last proposal, `tuning` tuned values, and `scratch` spare numbers."""

    plan: Plan
    source: str
    constants: Constants
    cells: int
    tuning: int
    scratch: int
    recorded: Array


class KernelWriter:
    """What updates share: the layout of `s`, the constants, and the functions written so far."""

    def __init__(self, cells: int, places: Places) -> None:
        self.cells, self.places = cells, places
        self.constants = Constants()
        self._tuning: dict[object, int] = {}
        self._tuned = self._scratch = self._reserved = self._shared = 0
        self._functions: list[str] = []
        self._densities: list[str] = []

    def writer(self) -> Writer:
        return Writer(self.constants, self.places)

    def tuning(self, key: object, count: int = 1) -> int:
        """The address of values that start at 1, and that may change only while tuning lasts."""
        if key not in self._tuning:
            self._tuning[key], self._tuned = self.cells + 1 + self._tuned, self._tuned + count
        return self._tuning[key]

    def reserve(self, size: int) -> Callable[[], int]:
        """Scratch space for the update being written. Its address is known only at the end."""
        offset, self._reserved = self._reserved, self._reserved + size
        self._scratch = max(self._scratch, self._reserved)
        return lambda: self.cells + 1 + self._tuned + offset

    def shared_scratch(self, size: int) -> Callable[[], int]:
        """Space for a function that any update may call, and that calls no other."""
        self._shared = max(self._shared, size)
        return lambda: self.cells + 1 + self._tuned + self._scratch

    def define(self, arguments: str, lines: list[str], name: str = "") -> str:
        name = name or f"f{len(self._functions)}"
        self._functions.append("\n".join([f"def {name}({arguments}):", *lines, ""]))
        return name

    def add_density(self, w: Writer) -> str:
        """The `which` for which `log_conditional(which, v, s, p, a)` runs this body."""
        self._densities.append(self.define("v, s, p, a", w.lines))
        return str(len(self._densities) - 1)

    def program(self, plan: Plan, recorded: Array, write_check: Callable[[Writer], None]) -> Program:
        """`write_check` writes what runs after each sweep."""
        self.constants.addresses(np.concatenate([recorded, plan.stages.ravel()]))
        arguments, names = "s, p, a, rng, sweep, first, last", []
        for update in plan.updates:
            self._reserved, w = 0, self.writer()
            with w.block("for k in range(first, last)"):
                update.write(w, self)
            w.line(f"return {OK}")
            names.append(self.define(arguments, w.lines))
        self._reserved, w = 0, self.writer()
        write_check(w)
        w.line(f"return {OK}")
        self.define("s, p, a", w.lines, "check")
        self.switch("log_conditional", "v, s, p, a", self._densities)
        self.switch("update", arguments, names)
        self._write_whole_sweep(names)
        arguments = "s, p, a, rng, words, job, out, log"
        self.define(arguments, [f"    return sweeps(update, whole_sweep, check, {arguments})"], "run")
        return Program(
            plan,
            "\n\n".join(self._functions),
            self.constants,
            self.cells,
            self._tuned,
            self._scratch + self._shared,
            recorded,
        )

    def _write_whole_sweep(self, names: list[str]) -> None:
        """A few scalar updates take hardly longer than finding the next one does, so their sweep is written out."""
        lines = []
        short = self.places and len(names) <= _WRITTEN_OUT
        for step, name in enumerate(names if short else ()):
            lines += [
                f"    status = {name}(s, p, a, rng, sweep, 0, 1)",
                "    if status:",
                f"        return status + {STATUSES * step}",
            ]
        self.define("s, p, a, rng, sweep", [*lines, f"    return {OK if short else -1}"], "whole_sweep")

    def switch(self, name: str, arguments: str, cases: Sequence[str]) -> None:
        body = [f"    if which == {i}:\n        return {case}({arguments})" for i, case in enumerate(cases[:-1])]
        if cases:
            self.define(f"which, {arguments}", [*body, f"    return {cases[-1]}({arguments})"], name)
