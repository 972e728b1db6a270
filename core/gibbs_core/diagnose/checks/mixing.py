"""Whether the chains have run long enough, and agree with each other."""

from __future__ import annotations

import math

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.evidence import LEAST_ESS, Evidence, Finding, round_up, too_brief
from gibbs_core.diagnose.figures import FEWEST_DRAWS, Figures

MOST_RHAT = 1.01
_MOST_BETWEEN = 0.05  # of the sites' variance, the share that may lie between chains
_FEW = 10  # quantities, up to which the usual thresholds stand as they are


def too_short(e: Evidence) -> Finding | None:
    if not too_brief(e.kept):
        return None
    return Finding("There are too few draws to judge.", *e.longer(max(1000, e.settings.draws)))


def walking_in(e: Evidence) -> Finding | None:
    """Ranks hardly notice a few wild draws at the front, but a mean does."""
    half, variables = e.kept.shape[2] // 2, e.target.model.variables
    if half < 25:
        return None
    settled, first = e.kept[:, :, half :: e.stride], e.kept[:, :, 0]
    lows, highs = settled.min(axis=(1, 2)), settled.max(axis=(1, 2))
    with np.errstate(all="ignore"):
        margin = (highs - lows) * (0.1 + 0.03 * math.log(len(e.rows) or 1))
        wild = (first.min(axis=1) < lows - margin) | (first.max(axis=1) > highs + margin)
    for i in (q.variable for q, _ in e.rows if q.variable is not None and q.label is None and wild[q.variable]):
        front = e.kept[i, :, : min(half, 100_000)]
        inside = (front >= lows[i]) & (front <= highs[i])
        arrived = int(np.where(inside.any(axis=1), inside.argmax(axis=1), half).max())
        wide = highs[i] - lows[i] > 4 or not variables[i].domain.integer
        if wide and arrived < half // 2 and (arrived > 1 or e.settings.burn_in < 10):
            burn_in = round_up(e.settings.burn_in + (2 * arrived + 10) * e.settings.thin)
            reason = f"The first kept draws of {variables[i].name} were still on their way in from the start."
            return Finding(reason, f"Drop a burn-in of {burn_in:,}", {"burn_in": burn_in})
    return None


def disagreement(e: Evidence) -> Finding | None:
    for quantity, figures in e.rows if e.kept.shape[2] >= FEWEST_DRAWS else ():
        if figures.frozen and figures.sd:
            reason = f"Each chain has its own value of {quantity.name}, which never moved."
            return Finding(reason, "Try another scheme or start")
    failed = [(f.rhat, q, f) for q, f in e.rows if f.rhat and f.rhat > _most_rhat(e, f)]
    if not failed:
        return None
    rhat, quantity, figures = max(failed, key=lambda row: row[0])
    shown = f"{rhat:.2f}" if rhat > 1.015 else f"{rhat:.3f}"
    reason = f"The chains disagree about {quantity.name}: R-hat is {shown}, and should be at most {MOST_RHAT}."
    each = np.nanquantile(e.draws(quantity), [0.01, 0.99], axis=1)
    if each[0].max() > each[1].min() and _mixes_alone(e.draws(quantity)):
        return Finding(f"{reason} Each has settled in a mode of its own.", "Running longer is unlikely to help")
    return Finding(reason, *e.longer(e.kept.shape[2] * max(3, 1.5 * LEAST_ESS / (figures.ess or 1) / e.stride)))


def sites_disagree(e: Evidence) -> Finding | None:
    """A large lattice's mean is reported, and what is recorded may be the same in every phase, as its energy is.

    The totals take in the burn-in. So the spread of the chains' means counts only as far as their last states share it.
    """
    if not e.ends or len(e.ends.places) < 2 or too_brief(e.kept):
        return None
    for name, place in e.ends.sampler.program.totals.items():
        sites = e.graph.cells.arrays[name].addresses
        totals = np.array([tuning[place : place + 1 + len(sites)] - 1 for *_, tuning in e.ends.places])
        if totals[:, 0].min() < e.kept.shape[2]:  # some draws are another sampler's
            continue
        means, last = totals[:, 1:] / totals[:, :1], np.array([state[sites] for _, state, *_ in e.ends.places])
        means, last = means - means.mean(axis=0), last - last.mean(axis=0)
        between, whole = min((means * means).sum(), (means * last).sum()), (last * last).sum()
        if between > _MOST_BETWEEN * whole > 0:
            reason = f"The chains disagree about the mean of {name}, site by site."
            if between > whole / 2:
                return Finding(f"{reason} Each keeps to a pattern of its own.", "Running longer is unlikely to help")
            return Finding(reason, *e.longer(3 * e.kept.shape[2]))
    return None


def least_ess(quantities: int) -> float:
    """The least of many estimates of ESS is low by chance, by about 12% for each standard deviation."""
    luck = math.sqrt(2 * math.log(max(quantities, _FEW))) - math.sqrt(2 * math.log(_FEW))
    return LEAST_ESS * math.exp(-0.12 * luck)


def too_few(e: Evidence) -> Finding | None:
    worth = [(f.ess, q.name) for q, f in e.rows if f.ess]
    # Where some chain has hardly a defined draw, there is no estimate of ESS to go by.
    worth += [(1.0 * FEWEST_DRAWS, q.name) for q, f in e.rows if f.undefined and f.sd and not f.ess]
    least = min(worth, default=None)
    if least is None or least[0] >= least_ess(len(e.rows)):
        return None
    reason = (
        f"The draws of {least[1]} are worth only about {least[0]:.0f} independent ones, and {LEAST_ESS} are needed."
    )
    return Finding(reason, *e.longer(e.kept.shape[2] * 1.5 * LEAST_ESS / least[0]))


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
