"""One Metropolis proposal, worked out for its card: the step, the ratio and the uniform draw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gibbs_core.algebra.evaluate import Array, evaluate
from gibbs_core.algebra.printing import figure, latex_name
from gibbs_core.derive.board.lines import conditional_latex, factors_latex
from gibbs_core.derive.formulas import NEW_LINE
from gibbs_core.derive.local import Local
from gibbs_core.model.graph import Graph
from gibbs_core.updates.view import Curve, Moment, given_lines

_REACH = 3.5  # standard deviations of a step that are drawn
_MOST_POINTS = 301
_LARGEST_LOG = 700


def choices(graph: Graph, address: int) -> Sequence[int]:
    """The values that are proposed with equal chances, where neighbours in a list may be far apart."""
    variable = graph.variable_at(address)
    return (variable.domain.values or range(len(variable.labels))) if variable else ()


@dataclass(frozen=True, eq=False)
class Proposal:
    """`log_ratio` and `log_uniform` are the kernel's own."""

    local: Local
    moment: Moment
    size: float
    log_ratio: float
    log_uniform: float

    @property
    def accepted(self) -> bool:
        return self.log_uniform <= self.log_ratio < math.inf

    @property
    def formula(self) -> tuple[str, ...]:
        x, (f, r, _) = latex_name(self.local.name), self._letters
        new = x + "'" if len(x) == 1 else rf"{{{x}}}'"
        if listed := self._choices:
            step = [rf"{new} \sim", rf"\text{{any of its {len(listed)} values}}"]
        elif self._ends:
            step = [rf"{new} \sim", rf"\mathrm{{N}}({x},\, \text{{size}}^2)", rf"\text{{on the {self._scale} scale}}"]
        elif self._integer:
            step = [rf"{new} = {x} \pm", r"\lceil |\mathrm{N}(0,\, \text{size}^2)| \rceil"]
        else:
            step = [rf"{new} \sim", rf"\mathrm{{N}}({x},\, \text{{size}}^2)"]
        ratio = rf"{r} = {f}({new}) \,/\, {f}({x})" + (r"\, \times \, \text{Jacobian}" if self._ends else "")
        if not self.local.nodes.conditional.derived:
            typed = conditional_latex(self.local, self.local.values(self.moment.before))
            return *step, NEW_LINE, ratio, rf"\text{{with}}\; {f} \;\text{{from}}", NEW_LINE, *typed
        factors = factors_latex(self.local, self.moment.left_out)
        return *step, NEW_LINE, ratio, r"\text{where}", NEW_LINE, f"{f}({x}) =", *factors

    @property
    def numbers(self) -> tuple[str, ...]:
        (_, r, u), new = self._letters, self._shown(self.moment.proposal)
        top, bottom = self._logs
        if math.isfinite(self.log_ratio) and math.isfinite(top - bottom):
            jacobian = f" × {_exp(self.log_ratio - top + bottom)}" if self._ends else ""
            ratio = f"{r} = {_exp(top)} / {_exp(bottom)}{jacobian} = {_exp(self.log_ratio)}"
        elif math.isfinite(self.log_ratio):
            ratio = f"{r} = {_exp(self.log_ratio)}"
        else:
            ratio = f"{r} = 0, since {new} is impossible"
        log_chance = min(self.log_ratio, 0) if self.log_ratio < math.inf else -math.inf
        digits = next((n for n in range(3, 9) if _exp(self.log_uniform, n) != _exp(log_chance, n)), 9)
        uniform, chance = _exp(self.log_uniform, digits), _exp(log_chance, digits)
        decision = f"{u} = {uniform} {'≤' if self.accepted else '>'} min(1, {r}) = {chance}"
        return *given_lines(self.local, self.moment.before), self._step, ratio, f"Uniform {decision}"

    @property
    def outcome(self) -> str:
        proposed = f"{self.local.name} = {self._shown(self.moment.proposal)}"
        return f"Accepted {proposed}" if self.accepted else f"Rejected {proposed}: stays at {self._shown(self._here)}"

    @property
    @np.errstate(all="ignore")
    def curve(self) -> Curve | None:
        """The density, or the chances, of what might have been proposed."""
        if listed := self._choices:
            return Curve(np.array(listed, float), np.full(len(listed), 1 / len(listed)), True)
        if self._integer:
            lengths = np.unique(np.linspace(1, math.ceil(_REACH * self.size), _MOST_POINTS).round())
            beyond = np.vectorize(lambda length: math.erfc(length / self.size / math.sqrt(2)) / 2)
            chances = beyond(lengths - 1) - beyond(lengths)
            return Curve(self._here + np.r_[-lengths[::-1], lengths], np.r_[chances[::-1], chances], True)
        z = np.linspace(-_REACH, _REACH, _MOST_POINTS)
        points, slope = self._moved(self.size * z)
        heights = np.exp(-z * z / 2) / (self.size * math.sqrt(2 * math.pi) * slope)
        return Curve(points, heights, False) if np.isfinite(points).all() and np.isfinite(heights).all() else None

    def _moved(self, steps: Array) -> tuple[Array, Array | float]:
        """Where these steps lead, and how fast that changes with them."""
        if len(self._ends) == 2:
            low, high = self._ends
            share = 1 / (1 + (high - self._here) / (self._here - low) * np.exp(-steps))
            return low + (high - low) * share, (high - low) * share * (1 - share)
        if self._ends:
            distance = (self._here - self._ends[0]) * np.exp(steps)
            return self._ends[0] + distance, np.abs(distance)
        return self._here + steps, 1.0

    @property
    def _step(self) -> str:
        name, new, jump = f"{self.local.name}′", self._shown(self.moment.proposal), self.moment.proposal - self._here
        if self._choices:
            return f"{name} = {new}"
        if self._ends:
            return f"{name} = {new}, by a step of size {figure(self.size, 3)} on the {self._scale} scale"
        start = f"{name} = {figure(self._here)} {'−' if jump < 0 else '+'}"
        if self._integer:
            return f"{start} {figure(abs(jump))} = {new}, with size {figure(self.size, 3)}"
        return f"{start} {figure(self.size, 3)} × {figure(abs(jump) / self.size, 3)} = {new}"

    @cached_property
    def _logs(self) -> tuple[float, float]:
        """Of the factors, at the proposal and where the chain was."""
        points = np.array([self.moment.proposal, self._here])
        top, bottom = self.local.log_density(self.moment.before, points).tolist()
        return top, bottom

    @cached_property
    def _ends(self) -> list[float]:
        """Those from which steps are measured on a log scale."""
        values = self.local.values(self.moment.before)
        return [float(evaluate(end, values)) for end in self.local.nodes.spikes if end is not None]

    @property
    def _choices(self) -> Sequence[int]:
        return choices(self.local.graph, self.local.address)

    @property
    def _scale(self) -> str:
        return "logit" if len(self._ends) == 2 else "log"

    @property
    def _integer(self) -> bool:
        return self.local.nodes.conditional.variable.domain.integer

    @property
    def _here(self) -> float:
        return float(self.moment.before[self.local.address])

    @property
    def _letters(self) -> list[str]:
        """For the factors, the ratio and the uniform draw. The model may have taken the usual ones."""
        taken = self.local.graph.cells.arrays
        return [next((own for own in usual if own not in taken), usual[0]) for usual in ("fgh", "rRA", "uUw")]

    def _shown(self, value: float) -> str:
        return self.local.graph.show(self.local.address, value)


def _exp(log: float, digits: int = 3) -> str:
    """A likelihood is often too small for a float."""
    if abs(log) < _LARGEST_LOG or log == -math.inf:
        return figure(math.exp(log), digits)
    if abs(log) > 1e9:
        return f"exp({figure(log)})"
    power = math.floor(log / math.log(10))
    return f"{figure(math.exp(log - power * math.log(10)), 3)}e{figure(power, 12)}"
