"""All that is drawn and written for one quantity, at one moment of a run."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.table import percent
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.exact.answer import Exact, Marginal
from gibbs_core.export.draws import Draws
from gibbs_core.posterior.prior import Prior, Priors
from gibbs_core.posterior.rao_blackwell import Glimpse, RaoBlackwell
from gibbs_core.posterior.sample import MOST_VALUES, Range, Sample
from gibbs_core.posterior.subject import Subject, subject_named
from gibbs_core.summarise.bins import LARGEST

QUICK_DRAWS = 100_000
_CELLS = 300  # of a curve
_FEW = 150  # draws, which alone would not frame the picture
_SMALL = 30_000  # cells in a model whose prior is quick to find
_FAINT = 0.02  # of the posterior's height


@dataclass(frozen=True)
class Question:
    """The line asks for the share of the draws `above` it, or else below. With no `window`, one is chosen."""

    name: str
    level: float = 0.95
    highest: bool = False
    line: float | None = None
    above: bool = True
    window: Range | None = None
    prior: bool = True
    conditionals: bool = True


@dataclass
class Posterior:
    """Until a draw is kept, `burning` is set and the sample is of the burn-in. `stride` is as in Report.

    `bars` has rows of left, right and height. `curves` are shaped (point, 2), and `earlier` (curve, point, 2). Heights
    are probabilities if `discrete`, and else densities, beside which `atoms` are rows of a value and its probability.
    """

    question: Question
    subject: Subject
    sample: Sample
    burning: bool
    stride: int
    marginal: Marginal | None
    now: float | None  # the first chain's value
    window: Range = (-1.0, 1.0)
    discrete: bool = False
    bars: Array = field(default_factory=lambda: np.zeros((0, 3)))
    atoms: Array = field(default_factory=lambda: np.zeros((0, 2)))
    curves: dict[str, Array] = field(default_factory=dict)  # smooth, exact, prior, conditional and mean, where known
    earlier: Array = field(default_factory=lambda: np.zeros((0, 0, 2)))
    averaged: int = 0  # conditionals, in their mean
    interval: list[Range] = field(default_factory=list)
    error: float | None = None  # of the share beyond the line
    prior_span: Range | None = None
    notes: list[str] = field(default_factory=list)
    complete: bool = True  # no more draws or conditionals would be used, given time

    @property
    def measured(self) -> bool:
        """Whether intervals and tails mean anything. Labels have no order."""
        return bool(self.sample.count) and not self.burning and not self.subject.levels.labels

    @property
    def height(self) -> float:
        """To frame. The first few bars, and a conditional that is far narrower than the posterior, may be cut off."""
        tops = {name: float(np.nanmax(curve[:, 1], initial=0)) for name, curve in self.curves.items()}
        bars, now = float(self.bars[:, 2].max(initial=0)), tops.get("conditional", 0)
        known = max(tops.get(name, 0) for name in ("exact", "mean", "smooth"))
        if self.sample.count < _FEW and not self.discrete and (guide := known or now):
            bars = min(bars, 1.8 * guide)
        top = max(bars, min(known, 1.8 * bars or known))
        return max(top, min(now, 1.6 * top or now)) or tops.get("prior", 0) or 1.0

    def exact_beyond(self, value: float, above: bool) -> float | None:
        if (m := self.marginal) is None:
            return None
        if m.integer:
            below = np.append(0, m.cumulative)[np.searchsorted(m.cuts, value, "right" if above else "left")]
        else:
            below = np.interp(value, m.cuts, m.cumulative, 0, 1)
        return float(np.clip(1 - below if above else below, 0, 1))


class Study:
    """Remembers enough of one run that a new line, level or step costs little. For one thread at a time."""

    def __init__(self) -> None:
        self.starts: Glimpse | None = None  # the first that had any
        self._priors: Priors | None = None
        self._subject: Subject | None = None

    def posterior(
        self,
        draws: Draws,
        glimpse: Glimpse,
        exact: Exact | None,
        question: Question,
        full: bool = True,
        progress: Progress = unwatched,
    ) -> Posterior:
        """Unless `full`, its cost does not grow with the run."""
        self.starts = self.starts or (glimpse if glimpse.starts else None)
        glimpse = replace(glimpse, starts=self.starts.starts) if self.starts else glimpse
        earlier, subject = self._subject, self._turn_to(draws, question.name)
        burning = not draws.kept.size
        stored = glimpse.burn_in if burning else draws.kept
        full = full or bool(self._sample and self._sample[0] == (burning, stored.shape, 1) and self._rows[0] is True)
        stride = 1 if full else max(-(-stored[0].size // QUICK_DRAWS), 1)
        sample = self._sampled(draws, subject, stored, burning, stride)
        progress(None)
        variable = subject.quantity.variable
        marginal = exact.marginal(variable) if exact and variable is not None else None
        found = Posterior(question, subject, sample, burning, stride, marginal, _now(draws, glimpse, subject))
        found.complete = stride == 1
        rows = self._conditionals(draws, glimpse, found, full, progress) if question.conditionals else {}
        waits = (
            subject is not earlier and not full and draws.target.model.graph.cells.size > _SMALL
        )  # for the second picture
        prior = self._prior_of(draws, subject, progress) if question.prior and not waits else Prior()
        found.complete &= not waits
        progress(None)
        near = found.now or (sample.bulk[0] if sample.count else 0.0)
        if prior.closed and prior.row is not None:
            found.prior_span = prior.closed.span(prior.row, near)
        elif prior.sample and prior.sample.count:
            found.prior_span = prior.sample.bulk
        found.window = question.window or self._framed(found, rows.get("conditional"), near)
        edges = _draw_sample(found)
        self._draw_conditionals(found, rows, edges)
        _draw_prior(found, prior, edges)
        if found.measured:
            found.interval = (sample.highest_density if question.highest else sample.equal_tailed)(question.level)
            found.error = None if question.line is None else sample.error_beyond(question.line, question.above)
        return found

    def _turn_to(self, draws: Draws, name: str) -> Subject:
        if self._subject is None or self._subject.quantity.name != name:
            self._subject = None
            subject = subject_named(draws.target, name)
            self._sample: tuple[object, Sample] | None = None
            self._prior: Prior | None = None
            self._averager: RaoBlackwell | None = None
            self._rows: tuple[bool | None, dict[str, Array]] = None, {}
            self._mean: tuple[Array, Array, Array] | None = None
            self._window: Range | None = None
            self._subject = subject
        return self._subject

    def _sampled(self, draws: Draws, subject: Subject, stored: Array, burning: bool, stride: int) -> Sample:
        key = burning, stored.shape, stride
        if self._sample is None or self._sample[0] != key:
            self._sample, self._rows = None, (None, {})
            values = subject.quantity.draws(draws.target, stored[:, :, ::stride]) if stored.size else stored[0]
            self._sample = key, Sample(values, subject.support, subject.integer)
        return self._sample[1]

    def _prior_of(self, draws: Draws, subject: Subject, progress: Progress) -> Prior:
        if self._prior is None:
            self._priors = self._priors or Priors(draws.target)
            self._prior = self._priors.of(subject, progress)
        return self._prior

    def _conditionals(
        self, draws: Draws, glimpse: Glimpse, found: Posterior, full: bool, progress: Progress
    ) -> dict[str, Array]:
        try:
            averager = self._averager = self._averager or RaoBlackwell(draws, found.subject)
            if not found.burning and self._rows[0] not in (True, full):
                mean, earlier = averager.rows(draws, glimpse, full, progress)
                self._rows = full, {"mean": mean, "earlier": earlier}
            now = averager.now(draws, glimpse)
        except InputError as error:
            found.notes.append(error.cause)
            return {}
        rows = self._rows[1]
        if rows:
            found.complete &= full or len(rows["mean"]) >= found.sample.count
            if averager.replays:
                found.notes.append(
                    "Its conditional needs nodes that are not recorded, so the first draws are replayed."
                )
        return rows | ({} if now is None else {"conditional": now})

    def _framed(self, found: Posterior, now: Array | None, near: float) -> Range:
        """It keeps still for as long as it holds what is wanted with little to spare."""
        sample, levels, (first, last) = found.sample, found.subject.levels, found.subject.support
        ends = [*sample.bulk] if sample.count else []
        if found.marginal:
            ends += found.marginal.points[[0, -1]].tolist()
        if sample.count < _FEW:
            ends += [] if found.now is None else [found.now]
            ends += (self._averager and now is not None and self._averager.conditionals.span(now, near)) or ()
            ends += (not ends and found.prior_span) or ()
        if levels.labels:
            ends = [levels.first, levels.first + len(levels.labels) - 1, *ends]
        elif sample.integer and last - first <= 30:
            ends = [first, last]
        low, high = np.clip([min(ends, default=-1.0), max(ends, default=1.0)], -LARGEST, LARGEST).tolist()
        if sample.integer and high - low < MOST_VALUES:
            return math.floor(low) - 0.7, math.ceil(high) + 0.7
        span = max(high - low, 1e-11 * abs(low)) if high > low else max(abs(low) / 10, 1.0) * 8
        old, (margin, slack) = self._window, (0.05, 1.25) if sample.count >= _FEW else (0.2, 2.5)
        if old and old[0] <= low and high <= old[1] and old[1] - old[0] < slack * span:
            return old
        floor, ceiling = min(first, low) - span / 40, max(last, high) + span / 40
        self._window = max(low - margin * span, floor), min(high + margin * span, ceiling)
        return self._window

    def _draw_conditionals(self, found: Posterior, rows: dict[str, Array], edges: Array) -> None:
        if not rows or self._averager is None:
            return
        masses = self._averager.conditionals.masses
        if "conditional" in rows and np.isfinite(now := masses(rows["conditional"], edges)[0]).all():
            found.curves["conditional"] = _curve(now, edges)
        if "mean" in rows and len(rows["mean"]):
            if self._mean is None or self._mean[0] is not rows["mean"] or not np.array_equal(self._mean[1], edges):
                self._mean = rows["mean"], edges, masses(rows["mean"], edges).mean(axis=0)
            if np.isfinite(self._mean[2]).all():
                found.curves["mean"], found.averaged = _curve(self._mean[2], edges), len(rows["mean"])
                found.earlier = _curve(masses(rows["earlier"], edges), edges)
            else:
                found.notes.append("At some draws its conditional leaves its family, so their mean is not drawn.")


def _now(draws: Draws, glimpse: Glimpse, subject: Subject) -> float | None:
    recorded = draws.kept[:, :1, -1:]
    if glimpse.state is not None:
        recorded = glimpse.state[draws.target.model.recorded, None, None]
    value = float(subject.quantity.draws(draws.target, recorded)[0, 0]) if recorded.size else math.nan
    return value if abs(value) < LARGEST else None


def _curve(masses: Array, edges: Array) -> Array:
    return np.stack(np.broadcast_arrays(edges[:-1] / 2 + edges[1:] / 2, masses / np.diff(edges)), axis=-1)


def _draw_sample(found: Posterior) -> Array:
    """Its bars, point masses, smooth density and exact marginal. Returns the edges for other curves."""
    sample, (first, last) = found.sample, found.subject.support
    first, last = (first - 0.5, last + 0.5) if sample.integer else (first, last)
    low, high = max(found.window[0], first), min(found.window[1], last)
    low, high = (low, high) if low < high else found.window
    fine = np.unique(np.linspace(low, high, _CELLS + 1))
    if sample.integer:
        low, high = math.ceil(low) - 0.5, max(math.floor(high), math.ceil(low)) + 0.5
        step = 1 if found.subject.levels.labels else math.ceil((high - low) / _CELLS)
        fine = low + step * np.arange(math.ceil((high - low) / step) + 1.0)
    found.atoms = np.column_stack(sample.atoms)
    found.discrete = bool(sample.integer and (high - low <= MOST_VALUES + 1 or found.subject.levels.labels))
    if found.discrete:
        found.bars = np.column_stack([fine[:-1] + 0.1, fine[1:] - 0.1, sample.masses(fine)])
    elif len(found.atoms) and not len(sample.rest):
        (values, shares), found.atoms, found.discrete = sample.atoms, found.atoms[:0], True
        half = 0.4 * np.diff(values).min(initial=(high - low) / 8)
        found.bars = np.column_stack([values - half, values + half, shares])
    else:
        edges = _bar_edges(low, high, sample, first if low == first else last if high == last else sample.integer / 2)
        found.bars = np.column_stack([edges[:-1], edges[1:], sample.masses(edges) / np.diff(edges)])
        if (smooth := sample.density(found.window)) is not None:
            found.curves["smooth"] = smooth
    if found.marginal:
        found.curves["exact"] = np.column_stack([found.marginal.points, found.marginal.heights])
    if sample.undefined:
        found.notes.append(f"It is undefined in {percent(sample.undefined)} of the draws, which are left out.")
    if sample.count and not found.question.window:
        outside = sample.beyond(found.window[0], False) + sample.beyond(found.window[1], True)
        if outside > 0.005:
            found.notes.append(f"The plot leaves out {outside:.1%} of the draws, which lie far out.")
    return fine


def _bar_edges(low: float, high: float, sample: Sample, anchor: float) -> Array:
    """More draws get more bars. They have a round width, and one starts at the anchor."""
    wanted = (high - low) / np.clip(2.6 * sample.count ** (1 / 3), 20, 110)
    unit = 10.0 ** math.floor(math.log10(wanted))
    widths = unit * np.array([1, 2, 5, 10] if sample.integer else [1, 2, 2.5, 4, 5, 10])
    width = float(widths[np.abs(np.log(widths / wanted)).argmin()])
    return np.unique(anchor + width * np.arange(np.floor((low - anchor) / width), np.ceil((high - anchor) / width) + 1))


def _draw_prior(found: Posterior, prior: Prior, edges: Array) -> None:
    drawn, curve, inside = prior.sample, None, 0.0
    if prior.closed and prior.row is not None:
        masses = prior.closed.masses(prior.row, edges)[0]
        curve, inside = _curve(masses, edges), float(masses.sum())
    elif drawn and drawn.count:
        inside = 1 - drawn.beyond(edges[0], False) - drawn.beyond(edges[-1], True)
        if not found.discrete:
            curve = drawn.density(found.window)
        else:
            values = found.bars[:, :2].mean(axis=1)
            slack = 1e-9 * np.abs(values) + 1e-300
            counts = np.searchsorted(drawn.ordered, values + slack) - np.searchsorted(drawn.ordered, values - slack)
            curve = np.column_stack([values, counts / drawn.count])
    else:
        found.notes[:0] = [prior.lack] if prior.lack else []
        return
    if curve is not None and np.isfinite(curve).all():
        found.curves["prior"] = curve
    if "prior" not in found.curves or found.curves["prior"][:, 1].max() < _FAINT * found.height:
        share = f"{inside:.2%}" if inside >= 1e-4 else "under 0.01%"
        found.notes.insert(0, f"The prior is too flat to see: the plot holds {share} of it.")
    elif drawn:
        found.notes.insert(0, f"The prior is from {drawn.count:,} draws of the model without its data.")
