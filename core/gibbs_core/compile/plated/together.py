"""Updates that move many nodes at once."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.expr import ONE, add, terms_of
from gibbs_core.compile.plated.stored import GraphKernel
from gibbs_core.compile.plated.tables import datum, entry, places_of, precomputed
from gibbs_core.compile.program import KernelWriter, Update, all_at_once
from gibbs_core.compile.protocol import IMPROPER, TUNING_SWEEPS
from gibbs_core.compile.writer import Writer
from gibbs_core.derive.plated.blocks import Block, Reach, Spread, touched
from gibbs_core.derive.plated.choices import Stretch
from gibbs_core.model.cells import CONSTANT, starts_of

_UNROLLED = 12  # entries in a row, up to which each of their products gets a line of its own


@dataclass(frozen=True, eq=False)
class Together(Update):
    """A step from the normal that has the conditional's gradient and curvature at the current state.

    For a quadratic log density that is the conditional itself. Otherwise it is a Metropolis–Hastings
    proposal, as in Gamerman's (1997) weighted least squares. Instance k moves part k of the block.
    """

    block: Block

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.block.profile.starts) - 1

    def moves(self) -> tuple[Array, Array]:
        return self.block.profile.part[self.block.moves.member], self.block.moves.address

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        assert isinstance(kernel, GraphKernel)
        block, profile, ranges = self.block, self.block.profile, kernel.graph.ranges
        moves = block.moves.take(np.argsort(profile.part[block.moves.member], kind="stable"))
        parts, largest = profile.part[moves.member], int(np.diff(profile.starts).max())
        move_starts = starts_of(parts, self.count)
        gather = self._gather(kernel)
        starts, moved = w.addresses(profile.starts), w.addresses(move_starts)
        q, g, saved = (
            w.integer(kernel.reserve(n)) for n in (profile.storage, 2 * largest, int(np.diff(move_starts).max()))
        )
        w.line(f"head = a[{starts} + k]")
        w.line(f"size = a[{starts} + k + 1] - head")
        w.line(f"offset = {w.addresses(profile.offset)} + head")
        layout = f"s, a, size, {w.addresses(profile.first)} + head, offset, {q}, {g}"
        table = w.addresses(np.column_stack([moves.address, profile.rank[moves.member]]))
        numbers = np.column_stack([moves.weight, ranges.low[moves.address], ranges.high[moves.address]])
        rows = f"a[{moved} + k], a[{moved} + k + 1]"
        move = f"move(s, p, a, {table}, {w.array(lambda _: numbers)}, {rows}, {g} + size, {saved})"
        height = f"{gather}(s, p, a, k, size, offset, {q}, {g})"

        def recompute() -> None:
            kernel.recompute_below(w, moves.address, parts, self.count, "k")

        w.line(f"before = {height}")
        with w.block(f"if not factorise({layout})"):
            w.line(
                f"return {IMPROPER}"
                if block.exact
                else f"judge_step(rng, s, sweep, -math.inf, {self._rate(w, kernel)}); continue"
            )
        w.line(f"draw_step({layout}, rng)")
        if block.exact:
            w.line(move)
            recompute()
            return
        w.line(f"before += log_chance({layout}, 1.0)")
        w.line("after = -math.inf")
        with w.block(f"if {move}"):
            recompute()
            w.line(f"after = {height}")
            w.line(f"after += log_chance({layout}, -1.0) if factorise({layout}) else -math.inf")
        with w.block(f"if not judge_step(rng, s, sweep, after - before, {self._rate(w, kernel)})"):
            w.line(f"move_back(s, a, {table}, {rows}, {saved})")
            recompute()

    def _rate(self, w: Writer, kernel: GraphKernel) -> str:
        return f"{w.integer(kernel.tuning(self, self.count))} + k"

    def _gather(self, kernel: GraphKernel) -> str:
        """A function that fills in part k's gradient and precision, and returns its log density."""
        w = kernel.writer()
        w.line("clear(s, g, size)")
        w.line("clear(s, q, a[offset + size - 1] + size)")
        w.line("total = 0.0")
        for reach in self.block.reaches:
            _Gatherer(w, kernel, self.block, reach).write(self.count)
        w.line("return total")
        return kernel.define("s, p, a, k, size, offset, q, g", w.lines)


