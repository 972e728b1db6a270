"""From Python's values to the request that the command line would make."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any, Protocol

from gibbs_core.errors import InputError
from gibbs_core.read.attachments import Attachment, data_from, inits_from
from gibbs_core.read.data import from_python
from gibbs_core.read.language import source_of_text
from gibbs_core.read.models import KINDS
from gibbs_core.setup import NEW, Request, open_model
from gibbs_core.work import SUFFIX, Work


class DataFrame(Protocol):
    @property
    def columns(self) -> Any: ...


File = str | os.PathLike[str]
Values = File | Mapping[str, Any] | DataFrame
Sets = Values | Sequence[Values] | None


def read_arguments(
    model: File, data: Sets, inits: Sets, parameters: Mapping[str, float] | None, observe: Any = None
) -> tuple[Work, Request, tuple[Path, ...]]:
    """The work that is named, what is asked of it, and all the files that were read."""
    work, inputs = _open(model)
    data_sets, init_sets = _sets(data), _sets(inits)
    files = (path_of(one).absolute() for one in (*data_sets, *init_sets) if isinstance(one, str | os.PathLike))
    inputs, start = (*inputs, *files), {}
    lone = init_sets[0] if work.source.kind != "bugs" and len(init_sets) == 1 else None
    if isinstance(lone, Mapping) and all(isinstance(x, str) or not hasattr(x, "__len__") for x in lone.values()):
        start = _as_typed(init_sets.pop(), "inits")
    request = Request(
        _as_typed({} if parameters is None else parameters, "parameters"),
        _attachments(data_sets, "data"),
        _attachments(init_sets, "inits"),
        start,
        evidence=tuple(_as_typed({} if observe is None else observe, "observe").items()),
    )
    return work, request, inputs


def path_of(file: object) -> Path:
    if not isinstance(file, str | os.PathLike) or "\0" in os.fsdecode(file):
        raise InputError(f"Give the name of a file, not {file!r:.60}.")
    return Path(os.path.expanduser(file))


def whole(value: object, name: str) -> int:
    """1e6 is as good as 1_000_000."""
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError, ValueError):
            if (number := int(value)) == value:  # type: ignore[call-overload]
                return int(number)
    raise InputError(f"{name} must be a whole number such as 5000, not {value!r:.60}.")


def seconds(value: object, name: str) -> float | None:
    if value is None or (isinstance(value, Real) and not isinstance(value, bool)):
        return None if value is None else float(value)
    raise InputError(f"{name} must be a number of seconds, not {value!r:.60}.")


def texts(value: str | Iterable[str] | None, name: str) -> tuple[str, ...]:
    given = (
        ()
        if value is None
        else tuple(value)
        if isinstance(value, Iterable) and not isinstance(value, str)
        else (value,)
    )
    if not all(isinstance(text, str) for text in given):
        raise InputError(f"{name} must be a string or a list of strings, not {value!r:.60}.")
    return tuple(map(str, given))


def _open(model: File) -> tuple[Work, tuple[Path, ...]]:
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"The model must be a gallery name, a path or a model's text, not {type(model).__name__}.")
    if isinstance(model, str):
        is_file = os.path.splitext(model)[1].lower() in (*KINDS, SUFFIX)
        if "\n" in model.strip() or (not is_file and re.search(r"[{=]|.~", model)):
            return Work(source_of_text(model), {}, NEW), ()
    return open_model(str(path_of(model)))


def _sets(given: Any) -> list[Any]:
    sets = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    return [] if all(isinstance(one, Mapping) and not one for one in sets) else sets


def _attachments(sets: list[Any], what: str) -> tuple[Attachment, ...]:
    found: list[Attachment] = []
    for number, one in enumerate(sets, 1):
        if isinstance(one, str | os.PathLike):
            found += (data_from if what == "data" else inits_from)(path_of(one))
        else:
            found.append(Attachment.of(from_python(one, f"{what}, set {number}" if len(sets) > 1 else what)))
    return tuple(found)


def _as_typed(values: Mapping[str, Any], what: str) -> dict[str, str]:
    if not isinstance(values, Mapping):
        raise InputError(f"{what} must be a mapping from names to values, not {type(values).__name__}.")
    return {str(name): str(value) for name, value in values.items()}
