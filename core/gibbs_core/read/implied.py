"""The ranges that conditionals alone leave unsaid. A variable that has none takes that of its family."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set
from dataclasses import replace

from gibbs_core.errors import InputError, Place
from gibbs_core.model.spellings import family_named
from gibbs_core.read.density_text import Line
from gibbs_core.read.grammar import NAME, Passage
from gibbs_core.read.guesses import CATEGORICAL, Parts, parts_of
from gibbs_core.read.typeset import plain_name

_RANGES = {
    **dict.fromkeys(("log-normal", "exponential", "gamma", "inverse gamma"), "(0, inf)"),
    **dict.fromkeys(("poisson", "negative binomial", "binomial"), "{0..inf}"),
    "beta": "(0, 1)",
}


def are_conditionals_alone(lines: Sequence[Line]) -> bool:
    keywords = {line.keyword for line in lines}
    return "guess" in keywords and keywords.isdisjoint({"density", "log_density"})


def with_ranges(lines: Sequence[Line]) -> list[Line]:
    """With a `var` line for each variable that lacks one, before the first line that needs it."""
    guesses: dict[str, list[Line]] = {}
    for line in (line for line in lines if line.keyword == "guess"):
        guesses.setdefault(plain_name(line.name), []).append(line)
    declared = {name for line in lines if line.keyword != "guess" for name in _declared(line)}
    lacking = [name for name in guesses if name not in declared]
    for line in (line for own in guesses.values() for line in own):
        left, _, right = re.sub("∝", "~", line.passage.text).partition("~")
        for name in re.findall(NAME, re.sub(r"\[.*?\]", "", left.partition("|")[2])):
            if plain_name(name) not in {*declared, *guesses} and name in re.findall(NAME, right):
                raise lacks_conditional(plain_name(name), line.passage.place(0, len(left.rstrip())))
    found, fixed = list[Line](), set[str]()
    for line in sorted(lines, key=lambda line: line.keyword == "guess"):
        names = {plain_name(name) for name in re.findall(NAME, line.rest)}
        if line.keyword == "guess" or (line.keyword in ("let", "var") and not names.isdisjoint(lacking)):
            found += [_declaration(guesses[name], fixed) for name in lacking]
            lacking = []
        if line.keyword == "var" and (own := guesses.get(plain_name(line.name))):
            line = _narrowed(line, own, fixed)
        elif line.keyword in ("param", "data") or (line.keyword == "let" and names <= fixed):
            fixed |= _declared(line)
        found.append(line)
    return found


def lacks_conditional(name: str, place: Place | None) -> InputError:
    cause = f"There is no density, so each variable needs its conditional, and {name} has none."
    return InputError(f"{cause} Add a line such as: guess {name} ~ normal(mean = 0, sd = 1)", place)


def _declared(line: Line) -> set[str]:
    return {*line.wanted, plain_name(line.name)}


def _declaration(guesses: Sequence[Line], fixed: Set[str]) -> Line:
    name, passage = guesses[0].name, guesses[0].passage
    if parts_of(passage).indices:
        cause = f"Declare the size of {name} on a line of its own: var {name}[1..10]"
        raise InputError(cause, passage.place(0, len(name)))
    return Line("var", name, Passage(name + _range(guesses, fixed), passage.line, passage.column))


def _narrowed(line: Line, guesses: Sequence[Line], fixed: Set[str]) -> Line:
    passage = line.passage
    _, extents, domain, _ = passage.parse("var").children
    if domain is not None:
        return line
    end = extents.meta.end_pos if extents else len(line.name)
    text = passage.text[:end] + _range(guesses, set() if extents else fixed) + passage.text[end:]
    return replace(line, passage=Passage(text, passage.line, passage.column))


def _range(guesses: Sequence[Line], fixed: Set[str]) -> str:
    ranges = {_of_family(line.passage, parts_of(line.passage), fixed) for line in guesses}
    return f" in {only}" if len(ranges) == 1 and (only := ranges.pop()) else ""


def _of_family(passage: Passage, parts: Parts, fixed: Set[str]) -> str:
    family, word = family_named(parts.family), parts.family.lower()
    named = {tree.children[0].lower(): tree.children[1] for tree in parts.arguments if tree.data == "named"}
    known = {key: passage.text_of(tree) for key, tree in named.items() if passage.term_of(tree).names <= fixed}
    if parts.formula:
        return "{-inf..inf}" if _RANGES.get(family or "", "").startswith("{") else ""
    if word == CATEGORICAL and len(named) == 1:
        (p,) = named.values()
        if p.data == "element" and len(p.children) == 3:
            return f"{{1..{'nrow' if p.children[1].data == 'all' else 'ncol'}({p.children[0]})}}"
        if p.data == "call" and p.children[0] == "c" and not known:
            return f"{{1..{len(p.children) - 1}}}"
        return "".join(f"{{1..length({text})}}" for text in known.values())
    if word.endswith("bernoulli"):
        return "{0, 1}"
    if family == "binomial" and (sizes := known.keys() & {"n", "size", "trials"}):
        return f"{{0..{known[sizes.pop()]}}}"
    if family in ("uniform", "normal") and known.keys() & {"lower", "upper"}:
        return f"({known.get('lower', '-inf')}, {known.get('upper', 'inf')})"
    return _RANGES.get(family or "", "")
