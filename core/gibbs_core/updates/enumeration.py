"""An exact draw from finitely many values, by weighing each."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.expr import ONE
from gibbs_core.compile.runtime.draws import draw_index
from gibbs_core.compile.runtime.maths import select
from gibbs_core.compile.runtime.native import Integers, Reals, Words, inline
from gibbs_core.compile.runtime.standard import standard_uniform
from gibbs_core.derive.nodes import Nodes
from gibbs_core.emit.site import Site
from gibbs_core.updates.scalar import ScalarUpdate
from gibbs_core.updates.slice_sampling import LogDensity, draw_by_slice
from gibbs_core.updates.update import Draft, Update

_MOST_COUNTS_WEIGHED = 20


class Enumeration(ScalarUpdate):
    @staticmethod
    def applies(nodes: Nodes) -> bool:
        return nodes.conditional.finite

    def draw(self, site: Site) -> None:
        draw_without_family(site)


class ShortEnumeration(Enumeration):
    """A binomial count has one narrow hump, which slice sampling finds sooner than weighing many values does."""

    @staticmethod
    def applies(nodes: Nodes) -> bool:
        return nodes.conditional.finite and nodes.owner.law == "dbin"

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Update]:
        for update in super().propose(draft):
            assert isinstance(update, cls)
            shortened = replace(update.nodes.conditional, most_enumerated=_MOST_COUNTS_WEIGHED)
            yield cls(replace(update.nodes, conditional=shortened))


def draw_without_family(site: Site) -> None:
    """By slice sampling wherever the values are too many."""
    w, c = site.w, site.conditional
    low, high, domain = w.value(c.low), w.value(c.high), c.variable.domain
    listed = domain.values

    def weigh() -> None:
        density, work = site.log_density(), w.integer(site.kernel.reserve(c.most_enumerated))
        w.line(f"x = draw_finite({density}, s, p, a, rng, {low}, {high}, {work})")
        site.fail_if_undefined()

    if not c.finite:
        draw_by_slice(site)
    elif c.high - c.low == ONE or (len(listed) == 2 and (c.low, c.high) == (domain.low, domain.high)):
        w.line(f"x = draw_either({site.log_density()}, s, p, a, rng, {low}, {high})")
        site.fail_if_undefined()
    elif listed:
        values = f"{w.array(lambda _: np.array(listed, float))}, {w.integer(len(listed))}"
        density, work = site.log_density(), w.integer(site.kernel.reserve(len(listed)))
        w.line(f"x = draw_listed({density}, s, p, a, rng, {low}, {high}, {values}, {work})")
        site.fail_if_undefined()
    elif site.nodes.facts.range(c.high - c.low)[1] < c.most_enumerated:
        weigh()
    else:
        with w.block(f"if {high} - {low} < {c.most_enumerated}"):
            weigh()
        with w.block("else"):
            draw_by_slice(site)


@inline
def draw_either(f: LogDensity, s: Reals, p: Reals, a: Integers, rng: Words, first: float, second: float) -> float:
    """The same draw as `draw_finite` makes of two values, with one exponential and no branch to mispredict."""
    one, other = max(-math.inf, f(first, s, p, a)), max(-math.inf, f(second, s, p, a))
    if not abs(max(one, other)) < math.inf:
        return math.nan
    lesser = math.exp(-abs(one - other)) if min(one, other) > -math.inf else 0.0
    return select(select(one >= other, 1.0, lesser) > standard_uniform(rng) * (1.0 + lesser), first, second)


@inline
def draw_finite(
    f: LogDensity, s: Reals, p: Reals, a: Integers, rng: Words, low: float, high: float, work: int
) -> float:
    """Every value is weighed, in logs. NaN if none can occur."""
    count = int(high - low) + 1
    for i in range(count):
        s[work + i] = f(low + i, s, p, a)
    i = _draw_by_logs(rng, s, work, count)
    return low + i if i >= 0 else math.nan


@inline
def draw_listed(
    f: LogDensity, s: Reals, p: Reals, a: Integers, rng: Words, low: float, high: float, at: int, count: int, work: int
) -> float:
    """The same among the values that begin at p[at]."""
    for i in range(count):
        s[work + i] = f(p[at + i], s, p, a) if low <= p[at + i] <= high else -math.inf
    i = _draw_by_logs(rng, s, work, count)
    return p[at + i] if i >= 0 else math.nan


@inline
def _draw_by_logs(rng: Words, s: Reals, work: int, count: int) -> int:
    """An index into the log weights at s[work], or -1."""
    top, total = -math.inf, 0.0
    for i in range(work, work + count):
        top = max(top, s[i])
    if not abs(top) < math.inf:
        return -1
    for i in range(work, work + count):
        if s[i] > -math.inf:
            total += math.exp(s[i] - top)
        s[i] = total
    return draw_index(rng, s, work, count)
