"""A kernel's source and all that it calls, divided into units that are compiled and cached apart.

A native function is a unit, so it is compiled once for all models. So is a large generated one, which keeps each call
into LLVM short enough to wait for. The rest are copied into each unit that calls them, while it has room.
"""

from __future__ import annotations

import ast
import builtins
import inspect
import math
import sys
from collections import ChainMap
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from gibbs_core.compile.lowering.body import GENERATED, RESULT, Body, Definition
from gibbs_core.compile.lowering.functions import Function, Library, signature
from gibbs_core.compile.lowering.operations import PURE
from gibbs_core.compile.lowering.values import (
    BOOL,
    FLOAT,
    INT,
    INTEGERS,
    REALS,
    WORDS,
    Type,
    Unsupported,
    Value,
)
from gibbs_core.compile.runtime.native import MARKINGS, PUBLIC

_RUN = (REALS, REALS, INTEGERS, WORDS, WORDS, INTEGERS, REALS, REALS)
_MOST_COPIED = 1200  # instructions
_GENERATED = "; generated\n"


def lower(source: str, checkpoint: Callable[[], None] = lambda: None) -> list[str]:
    """The intermediate code of each unit. The first exports `run`. `checkpoint` may raise to give up."""
    return units_of(entry_of(source, checkpoint))


def entry_of(source: str, checkpoint: Callable[[], None]) -> Function:
    scope: dict[str, Any] = {"math": math, "np": np}
    names = ChainMap[str, Any](scope, PUBLIC, vars(builtins))
    for tree in ast.parse(source).body:
        match tree:
            case ast.FunctionDef(name):
                scope[name] = Definition(tree, GENERATED, names)
            case ast.Assign([ast.Name(name)], ast.Name(other)) if other in PUBLIC:
                scope[name] = PUBLIC[other]
            case _:
                raise Unsupported(f"kernel, line {tree.lineno}: only functions may be defined")
    return _Linker(checkpoint).function(scope["run"], _RUN)


def units_for(native: Callable[..., Any]) -> list[str]:
    """Those that a kernel needs in order to call it. Each of its parameters must have a type."""
    return units_of(_Linker(lambda: None).function(native, tuple(filter(None, _parameters(native)))))


def units_of(entry: Function, inlining: bool = True) -> list[str]:
    """Without `inlining`, every native function is a unit of its own."""
    roots, units = [entry], []
    for root in roots:
        members, room = [root], _MOST_COPIED
        declarations: dict[str, None] = {}
        for member in members:
            declarations |= dict.fromkeys(member.declarations)
            for callee in (callee for callee in member.callees if callee not in members):
                if (callee.inline and (inlining or not root.generated)) or (callee.small and room > 0):
                    members.append(callee)
                    room -= 0 if callee.inline else callee.size
                else:
                    declarations[callee.declaration] = None
                    if callee.text and callee not in roots:
                        roots.append(callee)
        copies = (f"define internal {member.text}" for member in members[1:])
        units.append("\n".join([f"{_GENERATED if root.generated else ''}define {root.text}", *copies, *declarations]))
    return units


def is_generated(unit: str) -> bool:
    return unit.startswith(_GENERATED)


@cache
def _trees(module: str) -> dict[str, ast.FunctionDef]:
    """So a frozen application must carry the source of each module that has native functions."""
    statements = ast.parse(inspect.getsource(sys.modules[module])).body
    return {tree.name: tree for tree in statements if isinstance(tree, ast.FunctionDef)}


@cache
def _definition(function: Callable[..., Any]) -> Definition:
    tree = _trees(function.__module__).get(function.__qualname__)
    if tree is None:
        raise Unsupported(f"{function.__name__} is not at the top level of its module")
    scope = ChainMap(function.__globals__, vars(builtins))
    return Definition(tree, function.__module__, scope, signature(function)[-1])


def _parameters(function: Any) -> tuple[Type | None, ...]:
    """One with no type takes it from each call."""
    if isinstance(function, Definition):
        return (None,) * len(function.tree.args.args)
    if not (callable(function) and function in MARKINGS):
        raise Unsupported(f"{getattr(function, '__name__', 'what is called')} is not a native function")
    return signature(function)[:-1]


