"""Writing expressions as Python source for numba.

Nothing that a user typed reaches the source: variables become addresses, and every part that
mentions no variable, even a bare number, becomes a slot in the constants. So changing a parameter
never recompiles, and nor does editing a number.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from core.algebra.evaluate import Array, Values, evaluate_all
from core.algebra.expr import COMPARISONS, HALF, Expr, is_whole_number, walk
from core.algebra.functions import FUNCTIONS

_NEVER_NAN = ("sym", "num", "add", "mul", "abs", "pi", *COMPARISONS)


@dataclass
class Constants:
    """What `p` holds: scalars, and after them arrays, each with a scalar that says where it starts."""

    slots: dict[Expr | str, int] = field(default_factory=dict)
    arrays: dict[str, Callable[[Values], Array]] = field(default_factory=dict)

    def scalar(self, e: Expr) -> str:
        return f"p[{self.slots.setdefault(e, len(self.slots))}]"

    def array(self, key: str, make: Callable[[Values], Array]) -> str:
        self.arrays[key] = make
        return f"int(p[{self.slots.setdefault(key, len(self.slots))}])"

    def bind(self, values: Values) -> Array:
        scalars = np.zeros(len(self.slots))
        expressions = {e: slot for e, slot in self.slots.items() if isinstance(e, Expr)}
        scalars[list(expressions.values())] = evaluate_all(expressions, values)
        parts = [scalars]
        for key, make in self.arrays.items():
            scalars[self.slots[key]] = sum(map(len, parts))
            parts.append(make(values))
        return np.concatenate(parts)


class Writer:
    """The body of one function. `places` maps each variable to the source that reads it."""

    def __init__(self, constants: Constants, places: Mapping[str, str]) -> None:
        self.constants = constants
        self.places = dict(places)
        self.lines: list[str] = []
        self._known: dict[Expr, str] = {}
        self._indent = 1
        self._temporaries = 0

    def line(self, text: str) -> None:
        self.lines.append("    " * self._indent + text)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.line(header + ":")
        known = dict(self._known)
        self._indent += 1
        yield
        self._indent -= 1
        self._known = known

    def assign(self, text: str) -> str:
        self._temporaries += 1
        self.line(f"t{self._temporaries} = {text}")
        return f"t{self._temporaries}"

    def value(self, e: Expr) -> str:
        """Write the lines that work out e, and return the name that then holds it."""
        if e.op == "sym" and e.value in self.places:
            return self.places[e.value]
        if e.names.isdisjoint(self.places):
            return self.constants.scalar(e)
        if e not in self._known:
            self._known[e] = self.assign(self._source(e))
        return self._known[e]

    def _source(self, e: Expr) -> str:
        match e.op:
            case "add":
                return self._chain("{} + {}", [self.value(part) for part in self._parts(e)])
            case "mul":
                parts = self._parts(e)
                if len(parts) > 1 and all(map(_is_tame, parts)):
                    return self._chain("{} * {}", [self.value(part) for part in parts])
                return self._chain("times({}, {})", [self.value(part) for part in parts])
            case "pow":
                return self._power(*e.args)
            case "cell":
                start = self.constants.array(e.value, lambda values: values[e.value])
                return f"p[{start} + int({self.value(e.args[0])})]"
        args = [self.value(arg) for arg in e.args]
        if e.op in COMPARISONS:
            return f"1.0 * ({args[0]} {e.op} {args[1]})"
        if e.op in ("or", "max", "min"):
            return self._chain("min({}, {})" if e.op == "min" else "max({}, {})", args)
        return f"{FUNCTIONS[e.op].kernel}({', '.join(args)})"

    def _parts(self, e: Expr) -> list[Expr]:
        """The operands of a sum or a product, with the constant ones as one."""
        fixed = tuple(arg for arg in e.args if arg.names.isdisjoint(self.places))
        varying = [arg for arg in e.args if not arg.names.isdisjoint(self.places)]
        return [Expr(e.op, fixed), *varying] if len(fixed) > 1 else [*fixed, *varying]

    def _chain(self, template: str, operands: list[str]) -> str:
        """Python's parser and numba both recurse, so a long chain goes one line at a time."""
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
        return f"{x} ** {self.value(exponent)}"


def _is_tame(e: Expr) -> bool:
    """Whether e is finite at every finite state, short of overflow, so that plain multiplication serves."""
    return all(
        node.op in _NEVER_NAN or (node.op == "pow" and is_whole_number(node.args[1]) and node.args[1].value > 0)
        for node in walk(e)
    )
