"""All that is drawn and written for one quantity, at one moment of a run."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.table import percent
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.exact.answer import Exact, Marginal, count_marginal
from gibbs_core.export.draws import Draws
from gibbs_core.posterior.prior import Prior, Priors
from gibbs_core.posterior.rao_blackwell import Glimpse, Place, RaoBlackwell
from gibbs_core.posterior.sample import MOST_VALUES, Range, Sample
from gibbs_core.posterior.subject import Subject, subject_named
from gibbs_core.summarise.bins import FEWEST_FOR_BARS, LARGEST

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
    last_window: Range | None = field(default=None, compare=False)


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
    def as_rug(self) -> bool:
        """Whether each draw gets a tick, in place of the bars."""
        return self.sample.count < FEWEST_FOR_BARS and not self.discrete

    def height(self, with_conditional: bool = False) -> float:
        """To frame. The first few bars, and a conditional that is far narrower than the posterior, may be cut off."""
        tops = {name: float(np.nanmax(curve[:, 1], initial=0)) for name, curve in self.curves.items()}
        bars, now = float(self.bars[:, 2].max(initial=0)), tops.get("conditional", 0) if with_conditional else 0
        known = max(tops.get(name, 0) for name in ("exact", "mean", "smooth"))
        if self.sample.count < _FEW and not self.discrete and (guide := known or now):
            bars = 0 if self.as_rug else min(bars, 1.8 * guide)
        top = max(bars, min(known, 1.8 * bars or known))
        if self.discrete:  # a mark that is cut off leaves no trace, as a curve does
            top = max(top, tops.get("prior", 0))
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
        self.starts: tuple[Place, ...] = ()  # the first that a glimpse had
        self._priors: Priors | None = None
        self._focus: _Focus | None = None

    @np.errstate(over="ignore", invalid="ignore")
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
        self.starts = self.starts or glimpse.starts
        glimpse, focus, waits = replace(glimpse, starts=self.starts), self._focus, False
        if focus is None or focus.subject.quantity.name != question.name:
            focus = self._focus = _Focus(subject_named(draws.target, question.name))
            waits = not full and draws.target.model.graph.cells.size > _SMALL  # the prior is left to the next picture
        found = focus.measured(draws, glimpse, exact, question, full)
        progress(None)
        rows = focus.conditionals(draws, glimpse, found, progress) if question.conditionals else {}
        if question.prior and not waits and focus.prior is None:
            self._priors = self._priors or Priors(draws.target)
            focus.prior = self._priors.of(focus.subject, progress)
        progress(None)
        found.complete &= not waits
        sample, prior = found.sample, (question.prior and focus.prior) or Prior()
        near = found.now or (sample.bulk[0] if sample.count else 0.0)
        found.prior_span = prior.span(near)
        now = rows.get("conditional") if sample.count < _FEW else None
        span = focus.averager.conditionals.span(now, near) if focus.averager and now is not None else None
        found.window = question.window or _framed(found, span)
        edges = _draw_sample(found)
        focus.draw_conditionals(found, rows, edges)
        _draw_prior(found, prior, edges)
        if found.measured:
            found.interval = (sample.highest_density if question.highest else sample.equal_tailed)(question.level)
            found.error = None if question.line is None else sample.error_beyond(question.line, question.above)
        return found


class _Focus:
    """What is known of one subject. A `full` sample is kept for as long as the draws stay the same."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.prior: Prior | None = None
        self.averager: RaoBlackwell | None = None
        self._sample: tuple[object, Sample, int] | None = None  # with the draws that it is of, and its stride
        self._full = False
        self._exact: tuple[Exact | None, Marginal | None] = None, None
        self._rows: dict[str, Array] = {}
        self._mean: tuple[Array, Array] | None = None  # edges, and the masses between them

    def measured(
        self, draws: Draws, glimpse: Glimpse, exact: Exact | None, question: Question, full: bool
    ) -> Posterior:
        subject, burning = self.subject, not draws.kept.size
        stored = glimpse.burn_in if burning else draws.kept
        if self._sample is None or self._sample[0] != (burning, stored.shape) or full > self._full:
            self._sample, self._full, self._rows, self._mean = None, full, {}, None
            stride = 1 if full else max(-(-stored[0].size // QUICK_DRAWS), 1)
            values = subject.quantity.draws(draws.target, stored[:, :, ::stride]) if stored.size else stored[0]
            self._sample = (burning, stored.shape), Sample(values, subject.support, subject.integer), stride
        (_, sample, stride), variable = self._sample, subject.quantity.variable
        marginal = None if exact is None else self._chances(exact) if variable is None else exact.marginal(variable)
        now = _now(draws, glimpse, subject)
        return Posterior(question, subject, sample, burning, stride, marginal, now, complete=stride == 1)

    def _chances(self, exact: Exact) -> Marginal | None:
        """Those of a condition's being false and true."""
        if self._exact[0] is not exact and self.subject.quantity.is_event:
            p = self.subject.quantity.exact_mean(exact)
            self._exact = exact, None if p is None else count_marginal(np.arange(2.0), np.array([1 - p, p]), p, None)
        return self._exact[1]

    def conditionals(self, draws: Draws, glimpse: Glimpse, found: Posterior, progress: Progress) -> dict[str, Array]:
        """The rows of the present conditional, the earlier ones and those in the mean, as far as there are any."""
        try:
            averager = self.averager = self.averager or RaoBlackwell(draws, self.subject)
            if not (found.burning or self._rows):
                mean, earlier = averager.rows(draws, glimpse, self._full, progress)
                self._rows = {"mean": mean, "earlier": earlier}
            now = averager.now(draws, glimpse)
        except InputError as error:
            found.notes.append(error.cause)
            return {}
        if self._rows:
            found.complete &= self._full or len(self._rows["mean"]) >= found.sample.count
            if averager.replays:
                found.notes.append("Those need nodes that are not recorded, so the first draws are replayed.")
        return self._rows | ({} if now is None else {"conditional": now})

    def draw_conditionals(self, found: Posterior, rows: dict[str, Array], edges: Array) -> None:
        if not rows or self.averager is None:
            return
        masses = self.averager.conditionals.masses
        if "conditional" in rows and np.isfinite(now := masses(rows["conditional"], edges)[0]).all():
            found.curves["conditional"] = _curve(now, edges)
        if "mean" in rows and len(rows["mean"]):
            if self._mean is None or not np.array_equal(self._mean[0], edges):
                distinct, counts = np.unique(rows["mean"], axis=0, return_counts=True)
                self._mean = edges, counts @ masses(distinct, edges) / counts.sum()
            if np.isfinite(self._mean[1]).all():
                found.curves["mean"], found.averaged = _curve(self._mean[1], edges), len(rows["mean"])
                found.earlier = _curve(masses(rows["earlier"], edges), edges)
            else:
                found.notes.append("At some draws its conditional leaves its family, so their mean is not drawn.")


def _framed(found: Posterior, conditional: Range | None) -> Range:
    """The last window stays for as long as it holds what is wanted with little to spare."""
    sample, levels, (first, last) = found.sample, found.subject.levels, found.subject.support
    ends = [*sample.bulk] if sample.count else []
    if found.marginal:
        ends += found.marginal.points[[0, -1]].tolist()
    if sample.count < _FEW:
        ends += [*(conditional or ()), *(() if found.now is None else [found.now])]
    ends = ends or [*(found.prior_span or (-1.0, 1.0))]
    if (line := found.question.line) is not None and 4 * min(ends) - 3 * max(ends) < line < 4 * max(ends) - 3 * min(
        ends
    ):
        ends.append(line)
    if levels.labels:
        ends += [levels.first, levels.first + len(levels.labels) - 1]
    elif sample.integer and last - first <= 30:
        ends += [first, last]
    low, high = np.clip([min(ends), max(ends)], -LARGEST, LARGEST).tolist()
    if sample.integer and high - low < MOST_VALUES:
        alone = 2 * (high == low)
        return math.floor(low) - 0.7 - alone, math.ceil(high) + 0.7 + alone
    span = max(high - low, 1e-11 * abs(low), 1 / LARGEST) if high > low else max(abs(low) / 10, 1.0) * 8
    old, (margin, slack) = found.question.last_window, (0.05, 1.25) if sample.count >= _FEW else (0.2, 2.5)
    if old and old[0] <= low and high <= old[1] and old[1] - old[0] < slack * span:
        return old
    return max(low - margin * span, min(first, low) - span / 40), min(high + margin * span, max(last, high) + span / 40)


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
        if found.measured and sample.count >= _FEW and sample.ordered[0] > 0 and sample.masses(edges)[0] > 0.5:
            found.notes.append("Most draws are in the first bar. Type the log of the quantity to spread them out.")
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
        inside = float(drawn.masses(edges).sum())
        if not found.discrete:
            curve = drawn.density(found.window)
        else:
            values = found.bars[:, :2].mean(axis=1)
            slack = 1e-9 * np.abs(values) + 1e-300
            counts = np.searchsorted(drawn.ordered, values + slack) - np.searchsorted(drawn.ordered, values - slack)
            curve = np.column_stack([values, counts / drawn.count])
    else:
        found.notes += [prior.lack] if prior.lack else []
        return
    if curve is not None and np.isfinite(curve).all():
        found.curves["prior"] = curve
    if "prior" not in found.curves or found.curves["prior"][:, 1].max() < _FAINT * found.height():
        share = f"{inside:.2%}" if inside >= 1e-4 else "under 0.01%"
        found.notes.append(f"The prior is too flat to see: the plot holds {share} of it.")
    elif drawn:
        found.notes.append(f"The prior is from {drawn.count:,} draws of the model without its data.")
