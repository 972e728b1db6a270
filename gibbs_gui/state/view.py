"""What the window was showing, as JSON. Each tab or panel saves and restores its own part, under a fixed key."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from gibbs_core.errors import InputError
from gibbs_core.model.model import Model

DAMAGE = (AttributeError, InputError, LookupError, OverflowError, TypeError, ValueError)

# Format 1 had one flat list of pieces, and knew the current tab by its title.
_FLAT_PIECES = {
    "pair": ("variables", "pair"),
    "traces": ("variables", "traces"),
    "zoom": ("plot", "zoom"),
    "latest": ("plot", "latest"),
    "span": ("plot", "span"),
    "playhead": ("plot", "playhead"),
    "speed": ("speed", "chosen"),
    "diagnosed": ("diagnostics", "chosen"),
    "intervals": ("intervals", "array"),
    "compared": ("compare", "schemes"),
    "compared sweeps": ("compare", "sweeps"),
    "crowd": ("crowd", "moment"),
    "node": ("graph", "node"),
}


class ViewPart:
    """`key` and the names of the pieces are in users' files, so they never change."""

    key = ""

    def capture(self, model: Model) -> dict[str, Any]:
        return {}

    def restore(self, name: str, value: Any, model: Model) -> None:
        """One piece of what `capture` gave. It comes from a file: if it is damaged, raise any of DAMAGE."""


def capture_view(parts: Iterable[ViewPart], model: Model) -> dict[str, Any]:
    return {"parts": {part.key: pieces for part in parts if (pieces := part.capture(model))}}


def restore_view(parts: Iterable[ViewPart], view: dict[str, Any], model: Model) -> None:
    """A piece that is damaged or unknown is passed over."""
    saved = view["parts"] if "parts" in view else _from_format_1(view)
    for part in parts:
        with suppress(*DAMAGE):
            for name, value in saved[part.key].items():
                with suppress(*DAMAGE):
                    part.restore(name, value, model)


def _from_format_1(view: dict[str, Any]) -> dict[str, dict[str, Any]]:
    title = str(view.get("tab"))
    parts: dict[str, dict[str, Any]] = {"tabs": {"current": "crowd" if title == "Many chains" else title.lower()}}
    for old, (key, name) in _FLAT_PIECES.items():
        if old in view:
            parts.setdefault(key, {})[name] = view[old]
    return parts
