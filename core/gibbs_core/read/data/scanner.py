"""The tokens of R's notation for data."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from sys import intern

import numpy as np

from gibbs_core.errors import InputError, Place
from gibbs_core.read.data.numerals import plain_numbers
from gibbs_core.read.typeset import plain, plain_name, shown

# A possessive group is also atomic, because before Python 3.11.5 it would keep half of a failed repeat.
GAP = r"(?>[\s\x1a\u200b\ufeff]++|#[^\n]*+)*+"
NUMBER = r"(?:\d++\.?+\d*+|\.\d++)(?>[eE][-+]?\d++)?+"
NAME = r"(?:[^\W\d]|\.)[\w.]*+"
_TOKEN = re.compile(
    rf"{GAP}(?:(?P<number>{NUMBER}L?)|(?P<name>{NAME})"
    r"""|(?P<text>"(?>[^"\\]|\\.)*+"|'(?>[^'\\]|\\.)*+'|`[^`\n]*+`)"""
    r"|(?P<pointer><pointer: \w++>)|(?P<sign><-|.)|(?P<end>\Z))",
    re.DOTALL,
)
# As Python spells them. Each comes before any that is a part of it.
CONSTANTS = dict.fromkeys(["NA_real_", "NA_integer_", "NA_character_", "NA", "NaN"], "nan")
CONSTANTS |= {"TRUE": "1", "FALSE": "0", "T": "1", "F": "0", "Inf": "inf"}
_RUN = re.compile(rf"(?>\s*+(?:[-+]?(?:{NUMBER}L?|Inf)|{'|'.join(CONSTANTS)})\s*+,){{2,20000}}+", re.ASCII)
_TEXT_RUN = re.compile(r'(?>\s*+(?:"[^"\\]*+"|NA)\s*+,){2,20000}+')
_BINDING = re.compile(rf"{GAP}(?:=|<-)")


class Scanner:
    """Stands on one token: its kind, its word, and where it starts and ends."""

    def __init__(self, text: str) -> None:
        self.text = text if text.isascii() and "\v" not in text else _plain_signs(text)
        self.move_to(0)

    def move_to(self, offset: int) -> None:
        match = _TOKEN.match(self.text, offset)
        assert match and match.lastgroup
        self.taken = offset  # where the token before this one ends
        self.kind = match.lastgroup
        self.word = match[self.kind]
        self.start, self.end = match.span(self.kind)

    def take(self) -> str:
        word = self.word
        self.move_to(self.end)
        return word

    def skip(self, sign: str) -> bool:
        if found := self.word == sign:
            self.take()
        return found

    def label(self) -> str:
        """Takes `name =` or `name <-` and gives the name, or else takes nothing."""
        if self.kind not in ("name", "text") or not (binding := _BINDING.match(self.text, self.end)):
            return ""
        name = self.word[1:-1] if self.kind == "text" else self.word
        self.move_to(binding.end())
        return plain_name(name)

    def run(self) -> np.ndarray | None:
        """Takes many values and their commas at once, which is what makes a large file quick."""
        if match := _RUN.match(self.text, self.start):
            words = match[0][:-1]
            for word, number in CONSTANTS.items():
                words = words.replace(word, number) if word[0] in words else words
            cells = plain_numbers(words.replace("L", "").split(","))
        elif match := _TEXT_RUN.match(self.text, self.start):
            texts = re.findall(r'"[^"]*"|NA', match[0])
            cells = np.array([np.nan if text == "NA" else intern(text[1:-1]) for text in texts], object)
        else:
            return None
        self.move_to(match.end())
        return cells

    def error(self, cause: str, offset: int | None = None) -> InputError:
        if offset is None:
            return InputError(cause, place_at(self.text, self.start, max(len(self.word), 1)))
        return InputError(cause, place_at(self.text, offset))

    def expected(self, what: str) -> InputError:
        found = "the file ends" if self.kind == "end" else f"found {shown(self.word[:40])}"
        return self.error(f"Expected {what}, but {found}.")

    @contextmanager
    def blaming(self, offset: int) -> Iterator[None]:
        """Gives this place to errors that have none."""
        try:
            yield
        except InputError as error:
            raise (error if error.place else self.error(error.cause, offset)) from None


def place_at(text: str, offset: int, length: int = 1) -> Place:
    return Place(text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset), length)


def _plain_signs(text: str) -> str:
    """Leaves properly quoted text and comments alone, where a curly quote is only a character."""
    pieces = re.split(r'("(?>[^"\\\n]|\\.)*+"|#[^\n\v\u2028\u2029]*+)', text)
    pieces[::2] = map(plain, pieces[::2])
    return "".join(pieces)
