"""Writing expressions as the source of a kernel.

Nothing that a user typed reaches the source: variables become addresses, and every part that
mentions no variable, even a bare number, becomes one of the constants. So changing a parameter
never recompiles, and nor does editing a number.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from numpy.typing import ArrayLike

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import (
    COMPARISONS,
    HALF,
    Expr,
    base_and_exponent,
    factors_of,
    is_truth,
    is_whole_number,
    symbol,
    walk,
)
from gibbs_core.algebra.functions import FUNCTIONS
from gibbs_core.emit.constants import Constants, Maker
from gibbs_core.model.cells import ONE_AT
from gibbs_core.model.graph import Graph

_NEVER_NAN = ("sym", "num", "add", "mul", "abs", "pi", "pick", "after", "ilogit", "phi", "_log_add", *COMPARISONS)
UNBOUNDED = " unbounded"  # begins the name of a stand-in for something that may be infinite
_SIMD = ("exp", "log", "_log_add", "ilogit", "phi", "_log_phi")
FOLDS = {"sum": ("0.0", "plus"), "prod": ("1.0", "times"), "max": ("-math.inf", "max"), "min": ("math.inf", "min")}
Places = Mapping[str, str | Callable[[], str]]


@dataclass(eq=False)
class Spike:
    """An end of a support that some nodes may be within rounding of.

    Each has a cell that holds 1 + its excess: the true log of its distance from the end, less that of its stored
    value. `cells` has that cell for every address, or one that holds 1.
    """

    end: Expr
    cells: Array
    read: bool = False


def excess_of(name: str, spike: int) -> str:
    return f"{name} excess {spike}"


class Writer:
    """The body of one function. `places` maps each variable to the source that reads it, or to a maker of that."""

    def __init__(self, constants: Constants, graph: Graph, spikes: Sequence[Spike]) -> None:
        self.constants, self.graph, self.spikes = constants, graph, spikes
        self.places: dict[str, str | Callable[[], str]] = {}
        self.known: dict[Expr, str] = {}
        self.undefinable: set[str] = set()  # the names of predictions that may be NaN
        self._head: dict[str, str] = {}  # constants are read once, since a loop cannot know that `s` is not `p`
        self._lines: list[str] = []
        self._indent = 1
        self._simd = False
        self._temporaries = 0

    @property
    def lines(self) -> list[str]:
        read = set(re.findall(r"\bc\d+", "\n".join(self._lines)))
        return [*(line for name, line in self._head.items() if name in read), *self._lines]

    def line(self, text: str) -> None:
        self._lines.append("    " * self._indent + text)

    @contextmanager
    def block(self, header: str, places: Places | None = None) -> Iterator[None]:
        self.line(header + ":")
        before = dict(self.known), dict(self.places)
        self.places |= places or {}
        self._indent += 1
        yield
        self._indent -= 1
        self.known, self.places = before

    @contextmanager
    def loop(self, header: str, places: Places, length: float) -> Iterator[None]:
        """A block that runs about `length` times. In a long one, functions take the forms that vectorise."""
        self._simd = length >= 8
        with self.block(header, places):
            yield
        self._simd = False

    def assign(self, text: str) -> str:
        name = self.name()
        self.line(f"{name} = {text}")
        return name

    def name(self) -> str:
        self._temporaries += 1
        return f"t{self._temporaries}"

    def mark(self) -> int:
        """A place at which `insert` can later put a line."""
        return len(self._lines)

    def insert(self, mark: int, text: str) -> None:
        self._lines.insert(mark, "    " * self._indent + text)

    def integer(self, value: int | Callable[[], int]) -> str:
        return self._constant(self.constants.integer(value if callable(value) else lambda: value), "int")

    def array(self, make: Maker) -> str:
        """Where in `p` the array starts."""
        return self._constant(self.constants.array(make), "int")

    def addresses(self, array: ArrayLike) -> str:
        """Where in `a` the array starts."""
        return self.integer(self.constants.addresses(array))

    def value(self, e: Expr) -> str:
        """Write the lines that work out e, and return the name that then holds it."""
        if e not in self.known:
            if e.op == "sym" and e.value in self.places:
                place = self.places[e.value]
                if not callable(place):
                    return place
                self.known[e] = self.assign(place())
            elif e.names.isdisjoint(self.places):
                return self._constant(self.constants.scalar(e), "")
            else:
                self.known[e] = self.assign(self._source(e))
        return self.known[e]

    def _constant(self, place: int, kind: str) -> str:
        self._head[f"c{place}"] = f"    c{place} = {kind}(p[{place}])"
        return f"c{place}"

    def _source(self, e: Expr) -> str:
        match e.op:
            case "add":
                return self._chain("{} + {}", [self.value(part) for part in self._parts(e)])
            case "mul":
                parts = self._parts(e)
                finite = all(map(is_finite, parts)) and e.names.isdisjoint(self.undefinable)
                finite |= len(parts) == 2 and parts[0].op == "num"
                return self._chain("{} * {}" if finite else "times({}, {})", [self.value(part) for part in parts])
            case "pow":
                return self._power(*e.args)
            case "cell":
                return f"p[{self.array(lambda _: e.value.array)} + int({self.value(e.args[0])})]"
            case "after":
                return self.value(e.args[0])
            case "pick":
                return f"s[{self._picked(e)}]"
        args = [self.value(arg) for arg in e.args]
        if e.op == "log" and is_truth(e.args[0]):
            return f"ifelse({args[0]}, 0.0, -math.inf)"
        if e.op in COMPARISONS:
            return f"1.0 * ({args[0]} {e.op} {args[1]})"
        if e.op in ("or", "max", "min"):
            return self._chain("min({}, {})" if e.op == "min" else "max({}, {})", args)
        name = f"simd_{e.op.lstrip('_')}" if self._simd and e.op in _SIMD else FUNCTIONS[e.op].kernel
        return f"{name}({', '.join(args)})" + (self._excess(e.args[0]) if e.op == "log" else "")

    def _picked(self, pick: Expr) -> str:
        steps = (
            f"{self.integer(stride)} * within({self.value(index)}, {self.integer(size)})"
            for (stride, size), index in zip(pick.value[1], pick.args[2:], strict=True)
        )
        return f"int({self.value(pick.args[1])}) + {' + '.join(steps)}"

    def _excess(self, product: Expr) -> str:
        """What rounding took from the log of each factor that is a node's distance from a spike."""
        text = ""
        for base, exponent in map(base_and_exponent, factors_of(product.args[0] if product.op == "abs" else product)):
            for (k, spike), name in itertools.product(enumerate(self.spikes), sorted(base.names)):
                if excess_of(name, k) in self.places and symbol(name) - spike.end in (base, -base):
                    spike.read = True
                    text += f" + {self.value(exponent * (symbol(excess_of(name, k)) - 1))}"
            for spike, pick in itertools.product(self.spikes, (e for e in walk(base) if e.op == "pick")):
                array = self.graph.cells.arrays.get(pick.value[0])
                if array and pick - spike.end in (base, -base) and (spike.cells[array.addresses] != ONE_AT).any():
                    spike.read = True
                    cell = f"s[a[{self.addresses(spike.cells)} + {self._picked(pick)}]]"
                    text += f" + {self.value(exponent)} * ({cell} - 1.0)"
        return text

    def _parts(self, e: Expr) -> list[Expr]:
        """The operands of a sum or a product, with the constant ones as one."""
        fixed = tuple(arg for arg in e.args if arg.names.isdisjoint(self.places))
        varying = [arg for arg in e.args if not arg.names.isdisjoint(self.places)]
        return [Expr(e.op, fixed), *varying] if len(fixed) > 1 else [*fixed, *varying]

    def _chain(self, template: str, operands: list[str]) -> str:
        """Python's parser recurses, so a long chain goes one line at a time."""
        text = operands[0]
        for i, operand in enumerate(operands[1:]):
            text = template.format(self.assign(text) if i % 16 == 15 else text, operand)
        return text

    def _power(self, base: Expr, exponent: Expr) -> str:
        x = self.value(base)
        if is_whole_number(exponent) and abs(exponent.value) <= 4:
            product = " * ".join([x] * abs(int(exponent.value)))
            return product if exponent.value > 0 else f"1.0 / ({product})"
        if exponent in (HALF, -HALF):
            return f"math.sqrt({x})" if exponent == HALF else f"1.0 / math.sqrt({x})"
        if exponent.op != "num" and (excess := self._excess(base)):
            return f"math.exp(times({self.value(exponent)}, math.log({x}){excess}))"
        return f"{x} ** {self.value(exponent)}"


def is_finite(e: Expr) -> bool:
    """Whether e is finite at every finite state, short of overflow, so that plain multiplication serves."""
    return not any(name.startswith(UNBOUNDED) for name in e.names) and all(
        node.op in _NEVER_NAN or (node.op == "pow" and is_whole_number(node.args[1]) and node.args[1].value > 0)
        for node in walk(e)
    )
