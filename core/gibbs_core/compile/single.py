"""Updates of one scalar. The same rule serves a density's variable and each node of a plate."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import add
from gibbs_core.algebra.ranges import Facts
from gibbs_core.compile.program import KernelWriter, Update, all_at_once
from gibbs_core.compile.protocol import OVERFLOW
from gibbs_core.compile.writer import Writer
from gibbs_core.derive.conditional import Conditional
from gibbs_core.model.model import Model


class Site(ABC):
    """Where a rule is being written. `here` is the source of the current value, and can be assigned to."""

    def __init__(self, w: Writer, kernel: KernelWriter, conditional: Conditional, facts: Facts, here: str) -> None:
        self.w, self.kernel, self.conditional, self.facts, self.here = w, kernel, conditional, facts, here

    @abstractmethod
    def tuning(self) -> str:
        """The address of this scalar's own tuned value."""

    @abstractmethod
    def log_density(self) -> str:
        """Prepares the conditional's log density, and returns its `which`."""

    def store(self, value: str) -> None:
        store(self.w, self.here, value)


def store(w: Writer, place: str, value: str) -> None:
    with w.block(f"if not abs({value}) <= 1.1e300"):
        w.line(f"return {OVERFLOW}")
    w.line(f"{place} = {value}")


Rule = Callable[[Site], None]


class _VariableSite(Site):
    def tuning(self) -> str:
        return self.w.integer(self.kernel.tuning(self.conditional.name))

    def log_density(self) -> str:
        w = self.kernel.writer()
        w.places[self.conditional.name] = "v"
        w.line(f"return {w.value(add(*self.conditional.logs))}")
        return self.kernel.add_density(w)


@dataclass(frozen=True, eq=False)
class Single(Update):
    """Of one of a density's variables."""

    conditional: Conditional
    model: Model
    rule: Rule

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(self.model.index(self.conditional.name))

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        self.rule(
            _VariableSite(w, kernel, self.conditional, self.model.facts, str(kernel.places[self.conditional.name]))
        )
