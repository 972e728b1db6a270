"""Whole files in R's notation: dumps, dput output and WinBUGS lists."""

from __future__ import annotations

import re

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data.columns import column_values
from gibbs_core.read.data.file import Allowance, Found, is_generator_setting
from gibbs_core.read.data.grid import Column
from gibbs_core.read.data.r_parser import parse_value
from gibbs_core.read.data.r_values import NULL, Member, Vector
from gibbs_core.read.data.rectangular import HEADING, read_rectangle
from gibbs_core.read.data.scanner import GAP, NAME, Scanner
from gibbs_core.read.typeset import plain

_OPENING = re.compile(rf"{GAP}(?:[\"'`]?{NAME}[\"'`]?\s*+=|{HEADING.pattern}(?![,;])|\Z)")
_SURE_SIGN = re.compile(r"<-|\b(?:list|structure|data\.frame|c)\s*+\(")
_MODEL = re.compile(rf"{GAP}(?:model|data)\s*+\{{")
_CALL = re.compile(rf"{NAME}\s*+\(")
_ONLY_R = re.compile(r"L(?<=\dL)\b|:(?<=\d:)|dim\s*+=")


def looks_like_r(text: str) -> bool:
    return bool(_OPENING.match(head := plain(text[:200_000])) or _MODEL.match(head) or _SURE_SIGN.search(head))


def read_r(text: str, chains: bool) -> list[Found]:
    """With `chains`, each list starts a new set. Otherwise the whole file is one."""
    if _MODEL.match(text):
        raise InputError("This is a model, not data. Open it as the model: any data and inits in it are read too.")
    Allowance().take(text.count(","))
    scanner = Scanner(text)
    if scanner.kind == "end":
        raise InputError("The file holds only comments.")
    return read_sets(scanner, Allowance(), chains)


def read_sets(scanner: Scanner, allowance: Allowance, chains: bool, once: bool = False) -> list[Found]:
    """From where the scanner stands to the end, or with `once` to the end of one list, table or assignment."""
    sets = [Found()]
    opening = scanner.start
    listed = False
    loose: list[int] = []
    while scanner.kind != "end" and not (once and scanner.start > opening):
        if scanner.skip(";") or (listed and scanner.skip(",")):
            continue
        if HEADING.match(scanner.text, scanner.start):
            read_rectangle(scanner, allowance, sets[-1])
            continue
        start, name = scanner.start, scanner.label()
        is_bare_list = not name and scanner.word == "list"
        if not name and not _CALL.match(scanner.text, start):
            raise scanner.expected("name <- value, or list(...)")
        value = parse_value(scanner, allowance)
        if isinstance(value, Vector):
            _store(Member(name, value, start), sets[-1], scanner, assigned=True, listed=False)
            loose.append(start)
            continue
        for members in _chains(value) if chains else [value]:
            if chains and listed:
                sets.append(Found())
            listed = True
            sets[-1].winbugs |= is_bare_list and not _ONLY_R.search(scanner.text, start, scanner.taken)
            for member in members:
                _store(member, sets[-1], scanner, assigned=bool(name), listed=True)
    if loose and len(sets) > 1:
        raise scanner.error("This value belongs to no chain. Put it inside a list(...).", loose[0])
    return sets


def _chains(members: list[Member]) -> list[list[Member]]:
    inner = [member.value for member in members if isinstance(member.value, list)]
    return inner if inner and len(inner) == len(members) else [members]


def _store(member: Member, found: Found, scanner: Scanner, assigned: bool, listed: bool) -> None:
    name, value, offset = member
    if isinstance(value, list):
        for inner in value:
            _store(inner, found, scanner, assigned, listed)
        return
    if value is NULL or is_generator_setting(name):
        return
    with scanner.blaming(offset):
        if not name:
            raise InputError("This value has no name. Write name = value.")
        cells = _codes(name, value, found) if value.is_text else value.cells
        if value.levels:
            found.label(name, value.levels)
        if not value.shape:
            found.add(name, cells.reshape(()) if cells.size == 1 else cells)
        elif listed:
            found.add(name, _in_marked_order(name, value, cells, assigned))
        else:
            found.add(name, cells.reshape(value.shape, order="F"))
            if value.winbugs_mark and len(value.shape) > 1:
                found.notes.append(f"'{name}' is not in a list(...), so it fills columns first, as in JAGS.")


def _in_marked_order(name: str, value: Vector, cells: np.ndarray, assigned: bool) -> np.ndarray:
    """WinBUGS fills rows first and R fills columns first. Only R assigns a list to a name."""
    by_rows, by_columns = cells.reshape(value.shape), cells.reshape(value.shape, order="F")
    from_r = value.r_mark or assigned
    if value.winbugs_mark != from_r or np.array_equal(by_rows, by_columns, equal_nan=True):
        return by_columns if from_r else by_rows
    plain, integers = (", ".join(f"{side}{suffix}" for side in value.shape) for suffix in ("", "L"))
    raise InputError(
        f"It is not clear in which order the values fill '{name}'. For rows first, as in WinBUGS, write "
        f"{name} = structure(.Data = c(...), .Dim = c({plain}))"
        + (" and remove the name and arrow before list(" if assigned else "")
        + f". For columns first, as in R, write {name} = structure(c(...), dim = c({integers}))."
    )


def _codes(name: str, value: Vector, found: Found) -> np.ndarray:
    if any(not isinstance(cell, str) and not np.isnan(cell) for cell in set(value.cells)):
        word = next(cell for cell in value.cells if isinstance(cell, str))
        raise InputError(f"'{name}' has the text \"{word[:40]}\" among its numbers.")
    column = Column.of(name, [cell if isinstance(cell, str) else "NA" for cell in value.cells])
    (cells,) = column_values([column], found, ",", mixed=True)
    if name not in found.labels and name not in found.units:
        found.notes.append(f"'{name}' has numbers in quotes, which were read as numbers.")
    return cells