class _Linker:
    def __init__(self, checkpoint: Callable[[], None]) -> None:
        self._checkpoint, self._library = checkpoint, Library()
        self._functions: dict[tuple[Any, tuple[Type, ...]], Function | None] = {}

    def is_function(self, thing: Any) -> bool:
        return isinstance(thing, Definition) or (callable(thing) and thing in MARKINGS)

    def call(self, caller: Body, function: Any, arguments: list[Any]) -> Value:
        pointer = isinstance(function, Value) and function.type.name == "function"
        wanted = function.type.parts[:-1] if pointer else _parameters(function)
        if len(arguments) != len(wanted):
            raise Unsupported(f"{len(arguments)} arguments are given in place of {len(wanted)}")
        values = [self._argument(caller, *pair) for pair in zip(arguments, wanted, strict=True)]
        if pointer:
            return caller.call(function.type.parts[-1], function.text, values)
        if function in MARKINGS and (template := MARKINGS[function].instruction):
            result = signature(function)[-1]
            assert result is not None
            return caller.emit(result, template.format(*(value.text for value in values)))
        callee = self.function(function, tuple(value.type for value in values))
        caller.callees[callee] = None
        return caller.call(callee.result, callee.symbol, values)

    def _argument(self, caller: Body, given: Any, wanted: Type | None) -> Value:
        if isinstance(given, Value):
            return caller.widen(given, wanted) if wanted else given
        if not wanted or wanted.name != "function":
            raise Unsupported("a function can be passed only to a parameter annotated as Callable[[types], type]")
        *types, result = wanted.parts
        own = _parameters(given)
        fits = len(own) == len(types) and all(mine in (None, its) for mine, its in zip(own, types, strict=True))
        if not fits or (callee := self.function(given, tuple(types))).result != result:
            name = given.tree.name if isinstance(given, Definition) else given.__name__
            raise Unsupported(f"{name} is not a {wanted}")
        caller.callees[callee] = None
        return Value(wanted, callee.symbol)

    def function(self, function: Any, types: tuple[Type, ...]) -> Function:
        key = function, types
        if key not in self._functions:
            self._checkpoint()
            self._functions[key] = None
            lower = partial(self._lower, function, types)
            self._functions[key] = self._library.get(function, types, lower) if function in MARKINGS else lower()
        if (found := self._functions[key]) is None:
            raise Unsupported("recursion is not supported")
        return found

    def _lower(self, function: Any, types: tuple[Type, ...]) -> Function:
        marking = MARKINGS.get(function)
        definition = _definition(function) if marking else function
        name, result = definition.tree.name, definition.result
        attributes = PURE if {*types} <= {FLOAT, INT, BOOL} else "nounwind"
        kinds = ", ".join(kind.llvm for kind in types)
        if marking and marking.symbol and result:
            return Function(
                f"@{marking.symbol}", result, f"declare {result.llvm} @{marking.symbol}({kinds}) {attributes}"
            )
        parameters = [Value(kind, f"%p{i}") for i, kind in enumerate(types)]
        variables: dict[str, Type] = {}
        while True:
            body = Body(definition, variables, self)
            lines = body.write(parameters)
            if not body.grown:
                break
        result = result or variables[RESULT]
        entry = name == "run" and not marking
        symbol = "@run" if entry else f'@"{definition.module}.{name}({",".join(map(str, types))})"'
        size = len(lines) + sum(callee.size for callee in body.callees if callee.inline or callee.small)
        inline = bool(marking and marking.inline)
        attribute = " alwaysinline" if inline else ""
        head = f"{result.llvm} {symbol}({', '.join(map(str, parameters))}) nounwind{attribute} {{"
        return Function(
            symbol,
            result,
            f"declare {result.llvm} {symbol}({kinds}) {attributes}",
            "\n".join([head, *lines, "}"]),
            tuple(body.declarations),
            tuple(body.callees),
            inline,
            not marking,
            size,
        )
