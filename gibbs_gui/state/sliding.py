"""A model at other values of its constants, for the loader's thread."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from gibbs_core.errors import InputError, Progress
from gibbs_gui.state.setup import Setup, prepare

_QUICK = 20_000  # cells, in a graph that can be built again while the pointer comes to rest


def with_constants(old: Setup, changes: Mapping[str, float], progress: Progress) -> Setup:
    """All else stays, so the run meets the same random numbers. Numbers are a kernel's arguments, so it stays too."""
    prepared, parameters = old.prepared, {**old.parameters, **changes}
    return prepare(prepared.source, prepared.exhibit, parameters, old.settings, prepared.guessed, progress)


def compile_ahead(setup: Setup, name: str, progress: Progress) -> None:
    """A term drops out of a formula at some values, such as a mean of 0, and there the kernel is another."""
    value = setup.model.constant_values.get(name)
    if value is not None and setup.model.graph.cells.size < _QUICK:
        for other in (value + 1 / 64, value - 1 / 64, value + 1, 0, 1):
            with suppress(InputError):
                with_constants(setup, {name: other}, progress)
