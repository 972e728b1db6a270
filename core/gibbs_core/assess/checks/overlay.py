"""The pictures of a predictive check."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.checks.chart import (
    BULK,
    Chart,
    Marks,
    Range,
    Scale,
    Side,
    bandwidth,
    between,
    bounded,
    boxes,
    densities,
    padded,
    points,
    shares,
    upright,
)
from gibbs_core.assess.checks.findings import coverage
from gibbs_core.assess.checks.predictive import OUTSIDE, Tally
from gibbs_core.assess.checks.residuals import FITTED, Residuals, covariates_of
from gibbs_core.assess.checks.statistic import Statistic, middle
from gibbs_core.picture.covariates import Covariate
from gibbs_core.picture.scene import evenly

Role = Literal["draws", "prior"]
EXPECTED, PREDICTED = "a normal's quantile", "the prediction"
_MOST_BARS, _MOST_DOTS, _MOST_IN_A_RUG, _FEWEST_FOR_A_CURVE = 40, 2500, 300, 6
_LEAST_IN_A_BIN, _MOST_BINS = 15, 12
_FEW = 20  # data, whose density would say little
_LEVELS = (OUTSIDE, 0.25, 0.5, 0.75, 1 - OUTSIDE)


@np.errstate(all="ignore")
def distribution(tally: Tally, role: Role) -> Chart:
    """Counts as bars with an interval each, and anything else as densities."""
    outcome, seen = tally.outcome, tally.seen if tally.has_data else tally.seen[:0]
    made = tally.few if len(tally.rows) == outcome.size else tally.curves
    scale = Scale() if outcome.categories else Scale.of(seen[:, 0], made.ravel(), outcome.integer)
    ends = np.append(middle(scale(made).ravel(), BULK), middle(scale(seen[:, 0]), (0.0005, 0.9995)))
    if not np.isfinite(ends).any():
        return Chart(Side(outcome.name, (0, 1)), Side("", (0, 1)), caption="No replicate is defined.")
    low, high = float(np.nanmin(ends)), float(np.nanmax(ends))
    if outcome.integer:
        return _counts(tally, role, seen, made, scale, (low, high))
    span = bounded(padded(np.array([low, high]), 0.06), np.append(scale(made), ends))
    many = outcome.size >= _FEWEST_FOR_A_CURVE
    own = scale(seen[:, 0] if many and seen.size else tally.curves[:, 0] if many else made.ravel())
    width, marks = max(bandwidth(own), (high - low) / 70 if role == "prior" else 0), []
    x, (pooled,) = densities(scale(made).reshape(-1, 1), span, width)
    top, apart = pooled.max(), many and not (scale.depth and role == "prior")  # there each would be a spike
    if apart:
        curves = densities(scale(tally.curves), span, width)[1]
        marks.append(Marks("lines", points(x, curves), role, "replicates", 0.22))
        top = max(top, np.quantile(curves.max(axis=1), 0.9 if role == "draws" else 0.3))
    marks.append(Marks("area", between(x, 0, pooled), role, "all replicates", 0.1 if apart else 0.25))
    marks.append(Marks("lines", points(x, pooled)[None], role, "all replicates", size=1.8))
    if many and seen.size:
        (data,) = densities(scale(seen).reshape(-1, 1), span, width)[1]
        marks.append(Marks("lines", points(x, data)[None], "data", "data", size=2.4))
        top = max(top, data.max())
    if 0 < len(seen) <= _MOST_IN_A_RUG:
        marks.append(Marks("rug", points(scale(seen[:, 0]), 0), "data", "data", 0.6 if many else 1, 1 if many else 2.4))
    what = f"Each faint line is one replicate of all {outcome.size:,} values." if apart else ""
    return Chart(
        scale.side(outcome.name, span), Side("density", (0, 1.08 * top or 1)), marks, _notes(tally, role, what)
    )


def _counts(tally: Tally, role: Role, seen: Array, made: Array, scale: Scale, span: Range) -> Chart:
    outcome, edges = tally.outcome, _whole_edges(scale, span)
    expected = shares(scale(made), edges) * outcome.size
    low, high = np.quantile(expected, _LEVELS[::4], axis=1)
    left, right, marks = edges[:-1], edges[1:], []
    centres, inset = (left + right) / 2, (right - left) * 0.07
    mean, counts = expected.mean(axis=1), shares(scale(seen), edges).mean(axis=1) * outcome.size
    if outcome.size < _FEWEST_FOR_A_CURVE or not seen.size:
        top, title, what = mean.max() / outcome.size, "chance", ""
        marks.append(Marks("bars", boxes(left + inset, right - inset, 0, mean / outcome.size), role, "replicates", 0.5))
        marks.append(Marks("segments", upright(scale(seen[:, 0]), 0, 2 * top), "data", "data", size=2.4))
    elif role == "prior":
        top, title, what = max(mean.max(), counts.max()), "count", ""
        marks.append(Marks("bars", boxes(left + inset, right - inset, 0, mean), role, "mean of replicates", 0.3))
        marks.append(Marks("dots", points(centres, counts)[counts > 0], "data", "data", size=7))
    else:
        top, title = max(high.max(), counts.max()), "count"
        what = "If the model is right, about 19 bars in 20 end within their lines."
        marks.append(Marks("bars", boxes(left + inset, right - inset, 0, counts), "data", "data", 0.25))
        marks.append(Marks("segments", upright(centres, low, high), role, "95% of replicates", size=2))
        marks.append(Marks("dots", points(centres, mean), role, "mean of replicates", size=7))
    x = scale.side(outcome.name, padded(edges, 0.02), True)
    if (levels := tally.model.categories.values(outcome.name)).labels and not scale.depth:
        x = Side(x.title, x.range, [(at, levels.of(at)) for at in centres.tolist()])
    return Chart(x, Side(title, (0, 1.08 * top or 1), integer=title == "count"), marks, _notes(tally, role, what))


def _whole_edges(scale: Scale, span: Range) -> Array:
    """Each lies half way between two whole numbers."""
    if not scale.depth:
        step = max(1, math.ceil((span[1] - span[0] + 1) / _MOST_BARS))
        return span[0] - 0.5 + step * np.arange(math.floor((span[1] - span[0]) / step) + 2, dtype=float)
    values = np.linspace(*span, 30)
    for _ in range(scale.depth):
        values = np.sinh(values)
    edges = np.unique(scale(np.concatenate([[values[0] - 0.5], np.round(values) + 0.5])))
    return np.append(edges[:-1], edges[-1] + 1e-9)


def _notes(tally: Tally, role: Role, first: str) -> str:
    censored = int(np.isnan(tally.outcome.values).sum()) if tally.has_data else 0
    how = "filled in by the model" if role == "draws" else "shown at their limits"
    return f"{first} Censored values ({censored:,}) are {how}.".strip() if censored else first


def orders(tally: Tally) -> dict[str, Covariate | None]:
    """What the intervals can be laid out along, with the clearest first."""
    outcome, found = tally.outcome, covariates_of(tally.model, tally.outcome)
    if outcome.size <= _FEW:
        found.sort(key=lambda c: c.axis is None)
    named: dict[str, Covariate | None] = {c.name: c for c in found}
    if outcome.categories == 2 and named:  # pooling by a prediction that they have swayed would look like a misfit
        return named
    return {PREDICTED: None, **named} if len(outcome.array.shape) > 1 else {**named, PREDICTED: None}


def first_picture(tally: Tally) -> str:
    """The one that says most about data in which nothing was found."""
    outcome = tally.outcome
    if outcome.categories == 2:
        told_apart = len(outcome.array.shape) > 1 or any(c.axis is None for c in covariates_of(tally.model, outcome))
        return "intervals" if told_apart and outcome.size >= 2 * _LEAST_IN_A_BIN else "distribution"
    return "intervals" if 1 < outcome.size <= _FEW and not outcome.categories else "distribution"


@np.errstate(all="ignore")
def intervals(tally: Tally, role: Role, along: Covariate | None) -> Chart:
    """Data that share a place along the covariate stand side by side."""
    outcome, rows, count = tally.outcome, tally.rows, len(tally.rows)
    seen = outcome.values[rows]
    if outcome.categories == 2 and tally.has_data and count >= 2 * _LEAST_IN_A_BIN:
        return _binned_shares(tally, role, along)
    scale = Scale() if outcome.categories else Scale.of(seen, tally.few.ravel(), outcome.integer)
    ordered, defined = np.sort(scale(tally.few)), (~np.isnan(tally.few)).sum(axis=1)
    quantiles = np.array([ordered[np.arange(count), (level * defined).astype(int)] for level in _LEVELS])
    mean = np.nansum(ordered, axis=1) / defined
    if along:
        x, side = _dodged(along.values[rows], mean), _side(along)
        side = Side(side.title, padded(np.concatenate([x, side.range]), 0.01), side.ticks, side.integer)
    else:
        x = np.argsort(np.argsort(mean, kind="stable")) + 1.0
        side = Side("in order of their predictions", (0, count + 1), integer=True)
    roomy, outside = count <= 60, tally.outside[rows]
    pale = 0.5 if role == "prior" else 1  # so that the data's ink stands out
    thick, dot = (6, 7) if count <= 30 else (4, 6) if roomy else (2, 5) if count <= 200 else (1, 3)
    marks = [
        Marks(
            "segments",
            upright(x, *quantiles[[0, 4]]),
            role,
            "95% interval",
            pale * (0.7 if roomy else 0.3),
            1.5 if roomy else 1,
        ),
        Marks("segments", upright(x, *quantiles[[1, 3]]), role, "50% interval", pale * (0.75 if roomy else 0.5), thick),
    ]
    if outcome.categories == 2:  # every interval would run from one value to the other
        marks = [Marks("dots", points(x, mean), role, "mean of replicates", size=dot)]
    if tally.has_data:
        marks.append(Marks("dots", points(x, scale(seen))[~outside], "data", "data", 1 if count <= 200 else 0.7, dot))
        marks.append(Marks("dots", points(x, scale(seen))[outside], "flagged", "outside its interval", size=dot + 1))
    notes = [coverage(tally)] if tally.has_data else []
    notes += [f"These are {count:,} of them, evenly spaced."] if count < outcome.size else []
    notes += ["Censored values have no dot."] if tally.has_data and np.isnan(seen).any() else []
    y = scale.side(outcome.name, padded(np.append(quantiles, scale(seen))), outcome.integer)
    return Chart(side, y, marks, " ".join(notes))


def _binned_shares(tally: Tally, role: Role, along: Covariate | None) -> Chart:
    """One yes or no says little, so neighbours are pooled."""
    outcome, few = tally.outcome, tally.few[:, ~np.isnan(tally.few).any(axis=0)]
    x = along.values[tally.rows] if along else few.mean(axis=1)
    rows = np.flatnonzero(~np.isnan(x))
    bins = _bins(x[rows], min(len(rows) // _LEAST_IN_A_BIN, _MOST_BINS), len(np.unique(x)) <= len(x) / 5)
    weights = (bins == np.unique(bins)[:, None]) / np.bincount(bins)[bins]
    centres, seen, made = weights @ x[rows], weights @ outcome.values[tally.rows[rows]], np.sort(weights @ few[rows])
    ends = made[:, (np.array(_LEVELS) * made.shape[1]).astype(int)].T if made.size else np.full((5, len(seen)), np.nan)
    outside = (seen < ends[0] - 1e-9) | (seen > ends[4] + 1e-9)
    marks = [
        Marks("segments", upright(centres, *ends[[0, 4]]), role, "95% interval", 0.7, 1.5),
        Marks("segments", upright(centres, *ends[[1, 3]]), role, "50% interval", 0.6, 6),
        Marks("dots", points(centres, seen)[~outside], "data", "data", size=7),
        Marks("dots", points(centres, seen)[outside], "flagged", "outside its interval", size=8),
    ]
    side = replace(_side(along), range=padded(centres, 0.08)) if along else Side(PREDICTED, padded(centres, 0.08))
    caption = f"Each dot is the mean of about {len(rows) // len(centres):,} values."
    caption += f" These are {len(x):,} of {outcome.size:,}, evenly spaced." if len(x) < outcome.size else ""
    return Chart(side, Side(f"mean of {outcome.name}", padded(np.append(ends, seen))), marks, caption)


def _bins(x: Array, count: int, by_value: bool) -> Array:
    """The bin of each value. They are about equally full, unless each value is to have its own."""
    cuts = x if by_value else middle(x, tuple(np.linspace(0, 1, max(count, 1), endpoint=False)))
    return np.searchsorted(np.unique(cuts)[1:], x, "right")


def _dodged(x: Array, by: Array) -> Array:
    values, back, counts = np.unique(x, return_inverse=True, return_counts=True)
    place = np.argsort(np.lexsort((by, back))) - (counts.cumsum() - counts)[back]
    gap = np.nanmin(np.diff(values), initial=np.inf) if len(values) > 1 else 1
    return np.asarray(x + ((place + 0.5) / counts[back] - 0.5) * 0.7 * (gap if np.isfinite(gap) else 1))


def _side(along: Covariate) -> Side:
    ticks = [(at, along.show(at)) for at in along.distinct.tolist()] if along.levels.labels else []
    return Side(along.name, padded(along.distinct, 0.03), ticks if len(ticks) <= 16 else (), along.integer)


def residual_axes(residuals: Residuals) -> list[str]:
    return [EXPECTED, *([] if residuals.fitted is None else [FITTED]), *(c.name for c in residuals.covariates)]


def residual_plot(residuals: Residuals, along: str) -> Chart:
    """Of one draw, since their means over the draws would be too narrow. The trend is of all the draws."""
    from scipy.special import betaincinv, ndtri

    z, n, draw = residuals.z, len(residuals.z), residuals.z.shape[1] // 2
    some, size = evenly(n, _MOST_DOTS), 6 if n <= 100 else 4 if n <= 600 else 3
    y = Side("residual, as a normal score", padded(np.append(z[:, draw], [-2.5, 2.5])))
    if along == EXPECTED:
        ranks = np.unique(np.concatenate([some, np.arange(min(n, 200)), n - 1 - np.arange(min(n, 200))]))
        low, x, high = (ndtri(betaincinv(ranks + 1, n - ranks, level)) for level in _LEVELS[::2])
        typical = np.median(np.sort(z, axis=0)[ranks], axis=1)
        marks = [
            Marks("area", between(x, low, high), "draws", "95% if the model is right", 0.2),
            Marks("dots", points(x, typical), "data", "residuals, in order", 0.8, size),
        ]
        y = Side(y.title, padded(np.concatenate([low, high, typical])))
        return Chart(Side(EXPECTED, padded(x)), y, marks, "If the model is right, the dots keep near the band.")
    if covariate := next((c for c in residuals.covariates if c.name == along), None):
        values, side = covariate.values[residuals.rows, None], _side(covariate)
    else:
        assert residuals.fitted is not None
        values, side = residuals.fitted, Side(FITTED, padded(residuals.fitted[:, draw], 0.03))
    x = values[:, min(draw, values.shape[1] - 1)]
    centres, means, counts = _binned(np.broadcast_to(values, z.shape), z, len(np.unique(x)))
    reach = 1.96 / np.sqrt(counts)
    marks = [
        Marks("area", between(centres, -reach, reach), "draws", "95% if the model is right", 0.2),
        Marks("dots", points(x, z[:, draw])[some], "data", "residuals", 0.45 if n <= 600 else 0.2, size),
        Marks("lines", points(centres, means)[None], "data", "their local mean", size=2.2),
    ]
    return Chart(side, y, marks, "If the model is right, the dots are an even cloud and the line keeps near the band.")


def _binned(x: Array, z: Array, distinct: int) -> tuple[Array, Array, Array]:
    """The mean x, the mean residual and the count in each bin. A few distinct values have one each."""
    known, n = ~np.isnan(x), len(x)
    grouped = distinct <= min(n / 3, 60) and bool((x[:, 0] == x[:, -1])[known[:, 0]].all())
    bins = _bins(x[known], int(np.clip(n**0.45, 2, 25)), grouped)
    counts = np.bincount(bins)
    centres, means = (np.bincount(bins, values[known])[counts > 0] / counts[counts > 0] for values in (x, z))
    return centres, means, counts[counts > 0] / x.shape[1]


@np.errstate(all="ignore")
def statistic_plot(statistic: Statistic, role: Role) -> Chart:
    """A histogram with the data's value on it. One that also reads unknowns has a dot for each draw."""
    made, seen, text = statistic.replicated, statistic.observed, statistic.text
    if not statistic.count:
        return Chart(Side(text, (0, 1)), Side("", (0, 1)))
    integer = bool((made == made.round()).all() and (np.abs(made) < 1e15).any())
    scale = Scale.of(made[:0] if role == "draws" else seen[:1], np.append(made, seen), integer, middle(made, BULK))
    bulk = middle(scale(made), BULK)
    if statistic.varies:
        span = padded(np.concatenate([bulk, middle(scale(seen), BULK)]))
        some = evenly(statistic.count, _MOST_DOTS)
        marks = [
            Marks("dots", points(scale(seen), scale(made))[some], role, "one draw", 0.4, 4),
            Marks("lines", points(np.array(span), np.array(span))[None], "data", "equal", size=1.5),
        ]
        sides = (scale.side(f"{text} of the {what}", span) for what in ("data", "replicate"))
        return Chart(next(sides), next(sides), marks, "p is the share of the dots that lie above the line.")
    span = padded(bulk, 1e-6)
    edges = _whole_edges(scale, (bulk[0], bulk[1])) if integer else np.linspace(*span, 36)
    heights, at = shares(scale(made)[:, None], edges)[:, 0], scale(seen[:1])
    inset, top = np.diff(edges) * 0.04, 1.1 * heights.max() or 1
    marks = [Marks("bars", boxes(edges[:-1] + inset, edges[1:] - inset, 0, heights), role, "replicates", 0.55)]
    marks += [Marks("segments", upright(at, 0, top), "data", "data", size=2.4)] if at.size else []
    x = scale.side(text, padded(np.append(edges, at)), integer)
    return Chart(x, Side("share of replicates", (0, top)), marks, f"From {statistic.count:,} replicates.")
