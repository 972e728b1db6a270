"""Homework mode, in which nothing gives the right conditional away until it is asked for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from gibbs_core.target.guesses import Check

HIDDEN = "hidden"


def is_homework(view: Mapping[str, Any], asked: bool | None = None) -> bool:
    """As asked, or else as the work was saved. Its view is from a file, and may be damaged."""
    match view:
        case {"parts": {"derivation": {"homework": True}}}:
            return asked is not False
    return bool(asked)


def hint(check: Check) -> str:
    """Where a guess goes wrong, without what it should have been."""
    return re.sub(r" The conditional .*", "", re.sub(r"; it should be .*", ", which is not right.", check.why))
