"""Frozen dataclasses that are quick to define.

The standard library compiles six methods for each, which came to a sixth of a small model's whole run. Here it compiles
only `__init__`, and all classes share the rest.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dataclasses import dataclass as dataclass
else:

    def dataclass(cls=None, /, **options):
        if cls is None:
            return lambda cls: dataclass(cls, **options)
        if not options.get("frozen") or dataclasses.is_dataclass(cls):  # one that inherits fields is rare
            return dataclasses.dataclass(cls, **options)
        shared = {"__setattr__": _set_once, "__delattr__": _refuse}
        shared |= {"__repr__": _repr} if options.get("repr", True) else {}
        shared |= {"__eq__": _equal, "__hash__": _hash} if options.get("eq", True) else {}
        for name, method in shared.items():
            if vars(cls).get(name) is None:
                setattr(cls, name, method)
        cls.__doc__ = cls.__doc__ or cls.__name__  # or its signature would be worked out for one
        dataclasses.dataclass(cls, **options | {"frozen": False, "repr": False, "eq": False})
        cls.__dataclass_params__.frozen = True
        return cls


def _set_once(self: Any, name: str, value: object) -> None:
    own = self.__dict__
    if name in own or name not in self.__dataclass_fields__:
        _refuse(self, name)
    own[name] = value


def _refuse(self: Any, name: str) -> None:
    raise dataclasses.FrozenInstanceError(f"The {name} of a {type(self).__name__} cannot be changed.")


@cache
def _compared(cls: Any) -> Callable[[Any], tuple[Any, ...]]:
    """The first name is there only to make the result a tuple."""
    return attrgetter("__match_args__", *(field.name for field in dataclasses.fields(cls) if field.compare))


def _equal(self: Any, other: Any) -> Any:
    if (cls := self.__class__) is not other.__class__:
        return NotImplemented
    return _compared(cls)(self) == _compared(cls)(other)


def _hash(self: Any) -> int:
    return hash(_compared(self.__class__)(self)[1:])


def _repr(self: Any) -> str:
    shown = (f"{field.name}={getattr(self, field.name)!r}" for field in dataclasses.fields(self) if field.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
