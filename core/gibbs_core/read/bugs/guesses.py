"""Laying a `guess` out over the nodes that it is for. What its arguments need joins the graph as hidden nodes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gibbs_core.algebra.conditions import plain
from gibbs_core.algebra.expr import COMPARISONS
from gibbs_core.errors import InputError, suggestion
from gibbs_core.model.assembly import Assembly
from gibbs_core.model.cells import CONSTANT, UNDEFINED, UNKNOWN, Cells, never_defined
from gibbs_core.model.distributions import ALIASES
from gibbs_core.model.guesses import PlatedGuess
from gibbs_core.model.statements import Statement, Term
from gibbs_core.read.bugs.assemble import scope_of
from gibbs_core.read.bugs.scalars import dims_of, flatten, single

# A distribution as the model would write it: its family, and the names of its arguments in order.
_LAWS = {
    "dnorm": "normal mean precision",
    "dlnorm": "lognormal meanlog precision",
    "dexp": "exponential rate",
    "dgamma": "gamma shape rate",
    "dinvgamma": "invgamma shape scale",
    "dbeta": "beta a b",
    "dunif": "uniform lower upper",
    "dpois": "poisson mean",
    "dbin": "binomial p n",
    "dbern": "bernoulli p",
    "dnegbin": "negbinomial p size",
}
_CONDITIONS = (*COMPARISONS, "&&", "||", "unary !")


def lay_out(assembly: Assembly, guess: Statement) -> PlatedGuess:
    """The guess's value is a call of its family, and a named argument is a Term with the op "named"."""
    cells, target = assembly.cells, guess.target
    guess = _with_loops(guess, cells)
    known = {*cells.arrays, *(counter for counter, _ in guess.loops)}
    for term in (part for whole in (target, *guess.terms) for part in whole.walk()):
        if term.op in ("name", "element") and term.value not in known:
            cause = f"{term.value} is neither in the data nor defined in the model.{suggestion(term.value, known)}"
            raise InputError(cause, term.place)
    scope = scope_of(assembly, guess)
    if scope.size and dims_of(target, scope):
        raise InputError(f"A guess is for one number at a time, as in guess {guess.name}[i] ~ ...", target.place)
    addresses = flatten(target, scope)[0] if scope.size else np.zeros(0, int)
    rows = np.flatnonzero(cells.kind[addresses] == UNKNOWN)
    if not rows.size:
        raise InputError(f"{target.text} is not an unknown, so it has no conditional to guess.", target.place)
    scope, (family, written) = scope.take(rows), _named(guess.value)
    arguments = {name: plain(single(_masked(term, cells), scope)) for name, term in written.items()}
    columns = scope.columns.take(slice(None), frozenset().union(*(e.names for e in arguments.values())))
    for read in columns.slots.values():
        if (missing := read[cells.kind[read] == UNDEFINED]).size:
            raise InputError(never_defined(cells.label(missing[0])), guess.place)
    return PlatedGuess(target.text, family, arguments, guess.value.place, addresses[rows], columns)


def _with_loops(guess: Statement, cells: Cells) -> Statement:
    """The loops that its indices need. A counter that no loop gives runs over the whole array."""
    loops: list[tuple[str, Term]] = []
    wanted = guess.target.names
    for counter, span in reversed(guess.loops):
        if counter in wanted and counter not in dict(loops):
            loops.insert(0, (counter, span))
            wanted |= span.names
    shape = cells.arrays[guess.name].shape if guess.name in cells.arrays else ()
    for index, extent in zip(guess.target.args, shape or (1,), strict=False):
        if index.op == "name" and index.value not in (*cells.arrays, *dict(loops)):
            loops.insert(0, (index.value, _up_to(extent, index)))
    return replace(guess, loops=tuple(loops))


def _named(call: Term) -> tuple[str, dict[str, Term]]:
    if law := _LAWS.get(ALIASES.get(call.value, call.value)):
        family, *names = law.split()
        if len(call.args) != len(names) or any(arg.op == "named" for arg in call.args):
            raise InputError(f"Write it as {call.value}({', '.join(names)}), or as {family} with names.", call.place)
        return family, dict(zip(names, call.args, strict=True))
    for k, arg in enumerate(call.args):
        if arg.op != "named":
            raise InputError("Name each argument, as in gamma(shape = 2, rate = 1).", arg.place)
        if arg.value in (other.value for other in call.args[:k]):
            raise InputError(f"{arg.value} is given twice.", arg.place)
    return call.value, {arg.value: arg.args[0] for arg in call.args}


def _masked(term: Term, cells: Cells) -> Term:
    """sum(y[z == 1]), or sum(y[1:k]) with k unknown, is a sum over all of y in which some terms are 0."""
    term = replace(term, args=tuple(_masked(arg, cells) for arg in term.args))
    if term.op != "call" or term.value not in ("sum", "mean", "length") or len(term.args) != 1:
        return term
    masks: dict[str, Term] = {}

    def call(name: str, *args: Term) -> Term:
        return Term("call", name, args, term.place, term.text)

    def widened(part: Term) -> Term:
        args = list(map(widened, part.args))
        shape = cells.arrays[part.value].shape if part.op == "element" and part.value in cells.arrays else ()
        for k, (index, extent) in enumerate(zip(part.args, shape, strict=False)):
            arrays = [cells.arrays[name] for name in index.names if name in cells.arrays]
            if index.value in _CONDITIONS:
                masks[index.text] = index
            elif index.value == ":" and any((cells.kind[array.addresses] != CONSTANT).any() for array in arrays):
                every = _up_to(extent, index)
                masks[index.text] = call("*", call(">=", every, index.args[0]), call("<=", every, index.args[1]))
            else:
                continue
            args[k] = Term("all", None, (), index.place)
        return replace(part, args=tuple(args))

    whole = widened(term.args[0])
    if not masks:
        return term
    if len(masks) > 1:
        raise InputError(f"The parts of {term.text} must all choose the same elements.", term.place)
    (mask,) = masks.values()
    total, count = call("sum", call("*", mask, whole)), replace(call("sum", mask), text=f"length({term.args[0].text})")
    return {"sum": total, "length": count, "mean": call("*", total, call("unary /", count))}[term.value]


def _up_to(extent: int, beside: Term) -> Term:
    ends = (Term("number", float(end), (), beside.place, str(end)) for end in (1, extent))
    return Term("call", ":", tuple(ends), beside.place, f"1:{extent}")