class _Gatherer:
    """One plate's loop. What goes to the same place from every row is summed in a register, which lets it vectorise."""

    def __init__(self, w: Writer, kernel: GraphKernel, block: Block, reach: Reach) -> None:
        self.w, self.kernel, self.block, self.profile, self.predictors = (
            w,
            kernel,
            block,
            block.profile,
            reach.predictors,
        )
        self.parts = self.profile.part[reach.member]
        rows = np.argsort(self.parts, kind="stable")
        self.columns = reach.plate.columns.take(rows)
        self.entries = {leaf: entries.take(rows) for leaf, entries in reach.entries.items()}
        self.parts = self.parts[rows]
        self.registers: list[tuple[str, str]] = []

    def write(self, count: int) -> None:
        w, found = self.w, self.predictors
        assert found.first is not None and found.second is not None
        starts = w.addresses(starts_of(self.parts, count))
        values = {name: precomputed(e, self.columns) for name, e in found.values.items()}
        slopes = {
            name: {leaf: precomputed(e, self.columns) for leaf, e in own.items()} for name, own in found.slopes.items()
        }
        w.line(f"begin, end = a[{starts} + k], a[{starts} + k + 1]")
        declarations = w.mark()
        with w.loop("for j in range(begin, end)", places_of(w, self.columns, "j"), len(self.parts) / count):
            w.places |= {name: w.value(e) for name, e in values.items()}
            if not self.block.exact:
                w.line(f"total = plus(total, {w.value(found.log)})")
            gradient, curvature = {}, {}
            for leaf in self.entries:
                gradient[leaf] = self._total([(found.first[a], own[leaf]) for a, own in slopes.items() if leaf in own])
                for other in self.entries:
                    pairs = [
                        (e, slopes[a][leaf], slopes[b][other])
                        for (a, b), e in found.second.items()
                        if leaf in slopes[a] and other in slopes[b]
                    ]
                    curvature[leaf, other] = pairs
            narrow = sum(e.member.shape[1] for e in self.entries.values()) <= max(_UNROLLED, len(self.entries))
            (self._unrolled if narrow else self._looped)(gradient, curvature)
        if self.registers:
            w.insert(declarations, " = ".join(name for name, _ in self.registers) + " = 0.0")
            with w.block("if end > begin"):
                for name, place in self.registers:
                    w.line(f"s[{place}] += {name}")

    def _total(self, products: list) -> str:
        terms = (" * ".join(self.w.value(e) for e in product if e != ONE) or "1.0" for product in products)
        return f"({' + '.join(terms) or '0.0'})"

    def _unrolled(self, gradient: dict[str, str], curvature: dict[tuple[str, str], list]) -> None:
        entries = [
            (leaf, e.member[:, i], self._weight(e, i))
            for leaf, e in self.entries.items()
            for i in range(e.member.shape[1])
        ]
        for i, (leaf, member, weight) in enumerate(entries):
            self._add("g", self.profile.rank[member], gradient[leaf] + weight)
            for other, partner, its_weight in entries[:i] + entries[i : i + 1]:
                if curvature[leaf, other]:
                    twice = 1.0 + ((member == partner) & (partner is not member))  # both halves land on the diagonal
                    factor = "" if (twice == 1).all() else f" * {datum(self.w, twice, 'j')}"
                    self._add(
                        "q",
                        self.profile.position(member, partner),
                        f"-{self._total(curvature[leaf, other])}{weight}{its_weight}{factor}",
                    )

    def _weight(self, entries: Spread, i: int) -> str:
        """As a factor to append."""
        weight, by, cells = entries.weight[:, i], entries.by[:, i], self.kernel.graph.cells
        if (cells.kind[by] != CONSTANT).any():
            return " * " + self.w.assign(f"{datum(self.w, weight, 'j')} * s[{entry(self.w, by, 'j')}]")
        weight = weight * cells.value[by]
        return "" if (weight == 1).all() else " * " + self.w.assign(datum(self.w, weight, "j"))

    def _add(self, base: str, positions: Array, value: str) -> None:
        if (np.diff(positions)[np.diff(self.parts) == 0] != 0).any():
            self.w.line(f"s[{base} + {entry(self.w, positions, 'j')}] += {value}")
        else:
            name = self.w.name()
            self.w.line(f"{name} = plus({name}, {value})")
            self.registers.append((name, f"{base} + {entry(self.w, positions, 'begin')}"))

    def _looped(self, gradient: dict[str, str], curvature: dict[tuple[str, str], list]) -> None:
        w, tables = self.w, list(self.entries.values())
        cuts = np.cumsum([0, *(e.member.shape[1] for e in tables)]).tolist()
        spans = {leaf: ", ".join(map(w.integer, span)) for leaf, span in zip(self.entries, pairwise(cuts), strict=True)}
        member, weight, by = (np.hstack([getattr(e, name) for e in tables]) for name in ("member", "weight", "by"))
        values, row = w.integer(self.kernel.reserve(cuts[-1])), w.assign(f"j * {w.integer(cuts[-1])}")
        ranks, weights, nodes = (
            w.assign(f"{w.addresses(self.profile.rank[member])} + {row}"),
            w.array(lambda _: weight),
            w.addresses(by),
        )
        for leaf, span in spans.items():
            slope = w.assign(gradient[leaf])
            with w.block(f"for i in range({span})"):
                w.line(f"s[{values} + i] = p[{weights} + {row} + i] * s[a[{nodes} + {row} + i]]")
                w.line(f"s[g + a[{ranks} + i]] += {slope} * s[{values} + i]")
        for (leaf, other), products in curvature.items():
            if products:
                w.line(
                    f"add_outer(s, a, offset, q, {ranks}, {values}, {spans[leaf]}, {spans[other]}, "
                    f"-{self._total(products)})"
                )


