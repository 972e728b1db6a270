"""The models that come with the product. Each is an ordinary model file, with a caption."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Exhibit:
    name: str
    title: str
    group: str
    file: str
    caption: str  # what to watch
    about: str = ""  # a line for its tile, which gives no conditional away
    keywords: str = ""  # further words to find it by
    data: str = ""  # a file beside it
    tab: str = "Plot"  # the one that it opens on
    window: Mapping[str, Any] = field(default_factory=dict)  # settings that it opens with

    @property
    def path(self) -> Path:
        return Path(str(files("gibbs_resources") / "models" / self.file))

    def picture(self, dark: bool) -> Path:
        """As scripts/gallery_pictures.py draws it."""
        return Path(str(files("gibbs_resources") / "pictures" / f"{self.name}-{'dark' if dark else 'light'}.png"))


@cache
def gallery() -> dict[str, Exhibit]:
    entries = tomllib.loads((files("gibbs_resources") / "gallery.toml").read_text(encoding="utf-8"))
    return {name: Exhibit(name, **entry) for name, entry in entries.items()}


def searched(text: str) -> list[Exhibit]:
    """Those that have every word somewhere, in any letter case. Any that have them all in the title come first."""

    def has(*fields: str) -> bool:
        return all(word in " ".join(fields).casefold() for word in text.casefold().split())

    found = (e for e in gallery().values() if has(e.title, e.name, e.group, e.about, e.keywords, e.caption))
    return sorted(found, key=lambda e: (not has(e.title, e.name), not has(e.title, e.name, e.about, e.keywords)))
