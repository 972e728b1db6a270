"""Whether to trust a run, in plain words, and what to do next. One set of checks serves every model."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.figures import FEWEST_DRAWS, Figures
from gibbs_core.diagnose.quantities import Quantity
from gibbs_core.errors import listing
from gibbs_core.exact.answer import Exact
from gibbs_core.run.settings import Settings
from gibbs_core.target.target import Target

MOST_RHAT = 1.01
LEAST_ESS = 400
_FEW = 10  # quantities, up to which the usual thresholds stand as they are
_ONE_CHAIN = "One chain alone cannot reveal a missed mode"


@dataclass(frozen=True)
class Evidence:
    target: Target
    settings: Settings
    exact: Exact
    kept: Array
    stride: int
    rows: Sequence[tuple[Quantity, Figures]]

    def draws(self, quantity: Quantity) -> Array:
        return quantity.draws(self.target, self.kept[:, :, :: self.stride])


@dataclass(frozen=True)
class Finding:
    """`changes` to the settings carry out the `remedy`, where settings can."""

    reason: str
    remedy: str = ""
    changes: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    """`ok` is None for a single chain in which nothing wrong was found, with no exact answer to go by."""

    ok: bool | None
    lead: Finding
    reasons: tuple[str, ...] = ()

    @property
    def heading(self) -> str:
        return {True: "Converged", False: "Not converged", None: "No fault found"}[self.ok]

    @property
    def text(self) -> str:
        return f"{self.lead.reason} {self.lead.remedy}.".removesuffix(" .")


def judge(e: Evidence) -> Verdict:
    findings = [finding for check in _CHECKS if (finding := check(e))]
    # On a grid, pieces that barely overlap look separate, so there the chains must bear it out.
    if (findings or e.exact.discrete) and e.settings.scheme != "direct" and e.exact.pieces() > 1:
        reason = (
            f"The support is in {e.exact.pieces()} pieces that share no row or column, so no chain can ever cross "
            "between them. Running longer will not help."
        )
        findings.insert(0, Finding(reason, "Change the variables, or sample each piece apart"))
    if findings:
        return Verdict(False, findings[0], tuple(finding.reason for finding in findings))
    least = min((f.ess for _, f in e.rows if f.ess), default=None)
    worth = (
        f", and the draws are worth {'at least' if e.stride > 1 else 'about'} {least:,.0f} independent ones"
        if least
        else ""
    )
    known = all(q.variable is not None and e.exact.marginal(q.variable) for q, _ in e.rows)
    heavy = [q.name for q, _ in e.rows if (marginal := e.exact.marginal(q.variable or 0)) and marginal.sd is None]
    caution = f" The tails of {listing(heavy)} are too heavy for a mean and sd to settle: go by the quantiles." * bool(
        heavy
    )
    if undefined := [q.name for q, f in e.rows if f.mean is None]:
        caution += f" Some draws of {listing(undefined)} are undefined or infinite, and so were not judged."
    if e.settings.chains > 1:
        caution += " A mode that no chain came near would not show." * (not known and not e.target.model.graph.directed)
        return Verdict(
            True, Finding(f"The chains agree with each other{' and with the exact answer' * known}{worth}.{caution}")
        )
    if known:
        return Verdict(
            True,
            Finding(
                f"The chain matches the exact answer{worth}. {_ONE_CHAIN}, but the exact answer shows none.{caution}"
            ),
        )
    return Verdict(None, Finding(f"Nothing looks wrong{worth}. {_ONE_CHAIN}.{caution}", "Run 4 chains", {"chains": 4}))


def _diverges(e: Evidence) -> Finding | None:
    if e.exact.diverges:
        reason = "The density has no finite integral, so there is no distribution for the chains to settle on."
        return Finding(reason, "Look for a tail that does not fall, or a pole at the end of a range")
    for quantity, figures in e.rows:
        if figures.ess and figures.ess < 50 and not e.exact.marginal(quantity.variable or 0):
            sizes = np.abs(e.draws(quantity))
            early, late = (
                np.median(part, axis=1) + 1e-300 for part in (sizes[:, : 1 + sizes.shape[1] // 10], sizes[:, -5:])
            )
            if (np.log10(late) - np.log10(early)).max() > 6 and late.max() > 1e9:
                reason = f"{quantity.name} drifts by many powers of ten. The density may have no finite integral."
                return Finding(reason, "Check that its tails fall in every direction")
    return None


def _too_short(e: Evidence) -> Finding | None:
    if e.kept.shape[2] >= FEWEST_DRAWS:
        return None
    return Finding("There are too few draws to judge.", *_longer(e, max(1000, e.settings.draws)))


def _walking_in(e: Evidence) -> Finding | None:
    """Ranks hardly notice a few wild draws at the front, but a mean does."""
    half = e.kept.shape[2] // 2
    for quantity, _ in e.rows if half >= 25 else ():
        settled = quantity.draws(e.target, e.kept[:, :, half :: e.stride])
        low, high = settled.min(), settled.max()
        front = quantity.draws(e.target, e.kept[:, :, : min(half, 100_000)])
        margin = (high - low) * (0.1 + 0.03 * math.log(len(e.rows)))
        if (
            high - low > 4 * e.target.model.variables[quantity.variable or 0].domain.integer
            and ((front[:, 0] < low - margin) | (front[:, 0] > high + margin)).any()
        ):
            inside = (front >= low) & (front <= high)
            arrived = int(np.where(inside.any(axis=1), inside.argmax(axis=1), half).max())
            if arrived < half // 2 and (arrived > 1 or e.settings.burn_in < 10):
                burn_in = _round_up(e.settings.burn_in + (2 * arrived + 10) * e.settings.thin)
                reason = f"The first kept draws of {quantity.name} were still on their way in from the start."
                return Finding(reason, f"Drop a burn-in of {burn_in:,}", {"burn_in": burn_in})
    return None


def _misses_exact(e: Evidence) -> Finding | None:
    """Compares shares below each twentieth of the exact distribution, which needs no moment to exist."""
    worst: tuple[float, Finding] | None = None
    bar = math.sqrt(2 * math.log(2e5 * len(e.rows)))
    for quantity, figures in e.rows if e.kept.shape[2] >= FEWEST_DRAWS else ():
        marginal = e.exact.marginal(quantity.variable or 0)
        if marginal is None:
            continue
        draws = np.sort(e.draws(quantity).ravel())
        if quantity.label is None:
            at = np.minimum(np.searchsorted(marginal.cumulative, np.arange(1, 20) / 20 - 1e-3), len(marginal.cuts) - 1)
            cuts, true = marginal.cuts[at], marginal.cumulative[at]
        else:
            cuts, true = np.zeros(1), np.array([1 - (quantity.exact_mean(e.exact) or 0.0)])
        seen = np.searchsorted(draws, cuts, side="right") / len(draws)
        effective = min(figures.ess or len(draws), len(draws))
        gap = np.abs(seen - true) - bar * np.sqrt(np.abs(true * (1 - true)) / effective) - 0.004 - 4 / effective
        k = int(gap.argmax())
        if gap[k] > 0 and (worst is None or gap[k] > worst[0]):
            worst = gap[k], _describe_miss(e, quantity, figures, cuts[k], true[k], seen[k])
    return worst and worst[1]


def _describe_miss(e: Evidence, quantity: Quantity, figures: Figures, cut: float, true: float, seen: float) -> Finding:
    below = seen < true
    true, seen = (true, seen) if below else (1 - true, 1 - seen)
    if quantity.label is None:
        where = f"has {quantity.name} {'up to' if below else 'above'} {figure(cut, 3)}"
    else:
        where = f"is {'not ' * int(below)}{quantity.name}"
    fact = f"{true:.0%} of the exact distribution {where}, against {seen:.0%} of the draws"
    if seen > true / 5:
        return Finding(f"The draws do not match the exact answer: {fact}.")
    one = e.settings.chains == 1
    looks = (
        f"R-hat is {figures.rhat:.2f}" if figures.rhat and figures.rhat <= MOST_RHAT else "the trace may look settled"
    )
    reason = f"The {'chain is' if one else 'chains are'} stuck in one mode, although {looks}: {fact}."
    return (
        Finding(reason, "Run 4 chains to see it", {"chains": 4})
        if one
        else Finding(reason, "Running longer is unlikely to help")
    )


def _disagreement(e: Evidence) -> Finding | None:
    for quantity, figures in e.rows:
        continuous = not e.target.model.variables[quantity.variable or 0].domain.integer
        if figures.frozen and e.kept.shape[2] >= FEWEST_DRAWS and (figures.sd or continuous):
            return Finding(f"{quantity.name} never moved from where each chain started.", "Try another scheme or start")
    failed = [(f.rhat, q, f) for q, f in e.rows if f.rhat and f.rhat > _most_rhat(e, f)]
    if not failed:
        return None
    rhat, quantity, figures = max(failed, key=lambda row: row[0])
    shown = f"{rhat:.2f}" if rhat > 1.015 else f"{rhat:.3f}"
    reason = f"The chains disagree about {quantity.name}: R-hat is {shown}, and should be at most {MOST_RHAT}."
    each = np.quantile(e.draws(quantity), [0.01, 0.99], axis=1)
    if each[0].max() > each[1].min() and _mixes_alone(e.draws(quantity)):
        return Finding(f"{reason} Each has settled in a mode of its own.", "Running longer is unlikely to help")
    return Finding(reason, *_longer(e, e.kept.shape[2] * max(3, 1.5 * LEAST_ESS / (figures.ess or 1) / e.stride)))


def _too_few(e: Evidence) -> Finding | None:
    # The least of many estimates of ESS is low by chance, by about 12% for each standard deviation.
    luck = math.sqrt(2 * math.log(max(len(e.rows), _FEW))) - math.sqrt(2 * math.log(_FEW))
    least = min(((f.ess, q.name) for q, f in e.rows if f.ess), default=None)
    if least is None or least[0] >= LEAST_ESS * math.exp(-0.12 * luck):
        return None
    reason = (
        f"The draws of {least[1]} are worth only about {least[0]:.0f} independent ones, and {LEAST_ESS} are needed."
    )
    return Finding(reason, *_longer(e, e.kept.shape[2] * 1.5 * LEAST_ESS / least[0]))


def _most_rhat(e: Evidence, figures: Figures) -> float:
    """With m half-chains, a healthy R-hat is about 1 + (m/(m - 1)) χ²/(2 ESS). Among many, some χ² is large."""
    if len(e.rows) <= _FEW:
        return MOST_RHAT
    m = 2 * e.settings.chains
    x = math.log(200 * len(e.rows))
    chi_square = (m - 1) + 1.6 * math.sqrt((m - 1) * x) + 1.5 * x  # a tail bound in Laurent and Massart's form
    return max(MOST_RHAT, 1 + m / (m - 1) * chi_square / (2 * max(figures.ess_bulk or 0, LEAST_ESS)))


def _mixes_alone(draws: Array) -> bool:
    """Whether each chain's second half covers the same ground as its first."""
    first, second = (np.quantile(half, [0.25, 0.75], axis=1) for half in np.array_split(draws, 2, axis=1))
    return bool(((first[0] <= second[1]) & (second[0] <= first[1])).all())


def _longer(e: Evidence, draws: float) -> tuple[str, dict[str, int]]:
    wanted = _round_up(draws)
    return ("Let the run go on", {}) if wanted <= e.settings.draws else (f"Run {wanted:,} draws", {"draws": wanted})


def _round_up(n: float) -> int:
    unit = 10 ** int(math.log10(max(n, 1)))
    return next(k * unit for k in (1, 2, 3, 5, 10) if k * unit >= n)


_CHECKS: tuple[Callable[[Evidence], Finding | None], ...] = (
    _diverges,
    _too_short,
    _walking_in,
    _misses_exact,
    _disagreement,
    _too_few,
)