@dataclass(frozen=True, eq=False)
class Stretching(Update):
    """Scales normal effects about their means by c, and their standard deviation with them, by a random walk in log c.

    Once tuned, it runs only if its steps are longer than those that the deviation's own conditional allows.
    """

    stretch: Stretch
    forward: Array

    @property
    def addresses(self) -> Array:
        return np.append(self.stretch.spread, self.stretch.effects.targets)

    def moves(self) -> tuple[Array, Array]:
        return all_at_once(self.addresses)

    def write(self, w: Writer, kernel: KernelWriter) -> None:
        assert isinstance(kernel, GraphKernel)
        stretch, graph, effects = self.stretch, kernel.graph, self.stretch.effects
        size, exponent = len(effects.targets), -2 / stretch.power
        limits = np.array(
            [
                graph.ranges.low[stretch.spread],
                graph.ranges.high[stretch.spread],
                exponent,
                size + exponent,
                1.2 * size**-0.5,
            ]
        )
        low, high, power, jacobian, worthwhile = (w.assign(f"p[{w.array(lambda _: limits)} + {i}]") for i in range(5))
        height, step, spread = self._height(kernel), w.integer(kernel.tuning(self)), f"s[{w.integer(stretch.spread)}]"
        saved, effect = w.integer(kernel.reserve(size)), f"s[{entry(w, effects.targets, 'j')}]"
        loop = f"for j in range({w.integer(size)})"
        with w.block(f"if sweep > {TUNING_SWEEPS} and s[{step}] < {worthwhile}"):
            w.line("continue")
        w.line(f"before = {height}(s, p, a)")
        with w.block("for _ in range(3)"):
            w.line(f"jump, old = propose(rng, 0.0, min(s[{step}], 3.0), np.bool_(False)), {spread}")
            w.line(f"factor, {spread} = math.exp(jump), old * math.exp({power} * jump)")
            with w.block(loop, places_of(w, effects.columns, "j")):
                mean = w.value(stretch.mean)
                w.line(f"s[{saved} + j] = {effect}")
                w.line(f"{effect} = {mean} + factor * ({effect} - {mean})")
            kernel.recompute_below(w, self.addresses, 0 * self.addresses, 1, "0")
            w.line(f"after = {height}(s, p, a) if {low} < {spread} < {high} else -math.inf")
            with w.block(f"if accept(rng, s, sweep, after - before + {jacobian} * jump, {step})"):
                w.line("before = after")
            with w.block("else"):
                w.line(f"{spread} = old")
                with w.block(loop):
                    w.line(f"{effect} = s[{saved} + j]")
                kernel.recompute_below(w, self.addresses, 0 * self.addresses, 1, "0")

    def _height(self, kernel: GraphKernel) -> str:
        w, graph = kernel.writer(), kernel.graph
        changes = np.zeros(graph.cells.size, bool)
        changes[self.addresses] = changes[graph.ancestry.below(self.addresses)[1]] = True
        w.line("total = 0.0")
        for plate in touched(graph, changes, self.forward):
            leaves = [leaf for leaf, at in plate.columns.leaves(f.log for f in plate.factors) if changes[at].any()]
            moving = frozenset().union(*(leaf.names for leaf in leaves))
            log = precomputed(
                add(*(t for f in plate.factors for t in terms_of(f.log) if t.names & moving)), plate.columns
            )
            with w.loop(
                f"for j in range({w.integer(len(plate.targets))})", places_of(w, plate.columns, "j"), len(plate.targets)
            ):
                w.line(f"total = plus(total, {w.value(log)})")
        w.line("return total")
        return kernel.define("s, p, a", w.lines)
