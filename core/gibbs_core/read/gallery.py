"""The models that come with the product. Each is an ordinary model file, with a lesson."""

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
    lesson: str
    data: str = ""  # a file beside it
    tab: str = "Plot"  # the one that it opens on
    window: Mapping[str, Any] = field(default_factory=dict)  # settings that it opens with

    @property
    def path(self) -> Path:
        return Path(str(files("gibbs_resources") / "models" / self.file))


@cache
def gallery() -> dict[str, Exhibit]:
    entries = tomllib.loads((files("gibbs_resources") / "gallery.toml").read_text(encoding="utf-8"))
    return {name: Exhibit(name, **entry) for name, entry in entries.items()}
