"""The families that a user may name, in a guess or in a density, and the names that their arguments go by."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from gibbs_core.algebra.expr import HALF, ONE, Expr
from gibbs_core.errors import InputError, listing, suggestion


@dataclass(frozen=True)
class Spelling:
    """One way to give one of a family's arguments."""

    word: str  # what to call it in a message
    to_argument: Callable[[Expr], Expr] = lambda e: e
    from_argument: Callable[[Expr], Expr] = lambda e: e


def _plain(*names: str) -> dict[str, Spelling]:
    return {name: Spelling(name) for name in names}


def _reciprocal(word: str) -> Spelling:
    return Spelling(word, lambda e: 1 / e, lambda e: 1 / e)


SD = Spelling("standard deviation", lambda e: e**2, lambda e: e**HALF)
_SPREAD = {
    "var": Spelling("variance"),
    "sd": SD,
    "precision": _reciprocal("precision"),
    **_plain("variance"),
}
_CHANCE = _plain("p", "prob")
_SPELLINGS: dict[str, list[dict[str, Spelling]]] = {
    "normal": [_plain("mean"), _SPREAD],
    "log-normal": [_plain("meanlog", "mean"), {"sdlog": SD, **_SPREAD}],
    "exponential": [{**_plain("rate"), "scale": _reciprocal("scale"), "mean": _reciprocal("mean")}],
    "gamma": [_plain("shape"), {**_plain("rate"), "scale": _reciprocal("scale")}],
    "inverse gamma": [_plain("shape"), _plain("scale")],
    "beta": [_plain("a", "alpha", "shape1"), _plain("b", "beta", "shape2")],
    "uniform": [_plain("lower", "min", "low", "a"), _plain("upper", "max", "high", "b")],
    "poisson": [_plain("mean", "rate", "lambda")],
    "binomial": [_plain("n", "size", "trials"), _CHANCE],
    "negative binomial": [_plain("size", "r", "n"), _CHANCE],
}
_FAMILIES = {
    **{re.sub("[ -]", "", family): family for family in _SPELLINGS},
    **dict.fromkeys(("n", "gaussian"), "normal"),
    "invgamma": "inverse gamma",
    "negbinomial": "negative binomial",
    "bernoulli": "binomial",
}
_OF_SEVERAL = re.compile(r"^d?m(?:v|ulti|norm|t\b)|ivariate|dirich|wish|matrix", re.I)  # no family here is like these


@dataclass(frozen=True)
class Spelled:
    """`given` holds, for each of the family's arguments, how the user spelled it and what they wrote."""

    family: str
    given: tuple[tuple[Spelling, Expr], ...]
    truncated: bool  # by that word
    lower: Expr | None
    upper: Expr | None

    @property
    def arguments(self) -> tuple[Expr, ...]:
        return tuple(spelling.to_argument(e) for spelling, e in self.given)


def family_named(word: str) -> str | None:
    return _FAMILIES.get(re.sub("[ _.]", "", word.lower()).removeprefix("truncated"))


def spelled(word: str, written: Mapping[str, Expr]) -> Spelled:
    if not (family := family_named(word)):
        raise InputError(_unknown(word))
    arguments, given = dict(written) | ({"n": ONE} if word.lower().endswith("bernoulli") else {}), []
    subject = f"An {family}" if family[0] in "ei" else f"A {family}"
    taken = {"lower", "upper"}.union(*_SPELLINGS[family])
    for stray in (key for key in arguments if key not in taken):
        takes = ", and ".join(_either(spellings) for spellings in _SPELLINGS[family])
        raise InputError(f"{subject} has no argument '{stray}'. It takes {takes}.")
    for spellings in _SPELLINGS[family]:
        used = [key for key in spellings if key in arguments]
        if len(used) != 1:
            raise InputError(f"{subject} needs {f'only one of {_either(used)}' if used else _either(spellings)}.")
        given.append((spellings[used[0]], arguments.pop(used[0])))
    lower, upper = arguments.pop("lower", None), arguments.pop("upper", None)
    return Spelled(family, tuple(given), word.lower().startswith("truncated"), lower, upper)


def unnamed_arguments(word: str, texts: Sequence[str]) -> str:
    """What to tell someone who gives a family's arguments by position: the same arguments, with their names."""
    if word.lower().endswith(("bernoulli", "categorical")):
        slots = [_CHANCE]
    elif not (slots := _SPELLINGS.get(family_named(word) or "", [])):
        return _unknown(word)
    if len(slots) != len(texts):
        return f"Name each argument. It takes {', and '.join(map(_either, slots))}."
    named = ", ".join(f"{next(iter(slot))} = {text}" for slot, text in zip(slots, texts, strict=True))
    usual, *others = slots[-1]
    others = [name for name in others if slots[-1][name].to_argument is not Spelling.to_argument]
    return f"Name each argument: {named}." + (f" Or write {_either(others)} in place of {usual}." if others else "")


def _unknown(word: str) -> str:
    known = [re.sub("[ -]", "_", family) for family in _SPELLINGS]
    hint = "" if _OF_SEVERAL.search(word) else suggestion(word, known)
    return f"Unknown family '{word}'.{hint} The families are {listing(known, 12)}."


def _either(names: Iterable[str]) -> str:
    return listing(names).replace(" and ", " or ")
