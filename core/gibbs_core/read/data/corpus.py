"""Plain text with one document a line, as the arrays `doc` and `word`."""

from __future__ import annotations

import re
import unicodedata

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.factors import coded
from gibbs_core.read.data.file import Allowance, Found

_HEAD = re.compile(r"\s*+(?:ignore:(?P<ignored>.*)\n\s*+)?documents:[ \t\r]*\n", re.IGNORECASE)


def is_corpus(text: str) -> bool:
    return bool(_HEAD.match(text))


def read_corpus(text: str) -> Found:
    """A line with no word in it is no document."""
    head = _HEAD.match(text)
    assert head is not None
    ignored = set(_words(head["ignored"] or ""))
    lines = ([word for word in _words(line) if word not in ignored] for line in text[head.end() :].splitlines())
    if not (documents := list(filter(None, lines))):
        raise InputError("There are no words after 'documents:'. Write one document on each line.")
    lengths = list(map(len, documents))
    Allowance().take(2 * sum(lengths))
    codes, vocabulary = coded([word for document in documents for word in document])
    found = Found(labels={"word": vocabulary})
    found.add("doc", np.repeat(np.arange(1, len(documents) + 1), lengths))
    found.add("word", codes)
    found.notes.append(
        f"It gives 'doc', from 1 to {len(documents):,}, and 'word', with {len(vocabulary):,} different words."
    )
    return found


def _words(line: str) -> list[str]:
    """In lower case, without the punctuation around them."""
    pieces = re.split(r"[\s,;/—–]+|--", line.lower().replace("’", "'"))
    bare = (piece.strip("".join(c for c in piece if unicodedata.category(c)[0] in "PS")) for piece in pieces)
    return list(filter(None, bare))
