"""A density file's statements, and the data that they hold or ask for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from gibbs_core.errors import InputError, Place
from gibbs_core.read.data import DataFile
from gibbs_core.read.data.r_sets import read_r
from gibbs_core.read.grammar import NAME, Passage, about_opening
from gibbs_core.read.typeset import plain, plain_name

MOST_CHARACTERS = 100_000

_OPENING = re.compile(
    rf"^[^\S\n]*(?:(param|var|let|guess|data(?![^\S\n]+(?:and|or|for|if)\b))[^\S\n]+(?=(?P<name>{NAME}))"
    r"|((?:log_)?density)[^\S\n]*(?==)"
    rf"|(?=(?P<given>{NAME})(?:\[[^\n|]*\])?[^\S\n]*+\|[^\n|~∝]++[~∝]))",  # `x | y ~` needs no keyword
    re.M,
)
_MOVED = re.compile(rf"^[^\S\n]*+(\(?{NAME}[^\S\n]*+[-+*/][^\n|~=]++)\|[^\n|~∝]++[~∝]", re.M)  # `n - x | x ~`
# What R's values may hold besides numbers and signs, and then any sign of a formula.
_WORDS = re.compile(
    r"\"[^\"\n]*+\"|'[^'\n]*+'|\b(?:NA|TRUE|FALSE|byrow\s*+=\s*+[TF])\b|(?<=[\d.])(?:[eE][-+]?\d++|L)"
    r"|\b(?:c|matrix|array|structure|rep|seq)\s*+(?=\()|(?<![\w.])[\w.]++\s*+=(?!=)"
)
_FORMULA = re.compile(r"[^-+0-9.,:()\s]|[0-9.)]\s*+[-+]|\.\.")


@dataclass(frozen=True)
class Line:
    """One statement. `passage` is what follows its keyword, and begins with `name` if it has one."""

    keyword: str
    name: str
    passage: Passage

    @property
    def rest(self) -> str:
        return self.passage.text[len(self.name) :]

    @property
    def wanted(self) -> dict[str, Place]:
        """The names in `data x, y`."""
        text = self.passage.text
        if self.keyword != "data" or not re.fullmatch(rf"{NAME}(?:\s*+,\s*+{NAME})*+\s*+", text):
            return {}
        return {plain_name(name[0]): self.passage.place(*name.span()) for name in re.finditer(NAME, text)}

    @property
    def is_literal(self) -> bool:
        before, sign, value = self.rest.partition("=")
        return (
            self.keyword == "data" and bool(sign) and not before.strip() and not _FORMULA.search(_WORDS.sub("", value))
        )


def lines_of(text: str) -> list[Line]:
    if len(text) > MOST_CHARACTERS:
        cause = f"A density file may have at most {MOST_CHARACTERS:,} characters. Put long data in a data file."
        raise InputError(cause, Place(1))
    code = re.sub(r"#.*|;(?=[^\S\n]*(#|$))", lambda comment: " " * len(comment[0]), text, flags=re.M)
    whole, openings = Passage(code), list(_OPENING.finditer(code))
    if moved := _MOVED.search(code):
        cause = "Only a variable may stand before '|'. Move the rest across, as in: n | x ~ x + poisson(mean = 3)"
        raise InputError(cause, whole.place(*moved.span(1)))
    if stray := re.search(r"\S+", code[: openings[0].start() if openings else None]):
        raise InputError(about_opening(code[stray.start() :]), whole.place(*stray.span()))
    lines = []
    for opening, end in zip(openings, [*(m.start() for m in openings[1:]), len(code)], strict=False):
        start = whole.place(opening.end(), end)
        passage = Passage(code[opening.end() : end], start.line, start.column)
        lines.append(Line(opening[1] or opening[3] or "guess", opening["name"] or opening["given"] or "", passage))
    return lines


def own_data(text: str) -> list[DataFile]:
    """The values that are written out in the text. Those that are formulas, as `length(y)` is, are not among them."""
    return literal_data(lines_of(plain(text)))


def literal_data(lines: Iterable[Line]) -> list[DataFile]:
    files = []
    for line in (line for line in lines if line.is_literal):
        passage, name = line.passage, plain_name(line.name)
        try:  # under a name that R allows, and in its own place, for the sake of errors
            (found,) = read_r(
                "\n" * (passage.line - 1) + "y".rjust(passage.column + len(line.name) - 1) + line.rest, False
            )
        except InputError as error:
            raise InputError(error.cause.replace("'y'", f"'{name}'"), error.place or passage.place(0, 1)) from None
        arrays, labels, units = (
            {name: own["y"]} if "y" in own else {} for own in (found.arrays, found.labels, found.units)
        )
        notes = tuple(note.replace("'y'", f"'{name}'", 1) for note in found.notes)
        files.append(DataFile(f"the data on line {passage.line}", arrays, notes, labels, units))  # type: ignore[arg-type]
    return files


def names_lacking(text: str, supplied: Iterable[str]) -> list[str]:
    """Those of `data y` that no file gives."""
    given = set(supplied)
    return [name for line in lines_of(plain(text)) for name in line.wanted if name not in given]
