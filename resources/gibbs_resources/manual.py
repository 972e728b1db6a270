"""Where the manual's pages are."""

from __future__ import annotations

from pathlib import Path

_PACKAGED = Path(__file__).with_name("docs")  # a wheel has the repository's docs/ here
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "docs"


def page(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")
