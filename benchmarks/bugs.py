"""Effective draws a second, and the whole wait, beside JAGS, NIMBLE and Stan. docs/performance.md has the method.

The arguments name models, or the sets `classic` and `hard`.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from statistics import geometric_mean

from benchmarks.cases import Case, cases
from benchmarks.common import heading, judge, row
from benchmarks.launch import prime
from benchmarks.measure import CAP, ENOUGH_ESS, FEWEST_ESS, Chains, Result, disagreement, measure
from benchmarks.sides import ours, r, stan
from gibbs_core.run.run import CORES

OURS, PEERS = "Gibbs GUI", ("JAGS", "NIMBLE", "Stan")
SIDES: dict[str, Callable[[Case], Chains]] = {
    OURS: ours.chains,
    "JAGS": r.jags,
    "JAGS with glm": partial(r.jags, glm=True),
    "NIMBLE": r.nimble,
    "Stan": stan.chains,
}
MOST_GAP = 5


@dataclass(frozen=True)
class Comparison:
    """`results` has the sides that could run the model, and `failures` those that broke down on it."""

    case: Case
    results: dict[str, Result]
    wait: ours.Wait
    failures: dict[str, BaseException] = field(default_factory=dict)

    def best(self, *programs: str) -> Result | None:
        found = (result for side, result in self.results.items() if side.startswith(programs))
        return max(found, key=lambda result: result.rate, default=None)

    def ratio(self, *peers: str) -> float | None:
        best = self.best(*peers)
        return self.results[OURS].rate / best.rate if best and best.rate else None

    @property
    def quickest(self) -> tuple[float, str]:
        return min((result.wait, side) for side, result in self.results.items() if side != OURS)

    @property
    def sooner(self) -> float:
        """If our verdict never passed, the most that this could be."""
        return self.quickest[0] / (self.wait.seconds if self.wait.passed else max(self.wait.seconds, ours.LONGEST_WAIT))

    @property
    def gap(self) -> tuple[float, str]:
        sound = [side for side, result in self.results.items() if result.ess >= FEWEST_ESS]
        gaps = [(*disagreement(self.results[a], self.results[b]), a, b) for a, b in combinations(sound, 2)]
        return max(((gap, f"{a} and {b} disagree about {what}") for gap, what, a, b in gaps), default=(0, ""))


def result_of(side: str, case: Case) -> Result | None:
    return measure(SIDES[side](case))


def gather(case: Case, futures: dict[str, Future[Result | None]], wait: ours.Wait) -> Comparison:
    """A peer that breaks down fails the benchmark at its end, so that the other measurements are not lost."""
    failures = {side: error for side, future in futures.items() if side != OURS and (error := future.exception())}
    results = {side: found for side, future in futures.items() if side not in failures and (found := future.result())}
    return Comparison(case, results, wait, failures)


def compare(chosen: list[Case]) -> list[Comparison]:
    with ProcessPoolExecutor(CORES) as pool:
        futures = [{side: pool.submit(result_of, side, case) for side in SIDES} for case in chosen]
    with tempfile.TemporaryDirectory() as primed:  # the waits come last, since each needs all the cores
        prime(primed)
        return [gather(case, each, ours.wait(case, primed)) for case, each in zip(chosen, futures, strict=True)]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _rate(result: Result | None) -> str:
    if result is None:
        return "cannot"
    return _number(result.rate) + ("**" if result.ess < FEWEST_ESS else "*" if result.ess < ENOUGH_ESS else "")


def show(comparisons: list[Comparison]) -> None:
    heading("ESS a second", OURS, *PEERS, "Ratio to the best", "Gap in MCSE")
    for c in comparisons:
        rates = ["failed" if program in c.failures else _rate(c.best(program)) for program in (OURS, *PEERS)]
        row(c.case.name.replace("_", " "), *rates, _number(c.ratio(*PEERS)), _number(c.gap[0] or None))
    print(f"\n\\* ESS under {ENOUGH_ESS} after {CAP} s. \\** Under {FEWEST_ESS}: too few to compare the posterior.")
    heading("Seconds to a passing verdict", OURS, "Quickest peer", "Which", "Times sooner", "Our peak MB")
    for c in comparisons:
        mine = _number(c.wait.seconds) if c.wait.passed else f"none in {_number(c.wait.seconds)}"
        sooner = _number(c.sooner) if c.wait.passed else f"under {_number(c.sooner)}"
        seconds, peer = c.quickest
        row(c.case.name.replace("_", " "), mine, _number(seconds), peer, sooner, _number(c.wait.megabytes))
    print()


def judge_targets(comparisons: list[Comparison]) -> None:
    hard, classic = ([c for c in comparisons if c.case.hard is wanted] for wanted in (True, False))
    for what, found, mean, least in (
        ("Hard models against Stan", [c.ratio("Stan") for c in hard], 3, 1),
        ("Hard models against JAGS", [c.ratio("JAGS") for c in hard], 5, 5),
        ("Classic models against the best peer", [c.ratio(*PEERS) for c in classic], 8, 2),
        ("The whole wait against the quickest peer", [c.sooner for c in comparisons], 3, 1 / 3),
    ):
        if ratios := [ratio for ratio in found if ratio is not None]:
            judge(f"{what}, geometric mean", geometric_mean(ratios) if all(ratios) else 0, least=mean)
            judge(f"{what}, the least", min(ratios), least=least)


def main() -> None:
    comparisons = compare(cases(*sys.argv[1:]))
    show(comparisons)
    judge_targets(comparisons)
    faults = [f"{c.case.name}: {c.gap[1]}." for c in comparisons if c.gap[0] > MOST_GAP]
    faults += [f"{c.case.name}: {side} failed. {error}" for c in comparisons for side, error in c.failures.items()]
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
