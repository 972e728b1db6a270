"""The manual's pages, their sections, and a search of them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_PACKAGED = Path(__file__).with_name("docs")  # a wheel has the repository's docs/ here
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "docs"
CONTENTS = "README.md"


@dataclass(frozen=True)
class Section:
    page: str
    heading: str
    text: str

    @property
    def link(self) -> str:
        return f"{self.page}#{anchor(self.heading)}"


def page(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def anchor(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@cache
def contents() -> dict[str, dict[str, str]]:
    """The title of each page, in each part."""
    return {
        part.heading: {name: title for title, name in re.findall(r"\[(.+?)\]\((.+?)\)", part.text)}
        for part in sections(CONTENTS)[1:]
    }


@cache
def sections(name: str) -> list[Section]:
    text = page(name)
    headings = [found for found in re.finditer(r"^```.*?^```|^#+ ([^\n]+)", text, re.M | re.S) if found[1]]
    ends = [*(found.start() for found in headings[1:]), len(text)]
    return [Section(name, found[1], text[found.end() : end]) for found, end in zip(headings, ends, strict=True)]


def search(query: str) -> list[Section]:
    """The sections that hold every word. Those that have it in their heading, or most often, come first."""
    words = query.casefold().split()

    def counts(text: str) -> list[int]:
        return [text.casefold().count(word) for word in words]

    every = (section for part in contents().values() for name in part for section in sections(name))
    found = (section for section in every if all(counts(section.heading + section.text)))
    return sorted(found, key=lambda section: (sum(counts(section.heading)), sum(counts(section.text))), reverse=True)
