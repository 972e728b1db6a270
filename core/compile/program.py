"""The source of a model's kernel, put together from its updates."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from core.algebra.expr import Expr, add
from core.compile.protocol import FLAWED, OK
from core.compile.writer import Constants, Writer
from core.derive.conditional import Conditional
from core.model.model import Model


class Update(ABC):
    """One move of a sweep. It changes the variables of `conditionals`, and no others."""

    conditionals: tuple[Conditional, ...]

    @abstractmethod
    def write(self, w: Writer, kernel: KernelWriter) -> None:
        """The body of `update(s, p, a, rng, sweep)`. It may return early with a status."""


@dataclass(frozen=True)
class Plan:
    """What a scheme makes of a model. If `shuffled`, each update of a sweep is picked at random."""

    updates: tuple[Update, ...]
    shuffled: bool = False


@dataclass(frozen=True, eq=False)
class Program:
    """`s` holds the variables, a tuning value for each, the last proposal, and `scratch` spare numbers."""

    model: Model
    plan: Plan
    source: str
    constants: Constants
    scratch: int

    @property
    def proposal(self) -> int:
        return 2 * len(self.model.variables)


class KernelWriter:
    """What updates share: addresses in the state, the constants, and the conditionals' log densities."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.constants = Constants()
        self.places = {name: f"s[{i}]" for i, name in enumerate(model.names)}
        self.proposal = f"s[{2 * len(model.names)}]"
        self._scratch = 0
        self._functions: list[str] = []
        self._densities: list[str] = []

    def tuning(self, conditional: Conditional) -> int:
        return len(self.places) + self.model.index(conditional.name)

    def scratch(self, size: int) -> int:
        self._scratch = max(self._scratch, size)
        return 2 * len(self.places) + 1

    def log_density(self, conditional: Conditional) -> int:
        """The `which` for which `log_conditional(which, v, s, p, a)` is this conditional's log density."""
        w = Writer(self.constants, self.places | {conditional.name: "v"})
        w.line(f"return {w.value(add(*conditional.logs))}")
        self._densities.append(self._define(f"log_{len(self._densities)}", "v, s, p, a", w.lines))
        return len(self._densities) - 1

    def program(self, plan: Plan) -> Program:
        arguments = "s, p, a, rng, sweep"
        names = []
        for i, update in enumerate(plan.updates):
            w = Writer(self.constants, self.places)
            update.write(w, self)
            w.line(f"return {OK}")
            names.append(self._define(f"update_{i}", arguments, w.lines))
        w = Writer(self.constants, self.places)
        for flaw in self.model.flaws:
            self._return_if(w, flaw.condition, FLAWED)
        w.line(f"return {OK}")
        names.append(self._define("check", arguments, w.lines))
        self._switch("log_conditional", "v, s, p, a", self._densities)
        self._switch("update", arguments, names)
        arguments = "s, p, a, rng, words, job, out, log"
        self._define("run", arguments, [f"    return sweeps(update, {arguments})"])
        return Program(self.model, plan, "\n\n".join(self._functions), self.constants, self._scratch)

    def _return_if(self, w: Writer, condition: Expr, status: int) -> None:
        if not condition.names.isdisjoint(self.places):
            with w.block(f"if {w.value(condition)} > 0.0"):
                w.line(f"return {status}")

    def _define(self, name: str, arguments: str, body: list[str]) -> str:
        self._functions.append("\n".join(["@native", f"def {name}({arguments}):", *body, ""]))
        return name

    def _switch(self, name: str, arguments: str, cases: Sequence[str]) -> None:
        body = [f"    if which == {i}:\n        return {case}({arguments})" for i, case in enumerate(cases[:-1])]
        if cases:
            self._define(name, f"which, {arguments}", [*body, f"    return {cases[-1]}({arguments})"])
