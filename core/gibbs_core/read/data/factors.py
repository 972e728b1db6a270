"""Text as the codes 1..K, as R's factor() gives them."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

import numpy as np

from gibbs_core.errors import listing

MOST_LEVELS_SHOWN = 30


def coded(labels: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """The code of each label, with NaN for an empty one, and the labels in the order of their codes."""
    labels = [unicodedata.normalize("NFKC", label) for label in labels]
    levels = tuple(sorted(set(labels) - {""}, key=_dictionary_order))
    codes = {"": np.nan, **dict(zip(levels, range(1, len(levels) + 1), strict=True))}
    return np.fromiter(map(codes.__getitem__, labels), float, len(labels)), levels


def coding(levels: Sequence[str], most: int = MOST_LEVELS_SHOWN) -> str:
    pairs = [f"{code} = {level[:60]}" for code, level in enumerate(levels[:most], 1)]
    return listing(pairs + [""] * (len(levels) - most), most)


def coding_note(name: str, levels: Sequence[str]) -> str:
    return f"'{name}' is text, coded as {coding(levels)}.{_lookalikes(levels)}"


def _lookalikes(levels: Sequence[str]) -> str:
    """R keeps 'Bern' and 'bern.' apart, and so must we, but the second is usually a slip."""
    seen: dict[str, str] = {}
    for level in levels:
        first = seen.setdefault("".join(level.casefold().split()).rstrip("."), level)
        if first != level:
            return f" '{first}' and '{level}' count as different. If they are one, spell them alike."
    return ""


class _Weights(dict[int, str]):
    """What each character counts as in sorting: signs come before digits and letters, and accents are passed over."""

    def __missing__(self, point: int) -> str:
        c = chr(point)
        return self.setdefault(point, "" if unicodedata.combining(c) else c if c.isalnum() else "\1" + c)


_WEIGHTS = _Weights()


def _dictionary_order(label: str) -> str:
    """R's order in an English locale, whatever this computer's is: accents, then capitals, break ties."""
    folded = unicodedata.normalize("NFKD", label.casefold())
    return f"{folded.translate(_WEIGHTS)}\0{folded}\0{label.swapcase()}"
