"""Text as the codes 1..K, as R's factor() gives them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from gibbs_core.errors import listing

MOST_LEVELS_SHOWN = 30


def coded(name: str, labels: Sequence[str | None]) -> tuple[np.ndarray, str]:
    """The codes, with NaN for None, and a note that gives the coding."""
    labels = [label and unicodedata.normalize("NFKC", label) for label in labels]
    levels = sorted({label for label in labels if label is not None}, key=_dictionary_order)
    codes: dict[str | None, int] = {level: code for code, level in enumerate(levels, 1)}
    note = coding_note(name, levels) + _lookalikes(levels)
    return np.array([codes.get(label, np.nan) for label in labels], float), note


def coding_note(name: str, levels: Sequence[str]) -> str:
    pairs = (f"{code} = {level}" for code, level in enumerate(levels, 1))
    return f"'{name}' is text, coded as {listing(pairs, MOST_LEVELS_SHOWN)}."


def _lookalikes(levels: Sequence[str]) -> str:
    """R keeps 'Bern' and 'bern.' apart, and so must we, but the second is usually a slip."""
    seen: dict[str, str] = {}
    for level in levels:
        first = seen.setdefault(re.sub(r"\s", "", level.casefold()).rstrip("."), level)
        if first != level:
            return f" '{first}' and '{level}' count as different. If they are one, spell them alike."
    return ""


def _dictionary_order(label: str) -> tuple[list[tuple[bool, str]], str, str]:
    """R's order in an English locale, whatever this computer's is: accents, then capitals, break ties."""
    folded = unicodedata.normalize("NFKD", label.casefold())
    return [(c.isalnum(), c) for c in folded if not unicodedata.combining(c)], folded, label.swapcase()
