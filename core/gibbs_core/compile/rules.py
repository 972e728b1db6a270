"""The ways to update one scalar from its conditional."""

from __future__ import annotations

from gibbs_core.algebra.expr import INFINITY, ONE, ZERO
from gibbs_core.compile.protocol import IMPROPER, STUCK
from gibbs_core.compile.single import Site
from gibbs_core.derive import families

ALPHA = -0.8


def draw(site: Site) -> None:
    """From the family if there is one, by enumeration if the support is small, and else by slice sampling."""
    w, c = site.w, site.conditional
    if c.match:
        with w.block(f"if {w.value(c.valid)} > 0.0"):
            _from_family(site)
        with w.block("else"):
            if c.truncated or c.match.family is families.BINOMIAL or (c.low, c.high) != c.match.support:
                _unnamed(site)
            else:
                w.line(f"return {IMPROPER}")
    else:
        _unnamed(site)
    site.store("x")


def overrelax(site: Site) -> None:
    """Adler's (1981) x' ~ N(m + α (x - m), (1 - α²) v), which leaves N(m, v) as it is."""
    w, c = site.w, site.conditional
    assert c.match is not None
    with w.block(f"if not {w.value(c.valid)} > 0.0"):
        w.line(f"return {IMPROPER}")
    mean, variance = map(w.value, c.match.arguments)
    site.store(w.assign(f"draw_normal(rng, {mean} + {ALPHA} * ({site.here} - {mean}), {1 - ALPHA**2} * {variance})"))


def walk(site: Site) -> None:
    """A random step, accepted or rejected by Metropolis's rule."""
    w, c = site.w, site.conditional
    tuning, which, integer = site.tuning(), site.log_density(), c.variable.domain.integer
    if c.variable.labels:  # labels have no order, so any of them may be proposed
        w.line(f"x = np.floor(draw_uniform(rng, 0.0, {len(c.variable.labels)}.0))")
    else:
        w.line(f"x = propose(rng, {site.here}, s[{tuning}], np.bool_({integer}))")
    w.line(f"s[{w.integer(site.kernel.cells)}] = x")
    w.line("ratio = -math.inf")
    below = "<=" if integer else "<"
    with w.block(f"if {w.value(c.low)} {below} x {below} {w.value(c.high)}"):
        w.line(f"ratio = log_conditional({which}, x, s, p, a) - log_conditional({which}, {site.here}, s, p, a)")
    with w.block(f"if accept(rng, s, sweep, ratio, {tuning})"):
        site.store("x")


def _from_family(site: Site) -> None:
    w, c = site.w, site.conditional
    assert c.match is not None
    family, shift, scale = c.match.family, c.match.shift, c.match.scale
    arguments = [w.value(argument) for argument in c.match.arguments]
    if c.truncated:
        ends = [end if end in (INFINITY, -INFINITY) else (end - shift) / scale for end in (c.low, c.high)]
        w.line(f"x = truncated_{family.identifier}(rng, {', '.join([*arguments, *map(w.value, ends)])})")
    else:
        w.line(f"x = draw_{family.identifier}(rng, {', '.join(arguments)})")
    moved = (shift, scale) != (ZERO, ONE)
    if moved:
        w.line(f"x = {w.value(shift)} + {w.value(scale)} * x")
    if not family.integer and (moved or c.truncated or family is families.UNIFORM):
        w.line(f"x = inside(x, {w.value(c.low)}, {w.value(c.high)})")


def _unnamed(site: Site) -> None:
    w, c = site.w, site.conditional
    low, high = w.value(c.low), w.value(c.high)
    common = f"log_conditional, {site.log_density()}, s, p, a, rng"

    def by_slice() -> None:
        # np.bool_, because numba would compile the function again for each literal.
        w.line(
            f"x = draw_slice({common}, sweep, {site.here}, {low}, {high}, "
            f"np.bool_({c.variable.domain.integer}), {site.tuning()})"
        )

    def by_weighing() -> None:
        w.line(f"x = draw_finite({common}, {low}, {high}, {w.integer(site.kernel.reserve(c.most_enumerated))})")

    if not c.finite:
        by_slice()
    elif site.facts.range(c.high - c.low)[1] < c.most_enumerated:
        by_weighing()
    else:
        with w.block(f"if {high} - {low} < {c.most_enumerated}"):
            by_weighing()
        with w.block("else"):
            by_slice()
    with w.block("if x != x"):
        w.line(f"return {STUCK}")
