"""A function in intermediate code. Native ones are kept in the cache, since most of a small kernel is the runtime."""

from __future__ import annotations

import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Any

import numpy as np

from gibbs_core.compile import cache as disk
from gibbs_core.compile.lowering.values import NONE, NUMBERS, Type, annotated
from gibbs_core.compile.runtime.native import MARKINGS, STAND_INS

_LARGE = 250  # instructions
_PLAIN = {kind.name: kind for kind in (NONE, *NUMBERS)}


@dataclass(frozen=True, eq=False)
class Function:
    """A definition, for one choice of types. `text` lacks its first word, and is empty for a C function."""

    symbol: str
    result: Type
    declaration: str
    text: str = ""
    declarations: tuple[str, ...] = ()
    callees: tuple[Function, ...] = ()
    inline: bool = False
    generated: bool = False
    size: int = 0  # with the callees that are copied

    @property
    def small(self) -> bool:
        return self.generated and self.size <= _LARGE


@cache
def signature(function: Callable[..., Any]) -> tuple[Type | None, ...]:
    """The types of a native function's parameters, and then of its result."""
    hints, code = inspect.get_annotations(function, eval_str=True), function.__code__
    return tuple(annotated(hints.get(name, Any)) for name in (*code.co_varnames[: code.co_argcount], "return"))


class Library:
    """The native functions of one kernel. Each is kept under a hash of its code, and of all that its code names."""

    def __init__(self) -> None:
        self._digests: dict[Callable[..., Any], str] = {}
        self._functions: dict[str, Function] = {}
        self._keys: dict[Function, str] = {}

    def get(self, native: Callable[..., Any], types: tuple[Type, ...], lower: Callable[[], Function]) -> Function:
        key = " ".join([self._digest(native), *map(str, types)])
        if found := self._load(key):
            return found
        found = self._keep(key, lower())
        fields = vars(found) | {"callees": [self._keys[callee] for callee in found.callees]}
        disk.save(key, json.dumps(fields, default=vars).encode())
        return found

    def _keep(self, key: str, function: Function) -> Function:
        self._functions[key], self._keys[function] = function, key
        return function

    def _load(self, key: str) -> Function | None:
        if key not in self._functions and (content := disk.load(key)):
            fields = json.loads(content)
            if all(callees := tuple(map(self._load, fields["callees"]))):
                fields.update(result=_type(fields["result"]), declarations=(*fields["declarations"],), callees=callees)
                self._keep(key, Function(**fields))
        return self._functions.get(key)

    def _digest(self, native: Callable[..., Any]) -> str:
        if native not in self._digests:
            self._digests[native] = ""  # recursion is refused later
            code = native.__code__
            named = [native.__globals__.get(name) for name in code.co_names]
            named += [vars(owner).get(name) for owner in filter(inspect.ismodule, named) for name in code.co_names]
            own = native.__module__, native.__name__, MARKINGS[native], *map(str, signature(native))
            told = _lowering(), own, code.co_code, code.co_consts, code.co_varnames, code.co_names
            self._digests[native] = sha256(repr((told, *map(self._describe, named))).encode()).hexdigest()
        return self._digests[native]

    def _describe(self, thing: Any) -> object:
        if callable(thing) and (thing := STAND_INS.get(thing, thing)) in MARKINGS:
            return self._digest(thing)
        if isinstance(thing, np.ndarray):
            return sha256(thing.tobytes()).digest()
        return getattr(thing, "__name__", thing)


def _type(fields: dict[str, Any]) -> Type:
    return _PLAIN.get(fields["name"]) or Type(fields["name"], fields["llvm"], tuple(map(_type, fields["parts"])))


@cache
def _lowering() -> str:
    names = sorted(name for name in list(sys.modules) if name.startswith(f"{__package__}."))
    return sha256("".join(inspect.getsource(sys.modules[name]) for name in names).encode()).hexdigest()
