"""Labels from the data, where a user types them in place of their codes: `a[Bern]`, or `site[7] == "St. Gallen"`."""

from __future__ import annotations

import re

from gibbs_core.errors import InputError, listing
from gibbs_core.model.categories import VALUES, Levels
from gibbs_core.model.model import Model
from gibbs_core.read.grammar import NAME, Passage

_QUOTED = r"""["'“‘](.*?)["'”’]"""
_WORD = re.compile(rf"\s*(?:{_QUOTED}|({NAME})(?=\s*(?:[],)&|]|and\b|or\b|$)))")


def coded(text: str, model: Model) -> str:
    """With each label's code in its place. Unless it is in quotes, a number or one of the model's names is no label."""
    categories, at = model.categories, 0
    while categories.levels and (found := re.compile(rf"({NAME})(\s*\[)?").search(text, at)):
        array, at = found[1], found.end()
        end, axis = at, 0
        while found[2] and end < len(text) and (not axis or text[end - 1] == ","):
            text = _with_code(text, end, categories.along(array, axis), model, array)
            end, axis = _index_end(text, end) + 1, axis + 1
        if compared := re.compile(r"\s*(==|!=|≠)").match(text, end):
            text = _with_code(text, compared.end(), categories.along(array, VALUES), model, array)
    return text


def _with_code(text: str, at: int, levels: Levels, model: Model, array: str) -> str:
    """The code is padded to the label's length, so that a later mistake keeps its column."""
    if not levels.labels:
        return text
    rest, names = text[at:], {*model.graph.cells.arrays, *model.definitions}
    word, start = _WORD.match(rest), len(rest) - len(rest.lstrip())
    quoted = word[1] if word else None
    for k, label in sorted(enumerate(levels.labels), key=lambda item: -len(item[1])):
        bare = label[:1].isalpha() and label not in names and rest.startswith(label, start)
        end = word.end() if word and quoted == label else start + len(label)
        if quoted == label or (bare and not re.match(r"[\w.(\[]", rest[end : end + 1])):
            return text[:at] + str(levels.first + k).ljust(end) + rest[end:]
    if word and (quoted is not None or (word[2] not in names and not re.search(r"\bfor\b", text))):
        cause = f"'{word[2] or quoted}' is not a label of '{array}' here. Those are {listing(levels.labels, 8)}."
        raise InputError(cause, Passage(text).place(at + start, at + word.end()))
    return text


def _index_end(text: str, at: int) -> int:
    """Where the comma or the bracket after this index is."""
    depth = 0
    for mark in re.compile(rf"{_QUOTED}|[][(),]").finditer(text, at):
        if not depth and mark[0] in ("]", ","):
            return mark.start()
        depth += (mark[0] in ("(", "[")) - (mark[0] in (")", "]"))
    return len(text)
