"""BUGS's scalar distributions. Every density is normalised, since any of its arguments may be unknown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from gibbs_core.algebra.expr import Expr
from gibbs_core.algebra.ranges import Facts
from gibbs_core.model.distributions.counts import COUNTS
from gibbs_core.model.distributions.distribution import Distribution, drawn_between, mass_between
from gibbs_core.model.distributions.nonnegative import NONNEGATIVE
from gibbs_core.model.distributions.real import REAL
from gibbs_core.model.distributions.sized import SIZED
from gibbs_core.model.distributions.tabulated import TABLE, TABULATED

__all__ = [
    "ALIASES",
    "DISTRIBUTIONS",
    "OBSERVABLE",
    "SIZED",
    "TABLE",
    "Distribution",
    "density",
    "drawn_between",
    "mass_between",
]


class _Registry(Mapping[str, Distribution]):
    """TABLE is not listed. Nor is one that takes vectors, which goes by its name and their length: "dnormmix 3"."""

    _listed = REAL | NONNEGATIVE | COUNTS

    def __getitem__(self, name: str) -> Distribution:
        if name in self._listed:
            return self._listed[name]
        if name == TABLE:
            return TABULATED
        stem, _, length = str(name).partition(" ")
        if not length.isdigit():
            raise KeyError(name)
        return SIZED[stem].of_length(int(length))

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)


DISTRIBUTIONS = _Registry()
# Observed, these only confine their arguments. Unobserved, they are functions of them.
OBSERVABLE = ("dinterval", "dround", "dconstraint")
ALIASES = {
    "dbinom": "dbin",
    "dmultinom": "dmulti",
    "dmvt": "dmt",
    "dnbinom": "dnegbin",
    "dweibull": "dweib",
    "dchisq": "dchisqr",
    "dnchisq": "dnchisqr",
    "dggamma": "dgen.gamma",
    "dgeom1": "dgeom",
    "dlaplace": "ddexp",
    "ddirich": "ddirch",
    "dwishart": "dwish",
}


def density(name: str, x: Expr, args: tuple[Expr, ...], facts: Facts) -> Expr:
    """In the form that is best where these facts hold."""
    law = DISTRIBUTIONS[name]
    return (law.tailored and law.tailored(facts, x, *args)) or law.density(x, *args)
