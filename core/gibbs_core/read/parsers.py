"""Lark's parsers, with their tables kept between launches as JSON. Lark's own cache is a pickle, which can run code."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import lark
from lark.grammar import Rule
from lark.lexer import TerminalDef
from platformdirs import user_cache_path

from gibbs_core.atomic import replacing
from gibbs_core.errors import InputError


@cache
def parser(grammar: str, *starts: str) -> lark.Lark:
    key = hashlib.sha256(repr((grammar, starts, lark.__version__)).encode()).hexdigest()[:32]
    folder = Path(os.environ.get("GIBBS_GUI_CACHE") or user_cache_path("gibbs-gui", appauthor=False))
    path = folder / "parsers" / f"{key}.json"
    with suppress(Exception):  # it is absent or damaged, in any of many ways
        return lark.Lark.load(json.loads(path.read_bytes(), object_hook=_numbered))
    built = lark.Lark(grammar, parser="lalr", start=list(starts), propagate_positions=True)
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        data, memo = built.memo_serialize([TerminalDef, Rule])
        with replacing(path) as partial:
            partial.write_text(json.dumps({"data": data, "memo": memo}), "utf-8")
    return built


def _numbered(table: dict[str, Any]) -> dict[Any, Any]:
    return {int(key) if key.isdigit() else key: value for key, value in table.items()}
